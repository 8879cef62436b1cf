"""Time each call for time series on two panels, and write time_series.csv.

Run `python benchmarks/time_series.py`, with the extra `benchmarks`.
"""

from functools import partial

import pandas as pd
from speed import draw_dense_panel, run_baseline, save, time_call

import factornb as fn

SHAPES = (720, 128), (2500, 1000)
DYNAMIC_RULES = "ddr", "hallin_liska", "bai_ng_2007", "amengual_watson"
WINDOW_COUNT, REPEATS, MAX_REPEATED_SECONDS = 20, 3, 1


def select_each_window(frame, window, step):
    stops = range(window, len(frame) + 1, step)
    return [fn.select(frame.iloc[stop - window : stop], "icp2").k for stop in stops]


def make_calls(data):
    """Return each call by name, for 20 windows of a third of the rows."""
    frame = pd.DataFrame(data, pd.date_range("2000", periods=len(data)))
    selection, window = fn.select(frame), len(data) // 3
    step = (len(data) - window) // (WINDOW_COUNT - 1)
    return {
        "baseline": partial(run_baseline, data),
        "select": partial(fn.select, frame),
        "select_dynamic": partial(fn.select_dynamic, frame),
        **{
            f"select_dynamic, {rule}": partial(fn.select_dynamic, frame, rule)
            for rule in DYNAMIC_RULES
        },
        "select_rolling": partial(fn.select_rolling, frame, window, step),
        "select_rolling, icp2": partial(fn.select_rolling, frame, window, step, "icp2"),
        "loop over select, icp2": partial(select_each_window, frame, window, step),
        "detect_break": partial(fn.detect_break, frame),
        "estimate_covariance": selection.estimate_covariance,
        "transform": partial(selection.factors().transform, frame),
    }


def measure_seconds(call):
    """Return the best time of a few calls, or that of one slow call."""
    times = [time_call(call)[0]]
    while len(times) < REPEATS and times[0] < MAX_REPEATED_SECONDS:
        times.append(time_call(call)[0])
    return min(times)


def main():
    rows = []
    for n, p in SHAPES:
        calls = make_calls(draw_dense_panel(n, p))
        times = {name: measure_seconds(call) for name, call in calls.items()}
        rows += [
            {"n": n, "p": p, "method": name, "seconds": seconds}
            | {"relative_time": seconds / times["baseline"]}
            for name, seconds in times.items()
        ]
    save(pd.DataFrame(rows), "time_series", "python benchmarks/time_series.py")


if __name__ == "__main__":
    main()
