"""What is particular to bi-cross-validation."""

from itertools import product

import numpy as np
import pytest

from factornb._utils.errors import ParameterError
from factornb.designs.simulate import simulate_panel
from factornb.rules.cross_validation import (
    bi_cross_validation,
    compute_held_in_shape,
    compute_held_out_errors,
)


def truncate_svd(matrix, k):
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    return left[:, :k] * values[:k] @ right[:k]


def compute_error_by_definition(a, b, c, d, k):
    deviation = np.sqrt(np.mean(d**2, axis=0))
    for _ in range(3):
        residual = d - truncate_svd(d / deviation, k) * deviation
        deviation = np.sqrt(np.mean(residual**2, axis=0))
    inverse = np.linalg.pinv(truncate_svd(d / deviation, k), 1e-10)
    return np.mean((a - b / deviation @ inverse @ c) ** 2)


@pytest.mark.parametrize("height, width", [(20, 12), (12, 20)])
def test_errors_follow_the_definition(height, width):
    panel = simulate_panel(40, 30, [20, 10]) * np.geomspace(0.5, 2, 30)
    halves = np.split(panel, [-height])
    blocks = [block for half in halves for block in np.split(half, [-width], axis=1)]
    expected = [compute_error_by_definition(*blocks, k) for k in range(5)]
    assert compute_held_out_errors(*blocks, 4) == pytest.approx(expected)


def test_every_split_leaves_four_blocks():
    for rows, columns in product([*range(2, 40), 1000, 10**6], repeat=2):
        height, width = compute_held_in_shape(rows, columns)
        assert 0 < height < rows and 0 < width < columns


@pytest.mark.parametrize("n, p", [(200, 40), (40, 200), (80, 80)])
@pytest.mark.parametrize("q", [0, 3])
def test_true_count_is_recovered_in_unequal_noise(n, p, q):
    rng = np.random.default_rng(0)
    common = rng.standard_normal((n, q)) @ rng.standard_normal((q, p))
    noise = rng.standard_normal((n, p)) * np.geomspace(0.3, 3, p)
    assert bi_cross_validation(common + noise, kmax=5).k == q


def test_widely_different_units_are_reported():
    panel = simulate_panel(60, 20, [20]) * np.geomspace(1e-5, 1e5, 20)
    estimate = bi_cross_validation(panel)
    assert estimate.k is None and "standardising" in estimate.reason


def test_the_seed_determines_the_splits():
    panel = simulate_panel(30, 10, [9])
    errors = [bi_cross_validation(panel, 2, seed=s).criterion[1] for s in (0, 0, 1)]
    assert errors[0] == errors[1] != errors[2]


@pytest.mark.parametrize("name, value", [("draws", 0), ("seed", -1)])
def test_invalid_options_raise_parameter_error(name, value):
    with pytest.raises(ParameterError, match=f"{name} must .* got {value}"):
        bi_cross_validation(simulate_panel(20, 5), **{name: value})
