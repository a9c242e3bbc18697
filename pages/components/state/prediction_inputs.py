"""Converts between `Choices.prediction_inputs` and a `Point`. The Fit, Predict and Effects screens share them."""

from collections.abc import Mapping
from contextlib import suppress

import pandas as pd

import linreg_core as lr
from linreg_core.api import Point, Profiler, get_column_name

type StoredInputs = Mapping[str, float | str | None]


def get_input_key(profiler: Profiler, name: str) -> str:
    """Return the key of the input `name`. It starts with the type, so a value does not outlive a change of type."""
    info = profiler.fit.design_info
    if name in info.categories or name in info.answers:
        return get_level_key(name)
    if profiler.is_date(name):
        return f"{'date' if profiler.get_date_step(name) == 1 else 'datetime'} {name}"
    return get_number_key(name)


def get_level_key(name: str) -> str:
    return f"level {name}"


def get_number_key(name: str) -> str:
    return f"number {name}"


def read_point(profiler: Profiler, stored: StoredInputs) -> Point:
    """Return the stored value of each input, or its default if there is none that this model can take."""
    point = dict(profiler.default_point)
    for name in profiler.inputs:
        if (value := stored.get(get_input_key(profiler, name))) not in (None, ""):
            with suppress(lr.ModelError):  # a level that these training rows lack
                point[name] = profiler.encode_value(name, value)
    return point


def encode_inputs(profiler: Profiler, values: Mapping[str, float | None]) -> StoredInputs:
    """Return the entries that store `values` of the inputs. None stands for an input's default."""
    entries = {}
    for name, value in values.items():
        stored = None if value is None else profiler.decode_value(name, value)
        entries[get_input_key(profiler, name)] = stored.isoformat() if isinstance(stored, pd.Timestamp) else stored
    return entries


def find_weight_column(profiler: Profiler) -> str | None:
    """Return the column that a prediction interval needs besides the inputs, if there is one."""
    fit = profiler.fit
    name = None if fit.is_penalized or fit.spec.weights is None else get_column_name(fit.spec.weights)
    return name if name in profiler.other_columns else None


def read_absorbed_levels(profiler: Profiler, stored: StoredInputs) -> dict[str, str]:
    """Return the typed level of each absorbed column that is no input. It is empty if none is typed."""
    names = (name for name in profiler.fit.spec.absorb if name in profiler.other_columns)
    return {name: str(stored.get(get_level_key(name)) or "") for name in names}


def create_new_row(profiler: Profiler, point: Point, stored: StoredInputs) -> pd.DataFrame:
    """Return `point` and any stored weight as a row for `Fit.predict`."""
    new_row = profiler.create_new_rows(point)
    if name := find_weight_column(profiler):
        new_row[name] = pd.Series([stored.get(get_number_key(name))], dtype="float64")
    return new_row
