"""Matrix Market, sparse .npz and 10x directories."""

import gzip
import json
from io import BytesIO

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.io import mmwrite

import factornb as fn
from factornb._utils.errors import InputError, LimitError
from factornb._utils.files import write_atomically
from factornb.cli.main import main
from factornb.data.storage import SparseMatrix

COUNTS = np.random.default_rng(0).poisson(1.0, (40, 12))
GENES = ["NA", "MARCH1", "id", *(f"G{j}" for j in range(9))]
BARCODES = [f"cell{index}-1" for index in range(40)]
BANNER = b"%%MatrixMarket matrix coordinate integer general\n"


def encode_matrix(matrix):
    mmwrite(stream := BytesIO(), matrix, comment="three word comment")
    return stream.getvalue()


def write_tenx(
    directory, prefix="", suffix="", stem="features", counts=COUNTS, types=None
):
    types = types or ["Gene Expression"] * len(GENES)
    rows = zip(range(len(GENES)), GENES, types, strict=True)
    width = 3 if stem == "features" else 2
    contents = {
        "matrix.mtx": encode_matrix(sparse.coo_array(counts.T)),
        f"{stem}.tsv": "\n".join("\t".join(map(str, x[:width])) for x in rows).encode(),
        "barcodes.tsv": "\n".join(BARCODES[: max(counts.shape)]).encode(),
    }
    for name, content in contents.items():
        path = directory / f"{prefix}{name}{suffix}"
        path.write_bytes(gzip.compress(content) if suffix else content)
    return directory / f"{prefix}matrix.mtx{suffix}"


def get_codes(panel):
    return [note.code for note in panel.history]


@pytest.mark.parametrize("name", ["a.mtx", "a.mtx.gz", "a.txt"])
@pytest.mark.parametrize("convert", [np.asarray, sparse.coo_array])
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_matrix_market(tmp_path, name, convert, compress):
    (tmp_path / name).write_bytes(compress(encode_matrix(convert(COUNTS))))
    panel = fn.read_panel(tmp_path / name)
    assert_array_equal(panel.values, COUNTS)
    assert (panel.sparse is None) == (convert is np.asarray)


@pytest.mark.parametrize(
    "content",
    [
        BANNER + b"2 2 2\n1 1 1e+05\n2 1 2.5",
        BANNER + b"\n%a, b\n\n2 2 2\n1\t1\t100000\n\n2 1 2.5  ",
        b"\xef\xbb\xbf"
        + (BANNER + b"2 2 2\n1 1 1e5\n2 1 2.5\n").replace(b"\n", b"\r\n"),
        BANNER.upper()[1:] + b"2 2 3\n1 1 1e5\n2 1 2\n2 1 0.5\n",
    ],
)
def test_spellings_of_matrix_market(content):
    assert_array_equal(fn.read_panel(BytesIO(content)).values, [[1e5, 0], [2.5, 0]])


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"2 2 2\n1 1 1\n",
        b"2 2 1\n1 1 1\n2 2 1\n",
        b"2 2 1\n3 1 1\n",
        b"2 2 1\n0 1 1\n",
        b"2 2 1\n1 1 2,5\n",
        b"2 2 1\n1 1 2\0",
        b"0 0 0\n",
        b"-2 2 0\n",
    ],
)
def test_invalid_matrix_market(body):
    with pytest.raises(InputError):
        fn.read_panel(BytesIO(BANNER + body))


@pytest.mark.parametrize(
    "content",
    [
        BANNER + b"1000000000000 5 1\n1 1 1\n",
        BANNER + b"5 5 1000000000000000\n1 1 1\n",
        BANNER.replace(b"coordinate", b"array") + b"10000000 10000000\n1\n",
    ],
)
def test_oversized_header(content):
    with pytest.raises(LimitError):
        fn.read_panel(BytesIO(content))


def test_triplets_without_a_banner_are_not_a_table(tmp_path):
    (path := tmp_path / "a.mtx.gz").write_bytes(gzip.compress(b"2 2 2\n1 1 1\n2 2 1\n"))
    with pytest.raises(InputError, match="Matrix Market"):
        fn.read_panel(path)


def test_a_sparse_covariance_file_needs_its_sample_size(tmp_path):
    matrix = np.corrcoef(COUNTS.T)
    (path := tmp_path / "a.mtx").write_bytes(encode_matrix(sparse.coo_array(matrix)))
    assert fn.read_matrix(path, 40).values == pytest.approx(
        np.linalg.eigvalsh(matrix)[::-1]
    )


@pytest.mark.parametrize("sparse_format", ["csr", "csc", "coo", "bsr", "dia"])
def test_sparse_npz(tmp_path, sparse_format):
    sparse.save_npz(
        tmp_path / "a.npz", sparse.coo_array(COUNTS).asformat(sparse_format)
    )
    assert_array_equal(fn.read_panel(tmp_path / "a.npz").sparse.toarray(), COUNTS)


@pytest.mark.parametrize("change", [{"indices": [7]}, {"data": np.array([1], object)}])
def test_invalid_npz(tmp_path, change):
    members = dict(format="csr", shape=(1, 2), data=[1], indices=[0], indptr=[0, 1])
    np.savez(tmp_path / "a.npz", **members | change)
    with pytest.raises(InputError):
        fn.read_panel(tmp_path / "a.npz")


def test_options_keep_a_matrix_sparse(tmp_path, monkeypatch):
    monkeypatch.setattr(SparseMatrix, "read", None)
    sparse.save_npz(path := tmp_path / "a.npz", sparse.csr_array(COUNTS.T))
    panel = fn.read_panel(path, transpose=True, columns="1:5", exclude=2)
    assert_array_equal(panel.sparse.toarray(), COUNTS[:, [1, 3, 4, 5]])


def test_hdf5_names_its_loader(tmp_path):
    (tmp_path / "a.h5ad").write_bytes(b"\x89HDF\r\n\x1a\n")
    with pytest.raises(InputError, match="read_h5ad"):
        fn.select(tmp_path / "a.h5ad", layer="counts")


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize("counts", [COUNTS, COUNTS[:12]], ids=["tall", "square"])
@pytest.mark.parametrize(
    "names", [("", "", "genes"), ("", ".gz", "features"), ("GSM1_a.", ".gz", "genes")]
)
def test_tenx(tmp_path, names, counts, transpose):
    for source in tmp_path, write_tenx(tmp_path, *names, counts=counts):
        panel = fn.read_panel(source, transpose)
        assert_array_equal(panel.sparse.toarray(), counts)
        assert list(panel.rows) == BARCODES[: len(counts)]
        assert list(panel.columns) == GENES and get_codes(panel) == ["tenx"]


def test_tenx_that_is_already_cells_by_genes(tmp_path):
    write_tenx(tmp_path, counts=COUNTS.T)
    assert_array_equal(fn.read_panel(tmp_path).values, COUNTS)


def test_tenx_feature_types(tmp_path):
    write_tenx(tmp_path, types=["Antibody Capture"] * 2 + ["Gene\xa0expression "] * 10)
    panel = fn.read_panel(tmp_path, exclude="G*")
    assert_array_equal(panel.sparse.toarray(), COUNTS[:, [2]])
    assert panel.history[1].code == "feature_types"
    assert panel.history[1].columns == ("NA", "MARCH1")


def test_tenx_errors(tmp_path):
    path = write_tenx(tmp_path)
    (tmp_path / "features.tsv").write_text("ENSG1,LYZ\n" * 12)
    with pytest.raises(InputError, match="tabs"):
        fn.read_panel(tmp_path)
    (tmp_path / "barcodes.tsv").write_text("a\nb\n")
    with pytest.raises(InputError, match=r"barcodes\.tsv has 2"):
        fn.read_panel(tmp_path)
    (tmp_path / "barcodes.tsv").unlink()
    with pytest.raises(InputError, match="no barcodes"):
        fn.read_panel(tmp_path)
    assert get_codes(fn.read_panel(path)) == ["tenx_incomplete"]
    other_path = write_tenx(tmp_path, "b_")
    with pytest.raises(InputError, match="2 matrices"):
        fn.read_panel(tmp_path)
    assert fn.read_panel(other_path).shape == COUNTS.shape


def test_tenx_files_are_not_overwritten(tmp_path):
    fn.read_panel(write_tenx(tmp_path))
    for path in tmp_path.iterdir():
        with pytest.raises(InputError):
            write_atomically(path, b"")


def test_command(tmp_path, capsys):
    write_tenx(tmp_path)
    sparse.save_npz(tmp_path / "a.npz", sparse.csr_array(COUNTS.T))
    (tmp_path / "a.mtx").write_bytes(encode_matrix(sparse.coo_array(COUNTS)))
    expected = fn.select(COUNTS).to_dict()
    for name, *flags in [""], ["a.npz", "--transpose"], ["a.mtx"]:
        assert main([str(tmp_path / name), "--json", *flags]) == 0
        actual = json.loads(capsys.readouterr().out)
        assert all(actual[key] == expected[key] for key in ("k", "rows", "columns"))
