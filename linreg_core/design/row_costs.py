"""What missing values cost a model in rows. It needs no fit, so it also serves a model with too few rows for one."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from linreg_core.arrays import Mask
from linreg_core.data.series import get_column, is_numeric, require_numbers, to_numbers
from linreg_core.errors import ModelError
from linreg_core.inference.covariance_types import COVARIANCE_TYPES
from linreg_core.spec.filters import apply_filters
from linreg_core.spec_value import get_columns
from linreg_core.terms.base import Variable, get_parts
from linreg_core.terms.numeric import apply_transform

LARGE_LOSS_FRACTION = 0.1

_MAX_CACHED_CONDITIONS = 64

type Bits = NDArray[np.uint8]  # a mask of rows, packed eight to a byte


@dataclass(frozen=True)
class RowLoss:
    """Of `row_count` rows that a model could use with imputation, `complete_count` have every predictor.

    sparse_columns: the predictors that are missing in at least `LARGE_LOSS_FRACTION` of those rows, the worst first.
    count_without_sparse: the complete rows if those predictors are removed.
    """

    row_count: int
    complete_count: int
    sparse_columns: list[str]
    count_without_sparse: int

    @property
    def is_large(self) -> bool:
        return self.row_count - self.complete_count >= LARGE_LOSS_FRACTION * self.row_count > 0


class RowCosts:
    """Counts rows of one `frame`, at one bit for each row of each incomplete column.

    `missing_counts` is that of `ColumnRoles`. A method's `fields` are every keyword of `Spec`, and `x` may be empty.
    The counts are before any hold-out or exclusion.
    """

    def __init__(self, frame: pd.DataFrame, missing_counts: Mapping[str, int]) -> None:
        self._frame, self._conditions = frame, dict[Hashable, Bits]()
        self._all_rows = np.packbits(np.ones(len(frame), dtype=bool))
        self._present = {
            name: np.packbits(_mark_present(frame[name])) for name, count in missing_counts.items() if count
        }

    def count_costs(self, fields: Mapping[str, Any]) -> dict[str, int]:
        """Return, for each incomplete column, the rows that the model would lose by having it as a predictor."""
        if fields["missing"] == "impute" or not self._present:
            return {}
        usable = self._select_complete(self._select_candidate_rows(fields), get_columns(fields["x"]))
        return {name: _count_rows(usable & ~present) for name, present in self._present.items()}

    def measure_loss(self, fields: Mapping[str, Any]) -> RowLoss | None:
        """Return None if the model imputes, or has only complete predictors."""
        names = [name for name in dict.fromkeys(get_columns(fields["x"])) if name in self._present]
        if fields["missing"] == "impute" or not names:
            return None
        candidates = self._select_candidate_rows(fields)
        row_count, costs = (
            _count_rows(candidates),
            {name: _count_rows(candidates & ~self._present[name]) for name in names},
        )
        sparse = [name for name in names if costs[name] >= LARGE_LOSS_FRACTION * row_count]
        return RowLoss(
            row_count,
            _count_rows(self._select_complete(candidates, names)),
            sorted(sparse, key=lambda name: -costs[name]),
            _count_rows(self._select_complete(candidates, set(names) - set(sparse))),
        )

    def _select_complete(self, rows: Bits, names: Iterable[str]) -> Bits:
        return reduce(np.bitwise_and, (self._present[name] for name in names if name in self._present), rows)

    def _select_candidate_rows(self, fields: Mapping[str, Any]) -> Bits:
        """Return the rows that pass the filters and the transforms, and have each value that is never imputed."""
        needs_time = COVARIANCE_TYPES[fields["errors"]].needs_row_order
        required = (
            fields["y"],
            fields["weights"],
            fields["cluster"],
            fields["absorb"],
            fields["time"] if needs_time else None,
        )
        rows = self._select_complete(self._all_rows, get_columns(required))
        if filters := fields["filters"]:
            rows = rows & self._select_matching(apply_filters, filters)
        variables = (part for term in fields["x"] for part in get_parts(term) if isinstance(part, Variable))
        transforms = [(fields["y"], fields["transform"]), *((item.column, item.transform_name) for item in variables)]
        for name, transform in transforms:
            if transform:
                rows = rows & self._select_matching(_mark_in_domain, name, transform)
        return rows

    def _select_matching(self, mark_rows: Callable[..., Mask], *arguments: Hashable) -> Bits:
        """Return `mark_rows(frame, *arguments)`. An invalid condition keeps every row, since the fit reports it."""
        if (key := (mark_rows, *arguments)) not in self._conditions:
            if len(self._conditions) >= _MAX_CACHED_CONDITIONS:
                self._conditions.clear()
            try:
                self._conditions[key] = np.packbits(mark_rows(self._frame, *arguments))
            except ModelError:
                return self._all_rows
        return self._conditions[key]


def _mark_present(column: pd.Series) -> Mask:
    return np.isfinite(to_numbers(column)) if is_numeric(column) else column.notna().to_numpy()


def _mark_in_domain(frame: pd.DataFrame, name: str, transform: str) -> Mask:
    """Mark the values that `transform` accepts, and the missing ones."""
    values = require_numbers(get_column(frame, name), "transformed")
    return np.asarray(~np.isnan(apply_transform(values, transform)) | ~np.isfinite(values))


def _count_rows(rows: Bits) -> int:
    return int(np.bitwise_count(rows).sum(dtype=np.intp))
