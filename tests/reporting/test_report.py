"""The report holds what was computed, is self-contained, and keeps names as text."""

import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from copy import replace
from functools import partial
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import factornb as fn
from factornb._utils.files import write_atomically
from factornb._utils.notes import Note
from factornb.reporting.figures import draw_figure

pytestmark = pytest.mark.filterwarnings("error")

NAMES = ["<b>", "$x_$", "=1+1", "<script>document.title=1</script>", "{{ 7 * 7 }}"]
NAMES += ['"><img src=x>', "失业率", "w" * 300]
DATA = pd.DataFrame(fn.simulate_panel(120, 8, [30]), columns=NAMES)
INCOMPLETE = DATA.mask(np.random.default_rng(0).random(DATA.shape) < 0.03)


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    return fn.select(INCOMPLETE).report(
        tmp_path_factory.mktemp("report") / "factors.html"
    )


def test_the_page_is_self_contained_and_starts_with_the_count(page):
    html = page.read_text("utf-8")
    assert re.search(r"<main>\s*<h1>1 factor</h1>", html)
    sources = re.findall(r'<img alt="[^"]*" src="(.{5})', html)
    assert sources == ["data:"] * 4 and html.count("<img") == 4
    assert not re.search(r"<script|<link|<b>|href=|url\(|https?:", html)
    assert fn.select(INCOMPLETE).methods() in unescape(html)
    assert set(NAMES) <= set(map(unescape, re.findall("<td>(.*?)</td>", html)))


CASES = {
    "none": (np.random.default_rng(0).normal(size=(40, 8)), {}, "With no factors"),
    "rule": (DATA, {"rule": "icp2", "kmax": 3}, "<dd>kmax = 3"),
    "matrix": (fn.Spectrum.from_covariance(DATA.cov(), 120), {}, "<td>&lt;b&gt;</td>"),
    "eigenvalues": ([12, 8, 1.2, 1.0, 0.9], {}, "only eigenvalues were given"),
    "pairwise": (INCOMPLETE, {"gaps": "pairwise"}, "Preprocessing</h2>"),
}


@pytest.mark.parametrize("case", CASES)
def test_every_input_type(case, tmp_path, monkeypatch):
    monkeypatch.setattr("factornb.reporting.html.render_image", lambda ax, kind: b"")
    data, options, expected = CASES[case]
    selection = fn.select(data, **options)
    html = selection.report(tmp_path / "page.html", "varimax").read_text("utf-8")
    assert f"<h1>{selection.k} factor" in html and expected in html
    other_counts = [
        e.k for name, e in selection.compare().items() if name != selection.rule
    ]
    assert f"{other_counts.count(selection.k)} gave {selection.k}," in html


def test_reports_from_threads_equal_serial_reports(tmp_path):
    selections = [fn.select(fn.simulate_panel(60, 6, [20], seed=s)) for s in range(2)]

    def read_report(index):
        return selections[index % 2].report(tmp_path / f"{index}.html").read_bytes()

    expected = [read_report(index) for index in range(2)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(read_report, range(4))) == expected * 2


def test_methods_paragraph_selects_notes_by_code_and_omits_details():
    history = (
        Note("row_labels", "First sentence"),
        Note("outliers", "Second sentence", ": {columns}", columns=["detail"]),
    )
    paragraph = replace(fn.select(DATA), history=history).methods()
    assert "Second sentence." in paragraph
    assert "First sentence" not in paragraph and "detail" not in paragraph


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    def raise_disk_full(path, content):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    path = write_atomically(tmp_path / "page.html", b"old")
    monkeypatch.setattr(Path, "write_bytes", raise_disk_full)
    with pytest.raises(ValueError, match=r"^Cannot write .*No space left.*path\.$"):
        write_atomically(path, b"new")
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


def test_bad_paths_and_rotations(tmp_path):
    with pytest.raises(ValueError, match="does not exist"):
        fn.select([12, 1, 1]).report(tmp_path / "missing" / "page.html")
    with pytest.raises(ValueError, match="not a regular file"):
        write_atomically(tmp_path, b"")
    with pytest.raises(ValueError, match="rotation must be one of"):
        fn.select(DATA).report(tmp_path / "page.html", rotation="spin")
    assert not list(tmp_path.iterdir())


# The report allows no script, so an outer page measures it in frames of two widths.
FRAMES = """<body><script>
function measureFrame(frame) {
  const page = frame.contentDocument, root = page.documentElement;
  const cells = [...page.querySelectorAll("td")].map(cell => cell.textContent);
  const imageCount = [...page.images].filter(image => image.naturalWidth > 0).length;
  document.body.append(`[${frame.width} fits ${root.scrollWidth <= root.clientWidth}`,
    ` images ${imageCount} text ${cells.includes("<b>")}`,
    ` markup ${page.querySelectorAll("b, script").length}]`);
}
</script>"""


def test_in_a_browser_at_phone_and_desktop_widths(page, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser is None:
        pytest.skip("Chromium is not on PATH")
    frame = '<iframe width="{}" src="{}" onload="measureFrame(this)"></iframe>'
    frames = "".join(frame.format(width, page.as_uri()) for width in (360, 1200))
    (outer := tmp_path / "outer.html").write_text(FRAMES + frames)
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run"]
    flags += ["--disable-background-networking", "--disable-component-update"]
    flags += ["--disable-sync", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [browser, *flags, "--allow-file-access-from-files", "--dump-dom"]
    dom = subprocess.run(
        [*command, outer.as_uri()],
        capture_output=True,
        text=True,
        timeout=60,
        check=True,
    ).stdout
    for width in 360, 1200:
        assert f"[{width} fits true images 4 text true markup 0]" in dom


def test_the_report_names_the_file_and_both_matrices(tmp_path):
    rng = np.random.default_rng(0)
    data = fn.simulate_panel(300, 40, [40, 20]) + rng.normal(0, 3, (300, 40)) * (
        np.arange(40) < 10
    )
    np.savetxt(path := tmp_path / "a&b.csv", data, delimiter=",")
    selection = fn.select(path)
    html = selection.report(tmp_path / "report.html").read_text("utf-8")
    assert selection.matrix != selection.factor_matrix == "correlation"
    assert "Input: a&amp;b.csv." in html and str(tmp_path) not in html
    assert f"The scree plot shows the {selection.matrix}" in html
    assert "Eigenvalue ratio test for the number of factors" in html
    for kind, matrix in ("scree", selection.matrix), ("loadings", "correlation"):
        ax = draw_figure(partial(selection.plot, kind))
        assert ax.texts[-1].get_text() == f"From the {matrix} matrix"
    headings = re.findall("<h2>(.*?)</h2>", html)
    order = (
        "The evidence",
        "Explained variance",
        "Scores",
        "Preprocessing",
        "References",
    )
    assert tuple(x for x in headings if x in order) == order


def test_methods_has_complete_sentences_and_the_counts_of_the_rules():
    path = Path(__file__).parents[2] / "examples" / "us_employment.csv"
    paragraph = fn.select(path).methods()
    assert (
        "We treated 4 outliers" in paragraph and "The unrotated factor F2" in paragraph
    )
    assert paragraph.count("For the count, we") == 1
    data = fn.simulate_panel(200, 40, [20, 8, 1])
    for name, estimate in fn.select(data).published.items():
        assert estimate.k == fn.select(data, rule=name).k
