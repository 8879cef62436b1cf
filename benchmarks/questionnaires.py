"""Time item analysis beside R's psych and on 300 items, and write questionnaires.csv.

Run `python benchmarks/questionnaires.py`, with the extra `benchmarks`, and with Rscript
and the R packages psych and GPArotation.
"""

import subprocess
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from speed import save, time_call

import factornb as fn
from factornb.rules.parallel import draw_normal_null
from factornb.rules.registry import find_rule, list_rules

SMALL_SHAPE, LARGE_SHAPE = (2500, 25), (20_000, 300)
SMALL_FACTOR_COUNT, LARGE_FACTOR_COUNT = 5, 10
DRAWS, REPEATS, MAX_DECLARED_SECONDS = 50, 3, 30
R_TEMPLATE = """
suppressMessages({{library(psych); library(GPArotation)}})
options(mc.cores = 1)
x <- as.matrix(read.csv(commandArgs(TRUE)[1]))
r <- cor(x)
time_call <- function(call) {{
  capture.output(seconds <- replicate({repeats}, system.time(call())[["elapsed"]]))
  cat(min(seconds), "\\n")
}}
{calls}
"""


def draw_responses(n, p, factor_count):
    """Draw five-point items, each with loading 0.65 on one of the correlated factors."""
    rng = np.random.default_rng(0)
    factors = 0.3**0.5 * rng.normal(size=(n, 1))
    factors = factors + 0.7**0.5 * rng.normal(size=(n, factor_count))
    latent = 0.65 * factors[:, np.arange(p) % factor_count]
    latent += (1 - 0.65**2) ** 0.5 * rng.normal(size=(n, p))
    return np.digitize(latent, [-1.3, -0.5, 0.5, 1.3]) + 1.0


def time_psych(items, expressions):
    """Return the best time of each R expression, without starting R or reading the file."""
    calls = "\n".join(f"time_call(function() {call})" for call in expressions)
    with TemporaryDirectory() as directory:
        script, data = Path(directory, "calls.R"), Path(directory, "items.csv")
        script.write_text(R_TEMPLATE.format(repeats=REPEATS, calls=calls))
        pd.DataFrame(items).to_csv(data, index=False)
        output = subprocess.check_output(["Rscript", script, data], text=True)
    return [float(seconds) for seconds in output.split()]


def run_parallel_analysis(items):
    draw_normal_null.cache_clear()
    return fn.parallel_analysis(items, draws=DRAWS)


def extract_factors(items, k, method):
    """Start from the rows, as psych::fa does."""
    return fn.select(items, rule="kaiser").factors(k, "oblimin", method=method)


def measure_beside_psych():
    (n, p), k = SMALL_SHAPE, SMALL_FACTOR_COUNT
    items = draw_responses(n, p, k)
    calls = {
        f"parallel analysis, {DRAWS} draws": (
            partial(run_parallel_analysis, items),
            f'fa.parallel(x, fa = "pc", SMC = TRUE, n.iter = {DRAWS}, plot = FALSE)',
        ),
        "polychoric correlations": (
            partial(fn.polychoric_correlations, items),
            "polychoric(x, progress = FALSE)",
        ),
    }
    selection = fn.select(items, rule="kaiser")
    for method in "minres", "ml":
        calls[f"{method} with oblimin, from correlations"] = (
            partial(selection.factors, k, "oblimin", method=method),
            f'fa(r, {k}, n.obs = {n}, fm = "{method}", rotate = "oblimin")',
        )
        calls[f"select, then {method} with oblimin"] = (
            partial(extract_factors, items, k, method),
            f'fa(x, {k}, fm = "{method}", rotate = "oblimin")',
        )
    psych_times = time_psych(items, [expression for _, expression in calls.values()])
    for (name, (call, _)), psych in zip(calls.items(), psych_times, strict=True):
        seconds = min(time_call(call)[0] for _ in range(REPEATS))
        row = {"n": n, "p": p, "method": name, "seconds": seconds}
        yield row | {"psych_seconds": psych, "speedup": psych / seconds}


def measure_large_questionnaire():
    (n, p), k = LARGE_SHAPE, LARGE_FACTOR_COUNT
    items = draw_responses(n, p, k)
    calls = {
        "select": partial(fn.select, items),
        "polychoric correlations": partial(fn.polychoric_correlations, items),
    }
    for method in "minres", "ml":
        name = f"select, then {method} with oblimin"
        calls[name] = partial(extract_factors, items, k, method)
    for name in "parallel", "parallel_reduced":
        calls[f"rule {name}, polychoric"] = partial(
            fn.select, items, name, polychoric=True
        )
    rules = [rule for rule in list_rules() if rule.family == "Psychometric"]
    for rule in [find_rule("parallel"), *rules]:
        name, seconds = f"rule {rule.name}", rule.seconds(n, p)
        if seconds <= MAX_DECLARED_SECONDS:
            calls[name] = partial(fn.compare, items, rule.name)
        else:
            reason = f"declared runtime {seconds:,.0f} s"
            yield {"n": n, "p": p, "method": name, "skipped": reason}
    for name, call in calls.items():
        seconds = time_call(call)[0]
        yield {"n": n, "p": p, "method": name, "seconds": seconds, "skipped": ""}


if __name__ == "__main__":
    rows = [*measure_beside_psych(), *measure_large_questionnaire()]
    save(pd.DataFrame(rows), "questionnaires", "python benchmarks/questionnaires.py")
