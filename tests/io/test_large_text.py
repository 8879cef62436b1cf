"""A text file that is parsed in parts gives the panel of the whole."""

import numpy as np
import pandas as pd
import pytest

import factornb as fn
from factornb.io import delimited


@pytest.mark.parametrize("late_cell", ["7", "7.5", "NA", "1 234", "not asked"])
def test_parts_agree_with_the_whole(late_cell, tmp_path, monkeypatch):
    values = np.random.default_rng(0).integers(100, size=(9000, 4))
    dates = pd.date_range("1990-01-01", periods=9000, name="date")
    frame = pd.DataFrame(values, dates, list("abcd")).astype(str)
    frame.iloc[8500, 2] = late_cell
    frame.to_csv(path := tmp_path / "panel.csv")

    def read_outcome():
        try:
            panel = fn.read_panel(path)
        except ValueError as error:
            return str(error)
        return panel.to_frame().to_csv(), panel.notes

    expected = read_outcome()
    monkeypatch.setattr(delimited, "PART_BYTES", 1000)
    assert read_outcome() == expected
