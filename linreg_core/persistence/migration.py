"""Gives the models of an analysis in an earlier format the meaning that they had when it was saved.

Before version 4, a hold-out took rows whatever the clusters and the time column.
Version 1 sorted all levels by character code, and read a sheet's 12% as 0.12. Which columns that concerns is known
only once the data is read.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal, InvalidOperation
from typing import Any

import pandas as pd

from linreg_core.data.table import Table
from linreg_core.design.model_frame import read_model_frame
from linreg_core.design.rows import find_usable_rows
from linreg_core.persistence.saved_format import STRUCTURED_HOLDOUT_VERSION
from linreg_core.spec.holdout import LastRows, RandomShare
from linreg_core.spec.spec import Spec
from linreg_core.spec_value import get_column_name
from linreg_core.terms.base import Part, TermLike, get_parts
from linreg_core.terms.categorical import Category
from linreg_core.terms.interaction import Interaction


def migrate_holdout(specs: Sequence[Spec], version: int) -> list[Spec]:
    """Return the models of one analysis, holding out the rows that they did in the format `version`."""
    holdout = specs[0].holdout
    if version >= STRUCTURED_HOLDOUT_VERSION or not holdout:
        return list(specs)
    if all(holdout.get_structure_column(spec.first_cluster, spec.time) is None for spec in specs):
        return list(specs)
    return [_with_by_row(spec, by_row=True) for spec in specs]


def with_implied_holdout(spec: Spec, version: int) -> Spec:
    """Invert `migrate_holdout`, so that a file in the format `version` has no key which that version lacks."""
    return spec if version >= STRUCTURED_HOLDOUT_VERSION else _with_by_row(spec, by_row=False)


def migrate_version_1(spec: Spec, table: Table, is_preview: bool) -> Spec:
    """Return `spec` for `table`. If that has only the first rows of a stream, all declared levels count as used."""
    percent_columns = {name for note in table.notes if note.kind == "percent_cells" for name in note.columns}
    filters = tuple(
        replace(entry, value=tuple(map(_to_percent, entry.values))) if entry.column in percent_columns else entry
        for entry in spec.filters
    )
    spec, frame = replace(spec, filters=filters), table.frame
    references = {}
    if ordered := [name for name in spec.predictors if isinstance(frame[name].dtype, pd.CategoricalDtype)]:
        is_used = None if is_preview else find_usable_rows(read_model_frame(frame, spec))[0]
        for name in ordered:
            references[name] = min(
                frame[name].cat.categories if is_used is None else frame[name][is_used].unique(), default=None
            )
    main_columns = {get_column_name(parts[0]) for parts in map(get_parts, spec.x) if len(parts) == 1}

    def migrate_term(term: TermLike) -> TermLike:
        if len(parts := get_parts(term)) == 1:
            return _migrate_part(parts[0], references, percent_columns)
        # A plain name in an interaction follows the column's own term.
        factors = (part if part in main_columns else _migrate_part(part, references, percent_columns) for part in parts)
        return Interaction(tuple(factors))

    return replace(spec, x=tuple(map(migrate_term, spec.x)))


def _with_by_row(spec: Spec, by_row: bool) -> Spec:
    holdout = spec.holdout
    return (
        replace(spec, holdout=replace(holdout, by_row=by_row)) if isinstance(holdout, RandomShare | LastRows) else spec
    )


def _migrate_part(part: Part, references: Mapping[str, str | None], percent_columns: Collection[str]) -> Part:
    name = get_column_name(part)
    if name in references and part in (name, Category(name)):
        return Category(name, references[name])
    if name in percent_columns and isinstance(part, Category) and part.reference is not None:
        return Category(name, _to_percent(part.reference))
    return part


def _to_percent(fraction: Any) -> Any:
    try:
        return float(Decimal(str(fraction)).scaleb(2))
    except InvalidOperation:
        return fraction
