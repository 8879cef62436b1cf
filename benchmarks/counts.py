"""Time the count and the scores of single-cell counts beside scikit-learn's sparse PCA.

Run `python benchmarks/counts.py` on an idle machine. It writes counts.csv.
"""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.decomposition import PCA
from speed import LEADING_COUNT, measure_call, save

import factornb as fn
from factornb.sklearn import FactorPCA

CELL_COUNT, GENE_COUNT, TYPE_COUNT = 100_000, 20_000, 12
MEAN_COUNT = 0.0605  # Gives a density of 5%


def draw_counts(n, p):
    """Draw negative binomial counts with unequal library sizes, as float32 CSR."""
    rng, chunks = np.random.default_rng(0), []
    changes = rng.standard_normal((TYPE_COUNT, p)) * (rng.random((TYPE_COUNT, p)) < 0.1)
    profiles = rng.lognormal(0, 1.3, p) * np.exp(changes)
    profiles *= MEAN_COUNT / profiles.mean()
    for _ in range(n // 1000):
        sizes = rng.lognormal(-0.125, 0.5, (1000, 1))
        means = sizes * profiles[rng.integers(TYPE_COUNT, size=1000)]
        counts = rng.poisson(means * rng.gamma(5, 0.2, means.shape))
        chunks.append(sparse.csr_array(counts, dtype=np.float32))
    return sparse.vstack(chunks, "csr")


if __name__ == "__main__":
    data = draw_counts(CELL_COUNT, GENE_COUNT)
    peer = PCA(LEADING_COUNT, svd_solver="arpack", random_state=0)
    calls = {
        "scikit-learn": lambda: peer.fit_transform(data),
        "select and factors": lambda: fn.select(data).factors().scores,
        "FactorPCA": lambda: FactorPCA().fit_transform(data),
    }
    rows = []
    for name, call in calls.items():
        cost, scores = measure_call(call, 1)
        rows.append({"method": name, **cost, "k": scores.shape[1]})
    table = pd.DataFrame(rows)
    table = table.assign(
        speed_up=table.seconds[0] / table.seconds,
        input_mb=(data.data.nbytes + data.indices.nbytes + data.indptr.nbytes) / 1e6,
        density=data.nnz / (CELL_COUNT * GENE_COUNT),
    )
    save(table, "counts", "python benchmarks/counts.py")
