"""The order and the labels in which the levels of a column are shown."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from linreg_core.arrays import Indices
from linreg_core.data.answers import Answers, get_column_answers
from linreg_core.data.reader.tokens import MONTH, MONTH_PREFIXES
from linreg_core.data.series import encode_levels, format_level, get_column

_MONTHS = [re.compile(rf"(?=(?:{prefixes})){MONTH}") for prefixes in MONTH_PREFIXES]
# In English, German, French, Spanish, Portuguese, Italian and Dutch, as `MONTH_PREFIXES` is.
_WEEKDAYS = [
    re.compile(names)
    for names in (
        "mon?|mon(?:day|tag)|lun(?:di|es|ed[iì])|segunda(?:-feira)?|maandag",
        "tu|tues?|tuesday|di|dienstag|mar(?:di|tes|ted[iì])|terça(?:-feira)?|dinsdag",
        "we|weds?|wednesday|mi|mittwoch|mercredi|mi[eé]rcoles|mercoled[iì]|quarta(?:-feira)?|woensdag",
        "thu?|thurs?|thursday|do|donnerstag|jeudi|jueves|gioved[iì]|quinta(?:-feira)?|donderdag",
        "fri?|friday|freitag|vendredi|viernes|venerd[iì]|sexta(?:-feira)?|vrijdag",
        "sat?|saturday|samstag|samedi|s[aá]ba[dt]o|zaterdag",
        "sun?|sunday|so|sonntag|dimanche|domingo|domenica|zondag",
    )
]
_MAX_CALENDAR_LEVELS = 100  # allows several spellings of each month
_MIN_CALENDAR_SHARE = 0.75  # of the levels; the others, such as "Unknown", come last


@dataclass(frozen=True)
class OrderedLevels:
    """The levels of a column in display order.

    Attributes:
        indices: The index of each in the input of `order_levels`.
        names: The text that identifies each in a term's name and as a reference level.
        labels: The text that is shown for each. It differs from the name only in a yes/no column.
        sort_order: Indices into `names`, in sorted or declared order. The first is the default reference level.
    """

    indices: Indices
    names: tuple[str, ...]
    labels: tuple[str, ...]
    sort_order: tuple[int, ...]


def order_levels(levels: pd.Index, answers: Answers | None = None) -> OrderedLevels:
    """Sort the distinct `levels`. Months and weekdays take calendar order, unless a categorical declares an order."""
    indices = levels.argsort()
    names = [format_level(level) for level in levels[indices]]
    order = list(range(len(names)))
    is_declared = isinstance(levels, pd.CategoricalIndex) and (levels.ordered or names != sorted(names))
    if not is_declared and (positions := find_calendar_positions(names)):
        order.sort(key=positions.__getitem__)
    ordered_names = tuple(names[index] for index in order)
    label_by_name = dict(zip(("0", "1"), answers, strict=True)) if answers else {}
    labels = tuple(label_by_name.get(name, name) for name in ordered_names)
    return OrderedLevels(indices[order], ordered_names, labels, tuple(sorted(order, key=order.__getitem__)))


def find_calendar_positions(names: Sequence[str]) -> list[int] | None:
    """Return each name's position in the year or in the week from Monday, or None unless most are such names."""
    if len(names) > _MAX_CALENDAR_LEVELS:
        return None
    words = [name.strip().removesuffix(".").casefold() for name in names]
    for patterns in (_MONTHS, _WEEKDAYS):
        positions = [
            next((position for position, pattern in enumerate(patterns) if pattern.fullmatch(word)), len(patterns))
            for word in words
        ]
        if sum(position < len(patterns) for position in positions) >= _MIN_CALENDAR_SHARE * len(names):
            return positions
    return None


def list_level_labels(frame: pd.DataFrame, name: str) -> dict[str, str]:
    """Return the label of each level of the column `name`, by its value as a reference level, in display order."""
    levels = _order_column_levels(frame, name)
    return dict(zip(levels.names, levels.labels, strict=True))


def list_frequent_levels(column: pd.Series, limit: int) -> list[str]:
    """Return the `limit` most frequent values of a text column, in display order."""
    row_counts = column.value_counts().iloc[:limit]
    return list(order_levels(row_counts[row_counts > 0].index).names)


def get_default_reference(frame: pd.DataFrame, name: str) -> str:
    """Return the key of `list_level_labels` that is the reference if none is given, or "" for an empty column."""
    levels = _order_column_levels(frame, name)
    return levels.names[levels.sort_order[0]] if levels.names else ""


def _order_column_levels(frame: pd.DataFrame, name: str) -> OrderedLevels:
    column = get_column(frame, name)
    return order_levels(encode_levels(column).levels, get_column_answers(column))
