"""What a `Selection` says and hands on is true of what was computed."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import factornb as fn
from factornb.cli.main import main
from factornb.selection.result import PLOTS

DATA = fn.simulate_panel(400, 12, [12, 8])
RESPONSES = pd.DataFrame(np.digitize(DATA, [-1.5, -0.5, 0.5, 1.5])).add_prefix("q")


def test_quoted_rules_can_reach_the_count():
    selection = fn.select(fn.simulate_panel(500, 300, [150] * 30))
    assert [rule["k"] for rule in selection.to_dict()["published"]] == [30, 30, 30]
    assert "gave 30 factors (kmax = 60)" in selection.methods()


def test_the_paragraph_names_its_approximation_and_its_settings():
    wide = fn.select(fn.simulate_panel(200, 100, [60]), without="filter")
    assert wide.stability.approximate
    assert "with the preprocessing fixed" in wide.methods()
    assert "switched off: filter" in wide.methods()
    assert "preprocessing fixed" not in fn.select(DATA, "er").methods()


def test_the_matrix_is_named_for_what_it_is():
    def get_matrix(*data, **options):
        return fn.select(*data, **options).to_dict()["matrix"]

    persistent = fn.simulate_panel(300, 60, [40, 20], serial=0.7)
    assert get_matrix(persistent) == "noise-weighted covariance"
    incomplete = np.where(np.eye(*DATA.shape), np.nan, DATA)
    assert get_matrix(incomplete, without="all") == "completed correlation"
    assert get_matrix(DATA, without="all") == get_matrix(DATA, "er") == "correlation"
    assert get_matrix([9, 5, 1, 0.9, 0.8]) == "given"


def test_each_eigenvalue_is_set_against_its_own_threshold():
    selection = fn.select(DATA, "parallel")
    for threshold in selection.estimate.threshold[1:3]:
        assert f"threshold {threshold:.3g}" in selection.get_summary_rows()["Margin"]


@pytest.mark.parametrize(
    "options", [{"rule": "parallel", "polychoric": True}, {"gaps": "pairwise"}]
)
def test_scores_from_a_matrix_that_was_made_of_rows(options):
    incomplete = RESPONSES.mask(np.eye(400, 12, dtype=bool))
    factors = fn.select(incomplete, **options).factors()
    assert list(factors.loadings.index) == list(RESPONSES.columns)
    assert np.allclose(factors.scores.std(), 1)
    assert factors.scores.corrwith(fn.select(RESPONSES).factors().scores).min() > 0.98


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--scores", "s.xlsx"], "writes CSV"),
        (["--scores", "-"], "file name"),
        (["--scores", "s.csv", "--factors", "20"], "--factors must"),
        (["--scores", "s.csv", "--observations", "50"], "--scores applies"),
    ],
)
def test_scores_that_cannot_be_written(options, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    RESPONSES.to_csv("answers.csv", index=False)
    assert main(["answers.csv", *options]) == 2
    assert message in capsys.readouterr().err and len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize("rule", [None, "icp2", "parallel"])
@pytest.mark.parametrize("shape", [(600, 16), (60, 90)])
def test_every_output_works_with_missing_values(rule, shape, tmp_path):
    complete = fn.simulate_panel(*shape, [shape[1], shape[1] / 2])
    missing = np.random.default_rng(5).random(shape) < 0.25
    selection = fn.select(np.where(missing, np.nan, complete), rule)
    assert selection.k == selection.compare("icp2")["icp2"].k == 2
    assert np.array_equal(np.isnan(selection.panel.values), missing)
    expected = fn.select(complete).factors(2).explained["share"].sum()
    assert selection.factors().explained["share"].sum() == pytest.approx(
        expected, abs=0.03
    )
    assert f"{missing.sum()} " in selection.methods()
    assert selection.report(tmp_path / "report.html").stat().st_size
    for kind in PLOTS:
        expected = kind != "probabilities" or rule is None
        assert selection.plot(kind, Figure().subplots()).has_data() == expected
