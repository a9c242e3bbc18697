"""The simulator's settings, their query parameters, and the lessons."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

import linreg_core as lr
from linreg_core.charts.repeats import plot_fitted_lines, plot_intervals, plot_power_curve, plot_sampling_distribution
from linreg_core.charts.serialization import serialize_figure
from linreg_core.datasets.synthetic import VIOLATION_RANGES
from linreg_core.report.simulator import describe_power, render_panel
from linreg_core.simulation.experiments import Sample, compute_true_line, fit_polynomials
from linreg_core.simulation.lessons import LESSONS
from linreg_core.simulation.settings import INTEGER_PARAMETERS, PARAMETER_RANGES, TABS, SimulatorSettings
from pages.components.views.simulate.controls import list_slider_groups


def create_parameter_strategy(name):
    low, high = PARAMETER_RANGES[name]
    return st.integers(low, min(high, 3_000)) if name in INTEGER_PARAMETERS else st.floats(low, high)


def get_lesson_truth(lesson):
    return SimulatorSettings.from_lesson(lesson).truth


PARAMETER_STRATEGIES = {
    name: create_parameter_strategy(name) for name in PARAMETER_RANGES if name not in ("others", "axes")
}


@pytest.mark.slow
@hypothesis_settings(max_examples=40)
@given(st.fixed_dictionaries({}, optional=PARAMETER_STRATEGIES), st.booleans())
@example({"noise": 1e-45}, False)
def test_valid_settings_round_trip_through_query_parameters_and_render(parameters, has_fixed_axes):
    changes = {"others": "1.5,-2", **parameters, "n": max(6, parameters.get("n", 100))}
    settings, messages = SimulatorSettings().apply_changes(changes)
    assert messages == []
    if has_fixed_axes:
        settings = settings.apply_with_fixed_axes({"noise": 0.5})
    assert SimulatorSettings.from_query_parameters(settings.to_query_parameters()) == (settings, [])
    for tab in ("line", "hand", "overfit"):
        charts = render_panel(replace(settings, tab=tab)).charts
        assert len(charts) == 2
        for chart in charts:
            low, high = json.loads(serialize_figure(chart.figure))["layout"]["yaxis"]["range"]
            assert low < high
    if settings.truth.noise > 1e-100:
        repeats = lr.repeat(replace(settings.truth, n=10), 50)
        assert all(plot(repeats).data for plot in (plot_fitted_lines, plot_sampling_distribution, plot_intervals))
    assert plot_power_curve(settings.truth).data
    assert describe_power(settings.truth)


@pytest.mark.parametrize("value", ["abc", "", "-1", "1e9", "nan", "inf", "2.5", pytest.param("1" * 5_000, id="long")])
def test_invalid_query_parameter_is_ignored_with_a_message(value):
    query = {"seed": "7", **dict.fromkeys(("n", "tab", "color", "axes", "lesson"), value)}
    settings, messages = SimulatorSettings.from_query_parameters(query)
    assert settings == SimulatorSettings(lr.Synthetic(seed=7))
    assert len(messages) == 5


@pytest.mark.parametrize("axes", ["1,2", "1,2,3,4", "5,-5,3", "0,1,0", "0,inf,1", "nan,1,1"])
def test_invalid_axes_are_ignored_with_a_message(axes):
    settings, messages = SimulatorSettings.from_query_parameters({"axes": axes})
    assert (settings.axes, len(messages)) == (None, 1)


def test_query_has_axes_only_while_they_differ_from_the_automatic_limits():
    initial = SimulatorSettings()
    assert initial.to_query_parameters() == {"n": "100", "noise": "1", "seed": "0"}
    changed = initial.apply_with_fixed_axes({"noise": 5})
    assert changed.axis_limits == initial.axis_limits
    assert changed.to_query_parameters()["axes"] == "-5,8,5"
    assert changed.apply_with_fixed_axes({"noise": 1}) == initial


@pytest.mark.parametrize("violation", [{}, {"growth": 100}, {"outliers": 0.2}, {"confounder": 50}, {"curvature": -20}])
def test_automatic_axes_contain_nearly_all_rows(violation):
    settings = SimulatorSettings(lr.Synthetic(n=10_000, noise=3, **violation))
    assert Sample(settings.truth).count_clipped_rows(settings.axis_limits) < 50


@pytest.mark.parametrize("tab", TABS)
@pytest.mark.parametrize("name", VIOLATION_RANGES)
def test_violation_has_a_visible_slider_on_every_tab_that_it_affects(tab, name):
    neutral = SimulatorSettings(tab=tab)
    violated, _ = neutral.apply_changes({name: 0.2 if name != "growth" else 3})
    visible_names = [slider.name for group in list_slider_groups(violated) if group.is_open for slider in group.sliders]
    if name not in visible_names:
        assert tab in ("hand", "overfit")
        actual, expected = (
            [serialize_figure(chart.figure) for chart in render_panel(settings).charts]
            for settings in (violated, neutral)
        )
        assert actual == expected


@pytest.mark.parametrize("lesson", LESSONS)
def test_lesson_round_trips_and_ends_when_its_premise_changes(lesson):
    assert SimulatorSettings().apply_changes(LESSONS[lesson].changes)[1] == []
    settings = SimulatorSettings.from_lesson(lesson)
    assert SimulatorSettings.from_query_parameters({"lesson": lesson}) == (settings, [])
    assert SimulatorSettings.from_query_parameters(settings.to_query_parameters()) == (settings, [])
    assert settings.apply_with_fixed_axes({"seed": 9, "intercept": 4}).lesson == lesson
    assert not settings.apply_with_fixed_axes({"outliers": 0.1}).lesson
    assert not settings.apply_with_fixed_axes({"tab": "hand"}).lesson


def test_sample_size_lesson_has_a_typical_sample_whose_band_closes_on_the_true_line():
    truth = get_lesson_truth("sample-size")
    band_widths = []
    for n in (truth.n, 15, 20, 30, 50, 100, 300, 1_000, 10_000):
        sample = Sample(replace(truth, n=n))
        band, true_line = sample.predict_line(), compute_true_line(truth)
        assert ((band["ci_low"] < true_line) & (true_line < band["ci_high"])).all()
        assert sample.fit.sigma == pytest.approx(truth.noise, rel=0.2)
        band_widths.append(np.mean(band["ci_high"] - band["ci_low"]))
    assert band_widths == sorted(band_widths, reverse=True)
    assert Sample(truth).fit.terms["estimate"][1] == pytest.approx(truth.slopes[0], abs=1)


def test_plotted_intervals_of_the_repeat_lessons_miss_as_often_as_their_advice_says():
    def count_misses(lesson):
        repeats = lr.repeat(get_lesson_truth(lesson))
        return [repeats.flag_noncovering(name)[:100].sum() for name in ("classical", "HC3")]

    assert count_misses("coverage") == [5, 5]
    classical_misses, robust_misses = count_misses("robust-errors")
    assert classical_misses > 12
    assert robust_misses == 5


def test_curvature_lesson_fails_only_the_linearity_check_until_the_curvature_is_lowered():
    truth = get_lesson_truth("curvature")
    fit = Sample(truth).fit
    assert fit.terms["ci_low"][1] < truth.slopes[0] < fit.terms["ci_high"][1]
    assert [check.name for check in lr.check(fit).alarms] == ["linearity"]
    assert not lr.check(Sample(replace(truth, curvature=0.3)).fit).alarms


def test_confounder_lesson_passes_every_check_and_is_resolved_by_the_confounder():
    frame = get_lesson_truth("confounder").frame()
    fit = lr.fit(frame, "y", "x")
    assert not lr.check(fit).alarms
    assert fit.terms["p_value"][1] < 0.001
    assert lr.fit(frame, "y", ["x", "confounder"]).terms["p_value"][1] > 0.05


def test_overfitting_lesson_starts_at_the_best_degree():
    settings = SimulatorSettings.from_lesson("overfitting")
    result = fit_polynomials(settings.truth, settings.training)
    assert result.test_rmse.argmin() + 1 == settings.degree
