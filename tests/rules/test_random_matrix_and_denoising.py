"""Options and formulas particular to the edge rules and the denoising thresholds."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from factornb._utils.errors import ParameterError
from factornb.designs.simulate import simulate_panel
from factornb.rules.denoising import build_pseudo_noise, gavish_donoho, screenot
from factornb.rules.noise_variance import compute_noise_median
from factornb.rules.random_matrix import (
    adjusted_correlation_threshold,
    bulk_eigenvalue_matching,
    compute_unequal_noise_edge,
    estimate_spiked_noise_variance,
    marchenko_pastur_rule,
    tracy_widom_test,
)
from factornb.spectrum import Spectrum

THREE_FACTORS = Spectrum.from_data(simulate_panel(120, 60, [30, 20, 10]))


@pytest.mark.parametrize(
    ("row_count", "median"),
    [(100, 0.6527759416), (50, 0.8304658816), (25, 0.9160040707), (10, 0.9665651474)],
)
def test_noise_median(row_count, median):
    medians = compute_noise_median(row_count, 100), compute_noise_median(100, row_count)
    assert_allclose(medians, 100 * median, rtol=1e-9)


def test_known_noise_needs_only_leading_values():
    leading = Spectrum([30, 9, 7], n=101, p=100)
    edge = marchenko_pastur_rule(leading, noise_variance=2)
    assert edge.k == 2 and edge.threshold == pytest.approx(8)
    assert gavish_donoho(leading, noise_variance=2).k == 1
    assert marchenko_pastur_rule(leading).k is gavish_donoho(leading).k is None


@pytest.mark.parametrize("shape", [(300, 30), (30, 300)])
def test_known_noise_uses_the_longer_side(shape):
    assert gavish_donoho(simulate_panel(*shape), noise_variance=1).k == 0


def test_tracy_widom_needs_only_leading_values_and_the_trace():
    leading = Spectrum(THREE_FACTORS.values[:5], n=120, p=60, trace=THREE_FACTORS.trace)
    assert tracy_widom_test(leading).k == 3
    assert_allclose(
        tracy_widom_test(leading).threshold, tracy_widom_test(THREE_FACTORS).threshold
    )


def test_spiked_noise_solves_its_quadratic():
    variance, leading = (
        estimate_spiked_noise_variance(THREE_FACTORS, 3),
        THREE_FACTORS.values[:3],
    )
    middle = leading + variance * (1 - 57 / 119)
    population = (middle + np.sqrt(middle**2 - 4 * leading * variance)) / 2
    assert_allclose(57 * variance + population.sum(), THREE_FACTORS.trace, rtol=1e-5)


@pytest.mark.parametrize("method", [tracy_widom_test, bulk_eigenvalue_matching])
def test_a_smaller_alpha_raises_the_threshold(method):
    loose, strict = (
        method(THREE_FACTORS, 3, alpha).threshold for alpha in (0.1, 1e-20)
    )
    assert np.all(strict > loose)


def test_bulk_matching_needs_an_eigenvalue_to_trim():
    small = simulate_panel(50, 8)
    assert bulk_eigenvalue_matching(small).k == 0
    assert "at least 1 / trim = 10" in bulk_eigenvalue_matching(small, trim=0.1).reason


def test_unequal_edge_is_the_minimum_of_its_curve():
    variances, v = np.array([4, 1, 1, 0.5, 0]), -np.linspace(0.01, 0.249, 20_000)
    curve = -1 / v + np.sum(variances / (1 + np.outer(v, variances)), axis=1) / 10
    assert_allclose(compute_unequal_noise_edge(variances, 10), curve.min(), rtol=1e-7)


@pytest.mark.parametrize("shape", [(80, 20), (20, 80)])
def test_corrected_eigenvalues_match_the_stieltjes_form(shape):
    n, p = shape
    spectrum = Spectrum.from_data(simulate_panel(n, p, [20, 10]), standardize=True)
    values = spectrum.values
    for j, actual in enumerate(adjusted_correlation_threshold(spectrum).criterion, 1):
        value = values[j - 1]
        total = np.sum(1 / (values[j:] - value)) + 4 / (values[j] - value)
        assert_allclose(1 / actual, (1 - (p - j) / (n - 1)) / value - total / (n - 1))


def test_adjusted_threshold_takes_the_last_that_passes():
    tied = Spectrum([4, 4] + [0.25] * 8, n=200)
    estimate = adjusted_correlation_threshold(tied)
    assert estimate.criterion[0] == 0 and estimate.k == 2


@pytest.mark.parametrize(
    ("strategy", "leading"),
    [("impute", 4 + 1 / (2 ** (2 / 3) - 1)), ("winsorize", 4), ("zero", 0)],
)
def test_screenot_strategies(strategy, leading):
    assert_allclose(
        build_pseudo_noise(np.array([9.0, 4, 3, 1]), 1, strategy), [leading, 4, 3, 1]
    )
    assert screenot(THREE_FACTORS, 5, strategy).k == 3
    assert (screenot(THREE_FACTORS, 30, strategy).k is None) == (strategy == "impute")


@pytest.mark.parametrize(
    ("method", "option", "value"),
    [
        (marchenko_pastur_rule, "noise_variance", 0),
        (gavish_donoho, "noise_variance", -1),
        (tracy_widom_test, "alpha", 5),
        (bulk_eigenvalue_matching, "alpha", 0),
        (bulk_eigenvalue_matching, "trim", 0.5),
        (screenot, "strategy", "i"),
        (estimate_spiked_noise_variance, "k", 60),
    ],
)
def test_invalid_options_raise_parameter_error(method, option, value):
    with pytest.raises(ParameterError, match=f"{option} must be .* got {value!r}"):
        method(THREE_FACTORS, **{option: value})
