"""The weights of the default selector, and the command that rebuilds them."""

import numpy as np

from factornb.designs.prior.training import compute_probe, main
from factornb.selection.adaptive.network import get_weights_path


def test_weights_match_the_features():
    with np.load(get_weights_path(), allow_pickle=False) as weights:
        expected, scale = weights["probe"], weights["scale"]
    actual = compute_probe()
    assert actual.shape == expected.shape, "Rebuild the weights"
    assert np.all(abs(actual - expected) < 0.01 * scale), "Rebuild the weights"


def test_weights_are_under_one_megabyte():
    assert get_weights_path().stat().st_size < 10**6


def test_the_same_seed_rebuilds_the_same_weights(tmp_path):
    paths = [tmp_path / "first.npz", tmp_path / "second.npz"]
    for path in paths:
        main(["--panels", "60", "--output", str(path)])
    with np.load(paths[0]) as first, np.load(paths[1]) as second:
        assert all(np.array_equal(first[name], second[name]) for name in first)
        with np.load(get_weights_path()) as shipped:
            assert all(first[name].shape == shipped[name].shape for name in shipped)
