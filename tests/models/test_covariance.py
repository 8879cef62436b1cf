"""The covariance matrix from factors and thresholded residuals."""

import numpy as np
import pandas as pd
import pytest
from sklearn.covariance import LedoitWolf

import factornb as fn
from factornb._utils import memory
from factornb._utils.errors import InputError, LimitError, ParameterError
from factornb.models.covariance import compute_thresholds


def simulate_returns(n=200, p=40, seed=0):
    rng = np.random.default_rng(seed)
    common = rng.standard_normal((n, 2)) @ rng.normal([[1], [0]], 0.6, (2, p))
    noise = rng.standard_normal((n, p)) * rng.lognormal(0, 0.3, p)
    return pd.DataFrame(common + noise).add_prefix("asset")


def convert_to_correlation(covariance):
    deviations = np.sqrt(np.diag(covariance))
    return covariance / np.outer(deviations, deviations)


def test_thresholds_match_the_definition():
    residuals = np.random.default_rng(0).standard_normal((30, 5))
    deviations = (residuals[:, :, None] * residuals[:, None]).std(0, ddof=1)
    expected = (5**-0.5 + np.sqrt(np.log(5) / 30)) * deviations * (1 - np.eye(5))
    np.testing.assert_allclose(compute_thresholds(residuals, 1), expected)


@pytest.mark.parametrize("rule", [None, "icp2"])
@pytest.mark.parametrize("shape", [(200, 40), (40, 120)])
def test_keeps_every_column_and_its_variance(rule, shape):
    frame = simulate_returns(*shape)
    frame["copy"], frame["total"] = -3 * frame.asset0, frame.asset1 + frame.asset2
    frame["cash"] = 0.1
    covariance = fn.select(frame, rule).estimate_covariance()
    np.linalg.cholesky(covariance)
    assert list(covariance.index) == list(covariance.columns) == list(frame.columns)
    assert covariance.equals(covariance.T)
    np.testing.assert_allclose(np.diag(covariance), frame.var(), 1e-6, 1e-7)
    assert convert_to_correlation(covariance).loc["copy", "asset0"] < -0.9999
    assert not covariance.cash.drop("cash").any()


def test_outliers_and_repeated_rows_are_data():
    frame = simulate_returns()
    frame.iloc[50] -= 25
    frame.iloc[70, 3] = 300.7
    frame = pd.concat([frame, frame.iloc[:30]], ignore_index=True)
    covariance = fn.select(frame).estimate_covariance()
    np.testing.assert_allclose(np.diag(covariance), frame.var(), 1e-6)


def test_codes_and_padding_are_missing():
    expected = simulate_returns()
    expected.iloc[:60, :4] = expected.iloc[100::9, 5:12] = np.nan
    frame = expected.fillna(-999)
    frame.iloc[:60, :4] = 0
    actual = fn.select(frame).estimate_covariance(2)
    np.testing.assert_allclose(actual, fn.select(expected).estimate_covariance(2))


@pytest.mark.parametrize("k", [0, 2])
def test_missing_values_do_not_shrink_variances(k):
    frame = simulate_returns(600)
    incomplete = frame.mask(np.random.default_rng(1).random(frame.shape) < 0.4)
    covariance = fn.select(incomplete).estimate_covariance(k)
    np.linalg.cholesky(covariance)
    assert np.mean(np.diag(covariance) / frame.var()) == pytest.approx(1, abs=0.03)


def test_mixed_units_give_the_same_correlations():
    frame = simulate_returns()
    expected, actual = (
        convert_to_correlation(fn.select(frame * scale).estimate_covariance(2))
        for scale in (1, np.geomspace(1e-6, 1e6, 40))
    )
    np.testing.assert_allclose(actual, expected, atol=0.08)


def test_portfolio_beats_ledoit_wolf_out_of_sample():
    training, held_out = np.split(simulate_returns(3000, 100).to_numpy(), [100])
    poet = fn.select(training).estimate_covariance()
    volatilities = []
    for covariance in poet, LedoitWolf().fit(training).covariance_:
        weights = np.linalg.solve(covariance, np.ones(100))
        volatilities.append((held_out @ weights / weights.sum()).std())
    assert volatilities[0] < 0.95 * volatilities[1]


def test_levels_are_not_differenced_and_warn():
    levels = simulate_returns().cumsum()
    with pytest.warns(UserWarning):
        covariance = fn.select(levels).estimate_covariance()
    np.testing.assert_allclose(np.diag(covariance), levels.var(), 1e-6)


def test_all_components_give_the_sample_covariance():
    frame = simulate_returns(p=8)
    covariance = fn.select(frame).estimate_covariance(8)
    np.testing.assert_allclose(covariance, frame.cov(), atol=1e-6)


def test_rejects_invalid_input():
    frame = simulate_returns()
    matrix = fn.Spectrum.from_covariance(frame.corr(), 200)
    for data in matrix, np.linalg.eigvalsh(frame.corr())[::-1]:
        with pytest.raises(InputError, match="rows"):
            fn.select(data).estimate_covariance()
    with pytest.raises(InputError, match="unlisted"):
        fn.select(frame.assign(unlisted=np.nan)).estimate_covariance()
    for k in -1, 41, 1.5:
        with pytest.raises(ParameterError):
            fn.select(frame).estimate_covariance(k)


def test_checks_memory_before_allocating(monkeypatch):
    selection = fn.select(simulate_returns(20, 2500))
    monkeypatch.setattr(memory, "get_available_memory", lambda: 2**20)
    with pytest.raises(LimitError):
        selection.estimate_covariance()


def test_short_column_keeps_its_sample_variance():
    frame = simulate_returns()
    frame.iloc[3:, 0] = np.nan
    covariance = fn.select(frame).estimate_covariance()
    np.linalg.cholesky(covariance)
    assert covariance.iloc[0, 0] == pytest.approx(frame.asset0.var())


@pytest.mark.parametrize("rule", [None, "er"])
def test_accepts_a_spectrum_of_rows(rule):
    frame = simulate_returns()
    actual = fn.select(fn.Spectrum.from_data(frame), rule).estimate_covariance(2)
    pd.testing.assert_frame_equal(actual, fn.select(frame).estimate_covariance(2))
