"""A table gives the same panel from every container, in any row order and any units."""

import subprocess
import sys
from io import BytesIO, StringIO

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix, dok_array

from factornb import read_panel
from factornb._utils.errors import InputError, ParameterError
from factornb.cli.command import compute_results
from factornb.cli.options import parse_options
from factornb.data.conversion import as_panel
from factornb.data.storage import LazyMatrix
from factornb.io.inputs import load_input

RATINGS = ["Never", "Rarely", "Often", "Always"]


def simulate_frame(seed=0, n=24, p=4):
    values = np.random.default_rng(seed).standard_normal((n, p))
    dates = pd.date_range("2000", periods=n, freq="MS", name="date")
    return pd.DataFrame(values, dates).add_prefix("v")


def melt_frame(frame):
    return frame.reset_index().melt("date", var_name="series")


def get_codes(panel):
    return {note.code for note in panel.history}


def assert_panel_equal(panel, expected):
    assert list(panel.columns) == list(expected.columns)
    assert list(panel.rows) == list(expected.index)
    assert_allclose(np.asarray(panel.values), expected, rtol=1e-12)


def write_excel(frame):
    frame.to_excel(content := BytesIO(), index=False)
    return BytesIO(content.getvalue())


TYPED_CONTAINERS = {
    "pandas": lambda frame: frame,
    "pandas with Arrow types": lambda frame: pa.table(frame).to_pandas(
        types_mapper=pd.ArrowDtype
    ),
    "Arrow": pa.table,
    "Parquet": lambda frame: BytesIO(frame.to_parquet(index=False)),
    "Dask": lambda frame: dd.from_pandas(frame, npartitions=3),
    "dict": lambda frame: dict(frame.items()),
}
CONTAINERS = TYPED_CONTAINERS | {
    "CSV": lambda frame: StringIO(frame.to_csv(index=False)),
    "CSV with row numbers": lambda frame: StringIO(frame.to_csv()),
    "Excel": write_excel,
    "polars": pl.from_pandas,
    "records": lambda frame: frame.to_dict("records"),
    "nested lists": lambda frame: [list(frame), *frame.to_numpy(object).tolist()],
    "structured array": lambda frame: frame.to_records(index=False),
}


def simulate_table(seed):
    """Return a random table with labels and summaries, and the panel that it holds."""
    rng = np.random.default_rng(seed)
    n, p = rng.integers(14, 40), rng.integers(3, 12)
    expected = simulate_frame(seed, n, p) * 10.0 ** rng.integers(-9, 10, p)
    expected = expected.mask(rng.random((n, p)) < rng.choice([0, 0.1]))
    is_long = rng.random() < 0.3
    table = melt_frame(expected) if is_long else expected.reset_index()
    date_format = rng.choice(["", "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%b %Y", "%YM%m"])
    if date_format:
        table["date"] = table["date"].dt.strftime(str(date_format))
    if rng.random() < 0.5:
        table.insert(rng.integers(3), "id", rng.permutation(len(table)) + 1000)
    if rng.random() < 0.5 and not is_long:
        table["city"] = rng.choice(["Oslo", "Lima", "New York"], n)
    rows = np.arange(len(table))
    table = table.iloc[rng.choice([rows, rows[::-1], rng.permutation(rows)])]
    if not is_long and rng.random() < 0.6:
        statistic = rng.choice(["sum", "mean"])
        summary = expected.agg([statistic])
        if date_format:
            summary["date"] = {"sum": "Total", "mean": "Mean"}[statistic]
        table = pd.concat([table, summary])
    return table.reset_index(drop=True), expected


@pytest.mark.parametrize("container", CONTAINERS)
def test_any_table_gives_the_same_panel(container):
    for seed in range(20):
        table, expected = simulate_table(seed)
        original = table.copy()
        assert_panel_equal(load_input(CONTAINERS[container](table)), expected)
        assert table.equals(original)


@pytest.mark.parametrize("container", TYPED_CONTAINERS)
def test_ordered_categories_are_ranks(container):
    frame = pd.DataFrame(
        {"q": pd.Categorical(["Often", None, "Never"] * 3, RATINGS, True)}
    )
    panel = load_input(TYPED_CONTAINERS[container](frame.assign(x=np.arange(9.0))))
    assert_array_equal(panel.values[:3, 0], [3, np.nan, 1])


def test_polars_enum_is_ranked():
    frame = pl.DataFrame({"q": ["Often", None, "Never"]}, {"q": pl.Enum(RATINGS)})
    assert_array_equal(read_panel(frame).values[:, 0], [3, np.nan, 1])


@pytest.mark.parametrize("storage", ["Parquet", "Dask"])
def test_table_outside_memory_gives_the_same_panel(storage, tmp_path, monkeypatch):
    monkeypatch.setattr("factornb.io.parquet.MAX_LOADED_ENTRIES", 0)
    rng, n = np.random.default_rng(0), 90_000
    frame = pd.DataFrame(rng.standard_normal((n, 48))).add_prefix("v")
    frame["rating"] = pd.Categorical.from_codes(
        rng.integers(4, size=n), RATINGS, ordered=True
    )
    frame["share"] = rng.choice(["1.5%", "2%", "NA"], n)
    frame["id"] = rng.permutation(n)
    frame["date"] = pd.date_range("2000", periods=n, freq="h").astype(str)[::-1]
    frame = frame.reindex(range(n + 1)).fillna({"date": "Total"})
    frame.to_parquet(path := tmp_path / "panel.parquet", row_group_size=25_000)
    panel = read_panel(
        path if storage == "Parquet" else dd.from_pandas(frame, npartitions=4)
    )
    expected = read_panel(frame)
    assert isinstance(panel.values, LazyMatrix) and panel.shape == (n, 50)
    assert panel.notes == expected.notes and panel.rows.is_monotonic_increasing
    assert_array_equal(panel.values, expected.values)


def test_float_array_is_not_copied_and_imports_no_pandas():
    program = (
        "import sys, numpy as np; from factornb.io.inputs import load_input\n"
        "values = np.random.default_rng(0).standard_normal((50, 5))\n"
        "assert np.shares_memory(load_input(values).values, values)\n"
        "assert 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_sparse_containers():
    counts = np.random.default_rng(0).poisson(0.5, (30, 6))
    chunked = da.from_array(counts, (10, 6)).map_blocks(csr_matrix)
    for data in dok_array(counts), chunked:
        assert_array_equal(load_input(data).sparse.toarray(), counts)


def test_identifiers_can_be_kept():
    frame = simulate_frame().reset_index(drop=True).assign(id=range(24))
    for convert in CONTAINERS["pandas"], CONTAINERS["CSV"]:
        assert "id" not in load_input(convert(frame)).columns
        assert "id" in load_input(convert(frame), keep_identifiers=True).columns


@pytest.mark.parametrize("label", ["Mean", 24])
def test_row_of_means_does_not_change_column_roles(label):
    frame = (
        simulate_frame()
        .reset_index(drop=True)
        .assign(id=range(24), year=range(1990, 2014))
    )
    frame = pd.concat([frame, frame.mean().to_frame(label).T])
    panel = read_panel(frame)
    assert panel.shape == (24, 4) and panel.rows[-1] == pd.Timestamp("2013")


def test_observations_are_not_taken_for_summaries():
    for seed in range(300):
        rng = np.random.default_rng(seed)
        collinear = rng.standard_normal((30, 1)) + 0.01 * rng.standard_normal((30, 3))
        for values in (
            collinear,
            rng.integers(1, 6, (2000, 3)),
            rng.poisson(0.01, (50, 4)),
        ):
            assert load_input(values).shape == values.shape
    frame = (
        simulate_frame().reset_index(drop=True).assign(grade=["Good", "Average"] * 12)
    )
    assert read_panel(frame.set_index("grade")).shape == (24, 4)


@pytest.mark.parametrize(
    "relabel",
    [
        lambda frame: frame.to_period("M"),
        lambda frame: frame.set_axis(
            frame.index.strftime("%Y%m").astype(int)
        ).rename_axis(None),
        lambda frame: frame.set_axis(
            frame.index.strftime("%Y%m").astype(int).rename("ym")
        ).reset_index(),
        lambda frame: frame.set_axis(
            (frame.index - pd.Timestamp("1899-12-30")).days
        ).reset_index(),
        lambda frame: frame.assign(
            year=frame.index.year, month=frame.index.month
        ).reset_index(drop=True),
        lambda frame: frame.assign(
            Year=frame.index.year, Month=frame.index.month_name()
        ).reset_index(drop=True),
    ],
)
def test_date_formats_are_sorted(relabel):
    frame = simulate_frame()
    assert_panel_equal(read_panel(relabel(frame)[::-1]), frame)


def test_one_invalid_date_does_not_prevent_sorting():
    frame = simulate_frame()
    labels = [*frame.index.strftime("%Y-%m")[:-1], "2001-12 (p)"]
    assert_array_equal(read_panel(frame.set_axis(labels)[::-1]).values, frame)


def test_repeated_years_keep_their_order():
    years = np.random.default_rng(0).integers(1990, 1995, 24)
    frame = simulate_frame().reset_index(drop=True)
    assert_array_equal(read_panel(frame.assign(year=years)).values, frame)


def test_two_digit_years_span_the_shortest_period():
    dates = pd.date_range("1959", "2035", freq="YS")
    frame = pd.DataFrame({"date": dates.strftime("%b-%y"), "x": np.arange(77.0)})
    assert list(read_panel(frame).rows) == list(dates)


@pytest.mark.parametrize("container", CONTAINERS)
def test_fred_codes_are_applied_in_time_order(container):
    levels = np.exp(simulate_frame())
    table = levels.set_axis(levels.index.strftime("%m/%d/%Y"))[::-1]
    table = pd.concat([pd.DataFrame(5, ["Transform:"], table.columns), table])
    panel = load_input(CONTAINERS[container](table.reset_index(names="sasdate")))
    assert_allclose(panel.values, np.log(levels).diff()[1:], atol=1e-12)


@pytest.mark.parametrize("label", [" Transform: ", "TRANSFORM\xa0", "transform :"])
def test_fred_label_may_be_padded(label):
    text = f"sasdate,a,b\n{label},2,1\n1/1/1959,1,2\n2/1/1959,4,5\n3/1/1959,9,7\n"
    assert_array_equal(read_panel(StringIO(text)).values, [[3, 5], [5, 7]])


def test_long_format_variants():
    frame = simulate_frame()
    long = melt_frame(frame)
    for table in (
        long.set_index(["date", "series"]),
        frame.stack(),
        pd.concat([long, long[:2]]),
    ):
        assert_panel_equal(load_input(table), frame)
    assert_panel_equal(read_panel(long, columns="v1:v2"), frame[["v1", "v2"]])
    numbered = long.assign(series=long.series.str[1].astype(int)).rename(
        columns={"series": "j"}
    )
    assert_array_equal(read_panel(numbered).values, frame)
    undated = long.assign(date=long.date.factorize()[0]).rename(
        columns={"date": "respondent"}
    )
    assert_array_equal(read_panel(undated).values, frame)


def test_long_format_merges_spellings():
    long = melt_frame(frame := simulate_frame())
    long.loc[3, "series"] = "V0."
    assert_panel_equal(read_panel(long), frame)
    distinct = frame.set_axis(["A", "B", "a", "b"], axis=1)
    assert_panel_equal(read_panel(melt_frame(distinct)), distinct)


def test_unbalanced_long_format():
    frame = simulate_frame(n=100, p=30)
    starts, rows = np.linspace(0, 75, 30).astype(int), np.arange(100)[:, None]
    frame = frame.where((rows >= starts) & (rows < starts + 25))
    assert_panel_equal(read_panel(melt_frame(frame).dropna()), frame)


def test_long_format_with_two_column_keys():
    long = melt_frame(frame := simulate_frame())
    table = pd.concat([long.assign(country="Chad"), long.assign(country="Peru")])
    panel = read_panel(table)
    assert panel.columns[1] == ("v0", "Peru")
    assert_array_equal(panel.values[:, 1::2], frame)


def test_conflicting_duplicates_are_an_error():
    long = melt_frame(simulate_frame())
    with pytest.raises(InputError, match="2000-01-01, v0"):
        read_panel(pd.concat([long, long[:1].assign(value=9.0)]))


def test_each_reading_of_several_value_columns():
    frame = simulate_frame()
    table = melt_frame(frame).assign(twice=lambda long: 2 * long.value)
    with pytest.raises(InputError, match=r"date and series.*columns=.*'long'.*'wide'"):
        read_panel(table)
    assert_panel_equal(read_panel(table, columns="twice"), 2 * frame)
    assert read_panel(table, layout="wide").shape == (96, 2)
    for options in {"layout": "long"}, {"keys": ["date", "series"]}:
        assert_array_equal(
            read_panel(table, **options).values, np.hstack([frame, 2 * frame])
        )
    with pytest.raises(ParameterError, match="keys"):
        read_panel(table, keys=["date", "serie"])
    with pytest.raises(InputError, match="keys"):
        read_panel(frame, layout="long")


@pytest.mark.parametrize("seed", range(10))
def test_wide_tables_are_not_pivoted(seed):
    rng, n = np.random.default_rng(seed), 120
    frame = simulate_frame(seed, n, 5).reset_index()
    cities = rng.choice(list("ABCDEF"), n)
    for labels in (
        {"city": cities},
        {
            "date": rng.choice(frame.date[:20], n),
            "city": cities,
            "sex": rng.choice(["f", "m"], n),
        },
        {
            "date": np.repeat(frame.date[:10].to_numpy(), 12),
            "name": [f"p{i}" for i in range(n)],
        },
        {
            "date": np.repeat(frame.date[:5].to_numpy(), 24),
            "hour": [f"{i % 24}:00" for i in range(n)],
        },
        {
            "date": np.repeat(range(1990, 2020), 4),
            "part": ["Q1", "Q2", "Q3", "Q4"] * 30,
        },
        {"date": np.repeat(frame.date[:2].to_numpy(), 60), "id": [*range(60)] * 2},
    ):
        panel = read_panel(frame.assign(**labels))
        assert panel.shape[0] == n and "long_format" not in get_codes(panel)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"columns": "A1:A3"}, ["A1", "A2", "A3"]),
        ({"columns": "A?", "exclude": "A2"}, ["A1", "A3"]),
        ({"exclude": ["A*", "*:*"]}, ["Q[1]", "Q*"]),
        ({"columns": ["Q*", "A1:A2"]}, ["Q*", "A1:A2"]),
        ({"columns": "Q[*"}, ["Q[1]"]),
    ],
)
def test_column_patterns(options, expected):
    frame = simulate_frame(p=6).set_axis(
        ["A1", "A2", "A3", "Q[1]", "Q*", "A1:A2"], axis=1
    )
    assert_panel_equal(read_panel(frame, **options), frame[expected])


def test_attributes_of_a_series_are_not_value_columns():
    long = melt_frame(frame := simulate_frame())
    table = long.assign(code=long.series.factorize()[0] + 0.5, flag=np.nan, scale=0)
    assert_panel_equal(read_panel(table), frame)


def test_dates_in_index_levels_are_sorted():
    frame = simulate_frame()
    levels = [frame.index.year.rename("year"), frame.index.month.rename("month")]
    for table in frame.set_index(levels), pd.concat({"Chad": frame}):
        assert_panel_equal(read_panel(table[::-1]), frame)


def test_rows_of_describe_are_summaries():
    frame = simulate_frame().reset_index(drop=True)
    assert_panel_equal(read_panel(pd.concat([frame, frame.describe()])), frame)


def test_rows_can_be_kept_as_they_are():
    frame = simulate_frame()[::-1]
    assert_panel_equal(as_panel(frame, keep_rows=True), frame)


def test_command_reads_each_layout(tmp_path):
    table = melt_frame(simulate_frame()).assign(square=lambda long: long.value**2)
    table.assign(id=range(96)).to_csv(path := tmp_path / "long.csv", index=False)
    for flags, column_count in (
        (["--layout", "long"], 8),
        (["--keys", "date,series"], 8),
        (["--layout", "wide", "--without", "row_numbers"], 3),
    ):
        options = parse_options([str(path), *flags])
        assert compute_results(options).selection.panel.shape[1] == column_count


def test_thousands_separators_in_a_frame():
    frame = pd.DataFrame({"a": ["1,234", "950", "$3,100"], "b": [1, 2, 4]})
    for convert in TYPED_CONTAINERS.values():
        assert_array_equal(read_panel(convert(frame)).values[:, 0], [1234, 950, 3100])


def test_observation_at_the_mean_is_kept():
    scores = np.random.default_rng(0).integers(100, size=(40, 3))
    scores[-1] = scores[:-1].mean(0).round()
    corners = [[a, b, c] for a in (40, 60) for b in (100, 200) for c in (10, 30)]
    for values in scores, np.array([*corners, [50, 150, 20]]):
        assert_array_equal(read_panel(values).values, values)


def test_rounded_row_of_means_is_dropped():
    values = simulate_frame(p=8).to_numpy().round(2)
    assert read_panel(np.vstack([values, values.mean(0).round(2)])).shape == (24, 8)


def test_names_and_months_are_not_summary_labels():
    frame = simulate_frame(n=12).reset_index(drop=True)
    months = pd.date_range("2000", periods=12, freq="MS").strftime("%b")
    for labels in (
        {"name": ["Max", *"ABCDEFGHIJ", "Min"]},
        {"month": months, "year": 2000},
    ):
        table = pd.concat([pd.DataFrame(labels), frame], axis=1)
        assert_array_equal(read_panel(table).values, frame)


@pytest.mark.parametrize(
    ("name", "low", "high", "is_variable"),
    [
        ("time", 1700, 2200, True),
        ("day", 1, 8, True),
        ("sales_to_date", 11_000, 60_000, True),
        ("subject", 1, 6, True),
        ("reaction_time", 200, 900, True),
        ("timestamp", 1.6e9, 1.7e9, False),
        ("created_at", 1.6e12, 1.7e12, False),
        ("Participant number", 1, 1e6, False),
    ],
)
def test_role_depends_on_name_and_values(name, low, high, is_variable):
    frame = simulate_frame(n=60).reset_index(drop=True)
    frame[name] = np.random.default_rng(0).integers(low, high, 60)
    assert (name in read_panel(frame).columns) == is_variable


def test_keys_of_repeated_measures_are_not_variables():
    frame = simulate_frame().reset_index(drop=True)
    table = frame.assign(subject=np.repeat(range(1, 9), 3), time=[1, 2, 3] * 8)
    assert_array_equal(read_panel(table).values, frame)
    assert read_panel(table).columns == tuple(frame)


def test_weeks_and_unix_times_are_sorted():
    frame = simulate_frame().reset_index(drop=True)
    dates = pd.date_range("2020-11-02", periods=24, freq="7D", unit="ms")
    for labels in {"week": dates.strftime("%G-W%V")}, {"open_time": dates.astype(int)}:
        assert_array_equal(read_panel(frame.assign(**labels)[::-1]).values, frame)


def test_codes_with_a_digit_are_text():
    frame = simulate_frame().assign(population=["3.NL", "5.SP"] * 12)
    assert read_panel(frame).shape == (24, 4)


def test_clock_times_across_midnight_keep_their_order():
    frame = simulate_frame().reset_index(drop=True)
    table = frame.assign(time=np.roll(np.arange(24) * 100, 9))
    assert_array_equal(read_panel(table).values[:, :4], frame)
