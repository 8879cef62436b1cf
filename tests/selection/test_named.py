"""Named rules: their input, their imputation, and what their result reports."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import factornb as fn
from factornb.cli.main import main

RULES = ["er", "icp2", "onatski", "parallel", "map"]


def simulate(n=200, p=40, k=3, seed=0, noise=1):
    rng = np.random.default_rng(seed)
    common = rng.normal(size=(n, k)) @ rng.normal(size=(k, p))
    return common + noise * rng.normal(size=(n, p))


def start_late(data, seed=0):
    """Remove up to 80% of the first rows from 60% of the columns."""
    (n, p), rng = data.shape, np.random.default_rng(seed + 100)
    starts = rng.integers(0, int(0.8 * n), p) * (np.arange(p) < 0.6 * p)
    return np.where(np.arange(n)[:, None] < starts, np.nan, data)


def mask_at_random(data, fraction):
    return np.where(
        np.random.default_rng(1).random(data.shape) < fraction, np.nan, data
    )


def get_codes(result):
    return [note.code for note in result.history]


def get_counts(comparison):
    return {name: estimate.k for name, estimate in comparison.items()}


@pytest.mark.parametrize("seed", range(4))
def test_series_that_start_late_give_the_true_count(seed):
    comparison = fn.compare(start_late(simulate(300, 60, seed=seed), seed), RULES)
    assert get_counts(comparison) == dict.fromkeys(RULES, 3)


@pytest.mark.parametrize(
    ("rule", "fraction", "expected"),
    [
        ("icp2", 0.1, "em_imputation"),
        ("er", 0.1, "em_imputation"),
        ("icp2", 0.3, "stochastic_imputation"),
        ("parallel", 0.1, "stochastic_imputation"),
    ],
)
def test_the_imputation_depends_on_the_rule_and_the_fraction(rule, fraction, expected):
    selection = fn.select(mask_at_random(simulate(), fraction), rule)
    assert selection.k == 3 and get_codes(selection) == [expected]


def test_imputation_adds_few_false_positives_on_noise():
    rules = ["icp2", "parallel", "tracy_widom", "marchenko_pastur", "empirical_kaiser"]
    panels = (start_late(simulate(k=0, seed=seed), seed) for seed in range(20))
    counts = np.array([list(get_counts(fn.compare(x, rules)).values()) for x in panels])
    assert np.count_nonzero(counts, axis=0).max() <= 5


@pytest.mark.parametrize("rule", ["icp2", "parallel"])
def test_select_and_compare_agree_and_keep_the_input(rule):
    data = start_late(simulate())
    original = data.copy()
    expected = fn.compare(data, seed=4)[rule].criterion
    assert_allclose(fn.select(data, rule, seed=4).estimate.criterion, expected)
    assert_allclose(data, original)


@pytest.mark.parametrize("rule", ["icp2", "kaiser"])
@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_imputation_does_not_depend_on_units(rule, unit):
    data = mask_at_random(simulate(), 0.1)
    expected, actual = (fn.select(x, rule).spectrum.values for x in (data, unit * data))
    assert_allclose(actual, expected, rtol=1e-6)


@pytest.mark.parametrize("rule", ["icp2", "parallel"])
def test_a_missing_value_code_equals_nan(rule):
    data = start_late(simulate().round(2))
    coded = fn.select(np.nan_to_num(data, nan=-99.99), rule)
    assert_allclose(coded.spectrum.values, fn.select(data, rule).spectrum.values)


def test_imputation_reaches_a_large_kmax():
    data = mask_at_random(simulate(400, 150, k=25), 0.1)
    assert fn.select(data, "icp2", kmax=35).k == 25


def test_the_seed_reaches_random_rules_and_draws_only():
    complete = simulate()
    default, zero, other = (
        fn.select(complete, "parallel", seed=s) for s in (None, 0, 9)
    )
    assert_allclose(default.estimate.threshold, zero.estimate.threshold)
    assert not np.allclose(default.estimate.threshold, other.estimate.threshold)
    assert "draws = 200" in other.get_summary_rows()["Settings"]
    assert other.compare("signflip")["signflip"].settings["seed"] == 9
    for rule, is_equal in ("icp2", True), ("kaiser", False):
        first, second = (
            fn.select(mask_at_random(complete, 0.1), rule, seed=s) for s in (1, 2)
        )
        assert np.array_equal(first.spectrum.values, second.spectrum.values) == is_equal


def test_the_outlier_screen_equals_nan_and_skips_a_tied_column():
    data = simulate()
    data[:, 0] = np.arange(200) % 10 == 0
    data[[5, 50], [3, 7]] = 812.3, -455.7
    screened = fn.select(data, "icp2", screen_outliers=True)
    assert [note.columns for note in screened.history[:2]] == [(3, 7), (0,)]
    assert not fn.select(data, "icp2").history
    listwise = fn.select(data, "icp2", screen_outliers=True, gaps="listwise")
    assert listwise.panel.shape == (198, 40)
    data[[5, 50], [3, 7]] = np.nan
    assert_allclose(screened.spectrum.values, fn.select(data, "icp2").spectrum.values)


def test_unit_roots_are_reported_and_not_differenced():
    data = simulate()
    levels = fn.select(data.cumsum(0), "icp2")
    assert get_codes(levels) == ["unit_roots"] and levels.panel.shape == data.shape
    assert "unit_roots" in get_codes(fn.compare(data.cumsum(0), "er"))
    assert not fn.select(data, "icp2").history


@pytest.mark.parametrize("rule", ["icp2", "aic3", "kaiser", "minka", "map"])
def test_a_larger_kmax_is_advised_only_if_it_is_accepted(rule):
    rng = np.random.default_rng(0)
    data = simulate(p=12, k=2) + rng.normal(size=(200, 12)) * np.geomspace(0.1, 5, 12)
    assert "raise kmax" in fn.select(data, rule, kmax=1).reason
    assert "raise kmax" not in fn.select(data, rule, kmax=11).reason


def test_the_reason_of_the_estimate_is_shown():
    selection = fn.select(simulate(p=8), "icp2")
    assert (
        selection.estimate.reason and selection.estimate.reason[1:] in selection.reason
    )


def test_a_larger_kmax_is_not_advised_at_the_rank():
    selection = fn.select(simulate(k=2, noise=0), "er")
    assert selection.estimate.at_limit and "raise kmax" not in selection.reason


@pytest.mark.parametrize(
    ("n", "p", "noise", "fraction"),
    [(100, 30, 0, 0.1), (100, 30, 0, 0.3), (1000, 100, 1, 0.9)],
)
def test_no_noise_or_mostly_missing(n, p, noise, fraction):
    data = mask_at_random(simulate(n, p, noise=noise), fraction)
    assert get_counts(fn.compare(data, ["icp2", "parallel"])) == {
        "icp2": 3,
        "parallel": 3,
    }


def test_two_groups_of_series_with_no_common_period():
    data = simulate()
    data[:100, :20] = data[100:, 20:] = np.nan
    assert get_counts(fn.compare(data, RULES)) == dict.fromkeys(RULES, 3)


def test_the_command_passes_the_seed_and_the_screen(tmp_path, capsys):
    np.save(path := tmp_path / "data.npy", simulate())
    assert (
        main([str(path), "--rule", "parallel", "--seed", "3", "--screen-outliers"]) == 0
    )
    expected = fn.select(path, "parallel", seed=3, screen_outliers=True)
    assert capsys.readouterr().out == f"{expected}\n"
