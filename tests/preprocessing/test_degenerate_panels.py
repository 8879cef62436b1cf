"""`select` gives the true count of degenerate panels, with no NaN and no warning."""

import numpy as np
import pytest

from factornb.designs.simulate import simulate_panel
from factornb.selection.api import select

pytestmark = pytest.mark.filterwarnings("error")
seeds = pytest.mark.parametrize("seed", range(3))
shapes = pytest.mark.parametrize("shape", [(120, 20), (30, 60)], ids=["tall", "wide"])


def simulate_two_factors(shape, seed, noise_variance=1.0):
    strengths = [2 * shape[1], shape[1]]
    return simulate_panel(*shape, strengths, noise_variance=noise_variance, seed=seed)


def mask_entries(data, fraction, seed):
    missing = np.random.default_rng(seed + 100).random(data.shape) < fraction
    return np.where(missing, np.nan, data)


def count_factors(data):
    """Return the count, after checking that the result is finite and `data` unchanged."""
    original = data.copy()
    selection = select(data)
    assert np.array_equal(data, original, equal_nan=True)
    assert np.isfinite(selection.spectrum.values).all()
    assert "nan" not in str(selection).split()
    return selection.k


@pytest.mark.parametrize("n", [4, 5, 6, 10, 14])
@pytest.mark.parametrize("p", [2, 3, 4, 9])
def test_tiny_panels_have_fewer_factors_than_their_rank(n, p):
    for seed in range(3):
        data = simulate_panel(n, p, [10] * (seed > 0), seed=seed)
        assert count_factors(data) < min(n - 1, p)
        data[0, 0] = np.nan
        assert count_factors(data) < min(n - 1, p)


@seeds
@shapes
def test_mostly_zero_columns(shape, seed):
    data = simulate_two_factors(shape, seed)
    data[:, :4] *= np.eye(shape[0], 4) + np.eye(shape[0], 4, -7)
    assert count_factors(data) == 2


@seeds
@shapes
def test_repeated_rows(shape, seed):
    assert count_factors(np.repeat(simulate_two_factors(shape, seed), 3, axis=0)) == 2


@seeds
@shapes
@pytest.mark.parametrize("variance", [1e-6, 1e-24])
def test_nearly_noiseless_columns(shape, variance, seed):
    data = simulate_two_factors(shape, seed)
    noiseless = simulate_two_factors(shape, seed, variance)
    data[:, :3] = noiseless[:, :3]
    assert count_factors(data) == 2
    assert count_factors(noiseless) == 2


@seeds
def test_most_entries_missing(seed):
    data = mask_entries(simulate_two_factors((200, 40), seed), 0.6, seed)
    assert count_factors(data) == 2


@seeds
@shapes
@pytest.mark.parametrize("fraction", [0.005, 0.2])
def test_noiseless_data_with_missing_values(shape, fraction, seed):
    data = mask_entries(simulate_two_factors(shape, seed, 1e-60), fraction, seed)
    assert count_factors(data) == 2


@seeds
@shapes
def test_rows_with_one_observed_entry(shape, seed):
    data = simulate_two_factors(shape, seed)
    data[:4, 1:] = np.nan
    assert count_factors(data) == 2


@shapes
@pytest.mark.parametrize("entry", [1e300, -1e300, 1.7e308])
@pytest.mark.parametrize("unit", [1, 1e-20])
def test_entry_near_overflow(shape, entry, unit):
    data = unit * simulate_two_factors(shape, 0)
    data[7, 3] = entry
    assert count_factors(data) == 2


def test_entry_near_overflow_in_a_mostly_zero_column():
    data = simulate_two_factors((120, 20), 0)
    data[5:, 3] = 0
    data[7, 3] = 1e300
    assert count_factors(data) == 2


def test_entries_near_overflow_of_both_signs():
    data = simulate_two_factors((120, 20), 0)
    data[[17, 40], 3] = 1.7e308, -1.7e308
    assert count_factors(data) == 2


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("strengths", [[160, 80], [4000, 2000, 500], [1e5, 1e4, 1e3]])
def test_strong_factors_with_late_starting_series(strengths, seed):
    data = simulate_panel(200, 40, strengths, seed=seed)
    data[:100, 20:] = np.nan
    assert count_factors(data) == len(strengths)


def test_noise_near_machine_precision():
    data = simulate_panel(30, 60, [120, 60], noise_variance=1e-12, seed=1)
    assert count_factors(data) == 2


@seeds
def test_ratings_with_a_floor_effect(seed):
    rng = np.random.default_rng(seed)
    traits = 0.63 * rng.standard_normal((600, 1)) + 0.77 * rng.standard_normal((600, 3))
    latent = 0.75 * np.repeat(traits, 7, axis=1) + 0.66 * rng.standard_normal((600, 21))
    answers = np.digitize(latent - rng.uniform(0, 0.8, 21), [0.7, 1.3, 1.9])
    selection = select(answers)
    assert selection.k == 3 and np.array_equal(selection.panel.values, answers)


def test_long_panel_with_a_block_of_missing_values():
    normal = np.random.default_rng(5).normal
    data = normal(size=(30_000, 3)) @ normal(size=(3, 30)) + normal(size=(30_000, 30))
    data[:20_000, 10:] = np.nan
    assert select(data).k == 3
