"""The three types of value in a formula, and their conversions from columns, to columns and to each other.

An array has shape (n,), or (1,) for a constant, which NumPy broadcasts. No function writes to an operand's array.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from linreg_core.arrays import Indices, Mask, Values, Vector
from linreg_core.computed.tokens import FormulaError, Span
from linreg_core.data.answers import Answers, get_answer_codes, get_column_answers
from linreg_core.data.attributes import get_level_codes, get_local_times
from linreg_core.data.reader.formats.stored import widen_float32
from linreg_core.data.series import encode_levels, format_level, is_datetime, is_numeric, to_numbers
from linreg_core.formatting import quote_text

DATE_DTYPE = np.dtype("datetime64[us]")

_ISO_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[ T][0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]{1,6})?)?)?"


@dataclass(frozen=True)
class Numbers:
    """Finite numbers, with NaN for missing. A condition is 1 or 0. A yes/no column has `answers`."""

    array: Vector
    answers: Answers | None = None
    is_literal: bool = False


@dataclass(frozen=True)
class Dates:
    """Wall-clock times of `DATE_DTYPE`, with NaT for missing. A literal that has no time `is_whole_day`."""

    array: Values
    is_whole_day: bool = False


@dataclass(frozen=True)
class Texts:
    """`array` has each row's index in `levels`, or -1 for missing.

    Attributes:
        is_ordered: The order of `levels` is declared, and is kept.
        is_exhaustive: The operation fixes `levels`, so no data can give another.
        is_literal: It is one text in quotes.
        numbers: The number of each row, where the levels are labels of numbers, as those of months or of SPSS are.
    """

    array: Indices
    levels: Sequence[str]
    is_ordered: bool = False
    is_exhaustive: bool = False
    is_literal: bool = False
    numbers: Vector | None = None

    def map_levels(self, by_level: Sequence[object] | Values, missing: object, dtype: object) -> Values:
        """Return the element of `by_level` for each row, or `missing`."""
        table: Values = np.append(np.asarray(by_level, dtype), np.asarray(missing, dtype))  # type: ignore[call-overload]
        return table[self.array]


type Value = Numbers | Dates | Texts


@dataclass(frozen=True)
class Operand:
    """A value, and the part of the formula that gave it, at which a type error points."""

    value: Value
    span: Span

    @property
    def is_missing(self) -> Mask:
        return self.value.array < 0 if isinstance(self.value, Texts) else np.isnan(self.value.array)

    @property
    def is_empty(self) -> bool:
        """With no value at all it converts to any type, since an empty column of new rows has an arbitrary one."""
        return bool(self.is_missing.all())

    def to_numbers(self, answers: Answers | None = None) -> Vector:
        """A literal yes or no, or one of `answers`, is 1 or 0."""
        value = self.value
        if isinstance(value, Numbers):
            return value.array
        if isinstance(value, Texts):
            if value.numbers is not None:
                return value.numbers
            if value.is_literal and (code := get_answer_codes(answers).get(value.levels[0].lower())) is not None:
                return np.array([float(code)])
        if self.is_empty:
            return np.full(len(value.array), np.nan)
        if isinstance(value, Dates):
            raise self._create_type_error("a number", "Subtract another date for days, or take a part such as year().")
        if value.is_literal:
            raise self._create_type_error("a number", "Write a number without quotes, and a column in [brackets].")
        raise self._create_type_error("a number", "Use recode() to give its values numbers, or change its type.")

    def to_dates(self) -> Dates:
        """Text converts if all of it is in ISO order."""
        value = self.value
        if isinstance(value, Dates):
            return value
        if self.is_empty:
            return Dates(np.full(len(value.array), "NaT", DATE_DTYPE))
        if isinstance(value, Texts):
            levels = pd.Series(value.levels, dtype="str").str.strip()
            dates = pd.to_datetime(levels.where(levels.str.fullmatch(_ISO_DATE)), format="ISO8601", errors="coerce")
            array = value.map_levels(dates.to_numpy(), "NaT", DATE_DTYPE)
            if np.array_equal(np.isnat(array), self.is_missing):
                return Dates(array, is_whole_day=value.is_literal and ":" not in value.levels[0])
        raise self._create_type_error("a date", 'Use a column of dates, or a date in quotes such as "2024-01-31".')

    def to_texts(self) -> Texts:
        if isinstance(self.value, Texts):
            return self.value
        if self.is_empty:
            return Texts(np.full(len(self.value.array), -1), ())
        raise self._create_type_error("text", "Use the same type on both sides, with text in quotes.")

    def _create_type_error(self, expected: str, remedy: str) -> FormulaError:
        actual = {Numbers: "a number", Dates: "a date", Texts: "text"}[type(self.value)]
        source = quote_text(str(self.span).strip("\"'"))
        return FormulaError(f"{source} is {actual}, but {expected} is needed here. {remedy}", self.span)


def create_literal(literal: float | str) -> Value:
    if isinstance(literal, str):
        return Texts(np.zeros(1, np.intp), (literal,), is_literal=True)
    return Numbers(np.array([literal]), is_literal=True)


def create_numbers(array: Values) -> Numbers:
    """Return `array` as floats, with NaN for each infinite value."""
    is_infinite = np.isinf(array)
    return Numbers(np.where(is_infinite, np.nan, array) if is_infinite.any() else array.astype(np.float64, copy=False))


def read_column(column: pd.Series) -> Value:
    if is_numeric(column):
        array = to_numbers(column)
        array = widen_float32(array) if array.dtype == np.float32 else array
        return Numbers(create_numbers(array).array, get_column_answers(column))
    if is_datetime(column):
        times = get_local_times(pd.to_datetime(column) if column.dtype == object else column)
        return Dates(times.to_numpy(DATE_DTYPE, na_value=np.datetime64("NaT", "us")))
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = [format_level(level) for level in column.cat.categories]
        is_ordered = bool(column.cat.ordered) or levels != sorted(levels)
        has_numbers = column.cat.categories.dtype.kind in "fiub"
        numbers = create_numbers(column.astype(np.float64).to_numpy()).array if has_numbers else get_level_codes(column)
        return Texts(np.asarray(column.cat.codes, np.intp), levels, is_ordered, numbers=numbers)
    coded = encode_levels(column)
    return Texts(coded.codes, coded.levels.tolist())


def to_column_array(value: Value, row_count: int) -> Values | pd.Categorical:
    """Return the `row_count` cells of a column, in memory of their own. Text with no declared order is sorted."""
    array: Values = np.broadcast_to(value.array, row_count)
    if not isinstance(value, Texts):
        is_own = value.array.flags.owndata and len(value.array) == row_count
        return value.array if is_own else array.copy()
    levels = pd.Index(list(value.levels), dtype="str")
    cells = pd.Categorical.from_codes(array, levels, value.is_ordered, validate=False)
    return cells if value.is_ordered else cells.reorder_categories(cells.categories.sort_values())
