"""A column whose distinct values are levels, coded as indicators against a reference level."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from linreg_core.arrays import Indices, Selector, Values
from linreg_core.data.answers import Answers
from linreg_core.data.levels import order_levels
from linreg_core.data.lookup import find_name, normalize_name
from linreg_core.data.series import CodedColumn, format_level
from linreg_core.errors import ModelError
from linreg_core.formatting import quote_text
from linreg_core.linalg.basis import IndicatorBasis
from linreg_core.spec_value import SavedForm, format_call
from linreg_core.terms.base import Encoder, Variable

MAX_LEVELS = 1_500


@dataclass(frozen=True)
class LevelCounts:
    """Of some rows: the row count of each level, truncated past the limit, and how many levels there were."""

    levels: pd.Index
    row_counts: Values
    level_count: int
    answers: Answers | None
    missing_count: int = 0


@dataclass(frozen=True)
class Pooling:
    """The levels that `terms/pooling` added to a category. A code is None if the training rows gave no such level.

    rare_names: the real levels that the level `pooled_code` stands for.
    missing_count: the training rows without a value. They have `missing_level_code`, or else are pooled.
    """

    rare_names: tuple[str, ...] = ()
    missing_count: int = 0
    pooled_code: int | None = None
    missing_level_code: int | None = None


_NO_POOLING = Pooling()


@dataclass(frozen=True)
class Category(Variable):
    """A `reference` of None takes the first level in sorted or declared order."""

    reference: Hashable | None = None

    is_categorical = True

    class Saved(SavedForm):
        category: str
        reference: str | None = None

    def __str__(self) -> str:
        return str(self.column)

    def relax_for_refit(self) -> Category:
        return replace(self, reference=None)

    def summarize_rows(self, column: CodedColumn, rows: Selector) -> LevelCounts:
        row_counts = np.bincount(column.codes[rows], minlength=len(column.levels))
        present = np.flatnonzero(row_counts)
        retained = present[: 2 * MAX_LEVELS]
        return LevelCounts(column.levels[retained], row_counts[retained], len(present), column.answers)

    def learn_encoder(self, summaries: Sequence[LevelCounts]) -> CategoricalEncoder:
        merged = merge_level_counts(summaries)
        self.check_level_count(merged.level_count, int(merged.row_counts.sum()))
        ordered = order_levels(merged.levels, merged.answers)
        reference = ordered.sort_order[0]
        if self.reference is not None:
            codes = _index_levels(ordered.names, ordered.labels)
            noun = f"{quote_text(self.column)} level"
            reference = codes[find_name(format_level(self.reference), codes, ModelError, noun)]
        counts = tuple(merged.row_counts[ordered.indices].tolist())
        return CategoricalEncoder(self, ordered.labels, ordered.names, counts, reference, ordered.sort_order)

    def check_level_count(self, level_count: int, row_count: int) -> None:
        if level_count > MAX_LEVELS or level_count == row_count > 3:
            limit = f"and a category may have {MAX_LEVELS:,}" if level_count > MAX_LEVELS else "one for each row"
            pooling = "pool its rare levels, " if level_count > MAX_LEVELS else ""
            raise ModelError(
                f"{quote_text(self.column)} has {level_count:,} different values, {limit}, so it is likely an ID. "
                f"Leave it out, {pooling}or change its type if it holds numbers."
            )

    def to_saved(self) -> Saved:
        return self.Saved(self.column, None if self.reference is None else format_level(self.reference))

    def to_source(self) -> str:
        return format_call("category", self.column, *([] if self.reference is None else [format_level(self.reference)]))


@dataclass(slots=True)
class CategoricalEncoder(Encoder):
    """The variable's value is a code: an index into `levels`, which has the labels in display order.

    `level_names`, `sort_order`: see `OrderedLevels`. `reference` is a code.
    `has_sorted_columns`: whether the design columns follow `sort_order` and not the codes.
    `unseen_code`, `missing_code`: the codes that an unknown level and a missing value take, or -1 for none.
    """

    variable: Category
    levels: tuple[str, ...]
    level_names: tuple[str, ...]
    row_counts: tuple[int, ...]
    reference: int
    sort_order: tuple[int, ...]
    has_sorted_columns: bool = False
    pooling: Pooling = _NO_POOLING
    unseen_code: int = -1
    missing_code: int = -1

    @property
    def is_in_calendar_order(self) -> bool:
        return self.sort_order != tuple(range(len(self.levels)))

    @property
    def mode(self) -> int:
        """The code of the most frequent level."""
        return int(np.argmax(self.row_counts))

    @property
    def shape_description(self) -> str:
        return f"{len(self.levels):,} levels"

    def index_levels(self) -> dict[str, int]:
        return _index_levels(self.level_names, self.levels)

    def match_levels(self, levels: pd.Index, is_lenient: bool = False) -> Indices:
        """Return the code of each of `levels`, or -1 for one that no training row has.

        With `is_lenient`, a level also matches the only one that differs from it in letter case or spacing.
        """
        codes = self.index_levels()
        if self.pooling.pooled_code is not None:
            codes |= dict.fromkeys(self.pooling.rare_names, self.pooling.pooled_code)
        names = [format_level(level) for level in levels]
        if is_lenient:
            key_counts = Counter(map(normalize_name, codes))
            by_key = {key: code for level, code in codes.items() if key_counts[key := normalize_name(level)] == 1}
            codes |= {name: by_key.get(normalize_name(name), -1) for name in names if name not in codes}
        return np.array([codes.get(name, -1) for name in names], dtype=np.intp)

    def recode_column(self, column: CodedColumn, level_codes: Indices | None = None) -> Indices:
        """Return each row's code. `level_codes` is a result of `match_levels`, by default the strict one."""
        codes = self.match_levels(column.levels) if level_codes is None else level_codes
        return np.append(np.where(codes < 0, self.unseen_code, codes), self.missing_code)[column.codes]

    def get_column_names(self, has_reference: bool) -> list[str]:
        return [self.format_level_name(code) for code in self.get_column_levels(has_reference)]

    def get_column_levels(self, has_reference: bool) -> tuple[int, ...]:
        """Return the codes that get a column. A single level keeps its column, so that the table lists it."""
        codes = self.sort_order if self.has_sorted_columns else range(len(self.levels))
        return tuple(code for code in codes if code != self.reference or not has_reference or len(codes) == 1)

    def format_level_name(self, code: int) -> str:
        return f"{self.variable}[{self.level_names[code]}]"

    def has_fixed_span(self, is_shift_absorbed: bool) -> bool:
        return self.unseen_code < 0 and not self.pooling.missing_count

    def create_basis(self, index: int, sample: Values, is_centered: bool, has_reference: bool) -> IndicatorBasis:
        levels = self.get_column_levels(has_reference)
        swap = (self.mode, self.reference) if is_centered and self.reference not in levels else None
        return IndicatorBasis(index, len(self.levels), levels, swap)

    def format_column_formulas(self, basis: IndicatorBasis, cell: str) -> list[str]:
        """`cell` holds the code plus 1."""
        numbers = {column: number for number, column in enumerate(basis.column_by_code[:-1].tolist(), 1)}
        return [f"IF({cell}={numbers[column]},1,0)" for column in range(basis.size)]


def merge_level_counts(summaries: Sequence[LevelCounts]) -> LevelCounts:
    if len(summaries) == 1:
        return summaries[0]
    merged = pd.concat([pd.Series(part.row_counts, part.levels) for part in summaries]).groupby(level=0).sum()
    level_count = max(len(merged), *(part.level_count for part in summaries))
    missing_count = sum(part.missing_count for part in summaries)
    return LevelCounts(merged.index, merged.to_numpy(), level_count, summaries[0].answers, missing_count)


def _index_levels(names: Sequence[str], labels: Sequence[str]) -> dict[str, int]:
    """Return each level's code, by its label and by its name."""
    return {text: code for texts in (labels, names) for code, text in enumerate(texts)}


def category(column: str, reference: Hashable | None = None) -> Category:
    """Return the term that treats each distinct value of `column` as a level."""
    return Category(column, reference)
