"""Codes and zero padding become NaN, and real values stay."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from factornb.data.conversion import as_panel
from factornb.preprocessing.pipeline import RULE_STEPS, Preprocessor


def mask_codes(values):
    return Preprocessor(RULE_STEPS).fit_transform(as_panel(values))


@pytest.mark.parametrize(
    ("category_count", "codes"),
    [
        (6, [9]),
        (7, [9]),
        (5, [7, 8, 9]),
        (5, [-1]),
        (5, [-99, 99]),
        (2, [9]),
        (10, [98, 99]),
    ],
)
def test_codes_in_ratings(category_count, codes, simulate_ratings, rng):
    ratings = simulate_ratings(category_count)
    missing = rng.random(ratings.shape) < 0.03
    panel = mask_codes(np.where(missing, rng.choice(codes, ratings.shape), ratings))
    assert_array_equal(panel.values, np.where(missing, np.nan, ratings))
    assert panel.history[0].values["codes"] == tuple(codes)


@pytest.mark.parametrize("unit", [1, 0.01, -1.2345, 1e-100])
def test_codes_in_returns_in_any_units(unit, simulate):
    returns = np.round(3 * simulate(400), 2)
    returns[:300, :4] = returns[:2, 4] = -99.99
    assert_array_equal(np.isnan(mask_codes(unit * returns).values), returns == -99.99)


def test_code_close_to_real_losses_in_single_precision(simulate):
    returns = np.round(0.08 * simulate(400), 4)
    returns[:100, :4], returns[200, 0] = -0.9999, -0.79
    panel = mask_codes(returns.astype("f4"))
    assert_array_equal(np.isnan(panel.values), returns == -0.9999)


def test_nine_is_a_code_only_on_the_shorter_scale(simulate_ratings):
    values = np.hstack([simulate_ratings(5), simulate_ratings(9)])
    expected = values.copy()
    values[::30, :20], expected[::30, :20] = 9, np.nan
    assert_array_equal(mask_codes(values).values, expected)


def test_real_values_are_not_codes(simulate, simulate_ratings, rng):
    genotypes = rng.binomial(2, 0.02, (500, 30)).astype(float)
    genotypes[::40] = genotypes.mean(0)
    for values in (
        rng.poisson(2, (200, 500)),
        rng.poisson(np.exp(0.5 * simulate(300, 200, noise=0))),
        rng.negative_binomial(0.5, 0.1, (200, 300)),
        rng.choice([0, 1, 3], (200, 20)),
        rng.choice([1, 2, 4, 8, 16], (200, 20)),
        rng.choice([1, 3, 5, 7, 9], (200, 20)),
        simulate_ratings(10, n=30),
        np.clip(20 * simulate() + 50, 0, 99).round(),
        genotypes,
        np.column_stack([simulate(), rng.choice([0, 1, 2, 3, 7, 12], 200)]),
        np.column_stack([simulate(), rng.choice([1, 2, 3, 4, 5, 24], 200)]),
    ):
        assert mask_codes(values).history == ()


def test_code_applies_to_new_rows_of_other_columns(simulate_ratings):
    ratings = simulate_ratings(5)
    ratings[::20, :10] = 9
    preprocessor = Preprocessor(RULE_STEPS)
    preprocessor.fit_transform(as_panel(ratings))
    assert np.isnan(preprocessor.transform(as_panel(np.full((1, 20), 9))).values).all()


def test_padding_is_masked_and_inner_zeros_stay(simulate, preprocess):
    returns = simulate(500)
    returns[400, :12] = 0
    expected = returns.copy()
    for region in np.s_[:350, :12], np.s_[450:, 10:15]:
        returns[region], expected[region] = 0, np.nan
    assert_array_equal(preprocess(returns).values, expected)


def test_padded_prices_become_returns(simulate, preprocess, rng):
    returns = 0.02 * simulate()
    is_listed = np.arange(200)[:, None] >= rng.integers(-100, 100, 30)
    panel = preprocess(100 * np.exp(returns.cumsum(0)) * is_listed)
    expected = np.where(is_listed[:-1], returns[1:], np.nan)
    assert np.allclose(panel.values, expected, equal_nan=True)


def test_real_zeros_are_not_padding(simulate, preprocess, rng):
    counts, censored = rng.poisson(20, (200, 30)), np.maximum(simulate(), 0)
    counts[:100, :5] = rng.poisson(0.02, (100, 5))
    counts[:50, :5] = 0
    sorted_counts = np.sort(rng.poisson(rng.gamma(1, 4, (200, 2))), axis=0)
    for values in counts, sorted_counts, censored[censored[:, 0].argsort()]:
        assert "zero_padding" not in [note.code for note in preprocess(values).history]


@pytest.mark.parametrize(
    ("lowest", "codes"), [(1, [0]), (0, [-1]), (0, [-2, -1]), (1, [0, 9])]
)
def test_codes_next_to_the_scale(lowest, codes, simulate_ratings, rng):
    ratings = simulate_ratings(5) + lowest - 1
    missing = rng.random(ratings.shape) < 0.06
    panel = mask_codes(np.where(missing, rng.choice(codes, ratings.shape), ratings))
    assert_array_equal(panel.values, np.where(missing, np.nan, ratings))


@pytest.mark.parametrize("code", [-1, -9])
def test_negative_code_in_counts(code, simulate, rng):
    counts = rng.poisson(8 * np.exp(0.3 * simulate(300)))
    missing = rng.random(counts.shape) < 0.05
    assert_array_equal(
        np.isnan(mask_codes(np.where(missing, code, counts)).values), missing
    )


def test_lowest_categories_are_not_codes(simulate, simulate_ratings, rng):
    for values in (
        simulate_ratings(5) - 1,
        simulate_ratings(5) - 2,
        rng.integers(0, 5, (300, 20)),
        np.digitize(simulate(), [-1, 1, 2, 3]),
        (simulate() + 3).round(),
        rng.poisson(np.exp(1.5 + 0.3 * simulate())) * (rng.random((200, 30)) < 0.8),
        (12 + simulate())
        * (rng.random((200, 30)) < 0.2)
        * rng.integers(1, 20, (200, 30)),
        np.column_stack([simulate(), rng.permutation([1, 2, 3, 4, 7] * 40)]),
    ):
        assert mask_codes(values).history == ()


def test_rare_code_beside_a_confirmed_one(simulate_ratings):
    ratings = simulate_ratings(5)
    ratings[::20, :10], ratings[1, 15] = 9, 8
    assert_array_equal(np.isnan(mask_codes(ratings).values), ratings > 5)


def test_volumes_padded_after_delisting(simulate, preprocess):
    volumes = (1e5 * np.exp(0.3 * simulate())).round()
    volumes[120:, :8] = 0
    assert_array_equal(np.isnan(preprocess(volumes).values), volumes == 0)


def test_structural_zeros_are_not_padding(simulate, preprocess, rng):
    is_late = np.arange(200)[:, None] >= 80
    amounts = rng.uniform(100, 103, (200, 4))
    trends = np.kron(np.eye(4), np.arange(1, 51)).T
    for extra in (
        is_late * amounts[:, :1],
        np.hstack([is_late, is_late * amounts]),
        trends,
    ):
        panel = preprocess(np.hstack([simulate(), extra]))
        assert "zero_padding" not in [note.code for note in panel.history]
