"""The sensitivity table: its defaults, its printing and its errors."""

import re
from dataclasses import FrozenInstanceError

import numpy as np
import pytest

from factornb._utils.errors import ParameterError
from factornb.designs.simulate import simulate_panel
from factornb.selection.sensitivity import sensitivity_table
from factornb.spectrum import Spectrum

pytestmark = pytest.mark.filterwarnings("error")
CLEAR = [12, 8, 1.2, 1.0, 0.9]


@pytest.mark.parametrize("shape", [(200, 100), (50, 300), (500, 15), (41, 40)])
def test_strong_factors_are_stable_and_noise_is_not(shape):
    p = shape[1]
    table = sensitivity_table(simulate_panel(*shape, [p, 0.8 * p]))
    assert table.stable and set(table.by_tau.values()) == {2}
    assert not sensitivity_table(simulate_panel(*shape)).stable


@pytest.mark.parametrize("scale", [1e-30, 7, 1e30])
@pytest.mark.parametrize("n", [None, 100])
def test_defaults_do_not_depend_on_units(scale, n):
    values = Spectrum.from_data(simulate_panel(100, 40, [9, 3, 2])).values
    table, scaled = (sensitivity_table(Spectrum(c * values, n)) for c in (1, scale))
    assert scaled.by_kmax == table.by_kmax
    assert list(scaled.by_tau.values()) == list(table.by_tau.values())
    assert np.allclose(np.array(list(scaled.by_tau)) / scale, list(table.by_tau))


def test_leading_eigenvalues_are_enough():
    assert sensitivity_table(CLEAR).stable
    assert sensitivity_table(Spectrum(CLEAR, n=100, p=50)).stable
    full = Spectrum.from_data(simulate_panel(200, 100, [40, 30]))
    leading = Spectrum(full.values[:25], n=200, p=100, trace=full.trace)
    thresholds = [list(sensitivity_table(s).by_tau) for s in (full, leading)]
    assert np.allclose(*thresholds)


@pytest.mark.parametrize("values", [[5], [5, 0, 0], [0, 0, 0]])
@pytest.mark.parametrize("n", [None, 10])
def test_undefined_counts_are_shown(values, n):
    table = sensitivity_table(Spectrum(values, n))
    assert set(table.by_kmax.values()) == {None} and not table.stable
    assert ">undefined</td>" in table._repr_html_()
    assert re.search(r"kmax = 1 +undefined", repr(table))


@pytest.mark.parametrize(
    ("kmax", "tau", "expected_text"),
    [
        (4, 3, "Stable: 2 factors"),
        ([1, 4], 3, "changes with kmax"),
        (4, [3, 10], "changes with tau"),
        (4, 10, "disagree"),
    ],
)
def test_the_note_names_the_cause(kmax, tau, expected_text):
    assert expected_text in repr(sensitivity_table(CLEAR, kmax, tau))


def test_settings_are_sorted_and_the_result_is_frozen():
    table = sensitivity_table(CLEAR, np.array([4, 1, 4]), iter([10, 3]))
    assert list(table.by_kmax.items()) == [(1, 1), (4, 2)]
    assert list(table.by_tau.items()) == [(3, 2), (10, 1)]
    with pytest.raises(FrozenInstanceError):
        table.by_tau = {}


@pytest.mark.parametrize("name", ["kmax", "tau"])
@pytest.mark.parametrize("value", [[], [0], [-1], [None], [np.nan], "3", [[1, 2]]])
def test_invalid_settings_raise_parameter_error(name, value):
    with pytest.raises(ParameterError) as raised:
        sensitivity_table(CLEAR, **{name: value})
    assert raised.value.parameter == name
