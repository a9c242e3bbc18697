"""Presents the prediction at one point, the profiler's panels through that point, and a search for settings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from linreg_core.arrays import Vector
from linreg_core.data.attributes import get_unit
from linreg_core.formatting import (
    count_required_digits,
    format_date,
    format_interval,
    format_number,
    format_percent,
    join_items,
    quote_items,
    quote_text,
    to_single_line,
)
from linreg_core.postestimation.effects import format_predictor_value
from linreg_core.postestimation.optimization import Goal, Settings
from linreg_core.postestimation.profiler import Point, Profiler
from linreg_core.report.penalized import NO_INTERVALS
from linreg_core.report.predictions import build_prediction_metrics
from linreg_core.report.result_table import CellKind, Column, Metric, ResultTable
from linreg_core.results.fit import Fit

_MAX_UNSORTED_LEVELS = 30
_MIN_STEPS = 100  # of a slider over a continuous range
_MIN_WHOLE_RANGE = 5  # whole numbers in a shorter range around zero are likely the coded levels of an experiment


@dataclass(frozen=True)
class PanelLayout:
    """What a panel has at every point.

    labels: the name of each level code, or empty for a continuous input.
    order: the level codes from left to right.
    mean_label: the option of a yes/no input that stands for its mean, or empty.
    has_select: whether the value is chosen among `labels`, and not typed.
    step: the resolution of a drag.
    """

    name: str
    title: str
    labels: Sequence[str]
    order: Sequence[int]
    mean_label: str
    has_select: bool
    step: float


@dataclass(frozen=True)
class Panel:
    """The curve of one input. Its lists have an entry for each of `x`, which for levels is each code in turn."""

    value: float
    value_text: str
    is_outside: bool
    end_labels: tuple[str, str]
    x: list[float]
    prediction: list[float]
    ci_low: list[float]
    ci_high: list[float]
    extrapolated: list[bool]


@dataclass(frozen=True)
class Profile:
    """All that changes with the point. `y_range` is the interval that the shared response axis must cover."""

    panels: dict[str, Panel]
    prediction: float
    y_range: tuple[float, float]
    metrics: list[Metric]
    warning: str


class ProfileBuilder:
    """Builds the panels of `profiler`. After the first `Profile`, no call reads the training rows."""

    def __init__(self, profiler: Profiler) -> None:
        self.profiler, self._fit = profiler, profiler.fit

    @property
    def response_title(self) -> str:
        return self._format_title(self._fit.spec.y)

    @property
    def hint(self) -> str:
        fit, profiler = self._fit, self.profiler
        bands = f"Bands and bars are {format_percent(fit.spec.level)} confidence intervals."
        sentences = [
            "Drag in a panel, or type a value. Each curve is the prediction as that predictor alone changes.",
            NO_INTERVALS if fit.is_penalized else bands,
            "Hatching marks values, or combinations of them, that are beyond the data.",
        ]
        if followers := [
            f"{quote_text(name)} moves with {quote_items(items)}" for name, items in profiler.sources.items()
        ]:
            sentences.append(f"{join_items(followers)}.")
        if profiler.averages_effects:
            sentences.append(f"The fixed effects of {quote_items(fit.spec.absorb)} are at their average.")
        if names := profiler.unestimated_inputs:
            sentences.append(f"The data cannot estimate the effect of {quote_items(names)}: flat does not mean zero.")
        if max(profiler.level_counts.values(), default=0) > _MAX_UNSORTED_LEVELS:
            sentences.append(f"Over {_MAX_UNSORTED_LEVELS} levels are sorted by their prediction at typical values.")
        return " ".join(sentences)

    def build_layout(self, name: str) -> PanelLayout:
        fit, profiler = self._fit, self.profiler
        title, level_count = self._format_title(name), profiler.level_counts.get(name, 0)
        if not level_count:
            return PanelLayout(name, title, [], [], "", False, self._choose_step(name))
        labels = [to_single_line(format_predictor_value(fit, name, code)) for code in range(level_count)]
        order = np.arange(level_count)
        if level_count > _MAX_UNSORTED_LEVELS:
            order = np.argsort(profiler.compute_means({**profiler.default_point, name: order}), kind="stable")
        is_category = name in fit.design_info.categories
        mean_label = format_mean_answer(fit, name) if name in fit.design_info.answers and not is_category else ""
        return PanelLayout(name, title, labels, order.tolist(), mean_label, is_category or bool(mean_label), 1)

    def build_profile(self, names: Sequence[str], point: Point, new_row: pd.DataFrame, axis_point: Point) -> Profile:
        """Return the panels of `names` at `point`, which `new_row` has with any weight.

        Each x axis spans the training range and `axis_point`, so that it stays still while `point` is dragged.
        """
        fit, profiler = self._fit, self.profiler
        grids = {name: profiler.create_grid(name, axis_point[name]) for name in names}
        curves, panels = profiler.compute_curves(point, grids), {}
        for name, grid in grids.items():
            first, last = (format_predictor_value(fit, name, value) for value in grid[[0, -1]].tolist())
            low, high = fit.ranges.get(name, (0, math.inf))
            lists = {key: values.tolist() for key, values in curves[name].items()}
            value, text = float(point[name]), self._format_field(name, point[name])
            panels[name] = Panel(value, text, not low <= value <= high, (first, last), grid.tolist(), **lists)
        prediction = fit.predict(new_row).iloc[0]
        means, bounds = (
            np.concatenate([curve[key] for curve in curves.values() for key in keys])
            for keys in (["prediction"], ["ci_low", "ci_high"])
        )
        return Profile(
            panels,
            float(prediction["prediction"]),
            self._choose_y_range(means, bounds),
            build_prediction_metrics(fit, prediction),
            describe_prediction(profiler, point, new_row, prediction),
        )

    @cached_property
    def _response_quantiles(self) -> Vector:
        responses = self._fit.columns[self._fit.spec.y][self.profiler.sample_indices]
        return np.asarray(np.quantile(responses.astype(np.float64), [0.1, 0.9]))

    def _choose_y_range(self, means: Vector, bounds: Vector) -> tuple[float, float]:
        """Cover `means` and most responses, and `bounds` as far as that adds a quarter on either side."""
        values = np.append(means[np.isfinite(means)], self._response_quantiles)
        low, high = float(values.min()), float(values.max())
        margin = high / 4 - low / 4 if high - low > 1e-12 * abs(high) else abs(high) / 10 or 1
        values = np.append(
            np.clip(bounds[~np.isnan(bounds)], low - margin, high + margin), [low - margin / 8, high + margin / 8]
        )
        return float(values.min()), float(values.max())

    def _choose_step(self, name: str) -> float:
        """Return 1, 2 or 5 times a power of ten, which is whole for a column of whole numbers."""
        profiler, (low, high) = self.profiler, self._fit.ranges[name]
        if profiler.is_date(name):
            resolution = profiler.get_date_step(name)
            return resolution * max(1, (high - low) / resolution // (2 * _MIN_STEPS))
        if not (max_step := high / _MIN_STEPS - low / _MIN_STEPS):
            return 1
        power = 10.0 ** math.floor(math.log10(max_step))
        step = power * max(factor for factor in (1, 2, 5) if factor == 1 or factor * power <= max_step)
        values = self._fit.columns[name][profiler.sample_indices]
        is_whole = (low >= 0 or high - low >= _MIN_WHOLE_RANGE) and not np.mod(values.astype(np.float64), 1).any()
        return max(step, 1) if is_whole else step

    def _format_title(self, name: str) -> str:
        unit = get_unit(self._fit.frame, name)
        return to_single_line(f"{name} ({unit})" if unit else name)

    def _format_field(self, name: str, value: float) -> str:
        """Return `value` as it could be typed, so with no thousands mark."""
        fit = self._fit
        if name in fit.design_info.categories:
            return to_single_line(format_predictor_value(fit, name, value))
        if self.profiler.is_date(name):
            return format_date(self.profiler.decode_value(name, value))
        low, high = fit.ranges[name]
        digits = count_required_digits(value, (high - low) / _MIN_STEPS, 4)
        return format_number(value, digits).replace(",", "")


def format_mean_answer(fit: Fit, name: str) -> str:
    """Return the label of the mean of the yes/no predictor `name`."""
    return f"{fit.typical_values[name]:.0%} {fit.design_info.answers[name][1]} (mean)"


def describe_prediction(profiler: Profiler, point: Point, new_row: pd.DataFrame, prediction: pd.Series) -> str:
    """Return the warnings on `prediction`, the result for `new_row` at `point`, with each range that it is outside."""
    fit = profiler.fit
    notes = fit.list_prediction_notes(new_row) if prediction["note"] else ()
    return " ".join(
        _describe_ranges(profiler, point) or str(note) if note.kind == "outside_range" else str(note)
        for note in notes
        if not note.routine
    )


def _describe_ranges(profiler: Profiler, point: Point) -> str:
    """Return a sentence with the training range of each predictor that is outside it at `point`, or ""."""
    fit, columns, ranges = profiler.fit, profiler.complete_points(point), []
    for name, (low, high) in fit.ranges.items():
        if columns[name][0] < low or columns[name][0] > high:
            interval = format_interval(low, high, 4)
            if profiler.is_date(name):
                interval = " to ".join(format_predictor_value(fit, name, bound) for bound in (low, high))
            ranges.append(f"{quote_text(name)} runs from {interval}")
    rows = " in the training rows" if fit.spec.holdout else ""
    return f"Outside the data's range: {join_items(ranges)}{rows}. The pattern may not hold out here." if ranges else ""


def describe_settings(fit: Fit, goal: Goal, held: Sequence[str], is_reached: bool, is_extrapolated: bool) -> str:
    """Return what the settings that a search has found for `goal` are, and how far to trust them."""
    sentences = []
    if is_reached:
        response, holding = to_single_line(fit.spec.y), f", with {quote_items(held)} held" if held else ""
        if isinstance(goal, str):
            sentences.append(f"These settings give the {goal} predicted {response} within the data's range{holding}.")
        else:
            sentences.append(f"These settings give a predicted {response} of {goal:,.15g}{holding}. Others may too.")
    if is_extrapolated:
        sentences.append("They are an extrapolation: the data has no rows like them.")
    sentences.append("Unless the data is from an experiment, changing a predictor may not have the predicted effect.")
    return " ".join(sentences)


def build_settings_table(settings: Settings) -> ResultTable:
    """Return one row a predictor, whose record has a date as ISO text."""
    values = [format_date(value) if isinstance(value, pd.Timestamp) else value for value in settings.values.values()]
    records = [{"predictor": name, "value": value} for name, value in zip(settings.values, values, strict=True)]
    texts = [f"{value:.7g}" if isinstance(value, float) else value for value in values]
    columns = [Column("predictor", "Predictor", None, CellKind.TEXT), Column("text", "Setting", None, CellKind.TEXT)]
    return ResultTable(records, columns, {"text": texts})
