"""Gives new rows the computed columns that a prediction reads."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from linreg_core.computed.columns import Definition, add_computed_columns, get_source_columns, list_inputs
from linreg_core.data.answers import get_answer_codes, get_column_answers
from linreg_core.data.lookup import normalize_name
from linreg_core.data.series import (
    Frame,
    get_column,
    is_datetime,
    is_numeric,
    resolve_column_name,
    to_dates,
    to_days,
    to_pandas_frame,
)
from linreg_core.errors import ModelError
from linreg_core.formatting import quote_items, quote_text
from linreg_core.spec.spec import Spec


def to_new_frame(new_rows: Frame | Mapping[str, Any]) -> pd.DataFrame:
    if (frame := to_pandas_frame(new_rows)) is not None:
        return frame
    try:
        is_one_row = isinstance(new_rows, Mapping) and all(np.ndim(value) == 0 for value in new_rows.values())
        return pd.DataFrame([new_rows] if is_one_row else new_rows)
    except (TypeError, ValueError) as error:
        raise ModelError(
            "The new rows must be a DataFrame, or a dict with equally many values for each predictor."
        ) from error


def add_new_computed_columns(frame: pd.DataFrame, spec: Spec, training_frame: pd.DataFrame) -> pd.DataFrame:
    """Return `frame` with each computed predictor, and with a computed weight if `frame` has its inputs.

    A column is computed if `frame` has its inputs. Otherwise `frame` may give the column's own values.
    """
    if not (definitions := spec.select_definitions(spec.prediction_columns)):
        return frame
    computable, keys = list_computable(definitions, list(frame.columns)), set(map(normalize_name, frame.columns))
    for name in spec.predictors:
        if name in dict(definitions) and name not in dict(computable) and normalize_name(name) not in keys:
            absent = [item for item in get_source_columns(definitions, [name]) if normalize_name(item) not in keys]
            raise ModelError(
                f"{quote_text(name)} is computed from {quote_items(absent)}, which the new rows lack. "
                f"Add that, or give {quote_text(name)} itself."
            )
    computed_keys = {normalize_name(name) for name, _ in computable}
    frame = frame.drop(columns=[name for name in frame.columns if normalize_name(name) in computed_keys])
    for name in get_source_columns(computable, dict(computable)):
        converted = _convert_input(get_column(frame, name), get_column(training_frame, name))
        frame[resolve_column_name(frame, name)] = converted
    return add_computed_columns(frame, computable)


def list_computable(definitions: Sequence[Definition], columns: Sequence[str]) -> list[Definition]:
    """Return the `definitions` whose inputs are all among `columns`, or are computable themselves."""
    keys, computable = set(map(normalize_name, columns)), []
    for name, formula in definitions:
        if keys.issuperset(map(normalize_name, list_inputs(formula))):
            keys.add(normalize_name(name))
            computable.append((name, formula))
    return computable


def decode_answers(column: pd.Series, answer_codes: Mapping[str, int]) -> pd.Series:
    """Return a text column of yes/no words as 1 and 0, and any other column as it is."""
    if isinstance(column.dtype, pd.StringDtype) and column.dropna().str.lower().isin(answer_codes).all():
        return column.str.lower().map(answer_codes).astype(np.float64)
    return column


def _convert_input(column: pd.Series, training_column: pd.Series) -> pd.Series:
    """Return `column` in the type that the formula had in training, where typed values or empty cells hide that."""
    if is_datetime(training_column):
        return column if is_datetime(column) else pd.Series(to_dates(to_days(column)), column.index)
    if is_numeric(training_column):
        if isinstance(column.dtype, pd.StringDtype):  # finding the words is a pass over the training rows
            column = decode_answers(column, get_answer_codes(get_column_answers(training_column)))
        numbers = pd.to_numeric(column, errors="coerce") if isinstance(column.dtype, pd.StringDtype) else column
        return numbers if numbers.count() == column.count() else column
    return column.astype("str") if column.isna().all() else column
