"""The Bai-Ng criteria against their formulas, and the tuned criterion on simulated panels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from factornb import compare
from factornb._utils.errors import ParameterError
from factornb.designs.simulate import simulate_panel
from factornb.rules.information import CRITERIA, alessi_barigozzi_capasso, bai_ng
from factornb.rules.registry import RULES
from factornb.spectrum import Spectrum

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(("n", "p"), [(50, 20), (20, 50)])
def test_formulas(n, p):
    panel, k = simulate_panel(n, p, [30, 15]), np.arange(6)
    singular_values = np.linalg.svd(panel - panel.mean(axis=0), compute_uv=False)
    fit = np.array([np.sum(singular_values[j:] ** 2) for j in k]) / (n * p)
    a, parameter_fraction = (n + p) / (n * p), k * (n + p - k) / (n * p)
    expected = {
        "aic3": fit + fit[5] * parameter_fraction * 2,
        "bic3": fit + fit[5] * parameter_fraction * np.log(n * p),
    }
    for i, penalty in enumerate([-a * np.log(a), a * np.log(20), np.log(20) / 20], 1):
        expected[f"icp{i}"] = np.log(fit) + k * penalty
        expected[f"pcp{i}"] = fit + fit[5] * k * penalty
    for name in CRITERIA:
        estimate = RULES[name](Spectrum.from_data(panel), 5)
        assert_allclose(estimate.criterion, expected[name])
        assert estimate.settings == {"kmax": 5, "criterion": name}
        assert estimate.rule.lower() == f"bai-ng {name}"


def test_unknown_criterion():
    with pytest.raises(ParameterError, match=r"criterion .* got 'bic'"):
        bai_ng([3, 2, 1], criterion="bic")


@pytest.mark.parametrize("name", CRITERIA)
def test_criteria_that_depend_on_kmax_default_to_8(name):
    panel = simulate_panel(200, 90, [60, 50, 40])
    expected_kmax = 20 if name.startswith("ic") else 8
    for estimate in bai_ng(panel, criterion=name), compare(panel, name)[name]:
        assert estimate.settings["kmax"] == expected_kmax
        assert estimate.reason if name == "aic3" else estimate.k == 3
    assert bai_ng(panel, 20, name).settings["kmax"] == 20
    assert bai_ng(panel[:, :9], criterion=name).settings["kmax"] == 4


def test_a_search_that_reaches_the_largest_rank_is_undefined():
    wide = simulate_panel(10, 30)
    assert list(bai_ng(wide, kmax=8).candidates) == list(range(9))
    assert "fitted exactly at k = 9" in bai_ng(wide, kmax=9).reason


@pytest.mark.parametrize(
    ("n", "p", "strengths"),
    [(200, 50, []), (200, 100, [20, 10, 4]), (60, 200, [60, 40]), (300, 30, [15, 8])],
)
def test_tuned_criterion_recovers_true_counts(n, p, strengths):
    panels = (simulate_panel(n, p, strengths, seed=seed) for seed in range(10))
    counts = [alessi_barigozzi_capasso(panel, kmax=8).k for panel in panels]
    assert counts.count(len(strengths)) >= 9


def test_tuned_criterion_reports_agreement_only_at_zero():
    panel = simulate_panel(200, 40)
    assert not alessi_barigozzi_capasso(panel).reason
    # A factor that the smallest subpanels do not contain
    panel[:, 32:] += 1.5 * simulate_panel(200, 1, seed=1)
    estimate = alessi_barigozzi_capasso(panel)
    assert estimate.k == 0 and estimate.reason


@pytest.mark.parametrize("offset", [0, 1e9])
def test_tuned_criterion_on_exact_rank(offset):
    normal = np.random.default_rng(0).standard_normal
    panel = normal((50, 3)) @ normal((3, 20)) + offset
    assert alessi_barigozzi_capasso(panel, kmax=8).k == 3
    assert "never agree" in alessi_barigozzi_capasso(panel, kmax=3).reason
    assert "38 by 15" in alessi_barigozzi_capasso(panel, kmax=15).reason
