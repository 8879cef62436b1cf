"""Responses in words give the panel that their numbers give."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from factornb._utils.errors import InputError, ParameterError
from factornb.cli.main import main
from factornb.io.readers import read_panel

SCALES = [
    "Strongly disagree,Disagree,Neither agree nor disagree,Agree,Strongly agree",
    "Strongly disagree,Disagree,Somewhat disagree,Somewhat agree,Agree,Strongly agree",
    "Disagree strongly,Disagree a little,Neutral,Agree a little,Agree strongly",
    "StronglyDisagree,Disagree,Agree,StronglyAgree",
    "Very Inaccurate,Moderately Inaccurate,Moderately Accurate,Very Accurate",
    "Never,Rarely,Sometimes,Often,Always",
    "Not at all,Several days,More than half the days,Nearly every day",
    "Not at all,A little,Moderately,Quite a bit,Extremely",
    "No,Yes",
]
AGREEMENT, SEVERITY = SCALES[0].split(","), ["None", "Mild", "Bad", "Awful"]


def draw_responses(labels, n=80, p=6):
    """Return a frame of labels with some blanks, and its ranks."""
    rng = np.random.default_rng(0)
    indices = rng.integers(len(labels), size=(n, p))
    is_missing = rng.random((n, p)) < 0.05
    frame = pd.DataFrame(np.array(labels)[indices]).add_prefix("q").mask(is_missing)
    return frame, np.where(is_missing, np.nan, indices + 1)


WRITERS = {
    "comma.csv": lambda frame, path: frame.to_csv(path, index=False),
    "semicolon.csv": lambda frame, path: frame.to_csv(path, index=False, sep=";"),
    "tab.txt": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "numbered.csv": lambda frame, path: frame.to_csv(path),
    "headless.csv": lambda frame, path: frame.to_csv(path, index=False, header=False),
    "sheet.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "table.parquet": lambda frame, path: frame.to_parquet(path),
}


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("case", [str, str.upper, str.lower])
def test_known_scales_in_any_case(scale, case):
    frame, expected = draw_responses(case(scale).split(","))
    assert_array_equal(read_panel(frame).values, expected)
    assert_array_equal(read_panel(frame.astype("category")).values, expected)


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize(
    ("labels", "levels"), [(AGREEMENT, ()), (["no", "yes"], ()), (SEVERITY, SEVERITY)]
)
def test_every_format_gives_the_ranks(name, labels, levels, tmp_path):
    frame, expected = draw_responses(labels)
    WRITERS[name](frame, tmp_path / name)
    assert_array_equal(read_panel(tmp_path / name, levels=levels).values, expected)


@pytest.mark.parametrize("name", ["comma.csv", "table.parquet"])
def test_long_export_with_a_rare_label(name, tmp_path):
    frame, expected = draw_responses(AGREEMENT[:4], n=60_000, p=4)
    frame.iloc[-7, 0], expected[-7, 0] = AGREEMENT[4], 5
    WRITERS[name](frame, tmp_path / name)
    assert_array_equal(np.asarray(read_panel(tmp_path / name).values), expected)


def test_survey_export_with_question_text_and_timestamps(tmp_path):
    frame, expected = draw_responses(AGREEMENT)
    dates = pd.date_range("2024-01-01", periods=80, freq="h").astype(str)
    frame = frame.assign(StartDate=dates, ResponseId=[f"R_{i}x" for i in range(80)])
    preamble = [[f"Text of {x}", f'{{"ImportId":"{x}"}}'] for x in frame]
    rows = pd.DataFrame(np.transpose(preamble), columns=frame.columns)
    pd.concat([rows, frame]).to_csv(tmp_path / "export.csv", index=False)
    panel = read_panel(tmp_path / "export.csv")
    assert panel.columns == tuple(frame.columns[:6])
    assert_array_equal(panel.values, expected)


def test_unused_extreme_keeps_the_coding():
    frame, expected = draw_responses(AGREEMENT[1:])
    assert_array_equal(read_panel(frame).values, expected + 1)


def test_several_scales_and_labelled_endpoints():
    first, first_ranks = draw_responses(SEVERITY)
    endpoints = ["Strongly disagree", "2", "3", "4", "Strongly agree"]
    second, second_ranks = draw_responses(endpoints)
    frame = first.join(second.add_prefix("b"))
    panel = read_panel(frame, levels=[SEVERITY, endpoints])
    assert_array_equal(panel.values, np.hstack([first_ranks, second_ranks]))


def test_single_yes_no_column_is_no_item():
    frame, _ = draw_responses(AGREEMENT)
    assert "smoker" not in read_panel(frame.assign(smoker=["yes", "no"] * 40)).columns


def test_unknown_labels_are_never_replaced_by_demographics(tmp_path, capsys):
    frame, _ = draw_responses(SEVERITY)
    frame = frame.assign(age=np.arange(80) % 37 + 20, income=np.arange(80) % 11 * 1.5)
    with pytest.raises(InputError, match="'Awful'"):
        read_panel(frame)
    assert read_panel(frame, columns=["age", "income"]).shape == (80, 2)
    frame.to_csv(path := tmp_path / "survey.csv", index=False)
    assert main([str(path)]) == 2 and "--levels" in capsys.readouterr().err
    assert main([str(path), "--levels", ",".join(SEVERITY)]) == 0


def test_label_outside_the_scale_is_named():
    frame, expected = draw_responses(AGREEMENT)
    frame.iloc[3, 2], expected[3, 2] = "Agre", np.nan
    with pytest.raises(InputError, match=r"q2.*'Agre'"):
        read_panel(frame)
    assert_array_equal(read_panel(frame, missing="agre").values, expected)
    assert read_panel(frame, exclude="q2").shape == (80, 5)


def test_synonyms_in_one_column_are_ambiguous():
    frame, _ = draw_responses(["Never", "Often", "Frequently", "Always"])
    with pytest.raises(InputError, match="Frequently"):
        read_panel(frame)


@pytest.mark.parametrize("levels", ["low", ["low", "LOW"], {"low", "high"}, [["low"]]])
def test_invalid_levels(levels):
    with pytest.raises(ParameterError):
        read_panel(draw_responses(["low", "high"])[0], levels=levels)


def test_levels_that_no_column_has():
    with pytest.raises(InputError, match="Mild"):
        read_panel(draw_responses(AGREEMENT)[0], levels=SEVERITY)
