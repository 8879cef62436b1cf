"""New rows are scored as the rows of the fit were."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from factornb._utils.errors import InputError
from factornb.designs.simulate import simulate_panel
from factornb.selection.api import select
from factornb.spectrum import Spectrum

DATES = pd.date_range("2000", periods=200, freq="MS")
FRAME = pd.DataFrame(simulate_panel(200, 20, [20, 10]), DATES).add_prefix("x")
UNTIDY = FRAME.mask(np.random.default_rng(0).random(FRAME.shape) < 0.05)
UNTIDY = UNTIDY.assign(copy=UNTIDY.x0, constant=1.0, x3=UNTIDY.x3.fillna(-999))


@pytest.mark.parametrize("frame", [FRAME, UNTIDY, np.exp(1.5 * FRAME)])
@pytest.mark.parametrize("rule", [None, "icp2"])
@pytest.mark.parametrize("model", [(0,), (2,), (2, "promax"), (2, "oblimin", "ml")])
def test_rows_of_the_fit_get_their_scores(frame, rule, model):
    frame = frame.drop(columns="copy", errors="ignore") if rule else frame
    factors = pickle.loads(pickle.dumps(select(frame, rule).factors(*model)))
    actual = factors.transform(frame.iloc[::-7, ::-1].assign(other=3.5))
    assert_allclose(actual, factors.scores.loc[actual.index], atol=1e-8)


@pytest.mark.parametrize("standardize", [True, False])
def test_missing_values_after_a_complete_fit(standardize):
    factors = select(5 * FRAME + 9, "icp2", standardize=standardize).factors(2)
    rows = (5 * FRAME + 9).assign(x0=np.nan, x7=np.nan)
    assert abs(factors.transform(rows) - factors.scores).mean(axis=None) < 0.1


def test_scores_keep_the_index_of_the_frame():
    frame = FRAME.to_period("M")
    assert select(frame).factors().transform(frame[-9:]).index.equals(frame.index[-9:])


def test_one_row_and_a_file(tmp_path):
    factors = select(FRAME).factors()
    assert_allclose(factors.transform(FRAME.iloc[-1]), factors.scores[-1:])
    FRAME[-20:].to_csv(tmp_path / "new.csv")
    assert_allclose(factors.transform(tmp_path / "new.csv"), factors.scores[-20:])


def test_responses_keep_their_coding():
    labels = np.array(["Never", "Rarely", "Sometimes", "Often", "Always"])
    frame = FRAME.apply(lambda x: labels[np.digitize(x, [-1.5, -0.5, 0.5, 1.5])])
    factors = select(frame).factors(2)
    words = pd.DataFrame([["often"] * 20], columns=frame.columns)
    numbers = pd.DataFrame([[4] * 20], columns=frame.columns)
    assert_allclose(factors.transform(words), factors.transform(numbers))


def test_absent_column_and_fit_without_rows():
    with pytest.raises(InputError, match="x4"):
        select(FRAME).factors().transform(FRAME.drop(columns="x4"))
    with pytest.raises(InputError, match="observations"):
        select(Spectrum.from_covariance(FRAME.corr(), 200)).factors().transform(FRAME)


def test_marginal_r_squared_is_the_rise_in_a_regression():
    factors = select(FRAME).factors(3, "promax")
    centered = FRAME - FRAME.mean()
    residuals = [
        np.linalg.lstsq(factors.scores.iloc[:, :k], centered)[1] for k in (1, 2)
    ]
    expected = np.subtract(*residuals) / (centered**2).sum()
    assert_allclose(factors.marginal_r_squared["F2"], expected, atol=1e-10)


def test_methods_paragraph_gives_only_real_dates():
    assert "2000-01-01 to 2016-08-01" in select(FRAME).methods()
    assert "1901" not in select(FRAME.set_axis(range(1901, 2101))).methods()
