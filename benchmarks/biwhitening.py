"""Count simulated matrices by biwhitening, with each fit and each threshold."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import factornb as fn
from factornb.rules.scaled_counts import compute_threshold

SHAPES = (600, 400), (150, 900), (1500, 150)
MEAN_COUNTS = 0.1, 0.3, 1, 5
DISPERSIONS = 0, 0.2, 1
RANKS = (1, 2, 3, 5, 8) * 2
FIRST_SEED = 1000


def simulate_counts(seed, shape, mean_count, dispersion, rank):
    """Return counts with variance mu + dispersion * mu^2, whose mean has `rank`."""
    rng, (n, p) = np.random.default_rng(seed), shape
    effects = rng.standard_normal((rank, p)) * (rng.random((rank, p)) < 0.2)
    profiles = rng.lognormal(0, 1, p) * np.exp(effects)
    means = profiles[np.arange(n) % rank] * rng.lognormal(0, 0.5, (n, 1))
    means *= mean_count / means.mean()
    if dispersion:
        means *= rng.gamma(1 / dispersion, dispersion, shape)
    return rng.poisson(means)


def run_trial(seed, shape, mean_count, dispersion, rank):
    """Return the design of one matrix, and its four counts."""
    counts = simulate_counts(seed, shape, mean_count, dispersion, rank)
    spectrum = fn.Spectrum.from_data(counts)
    record = {"n": shape[0], "p": shape[1], "mean_count": mean_count}
    record |= {"dispersion": dispersion, "rank": rank}
    for fit in "distance", "moments":
        estimate = fn.biwhitening(spectrum, fit=fit)
        dropped = [estimate.settings[f"dropped_{axis}"] for axis in ("rows", "columns")]
        edge = compute_threshold(np.subtract(shape, dropped), None)
        record[f"{fit}_edge"] = np.count_nonzero(estimate.criterion > edge)
        record[f"{fit}_margin"] = estimate.k
    return record


if __name__ == "__main__":
    designs = enumerate(product(SHAPES, MEAN_COUNTS, DISPERSIONS, RANKS), FIRST_SEED)
    records = [run_trial(seed, *design) for seed, design in designs]
    pd.DataFrame(records).to_csv(Path(__file__).with_suffix(".csv"), index=False)
