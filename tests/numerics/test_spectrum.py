"""A spectrum equals the singular value decomposition's, on any shape and in any units."""

from dataclasses import replace

import numpy as np
import pytest

import factornb as fn
from factornb._utils.errors import InputError
from factornb.numerics.gram import MIN_PARTIAL_SIZE

SHAPES = [
    (2, 1),
    (2, 5),
    (30, 30),
    (31, 30),
    (80, 12),
    (12, 80),
    (9000, 70),
    (40, 30_000),
]


def draw_normal(shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("shape", SHAPES)
def test_values_are_the_squared_singular_values(shape, order, standardize):
    data = np.array(draw_normal(shape) * np.linspace(1, 5, shape[1]) + 1e4, order=order)
    before, centred = data.copy(), data - data.mean(0)
    centred /= centred.std(0, ddof=1) if standardize else 1
    rank = min(shape[0] - 1, shape[1])
    expected = np.linalg.svd(centred, compute_uv=False)[:rank] ** 2 / (shape[0] - 1)
    spectrum = fn.Spectrum.from_data(data, standardize)
    assert spectrum.rank == rank and len(spectrum.values) == shape[1]
    np.testing.assert_allclose(spectrum.values[:rank], expected, rtol=1e-7)
    assert np.array_equal(data, before) and data.flags.writeable


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("shape", [(200, 12), (12, 200), (5000, 150)])
@pytest.mark.parametrize(
    ("offset", "dtype"), [(0, "f8"), (1e6, "f8"), (1e12, "f8"), (0, "f4"), (1e3, "f4")]
)
def test_noiseless_data_have_exact_rank(shape, offset, dtype, standardize):
    data = draw_normal((shape[0], 3)) @ draw_normal((3, shape[1]), 1) + offset
    assert fn.Spectrum.from_data(data.astype(dtype), standardize).rank == 3


def test_a_coarse_column_does_not_erase_the_others():
    data = draw_normal((100, 4)) * [1e6, 1e-3, 1e-3, 1e-3] + [1e18, 0, 0, 0]
    assert fn.Spectrum.from_data(data).rank == 4


def test_a_constant_column_adds_a_zero():
    data = np.column_stack([draw_normal((50, 3)), np.full(50, 0.1)])
    assert fn.Spectrum.from_data(data).rank == 3
    with pytest.raises(InputError, match="constant: 3"):
        fn.Spectrum.from_data(data, standardize=True)


@pytest.mark.parametrize("shape", [(40, 6), (6, 40)])
@pytest.mark.parametrize("units", [1e-170, 1e170, 1e-300])
def test_correlations_ignore_extreme_units(shape, units):
    expected = fn.Spectrum.from_data(draw_normal(shape), standardize=True)
    extreme = fn.Spectrum.from_data(draw_normal(shape) * units, standardize=True)
    np.testing.assert_allclose(extreme.values, expected.values)
    with pytest.raises(InputError, match="too large or too small"):
        fn.Spectrum.from_data(draw_normal(shape) * units)


@pytest.mark.parametrize("shape", [(40, 6), (6, 40)])
def test_vectors_belong_to_the_matrix(shape):
    spectrum = fn.Spectrum.from_data(draw_normal(shape), standardize=True)
    vectors = spectrum.vectors(3)
    np.testing.assert_allclose(
        spectrum.matrix, np.corrcoef(draw_normal(shape).T), atol=1e-12
    )
    assert np.allclose(spectrum.matrix @ vectors, vectors * spectrum.values[:3])
    assert spectrum.vectors(0).shape == (shape[1], 0)


@pytest.mark.parametrize("spikes", [[9, 5, 3], [4] * 50, []])
def test_leading_vectors_of_a_large_matrix(spikes):
    loadings = np.linalg.qr(draw_normal((MIN_PARTIAL_SIZE, 50)))[0][:, : len(spikes)]
    matrix = loadings * spikes @ loadings.T + np.eye(MIN_PARTIAL_SIZE)
    spectrum = fn.Spectrum.from_covariance(matrix)
    vectors = spectrum.vectors(5)
    assert np.allclose(vectors.T @ vectors, np.eye(5))
    assert np.allclose(matrix @ vectors, vectors * spectrum.values[:5])


@pytest.mark.parametrize(
    "spectrum",
    [
        fn.Spectrum([0, 0]),
        fn.Spectrum([3, 2], n=3, p=9),
        fn.Spectrum([3, 2], p=9, standardized=True),
        fn.Spectrum.from_covariance([[2, 1], [1, 2]], n=30),
        fn.Spectrum.from_data(draw_normal((50, 4)) * [1e9, 1, 1, 1]),
        fn.Spectrum.from_data(draw_normal((50, 4)) > 0, polychoric=True),
    ],
)
def test_replace_changes_only_the_named_field(spectrum):
    changed = replace(spectrum, names=("a",))
    assert changed.names == ("a",) and changed.source is spectrum.source
    assert np.array_equal(changed.values, spectrum.values)
    assert changed.trace == pytest.approx(spectrum.trace)
    assert str(changed) == str(spectrum)


def test_leading_vectors_within_a_cluster_of_equal_eigenvalues():
    projection = np.eye(MIN_PARTIAL_SIZE) - 1 / MIN_PARTIAL_SIZE
    vectors = fn.Spectrum.from_covariance(projection).vectors(3)
    assert np.allclose(vectors.T @ projection @ vectors, np.eye(3))


def test_ragged_rows_are_rejected():
    with pytest.raises(ValueError, match="length"):
        fn.Spectrum.from_data([[1, 2], [3]])


def test_clipping_keeps_a_zero_variance():
    indefinite = np.pad([[1, 0.9, -0.5], [0.9, 1, 0.9], [-0.5, 0.9, 1]], (0, 1))
    spectrum = fn.Spectrum.from_covariance(indefinite)
    assert spectrum.repaired and np.allclose(spectrum.variances, [1, 1, 1, 0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fn.Spectrum([]), "list of numbers"),
        (lambda: fn.Spectrum([3, np.nan]), "NaN"),
        (lambda: fn.Spectrum([3, np.inf]), "infinite"),
        (lambda: fn.Spectrum([3, -0.1]), "negative"),
        (lambda: fn.Spectrum(["a"]), "real numbers"),
        (lambda: fn.Spectrum([3, 2, 1], p=2), "p must be"),
        (lambda: fn.Spectrum([3, 2], p=9, trace=4), "trace"),
        (lambda: fn.Spectrum.from_data([[1, 2]]), "2 rows"),
        (
            lambda: fn.Spectrum.from_data([[1, 2], [3, np.inf]]),
            "column 1, row 1 is inf",
        ),
        (lambda: fn.Spectrum.from_covariance(np.ones((2, 3))), "square"),
        (lambda: fn.Spectrum.from_covariance([[1, 2], [2, 1]]), "negative"),
    ],
)
def test_invalid_input_raises_an_error_that_names_the_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()
