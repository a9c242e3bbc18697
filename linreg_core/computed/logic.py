"""Comparisons, three-valued logic, and the operations that choose a value: `if`, `recode` and `bin`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from itertools import pairwise

import numpy as np
import pandas as pd

from linreg_core.arrays import Indices, Mask, Values
from linreg_core.computed.tokens import FormulaError
from linreg_core.computed.values import Dates, Numbers, Operand, Texts, Value
from linreg_core.data.lookup import normalize_name
from linreg_core.data.series import format_level
from linreg_core.formatting import quote_items, quote_text


def compare_order(comparison: np.ufunc, left: Operand, right: Operand) -> Numbers:
    if not any(_has_order(operand.value) or operand.is_empty for operand in (left, right)):
        try:
            left = replace(left, value=left.to_dates())
        except FormulaError:
            raise FormulaError("Text has no order. Compare it with = or !=, or recode() it.", left.span) from None
    return _create_condition(comparison(*_to_comparable(left, right)), left, right)


def compare_equal(left: Operand, right: Operand) -> Numbers:
    """Text is equal whatever its letter case and spacing."""
    return _create_condition(_match_rows(left, right, normalize_name), left, right)


def compare_exact(left: Operand, right: Operand) -> Numbers:
    return _create_condition(_match_rows(left, right, str), left, right)


def compare_unequal(left: Operand, right: Operand) -> Numbers:
    return Numbers(1 - compare_equal(left, right).array)


def negate_condition(condition: Operand) -> Numbers:
    return _create_condition(condition.to_numbers() == 0, condition)


def combine_conditions(decisive: bool, *conditions: Operand) -> Numbers:
    """Return `decisive` where any condition has that truth value, even if another is missing: `or` if it is true."""
    arrays = [condition.to_numbers() for condition in conditions]
    is_decided = reduce(np.logical_or, (np.abs(array) > 0 if decisive else array == 0 for array in arrays))
    is_missing = reduce(np.logical_or, map(np.isnan, arrays))
    return Numbers(np.where(is_missing & ~is_decided, np.nan, is_decided == decisive))


def choose_branch(condition: Operand, if_true: Operand, if_false: Operand) -> Value:
    numbers = condition.to_numbers()
    return _select_values([numbers == 0, ~np.isnan(numbers)], [if_false, if_true])


def recode_values(source: Operand, *arguments: Operand) -> Value:
    """`arguments` are pairs of an old and a new value, then optionally the new value of all others."""
    old_values, new_values = arguments[:-1:2], list(arguments[1::2])
    seen = set()
    for old in old_values:
        if (key := tuple(old.value.levels if isinstance(old.value, Texts) else old.value.array)) in seen:
            raise FormulaError("This old value is listed twice. List each once.", old.span)
        seen.add(key)
    # An exact spelling takes precedence, so that "AA" and "aa" can be recoded apart.
    masks = [source.is_missing if old.is_empty else _match_rows(source, old, str) for old in old_values]
    if isinstance(source.value, Texts):
        is_unmatched = ~reduce(np.logical_or, masks)
        masks = [
            mask | (is_unmatched & _match_rows(source, old, normalize_name))
            for mask, old in zip(masks, old_values, strict=True)
        ]
    if len(arguments) % 2:
        new_values.append(arguments[-1])
    elif all(type(new.value) is type(source.value) or _is_missing_literal(new) for new in new_values):
        new_values.append(source)
    result = _select_values([*masks, ~source.is_missing][: len(new_values)], new_values)
    if isinstance(result, Texts) and all(_is_text_literal(new) or _is_missing_literal(new) for new in new_values):
        return replace(result, is_ordered=True, is_exhaustive=True)
    return result


def bin_values(source: Operand, *arguments: Operand) -> Texts:
    """`arguments` are ascending cut points, optionally with a label before, between and after them.

    A value that equals a cut point is in the upper bin.
    """
    has_labels = _is_text_literal(arguments[0]) and not is_date(arguments[0])
    cuts = arguments[1::2] if has_labels else arguments
    if has_labels and not (cuts and len(arguments) % 2):
        raise FormulaError(
            'Labels and cut points alternate, with a label last: bin([age], "child", 18, "adult").', arguments[-1].span
        )
    are_dates = isinstance(source.value, Dates) or is_date(cuts[0])
    array, *bounds = (item.to_dates().array if are_dates else item.to_numbers() for item in (source, *cuts))
    for index, cut in enumerate(cuts):
        if cut.is_empty or (index and bounds[index] <= bounds[index - 1]):
            raise FormulaError("Each cut point must be above the one before. List them in ascending order.", cut.span)
    points = np.concatenate(bounds)
    labels = _read_labels(arguments[::2]) if has_labels else _create_labels(points, are_dates)
    codes = np.where(np.isnan(array), -1, np.searchsorted(points, array, side="right"))
    return Texts(codes, labels, is_ordered=True, is_exhaustive=True)


def _create_condition(is_true: Mask, *operands: Operand) -> Numbers:
    return Numbers(np.where(reduce(np.logical_or, (operand.is_missing for operand in operands)), np.nan, is_true))


def _has_order(value: Value) -> bool:
    return not isinstance(value, Texts) or value.numbers is not None


def _is_text_literal(operand: Operand) -> bool:
    return isinstance(operand.value, Texts) and operand.value.is_literal


def _is_missing_literal(operand: Operand) -> bool:
    return isinstance(operand.value, Numbers) and operand.value.is_literal and operand.is_empty


def is_date(operand: Operand) -> bool:
    try:
        operand.to_dates()
    except FormulaError:
        return False
    return not operand.is_empty


def _to_comparable(left: Operand, right: Operand) -> tuple[Values, Values]:
    """Return both as dates if either is one, and else as numbers. A date without a time is that whole day."""
    if left.is_empty or right.is_empty:
        return np.full(len(left.value.array), np.nan), np.full(len(right.value.array), np.nan)
    if isinstance(left.value, Dates) or isinstance(right.value, Dates):
        first, second = left.to_dates(), right.to_dates()
        unit = "datetime64[D]" if first.is_whole_day or second.is_whole_day else first.array.dtype
        return first.array.astype(unit, copy=False), second.array.astype(unit, copy=False)
    answers = next((item.value.answers for item in (left, right) if isinstance(item.value, Numbers)), None)
    return left.to_numbers(answers), right.to_numbers(answers)


def _match_rows(left: Operand, right: Operand, get_key: Callable[[str], str]) -> Mask:
    """Mark the rows where both are present and equal. Texts are compared by `get_key`."""
    if not (isinstance(left.value, Texts) and isinstance(right.value, Texts)):
        return np.asarray(np.equal(*_to_comparable(left, right)))
    for texts, other in ((left.value, right), (right.value, left)):
        if texts.is_exhaustive and _is_text_literal(other):
            literal = other.to_texts().levels[0]
            if normalize_name(literal) not in map(normalize_name, texts.levels):
                reason = f"{quote_text(literal)} never occurs here. Use one of {quote_items(texts.levels, 12)}."
                raise FormulaError(reason, other.span)
    codes: dict[str, int] = {}
    first, second = (
        texts.map_levels([codes.setdefault(get_key(level), len(codes)) for level in texts.levels], missing, np.intp)
        for texts, missing in ((left.value, -1), (right.value, -2))
    )
    return np.asarray(first == second)


def _select_values(masks: Sequence[Mask], choices: Sequence[Operand]) -> Value:
    """Return for each row the choice of the first mask that is true, or missing if none is."""
    types = {type(choice.value) for choice in choices if not choice.is_empty}
    types = types or {type(choice.value) for choice in choices if not _is_missing_literal(choice)}
    if Dates in types:
        return Dates(_select_arrays(masks, [choice.to_dates().array for choice in choices], np.datetime64("NaT", "us")))
    if types != {Texts}:
        return Numbers(_select_arrays(masks, [choice.to_numbers() for choice in choices], np.nan))
    branches = [choice.to_texts() for choice in choices]
    codes: dict[str, int] = {}
    arrays: list[Indices] = [
        texts.map_levels([codes.setdefault(level, len(codes)) for level in texts.levels], -1, np.intp)
        for texts in branches
    ]
    variables = [texts for texts in branches if not texts.is_literal and len(texts.levels)]
    is_ordered = bool(variables) and all(texts.is_ordered for texts in variables)
    return Texts(_select_arrays(masks, arrays, -1), list(codes), is_ordered)


def _select_arrays(masks: Sequence[Mask], arrays: Sequence[Values], missing: float | np.datetime64) -> Values:
    result = np.asarray(missing)
    for mask, array in zip(reversed(masks), reversed(arrays), strict=True):
        result = np.where(mask, array, result)
    return result


def _read_labels(operands: Sequence[Operand]) -> list[str]:
    labels: list[str] = []
    for operand in operands:
        if not _is_text_literal(operand) or (label := operand.to_texts().levels[0]) in labels:
            raise FormulaError("Each bin needs a label of its own, in quotes.", operand.span)
        labels.append(label)
    return labels


def _create_labels(points: Values, are_dates: bool) -> list[str]:
    names = [format_level(point) for point in pd.Index(points)]
    below, above = ("before", "and later") if are_dates else ("under", "and over")
    inner_labels = (f"{low} to {below} {high}" for low, high in pairwise(names))
    return [f"{below} {names[0]}", *inner_labels, f"{names[-1]} {above}"]
