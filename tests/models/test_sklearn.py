"""The scikit-learn transformer."""

import importlib
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

pytest.importorskip("sklearn")

from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from factornb._utils.errors import ParameterError
from factornb.designs.simulate import simulate_panel
from factornb.selection.api import select
from factornb.sklearn import FactorPCA

DATA = simulate_panel(150, 20, [40, 30, 20])
FRAME = pd.DataFrame(DATA, range(100, 250)).add_prefix("x")
RULES = [None, "er"]


def create_incomplete_frame():
    frame = FRAME.mask(np.random.default_rng(0).random(DATA.shape) < 0.05)
    frame.insert(0, "flat", 7.0)
    return frame.assign(empty=np.nan)


@pytest.mark.parametrize("options", [{}, {"rule": "er", "whiten": True}])
def test_check_estimator(options):
    check_estimator(FactorPCA(**options), on_skip=None)


@pytest.mark.parametrize("rule", RULES)
def test_matches_select(rule):
    fitted = FactorPCA(rule, whiten=True).set_output(transform="pandas").fit(FRAME)
    scores, expected = fitted.transform(FRAME), select(FRAME, rule).factors()
    assert list(scores) == ["factorpca0", "factorpca1", "factorpca2"]
    assert scores.index.equals(FRAME.index)
    assert_allclose(scores, expected.scores, atol=1e-10)
    assert_allclose(fitted.components_.T, expected.components, atol=1e-10)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("whiten", [False, True])
def test_matches_pca_of_covariances(rule, whiten):
    actual = FactorPCA(rule, standardize=False, whiten=whiten).fit(DATA + 9)
    expected = PCA(3, whiten=whiten).fit(DATA + 9)
    scores, reference = actual.transform(DATA), expected.transform(DATA)
    assert_allclose(abs(scores), abs(reference), atol=1e-9)
    assert_allclose(
        actual.inverse_transform(scores), expected.inverse_transform(reference)
    )
    assert_allclose(actual.noise_variance_, expected.noise_variance_)


@pytest.mark.parametrize("rule", RULES)
def test_rows_are_scored_independently(rule):
    frame = create_incomplete_frame()
    fitted = FactorPCA(rule).fit(frame)
    before, scores = pickle.dumps(fitted), fitted.transform(frame)
    by_row = np.vstack([fitted.transform(frame.iloc[[i]]) for i in range(12)])
    assert_allclose(by_row, scores[:12], atol=1e-12)
    assert_allclose(FactorPCA(rule).fit_transform(frame), scores)
    assert pickle.dumps(fitted) == before and len(before) < DATA.nbytes / 3
    pd.testing.assert_frame_equal(frame, create_incomplete_frame())


def test_dropped_columns_are_ignored():
    frame = create_incomplete_frame()
    fitted = FactorPCA().fit(frame)
    scores = fitted.transform(frame)
    assert list(frame.columns[~fitted.support_]) == ["flat", "empty"]
    assert not fitted.components_[:, [0, -1]].any() and "flat" in str(fitted.notes_)
    assert_allclose(fitted.transform(frame.assign(flat=np.nan, empty=1e9)), scores)
    assert_allclose(fitted.inverse_transform(scores)[:, 0], 7)


def test_imputation_is_more_accurate_than_the_mean():
    fitted = FactorPCA().fit(DATA)
    missing, expected = np.arange(20) < 8, fitted.transform(DATA)
    imputed = fitted.transform(np.where(missing, np.nan, DATA))
    by_mean = fitted.transform(np.where(missing, fitted.mean_, DATA))
    assert np.var(imputed - expected) < np.var(by_mean - expected) / 2
    assert not fitted.transform(np.full((1, 20), np.nan)).any()


def test_levels_are_scored_by_their_changes():
    levels = DATA.cumsum(0)
    fitted = FactorPCA(whiten=True).fit(levels)
    scores = fitted.transform(levels)
    assert scores.shape == (150, 3) and not scores[0].any()
    assert_allclose(scores[1:], select(levels).factors().scores, atol=1e-9)
    assert_allclose(fitted.transform(levels[99:110])[1:], scores[100:110])


def test_differencing_can_be_switched_off():
    levels = DATA.cumsum(0)
    fitted = FactorPCA(without="differencing").fit(levels)
    assert_allclose(fitted.mean_, levels.mean(0))


def test_inverse_transform_undoes_logarithms():
    positive = np.column_stack([np.full(150, 7.0), np.exp(DATA / 2)])
    fitted, linear = FactorPCA().fit(positive), FactorPCA().fit(DATA / 2)
    restored = fitted.inverse_transform(fitted.transform(positive))
    expected = np.exp(linear.inverse_transform(linear.transform(DATA / 2)))
    assert_allclose(restored, np.column_stack([positive[:, 0], expected]))


def test_named_rule_rejects_without():
    with pytest.raises(ParameterError) as error:
        FactorPCA("er", without="copies").fit(DATA)
    assert error.value.parameter == "without"


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_units_do_not_matter(rule, unit):
    scores = FactorPCA(rule).fit_transform((DATA + 5) * unit)
    assert_allclose(scores, FactorPCA(rule).fit_transform(DATA), atol=1e-9)


def test_no_factors():
    noise = simulate_panel(150, 20)
    noise[0, 0] = np.nan
    pipeline = make_pipeline(FactorPCA(), Ridge()).fit(noise, DATA[:, 0])
    assert (pipeline[0].n_factors_, pipeline[0].n_components_) == (0, 1)
    empty = FactorPCA(min_components=0).set_output(transform="pandas").fit(noise)
    scores = empty.transform(noise)
    assert scores.shape == (150, 0)
    assert_allclose(empty.inverse_transform(scores), np.tile(empty.mean_, (150, 1)))


def test_grid_search_over_rules_and_limits():
    grid = {"factorpca__rule": RULES, "factorpca__kmax": [1, 6]}
    pipeline = make_pipeline(FactorPCA(), Ridge())
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise")
    search.fit(FRAME, FactorPCA().fit_transform(DATA).sum(1))
    assert search.best_params_["factorpca__kmax"] == 6 and search.best_score_ > 0.95
    capped = FactorPCA(kmax=1).fit(DATA)
    assert (capped.n_factors_, capped.n_components_) == (3, 1)


@pytest.mark.parametrize(
    "name, value",
    [
        ("rule", "x"),
        ("kmax", 0),
        ("min_components", 21),
        ("whiten", "no"),
        ("without", "x"),
    ],
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        FactorPCA(**{name: value}).fit(DATA)


def test_a_missing_scikit_learn_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.base", None)
    monkeypatch.delitem(sys.modules, "factornb.sklearn")
    with pytest.raises(ImportError, match="pip install"):
        importlib.import_module("factornb.sklearn")


@pytest.mark.parametrize("rule", RULES)
def test_fitted_code_is_missing_in_transform(rule):
    coded, incomplete = DATA.copy(), DATA.copy()
    coded[3, 4], incomplete[3, 4] = 9999, np.nan
    fitted = FactorPCA(rule).fit(coded)
    assert_allclose(fitted.transform(coded), fitted.transform(incomplete))
    assert_allclose(fitted.components_, FactorPCA(rule).fit(incomplete).components_)


@pytest.mark.parametrize("dates_in", ["index", "text index", "column"])
def test_rows_listed_newest_first(dates_in):
    months = pd.date_range("2001-01", periods=len(DATA), freq="MS")
    levels = FRAME.cumsum().reset_index(drop=True)
    expected = FactorPCA().fit_transform(levels)
    if dates_in == "column":
        levels.insert(0, "date", 100 * months.year + months.month)
    else:
        levels.index = months if dates_in == "index" else months.strftime("%Y-%m-%d")
    fitted = FactorPCA().fit(levels[::-1])
    assert_allclose(fitted.transform(levels[::-1])[::-1], expected, atol=1e-9)
    assert_allclose(fitted.transform(levels), expected, atol=1e-9)


@pytest.mark.parametrize("rule", RULES)
def test_identifier_and_totals_row_are_not_fitted(rule):
    table = FRAME.assign(id=1000 + 7 * np.random.default_rng(0).permutation(len(FRAME)))
    table.loc["Total"] = table.sum()
    fitted, expected = FactorPCA(rule).fit(table), FactorPCA(rule).fit(FRAME)
    assert list(table.columns[~fitted.support_]) == ["id"]
    scores = fitted.transform(table)
    assert_allclose(scores[:-1], expected.transform(FRAME), atol=1e-9)
    assert fitted.inverse_transform(scores).shape == table.shape
