"""Finds the rows that are alone in a level of an absorbed factor."""

from collections.abc import Sequence

import numpy as np

from linreg_core.arrays import Indices, Mask
from linreg_core.data.series import CodedColumn


def find_singletons(factors: Sequence[CodedColumn], is_used: Mask) -> Indices:
    """Return the ascending rows of `is_used` that are alone in a level, or become so as others are removed."""
    is_complete = is_used.all()
    used_codes = [factor.codes if is_complete else factor.codes[is_used] for factor in factors]
    counts = [np.bincount(codes, minlength=len(item.levels)) for codes, item in zip(used_codes, factors, strict=True)]
    if not any((level_counts == 1).any() for level_counts in counts):
        return np.empty(0, dtype=np.intp)
    # When a level has one row left, the sum of its rows' indices is that row. So no round rescans the rows.
    rows = np.flatnonzero(is_used)
    index_sums = [np.bincount(codes, rows).astype(np.intp) for codes in used_codes]
    levels, rounds = [np.flatnonzero(level_counts == 1) for level_counts in counts], []
    while any(map(len, levels)):
        removed = np.unique(np.concatenate([sums[alone] for sums, alone in zip(index_sums, levels, strict=True)]))
        rounds.append(removed)
        for index, factor in enumerate(factors):
            codes = factor.codes[removed]
            np.subtract.at(counts[index], codes, 1)
            np.subtract.at(index_sums[index], codes, removed)
            levels[index] = codes[counts[index][codes] == 1]
    return np.sort(np.concatenate(rounds))
