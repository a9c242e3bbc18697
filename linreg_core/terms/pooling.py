"""A category with up to two added levels: one for its missing values, and one that pools its rare levels."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from linreg_core.arrays import Selector
from linreg_core.data.levels import order_levels
from linreg_core.data.lookup import find_name, normalize_name
from linreg_core.data.series import CodedColumn, format_level
from linreg_core.errors import ModelError
from linreg_core.formatting import format_count, quote_text
from linreg_core.terms.categorical import CategoricalEncoder, Category, LevelCounts, Pooling, merge_level_counts


@dataclass(frozen=True)
class PooledCategory(Category):
    """What a `Category` becomes in a model with `min_level_count` or with imputation. A `Spec` never holds one.

    The level of the missing values is pooled like any other if it is rare.
    """

    min_count: int | None = None
    is_imputed: bool = False

    def summarize_rows(self, column: CodedColumn, rows: Selector) -> LevelCounts:
        """The counts are not truncated, since pooling can bring any number of levels under the limit."""
        row_counts = np.bincount(column.codes[rows] + 1, minlength=len(column.levels) + 1)
        present = np.flatnonzero(row_counts[1:])
        missing_count = int(row_counts[0])
        return LevelCounts(column.levels[present], row_counts[1:][present], len(present), column.answers, missing_count)

    def learn_encoder(self, summaries: Sequence[LevelCounts]) -> CategoricalEncoder:
        merged, min_count = merge_level_counts(summaries), self.min_count or 1
        is_rare, missing_count = merged.row_counts < min_count, merged.missing_count
        self.check_level_count(int((~is_rare).sum()), int(merged.row_counts.sum()) + missing_count)
        ordered = order_levels(merged.levels[~is_rare], merged.answers)
        counts = merged.row_counts[~is_rare][ordered.indices].tolist()
        rare_names = tuple(map(format_level, merged.levels[is_rare]))
        is_missing_rare = 0 < missing_count < min_count
        pooled_count = int(merged.row_counts[is_rare].sum()) + (missing_count if is_missing_rare else 0)

        real_keys = {normalize_name(name) for name in (*ordered.names, *rare_names) if "(" in name}
        added_labels, added_codes = list[str](), dict[str, int]()
        for word, row_count in (("other", pooled_count), ("missing", 0 if is_missing_rare else missing_count)):
            if row_count:
                added_codes[word] = len(counts)
                added_labels.append(_choose_label(word, real_keys))
                counts.append(row_count)
        names, labels = (*ordered.names, *added_labels), (*ordered.labels, *added_labels)
        sort_order = (*ordered.sort_order, *added_codes.values())
        pooling = Pooling(rare_names, missing_count, added_codes.get("other"), added_codes.get("missing"))
        encoder = CategoricalEncoder(self, labels, names, tuple(counts), sort_order[0], sort_order, pooling=pooling)
        fallback = added_codes.get("other", encoder.mode)
        return replace(
            encoder,
            reference=encoder.reference if self.reference is None else self._find_reference(encoder, merged),
            unseen_code=-1 if self.min_count is None else fallback,
            missing_code=added_codes.get("missing", fallback) if self.is_imputed else -1,
        )

    def _find_reference(self, encoder: CategoricalEncoder, merged: LevelCounts) -> int:
        row_counts = dict(zip(map(format_level, merged.levels), merged.row_counts.tolist(), strict=True))
        codes, noun = encoder.index_levels(), f"{quote_text(self.column)} level"
        name = find_name(format_level(self.reference), codes | row_counts, ModelError, noun)
        if name not in codes:
            raise ModelError(
                f"The reference {quote_text(name)} of {quote_text(self.column)} has "
                f"{format_count(row_counts[name], 'row')}, so it is pooled with the levels that have fewer than "
                f"{self.min_count:,}. Choose another reference, or a lower minimum."
            )
        return codes[name]


def _choose_label(word: str, real_keys: Collection[str]) -> str:
    """Return "(word)", or "(word 2)" and so on if that is among `real_keys`, the normalized names of real levels."""
    labels = (f"({word})" if number == 1 else f"({word} {number})" for number in count(1))
    return next(label for label in labels if label not in real_keys)
