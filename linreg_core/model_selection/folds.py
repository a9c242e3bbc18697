"""Chooses the cross-validation folds of one or more models."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Self

from linreg_core.arrays import Indices, Values
from linreg_core.errors import ModelError
from linreg_core.inference.folds import FoldKeys, FoldMethod, Folds
from linreg_core.results.fit import Fit
from linreg_core.spec.holdout import check_seed

__all__ = ["MAX_FOLDS", "Folds", "Splitter"]

MAX_FOLDS = 100


@dataclass(frozen=True)
class Splitter:
    """`method`, `keys` and `column` are the fields of a `FoldKeys`."""

    fold_count: int
    seed: int
    method: FoldMethod = "random"
    keys: Values | None = None
    column: str | None = None

    @classmethod
    def from_fits(cls, fits: Sequence[Fit], fold_count: int, seed: int) -> Self:
        """Split by cluster if a model has any, or in time order if one has a time, a date or Newey–West errors."""
        # Another model's folds could leave no training row for an absorbed effect.
        deciding = [fit for fit in fits if fit.spec.absorb] or fits
        return cls.from_keys([fit.fold_keys for fit in deciding], fold_count, seed)

    @classmethod
    def from_keys(cls, model_keys: Sequence[FoldKeys], fold_count: int, seed: int) -> Self:
        if not (isinstance(fold_count, Integral) and 2 <= int(fold_count) <= MAX_FOLDS):
            raise ModelError(f"The number of folds must be from 2 to {MAX_FOLDS}, not {fold_count!r}.")
        check_seed(seed)
        keys = min(
            model_keys,
            key=lambda keys: (keys.method != "cluster", keys.column is None, keys.method == "random"),
        )
        return cls(fold_count, seed, keys.method, keys.values, keys.column)

    def assign_folds(self, rows: Indices) -> Folds:
        """Return the folds of the input's `rows`. With few rows or keys there are fewer folds, or none."""
        return FoldKeys(self.method, self.keys, self.column).assign_folds(rows, self.fold_count, self.seed)
