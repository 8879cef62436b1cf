"""The rules that need a positive definite matrix, on small questionnaires."""

import random
import sys
from functools import cache
from inspect import signature

import numpy as np
import pytest
from scipy.stats import ks_2samp

import factornb as fn
from factornb._utils.errors import InputError, ParameterError
from factornb.designs.published import draw_items
from factornb.rules import graph
from factornb.rules.comparison_data import build_population, correlate_variables
from factornb.rules.hull import find_sharpest_bend, find_upper_hull
from factornb.rules.registry import RULES
from factornb.rules.sequential import draw_model_eigenvalues

pytestmark = pytest.mark.filterwarnings("error")

NAMES = "hull", "nest", "comparison_data", "chi_square", "ega"
parametrize_rules = pytest.mark.parametrize("name", NAMES)


def simulate_items(q=3, p=12, n=300, seed=0):
    rng = np.random.default_rng(seed)
    return draw_items(rng, n, np.full(p, 0.7), np.zeros((p, q)), 0.3)


ITEMS = simulate_items()


def apply_rule(name, data, kmax=None):
    estimate = RULES[name](data, kmax)
    assert len(estimate.criterion) == len(estimate.candidates)
    assert np.isfinite(estimate.criterion).all()
    return estimate


@cache
def get_baseline(name):
    return apply_rule(name, ITEMS)


@parametrize_rules
def test_the_count_and_the_settings(name):
    estimate = get_baseline(name)
    assert (estimate.k, estimate.at_limit, estimate.reason) == (3, False, "")
    parameters = signature(RULES[name].function).parameters
    for key in {"draws", "seed"} & set(parameters):
        assert estimate.settings[key] == parameters[key].default


@parametrize_rules
def test_one_factor(name):
    assert apply_rule(name, simulate_items(q=1, p=8)).k == 1


@parametrize_rules
def test_pure_noise(name):
    estimate = apply_rule(name, fn.simulate_panel(300, 8, seed=1))
    if name == "comparison_data":
        assert estimate.k >= 1 and estimate.reason
    else:
        assert estimate.k == 0


@pytest.mark.parametrize("name", ["hull", "nest", "chi_square", "ega"])
@pytest.mark.parametrize("q", [0, 3])
def test_an_exact_matrix(name, q):
    matrix = np.kron(np.eye(3), np.full((4, 4), 0.5 if q else 0))
    np.fill_diagonal(matrix, 1)
    assert apply_rule(name, fn.Spectrum.from_covariance(matrix, 500)).k == q


@parametrize_rules
def test_units_means_and_row_order_do_not_matter(name):
    rng = np.random.default_rng(1)
    changed = rng.permutation(ITEMS + 50) * 10 ** rng.uniform(-3, 3, 12)
    actual, expected = apply_rule(name, changed), get_baseline(name)
    assert actual.k == expected.k
    assert actual.criterion == pytest.approx(expected.criterion, rel=1e-3)


@pytest.mark.parametrize("name", ["hull", "nest", "chi_square", "ega"])
def test_column_order_and_signs_do_not_change_the_count(name):
    changed = np.random.default_rng(2).permutation(ITEMS * np.tile([1, -1], 6), axis=1)
    assert apply_rule(name, changed).k == 3


@parametrize_rules
def test_a_limit_below_the_count(name):
    estimate = apply_rule(name, ITEMS, kmax=2)
    assert (estimate.k, estimate.at_limit) == (2, True)


@parametrize_rules
@pytest.mark.parametrize(
    "data",
    [
        ITEMS[:12],
        ITEMS[:, :2],
        np.c_[ITEMS, ITEMS[:, 0]],
        np.c_[ITEMS, ITEMS.sum(axis=1)],
        np.c_[ITEMS, np.ones(300)],
        fn.Spectrum.from_covariance(np.corrcoef(ITEMS.T)),
        fn.Spectrum([2, 1, 1, 1, 0.5, 0.5], n=100),
    ],
    ids=["wide", "narrow", "copy", "total", "constant", "no_n", "eigenvalues"],
)
def test_undefined(name, data):
    estimate = apply_rule(name, data)
    assert estimate.k is None and estimate.reason


@parametrize_rules
@pytest.mark.parametrize(("n", "p"), [(4, 3), (50, 3), (50, 4), (7, 6)])
def test_minimal_panels(name, n, p):
    estimate = apply_rule(name, simulate_items(1, p, n))
    assert estimate.reason if estimate.k is None else 0 <= estimate.k < p


@parametrize_rules
def test_polychoric_correlations(name):
    estimate = apply_rule(name, fn.Spectrum.from_data(ITEMS > 0, polychoric=True))
    assert estimate.k == (3 if name in {"hull", "ega"} else None)


@parametrize_rules
def test_invalid_options(name):
    function = RULES[name].function
    invalid = {"kmax": 0, "draws": 0, "seed": -1, "alpha": 1, "quantile": 2}
    for key in invalid.keys() & signature(function).parameters.keys():
        with pytest.raises(ParameterError, match=key):
            function(ITEMS, **{key: invalid[key]})


def test_chi_square_is_undefined_if_every_model_is_rejected():
    assert fn.sequential_chi_square(simulate_items(q=2, p=4, n=1000)).k is None


def test_model_eigenvalues_have_the_law_of_simulated_rows():
    matrix, rng = np.corrcoef(ITEMS.T), np.random.default_rng(0)
    panels = rng.multivariate_normal(np.zeros(12), matrix, (3000, 15))
    expected = np.linalg.eigvalsh([np.corrcoef(panel.T) for panel in panels])[:, ::-1]
    actual = draw_model_eigenvalues(matrix, 15, 3000, 0)
    assert ks_2samp(actual, expected).pvalue.min() > 1e-3


def test_the_hull_omits_points_on_or_below_a_chord():
    fits = np.array([0, 2, 4, 4.5, 6, 5])
    assert find_upper_hull(np.arange(6), fits) == [0, 2, 4]


@pytest.mark.parametrize(
    ("fits", "expected"),
    [([0.248, 0.35, 0.383, 0.495, 0.49], 3), ([0.2, 0.35, 0.49, 0.495, 0.49], 2)],
)
def test_the_last_hull_point_is_selected_only_after_a_large_gain(fits, expected):
    assert (
        find_sharpest_bend(np.array([0, 9, 17, 24, 30]), np.array(fits))[0] == expected
    )


def test_hull_is_undefined_if_the_count_cannot_be_interior():
    assert fn.hull_method(simulate_items(q=2, p=6)).k is None


def test_a_population_has_the_marginals_and_the_correlations():
    rng = np.random.default_rng(0)
    skewed = np.digitize(simulate_items(n=5000), [0.5, 1.2]).T.astype(float)
    marginals, matrix = np.sort(skewed), np.corrcoef(skewed)
    population = build_population(marginals, matrix, 3, rng)
    assert np.array_equal(np.sort(population), marginals)
    assert abs(np.corrcoef(population) - matrix).max() < 0.05


def test_a_rare_category_may_be_absent_from_a_sample():
    assert np.allclose(correlate_variables(np.array([[0.1] * 3, [1, 2, 4]])), np.eye(2))
    estimate = apply_rule("comparison_data", np.c_[ITEMS, np.arange(300) == 0], kmax=2)
    assert estimate.k == 2


def test_the_shortened_path_has_the_minimum_of_the_full_path():
    matrix = np.corrcoef(ITEMS.T)
    penalties = abs(np.triu(matrix, 1)).max() * graph.RELATIVE_PENALTIES
    full = [graph.fit_network(matrix, 300, penalty) for penalty in penalties]
    shortened = list(graph.iterate_networks(matrix, 300))
    assert len(shortened) < len(full)
    for gamma in graph.GAMMAS:
        actual, expected = (
            min(network.compute_ebic(300, gamma) for network in path)
            for path in (shortened, full)
        )
        assert actual == expected


def test_ega_does_not_change_the_global_generator():
    import igraph

    def draw_edges():
        random.seed(1)
        return igraph.Graph.Erdos_Renyi(20, 0.5).get_edgelist()

    expected, state = draw_edges(), random.getstate()
    fn.exploratory_graph_analysis(ITEMS)
    assert random.getstate() == state and draw_edges() == expected


@pytest.mark.parametrize("module", ["igraph", "sklearn"])
def test_ega_without_its_extra(monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=r"factornb\[ega\]"):
        fn.select(ITEMS, rule="ega")
    comparison = fn.compare(ITEMS, ["ega", "kaiser"])
    assert (comparison["ega"].k, comparison["kaiser"].k) == (None, 3)
