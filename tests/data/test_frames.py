"""Tables in memory become panels with their labels, and are never changed."""

from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import factornb as fn
from factornb.data.conversion import as_panel

WITH_MISSING = [[1, 2], [np.nan, 4], [5, 6]]
FIRST = [1, None, 5]


def make_frame(first, **options):
    return pd.DataFrame({"a": pd.Series(first, **options), "b": [2, 4, 6]})


@pytest.mark.parametrize(
    "data",
    [
        [[1, 2], [None, 4], [5, 6]],
        [["a", "b"], ["1", 2], ["NA", 4], [5, 6]],
        {"a": FIRST, "b": [2, 4, 6]},
        np.asfortranarray(WITH_MISSING, "f2"),
        np.ma.masked_equal([[1, 2], [9, 4], [5, 6]], 9),
        np.array([(1, 2), (np.nan, 4), (5, 6)], "f4,i2"),
        make_frame(FIRST, dtype="Int64"),
        make_frame(FIRST, dtype="category"),
        make_frame([Decimal(1), pd.NA, "5"], dtype=object),
        make_frame(["1", None, "5"], dtype="string"),
        make_frame(FIRST).set_axis(["a", "a"], axis=1),
    ],
)
def test_container_types(data):
    assert_array_equal(as_panel(data, strict=True).values, WITH_MISSING)


@pytest.mark.parametrize(
    ("library", "make"),
    [("polars", "DataFrame"), ("polars", "LazyFrame"), ("pyarrow", "table")],
)
def test_other_frames(library, make):
    days = [date(2020, 1, day) for day in (1, 2, 3)]
    columns = {"city": ["x", "x", None], "day": days, "a": FIRST, "b": [2.0, 4.0, 6.0]}
    panel = as_panel(getattr(pytest.importorskip(library), make)(columns))
    assert_array_equal(panel.values, WITH_MISSING)
    assert list(panel.rows.date) == days and panel.columns == ("a", "b")
    assert "city" in panel.notes[1]


def test_a_float_frame_is_neither_copied_nor_changed():
    index = pd.MultiIndex.from_product([["x"], [1, 2, 3]])
    data = pd.DataFrame(np.array(WITH_MISSING, "f4"), index, index[:2])
    panel = as_panel(data)
    assert np.shares_memory(panel.values, data.to_numpy())
    assert panel.rows[2] == ("x", 3) and panel.columns[1] == ("x", 2)
    assert np.isnan(as_panel(data, missing=4).values[1, 1]) and data.iloc[1, 1] == 4


def test_text_and_dates_are_excluded_or_rejected():
    data = make_frame(FIRST).assign(city="Oslo", month=pd.date_range("2000", periods=3))
    assert as_panel(data).rows[0] == pd.Timestamp("2000")
    assert "city, month" in as_panel(data.set_axis([*"xyz"])).notes[0]
    with pytest.raises(ValueError, match="not numeric: city, month"):
        as_panel(data, strict=True)


def test_a_non_numeric_value_is_named():
    data = make_frame([1, "refused", 5])
    with pytest.raises(ValueError, match=r"Column a .*row 1 .*'refused'.*missing="):
        as_panel(data)
    assert_array_equal(as_panel(data, missing="refused").values, WITH_MISSING)


def test_ragged_lists_are_named():
    with pytest.raises(ValueError, match="row 1 has length 1"):
        as_panel([[1, 2], [3]])


def test_ordered_categories_are_ranks():
    scale = pd.CategoricalDtype(["never", "refused", "often", "always"], ordered=True)
    data = make_frame(["never", "refused", "always"], dtype=scale)
    panel = as_panel(data, missing="refused")
    assert_array_equal(panel.values[:, 0], [1, np.nan, 3])
    assert "ranks: a" in panel.notes[0] and data.a.dtype == scale


def test_records_and_long_doubles_are_counted():
    values = fn.simulate_panel(100, 12, [30, 20])
    records = pd.DataFrame(values).to_dict("records")
    for data in records, values.astype(np.longdouble):
        assert fn.select(data).k == fn.compare(data, "gr")["gr"].k == 2


def test_a_matrix_with_columns_beside_it_is_rejected():
    matrix = pd.DataFrame(fn.simulate_panel(100, 8, [10])).corr().assign(mean=0, n=100)
    with pytest.raises(ValueError, match="correlation or covariance matrix"):
        fn.select(matrix)
