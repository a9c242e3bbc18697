"""Fits a model to a frame in memory."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import pandas as pd

from linreg_core.data.series import Frame, require_frame
from linreg_core.design.model_data import learn_model_data, select_model_data
from linreg_core.design.model_frame import read_model_frame
from linreg_core.design.rows import RowSelection
from linreg_core.errors import ModelError
from linreg_core.results.fit import Fit
from linreg_core.spec.spec import Spec, create_spec
from linreg_core.terms.base import TermLike

_FITS_WITH_EXCLUDED = WeakKeyDictionary[Fit, Fit | None]()


def fit(frame: Frame, y: TermLike, x: TermLike | Iterable[TermLike], **options: Any) -> Fit:
    """Regress `y` on the terms `x`. `options` are the other fields of `Spec`, which docs/api.md describes."""
    return fit_spec(frame, create_spec(y, x, **options))


def fit_spec(frame: Frame, spec: Spec) -> Fit:
    """Return what `fit` does, with the choices as one value."""
    return Fit.from_data(select_model_data(read_model_frame(require_frame(frame), spec)))


def try_fit_all_rows(frame: pd.DataFrame, spec: Spec) -> Fit | None:
    """Fit every row of `frame`, all known to be usable, with classical errors. Return None if they are too few."""
    model_frame = read_model_frame(frame, spec.for_refit()).for_refit()
    try:
        return Fit.from_data(learn_model_data(model_frame, RowSelection.from_count(len(frame))))
    except ModelError:
        return None


def refit_with_excluded(result: Fit) -> Fit | None:
    """Return the fit with every excluded row restored, or None if those rows prevent one. It is cached per fit."""
    if result not in _FITS_WITH_EXCLUDED:
        try:
            _FITS_WITH_EXCLUDED[result] = fit_spec(result.frame, replace(result.spec, exclude=()))
        except ModelError:
            _FITS_WITH_EXCLUDED[result] = None
    return _FITS_WITH_EXCLUDED[result]
