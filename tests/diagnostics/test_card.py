"""The verdicts and fixes of the report card on data with known violations."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

import linreg_core as lr
from linreg_core import charts
from linreg_core.charts.diagnostics import has_diagnostic
from linreg_core.postestimation.focus import find_focus_coefficient
from linreg_core.report.checks import format_card, format_headline
from tests.diagnostics.designs import CHECK_BY_VIOLATION, EDGE_CASE_DESIGNS, STANDARD_DESIGNS, simulate_fit
from tests.support import create_noisy_frame, fit_all_columns

ROW_COUNT = 300


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def check_example(name):
    example = lr.EXAMPLES[name]
    return lr.check(lr.fit(example.frame(), example.y, example.x))


def check_columns(columns, x="x", **options):
    return lr.check(lr.fit(pd.DataFrame(columns), "y", x, **options))


def get_alarm_names(card):
    return [alarm.name for alarm in card.alarms]


def apply_fix(card, check_name, label):
    """Return the card of the model that results from the fix with this `label`."""
    (fix,) = (fix for fix in card[check_name].fixes if fix.label == label)
    return lr.check(lr.fit_spec(card.fit.frame, fix.spec))


@pytest.mark.slow
@pytest.mark.parametrize(("row_count", "seed_count"), [(30, 50), (200, 50), (5_000, 5)])
def test_false_alarm_rate_is_at_most_five_percent(row_count, seed_count):
    fits = (simulate_fit(design, row_count, seed) for design in STANDARD_DESIGNS for seed in range(seed_count))
    assert np.mean([bool(lr.check(fit).alarms) for fit in fits]) <= 0.05


@pytest.mark.slow
@pytest.mark.parametrize("design", list(EDGE_CASE_DESIGNS)[:3])
def test_ties_and_small_groups_rarely_trigger_variance_alarm(design):
    fits = (simulate_fit(design, 200, seed) for seed in range(200))
    assert np.mean([lr.check(fit)["constant_variance"].is_alarm for fit in fits]) <= 0.05


@pytest.mark.slow
def test_skewed_errors_in_small_groups_rarely_trigger_variance_alarm(rng):
    groups = (np.arange(200) // 5).astype(str)
    cards = (check_columns({"g": groups, "y": rng.exponential(size=200)}, "g") for _ in range(100))
    assert np.mean([card["constant_variance"].column == "g" for card in cards]) < 0.15


@pytest.mark.slow
@pytest.mark.parametrize("violation", CHECK_BY_VIOLATION)
def test_detection_rate_is_at_least_ninety_percent(violation):
    fits = (simulate_fit(design, 200, seed, violation) for design in STANDARD_DESIGNS for seed in range(12))
    assert np.mean([lr.check(fit)[CHECK_BY_VIOLATION[violation]].is_alarm for fit in fits]) >= 0.9


@pytest.mark.parametrize(("offset_in_sd", "expected_alarm"), [(1.5, False), (3, True)])
def test_high_leverage_row_is_flagged_only_with_large_residual(rng, offset_in_sd, expected_alarm):
    x = rng.normal(size=40)
    y = x + rng.normal(size=40)
    predicted = lr.fit(pd.DataFrame({"x": x, "y": y}), "y", "x", level=0.68).predict({"x": [20]}).iloc[0]
    new_y = predicted["prediction"] + offset_in_sd * (predicted["pi_high"] - predicted["prediction"])
    assert check_columns({"x": [*x, 20], "y": [*y, new_y]})["influence"].is_alarm == expected_alarm


@pytest.mark.parametrize(("max_error", "expected_alarms"), [(6, ["normality"]), (30, ["influence", "normality"])])
def test_outlier_in_heavy_tail_is_flagged_only_if_extreme(rng, max_error, expected_alarms):
    x = rng.random(200)
    noise = rng.exponential(size=200).clip(max=4)
    x[7], noise[7] = 0.5, max_error
    assert sorted(get_alarm_names(check_columns({"x": x, "y": x + noise}))) == expected_alarms


def test_significant_but_small_heteroscedasticity_raises_no_alarm(rng):
    x = rng.random(1_000_000)
    card = check_columns({"x": x, "y": x + (1 + 0.03 * x) * rng.normal(size=len(x))})
    assert card.summary == "All six checks pass."
    assert card["constant_variance"].statistics["breusch_pagan_p"] < 1e-10


def test_anscombe_quartet_gets_expected_alarms_and_fixes():
    cards = [check_example(f"anscombe_{number}") for number in (1, 2, 3, 4)]
    assert [get_alarm_names(card) for card in cards] == [[], ["linearity"], ["influence"], ["influence"]]
    assert {card.verdict for card in cards[1:]} == {"problem"}
    _, curved, with_outlier, with_leverage = cards
    assert not apply_fix(curved, "linearity", 'Add the square of "x"').alarms
    assert apply_fix(with_outlier, "influence", "Exclude row 3").fit.summary.r2 > 0.9999
    assert with_leverage["influence"].rows == (8,)
    assert with_leverage["influence"].fixes == ()
    assert with_leverage["linearity"].verdict == "unknown"
    assert "rests on row 8 alone" in with_leverage.summary


def test_gapminder_fixes_are_log_then_clustered_errors():
    card = check_example("gapminder")
    assert (card.alarms[0].column, card.alarms[0].fixes[0].label) == ("gdpPercap", 'Take the log of "gdpPercap"')
    assert format_headline(card).endswith('The estimate for "gdpPercap" is an average over a curve.')
    logged = apply_fix(card, "linearity", 'Take the log of "gdpPercap"')
    assert set(get_alarm_names(logged)) < set(get_alarm_names(card)) - {"linearity"}
    clustered = apply_fix(logged, "independence", 'Cluster the errors by "country"')
    assert (clustered["independence"].answered, clustered.verdict) == (True, "warning")


def test_curvature_names_its_predictor_and_precedes_the_alarms_it_causes():
    frame = create_noisy_frame(ROW_COUNT, 4, correlation=0.4).sort_values("x2")
    card = lr.check(fit_all_columns(frame.assign(y=frame["y"] + frame["x2"] ** 2)))
    assert (card.alarms[0].name, card.alarms[0].column) == ("linearity", "x2")
    assert card["independence"].consequence.endswith("The nonlinearity can cause this, so fix that first.")
    assert not apply_fix(card, "linearity", 'Add the square of "x2"').alarms


def test_omitted_interaction_is_suggested():
    frame = create_noisy_frame(ROW_COUNT, 3)
    card = lr.check(fit_all_columns(frame.assign(y=frame["y"] + 2 * frame["x1"] * frame["x2"])))
    assert not apply_fix(card, "linearity", 'Add the interaction of "x1" and "x2"').alarms


def test_proportional_noise_is_fixed_by_weights_but_still_warns_with_hc3(rng):
    x = np.resize([1, 2, 5, 10, 20, 50], 48)
    card = check_columns({"x": x, "y": 1 + 2 * x + 0.1 * x * rng.normal(size=48)})
    assert not apply_fix(card, "constant_variance", "Weight rows by 1/x²").alarms
    with_hc3 = apply_fix(card, "constant_variance", "Use robust errors (HC3)")["constant_variance"]
    assert (with_hc3.verdict, with_hc3.answered) == ("warning", True)
    assert "coefficients' intervals only" in with_hc3.consequence


def test_variance_alarm_names_the_extreme_levels(rng):
    groups = np.resize(["low", "high", "medium"], ROW_COUNT)
    card = check_columns({"g": groups, "y": np.resize([1, 4, 2], ROW_COUNT) * rng.normal(size=ROW_COUNT)}, "g")
    assert 'is "high" as where it is "low"' in card["constant_variance"].seen
    assert card["linearity"].verdict == "unknown"


def test_skewed_response_is_fixed_by_log(rng):
    x = rng.random(ROW_COUNT)
    card = check_columns({"x": x, "y": np.exp(0.3 * x + 0.6 * rng.normal(size=ROW_COUNT))})
    assert not apply_fix(card, "normality", 'Take the log of "y"').alarms


def test_constant_residuals_give_undefined_shapiro_wilk_without_warning():
    x = np.resize([-1.0, 1.0], 40)
    statistics = check_columns({"x": x, "y": np.ones(40)}, intercept=False)["normality"].statistics
    assert np.isnan([statistics["shapiro_wilk"], statistics["shapiro_wilk_p"]]).all()


def test_autocorrelation_is_tested_in_time_order(rng):
    x = rng.normal(size=ROW_COUNT)
    noise = lfilter([1], [1, -0.6], rng.normal(size=ROW_COUNT))
    frame = pd.DataFrame({"x": x, "day": pd.date_range("2020", periods=ROW_COUNT), "y": x + noise})
    shuffled_fit = lr.fit(frame.sample(frac=1, random_state=0), "y", "x")
    assert lr.check(shuffled_fit)["independence"].verdict == "ok"
    card = apply_fix(lr.check(shuffled_fit, time="day"), "independence", "Use Newey–West errors")
    assert card["independence"].answered
    pd.testing.assert_frame_equal(card.fit.terms, lr.fit(frame, "y", "x", errors="HAC").terms)


def test_shuffled_panel_is_tested_within_units():
    frame = lr.EXAMPLES["gapminder"].frame().sample(frac=1, random_state=0)
    independence = lr.check(lr.fit(frame, "lifeExp", lr.log("gdpPercap"), time="year"))["independence"]
    assert independence.fixes[0].label == 'Cluster the errors by "country"'


def test_autocorrelation_induced_by_group_dummies_raises_no_alarm(rng):
    columns = {"x": rng.normal(size=600), "g": np.repeat(np.arange(200), 3).astype(str), "y": rng.normal(size=600)}
    card = check_columns(columns, ["x", "g"])
    assert card["independence"].statistics["autocorrelation"] < -0.25
    assert not card.alarms


@pytest.mark.parametrize("ascending", [True, False])
def test_independence_is_unknown_for_rows_sorted_by_response(ascending):
    frame = create_noisy_frame(ROW_COUNT, 2).sort_values("y", ascending=ascending)
    independence = lr.check(fit_all_columns(frame))["independence"]
    assert independence.verdict == "unknown"
    assert "sorted by" in independence.seen


def test_powers_and_interactions_raise_no_collinearity_alarm(rng):
    columns = {
        "x": rng.uniform(100, 110, ROW_COUNT),
        "z": rng.uniform(50, 51, ROW_COUNT),
        "y": rng.normal(size=ROW_COUNT),
    }
    assert not check_columns(columns, [lr.poly("x", 3), "z", lr.interaction("x", "z")]).alarms
    assert not check_columns(columns, ["x", lr.log("x"), "z"], intercept=False)["collinearity"].is_alarm


@pytest.mark.parametrize("noise_sd", [0.02, 0])
def test_collinear_predictor_is_fixed_by_dropping_it(noise_sd, rng):
    x = rng.normal(size=ROW_COUNT)
    columns = {"x": x, "copy": x + noise_sd * rng.normal(size=ROW_COUNT), "y": x + rng.normal(size=ROW_COUNT)}
    card = check_columns(columns, ["x", "copy"], focus="x")
    assert card["collinearity"].verdict == "problem"
    assert not apply_fix(card, "collinearity", 'Drop "copy"').alarms


def test_isolated_outlier_triggers_only_influence_alarm():
    frame = create_noisy_frame(30_000, 2)
    frame.loc[12_345, "y"] = -9999
    card = lr.check(fit_all_columns(frame))
    assert (get_alarm_names(card), card["influence"].rows) == (["influence"], (12_346,))


@pytest.mark.slow
@settings(max_examples=20)
@given(st.sampled_from(list(CHECK_BY_VIOLATION)), st.integers(0, 99), st.integers(-60, 60), st.integers(-60, 60))
def test_verdicts_are_invariant_to_units(violation, seed, x_exponent, y_exponent):
    fit = simulate_fit("Skewed", 80, seed, violation)
    rescaled = fit.frame.assign(x=fit.frame["x"] * 10.0**x_exponent, y=fit.frame["y"] * -(10.0**y_exponent))
    expected = [check.verdict for check in lr.check(fit)]
    assert [check.verdict for check in lr.check(lr.fit_spec(rescaled, fit.spec))] == expected


def test_edge_case_fit_has_valid_text_plots_and_fixes(edge_case_fit):
    card = lr.check(edge_case_fit)
    text = f"{format_headline(card)} {format_card(card)}"
    assert not {"nan", "inf", "nan%", "None"} & set(text.replace(".", " ").split())
    for check in card:
        assert check.verdict in ("ok", "warning", "problem", "unknown")
        assert all(lr.fit_spec(edge_case_fit.frame, fix.spec).spec != edge_case_fit.spec for fix in check.fixes)
        if has_diagnostic(card, check.name):
            assert charts.diagnostic(card, check.name).data


def test_edge_case_fit_has_forest_plot_unless_term_has_no_uncertainty(edge_case_fit):
    term = find_focus_coefficient(edge_case_fit)
    terms = edge_case_fit.terms
    estimate = terms.loc[terms["term"] == term, "estimate"].iloc[-1]
    if edge_case_fit.summary.sigma > 0 and not np.isnan(estimate):
        assert charts.forest(lr.robustness(edge_case_fit)).data
    else:
        with pytest.raises(lr.ModelError, match="no uncertainty to test"):
            lr.robustness(edge_case_fit, term)


def test_fix_preserves_other_spec_fields(tips):
    fit = lr.fit(tips, "tip", "total_bill", level=0.9, holdout=lr.LastRows(20), exclude=[5])
    assert lr.check(fit)["constant_variance"].fixes[-1].spec == replace(fit.spec, errors="HC3")
