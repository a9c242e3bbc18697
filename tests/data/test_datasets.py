"""The bundled examples and synthetic data."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import linreg_core as lr
from linreg_core.postestimation.teaching import compute_true_coefficients

synthetic_models = st.builds(
    lr.Synthetic,
    st.floats(-9, 9),
    st.lists(st.floats(-9, 9), min_size=2, max_size=4),
    st.floats(0, 9),
    st.integers(1, 300),
    st.integers(0, 999),
)


def test_synthetic_defaults():
    assert lr.Synthetic() == lr.Synthetic(intercept=0.5, slopes=(2,), noise=1, n=100)
    frame = lr.Synthetic(n=200_000).frame()
    noise = frame["y"] - 0.5 - 2 * frame["x"]
    assert (noise.mean(), noise.std()) == pytest.approx((0, 1), abs=0.01)
    assert frame["x"].quantile([0, 0.25, 0.5, 1]).tolist() == pytest.approx([0, 0.25, 0.5, 1], abs=0.01)


@given(synthetic_models)
def test_larger_n_keeps_earlier_rows(synthetic):
    pd.testing.assert_frame_equal(
        replace(synthetic, n=2 * synthetic.n).frame().head(synthetic.n), synthetic.frame(), check_exact=True
    )


@given(synthetic_models)
def test_noise_rescales_same_draws(synthetic):
    noiseless, unit_noise = replace(synthetic, noise=0).frame(), replace(synthetic, noise=1).frame()
    np.testing.assert_allclose(
        noiseless["y"], synthetic.intercept + noiseless[list(synthetic.x)] @ synthetic.slopes, atol=1e-12
    )
    np.testing.assert_allclose(synthetic.frame(), noiseless + synthetic.noise * (unit_noise - noiseless), atol=1e-12)


def test_true_coefficients_match_large_sample_with_omitted_predictor():
    synthetic = lr.Synthetic(1, (2, -3, 4), n=200_000)
    fit = lr.fit(synthetic.frame(), "y", ["x3", "x2"], degree=2, level=0.9999)
    coefficients = compute_true_coefficients(synthetic, fit)
    assert coefficients.tolist() == [2, 4, 0, -3, 0]
    assert ((fit.terms["ci_low"] < coefficients) & (coefficients < fit.terms["ci_high"])).all()


@pytest.mark.parametrize(
    "options", [{"noise": -1}, {"n": 0}, {"n": 10**12}, {"slopes": ()}, {"seed": -1}, {"noise": np.nan}]
)
def test_invalid_synthetic_parameters_are_rejected(options):
    with pytest.raises(lr.LinregError):
        lr.Synthetic(**options)


@pytest.mark.parametrize("example", lr.EXAMPLES.values(), ids=list(lr.EXAMPLES))
def test_each_example_has_story_credit_and_model(example):
    frame = example.frame()
    assert example.story
    assert example.credit
    assert set(example.units) <= set(frame)
    assert lr.fit(frame, example.y, example.x).summary.f_p_value < 0.01


@pytest.mark.parametrize("set_number", [1, 2, 3, 4])
def test_anscombe_sets_share_one_line(set_number):
    fit = lr.fit(lr.EXAMPLES[f"anscombe_{set_number}"].frame(), "y", "x")
    assert [*fit.terms["estimate"], fit.summary.r2] == pytest.approx([3, 0.5, 0.667], abs=0.003)
