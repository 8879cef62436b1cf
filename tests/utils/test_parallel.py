"""Ctrl-C cancels the pending batches and restores the BLAS thread limit."""

import signal
import time

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from factornb._utils.parallel import run_seeded_batches


@pytest.fixture
def default_interrupt_handler():
    """A background job starts with SIGINT ignored."""
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous_handler)


def test_ctrl_c_cancels_the_batches_and_restores_blas(default_interrupt_handler):
    started_sizes = []

    def draw_batch(rng, size):
        started_sizes.append(size)
        if rng.bit_generator.seed_seq.spawn_key == (5,):
            signal.raise_signal(signal.SIGINT)
        time.sleep(0.01)
        return np.zeros(size)

    with threadpool_limits(2):
        expected = threadpool_info()
        with pytest.raises(KeyboardInterrupt):
            run_seeded_batches(draw_batch, draws=2000, seed=0, batch=2)
        assert threadpool_info() == expected
    time.sleep(0.05)
    assert len(started_sizes) < 500
