"""Compares fits with the results of r/make.R. `MODELS` has that script's models under the same names."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import linreg_core as lr
from linreg_core import category, interaction, log
from linreg_core.inference import sandwich
from linreg_core.linalg import design_matrix, factorization
from linreg_core.results.standardization import has_products

R_DIRECTORY = Path(__file__).parent / "r"
R_RESULTS = json.loads((R_DIRECTORY / "results.json").read_text())
WEST = category("g", "west")


def defer_fit(*x, y="y", **options):
    """Return a function that fits this model to a frame."""
    return lambda frame: lr.fit(frame, y, x, **options)


def cross_terms(a, b):
    return a, b, interaction(a, b)


MODELS = {
    "simple": defer_fit("a"),
    "multiple": defer_fit("a", "b", "c", level=0.9),
    "origin": defer_fit("a", "b", intercept=False),
    "cubics": defer_fit("a", "b", degree=3),
    "cubic_origin": defer_fit("a", degree=3, intercept=False),
    "gaps": defer_fit("a", "gappy"),
    "collinear": defer_fit("a", "c", "total", "b"),
    "squared_switch": defer_fit("c", "b", degree=2),
    "square_given_twice": defer_fit("b", "b2", degree=2),
    "categories": defer_fit("g", "a", "h"),
    "categories_origin": defer_fit("a", "g", "h", intercept=False),
    "many_levels": defer_fit("a", "shop", "g"),
    "year_as_category": defer_fit(category("year"), "b"),
    "collinear_and_levels": defer_fit("total", "a", "c", "shop"),
    "date": defer_fit("day", "b"),
    "transforms": defer_fit(log("a"), lr.sqrt("b"), lr.reciprocal("w")),
    "scalings": defer_fit(lr.standardized("a"), lr.poly(lr.centred(log("b")), 2)),
    "log_response": defer_fit(log("a"), "g", y=log("y")),
    "root_response": defer_fit("a", "b", y=lr.sqrt("y")),
    "slopes_by_group": defer_fit("b", WEST, interaction("b", "g")),
    "slopes_by_many": defer_fit(*cross_terms("b", "shop")),
    "two_numbers": defer_fit(*cross_terms("year", "a")),
    "two_categories": defer_fit(*cross_terms("g", "h")),
    "curves_by_group": defer_fit(*cross_terms("b", "h"), degree=2),
    "three_way": defer_fit("a", "b", "h", *(interaction(*names) for names in ("ab", "ah", "bh", "abh"))),
    "slopes_without_main": defer_fit("g", interaction("g", "b")),
    "product_alone": defer_fit(interaction("a", "b")),
    "weighted": defer_fit("a", "g", weights="w"),
    "weighted_origin": defer_fit("a", weights="w", intercept=False),
    "inverse_square": defer_fit("b", weights=lr.Inverse("b", 2)),
    "hc1": defer_fit("a", "b", "g", errors="HC1"),
    "hc3": defer_fit("a", "b", "shop", errors="HC3"),
    "weighted_hc3": defer_fit(*cross_terms("b", WEST), y=log("y"), weights=lr.Inverse("b"), errors="HC3"),
    "clustered": defer_fit("gappy", *cross_terms("b", "h"), cluster="firm"),
    "weighted_clustered": defer_fit("a", "total", "c", "g", weights="w", cluster="shop"),
    "newey_west": defer_fit("a", "g", errors="HAC"),
    "weighted_newey_west": defer_fit("gappy", "shop", weights="w", errors="HAC", lags=7),
    "spline": defer_fit(lr.spline("b"), "g"),
    "spline_origin": defer_fit(lr.spline("a", 6), intercept=False),
    "two_splines": defer_fit(lr.spline("a", 1), lr.spline("day", 3), y=log("y"), weights="w", errors="HC3"),
    "splines_by_group": defer_fit(lr.spline("a", 2), "h", "b", interaction("a", "h")),
    "spline_by_number": defer_fit(lr.spline("b", 3), "a", interaction("b", "a")),
}


@pytest.fixture(scope="module")
def frame():
    return lr.read_table(R_DIRECTORY / "data.csv").frame


@pytest.fixture(params=["small", "as if large", "as if ill-conditioned"])
def code_path(request, monkeypatch):
    """Lower the thresholds, so that the same rows take the code for large or ill-conditioned data."""
    if request.param != "small":
        monkeypatch.setattr(design_matrix, "BLOCK_ROWS", 5)
        monkeypatch.setattr(sandwich, "MAX_CLUSTER_CELLS", 40)
    if request.param == "as if large":
        monkeypatch.setattr(factorization, "MAX_SMALL_CELLS", 0)
        monkeypatch.setattr(design_matrix, "MAX_DENSE_CELLS", 1)
    if request.param == "as if ill-conditioned":
        monkeypatch.setattr(sandwich, "TOLERANCE", 0)


def assert_columns_close(actual, expected_columns):
    for column, expected in expected_columns.items():
        np.testing.assert_allclose(actual[column], np.array(expected, dtype=float), rtol=1e-8, err_msg=column)


def test_every_model_has_r_results():
    assert MODELS.keys() == R_RESULTS["models"].keys()


@pytest.mark.usefixtures("code_path")
@pytest.mark.parametrize("name", R_RESULTS["models"])
def test_every_statistic_matches_r(frame, name):
    fit = MODELS[name](frame)
    actual = {"summary": asdict(fit.summary), "predictions": fit.predict(pd.DataFrame(R_RESULTS["new"]))}
    for table_name, expected in R_RESULTS["models"][name].items():
        if table_name == "standardized" and has_products(fit.design_info):
            continue  # R's figures scale each product as a whole; test_standardized.py has those of scaled variables
        assert_columns_close(actual[table_name] if table_name in actual else getattr(fit, table_name), expected)


def test_spline_knots_on_a_boundary_move_as_in_r(frame):
    fit = lr.fit(frame.assign(a=frame["a"].clip(47, 58)), "y", lr.spline("a", 6))
    np.testing.assert_allclose(fit.coefficients, R_RESULTS["others"]["tied_knots"], rtol=1e-8)


def test_covariance_matrix_matches_r(frame):
    fit = lr.fit(frame, "y", ["a", *cross_terms("b", "g")], weights="w", errors="HC3")
    np.testing.assert_allclose(fit.covariance_matrix, R_RESULTS["others"]["covariance"], rtol=1e-8)


def test_simple_slopes_match_r(frame):
    by_group = lr.simple_slopes(lr.fit(frame, "y", cross_terms("g", "b"), errors="HC3", focus="b"))
    assert by_group[["term", "at"]].to_numpy().tolist() == [["b", "east"], ["b", "north"], ["b", "west"]]
    assert_columns_close(by_group, R_RESULTS["others"]["group_slopes"])
    assert_columns_close(
        lr.simple_slopes(lr.fit(frame, "y", cross_terms("b", "a"), focus="b")), R_RESULTS["others"]["number_slopes"]
    )


@pytest.mark.parametrize(
    ("name", "larger_spec"),
    [
        ("nested", lr.Spec("y", ("gappy", category("year"), "g"))),
        ("nested_hc3", lr.Spec("y", ("g", "year", "gappy"), errors="HC3")),
    ],
)
def test_nested_model_tests_match_r(frame, name, larger_spec):
    figures = lr.compare(frame, [lr.Spec("y", ("gappy", "year")), larger_spec]).figures
    np.testing.assert_allclose(figures[["df", "statistic", "p_value"]].iloc[1], R_RESULTS["others"][name], rtol=1e-8)


def test_calibration_matches_r(frame):
    fit = lr.fit(frame, "signal", "dose", weights=lr.Inverse("dose", 2))
    lack_of_fit = lr.lack_of_fit(fit)
    np.testing.assert_allclose(
        [lack_of_fit.statistic, lack_of_fit.p_value, lack_of_fit.df_lack], R_RESULTS["others"]["lack_of_fit"], rtol=1e-8
    )
    assert_columns_close(lr.inverse_predict(fit, [30, [3.9, 4, 4.1]]), pd.DataFrame(R_RESULTS["others"]["inverse"]))
