"""A user's rule works from a script and, once exported, from the command."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest

import factornb as fn
from factornb.rules.registry import RULES

WEIGHTS = "factornb/selection/adaptive/weights.npz"
ROOT = Path(__file__).parents[2]
METADATA = {"title": "Mine", "family": "Toys", "assumes": "nothing"}


def read_notebook(notebook):
    return json.loads(notebook.read_text(encoding="utf-8"))


def read_guide_cells(cell_type):
    """Return the text of each visible cell of one type in "Add your own rule"."""
    cells = read_notebook(ROOT / "nbs/guide/08_own_rule.ipynb")["cells"]
    texts = [
        "".join(cell["source"]) for cell in cells if cell["cell_type"] == cell_type
    ]
    return [text for text in texts if not re.match(r"# ?\| hide", text)]


def run_command(*command, cwd):
    env = os.environ | {"MPLBACKEND": "agg"}
    process = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def copy_template(nbs):
    """Copy the template to a numbered notebook, and name its module after the file."""
    text = (nbs / "rules/_template.ipynb").read_text("utf-8")
    (nbs / "rules/17_mean.ipynb").write_text(
        text.replace("rules.template", "rules.mean")
    )


def test_an_exported_rule_reaches_the_command(tmp_path):
    shutil.copytree(ROOT / "nbs", tmp_path / "nbs")
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    copy_template(tmp_path / "nbs")
    run_command(Path(sysconfig.get_path("scripts")) / "nbdev-export", cwd=tmp_path)
    shutil.copy(ROOT / WEIGHTS, tmp_path / WEIGHTS)

    panel = fn.simulate_panel(200, 30, [30, 20, 10], seed=1)
    expected = np.sum(np.linalg.eigvalsh(np.corrcoef(panel.T)) > 1)
    np.savetxt(tmp_path / "panel.csv", panel, delimiter=",")
    command = sys.executable, "-m", "factornb", "panel.csv", "--json"  # the copy's
    named = json.loads(run_command(*command, "--rule", "mean_eigenvalue", cwd=tmp_path))
    assert (named["k"], named["rule"]["title"]) == (expected, "Mean eigenvalue")
    compared = json.loads(run_command(*command, "--compare", cwd=tmp_path))
    assert compared["rules"]["mean_eigenvalue"] == expected
    assert "mean_eigenvalue" not in RULES


def test_the_page_runs_as_a_script_elsewhere(tmp_path):
    script = "\n\n".join(read_guide_cells("code"))
    assert "from factornb" not in script
    assert set(re.findall(r"\bfn\.(\w+)", script)) <= set(fn.__all__)
    (tmp_path / "mine.py").write_text(script + "\nprint(selection)", encoding="utf-8")
    printed = run_command(
        sys.executable, "-W", "error::RuntimeWarning", "mine.py", cwd=tmp_path
    )
    assert "Broken stick" in printed


@pytest.mark.parametrize("name", ["", "all", "a b", "a,b", "-a", "Mine", "a\n", 3])
def test_a_name_must_be_valid_in_the_command(name):
    with pytest.raises(ValueError, match="name must be usable in the command"):
        fn.rule(name, **METADATA)


@pytest.mark.parametrize(
    ("function", "settings"),
    [
        (lambda spectrum: None, None),
        (lambda kmax: None, None),
        (lambda spectrum, threshold, kmax=None: None, None),
        (lambda spectrum, kmax=None: None, {"threshold": 1}),
    ],
)
def test_a_function_that_cannot_be_called_replaces_nothing(function, settings):
    before = RULES["er"]
    with pytest.raises(ValueError, match=r"'er' must take \(spectrum, kmax=None\)"):
        fn.rule("er", **METADATA, settings=settings)(function)
    assert RULES["er"] is before


@pytest.mark.parametrize("result", [2, None])
def test_a_rule_must_return_an_estimate(result):
    custom_rule = fn.rule("mine", **METADATA)(lambda spectrum, kmax=None: result)
    panel = fn.simulate_panel(40, 10, [20])
    try:
        for call in [
            lambda: custom_rule(panel),
            lambda: fn.compare(panel, "mine"),
            lambda: fn.select(panel, rule="mine"),
            lambda: fn.score("mine", {"one": lambda rng: (panel, 1)}, panels=1),
        ]:
            with pytest.raises(TypeError, match="'Mine' must return an Estimate"):
                call()
    finally:
        del RULES["mine"]
