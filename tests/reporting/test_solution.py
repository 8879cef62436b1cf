"""The paragraph, the report and the command give the factor model that was requested."""

import json

import numpy as np
import pandas as pd
import pytest

import factornb as fn
from factornb._utils.errors import ParameterError
from factornb.cli.main import main

pytestmark = pytest.mark.filterwarnings("error")

RNG = np.random.default_rng(0)
SCORES = RNG.normal(size=(400, 3)) + 0.6 * RNG.normal(size=(400, 1))
LATENT = np.repeat(SCORES, 4, 1) + RNG.normal(size=(400, 12))
ITEMS = pd.DataFrame(np.digitize(LATENT, [-1.5, -0.5, 0.5, 1.5]) + 1).add_prefix("q")
ITEMS = ITEMS.rename(columns={"q0": "<b>&"})


def test_the_paragraph_quotes_the_requested_model():
    selection = fn.select(ITEMS)
    text, fit = selection.methods("oblimin", "ml"), selection.factors(method="ml").fit
    assert "3 factors by maximum likelihood factor analysis, with oblimin" in text
    assert f"χ²(33) = {fit['chi_square']:.2f}" in text
    assert f"adequacy was {fn.compute_adequacy(ITEMS).kmo:.2f}" in text
    assert "2 components by principal component analysis" in selection.methods(k=2)
    assert "principal component analysis" in fn.select(LATENT).methods()


@pytest.mark.parametrize("options", [{"method": "x"}, {"rotation": "x"}, {"k": 99}])
def test_invalid_model_arguments_raise(options):
    with pytest.raises(ParameterError):
        fn.select(LATENT).methods(**options)


def test_the_report_has_the_tables_and_keeps_labels_as_text(tmp_path):
    path = fn.select(ITEMS).report(tmp_path / "a.html", "oblimin", "minres")
    html = path.read_text("utf-8")
    assert html.count('<div class="matrix">') == 4 and "Kaiser-Meyer-Olkin" in html
    assert (
        "<b>" not in html
        and "<td>&lt;b&gt;&amp;</td>" in html.split("Pattern matrix")[1]
    )


def test_an_undefined_section_is_replaced_by_a_sentence(tmp_path):
    selection = fn.select(LATENT[:10], rule="er")
    html = selection.report(tmp_path / "a.html", method="ml").read_text("utf-8")
    assert "could not be computed" in html and "<h2>Pattern matrix" not in html


@pytest.mark.parametrize("is_matrix", [False, True])
def test_the_command_gives_the_model_in_every_format(tmp_path, capsys, is_matrix):
    path = tmp_path / "items.csv"
    (ITEMS.corr() if is_matrix else ITEMS).to_csv(path, index=is_matrix)
    arguments = [
        str(path),
        "--rule",
        "parallel",
        *["--observations", "400"] * is_matrix,
    ]
    arguments += "--method", "ml", "--rotation", "geomin", "--fit", "--adequacy"
    expected = fn.select(ITEMS, "parallel").factors(3, "geomin", "ml")
    assert main([*arguments, "--json", "--pattern", str(tmp_path / "p.csv")]) == 0
    fields = json.loads(capsys.readouterr().out)
    assert fields["factors"]["method"] == "ml" and fields["fit"]
    assert fields["factors"]["fit"] == pytest.approx(dict(expected.fit), abs=1e-4)
    for name in "uniquenesses", "correlations":
        assert np.allclose(fields["factors"][name], getattr(expected, name), atol=1e-4)
    assert fields["adequacy"]["kmo"] == pytest.approx(fn.compute_adequacy(ITEMS).kmo)
    actual = pd.read_csv(tmp_path / "p.csv", index_col=0)
    assert list(actual.index) == list(expected.pattern().index)
    assert main([*arguments, "--pattern", str(tmp_path / "p.tex")]) == 0
    assert "RMSEA" in capsys.readouterr().out
    assert r"\textless{}b\textgreater{}\&" in (tmp_path / "p.tex").read_text()


@pytest.mark.parametrize(
    "options",
    [
        "--pattern p.xlsx",
        "--pattern items.csv",
        "--pattern p.csv --loadings p.csv",
        "--fit --method pca",
        "--fit --rotation oblimin",
        "--eigenvalues --adequacy",
    ],
)
def test_the_command_rejects_invalid_model_options(tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    ITEMS.to_csv("items.csv", index=False)
    assert main(["items.csv", *options.split()]) == 2
    assert [path.name for path in tmp_path.iterdir()] == ["items.csv"]
