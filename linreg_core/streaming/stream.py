"""`fit_files`, which reads small files whole and streams large ones.

A streamed fit makes one pass each for the scan, the solver's sums, any robust errors, and the residuals' sizes.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from linreg_core.computed.columns import add_computed_columns, rename_sources
from linreg_core.data.attributes import SCHEMA
from linreg_core.data.read import (
    Progress,
    check_named_columns,
    check_same_columns,
    get_display_names,
    make_base_schema,
    open_paths,
    read_inputs,
    report_read_errors,
)
from linreg_core.data.reader.assembly import scan_and_convert
from linreg_core.data.reader.limits import MAX_BYTES
from linreg_core.data.reader.reconcile import ReadPlan, reconcile_parts
from linreg_core.data.schema import ReadSchema
from linreg_core.data.series import resolve_column_name
from linreg_core.data.table import Table, select_notes
from linreg_core.design.model_data import learn_model_data, select_model_data
from linreg_core.design.model_frame import read_model_frame
from linreg_core.design.rows import check_row_count
from linreg_core.errors import LinregError, ReadError
from linreg_core.estimators.base import Capability
from linreg_core.formatting import join_items, quote_text
from linreg_core.notes.note import Note
from linreg_core.results.fit import Fit
from linreg_core.spec.spec import Spec, create_spec
from linreg_core.streaming.chunks import PREVIEW_ROWS, Chunk, cut_file
from linreg_core.streaming.files import Files, FileSelection, estimate_size, is_large, is_within_memory, select_files
from linreg_core.streaming.passes import PartReader, StreamedData, StreamedDesign, StreamedFit
from linreg_core.streaming.runners import Runner, open_runner
from linreg_core.streaming.scan import list_stored_columns, merge_row_counts, scan_part
from linreg_core.terms.base import TermLike, Variable, get_parts


@dataclass(frozen=True)
class Stream:
    """The parts of each file, by the file's name. `preview` has the first rows, and `notes` those on the files."""

    files: Sequence[tuple[str, Sequence[Chunk]]]
    base: ReadSchema
    preview: Table
    notes: Sequence[Note]

    @classmethod
    def from_files(cls, selection: FileSelection, base: ReadSchema, given_options: Mapping[str, Any]) -> Self:
        named_paths = zip(get_display_names(selection.paths), selection.paths, strict=True)
        if not (files := [(name, chunks) for name, path in named_paths if (chunks := cut_file(path, name, base))]):
            raise ReadError("The files have no rows of data. Choose others.")
        previews = {name: _read_preview(chunks[0], base) for name, chunks in files}
        check_same_columns({name: table.frame.columns for name, table in previews.items()})
        preview = next(iter(previews.values()))
        check_named_columns(given_options, list(preview.frame.columns))
        return cls(files, base, preview, selection.notes)

    def fit(self, spec: Spec, scheduler: str | None = None, progress: Progress | None = None) -> Fit:
        spec = self._resolve_names(spec)
        with open_runner(scheduler, progress) as runner, np.errstate(over="ignore", invalid="ignore"):
            result = StreamedFit.from_data(self._scan_data(spec, runner))
            _ = result.summary  # its pass needs the runner
        return result

    def _resolve_names(self, spec: Spec) -> Spec:
        """Return `spec` in the files' spelling, also within formulas, since only the named columns are read."""
        frame = self.preview.frame
        spec = spec.resolve_names(frame.columns)
        definitions = spec.select_definitions(spec.columns)
        frame = add_computed_columns(frame, definitions)  # raises for an unknown input, or a name that the files have
        formulas = {name: rename_sources(text, partial(resolve_column_name, frame)) for name, text in definitions}
        return replace(spec, computed=tuple((name, formulas.get(name, text)) for name, text in spec.computed))

    def _scan_data(self, spec: Spec, runner: Runner) -> StreamedData:
        """Scan all parts under one schema, and learn the model's encoders. A sample of rows centers the design."""
        scan, columns = partial(scan_part, spec=spec), list_stored_columns(spec)
        result = reconcile_parts(self.files, lambda parts: list(runner.map(scan, parts)), self.base, columns)
        scans = [scan for state in result.parts for scan in state.result]
        if error := next((scan.error for scan in scans if scan.error), None):
            raise error
        rows = merge_row_counts(spec, [scan.counts for scan in scans])
        check_row_count(rows, spec.intercept + len(spec.x), spec)
        scans = [scan for scan in scans if scan.counts.usable_count]
        samples = [scan.sample for scan in scans if scan.sample is not None]
        sample = pd.concat(samples, ignore_index=True)
        sample.attrs = {SCHEMA: samples[0].attrs[SCHEMA]}
        data = learn_model_data(
            read_model_frame(sample, spec), rows, lambda variable: [scan.summaries[variable] for scan in scans]
        )
        part_clusters = [scan.clusters for scan in scans if scan.clusters is not None]
        clusters = part_clusters[0].append(part_clusters[1:]).unique() if part_clusters else None
        design = StreamedDesign(
            spec.intercept,
            data.design.terms,
            data.design.values,
            data.design.rows,
            data.design.sqrt_weights,
            streamed_row_count=rows.count,
            streamed_weight=sum(scan.total_weight for scan in scans),
            reader=PartReader(spec, data.design_info, clusters),
            parts=[(state.part, state.plan) for state in result.parts],
            runner=runner,
        )
        constant = {name for name in scans[0].ranges if np.ptp([scan.ranges[name] for scan in scans]) == 0}
        constant |= {name for name, category in data.design_info.categories.items() if len(category.levels) == 1}
        return StreamedData(
            data.model_frame,
            rows,
            data.design_info,
            data.columns,
            design,
            [*self.notes, *select_notes(result.notes, columns)],
            constant_columns=frozenset(constant),
            cluster_count=0 if clusters is None else len(clusters),
            part_count=len(result.parts),
        )


def fit_files(
    files: Files,
    y: TermLike,
    x: TermLike | Iterable[TermLike],
    *,
    reading: Mapping[str, Any] | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Fit:
    """`fit` on paths, directories or patterns. `reading` has keywords of `read_table`; `scheduler` is Dask's."""
    selection, spec, read_options = select_files(files), create_spec(y, x, **options), dict(reading or {})
    base = make_base_schema(read_options.pop("schema", None), read_options)
    if should_stream(selection.paths, scheduler, list_unstreamable_options(spec)):
        return Stream.from_files(selection, base, read_options).fit(spec, scheduler, progress)
    table = read_inputs(open_paths(selection.paths), base, read_options, progress)
    data = select_model_data(read_model_frame(table.frame, spec))
    notes = [
        *selection.notes,
        *select_notes(table.notes, data.model_frame.spec.list_source_columns(table.frame.columns)),
    ]
    return Fit.from_data(replace(data, source_notes=notes))


def list_unstreamable_options(spec: Spec) -> list[str]:
    """Describe each choice that needs the rows in order, or all at once."""
    is_chosen = {
        f"{spec.covariance_type.label} errors": spec.covariance_type.needs_row_order,
        "absorbed fixed effects": spec.absorb,
        "two cluster columns": len(spec.cluster_columns) > 1,
        "a hold-out": spec.holdout,
        "excluded rows": spec.exclude,
        "the imputation of missing values": spec.missing == "impute",
        spec.estimator.describe_method(False): Capability.STREAMING not in spec.estimator.capabilities,
    }
    variables = (part for term in spec.x for part in get_parts(term) if isinstance(part, Variable))
    is_chosen |= {f"the term {quote_text(variable)}": not variable.supports_streaming for variable in variables}
    return [description for description, applies in is_chosen.items() if applies]


def should_stream(paths: Sequence[Path], scheduler: str | None, unstreamable: Sequence[str]) -> bool:
    """Return whether to stream. A job with `unstreamable` options runs in memory if it fits, and is refused if not."""
    if scheduler is None and not is_large(size := estimate_size(paths)):
        return False
    if not unstreamable:
        return True
    if scheduler is None and is_within_memory(size) and max(estimate_size([path]) for path in paths) <= MAX_BYTES:
        return False
    cause = "A cluster streams the data" if scheduler else "This data is too large for memory, and is streamed"
    raise LinregError(
        f"{cause}. That cannot be done for {join_items(unstreamable)}. Do without, or take a part of the data."
    )


def _read_preview(chunk: Chunk, base: ReadSchema) -> Table:
    with report_read_errors(chunk.name):
        cells = next(chunk.iterate_cells(ReadPlan(base), ()))
        cells = replace(cells, frame=cells.frame.head(PREVIEW_ROWS), lines=cells.lines[:PREVIEW_ROWS])
        notes = tuple(note for note in cells.notes if note.kind == "percent_cells")
        return Table(scan_and_convert(cells, ReadPlan(base))[1], notes)
