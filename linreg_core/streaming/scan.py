"""The first pass over streamed parts: what a model must know of all rows before it can sum any."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from linreg_core.arrays import Mask, Selector
from linreg_core.data.numbering import LINES
from linreg_core.data.read import report_read_errors
from linreg_core.data.reader.assembly import convert_table, scan_and_convert
from linreg_core.data.reader.reconcile import PartSummary, ReadPlan
from linreg_core.design.model_frame import ModelFrame, read_model_frame
from linreg_core.design.rows import RowSelection, find_usable_rows
from linreg_core.errors import LinregError, ModelError
from linreg_core.formatting import quote_text
from linreg_core.notes.rendering import create_note
from linreg_core.spec.spec import Spec
from linreg_core.streaming.chunks import Chunk
from linreg_core.terms.base import Variable

_SAMPLE_ROWS = 32

type PlannedChunk = tuple[Chunk, ReadPlan]


@dataclass
class RowCounts:
    """How many rows were read, passed the filters, and can be used; and the kinds of note that drop the others.

    `valid_filter_values` has the indices of each filter and of its values that suit the column in these rows.
    """

    read_count: int = 0
    matched_count: int = 0
    usable_count: int = 0
    drop_kinds: set[str] = field(default_factory=set)
    valid_filter_values: set[tuple[int, int]] = field(default_factory=set)


@dataclass
class FrameScan:
    """The scan of one frame of a part. If the model cannot read the frame, only `error` is set.

    The fields after `counts` describe the usable rows, and `sample` is None if there are none.
    """

    error: LinregError | None = None
    counts: RowCounts = field(default_factory=RowCounts)
    total_weight: float = 0
    summaries: dict[Variable, Any] = field(default_factory=dict)
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    clusters: pd.Index | None = None
    sample: pd.DataFrame | None = None


def iterate_frames(part: PlannedChunk, spec: Spec) -> Iterator[pd.DataFrame]:
    """Yield the model's columns under the part's final plan."""
    chunk, plan = part
    with report_read_errors(chunk.name):
        for cells in chunk.iterate_cells(plan, spec.columns):
            yield convert_table(cells, plan, spec.columns)


def select_rows(frame: pd.DataFrame, spec: Spec) -> tuple[ModelFrame, Selector, RowCounts]:
    """Return the model's columns in one frame, and its usable rows."""
    is_matched, valid_values = _apply_filters_leniently(frame, spec)
    model_frame = read_model_frame(frame, spec)
    is_usable, notes = find_usable_rows(model_frame, is_matched)
    kinds = {note.kind for note in notes}
    counts = RowCounts(len(frame), int(is_matched.sum()), int(is_usable.sum()), kinds, valid_values)
    return model_frame, slice(None) if counts.usable_count == len(frame) else np.flatnonzero(is_usable), counts


def scan_part(part: PlannedChunk, spec: Spec) -> tuple[PartSummary, list[FrameScan]]:
    """Return the reader's summary of a part, and the model's scan of each of its frames."""
    chunk, plan = part
    summaries, scans = list[PartSummary](), list[FrameScan]()
    with report_read_errors(chunk.name):
        for cells in chunk.iterate_cells(plan, spec.columns):
            summary, frame = scan_and_convert(cells, plan)
            summaries.append(summary)
            try:
                scans.append(_scan_frame(frame, spec))
            except ModelError as error:
                scans.append(FrameScan(ModelError(f"{quote_text(chunk.name)}: {error}")))
    return reduce(PartSummary.merge, summaries), scans


def merge_row_counts(spec: Spec, counts: Sequence[RowCounts]) -> RowSelection:
    """Return the selection of all usable rows. Raises ModelError for a filter's value that suits no part."""
    valid_values = {indices for part in counts for indices in part.valid_filter_values}
    for filter_index, condition in enumerate(spec.filters):
        for value_index, value in enumerate(condition.values):
            if (filter_index, value_index) not in valid_values:
                raise ModelError(
                    f"The filter that {condition} cannot be applied: {quote_text(value)} does not suit that column."
                )
    matched_count = sum(part.matched_count for part in counts)
    usable_count = sum(part.usable_count for part in counts)
    notes = []
    if spec.filters:
        read_count = sum(part.read_count for part in counts)
        notes.append(create_note("filter", filters=spec.filters, count=matched_count, total=read_count))
    if kinds := sorted({kind for part in counts for kind in part.drop_kinds}):
        notes.append(
            create_note("incomplete_rows", count=matched_count - usable_count, total=matched_count, kinds=kinds)
        )
    return RowSelection.from_count(usable_count, tuple(notes))


def _apply_filters_leniently(frame: pd.DataFrame, spec: Spec) -> tuple[Mask, set[tuple[int, int]]]:
    """Apply the filters, skipping each value that these rows lack, since another part may have it."""
    is_matched, valid_values = np.ones(len(frame), dtype=bool), set[tuple[int, int]]()
    for filter_index, condition in enumerate(spec.filters):
        masks = []
        for value_index, value in enumerate(condition.values):
            with suppress(ModelError):
                masks.append(replace(condition, value=value).match_rows(frame))
                valid_values.add((filter_index, value_index))
        if condition.operator == "!=":
            is_matched &= np.all([frame[condition.column].notna().to_numpy(), *masks], axis=0)
        else:
            is_matched &= np.any(masks, axis=0)
    return is_matched, valid_values


def _scan_frame(frame: pd.DataFrame, spec: Spec) -> FrameScan:
    model_frame, rows, counts = select_rows(frame, spec)
    scan = FrameScan(counts=counts)
    if not (usable_count := counts.usable_count):
        return scan
    scan.total_weight = usable_count if model_frame.weights is None else float(model_frame.weights[rows].sum())
    scan.sample = frame[spec.columns].iloc[np.arange(len(frame))[rows][:: 1 + usable_count // _SAMPLE_ROWS]].copy()
    scan.sample.attrs.pop(LINES, None)  # they refer to the whole frame
    if clusters := model_frame.clusters:
        scan.clusters = clusters.levels[np.bincount(clusters.codes[rows], minlength=len(clusters.levels)) > 0]
    for variable in model_frame.variables:
        if variable.needs_summary:
            scan.summaries[variable] = variable.summarize_rows(model_frame.get_column(variable), rows)
        if not variable.is_categorical:
            values = model_frame.numbers[variable.column][rows]
            scan.ranges[variable.column] = float(values.min()), float(values.max())
    return scan
