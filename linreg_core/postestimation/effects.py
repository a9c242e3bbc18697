"""What the model says about one predictor while the others are held at their typical values."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from linreg_core.arrays import Indices, Matrix, Values, compute_root_mean_square
from linreg_core.data.series import resolve_column_name, to_dates
from linreg_core.errors import ModelError
from linreg_core.formatting import count_required_digits, format_date, format_number, quote_text
from linreg_core.inference.tables import JointTest
from linreg_core.results.fit import Fit
from linreg_core.results.prediction import Points

_CURVE_POINTS = 121
_MAX_AVERAGED_CELLS = 2_000_000
_MAX_GRID_CELLS = 100_000
_MIN_LEVEL_ROWS = 10


@dataclass(frozen=True)
class Difference:
    """A difference of two means and its confidence interval, on the model's scale."""

    estimate: float
    low: float
    high: float


def resolve_predictor_name(fit: Fit, name: str) -> str:
    if (name := resolve_column_name(fit.frame, name)) not in fit.spec.predictors:
        raise ModelError(f"{quote_text(name)} is not in this model. Choose one of its predictors.")
    return name


def format_predictor_value(fit: Fit, predictor: str, value: float) -> str:
    """Return a level's label, a yes/no word, a date, or a number with the digits that its range requires."""
    if category := fit.design_info.categories.get(predictor):
        return category.levels[int(value)]
    if value in (0, 1) and (answers := fit.design_info.answers.get(predictor)):
        return answers[int(value)]
    low, high = fit.ranges[predictor]
    if predictor in fit.date_columns:
        return format_date(pd.Timestamp(to_dates(np.array([round(value) if high - low > 5 else value]))[0]))
    return format_number(value, count_required_digits(value, high - low))


def is_transformed(fit: Fit, predictor: str) -> bool:
    return any(encoder.variable.transform_name for encoder in fit.design_info.get_encoders(predictor))


def compute_effect_curve(
    fit: Fit, predictor: str, fixed: Points | None = None, bounds: tuple[float, float] | None = None
) -> pd.DataFrame:
    """Return predictions and their intervals, indexed by the predictor's level codes or by a grid of its values.

    `fixed` overrides the other predictors' typical values. The grid spans `bounds`, or else all scored rows.
    """
    if category := fit.design_info.categories.get(predictor):
        grid: Values = np.arange(len(category.levels))
    else:
        extent = (
            np.array(bounds) if bounds else np.append(fit.ranges[predictor], fit.columns[predictor][fit.scored_indices])
        )
        low, high = extent.min(), extent.max()
        grid = np.linspace(low, high, _CURVE_POINTS)
        if is_transformed(fit, predictor) and low > 0:  # such a curve bends most near zero
            grid = np.union1d(grid, np.geomspace(low, high, _CURVE_POINTS)[1:-1])
    points = {**fit.typical_values, **(fixed or {}), predictor: grid}
    return pd.DataFrame(fit.predictor.compute_intervals(points), index=grid)


def compute_partial_residuals(fit: Fit, *predictors: str) -> Values:
    """Return each row's response, on its original scale, with all other predictors at their typical values."""
    if set(predictors) == set(fit.spec.predictors) and not fit.spec.absorb:
        return fit.columns[fit.spec.y]
    points: Points = {**fit.typical_values, **{name: fit.columns[name] for name in predictors}}
    return fit.to_original_scale(fit.predictor.compute_means(points) + fit.residuals)


def estimate_difference(fit: Fit, predictor: str, start: float, end: float, fixed: Points | None = None) -> Difference:
    """Return the mean response where `predictor` is `end`, minus that where it is `start`. See `build_contrast`."""
    return estimate_contrast(fit, build_contrast(fit, predictor, start, end, fixed))


def estimate_contrast(fit: Fit, contrast: Matrix) -> Difference:
    columns = fit.predictor.test_contrasts(contrast)
    return Difference(*(float(columns[name][0]) for name in ("estimate", "ci_low", "ci_high")))


def build_contrast(fit: Fit, predictor: str, start: float, end: float, fixed: Points | None = None) -> Matrix:
    """Return the contrast, shape (1, p), of a change in `predictor` from `start` to `end`.

    It is averaged over the training rows' values of the columns that `predictor` interacts with, except those in
    `fixed`. If the data cannot estimate that average, those columns are at their typical values.
    """

    def average_difference(points: Points) -> Matrix:
        start_rows, end_rows = (
            fit.predictor.compute_centered_columns(
                fit.predictor.transform_points({**fit.typical_values, **points, **(fixed or {}), predictor: value})
            )
            for value in (start, end)
        )
        return np.asarray((end_rows - start_rows).mean(axis=0, keepdims=True))

    if moderators := [name for name in list_moderators(fit, predictor) if name not in (fixed or {})]:
        rows = _sample_training_rows(fit, _MAX_AVERAGED_CELLS // fit.design_info.coefficient_count)
        contrast = average_difference({name: fit.columns[name][rows] for name in moderators})
        if not math.isnan(estimate_contrast(fit, contrast).estimate):
            return contrast
    return average_difference({})


def get_typical_contrast(fit: Fit, predictor: str) -> Matrix:
    """Return the contrast, shape (1, p), that stands for the effect of `predictor`, averaged over any moderators.

    For a straight line, it is a step of 1 in the term, such as log(x). For two levels, it is the other level against
    the reference. Otherwise it is that of `find_extreme_values`.
    """
    category = fit.design_info.categories.get(predictor)
    if category and len(category.levels) == 2:
        return build_contrast(fit, predictor, category.reference, 1 - category.reference)
    if category or is_curved(fit, predictor):
        return build_contrast(fit, predictor, *find_extreme_values(fit, predictor))
    low, high = fit.ranges[predictor]
    step = np.diff(fit.design_info.get_encoders(predictor)[0].transform(np.array([low, high])))[0]
    return build_contrast(fit, predictor, low, high) / (step or math.nan)


def find_extreme_values(fit: Fit, predictor: str) -> tuple[float, float]:
    """Return the values of `predictor` with the lowest and highest average prediction, among those that rows support.

    Those are the levels of `list_supported_values`, or the range without the few outermost rows. If the prediction is
    constant, the result is the first and the last.
    """
    if predictor in fit.design_info.categories:
        supported = list_supported_values(fit, predictor)
        grid = np.array(supported if len(supported) > 1 else get_representative_values(fit, predictor))
    else:
        grid = np.linspace(*find_supported_range(fit, predictor), _CURVE_POINTS)
    moderators = list_moderators(fit, predictor)
    rows = _sample_training_rows(fit, _MAX_GRID_CELLS // len(grid) if moderators else 1)
    points = {name: np.tile(fit.columns[name][rows], len(grid)) for name in moderators}
    means = fit.predictor.compute_means({**fit.typical_values, **points, predictor: np.repeat(grid, len(rows))})
    means = np.nan_to_num(means.reshape(len(grid), -1)).mean(axis=1)
    start, end = grid[[means.argmin(), means.argmax()]].tolist()
    return (start, end) if start != end else (grid[0].item(), grid[-1].item())


def find_supported_range(fit: Fit, predictor: str) -> tuple[float, float]:
    """Return the training range of a numeric predictor, less a sparse tail at either end.

    That is up to 10 rows or 2.5% of them, if they take up over a tenth of the range.
    """
    values = fit.get_training_values(predictor)
    count = min(_MIN_LEVEL_ROWS, len(values) // 40)
    low, high = np.partition(values, [count, len(values) - 1 - count])[[count, -1 - count]].tolist()
    minimum, maximum = fit.ranges[predictor]
    min_span = maximum / 10 - minimum / 10 if low < high else math.inf
    return low if low - minimum > min_span else minimum, high if maximum - high > min_span else maximum


def count_value_rows(fit: Fit, predictor: str) -> dict[float, int]:
    """Return the training rows at each level code, or at each value of a number that has at most three, or else {}."""
    if category := fit.design_info.categories.get(predictor):
        return dict(enumerate(category.row_counts))
    if len(np.unique(fit.columns[predictor][fit.training_indices[:100]])) > 3:
        return {}
    values, counts = np.unique(fit.get_training_values(predictor), return_counts=True)
    return dict(zip(values.tolist(), counts.tolist(), strict=True)) if len(values) <= 3 else {}


def list_supported_values(fit: Fit, predictor: str) -> list[float]:
    """Return `get_representative_values`, less any with too few rows to build a contrast on.

    That is under 10 rows, or in a small design under a third of the largest level, and always a single row.
    """
    if not (counts := count_value_rows(fit, predictor)):
        return get_representative_values(fit, predictor)
    if (category := fit.design_info.categories.get(predictor)) and len(counts) > 2:
        counts = {code: count for code, count in counts.items() if code != category.pooling.missing_level_code}
    min_count = min(max(math.ceil(max(counts.values()) / 3), 2), _MIN_LEVEL_ROWS)
    return [value for value, count in counts.items() if count >= min_count]


def is_curved(fit: Fit, predictor: str) -> bool:
    encoder, *others = fit.design_info.get_encoders(predictor)
    return not encoder.is_linear or any(
        str(other.variable) != str(encoder.variable) or not other.is_linear for other in others
    )


def list_moderators(fit: Fit, predictor: str) -> list[str]:
    """Return the columns that `predictor` interacts with."""
    info = fit.design_info
    names = (name for index in info.find_terms(predictor) for name in info.term_columns[index])
    return [name for name in dict.fromkeys(names) if name != predictor]


def run_predictor_test(fit: Fit, *predictors: str) -> JointTest:
    """Test all terms that contain any of `predictors`."""
    return fit.test_terms(fit.design_info.find_terms(*predictors))


def find_moderator(fit: Fit, predictor: str) -> str | None:
    """Return the column that `predictor` interacts with. Of several, it is the one with the smallest p-value."""
    candidates = [
        (np.nan_to_num(fit.anova["p_value"][index], nan=1.0), other)
        for index in fit.design_info.find_terms(predictor)
        for other in fit.design_info.term_columns[index]
        if other != predictor
    ]
    return min(candidates, key=lambda candidate: candidate[0])[1] if candidates else None


def get_representative_values(fit: Fit, predictor: str) -> list[float]:
    """Return its level codes; its values if it has at most three; or else its mean and mean ± SD, within its range."""
    if counts := count_value_rows(fit, predictor):
        return list(counts)
    deviations = fit.get_training_values(predictor) - fit.typical_values[predictor]
    offsets = (
        compute_root_mean_square(deviations) * math.sqrt(fit.row_count / (fit.row_count - 1)) * np.array([-1, 0, 1])
    )
    return list(np.clip(fit.typical_values[predictor] + offsets, *fit.ranges[predictor]))


def _sample_training_rows(fit: Fit, max_count: int) -> Indices:
    rows = fit.training_indices
    return rows if len(rows) <= max_count else np.random.default_rng(0).choice(rows, max_count, replace=False)
