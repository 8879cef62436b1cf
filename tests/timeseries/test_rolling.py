"""Rolling counts equal those of `select` on each window."""

import json

import numpy as np
import pytest

import factornb as fn
from factornb._utils.errors import InputError, ParameterError
from factornb.timeseries.rolling import RollingGram


def simulate_rows(row_count=90, column_count=12):
    rng = np.random.default_rng(0)
    common = rng.standard_normal((row_count, 2)) @ rng.standard_normal(
        (2, column_count)
    )
    return common + rng.standard_normal(common.shape)


@pytest.mark.parametrize(
    "rule", [None, "icp2", "er", "onatski", "map", "abc", "parallel"]
)
@pytest.mark.parametrize("value", [0.5, np.nan, -999, 1e12])
def test_counts_equal_select(rule, value):
    data = simulate_rows(column_count=30)
    data[12, :3] = value
    expected = [
        fn.select(data[start : start + 60], rule).k for start in range(0, 31, 10)
    ]
    assert list(fn.select_rolling(data, 60, 10, rule).to_frame().k) == expected


def test_updates_stay_accurate_after_outlier_and_level_shift():
    data, gram = simulate_rows(200), RollingGram()
    data[20, 0] = 1e12
    data[100:, 1] += 1e6
    for start in range(160):
        rows = data[start : start + 40]
        expected = np.linalg.eigvalsh(np.corrcoef(rows.T))[::-1]
        np.testing.assert_allclose(
            gram.compute_spectrum(rows, start).values, expected, 1e-8
        )


def test_constant_window_is_missing():
    data = simulate_rows()
    data[:30] = 1
    result = fn.select_rolling(data, 30, 30, "er")
    assert list(result.to_frame().k.isna()) == [True, False, False]
    assert "uncounted_windows" in {note.code for note in result.history}
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["k"][0] is None


@pytest.mark.parametrize(("window", "step"), [(91, 1), (2, 1), (30.5, 1), (30, 0)])
def test_invalid_window_or_step(window, step):
    with pytest.raises(ParameterError):
        fn.select_rolling(simulate_rows(), window, step)


def test_kmax_requires_rule():
    with pytest.raises(InputError):
        fn.select_rolling(simulate_rows(), 30, kmax=3)
