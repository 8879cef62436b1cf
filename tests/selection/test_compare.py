"""`compare`, its table in every format, and `factornb FILE --compare`."""

import json
import pickle
import re
from dataclasses import FrozenInstanceError
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import factornb as fn
import factornb.spectrum
from factornb._utils.errors import ParameterError
from factornb.cli.main import main
from factornb.reporting.references import PAPER_TITLES
from factornb.rules.registry import FAMILIES, RULES

TALL = Path(__file__).parents[1] / "reference/tall.csv"
CITED_RULES = [x for x in RULES if RULES[x].reference.startswith(tuple(PAPER_TITLES))]
STATIC_RULES = {name for name, rule in RULES.items() if not rule.counts_trends}
DATA = fn.simulate_panel(120, 20, [20, 12], seed=0)


@pytest.fixture(scope="module")
def table():
    return fn.compare(DATA)


@pytest.fixture
def declare():
    """Declare a rule named "mine" for one test."""

    def declare(function=lambda spectrum, kmax=None: fn.Estimate(1), **about):
        about = {"title": "Mine", "family": "Aardvarks", "assumes": "little"} | about
        fn.rule("mine", **about)(function)

    yield declare
    RULES.pop("mine")


@pytest.fixture
def responses():
    """Ordinal responses to 9 items, which have 2 factors."""
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(400, 2))[:, np.arange(9) % 2] + rng.normal(size=(400, 9))
    return np.digitize(latent, [-1, 0, 1])


def get_row(comparison, name):
    return re.search(rf"^  {name} .*$", str(comparison), re.M)[0].split()


def parse_strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_the_rules_come_by_family_with_the_best_known_first(table):
    groups = table.table().groups
    assert list(groups) == list(FAMILIES) and {*table, *table.left_out} == STATIC_RULES
    for family, rows in groups.items():
        rules = [RULES[cells[0]] for cells in rows]
        assert {rule.family for rule in rules} == {family}
        is_best_known = [rule.best_known for rule in rules]
        assert is_best_known[0] and is_best_known == sorted(is_best_known, reverse=True)


@pytest.mark.parametrize("name", CITED_RULES)
def test_each_rule_is_public_cited_and_fits_its_row(name, table):
    rule = RULES[name]
    assert rule.function.__name__ in fn.__all__ and re.search(r"\d{4}", rule.reference)
    if rule.matrix == "counts":
        table = fn.compare(np.random.default_rng(0).poisson(3, (40, 20)), name)
    row = get_row(table if name in table else fn.compare(DATA, name, kmax=1), name)
    assert " ".join(row).endswith(rule.assumes) and len(rule.title) <= 30


def test_every_kind_of_table_gives_the_same_numbers():
    frame = pd.read_csv(TALL)
    expected = fn.eigenvalue_ratio(fn.Spectrum.from_data(frame, standardize=True))
    lists = frame.to_numpy().tolist()
    for data in [TALL, str(TALL), fn.read_panel(TALL), frame, np.array(lists), lists]:
        assert fn.compare(data, "er")["er"].criterion == pytest.approx(
            expected.criterion
        )


def test_a_spectrum_is_used_as_it_stands():
    spectrum = fn.Spectrum.from_data(DATA)
    comparison = fn.compare(spectrum, ["er", "kaiser"], standardize=True)
    assert list(comparison["er"].criterion) == list(
        fn.eigenvalue_ratio(spectrum).criterion
    )
    assert (get_row(comparison, "er")[2], get_row(comparison, "kaiser")[2]) == (
        "covariance",
        "correlation",
    )


def test_a_list_of_eigenvalues_runs_the_rules_that_need_no_more():
    comparison = fn.compare([12, 8, 1.2, 1.0, 0.9])
    assert comparison["er"].k == comparison["gr"].k == 2 and len(comparison) == len(
        STATIC_RULES
    )
    assert "number of observations" in " ".join(get_row(comparison, "icp2"))
    assert "raw rows" in " ".join(get_row(comparison, "kendall"))
    assert max(map(len, str(comparison).splitlines())) <= 100


@pytest.mark.parametrize(("standardize", "matrices"), [(True, 1), (False, 2)])
def test_each_matrix_is_decomposed_once(monkeypatch, standardize, matrices):
    calls, decompose = [], factornb.spectrum.compute_eigenvalues
    monkeypatch.setattr(
        factornb.spectrum,
        "compute_eigenvalues",
        lambda gram: calls.append(1) or decompose(gram),
    )
    names = ["er", "icp2", "onatski", "minka", "act", "parallel", "kaiser", "map"]
    fn.compare(DATA, names, standardize=standardize)
    assert len(calls) == matrices


def test_polychoric_correlations(responses):
    comparison = fn.compare(responses, ["er", "kaiser", "parallel"], polychoric=True)
    assert {tuple(get_row(comparison, name)[1:3]) for name in comparison} == {
        ("2", "polychoric")
    }
    pearson = fn.Spectrum.from_data(responses, standardize=True)
    assert comparison.spectrum.values[0] > 1.05 * pearson.values[0]


def test_the_limit_is_printed_and_marked(table):
    assert table.kmax == 8 and "kmax = 8 by default" in str(table)
    assert max(map(len, str(table).splitlines())) <= 100
    assert get_row(table, "er")[1] == "2" and "seed = " in str(table)
    limited = fn.compare(DATA, ["er", "kaiser"], kmax=1)
    assert get_row(limited, "kaiser")[1] == "1*" and "\n* The estimate equals" in str(
        limited
    )
    assert "kmax = 1 for every rule" in str(limited)


def test_a_slow_rule_is_named_and_runs_on_request(declare):
    declare(seconds=lambda n, p: n * p)
    small = fn.Spectrum([5, 1, 1], n=10)
    comparison = fn.compare(small)
    assert comparison.left_out[-1] == "mine" and "mine" not in comparison
    assert "slow_rules" in [note.code for note in comparison.history]
    with pytest.raises(KeyError, match=r"compare\(data, rules='mine'\)"):
        comparison["mine"]
    assert fn.compare(small, "mine")["mine"].k == 1
    assert list(fn.compare(small, "all"))[-1] == "mine"


def test_the_shuffled_null_counts_as_slow(responses):
    long = np.tile(responses, (400, 1))
    assert "parallel" in fn.compare(responses, polychoric=True)
    assert "parallel" in fn.compare(long, polychoric=True)
    rare = np.c_[long, np.arange(len(long)) < 10]  # Requires the shuffled null
    assert "parallel" in fn.compare(rare, polychoric=True).left_out
    assert "parallel" in fn.compare(fn.Spectrum(np.ones(9), n=len(long)))


def test_a_lowered_limit_and_a_lost_rank_are_noted(table):
    assert "searched only" not in str(table) and "The rank" not in str(table)
    narrow = fn.compare(DATA[:, :7], "onatski")
    assert narrow.kmax == 3 and "searched only to kmax = 2" in str(narrow)
    assert "The rank is 20, not 21" in str(fn.compare(np.c_[DATA, DATA[:, 0]], "er"))


def test_a_rule_that_rejects_kmax_does_not_stop_the_others(declare):
    def reject_kmax(spectrum, kmax=None):
        raise ParameterError("kmax", kmax, "be odd", "Use another value. " * 12)

    declare(reject_kmax)
    comparison = fn.compare(DATA, ["mine", "er"])
    assert (comparison["er"].k, comparison["mine"].k) == (2, None)
    assert "kmax must be odd" in " ".join(get_row(comparison, "mine"))
    assert max(map(len, str(comparison).splitlines())) <= 100
    assert comparison.to_frame()["k"].isna().tolist() == [False, True]


def test_a_bug_in_a_rule_propagates(declare):
    declare(lambda spectrum, kmax=None: spectrum.values + np.ones(3))
    with pytest.raises(ValueError, match="broadcast"):
        fn.compare(DATA, ["mine", "er"])


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (DATA, {"rules": ["er", "bai"]}, "no rule 'bai'. Choose from: .*icp2"),
        (DATA, {"rules": 3}, "no rule '3'"),
        (DATA, {"rules": []}, "rules must name a rule"),
        (DATA, {"kmax": 20}, "kmax must be an integer in .1, 19., got 20"),
        (DATA, {"kmax": 0}, "kmax must be"),
        (DATA, {"kmax": 2.5}, "kmax must be"),
        ([3, 2, 1], {"polychoric": True}, "requires observations"),
        ([3, 2, 1], {"screen_outliers": True}, "requires observations"),
        (DATA, {"seed": -1}, "seed must be"),
        ([[1, 2], [np.inf, 1], [3, 5], [2, 7]], {}, "column 0, row 1 is infinite"),
        ([[1, 2], [1, 1], [1, 5], [1, 7]], {}, "1 usable column.*constant"),
        ([[1, 2], [1]], {}, "data must be a table"),
        (None, {}, "data must be a table"),
        ("absent.csv", {}, "absent.csv"),
    ],
)
def test_bad_input(data, options, message):
    with pytest.raises(ValueError, match=message):
        fn.compare(data, **options)


def test_a_comparison_is_a_frozen_mapping(table):
    assert all(isinstance(estimate, fn.Estimate) for estimate in table.values())
    assert str(pickle.loads(pickle.dumps(table))) == str(table)
    with pytest.raises(FrozenInstanceError):
        table.kmax = 3
    with pytest.raises(KeyError, match="It has: er, "):
        table["bai"]


def test_exports_hold_every_count(table):
    counts = {name: estimate.k for name, estimate in table.items()}
    assert table.to_frame()["k"].to_dict() == counts
    fields = parse_strict_json(json.dumps(table.to_dict()))
    assert {name: rule["k"] for name, rule in fields["rules"].items()} == counts
    assert fields["rules"]["er"]["criterion"] == list(table["er"].criterion)
    assert "| gavish_donoho | 2 | correlation |" in table.to_markdown()
    assert r"gavish\_donoho & 2 & correlation &" in table.to_latex()


def test_an_infinite_criterion_is_null_in_json():
    comparison = fn.compare(
        fn.Spectrum([9, 4, 0, 0, 0, 0], n=np.int64(50)), "icp2", kmax=3
    )
    assert np.isinf(comparison["icp2"].criterion[2])
    assert (
        parse_strict_json(json.dumps(comparison.to_dict()))["rules"]["icp2"][
            "criterion"
        ][2]
        is None
    )


def test_a_users_words_stay_text(declare):
    text = r"<b>R&D</b> | 5% of $x_1$ \par"
    declare(family=text, assumes=text + "\n\x1b", matrix=text)
    comparison = fn.compare(DATA, "mine")
    texts, parser = [], HTMLParser()
    parser.handle_data = texts.append
    parser.feed(comparison._repr_html_())
    assert texts.count(text) == 3 and "\x1b" not in str(comparison)
    assert (
        comparison.to_markdown().count(r"\<b\>R\&D\</b\> \| 5% of \$x_1\$ \\par") == 3
    )
    assert comparison.to_latex().count(r"5\% of \$x\_1\$ \textbackslash{}par") == 3


def run_command(capsys, *arguments):
    status = main(list(map(str, arguments)))
    return status, *capsys.readouterr()


def test_the_command_prints_the_same_table(capsys):
    expected = fn.compare(TALL, kmax=5, standardize=False)
    result = run_command(capsys, TALL, "--compare", "--kmax", 5, "--covariance")
    assert result == (0, f"{expected}\n", "")


def test_the_command_keeps_k_in_json(capsys):
    selection_only = parse_strict_json(run_command(capsys, TALL, "--json")[1])
    both = run_command(capsys, TALL, "--json", "--compare", "--rules", "er,onatski")[1]
    assert parse_strict_json(both).items() > selection_only.items()
    assert parse_strict_json(both)["rules"] == {"er": 3, "onatski": 3}


def test_the_command_takes_ordinal_answers(capsys, tmp_path, responses):
    path = tmp_path / "responses.csv"
    pd.DataFrame(responses).add_prefix("item").to_csv(path, index=False)
    out = run_command(capsys, path, "--compare", "--polychoric", "--rules", "kaiser")[1]
    assert get_row(out, "kaiser")[1:3] == ["2", "polychoric"]


@pytest.mark.parametrize(
    "options",
    [
        "--kmax 0",
        "--polychoric",
        "--compare --kmax 30",
        "--compare --rules bai",
        "--compare --covariance --polychoric",
    ],
)
def test_bad_options_give_one_line_and_status_2(capsys, options):
    status, out, error = run_command(capsys, TALL, *options.split())
    assert (status, out, error.count("\n")) == (2, "", 1)
