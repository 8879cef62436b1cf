"""Minka's evidence against its formula written term by term, and its handling of ties."""

from math import lgamma, log, pi

import pytest
from numpy.testing import assert_allclose

from factornb.designs.simulate import simulate_panel
from factornb.rules.bayesian import minka
from factornb.spectrum import Spectrum

pytestmark = pytest.mark.filterwarnings("error")


def compute_evidence_by_terms(values, n, k):
    p = len(values)
    fitted = [*values[:k], *[values[k:].mean()] * (p - k)]
    total = -n / 2 * sum(map(log, fitted)) + k / 2 * log(2 * pi / n)
    for i in range(k):
        total += lgamma((p - i) / 2) - (p - i) / 2 * log(pi) - log(2)
        for j in range(i + 1, p):
            curvature = n * (values[i] - values[j]) * (1 / fitted[j] - 1 / fitted[i])
            total += log(2 * pi / curvature) / 2
    return total


@pytest.mark.parametrize(("n", "p", "last_candidate"), [(50, 12, 11), (10, 25, 8)])
def test_formula_at_every_candidate(n, p, last_candidate):
    spectrum = Spectrum.from_data(simulate_panel(n, p, [20, 10]))
    expected = [
        compute_evidence_by_terms(spectrum.values, n, k)
        for k in range(last_candidate + 1)
    ]
    assert_allclose(minka(spectrum, kmax=p - 1).criterion, expected, rtol=1e-11)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, 1, 1, 1, 1, 1], 0),
        ([9, 5, 1, 1, 1, 1], 2),
        ([12, 8, 1.1, 1, 1, 0.9], 2),
        ([5, 5, 1, 1, 1, 1], None),
        ([9, 5, 5 + 1e-14, 1.1, 1, 0.9], None),
    ],
)
def test_ties(values, expected):
    estimate = minka(Spectrum(values, n=100), kmax=5)
    assert (
        estimate.k == expected and not estimate.at_limit and "tied" in estimate.reason
    )
