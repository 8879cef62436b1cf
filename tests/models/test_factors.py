"""Loadings, scores, rotation, strengths and their CSV files."""

import csv
import io
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from factornb._utils.errors import InputError
from factornb.data.conversion import as_panel
from factornb.designs.simulate import simulate_panel
from factornb.models.factors import TABLES
from factornb.models.pca import (
    estimate_components,
    extract_components,
    fit_principal_factors,
)
from factornb.models.rotation import compute_varimax
from factornb.numerics.spikes import spike_strength
from factornb.spectrum import Spectrum

TALL = pd.read_csv(Path(__file__).parents[1] / "reference" / "tall.csv")
ROTATIONS = [None, "varimax", "promax", "oblimin", "geomin"]


def fit_spectrum(spectrum, k, rotation=None, spike_count=0):
    return fit_principal_factors(extract_components(spectrum, k), rotation, spike_count)


def fit_data(data, k, rotation=None, spike_count=0):
    return fit_spectrum(
        Spectrum.from_data(data, standardize=True), k, rotation, spike_count
    )


@pytest.mark.parametrize("shape", [(100, 12), (20, 60)])
def test_agrees_with_scikit_learn(shape):
    decomposition = pytest.importorskip("sklearn.decomposition")
    data = simulate_panel(*shape, [30, 20, 10]) * np.arange(1, shape[1] + 1) + 50
    scaled = (data - data.mean(0)) / data.std(0, ddof=1)
    pca = decomposition.PCA(3, whiten=True, svd_solver="full").fit(scaled)
    factors = fit_data(data, 3)
    flip = np.sign(np.diag(pca.components_ @ factors.components.to_numpy()))
    vectors = pca.components_.T * flip
    assert_allclose(factors.components, vectors, atol=1e-10)
    assert_allclose(
        factors.loadings, vectors * pca.explained_variance_**0.5, atol=1e-10
    )
    assert_allclose(factors.scores, pca.transform(scaled) * flip, atol=1e-10)
    assert_allclose(factors.explained["variance"], pca.explained_variance_)
    assert_allclose(factors.explained["share"], pca.explained_variance_ratio_)


def test_rotations_agree_with_factor_analyzer():
    # Version 0.5.1: its normalised varimax, then its promax step without normalisation.
    orthogonal = [
        [-0.097617, 0.469316, -0.026208],
        [0.622447, 0.28004, -0.067222],
        [0.40177, 0.286411, -0.021205],
    ]
    pattern = [
        [-0.169649, -0.49085, -0.047536],
        [0.585097, -0.263672, -0.052849],
        [0.362319, -0.274616, -0.015258],
    ]
    correlations = [
        [1.0, -0.192381, -0.028245],
        [-0.192381, 1.0, -0.192972],
        [-0.028245, -0.192972, 1.0],
    ]
    oblique = fit_data(TALL, 3, "promax")
    assert_allclose(fit_data(TALL, 3, "varimax").loadings[:3], orthogonal, atol=2e-6)
    assert_allclose(oblique.loadings[:3], pattern, atol=2e-6)
    assert_allclose(oblique.correlations, correlations, atol=2e-6)


def test_varimax_leaves_the_worst_start_and_ignores_a_zero_row():
    loadings = np.array([[1.0, 1], [1, -1], [0, 0]])
    rotated = np.sort(abs(loadings @ compute_varimax(loadings)))
    assert_allclose(rotated, [[0, 2**0.5], [0, 2**0.5], [0, 0]], atol=1e-12)


@pytest.mark.parametrize("rotation", ROTATIONS)
def test_rotation_keeps_the_fit_and_the_total(rotation):
    unrotated, factors = fit_data(TALL, 4), fit_data(TALL, 4, rotation, spike_count=3)
    fit = unrotated.scores @ unrotated.loadings.T
    assert_allclose(factors.scores @ factors.loadings.T, fit, atol=1e-10)
    assert_allclose(factors.scores.cov(), factors.correlations, atol=1e-10)
    assert_allclose(np.diag(factors.correlations), 1)
    variances = factors.explained["variance"]
    assert_allclose(variances.sum(), unrotated.explained["variance"].sum())
    assert variances.is_monotonic_decreasing and (factors.loadings.sum() > 0).all()
    assert factors.explained["strength"].count() == (0 if rotation else 3)


@pytest.mark.parametrize("rotation", ROTATIONS)
@pytest.mark.parametrize("columns, k", [(30, 3), (2, 2)])
def test_column_order_does_not_matter(rotation, columns, k):
    data = TALL.iloc[:, :columns]
    factors, other = (fit_data(d, k, rotation) for d in [data, data.iloc[:, ::-1]])
    assert_allclose(factors.loadings, other.loadings.loc[data.columns], atol=1e-7)
    assert_allclose(factors.scores, other.scores, atol=1e-7)


@pytest.mark.parametrize("rotation", ROTATIONS)
@pytest.mark.parametrize("k", [0, 1])
def test_no_factors_and_one(rotation, k):
    factors = fit_data(TALL, k, rotation, spike_count=3)
    assert factors.loadings.shape == (30, k) and factors.scores.shape == (300, k)
    assert (
        repr(factors).startswith(f"Factors  {k} ") and "<table" in factors._repr_html_()
    )
    assert all(factors.to_csv(table=table) for table in TABLES)


def test_a_matrix_gives_loadings_but_no_scores():
    factors = fit_spectrum(Spectrum.from_covariance(TALL.corr()), 3, spike_count=3)
    pd.testing.assert_frame_equal(factors.loadings, fit_data(TALL, 3).loadings)
    assert factors.scores is None and factors.explained["strength"].isna().all()
    with pytest.raises(InputError, match="Scores require"):
        factors.to_csv(table="scores")


def test_bad_arguments():
    with pytest.raises(ValueError, match="eigenvalues alone"):
        fit_spectrum(Spectrum([3, 1, 1]), 0)
    with pytest.raises(ValueError, match=r"k must be an integer in \[0, 4\], got 5"):
        fit_data(TALL[:5], 5)
    with pytest.raises(ValueError, match="rotation must be one of"):
        fit_data(TALL, 2, "spin")
    with pytest.raises(ValueError, match="table must be one of"):
        fit_data(TALL, 2).to_csv(table="notes")


def test_strength_matches_the_white_noise_law_whatever_k():
    spectrum = Spectrum.from_data(simulate_panel(300, 600, [12, 6]))
    strength = fit_spectrum(spectrum, 2, spike_count=2).explained["strength"]
    assert_allclose(strength, spike_strength(spectrum.values[:2], 2), rtol=0.02)
    first = fit_spectrum(spectrum, 1, spike_count=2).explained["strength"]
    assert first["F1"] == strength["F1"]


def test_a_tied_eigenvalue_has_no_strength():
    spectrum = Spectrum.from_covariance(np.diag([9.0, 1, 1, 1]), 100)
    strength = fit_spectrum(spectrum, 2, spike_count=2).explained["strength"]
    assert strength.isna().tolist() == [False, True]


def test_dominant_rows_are_named_and_normal_rows_are_not():
    for seed, shape in enumerate([(5, 4), (10, 40), (30, 8), (200, 20)] * 10):
        assert not fit_data(simulate_panel(*shape, [9], seed=seed), 3).notes
    data = TALL.set_index(pd.date_range("2000-01", periods=300, freq="MS"))
    data.iloc[[243, 244]] += np.outer([-15, 10], data.std())
    assert fit_data(data, 3).notes[0].endswith("2 rows: 2020-04-01, 2020-05-01.")


def test_a_long_panel_is_not_copied():
    data = np.random.default_rng(0).random((90_000, 50))
    spectrum = Spectrum.from_data(data)
    tracemalloc.start()
    factors = fit_spectrum(spectrum, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < data.nbytes / 3
    assert_allclose(factors.scores.var(), 1)


def parse_csv(text):
    return list(csv.reader(io.StringIO(text)))


@pytest.mark.parametrize("index_type", [pd.Index, pd.CategoricalIndex])
def test_formulas_stay_text(index_type, tmp_path):
    formulas, texts = ["=1+1", "+x", "-x", "@x", " =x", "-1+2"], ["a-b", "-3", 'é,"']
    labels = formulas + texts
    data = pd.DataFrame(simulate_panel(9, 9), index_type(labels, name="=id"), labels)
    factors, expected = fit_data(data, 2), ["'" + label for label in formulas] + texts
    factors.to_csv(tmp_path / "scores.csv", "scores")
    scores = parse_csv((tmp_path / "scores.csv").read_text("utf-8"))
    assert [row[0] for row in scores] == ["'=id", *expected]
    assert [row[0] for row in parse_csv(factors.to_csv())[1:]] == expected
    assert_allclose(np.array(scores)[1:, 1:].astype(float), factors.scores)
    assert list(factors.loadings.index) == labels


@pytest.mark.parametrize(
    "index, first",
    [
        (pd.date_range("2020-01-01", periods=6), ["2020-01-01"]),
        (pd.period_range("2020-01", periods=6, freq="M"), ["2020-01"]),
        (pd.RangeIndex(-3, 3), ["-3"]),
        (pd.MultiIndex.from_product([["=a", "b"], [-1, 0, 1]]), ["'=a", "-1"]),
    ],
)
def test_numbers_and_dates_are_written_as_they_are(index, first):
    factors = fit_data(pd.DataFrame(simulate_panel(6, 3), index), 1)
    assert parse_csv(factors.to_csv(table="scores"))[1][:-1] == first


def mask_at_random(data, fraction):
    missing = np.random.default_rng(1).random(data.shape) < fraction
    return as_panel(np.where(missing, np.nan, data))


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("shape", [(5000, 20), (100, 300)])
def test_missing_values_do_not_inflate_the_explained_variance(shape, standardize):
    data = simulate_panel(*shape, shape[1] * np.array([0.5, 0.25])) * 7 + 50
    expected = fit_spectrum(Spectrum.from_data(data, standardize), 2, spike_count=2)
    components = estimate_components(mask_at_random(data, 0.3), 2, standardize)
    actual = fit_principal_factors(components, spike_count=2)
    assert_allclose(actual.explained, expected.explained, rtol=0.05)
    assert actual.scores.corrwith(expected.scores).abs().min() > 0.9
    assert [note.code for note in actual.history] == ["expected_covariance"]


@pytest.mark.parametrize("shape", [(60, 8), (12, 12), (8, 30)])
def test_every_k_with_missing_values(shape):
    panel = mask_at_random(simulate_panel(*shape, [9]), 0.1)
    for k in 0, 1, min(shape[0] - 1, shape[1]):
        factors = fit_principal_factors(estimate_components(panel, k))
        assert factors.scores.shape == (shape[0], k)
        assert factors.scores.notna().all(axis=None)
        assert factors.explained["share"].sum() < 1 + 1e-9


@pytest.mark.parametrize("shape", [(200, 12), (20, 60)])
def test_components_with_missing_values_ignore_order_and_units(shape):
    values = mask_at_random(simulate_panel(*shape, [30, 15]), 0.2).values
    units = np.geomspace(1e-200, 1e200, shape[1])
    expected = fit_principal_factors(estimate_components(as_panel(values), 2))
    changed = as_panel(((values + 1000) * units)[::-1, ::-1])
    actual = fit_principal_factors(estimate_components(changed, 2))
    assert_allclose(actual.loadings[::-1], expected.loadings, atol=1e-8)
    assert_allclose(actual.scores[::-1], expected.scores, atol=1e-8)
