"""A first model for a table that the user has not yet described."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from linreg_core.arrays import Values
from linreg_core.data.attributes import get_schema
from linreg_core.data.series import describe_content, is_datetime, is_numeric, to_numbers
from linreg_core.errors import ModelError
from linreg_core.formatting import join_items, quote_text
from linreg_core.spec.identifiers import is_identifier
from linreg_core.spec.spec import Spec
from linreg_core.terms.categorical import MAX_LEVELS

_MAX_SUGGESTED_LEVELS = 20
_MIN_FILLED_FRACTION = 0.8  # of the fullest column that is not an ID


@dataclass(frozen=True)
class ColumnRoles:
    """The roles that a table's columns can take in a model. Each list is in the table's order."""

    numeric: list[str] = field(default_factory=list)
    dates: list[str] = field(default_factory=list)
    predictors: list[str] = field(default_factory=list)  # numbers, dates, and text with few enough levels
    responses: list[str] = field(default_factory=list)  # numbers, and labelled columns, which are fitted on codes
    many_levels: set[str] = field(default_factory=set)
    identifiers: set[str] = field(default_factory=set)
    constant: set[str] = field(default_factory=set)
    missing_counts: dict[str, int] = field(default_factory=dict)  # of every column; an infinite number is missing


def classify_columns(frame: pd.DataFrame) -> ColumnRoles:
    roles = ColumnRoles()
    labelled = {name for name, column in get_schema(frame).columns.items() if column.level_codes}
    for label, column in frame.items():
        name = str(label)
        values = to_numbers(column) if is_numeric(column) else None
        value_count = int(column.count() if values is None else np.count_nonzero(np.isfinite(values)))
        roles.missing_counts[name] = len(column) - value_count
        if not value_count:
            continue
        if values is None:
            _add_other_column(roles, name, column, value_count)
        else:
            _add_numeric_column(roles, name, values)
        if values is not None or (name in labelled and isinstance(column.dtype, pd.CategoricalDtype)):
            roles.responses.append(name)
    return roles


def guess_model(frame: pd.DataFrame, roles: ColumnRoles) -> Spec:
    """Regress the last well-filled numeric column on the first. IDs and constants serve only if nothing else can."""
    names, identifiers = roles.numeric, roles.identifiers
    if len(names) < 2:
        others = [name for name in roles.predictors if name not in names and name not in roles.many_levels]
        responses = [name for name in names if name not in identifiers] or roles.responses[::-1]
        if responses and (others := [name for name in others if name != responses[0]]):
            return Spec(responses[0], (others[0],))
        raise ModelError(_describe_too_few_columns(frame, names))
    value_counts = {name: len(frame) - roles.missing_counts[name] for name in names}
    min_count = _MIN_FILLED_FRACTION * max((value_counts[name] for name in names if name not in identifiers), default=0)

    def count_shortfall(name: str) -> float:
        return float(max(min_count - value_counts[name], 0))

    def rank_column(name: str) -> tuple[bool, float, bool]:
        return name in roles.constant, count_shortfall(name), name in identifiers

    # With one informative column, skipping the last would only make it the predictor.
    has_choice = len(set(names) - identifiers - roles.constant) > 1
    response = min(reversed(names), key=rank_column if has_choice else count_shortfall)
    return Spec(response, (min((name for name in names if name != response), key=rank_column),))


def _add_numeric_column(roles: ColumnRoles, name: str, values: Values) -> None:
    roles.numeric.append(name)
    roles.predictors.append(name)
    if is_identifier(name, values):
        roles.identifiers.add(name)
    if np.fmin.reduce(values) == np.fmax.reduce(values):
        roles.constant.add(name)


def _add_other_column(roles: ColumnRoles, name: str, column: pd.Series, value_count: int) -> None:
    if is_datetime(column):
        roles.dates.append(name)
        roles.predictors.append(name)
    elif column.iloc[: 2 * MAX_LEVELS].nunique() <= MAX_LEVELS and (level_count := column.nunique()) <= MAX_LEVELS:
        roles.predictors.append(name)
        if level_count > _MAX_SUGGESTED_LEVELS or 2 * level_count > value_count:
            roles.many_levels.add(name)


def _describe_too_few_columns(frame: pd.DataFrame, numeric: list[str]) -> str:
    cause = f"only {quote_text(numeric[0])} will do" if numeric else "this table has no numbers"
    others = [name for name in frame.columns if name not in numeric and frame[name].notna().any()]
    if others:
        contents = [f"{quote_text(name)} holds {describe_content(frame[name])}" for name in others[:2]]
        remedy = f"{join_items(contents)}. If those are numbers, change their type."
    else:
        remedy = "Add a column, with commas or tabs between the cells."
    return f"A regression needs two columns of numbers, or one and a date or category, and {cause}. {remedy}"
