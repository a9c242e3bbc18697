"""Conditions that a row must meet to be used."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from linreg_core.arrays import Mask
from linreg_core.data.answers import Answers, get_answer_codes, get_column_answers
from linreg_core.data.attributes import get_level_codes, get_local_times
from linreg_core.data.lookup import find_name
from linreg_core.data.reader.formats.stored import widen_float32
from linreg_core.data.series import get_column, is_numeric, resolve_column_name, to_numbers
from linreg_core.errors import ModelError
from linreg_core.formatting import quote_text
from linreg_core.spec_value import ColumnValue, SavedForm

OPERATORS = {"=": "is", "!=": "is not", ">=": "is at least", "<=": "is at most", ">": "is above", "<": "is below"}

_ORDERINGS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


@dataclass(frozen=True)
class Filter(ColumnValue):
    """With = and !=, `value` may be a tuple of several. A row whose value is missing meets no condition."""

    operator: str
    value: Any

    public_name = "Filter"

    class Saved(SavedForm):
        column: str
        operator: str
        values: list[str | bool | int | float]

    def __post_init__(self) -> None:
        if self.operator not in OPERATORS:
            raise ModelError(f"A filter's operator is one of {' '.join(OPERATORS)}, not {self.operator!r}.")
        if isinstance(self.value, list | set):
            object.__setattr__(self, "value", tuple(self.value))
        if isinstance(self.value, tuple) and len(self.value) == 1:
            object.__setattr__(self, "value", self.value[0])
        if not self.values or (len(self.values) > 1 and self.operator in _ORDERINGS):
            raise ModelError(f"The filter on {quote_text(self.column)} needs one value to compare with.")

    def __str__(self) -> str:
        texts = [f"{value:.15g}" if isinstance(value, float | int) else quote_text(value) for value in self.values]
        return f"{quote_text(self.column)} {OPERATORS[self.operator]} {' or '.join(texts)}"

    @property
    def values(self) -> tuple[Any, ...]:
        return self.value if isinstance(self.value, tuple) else (self.value,)

    def to_saved(self) -> Saved:
        return self.Saved(self.column, self.operator, list(self.values))

    def match_rows(self, frame: pd.DataFrame) -> Mask:
        column = get_column(frame, self.column)
        cells, values = self._to_common_type(column)
        if self.operator in _ORDERINGS:
            return np.asarray(_ORDERINGS[self.operator](cells, values[0]))
        is_listed = pd.Series(cells).isin(values).to_numpy()
        return np.asarray((is_listed == (self.operator == "=")) & column.notna().to_numpy())

    def _to_common_type(self, column: pd.Series) -> tuple[Any, list[Any]]:
        """Return the column and the filter's values in one type. A date without a time is that whole local day."""
        answers = get_column_answers(column)
        try:
            if is_numeric(column):
                cells = to_numbers(column)
                cells = widen_float32(cells) if cells.dtype == np.float32 else cells
                return cells, [_parse_number(value, answers) for value in self.values]
            codes = get_level_codes(column)
            if codes is not None and all(_is_code(value, column) for value in self.values):
                return codes, list(map(_parse_number, self.values))
            if types.is_datetime64_any_dtype(column.dtype):
                dates = pd.to_datetime([str(value) for value in self.values], format="ISO8601")
                times = get_local_times(column)
                return (times.dt.normalize() if dates.is_normalized else times).to_numpy(), list(dates.to_numpy())
        except (TypeError, ValueError) as error:
            example = "a number such as 2.5" if is_numeric(column) else "a date such as 2024-01-31"
            example = " or ".join(map(quote_text, answers[::-1])) if answers else example
            raise ModelError(f"The filter that {self} needs {example}.") from error
        if self.operator in _ORDERINGS:
            raise ModelError(f"{quote_text(self.column)} holds text, which has no order. Filter it by its values.")
        text = column.astype("str")
        levels = set(text.dropna().unique())
        return text, [find_name(str(value), levels, ModelError, "value") for value in self.values]


def parse_filter(text: str, frame: pd.DataFrame) -> Filter:
    """Parse "price<10" or "region=North|South". A column's name may itself contain an operator."""
    matches = list(re.finditer(r"[<>!=]=|[<>=]", text))
    if not matches:
        raise ModelError(f'{quote_text(text)} is not a filter. Write one such as "price<10" or "region=North|South".')
    match = next((match for match in matches if text[: match.start()].strip() in frame.columns), matches[0])
    values = tuple(value.strip() for value in text[match.end() :].split("|"))
    return Filter(resolve_column_name(frame, text[: match.start()]), match[0].replace("==", "="), values)


def apply_filters(frame: pd.DataFrame, filters: Sequence[Filter]) -> Mask:
    """Mark the rows that meet all of `filters`."""
    is_matched = np.ones(len(frame), dtype=bool)
    for condition in filters:
        is_matched &= condition.match_rows(frame)
    return is_matched


def _parse_number(value: Any, answers: Answers | None = None) -> float:
    """Return `value` as a number. A whole number stays an int, so that a long ID keeps its digits."""
    text = str(get_answer_codes(answers).get(str(value).lower(), value))
    return int(text) if re.fullmatch(r"-?[0-9]{1,18}", text) else float(text)


def _is_code(value: Any, column: pd.Series) -> bool:
    """Return whether `value` is a number and not one of the labels of a labelled column."""
    return bool(re.fullmatch(r"-?[0-9]+(?:\.[0-9]*)?", str(value))) and str(value) not in column.cat.categories
