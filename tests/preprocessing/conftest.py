"""Fixtures of the preprocessing tests."""

import numpy as np
import pytest

from factornb.data.conversion import as_panel
from factornb.preprocessing.pipeline import Preprocessor


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def simulate(rng):
    """A function that returns normal factors times normal loadings, plus noise."""

    def simulate_factors(n=200, p=30, k=3, noise=1.0):
        common = rng.normal(size=(n, k)) @ rng.normal(size=(k, p))
        return common + noise * rng.normal(size=(n, p))

    return simulate_factors


@pytest.fixture
def simulate_ratings(simulate):
    """A function that returns answers from 1 to `category_count`."""

    def simulate_scale(category_count, n=300, p=20):
        thresholds = np.linspace(-2.6, 2.6, category_count - 1)
        return 1.0 + np.digitize(simulate(n, p), thresholds)

    return simulate_scale


@pytest.fixture
def preprocess():
    """A function that returns the result of the default steps."""
    return lambda data: Preprocessor().fit_transform(as_panel(data))
