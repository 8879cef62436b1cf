"""Gross outliers become NaN, and extreme values with an explanation stay."""

import numpy as np
from numpy.testing import assert_array_equal


def test_outliers_in_any_units_sign_and_column_order(simulate, preprocess, rng):
    values = simulate()
    values[7, 8], values[100, 8], values[50, 0] = 1234.5, -4e7, 300
    units, order = (
        rng.lognormal(0, 5, 30) * rng.choice([-1, 1], 30),
        rng.permutation(30),
    )
    panel = preprocess((values * units)[:, order])
    assert_array_equal(np.isnan(panel.values), abs(values[:, order]) > 100)
    assert [note.rows for note in panel.history] == [(7, 50, 100)]


def test_rare_cluster_stays(simulate, preprocess, rng):
    values = simulate(1000)
    values[rng.choice(1000, 10, replace=False), :5] += 100
    assert_array_equal(preprocess(values).values, values)


def test_marker_counts_stay(preprocess, rng):
    means = np.full((1000, 100), 3.0)
    means[:, :10], means[:10, :10] = 0.05, 20
    counts = rng.poisson(means)
    assert not np.isnan(preprocess(counts).values).any()
    assert_array_equal(preprocess(counts / 2).values, counts / 2)


def test_rare_binary_values_stay(simulate, preprocess):
    values = np.hstack([simulate(1000), np.eye(1000, 3) * [1, 50, -0.1]])
    assert_array_equal(preprocess(values).values, values)


def test_uniformly_large_row_stays(simulate, preprocess):
    values = simulate()
    values[20] *= 20
    assert_array_equal(preprocess(values).values, values)
