"""Item data lead with the rules of psychometrics, and other data do not."""

import numpy as np
import pytest

import factornb as fn
from factornb.selection.item_data import ITEM_RULES

RNG = np.random.default_rng(0)
LATENT = np.repeat(RNG.normal(size=(400, 3)), 5, 1) + RNG.normal(size=(400, 15))
RATINGS = np.digitize(LATENT, [-1.5, -0.5, 0.5, 1.5]) + 1.0
INCOMPLETE = np.where(RNG.random(RATINGS.shape) < 0.05, np.nan, RATINGS)
MATRIX = fn.Spectrum.from_covariance(np.corrcoef(LATENT.T), 400)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (RATINGS, "parallel"),
        (INCOMPLETE, "parallel"),
        (LATENT > 0, "parallel"),
        (np.digitize(LATENT, [-0.5, 0.5]), "parallel"),
        (MATRIX, "parallel"),
        (LATENT, "er"),
        (RATINGS[:12], "er"),
        (RNG.poisson(1, (400, 30)), "er"),
        (RNG.binomial(2, 0.3, (400, 80)), "er"),
        (fn.Spectrum(MATRIX.values, 400), "er"),
    ],
)
def test_the_first_rule_depends_on_the_kind_of_data(data, expected):
    assert next(iter(fn.compare(data, ["er", "parallel"]))) == expected


@pytest.mark.parametrize("data", [RATINGS, INCOMPLETE, MATRIX])
def test_quoted_counts_equal_those_of_the_named_rules(data):
    selection = fn.select(data)
    counts = {rule["name"]: rule["k"] for rule in selection.to_dict()["published"]}
    assert {"parallel", "map", "empirical_kaiser"} <= set(counts) <= set(ITEM_RULES)
    assert counts == {name: fn.select(data, rule=name).k for name in counts}
    assert "Bai" not in selection.methods()
