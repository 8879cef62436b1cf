"""What must not change a rule's answer."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

import factornb as fn
from factornb.rules.registry import RULES

# Each has a factor near the limit of detection, so that counts are easy to disturb.
DESIGNS = {"tall": (80, 24, [14, 7, 1.5]), "wide": (30, 45, [40, 20, 3])}
KMAX = 6

# The rules that the sets below describe. Any other rule has tests of its own.
NAMES = Path(__file__).with_name("general_rules.txt").read_text("utf-8").split()

USES_TIME = {"lam_yao"}
USES_INDICES = {"abc", "permutation", "signflip", "bcv"}  # to subsample or to shuffle
ON_CORRELATIONS = {name for name in NAMES if RULES[name].matrix == "correlation"}

pytestmark = pytest.mark.parametrize("design", DESIGNS)
parametrize_all_rules = pytest.mark.parametrize("name", NAMES)


def parametrize_rules_except(names):
    return pytest.mark.parametrize(
        "name", [name for name in NAMES if name not in names]
    )


@cache
def get_panel(design):
    data = fn.simulate_panel(*DESIGNS[design], seed=1)
    data.flags.writeable = False
    return data


def apply_rule(name, data, standardize=False):
    return RULES[name](fn.Spectrum.from_data(data, standardize), KMAX)


@cache
def get_baseline(name, design):
    return apply_rule(name, get_panel(design))


def assert_same_estimate(actual, expected):
    assert (actual.k, actual.at_limit) == (expected.k, expected.at_limit)
    assert actual.criterion == pytest.approx(expected.criterion, rel=1e-6, abs=1e-9)
    assert actual.threshold == pytest.approx(expected.threshold)


@parametrize_all_rules
def test_the_same_call_gives_the_same_answer(name, design):
    is_undefined = design == "wide" and name in {"empirical_kaiser", "parallel_reduced"}
    assert (get_baseline(name, design).k is None) == is_undefined
    assert_same_estimate(
        apply_rule(name, get_panel(design)), get_baseline(name, design)
    )


@parametrize_all_rules
@pytest.mark.parametrize("scale", [1e-7, -1e7])
def test_common_scale(name, design, scale):
    actual, expected = (
        apply_rule(name, scale * get_panel(design)),
        get_baseline(name, design),
    )
    assert (actual.k, actual.at_limit) == (expected.k, expected.at_limit)
    if expected.threshold is not None and name != "abc":
        units = 1 if name in ON_CORRELATIONS else scale**2
        assert actual.threshold / units == pytest.approx(expected.threshold, rel=1e-6)


@parametrize_all_rules
def test_column_means(name, design):
    means = np.random.default_rng(2).uniform(-100, 100, get_panel(design).shape[1])
    assert_same_estimate(
        apply_rule(name, get_panel(design) + means), get_baseline(name, design)
    )


@parametrize_rules_except(USES_INDICES)
def test_column_order_and_signs(name, design):
    rng = np.random.default_rng(3)
    shuffled = rng.permutation(get_panel(design), axis=1)
    shuffled *= rng.choice([-1, 1], shuffled.shape[1])
    assert_same_estimate(apply_rule(name, shuffled), get_baseline(name, design))


@parametrize_rules_except(USES_INDICES | USES_TIME)
def test_row_order(name, design):
    shuffled = np.random.default_rng(4).permutation(get_panel(design))
    assert_same_estimate(apply_rule(name, shuffled), get_baseline(name, design))


@parametrize_all_rules
def test_units_of_each_column_do_not_matter_to_correlations(name, design):
    units = 10 ** np.random.default_rng(5).uniform(-3, 3, get_panel(design).shape[1])
    actual = apply_rule(name, get_panel(design) * units, name not in ON_CORRELATIONS)
    assert_same_estimate(actual, apply_rule(name, get_panel(design), standardize=True))
