"""The rules that count common trends in levels."""

import numpy as np
import pytest

import factornb as fn

pytestmark = pytest.mark.parametrize("name", ["ipc1", "ipc2"])


def test_two_trends_with_column_means(name):
    rng = np.random.default_rng(0)
    common = rng.standard_normal((200, 2)).cumsum(0) @ rng.standard_normal((2, 100))
    data = common + rng.standard_normal((200, 100)) + rng.normal(0, 10, 100)
    selection, comparison = fn.select(data, name), fn.compare(data, name)
    assert (selection.k, selection.matrix, selection.estimate.reason) == (
        2,
        "covariance",
        "",
    )
    assert comparison[name].criterion == pytest.approx(selection.estimate.criterion)
    rolling = fn.select_rolling(data, 200, rule=name)
    assert list(rolling.to_frame().k) == [2]
    for result in selection, comparison, rolling:
        assert "unit_roots" not in {note.code for note in result.history}


def test_independent_random_walks_have_a_warning(name):
    selection = fn.select(
        np.random.default_rng(1).standard_normal((200, 100)).cumsum(0), name
    )
    assert selection.estimate.settings["difference_count"] == 0 < selection.k
    assert selection.estimate.reason


def test_compare_omits_trend_rules_by_default(name):
    assert name not in fn.compare([12, 8, 1.2, 1.0, 0.9])
