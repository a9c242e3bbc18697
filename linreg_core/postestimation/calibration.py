"""Inverse prediction on a curve of one predictor, with the curve's lack of fit and its limits of detection."""

import csv
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special
lazy from scipy.optimize.elementwise import find_root

from linreg_core.arrays import Indices, Mask, Values, Vector
from linreg_core.data.readings import Sample, parse_readings
from linreg_core.errors import ModelError
from linreg_core.notes.rendering import create_note
from linreg_core.postestimation.effects import is_transformed
from linreg_core.results.fit import Fit
from linreg_core.results.prediction import Prediction
from linreg_core.spec.spec import Inverse
from linreg_core.spec_value import get_column_name
from linreg_core.terms.numeric import TRANSFORMS, apply_transform

MAX_SAMPLES = 5_000
DETECTION_FACTOR, QUANTITATION_FACTOR = 3.3, 10.0

_INNER_GRID_POINTS, _OUTER_GRID_POINTS = 200, 60

type Readings = float | str | Iterable[Any]
type SampleFunction = Callable[[Values, Values], Values]  # of x and of sample indices, which broadcast together


@dataclass(frozen=True)
class LackOfFit:
    """Where there is no test, the statistics are NaN and `reason` says why."""

    statistic: float = math.nan
    p_value: float = math.nan
    df_lack: int = 0
    df_pure: int = 0
    reason: str = ""


@dataclass(frozen=True)
class Limits:
    """`definition` says how the limits are computed, or why they are NaN."""

    detection: float
    quantitation: float
    definition: str


class _Samples(NamedTuple):
    """For each sample: its mean reading, its mean on the model's scale, its number of readings, and any fault."""

    means: Vector
    targets: Vector
    replicate_counts: Indices
    faults: list[str]


def is_calibration(fit: Fit) -> bool:
    return len(fit.spec.predictors) == len(fit.ranges) == 1 and not (
        fit.date_columns or fit.design_info.indicator_columns or fit.spec.absorb
    )


def inverse_predict(fit: Fit, readings: Readings, *, replicates: int = 1, weight: float | None = None) -> pd.DataFrame:
    """Return reading, replicates, estimate, low, high, extrapolated and note for each sample, after any `sample` name.

    `readings` is a list of samples, a dict of them by name, or a table with one a row, as pasted text or a DataFrame.
    A sample is one reading, the mean of `replicates` readings, or a list of its readings. The interval holds each x
    whose prediction interval holds the reading. `weight` is a reading's, where the fit's weights do not follow from x.
    """
    spec, name = fit.spec, _require_predictor(fit)
    inputs = _collect_samples(readings)
    samples = _summarize_samples(fit, inputs, replicates)
    has_weights_from_x = spec.weights is not None and get_column_name(spec.weights) == name

    def predict_curve(x: Values) -> Prediction:
        points = x.ravel()
        weights = spec.compute_weights(np.abs(points)) if has_weights_from_x else weight
        prediction = fit.predictor.predict_points({name: points}, None if spec.weights is None else weights)
        residual_sd = prediction.residual_sd
        if has_weights_from_x and isinstance(spec.weights, Inverse):
            residual_sd = np.where(points == 0, 0, residual_sd)
        return Prediction(*(values.reshape(x.shape) for values in (prediction.mean, prediction.std_error, residual_sd)))

    def compute_deviation(x: Values, indices: Values) -> Values:
        return fit.predictor.compute_means({name: x.ravel()}).reshape(x.shape) - samples.targets[indices]

    def compute_excess(x: Values, indices: Values) -> Values:
        """Return by how much the reading lies outside the prediction interval at x."""
        prediction = predict_curve(x)
        error = np.hypot(prediction.std_error, prediction.residual_sd / samples.replicate_counts[indices] ** 0.5)
        return np.asarray(np.abs(prediction.mean - samples.targets[indices]) - fit.critical_t * error)

    grid, (x_low, x_high) = _build_grid(fit, name), fit.ranges[name]
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        estimates, has_several = _find_nearest_roots(compute_deviation, len(samples.means), grid, x_low, x_high)
        low, high = (_find_first_exits(compute_excess, estimates, grid[::step]) for step in (-1, 1))
        has_weight = np.isfinite(predict_curve(np.nan_to_num(estimates, nan=fit.typical_values[name])).residual_sd)
    is_extrapolated = (estimates < x_low) | (estimates > x_high)
    domain = TRANSFORMS[spec.transform].domain if spec.transform else "finite"
    reasons = [
        (np.isnan(samples.targets), create_note("reading_domain", domain=domain)),
        (has_several, create_note("several_roots")),
        (np.isnan(estimates), create_note("no_root")),
        (np.full(len(estimates), not fit.df_resid), create_note("no_reading_interval")),
        (~has_weight, create_note("missing_reading_weight", weights=spec.weights)),
        (np.isnan(low + high), create_note("unbounded_interval")),
        (is_extrapolated, create_note("outside_standards")),
    ]
    notes = np.select([applies for applies, _ in reasons], [str(note) for _, note in reasons], "")
    notes = np.where([*map(bool, samples.faults)], samples.faults, notes)
    names = [sample.name for sample in inputs]
    table: dict[str, Any] = {"sample": names} if any(names) else {}
    table |= {"reading": samples.means, "replicates": samples.replicate_counts, "estimate": estimates}
    return pd.DataFrame({**table, "low": low, "high": high, "extrapolated": is_extrapolated, "note": notes})


def lack_of_fit(fit: Fit) -> LackOfFit:
    """Return the classical F test of the curve against a separate mean for each distinct x."""
    groups, distinct = pd.factorize(fit.get_training_values(_require_predictor(fit)))
    df_pure, df_lack = fit.row_count - len(distinct), len(distinct) - fit.rank
    if not df_pure or df_lack < 1:
        return LackOfFit(reason=str(create_note("saturated_curve" if df_pure else "no_replicates")))
    scale = fit.sigma or 1.0  # against overflow
    residuals = fit.residuals[fit.rows.training] / scale
    weights = np.ones(len(groups)) if fit.weights is None else fit.weights[fit.rows.training]
    group_means = (np.bincount(groups, weights * residuals) / np.bincount(groups, weights))[groups]
    pure_squares, lack_squares = weights @ (residuals - group_means) ** 2, weights @ group_means**2
    if pure_squares**0.5 <= fit.rounding_norm / scale:
        return LackOfFit(reason=str(create_note("identical_replicates")))
    statistic = float(lack_squares / df_lack / (pure_squares / df_pure))
    return LackOfFit(statistic, float(special.fdtrc(df_lack, df_pure, statistic)), df_lack, df_pure)


def detection_limits(fit: Fit) -> Limits:
    """Return 3.3 and 10 times s / |slope|, as in the ICH Q2 guideline."""
    name, (encoder, *others) = _require_predictor(fit), fit.design_info.encoders
    if fit.spec.transform or others or not (encoder.is_linear and encoder.is_raw):
        return Limits(math.nan, math.nan, str(create_note("limits_need_line")))
    slope, sigma = abs(fit.terms["estimate"].iloc[-1]), fit.sigma
    if not (sigma > 0 and slope > 0):
        return Limits(math.nan, math.nan, str(create_note("limits_need_scatter")))
    if fit.weights is not None:
        is_lowest = fit.get_training_values(name) == fit.ranges[name][0]
        sigma *= float(np.mean(1 / fit.weights[fit.rows.training][is_lowest])) ** 0.5
    definition = create_note(
        "limits", detection=DETECTION_FACTOR, quantitation=QUANTITATION_FACTOR, is_weighted=fit.weights is not None
    )
    return Limits(DETECTION_FACTOR * sigma / slope, QUANTITATION_FACTOR * sigma / slope, str(definition))


def _require_predictor(fit: Fit) -> str:
    if fit.design_info.indicator_columns:
        raise ModelError("A calibration curve cannot have imputed values. Drop the incomplete rows instead.")
    if fit.spec.absorb:
        raise ModelError("A calibration curve cannot have absorbed fixed effects. Fit each level's rows separately.")
    if fit.is_penalized:
        raise ModelError("Calibration needs intervals, which ridge and lasso do not have. Use least squares.")
    if not is_calibration(fit):
        raise ModelError("A calibration curve has one predictor, a column of numbers. Remove the others.")
    return fit.spec.predictors[0]


def _collect_samples(readings: Readings) -> list[Sample]:
    if isinstance(readings, pd.DataFrame):
        has_named_rows = not pd.api.types.is_integer_dtype(readings.index) or readings.index.name is not None
        table = readings.rename(columns=lambda label: label if isinstance(label, str) else f"Column {label}")
        text = table.to_csv(sep="\t", index=has_named_rows, quoting=csv.QUOTE_NONE, escapechar="\\", na_rep="")
        return parse_readings(text, has_names=has_named_rows or None)
    if isinstance(readings, str):
        return parse_readings(readings)
    pairs: Iterable[tuple[object, object]]
    if isinstance(readings, Mapping) or (
        isinstance(readings, pd.Series) and not pd.api.types.is_integer_dtype(readings.index)
    ):
        pairs = readings.items()
    else:
        pairs = (("", item) for item in (readings if np.iterable(readings) else [readings]))
    return [item if isinstance(item, Sample) else _create_sample(str(name), item) for name, item in pairs]


def _create_sample(name: str, readings: Any) -> Sample:
    """Convert one reading or a list of them. A missing replicate is left out, and other text is kept as it is."""
    values = list[float | str]()
    for cell in readings if np.iterable(readings) and not isinstance(readings, str) else [readings]:
        if cell is None or cell is pd.NA or (isinstance(cell, str) and not cell.strip()):
            continue
        try:
            if not math.isnan(value := float(cell)):
                values.append(value)
        except (TypeError, ValueError) as error:
            if not isinstance(cell, str):
                raise ModelError(
                    f"A reading cannot be a {type(cell).__name__}. Give each sample as a number or a list of numbers."
                ) from error
            values.append(cell)
    return Sample(name, tuple(values))


def _summarize_samples(fit: Fit, samples: Sequence[Sample], replicates: int) -> _Samples:
    if not (isinstance(replicates, Real) and replicates >= 1):
        raise ModelError(f"The number of replicates must be at least 1, not {replicates!r}.")
    if len(samples) > MAX_SAMPLES:
        raise ModelError(f"There are {len(samples):,} samples, and the limit is {MAX_SAMPLES:,} at a time.")
    faults = [_describe_fault(sample) for sample in samples]
    arrays = [np.array([math.nan] if fault else sample.readings) for sample, fault in zip(samples, faults, strict=True)]
    with np.errstate(invalid="ignore"):
        targets = np.array([apply_transform(values, fit.spec.transform).mean() for values in arrays])
        means = np.array([values.mean() for values in arrays])
    counts = np.array([replicates if len(sample.readings) == 1 else len(sample.readings) for sample in samples])
    return _Samples(means, np.where(np.isfinite(targets), targets, np.nan), counts, faults)


def _describe_fault(sample: Sample) -> str:
    """Return why `sample` has no mean, or "". Averaging the replicates beside a non-detect would bias it."""
    if not sample.readings:
        return str(create_note("no_reading"))
    text = next((reading for reading in sample.readings if isinstance(reading, str)), None)
    return "" if text is None else str(create_note("text_reading", text=text))


def _build_grid(fit: Fit, name: str) -> Vector:
    """Return x values that bracket roots: dense over the standards, then geometric to 10⁶ ranges and towards zero."""
    low, high = fit.ranges[name]
    distances = (high - low or 1) * np.geomspace(1e-2, 1e6, _OUTER_GRID_POINTS)
    near_zero = max(abs(low), abs(high), 1e-300) * np.geomspace(1e-12, 1, _OUTER_GRID_POINTS) if low >= 0 else [0.0]
    inner = np.linspace(low, high, _INNER_GRID_POINTS)
    grid: Vector = np.unique(np.concatenate([low - distances, inner, high + distances, near_zero]))
    if not is_transformed(fit, name):
        return grid
    if low >= 0:
        return grid[grid > 0]
    return grid[grid < 0] if high < 0 else grid[grid != 0]


def _find_nearest_roots(
    function: SampleFunction, sample_count: int, grid: Vector, low: float, high: float
) -> tuple[Vector, Mask]:
    """Return each sample's root from `low` to `high`, or else its nearest; and mark those with several in that range.

    The root is NaN if there is none, or several.
    """
    values = function(grid[None], np.arange(sample_count)[:, None])
    is_bracket = ((values[:, :-1] < 0) != (values[:, 1:] < 0)) & np.isfinite(values[:, :-1] + values[:, 1:])
    midpoints = (grid[:-1] + grid[1:]) / 2
    distances = np.maximum(np.maximum(low - midpoints, midpoints - high), 0)
    nearest = np.where(is_bracket, distances, np.inf).argmin(axis=1)
    has_several = (is_bracket & (distances == 0)).sum(axis=1) > 1
    return _solve_brackets(
        function, grid[nearest], grid[nearest + 1], is_bracket.any(axis=1) & ~has_several
    ), has_several


def _find_first_exits(compute_excess: SampleFunction, starts: Vector, grid: Vector) -> Vector:
    """Return where each sample's excess first turns positive, going from its start in the order of `grid`."""
    indices = np.arange(len(starts))
    is_ahead = (grid - starts[:, None]) * (grid[-1] - grid[0]) > 0
    is_exit = is_ahead & (compute_excess(grid[None], indices[:, None]) > 0)
    first = is_exit.argmax(axis=1)
    inner = np.where(is_ahead[indices, first - 1] & (first > 0), grid[first - 1], starts)
    return _solve_brackets(compute_excess, inner, grid[first], is_exit.any(axis=1))


def _solve_brackets(function: SampleFunction, starts: Vector, stops: Vector, is_bracketed: Mask) -> Vector:
    """Return the root between each start and stop, or NaN for a sample that has no bracket."""
    roots = np.full(len(starts), np.nan)
    if len(indices := np.flatnonzero(is_bracketed)):
        bounds = np.sort([starts[indices], stops[indices]], axis=0)
        result = find_root(lambda x, active: function(x, active.astype(np.intp)), tuple(bounds), args=(indices,))
        # An exact fit has an interval of zero width, so rounding can leave no sign change after the start.
        roots[indices] = np.where(np.isnan(result.x), starts[indices], result.x)
    return roots
