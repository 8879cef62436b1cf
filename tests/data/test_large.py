"""Panels on disk or on Dask give the results of the same values in memory."""

import tracemalloc

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose

import factornb as fn
from factornb.data.blocks import sample_rows
from factornb.data.panel import Panel
from factornb.io import parquet as parquet_reader

N, P = 90_000, 50


@pytest.fixture(scope="module")
def clean():
    return fn.simulate_panel(N, P, [30, 10, 5]) + 1e4


@pytest.fixture(scope="module")
def contaminated(clean):
    values = np.column_stack([np.arange(N), clean, clean[:, 0], np.ones(N)])
    values[::97, 5], values[40_000, 7], values[70_000, 1:] = np.nan, 1e9, np.nan
    return values


def make_frame(values):
    return pd.DataFrame(values).rename(columns=str)


def store_npy(values, directory):
    np.save(directory / "panel.npy", values)
    return fn.read_panel(directory / "panel.npy")


def store_parquet(values, directory):
    make_frame(values).to_parquet(directory / "panel.parquet", row_group_size=25_000)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parquet_reader, "MAX_LOADED_ENTRIES", 0)
        patch.setattr(parquet_reader, "WINDOW_BYTES", 2**22)
        return fn.read_panel(directory / "panel.parquet")


def store_dask_array(values, _):
    return da.from_array(values, chunks=(17_001, 20))


def store_dask_frame(values, _):
    return dd.from_pandas(make_frame(values), npartitions=7)


for_each_storage = pytest.mark.parametrize(
    "store", [store_npy, store_parquet, store_dask_array, store_dask_frame]
)


def assert_same_selection(actual, expected):
    assert (actual.k, actual.plausible) == (3, expected.plausible)
    assert_allclose(actual.spectrum.values, expected.spectrum.values, rtol=1e-8)
    assert actual.notes == expected.notes


@for_each_storage
def test_spectrum_and_rules(store, clean, tmp_path):
    data, expected = store(clean, tmp_path), np.linalg.eigvalsh(np.cov(clean.T))[::-1]
    assert_allclose(fn.Spectrum.from_data(data).values, expected, rtol=1e-9)
    assert {actual.k for actual in fn.compare(data, ["icp2", "onatski"]).values()} == {
        3
    }


@for_each_storage
def test_contaminated_data_and_scores(store, contaminated, tmp_path):
    actual, expected = fn.select(store(contaminated, tmp_path)), fn.select(contaminated)
    assert_same_selection(actual, expected)
    assert_allclose(actual.factors().scores, expected.factors().scores, atol=1e-7)


@for_each_storage
def test_random_walks(store, clean, tmp_path):
    levels = (clean - 1e4).cumsum(0)
    assert_same_selection(fn.select(store(levels, tmp_path)), fn.select(levels))


@for_each_storage
def test_an_infinite_entry_is_named(store, clean, tmp_path):
    values = clean.copy()
    values[80_000, 3] = np.inf
    for call in fn.select, fn.Spectrum.from_data:
        with pytest.raises(ValueError, match="column 3, row 80000 is infinite"):
            call(store(values, tmp_path))


@pytest.mark.filterwarnings("error:Sending large graph")
def test_data_that_only_the_workers_hold():
    def draw_chunk(block_id):  # Local, so that it is pickled by value
        """Three factors, with a missing value in every fourth row of one column."""
        loadings = np.random.default_rng(0).standard_normal((3, 6))
        rng = np.random.default_rng([1, block_id[0]])
        rows = rng.standard_normal((500_000, 3)) @ np.repeat(loadings, 3, axis=1)
        rows += rng.standard_normal(rows.shape)
        rows[::4, 0] = np.nan
        return rows

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster):
        chunks, meta = ((500_000,) * 4, (18,)), np.empty((0, 0))
        array = da.map_blocks(draw_chunk, chunks=chunks, meta=meta).persist()
        tracemalloc.start()
        try:
            selection = fn.select(array, gaps="listwise")
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert selection.k == 3 and selection.panel.shape == (1_500_000, 18)
    assert peak < array.nbytes / 2


@pytest.mark.filterwarnings(
    "ignore:Sending large graph"
)  # `from_array` embeds the data
def test_two_worker_processes(contaminated, clean):
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        array = da.from_array(contaminated, chunks=(20_000, -1)).persist()
        assert_same_selection(fn.select(array), fn.select(contaminated))
        spectrum = fn.Spectrum.from_data(store_dask_frame(clean, None).persist())
        assert_allclose(spectrum.values, fn.Spectrum.from_data(clean).values, rtol=1e-8)
        task_counts = client.run(lambda dask_worker: dask_worker.state.executed_count)
        assert len(task_counts) == 2 and min(task_counts.values()) > 0


def test_a_mapped_file_is_never_copied(tmp_path):
    values = (fn.simulate_panel(400_000, 50, [30, 10, 5]) + 1e3).astype("float32")
    values[::1000, 0] = np.nan
    panel = store_npy(values, tmp_path)
    tracemalloc.start()
    actual, peak = fn.select(panel), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert actual.k == 3 and peak < values.nbytes


def test_a_file_that_changed_is_rejected(clean, tmp_path):
    panel = store_parquet(clean, tmp_path)
    make_frame(clean[:10]).to_parquet(tmp_path / "panel.parquet")
    with pytest.raises(ValueError, match="has changed"):
        fn.select(panel)


@pytest.mark.parametrize(
    ("store", "observed_rows"),
    [(np.asarray, slice(N // 2, N)), (da.from_array, slice(2000, 5000))],
)
def test_series_that_whole_blocks_lack(store, observed_rows, clean):
    values = np.full_like(clean, np.nan)
    values[:, 12:], values[observed_rows] = clean[:, 12:], clean[observed_rows]
    assert fn.select(store(values)).k == 3


def test_a_rare_indicator_that_the_sample_misses(clean):
    rare = np.isin(range(N), [2500, 3000, 77_000])
    values = np.column_stack([clean, rare])
    sample = sample_rows(
        Panel(values, range(N), range(P + 1)), values.min(0), values.max(0)
    )
    assert sample[:, -1].any() and len(sample) < N / 2
    assert fn.select(values).k == 3
