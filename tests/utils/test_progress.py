"""A bar appears in a terminal after the delay, never in a pipe, and Ctrl-C ends its thread."""

import io
import threading
import time

import pytest

from factornb._utils import progress


def mock_stderr(monkeypatch, is_terminal):
    text = io.StringIO()
    text.isatty = lambda: is_terminal
    monkeypatch.setattr("sys.stderr", text)
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0.01)
    return text


def test_a_terminal_shows_the_running_loop(monkeypatch):
    text = mock_stderr(monkeypatch, is_terminal=True)
    with progress.show_progress("Counting"):
        for _ in progress.track_progress(range(400), "blocks"):
            if "Counting (blocks)" in text.getvalue():
                break
            time.sleep(0.02)
    assert "Counting (blocks)" in text.getvalue() and "/400" in text.getvalue()


def test_a_pipe_stays_silent(monkeypatch):
    text = mock_stderr(monkeypatch, is_terminal=False)
    with progress.show_progress("Counting"):
        time.sleep(0.3)
    assert text.getvalue() == ""


def test_an_interrupt_ends_the_drawing_thread(monkeypatch):
    mock_stderr(monkeypatch, is_terminal=True)
    with pytest.raises(KeyboardInterrupt), progress.show_progress("Counting"):
        raise KeyboardInterrupt
    assert not any("draw" in thread.name for thread in threading.enumerate())
    assert progress.CURRENT_STATE.get() is None
