"""Reads the parts of one job under one schema, whether it is one file, several, or a stream of blocks.

Each part is first read on its own, which also scans it. The merged scans give the schema and the totals, and only the
parts that these change are read again.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce

from msgspec.structs import replace

from linreg_core.data.options import TEXT
from linreg_core.data.reader.columns.affixes import normalize_unit
from linreg_core.data.reader.columns.inference import FAULT_KINDS, infer_inherited_schema, infer_schema
from linreg_core.data.reader.columns.notes import describe_conversion
from linreg_core.data.reader.columns.scan import TableScan
from linreg_core.data.reader.totals.detection import find_totals
from linreg_core.data.reader.totals.scan import TotalsScan
from linreg_core.data.schema import ColumnSchema, ReadSchema
from linreg_core.errors import ReadError
from linreg_core.formatting import join_items, quote_text
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import group_notes, merge_file_notes, merge_part_notes

_MAX_ROUNDS = 4


@dataclass(frozen=True)
class ReadPlan:
    """How to read a part.

    Attributes:
        base: The user's options, and any earlier file's columns.
        schema: The schema to convert with. If None, it is inferred from the part and `base`.
        total_lines: The lines to leave out.
    """

    base: ReadSchema
    schema: ReadSchema | None = None
    total_lines: tuple[int, ...] = ()


@dataclass(frozen=True)
class PartSummary:
    """What reading a part showed. `schemas` has each schema that some of its rows were converted with."""

    scan: TableScan
    schemas: Sequence[ReadSchema]
    notes: Sequence[Note]
    line_range: tuple[int, int]
    totals: TotalsScan | None = None
    ends_table: bool = False
    inference: tuple[ReadSchema, list[Note]] | None = None  # from `scan` and the plan's base, if it was made

    def merge(self, other: PartSummary) -> PartSummary:
        """Return the summary of this part followed by `other`, without the scan for totals."""
        schemas = [*self.schemas, *(schema for schema in other.schemas if schema not in self.schemas)]
        notes = merge_part_notes(self.notes, other.notes)
        line_range = self.line_range[0], other.line_range[1]
        return PartSummary(self.scan.merge(other.scan), schemas, notes, line_range, ends_table=other.ends_table)


@dataclass
class PartState[Part, Result]:
    """A part, with the plan that it was last read with, and the summary and the caller's result of that read."""

    part: Part
    plan: ReadPlan
    summary: PartSummary
    result: Result


@dataclass(frozen=True)
class Reconciliation[Part, Result]:
    schema: ReadSchema
    parts: Sequence[PartState[Part, Result]]
    notes: Sequence[Note]


type PartReader[Part, Result] = Callable[[Sequence[tuple[Part, ReadPlan]]], Iterable[tuple[PartSummary, Result]]]


def reconcile_parts[Part, Result](
    files: Sequence[tuple[str, Sequence[Part]]],
    read_parts: PartReader[Part, Result],
    base: ReadSchema,
    columns: Collection[str] | None = None,
) -> Reconciliation[Part, Result]:
    """Read each named file's parts until all agree. Units must agree between files in `columns`, or in all."""
    first_plan = ReadPlan(base)
    reads = iter(read_parts([(part, first_plan) for _, parts in files for part in parts]))
    states = [_FileState(name, [PartState(part, first_plan, *next(reads)) for part in parts]) for name, parts in files]
    for round_number in range(_MAX_ROUNDS + 1):
        summaries = [state.merge_summaries() for state in states]
        job_schema, file_schemas, notes = _infer_schemas(summaries, base)
        stale = [
            part for state, schema in zip(states, file_schemas, strict=True) for part in state.update_plans(schema)
        ]
        if not stale or round_number == _MAX_ROUNDS:
            break
        for part, read in zip(stale, read_parts([(part.part, part.plan) for part in stale]), strict=True):
            part.summary, part.result = read

    _check_units([state.name for state in states], file_schemas, columns)
    doubtful_dates = {name for note in notes if note.kind == "doubtful_date" for name in note.columns}
    notes_by_file = [
        (state.name, [*summary.notes, *state.total_notes, *describe_conversion(summary.scan, schema, doubtful_dates)])
        for state, summary, schema in zip(states, summaries, file_schemas, strict=True)
    ]
    file_notes = notes_by_file[0][1] if len(files) == 1 else merge_file_notes(notes_by_file)
    return Reconciliation(
        job_schema, [part for state in states for part in state.parts], group_notes([*file_notes, *notes])
    )


class _FileState[Part, Result]:
    """The parts of one file, up to the one in which its table ends, and its totals once they are known."""

    def __init__(self, name: str, parts: Sequence[PartState[Part, Result]]) -> None:
        part_count = next((index + 1 for index, part in enumerate(parts) if part.summary.ends_table), None)
        self.name, self.parts = name, parts[:part_count]
        self.total_lines: tuple[int, ...] | None = None
        self.total_notes: list[Note] = []

    def merge_summaries(self) -> PartSummary:
        return reduce(PartSummary.merge, (part.summary for part in self.parts))

    def update_plans(self, schema: ReadSchema) -> list[PartState[Part, Result]]:
        """Give each part a plan with `schema` and its totals. Return the parts that were last read otherwise."""
        are_current = [all(used.columns == schema.columns for used in part.summary.schemas) for part in self.parts]
        if self.total_lines is None and all(are_current):  # only then are all sums in the final scale
            scans = [part.summary.totals for part in self.parts if part.summary.totals]
            self.total_lines, self.total_notes = find_totals(reduce(TotalsScan.merge, scans)) if scans else ((), [])
        stale = []
        for part, is_current in zip(self.parts, are_current, strict=True):
            first_line, last_line = part.summary.line_range
            lines = tuple(line for line in self.total_lines or () if first_line <= line <= last_line)
            if not is_current or lines != part.plan.total_lines:
                stale.append(part)
            part.plan = ReadPlan(part.plan.base, schema, lines)
        return stale


def _infer_schemas(
    summaries: Sequence[PartSummary], base: ReadSchema
) -> tuple[ReadSchema, list[ReadSchema], list[Note]]:
    """Return the job's schema, each file's, and the notes on doubtful decisions.

    A file's schema differs from the job's only where the file proves a convention or a unit of its own.
    """
    scans = [summary.scan for summary in summaries]
    if len(scans) == 1:
        schema, notes = summaries[0].inference or infer_inherited_schema(scans[0], base)
        return schema, [schema], notes
    merged = reduce(TableScan.merge, scans).drop_line_numbers()
    schema, notes = infer_inherited_schema(merged, base)
    # Files that differ only in their conventions or units make the merged column look faulty.
    if faulty := [note.columns[0] for note in notes if note.kind in FAULT_KINDS]:
        columns_by_file, agreed = [infer_schema(scan, base)[0].columns for scan in scans], {}
        for name in faulty:
            pairs = zip(columns_by_file, scans, strict=True)
            if (
                len(types := {columns[name].type for columns, scan in pairs if scan.columns[name].filled_count}) == 1
                and TEXT not in types
            ):
                agreed[name] = ColumnSchema(types.pop())
        schema, notes = infer_schema(merged, replace(base, columns={**base.columns, **agreed}))
    return schema, [infer_schema(scan, schema)[0] for scan in scans], notes


def _check_units(names: Sequence[str], schemas: Sequence[ReadSchema], columns: Collection[str] | None) -> None:
    for column in schemas[0].columns if columns is None else columns:
        units = {
            name: unit for name, schema in zip(names, schemas, strict=True) if (unit := schema.columns[column].unit)
        }
        file_by_unit = {normalize_unit(unit): name for name, unit in units.items()}
        if len(file_by_unit) > 1:
            files = [file_by_unit[unit] for unit in sorted(file_by_unit)]
            raise ReadError(
                f"The files {join_items([quote_text(name) for name in files])} give {quote_text(column)} in "
                f"{join_items([quote_text(units[name]) for name in files])}. Convert it to one unit."
            )
