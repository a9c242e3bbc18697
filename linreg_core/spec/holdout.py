"""Ways to keep rows out of a fit, so that it can be scored on unseen rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import msgspec
import numpy as np
import pandas as pd
from msgspec import UNSET, UnsetType
lazy from sklearn.model_selection import train_test_split

from linreg_core.arrays import Indices, Values
from linreg_core.data.series import get_column, to_times
from linreg_core.errors import ModelError
from linreg_core.formatting import format_count, format_percent, quote_text
from linreg_core.spec_value import ColumnValue, SavedForm, SpecValue, format_call

MAX_SEED = 2**32 - 1


@dataclass(frozen=True)
class RowStructure:
    """The cluster codes and the times that a hold-out must respect, with one entry for each row of the frame."""

    clusters: Values | None = None
    times: Values | None = None


class Holdout(SpecValue):
    """`str(holdout)` describes the test rows."""

    def select_test_rows(self, frame: pd.DataFrame, rows: Indices, structure: RowStructure) -> Indices:
        """Return an ascending subset of `rows`, the indices of the frame's usable rows."""
        raise NotImplementedError

    def get_structure_column(self, cluster: str | None, time: str | None) -> str | None:
        """Return whichever of the model's two columns determines the test rows."""
        return None


class RowHoldout(Holdout):
    """A hold-out that follows the model's clusters or times, unless its last field `by_row` is true."""

    by_row: bool

    def to_source(self) -> str:
        return format_call(self.public_name, *self._arguments[:-1], **({"by_row": True} if self.by_row else {}))

    def to_saved(self) -> SavedForm:
        return self.Saved(*self._arguments[: None if self.by_row else -1])

    @classmethod
    def from_saved(cls, saved: Any, parse_nested: Callable[[Any], Any]) -> Self:
        return cls(*(value for value in msgspec.structs.astuple(saved) if value is not UNSET))


@dataclass(frozen=True)
class RandomShare(RowHoldout):
    """What scikit-learn's `train_test_split(test_size=share, random_state=seed)` holds out of the rows or clusters."""

    share: float
    seed: int = 0
    by_row: bool = False

    public_name = "RandomShare"

    class Saved(SavedForm, omit_defaults=False):
        share: float
        seed: int = 0
        by_row: bool | UnsetType = UNSET

    def __post_init__(self) -> None:
        if not (isinstance(self.share, Real) and 0 < float(self.share) < 1):
            raise ModelError(f"The test share must lie between 0 and 1, such as 0.2, not {self.share!r}.")
        check_seed(self.seed)

    def __str__(self) -> str:
        return f"a random {format_percent(self.share)}, seed {self.seed}"

    def select_test_rows(self, frame: pd.DataFrame, rows: Indices, structure: RowStructure) -> Indices:
        if structure.clusters is None or self.by_row:
            return np.sort(self._draw_share(rows))
        units = pd.factorize(structure.clusters[rows])[0]  # by first appearance, whatever the labels' type
        return np.asarray(rows[np.isin(units, self._draw_share(np.arange(units.max(initial=-1) + 1)))])

    def get_structure_column(self, cluster: str | None, time: str | None) -> str | None:
        return None if self.by_row else cluster

    def _draw_share(self, items: Indices) -> Indices:
        if (test_count := math.ceil(float(self.share) * len(items))) >= len(items):
            return items
        drawn: Indices = train_test_split(items, test_size=test_count, random_state=self.seed)[1]
        return drawn


@dataclass(frozen=True)
class LastRows(RowHoldout):
    """The last `k` complete rows, in the order of the model's time column if it has one."""

    k: int
    by_row: bool = False

    public_name = "LastRows"

    class Saved(SavedForm):
        k: int
        by_row: bool | UnsetType = UNSET

    def __post_init__(self) -> None:
        if not (isinstance(self.k, Integral) and int(self.k) >= 1):
            raise ModelError(f"The number of rows to hold out must be 1 or more, not {self.k!r}.")

    def __str__(self) -> str:
        return f"the last {format_count(self.k, 'row')}"

    def select_test_rows(self, frame: pd.DataFrame, rows: Indices, structure: RowStructure) -> Indices:
        if structure.times is None or self.by_row:
            return rows[-self.k :]
        times = structure.times[rows]
        order = np.lexsort([times, ~np.isnan(times)])  # a row with no time is not among the latest
        return np.sort(rows[order[-self.k :]])

    def get_structure_column(self, cluster: str | None, time: str | None) -> str | None:
        return None if self.by_row else time


@dataclass(frozen=True)
class Latest(ColumnValue, Holdout):
    """The rows with the `k` latest values of a column of dates or numbers, such as the last six months."""

    k: int

    public_name = "Latest"

    class Saved(SavedForm):
        column: str
        k: int

    def __post_init__(self) -> None:
        if not (isinstance(self.column, str) and isinstance(self.k, Integral) and int(self.k) >= 1):
            raise ModelError(
                f"Latest takes a column's name, and 1 or more periods, not {self.column!r} and {self.k!r}."
            )

    def __str__(self) -> str:
        return f"the latest {format_count(self.k, 'value')} of {quote_text(self.column)}"

    def select_test_rows(self, frame: pd.DataFrame, rows: Indices, structure: RowStructure) -> Indices:
        times = to_times(get_column(frame, self.column))[rows]
        return np.asarray(rows[np.isin(times, np.unique(times[~np.isnan(times)])[-self.k :])])


HOLDOUT_TYPES = (Latest, LastRows, RandomShare)


def check_seed(seed: int) -> None:
    if not (isinstance(seed, Integral) and 0 <= int(seed) <= MAX_SEED):
        raise ModelError(f"The seed must be a whole number from 0 to {MAX_SEED:,}, not {seed!r}.")
