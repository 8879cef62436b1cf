"""The declared rules on the edge cases of their definitions, and outside their domains."""

from inspect import signature
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy.linalg import hadamard

import factornb as fn
from factornb.rules.registry import RULES

# The rules that the sets below describe. Any other rule has tests of its own.
NAMES = Path(__file__).with_name("general_rules.txt").read_text("utf-8").split()

pytestmark = [
    pytest.mark.parametrize(
        "name",
        NAMES,
    ),
    pytest.mark.filterwarnings("error"),
]

NEVER_ZERO = {"er", "gr", "kendall", "lam_yao"}
OVERCOUNT = {"aic3", "kaiser"}
TALL_ONLY = {"empirical_kaiser", "parallel_reduced"}
RANDOM = {"parallel", "parallel_reduced", "permutation", "signflip", "bcv"}
ON_CORRELATIONS = {name for name in NAMES if RULES[name].matrix == "correlation"}
BAI_NG = {"icp1", "icp2", "icp3", "pcp1", "pcp2", "pcp3", "aic3", "bic3"}
NEED_ROWS = {"kendall", "lam_yao", "abc", "permutation", "signflip", "bcv"}
NEED_EVERY_EIGENVALUE = {
    "gavish_donoho",
    "screenot",
    "marchenko_pastur",
    "bema",
    "act",
    "minka",
}


def apply_rule(name, data, kmax=None):
    """Apply a rule, and check the invariants of an estimate."""
    spectrum = data if isinstance(data, fn.Spectrum) else fn.Spectrum.from_data(data)
    estimate = RULES[name](spectrum, kmax)
    assert len(estimate.criterion) == len(estimate.candidates)
    assert not np.isnan(estimate.criterion).any()
    assert estimate.threshold is None or not np.isnan(estimate.threshold).any()
    if estimate.k is None:
        assert estimate.reason and not estimate.at_limit
    else:
        assert 0 <= estimate.k <= min(kmax or spectrum.p, spectrum.most_rank)
    return estimate


def simulate_factors(n, p, q, noise=1.0, seed=0):
    """Simulate q persistent factors of equal strength, in columns of equal variance."""
    rng = np.random.default_rng(seed)
    waves = np.cos(np.outer(np.arange(n) + 0.5, np.arange(1, q + 1)) * np.pi / n)
    loadings = rng.standard_normal((q, p))
    loadings /= np.linalg.norm(loadings, axis=0)
    return 2 * waves @ loadings + noise * rng.standard_normal((n, p))


def build_panel_with_spectrum(values, n=128):
    """Return a panel with exactly this spectrum and equal variances. p is a power of 2."""
    rotation = hadamard(len(values)) / len(values) ** 0.5
    draws = np.random.default_rng(0).standard_normal((n, len(values)))
    scores = np.linalg.qr(draws - draws.mean(0))[0]
    return scores * np.sqrt((n - 1) * np.asarray(values)) @ rotation


def assert_undefined(estimate, expected_text):
    assert estimate.k is None and expected_text in estimate.reason


def test_pure_noise(name):
    # A test at the 5% level errs on one panel in 20, so take the median count of three.
    panels = (fn.simulate_panel(200, 40, seed=seed) for seed in (1, 2, 3))
    estimates = [apply_rule(name, panel, 6) for panel in panels]
    if name in NEVER_ZERO | OVERCOUNT:
        assert all(estimate.reason for estimate in estimates)
    else:
        assert np.median([estimate.k for estimate in estimates]) == 0


@pytest.mark.parametrize(("n", "p"), [(150, 40), (40, 100)])
def test_strong_factors(name, n, p):
    estimate = apply_rule(name, simulate_factors(n, p, q=3), kmax=6)
    if name in TALL_ONLY and p > n:
        assert_undefined(estimate, "more rows than columns")
    elif name == "aic3" or (name == "kaiser" and p > n):
        assert estimate.k in (5, 6) and estimate.reason
    else:
        assert (estimate.k, estimate.at_limit) == (3, False)


@pytest.mark.parametrize(("n", "p"), [(200, 60), (60, 200)])
def test_a_correct_count_on_a_large_panel_has_no_reason(name, n, p):
    estimate = apply_rule(name, simulate_factors(n, p, q=3), kmax=6)
    if name in OVERCOUNT | TALL_ONLY:
        assert (estimate.k == 3) != bool(estimate.reason)
    else:
        assert (estimate.k, estimate.reason) == (3, "")


def test_a_wrong_count_rarely_lacks_a_reason(name):
    shapes = (40, 40), (41, 40), (30, 120), (200, 8)
    unexplained_count = 0
    for (n, p), q, seed in product(shapes, (0, 3), range(3)):
        data = (
            simulate_factors(n, p, q, seed=seed)
            if q
            else fn.simulate_panel(n, p, seed=seed)
        )
        estimate = apply_rule(name, fn.Spectrum.from_data(data, standardize=True))
        unexplained_count += estimate.k != q and not estimate.reason
    assert unexplained_count <= 3  # of 24


@pytest.mark.parametrize(("n", "p"), [(6, 100), (12, 100), (10, 10), (300, 2)])
@pytest.mark.parametrize("q", [0, 3])
def test_a_tiny_panel_has_a_reason(name, n, p, q):
    data = simulate_factors(n, p, q) if q else fn.simulate_panel(n, p)
    assert apply_rule(name, data).reason


def test_a_random_rule_records_its_draws_and_seed(name):
    settings = apply_rule(name, simulate_factors(40, 12, q=1), kmax=2).settings
    parameters = signature(RULES[name].function).parameters
    assert isinstance(settings, frozendict)
    for key in "draws", "seed":
        assert settings.get(key) == (
            parameters[key].default if name in RANDOM else None
        )


def test_a_limit_below_the_count(name):
    estimate = apply_rule(name, simulate_factors(150, 40, q=3), kmax=1)
    if name in {"onatski", "screenot", "abc"}:  # what lies beyond kmax is noise to them
        assert estimate.k == 0
    else:
        assert (estimate.k, estimate.at_limit) == (1, True)


@pytest.mark.parametrize(
    ("n", "p", "scale"), [(60, 20, 1e-7), (60, 20, 1), (20, 40, 1e7)]
)
def test_exact_low_rank(name, n, p, scale):
    estimate = apply_rule(name, scale * simulate_factors(n, p, q=3, noise=0), kmax=6)
    if name in TALL_ONLY and p > n:
        assert_undefined(estimate, "more rows than columns")
    elif name == "er":  # its definition excludes a zero denominator
        assert list(estimate.candidates) == [1, 2]
    elif name in {"onatski", "map"}:  # they need a residual, and there is none
        assert_undefined(estimate, "3")
    else:
        assert estimate.k == 3


def test_all_eigenvalues_tied(name):
    estimate = apply_rule(name, build_panel_with_spectrum([2.0] * 16), kmax=5)
    if name in {"kendall", "lam_yao"}:  # their own matrices have no ties
        assert estimate.criterion.max() < 2
    else:
        assert estimate.k == (1 if name in NEVER_ZERO else 0)


def test_tied_factors_above_tied_noise(name):
    estimate = apply_rule(
        name, build_panel_with_spectrum([20.0] * 2 + [1.0] * 14), kmax=5
    )
    if name == "minka":  # Laplace's approximation divides by the gap
        assert_undefined(estimate, "tied")
    else:
        assert estimate.k == 2


@pytest.mark.parametrize("value", [0, 0.1])
def test_constant_data(name, value):
    undefined = name in NEVER_ZERO | ON_CORRELATIONS | {"onatski", "bcv"}
    assert apply_rule(name, np.full((30, 12), value)).k == (None if undefined else 0)


def test_a_constant_column(name):
    data = simulate_factors(150, 40, q=3)
    data[:, 7] = 0.1
    estimate = apply_rule(name, data, kmax=6)
    if name in ON_CORRELATIONS | {"bcv"}:
        assert_undefined(estimate, "constant column")
    else:
        assert estimate.k == (5 if name == "aic3" else 3)


@pytest.mark.parametrize(("n", "p"), [(2, 1), (9, 1), (2, 2), (3, 2), (2, 6), (5, 5)])
def test_minimal_panels(name, n, p):
    estimate = apply_rule(name, fn.simulate_panel(n, p, seed=0))
    assert estimate.reason
    if p == 1:  # one variable has no common factor
        assert estimate.k in (None, 0)


@pytest.mark.parametrize(("n", "p"), [(60, 12), (12, 30)])
def test_the_largest_limit(name, n, p):
    estimate = apply_rule(name, simulate_factors(n, p, q=2, noise=0.3), kmax=p - 1)
    if name in {"onatski", "screenot", "abc"} or (name in BAI_NG and p > n):
        assert_undefined(estimate, "kmax")
    elif name in TALL_ONLY and p > n:
        assert_undefined(estimate, "more rows than columns")
    elif name in BAI_NG:  # V(kmax) underestimates the noise variance
        assert (estimate.k, estimate.at_limit) == (p - 1, True)
    else:  # twelve eigenvalues give an imprecise noise estimate
        assert estimate.k in (2, 3)


def assert_same_without_the_data(name, partial, full):
    estimate = apply_rule(name, partial, kmax=6)
    if name in NEED_ROWS | {"map", "parallel_reduced"}:
        assert_undefined(estimate, "it needs the")
    else:
        expected = apply_rule(name, full, kmax=6)
        assert estimate.k == expected.k == (5 if name == "aic3" else 3)
        assert estimate.criterion == pytest.approx(expected.criterion)


def test_only_the_leading_eigenvalues(name):
    full = fn.Spectrum.from_data(simulate_factors(150, 40, q=3), standardize=True)
    leading = fn.Spectrum(full.values[:14], n=150, p=40, standardized=True)
    if name in NEED_EVERY_EIGENVALUE:
        assert_undefined(apply_rule(name, leading, kmax=6), "spectrum, not only")
    else:
        assert_same_without_the_data(name, leading, full)


def test_no_sample_size(name):
    full = fn.Spectrum.from_data(simulate_factors(150, 40, q=3), standardize=True)
    if name in NEED_ROWS | {"map", "er", "gr", "onatski", "kaiser"}:
        assert_same_without_the_data(name, fn.Spectrum(full.values), full)
    else:
        assert_undefined(
            apply_rule(name, fn.Spectrum(full.values)), "number of observations"
        )


@pytest.mark.parametrize("kmax", [None, 8])
@pytest.mark.parametrize("multiplier", [0, 1], ids=["constant", "copy"])
def test_one_redundant_column_is_not_an_exact_rank(name, multiplier, kmax):
    data = simulate_factors(150, 8, q=2)
    estimate = apply_rule(name, np.c_[data, multiplier * data[:, 0]], kmax)
    assert estimate.k != 8 and "exact rank" not in estimate.reason


@pytest.mark.parametrize("kmax", [None, 19])
def test_a_clipped_matrix_is_not_an_exact_rank(name, kmax):
    clipped = fn.Spectrum.from_data(
        simulate_factors(24, 20, q=1, noise=2) > 0, polychoric=True
    )
    assert clipped.repaired and clipped.rank < 15
    estimate = apply_rule(name, clipped, kmax)
    assert estimate.k != clipped.rank and "exact rank" not in estimate.reason
