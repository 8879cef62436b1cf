"""The Tracy-Widom law against independently computed values, and at its extremes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from factornb.numerics.tracy_widom import (
    compute_tracy_widom_scaling,
    tracy_widom_distribution,
    tracy_widom_quantile,
    tracy_widom_tail,
)

QUANTILES = {
    0.01: -3.895432673064,
    0.05: -3.180379976938,
    0.5: -1.268574616581,
    0.9: 0.450143289058,
    0.95: 0.979316053470,
    0.975: 1.453771351949,
    0.99: 2.023449281380,
    0.995: 2.422326585896,
    0.999: 3.272196059002,
    0.9999: 4.359420343914,
}
DISTRIBUTION = {-4: 7.567678598800e-3, -2: 0.2743201979092, 0: 0.8319080662030}
TAILS = {
    2: 1.040242891517e-2,
    4: 2.20344487433e-4,
    6: 1.94081407265e-6,
    8: 8.04542487987e-9,
    10: 1.70821586953e-11,
    15: 2.76030380330e-19,
}


@pytest.mark.parametrize(
    ("function", "table"),
    [
        (tracy_widom_quantile, QUANTILES),
        (tracy_widom_distribution, DISTRIBUTION),
        (tracy_widom_tail, TAILS),
    ],
)
def test_reference_values(function, table):
    assert_allclose(function(list(table)), list(table.values()), rtol=1e-10)


def test_mean_and_variance():
    nodes, weights = np.polynomial.legendre.leggauss(80)
    distance, tail = 12 * (nodes + 1), tracy_widom_tail(12 * nodes + 3)  # from -9 to 15
    mean, square = 12 * weights @ tail, 24 * weights @ (distance * tail)
    assert_allclose(
        [mean - 9, square - mean**2], [-1.206533574582, 1.607781034581], rtol=1e-10
    )


def test_quantiles_invert_both_tails():
    levels = [1e-300, 1e-40, 1e-12, 1e-11, 1e-5, 0.3, 0.999]
    below, above = (tracy_widom_quantile(levels, upper) for upper in (False, True))
    assert_allclose(tracy_widom_distribution(below), levels, rtol=1e-5)
    assert_allclose(tracy_widom_tail(above), levels, rtol=1e-10)


def test_extremes_and_shapes():
    scores = [[-np.inf, -1e300, np.nan], [105, 1e300, np.inf]]
    assert_array_equal(tracy_widom_distribution(scores), [[0, 0, np.nan], [1, 1, 1]])
    assert_array_equal(tracy_widom_tail(scores), [[1, 1, np.nan], [0, 0, 0]])
    assert_array_equal(tracy_widom_quantile([[0, 1]]), [[-np.inf, np.inf]])
    assert_array_equal(tracy_widom_quantile([0, 1], upper=True), [np.inf, -np.inf])
    for function in tracy_widom_distribution, tracy_widom_tail, tracy_widom_quantile:
        assert isinstance(function(0.5), float) and function([]).shape == (0,)


@pytest.mark.parametrize(
    ("shift", "freedom", "variables"),
    [("half", 9.5, 4.5), ("johnstone", 10, 4), ("none", 9, 4)],
)
def test_centring(shift, freedom, variables):
    centre, scale = compute_tracy_widom_scaling(freedom, [variables] * 2, shift)
    assert_allclose([centre, scale], [[25] * 2, [5 * (5 / 6) ** (1 / 3)] * 2])


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (tracy_widom_quantile, ([0.5, 95],), "probability .* got 95"),
        (tracy_widom_quantile, (np.nan,), "probability .* got nan"),
        (compute_tracy_widom_scaling, (1, 5, "johnstone"), "freedom .* above 1, got 1"),
        (compute_tracy_widom_scaling, (9, [3, 0]), "variables .* above 0.5, got 0"),
        (compute_tracy_widom_scaling, (9, 3, "ma"), "shift must be one of"),
    ],
)
def test_bad_arguments(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)
