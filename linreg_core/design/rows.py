"""Which rows a model is fitted on, which are held out, and which are dropped."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from linreg_core.arrays import Indices, Mask, Selector, Values
from linreg_core.data.attributes import UNCALCULATED
from linreg_core.data.numbering import format_row_numbers, get_row_numbers, has_lost_line_numbers
from linreg_core.design.model_frame import ModelFrame
from linreg_core.design.singletons import find_singletons
from linreg_core.errors import ModelError
from linreg_core.formatting import format_count, format_ranges, quote_text
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note
from linreg_core.spec.filters import apply_filters
from linreg_core.spec.holdout import RandomShare, RowStructure
from linreg_core.spec.spec import Inverse, Spec
from linreg_core.terms.numeric import TRANSFORMS, apply_transform, format_transformed
from linreg_core.threads import map_in_threads

_SCAN_ROWS = 65_536
_NO_ROWS = np.empty(0, dtype=np.intp)


@dataclass(frozen=True)
class RowSelection:
    """Ascending indices of the input's rows. `training` is a slice if it has every row, and has `count` rows.

    `excluded` has the rows that only the user's choice keeps out.
    """

    training: Selector
    test: Indices
    count: int
    notes: tuple[Note, ...] = ()
    excluded: Indices = field(default_factory=lambda: _NO_ROWS)

    @classmethod
    def from_count(cls, count: int, notes: tuple[Note, ...] = ()) -> Self:
        """Return the selection of all `count` rows."""
        return cls(slice(None), _NO_ROWS, count, notes)


def find_usable_rows(model_frame: ModelFrame, is_matched: Mask | None = None) -> tuple[Mask, list[Note]]:
    """Mark the rows that the model can use, and return a note for each reason that drops others.

    `is_matched` marks the rows that pass the filters, if the caller has applied them.
    """
    frame, spec, notes = model_frame.frame, model_frame.spec, list[Note]()
    is_usable = apply_filters(frame, spec.filters) if is_matched is None else is_matched.copy()
    if spec.filters and is_matched is None:
        notes.append(create_note("filter", filters=spec.filters, count=int(is_usable.sum()), total=len(is_usable)))

    def drop_rows(kind: str, is_dropped: Mask, **parameters: Any) -> None:
        if (is_dropped := is_dropped & is_usable).any():
            numbers = np.sort(get_row_numbers(frame)[is_dropped])
            notes.append(create_note(kind, rows=numbers, total=np.count_nonzero(is_usable), **parameters))
            is_usable[is_dropped] = False

    missing_rows = {name: rows[is_usable[rows]] for name, rows in _find_missing_rows(model_frame).items()}
    if missing_counts := {name: len(rows) for name, rows in missing_rows.items() if len(rows)}:
        is_incomplete = np.zeros(len(frame), dtype=bool)
        for rows in missing_rows.values():
            is_incomplete[rows] = True
        has_formulas = not missing_counts.keys().isdisjoint(frame.attrs.get(UNCALCULATED, ()))
        drop_rows("incomplete_rows", is_incomplete, missing_counts=missing_counts, has_formulas=has_formulas)
    for label, domain, is_outside in _iterate_domains(model_frame):
        drop_rows("out_of_reach", is_outside, label=label, domain=domain)
    if (weights := model_frame.weights) is not None:
        if (is_negative := is_usable & (weights < 0)).any():
            raise ModelError(
                f"{quote_text(spec.weights)} is negative in {format_row_numbers(frame, is_negative)}, "
                "and a weight cannot be. Correct it, or choose other weights."
            )
        drop_rows("zero_weights", weights == 0, weights=spec.weights)
    return is_usable, notes


def split_rows(model_frame: ModelFrame, is_usable: Mask, notes: Sequence[Note]) -> RowSelection:
    """Apply the hold-out and then the exclusions, so that excluding a row moves no other between the sets."""
    frame, spec, notes = model_frame.frame, model_frame.spec, list(notes)
    is_training, test, excluded = is_usable, _NO_ROWS, _NO_ROWS
    if spec.holdout:
        usable = np.flatnonzero(is_usable)
        # A cluster that has its own coefficient cannot be predicted without any of its rows.
        clusters = None if model_frame.has_own_cluster_effects(usable) else model_frame.clusters
        structure = RowStructure(None if clusters is None else clusters.codes, model_frame.times)
        structure_column = spec.holdout.get_structure_column(
            None if clusters is None else spec.first_cluster, spec.time
        )
        is_training, test = is_usable.copy(), spec.holdout.select_test_rows(frame, usable, structure)
        is_training[test] = False
    if spec.exclude:
        is_excluded = _mark_row_numbers(frame, spec.exclude)
        is_training, test = is_training & ~is_excluded, test[~is_excluded[test]]
        excluded = np.flatnonzero(is_usable & is_excluded)
        notes.append(create_note("excluded", rows=spec.exclude))
    names = tuple(model_frame.absorbed)
    if names and len(singletons := find_singletons(list(model_frame.absorbed.values()), is_training)):
        numbers, total = np.sort(get_row_numbers(frame)[singletons]), np.count_nonzero(is_training)
        if len(singletons) == total:
            raise ModelError(
                f"Every row is alone in a level of {' or '.join(map(quote_text, names))}, or becomes so once "
                "such rows are left out. Absorb columns whose values repeat, such as the units of a panel."
            )
        notes.append(create_note("singletons", rows=numbers, total=total, names=names))
        is_training = is_training.copy()
        is_training[singletons] = False
    if any("rows" in note.parameters for note in notes) and has_lost_line_numbers(frame):
        notes.append(create_note("renumbered"))
    count = int(np.count_nonzero(is_training))
    if spec.holdout:
        notes.append(create_note("holdout", training_count=count, test_count=len(test), holdout=spec.holdout))
        if structure_column is not None:
            is_clustered = isinstance(spec.holdout, RandomShare)
            notes.append(create_note("cluster_holdout" if is_clustered else "time_holdout", name=structure_column))
    training = slice(None) if count == len(is_training) else np.flatnonzero(is_training)
    return RowSelection(training, test, count, tuple(notes), excluded)


def check_row_count(rows: RowSelection, coefficient_count: int, spec: Spec) -> None:
    if rows.count >= (required_count := 1 if spec.estimator.is_penalized else coefficient_count):
        return
    coefficients = format_count(coefficient_count, "coefficient")
    need = f"Too few rows: a model with {coefficients} needs at least {required_count:,}"
    reasons = " ".join(
        str(note) for note in rows.notes if note.kind not in ("holdout", "cluster_holdout", "time_holdout")
    )
    if spec.holdout:
        raise ModelError(f"{need}, and the hold-out leaves {rows.count:,}. Hold out fewer rows. {reasons}".strip())
    if reasons:
        incomplete = {name for note in rows.notes for name in note.parameters.get("missing_counts", ())}
        remedy = "" if incomplete.isdisjoint(spec.imputable_predictors) else "impute the missing values, "
        raise ModelError(f"{need}, and {rows.count:,} remain. {reasons} Correct that, {remedy}or choose other columns.")
    alternative = ", or choose fewer predictors or a lower degree" if required_count > 2 else ""
    raise ModelError(f"{need}, and the data has {rows.count:,}. Add rows{alternative}.")


def _mark_row_numbers(frame: pd.DataFrame, numbers: Sequence[int]) -> Mask:
    """Mark the rows whose numbers in the file are `numbers`, all of which must exist."""
    existing = get_row_numbers(frame)
    if np.count_nonzero(is_listed := np.isin(existing, numbers)) < len(numbers):
        absent = format_ranges("row", np.setdiff1d(numbers, existing).tolist())
        extent = f" Its rows run from {existing.min()} to {existing.max()}." if len(existing) else ""
        raise ModelError(f"The data has no {absent} to exclude.{extent}")
    return is_listed


def _iterate_domains(model_frame: ModelFrame) -> Iterator[tuple[str, str, Mask]]:
    """Yield each transform's label, a description of its domain, and the rows outside that."""
    spec = model_frame.spec
    transforms = [(spec.y, spec.transform), *((item.column, item.transform_name) for item in model_frame.variables)]
    for column, transform in dict.fromkeys(transforms):
        if transform:
            is_outside = np.isnan(apply_transform(model_frame.numbers[column], transform))
            if column in model_frame.missing_masks:
                is_outside &= ~model_frame.missing_masks[column]
            yield format_transformed(column, transform), TRANSFORMS[transform].domain, is_outside
    if isinstance(spec.weights, Inverse) and model_frame.weights is not None:
        domain = "above zero" if spec.weights.power == 1 else "other than zero"
        yield f"the weight {spec.weights}", domain, np.isnan(model_frame.weights)


def _find_missing_rows(model_frame: ModelFrame) -> dict[str, Indices]:
    """Return by column the rows with a missing or infinite value. A complete or imputed column may have no entry."""
    spec, imputed = model_frame.spec, set(model_frame.imputed_columns)
    numbers = {name: values for name, values in model_frame.numbers.items() if name not in imputed}
    coded = {name: column for name, column in model_frame.coded.items() if name not in imputed}
    if model_frame.times is not None and spec.covariance_type.needs_row_order:
        numbers[str(spec.time)] = model_frame.times
    coded |= {**model_frame.cluster_columns, **model_frame.absorbed}
    missing = _find_nonfinite({name: values for name, values in numbers.items() if values.dtype.kind == "f"})
    for name, rows in model_frame.masked_rows.items():
        missing[name] = np.union1d(rows, missing[name]) if name in missing else rows
    return missing | {name: np.flatnonzero(column.codes < 0) for name, column in coded.items()}


def _find_nonfinite(columns: Mapping[str, Values]) -> dict[str, Indices]:
    """Scan a range of rows at a time, since the columns of a frame may be interleaved in memory."""

    def scan_range(start: int) -> list[Indices]:
        is_finite = (np.isfinite(values[start : start + _SCAN_ROWS]) for values in columns.values())
        return [_NO_ROWS if mask.all() else start + np.flatnonzero(~mask) for mask in is_finite]

    row_count = max(map(len, columns.values()), default=0)
    by_range = map_in_threads(scan_range, range(0, row_count, _SCAN_ROWS), row_count * len(columns) // 4)
    by_column = zip(columns, zip(*by_range, strict=True), strict=False)
    return {name: np.concatenate(parts) for name, parts in by_column if any(map(len, parts))}
