"""Orthonormal bases, and the number of eigenvectors of a large matrix."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from factornb.numerics.subspace import (
    MIN_LARGE_ENTRIES,
    get_vector_count,
    orthonormalize_columns,
)


@pytest.mark.parametrize("row_count", [20, 2000])
@pytest.mark.parametrize("perturbation", [1, 0.1, 1e-8, 0])
def test_basis_is_orthonormal_and_spans_the_columns(row_count, perturbation):
    noise = np.random.default_rng(0).standard_normal((row_count, 4))
    matrix = (noise[:, :1] + perturbation * noise) * [1, 1e3, 1e-3, 1]
    basis = orthonormalize_columns(matrix)
    assert_allclose(basis.T @ basis, np.eye(4), atol=1e-11)
    assert_allclose(basis @ (basis.T @ matrix), matrix, atol=1e-8)


@pytest.mark.parametrize(
    ("factors", "expected"),
    [
        ([40, 20, 10], 11),
        (np.linspace(3, 2.5, 20), 28),
        (np.geomspace(90, 1.6, 40), 33),
    ],
)
def test_large_matrix_has_vectors_past_its_last_gap_or_strong_spike(factors, expected):
    values = np.append(factors, np.linspace(1.5, 0.5, 200 - len(factors)))
    assert get_vector_count(values, 20_000, 200, MIN_LARGE_ENTRIES) == expected
    assert get_vector_count(values, 20_000, 200, MIN_LARGE_ENTRIES - 1) > 50
