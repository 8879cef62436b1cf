"""The public names are imported lazily, and load no heavy library."""

import subprocess
import sys
from configparser import ConfigParser
from pathlib import Path

import factornb as fn

HEAVY_MODULES = [
    "matplotlib",
    "pandas",
    "sklearn",
    "igraph",
    "dask",
    "nbdev",
    "fastcore",
    "scipy.stats",
]


def run_program(program):
    command = [sys.executable, "-c", program]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def test_public_names_load_no_heavy_library():
    modules = run_program(
        "import sys; from factornb import *; print(*sys.modules)"
    ).split()
    assert "factornb.selection.api" in modules
    assert not set(modules) & set(HEAVY_MODULES)


def test_registry_is_complete_without_the_public_names():
    names = run_program("from factornb.rules.registry import RULES; print(*RULES)")
    assert {"er", "icp2", "minka", "map", "signflip"} <= set(names.split())


def test_first_use_from_several_threads():
    program = """
from concurrent.futures import ThreadPoolExecutor
import factornb as fn
calls = [
    lambda: fn.select([30, 1.1, 1, 0.9]).k,
    lambda: fn.eigenvalue_ratio([30, 1.1, 1, 0.9]).k,
    lambda: fn.compare([30, 1.1, 1, 0.9], "gr")["gr"].k,
]
print(*ThreadPoolExecutor(6).map(lambda call: call(), calls * 2))
"""
    assert run_program(program).split() == ["1"] * 6


def test_version_is_that_of_the_settings():
    settings = ConfigParser(interpolation=None)
    settings.read(Path(__file__).parents[1] / "settings.ini", encoding="utf-8")
    assert fn.__version__ == settings["DEFAULT"]["version"]
