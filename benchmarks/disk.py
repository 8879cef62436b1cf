"""Time a million rows of 500 columns that stay on disk, and write disk.csv.

Run `python benchmarks/disk.py`, with the extras `benchmarks` and `formats`. It needs 4 GB of
temporary disk space.
"""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet
from speed import draw_dense_panel, measure_call, save

import factornb as fn

N, P = 1_000_000, 500
CALLS = {
    "ratio rule": lambda path: fn.eigenvalue_ratio(fn.read_panel(path)).k,
    "select": lambda path: fn.select(path).k,
}


def write_files(directory):
    """Write the same values in both formats, in single precision, with a mean of 1000."""
    values = (draw_dense_panel(N, P) + 997).astype("float32")
    np.save(directory / "panel.npy", values)
    table = pa.table({f"x{j}": column for j, column in enumerate(values.T)})
    parquet.write_table(table, directory / "panel.parquet", use_dictionary=False)


def measure_file(path, method):
    """Return one call's cost, plus Arrow's peak memory, which tracemalloc misses."""
    cost, k = measure_call(lambda: CALLS[method](path), 1)
    cost["peak_mb"] += pa.default_memory_pool().max_memory() / 1e6
    return {"n": N, "p": P, "file": path.suffix, "method": method, "k": k} | cost


if __name__ == "__main__":
    executor = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with TemporaryDirectory() as name, executor:
        executor.submit(write_files, directory := Path(name)).result()
        jobs = [
            (path, method) for path in sorted(directory.iterdir()) for method in CALLS
        ]
        rows = [executor.submit(measure_file, *job).result() for job in jobs]
    save(pd.DataFrame(rows), "disk", "python benchmarks/disk.py")
