"""Assigns rows to cross-validation folds, as scikit-learn's splitters do."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
lazy from sklearn.model_selection import GroupKFold, TimeSeriesSplit

from linreg_core.arrays import Indices, Mask, Values

type FoldMethod = Literal["random", "cluster", "time"]


@dataclass(frozen=True)
class Folds:
    """`labels` has each row's fold. A row with the label `count` is never tested: in a series, the earliest rows."""

    labels: Values
    count: int
    is_temporal: bool = False

    @property
    def is_trained_on(self) -> Mask:
        """Shape (count, count + 1): the labels that train the model for each fold."""
        tested, labels = np.arange(self.count)[:, None], np.arange(self.count + 1)
        return np.asarray((labels < tested) | (labels == self.count) if self.is_temporal else labels != tested)

    def split_rows(self, fold: int) -> tuple[Indices, Indices]:
        """Return the indices into `labels` of a fold's training and test rows."""
        return np.flatnonzero(self.is_trained_on[fold][self.labels]), np.flatnonzero(self.labels == fold)


@dataclass(frozen=True)
class FoldKeys:
    """Unless `method` is random, `values` has the cluster or the time of each row of the input.

    `column` is their source. It is None where the time is the order of the rows.
    """

    method: FoldMethod = "random"
    values: Values | None = None
    column: str | None = None

    def assign_folds(self, rows: Indices, fold_count: int, seed: int) -> Folds:
        """Return the folds of the input's `rows`. With few rows or keys there are fewer folds, or none."""
        if self.values is None:
            unit_count, units = len(rows), None
        else:
            distinct, units = np.unique(self.values[rows], return_inverse=True)
            unit_count = len(distinct)
        is_temporal = self.method == "time"
        count = min(fold_count, unit_count - is_temporal)
        if count < 2:
            return Folds(np.zeros(len(rows), dtype=np.int8), 0, is_temporal)
        if units is None:
            return Folds(_shuffle_folds(len(rows), count, seed), count)
        labels = np.full(unit_count, count, dtype=np.int8)
        if is_temporal:  # the distinct times are split, so that rows of one time stay together
            for fold, (_, test) in enumerate(TimeSeriesSplit(count).split(distinct)):
                labels[test] = fold
        else:
            for fold, (_, test) in enumerate(GroupKFold(count).split(rows, groups=units)):
                labels[units[test]] = fold
        return Folds(labels[units], count, is_temporal)


def _shuffle_folds(row_count: int, fold_count: int, seed: int) -> Values:
    """Return each row's fold under scikit-learn's shuffled `KFold`.

    `KFold.split` also lists every fold's training rows, which makes a large cross-validation a third slower.
    """
    labels = np.empty(row_count, dtype=np.int8)
    sizes = row_count // fold_count + (np.arange(fold_count) < row_count % fold_count)
    labels[np.random.RandomState(seed).permutation(row_count)] = np.repeat(np.arange(fold_count, dtype=np.int8), sizes)
    return labels
