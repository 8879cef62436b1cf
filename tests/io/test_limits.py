"""Oversized and corrupt files raise the package's own errors, and no input is overwritten."""

import bz2
import gzip
from contextlib import suppress
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import openpyxl
import pytest

from factornb import read_eigenvalues, read_matrix, read_panel
from factornb._utils.errors import InputError, LimitError, SourceNotFoundError
from factornb._utils.files import write_atomically

TEXT = b"date,a,b,c\n2020-01-31,1.5,2,-3\n2020-02-29,4,5.25,6\n2020-03-31,0.7,-8,9\n"


@pytest.mark.parametrize(
    "make_content",
    [
        lambda: b"1.5," * 5_000_000,
        lambda: b"1," * 500_001,
        lambda: TEXT + b"words\n" * 50_001,
        lambda: TEXT + b'x,"1,2,3\n' * 200_002,
        lambda: gzip.compress(bytes(2**24)) * 64,
        lambda: bz2.compress(b"1,2\n" * 2**18) * 1024,
    ],
    ids=["line", "columns", "prose", "quotes", "gzip", "bz2"],
)
def test_text_beyond_a_limit(make_content):
    with pytest.raises(LimitError):
        read_panel(BytesIO(make_content()))


def test_inch_marks_are_not_limited():
    panel = read_panel(BytesIO(b"disk,a,b\n" + b'5" disk,2,3\n' * 200_002))
    assert panel.shape == (200_002, 2)


def test_stray_quote_does_not_hide_a_short_row():
    content = b'disk,a,b\n"x, y",1,2\n5" disk,2,3\n' + b'"x, y",4,5\n' * 5000
    assert read_panel(BytesIO(content)).values.sum() == 45_008
    with pytest.raises(InputError, match="Line 5004"):
        read_panel(BytesIO(content + b'"x, y, z",4\n' + b"x,4,5\n" * 5000))


def test_zip_bomb(monkeypatch):
    monkeypatch.setattr("factornb.io.sources.MAX_UNCHECKED_BYTES", 2**20)
    with ZipFile(content := BytesIO(), "w", ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", bytes(2**22))
    with pytest.raises(LimitError):
        read_panel(BytesIO(content.getvalue()))


@pytest.mark.parametrize("cell", ["XFD1048576", "CU1000000"])
@pytest.mark.parametrize("value", ["note", 1])
def test_distant_cell(cell, value):
    workbook = openpyxl.Workbook()
    workbook.active.append([1, 2])
    workbook.active[cell] = value
    workbook.save(content := BytesIO())
    with pytest.raises(LimitError):
        read_panel(BytesIO(content.getvalue()))


@pytest.mark.parametrize(
    "filler", [" ", "x", "1", '""', "-", "é", "(", "[", "1.", "\t"]
)
@pytest.mark.parametrize("read", [read_panel, read_eigenvalues])
def test_long_line_terminates(filler, read):
    """Quadratic parsing of this line would take hours."""
    with suppress(ValueError):
        read(BytesIO(f"title {filler * 200_000}!\n".encode() + TEXT))


SEEDS = [
    TEXT,
    TEXT.replace(b",", b";").replace(b".", b","),
    TEXT.replace(b",", b"  "),
    b'Title\n\n,a,b\n"x, y",1,2\n"z\nz",3,4\nTotal,4,6\n\nNext\n,a,b\nx,1,2\ny,5%,$6\n',
    b"sasdate,a,b\nTransform:,5,2\n1/1/59,1,2\n2/1/59,3,4\n3/1/59,5,6\n",
    b"year,series,value\n2001,a,1\n2001,b,2\n2002,a,3\n2002,b,4\n",
    b"year,month,id,x\n2001,1,7,1\n2001,2,9,2\n2001,3,8,3\n",
    b",w,x,y\nw,1\nx,.45,1\ny,.3,.5,1\n",
    b"Factor Eigenvalue\n1 4.5\n2 2\n3 .5\n",
]
TOKENS = [
    *(bytes([byte]) for byte in b'\n\r\t ,;|"#.-:/%()[]e019\0\xe9\xff'),
    *(
        b"NA",
        b"inf",
        b"1e999",
        b"9" * 30,
        b"Total",
        b"2020Q1",
        b"Jan 20",
        b"true",
        b"\n\n",
    ),
]


@pytest.mark.parametrize("seed", range(len(SEEDS)))
def test_mutated_text_raises_only_input_errors(seed):
    rng = np.random.default_rng(seed)
    for _ in range(100):
        content = SEEDS[seed]
        for _ in range(rng.integers(1, 5)):
            start = rng.integers(len(content) + 1)
            stop = start + rng.choice([0, 1, 4, 30])
            content = (
                content[:start] + TOKENS[rng.integers(len(TOKENS))] + content[stop:]
            )
        with suppress(InputError):
            panel = read_panel(BytesIO(content))
            assert panel.values.shape == panel.shape
        with suppress(InputError):
            read_matrix(BytesIO(content), 50)
        with suppress(InputError):
            read_eigenvalues(BytesIO(content))


def test_missing_file_is_a_file_not_found_error(tmp_path):
    with pytest.raises(SourceNotFoundError):
        read_panel(tmp_path / "absent.csv")


@pytest.mark.parametrize("as_stream", [False, True])
@pytest.mark.parametrize("read", [read_panel, read_eigenvalues])
def test_input_file_is_protected(tmp_path, read, as_stream):
    (path := tmp_path / "input.csv").write_text("value\n3\n2\n1\n")
    with path.open() as stream:
        read(stream if as_stream else path)
    with pytest.raises(InputError, match="input file"):
        write_atomically(path, b"")


def test_distant_opendocument_cell():
    cell = '<table:table-cell office:value-type="float" office:value="1"/>'
    rows = (
        f"<table:table-row>{cell}</table:table-row>"
        '<table:table-row table:number-rows-repeated="1000000"/><table:table-row>'
        f'<table:table-cell table:number-columns-repeated="95"/>{cell}</table:table-row>'
    )
    with ZipFile(content := BytesIO(), "w") as archive:
        archive.writestr("content.xml", f"<table:table>{rows}</table:table>")
    with pytest.raises(LimitError, match="1,000,002 rows and 96 columns"):
        read_panel(BytesIO(content.getvalue()))
