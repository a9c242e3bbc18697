"""The fixed list of operators and functions, with the arithmetic and the parts of a date."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np
import pandas as pd

from linreg_core.arrays import Vector
from linreg_core.computed import logic
from linreg_core.computed.values import DATE_DTYPE, Dates, Numbers, Operand, Texts, Value, create_numbers

_DAY = np.timedelta64(86_400_000_000, "us")
_DATE_RANGE = np.array(["0001-01-01", "9999-12-31T23:59:59"], DATE_DTYPE)
_MAX_DAY_COUNT = 4_000_000  # more than `_DATE_RANGE` spans, and too few to overflow
# Those of `calendar` follow the locale.
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


@dataclass(frozen=True)
class Operation:
    """`apply` takes one `Operand` for each argument.

    Attributes:
        example: A valid call, for error messages.
        argument_count: The number of arguments, or their minimum if it `is_variadic`.
        literal_arguments: The arguments that must be literals.
        has_min_count: It takes the keyword `min_count`.
    """

    apply: Callable[..., Value]
    example: str = ""
    argument_count: int = 1
    is_variadic: bool = False
    literal_arguments: slice = slice(0)
    has_min_count: bool = False


def _apply_ufunc(ufunc: np.ufunc, *operands: Operand) -> Numbers:
    return create_numbers(ufunc(*(operand.to_numbers() for operand in operands)))


def _reduce_items(ufunc: np.ufunc, *items: Operand) -> Numbers:
    return Numbers(reduce(ufunc, (item.to_numbers() for item in items)))


def _compute_power(base: Operand, exponent: Operand) -> Numbers:
    bases, exponents = base.to_numbers(), exponent.to_numbers()
    if len(exponents) == 1 and abs(exponents[0]) > 0:
        return create_numbers(bases ** float(exponents[0]))
    # IEEE 754 defines NaN^0 and 1^NaN as 1.
    return create_numbers(np.where(np.isnan(bases) | np.isnan(exponents), np.nan, bases**exponents))


def _add_values(left: Operand, right: Operand) -> Value:
    for dates, days in ((left, right), (right, left)):
        if isinstance(dates.value, Dates):
            return _shift_dates(dates.value, days.to_numbers())
    return _apply_ufunc(np.add, left, right)


def _subtract_values(left: Operand, right: Operand) -> Value:
    """The difference of two dates is in days."""
    if isinstance(left.value, Dates) and isinstance(right.value, Numbers):
        return _shift_dates(left.value, -right.value.array)
    if isinstance(left.value, Dates) or isinstance(right.value, Dates) or logic.is_date(left):
        return Numbers((left.to_dates().array - right.to_dates().array) / _DAY)
    return _apply_ufunc(np.subtract, left, right)


def _shift_dates(dates: Dates, days: Vector) -> Dates:
    shifted = dates.array + np.where(np.abs(days) < _MAX_DAY_COUNT, days, np.nan) * _DAY
    is_in_range = (shifted >= _DATE_RANGE[0]) & (shifted <= _DATE_RANGE[1])
    return Dates(np.where(is_in_range, shifted, np.datetime64("NaT", "us")))


def _combine_items(is_mean: bool, *items: Operand, min_count: int | None = None) -> Numbers:
    """Return the sum or mean of the items that a row has, or missing if they are fewer than `min_count`, or all."""
    arrays = [item.to_numbers() for item in items]
    if min_count is None:
        total = reduce(np.add, arrays)
        return create_numbers(total / len(arrays) if is_mean else total)
    total = reduce(np.add, (np.where(np.isnan(array), 0, array) for array in arrays))
    counts = len(arrays) - reduce(np.add, map(np.isnan, arrays), np.zeros(1, np.int16))
    return create_numbers(np.where(counts >= min_count, total / counts if is_mean else total, np.nan))


def _get_date_part(part: str, dates: Operand) -> Numbers:
    return Numbers(getattr(pd.DatetimeIndex(dates.to_dates().array), part).to_numpy(np.float64, copy=True))


def _get_named_date_part(part: str, first_number: int, names: Sequence[str], dates: Operand) -> Texts:
    """`first_number` is the number that pandas gives to `names[0]`. In a formula that is always 1."""
    numbers = _get_date_part(part, dates).array + (1 - first_number)
    codes = np.where(np.isnan(numbers), 0, numbers).astype(np.intp) - 1
    return Texts(codes, names, is_ordered=True, is_exhaustive=True, numbers=numbers)


OPERATORS = {
    "+": Operation(_add_values),
    "-": Operation(_subtract_values),
    "*": Operation(partial(_apply_ufunc, np.multiply)),
    "/": Operation(partial(_apply_ufunc, np.divide)),
    "^": Operation(_compute_power),
    "negative": Operation(partial(_apply_ufunc, np.negative)),
    "=": Operation(logic.compare_equal),
    "!=": Operation(logic.compare_unequal),
    "<": Operation(partial(logic.compare_order, np.less)),
    "<=": Operation(partial(logic.compare_order, np.less_equal)),
    ">": Operation(partial(logic.compare_order, np.greater)),
    ">=": Operation(partial(logic.compare_order, np.greater_equal)),
}

FUNCTIONS = {
    **{
        name: Operation(partial(_apply_ufunc, getattr(np, name)), f"{name}([a])")
        for name in ("log", "log10", "log2", "log1p", "exp", "sqrt", "abs", "floor")
    },
    "mod": Operation(partial(_apply_ufunc, np.mod), "mod([a], 2)", 2),
    "min": Operation(partial(_reduce_items, np.minimum), "min([a], [b])", 2, is_variadic=True),
    "max": Operation(partial(_reduce_items, np.maximum), "max([a], [b])", 2, is_variadic=True),
    "mean": Operation(partial(_combine_items, True), "mean([a], [b], [c])", 2, is_variadic=True, has_min_count=True),
    "sum": Operation(partial(_combine_items, False), "sum([a], [b], [c])", 2, is_variadic=True, has_min_count=True),
    "if": Operation(logic.choose_branch, 'if([a] > 0, "gain", "loss")', 3),
    "and": Operation(partial(logic.combine_conditions, False), "[a] > 0 and [b] > 0", 2, is_variadic=True),
    "or": Operation(partial(logic.combine_conditions, True), "[a] > 0 or [b] > 0", 2, is_variadic=True),
    "not": Operation(logic.negate_condition, "not([a] > 0)"),
    "exact": Operation(logic.compare_exact, 'exact([a], "Aa")', 2),
    "is_missing": Operation(lambda operand: create_numbers(operand.is_missing), "is_missing([a])"),
    "recode": Operation(
        logic.recode_values, 'recode([a], 1, "low", 2, "high")', 3, is_variadic=True, literal_arguments=slice(1, -1, 2)
    ),
    "bin": Operation(logic.bin_values, "bin([age], 18, 65)", 2, is_variadic=True, literal_arguments=slice(1, None)),
    **{name: Operation(partial(_get_date_part, name), f"{name}([date])") for name in ("year", "day", "hour")},
    "quarter": Operation(partial(_get_named_date_part, "quarter", 1, ("Q1", "Q2", "Q3", "Q4")), "quarter([date])"),
    "month": Operation(partial(_get_named_date_part, "month", 1, _MONTHS), "month([date])"),
    "weekday": Operation(partial(_get_named_date_part, "day_of_week", 0, _WEEKDAYS), "weekday([date])"),
}

OPERATIONS = OPERATORS | FUNCTIONS
