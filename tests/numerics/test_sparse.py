"""Sparse panels give the dense results, and are never made dense."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from threadpoolctl import threadpool_limits

import factornb as fn
from factornb._utils.errors import InputError, LimitError
from factornb.numerics.lanczos import compute_lanczos_eigenpairs
from factornb.numerics.sparse import iterate_chunks


def draw_noise(n=4500, p=1000, density=0.01):
    return sparse.random(n, p, density, "csr", random_state=np.random.default_rng(0))


def draw_counts(q, unequal=False, n=6000, p=800, draws=200_000, outside=0.1):
    """Counts in q + 1 groups of rows and columns, which differ in q directions."""
    rng = np.random.default_rng(q)
    weights = 1 / (10 + np.arange(p)) if unequal else np.ones(p)
    columns = rng.choice(p, draws, p=weights / weights.sum())
    rows = rng.integers(n // (q + 1), size=draws) * (q + 1)
    is_outside = rng.random(draws) < outside
    rows += np.where(is_outside, rng.integers(q + 1, size=draws), columns % (q + 1))
    return sparse.csr_array(
        (np.ones(draws), (rows, columns)), (n // (q + 1) * (q + 1), p)
    )


@pytest.mark.parametrize("shape", [(4500, 1000), (600, 7500), (100, 45_000)])
@pytest.mark.parametrize("standardize", [False, True])
def test_leading_eigenpairs_are_the_dense_ones(shape, standardize):
    data = draw_noise(*shape, density=max(0.01, 20 / shape[0]))
    actual = fn.Spectrum.from_data(data, standardize, leading=12)
    dense = fn.Spectrum.from_data(data.toarray(), standardize)
    assert not actual.is_complete and actual.trace == pytest.approx(dense.trace)
    np.testing.assert_allclose(actual.values, dense.values[:12], rtol=1e-7)
    np.testing.assert_allclose(actual.variances, dense.variances)
    cosines = (actual.vectors(3) * dense.vectors(3)).sum(0)
    np.testing.assert_allclose(abs(cosines), 1, atol=1e-5)


def test_large_means_and_extreme_units():
    data = draw_noise()
    column = np.random.default_rng(1).integers(9, size=(4500, 1)).astype(float)
    unshifted, shifted = (sparse.hstack([column + mean, data]) for mean in (0, 1e12))
    expected = fn.Spectrum.from_data(unshifted, True, leading=5).values
    for equivalent in shifted, unshifted * 1e170, unshifted * 1e-170:
        actual = fn.Spectrum.from_data(equivalent, True, leading=5)
        np.testing.assert_allclose(actual.values, expected, rtol=1e-8)
    with pytest.raises(InputError, match="too large or too small"):
        fn.Spectrum.from_data(unshifted * 1e170)


@pytest.mark.parametrize("diagonal", [[3] * 20 + [1] * 880, [5, 2] + [0] * 898])
def test_repeated_eigenvalues(diagonal):
    diagonal = np.array(diagonal, float)
    values, vectors = compute_lanczos_eigenpairs(
        lambda v: diagonal[:, None] * v, 900, 30
    )
    np.testing.assert_allclose(values, diagonal[:30], rtol=1e-9)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(30), atol=1e-9)


def test_threads_do_not_change_the_result():
    data = draw_counts(2, n=12_000, p=600, draws=1_400_000)
    assert len(list(iterate_chunks(data))) > 1
    actual = []
    for threads in 1, 2:
        with threadpool_limits(threads):
            actual.append(fn.Spectrum.from_data(data, leading=2).values)
    assert np.array_equal(*actual)
    expected = np.linalg.eigvalsh(np.cov(data.toarray().T))[:-3:-1]
    np.testing.assert_allclose(actual[0], expected, rtol=1e-8)


@pytest.mark.parametrize("unequal", [False, True])
@pytest.mark.parametrize("q", [0, 5, 20])
def test_select_recovers_the_true_count(q, unequal):
    assert fn.select(draw_counts(q, unequal)).k == q


def test_select_counts_beyond_the_default_leading_count():
    assert fn.select(draw_counts(60)).k == 60


def test_small_panels_equal_dense_ones():
    data = draw_counts(3, n=400, p=60, draws=8000)
    actual, dense = fn.select(data), fn.select(data.toarray())
    assert (actual.k, actual.notes) == (dense.k, dense.notes)
    np.testing.assert_allclose(actual.spectrum.values, dense.spectrum.values)


def test_factors_and_rules():
    data = draw_counts(3)
    n = data.shape[0]
    actual = fn.select(sparse.hstack([np.zeros((n, 1)), data, np.ones((n, 1))]))
    assert actual.k == 3
    factors, dense = actual.factors(), fn.select(data.toarray()).factors()
    assert factors.loadings.index[0] == 1
    np.testing.assert_allclose(factors.scores, dense.scores, atol=1e-3)
    np.testing.assert_allclose(
        factors.explained.share, dense.explained.share, rtol=1e-4
    )
    table = fn.compare(data, ["er", "icp2", "screenot", "bcv"])
    assert table["er"].k == table["icp2"].k == 3
    assert table["screenot"].k is table["bcv"].k is None


def test_never_dense():
    data = draw_counts(2, n=30_000, p=2000, draws=150_000)
    tracemalloc.start()
    try:
        assert fn.select(data).factors().scores.shape == (30_000, 2)
        assert tracemalloc.get_traced_memory()[1] < 30_000 * 2000 * 8 / 10
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("call", [fn.select, fn.compare, fn.Spectrum.from_data])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "missing"), (np.inf, "infinite")])
def test_non_finite_entries_are_named(call, value, word):
    invalid = sparse.csr_matrix(([value], ([17], [5])), (4500, 1000))
    with pytest.raises(ValueError, match=f"column 5, row 17 is {word}"):
        call(draw_noise() + invalid)


def test_invalid_input():
    with pytest.raises(InputError, match="leading"):
        fn.Spectrum.from_data(draw_noise(), leading=0)
    with pytest.raises(InputError, match="constant: 1000"):
        fn.Spectrum.from_data(sparse.hstack([draw_noise(), np.ones((4500, 1))]), True)
    with pytest.raises(ValueError, match="column"):
        fn.select(sparse.csr_array((5000, 5000)))
    with pytest.raises(ValueError, match="polychoric"):
        fn.compare(draw_noise(), polychoric=True)


def test_heavy_tailed_noise_has_no_factor():
    rng = np.random.default_rng(2)
    data = sparse.random(5000, 1000, 0.01, "csr", random_state=rng)
    data.data = rng.lognormal(0, 1.5, data.nnz)
    assert fn.select(data).k == 0


@pytest.mark.parametrize("call", [fn.select, fn.compare, fn.Spectrum.from_data])
@pytest.mark.parametrize("shape", [(10**9, 10**9), (10**9, 5), (5, 10**9)])
def test_a_huge_shape_is_rejected_before_allocation(call, shape):
    data = sparse.coo_array(([1.0, 2.0], ([0, 1], [0, 1])), shape=shape)
    tracemalloc.start()
    try:
        with pytest.raises(LimitError, match="1,000,000,000"):
            call(data)
        assert tracemalloc.get_traced_memory()[1] < 10**8
    finally:
        tracemalloc.stop()
