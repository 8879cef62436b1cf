"""Time `read_panel` against `pandas.read_csv`, and see how it grows with the file.

Run `python benchmarks/reading.py`, with the extra `benchmarks`. It writes reading.csv.
Times are elapsed seconds, the best of three.
"""

import re
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pandas as pd
from speed import save

from factornb import read_panel

CLEAN = {
    "100 columns": (100, ""),
    "100 columns, dated rows": (100, "dates"),
    "30 columns, dated rows": (30, "dates"),
    "8 columns": (8, ""),
    "8 columns, named rows": (8, "names"),
    "8 columns, dated rows": (8, "dates"),
}
IRREGULAR: dict[str, Callable[[str], str]] = {
    "title": lambda text: "Output by sector\n\n" + text,
    "footer": lambda text: text + "\nSource: a survey, 2020\n",
    "comments": lambda text: text.replace("00\n", "00\n# checked\n"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "NA words": lambda text: re.sub(r"[-\d.]+1(?=[,\n])(?<=\d{3})", "NA", text),
    "second table": lambda text: f"{text}\nRevised\n{text}",
}


def make_table(megabytes: float, p: int, labels: str) -> str:
    """A clean file of about this size."""
    block = np.random.default_rng(0).standard_normal((1000, p))
    rows = [",".join(f"{x:.7f}" for x in row) for row in block]
    n = int(megabytes * 1e6 / (len(rows[0]) + 15 * bool(labels)))
    lines = [",".join(f"x{j}" for j in range(p)), *(rows[i % 1000] for i in range(n))]
    if labels:
        dates = np.datetime64("2000-01-01T00:00") + np.arange(n).astype("m8[m]")
        side = (
            dates.astype(str) if labels == "dates" else map("firm {}".format, range(n))
        )
        lines = list(map(",".join, zip(["label", *side], lines, strict=True)))
    return "\n".join(lines) + "\n"


def measure_seconds(read: Callable[[Path], object], path: Path) -> float:
    """The minimum time that reading takes."""
    times = []
    for _ in range(3):
        start = perf_counter()
        read(path)
        times.append(perf_counter() - start)
    return min(times)


def measure_peak_bytes(path: Path) -> int:
    """The maximum memory that `read_panel` holds at once."""
    tracemalloc.start()
    read_panel(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def measure_clean_file(megabytes: float, path: Path, name: str) -> dict[str, object]:
    """Our time, and its ratio to that of pandas."""
    path.write_text(make_table(megabytes, *CLEAN[name]))
    ours, theirs = measure_seconds(read_panel, path), measure_seconds(pd.read_csv, path)
    return {"file": name, "mb": megabytes, "seconds": ours, "pandas": ours / theirs}


def measure_irregular_file(
    megabytes: float, path: Path, name: str
) -> dict[str, object]:
    """Our time, and how time and memory grew from a tenth of the size."""
    costs = []
    for size in megabytes / 10, megabytes:
        path.write_text(IRREGULAR[name](make_table(size, 30, "dates")))
        costs.append((measure_seconds(read_panel, path), measure_peak_bytes(path)))
    time, memory = np.divide(costs[1], costs[0])
    growth = {"time_growth": time, "memory_growth": memory}
    return {"file": name, "mb": megabytes, "seconds": costs[1][0]} | growth


if __name__ == "__main__":
    with TemporaryDirectory() as directory:
        path = Path(directory, "panel.csv")
        rows = [measure_clean_file(100, path, name) for name in CLEAN]
        rows += [measure_irregular_file(20, path, name) for name in IRREGULAR]
    save(pd.DataFrame(rows), "reading", "python benchmarks/reading.py")
