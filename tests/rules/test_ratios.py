"""The growth ratio, Kendall's matrix and the lagged covariances, against their definitions."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

from factornb._utils.errors import ParameterError
from factornb.designs.simulate import simulate_panel
from factornb.rules.ratio_variants import (
    compute_kendall_eigenvalues,
    growth_ratio,
    kendall_ratio,
    lam_yao,
)
from factornb.spectrum import Spectrum

pytestmark = pytest.mark.filterwarnings("error")


def compute_kendall_by_pairs(rows):
    s, t = np.triu_indices(len(rows), 1)
    differences = rows[s] - rows[t]
    differences = differences[differences.any(axis=1)]
    directions = differences / np.linalg.norm(differences, axis=1, keepdims=True)
    return np.linalg.eigvalsh(directions.T @ directions / len(directions))[::-1]


def test_growth_ratio_at_zero():
    values = np.array([9, 4, 2, 1.5, 1])
    estimate = growth_ratio(Spectrum(values, n=50), kmax=3, allow_zero=True)
    at_zero = np.log1p(1 / np.log(5)) / np.log1p(9 / 8.5)
    assert list(estimate.candidates) == [0, 1, 2, 3]
    assert_allclose(estimate.criterion, [at_zero, *growth_ratio(values, 3).criterion])


def test_growth_ratio_needs_only_leading_values_and_trace():
    full = Spectrum.from_data(simulate_panel(80, 30, [20, 10]))
    leading = Spectrum(full.values[:6], p=30, trace=full.trace)
    assert_allclose(growth_ratio(leading, 5).criterion, growth_ratio(full, 5).criterion)


@pytest.mark.parametrize("method", [growth_ratio, kendall_ratio, lam_yao])
@pytest.mark.parametrize("noise", [1e-4, 1e-8, 1e-11, 0])
def test_exact_rank_is_the_limit_of_vanishing_noise(method, noise):
    normal = np.random.default_rng(0).standard_normal
    panel = normal((60, 3)) @ normal((3, 20)) + noise * normal((60, 20))
    assert method(panel, kmax=8).k == 3


@pytest.mark.parametrize("shape", [(40, 6), (12, 50), (530, 4)])
@pytest.mark.parametrize("distance", [0, 1e-9, 1e-6, 1e-2, 1])
def test_kendall_with_equal_and_nearly_equal_rows(shape, distance):
    rows, half = simulate_panel(*shape, [5]), shape[0] // 2
    rows[half:] = rows[:half] + distance * simulate_panel(half, shape[1], seed=1)
    expected = compute_kendall_by_pairs(rows)[: min(shape)]
    tolerance = 1e-7 if distance == 1e-9 else 1e-10
    assert_allclose(compute_kendall_eigenvalues(rows), expected, rtol=0, atol=tolerance)


def test_kendall_with_few_distinct_rows():
    rows = np.random.default_rng(0).integers(0, 2, (300, 3)).astype(float)
    assert_allclose(compute_kendall_eigenvalues(rows), compute_kendall_by_pairs(rows))


def test_kendall_with_a_huge_outlier():
    rows = simulate_panel(100, 20, [20, 15])
    rows[7] *= 1e9
    values, estimate = compute_kendall_by_pairs(rows), kendall_ratio(rows, kmax=5)
    assert estimate.k == 2
    assert_allclose(estimate.criterion, values[:5] / values[1:6], rtol=1e-7)


@pytest.mark.parametrize(
    ("method", "shape"),
    [(kendall_ratio, (3000, 5)), (kendall_ratio, (20, 5000)), (lam_yao, (20, 5000))],
)
def test_no_square_matrix_of_the_longer_side(method, shape):
    spectrum = Spectrum.from_data(simulate_panel(*shape))
    tracemalloc.start()
    try:
        method(spectrum)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 8e6


@pytest.mark.parametrize("shape", [(60, 10), (15, 40)])
@pytest.mark.parametrize("lags", [1, 2, 5])
def test_lam_yao_lags(shape, lags):
    panel = simulate_panel(*shape, [8], serial=0.4)
    centered = panel - panel.mean(axis=0)
    lagged = [centered[h:].T @ centered[:-h] for h in range(1, lags + 1)]
    values = np.linalg.eigvalsh(sum(matrix @ matrix.T for matrix in lagged))[::-1]
    estimate = lam_yao(panel, kmax=5, lags=lags)
    assert_allclose(estimate.criterion, values[:5] / values[1:6])
    assert estimate.settings == {"kmax": 5, "lags": lags}


@pytest.mark.parametrize("lags", [0, 10, 1.5])
def test_lam_yao_rejects_invalid_lags(lags):
    with pytest.raises(ParameterError, match=r"lags must be an integer in \[1, 9\]"):
        lam_yao(simulate_panel(10, 4), lags=lags)


def test_lam_yao_without_lagged_covariance():
    panel = np.outer([1, 0, -1, 0, 1, 0, -1, 0], [1, 2, 3])
    assert lam_yao(panel).reason == "every lagged covariance is zero"
    assert lam_yao(panel, lags=2).k == 1
