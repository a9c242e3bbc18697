"""Describes a step in a predictor and a change in the response: with units, and in percent on a log scale."""

import math
from dataclasses import dataclass

import numpy as np

from linreg_core.data.answers import get_column_answers
from linreg_core.data.attributes import get_unit
from linreg_core.formatting import count_required_digits, format_number, format_percent, to_single_line
from linreg_core.postestimation import effects
from linreg_core.postestimation.effects import Difference
from linreg_core.results.fit import Fit

_DAYS_PER_PERIOD = {
    "a year": 365.25,
    "a week": 7,
    "a day": 1,
    "an hour": 1 / 24,
    "a minute": 1 / 1440,
    "a second": 1 / 86400,
}
_PREFIX_UNITS = ("$", "£", "¥")
_MAX_EXPONENT = 700  # below which exp() does not overflow


@dataclass(frozen=True)
class PredictorStep:
    """A change of a predictor from `start` to `end`. `clause` describes it, as in "where x is 10% higher"."""

    start: float
    end: float
    clause: str


def make_step(fit: Fit, predictor: str, start: float, end: float) -> PredictorStep:
    """Return the step whose clause names both values."""
    start_text, end_text = (format_predictor_value(fit, predictor, value) for value in (start, end))
    return PredictorStep(start, end, f"where {to_single_line(predictor)} is {end_text} rather than {start_text}")


def choose_step(fit: Fit, predictor: str) -> PredictorStep:
    """Return a step of a numeric `predictor` whose effect does not depend on its start, if there is such a step.

    Otherwise the step is from the lower to the upper quartile.
    """
    label = to_single_line(predictor)
    low, high = fit.ranges[predictor]
    start = fit.typical_values[predictor]
    transform = fit.design_info.get_encoders(predictor)[0].variable.transform_name
    if predictor in fit.date_columns:
        period = next((period for period, days in _DAYS_PER_PERIOD.items() if high - low >= 3 * days), "a second")
        return PredictorStep(start, start + _DAYS_PER_PERIOD[period], f"where {label} is {period} later")
    if transform == "log":
        return PredictorStep(start, 1.1 * start, f"where {label} is 10% higher")
    if transform:
        start, end = np.quantile(fit.get_training_values(predictor), [0.25, 0.75], method="nearest").tolist()
        return make_step(fit, predictor, start, end) if start < end else make_step(fit, predictor, low, high)
    if (low, high) == (0, 1) and len(effects.get_representative_values(fit, predictor)) == 2:
        no, yes = map(to_single_line, fit.design_info.answers.get(predictor, ("0", "1")))
        return PredictorStep(0, 1, f"where {label} is {yes} rather than {no}")
    # A step of 1 is the easiest to read, unless it is far larger or far smaller than the range.
    size = 1.0 if 0.5 <= high - low <= 1000 else 10.0 ** (math.floor(math.log10(high - low)) - 1)
    size_text = _attach_unit(format_number(size, 3), get_unit(fit.frame, predictor))
    return PredictorStep(start, start + size, f"where {label} is higher by {size_text}")


def format_predictor_value(fit: Fit, predictor: str, value: float) -> str:
    """Return `value` as a level, a date, or a number with its unit."""
    text = to_single_line(effects.format_predictor_value(fit, predictor, value))
    if predictor in fit.date_columns or predictor in fit.design_info.categories:
        return text
    return _attach_unit(text, get_unit(fit.frame, predictor))


def describe_response(fit: Fit) -> str:
    """Name the quantity that changes. A log response keeps its own name, since its changes are in percent."""
    if fit.is_linear_probability:
        answers = get_column_answers(fit.frame[fit.spec.y])
        return to_single_line(f"the probability of {fit.spec.y} = {answers[1] if answers else 1}")
    return to_single_line(f"the square root of {fit.spec.y}" if fit.spec.transform == "sqrt" else fit.spec.y)


def describe_shift(fit: Fit, change: float, interval_width: float = math.nan) -> str:
    """Return a phrase such as "higher by 3 kg" for a `change` on the model's scale."""
    return f"{'higher' if change > 0 else 'lower'} by {_format_magnitude(fit, change, interval_width)}"


def describe_change(fit: Fit, change: Difference) -> str:
    """Return a clause with the direction, size and confidence interval of `change`."""
    response = describe_response(fit)
    if math.isnan(change.estimate):
        return f"the data cannot say how {response} differs"
    if not change.estimate:
        return f"{response} is the same"
    width = change.high - change.low
    shift = describe_shift(fit, change.estimate, width)
    if math.isnan(width):
        cause = "no valid clustered error" if fit.cluster_effects else "too few rows"
        return f"{response} is {shift}, with {cause} to say how uncertain that is"
    if not width:
        return f"{response} is {shift}, with no scatter about the fit"
    interval = f"{format_percent(fit.spec.level)} confidence interval {_format_bounds(fit, change)}"
    return f"{response} is {_get_average_adverb(fit)} {shift} ({interval})"


def describe_shift_with_interval(fit: Fit, change: Difference) -> str:
    """Return a short phrase such as "higher by 3 kg (95% CI 1 kg to 5 kg)"."""
    width = change.high - change.low
    shift = describe_shift(fit, change.estimate, width)
    if change.low < 0 < change.high:
        return f"not clearly different ({format_percent(fit.spec.level)} CI {_format_bounds(fit, change)})"
    return f"{shift} ({format_percent(fit.spec.level)} CI {_format_bounds(fit, change)})" if width > 0 else shift


def describe_signed_difference(fit: Fit, change: Difference) -> str:
    """Return a phrase such as "-3 kg (95% CI -5 kg to +1 kg)". For a log response it is a ratio, in percent."""
    width = change.high - change.low
    estimate, low, high = (
        f"{'-' if value < 0 else '+'}{_format_magnitude(fit, value, width, is_brief=index > 0)}"
        for index, value in enumerate((change.estimate, change.low, change.high))
    )
    return f"{estimate} ({format_percent(fit.spec.level)} CI {low} to {high})" if width > 0 else estimate


def _format_bounds(fit: Fit, change: Difference) -> str:
    """Return the bounds as magnitudes in the direction of the estimate, or with their directions if those differ."""
    low, high = (
        _format_magnitude(fit, bound, change.high - change.low, is_brief=True) for bound in (change.low, change.high)
    )
    if change.low < 0 < change.high:
        return f"{low} lower to {high} higher"
    return f"{low} to {high}" if change.high > 0 else f"{high} to {low}"


def describe_uncertain_change(fit: Fit, change: Difference) -> str:
    """Return a clause for a `change` whose confidence interval contains zero."""
    return (
        f"{describe_response(fit)} could {_get_average_adverb(fit)} be anywhere "
        f"from {_format_magnitude(fit, change.low)} lower to {_format_magnitude(fit, change.high)} higher "
        f"({format_percent(fit.spec.level)} confidence interval)"
    )


def _get_average_adverb(fit: Fit) -> str:
    """A log response, transformed back, estimates the median and not the mean."""
    return "typically" if fit.spec.transform == "log" else "on average"


def _format_magnitude(fit: Fit, change: float, interval_width: float = math.nan, is_brief: bool = False) -> str:
    """With `is_brief`, the words "percentage points" are omitted."""
    if fit.spec.transform == "log":
        percent = 100 * abs(math.expm1(min(change, _MAX_EXPONENT)))
        return f"{format_number(percent, count_required_digits(percent, 100 * interval_width))}%"
    unit = "" if fit.spec.transform else get_unit(fit.frame, fit.spec.y)
    if fit.is_linear_probability:
        change, interval_width, unit = 100 * change, 100 * interval_width, "%"
    text = format_number(abs(change), count_required_digits(change, interval_width))
    if unit == "%":
        return text if is_brief else f"{text} percentage points"
    return _attach_unit(text, unit)


def _attach_unit(numeral: str, unit: str) -> str:
    if unit in _PREFIX_UNITS:
        return f"-{unit}{numeral[1:]}" if numeral.startswith("-") else f"{unit}{numeral}"
    return f"{numeral}%" if unit == "%" else f"{numeral} {to_single_line(unit)}".strip()
