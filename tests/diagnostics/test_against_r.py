"""The checks' statistics compared with R. `MODELS` repeats the models of r/make.R under the same names."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import linreg_core as lr
from linreg_core.diagnostics.collinearity import compute_vif
from linreg_core.estimators.huber import Huber
from tests.support import ROOT

R_RESULTS = json.loads((Path(__file__).parent / "r" / "results.json").read_text())
DATA = pd.read_csv(ROOT / "tests" / "model" / "r" / "data.csv")

MODELS = {
    "simple": lambda: lr.fit(DATA, "y", "a"),
    "multiple": lambda: lr.fit(DATA, "y", ["a", "b", "b2"]),
    "nine_rows": lambda: lr.fit(DATA, "y", ["a", "b"], exclude=range(10, 73)),
    "missing_values": lambda: lr.fit(DATA, "y", ["gappy", "a"]),
    "categories": lambda: lr.fit(DATA, "y", ["a", "g", "shop", "b"]),
    "polynomial": lambda: lr.fit(DATA, lr.log("y"), [lr.poly("b", 3), "a"]),
    "interaction": lambda: lr.fit(DATA, "y", ["a", "g", lr.interaction("a", "g"), "b"]),
    "weighted": lambda: lr.fit(DATA, "y", ["b", "a", "g"], weights="w"),
    "origin": lambda: lr.fit(DATA, "y", ["a", "b"], intercept=False),
    "by_year": lambda: lr.fit(DATA[["y", "a", "b", "year"]], "y", ["a", "b"], time="year"),
}


@pytest.mark.parametrize("name", R_RESULTS)
def test_statistics_match_r(name):
    actual = {key: value for check in lr.check(MODELS[name]()) for key, value in check.statistics.items()}
    expected = R_RESULTS[name]["statistics"]
    assert {key: actual[key] for key in expected} == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("name", R_RESULTS)
def test_gvif_matches_r(name):
    np.testing.assert_allclose(compute_vif(MODELS[name]())["gvif"], R_RESULTS[name]["gvif"] or [1], rtol=1e-8)


@pytest.mark.parametrize("name", R_RESULTS)
def test_huber_regression_matches_r(name):
    estimate, std_error = MODELS[name]().reestimate_terms(estimator=Huber()).loc[1, ["estimate", "std_error"]]
    expected_estimate, expected_std_error = R_RESULTS[name]["huber"]
    assert estimate == pytest.approx(expected_estimate, abs=1e-3 * std_error)
    assert std_error == pytest.approx(expected_std_error, rel=1e-3)
