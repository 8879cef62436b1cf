"""Score `select` and the rules on the same simulated panels.

    python benchmarks/accuracy.py
    python benchmarks/accuracy.py --sets published --methods select best_known --panels 50
    python benchmarks/accuracy.py --sets questionnaires --methods select items --panels 30

A run replaces its own rows in two files and keeps the other rows.

accuracy.csv has a row per design and method. `missed`, `covered`, `clear` and
`clear_and_wrong` are fractions of the row's panels, and `length` is the mean length of
`plausible`. A metric that does not apply to a method is empty.

reliability.csv has the points of a reliability diagram for each set and each method that
gives probabilities: the bin's `index`, `panels`, mean `probability` and `accuracy`.

--methods takes `select`, rule names and three groups. `items` has the rules for
questionnaires, which run only on the published questionnaire designs. `fast` omits them and
the resampling rules, which decompose each panel many times. `best_known` has the best-known
rules of each family. The last two groups include `parallel_reduced`, the quickest item rule.

The set `questionnaires` repeats four designs of `published`, so that the slow item rules can
be scored beside `select` on fewer panels. It runs only when --sets names it.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from functools import partial
from pathlib import Path

import pandas as pd

import factornb as fn
from factornb._utils.parallel import limit_blas_threads
from factornb.designs.further import FURTHER
from factornb.designs.held_out import HELD_OUT
from factornb.designs.published import PUBLISHED, QUESTIONNAIRES
from factornb.designs.scoring import RANGE_METRICS, pool_metrics, score_all
from factornb.designs.standard import STANDARD, skewed_items
from factornb.rules.registry import list_rules


def draw_shuffled(design, rng):
    """Draw from `design`, and put the columns in random order."""
    panel, q = design(rng)
    return rng.permutation(panel, axis=1), q


SETS = {
    "standard": STANDARD,
    "further": FURTHER,
    "held_out": HELD_OUT,
    "skewed": {"skewed_items": skewed_items},
    "published": PUBLISHED,
    "published_shuffled": {
        name: partial(draw_shuffled, design) for name, design in PUBLISHED.items()
    },
    "questionnaires": QUESTIONNAIRES,
}
DEFAULT_SETS = [name for name in SETS if name != "questionnaires"]
METRICS = "panels", "missed", *RANGE_METRICS, "calibration_error"
ITEM_RULES = "parallel_reduced", "hull", "nest", "comparison_data", "chi_square", "ega"
STATIC_RULES = [rule for rule in list_rules() if not rule.counts_trends]
OTHER_RULES = [rule for rule in STATIC_RULES if rule.name not in ITEM_RULES]
METHODS = {rule.name: rule.name for rule in STATIC_RULES} | {"select": fn.select}
METHOD_GROUPS = {
    "fast": [
        *(rule.name for rule in OTHER_RULES if rule.family != "Resampling"),
        "parallel_reduced",
    ],
    "best_known": [
        *(rule.name for rule in OTHER_RULES if rule.best_known),
        "parallel_reduced",
    ],
    "items": ITEM_RULES,
}


def expand_groups(names):
    """Return the method names, with each group replaced by its members."""
    return [*METHOD_GROUPS.get(name, [name]) for name in names]


def score_design(options, job):
    """Return each method's metrics on one design."""
    set_name, design = job
    methods = {
        name: METHODS[name]
        for name in expand_groups(options.methods)
        if name not in ITEM_RULES or design in QUESTIONNAIRES
    }
    designs = {design: SETS[set_name][design]}
    with limit_blas_threads():
        scores = score_all(methods, designs, options.panels, options.seed)
    return {method: score.overall for method, score in scores.items()}


def pool_by_set(results):
    """Return the metrics of each (set, method), over the designs on which it ran."""
    groups = {}
    for (set_name, _, method), metrics in results.items():
        groups.setdefault((set_name, method), []).append(metrics)
    return {key: pool_metrics(group) for key, group in groups.items()}


def update_csv(path, rows):
    """Write `rows` in place of the file's rows with the same set and method."""
    if not rows:
        return
    table = pd.DataFrame(rows)
    if path.exists():
        previous, key = pd.read_csv(path), ["set", "method"]
        is_replaced = previous.set_index(key).index.isin(table.set_index(key).index)
        table = pd.concat([previous[~is_replaced], table])
    table.to_csv(path, index=False, float_format="%.6g", lineterminator="\n")


def write_results(options, results):
    accuracy_rows = [
        {"set": set_name, "design": design, "method": method}
        | {name: getattr(metrics, name) for name in METRICS}
        | {"seed": options.seed}
        for (set_name, design, method), metrics in results.items()
    ]
    reliability_rows = [
        {"set": set_name, "method": method} | asdict(point)
        for (set_name, method), metrics in pool_by_set(results).items()
        for point in metrics.reliability
    ]
    update_csv(options.output_directory / "accuracy.csv", accuracy_rows)
    update_csv(options.output_directory / "reliability.csv", reliability_rows)


def print_results(results):
    """Print each method's metrics on each set, lowest error rate first."""
    pooled = pool_by_set(results)
    for set_name, method in sorted(
        pooled, key=lambda key: (key[0], pooled[key].missed)
    ):
        metrics = pooled[set_name, method]
        print(f"{set_name:20}{method:18}{metrics.panels:5} panels, {metrics}")


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--panels", type=int, default=100, help="panels per design (default: 100)")
    add("--seed", type=int, default=0, help="seed of the panels (default: 0)")
    add(
        "--sets",
        nargs="+",
        choices=SETS,
        default=DEFAULT_SETS,
        help="default: all but questionnaires",
    )
    add(
        "--methods",
        nargs="+",
        choices=[*METHOD_GROUPS, *METHODS],
        default=["select", "fast"],
        metavar="NAME",
        help="default: select fast",
    )
    add("--processes", type=int, help="default: one per core")
    add("--output-directory", type=Path, default=Path(__file__).parent)
    options = parser.parse_args()
    for name, minimum in {"panels": 1, "seed": 0, "processes": 1}.items():
        value = getattr(options, name)
        if value is not None and value < minimum:
            parser.error(f"--{name} must be at least {minimum}, got {value}.")
    if not options.output_directory.is_dir():
        parser.error(f"directory '{options.output_directory}' does not exist.")
    return options


def main():
    options, results = parse_arguments(), {}
    jobs = [(name, design) for name in options.sets for design in SETS[name]]
    with ProcessPoolExecutor(options.processes) as pool:
        scores = pool.map(partial(score_design, options), jobs)
        for index, (job, metrics) in enumerate(zip(jobs, scores, strict=True), 1):
            results |= {(*job, method): metrics[method] for method in metrics}
            print(f"\r{index} of {len(jobs)} designs", end="", file=sys.stderr)
    print(file=sys.stderr)
    write_results(options, results)
    print_results(results)


if __name__ == "__main__":
    main()
