"""What is particular to Kaiser's rules and the minimum average partial."""

import numpy as np
import pytest

from factornb.designs.simulate import simulate_panel
from factornb.rules.psychometric import (
    empirical_kaiser,
    kaiser,
    minimum_average_partial,
)
from factornb.spectrum import Spectrum


def compute_partial_by_regression(panel, k):
    """Regress the columns on their first k components, and correlate the residuals."""
    standardized = (panel - panel.mean(0)) / panel.std(0)
    scores = np.linalg.svd(standardized, full_matrices=False)[0][:, :k]
    partial = np.corrcoef((standardized - scores @ (scores.T @ standardized)).T)
    return np.mean(partial[~np.eye(len(partial), dtype=bool)] ** 2)


@pytest.mark.parametrize("n, p", [(50, 9), (10, 9), (9, 9), (8, 30)])
def test_partial_correlations_are_those_of_regression_residuals(n, p):
    panel = simulate_panel(n, p, [9, 5])
    criterion = minimum_average_partial(panel, kmax=p - 1).criterion
    assert len(criterion) == min(n - 1, p)
    expected = [compute_partial_by_regression(panel, k) for k in range(len(criterion))]
    assert criterion == pytest.approx(expected)


def test_partials_stop_before_a_residual_variance_is_zero():
    matrix = np.eye(4)
    matrix[:3, :3] += 0.6 * (1 - np.eye(3))
    estimate = minimum_average_partial(Spectrum.from_covariance(matrix), kmax=3)
    assert list(estimate.candidates) == [0, 1]


def test_partials_need_some_noise_however_little():
    rng = np.random.default_rng(0)
    common = rng.standard_normal((60, 3)) @ rng.standard_normal((3, 20))
    assert "exact rank 3" in minimum_average_partial(common).reason
    assert minimum_average_partial(common + 1e-7 * simulate_panel(60, 20)).k == 3


def test_an_eigenvalue_of_one_is_not_counted():
    assert kaiser([1.5, 1.0, 0.5]).k == 1


def test_empirical_kaiser_stops_at_the_first_failure():
    estimate = empirical_kaiser(Spectrum([1.43, 1.42, 0.65, 0.5], n=100))
    assert estimate.criterion[1] > estimate.threshold[1] and estimate.k == 0


def test_empirical_kaiser_needs_only_the_leading_eigenvalues():
    full = Spectrum.from_data(simulate_panel(200, 40, [6, 4]), standardize=True)
    leading = Spectrum(full.values[:5], n=200, p=40, standardized=True)
    expected = empirical_kaiser(full).threshold[:5]
    assert empirical_kaiser(leading).threshold == pytest.approx(expected)
