"""From the cells of one part to its frame."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
import polars as pl

from linreg_core.data.attributes import LABELS, SCHEMA, UNCALCULATED, UNITS, UTC_OFFSETS
from linreg_core.data.numbering import set_line_numbers
from linreg_core.data.options import NUMBER, TEXT
from linreg_core.data.reader.cells import CellTable, get_given_types
from linreg_core.data.reader.columns.conversion import convert_column
from linreg_core.data.reader.columns.inference import infer_inherited_schema
from linreg_core.data.reader.columns.parsing import ParsedColumn, count_threaded_cells, parse_columns
from linreg_core.data.reader.columns.scan import scan_table
from linreg_core.data.reader.reconcile import PartSummary, ReadPlan
from linreg_core.data.reader.totals.scan import scan_totals
from linreg_core.data.schema import ReadSchema
from linreg_core.threads import map_in_threads


def scan_and_convert(table: CellTable, plan: ReadPlan) -> tuple[PartSummary, pd.DataFrame]:
    """Return the summary of `table` for `reconcile_parts`, and its frame, both without the plan's totals."""
    line_range = int(table.lines[0]), int(table.lines[-1])
    table, parsed = _parse_table(table, plan)
    scan = scan_table(table, parsed)
    schema, notes = (plan.schema, []) if plan.schema else infer_inherited_schema(scan, plan.base)
    frame, values = _build_frame(table, parsed, schema)
    totals = None
    if table.has_lines and not plan.total_lines and not schema.options.get("keep_totals"):
        numbers = {name: column for name, column in values.items() if schema.columns[name].type == NUMBER}
        totals = scan_totals(table, numbers, {name for name in values if schema.columns[name].type == TEXT})
    return PartSummary(
        scan, [schema], table.notes, line_range, totals, table.ends_table, None if plan.schema else (schema, notes)
    ), frame


def convert_table(table: CellTable, plan: ReadPlan, names: Sequence[str]) -> pd.DataFrame:
    """Return the columns `names` of `table` under a plan that `reconcile_parts` has settled."""
    assert plan.schema
    table = replace(table, frame=pl.DataFrame([table.frame[name] for name in names]))
    return _build_frame(*_parse_table(table, plan), plan.schema)[0]


def _parse_table(table: CellTable, plan: ReadPlan) -> tuple[CellTable, dict[str, ParsedColumn]]:
    table, names = table.drop_lines(plan.total_lines), table.frame.columns
    return table, parse_columns(table, get_given_types(plan.base, names), _get_given_codes(plan.base, names))


def _build_frame(
    table: CellTable, parsed: Mapping[str, ParsedColumn], schema: ReadSchema
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return the frame, and the array behind each of its columns."""
    results = map_in_threads(
        lambda name: convert_column(parsed[name], schema.columns[name]), parsed, count_threaded_cells(table)
    )
    converted = dict(zip(parsed, results, strict=True))
    values = {name: column.values for name, column in converted.items()}
    frame = pd.DataFrame(values, copy=False)
    units = {name: schema.columns[name].unit or table.units.get(name, "") for name in parsed}
    offsets = {name: column.utc_offsets for name, column in converted.items()}
    for key, by_name in ((UNITS, units), (LABELS, table.labels), (UTC_OFFSETS, offsets)):
        if present := {name: value for name, value in by_name.items() if value and name in values}:
            frame.attrs[key] = present
    if uncalculated := [name for note in table.notes if note.kind == "uncalculated_formulas" for name in note.columns]:
        frame.attrs[UNCALCULATED] = uncalculated
    if table.has_lines or table.lines[0] != 1:
        set_line_numbers(frame, table.lines)
    frame.attrs[SCHEMA] = schema.to_json()
    return frame, values


def _get_given_codes(schema: ReadSchema, names: Sequence[str]) -> Mapping[str, Sequence[str]]:
    by_column, for_all = schema.get_column_options("missing_codes", names), schema.options.get("missing", [])
    return {name: [*for_all, *by_column.get(name, ())] for name in names} if by_column or for_all else {}
