"""AnnData, and the other containers that must stay sparse."""

from types import SimpleNamespace

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import factornb as fn
from factornb._utils import memory
from factornb._utils.errors import InputError, LimitError
from factornb.data.conversion import MAX_DISTRIBUTED_SPARSE_COLUMNS
from factornb.numerics.sparse import MAX_DENSE_COLUMNS
from factornb.spectrum import as_spectrum

RNG = np.random.default_rng(0)
COUNTS = RNG.poisson(RNG.lognormal(1, 1, (3, 40))[np.arange(150) % 3])
CELLS = pd.Index([str(2200 - index) for index in range(150)])
GENES = pd.Index(["id", "year", *(f"G{j}" for j in range(38))])


def annotate(matrix, genes=GENES, **layers):
    return SimpleNamespace(X=matrix, obs_names=CELLS, var_names=genes, layers=layers)


def make_dask(matrix):
    return da.from_array(matrix, (50, 25)).map_blocks(sparse.csr_matrix)


@pytest.mark.parametrize(
    "convert",
    [
        np.asarray,
        sparse.csr_matrix,
        sparse.csc_array,
        da.from_array,
        make_dask,
        pd.DataFrame,
    ],
)
def test_storage_of_x(convert):
    panel = fn.read_panel(
        annotate(convert(COUNTS), logarithms=convert(np.log1p(COUNTS)))
    )
    assert_array_equal(panel.values, COUNTS)
    assert panel.rows.equals(CELLS) and list(panel.columns) == list(GENES)
    assert not panel.history


def test_every_entry_point():
    data = annotate(np.log1p(COUNTS), counts=sparse.csr_array(COUNTS))
    selection = fn.select(data, layer="counts")
    assert selection.k == fn.select(COUNTS).k > 0
    factors = selection.factors()
    assert factors.scores.index.equals(CELLS) and factors.loadings.index.equals(GENES)
    assert_allclose(factors.transform(data), factors.scores, atol=1e-6)
    assert (
        fn.compare(data, "er", layer="counts")["er"].k
        == fn.compare(COUNTS, "er")["er"].k
    )
    for convert in fn.Spectrum.from_data, as_spectrum:
        assert_allclose(convert(data).values, convert(data.X).values)


def test_repeated_gene_names():
    data = annotate(COUNTS, pd.Index(["A", "A", *GENES[2:]]))
    factors = fn.select(data).factors()
    assert list(factors.loadings.index[:2]) == ["A", "A.1"]
    assert_allclose(factors.transform(data), factors.scores, atol=1e-6)


def test_no_cell_is_dropped():
    counts = np.vstack([COUNTS[:-1], COUNTS[:-1].sum(0)])
    assert fn.read_panel(annotate(counts)).shape == COUNTS.shape


def test_transpose_and_exclude():
    panel = fn.read_panel(annotate(sparse.csr_array(COUNTS)), True, exclude="2200")
    assert_array_equal(panel.sparse.toarray(), COUNTS[1:].T)
    assert list(panel.rows) == list(GENES)


def test_counts_in_a_layer_are_named_and_not_used():
    data = annotate(np.log1p(COUNTS), scaled=COUNTS / 7, counts=make_dask(COUNTS))
    panel = fn.read_panel(data)
    assert_array_equal(panel.values, data.X)
    assert [(x.code, x.values["layers"]) for x in panel.history] == [
        ("unused_counts", ("counts",))
    ]


@pytest.mark.parametrize(
    ("data", "layer", "cause"),
    [
        (annotate(COUNTS, spliced=COUNTS), "counts", "'spliced'"),
        (annotate(None, spliced=COUNTS), None, "'spliced'"),
        (annotate(COUNTS), "counts", "no layers"),
        (annotate(COUNTS.T), None, "shape"),
        (COUNTS, "counts", "AnnData"),
        (fn.Spectrum([3, 2, 1]), "counts", "AnnData"),
    ],
)
def test_invalid_input(data, layer, cause):
    with pytest.raises(InputError, match=cause):
        fn.select(data, layer=layer)


@pytest.mark.parametrize("meta", [sparse.csr_array((0, 0)), np.empty((0, 0))])
def test_long_dask_array_stays_sparse(meta, monkeypatch):
    assert MAX_DISTRIBUTED_SPARSE_COLUMNS == MAX_DENSE_COLUMNS
    matrix = sparse.random_array((9000, 600), density=0.01, format="csr", rng=0)
    array = da.from_array(matrix, (4000, 400), asarray=False, meta=meta)
    assert (fn.read_panel(array).sparse != matrix).nnz == 0
    monkeypatch.setattr(memory, "MIN_CHECKED_BYTES", 0)
    monkeypatch.setattr(memory, "get_available_memory", lambda: 500_000)
    with pytest.raises(LimitError, match="Dask"):
        fn.read_panel(array)


def test_sparse_pandas_columns():
    frame = pd.DataFrame(COUNTS, "c" + CELLS, GENES).astype(pd.SparseDtype(float, 0))
    panel = fn.read_panel(frame)
    assert_array_equal(panel.sparse.toarray(), COUNTS)
    assert panel.rows.equals(frame.index)
    assert fn.read_panel(frame.astype(pd.SparseDtype(float, np.nan))).sparse is None
