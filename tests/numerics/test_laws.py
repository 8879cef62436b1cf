"""The Marchenko-Pastur law, the spike formulas and the simulator."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad

from factornb.designs.simulate import apply_autoregression, simulate_panel
from factornb.numerics.marchenko_pastur import marchenko_pastur_density as density
from factornb.numerics.marchenko_pastur import (
    marchenko_pastur_distribution as distribution,
)
from factornb.numerics.marchenko_pastur import marchenko_pastur_edge as edge
from factornb.numerics.marchenko_pastur import marchenko_pastur_quantile as quantile
from factornb.numerics.spikes import (
    detection_limit,
    spike_eigenvalue,
    spike_squared_cosine,
    spike_standard_deviation,
    spike_strength,
)
from factornb.spectrum import Spectrum

pytestmark = pytest.mark.filterwarnings("error")
RATIOS = [1e-6, 0.1, 0.999, 1, 1.001, 4, 1e4]
MEDIANS = {1: 0.6527759416, 0.5: 0.8304658816, 0.25: 0.9160040707, 0.1: 0.9665651474}


@pytest.mark.parametrize(("ratio", "median"), MEDIANS.items())
def test_medians(ratio, median):
    assert abs(quantile(0.5, ratio) - median) < 1e-10


@pytest.mark.parametrize("ratio", [0.01, 0.5, 1, 3])
def test_density_integrates_to_distribution(ratio):
    lower, atom = 2.5 * (1 - ratio**0.5) ** 2, max(0, 1 - 1 / ratio)
    for x in np.linspace(lower, edge(ratio, 2.5), 5)[1:]:
        area, _ = quad(density, lower, x, args=(ratio, 2.5))
        assert_allclose(distribution(x, ratio, 2.5), atom + area, atol=1e-7)


@pytest.mark.parametrize("ratio", RATIOS)
@pytest.mark.parametrize("variance", [1e-200, 1, 1e200])
def test_quantile_inverts_distribution(ratio, variance):
    probabilities = np.linspace(max(0, 1 - 1 / ratio), 1, 101)
    points = quantile(probabilities, ratio, variance)
    assert np.all(np.diff(points) > 0) and points[-1] == edge(ratio, variance)
    assert_allclose(distribution(points, ratio, variance), probabilities, atol=1e-10)
    assert np.all(density(points[1:-1], ratio, variance) > 0)


@pytest.mark.parametrize("ratio", RATIOS)
def test_outside_the_bulk(ratio):
    x = [-np.inf, -1, 0, 2 * edge(ratio), np.inf]
    assert list(density(x, ratio)) == [0] * 5
    assert list(distribution(x, ratio)) == [0, 0, max(0, 1 - 1 / ratio), 1, 1]


def test_quantile_is_zero_within_the_atom():
    assert list(quantile([0, 0.3, 0.75], 4)) == [0, 0, 0]
    assert 1 < quantile(0.75 + 1e-9, 4) < 1.001


@pytest.mark.parametrize(("n", "p"), [(601, 150), (151, 600)])
def test_noise_follows_the_law(n, p):
    values = Spectrum.from_data(simulate_panel(n, p, noise_variance=3)).values
    x = np.linspace(0, 1.1 * values[0], 50)
    observed = (values[:, None] <= x).mean(axis=0)
    assert_allclose(observed, distribution(x, p / (n - 1), 3), atol=0.02)


@pytest.mark.parametrize(
    "law",
    [
        density,
        distribution,
        quantile,
        spike_eigenvalue,
        spike_strength,
        spike_squared_cosine,
    ],
)
def test_shapes_and_parameters(law):
    assert isinstance(law(0.5, 0.5), float)
    assert law(np.full((2, 3), 0.5), 0.5).shape == (2, 3) and law([], 2).shape == (0,)
    with pytest.raises(ValueError, match="ratio must be positive"):
        law(0.5, 0)
    with pytest.raises(ValueError, match="noise_variance must be positive"):
        law(0.5, 1, -1)


@pytest.mark.parametrize("ratio", RATIOS)
def test_strength_inverts_eigenvalue(ratio):
    limit = detection_limit(ratio, 3)
    strengths = limit * np.array([1.01, 2, 1e6])
    assert_allclose(
        spike_strength(spike_eigenvalue(strengths, ratio, 3), ratio, 3), strengths
    )
    weak = [0, limit / 2, limit]
    assert np.isnan(spike_strength(spike_eigenvalue(weak, ratio, 3), ratio, 3)).all()
    assert np.isnan(spike_standard_deviation(weak, ratio, 3, n=50)).all()
    assert not spike_squared_cosine(weak, ratio, 3).any()


def test_an_unidentified_strength_stays_unidentified():
    assert np.isnan(spike_eigenvalue(np.nan, 1))
    assert np.isnan(spike_squared_cosine(np.nan, 1))


@pytest.mark.parametrize(("n", "p"), [(201, 50), (61, 120)])
def test_spikes_match_simulation(n, p):
    rng, values, cosines = np.random.default_rng(0), [], []
    for _ in range(300):
        panel = simulate_panel(n, p, noise_variance=2, seed=rng)
        panel[:, 0] *= np.sqrt((12 + 2) / 2)
        spectrum = Spectrum.from_data(panel)
        values.append(spectrum.values[0])
        cosines.append(spectrum.vectors(1)[0, 0] ** 2)
    model = 12, p / (n - 1), 2
    assert_allclose(np.mean(values), spike_eigenvalue(*model), rtol=0.03)
    assert_allclose(np.std(values), spike_standard_deviation(*model, n=n), rtol=0.12)
    assert_allclose(np.mean(cosines), spike_squared_cosine(*model), atol=0.03)


def test_autoregression_is_stationary_and_does_not_modify_its_input():
    shocks = np.random.default_rng(0).standard_normal((4, 40_000))
    before, lags = shocks.copy(), np.abs(np.subtract.outer(range(4), range(4)))
    assert_allclose(
        np.cov(apply_autoregression(shocks, -0.8)), (-0.8) ** lags, atol=0.03
    )
    assert np.array_equal(shocks, before)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: quantile([0.5, 1.5], 1), "probability .* got 1.5"),
        (lambda: quantile(np.nan, 1), "probability .* got nan"),
        (lambda: spike_eigenvalue(-1, 1), "strength must be finite"),
        (lambda: spike_standard_deviation(2, 1, n=1), "n must be an integer"),
        (lambda: simulate_panel(0, 5), "n must be an integer"),
        (lambda: simulate_panel(9, 5, [2, 0]), "strengths must be positive"),
        (lambda: simulate_panel(9, 5, serial=1), "serial must lie strictly between"),
        (lambda: simulate_panel(9, 5, neighbours="a"), "neighbours must lie strictly"),
        (lambda: simulate_panel(9, 5, seed=None), "seed must be an integer"),
        (lambda: apply_autoregression(np.ones((3, 2)), [0.1] * 3), "one per column"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()
