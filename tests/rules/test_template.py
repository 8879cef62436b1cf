"""The template declares a working rule, which the command can load."""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def run_command(*arguments):
    command = [sys.executable, "-m", "factornb", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_command_loads_the_template(tmp_path):
    notebook = json.loads((ROOT / "nbs/rules/_template.ipynb").read_text("utf-8"))
    cells = [x["source"] for x in notebook["cells"] if x["cell_type"] == "code"]
    (script := tmp_path / "rules.py").write_text("\n".join(map("".join, cells)))
    data = ROOT / "examples/us_yield_changes.csv"
    options = "--rule", "mean_eigenvalue", "--compare", "--rules", "mean_eigenvalue,er"
    result = json.loads(run_command(data, *options, "--json", "--load", script).stdout)
    assert result["k"] == result["rules"]["mean_eigenvalue"] == 2
    assert result["file"] == data.name
    assert run_command(data, "--load", tmp_path / "absent.py").returncode == 2


def test_help_lists_the_rules():
    assert "biwhitening" in run_command("--help").stdout
