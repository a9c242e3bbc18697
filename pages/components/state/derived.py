"""What is computed from an `AnalysisState`, and can be computed again: data sets, fits and their cached results."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, fields, replace

import numpy as np

import linreg_core as lr
from linreg_core.api import (
    ColumnRoles,
    Definition,
    FormulaError,
    Indices,
    add_computed_columns,
    classify_columns,
)
from pages.components.state.analysis_state import FileReference


class LruCache(dict[Hashable, object]):
    def __init__(self, capacity: int = 64) -> None:
        super().__init__()
        self.capacity = capacity

    def get_or_compute[Result](self, key: Hashable, compute: Callable[[], Result]) -> Result:
        result: Result = self.pop(key) if key in self else compute()  # type: ignore[assignment]
        self[key] = result
        while len(self) > self.capacity:
            self.pop(next(iter(self)), None)
        return result


@dataclass
class Selection:
    """The rows that are selected in the plots, as indices into the frame."""

    rows: Indices = field(default_factory=lambda: np.empty(0, dtype=np.intp))


@dataclass(frozen=True, eq=False)
class Dataset:
    """One reading of a file or an example, or one synthetic sample.

    scope: the key of its `Choices`, which data with the same columns shares.
    preset: the model to start from.
    definitions: those of the computed columns. `table` and `roles` have all but the suspended ones.
    suspended: by name, why a definition cannot be computed from this data.
    base: the same data without computed columns, if it has definitions.
    """

    name: str
    scope: str
    table: lr.Table
    roles: ColumnRoles
    preset: lr.Spec
    caption: str = ""
    truth: lr.Synthetic | None = None
    file: FileReference | None = None
    cache: LruCache = field(default_factory=LruCache)
    selection: Selection = field(default_factory=Selection)
    definitions: tuple[Definition, ...] = ()
    suspended: Mapping[str, str] = field(default_factory=dict)
    base: Dataset | None = None

    @property
    def as_read(self) -> Dataset:
        return self.base or self

    @property
    def origin(self) -> str:
        """What its row numbers refer to."""
        return f"{self.file.digest} {self.table.receipt.sheet}" if self.file else repr(self.truth)

    def with_computed_columns(self, definitions: tuple[Definition, ...]) -> Dataset:
        """Return the same rows and selection with the columns of `definitions`, in place of any that it has."""
        base = self.as_read
        if definitions == self.definitions:
            return self
        if not definitions:
            return base
        frame, suspended = base.table.frame, {}
        for definition in definitions:
            try:
                frame = add_computed_columns(frame, [definition])
            except lr.LinregError as error:
                suspended[definition[0]] = error.reason if isinstance(error, FormulaError) else str(error)
        return replace(
            base,
            table=replace(base.table, frame=frame),
            roles=_merge_roles(base.roles, classify_columns(frame.iloc[:, base.table.frame.shape[1] :])),
            cache=LruCache(),
            definitions=definitions,
            suspended=suspended,
            base=base,
        )


def _merge_roles(first: ColumnRoles, second: ColumnRoles) -> ColumnRoles:
    pairs = ((getattr(first, role.name), getattr(second, role.name)) for role in fields(ColumnRoles))
    return ColumnRoles(*(left + right if isinstance(left, list) else left | right for left, right in pairs))


@dataclass(frozen=True, eq=False)
class Analysis:
    dataset: Dataset
    fit: lr.Fit
    cache: LruCache = field(default_factory=LruCache)

    @property
    def read_notes(self) -> list[lr.Note]:
        """The reader's notes on the columns of this model."""
        return self.dataset.table.get_notes_for(self.fit.spec.columns)

    @property
    def card(self) -> lr.Card:
        return self.compute_once(lr.check)

    def compute_once[Result](self, compute: Callable[..., Result], *arguments: Hashable) -> Result:
        """Return `compute(fit, *arguments)`, from the cache if possible."""
        return self.cache.get_or_compute((compute, *arguments), lambda: compute(self.fit, *arguments))
