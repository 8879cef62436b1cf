"""Polychoric parallel analysis on binary items and with missing values."""

import numpy as np
import pytest

import factornb as fn
from factornb.numerics.polychoric import polychoric_correlations
from factornb.rules.parallel import (
    draw_asymptotic_null,
    draw_shuffled_null,
    parallel_analysis,
    reduced_parallel_analysis,
)


def draw_latent(rng, row_count, loading):
    """Draw 12 variables, of which variable j loads on factor j % 3."""
    factors = np.tile(rng.standard_normal((row_count, 3)), 4)
    return loading * factors + np.sqrt(1 - loading**2) * rng.normal(size=factors.shape)


def draw_incomplete_items(seed, loading, design):
    rng = np.random.default_rng(seed)
    items = 1.0 * np.digitize(draw_latent(rng, 400, loading), [-0.8, 0, 0.8])
    if design == "planned":  # Each of three forms omits a third of the items
        items[np.arange(400)[:, None] % 3 == np.arange(12) // 4] = np.nan
    else:
        items[rng.random(items.shape) < design] = np.nan
    return items


def test_indefinite_tetrachoric_matrices_give_the_true_count():
    repaired_count = 0
    for seed in range(6):
        latent = draw_latent(np.random.default_rng(seed), 250, 0.85)
        items = latent > np.linspace(-1.4, 1.4, 12)
        spectrum = fn.Spectrum.from_data(items, polychoric=True)
        repaired_count += spectrum.repaired
        assert reduced_parallel_analysis(spectrum, draws=20).k == 3
    assert repaired_count >= 3


def test_duplicate_binary_items_have_a_pearson_count():
    items = draw_latent(np.random.default_rng(0), 400, 0.8) > 0
    assert reduced_parallel_analysis(np.c_[items, items[:, 0]]).k in (3, 4)


def test_each_correlation_uses_the_shared_rows():
    items = draw_incomplete_items(0, 0.7, 0.25)
    items[np.isnan(items[:, 3]) & (items[:, 0] > 1), 0] = -1  # Only in unshared rows
    matrix = polychoric_correlations(items)
    for j in range(1, 12):
        pair = items[:, [0, j]]
        expected = polychoric_correlations(pair[~np.isnan(pair).any(axis=1)])[0, 1]
        assert matrix[0, j] == pytest.approx(expected, abs=1e-6)


def test_an_item_constant_on_the_shared_rows_has_correlation_zero():
    items = np.array([[0, 0], [0, 1]] * 6 + [[1, np.nan]])
    assert polychoric_correlations(items)[0, 1] == 0


@pytest.mark.parametrize("design", [0.05, 0.25, "planned"])
def test_the_null_has_the_row_counts_of_the_pairs(design):
    spectra = [
        fn.Spectrum.from_data(draw_incomplete_items(seed, 0, design), polychoric=True)
        for seed in range(60)
    ]
    threshold = parallel_analysis(spectra[0], draws=100, quantile="mean").threshold[0]
    actual = np.mean([spectrum.values[0] for spectrum in spectra])
    assert threshold == pytest.approx(actual, abs=0.03)
    items = draw_incomplete_items(0, 0.7, design)
    spectrum = fn.Spectrum.from_data(items, polychoric=True)
    assert parallel_analysis(spectrum, draws=20).k == 3


@pytest.mark.parametrize("reduced", [False, True])
def test_the_asymptotic_null_matches_the_shuffled_null(reduced):
    rng = np.random.default_rng(0)
    items = 1.0 * (draw_latent(rng, 1200, 0) > np.linspace(-0.8, 0.8, 12))
    items[:500, :4] = np.nan
    spectrum = fn.Spectrum.from_data(items, polychoric=True)
    margins, observed = spectrum.margins, spectrum.observed
    expected = draw_shuffled_null(margins, observed, 150, 0, reduced)
    actual = draw_asymptotic_null(margins, 1.0 * observed.T @ observed, 500, 0, reduced)
    assert np.allclose(actual.mean(0), expected.mean(0), atol=0.015)
    assert np.allclose(actual.std(0), expected.std(0), rtol=0.3)


def test_only_listwise_deletion_drops_rows():
    items = draw_incomplete_items(0, 0.7, 0.05)
    for gaps in "fill", "pairwise":
        selection = fn.select(items, "kaiser", polychoric=True, gaps=gaps)
        assert np.allclose(selection.spectrum.matrix, polychoric_correlations(items))
        assert "pairwise" in [note.code for note in selection.history]
        assert np.isfinite(np.asarray(selection.factors().loadings)).all()
    assert fn.compare(items, "kaiser", polychoric=True)["kaiser"].k == 3
    listwise = fn.select(items, "kaiser", polychoric=True, gaps="listwise")
    assert listwise.spectrum.n == np.isfinite(items).all(axis=1).sum()
