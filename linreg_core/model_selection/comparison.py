"""Several models side by side, on identical rows."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from linreg_core.arrays import Mask, Matrix, Values, Vector, compute_root_mean_square
from linreg_core.data.series import Frame, require_frame
from linreg_core.design.model_data import learn_model_data
from linreg_core.design.model_frame import ModelFrame, read_model_frame
from linreg_core.design.rows import find_usable_rows, split_rows
from linreg_core.errors import ModelError
from linreg_core.estimators.base import Capability
from linreg_core.formatting import quote_items
from linreg_core.model_selection.cross_validation import (
    compute_fold_rmse,
    pool_fold_rmse,
    predict_fold_means,
    predict_leave_one_out,
    predict_out_of_fold,
    predict_test_rows,
)
from linreg_core.model_selection.folds import Splitter
from linreg_core.model_selection.penalized import (
    PenaltyPath,
    compute_penalty_path,
    fit_rivals,
    predict_rivals_out_of_fold,
)
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note, update_note
from linreg_core.results.fit import Fit
from linreg_core.spec.spec import Spec

BASELINE = "Predicting the mean"


@dataclass(frozen=True)
class Validation:
    """`errors` has a row a model, then any rivals, then the mean. `by_fold` has the same rows, and a column a fold.

    `cv_rmse` pools the squared errors of all folds. `fold_sizes` is the count of scored rows in each fold.
    """

    errors: pd.DataFrame
    by_fold: pd.DataFrame
    fold_sizes: Values
    notes: tuple[Note, ...]
    paths: Mapping[str, PenaltyPath]
    rivals: Mapping[str, Spec]  # by their name in `errors`

    def find_ties(self, name: str) -> list[str]:
        """Return the other models whose `cv_rmse` is at most two standard errors above that of `name`.

        The standard error of a difference is by the delta method, with the folds as paired clusters.
        """
        pooled = self.errors["cv_rmse"].dropna()
        ratios = self.by_fold.loc[pooled.index].div(pooled.where(pooled > 0, 1), axis=0)
        pooled = pooled / (pooled.max() or 1)
        influence = (ratios * ratios - 1).mul(pooled / 2, axis=0) * (self.fold_sizes / self.fold_sizes.sum())
        std_errors = (influence - influence.loc[name]).std(axis=1) * math.sqrt(len(self.fold_sizes))
        return [other for other in pooled.index.drop(name) if pooled[other] - pooled[name] <= 2 * std_errors[other]]


@dataclass(frozen=True, eq=False)
class Comparison:
    fits: Mapping[str, Fit]
    notes: tuple[Note, ...]

    @cached_property
    def figures(self) -> pd.DataFrame:
        """One row a model. AIC and BIC compare only within one `response`, and R² only within one `r2_scale`.

        `against` names the nearest earlier model that is nested with this one, and the last four columns test the two.
        """
        rows, names, has_absorbed = {}, list(self.fits), any(fit.spec.absorb for fit in self.fits.values())
        for index, (name, fit) in enumerate(self.fits.items()):
            rows[name] = {
                "response": fit.spec.response,
                "r2_scale": _describe_r2_scale(fit.spec),
                **{key: getattr(fit.summary, key) for key in ("n", "r2", "adj_r2", "aic", "bic")},
                **({"r2_within": fit.summary.predictors_r2 if fit.spec.absorb else math.nan} if has_absorbed else {}),
                **self._test_against(fit, names[:index][::-1]),
            }
        return pd.DataFrame.from_dict(rows, orient="index")

    def validate(
        self, folds: int = 10, seed: int = 0, rivals: bool = False, progress: Callable[[float], object] | None = None
    ) -> Validation:
        """Return the unweighted RMSE on the response's original scale: by folds, leaving one out, and held out.

        With `rivals`, ridge and lasso are scored on the terms of the largest model that absorbs no effects.
        """
        fits, report_progress = list(self.fits.values()), progress or (lambda _: None)
        splitter = Splitter.from_fits(fits, folds, seed)
        largest_name = max(
            self.fits, key=lambda name: (not self.fits[name].spec.absorb, self.fits[name].design_info.coefficient_count)
        )
        first, largest = fits[0], self.fits[largest_name]
        rival_fits = fit_rivals(largest, [fit.spec for fit in fits]) if rivals and not largest.spec.absorb else {}
        rival_specs = {f"{rival} on {largest_name}": fit.spec for rival, fit in rival_fits.items()}
        names = [*self.fits, *rival_specs, BASELINE]
        y = first.get_training_values(first.spec.y)
        assigned, predictions = splitter.assign_folds(first.training_indices), list[Vector]()
        for index, fit in enumerate(fits):
            report_progress(index / len(fits) * (0.1 if rivals else 1))
            predictions.append(predict_out_of_fold(fit, assigned))
        if rivals:
            predictions += predict_rivals_out_of_fold(
                list(rival_fits.values()), assigned, lambda fraction: report_progress(0.1 + 0.9 * fraction)
            )
        fold_errors = y - np.array([*predictions, predict_fold_means(y, assigned)])
        by_fold, fold_sizes, fold_notes = _score_common_rows(fold_errors, assigned.labels, assigned.count, names)
        pooled = pd.Series([pool_fold_rmse(row, fold_sizes) for row in by_fold.to_numpy()], by_fold.index)
        deviations = by_fold.div(pooled.where(pooled > 0, 1), axis=0).std(axis=1) * pooled  # scaled against overflow
        errors = pd.DataFrame({"cv_rmse": pooled, "cv_sd": deviations})
        errors["loo_rmse"] = self._score_leave_one_out(y)
        if first.spec.holdout:
            test = first.rows.test
            predictions = [predict_test_rows(fit) for fit in (*fits, *rival_fits.values())]
            test_errors = first.columns[first.spec.y][test] - np.array([*predictions, np.full(len(test), y.mean())])
            by_set, _, _ = _score_common_rows(test_errors, np.zeros(len(test), np.int8), 1, names)
            errors["holdout_rmse"] = by_set.mean(axis=1)

        notes = [create_note("folds", count=assigned.count, method=splitter.method, seed=seed, column=splitter.column)]
        if splitter.method != "random":
            notes.append(create_note("loo"))
        notes += fold_notes
        if rivals and largest.spec.absorb:
            notes.append(create_note("no_absorbed_rivals"))
        projections = (name for name, fit in self.fits.items() if fit.has_capability(Capability.PROJECTION))
        if undefined := [name for name in projections if math.isnan(errors["loo_rmse"][name])]:
            notes.append(create_note("no_loo", names=undefined))
        paths = {rival: compute_penalty_path(fit) for rival, fit in rival_fits.items()}
        return Validation(errors, by_fold, fold_sizes, tuple(notes), paths, rival_specs)

    def _score_leave_one_out(self, y: Vector) -> pd.Series[float]:
        errors = {name: y - predict_leave_one_out(fit) for name, fit in self.fits.items()}
        errors[BASELINE] = (y - y.mean()) * len(y) / (len(y) - 1 or math.nan)
        return pd.Series({name: compute_root_mean_square(values) for name, values in errors.items()})

    def _test_against(self, fit: Fit, candidates: Sequence[str]) -> dict[str, object]:
        """Return the last five columns of `figures`, for the first of the `candidates` that is nested with `fit`."""
        for name in candidates:
            other = self.fits[name]
            if test := fit.test_nested(other) or other.test_nested(fit):
                change = fit.summary.r2 - other.summary.r2 if fit.spec.intercept == other.spec.intercept else math.nan
                statistics = {"df": test.df, "statistic": test.statistic, "p_value": test.p_value}
                return {"against": name, "r2_change": change, **statistics}
        return {"against": None, **dict.fromkeys(("r2_change", "df", "statistic", "p_value"), math.nan)}


def compare(frame: Frame, models: Mapping[str, Spec | Fit] | Sequence[Spec | Fit]) -> Comparison:
    """Fit each model to the rows that all can use. The first hold-out, and every exclusion, applies to all."""
    named = models if isinstance(models, Mapping) else {f"Model {index}": item for index, item in enumerate(models, 1)}
    specs = {name: model.spec if isinstance(model, Fit) else model for name, model in named.items()}
    if not specs or not all(isinstance(spec, Spec) for spec in specs.values()):
        raise ModelError("A comparison takes one or more models, each a Spec or a Fit.")
    holdout = next((spec.holdout for spec in specs.values() if spec.holdout), None)
    exclude = tuple(row for spec in specs.values() for row in spec.exclude)
    table = require_frame(frame)
    model_frames = {
        name: read_model_frame(table, replace(spec, holdout=holdout, exclude=exclude)) for name, spec in specs.items()
    }
    if len(responses := dict.fromkeys(model_frame.spec.y for model_frame in model_frames.values())) > 1:
        raise ModelError(
            f"These models explain different columns, {quote_items(responses)}, so they cannot be compared."
        )
    masks, note_lists = zip(*map(find_usable_rows, model_frames.values()), strict=True)
    is_common = np.all(masks, axis=0)
    notes = list(dict.fromkeys(note for model_notes in note_lists for note in model_notes))
    # With every model's absorbed columns, the singletons of each are dropped for all.
    absorbed = {name: column for item in model_frames.values() for name, column in item.absorbed.items()}
    rows = split_rows(
        replace(_choose_holdout_frame(list(model_frames.values()), is_common), absorbed=absorbed), is_common, notes
    )
    training_counts = {
        name: split_rows(model_frame, mask, ()).count
        for (name, model_frame), mask in zip(model_frames.items(), masks, strict=True)
        if not np.array_equal(mask, is_common)
    }
    if larger_counts := {name: count for name, count in training_counts.items() if count > rows.count}:
        note = create_note("common_rows", count=rows.count, usable_counts=larger_counts)
        rows = replace(rows, notes=(*rows.notes, note))
    fits = {name: Fit.from_data(learn_model_data(model_frame, rows)) for name, model_frame in model_frames.items()}
    return Comparison(fits, (*rows.notes, *_merge_model_notes(fits, len(rows.notes))))


def with_current_model(pinned: Mapping[str, Spec], spec: Spec) -> dict[str, Spec]:
    """Return the pinned models of this response, with its shared options; and then `spec` unless it is among them."""
    models = {name: model.with_shared_options(spec) for name, model in pinned.items() if model.y == spec.y}
    return models if spec in models.values() else {**models, get_next_model_name(pinned): spec}


def get_next_model_name(pinned: Mapping[str, Spec]) -> str:
    suffixes = (name.removeprefix("Model ") for name in pinned)
    numbers = [int(suffix) for suffix in suffixes if suffix.isdecimal() and len(suffix) < 9]
    return f"Model {max([len(pinned), *numbers]) + 1}"


def _choose_holdout_frame(model_frames: Sequence[ModelFrame], is_common: Mask) -> ModelFrame:
    """Return the model whose clusters or times the common hold-out follows, whatever the order of the models."""

    def rank_model(model_frame: ModelFrame) -> tuple[bool, bool]:
        spec = model_frame.spec
        if not (spec.holdout and spec.holdout.get_structure_column(spec.first_cluster, spec.time)):
            return False, False
        return True, model_frame.has_own_cluster_effects(np.flatnonzero(is_common))

    return max(model_frames, key=rank_model)


def _describe_r2_scale(spec: Spec) -> str:
    weighting = "" if spec.weights is None else f", weighted by {spec.weights}"
    return f"{spec.response}{weighting}{'' if spec.intercept else ', uncentred'}"


def _merge_model_notes(fits: Mapping[str, Fit], shared_count: int) -> Iterator[Note]:
    """Yield each distinct note after the first `shared_count`, with its models' names unless all have it."""
    if len({fit.spec.response for fit in fits.values()}) > 1:
        yield create_note("scales")
    for note in dict.fromkeys(note for fit in fits.values() for note in fit.notes[shared_count:]):
        names = [name for name, fit in fits.items() if note in fit.notes]
        yield note if len(names) == len(fits) > 1 else update_note(note, models=names)


def _score_common_rows(
    errors: Matrix, labels: Values, fold_count: int, names: Sequence[str]
) -> tuple[pd.DataFrame, Values, list[Note]]:
    """Return each model's RMSE in each fold, over the rows that all can predict, and each fold's count of those rows.

    `errors` has shape (models, n). A model that predicts at most half of the tested rows gets NaN, and does not
    restrict the others.
    """
    is_predicted = ~np.isnan(errors if labels.max(initial=0) < fold_count else errors[:, labels < fold_count])
    is_scored = 2 * is_predicted.sum(axis=1) > is_predicted.shape[1]
    notes = []
    if unscored := [name for name, has_score in zip(names, is_scored, strict=True) if not has_score]:
        notes.append(create_note("not_validated", names=unscored))
    if skipped_count := int((~is_predicted[is_scored].all(axis=0)).sum()):
        notes.append(create_note("not_predicted", count=skipped_count))
    labels = np.where(np.isnan(errors[is_scored]).any(axis=0), fold_count, labels)
    rows = [compute_fold_rmse(model_errors, labels, fold_count) for model_errors in errors]
    table = pd.DataFrame(rows, list(names), range(1, fold_count + 1), dtype=np.float64)
    table[~is_scored] = math.nan
    fold_sizes = np.bincount(labels, minlength=fold_count)[:fold_count]
    return table.loc[:, fold_sizes > 0], fold_sizes[fold_sizes > 0], notes
