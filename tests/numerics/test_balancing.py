"""Sinkhorn-Knopp weights, and the filter for rows and columns with few nonzero entries."""

import numpy as np
import pytest
from scipy.sparse import csr_array, csr_matrix

from factornb._utils.errors import LimitError
from factornb.numerics import balancing
from factornb.numerics.balancing import balance_variances, find_supported_entries

CONTAINERS = np.asarray, csr_array, csr_matrix


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64, np.uint8])
def test_row_and_column_means_are_one(container, dtype):
    rng = np.random.default_rng(0)
    means = np.outer(rng.uniform(0.5, 2, 3000), rng.uniform(0.1, 3, 60))
    variances = rng.poisson(means).astype(dtype)
    x, y = balance_variances(container(variances))
    balanced = x[:, None] * variances * y
    assert x.dtype == y.dtype == np.float64
    assert np.allclose(balanced.mean(0), 1, atol=2e-5)
    assert np.allclose(balanced.mean(1), 1, atol=2e-5)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(
    "variances",
    [[[1, 0], [1, 0]], [[1, 1], [0, 0]], [[1, 0, 0], [1, 1, 1]], [[1, np.nan], [1, 1]]],
)
def test_matrix_without_weights_raises(container, variances):
    with pytest.raises(LimitError, match=str(balancing.MAX_SINKHORN_ITERATIONS)):
        balance_variances(container(np.array(variances, float)))


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("min_count", [1, 3, 4, 30])
def test_filter_matches_its_definition(container, min_count, monkeypatch):
    monkeypatch.setattr(balancing, "PATTERN_ENTRIES", 100)
    counts = np.random.default_rng(1).poisson(0.08, (120, 70))
    expected = counts != 0
    for _ in range(sum(counts.shape)):
        expected &= (expected.sum(0) >= min_count) & (expected.sum(1) >= min_count)[
            :, None
        ]
    row_mask, column_mask = find_supported_entries(container(counts), min_count)
    assert np.array_equal(row_mask, expected.any(1))
    assert np.array_equal(column_mask, expected.any(0))


def test_stored_zeros_are_not_counted():
    counts = csr_array(np.ones((3, 3)))
    counts.data[:2] = 0
    assert find_supported_entries(counts, 2)[0].tolist() == [False, True, True]
    assert counts.nnz == 9


@pytest.mark.parametrize("transpose", [False, True])
def test_aspect_multiple_makes_a_long_matrix_balanceable(transpose):
    counts = np.ones((200, 10))
    counts[8:, 0] = 0
    counts = counts.T if transpose else counts
    assert all(mask.all() for mask in find_supported_entries(counts, 5))
    with pytest.raises(LimitError):
        balance_variances(counts)
    supported = counts[np.ix_(*find_supported_entries(counts, 5, aspect_multiple=2))]
    assert supported.size == 1800
    x, y = balance_variances(supported)
    assert np.allclose(np.outer(x, y), 1)
