"""No writer replaces a file that data came from, or leaves a partial file."""

import gzip
import io
import sys
from pathlib import Path

import pandas as pd
import pytest

import factornb as fn
from factornb._utils.errors import InputError
from factornb._utils.files import register_input, write_atomically
from factornb.cli.main import main
from factornb.designs.simulate import simulate_panel
from factornb.reporting.figures import save_plot

WRITERS = {
    "report": lambda selection, path: selection.report(path),
    "to_csv": lambda selection, path: selection.factors().to_csv(path),
    "save_plot": lambda selection, path: save_plot(lambda ax: ax.plot([1]), path),
}


@pytest.fixture
def input_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    path = tmp_path / "panel.svg"  # A suffix that every writer accepts
    pd.DataFrame(simulate_panel(60, 6, [12])).add_prefix("x").to_csv(path, index=False)
    return path


@pytest.mark.parametrize("writer", WRITERS)
def test_writer_rejects_every_name_of_the_input(input_path, writer):
    expected = input_path.read_bytes()
    selection = fn.select(input_path)
    Path("symbolic.svg").symlink_to(input_path)
    Path("hard.svg").hardlink_to(input_path)
    Path("directory").mkdir()
    spellings = input_path, "panel.svg", "~/panel.svg", "directory/../panel.svg"
    for path in (*spellings, "symbolic.svg", "hard.svg"):
        with pytest.raises(InputError, match="overwrite"):
            WRITERS[writer](selection, path)
    assert input_path.read_bytes() == expected


def test_report_keeps_a_file_that_another_library_read(input_path):
    expected = input_path.read_bytes()
    selection = fn.select(pd.read_csv(input_path))
    with pytest.raises(InputError, match="overwrite"):
        selection.report(input_path)
    assert input_path.read_bytes() == expected
    Path("report").write_text("<!DOCTYPE html>")
    assert "<h1>" in selection.report("report").read_text()


@pytest.mark.parametrize("mode", ["r", "rb"])
def test_open_file_is_protected(input_path, mode):
    with open(input_path, mode) as file:
        fn.read_panel(file)
    with pytest.raises(InputError, match="overwrite"):
        write_atomically(input_path, b"")


def test_redirected_standard_input_is_protected(input_path, monkeypatch):
    expected = input_path.read_bytes()
    with open(input_path) as file:
        monkeypatch.setattr(sys, "stdin", file)
        assert main(["--loadings", str(input_path)]) == 2
    assert input_path.read_bytes() == expected


def test_edited_or_renamed_input_stays_protected(input_path):
    register_input(input_path)
    renamed_path = input_path.rename("renamed.csv")
    input_path.write_text("1,2\n")
    for path in input_path, renamed_path:
        with pytest.raises(InputError, match="overwrite"):
            write_atomically(path, b"")


def test_path_and_inode_of_a_deleted_input_are_reusable(input_path):
    register_input(input_path)
    input_path.unlink()
    Path("other.csv").write_text("old")
    for path in "other.csv", input_path, input_path:
        assert write_atomically(path, b"new").read_bytes() == b"new"


def test_interrupted_write_keeps_the_old_file(tmp_path):
    def write_partially(path):
        path.write_text("partial")
        raise KeyboardInterrupt

    path = write_atomically(tmp_path / "output.csv", b"old")
    with pytest.raises(KeyboardInterrupt):
        write_atomically(path, write_partially)
    assert path.read_bytes() == b"old" and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", [".", "missing/a.csv", "a\0b", "a" * 300])
def test_invalid_output_path(tmp_path, name):
    with pytest.raises(InputError, match="Cannot write"):
        write_atomically(tmp_path / name, b"")


def test_to_csv_accepts_a_buffer_and_compresses_by_suffix(input_path):
    factors, buffer = fn.select(input_path).factors(), io.StringIO()
    factors.to_csv(buffer)
    factors.to_csv("loadings.csv.gz")
    with gzip.open("loadings.csv.gz", "rt") as file:
        assert file.read() == buffer.getvalue() == factors.to_csv()
