"""Tests of `select_dynamic`."""

import json

import numpy as np
import pandas as pd
import pytest

import factornb as fn
from factornb._utils.errors import InputError, ParameterError
from factornb.timeseries.dynamic_rules import (
    DYNAMIC_RULES,
    compute_bandwidth,
    compute_dynamic_eigenvalues,
)


def simulate_two_shocks(n=300, p=80, noise=1.5):
    rng = np.random.default_rng(0)
    shocks = rng.standard_normal((n + 1, 2))
    common = np.hstack([shocks[1:], shocks[:-1]]) @ rng.standard_normal((4, p))
    return common + noise * rng.standard_normal((n, p))


@pytest.mark.parametrize("rule", [None, *DYNAMIC_RULES])
def test_rule_counts_shocks(rule):
    result = fn.select_dynamic(simulate_two_shocks(), rule)
    assert result.k == json.loads(json.dumps(result.to_dict()))["k"] == 2
    assert 2 in result.plausible


def test_default_is_zero_on_noise():
    assert fn.select_dynamic(np.random.default_rng(1).normal(size=(200, 60))).k == 0


def test_unit_roots_are_differenced():
    result = fn.select_dynamic(simulate_two_shocks().cumsum(0))
    assert (result.k, result.shape) == (2, (299, 80))


def test_missing_values_are_imputed():
    X = simulate_two_shocks()
    X[np.random.default_rng(2).random(X.shape) < 0.05] = np.nan
    result = fn.select_dynamic(X)
    assert result.k == 2
    assert "em_imputation" in {note.code for note in result.history}


def test_gram_form_matches_periodogram():
    X = simulate_two_shocks(40, 20)
    bandwidth, transform = compute_bandwidth(40), np.fft.fft(X - X.mean(0), axis=0)
    offsets = np.arange(-bandwidth, bandwidth + 1)
    blocks = [transform[center + offsets] for center in range(0, 20, bandwidth // 2)]
    values = np.mean([np.linalg.eigvalsh(x.T @ x.conj()) for x in blocks], 0)
    expected = values[::-1][: len(offsets)] / (40 * len(offsets))
    np.testing.assert_allclose(compute_dynamic_eigenvalues(X), expected)


@pytest.mark.parametrize("options", [{"rule": "icp2"}, {"kmax": 0}, {"kmax": 70}])
def test_invalid_option_raises(options):
    with pytest.raises(ParameterError):
        fn.select_dynamic(simulate_two_shocks(), **options)


def test_invalid_data_raise():
    X = simulate_two_shocks()
    dates = pd.date_range("2000", periods=150).repeat(2)
    for data in X[:20], X[:, :4], fn.Spectrum.from_data(X), pd.DataFrame(X, dates):
        with pytest.raises(InputError):
            fn.select_dynamic(data)


@pytest.mark.parametrize("rule", DYNAMIC_RULES)
def test_select_refers_to_select_dynamic(rule):
    with pytest.raises(InputError, match="select_dynamic"):
        fn.select(simulate_two_shocks(), rule=rule)


def test_default_limit_grows():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(600, 10)) @ rng.normal(size=(10, 200))
    assert fn.select_dynamic(X + 2 * rng.normal(size=X.shape)).k == 10


def test_weak_shocks_are_not_zero():
    result = fn.select_dynamic(simulate_two_shocks(noise=6))
    assert result.counts["amengual_watson"] == 0
    assert result.k > 0
