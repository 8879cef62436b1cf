"""Screening, and the preprocessor's contract on every kind of storage."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array, random_array

from factornb._utils.errors import InputError, ParameterError
from factornb.data.conversion import as_panel
from factornb.data.storage import is_in_memory
from factornb.designs.simulate import simulate_panel
from factornb.preprocessing.pipeline import STEPS, Preprocessor, resolve_steps
from factornb.selection.api import select


@pytest.fixture
def frame(simulate):
    frame = pd.DataFrame(100 * np.exp(0.02 * simulate().cumsum(0))).add_prefix("v")
    frame.loc[10:20, "v3"] = -99
    return frame.assign(flat=1.0, again=frame.v0)


def test_resolve_steps():
    assert resolve_steps(()) == set(STEPS) and resolve_steps("all") == set()
    assert set(STEPS) - resolve_steps("wild_cells") == {"wild_cells", "missing_codes"}
    for invalid in "typo", 3:
        with pytest.raises(ParameterError):
            resolve_steps(invalid)


def test_clean_data_are_not_copied(simulate, preprocess):
    values = simulate()
    panel = preprocess(values)
    assert panel.history == () and np.shares_memory(panel.values, values)


@pytest.mark.parametrize("container", [np.array, csr_array])
@pytest.mark.parametrize("rule", [None, "er"])
def test_selection_does_not_change_with_its_input(rule, container):
    values = simulate_panel(200, 30, [30, 20])
    data = container(values)
    selection = select(data, rule)
    np.asarray(data.data)[:] = 0
    assert_allclose(selection.factors().scores, select(values).factors().scores)


def test_transform_repeats_the_fit_and_matches_columns_by_name(frame):
    preprocessor = Preprocessor()
    expected = preprocessor.fit_transform(as_panel(frame))
    state = pickle.dumps(preprocessor)
    new_rows = frame.iloc[5:30, ::-1].drop(columns="flat").assign(unknown=0.0)
    actual = pickle.loads(state).transform(as_panel(new_rows))
    assert actual.columns == expected.columns and list(actual.rows) == list(
        range(5, 30)
    )
    assert np.isnan(actual.values[0]).all()
    assert_array_equal(actual.values[1:], expected.values[5:29])
    unnamed = preprocessor.transform(as_panel(frame.to_numpy()))
    assert_array_equal(unnamed.values[1:], expected.values)
    assert pickle.dumps(preprocessor) == state


def test_transform_rejects_invalid_rows(frame):
    preprocessor = Preprocessor()
    preprocessor.fit_transform(as_panel(frame))
    for invalid, cause in (
        (frame.drop(columns="v7"), "v7"),
        (frame.to_numpy()[:, 1:], "32 columns"),
        (frame.assign(v2=np.inf), "v2"),
    ):
        with pytest.raises(InputError, match=cause):
            preprocessor.transform(as_panel(invalid))


def test_listwise_deletion_follows_differencing(simulate):
    changes = simulate()
    levels = changes.cumsum(0)
    levels[50, 0] = np.nan
    panel = Preprocessor(listwise=True).fit_transform(as_panel(levels))
    assert_allclose(panel.values, np.delete(changes, [0, 50, 51], axis=0), atol=1e-9)


def test_row_that_only_a_constant_column_fills_is_empty(simulate, preprocess):
    values = simulate()
    values[7], values[:, 0], values[2:, 1] = np.nan, 5, np.nan
    assert_array_equal(preprocess(values).values, np.delete(values, 7, axis=0)[:, 2:])


def test_row_numbers_are_dropped(simulate, preprocess, rng):
    values = simulate()
    numbers = (
        np.linspace(9, 1, 200),
        rng.permutation(200),
        rng.integers(1, 99, 200).cumsum(),
    )
    assert_array_equal(preprocess(np.column_stack([*numbers, values])).values, values)


def test_ranks_and_rising_levels_are_not_row_numbers(simulate, preprocess, rng):
    population = rng.integers(1, 99, 200).cumsum()
    assert preprocess(simulate().argsort(0).argsort(0)).shape[1] == 30
    assert (
        preprocess(np.column_stack([population, simulate().cumsum(0)])).shape[1] == 31
    )


def test_repeated_rows_are_dropped_unless_discrete(
    simulate, simulate_ratings, preprocess
):
    values, ratings = simulate(), np.tile(simulate_ratings(5), (2, 1))
    assert_array_equal(preprocess(np.vstack([values, values[:9]])).values, values)
    assert_array_equal(preprocess(ratings).values, ratings)


@pytest.mark.parametrize("is_cumulated", [False, True])
def test_disk_and_dask_match_memory(is_cumulated, preprocess, tmp_path):
    changes = simulate_panel(90_000, 50, [30, 10])
    values = changes.cumsum(0) if is_cumulated else changes.copy()
    values[:30_000, 1], values[::97, 2], values[40_000, 3] = 0, -99999, 1.5e9
    values = np.column_stack([values, values[:, 9], values[:, 10:].sum(1)])
    expected = preprocess(values)
    assert expected.shape == (90_000 - is_cumulated, 50)
    assert np.isnan(expected.values[:29_999, 1]).all()
    assert_allclose(expected.values[:, 4:], changes[int(is_cumulated) :, 4:], atol=1e-9)
    np.save(path := tmp_path / "panel.npy", values)
    for stored in np.load(path, mmap_mode="r"), da.from_array(values, (17_001, 20)):
        actual = preprocess(stored)
        assert not is_in_memory(actual.values) and actual.notes == expected.notes
        assert_array_equal(np.asarray(actual.values), expected.values)


def test_large_sparse_panel_stays_sparse():
    matrix = random_array((20_000, 5000), density=2e-4, format="csr", rng=0)
    preprocessor = Preprocessor()
    panel = preprocessor.fit_transform(as_panel(matrix))
    expected = matrix[:, np.unique(matrix.indices)]
    assert panel.shape[1] < 5000 and (panel.sparse != expected).nnz == 0
    assert (preprocessor.transform(as_panel(matrix)).sparse != expected).nnz == 0
