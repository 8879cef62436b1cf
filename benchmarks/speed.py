"""Time factornb and other packages that count factors, on the same arrays.

Run `python benchmarks/speed.py` on an idle machine, with the `benchmarks` extra installed.
It writes speed.csv; `--sparse` also writes sparse.csv. The page "Speed" gives the method.
"""

import argparse
import os
import platform
import re
import time
import tracemalloc
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from optht import optht
from scipy import sparse
from screenot import adaptiveHardThresholding
from sklearn.decomposition import PCA
from statsmodels.multivariate.pca import PCA as StatsmodelsPCA
from threadpoolctl import threadpool_info

import factornb as fn

SHAPES = (720, 128), (2000, 1000), (100_000, 200), (200, 20_000)
FACTOR_COUNT, KMAX, LEADING_COUNT = 5, 8, 50
TIMEOUT_SECONDS = 20  # A call expected to take longer is skipped
PACKAGES = "numpy", "scipy", "statsmodels", "scikit-learn", "optht", "screenot"


def draw_dense_panel(n, p):
    """Draw five strong factors, in noise whose deviation varies from 1 to 2, with mean 3."""
    rng = np.random.default_rng(0)
    data = rng.standard_normal((n, p))
    data *= rng.uniform(1, 2, p)
    data += rng.standard_normal((n, FACTOR_COUNT)) @ rng.standard_normal(
        (FACTOR_COUNT, p)
    )
    data += 3
    return data


def draw_sparse_panel(n, p):
    """Draw a panel with 1% of its entries stored: five factors plus noise, with mean 1."""
    rng, chunks = np.random.default_rng(0), []
    loadings = rng.standard_normal((p, FACTOR_COUNT))
    for _ in range(n // 1000):
        chunk = sparse.random(1000, p, 0.01, random_state=rng)
        factors = rng.standard_normal((1000, FACTOR_COUNT))
        signal = np.einsum("ij,ij->i", factors[chunk.row], loadings[chunk.col])
        chunk.data = 1 + signal + rng.standard_normal(chunk.nnz)
        chunks.append(chunk.tocsr())
    return sparse.vstack(chunks, "csr")


def run_baseline(data):
    np.linalg.eigvalsh(data.T @ data if len(data) >= data.shape[1] else data @ data.T)


def run_ratio_rule(data):
    return fn.eigenvalue_ratio(fn.Spectrum.from_data(data, standardize=True), KMAX).k


def run_select(data):
    return fn.select(data).k


def run_statsmodels(data):
    method = "eig" if len(data) > data.shape[1] else "svd"  # the faster for the shape
    return np.argmin(StatsmodelsPCA(data, ncomp=KMAX, method=method).ic[:, 1])


def run_scikit_learn(data):
    return PCA("mle").fit(data).n_components_


def run_optht(data):
    singular = np.linalg.svd(data - data.mean(0), compute_uv=False)
    return optht(min(data.shape) / max(data.shape), singular)


def run_screenot(data):
    return adaptiveHardThresholding(data - data.mean(0), KMAX)[2]


METHODS = {
    "baseline": run_baseline,
    "ratio rule": run_ratio_rule,
    "select": run_select,
    "statsmodels": run_statsmodels,
    "scikit-learn": run_scikit_learn,
    "optht": run_optht,
    "screenot": run_screenot,
}


def time_call(call):
    """Return the seconds that a call takes, and its result."""
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def measure_call(call, repeats, loops_in_python=False):
    """Return the best time and the peak allocation of a call, and its result."""
    tracemalloc.start()
    try:
        traced, result = time_call(call)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    times = [traced] if traced > 3 and not loops_in_python else []
    while len(times) < repeats and sum(times) < 1:
        times.append(time_call(call)[0])
    return {"seconds": min(times), "peak_mb": peak / 1e6}, result


def get_skip_reason(name, n, p, smaller_row):
    """Return why to skip a method, given its row at a tenth of the size, or "" to run it."""
    timeout_reason = f"would take over {TIMEOUT_SECONDS} s"
    if smaller_row.get("skipped"):
        return smaller_row["skipped"]
    if name == "scikit-learn" and n >= p > 500:  # it loops about p^3 / 3 times
        return timeout_reason
    if (
        10 * smaller_row.get("peak_mb", 0)
        > 0.8 * psutil.virtual_memory().available / 1e6
    ):
        return "would not fit in memory"
    is_peer = name in PACKAGES
    return (
        timeout_reason
        if is_peer and 10 * smaller_row.get("seconds", 0) > TIMEOUT_SECONDS
        else ""
    )


def measure_shape(n, p, repeats, smaller_rows):
    """Return each method's row of the table, for one shape."""
    data, rows = draw_dense_panel(n, p), {}
    for name, method in METHODS.items():
        row = rows[name] = {"n": n, "p": p, "method": name}
        row["skipped"] = get_skip_reason(name, n, p, smaller_rows.get(name, {}))
        if row["skipped"]:
            continue
        try:
            cost, k = measure_call(
                partial(method, data), repeats, name == "scikit-learn"
            )
        except ValueError as error:
            if name not in PACKAGES:
                raise
            row["skipped"] = f"rejects: {error}"
            continue
        row |= cost | {"k": k}
    return rows


def measure_dense(quick):
    rows = []
    for n, p in SHAPES:
        first = measure_shape(n, p, 3 if quick else 7, {})
        larger = (10 * n, p) if n > p else (n, 10 * p)
        rows += first.values()
        rows += [] if quick else measure_shape(*larger, 3, first).values()
    table = pd.DataFrame(rows).astype({"k": "Int64"})
    baseline_seconds = table.groupby(["n", "p"]).seconds.transform("first")
    return table.assign(relative_time=table.seconds / baseline_seconds)


def measure_sparse(quick):
    n, p = (45_000, 4500) if quick else (200_000, 20_000)
    data = draw_sparse_panel(n, p)
    peer = PCA(LEADING_COUNT, svd_solver="arpack", random_state=0)
    calls = {
        "scikit-learn": lambda: peer.fit(data).explained_variance_,
        "from_data": lambda: fn.Spectrum.from_data(data, leading=LEADING_COUNT).values,
        "select": partial(run_select, data),
    }
    costs, results = zip(
        *(measure_call(call, 1) for call in calls.values()), strict=True
    )
    stored = data.data.nbytes + data.indices.nbytes + data.indptr.nbytes
    table = pd.DataFrame({"n": n, "p": p, "method": list(calls)}).join(
        pd.DataFrame(costs)
    )
    return table.assign(
        input_mb=stored / 1e6,
        speed_up=table.seconds[0] / table.seconds,
        difference=[None, abs(results[1] / results[0] - 1).max(), None],
        k=pd.array([None, None, results[2]], "Int64"),
    )


def describe_hardware():
    """Return the processor, the memory and the number of BLAS threads."""
    info = Path("/proc/cpuinfo")
    names = re.findall(
        r"model name\s*: (.*)", info.read_text() if info.exists() else ""
    )
    name = names[0] if names else platform.processor() or platform.machine()
    threads = min((pool["num_threads"] for pool in threadpool_info()), default=1)
    memory = psutil.virtual_memory().total / 2**30
    return f"{name}; cores: {os.cpu_count()}; BLAS threads: {threads}; {memory:.0f} GiB"


def save(table, name, command):
    """Print a table, and write it beside this file with how it was measured."""
    print(table.to_string(index=False, float_format="{:.3g}".format), flush=True)
    versions = "; ".join(f"{package} {version(package)}" for package in PACKAGES)
    table = table.assign(
        command=command, hardware=describe_hardware(), versions=versions
    )
    path = Path(__file__).with_name(f"{name}.csv")
    table.to_csv(path, index=False, float_format="%.4g")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sparse", action="store_true", help="time a sparse panel too")
    parser.add_argument("--quick", action="store_true", help="small sizes, few repeats")
    options = parser.parse_args()
    flags = " --sparse" * options.sparse + " --quick" * options.quick
    command = f"python benchmarks/speed.py{flags}"
    save(measure_dense(options.quick), "speed", command)
    if options.sparse:
        save(measure_sparse(options.quick), "sparse", command)


if __name__ == "__main__":
    main()
