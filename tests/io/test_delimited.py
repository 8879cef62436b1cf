"""Text files as people save them: the right values, or a message that names the cause."""

import csv
import io
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from factornb import read_panel
from factornb._utils.errors import InputError
from factornb.data.dates import parse_dates

BODY = "1.5,2,-3\n4,5.25,6\n0.7,-8,9\n"
CLEAN = "a,b,c\n" + BODY
VALUES = [[1.5, 2, -3], [4, 5.25, 6], [0.7, -8, 9]]


def read_bytes(content, **options):
    return read_panel(io.BytesIO(content), **options)


def read_text(text, **options):
    return read_bytes(text.encode(), **options)


def add_labels(corner, labels):
    rows = zip([corner, *labels], CLEAN.splitlines(), strict=True)
    return "".join(f"{label},{row}\n" for label, row in rows)


EQUIVALENT_TEXTS = {
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "padded commas": CLEAN.replace(",", ", "),
    "dashes for units": "a,b,c\n-,-,-\n" + BODY,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "spaces": CLEAN.replace(",", "   "),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "double spacing": CLEAN.replace("\n", "\r\r\n"),
    "announced separator": "sep=:\n" + CLEAN.replace(",", ":"),
    "comments": '# by me, "today\n' + CLEAN.replace("6\n", "6\n# 1,2,3\n"),
    "commented header": "# " + CLEAN.replace(",", " "),
    "title": "Output, by sector, 2020\n\n" + CLEAN,
    "padded title": "Output,,\n,,\n" + CLEAN,
    "settings above": "Year,2020\nWave,3\n\n" + CLEAN,
    "notes": CLEAN + "\nSource: a survey, 2020\nProvisional,,\n",
    "units": "a,b,c\nkg,m,%\n" + BODY,
    "groups": "left,,right\n" + CLEAN,
    "empty line": CLEAN.replace("6\n", "6\n\n,,\n"),
    "empty columns": "".join(f",{x.replace(',', ',,', 1)},\n" for x in CLEAN.split()),
    "trailing separators": "a,b,c\n" + BODY.replace("\n", ",\n"),
    "repeated header": CLEAN.replace("6\n", "6\na,b,c\n"),
    "signs": 'a,b,c\n1.5%,$2,\u22123\n 4 % ,"€5.25",+6\n.7%,($8),9e0\n',
    "row numbers": add_labels("", "012"),
    "short header": add_labels("", "123")[1:],
    "total row": add_labels("city", "xyz") + "Total,6.2,-0.75,12\n",
    "deviations": add_labels("city", "xyz") + "Mean,2,0,4\nSt. Dev.,1,6,6\n",
    "a word for a date": add_labels("t", ["2001Q1", "2001Q2", "2001Q3"])
    + "Moyenne,2,0,4",
    "currencies": "a;b;c\n1,5 zł;2 Kč;-₺3\n4 kr.;5,25 Ft;\uffe56\n0,7;\u200e-8 ₪;9\n",
    "a unit in each cell": "a,b,c\n1.5 kg,2,-3\n4 kg,5.25,6\n0.7kg,-8,9\n",
    "lines in quotes": "".join(f'"{line}"\r\n' for line in CLEAN.split()),
    "years out of order": add_labels("year", [2002, 2001, 2002]),
    "numbered genes": add_labels("gene", [7157, 672, 1956]),
    "GEO": '!Series_title\t"A study"\n!Sample_title\tx\ty\tz\n!Sample_taxid\t9\t9\t9\n'
    + "!Sample_source\tgut\tgut\tgut\n!series_matrix_table_begin\n"
    + add_labels("ID_REF", [789, 123, 456]).replace(",", "\t")
    + "!series_matrix_table_end\n",
}


@pytest.mark.parametrize("case", EQUIVALENT_TEXTS)
def test_a_file_reads_like_the_clean_one(case):
    panel = read_text(EQUIVALENT_TEXTS[case])
    assert panel.columns == ("a", "b", "c")
    assert_array_equal(panel.values, VALUES)


@pytest.mark.parametrize("code", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-32"])
def test_encodings(code):
    panel = read_bytes("café;Größe\n1,5 €;2\xa0000\n3 €;4\n".encode(code))
    assert panel.columns == ("café", "Größe")
    assert_array_equal(panel.values, [[1.5, 2000], [3, 4]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("5.25", "oops"), r"Column b .*line 3 .*'oops'.*missing="),
        (CLEAN.replace("1.5", "oops"), r"Column a .*line 2 .*'oops'"),
        (CLEAN.replace("0.7", "oops"), r"Column a .*line 4 .*'oops'"),
        (CLEAN.replace("5.25,", ""), "Line 3 has 2 cells"),
        (CLEAN.replace("5.25", "5,25"), "Line 3 has 4 cells"),
        ("a,b,c,d\n1,2,3,4\n5,6,7,8\nx,x,1,2\n", "line 4 .*'x'"),
        ("a,b,c\n1.5 kg,1,2\n2.5 g,3,4\n", "'1.5 kg'.*exclude="),
        ("a,b\nAgree,Neutral\nAgree,Agree\n", "three columns must share"),
        (CLEAN + "1,2", "Line 5 has 2 cells"),
        ("a;b\n1,234;5\n2,345;6\n", "'1,234'.*decimal="),
        ('a,b,c\n1,2,x\n3,4,"y\n5,6,z\n', "Line 3 opens a quote"),
        ("a,b\n", "no table of numbers"),
        ("", "empty"),
    ],
)
def test_errors_name_the_cause(text, message):
    with pytest.raises(ValueError, match=message):
        read_text(text)


def test_options_decide_what_the_file_does_not():
    assert read_text("a;b\n1,234;5\n2,345;6\n", decimal=",").values[0, 0] == 1.234
    assert read_text("a;b\n1,234;5.5\n2,345;6\n").values[0, 0] == 1234
    invalid_text = CLEAN.replace("5.25", "oops")
    assert read_text(invalid_text, exclude="b").columns == ("a", "c")
    missing_mask = np.isnan(read_text(invalid_text, missing=["oops", "-8.0"]).values)
    assert np.argwhere(missing_mask).tolist() == [[1, 1], [2, 1]]


ERRORS = [
    "#NAME?",
    "#¡VALOR!",
    "#N/D",
    "Err:502",
    "#N/A Invalid Security",
    ".a",
    "\u2212",
]


@pytest.mark.parametrize("word", ["", "NA", "n/a", ".", "#N/A", "NaN", "null", *ERRORS])
def test_missing_value_words(word):
    assert np.isnan(read_text(CLEAN.replace("4", word)).values[1, 0])


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1251", ("доход", "цена", "занятость")),
        ("gbk", ("收入", "价格", "就业")),
        ("cp1252", ("é 1", "é 2", "é 3")),
        ("cp1252", ("°C", "µg", "m³")),
        ("cp1252", ("Größe", "°C", "µg")),
        ("shift_jis", ("日付", "価格", "データ")),
        ("cp949", ("날짜", "가격", "소득")),
        ("cp1250", ("cena", "płace", "dochód")),
    ],
)
def test_legacy_encodings(encoding, names):
    content = (",".join(names) + "\n" + BODY * 99).encode(encoding)
    assert read_bytes(content).columns == names
    with pytest.raises(InputError, match="encoding"):
        read_bytes(content, encoding="utf-8")


def test_pound_signs_in_a_legacy_encoding():
    panel = read_bytes("a,b\n£1.50,£2.00\n£3.25,£4.00\n".encode("cp1252"))
    assert panel.values.tolist() == [[1.5, 2], [3.25, 4]]


def test_many_symbols_are_decoded_as_utf8():
    assert read_text(
        "a,b\n" + "\u22120.04,\u22121\n" * 9
    ).values.sum() == pytest.approx(-9.36)


def test_headers():
    assert_array_equal(read_text(BODY).values, VALUES)
    assert read_text("1990,1991,1992\n" + BODY).columns == ("1990", "1991", "1992")
    assert read_text("1990,1991,1992\n" + BODY, header=False).shape == (4, 3)
    assert read_text("a,a,a.1\n" + BODY).columns == ("a", "a.2", "a.1")
    assert read_text("1,2,3\n2,2,5\n4,1,3\n").shape == (3, 3)


def test_labels_and_text_are_named():
    panel = read_text(
        "date,a,city,b\nTransform:,5,,2\n1/1/1959,1,Oslo,2\n2/1/1959,3,Lima,4\n",
        transform=False,
    )
    assert list(panel.rows) == [datetime(1959, 1, 1), datetime(1959, 2, 1)]
    assert "date" in panel.notes[0] and "city" in panel.notes[1]


def test_stacked_tables():
    table = add_labels("", [192607, 192608, 192609])
    text = f"Missing data are indicated by -8 or -999.\n\n One\n{table}\n\n Two\n"
    text += table.replace("1.5", "7.5") + "\nCopyright 2021\n"
    first, second = read_text(text), read_text(text, table=2)
    assert (
        list(first.rows)
        == list(second.rows)
        == list(pd.date_range("1926-07", "1926-09", freq="MS"))
    )
    assert (first.values[0, 0], second.values[0, 0]) == (1.5, 7.5)
    assert np.isnan(second.values[2, 1]) and "2 tables" in first.notes[0]
    with pytest.raises(ValueError, match="table must"):
        read_text(text, table=3)


def test_a_sheet():
    rows = [[datetime(2020, month, 1), *row] for month, row in enumerate(VALUES, 1)]
    grid = pd.DataFrame([["Title", None, None, None], [None, 400.0, 410.5, "c"], *rows])
    grid.to_excel(content := io.BytesIO(), header=False, index=False)
    panel = read_bytes(content.getvalue())
    assert panel.columns == ("400", "410.5", "c") and panel.rows[1] == datetime(
        2020, 2, 1
    )
    assert_array_equal(panel.values, VALUES)


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%m/%d/%Y",
        "%d/%m/%Y",
        "%d.%m.%Y",
        "%m/%d/%y",
        "%b %Y",
        "%b-%y",
        "%YM%m",
        "%Y%m",
        "%Y%m%d",
        "%Y:%m",
        "%d%b%Y",
        "%B %d, %Y",
        "%d/%m/%Y %H:%M",
        "%Y/%m/%d",
    ],
)
def test_dates(form):
    dates = pd.date_range("1959", periods=30, freq="MS")
    assert [list(x) for x in parse_dates(dates.strftime(form))] == [list(dates)]


def test_an_ambiguous_day_order_blocks_only_the_dates():
    panel = read_text(add_labels("date", ["1/1/1959", "2/1/1959", "3/1/1959"]))
    assert len(parse_dates(panel.rows)) == 2
    assert parse_dates(panel.rows, dayfirst=True)[0][1].day == 2


LONG = "day,a,b\n" + "".join(f"d{i},{i}.5,{i % 7}\n" for i in range(20_000))


def test_a_large_clean_file_is_not_read_cell_by_cell(monkeypatch):
    monkeypatch.setattr("factornb.data.inference.parse_column", pytest.fail)
    assert_array_equal(read_text(LONG).values[:, 0], np.arange(20_000) + 0.5)


def test_an_irregular_line_late_in_a_large_file_is_seen():
    for ending in [
        "Source: a survey\n",
        "Total,1,2\n",
        "\nMore\nday,a,b\nx,1,2\ny,3,4\n",
    ]:
        assert read_text(LONG + ending).shape == (20_000, 2)
    for ending in ["x,1\ny,1,2\n", "x,1,2,3\n", "x,oops,2\n"]:
        with pytest.raises(ValueError, match="ine 20002"):
            read_text(LONG + ending)


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(st.data())
def test_a_random_table_in_a_random_dialect(data):
    def pick(*choices):
        return data.draw(st.sampled_from(choices))

    rng = np.random.default_rng(data.draw(st.integers(0, 999)))
    n, p = pick(5, 12, 30), pick(2, 3, 9)
    values = (rng.standard_normal((n, p)) * pick(1, 1e4)).round(2)
    values[2:][rng.random((n - 2, p)) < pick(0, 0.15)] = np.nan
    separator, separators, group = pick(*",;\t| "), pick(",.", ".,"), pick("", ",")
    missing_word, unit = pick("NA", "#N/A", "."), pick("", "%")
    spelling = str.maketrans(",.", separators)
    rows = [
        [
            missing_word if np.isnan(x) else f"{x:{group}.2f}{unit}".translate(spelling)
            for x in row
        ]
        for row in values
    ]
    names = [pick("v{}", "année {}", 'a,"{}"').format(j) for j in range(p)]
    label, headed = pick(None, "{}-01-31", "{}Q1", "firm {}"), pick(True, False)
    if label:
        rows = [[label.format(1960 + i), *row] for i, row in enumerate(rows)]
    if headed:
        rows.insert(0, (pick(["when"], [""], []) if label else []) + names)
    rows[3:3] = pick([], [[]])
    rows = (
        pick([], [["A title"], []]) + rows + pick([], [[], ["Source: a survey, 2020"]])
    )
    text = io.StringIO()
    ending, quoting = pick("\n", "\r\n", "\r"), pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    csv.writer(
        text, delimiter=separator, lineterminator=ending, quoting=quoting
    ).writerows(rows)
    content = text.getvalue().encode(pick("utf-8", "utf-8-sig", "cp1252", "utf-16"))
    panel = read_bytes(content)
    assert_allclose(panel.values, values, rtol=1e-14)
    assert not headed or list(panel.columns) == names
    assert not label or str(1959 + n) in str(panel.rows[-1])


IRREGULAR_TEXTS = {
    "title": "Output, by sector\n\n" + LONG,
    "footer": LONG + "\nSource: a survey, 2020\n",
    "comment": LONG.replace("\nd500,", '\n# 1,2,"3\n\n,,\nd500,'),
    "repeated header": LONG.replace("\nd500,", "\nday,a,b\nd500,"),
    "decimal commas": LONG.replace(",", ";").replace(".", ","),
    "missing-value words": LONG.replace(",3\n", ",n/A\n").replace(",4\n", ",\n"),
    "quoted label": LONG.replace("d700,700.5,0", '"Oslo, Norway",700.5,'),
    "label spelt NA": LONG.replace("d9000,", "NA,"),
    "late per cent": LONG.replace("9000.5", "9000.5%"),
    "trailing separators": LONG.replace("\n", ",\r\n"),
    "carriage returns": LONG.replace("\n", "\r"),
    "spaces": LONG.replace(",", "  "),
    "second table": LONG + "\nRevised\n" + LONG,
}


@pytest.mark.parametrize("case", IRREGULAR_TEXTS)
def test_a_large_irregular_file(case):
    panel = read_text(IRREGULAR_TEXTS[case])
    assert_array_equal(panel.values[:, 0], np.arange(20_000) + 0.5)
    assert panel.columns == ("a", "b") and not panel.rows.hasnans


@pytest.mark.parametrize("row", ["x,1", "x,1,2,3", "x,oops,2", '"x,y",1'])
def test_a_bad_row_deep_in_a_large_file_is_named(row):
    with pytest.raises(ValueError, match="ine 9002"):
        read_text(LONG.replace("d9000,9000.5,5", row))


def test_a_label_over_two_lines_in_a_large_file():
    panel = read_text(LONG.replace("d9000,", '"two\nlines",'))
    assert panel.rows[9000] == "two\nlines" and panel.values[9000, 0] == 9000.5


@pytest.mark.parametrize("text", ['a,b\n"1,234",5\n7,8\n', "a b\n1,234 5\n7 8\n"])
def test_a_lone_comma_is_not_presumed_to_mark_thousands(text):
    with pytest.raises(ValueError, match="decimal="):
        read_text(text)
    assert read_text(text.replace("8", "8.5")).values[0, 0] == 1234
    assert read_text(text.replace("7", '"0,5"')).values[0, 0] == 1.234


@pytest.mark.parametrize("name", ["id", "Respondent ID", "caseid", "subject"])
def test_identifiers_label_the_rows(name):
    panel = read_text(add_labels(name, [907, 112, 530]))
    assert list(panel.rows) == [907, 112, 530]
    assert_array_equal(panel.values, VALUES)
    assert read_text(add_labels("paid", [907, 112, 530])).shape == (3, 4)


@pytest.mark.parametrize(
    ("corner", "labels", "excluded"),
    [
        ("year,month", ["1999,11", "1999,12", "2000,1"], "month"),
        ("series,country", ["GDP,Peru", "GDP,Chad", "GDP,Fiji"], "series"),
        (
            "StartDate,Progress,ResponseId",
            ["2020-01-01,100,R_a", "2020-01-02,40,R_b", "2020-01-03,90,R_c"],
            "Progress",
        ),
    ],
)
def test_records_beside_the_variables_are_excluded(corner, labels, excluded):
    panel = read_text(add_labels(corner, labels))
    assert_array_equal(panel.values, VALUES)
    assert any(excluded in str(note.columns) for note in panel.history)


def test_a_last_row_called_max_is_data():
    assert_array_equal(
        read_text(add_labels("name", ["Ann", "Bo", "Max"])).values, VALUES
    )
    summaries = add_labels("name", "xyz") + "Min,0.7,-8,-3\nMax,4,5.25,9\n"
    assert_array_equal(read_text(summaries).values, VALUES)


def test_flags_do_not_turn_tabs_into_spaces():
    panel = read_text("geo\ta\tb\nAT\t1.5 \t2.5 p\nBE\t3.5 \t4.5 p\n")
    assert panel.values.tolist() == [[1.5, 2.5], [3.5, 4.5]]


def test_a_long_preamble_is_counted_and_leaves_spaced_rows_whole():
    panel = read_text("One\nTwo\nThree\nFour\nFive\n" + CLEAN.replace(",", " "))
    assert_array_equal(panel.values, VALUES)
    assert panel.notes == ("Skipped 5 lines above the header.",)


def test_a_triangle_names_the_right_call():
    with pytest.raises(ValueError, match="read_matrix"):
        read_text("1\n.5,1\n.3,.2,1\n")


@pytest.mark.parametrize(
    "label",
    ["1990-01-01 00:00:00+09:00", "1990/01/01 11:30:00 PM GMT+1", "1990 [YR1990]"],
)
def test_a_label_keeps_the_date_that_is_written(label):
    assert str(parse_dates(pd.Index([label]))[0][0].date()) == "1990-01-01"


def test_abbreviated_numbers_and_the_accountants_zero():
    panel = read_text("a,b\n1.25M,$2.50\n300.10K, $-   \n")
    assert panel.values.tolist() == [[1_250_000, 2.5], [300_100, 0]]


@pytest.mark.parametrize(
    "text",
    [
        str(VALUES),
        str(np.array(VALUES)),
        repr(np.array(VALUES)),
        "X = [1.5 2 -3; 4 5.25 6;\n0.7, -8, 9];\n",
    ],
)
def test_a_pasted_array(text):
    assert_array_equal(read_text(text).values, VALUES)


def test_eurostat_flags():
    header = "unit,geo\\TIME_PERIOD\t2001 \t2002 \t2003 \n"
    panel = read_text(header + "PC,AT\t1.5 \t2 ep\t: \nPC,BE\t: c\t4 b\t3.5 p")
    assert_array_equal(panel.values, [[1.5, 2, np.nan], [np.nan, 4, 3.5]])
    assert panel.columns == ("2001", "2002", "2003") and "flags" in panel.notes[0]


ANSWERS = np.random.default_rng(0).integers(1, 6, (30, 5))


def format_lines(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    "labels", [{1: "1 - Never", 5: "5 - Always"}, {i: f"{i} (so)" for i in range(6)}]
)
def test_labelled_answers(labels):
    names = tuple(f"{j} - Question" for j in range(5))
    panel = read_text(
        format_lines([names, *([labels.get(x, x) for x in r] for r in ANSWERS)])
    )
    assert panel.columns == names
    assert_array_equal(panel.values, ANSWERS)


@pytest.mark.parametrize("first", [0, 1])
def test_questions_named_by_their_numbers(first):
    panel = read_text(format_lines([range(first, first + 5), *ANSWERS]))
    assert_array_equal(panel.values, ANSWERS)


def test_a_row_of_totals_needs_no_label():
    panel = read_text(format_lines(["abcde", *ANSWERS, ANSWERS.sum(axis=0)]))
    assert_array_equal(panel.values, ANSWERS)
    assert panel.history[0].code == "summary_rows"
