"""The points of a very small plot of the response against each candidate."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from linreg_core.arrays import Vector
from linreg_core.data.series import encode_levels, is_datetime, is_numeric, to_days, to_numbers
from linreg_core.model_selection.search.candidates import ModelFields, read_terms, split_model_fields
from linreg_core.model_selection.search.screening import get_training_rows, sample_indices
from linreg_core.terms.numeric import apply_transform

_POINT_COUNT = 150
_JITTER = 0.25  # of the distance between two levels


def build_thumbnails(frame: pd.DataFrame, model: ModelFields, names: Sequence[str]) -> dict[str, list[int]]:
    """Return, by column, x and y in turn for a sample of the training rows, each scaled to run from 0 to 100.

    The levels of a category are in the order of their mean response.
    """
    base = read_terms(frame, split_model_fields(model)[0], ())
    rows = sample_indices(get_training_rows(base), _POINT_COUNT)
    y = _scale_to_percent(apply_transform(base.numbers[base.spec.y][rows], base.spec.transform).astype(np.float64))
    thumbnails = {}
    for name in names:
        x = _read_positions(base.frame[name].iloc[rows], y)
        is_present = np.isfinite(x)
        points = np.column_stack([_scale_to_percent(x[is_present]), y[is_present]])
        thumbnails[name] = points.round().astype(int).ravel().tolist()
    return thumbnails


def _read_positions(column: pd.Series, y: Vector) -> Vector:
    if is_datetime(column) or is_numeric(column):
        return (to_days(column) if is_datetime(column) else to_numbers(column)).astype(np.float64)
    codes = encode_levels(column).codes
    positions = pd.Series(y).groupby(codes).transform("mean").where(codes >= 0).rank(method="dense").to_numpy()
    return np.asarray(positions + np.random.default_rng(0).uniform(-_JITTER, _JITTER, len(y)))


def _scale_to_percent(values: Vector) -> Vector:
    halves = values / 2  # so that the range cannot overflow
    if not len(values) or not (span := np.ptp(halves)):
        return np.full(len(values), 50.0)
    return np.asarray((halves - halves.min()) / span * 100)
