"""The rules against other implementations. See reference/README.md."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import factornb as fn

REFERENCE_DIRECTORY = Path(__file__).parents[1] / "reference"
PEERS = json.loads((REFERENCE_DIRECTORY / "peers.json").read_text(encoding="utf-8"))


@cache
def compare_panel(panel):
    names = {*rules for rules in PEERS.values()}
    return fn.compare(
        REFERENCE_DIRECTORY / f"{panel}.csv", names, kmax=8, standardize=False
    )


def parametrize_peers(key):
    """Parametrize over each panel, rule and peer that reports `key`."""
    cases = [
        pytest.param(panel, rule, peer, id=f"{panel}-{rule}-{peer['peer']}")
        for panel, peers in PEERS.items()
        for rule, peer in peers.items()
        if key in peer
    ]
    return pytest.mark.parametrize(("panel", "rule", "peer"), cases)


@parametrize_peers("k")
def test_count(panel, rule, peer):
    assert compare_panel(panel)[rule].k == peer["k"]


@parametrize_peers("criterion")
def test_criterion(panel, rule, peer):
    estimate = compare_panel(panel)[rule]
    actual = dict(zip(estimate.candidates, estimate.criterion, strict=True))
    for k, value in enumerate(peer["criterion"], peer["first"]):
        assert actual[k] == pytest.approx(value, rel=1e-6, abs=1e-9), f"k = {k}"


@parametrize_peers("threshold")
def test_threshold(panel, rule, peer):
    # The peer of `parallel` has other draws; that of `dpa` uses 100 variance quantiles.
    tolerance = {"parallel": 0.02, "dpa": 0.02}.get(rule, 1e-3)
    actual = np.atleast_1d(compare_panel(panel)[rule].threshold)
    expected = np.atleast_1d(peer["threshold"])[:8]
    assert actual == pytest.approx(expected, rel=tolerance)


@pytest.mark.parametrize(
    "rule", ["act", "minka", "map", "gavish_donoho", "marchenko_pastur"]
)
def test_noise_has_no_factors_where_the_peer_cannot_say_so(rule):
    assert compare_panel("noise")[rule].k == 0
