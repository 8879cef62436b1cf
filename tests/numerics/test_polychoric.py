"""Polychoric correlations against a slow, separate maximisation of the likelihood."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import log_ndtr, logsumexp, ndtri

from factornb._utils.errors import InputError
from factornb.estimate import Undefined
from factornb.numerics.polychoric import polychoric_correlations
from factornb.spectrum import Spectrum

NODES, WEIGHTS = np.polynomial.legendre.leggauss(400)


def integrate_log_probability(x_bounds, y_bounds, rho):
    """Integrate over one variable, in logarithms so that improbable cells are accurate."""
    half = (x_bounds[1] - x_bounds[0]) / 2
    x = x_bounds[0] + half * (NODES + 1)
    low, high = ((threshold - rho * x) / np.sqrt(1 - rho**2) for threshold in y_bounds)
    low, high = np.where(low > 0, [-high, -low], [low, high])
    log_conditional = log_ndtr(high) + np.log1p(-np.exp(log_ndtr(low) - log_ndtr(high)))
    return logsumexp(log_conditional - x**2 / 2, b=half * WEIGHTS)


def fit_reference(table):
    table = np.asarray(table, float)
    intervals = [
        list(pairwise([-9, *ndtri(table.sum(axis).cumsum()[:-1] / table.sum()), 9]))
        for axis in (1, 0)
    ]

    def compute_loss(rho):
        return -sum(
            table[a, b]
            * integrate_log_probability(intervals[0][a], intervals[1][b], rho)
            for a, b in np.argwhere(table)
        )

    return minimize_scalar(
        compute_loss, bounds=(-0.9999, 0.9999), options={"xatol": 1e-9}
    ).x


def fit_table(table):
    table = np.asarray(table)
    rows = np.repeat(np.argwhere(table), table[table > 0], axis=0)
    return polychoric_correlations(rows)[0, 1]


@pytest.mark.parametrize("seed", range(3))
def test_items_with_unequal_categories_match_the_reference_fit(seed):
    rng = np.random.default_rng(seed)
    latent = rng.standard_normal((300, 1)) * [1, -2, 0.1, 2, 1]
    latent += rng.standard_normal((300, 5))
    thresholds = [[0.3], [-1, 1], [-1, 0, 0.5, 2], np.linspace(-3, 3, 6), [-0.5]]
    items = np.array(list(map(np.digitize, latent.T, thresholds, strict=False)))
    matrix = polychoric_correlations(items.T)
    for i, j in zip(*np.triu_indices(5, 1), strict=True):
        expected = fit_reference(pd.crosstab(items[i], items[j]))
        assert matrix[i, j] == matrix[j, i] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    "table",
    [
        [[30, 5, 0], [4, 30, 6], [0, 7, 30]],
        [[0, 10, 0], [10, 0, 3], [0, 10, 0]],
        [[990, 5], [4, 1]],
        [[0, 9, 0], [0, 0, 9], [9, 0, 0]],
    ],
)
def test_sparse_tables_match_the_reference_fit(table):
    assert fit_table(table) == pytest.approx(fit_reference(table), abs=1e-6)


@pytest.mark.parametrize("size", [20, 200, 2000])
def test_one_discordant_response(size):
    table = size * np.eye(5, dtype=int)
    table[0, 4] = 1
    assert fit_table(table) == pytest.approx(fit_reference(table), abs=2e-4)
    assert fit_table(table[::-1]) == pytest.approx(-fit_table(table))


@pytest.mark.parametrize("agreement_count", [1, 3, 500, 50_000])
def test_median_splits_match_the_closed_form(agreement_count):
    expected = np.cos(np.pi / (agreement_count + 1))
    assert fit_table([[agreement_count, 1], [1, agreement_count]]) == pytest.approx(
        expected, abs=1e-8
    )


def test_a_staircase_gets_half_an_observation():
    expected = fit_reference([[39.5, 0.5], [20.5, 39.5]])
    assert fit_table([[40, 0], [20, 40]]) == pytest.approx(expected, abs=1e-6)


def test_two_rare_responses_that_never_coincide_are_weakly_negative():
    assert -0.2 < fit_table([[196, 2], [2, 0]]) < 0


def test_perfect_agreement():
    item = np.repeat([1, 2, 5], [10, 30, 5])
    data = np.c_[item, item**2, -item]
    assert np.array_equal(polychoric_correlations(data)[0], [1, 1, -1])
    assert Spectrum.from_data(data, polychoric=True).rank == 1


def test_tiny_panels_give_valid_spectra():
    rng = np.random.default_rng(0)
    for _ in range(150):
        p = rng.integers(1, 8)
        data = rng.integers(0, rng.integers(2, 13, p), (p + rng.integers(1, 6), p))
        data[:2] = [[0], [1]]
        spectrum = Spectrum.from_data(data, polychoric=True)
        assert spectrum.trace == pytest.approx(p) and spectrum.standardized


def test_the_spectrum_records_that_it_is_polychoric():
    data = np.random.default_rng(0).integers(1, [3, 4], (50, 2))
    spectrum = Spectrum.from_data(data, polychoric=True)
    assert spectrum.polychoric and not Spectrum.from_data(data).polychoric
    assert "polychoric" in str(spectrum) and not spectrum.repaired
    assert spectrum.correlations is spectrum
    assert list(spectrum.margins[0]) == [*np.bincount(data[:, 0])[1:], 0]
    with pytest.raises(Undefined, match="polychoric"):
        spectrum.rows()


@pytest.mark.parametrize(
    ("age", "message"),
    [
        (range(14), "more than 12 categories.*: age"),
        ([3] * 14, "constant: age"),
        ([1, 2] * 4 + [np.nan] * 6, r"item and age \(8 rows\)"),
        ([np.nan] * 14, "column age, row 0 is missing"),
    ],
)
def test_invalid_columns_are_named(age, message):
    with pytest.raises(InputError, match=message):
        polychoric_correlations(pd.DataFrame({"item": [0, 1] * 7, "age": age}))


def test_a_spectrum_needs_more_rows_than_columns():
    with pytest.raises(InputError, match="more rows than columns, got 4 by 4"):
        Spectrum.from_data(np.eye(4), polychoric=True)
