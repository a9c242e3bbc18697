"""Finds the inputs, each within its training range, that give the highest, the lowest or a target prediction.

Inputs that share no term are optimized apart. Each group gets a grid or a sample, a coordinate search from the best
points of that, and then L-BFGS-B.
"""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
lazy from scipy import optimize

from linreg_core.arrays import Matrix, Vector
from linreg_core.errors import ModelError
from linreg_core.formatting import quote_text
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note
from linreg_core.postestimation.profiler import Point, Profiler
from linreg_core.results.fit import Fit
from linreg_core.terms.numeric import apply_transform

type Goal = Literal["highest", "lowest"] | float

MAX_FREE_INPUTS = 200

_MAX_CANDIDATES = 20_000
_START_COUNT = 12
_MAX_SWEEPS = 20
_MAX_LEVEL_TRIALS = 8
_PATH_POINTS = 65
_GRADIENT_STEP = 1e-6  # of an input's range
_TOLERANCE = 1e-9  # of the span of the predictions


@dataclass(frozen=True, eq=False)
class Settings:
    """The result of `find_settings`.

    values: every predictor's value, as `Fit.predict` takes it.
    prediction: the row of `Fit.predict` at `values`.
    is_reached: false if the goal is a target and `values` give only the nearest prediction to it.
    notes: why the target is not reached, and those of the prediction, such as an extrapolation.
    """

    values: dict[str, Any]
    prediction: pd.Series
    is_reached: bool
    notes: tuple[Note, ...]

    @property
    def is_extrapolated(self) -> bool:
        return bool(self.prediction["extrapolated"])


def find_settings(fit: Fit, goal: Goal = "highest", hold: Mapping[str, Any] | None = None) -> Settings:
    """Return the predictors' values, each within its training range, whose prediction meets `goal`.

    `goal` is "highest", "lowest", or a target on the response's original scale. `hold` fixes predictors by name.
    """
    if not isinstance(fit, Fit):
        raise ModelError(f"find_settings takes the result of fit, not {type(fit).__name__}.")
    if not (hold is None or isinstance(hold, Mapping)):
        raise ModelError(f'hold is a dict of values by predictor, such as {{"age": 40}}, not {hold!r}.')
    profiler = Profiler(fit)
    given = {profiler.resolve_input_name(name): value for name, value in (hold or {}).items()}
    held = {name: profiler.encode_value(name, value) for name, value in given.items()}
    point, notes = optimize_point(profiler, goal, {**profiler.default_point, **held}, held)
    columns, new_row = profiler.complete_points(point), profiler.create_new_rows(point)
    values = {name: profiler.decode_value(name, columns[name][0]) for name in fit.spec.predictors}
    return Settings(values, fit.predict(new_row).iloc[0], not notes, (*notes, *fit.list_prediction_notes(new_row)))


def optimize_point(profiler: Profiler, goal: Goal, start: Point, held: Collection[str]) -> tuple[Point, list[Note]]:
    """Return the point that meets `goal`, and a note if it only comes nearest to a target.

    The inputs in `held` keep their values in `start`, and so does any that has no effect.
    """
    fit, free = profiler.fit, [name for name in profiler.inputs if name not in held]
    _check_problem(fit, goal, free)
    start = {**start, **{name: _clip_value(profiler, name, start[name]) for name in free}}
    if isinstance(goal, str):
        point = _find_extreme(profiler, start, free, 1 if goal == "highest" else -1)
        _require_mean(profiler, point)
        return point, []
    target = float(np.nan_to_num(apply_transform(np.array([float(goal)]), fit.spec.transform)[0], nan=-np.inf))
    extremes = [_find_extreme(profiler, start, free, sign) for sign in (-1, 1)]
    low, high = means = [_require_mean(profiler, point) for point in extremes]
    tolerance = _TOLERANCE * (high - low) + 1e-14 * max(abs(low), abs(high))
    if low < target < high:
        point, kind = _approach_target(profiler, start, free, target, extremes, tolerance), "target_not_matched"
    else:
        point, kind = extremes[target >= high], "target_out_of_reach"
    if abs((mean := _require_mean(profiler, point)) - target) <= tolerance:
        return point, []
    low, high, nearest = fit.to_original_scale(np.array([*means, mean])).tolist()
    return point, [create_note(kind, target=float(goal), low=low, high=high, nearest=nearest, has_held=bool(held))]


def _check_problem(fit: Fit, goal: object, free: Sequence[str]) -> None:
    is_target = isinstance(goal, Real) and not isinstance(goal, bool) and math.isfinite(goal)
    if not (is_target or (isinstance(goal, str) and goal in ("highest", "lowest"))):
        raise ModelError(f'The goal is "highest", "lowest" or a finite number, not {goal!r}.')
    if not free:
        raise ModelError("Every predictor is held, so there is nothing to search. Leave at least one free.")
    if len(free) > MAX_FREE_INPUTS:
        raise ModelError(f"{len(free):,} predictors are free, and the limit is {MAX_FREE_INPUTS}. Hold or remove some.")
    for encoder in fit.design_info.encoders:
        if encoder.variable.transform_name == "reciprocal" and (name := encoder.column) in free:
            low, high = fit.ranges[name]
            if low < 0 < high:
                raise ModelError(
                    f"The range of {quote_text(name)} includes zero, where its reciprocal has no bound. Hold it."
                )


def _clip_value(profiler: Profiler, name: str, value: float) -> float:
    """Return the nearest value to `value` that the search may give the input `name`."""
    if name in profiler.level_counts:
        return min(max(round(value), 0), profiler.level_counts[name] - 1)
    low, high = profiler.fit.ranges[name]
    return profiler.round_date(name, value) if profiler.is_date(name) else min(max(value, low), high)


def _require_mean(profiler: Profiler, point: Point) -> float:
    if math.isnan(mean := float(profiler.compute_means(point)[0])):
        reason = profiler.fit.predict(profiler.create_new_rows(point))["note"].iloc[0]
        raise ModelError(f"The model has no prediction at the held values. {reason} Hold other values.")
    return mean


def _compute_means(profiler: Profiler, point: Point, names: Sequence[str], candidates: Matrix) -> Vector:
    """Return the mean at `point` with `names` at each row of `candidates`, shape (n, len(names))."""
    return profiler.compute_means({**point, **dict(zip(names, candidates.T, strict=True))})


def _group_inputs(profiler: Profiler, names: Sequence[str]) -> list[list[str]]:
    """Partition `names` so that no term depends on two groups."""
    groups = [[name] for name in names]
    for term in filter(lambda inputs: len(inputs) > 1, map(set, profiler.term_inputs)):
        if joined := [name for group in groups if not term.isdisjoint(group) for name in group]:
            groups = [*(group for group in groups if term.isdisjoint(group)), joined]
    return groups


def _list_candidates(grids: Sequence[Vector]) -> Matrix:
    """Return every combination of `grids`, or if there are too many a seeded sample of them."""
    if math.prod(map(len, grids)) <= _MAX_CANDIDATES:
        return np.stack(np.meshgrid(*grids, indexing="ij"), axis=-1).reshape(-1, len(grids))
    rng = np.random.default_rng(0)
    return np.column_stack([rng.choice(grid, _MAX_CANDIDATES) for grid in grids])


def _find_extreme(profiler: Profiler, start: Point, names: Sequence[str], sign: int) -> Point:
    """Return `start` with `names` at the values that maximize `sign` times the mean."""
    point = dict(start)
    for group in _group_inputs(profiler, names):
        values = _maximize_group(profiler, point, group, sign).tolist()
        point |= {name: _clip_value(profiler, name, value) for name, value in zip(group, values, strict=True)}
    return point


def _maximize_group(profiler: Profiler, point: Point, names: Sequence[str], sign: int) -> Vector:
    def compute_scores(candidates: Matrix) -> Vector:
        means = _compute_means(profiler, point, names, candidates)
        return np.where(np.isnan(means), -np.inf, sign * means)

    grids = [profiler.create_grid(name) for name in names]
    candidates = [np.array([[point[name] for name in names]]), _list_candidates(grids)]
    if len(names) > 1:  # a model that is linear in each number has its extremes at the corners
        pairs = zip(names, grids, strict=True)
        candidates.append(
            _list_candidates([grid if name in profiler.level_counts else grid[[0, -1]] for name, grid in pairs])
        )
    starts = np.vstack(candidates)
    scores = compute_scores(starts)
    finite_scores = scores[np.isfinite(scores)]
    if not len(finite_scores) or not (span := float(np.ptp(finite_scores))):
        return np.asarray(starts[scores.argmax()])
    best = np.argsort(-scores, kind="stable")[: _START_COUNT if len(names) > 1 else 1]
    starts, scores = starts[best], scores[best]
    for _ in range(_MAX_SWEEPS if len(names) > 1 else 0):
        previous_scores = scores.copy()
        for index, grid in enumerate(grids):
            trials = np.repeat(starts, len(grid), axis=0)
            trials[:, index] = np.tile(grid, len(starts))
            trial_scores = compute_scores(trials).reshape(len(starts), -1)
            is_better = trial_scores.max(axis=1) > scores
            starts[is_better, index] = grid[trial_scores.argmax(axis=1)[is_better]]
            scores = np.maximum(scores, trial_scores.max(axis=1))
        if np.array_equal(scores, previous_scores):
            break
    indices = [index for index, name in enumerate(names) if name not in profiler.level_counts and len(grids[index]) > 1]
    if indices:
        bounds = np.array([grids[index][[0, -1]] for index in indices])
        starts = np.unique(starts[np.isfinite(scores)], axis=0)
        starts = np.vstack([starts, *(_refine_maximum(compute_scores, row, indices, bounds, span) for row in starts)])
        scores = compute_scores(starts)
    return np.asarray(starts[scores.argmax()])


def _refine_maximum(
    compute_scores: Callable[[Matrix], Vector], start: Vector, indices: Sequence[int], bounds: Matrix, span: float
) -> Vector:
    """Return a local maximum near `start` in its entries `indices`, within `bounds` of shape (len(indices), 2)."""
    (lows, highs), count = bounds.T, len(indices)
    offsets = _GRADIENT_STEP * np.vstack([np.zeros(count), np.eye(count), -np.eye(count)])
    start_score = compute_scores(start[None])[0]

    def to_candidates(fractions: Matrix) -> Matrix:
        candidates = np.tile(start, (len(fractions), 1))
        candidates[:, indices] = lows * (1 - fractions) + highs * fractions
        return candidates

    def compute_loss(fractions: Vector) -> tuple[float, Vector]:
        stencil = np.clip(fractions + offsets, 0, 1)
        losses = np.minimum((start_score - compute_scores(to_candidates(stencil))) / span, 10)  # finite if undefined
        steps = np.diagonal(stencil[1 : count + 1] - stencil[count + 1 :])
        return losses[0], (losses[1 : count + 1] - losses[count + 1 :]) / steps

    options = {"ftol": 1e-15, "gtol": 1e-9, "maxfun": 200}
    initial = (start[indices] - lows) / (highs - lows)
    result = optimize.minimize(
        compute_loss, initial, jac=True, method="L-BFGS-B", bounds=[(0, 1)] * count, options=options
    )
    return np.asarray(to_candidates(result.x[None])[0])


def _approach_target(
    profiler: Profiler, start: Point, free: Sequence[str], target: float, extremes: Sequence[Point], tolerance: float
) -> Point:
    """Return the point whose mean is nearest to `target`. It changes as few of the levels in `start` as it can."""
    discrete = [name for name in free if name in profiler.level_counts]
    numeric = [name for name in free if name not in profiler.level_counts]
    origins = [start]
    if discrete:
        levels = np.array([[point[name] for name in discrete] for point in (start, *extremes)], dtype=np.float64)
        is_switched = np.tri(len(discrete), dtype=bool)  # steps from `start` to each extreme, which a sample may miss
        paths = [np.where(is_switched, extreme, levels[0]) for extreme in levels[1:]]
        candidates = np.vstack([*paths, _list_candidates([profiler.create_grid(name) for name in discrete])])
        candidates = np.unique(candidates, axis=0)
        means = np.array([_compute_means(profiler, point, discrete, candidates) for point in (start, *extremes)])
        gaps = np.maximum(np.maximum(np.fmin.reduce(means) - target, target - np.fmax.reduce(means)), 0)
        order = np.lexsort([np.abs(means[0] - target), (candidates != levels[0]).sum(axis=1), gaps])
        origins += [
            {**start, **dict(zip(discrete, row, strict=True))} for row in candidates[order[:_MAX_LEVEL_TRIALS]].tolist()
        ]
    results = [(abs(_require_mean(profiler, point) - target), point) for point in extremes]
    for origin in origins:
        point = _solve_numeric_inputs(profiler, origin, numeric, target)
        if (error := abs(profiler.compute_means(point)[0] - target)) <= tolerance:
            return point
        if not math.isnan(error):
            results.append((error, point))
    return min(results, key=lambda result: result[0])[1]


def _solve_numeric_inputs(profiler: Profiler, start: Point, names: Sequence[str], target: float) -> Point:
    """Move `names` on a straight line from `start` towards their extreme, until the mean first reaches `target`."""
    if not names:
        return start
    sign = 1 if profiler.compute_means(start)[0] < target else -1
    extreme = _find_extreme(profiler, start, names, sign)
    before, after = (np.array([point[name] for name in names]) for point in (start, extreme))
    for _ in range(9):  # each pass gains 6 bits
        path = np.linspace(before, after, _PATH_POINTS)
        excesses = sign * (_compute_means(profiler, start, names, path) - target)
        if not (excesses >= 0).any():
            break
        index = int((excesses >= 0).argmax())
        before, after = path[max(index - 1, 0)], path[index]
        nearest = before if -excesses[max(index - 1, 0)] < excesses[index] else after  # they differ at a jump
        extreme = {**start, **dict(zip(names, nearest.tolist(), strict=True))}
    point = {**extreme, **{name: _clip_value(profiler, name, extreme[name]) for name in names}}
    others = [name for name in names if not profiler.is_date(name)]  # these make up for the rounding of a date
    return point if len(others) == len(names) else _solve_numeric_inputs(profiler, point, others, target)
