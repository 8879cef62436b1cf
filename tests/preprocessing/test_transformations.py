"""Differences and logarithms are taken where the data need them, and nowhere else."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from factornb.data.conversion import as_panel
from factornb.preprocessing.profile import Profile
from factornb.preprocessing.stationarity import has_unit_roots


def autoregress(shocks, coefficient):
    return lfilter([1], [1, -coefficient], shocks, axis=0)


@pytest.mark.parametrize("shape", [(200, 30), (40, 100), (200, 3)])
@pytest.mark.parametrize("drift", [0, 3])
def test_cumulated_panel_is_differenced(shape, drift, simulate, preprocess):
    changes = simulate(*shape, k=1) + drift
    assert_allclose(preprocess(changes.cumsum(0)).values, changes[1:], atol=1e-9)


@pytest.mark.parametrize("unit", [1e-100, 100, -1e100])
def test_prices_become_log_returns(unit, simulate, preprocess):
    returns = 0.02 * simulate()
    panel = preprocess(unit * np.exp(returns.cumsum(0)))
    assert_allclose(panel.values, np.sign(unit) * returns[1:], atol=1e-9)


def test_only_the_columns_in_levels_are_differenced(simulate, preprocess):
    changes = simulate(600, 40)
    values = np.hstack([changes[:, :10].cumsum(0), changes[:, 10:]])
    assert_allclose(preprocess(values).values, changes[1:], atol=1e-9)


@pytest.mark.parametrize("strength", [1, 2, 3])
def test_stationary_factors_do_not_split_a_panel_in_levels(strength, rng, preprocess):
    common = rng.normal(size=(300, 3)) @ rng.normal(size=(3, 200))
    values = strength * common + rng.normal(size=(300, 200)).cumsum(0)
    assert_allclose(preprocess(values).values, np.diff(values, axis=0), atol=1e-9)


def test_unit_roots_are_detected_in_corrupt_levels(simulate, rng):
    levels = simulate(400).cumsum(0)
    draws, noise = rng.random(levels.shape), rng.normal(size=levels.shape)
    assert has_unit_roots(Profile(as_panel(np.where(draws < 0.3, np.nan, levels))))
    assert has_unit_roots(
        Profile(as_panel(np.where(draws < 0.01, 1e4 * noise, levels)))
    )
    assert has_unit_roots(Profile(as_panel(levels + noise)))


def test_stationary_noise_is_not_differenced(simulate, rng):
    noise = rng.normal(size=(200, 30))
    for values in (
        autoregress(simulate(), 0.9),
        np.hstack([autoregress(noise[:120, :8], 0.95), simulate(120, 52)]),
        simulate(noise=0).cumsum(0) + noise,
        np.outer(np.linspace(0, 40, 200), rng.normal(size=30)) + noise,
        simulate(200, 60).cumsum(1).cumsum(1),
        np.repeat(3 * rng.normal(size=(4, 30)), 50, axis=0) + noise,
    ):
        assert not has_unit_roots(Profile(as_panel(values)))


@pytest.mark.parametrize("shape", [(400, 60), (40, 300)])
@pytest.mark.parametrize("deviation", [0.3, 0.7, 2])
def test_lognormal_data_get_logarithms(shape, deviation, simulate, preprocess):
    logarithms = deviation * simulate(*shape)
    assert_allclose(preprocess(np.exp(logarithms)).values, logarithms, atol=1e-9)


def test_linear_positive_data_get_no_logarithms(
    simulate, simulate_ratings, preprocess, rng
):
    mixtures = rng.lognormal(size=(300, 3)) @ rng.uniform(0, 2, (3, 30))
    skewed = simulate(noise=0) + rng.chisquare(2, (200, 30))
    for values in (
        simulate() + 12,
        skewed - skewed.min() + 0.1,
        mixtures,
        mixtures + rng.lognormal(size=mixtures.shape),
        mixtures * rng.lognormal(0, 0.3, mixtures.shape),
        simulate_ratings(7) ** 2,
        rng.poisson(np.exp(0.5 * simulate())),
    ):
        assert "logarithms" not in [note.code for note in preprocess(values).history]


def test_a_few_random_walks_in_a_short_panel(simulate):
    panels = [
        np.hstack([simulate(120, 10).cumsum(0), simulate(120, 50)]) for _ in range(20)
    ]
    assert sum(has_unit_roots(Profile(as_panel(values))) for values in panels) >= 14


def test_grouped_rows_are_not_differenced(simulate):
    panels = [
        np.hstack([np.repeat(simulate(20, 4), 10, axis=0), simulate(200, 3)])
        for _ in range(20)
    ]
    assert not any(has_unit_roots(Profile(as_panel(values))) for values in panels)


@pytest.mark.parametrize("fraction", [0.04, 0.15])
def test_zeros_below_a_detection_limit(fraction, simulate, preprocess):
    values = np.exp(0.8 * simulate(400))
    limits = np.quantile(values, fraction, axis=0, method="higher")
    panel = preprocess(np.where(values < limits, 0, values))
    assert_allclose(panel.values, np.log(np.maximum(values, limits)))


def test_random_zeros_in_lognormal_data_are_missing(simulate, preprocess, rng):
    logarithms = 0.6 * simulate(400)
    missing = rng.random(logarithms.shape) < 0.06
    panel = preprocess(np.where(missing, 0, np.exp(logarithms)))
    assert_allclose(panel.values, np.where(missing, np.nan, logarithms), atol=1e-9)
