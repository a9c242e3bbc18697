"""The order in which rows are tested for autocorrelation, and the detection of panel units and clusters."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd
from scipy import special

from linreg_core.arrays import Indices, Vector
from linreg_core.data.series import get_column, is_numeric, to_days, to_times
from linreg_core.errors import ModelError
from linreg_core.formatting import quote_text
from linreg_core.results.fit import Fit

_MIN_CLUSTERS = 5

# The search for a grouping column reads only the first rows and columns.
_MAX_SCANNED_ROWS = 20_000
_MAX_SCANNED_COLUMNS = 200
_ORDER_PROBE_ROWS = 100  # spares an unsorted column its conversion to times

# The names of time columns, by the unit that they count. None is a unit that the name does not give.
_TIME_NAMES = {
    "year": "year|yr|yyyy|jahr|año|ano|année",
    "quarter": "quarter|qtr",
    "month": "month",
    "week": "week",
    "day": "day",
    "hour": "hour",
    None: "t|time|timestamp|date|period|trend|minute|second",
}
_YEAR_RANGE = (1500, 2200)


@dataclass(frozen=True)
class RowOrder:
    """The order of the training rows.

    Attributes:
        indices: Sorts the training rows, omitting any without a time.
        description: A phrase such as "the order of the rows".
        unit_column: Identifies a panel's series.
        times: The time of each sorted row, ascending within a series. It is None unless the rows are series.
        time_unit: What `times` counts, if that is known. Dates count days.
    """

    indices: Indices
    description: str
    unit_column: str | None = None
    times: Vector | None = None
    time_unit: str | None = None

    @property
    def is_single_series(self) -> bool:
        return self.times is not None and self.unit_column is None


def find_row_order(fit: Fit) -> RowOrder:
    """Return the order of the time column, or else of the rows. A panel is sorted by unit and then by time."""
    if fit.times is None:
        return _find_implicit_order(fit)
    times = fit.times[fit.rows.training].astype(np.float64, copy=False)
    description = f"the order of {quote_text(fit.spec.time)}"
    time_unit = _get_time_unit(get_column(fit.frame, str(fit.spec.time)), times)
    indices = np.argsort(times, kind="stable")[: np.count_nonzero(~np.isnan(times))]
    unit_column = _find_panel_unit_column(fit, fit.training_indices[indices[:_MAX_SCANNED_ROWS]])
    if unit_column is None:
        series_times = times[indices] if _is_series(times[indices], time_unit) else None
        return RowOrder(indices, description, None, series_times, time_unit)
    unit_codes = pd.factorize(fit.frame[unit_column].iloc[fit.training_indices[indices]])[0]
    panel_indices = indices[np.argsort(unit_codes, kind="stable")]
    description += f" within {quote_text(unit_column)}"
    return RowOrder(panel_indices, description, unit_column, times[panel_indices], time_unit)


def is_sorted_by_response(fit: Fit) -> bool:
    """Return whether the response is monotonic, overall or within the levels of the categorical predictors."""
    row_indices = fit.training_indices[:_MAX_SCANNED_ROWS]
    differences = np.diff(fit.columns[fit.spec.y][row_indices].astype(np.float64))
    if fit.design_info.categories:
        is_same_level = np.all(
            [np.diff(fit.columns[name][row_indices]) == 0 for name in fit.design_info.categories], axis=0
        )
        if is_same_level.mean() > 0.6:
            differences = differences[is_same_level]
    return bool(differences.any() and (np.all(differences >= 0) or np.all(differences <= 0)))


def find_cluster_column(fit: Fit, order: RowOrder, residuals: Vector) -> str | None:
    """Return the column whose contiguous groups best explain the autocorrelation of `residuals`, sorted by `order`.

    A column qualifies if its intraclass correlation is near the lag-1 autocorrelation, or if successive differences
    are significantly larger between its groups than within them. The years of one series are no clusters.
    """
    row_indices = fit.training_indices[order.indices[:_MAX_SCANNED_ROWS]]
    residuals = residuals[:_MAX_SCANNED_ROWS]
    squared_differences = np.square(np.diff(residuals))
    autocorrelation = 1 - squared_differences.mean() / (2 * residuals.var() or 1)
    best_column, best_score = None, 0.0
    for name, codes in iterate_grouping_columns(fit, row_indices, _MIN_CLUSTERS):
        is_boundary = np.diff(codes) != 0
        between, within = squared_differences[is_boundary], squared_differences[~is_boundary]
        group_count = int(codes.max()) + 1
        if len(between) > 1.5 * group_count or not within.any() or (order.is_single_series and _is_named_as_time(name)):
            continue
        f_statistic = between.mean() / within.mean()
        intraclass_correlation = _compute_intraclass_correlation(residuals, codes)
        is_clustered = (
            intraclass_correlation >= 0.75 * autocorrelation
            or special.fdtrc(len(between), len(within), f_statistic) < 0.005
        )
        score = f_statistic + intraclass_correlation
        if is_clustered and score > 1.1 * best_score:
            best_column, best_score = name, score
    return best_column


def find_contiguous_factor(fit: Fit, order: RowOrder) -> str | None:
    """Return the first absorbed column that has enough levels to cluster by, and whose rows are adjacent in `order`."""
    rows = fit.training_indices[order.indices]
    for name, level_count in fit.absorbed_level_counts.items():
        run_count = 1 + np.count_nonzero(np.diff(fit.absorbed_columns[name].codes[rows]))
        if level_count >= _MIN_CLUSTERS and run_count <= 1.5 * level_count and not order.is_single_series:
            return name
    return None


def _find_implicit_order(fit: Fit) -> RowOrder:
    """Return the order of the rows. They are a series if they are sorted by a date or by a column named as a time.

    They are also one in a model with Newey–West errors, which declares it.
    """
    indices, description = np.arange(fit.row_count), "the order of the rows"
    for index, (name, dtype) in enumerate(islice(fit.frame.dtypes.items(), _MAX_SCANNED_COLUMNS)):
        if name == fit.spec.y or not (dtype.kind == "M" or _is_named_as_time(name)):
            continue
        column = fit.frame.iloc[:, index]
        first_values = column.iloc[fit.training_indices[:_ORDER_PROBE_ROWS]]
        if not (first_values.is_monotonic_increasing or first_values.is_monotonic_decreasing):
            continue
        try:
            times = (to_times(column) if is_numeric(column) else to_days(column))[fit.rows.training].astype(np.float64)
        except ModelError:
            continue
        time_unit = _get_time_unit(column, times)
        times = times if times[-1] >= times[0] else -times
        if np.all(np.diff(times) >= 0) and _is_series(times, time_unit):
            return RowOrder(indices, description, None, times, time_unit)
    return RowOrder(indices, description, None, indices.astype(np.float64) if fit.spec.errors == "HAC" else None)


def _get_time_unit(column: pd.Series, times: Vector) -> str | None:
    if not is_numeric(column):
        return "day"
    if _YEAR_RANGE[0] <= np.fmin.reduce(times) and np.fmax.reduce(times) <= _YEAR_RANGE[1]:
        return "year"
    return next((unit for unit, words in _TIME_NAMES.items() if _has_word(column.name, words)), None)


def _is_named_as_time(name: object) -> bool:
    return _has_word(name, "|".join(_TIME_NAMES.values()))


def _has_word(name: object, words: str) -> bool:
    """Return whether `name` has one of `words`, which are joined by "|", or its plural."""
    return re.search(rf"(?<![^\W_])({words})s?(?![^\W\d_])", str(name), re.IGNORECASE) is not None


def _is_series(sorted_times: Vector, time_unit: str | None) -> bool:
    """Return whether most rows have their own time, or most of several years have 4, 12 or 52 rows."""
    counts = np.diff(np.flatnonzero(np.diff(sorted_times, prepend=-np.inf, append=np.inf)))
    if len(counts) > len(sorted_times) / 2:
        return True
    return time_unit == "year" and len(counts) > 2 and np.median(counts) in (4, 12, 52)


def _compute_intraclass_correlation(residuals: Vector, codes: Indices) -> float:
    """Return the mean correlation over all pairs of rows with the same code."""
    group_sizes = np.bincount(codes)
    group_sums = np.bincount(codes, residuals - residuals.mean())
    pair_count = (group_sizes * (group_sizes - 1)).sum()
    return float((np.square(group_sums).sum() / residuals.var() - len(codes)) / pair_count)


def _find_panel_unit_column(fit: Fit, row_indices: Indices) -> str | None:
    """If times repeat, return the cluster column, or else the first column within whose groups they are unique."""
    assert fit.times is not None
    time_codes = pd.factorize(fit.times[row_indices])[0]
    if not len(time_codes) or time_codes.max() + 1 > len(time_codes) / 2:
        return None
    if len(fit.spec.cluster_columns) == 1 and not fit.spec.absorb:
        return fit.spec.first_cluster
    for name, column in {**fit.cluster_columns, **fit.absorbed_columns}.items():
        if pd.Index(column.codes[row_indices] * len(time_codes) + time_codes).is_unique:
            return name
    if fit.spec.cluster is not None:
        return fit.spec.first_cluster
    for name, codes in iterate_grouping_columns(fit, row_indices, min_groups=2):
        if pd.Index(codes * len(time_codes) + time_codes).is_unique:
            return name
    return None


def iterate_grouping_columns(fit: Fit, row_indices: Indices, min_groups: int) -> Iterator[tuple[str, Indices]]:
    """Yield the name and the codes at `row_indices` of each complete text, date or integer column that repeats."""
    frame = fit.frame.iloc[:, :_MAX_SCANNED_COLUMNS]
    for name in frame.columns[~frame.columns.duplicated(keep=False) & (frame.columns != fit.spec.y)]:
        column = frame[name]
        if column.dtype.kind == "f" and (np.modf(column.iloc[:50].to_numpy(np.float64, na_value=0))[0] != 0).any():
            continue
        column = column.iloc[row_indices]
        codes, levels = pd.factorize(column.astype("str") if column.dtype == object else column)
        if min_groups <= len(levels) <= len(codes) / 2 and codes.min() >= 0 and _is_complete(fit, name):
            yield name, codes


def _is_complete(fit: Fit, name: str) -> bool:
    """Return whether the column `name` has no missing value in the training rows."""
    return bool(fit.frame[name].notna().to_numpy()[fit.rows.training].all())
