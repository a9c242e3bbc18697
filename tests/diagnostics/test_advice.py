"""What the report card says and offers, on textbook data and on simulated data of the same kinds."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.signal import lfilter
from statsmodels.stats.anova import anova_lm
from statsmodels.tsa.stattools import acf

import linreg_core as lr
from linreg_core import charts
from linreg_core.report.checks import format_headline, get_robustness_choices
from linreg_core.report.finding import describe_finding


@pytest.fixture
def rng():
    return np.random.default_rng(5)


@pytest.fixture
def read_textbook(reference):
    return lambda name, **options: pd.read_csv(reference / "textbook" / f"{name}.csv", **options)


def check_model(data, y, x, **options):
    return lr.check(lr.fit(pd.DataFrame(data), y, x, **options))


def list_fixes(card):
    return [fix for check in card for fix in check.fixes]


def check_first_fix(card, name):
    return lr.check(lr.fit_spec(card.fit.frame, card[name].fixes[0].spec))


@pytest.mark.parametrize("time", [None, "month"])
def test_air_passengers_has_yearly_season_despite_newey_west_errors(read_textbook, time):
    frame = read_textbook("air_passengers", parse_dates=["month"])
    card = check_model(frame, lr.log("sales"), "month", errors="HAC", time=time)
    result = card["independence"]
    assert (result.verdict, result.answered, result.lag) == ("problem", False, 12)
    assert f"yearly season: the autocorrelation at lag 12 is {acf(card.fit.residuals)[12]:.2f}" in result.seen
    assert "Forecasts miss the season" in card.summary


@pytest.mark.parametrize(
    ("frequency", "period", "lag", "name"),
    [
        ("h", 24, 24, "daily"),
        ("D", 7, 7, "weekly"),
        ("B", 5, 7, "weekly"),
        ("W", 52, 52, "yearly"),
        ("QS", 4, 4, "yearly"),
    ],
)
def test_season_is_named_from_dates_with_missing_rows(rng, frequency, period, lag, name):
    frame = pd.DataFrame({"when": pd.date_range("1950", periods=400, freq=frequency), "x": rng.normal(size=400)})
    frame["y"] = frame["x"] + 2 * np.sin(2 * np.pi * np.arange(400) / period) + rng.normal(size=400)
    result = check_model(frame[rng.random(400) > 0.1], "y", "x")["independence"]
    assert result.lag == lag
    assert f"{name} season" in result.seen


def test_season_is_fixed_by_the_month_column(rng):
    frame = pd.DataFrame({"year": np.repeat(np.arange(2000, 2010), 12), "month": np.tile(np.arange(1, 13), 10)})
    frame["y"] = frame["year"] + 3 * (frame["month"] > 9) + rng.normal(size=120)
    card = check_model(frame, "y", "year")
    assert card["independence"].fixes[0].spec.x == ("year", lr.category("month"))
    assert not check_first_fix(card, "independence")["independence"].is_alarm


@pytest.mark.parametrize("autocorrelation", [-0.7, 0.5, 0.95])
def test_first_order_autocorrelation_is_no_season(rng, autocorrelation):
    columns = {"date": pd.date_range("2000", periods=200, freq="QS"), "x": rng.normal(size=200)}
    noises = (lfilter([1], [1, -autocorrelation], rng.normal(size=200)) for _ in range(10))
    assert [check_model({**columns, "y": y}, "y", "x")["independence"].lag for y in noises] == [None] * 10


def test_newey_west_errors_are_offered_only_for_series_and_do_not_answer_for_forecasts(rng):
    columns = {"x": rng.normal(size=300), "y": lfilter([1], [1, -0.6], rng.normal(size=300))}
    unordered = check_model(columns, "y", "x")["independence"]
    assert (unordered.is_alarm, unordered.fixes) == (True, ())
    fixed = check_first_fix(check_model({**columns, "Year": np.arange(1700, 2000)}, "y", "x"), "independence")
    assert (fixed.fit.spec.errors, fixed["independence"].answered, fixed.verdict) == ("HAC", True, "warning")
    assert fixed.summary.startswith("Forecast intervals")


def test_wage1_squares_are_structure(read_textbook):
    card = check_model(read_textbook("wage1"), "lwage", ["educ", "exper", "expersq", "tenure", "tenursq"])
    assert card["collinearity"].verdict == "ok"
    assert set(card["collinearity"].statistics) == {"vif[educ]", "vif[exper]", "vif[tenure]"}
    assert all("expersq" in fix.spec.predictors and fix.spec.errors != "HAC" for fix in list_fixes(card))


def test_product_column_is_structure(rng):
    a, b = rng.uniform(50, 60, (2, 200))
    columns = {"a": a, "b": b, "ab": a * b / 100, "y": a + rng.normal(size=200)}
    assert check_model(columns, "y", ["a", "b", "ab"])["collinearity"].verdict == "ok"


@pytest.mark.parametrize(("slope", "expected_labels"), [(0, ['Drop "b"']), (20, [])])
def test_neither_focus_nor_needed_predictor_is_dropped(rng, slope, expected_labels):
    a = rng.normal(size=200)
    b = a + 0.1 * rng.normal(size=200)
    card = check_model({"a": a, "b": b, "y": slope * b + rng.normal(size=200)}, "y", ["a", "b"], focus="a")
    assert card["collinearity"].is_alarm
    assert [fix.label for fix in card["collinearity"].fixes] == expected_labels


@pytest.mark.parametrize(("focus", "expected_alarm"), [("x", False), ("g", True)])
def test_row_that_moves_only_a_dummy_counts_only_if_that_is_the_focus(rng, focus, expected_alarm):
    x, noise = rng.normal(size=(2, 1_000))
    noise[0] = 8
    columns = {"x": x, "g": np.where(np.arange(1_000) < 4, "rare", "common"), "y": x + noise}
    assert check_model(columns, "y", ["x", "g"], focus=focus)["influence"].is_alarm == expected_alarm


@pytest.mark.slow
def test_wagepan_excludes_no_row_for_a_persons_dummy(read_textbook):
    terms = ["union", "married", "expersq", lr.category("year"), lr.category("nr")]
    card = check_model(read_textbook("wagepan"), "lwage", terms, cluster="nr", focus="union")
    assert not any("nr[" in check.consequence for check in card)
    assert not any(fix.spec.exclude for fix in list_fixes(card))


def test_anorexia_has_unequal_slopes(read_textbook):
    frame = read_textbook("anorexia")
    card = check_model(frame, "Postwt", ["Prewt", "Treat"])
    expected = anova_lm(*(smf.ols(f"Postwt ~ Prewt {operator} Treat", frame).fit() for operator in "+*")).iloc[1]
    result = card["linearity"]
    assert (result.column, result.group_column) == ("Prewt", "Treat")
    assert f"F(2, 66) = {expected['F']:.2f}, p = {expected['Pr(>F)']:.3f}" in result.seen
    assert result.fixes[0].spec.x[-1] == lr.interaction("Prewt", "Treat")
    assert check_first_fix(card, "linearity")["linearity"].group_column is None
    assert "Treat: CBT" in [trace.name for trace in charts.diagnostic(card, "linearity").data]


def test_spline_is_offered_only_where_no_power_fits(rng):
    x = rng.uniform(0, 10, 300)
    wave, parabola = (check_model({"x": x, "y": y + rng.normal(size=300)}, "y", "x") for y in (3 * np.sin(x), x**2))
    assert wave["linearity"].fixes[0].label.startswith("Fit a spline")
    assert not check_first_fix(wave, "linearity")["linearity"].is_alarm
    assert not any("spline" in fix.label for fix in parabola["linearity"].fixes)


@pytest.mark.parametrize("replicate_count", [1, 3])
@pytest.mark.parametrize(
    ("compute_response", "is_saturating"),
    [
        (lambda x: 2 * x / (15 + x), True),
        (lambda x: 2 - 2 * np.exp(-x / 25), True),
        (lambda x: 2 / (1 + (x / 20) ** 2), True),
        (lambda x: x / 50 - (x / 200) ** 2, False),
        (lambda x: np.sqrt(x) / 5, False),
        (lambda x: x / 50, False),
    ],
)
def test_saturating_calibration_curve_is_called_unsuitable(rng, compute_response, is_saturating, replicate_count):
    x = np.repeat([0.0, 5, 10, 20, 40, 70, 100], replicate_count)
    result = check_model({"x": x, "y": compute_response(x) + 0.005 * rng.normal(size=len(x))}, "y", "x")["linearity"]
    assert ("linear model does not suit" in result.caveat) == is_saturating
    assert not (is_saturating and result.fixes)


def test_mroz_is_a_linear_probability_model(read_textbook):
    terms = ["nwifeinc", "educ", "exper", "expersq", "age", "kidslt6", "kidsge6"]
    card = check_model(read_textbook("mroz"), "inlf", terms)
    assert [alarm.name for alarm in card.alarms] == ["constant_variance"]
    assert [fix.spec.errors for fix in list_fixes(card)] == ["HC3"]
    assert not check_first_fix(card, "constant_variance").alarms
    assert np.isnan(lr.robustness(card).table.loc["huber", "estimate"])


def test_rare_outcomes_are_no_outliers(rng):
    card = check_model({"x": rng.normal(size=500), "y": (np.arange(500) % 170 == 9).astype(int)}, "y", "x")
    assert [alarm.name for alarm in card.alarms] == ["constant_variance"]


def test_caveat_gives_the_factor_for_the_focus_or_nothing(rng):
    a, b = rng.normal(size=(2, 2_000))
    frame = pd.DataFrame({"a": a, "b": b, "y": a + b + (0.3 + np.abs(a)) * rng.normal(size=2_000)})
    model = smf.ols("y ~ a + b", frame)
    factor = model.fit(cov_type="HC3").bse["a"] / model.fit().bse["a"]
    affected, unaffected = (check_model(frame, "y", ["a", "b"], focus=focus) for focus in "ab")
    assert affected.caveat == f'The interval for "a" is about {factor:.1f} times too narrow.'
    assert affected.summary == f"{affected.caveat} {affected.diagnosis}"
    assert format_headline(unaffected) == describe_finding(unaffected.fit)
    assert unaffected.summary.startswith("Prediction intervals")


def test_curve_in_a_control_is_reported_by_its_effect_on_the_focus(rng):
    z = rng.normal(size=500)
    x = z**2 + rng.normal(size=500)
    card = check_model({"x": x, "z": z, "y": 2 * z**2 + rng.normal(size=500)}, "y", ["x", "z"], focus="x")
    assert card["linearity"].column == "z"
    assert float(card["linearity"].caveat.split()[-1].rstrip(".")) == pytest.approx(0, abs=0.2)


@pytest.mark.parametrize("product", [lr.interaction("prot2", "sexism"), "product"])
def test_garcia_sensitivity_analysis_takes_the_effect_at_the_mean(read_textbook, product):
    frame = read_textbook("garcia").eval("product = prot2 * sexism")
    fit = lr.fit(frame, "liking", ["prot2", "sexism", product], focus="prot2")
    table = lr.robustness(fit).table.drop(columns="note")
    model = smf.ols("liking ~ prot2 * center(sexism)", frame)
    for method, expected in {"as_fitted": model.fit(), "robust": model.fit(cov_type="HC3", use_t=True)}.items():
        np.testing.assert_allclose(table.loc[method], [expected.params["prot2"], *expected.conf_int().loc["prot2"]])
    assert table["estimate"].between(0.25, 0.65).all()
    assert table.loc["bootstrap"].to_numpy() == pytest.approx(table.loc["robust"].to_numpy(), abs=0.06)
    assert next(iter(get_robustness_choices(fit).items())) == ("", "prot2 (average effect)")


def test_sensitivity_analysis_of_a_square_column_equals_that_of_a_polynomial(read_textbook):
    frame = read_textbook("wage1")
    stored, polynomial = (
        lr.robustness(lr.fit(frame, "lwage", ["educ", *terms], focus="exper")).table.drop(columns="note")
        for terms in (["exper", "expersq"], [lr.poly("exper", 2)])
    )
    np.testing.assert_allclose(stored, polynomial, rtol=1e-4)


def test_log_of_a_log_is_not_offered(rng):
    x = rng.random(300)
    logs = 1 + np.exp(x + 0.5 * rng.normal(size=300))
    for columns, is_offered in (({}, True), ({"pay": np.exp(logs)}, False)):
        card = check_model({"x": x, "lpay": logs, **columns}, "lpay", "x")
        assert any(fix.spec.transform == "log" for fix in list_fixes(card)) == is_offered
