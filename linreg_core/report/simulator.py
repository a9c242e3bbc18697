"""Renders the simulator's results as plots, sentences and tables."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
lazy import plotly.graph_objects as go

from linreg_core.datasets.synthetic import CONFOUNDER_COLUMN, Synthetic
from linreg_core.errors import ModelError
from linreg_core.formatting import (
    format_count,
    format_interval,
    format_number,
    format_percent,
    join_items,
    to_upper_initial,
)
from linreg_core.postestimation.teaching import compute_true_coefficients
from linreg_core.report.equation import format_linear_equation
from linreg_core.report.result_table import Metric
from linreg_core.simulation.experiments import Sample, compute_slope_bias, create_manual_fit_exercise, fit_polynomials
from linreg_core.simulation.repeats import Repeats, rows_needed
from linreg_core.simulation.settings import SimulatorSettings
lazy from linreg_core.charts import repeats as repeat_charts
lazy from linreg_core.charts import simulator as simulator_charts

COVARIANCE_LABELS = {"classical": "Classical", "HC3": "Robust (HC3)", "HAC": "Newey–West"}

_RMSE_TOLERANCE = 1e-13  # relative to y: without noise, the errors of adequate degrees differ only by rounding
_VIOLATION_PHRASES = {  # each takes the parameter's value
    "curvature": "curvature of {}",
    "growth": "noise that grows {}-fold (heteroskedasticity)",
    "autocorrelation": "autocorrelation of {}",
    "tails": "heavy tails of {}",
    "skew": "skew of {}",
    "outliers": "an outlier rate of {}",
    "confounder": "an omitted confounder with slope {}",
}


@dataclass(frozen=True)
class PanelChart:
    title: str
    figure: go.Figure
    hint: str


@dataclass(frozen=True)
class PanelContent:
    """The content that is redrawn during a drag."""

    charts: Sequence[PanelChart] = ()
    remark: str = ""
    table: Sequence[Sequence[str]] = ()  # the first row is the header


def render_panel(settings: SimulatorSettings) -> PanelContent:
    """Return the content for `settings.tab`, or only the reason if the sample cannot be fitted."""
    try:
        if settings.tab == "hand":
            return _render_manual_fit(settings.truth, settings.my_intercept, settings.my_slope)
        if settings.tab == "overfit":
            return _render_overfitting(settings.truth, settings.training, settings.degree)
        return _render_sample(settings)
    except ModelError as error:
        return PanelContent(remark=str(error))


def _render_sample(settings: SimulatorSettings) -> PanelContent:
    truth = settings.truth
    sample = Sample(truth)
    data_plot, residual_plot = simulator_charts.plot_sample(sample, settings.axis_limits)
    residual_hints = []
    if clipped_row_count := sample.count_clipped_rows(settings.axis_limits):
        residual_hints.append(f"{format_count(clipped_row_count, 'row')} out of view.")
    if truth.n > simulator_charts.MAX_ROWS_WITHOUT_DENSITY:
        residual_hints.append(f"Shading shows all rows, and dots {simulator_charts.DENSITY_MARKER_COUNT} of them.")
    charts = [
        PanelChart("Data and fit", data_plot, f"The true model is {format_true_equation(truth)}."),
        PanelChart("Residuals", residual_plot, " ".join(residual_hints) or "Observed y minus fitted y."),
    ]
    table = _build_estimate_table(sample)
    if settings.tab == "break":
        return PanelContent(charts, describe_bias(truth), table[:2])
    return PanelContent(charts, _join_sentences(_describe_violations(truth), describe_bias(truth)), table)


def _build_estimate_table(sample: Sample) -> list[list[str]]:
    """Return a header, and the true and estimated slope, intercept and noise, in that order.

    The noise is left out if the residuals also hold curvature, a confounder or outliers, and so do not estimate it.
    """
    truth, fit = sample.truth, sample.fit
    true_values = compute_true_coefficients(truth, fit)
    assert true_values is not None
    estimates, ci_low, ci_high = (fit.terms[column].to_numpy() for column in ("estimate", "ci_low", "ci_high"))
    table = [["", "Truth", "Estimate", f"{format_percent(fit.spec.level)} interval"]]
    for label, index in (("Slope", 1), ("Intercept", 0)):
        interval = format_interval(ci_low[index], ci_high[index])
        table.append([label, format_number(true_values[index]), format_number(estimates[index]), interval])
    if not (truth.curvature or truth.confounder or truth.outliers):
        table.append(["Noise SD", format_number(truth.noise), format_number(fit.sigma), ""])
    return table


def _render_manual_fit(truth: Synthetic, intercept: float, slope: float) -> PanelContent:
    exercise = create_manual_fit_exercise(truth)
    is_solved = exercise.is_near_minimum(intercept, slope)
    squares_plot = simulator_charts.plot_squared_residuals(exercise, intercept, slope, show_solution=is_solved)
    contour_plot = simulator_charts.plot_loss_contours(exercise, intercept, slope)
    charts = [
        PanelChart("Your line", squares_plot, f"The first {len(exercise.x)} rows. Each square is a squared residual."),
        PanelChart("Sum of squares", contour_plot, "Each point of this plane is one line."),
    ]
    remark = _join_sentences(
        f"Your sum of squares is {format_number(exercise.compute_sum_of_squares(intercept, slope))}, "
        f"and the minimum is {format_number(exercise.min_sum_of_squares)}.",
        "Your line is very close to the least-squares line." if is_solved else "",
        _describe_violations(truth),
    )
    return PanelContent(charts, remark)


def _render_overfitting(truth: Synthetic, training_row_count: int, degree: int) -> PanelContent:
    result = fit_polynomials(truth, training_row_count)
    min_rmse = result.test_rmse.min() + _RMSE_TOLERANCE * np.abs(result.y).max()
    best_degree = int(np.argmax(result.test_rmse <= min_rmse)) + 1
    curve_plot = simulator_charts.plot_polynomial(result, degree)
    rmse_plot = simulator_charts.plot_rmse_by_degree(result, degree)
    charts = [
        PanelChart("The curve", curve_plot, f"The true model is {format_true_equation(truth)}."),
        PanelChart("Error by degree", rmse_plot, f"Degree {best_degree} does best on the test rows."),
    ]
    remark = _join_sentences(
        f"At degree {degree} the RMSE is {format_number(result.training_rmse[degree - 1], 3)} on the training rows "
        f"and {format_number(result.test_rmse[degree - 1], 3)} on the test rows.",
        _describe_violations(replace(truth, curvature=0)),  # a polynomial can follow the curvature
    )
    return PanelContent(charts, remark)


def _join_sentences(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def format_true_equation(truth: Synthetic) -> str:
    """Return the equation of the mean response, with the curvature and the confounder if they are not 0."""
    x = truth.x[0]
    extra_terms = {f"(6{x}² - 6{x} + 1)": truth.curvature, CONFOUNDER_COLUMN: truth.confounder}
    terms = [
        (truth.intercept, 10, None),
        *((slope, 10, name) for slope, name in zip(truth.slopes, truth.x, strict=False)),
        *((coefficient, 10, name) for name, coefficient in extra_terms.items() if coefficient),
    ]
    return format_linear_equation(truth.y, terms)


def describe_truth(truth: Synthetic) -> str:
    """Return sentences that give the true equation, the noise, the seed and any violated assumptions."""
    is_normal = not (truth.skew or truth.tails or truth.growth != 1)
    noise = f"{'normal noise' if is_normal else 'noise'} with SD {format_number(truth.noise)}"
    predictors = truth.x[: len(truth.slopes)]
    text = (
        f"The true model is {format_true_equation(truth)}, plus {noise}{' and outliers' if truth.outliers else ''}. "
        f"The seed is {truth.seed}, and {join_items(predictors, limit=len(predictors))} "
        f"{'is' if len(predictors) == 1 else 'are'} uniform on 0 to 1."
    )
    if truth.correlation:
        text += (
            f" The predictor {truth.x[-1]} has no effect, and a correlation of {truth.correlation:g} with {truth.x[0]}."
        )
    return _join_sentences(text, _describe_violations(truth))


def _describe_violations(truth: Synthetic) -> str:
    violations = _list_violations(truth)
    return f"Assumptions are broken by {violations}." if violations else ""


def _list_violations(truth: Synthetic) -> str:
    """Return the violations of `truth` as a phrase, or "". A correlated predictor leaves the t test valid."""
    items = [
        phrase.format(format_number(truth.violations[name]))
        for name, phrase in _VIOLATION_PHRASES.items()
        if name in truth.violations
    ]
    return join_items(items, limit=len(items)) if items else ""


def describe_bias(truth: Synthetic) -> str:
    """Return a sentence that gives the bias of the first slope and its causes, or "" if there is none."""
    bias = round(compute_slope_bias(truth), 10)
    if not bias:
        return ""
    causes = {"the omitted confounder": truth.confounder, "the outliers": truth.outliers}
    return (
        f"Because of {join_items([cause for cause, value in causes.items() if value])}, the fitted slope tends to "
        f"{format_number(round(truth.slopes[0] + bias, 10), 3)}, not the true {format_number(truth.slopes[0])}. "
        "More rows do not remove that bias."
    )


def summarize_repeats(repeats: Repeats) -> list[Metric]:
    """Return the coverage of each covariance type, and the mean and standard deviation of the fitted slopes."""
    coverage_help = f"The share of {format_percent(repeats.level)} intervals that contain the true slope."
    coverages = [
        Metric(f"{COVARIANCE_LABELS[covariance_type]} coverage", f"{100 * fraction:.1f}%", coverage_help)
        for covariance_type, fraction in repeats.coverage.items()
    ]
    slopes = repeats.table["slope"]
    theoretical_sd = math.sqrt((repeats.table["theory"] ** 2).mean())
    mean_help = f"The true slope is {format_number(repeats.truth.slopes[0])}."
    sd_help = f"If the assumptions held, it would be {format_number(theoretical_sd, 3)}."
    return [
        *coverages,
        Metric("Mean slope", format_number(slopes.mean(), 3), mean_help),
        Metric("SD of the slope", format_number(slopes.std(), 3), sd_help),
    ]


def describe_intervals(repeats: Repeats, covariance_type: str) -> str:
    """Return sentences that compare the number of intervals that exclude the true slope with the nominal number."""
    sample_count = len(repeats.table)
    return (
        f"The first {repeat_charts.MAX_PLOTTED_INTERVALS} are drawn. Of all {sample_count:,}, "
        f"{repeats.flag_noncovering(covariance_type).sum():,} miss the true slope. "
        f"Valid {format_percent(repeats.level)} intervals miss about {sample_count * (1 - repeats.level):,.0f} times."
    )


def describe_power(truth: Synthetic, simulated_power: float | None = None) -> str:
    """Return the caption of the power curve. `simulated_power` is the share of repeated samples with p < 0.05."""
    if not truth.noise:
        return "With no noise, the slope has no test. Raise the noise."
    if violations := _list_violations(truth):
        sentences = [
            f"The curve does not apply to this data, because it ignores {violations}.",
            describe_bias(truth),
            f"If the assumptions held, {_describe_theoretical_power(truth, 'would ')}.",
        ]
    else:
        sentences = [f"{to_upper_initial(_describe_theoretical_power(truth))}."]
    if simulated_power is not None:
        sentences.append(
            f"In these samples of {truth.n:,} rows, {simulated_power:.1%} gave p < 0.05"
            f"{', all of them false positives' if simulated_power and not truth.slopes[0] else ''}."
        )
    return _join_sentences(*sentences)


def _describe_theoretical_power(truth: Synthetic, modal_verb: str = "") -> str:
    """Return a clause that gives the sample sizes for 80% and 90% power, or the reason why there are none."""
    if not truth.slopes[0]:
        return f"about 5% of samples {modal_verb}give p < 0.05 at any sample size, since the true slope is 0"
    effect = f"a slope of {format_number(truth.slopes[0])} in noise of SD {format_number(truth.noise)}"
    size_for_80 = rows_needed(truth, 0.8)
    size_for_90 = rows_needed(truth, 0.9)
    if size_for_80 is None or size_for_90 is None:
        return f"you {modal_verb}need over a billion rows for a 90% chance to detect {effect}"
    return (
        f"you {modal_verb}need {format_count(size_for_80, 'row')} for an 80% chance (power) to detect {effect}, "
        f"and {size_for_90:,} for 90%"
    )
