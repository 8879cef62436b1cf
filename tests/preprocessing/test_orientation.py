"""The note on counts that are stored as genes by cells."""

import numpy as np
import pandas as pd
import pytest

from factornb.data.panel import Panel
from factornb.preprocessing.orientation import create_orientation_notes

RNG = np.random.default_rng(0)
BARCODES = ["s1_" + "".join(row) + "-1" for row in RNG.choice([*"ACGT"], (200, 16))]
SEQUENCES = ["".join(row) for row in RNG.choice([*"ACGT"], (200, 250))]
ENSEMBL_IDS = [f"ENSMUSG{index:011}.2" for index in range(200)]
SYMBOLS = ["Cd79a", "mt-Nd1", "Rpl13", "Slc2a1", *(f"Abc{j}" for j in range(196))]


def simulate_counts(seed, cell_sigma=0.5, gene_sigma=2.0, shape=(200, 200)):
    rng = np.random.default_rng(seed)
    sizes = rng.lognormal(0, cell_sigma, (shape[0], 1))
    return rng.poisson(sizes * rng.lognormal(-2, gene_sigma, shape[1]))


def get_codes(counts, rows=None, columns=None):
    n, p = counts.shape
    panel = Panel(counts, range(n) if rows is None else rows, columns or range(p))
    notes = create_orientation_notes(panel, counts.sum(1), counts.sum(0))
    return [note.code for note in notes]


@pytest.mark.parametrize(
    "labels", [{"columns": BARCODES}, {"rows": ENSEMBL_IDS}, {"rows": SYMBOLS}]
)
def test_labels_of_genes_by_cells(labels):
    assert get_codes(simulate_counts(0, gene_sigma=0.5), **labels) == ["orientation"]


@pytest.mark.parametrize(
    "labels",
    [
        {"rows": pd.Index(BARCODES)},
        {"columns": ENSEMBL_IDS},
        {"columns": SYMBOLS},
        {"rows": pd.date_range("2020", periods=200)},
    ],
)
def test_labels_take_precedence_over_totals(labels):
    counts = simulate_counts(0).T
    assert get_codes(counts) == ["orientation"]
    assert get_codes(counts, **labels) == []


def test_sample_names_and_amplicons_are_not_evidence():
    patients = [f"CD{index}" for index in range(200)]
    assert get_codes(simulate_counts(0), patients, SEQUENCES) == []


@pytest.mark.parametrize("cell_sigma", [0.2, 0.5, 1.0, 2.0])
@pytest.mark.parametrize("gene_sigma", [1.0, 2.0, 3.0])
def test_cells_by_genes_have_no_note(cell_sigma, gene_sigma):
    for seed in range(5):
        counts = simulate_counts(seed, cell_sigma, gene_sigma, (200, 1000))
        assert get_codes(counts) == []
