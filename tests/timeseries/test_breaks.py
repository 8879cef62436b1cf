"""The test for a break at an unknown date."""

import json

import numpy as np
import pandas as pd
import pytest

import factornb as fn
from factornb._utils.errors import InputError


def simulate_break(factor_count, break_index=120):
    rng = np.random.default_rng(0)
    scores = rng.standard_normal((300, factor_count))
    old, new = rng.standard_normal((2, factor_count, 80))
    common = np.vstack([scores[:break_index] @ old, scores[break_index:] @ new])
    dates = pd.period_range("2000", periods=300, freq="M")
    return pd.DataFrame(common + rng.standard_normal((300, 80)), dates)


@pytest.mark.parametrize("factor_count", [1, 2, 8])
def test_break_is_dated_and_counted(factor_count):
    frame = simulate_break(factor_count)
    result = fn.detect_break(frame)
    assert result.p_value < 0.05
    assert abs(result.index - 120) <= 3
    assert result.label == frame.index[result.index]
    assert result.k_before == result.k_after == factor_count
    json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize("factor_count", [0, 1, 8])
def test_constant_loadings_are_not_rejected(factor_count):
    assert fn.detect_break(simulate_break(factor_count, 0)).p_value > 0.05


def test_index_refers_to_input_rows_with_missing_values():
    frame = simulate_break(2).mask(np.random.default_rng(1).random((300, 80)) < 0.1)
    frame.iloc[:20] = np.nan
    assert abs(fn.detect_break(frame).index - 120) <= 3


def test_short_series_is_rejected():
    with pytest.raises(InputError):
        fn.detect_break(simulate_break(1).iloc[:20])


def test_select_reports_break_on_dated_panel():
    frame = simulate_break(2)
    selection = fn.select(frame)
    assert (selection.k, selection.plausible.start) == (4, 2)
    assert "break" in [note.code for note in selection.history]
    assert 2 not in fn.select(frame.to_numpy()).plausible


def test_select_ignores_volatility_change():
    frame = simulate_break(3, 0)
    frame.iloc[150:] *= 2
    assert "break" not in [note.code for note in fn.select(frame).history]
