"""What is particular to permutation and sign-flip analysis."""

import numpy as np
import pytest

from factornb._utils.errors import ParameterError
from factornb.designs.simulate import simulate_panel
from factornb.rules.resampling import (
    flip_signs,
    permutation_analysis,
    permute_variables,
    sign_flip_analysis,
)

parametrize_analysis = pytest.mark.parametrize(
    "analysis", [permutation_analysis, sign_flip_analysis]
)


@parametrize_analysis
@pytest.mark.parametrize("n, p", [(200, 40), (40, 200)])
def test_true_count_is_recovered(analysis, n, p):
    strengths = np.array([8, 7, 6]) * max(1, p / n)
    assert analysis(simulate_panel(n, p, strengths)).k == 3


@parametrize_analysis
@pytest.mark.parametrize("n, p", [(40, 8), (10, 300)])
def test_four_draws_give_a_false_positive_rate_of_one_fifth(analysis, n, p):
    panels = np.random.default_rng(0).standard_normal((300, n, p))
    counts = [analysis(X, draws=4, seed=seed).k for seed, X in enumerate(panels)]
    assert 0.12 < np.mean(np.array(counts) > 0) < 0.28


def test_sign_flips_allow_a_variance_for_every_entry():
    rng = np.random.default_rng(0)
    deviations = np.ones((200, 60))
    deviations[:30, :30] = 4
    noise = deviations * rng.standard_normal((200, 60))
    assert sign_flip_analysis(noise).k == 0 < permutation_analysis(noise).k


@pytest.mark.parametrize("resample", [permute_variables, flip_signs])
def test_copies_differ_but_keep_means_and_variances(resample):
    panel = simulate_panel(30, 5, [4])
    variables = (panel - panel.mean(0)).T
    copies = resample(variables, np.random.default_rng(0), 2)
    assert not np.allclose(*copies) and np.allclose(copies.mean(2), 0)
    assert np.allclose(copies.var(2), panel.var(0))


@parametrize_analysis
def test_options_move_the_threshold(analysis):
    panel = simulate_panel(50, 10)
    thresholds = [analysis(panel, quantile=q).threshold for q in (0.1, "mean", 0.95, 1)]
    assert np.all(np.diff(thresholds) > 0)
    assert (
        analysis(panel, seed=1).threshold != thresholds[-1] == analysis(panel).threshold
    )


@parametrize_analysis
@pytest.mark.parametrize("name, value", [("draws", 0), ("quantile", 95), ("seed", -1)])
def test_invalid_options_raise_parameter_error(analysis, name, value):
    with pytest.raises(ParameterError, match=f"{name} must .* got {value}"):
        analysis(simulate_panel(20, 5), **{name: value})
