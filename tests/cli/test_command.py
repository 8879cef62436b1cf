"""The command, as a user runs it."""

import gzip
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import factornb as fn
from factornb.cli.main import main

EXAMPLE = Path(__file__).parents[2] / "examples/us_employment.csv"


def run_python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_text_and_json_give_the_same_count():
    k = json.loads(run_python("-m", "factornb", EXAMPLE, "--json").stdout)["k"]
    assert run_python("-m", "factornb", EXAMPLE).stdout.split()[:2] == [
        "Factors",
        str(k),
    ]


@pytest.mark.parametrize("content", [None, b"", b"a,b\n", b"\x00\xff\x81" * 9])
def test_an_unreadable_file_gives_one_line_and_status_2(tmp_path, content):
    path = tmp_path / "panel.csv"
    if content is not None:
        path.write_bytes(content)
    result = run_python("-m", "factornb", path)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(120, 2)) @ rng.normal(size=(2, 12))
    months = pd.date_range("2010", periods=120, freq="MS", name="month")
    return pd.DataFrame(values + rng.normal(size=values.shape), months).add_prefix("v")


@pytest.fixture
def run_json(capsys):
    def run_main(*arguments):
        assert main([*map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run_main


def assert_same_selection(fields, data, **options):
    expected = fn.select(data, **options).to_dict()
    assert fields["k"] == expected["k"]
    assert fields["threshold"] == pytest.approx(expected["threshold"])


def test_reading_options_reach_the_reader(tmp_path, frame, run_json):
    path = tmp_path / "a.csv"
    frame.iloc[30, 4], frame.iloc[40, 5] = -99, -9.5
    frame.rename(columns={"v1": "Oil, gas"}).to_csv(
        path, sep="\t", decimal=",", encoding="utf-16"
    )
    dialect = "--separator", "tab", "--decimal", ",", "--encoding", "utf-16", "--header"
    subset = "--exclude", 'v0,"Oil, gas"', "--start", 2011, "--end", "2018-06"
    expected = frame.loc["2011":"2018-06", "v2":].replace([-99, -9.5], np.nan)
    assert_same_selection(
        run_json(path, *dialect, *subset, "--missing", "-99,-9.5"), expected
    )


def test_ranges_wildcards_and_long_layout(tmp_path, frame, run_json):
    frame.to_csv(path := tmp_path / "a.csv")
    fields = run_json(path, "--columns", "v2:v7,v1?", "--exclude", "v3")
    assert_same_selection(fields, frame[["v2", "v4", "v5", "v6", "v7", "v10", "v11"]])
    frame.melt(var_name="series", ignore_index=False).to_csv(path)
    fields = run_json(path, "--layout", "long", "--keys", "month,series")
    assert_same_selection(fields, frame)


def test_seed_reaches_select_and_compare(run_json):
    rule = "--rule", "parallel", "--compare", "--rules", "parallel"
    fields = run_json(EXAMPLE, *rule, "--seed", 7)
    assert fields["rule"]["settings"]["seed"] == 7
    assert fields["comparison"]["rules"]["parallel"]["settings"]["seed"] == 7


@pytest.mark.parametrize("gaps", ["fill", "listwise", "pairwise"])
def test_missing_value_policy_reaches_select_and_compare(
    tmp_path, frame, run_json, gaps
):
    frame.iloc[:20, 3] = np.nan
    frame.to_csv(path := tmp_path / "a.csv")
    assert_same_selection(run_json(path, "--gaps", gaps), frame, gaps=gaps)
    notes = run_json(path, "--gaps", gaps, "--compare", "--rules", "er")["comparison"][
        "notes"
    ]
    assert notes[0] == fn.compare(frame, "er", gaps=gaps).notes[0]


def test_preprocessing_can_be_disabled(tmp_path, frame, run_json):
    frame.iloc[7, 8] = 9999
    frame.to_csv(path := tmp_path / "a.csv")
    assert "v8" in str(run_json(path)["notes"])
    assert "v8" not in str(run_json(path, "--without", "all")["notes"])


def test_a_matrix_and_its_eigenvalues(tmp_path, frame, run_json, capsys):
    frame.corr().to_csv(matrix := tmp_path / "r.csv")
    assert_same_selection(
        run_json(matrix, "--observations", 120),
        fn.Spectrum.from_covariance(frame.corr(), 120),
    )
    assert main([str(matrix)]) == 2 and "--observations" in capsys.readouterr().err
    values = np.linalg.eigvalsh(frame.corr())
    np.savetxt(path := tmp_path / "values.txt", values)
    assert_same_selection(
        run_json(path, "--eigenvalues", "--observations", 120), fn.Spectrum(values, 120)
    )


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("--sheet Data", "--sheet"),
        ("--columns v1,vv2", "--columns"),
        ("--start soon", "--start"),
        ("--table 0", "--table"),
        ("--table x", "--table"),
        ("--encoding nonesuch", "--encoding"),
        ("--decimal x", "--decimal"),
        ("--gaps drop", "--gaps"),
        ("--without nonesuch", "--without"),
        ("--without nonesuch --compare --json --rules er", "--without"),
        ("--observations 0", "--observations"),
        ("--observations 50 --no-header", "--no-header"),
        ("--variables 9", "--eigenvalues"),
        ("--kmax 0", "--compare"),
        ("--covariance", "--covariance applies"),
        ("--eigenvalues --columns v1", "--columns"),
        ("--factors 2", "--factors"),
        ("--factors 99 --loadings {0}/l.csv", "--factors"),
        ("--loadings {0}/l.csv --scores {0}/./l.csv", "--scores"),
        ("--plot {0}/p.png --kind elbow", "--kind"),
        ("--rotation spin --loadings {0}/l.csv", "--rotation"),
        ("--kmax 0 --compare", "--kmax"),
        ("--nonesuch", "--nonesuch"),
    ],
)
def test_an_error_is_one_line_that_names_the_option(
    tmp_path, frame, capsys, arguments, expected
):
    frame.to_csv(path := tmp_path / "a.csv")
    assert main([str(path), *arguments.format(tmp_path).split()]) == 2
    assert list(tmp_path.iterdir()) == [path]
    out, error = capsys.readouterr()
    assert not out and error.count("\n") == 1 and expected in error, error


COMMAND = [sys.executable, "-m", "factornb"]


@pytest.mark.parametrize(("file", "compress"), [(["-"], gzip.compress), ([], bytes)])
def test_standard_input_and_an_ascii_terminal(frame, file, compress):
    result = subprocess.run(
        COMMAND + file,
        input=compress(frame.assign(**{"Löhne": 1}).to_csv().encode()),
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
    )
    assert (
        result.stdout.split()[:2] == [b"Factors", b"2"]
        and rb"L\xf6hne" in result.stdout
    )


def test_a_closed_pipe_is_silent():
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([*COMMAND, EXAMPLE], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (0, b"")


def test_one_command_writes_everything(tmp_path, capsys):
    files = {
        "report": "r.html",
        "plot": "p.png",
        "loadings": "l.csv",
        "scores": "s.csv",
    }
    outputs = [f"--{flag}={tmp_path / name}" for flag, name in files.items()]
    assert (
        main([str(EXAMPLE), *outputs, "--methods", "--factors=3", "--rotation=varimax"])
        == 0
    )
    assert "not a published rule" in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "s.csv", index_col=0).shape == (356, 3)
    assert pd.read_csv(tmp_path / "l.csv", index_col=0).shape == (90, 3)
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")
    assert "<html" in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("rule", ["icp2", "parallel", "kendall", "kaiser"])
def test_a_named_rule_agrees_with_the_table(rule, capsys):
    assert (
        main([str(EXAMPLE), "--rule", rule, "--compare", "--rules", rule, "--json"])
        == 0
    )
    fields = json.loads(capsys.readouterr().out)
    assert fields["k"] == fields["rules"][rule] and fields["rule"]["name"] == rule


def test_no_output_overwrites_the_input(tmp_path, capsys):
    data = tmp_path / "data.csv"
    data.write_bytes(EXAMPLE.read_bytes())
    assert main([str(data), "--scores", str(tmp_path / "." / "data.csv")]) == 2
    assert "would overwrite an input" in capsys.readouterr().err
    assert data.read_bytes() == EXAMPLE.read_bytes()


def test_help_fits_three_screens_and_has_examples():
    text = run_python("-m", "factornb", "--help").stdout
    assert "examples:" in text and text.count("\n") <= 90


def test_a_bug_is_not_reported_as_bad_input(monkeypatch):
    def select(data):
        return np.ones(2) + np.ones(3)

    monkeypatch.setattr("factornb.cli.command.select", select)
    for options in [], ["--compare", "--rules", "er", "--json"]:
        with pytest.raises(ValueError, match="broadcast"):
            main([str(EXAMPLE), *options])


@pytest.mark.parametrize(
    "options", [[], ["--methods"], ["--compare", "--rules", "er"], ["--columns", "x,y"]]
)
def test_control_characters_are_not_printed(tmp_path, frame, capsys, options):
    frame["title\x1b]0;a\x07\x9b31m"] = 1.0
    frame.to_csv(path := tmp_path / "a.csv")
    main([str(path), *options])
    text = "".join(capsys.readouterr())
    assert text and text.replace("\n", "").isprintable()


# Both start the command as its console script does, and send SIGINT at a fixed point
INTERRUPTS = {
    "import": """
def interrupt(event, arguments):
    if event == "import" and arguments[0] == "numpy":
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:  # As an extension module may
            raise ImportError("initialization failed")
sys.addaudithook(interrupt)
""",
    "write": """
def interrupt(event, arguments):
    if event == "open" and str(arguments[0]).endswith("loadings.csv"):
        signal.raise_signal(signal.SIGINT)
sys.addaudithook(interrupt)
""",
}


@pytest.mark.parametrize("phase", INTERRUPTS)
def test_ctrl_c_prints_nothing_and_leaves_no_file(tmp_path, phase):
    program = f"""
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it
{INTERRUPTS[phase]}
from factornb.cli.main import main
sys.exit(main())
"""
    result = run_python("-c", program, EXAMPLE, "--loadings", tmp_path / "loadings.csv")
    assert (result.returncode, result.stdout, result.stderr) == (
        128 + signal.SIGINT,
        "",
        "",
    )
    assert not list(tmp_path.iterdir())
