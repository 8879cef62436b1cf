"""Each format and each kind of fault, on small files that the tests write."""

import bz2
import gzip
import io
import lzma
import pickle
import sys
import zipfile
from compression import zstd
from datetime import date

import numpy as np
import pandas as pd
import pytest

from factornb import read_eigenvalues, read_matrix, read_panel
from factornb._utils.errors import LimitError

VALUES = np.random.default_rng(0).standard_normal((24, 3)).round(3)
MONTHS = pd.date_range("2018-01-31", periods=24, freq=pd.offsets.MonthEnd())
FRAME = pd.DataFrame(VALUES, MONTHS.rename("month"), ["output", "prices", "wages"])
TEXT = FRAME.to_csv().encode()


def make_zip(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def write_spss(frame, path, **options):
    pytest.importorskip("pyreadstat").write_sav(frame, str(path), **options)


WRITERS = {
    "csv": lambda path: path.write_bytes(TEXT),
    "csv.gz": lambda path: path.write_bytes(gzip.compress(TEXT)),
    "csv.bz2": lambda path: path.write_bytes(bz2.compress(TEXT)),
    "csv.xz": lambda path: path.write_bytes(lzma.compress(TEXT)),
    "csv.zst": lambda path: path.write_bytes(zstd.compress(TEXT)),
    "zip": lambda path: path.write_bytes(
        make_zip({"d/a.csv": TEXT, "README": "Hello", "__MACOSX/._a": "x"})
    ),
    "xlsx": FRAME.to_excel,
    "parquet": FRAME.to_parquet,
    "flat.parquet": lambda path: FRAME.reset_index().to_parquet(path),
    "text.parquet": lambda path: (
        FRAME.reset_index().astype({"month": str}).to_parquet(path)
    ),
    "dta": FRAME.to_stata,
    "new.dta": lambda path: FRAME.to_stata(path, version=118),
    "sav": lambda path: write_spss(FRAME.reset_index(), path),
}


@pytest.fixture(params=WRITERS)
def saved_path(request, tmp_path):
    path = tmp_path / f"panel.{request.param}"
    WRITERS[request.param](path)
    return path


def assert_rejected(source, *words, read=read_panel, **options):
    with pytest.raises(ValueError) as caught:
        read(source, **options)
    message = str(caught.value)
    assert "\n" not in message and all(word in message for word in words), message


def assert_panel_equal(panel, frame):
    assert list(panel.columns) == list(frame.columns)
    assert list(panel.rows) == list(frame.index)
    np.testing.assert_allclose(panel.values, frame)


def test_every_format_gives_the_same_panel(saved_path):
    assert_panel_equal(read_panel(saved_path), FRAME)
    assert_panel_equal(read_panel(io.BytesIO(saved_path.read_bytes())), FRAME)


def test_every_format_takes_columns_dates_and_codes(saved_path):
    options = {"start": "2018-03", "end": 2018, "missing": VALUES[4, 0]}
    expected = FRAME.loc["2018-03":"2018", ["output", "wages"]].replace(
        VALUES[4, 0], np.nan
    )
    assert_panel_equal(
        read_panel(saved_path, columns=["output", "wages"], **options), expected
    )
    assert_panel_equal(read_panel(saved_path, exclude="prices", **options), expected)
    assert_rejected(
        saved_path, "columns", "'wage'", "Did you mean 'wages'", columns="wage"
    )
    assert_rejected(saved_path, "exclude", "'zzz'", "'prices'", exclude="zzz")


def test_a_truncated_file_is_rejected(saved_path):
    if saved_path.suffix != ".csv":
        saved_path.write_bytes(
            saved_path.read_bytes()[: saved_path.stat().st_size // 2]
        )
        assert_rejected(saved_path, saved_path.name, "Invalid")


def test_open_text_and_misleading_names(tmp_path):
    assert_panel_equal(read_panel(io.StringIO(TEXT.decode())), FRAME)
    for name in "a.xls", "a.csv.gz":
        (tmp_path / name).write_bytes(TEXT)
        assert_panel_equal(read_panel(tmp_path / name), FRAME)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"", "empty"),
        ("a.csv.gz", gzip.compress(b""), "empty"),
        ("a.csv", b"%PDF-1.7\n1 2\n", "PDF"),
        ("a.csv", b"<!DOCTYPE html>\n<p>Not found", "web page"),
        ("a.json", b'[{"a": 1}]', "JSON"),
        ("a.pkl", pickle.dumps([[1, 2]]), "pickle"),
        ("a.parquet", TEXT, "Parquet"),
        ("a.xls", b"\xd0\xcf\x11\xe0" + bytes(600), "Excel"),
        ("a.zip", make_zip({"a.csv": TEXT, "b.csv": TEXT}), "a.csv, b.csv"),
        ("a.ods", make_zip({"mimetype": "x", "content.xml": "y"}), "Invalid Excel"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unsupported_format_is_named(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    assert_rejected(tmp_path / name, name, cause)


def test_what_is_not_a_file(tmp_path):
    assert_rejected(tmp_path / "absent.csv", "absent.csv", "No such file")
    assert_rejected(tmp_path, "directory")
    assert_rejected((tmp_path / "a.csv").as_uri(), "local path")
    assert_rejected(VALUES, "must be a path", read=read_eigenvalues)


def test_a_missing_library_gives_the_install_command(tmp_path, monkeypatch):
    FRAME.to_parquet(tmp_path / "a.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    assert_rejected(tmp_path / "a.parquet", "pip install pyarrow")


def test_contents_too_large_for_memory_are_rejected(saved_path, monkeypatch):
    def reject_allocation(size, what, advice):
        raise LimitError(f"{what} needs {size} bytes. {advice}")

    monkeypatch.setattr("factornb.data.table.check_available_memory", reject_allocation)
    assert_rejected(saved_path, saved_path.name, "bytes", ".npy")


def test_an_option_of_another_format_is_rejected(tmp_path):
    FRAME.to_parquet(tmp_path / "a.parquet")
    assert_rejected(tmp_path / "a.parquet", "separator=';'", "Parquet", separator=";")
    assert_rejected(io.BytesIO(TEXT), "sheet='Data'", "text", sheet="Data")


def test_sheets(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["Prices"]}).to_excel(
            book, sheet_name="Cover", index=False
        )
        FRAME.to_excel(book, sheet_name="Data", startrow=2, startcol=1)
        book.sheets["Data"]["A1"] = "A title"
        (2 * FRAME).to_excel(book, sheet_name="Twice")
    assert_panel_equal(read_panel(path), FRAME)
    assert "'Data'" in read_panel(path).notes[0]
    for sheet in "Twice", 3, "3":
        assert_panel_equal(read_panel(path, sheet=sheet), 2 * FRAME)
    assert_rejected(path, "Did you mean 'Twice'", sheet="Twise")


def test_a_codebook_sheet_is_skipped(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).random((20, 60))).add_prefix("q")
    codebook = pd.DataFrame({"name": frame.columns, "width": 8, "page": range(60)})
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        codebook.to_excel(book, sheet_name="About", index=False)
        frame.to_excel(book, sheet_name="Answers", index=False)
    assert_panel_equal(read_panel(path), frame)


@pytest.mark.parametrize(
    "summarize", [pd.DataFrame.describe, lambda frame: frame.iloc[:, :1]]
)
def test_auxiliary_sheet_is_skipped(tmp_path, summarize):
    frame = pd.DataFrame(np.random.default_rng(0).random((120, 24))).add_prefix("q")
    with pd.ExcelWriter(path := tmp_path / "survey.xlsx") as book:
        summarize(frame).to_excel(book, sheet_name="First")
        frame.to_excel(book, sheet_name="Answers", index=False)
    assert read_panel(path).shape == (120, 24)


def test_opendocument_sheet():
    cell = '<table:table-cell office:value-type="float" office:value="{}"/>'
    rows = "".join(
        f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>"
        for row in VALUES
    )
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f'<table:table table:name="Data">{rows}</table:table>',
    }
    assert np.array_equal(read_panel(io.BytesIO(make_zip(members))).values, VALUES)


def test_npy_is_mapped_and_never_unpickled(tmp_path):
    path = tmp_path / "a.npy"
    np.save(path, VALUES.astype("f4"))
    base = read_panel(path).values
    while not isinstance(base, np.memmap):
        base = base.base
    assert read_panel(path, True).shape == (3, 24)
    assert read_panel(path, exclude=0).columns == (1, 2)
    np.save(tmp_path / "b.npy", VALUES.astype(object))
    assert_rejected(tmp_path / "b.npy", "objects")


def test_labelled_answers_are_numbers_and_declared_codes_are_missing(tmp_path):
    answers = pd.DataFrame({"q1": [1.0, 4, 9], "q2": [2.0, 3, 1]})
    labels = {"q1": {1: "no", 4: "yes", 9: "refused"}}
    write_spss(
        answers,
        tmp_path / "a.sav",
        variable_value_labels=labels,
        missing_ranges={"q1": [9]},
    )
    pytest.importorskip("pyreadstat").write_dta(
        answers.astype(object).replace(9, "a"),
        str(tmp_path / "a.dta"),
        variable_value_labels={"q1": {1: "no", 4: "yes"}},
        missing_user_values={"q1": ["a"]},
    )
    for name in "a.sav", "a.dta":
        assert_panel_equal(read_panel(tmp_path / name), answers.replace(9, np.nan))


def test_transposing_comes_before_choosing():
    text = FRAME.set_axis(MONTHS.strftime("%Y-%m-%d")).T.to_csv()
    panel = read_panel(io.StringIO(text), True, exclude="wages", start=2019)
    assert_panel_equal(panel, FRAME.loc["2019":, :"prices"])


@pytest.mark.parametrize(
    ("end", "rows"),
    [
        ("2018", 12),
        ("2018-06", 6),
        (201806, 6),
        ("2018Q3", 9),
        ("2018-06-29", 5),
        (date(2018, 6, 30), 6),
    ],
)
def test_an_end_includes_its_whole_period(end, rows):
    assert read_panel(io.BytesIO(TEXT), end=end).shape == (rows, 3)


def test_bad_date_ranges():
    assert_rejected(io.BytesIO(TEXT), "start", "'soon'", "2019-06", start="soon")
    assert_rejected(io.BytesIO(TEXT), "end", "'2019-13'", end="2019-13")
    assert_rejected(io.BytesIO(TEXT), "2018-01-31 to 2019-12-31", start=2030)
    assert_rejected(
        io.StringIO(FRAME.to_csv(index=False)), "start=2019", "dates", start=2019
    )


def test_ambiguous_dates_stay_text_until_a_range_needs_them():
    text = "day,a,b\n1/2/2020,1,5\n3/2/2020,2,3\n3/4/2020,4,4\n7/9/2020,3,1\n"
    assert read_panel(io.StringIO(text)).rows[0] == "1/2/2020"
    assert_rejected(io.StringIO(text), "dayfirst", end="2020-02")
    assert read_panel(io.StringIO(text), end="2020-02", dayfirst=True).shape[0] == 2
    assert read_panel(io.StringIO(text), end="2020-02", dayfirst=False).shape[0] == 1


def make_fred_file(top, levels=(1, 2, 6, 24)):
    rows = [f"{3 * t + 3}/1/1959" + f",{x}" * 8 for t, x in enumerate(levels)]
    codes = f"{top},1,2,3,4,5,6,7,0"
    return io.StringIO("\n".join(["sasdate,a,b,c,d,e,f,g,odd", codes, *rows, "," * 8]))


@pytest.mark.parametrize("top", ["Transform:", "factors" + ",0,1" * 4 + "\ntransform"])
def test_fred_codes(top):
    panel = read_panel(make_fred_file(top))
    last = [24, 18, 14, np.log(24), np.log(4), np.log(4 / 3), 1]
    assert list(panel.rows) == list(pd.to_datetime(["1959-09-01", "1959-12-01"]))
    assert np.allclose(panel.values[1], last) and "odd" in panel.notes[-1]
    assert np.allclose(read_panel(make_fred_file(top), start="1959Q4").values, [last])
    assert list(read_panel(make_fred_file(top), columns=["b"]).values[:, 0]) == [
        1,
        4,
        18,
    ]
    assert list(read_panel(make_fred_file(top), transform=False).values[:, 7]) == [
        1,
        2,
        6,
        24,
    ]


def test_fred_values_with_no_logarithm_are_named():
    panel = read_panel(make_fred_file("Transform:", (1, 2, 0, 24)))
    assert "logarithm and became missing: d, e, f" in " ".join(panel.notes)
    assert not np.isinf(panel.values).any()


R = np.array(
    [
        [1, 0.45, 0.3, -0.2],
        [0.45, 1, 0.5, 0.1],
        [0.3, 0.5, 1, 0.25],
        [-0.2, 0.1, 0.25, 1],
    ]
)
PARTS = {
    "full": lambda i, j: True,
    "blank diagonal": lambda i, j: i != j,
    "lower": lambda i, j: i >= j,
    "upper": lambda i, j: i <= j,
    "below": lambda i, j: i > j,
    "above": lambda i, j: i < j,
}


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("labels", ["", "top", "side", "top side"])
@pytest.mark.parametrize("delimiter", [",", "\t", " ", ";"])
def test_matrix_layouts(part, labels, delimiter):
    cells = [
        [f"{R[i, j]:g}".replace("0.", ".") * PARTS[part](i, j) for j in range(4)]
        for i in range(4)
    ]
    if "side" in labels:
        cells = [[name, *row] for name, row in zip("wxyz", cells, strict=True)]
    if "top" in labels:
        cells.insert(0, [""] * ("side" in labels) + [*"wxyz"])
    text = "\n".join(delimiter.join(row).rstrip(delimiter) for row in cells)
    spectrum = read_matrix(
        io.StringIO(text.replace(".", ",") if delimiter == ";" else text), 50
    )
    assert np.allclose(spectrum.matrix, R) and spectrum.n == 50
    assert spectrum.names == (tuple("wxyz") if labels else None)


@pytest.mark.parametrize(
    "text",
    [
        "Table 2. Correlations\nN = 50\n,1,2,3,4\n1. w,-\n"
        "2. x,.45**,-\n3. y,.30*,.50**,-\n4. z,-.20,.10,.25,-\n* p < .05",
        ",w,x,y\nx,.45\ny,.3,.5\nz,-.2,.1,.25",
        pd.DataFrame(R).to_csv(),
        pd.DataFrame(R, [1, 2, 5, 10], [1, 2, 5, 10]).to_csv(),
        pd.DataFrame(R).to_csv() + "Source: a survey, 2020",
        str(R),
        pd.DataFrame(R, [*"wxyz"], [*"wxyz"])[[*"zwyx"]].to_csv(),
        "Variable M SD 1 2 3 4\n1. w 3.1 .9 (.85)\n2. x 2.5 1.2 .45 (.8)\n"
        "3. y 4 1 .3 .5 (.7)\n4. z 3 2 -.2 .1 .25 (.9)",
        pd.DataFrame([*R, [3] * 4, [2] * 4], [*"wxyzM", "SD"], [*"wxyz"]).to_csv(),
        "".join(
            f"{name},Pearson Correlation,{','.join(map(str, row))}\n"
            ",Sig. (2-tailed),.01,.02,.03\n,N,50,50,50,50\n"
            for name, row in zip("wxyz", R, strict=True)
        ),
        pd.DataFrame(R).to_csv(index=False),
        pd.DataFrame(np.tril(R)).to_csv(index=False, header=False),
    ],
)
def test_matrices_as_papers_and_programs_print_them(text):
    assert np.allclose(read_matrix(io.StringIO(text), 50).matrix, R)


@pytest.mark.parametrize("scale", [1e-4, 9])
def test_a_triangle_of_covariances_keeps_its_diagonal(scale):
    S = scale * (np.eye(6) + 0.5)
    text = "\n".join(" ".join(map(str, row[: i + 1])) for i, row in enumerate(S))
    assert np.allclose(read_matrix(io.StringIO(text), 50).matrix, S)


def test_matrices_in_other_formats(tmp_path):
    named = pd.DataFrame(R, [*"wxyz"], [*"wxyz"])
    named.to_excel(tmp_path / "r.xlsx")
    named.to_parquet(tmp_path / "r.parquet")
    np.save(tmp_path / "r.npy", R)
    for path in tmp_path.iterdir():
        assert np.allclose(read_matrix(path, 50).matrix, R)
    part = read_matrix(tmp_path / "r.xlsx", 50, exclude="w")
    assert np.allclose(part.matrix, R[1:, 1:]) and part.names == tuple("xyz")


def test_what_is_not_a_matrix():
    assert_rejected(io.BytesIO(TEXT), "square", read=read_matrix, n=50)
    assert_rejected(io.StringIO("1\n.5 1\n.2 oops 1"), "oops", read=read_matrix, n=50)
    assert_rejected(io.StringIO(".5\n.3 .4"), "diagonal", read=read_matrix, n=50)


@pytest.mark.parametrize(
    "text",
    [
        "4.5\n2\n1\n.5",
        "4.5, 2, 1, .5",
        "4.5 2 1 .5",
        "4,5;2;1;0,5",
        "eigenvalue\n4.5\n2\n1\n0.5",
        "values,4.5,2,1,.5",
        "1,4.5\n2,2\n3,1\n4,.5",
        ",0\n0,4.5\n1,2\n2,1\n3,.5",
        "1 2 3 4\n4.5 2 1 .5",
        "PC1,PC2,PC3,PC4\n4.5,2,1,.5",
        "[1] 4.5 2.0 1.0\n[4] 0.5",
        "[4.5 2.  1.\n 0.5]",
        "array([4.5, 2. , 1. , 0.5])",
        "c(4.5, 2, 1, 0.5)",
        "4.5, 2,\n1, .5",
        "Eigenvalues: 4.5, 2, 1, .5",
        "ans =\n\n 1.0e+01 *\n\n .45\n .2\n .1\n .05",
        "PC1,4.5\nPC2,2\nPC3,1\nPC4,.5\nTotal,8",
        "Eigenvalues 2020\n4.5\n2\n1\n.5\nSurvey of 2019",
        "eigenvalue,remark\n4.5,kept\n2,kept\n1,left\n.5,left",
        "Factor | Eigenvalue Share\n-----+----\nF1 | 4.5 .6\nF2 | 2 .2\nF3 | 1 .1\nF4 | .5 .1",
        "Factor,Eigenvalue,Share\n1,4.5,56%\n2,2,25%\n3,1,13%\n4,.5,6%",
    ],
)
def test_eigenvalue_layouts(text):
    spectrum = read_eigenvalues(io.StringIO(text), 50, 9)
    assert list(spectrum.values) == [4.5, 2, 1, 0.5] and spectrum.size == (50, 9)


def test_what_is_not_a_list_of_eigenvalues():
    assert_rejected(io.BytesIO(TEXT), "one row or one column", read=read_eigenvalues)
    assert_rejected(io.StringIO("4\n2\noops\n1"), "oops", read=read_eigenvalues)
    assert_rejected(io.StringIO("value\nNA\n2\n1"), "'NA'", read=read_eigenvalues)


def test_the_deviations_of_components_are_squared():
    text = "PC1 PC2 PC3\nStandard deviation 2 1.5 .5\nProportion of Variance .6 .35 .05"
    assert list(read_eigenvalues(io.StringIO(text)).values) == [4, 2.25, 0.25]


def test_a_column_of_eigenvalues_with_decimal_commas():
    text = "4,5\n2,25\n0,5"
    assert_rejected(io.StringIO(text), "decimal=','", read=read_eigenvalues)
    assert list(read_eigenvalues(io.StringIO(text), decimal=",").values) == [
        4.5,
        2.25,
        0.5,
    ]


def test_the_column_of_labels_may_be_named_among_the_columns(saved_path):
    assert_panel_equal(
        read_panel(saved_path, columns=["month", "wages"]), FRAME[["wages"]]
    )


@pytest.mark.parametrize("writer", ["to_csv", "to_stata", "to_parquet"])
def test_identifiers_and_split_dates_in_any_format(writer, tmp_path):
    records = {"year": MONTHS.year, "month": MONTHS.month, "id": np.arange(24) * 7 % 31}
    frame = pd.DataFrame(records | {name: x.to_numpy() for name, x in FRAME.items()})
    index = {"write_index" if writer == "to_stata" else "index": False}
    getattr(frame, writer)(tmp_path / "saved", **index)
    panel = read_panel(tmp_path / "saved", start="2018-07")
    assert np.array_equal(panel.values, VALUES[6:]) and "id" in panel.notes[-1]
