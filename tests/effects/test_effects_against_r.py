"""Marginal means, slopes, Wald tests and ANOVA tables against emmeans and car. r/make.R has the same models."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import linreg_core as lr
from linreg_core import interaction
from tests.support import ROOT

DATA = pd.read_csv(ROOT / "tests" / "model" / "r" / "data.csv")
RESULTS = json.loads((Path(__file__).parent / "r" / "results.json").read_text())
GH = interaction("g", "h")
# The terms are in R's order: by the number of variables.
MODELS = {
    "additive": {"x": ["g", "a", "b", "c"]},
    "factorial": {"x": ["g", "h", "a", "b", GH]},
    "moderated": {"x": ["g", "b", "a", "h", interaction("g", "b"), interaction("b", "a")]},
    "three_way": {
        "x": ["g", "h", "b", "a", GH, interaction("g", "b"), interaction("h", "b"), interaction("g", "h", "b")]
    },
    "switch": {"x": ["g", "c", "b", "a", interaction("g", "c"), interaction("c", "b")]},
    "curved": {"x": ["g", lr.poly("b", 2), lr.log("a"), "h", interaction("g", "b"), interaction("a", "h")]},
    "spline": {"x": ["g", lr.spline("b", 2), "h", "a", interaction("g", "b")]},
    "nested": {"x": ["g", "a", "b", GH]},
    "no_intercept": {"x": ["g", "h", "a", "b", GH], "intercept": False},
    "log": {"y": lr.log("y"), "x": ["g", "h", "a", "b", GH, interaction("a", "b")]},
    "sqrt": {"y": lr.sqrt("y"), "x": [lr.category("year"), "g", "a", "b"]},
}
ERRORS = {"classical": {}, "weighted": {"weights": "w"}, "HC3": {"errors": "HC3"}, "clustered": {"cluster": "shop"}}


@pytest.fixture(scope="module", params=[(model, errors) for model in MODELS for errors in ERRORS], ids="-".join)
def case(request):
    model, errors = request.param
    fit = lr.fit(DATA, **{"y": "y", **MODELS[model]}, **ERRORS[errors])
    return SimpleNamespace(fit=fit, name=model, **RESULTS[model][errors])


def assert_columns_match(table, expected, **tolerances):
    for name, values in expected.items():
        np.testing.assert_allclose(
            table[name], np.array(values, float), err_msg=name, **tolerances.get(name, {"rtol": 1e-8})
        )


def test_marginal_means_match_emmeans(case):
    assert_columns_match(lr.compute_marginal_means(case.fit, "g"), case.means)
    assert_columns_match(lr.compute_marginal_means(case.fit, "g", by=case.by), case.means_within)


def test_comparisons_match_emmeans(case):
    assert_columns_match(lr.compare_levels(case.fit, "g", adjust="none"), case.unadjusted)
    assert_columns_match(lr.compare_levels(case.fit, "g", adjust="holm"), case.holm)
    assert_columns_match(lr.compare_levels(case.fit, "g", by=case.by, control="north"), case.control)


def test_tukey_comparisons_match_emmeans(case):
    for by, expected in ((None, case.tukey), (case.by, case.tukey_within)):
        limit_tolerance = {"atol": 1e-5 * max(expected["std_error"])}  # R's qtukey stops iterating early
        tolerances = {"p_value": {"rtol": 1e-5, "atol": 1e-9}, "ci_low": limit_tolerance, "ci_high": limit_tolerance}
        assert_columns_match(lr.compare_levels(case.fit, "g", by=by), expected, **tolerances)


def test_slopes_match_differences_of_predictions(case):
    assert_columns_match(lr.compute_slopes(case.fit, "b"), case.average_slope)
    assert_columns_match(lr.compute_slopes(case.fit, "b", by="g"), case.simple_slopes)


@pytest.mark.parametrize(("ss_type", "key"), [(2, "II"), (3, "III")])
def test_anova_matches_car(case, ss_type, key):
    table = lr.compute_anova(case.fit, ss_type)
    terms, (model, residual, total) = table.iloc[:-3], table["sum_sq"].iloc[-3:]
    assert_columns_match(terms, case.anova[key])
    sums = np.array(case.anova[key]["sum_sq"])
    np.testing.assert_allclose(terms["partial_eta_sq"], sums / (sums + case.residual_sum_sq), rtol=1e-8)
    np.testing.assert_allclose([residual, model / total], [case.residual_sum_sq, case.r2], rtol=1e-10)
    assert table["df"].iloc[-1] == len(DATA) - case.fit.spec.intercept


def test_wald_test_matches_car(case):
    test = lr.run_wald_test(case.fit, [{"g[north]": 1, "g[west]": -1}, {"g[west]": 2.5}], values=[0, 1])
    assert test.df == 2
    np.testing.assert_allclose([test.statistic, test.p_value], [case.wald["statistic"], case.wald["p_value"]], 1e-8)
