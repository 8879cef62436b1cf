"""The designs are what they claim to be, and the scorer counts fairly."""

import pickle
import subprocess
import sys
from dataclasses import FrozenInstanceError
from itertools import cycle
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import factornb as fn
from factornb._utils.errors import InputError, ParameterError
from factornb.designs.further import FURTHER
from factornb.designs.held_out import HELD_OUT, SIGNAL_GENERATORS, compute_signal_margin
from factornb.designs.published import PUBLISHED, QUESTIONNAIRES
from factornb.designs.scoring import (
    AccuracyMetrics,
    Trial,
    draw_panel,
    pool_metrics,
    score,
    score_all,
)
from factornb.designs.standard import STANDARD, skewed_items
from factornb.rules.registry import RULES

ALL_DESIGNS = {
    **STANDARD,
    **FURTHER,
    **HELD_OUT,
    **PUBLISHED,
    "skewed_items": skewed_items,
}
BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "accuracy.py"


def clean(rng):
    return fn.simulate_panel(60, 30, [40, 30], seed=rng), 2


def incomplete(rng):
    panel, q = clean(rng)
    panel[rng.random(panel.shape) < 0.05] = np.nan
    panel[:, 0], panel[:, 1], panel[:, 2] = 0.1, np.nan, 1e6 * panel[:, 2]
    panel[0, 0] = np.nan
    return panel, q


CLEAN = {"clean": clean}


@pytest.fixture
def spy():
    """A rule declared after the scorer was imported, which records its arguments."""
    calls = []

    @fn.rule("spy", title="Spy", family="Toys", assumes="nothing")
    def function(spectrum, kmax=None):
        calls.append((spectrum, kmax))
        return fn.Estimate(k=2)

    yield function, calls
    del RULES["spy"]


def record_panels(designs, panels=2, seed=0):
    recorded = []
    score(lambda panel: recorded.append(panel.tobytes()) or 0, designs, panels, seed)
    return recorded


def test_no_design_is_in_two_sets():
    assert [len(STANDARD), len(FURTHER), len(HELD_OUT), len(ALL_DESIGNS)] == [
        14,
        28,
        10,
        63,
    ]


@pytest.mark.parametrize("name", ALL_DESIGNS)
def test_a_design_gives_a_reproducible_panel_and_a_reachable_count(name):
    panel, q = ALL_DESIGNS[name](np.random.default_rng(0))
    assert panel.ndim == 2 and panel.dtype == float and not np.isinf(panel).any()
    assert type(q) is int and (q == 0) == (name in {"no_factor", "local_noise_alone"})
    assert q <= Trial(panel, q).kmax
    again, other = (
        ALL_DESIGNS[name](np.random.default_rng(seed))[0] for seed in (0, 1)
    )
    assert np.array_equal(panel, again, equal_nan=True)
    assert not np.array_equal(panel, other, equal_nan=True)


@pytest.mark.parametrize("index", range(len(SIGNAL_GENERATORS)))
def test_a_held_out_count_is_the_rank_of_a_visible_signal(index):
    for seed in range(10, 14):
        sample = SIGNAL_GENERATORS[index](np.random.default_rng(seed))
        assert (
            np.linalg.matrix_rank(sample.signal - sample.signal.mean(0), 1e-8)
            == sample.q
        )
        assert compute_signal_margin(sample) > 2 and sample.panel.size <= 200_000


def test_panels_depend_on_the_seed_and_the_name_only():
    baseline = record_panels({"a": clean})
    assert len(set(baseline)) == 2
    assert record_panels({"b": clean, "a": clean})[2:] == baseline
    assert record_panels({"a": clean}, panels=3)[:2] == baseline
    assert not set(baseline) & {
        *record_panels({"b": clean}),
        *record_panels({"a": clean}, seed=1),
    }
    assert draw_panel(clean, "a", 1)[0].tobytes() == baseline[1]


def test_a_rule_gets_a_prepared_spectrum_by_name_or_by_function(spy):
    function, calls = spy
    designs = {"incomplete": incomplete}
    assert score("spy", designs, 1) == score(function, designs, 1)
    varying = draw_panel(incomplete, "incomplete")[0][:, 2:]
    expected = np.corrcoef(np.nan_to_num(varying - np.nanmean(varying, 0)).T)
    assert [kmax for _, kmax in calls] == [9, 9]
    assert all(np.allclose(spectrum.matrix, expected) for spectrum, _ in calls)


@pytest.mark.parametrize(
    ("n", "p", "kmax"),
    [(50, 3, 1), (50, 10, 5), (50, 20, 8), (61, 500, 20), (200, 150, 40)],
)
def test_the_search_limit(n, p, kmax):
    assert Trial(fn.simulate_panel(n, p), 0).kmax == kmax


def test_a_function_with_variants_runs_with_its_own_defaults():
    result = score_all([fn.bai_ng, "icp2", "aic3"], CLEAN, 5)
    assert result["bai_ng"].overall == result["icp2"].overall != result["aic3"].overall


def test_rules_share_one_spectrum(spy):
    function, calls = spy
    score_all({"first": "spy", "second": function}, CLEAN, 2)
    first, second, third, fourth = (spectrum for spectrum, _ in calls)
    assert first is second and third is fourth and first is not third


def test_a_function_gets_its_own_copy_of_the_raw_panel():
    def overwrite_panel(panel):
        has_missing = np.isnan(panel).any()
        panel[:] = 0
        return np.int64(2 * has_missing)

    methods = {"first": overwrite_panel, "second": overwrite_panel, "rule": "er"}
    result = score_all(methods, {"incomplete": incomplete}, 3)
    assert [item.overall.missed for item in result.values()] == [0, 0, 0]


def test_metrics_match_a_manual_calculation():
    estimates = iter(
        [(2, 2, 2), (3, 3, 3), (1, 1, 2), (2, 1, 4)] + [(2, 2, 2)] * 3 + [(0, 0, 1)]
    )

    def replay_estimates(panel):
        k, low, high = next(estimates)
        return SimpleNamespace(k=k, plausible=range(low, high + 1))

    frame = score(replay_estimates, {"a": clean, "b": clean}, 4).to_frame()
    expected = {
        "panels": [4, 4, 8],
        "missed": [1 / 2, 1 / 4, 3 / 8],
        "standard_error": [1 / 4, 3**0.5 / 8, 7**0.5 / 16],
        "unanswered": [0, 0, 0],
        "covered": [3 / 4, 3 / 4, 3 / 4],
        "clear": [1 / 2, 3 / 4, 5 / 8],
        "clear_and_wrong": [1 / 4, 0, 1 / 8],
        "length": [2, 5 / 4, 13 / 8],
        "wrong_when_clear": [1 / 2, 0, 1 / 5],
        "calibration_error": [np.nan] * 3,
    }
    assert list(frame.index) == ["a", "b", "overall"] and list(frame) == list(expected)
    assert np.allclose(frame.T, list(expected.values()), equal_nan=True)


def test_no_count_is_a_miss_with_a_reason():
    outcomes = cycle([fn.Estimate(k=None, reason="too flat"), None, 2, 2])

    def fail_intermittently(panel):
        if (result := next(outcomes)) is None:
            raise InputError("too short")
        return result

    result = score(fail_intermittently, CLEAN, 4)
    assert result.overall.missed == result.overall.unanswered == 0.5
    assert "too flat" in str(result) and "covered" not in str(result)
    assert result.to_frame()["covered"].isna().all()


def test_a_design_with_no_estimate_keeps_the_others_ranges():
    pooled = pool_metrics(
        [AccuracyMetrics(2, 0, 0, 0, 1, 1, 0, 1), AccuracyMetrics(2, 1, 0, 1)]
    )
    assert pooled == AccuracyMetrics(4, 0.5, 0, 0.5, 0.5, 0.5, 0, 0.5)


def test_a_bug_in_a_method_propagates():
    with pytest.raises(ValueError, match="broadcast"):
        score(lambda panel: panel + np.ones(7), CLEAN, 1)


def test_calibration_error_comes_from_the_merged_bins():
    estimates = iter([(2, 1.0), (2, 0.62), (1, 0.9), (1, 0.68)])

    def replay_estimates(panel):
        k, probability = next(estimates)
        probabilities = np.where(np.arange(3) == k, probability, (1 - probability) / 2)
        return SimpleNamespace(k=k, probabilities=probabilities)

    result = score(replay_estimates, {"a": clean, "b": clean}, 2)
    expected_bins = [[6, 2, 0.65, 0.5], [9, 2, 0.95, 0.5]]
    assert np.allclose(pd.DataFrame(result.reliability), expected_bins)
    assert result.calibration_error == pytest.approx(0.3)
    assert np.allclose(result.to_frame().calibration_error, [0.19, 0.79, 0.3])
    assert score("er", CLEAN, 1).calibration_error is None


def test_select_is_scored_with_its_range():
    result = score(fn.select, CLEAN, 3)
    ranges = [fn.select(draw_panel(clean, "clean", i)[0]).plausible for i in range(3)]
    assert result.method == "select"
    assert result.overall.covered == sum(2 in counts for counts in ranges) / 3
    assert result.overall.length == sum(map(len, ranges)) / 3
    assert "covered" in str(result) and "clean" in result._repr_html_()
    assert pickle.loads(pickle.dumps(result)) == result
    with pytest.raises(FrozenInstanceError):
        result.seed = 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((3,), "method must be a rule's name or a function, got 3"),
        ((lambda panel: 2.5, CLEAN), "count that method returns .* got 2.5"),
        (("er", {}), "designs must map names to functions"),
        (("er", clean), "designs must map names to functions"),
        (("er", {"odd": lambda rng: (np.eye(3), -1)}), "count of design 'odd'"),
        (("er", CLEAN, 0), "panels must be an integer >= 1, got 0"),
        (("er", CLEAN, 1, -1), "seed must be an integer >= 0, got -1"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        score(*arguments)


def test_an_unknown_rule_is_named():
    with pytest.raises(ValueError, match="nope"):
        score("nope")


def test_methods_need_different_names():
    with pytest.raises(ParameterError, match="different names"):
        score_all(["er", fn.eigenvalue_ratio], CLEAN)


def run_benchmark(directory, *options):
    command = [sys.executable, BENCHMARK, "--output-directory", directory, *options]
    subprocess.run([*command, "--processes", "1"], check=True, capture_output=True)
    return pd.read_csv(directory / "accuracy.csv")


def test_the_benchmark_writes_the_scores_and_keeps_other_rows(tmp_path):
    options = ["--panels", "2", "--seed", "3", "--sets", "skewed"]
    rows = run_benchmark(tmp_path, *options).set_index("method")
    scores = score_all(
        [fn.select, "er", "kaiser"], {"skewed_items": skewed_items}, 2, 3
    )
    for name, result in scores.items():
        assert rows.missed[name] == result.overall.missed
    assert rows.length["select"] == scores["select"].overall.length
    assert np.isnan(rows.length["er"]) and "parallel" not in rows.index

    options = ["--panels", "1", "--sets", "skewed", "published", "--methods"]
    updated = run_benchmark(tmp_path, *options, "er", "parallel_reduced")
    panel_counts = updated[updated.set == "skewed"].set_index("method").panels
    assert panel_counts.to_dict() == dict.fromkeys(rows.index, 2) | {"er": 1}
    reduced = updated[updated.method == "parallel_reduced"]
    assert list(reduced.design) == list(QUESTIONNAIRES)
