"""Factor models, expected covariances and imputation for panels with NaN."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal

from factornb.data.blocks import is_single_block
from factornb.data.conversion import as_panel
from factornb.preprocessing.imputation import (
    compute_bic,
    impute_by_components,
    impute_by_draws,
    select_factor_model,
)
from factornb.preprocessing.missing import (
    estimate_moments,
    fit_factor_model,
)
from factornb.preprocessing.profile import Profile
from factornb.rules.information import bai_ng
from factornb.rules.random_matrix import adjusted_correlation_threshold
from factornb.spectrum import Spectrum


def simulate(n, p, k=3, seed=0, missing_fraction=0.25):
    """Return a complete panel, and a copy with values missing at random."""
    rng = np.random.default_rng(seed)
    data = rng.normal(size=(n, k)) @ rng.normal(size=(k, p)) + rng.normal(size=(n, p))
    return data, np.where(rng.random((n, p)) < missing_fraction, np.nan, data)


def estimate(data, rank):
    panel = as_panel(data)
    return estimate_moments(panel, fit_factor_model(Profile(panel), rank))


def count_by_act(spectrum):
    return adjusted_correlation_threshold(spectrum).k


def count_by_icp2(spectrum):
    return bai_ng(spectrum).k


@pytest.mark.parametrize("rank", [0, 2])
def test_a_complete_panel_gives_its_sample_moments(rank):
    data, _ = simulate(50, 8)
    expected = data.mean(0), data.std(0, ddof=1), np.corrcoef(data.T)
    for actual, moment in zip(estimate(data, rank), expected, strict=True):
        assert_allclose(actual, moment, atol=1e-12)


def test_imputation_is_the_normal_conditional_mean():
    _, data = simulate(100, 8)
    model = fit_factor_model(Profile(as_panel(data)), 2)
    covariance = model.loadings @ model.loadings.T + np.diag(model.uniquenesses)
    covariance *= np.outer(model.scale, model.scale)
    for row, actual in zip(data, model.impute(data), strict=True):
        observed = ~np.isnan(row)
        weights = np.linalg.solve(
            covariance[observed][:, observed], covariance[observed]
        )
        assert_allclose(actual, model.mean + (row - model.mean)[observed] @ weights)


def test_bic_has_the_normal_likelihood_of_the_observed_entries():
    _, data = simulate(60, 8, missing_fraction=0.1)
    model = fit_factor_model(Profile(as_panel(data)), 2)
    covariance = model.loadings @ model.loadings.T + np.diag(model.uniquenesses)
    expected = 15 * np.log(60)
    for row in (data - model.mean) / model.scale:
        observed = ~np.isnan(row)
        distribution = multivariate_normal(cov=covariance[observed][:, observed])
        expected -= 2 * distribution.logpdf(row[observed]) + observed.sum() * np.log(
            2 * np.pi
        )
    assert compute_bic(model, data) == pytest.approx(expected)


def test_missingness_that_depends_on_observed_values_is_corrected():
    data, _ = simulate(4000, 8, k=1)
    data[:, :2] += 2 * np.random.default_rng(1).normal(size=(4000, 1))
    incomplete = data.copy()
    incomplete[data[:, 0] > 0, 1] = np.nan
    mean, deviations, _ = estimate(incomplete, 3)
    assert abs(np.nanmean(incomplete[:, 1]) - data[:, 1].mean()) > 1
    assert abs(mean[1] - data[:, 1].mean()) < 0.3
    assert_allclose(deviations, data.std(0), rtol=0.1)


@pytest.mark.parametrize("seed", range(6))
def test_series_that_never_overlap(seed):
    data, _ = simulate(300, 80, seed=seed)
    starts = np.random.default_rng(seed).integers(0, 210, 80)
    periods = np.arange(300)[:, None]
    covered = (periods >= starts) & (periods < starts + 90)
    errors = estimate(np.where(covered, data, np.nan), 3)[2] - np.corrcoef(data.T)
    disjoint = ~(covered.T @ covered)
    assert disjoint.mean() > 0.2 and np.sqrt(np.mean(errors[disjoint] ** 2)) < 0.15


@pytest.mark.parametrize("missing_fraction", [0.02, 0.1])
def test_em_agrees_with_the_published_iteration(missing_fraction, monkeypatch):
    # The loop below runs to convergence
    monkeypatch.setattr("factornb.preprocessing.imputation.IMPUTATION_TOLERANCE", 1e-12)
    _, data = simulate(200, 40, missing_fraction=missing_fraction)
    expected = np.where(missing := np.isnan(data), np.nanmean(data, 0), data)
    for _ in range(50):
        mean, scale = expected.mean(0), expected.std(0, ddof=1)
        u, s, vt = np.linalg.svd((expected - mean) / scale, full_matrices=False)
        k = count_by_icp2(Spectrum.from_data(expected, standardize=True))
        expected = np.where(missing, mean + scale * (u[:, :k] * s[:k] @ vt[:k]), data)
    panel = as_panel(data)
    start = select_factor_model(Profile(panel), count_by_act)
    actual, rank = impute_by_components(Profile(panel), start, count_by_icp2)
    assert rank == k == 3
    assert_allclose(actual.values, expected, atol=0.001)


def test_a_long_panel_gives_the_same_results_on_dask():
    complete, data = simulate(110_000, 40)
    results = []
    for panel in as_panel(data), as_panel(da.from_array(data, (30_000, 40))):
        assert not is_single_block(panel)
        model = select_factor_model(Profile(panel), count_by_act)
        correlation = estimate_moments(panel, model)[2]
        drawn = Spectrum.from_data(impute_by_draws(panel, model, 0), standardize=True)
        assert_allclose(correlation, np.corrcoef(complete.T), atol=0.015)
        assert_allclose(drawn.matrix, correlation, atol=0.015)
        results.append(correlation)
    assert_allclose(*results, atol=1e-10)
    completed, rank = impute_by_components(Profile(panel), model, count_by_icp2)
    head, observed = completed.values[:1000], ~np.isnan(data[:1000])
    assert (
        rank == 3
        and np.corrcoef(head[~observed], complete[:1000][~observed])[0, 1] > 0.8
    )
    assert_array_equal(head[observed], data[:1000][observed])
