"""Ridge and lasso as rivals of a model, and the path of a penalized fit's coefficients."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from linreg_core.arrays import Vector
from linreg_core.errors import ModelError
from linreg_core.estimators.penalized import Lasso, Ridge
from linreg_core.model_selection.cross_validation import iterate_fold_fits, predict_test_rows
from linreg_core.model_selection.folds import Folds
from linreg_core.results.fit import Fit
from linreg_core.spec.spec import Spec


@dataclass(frozen=True)
class PenaltyPath:
    """Standardized `coefficients`, with a row a penalty and a column a term. `chosen` is the fit's penalty."""

    coefficients: pd.DataFrame
    chosen: float


def compute_penalty_path(fit: Fit) -> PenaltyPath:
    """Return the slopes of a ridge or lasso fit over a range of penalties."""
    if fit.penalization is None:
        raise ModelError("This fit has no penalty, so it has no path. Fit it with the estimator Ridge() or Lasso().")
    penalties, slopes = fit.penalization.compute_path()
    names = fit.design_info.coefficient_names[int(fit.spec.intercept) :]
    return PenaltyPath(pd.DataFrame(slopes, penalties, names), fit.penalization.penalty)


def fit_rivals(fit: Fit, compared_specs: Collection[Spec]) -> dict[str, Fit]:
    """Return "Ridge" and "Lasso", tuned on the terms and rows of `fit`.

    One is omitted if it is among `compared_specs`, or if the rows are too few to tune it.
    """
    rivals = {}
    for estimator in (Ridge(), Lasso()):
        if (spec := replace(fit.spec, estimator=estimator, errors="classical", lags=None)) not in compared_specs:
            with suppress(ModelError):
                rivals[estimator.public_name] = fit.with_estimator(spec)
    return rivals


def predict_rivals_out_of_fold(
    rivals: Sequence[Fit], folds: Folds, progress: Callable[[float], object]
) -> list[Vector]:
    """Return each rival's prediction for each training row, with its penalty tuned again inside each fold."""

    def iterate_folds(rival_index: int) -> Iterator[int]:
        for fold in range(folds.count):
            progress((rival_index + fold / folds.count) / len(rivals))
            yield fold

    predictions = np.full((len(rivals), len(folds.labels)), np.nan)
    for index, rival in enumerate(rivals):
        for fold_fit, test in iterate_fold_fits(rival, folds, iterate_folds(index)):
            predictions[index, test] = predict_test_rows(fold_fit)
    return list(predictions)
