"""A spline in every feature that must learn its knots or know that it is a curve. test_against_r.py has its values."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline
from sklearn.model_selection import KFold

import linreg_core as lr

RNG = np.random.default_rng(0)
X = RNG.uniform(0, 10, 300)
FRAME = pd.DataFrame({"x": X, "y": np.sin(X) + RNG.normal(0, 0.2, len(X))})


@given(st.integers(0, 2**32 - 1), st.integers(1, 15), st.sampled_from([0, 1e9]), st.sampled_from([1e-100, 1, 1e100]))
def test_natural_spline_through_the_knots_is_reproduced_and_extended_linearly(seed, df, offset, scale):
    rng = np.random.default_rng(seed)
    x = rng.permutation(400) ** 2 / 1024
    knots = np.quantile(x, np.linspace(0, 1, df + 1))
    truth = CubicSpline(knots, rng.normal(size=df + 1), bc_type="natural")
    fit = lr.fit(pd.DataFrame({"x": (x + offset) * scale, "y": truth(x)}), "y", lr.spline("x", df))
    new_x = np.linspace(-50, 200, 41)
    inside = new_x.clip(0, x.max())
    expected = truth(inside) + truth(inside, 1) * (new_x - inside)
    actual = fit.predict({"x": (new_x + offset) * scale})["prediction"]
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4)  # the offset rounds x to 1e-7


def test_knots_come_from_each_folds_training_rows():
    expected = []
    for training, test in KFold(5, shuffle=True, random_state=0).split(FRAME):
        predictions = lr.fit(FRAME.iloc[training], "y", lr.spline("x")).predict(FRAME.iloc[test])["prediction"]
        expected.append(np.sqrt(np.mean(np.square(FRAME["y"].iloc[test] - predictions))))
    np.testing.assert_allclose(lr.cross_validate(lr.fit(FRAME, "y", lr.spline("x")), 5), expected)


def test_held_out_rows_move_no_knot():
    held_out = lr.fit(pd.concat([FRAME, FRAME[:9] * 50]), "y", lr.spline("x"), holdout=lr.LastRows(9))
    pd.testing.assert_frame_equal(held_out.terms, lr.fit(FRAME, "y", lr.spline("x")).terms)


def test_linearity_fix_raises_the_df():
    linearity = lr.check(lr.fit(FRAME, "y", lr.spline("x", 3)))["linearity"]
    assert {fix.spec.x for fix in linearity.fixes} == {(lr.spline("x", 5),), (lr.spline("x", 7),)}
    assert lr.check(lr.fit_spec(FRAME, linearity.fixes[0].spec))["linearity"].verdict == "ok"


def test_report_describes_a_curve_and_its_knots():
    fit = lr.fit(pd.DataFrame({"x": range(41), "y": np.sqrt(np.arange(41)).round(1)}), "y", lr.spline("x"))
    document = json.loads(lr.Report(fit).to_bytes("json"))
    assert "fitted curve is lowest where x is about 0 and highest at about 40" in document["finding"]
    assert "y on spline(x) (4 df)" in document["methods"]
    assert "boundary knots at 0 and 40 and interior knots at 10, 20 and 30" in document["methods"]
    assert np.isnan(lr.detection_limits(fit).detection)
    estimate = lr.inverse_predict(fit, fit.predict({"x": 17})["prediction"])["estimate"]
    np.testing.assert_allclose(estimate, 17)


def test_a_line_is_nested_in_a_spline():
    figures = lr.compare(FRAME, [lr.Spec("y", ("x",)), lr.Spec("y", (lr.spline("x"),))]).figures
    assert figures.loc["Model 2", ["against", "df"]].tolist() == ["Model 1", 3]


def test_streaming_is_refused_by_name(tmp_path):
    FRAME.to_csv(path := tmp_path / "data.csv", index=False)
    with pytest.raises(lr.LinregError, match=r'cannot be done for the term "spline\(x\)"'):
        lr.fit_files(path, "y", lr.spline("x"), scheduler="unused")


@pytest.mark.parametrize(
    ("values", "create_term", "message"),
    [
        (X, lambda: lr.spline("x", 0), "whole number from 1 to 15, not 0"),
        (X, lambda: lr.spline("x", 2.5), "not 2.5"),
        (X, lambda: lr.spline(lr.log("x")), "takes a column's name"),
        (X, lambda: lr.poly(lr.spline("x"), 2), "has no mean or powers"),
        (1.0, lambda: lr.spline("x"), "has one value"),
        (np.maximum(X, 9), lambda: lr.spline("x"), "every knot"),
        ("text", lambda: lr.spline("x"), "holds text"),
    ],
    ids=range(7),
)
def test_unusable_spline_names_the_cause(values, create_term, message):
    with pytest.raises(lr.ModelError, match=message):
        lr.fit(FRAME.assign(x=values), "y", create_term())
