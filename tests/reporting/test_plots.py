"""The plots show their arguments, on degenerate data too, and change no global state."""

import re
import subprocess
import sys

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import factornb as fn
from factornb.reporting.figures import draw_figure, format_plot_labels, render_image
from factornb.selection.result import PLOTS

pytestmark = pytest.mark.filterwarnings("error")

THREE_FACTORS = fn.simulate_panel(80, 9, [40, 30, 20])
RNG = np.random.default_rng(0)
INPUTS = {
    "three": THREE_FACTORS,
    "none": RNG.normal(size=(40, 12)),
    "exact": RNG.normal(size=(30, 2)) @ RNG.normal(size=(2, 12)),
    "eigenvalues": [12, 8, 1.2, 1.0, 0.9],
}


def create_axes():
    return Figure((6, 4)).add_subplot()


def find_line(ax, label):
    [match] = [item for item in ax.lines if item.get_label().startswith(label)]
    return match


@pytest.mark.parametrize("name", INPUTS)
def test_every_kind_draws_on_the_given_axes_and_keeps_rcparams(name):
    selection, style = fn.select(INPUTS[name]), mpl.rcParams.copy()
    for kind in PLOTS:
        ax = create_axes()
        if name == "eigenvalues" and kind in ("loadings", "scores"):
            with pytest.raises(ValueError, match="eigenvalues"):
                selection.plot(kind, ax)
            continue
        assert selection.plot(kind, ax) is ax
        assert (ax.get_xlabel() and ax.get_ylabel() and ax.get_title()) or ax.texts
        assert list(ax.figure.get_size_inches()) == [6, 4]
        ax.figure.draw_without_rendering()
    assert dict.items(mpl.rcParams) == dict.items(style)


def test_scree_shows_thirty_factors_under_a_dominant_one():
    values = np.r_[5000, np.linspace(50, 10, 29), np.linspace(2, 1, 1970)]
    ax = fn.plot_scree(values, 30, 4, range(29, 33), create_axes())
    assert ax.get_yscale() == "log" and 33 < ax.get_xlim()[1] < 100
    assert np.array_equal(find_line(ax, "Counted").get_ydata(), values[:30])
    assert find_line(ax, "Not counted").get_xdata()[0] == 31
    assert find_line(ax, "Threshold").get_ydata()[0] == 4
    assert ax.patches[0].get_label() == "Plausible: 29 to 32"


@pytest.mark.parametrize("shape", [(600, 150), (150, 2000)])
def test_white_noise_follows_the_density(shape):
    ax = fn.plot_noise(fn.simulate_panel(*shape, [900] * 30), 30, create_axes())
    grid, density = find_line(ax, "Marchenko").get_data()
    heights, bins, _ = ax.patches[0].get_data()
    cdf = np.r_[0, np.cumsum(np.diff(grid) * (density[1:] + density[:-1]) / 2)]
    assert cdf[-1] == pytest.approx(1, abs=0.01)
    observed = np.cumsum(heights * np.diff(bins))
    assert np.abs(observed - np.interp(bins[1:], grid, cdf)).max() < 0.05


@pytest.mark.parametrize("name", ["three", "exact"])
def test_the_criterion_of_every_rule(name):
    for estimate in fn.compare(INPUTS[name]).values():
        ax = fn.plot_criterion(estimate, create_axes())
        if estimate.k is not None and estimate.criterion.size:
            assert ax.get_xlim()[0] < estimate.k < ax.get_xlim()[1]
            assert f"{estimate.k} factor" in ax.get_title()
        else:
            assert estimate.rule in ax.texts[0].get_text()


def test_infinite_criteria_and_a_threshold_per_candidate():
    criterion, thresholds = np.array([-np.inf, 2, np.inf]), np.array([3.0, 2, 1])
    ax = fn.plot_criterion(
        fn.Estimate(3, np.arange(1, 4), criterion, thresholds), create_axes()
    )
    assert list(find_line(ax, "Infinite").get_xdata()) == [3]
    assert list(find_line(ax, "Minus infinity").get_xdata()) == [1]
    assert list(find_line(ax, "Threshold").get_ydata()) == [3, 2, 1]
    ax.figure.draw_without_rendering()


def test_counts_mark_the_limit_and_omit_the_undefined():
    estimates = {
        "a": fn.Estimate(2),
        "b": fn.Estimate(None),
        "c": fn.Estimate(90, at_limit=True),
    }
    ax = fn.plot_counts(estimates, ax=create_axes())
    assert [label.get_text() for label in ax.get_yticklabels()] == ["a", "c"]
    assert find_line(ax, "At its search limit").get_xydata().tolist() == [[90, 1]]
    assert (
        "2 rules"
        in fn.compare(THREE_FACTORS, ["er", "gr"]).plot(create_axes()).get_title()
    )


def test_sensitivity_follows_a_named_rule():
    data = fn.simulate_panel(100, 40, [30, 20])
    ax = fn.select(data, rule="pcp1").plot("sensitivity", create_axes())
    counts = find_line(ax, "Bai-Ng PCp1").get_xdata()
    limits = [
        int(x.get_text().split()[-1]) for x in ax.get_yticklabels()[: len(counts)]
    ]
    assert list(counts) == [fn.compare(data, "pcp1", kmax)["pcp1"].k for kmax in limits]
    assert len(set(counts)) > 1


def test_loadings_of_a_wide_panel_show_every_factor():
    loadings = np.random.default_rng(1).uniform(-0.3, 0.3, (2000, 30))
    loadings[np.arange(30) * 50, np.arange(30)] = -0.9
    ax = fn.plot_loadings(pd.DataFrame(loadings), create_axes())
    plotted_rows = {int(label.get_text()) for label in ax.get_yticklabels()}
    assert len(plotted_rows) == 40 and plotted_rows >= set(range(0, 1500, 50))


@pytest.mark.parametrize("kind", ["png", "pdf", "svg"])
def test_names_stay_text(kind):
    names = [
        "$x_$",
        "<b>",
        "=1+1",
        "失业率",
        "就业",
        "a\0b",
        "x" * 200 + "1",
        "x" * 200 + "2",
    ]
    frame = pd.DataFrame({"$f_$": np.linspace(0.9, 0.2, 8)}, names)
    ax = draw_figure(lambda ax: fn.plot_loadings(frame, ax))
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert labels[:3] == names[:3] and len(set(labels)) == 8
    assert max(map(len, "\n".join(labels).splitlines())) <= 40 and render_image(
        ax, kind
    )


def test_a_glyph_is_escaped_only_if_every_configured_font_lacks_it():
    with mpl.rc_context({"font.family": "cmr10"}):
        assert format_plot_labels(["Ж"]) == [r"\u0416"]
    with mpl.rc_context({"font.family": ["cmr10", "DejaVu Sans"]}):
        assert format_plot_labels(["Ж"]) == ["Ж"]


def draw_shapes(ax):
    ax.scatter(range(30), range(30), range(30))
    ax.bar([1], [2], hatch="/")
    ax.imshow([[1, 2]])
    fn.plot_scree([9, 1, 1], 1, ax=ax)


@pytest.mark.parametrize("image_format", ["png", "pdf", "svg"])
def test_images_are_reproducible_and_never_set_rcparams(image_format, monkeypatch):
    expected = render_image(draw_figure(draw_shapes), image_format)
    monkeypatch.setattr(mpl.RcParams, "__setitem__", lambda *_: pytest.fail("Was set"))
    assert render_image(draw_figure(draw_shapes), image_format) == expected


def test_every_svg_reference_has_one_definition():
    svg = render_image(draw_figure(draw_shapes), "svg").decode()
    identifiers = re.findall(r'\bid="([^"]+)"', svg)
    references = set(re.findall(r'(?:href="|url\()#([^")]+)', svg))
    assert references and all(identifiers.count(name) == 1 for name in references)


def test_saving_needs_no_pyplot(tmp_path):
    script = (
        "import sys, factornb as fn; assert 'matplotlib' not in sys.modules;"
        "fn.save_plot(lambda ax: fn.plot_scree([9, 1, 1], ax=ax), 'scree.PNG');"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "scree.PNG").read_bytes().startswith(b"\x89PNG")


def test_bad_arguments(tmp_path):
    selection = fn.select(THREE_FACTORS)
    with pytest.raises(ValueError, match="kind must be one of 'scree'"):
        selection.plot("elbow")
    with pytest.raises(ValueError, match="ax must be one matplotlib Axes"):
        selection.plot(ax=Figure().subplots(2))
    with pytest.raises(ValueError, match=r"must end in one of \.png"):
        fn.save_plot(print, tmp_path / "scree.doc")
    assert not list(tmp_path.iterdir())
