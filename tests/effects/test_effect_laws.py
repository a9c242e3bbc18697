"""What must hold for any data: invariances, closed forms, refusals, and NaN with a reason."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.stats.multitest import multipletests

import linreg_core as lr
from linreg_core import interaction
from linreg_core.api import find_factors, list_slope_moderators
from linreg_core.inference import multiple_comparisons
from linreg_core.report.screen_table import build_screen_table
from tests.support import ROOT

DATA = pd.read_csv(ROOT / "tests" / "model" / "r" / "data.csv", parse_dates=["day"])
FACTORIAL = ["g", "h", "a", interaction("g", "h")]
MODERATED = ["a", "b", interaction("a", "b")]
TEST_COLUMNS = ["estimate", "std_error", "statistic", "p_value", "ci_low", "ci_high"]


def get_kinds(table):
    return [note.kind for note in table.attrs["notes"]]


def assert_numbers_equal(first, second, rtol=1e-8):
    np.testing.assert_allclose(first.select_dtypes("number"), second.select_dtypes("number"), rtol=rtol)


def test_tables_have_the_documented_columns_and_labels():
    fit = lr.fit(DATA, "y", FACTORIAL)
    means, pairs = lr.compute_marginal_means(fit, "G"), lr.compare_levels(fit, "g", adjust="tukey")
    assert list(means) == ["level", "estimate", "std_error", "ci_low", "ci_high"]
    assert list(pairs) == ["contrast", *TEST_COLUMNS]
    assert list(pairs["contrast"]) == ["east - north", "east - west", "north - west"]
    ratios = lr.compare_levels(lr.fit(DATA, lr.log("y"), FACTORIAL), "g", by="h", control="west")
    assert ratios[["by", "contrast"]].to_numpy().tolist()[1:3] == [["high", "north / west"], ["low", "east / west"]]


@pytest.mark.parametrize(("mean_count", "df"), [(3, 1), (3, 68), (6, 4), (40, 25), (200, 2), (200, 50_000)])
def test_tukey_distribution_matches_scipy(mean_count, df):
    statistics = np.array([0.3, 1.5, 2.9, 4.5])
    expected = stats.studentized_range.sf(statistics * 2**0.5, mean_count, df)
    actual = multiple_comparisons.compute_tukey_p_values(statistics, mean_count, df)
    np.testing.assert_allclose(actual, expected, rtol=1e-6)
    critical = multiple_comparisons.compute_critical_tukey(mean_count, df, 0.9)
    assert stats.studentized_range.sf(critical * 2**0.5, mean_count, df) == pytest.approx(0.1, rel=1e-7)


@pytest.mark.parametrize("df", [1, 10, 10**6])
def test_tukey_p_values_fall_from_one_to_zero(df):
    p_values = multiple_comparisons.compute_tukey_p_values(np.array([0, 1, 5, 20, 30, 1e3, 1e200]), 5, df)
    assert p_values[0] == pytest.approx(1)
    assert (np.diff(p_values) <= 0).all()
    assert p_values[-1] < 1e-150


def test_holm_matches_statsmodels():
    p_values = np.random.default_rng(0).uniform(size=30).round(2) ** 4
    expected = multipletests(p_values, method="holm")[1]
    np.testing.assert_allclose(multiple_comparisons.compute_holm_p_values(p_values), expected)


@pytest.mark.parametrize("errors", ["classical", "HC3", "HAC"])
def test_results_do_not_depend_on_the_coding(errors):
    terms = ["h", "a", interaction("g", "h"), interaction("g", "a")]
    first = lr.fit(DATA.assign(h=DATA["h"] == "low"), "y", ["g", *terms], errors=errors)
    second = lr.fit(DATA, "y", [lr.category("g", "west"), lr.category("h", "low"), *terms[1:]], errors=errors)
    assert_numbers_equal(lr.compute_anova(first, 3), lr.compute_anova(second, 3))
    assert_numbers_equal(lr.compare_levels(first, "g", by="h"), lr.compare_levels(second, "g", by="h"))
    assert_numbers_equal(lr.compare_levels(first, "h", control=True), lr.compare_levels(second, "h", control="low"))


@pytest.mark.parametrize("scale", [1e-120, 1e120])
def test_p_values_do_not_depend_on_the_units(scale):
    fits = [lr.fit(frame, "y", MODERATED) for frame in (DATA, DATA.assign(a=DATA["a"] * scale, y=DATA["y"] * scale))]
    for compute in (
        lambda fit: lr.compute_slopes(fit, "a"),
        lambda fit: lr.compute_slopes(fit, "b", "a"),
        lambda fit: lr.compute_anova(fit, 3),
        lambda fit: lr.run_wald_test(fit, {"a": 1, "a × b": 2}, 0.1).table,
    ):
        np.testing.assert_allclose(*(compute(fit)["p_value"] for fit in fits), rtol=1e-8)


def test_slopes_of_a_curve_match_its_derivative():
    fit = lr.fit(DATA, "y", [lr.poly("b", 3)])
    _, linear, square, cube = fit.coefficients
    derivative = np.polynomial.Polynomial([linear, 2 * square, 3 * cube])
    np.testing.assert_allclose(lr.compute_slopes(fit, "b")["estimate"], derivative(DATA["b"]).mean(), rtol=1e-9)
    slopes = lr.compute_slopes(fit, "b", by="b", at=[0.5, 40])
    np.testing.assert_allclose(slopes["estimate"], derivative(np.array([0.5, 40])), rtol=1e-9)
    assert "extrapolated_slope" in get_kinds(slopes)
    mixed = lr.fit(DATA, "y", ["b", lr.log("b")])
    expected = mixed.coefficients["b"] + mixed.coefficients["log(b)"] * (1 / DATA["b"]).mean()
    np.testing.assert_allclose(lr.compute_slopes(mixed, "b")["estimate"], expected, rtol=1e-8)


def test_average_effect_of_a_category_is_the_mean_difference_of_predictions():
    fit = lr.fit(DATA, "y", ["g", "h", "b", interaction("g", "h"), interaction("h", "g", "b")])
    means = [fit.predict(DATA.assign(g=level))["prediction"].mean() for level in ("east", "north", "west")]
    np.testing.assert_allclose(lr.compute_slopes(fit, "g")["estimate"], np.subtract(means[1:], means[0]))


def test_product_columns_are_treated_as_terms():
    frame = DATA.assign(cb=DATA["c"] * DATA["b"])
    product_fit = lr.fit(frame, "y", ["c", "b", "b2", "cb"])
    terms = ["c", lr.poly("b", 2), interaction("c", lr.poly("b", 1))]
    for compute in (lambda fit: lr.compute_slopes(fit, "b", "c"), lambda fit: lr.compute_marginal_means(fit, "c")):
        assert_numbers_equal(compute(product_fit), compute(lr.fit(frame, "y", terms)))


def test_computed_predictor_that_is_held_fixed_is_named():
    fit = lr.fit(DATA, "y", ["a", "b", "ratio"], computed={"ratio": "[a] / ([b] + 1)"})
    assert "derived_held_fixed" in get_kinds(lr.compute_slopes(fit, "b"))
    assert "derived_held_fixed" not in get_kinds(lr.compute_slopes(fit, "ratio"))


@pytest.mark.parametrize("scale", [1, 1e12])
def test_type_3_test_of_a_collinear_term_is_nan_in_any_units(scale):
    frame = DATA.assign(a=DATA["a"] * scale, copy=DATA["a"])
    table = lr.compute_anova(lr.fit(frame, "y", ["a", "g", "copy", interaction("a", "g")]), 3)
    assert table["p_value"][:4].isna().tolist() == [True, False, True, False]


@pytest.mark.parametrize(("row_count", "errors"), [(80, "classical"), (80, "HC3"), (50_000, "classical")])
def test_johnson_neyman_bounds_solve_the_quadratic(row_count, errors):
    x, z, noise = np.random.default_rng(1).normal(size=(3, row_count))
    frame = pd.DataFrame({"x": x, "z": z, "y": x * (z - 0.3) + noise})
    peer = smf.ols("y ~ x * z", frame).fit(cov_type="HC3" if errors == "HC3" else "nonrobust")
    slopes, covariance = peer.params[["x", "x:z"]], peer.cov_params().loc[["x", "x:z"], ["x", "x:z"]].to_numpy()
    form = np.outer(slopes, slopes) - stats.t.ppf(0.975, peer.df_resid) ** 2 * covariance
    result = lr.compute_johnson_neyman(lr.fit(frame, "y", ["x", "z", interaction("x", "z")], errors=errors), "x", "z")
    np.testing.assert_allclose(result.bounds, np.sort(np.roots([form[1, 1], 2 * form[0, 1], form[0, 0]])), atol=1e-9)
    assert list(result.regions["sign"]) == ["negative", "not significant", "positive"]
    assert result.regions["row_share"][0] == (z < result.bounds[0]).mean()


def test_empty_cell_is_nan_with_a_reason():
    frame = DATA[(DATA["g"] != "east") | (DATA["h"] != "low")]
    fit = lr.fit(frame, "y", ["g", "h", interaction("g", "h")])
    cells = frame.groupby(["h", "g"])["y"].mean().unstack()
    np.testing.assert_allclose(lr.compute_marginal_means(fit, "g", "h")["estimate"], cells.to_numpy().ravel())
    means, pairs = lr.compute_marginal_means(fit, "g"), lr.compare_levels(fit, "g")
    np.testing.assert_allclose(means["estimate"], cells.mean(skipna=False))
    assert_numbers_equal(pairs, lr.compare_levels(fit, "g", adjust="none"))  # one comparison is left
    for table in (means, pairs, lr.compute_anova(fit, 3)):
        assert "not_estimable" in get_kinds(table)


@pytest.mark.parametrize("cluster", [None, ("shop", "year")])
def test_absorbed_effects_give_the_results_of_their_dummies(cluster):
    terms = ["g", "b", interaction("g", "b")]
    absorbed = lr.fit(DATA, "y", terms, absorb=["shop"], cluster=cluster)
    dummies = lr.fit(DATA, "y", [*terms, "shop"])
    columns = ["estimate"] if cluster else TEST_COLUMNS[:2]
    for compute in (lr.compute_marginal_means, lr.compare_levels, lambda fit, by: lr.compute_slopes(fit, "b", by)):
        assert_numbers_equal(compute(absorbed, "g")[columns], compute(dummies, "g")[columns])
    np.testing.assert_allclose(*(lr.compute_anova(fit, 3)["sum_sq"][:3] for fit in (absorbed, dummies)))
    difference = np.array([1, -1, 0, 0, 0])
    expected = (difference @ absorbed.coefficients) ** 2 / (difference @ absorbed.covariance_matrix @ difference)
    assert lr.run_wald_test(absorbed, {"g[north]": 1, "g[west]": -1}).statistic == pytest.approx(expected)
    with pytest.raises(lr.ModelError, match="no coefficient"):
        lr.run_wald_test(absorbed, {"(Intercept)": 1})


def test_predictor_that_fixed_effects_absorb_has_no_effect_of_its_own():
    frame = DATA.assign(size=DATA["shop"].str[1:].astype(int) ** 2)
    fit, plain = (lr.fit(frame, "y", ["g", *extra], absorb=["shop"]) for extra in (["size"], []))
    assert_numbers_equal(lr.compute_marginal_means(fit, "g"), lr.compute_marginal_means(plain, "g"))
    assert "not_estimable" in get_kinds(lr.compute_slopes(fit, "size"))


def test_redundant_restriction_is_not_counted():
    fit, rows = lr.fit(DATA, "y", ["a", "b", "c"]), [{"a": 1, "b": -1}, {"b": 1, "c": -1}, {"a": 2, "c": -2}]
    test = lr.run_wald_test(fit, rows, [0.1, 0.2, 0.6])
    expected = smf.ols("y ~ a + b + c", DATA).fit().f_test("a - b = 0.1, b - c = 0.2")
    assert (test.df, test.statistic) == (2, pytest.approx(expected.fvalue))
    assert [note.kind for note in test.notes] == ["redundant_restrictions"]


@pytest.mark.parametrize(
    ("compute", "message"),
    [
        (lambda fit: lr.compute_marginal_means(fit, "a"), '"a" is a number'),
        (lambda fit: lr.compute_marginal_means(fit, "b"), "not in this model"),
        (lambda fit: lr.compute_marginal_means(fit, "g", by="g"), "within itself"),
        (lambda fit: lr.compare_levels(fit, "g", control="south"), 'level named "south"'),
        (lambda fit: lr.compare_levels(fit, "g", adjust="sidak"), "no adjustment 'sidak'"),
        (lambda fit: lr.compute_slopes(fit, "g", "a", at=["many"]), "must be numbers"),
        (lambda fit: lr.compute_slopes(fit, "a", at=[1]), "need a moderator"),
        (lambda fit: lr.compute_johnson_neyman(fit, "g", "h"), "numeric moderator"),
        (lambda fit: lr.compute_anova(fit, 1), "2 or 3"),
        (lambda fit: lr.run_wald_test(fit, "a = 1"), "dict of weights"),
        (lambda fit: lr.run_wald_test(fit, [{"a": 0}]), "is 0"),
        (lambda fit: lr.run_wald_test(fit, [{"a": np.nan}]), "must be numbers"),
        (lambda fit: lr.run_wald_test(fit, [{"a": 1}], [0, 1]), "one for each"),
        (lambda fit: lr.run_wald_test(fit, [{"a": 1}, {"a": 2}], [1, 1]), "contradicts"),
        (lambda _: lr.compare_levels(lr.fit(DATA, "y", "g", estimator=lr.Ridge()), "g"), "ridge fit"),
    ],
)
def test_bad_arguments_are_refused(compute, message):
    with pytest.raises(lr.ModelError, match=message):
        compute(lr.fit(DATA, "y", FACTORIAL))


def test_many_levels_are_truncated_in_documents_and_refused_past_the_limit():
    frame = pd.DataFrame({"g": np.arange(804) % 201, "y": np.random.default_rng(0).normal(size=804)})
    fit = lr.fit(frame, "y", lr.category("g"))
    with pytest.raises(lr.ModelError, match="20,100 pairs"):
        lr.compare_levels(fit, "g")
    assert len(lr.compare_levels(fit, "g", control=7)) == 200
    [result] = lr.Report(fit, effects=[lr.MarginalMeans("g")]).effect_results
    assert result.tables[0].notes[-1].kind == "comparisons_omitted"
    [result] = lr.Report(lr.fit(frame[frame["g"] < 40], "y", lr.category("g")), effects=[result.request]).effect_results
    assert (len(result.tables[1].table.records), len(result.to_json()["comparisons"])) == (500, 780)


def test_edge_case_gives_numbers_or_reasons(edge_case_fit):
    fit, predictors = edge_case_fit, edge_case_fit.spec.predictors[:3]
    effects = [lr.Anova(2), lr.Anova(3), lr.Hypothesis([{name: 1} for name in fit.terms["term"][-2:]])]
    for name in predictors:
        effects += [lr.Slopes(name, by) for by in list_slope_moderators(fit, name) or [None]]
        if name in find_factors(fit):
            effects += [lr.MarginalMeans(name, by) for by in (None, *predictors) if by != name]
    report = lr.Report(fit, effects=effects, sections=[])
    assert all("has one value" in note.parameters["reason"] for note in report.omitted_effect_notes)
    for result in report.effect_results:
        for item in result.tables:
            numbers = item.frame.iloc[: -2 if item.key == "anova" else None].filter(TEST_COLUMNS)
            if numbers.isna().any(axis=None):
                assert {note.kind for note in item.notes} & {"not_estimable", "no_effect_error", "no_wald_test"}
            build_screen_table(item.table)
        if result.chart:
            go.Figure(result.chart.draw_figure().to_dict())  # which validates it
    for file_format in ("md", "tex", "xlsx"):
        assert report.to_bytes(file_format)
