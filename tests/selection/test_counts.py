"""Raw counts lose their library size, and other integers do not."""

import pickle
import tracemalloc

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import factornb as fn
from factornb.sklearn import FactorPCA


def draw_counts(type_count, n=400, p=250, mean_count=2, dispersion=0.2, seed=0):
    rng = np.random.default_rng([seed, type_count])
    changes = rng.standard_normal((type_count, p)) * (rng.random((type_count, p)) < 0.3)
    profiles = rng.lognormal(0, 1, p) * np.exp(changes)
    means = profiles[np.arange(n) % type_count] * rng.lognormal(0, 0.5, (n, 1))
    means *= mean_count / means.mean()
    return rng.poisson(means * rng.gamma(1 / dispersion, dispersion, means.shape))


def is_normalized(selection):
    return "counts" in [note.code for note in selection.history]


@pytest.fixture(scope="module")
def large_counts():
    return sparse.csr_array(draw_counts(5, 3000, 1500, 0.1), dtype=np.float32)


@pytest.mark.parametrize("type_count", [1, 2, 5])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"dispersion": 1e-6},
        {"dispersion": 1},
        {"mean_count": 0.5},
        {"mean_count": 800},
        {"n": 24, "p": 2000, "mean_count": 100, "dispersion": 0.05},
        {"n": 3000, "p": 40, "mean_count": 20},
    ],
    ids=str,
)
def test_types_give_one_factor_fewer(type_count, settings):
    selection = fn.select(draw_counts(type_count, **settings))
    assert selection.k == type_count - 1 and is_normalized(selection)


def test_without_counts_keeps_the_library_size():
    counts = draw_counts(1)
    selection = fn.select(counts, without="counts")
    assert selection.k == 1 and not is_normalized(selection)
    assert np.corrcoef(selection.factors().scores.F1, counts.sum(1))[0, 1] > 0.9


def test_large_multiplicative_counts_have_the_rank_of_their_logarithms():
    rng = np.random.default_rng(0)
    logs = 0.5 * rng.standard_normal((400, 3)) @ rng.standard_normal((3, 80))
    logs += rng.normal(0, 0.5, (400, 1)) + rng.normal(0, 0.2, logs.shape)
    counts = rng.poisson(2000 * np.exp(logs))
    selection = fn.select(counts)
    assert selection.k == 3 and is_normalized(selection)
    assert selection.plausible[-1] <= 8
    assert fn.select(counts, without="logarithms").plausible[-1] > 8


@pytest.mark.parametrize("fraction", [0.0001, 0.2])
@pytest.mark.parametrize("type_count", [1, 4])
def test_missing_values(type_count, fraction):
    counts = draw_counts(type_count).astype(float)
    counts[np.random.default_rng(1).random(counts.shape) < fraction] = np.nan
    selection = fn.select(counts)
    assert selection.k == type_count - 1 and is_normalized(selection)
    assert np.isnan(selection.panel.values).any()
    assert np.isfinite(selection.factors().scores).all(axis=None)


def draw_other_integers():
    rng = np.random.default_rng(0)
    trait = rng.standard_normal((500, 1))
    latent = trait + rng.standard_normal((500, 40))
    symptoms = np.digitize(latent, [0.8, 1.6, 2.4, 3.2])
    dates = pd.date_range("2020-01-01", periods=500)
    return {
        "symptoms": symptoms,
        "symptoms and age": np.column_stack([symptoms, rng.integers(18, 90, 500)]),
        "two scales": np.column_stack([symptoms[:, :20] > 0, symptoms[:, 20:]]),
        "visual analog scale": (30 * latent).round().clip(0, 100),
        "test scores": (100 + 10 * latent).round(),
        "genotypes": rng.binomial(
            2, rng.uniform(0.02, 0.5, (2, 300))[np.arange(200) % 2]
        ),
        "daily sales": pd.DataFrame(draw_counts(1, 500, 40), dates),
        "reaction times": (600 * np.exp(0.2 * latent)).round(),
        "no noise": np.outer(
            rng.geometric(0.2, 80), rng.poisson(rng.lognormal(1, 1, 60))
        ),
        "few columns": draw_counts(1, 500, 12),
    }


@pytest.mark.parametrize("name", draw_other_integers())
def test_other_integers_keep_their_common_factor(name):
    selection = fn.select(draw_other_integers()[name])
    assert selection.k == 1 and not is_normalized(selection)


def test_time_series_calls_keep_the_common_level():
    counts = draw_counts(1, 300, 40, 10)
    assert (fn.select_rolling(counts, 150, 75).to_frame().k == 1).all()
    assert fn.detect_break(counts).k_before == 1


def test_count_loadings_and_scores_share_one_matrix():
    selection = fn.select(draw_counts(3, p=350))
    factors, residuals = selection.factors(), np.asarray(selection.panel.values)
    left, singular, _ = np.linalg.svd(residuals - residuals.mean(0), False)
    variances = singular[:2] ** 2 / (len(left) - 1)
    np.testing.assert_allclose(selection.spectrum.values[:2], variances)
    np.testing.assert_allclose((factors.loadings**2).sum(), variances)
    np.testing.assert_allclose(
        abs(factors.scores), abs(left[:, :2]) * (len(left) - 1) ** 0.5, atol=1e-8
    )


def test_a_few_other_columns_are_dropped():
    counts = draw_counts(3)
    selection = fn.select(np.column_stack([counts, np.linspace(0.5, -0.5, 400) ** 3]))
    notes = {note.code: note for note in selection.history}
    assert selection.k == 2 and list(notes["other_columns"].columns) == [250]


def test_negative_codes_in_counts_are_missing():
    counts = draw_counts(3)
    counts[::20, :5] = -999
    selection = fn.select(counts)
    assert selection.k == 2 and np.isnan(selection.panel.values).sum() == 100


def test_short_columns_are_not_copies():
    selection = fn.select(draw_counts(1, 6, 400, 4))
    assert is_normalized(selection)
    assert "copies" not in [note.code for note in selection.history]


def test_nearly_empty_rows_and_columns_are_named():
    counts = draw_counts(3)
    counts[7], counts[:, 9] = 0, 0
    counts[7, 0] = counts[3, 9] = 1
    notes = {note.code: note for note in fn.select(counts).history}
    assert list(notes["sparse_rows"].rows) == [7]
    assert 9 in notes["sparse_columns"].columns


def test_large_sparse_dense_and_dask_agree(large_counts):
    before = large_counts.copy()
    actual, dense = fn.select(large_counts), fn.select(large_counts.toarray())
    assert actual.k == dense.k == 4 and not actual.spectrum.is_complete
    np.testing.assert_allclose(
        actual.spectrum.values, dense.spectrum.values[:50], rtol=0.01
    )
    np.testing.assert_allclose(actual.spectrum.trace, dense.spectrum.trace, rtol=1e-5)
    np.testing.assert_allclose(
        actual.factors().scores, dense.factors().scores, atol=2e-3
    )
    chunked = da.from_array(large_counts.toarray(), (700, -1))
    assert fn.select(chunked.map_blocks(sparse.csr_array)).k == 4
    assert (before != large_counts).nnz == 0


def test_long_counts_on_dask():
    counts = draw_counts(3, 45_000, 100, 1)
    assert fn.select(da.from_array(counts, (10_000, -1))).k == 2


def test_new_rows_get_the_scores_of_the_fit(large_counts):
    factors = fn.select(large_counts).factors()
    for rows in large_counts, large_counts[:20], large_counts[:20].toarray():
        actual = factors.transform(rows).loc[: rows.shape[0] - 1]
        expected = factors.scores.loc[: rows.shape[0] - 1]
        np.testing.assert_allclose(actual.loc[expected.index], expected, atol=1e-4)
    with pytest.raises(ValueError, match="negative"):
        factors.transform(-large_counts[:2])


def test_rules_run_on_sparse_residuals(large_counts):
    table = fn.select(large_counts).compare(["er", "onatski", "kaiser", "biwhitening"])
    assert table["er"].k == table["onatski"].k == 4
    assert table["biwhitening"].k is None


@pytest.mark.parametrize("is_large", [False, True])
def test_transformer_takes_sparse_counts(large_counts, is_large):
    counts = large_counts if is_large else sparse.csc_matrix(draw_counts(5))
    transformer = pickle.loads(pickle.dumps(FactorPCA(whiten=True).fit(counts)))
    expected = fn.select(counts).factors().scores
    scores = transformer.transform(counts)
    assert transformer.n_factors_ == 4 and len(scores) == counts.shape[0]
    np.testing.assert_allclose(scores[expected.index], expected, atol=1e-4)


@pytest.mark.parametrize("mean_count", [5, 500])
def test_inverse_transform_returns_counts(mean_count):
    counts = draw_counts(3, mean_count=mean_count)
    transformer = FactorPCA().fit(counts)
    restored = transformer.inverse_transform(transformer.transform(counts))
    np.testing.assert_allclose(restored.mean(), counts.mean(), rtol=0.25)
    assert np.corrcoef(restored[::3].mean(0), counts[::3].mean(0))[0, 1] > 0.99


def test_sparse_counts_are_never_dense():
    counts = sparse.csr_array(draw_counts(3, 8000, 2500, 0.03), dtype=np.float32)
    tracemalloc.start()
    try:
        factors = fn.select(counts).factors()
        assert factors.transform(counts).shape == (8000, 2)
        assert FactorPCA().fit_transform(counts).shape == (8000, 2)
        assert tracemalloc.get_traced_memory()[1] < 8000 * 2500 * 4 / 2
    finally:
        tracemalloc.stop()
