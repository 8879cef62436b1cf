"""Biwhitening: the rank of the mean, the fitted variance, and data that are not counts."""

import json

import dask.array as da
import numpy as np
import pytest
from scipy.sparse import csr_array, csr_matrix

import factornb as fn
from factornb._utils.errors import ParameterError
from factornb._utils.notes import Note
from factornb.data.conversion import as_panel
from factornb.rules import scaled_counts as module

pytestmark = pytest.mark.filterwarnings("error")


def simulate_counts(seed, rank, mean_count=2, dispersion=0.2, n=300, p=200):
    rng = np.random.default_rng(seed)
    profiles = rng.lognormal(0, 1, p) * rng.lognormal(0, 0.7, (rank, p))
    means = profiles[np.arange(n) % rank] * rng.lognormal(0, 0.5, (n, 1))
    means *= mean_count / means.mean()
    if dispersion:
        means *= rng.gamma(1 / dispersion, dispersion, means.shape)
    return rng.poisson(means)


COUNTS = simulate_counts(0, 3)


@pytest.mark.parametrize("rank", [1, 4])
@pytest.mark.parametrize("dispersion", [0, 0.2, 1])
@pytest.mark.parametrize("mean_count", [1, 5, 200])
def test_rank_and_dispersion(mean_count, dispersion, rank):
    estimate = fn.biwhitening(simulate_counts(rank, rank, mean_count, dispersion))
    assert estimate.k == rank
    assert estimate.settings["quadratic"] == pytest.approx(dispersion, 0.3, 0.02)


def test_published_poisson_rule_matches_its_definition():
    (n, p), x = COUNTS.shape, np.ones(len(COUNTS))
    for _ in range(100):
        y = n / (x @ COUNTS)
        x = p / (COUNTS @ y)
    singular = np.linalg.svdvals(np.sqrt(np.outer(x, y)) * COUNTS)
    estimate = fn.biwhitening(COUNTS, coefficients=(1, 0), level=None, min_count=1)
    assert estimate.criterion == pytest.approx(singular**2 / n, rel=1e-3)
    assert estimate.k == np.sum(singular > n**0.5 + p**0.5) > 3


def test_published_fit():
    estimate = fn.biwhitening(simulate_counts(0, 3, 20), fit="distance", level=None)
    assert estimate.k == 3 and estimate.settings["distance"] < 0.03
    assert estimate.settings["quadratic"] == pytest.approx(0.2, abs=0.07)


@pytest.mark.parametrize("trials", [2, 3, 10])
def test_binomial_counts_need_their_coefficients(trials):
    rng = np.random.default_rng(0)
    counts = rng.binomial(trials, rng.uniform(0.5, 0.9, (3, 150))[np.arange(450) % 3])
    assert fn.biwhitening(counts).k is None
    expected = (3, 4) if trials == 2 else (3,)  # V is noisy with 2 trials
    assert fn.biwhitening(counts, coefficients=(1, -1 / trials)).k in expected
    assert fn.biwhitening(2 * counts, coefficients=(1, -1 / trials)).k is None


def test_rare_binary_events_have_a_linear_variance():
    estimate = fn.biwhitening(np.random.default_rng(0).random((500, 300)) < 0.05)
    assert estimate.k == 1 and estimate.settings["quadratic"] == 0


@pytest.mark.parametrize(
    "transform",
    [np.transpose, csr_array, csr_matrix, np.float32, np.uint16, lambda y: 1000 * y],
)
def test_invariance(transform):
    actual = fn.biwhitening(fn.Spectrum.from_data(transform(COUNTS)))
    assert actual.criterion == pytest.approx(fn.biwhitening(COUNTS).criterion, 1e-3)


def test_sparse_rows_and_columns_are_dropped_and_reported():
    padded = np.pad(COUNTS, ((0, 2), (0, 3)))
    padded[-1, 0] = padded[0, -1] = 1
    actual, expected = fn.biwhitening(padded), fn.biwhitening(COUNTS)
    assert actual.criterion == pytest.approx(expected.criterion)
    assert (actual.settings["dropped_rows"], actual.settings["dropped_columns"]) == (
        2,
        3,
    )


@pytest.mark.parametrize("container", [np.asarray, csr_array])
@pytest.mark.parametrize("shape", [(900, 500), (500, 900)])
def test_submatrices_give_the_count_of_the_whole(monkeypatch, container, shape):
    counts = simulate_counts(2, 20, 3, 0.2, *shape)
    spectrum, expected = (
        fn.Spectrum.from_data(container(counts)),
        fn.biwhitening(counts),
    )
    monkeypatch.setattr(module, "MIN_SIDE", 250)
    actual = fn.biwhitening(spectrum)
    assert actual.k == expected.k == 20 and len(actual.criterion) == 32
    assert actual.criterion == pytest.approx(expected.criterion[:32], rel=0.15)
    assert fn.biwhitening(spectrum, kmax=5).at_limit


def test_large_sparse_panel_is_not_densified(monkeypatch):
    counts = csr_array(simulate_counts(3, 4, 0.1, n=2500, p=2000))
    sizes, convert = [], csr_array.toarray
    monkeypatch.setattr(
        csr_array,
        "toarray",
        lambda self: sizes.append(np.prod(self.shape)) or convert(self),
    )
    assert fn.biwhitening(fn.Spectrum.from_data(counts, leading=1)).k == 4
    assert max(sizes) <= 2_000_000


def test_dask_array():
    counts = simulate_counts(4, 3, n=75_000, p=60)
    assert fn.biwhitening(fn.Spectrum.from_data(da.from_array(counts, 20_000))).k == 3


def test_data_that_are_not_counts_are_undefined():
    rng, negative = np.random.default_rng(0), COUNTS.copy()
    negative[-1, -1] = -1
    for data in [
        negative,
        rng.integers(1, 6, (200, 20)),
        rng.integers(0, 11, (200, 20)),
        rng.integers(0, 2, (200, 20)),
        np.diag(np.arange(1, 31))[:, :20],
        np.outer(np.arange(1, 41), np.arange(1, 21)),
        [12, 8, 1.2, 1.0, 0.9],
        fn.Spectrum.from_covariance(np.cov(COUNTS.T), 300),
        as_panel(COUNTS).append_notes(Note("stochastic_imputation", "Imputed")),
    ]:
        estimate = fn.biwhitening(data)
        assert estimate.k is None and estimate.reason


def test_fractions_get_a_caveat():
    estimate = fn.biwhitening(COUNTS / 3)
    assert estimate.k == 3 and "not integers" in estimate.reason
    assert "not integers" not in fn.biwhitening(COUNTS).reason


@pytest.mark.parametrize("fit", ["moments", "distance"])
def test_small_and_nearly_empty_tables_give_a_count_or_a_reason(fit):
    rng = np.random.default_rng(0)
    for seed in range(60):
        n, p = rng.integers(3, 25, 2)
        counts = simulate_counts(seed, 2, 10 ** rng.uniform(-0.5, 3), seed % 3, n, p)
        spectrum = fn.Spectrum.from_data(counts)
        estimate = fn.biwhitening(spectrum, fit=fit, min_count=1 + seed % 5)
        assert estimate.reason and np.isfinite(estimate.criterion).all()


@pytest.mark.parametrize(
    "options",
    [
        {"coefficients": "poisson"},
        {"coefficients": (0, 0)},
        {"coefficients": (1, -1)},
        {"coefficients": (np.nan, 0)},
        {"fit": "median"},
        {"level": 1},
        {"min_count": 0},
        {"kmax": 0},
        {"seed": -1},
    ],
)
def test_invalid_options(options):
    with pytest.raises(ParameterError) as error:
        fn.biwhitening(COUNTS, **options)
    assert error.value.parameter in options


def test_select_and_compare_use_the_raw_counts():
    expected = fn.biwhitening(COUNTS)
    selection = fn.select(COUNTS, rule="biwhitening")
    assert selection.k == 3 and selection.threshold is None
    assert selection.estimate.criterion == pytest.approx(expected.criterion)
    record = json.loads(json.dumps(fn.compare(COUNTS, "biwhitening").to_dict()))
    assert record["rules"]["biwhitening"]["matrix"] == "counts"
