"""`select` on irregular tables: the right count and a note, or an error that names the cause."""

import numpy as np
import pandas as pd
import pytest

import factornb as fn


def simulate_components(n=200, p=30, seed=0):
    """Three strong factors, and unit noise."""
    rng = np.random.default_rng(seed)
    common = rng.standard_normal((n, 3)) @ rng.standard_normal((3, p))
    return common, rng.standard_normal((n, p))


def simulate_frame(n=200, p=30):
    return pd.DataFrame(sum(simulate_components(n, p))).add_prefix("v")


def set_entries(table, where, value):
    table = table.copy()
    table.iloc[where] = value
    return table


def mask_entries(table, fraction=0.1):
    return table.mask(np.random.default_rng(1).random(table.shape) < fraction)


def accumulate_columns(table, columns):
    return table.assign(
        **{name: table[name].cumsum() for name in table.columns[columns]}
    )


SHUFFLED = np.random.default_rng(0).permutation(200) + 1
CASES = {
    "missing values": (mask_entries, "%"),
    "late starts": (lambda t: set_entries(t, np.s_[:120, 20:], np.nan), "v20"),
    "empty row": (lambda t: set_entries(t, 7, np.nan), "(empty): 7"),
    "empty column": (lambda t: t.assign(blank=np.nan), "blank"),
    "constant with missing values": (
        lambda t: mask_entries(t.assign(flat=2.0)),
        "(constant): flat",
    ),
    "dates": (lambda t: t.assign(month=pd.date_range("2000", periods=200)), "month"),
    "text": (lambda t: t.assign(city=["Oslo", "Lima"] * 100), "city"),
    "row numbers": (lambda t: t.assign(id=range(200)), "Column id"),
    "shuffled numbers": (lambda t: t.assign(id=SHUFFLED), "Column id"),
    "numbers with jumps": (
        lambda t: t.assign(id=SHUFFLED.cumsum()),
        "Column id",
    ),
    "decimal years": (
        lambda t: t.assign(year=(1990 + np.arange(200) / 12).round(2)),
        "year",
    ),
    "copy in other units": (
        lambda t: t.assign(fahrenheit=32 - 1.8 * t.v3),
        "fahrenheit",
    ),
    "total": (lambda t: t.assign(total=t.sum(axis=1)), "total"),
    "rounded mean": (lambda t: t.assign(mean=t.mean(axis=1).round(3)), "mean"),
    "total with missing values": (
        lambda t: mask_entries(t.assign(total=t.sum(axis=1)), 0.01),
        "total",
    ),
    "a rounded mean": (
        lambda t: t.assign(mean=t.iloc[:, :8].mean(axis=1).round(1)),
        "mean",
    ),
    "identifiers": (
        lambda t: t.assign(firm_id=SHUFFLED // 10, userId=SHUFFLED**3),
        "firm_id",
    ),
    "a code in half a row": (lambda t: set_entries(t, np.s_[0, 15:], -99), "-99"),
    "prices": (lambda t: 100 * np.exp(0.05 * t.cumsum()), "in logarithms"),
    "prices with a row of zeros": (
        lambda t: set_entries(100 * np.exp(0.05 * t.cumsum()), 80, 0),
        "30 columns, in logarithms",
    ),
    "a code in many rows": (lambda t: set_entries(t, np.s_[::5, 10:], -99), "-99"),
    "debts": (lambda t: -100 * np.exp(0.05 * t.cumsum()), "in logarithms"),
    "shares": (lambda t: t.sub(t.mean(axis=1), axis=0), "combination"),
    "outlier": (lambda t: set_entries(t, (7, 8), 9999), "v8"),
    "many codes": (lambda t: set_entries(t, np.s_[::15, 8], -999), "-999"),
    "huge outlier": (lambda t: set_entries(t, (7, 8), 1e30), "v8"),
    "levels": (lambda t: t.cumsum(), "Differenced 30"),
    "levels with drift": (lambda t: (t + 1).cumsum(), "Differenced 30"),
    "levels with missing values": (
        lambda t: mask_entries(t.cumsum(), 0.05),
        "Differenced 30",
    ),
    "levels with an outlier": (lambda t: set_entries(t.cumsum(), (70, 8), 9999), "v8"),
    "some levels": (lambda t: accumulate_columns(t, np.s_[:10]), "Differenced 10"),
    "no noise": (lambda t: simulate_components()[0], "exact rank 3"),
    "no noise, single precision": (
        lambda t: simulate_components()[0].astype("f4"),
        "exact rank 3",
    ),
    "huge offset": (lambda t: t + 1e12, ""),
    "extreme scales": (lambda t: t * np.geomspace(1e-200, 1e200, 30), ""),
}


@pytest.mark.parametrize("case", CASES)
def test_irregular_data_give_the_count_and_a_note(case):
    make, note = CASES[case]
    data = make(simulate_frame())
    before = data.copy()
    selection = fn.select(data)
    assert selection.k == 3 and note in " ".join(selection.notes)
    assert not np.isinf(selection.panel.values).any()
    assert pd.DataFrame(data).equals(pd.DataFrame(before))


@pytest.mark.parametrize(
    "case",
    ["missing values", "empty row", "constant with missing values", "dates", "text"],
)
def test_compare_runs_where_select_does(case):
    make, note = CASES[case]
    table = fn.compare(make(simulate_frame()), ["er", "onatski"])
    assert table["er"].k == table["onatski"].k == 3 and note in " ".join(table.notes)


def test_clean_data_are_unchanged_and_copied():
    data = sum(simulate_components())
    selection = fn.select(data)
    assert selection.panel.notes == () and np.array_equal(selection.panel.values, data)
    assert not np.shares_memory(selection.panel.values, data)


def test_only_missing_values_and_outliers_change():
    table = simulate_frame()
    corrupted = set_entries(mask_entries(table), (7, 8), 9999)
    screened = fn.select(corrupted).panel.to_frame()
    changed = corrupted.isna() | (corrupted == 9999)
    assert screened[~changed].equals(corrupted[~changed])
    assert screened.iloc[7, 8] != 9999


@pytest.mark.parametrize("gaps", ["fill", "listwise", "pairwise"])
def test_each_missing_value_policy(gaps):
    data = mask_entries(simulate_frame(600), 0.03)
    assert (
        fn.select(data, gaps=gaps).k == fn.compare(data, "er", gaps=gaps)["er"].k == 3
    )


def test_listwise_keeps_the_complete_rows():
    data = mask_entries(simulate_frame(600), 0.03)
    assert fn.select(data, gaps="listwise").panel.to_frame().equals(data.dropna())


def test_an_invalid_pairwise_matrix_gets_a_count_and_a_note():
    data = mask_entries(simulate_frame(), 0.3)
    assert np.linalg.eigvalsh(data.corr())[0] < -0.01
    for selection in (
        fn.select(fn.Spectrum.from_covariance(data.corr(), 98)),
        fn.select(data, gaps="pairwise"),
    ):
        assert selection.k == 3 and "not positive semi-definite" in " ".join(
            selection.notes
        )


def test_every_step_can_be_disabled():
    data = (
        set_entries(simulate_frame(), (7, 8), 9999)
        .cumsum()
        .assign(id=range(200), again=lambda t: t.v0)
    )
    selection = fn.select(data, without="all")
    assert selection.panel.to_frame().equals(data.astype(float))


@pytest.mark.parametrize("call", [fn.select, fn.compare, fn.eigenvalue_ratio])
@pytest.mark.parametrize("shape", [lambda m: m, np.tril, lambda m: (4 * m).round(2)])
def test_a_matrix_passed_as_data_is_rejected(call, shape):
    with pytest.raises(ValueError, match="from_covariance"):
        call(shape(simulate_frame().corr().to_numpy()))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (
            lambda: fn.select(set_entries(simulate_frame(), (7, 8), -np.inf)),
            "column v8, row 7 is infinite",
        ),
        (lambda: fn.select(simulate_frame()[:3]), "4 rows"),
        (lambda: fn.select(simulate_frame()[["v0"]]), "1 usable column"),
        (lambda: fn.select(np.ones((20, 5))), "constant"),
        (lambda: fn.select(np.zeros((0, 5))), "rows"),
        (
            lambda: fn.select(mask_entries(simulate_frame(), 0.5), gaps="listwise"),
            "missing",
        ),
        (lambda: fn.select(simulate_frame(), gaps="zero"), "gaps must be one of"),
        (
            lambda: fn.select(simulate_frame(), without="magic"),
            "without must be one of",
        ),
        (lambda: fn.select(np.broadcast_to(1.0, (10**6, 10**6 + 1))), "GB of memory"),
        (
            lambda: fn.Spectrum.from_data(np.broadcast_to(1.0, (10**6, 10**6 + 1))),
            "GB of memory",
        ),
        (lambda: fn.Spectrum.from_data(simulate_frame().assign(city="Oslo")), "city"),
    ],
)
def test_errors_name_the_cause(call, words):
    with pytest.raises(ValueError, match=words):
        call()


def test_a_rating_named_like_an_identifier_is_kept():
    table = simulate_frame().assign(party_id=SHUFFLED % 7)
    assert "party_id" in fn.select(table).panel.columns


def test_pairwise_correlations_exclude_outliers():
    table = set_entries(mask_entries(simulate_frame(), 0.01), np.s_[::25, ::3], 12345)
    selection = fn.select(table, gaps="pairwise")
    assert selection.k == 3 and "v0, v3" in selection.notes[0]


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(list(range(1960, 2020)), name="year"),
        pd.period_range("2000", periods=60, freq="Q"),
        pd.date_range("2000", periods=60, freq="MS").strftime("%Y-%m-%d"),
    ],
)
def test_scores_keep_the_index_of_a_frame_in_time_order(index):
    frame = pd.DataFrame(fn.simulate_panel(60, 10, [20]), index)
    expected = fn.select(frame).factors().scores
    assert expected.index.equals(index)
    pd.testing.assert_frame_equal(fn.select(frame[::-1]).factors().scores, expected)
