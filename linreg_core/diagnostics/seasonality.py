"""Finds a seasonal pattern in the residuals of a series, by their autocorrelation at the calendar's lags."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from linreg_core.arrays import Indices, Vector
from linreg_core.diagnostics.row_order import RowOrder, iterate_grouping_columns
from linreg_core.results.fit import Fit

_SEASONALITY_ALPHA = 0.002
_MIN_AUTOCORRELATION = 0.2
_MAX_ROWS = 50_000
_MAX_SEASON_LEVELS = 53


class Cycle(NamedTuple):
    """A cycle of `lag` time steps. `name` is as in "a yearly season", and `position` is what a model needs of it."""

    lag: int
    name: str
    position: str


_CYCLES_BY_UNIT = {
    "hour": (Cycle(24, "daily", "hour of the day"), Cycle(168, "weekly", "day of the week")),
    "day": (Cycle(7, "weekly", "day of the week"), Cycle(365, "yearly", "month")),
    "week": (Cycle(52, "yearly", "month"),),
    "month": (Cycle(12, "yearly", "month"),),
    "quarter": (Cycle(4, "yearly", "quarter"),),
    "year": (),
}
_UNIT_DAYS = {"hour": 1 / 24, "day": 1, "week": 7, "month": 365.25 / 12, "quarter": 365.25 / 4, "year": 365.25}
_UNDATED_CYCLES = tuple(Cycle(lag, f"{lag}-period", "position in the cycle") for lag in (4, 7, 12, 24))


@dataclass(frozen=True)
class Season:
    """The residuals' `autocorrelation` at the lag of `cycle`. `column` holds the position in it, if any does."""

    cycle: Cycle
    autocorrelation: float
    column: str | None


def find_season(fit: Fit, order: RowOrder, residuals: Vector) -> Season | None:
    """Return the shortest cycle that is clear and nearly the strongest. `residuals` are sorted by `order`.

    The autocorrelation at its lag must also exceed that within the cycle, which a slow decay does not give.
    """
    if order.times is None:
        return None
    residuals = residuals[:_MAX_ROWS]
    periods, cycles = _assign_periods(order, order.times[:_MAX_ROWS])
    sum_sq = float(residuals @ residuals) or math.nan

    def compute_autocorrelation(lag: int) -> tuple[float, int]:
        earlier_rows, later_rows = _find_row_pairs(periods, lag)
        return float(residuals[earlier_rows] @ residuals[later_rows]) / sum_sq, len(earlier_rows)

    first_autocorrelation = compute_autocorrelation(1)[0]
    persistence = min(first_autocorrelation**2, 0.98)
    bartlett_factor = math.sqrt((1 + persistence) / (1 - persistence))
    autocorrelations = {}
    for cycle in cycles:
        autocorrelation, pair_count = compute_autocorrelation(cycle.lag)
        if pair_count < cycle.lag or not autocorrelation >= _MIN_AUTOCORRELATION:
            continue
        inner_lags = np.unique(np.linspace(1, cycle.lag - 1, 11).round().astype(int))
        baseline = min(
            float(np.mean([compute_autocorrelation(lag)[0] for lag in inner_lags])),
            compute_autocorrelation(cycle.lag // 2)[0],
        )
        if first_autocorrelation < 0:  # alternating residuals agree at every even lag
            baseline = max(baseline, first_autocorrelation**cycle.lag)
        excess = min(autocorrelation, (autocorrelation - baseline) / bartlett_factor)
        if special.ndtr(-excess * len(residuals) / math.sqrt(pair_count)) * len(cycles) <= _SEASONALITY_ALPHA:
            autocorrelations[cycle] = autocorrelation
    for cycle, autocorrelation in autocorrelations.items():
        if autocorrelation >= 0.7 * max(autocorrelations.values()):
            return Season(cycle, autocorrelation, _find_season_column(fit, order, periods, cycle.lag))
    return None


def _assign_periods(order: RowOrder, times: Vector) -> tuple[Indices, tuple[Cycle, ...]]:
    """Return each row's ascending count of time steps, and the cycles to test. A panel's series lie far apart."""
    differences = np.diff(times)
    steps = differences[differences > 0]
    if not len(steps):
        return np.arange(len(times)), ()
    step = float(np.median(steps))
    unit_days = _UNIT_DAYS.get(order.time_unit or "")
    rows_per_step = np.median(np.diff(np.flatnonzero(differences))) if len(steps) > 1 else 1
    if order.unit_column is None and rows_per_step > 1:  # such as a year for each of twelve months
        step, increments = step / rows_per_step, np.ones(len(differences))
    else:
        increments = np.where(differences < 0, 1e6, np.rint(differences / step).clip(1, 1e6))
    periods = np.append(0, np.cumsum(increments)).astype(np.intp)
    if unit_days is None:
        return periods, _UNDATED_CYCLES
    step_days = step * unit_days
    for unit, days in _UNIT_DAYS.items():
        if abs(step_days / days - 1) < 0.1:
            return periods, _CYCLES_BY_UNIT[unit]
    if step_days < 0.3:
        return periods, (Cycle(round(1 / step_days), "daily", "hour of the day"),)
    return periods, _UNDATED_CYCLES if step_days < _UNIT_DAYS["quarter"] else ()


def _find_row_pairs(periods: Indices, lag: int) -> tuple[Indices, Indices]:
    """Return the positions of the earlier and the later row of each pair that is `lag` periods apart."""
    later_rows = np.searchsorted(periods, periods + lag).clip(max=len(periods) - 1)
    earlier_rows = np.flatnonzero(periods[later_rows] == periods + lag)
    return earlier_rows, later_rows[earlier_rows]


def _find_season_column(fit: Fit, order: RowOrder, periods: Indices, lag: int) -> str | None:
    """Return the column with the most levels among those that vary within a cycle of `lag` periods and repeat it."""
    earlier_rows, later_rows = _find_row_pairs(periods, lag)
    level_counts = {
        name: codes.max() + 1
        for name, codes in iterate_grouping_columns(fit, fit.training_indices[order.indices[:_MAX_ROWS]], 3)
        if codes.max() < min(lag, _MAX_SEASON_LEVELS)
        and np.mean(codes[earlier_rows] == codes[later_rows]) > 0.9
        and len(np.unique(codes[:lag])) > codes.max() / 2 + 1
    }
    return max(level_counts, key=level_counts.__getitem__, default=None)
