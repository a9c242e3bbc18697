"""The sentences of the reader's notes, by kind."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from linreg_core.formatting import format_count, format_ranges, join_items, quote_items, quote_text
from linreg_core.notes.note import Template

DECIMAL_REASONS = {
    "other_commas": "as other columns have decimal commas",
    "other_points": "as other columns have decimal points",
    "semicolons": "as files with semicolons mostly have decimal commas",
    "no_commas": "as nothing in the file has a decimal comma",
    "convention": "as nothing else in the file settles it",
    "conflict": "though the data has both decimal marks",
}
DATE_REASONS = {
    "other_dates": "as in the file's other dates",
    "points": "as is usual for dates with points",
    "sorted": "which makes the dates run in order",
    "decimal_comma": "as is usual where the decimal mark is a comma",
    "convention": "as is usual in the United States",
}
LABEL_REASONS = {
    "leading_zeros": "codes",
    "long_ids": "IDs that a number would round,",
    "lettered_ids": "lettered IDs",
    "open_band": "open-ended bands",
    "option_lists": "lists of options",
    "versions": "version numbers",
    "seasons": "seasons",
    "few_times": "only a few distinct times or ratios,",
}


def _list_cells(examples: Mapping[str, int | None], limit: int = 5) -> str:
    """List the first cells of `examples` in the order of their lines, each with its row if that is known."""
    ordered = sorted(examples.items(), key=lambda item: item[1] or 0)
    items = [quote_text(cell) if line is None else f"{quote_text(cell)} (row {line})" for cell, line in ordered[:limit]]
    return join_items(items, limit=limit) if items else "those of another type"


def _list_rows(rows: Mapping[int, str]) -> str:
    return join_items(
        [f"line {line} ({quote_text(label)})" if label else f"line {line}" for line, label in rows.items()]
    )


def _format_day(date: np.datetime64) -> str:
    timestamp = pd.Timestamp(date)
    return "no date" if np.isnat(date) else f"{timestamp.day} {timestamp.month_name()} {timestamp.year}"


def _render_losses(columns: str, count: int, examples: Mapping[str, int | None], fault: str) -> str:
    subject = f"1 cell of {columns} is" if count == 1 else f"{count:,} cells of {columns} are"
    return f"{subject} {fault}, and read as missing: {_list_cells(examples)}."


def _render_totals(rows: Mapping[int, str], **_: Any) -> str:
    subject = "A row that summarizes the others is" if len(rows) == 1 else "Rows that summarize the others are"
    return f"{subject} left out: {_list_rows(rows)}."


def _render_missing_codes(columns: str, counts: Mapping[float, int], **_: Any) -> str:
    codes = join_items([f"{code:.12g} ({format_count(row_count, 'row')})" for code, row_count in counts.items()])
    verdict = "is read as missing: it is a code" if len(counts) == 1 else "are read as missing: they are codes"
    return f"In {columns}, {codes} {verdict} for no answer, outside the range of the other values."


def _render_lines_below(line: int, start: str, is_table: bool, **_: Any) -> str:
    subject = "A second table below the first is" if is_table else "Notes below the table are"
    return f"{subject} left out, from line {line} on: {quote_text(start)}."


def _render_labels(columns: str, reason: str, examples: Mapping[str, int | None], **_: Any) -> str:
    cells = _list_cells(examples, 2 if reason == "versions" else 1)
    return f"{columns} is read as text, since it has {LABEL_REASONS[reason]} such as {cells}."


def _render_type_label(options: Mapping[str, Any], **_: Any) -> str:
    (column_type,) = options["types"].values()
    return f"Read it as {({'number': 'numbers', 'date': 'dates'}).get(column_type, column_type)}"


def _make_renderer(sentence: str) -> Callable[..., str]:
    """Return a renderer for a sentence with `str.format` fields. `lines` and `marks` are rendered as lists."""

    def render(**parameters: Any) -> str:
        if "lines" in parameters:
            parameters["lines"] = format_ranges("line", parameters["lines"])
        for name in parameters.keys() & {"marks", "units", "others", "names"}:
            parameters[name] = quote_items(dict.fromkeys(parameters[name]), 8)
        for name in parameters.keys() & {"cell", "start", "sheet", "mark", "unit", "yes", "no"}:
            parameters[name] = quote_text(parameters[name])
        if "examples" in parameters:
            parameters["example"] = _list_cells(parameters["examples"], 1)
            parameters["examples"] = _list_cells(parameters["examples"])
        return sentence.format(**parameters)

    return render


def _make_shared_template(sentence: str, *shared_by: str) -> Template:
    return Template(_make_renderer(sentence), is_routine=True, shared_by=shared_by)


_FILE_TEMPLATES = {
    "sheet": Template(_make_renderer("The table is from {sheet}. The file also holds {others}.")),
    "encoding": _make_shared_template(
        "The text is read in the Western European encoding. If letters look wrong, choose another."
    ),
    "nested_columns": Template(
        _make_renderer("Columns of lists, binary data or other structures are left out: {names}.")
    ),
    "hidden_rows": Template(
        _make_renderer(
            "Rows that are hidden or filtered out in the sheet are read like the others: {lines}. "
            "Exclude any that are not data."
        )
    ),
    "uncalculated_formulas": Template(
        _make_renderer(
            "{columns} has formulas with no stored result, which are read as missing: {lines}. "
            "Open the workbook in a spreadsheet program and save it, to calculate them."
        )
    ),
    "unknown_formats": Template(
        _make_renderer(
            "The cell formats of this workbook cannot be read, so a cell shown as 12% is 0.12. "
            "Save it as .xlsx to have 12."
        )
    ),
    "percent_cells": _make_shared_template("A cell that is shown as 12% is read as 12 in {columns}."),
    "value_labels": Template(
        _make_renderer("The codes in {columns} are replaced by their labels."), "Use the codes", is_routine=True
    ),
    "some_labels": Template(
        lambda columns, labels, **_: (
            f"{columns} keeps its codes, since only some have a label: the file labels "
            f"{join_items([f'{code} as {quote_text(label)}' for code, label in labels.items()])}."
        )
    ),
    "repeated_files": Template(_make_renderer("A file that is given more than once is read once: {names}.")),
    "identical_files": Template(
        _make_renderer("{names} have identical content, so their rows are counted more than once.")
    ),
    "skipped_files": Template(
        _make_renderer("Only the CSV, TSV and Parquet files of a folder are read. Skipped: {names}.")
    ),
}
_LAYOUT_TEMPLATES = {
    "lines_above": Template(
        _make_renderer("What stands above the table is left out: {lines}, starting {start}."),
        lambda options, **_: f"Start at line {options['first_line']}",
    ),
    "lines_below": Template(_render_lines_below, "Read them as data"),
    "no_header": Template(
        _make_renderer("Line {line} looks like the rows below it, so it is read as data and the columns are numbered."),
        "Use it as the header",
    ),
    "numeric_header": Template(
        _make_renderer("Line {line} is read as the column names, though it holds numbers such as {cell}."),
        "Read it as data",
    ),
    "two_headers": Template(
        _make_renderer("The column names are taken from line {line}, but line {other_line} could be the header too."),
        _make_renderer("Use line {other_line}"),
    ),
    "second_header": Template(
        _make_renderer(
            "Line {line} has words where numbers belong, so it is read as descriptions of the columns, not as data."
        ),
        "Read it as data",
    ),
    "two_row_header": _make_shared_template("The column names are put together from two lines."),
    "units_row": Template(_make_renderer("Line {line} is read as the units of the columns."), is_routine=True),
    "row_names": Template(
        _make_renderer(
            "The header is one cell short, so the first column is read as the names of the rows, as R writes them."
        )
    ),
    "repeated_names": Template(
        lambda renamed, **_: "The header repeats a name, so {}.".format(
            join_items(
                [
                    f"{quote_text(old)} in column {position} is called {quote_text(new)}"
                    for old, position, new in renamed
                ]
            )
        )
    ),
    "empty_rows": Template(_make_renderer("Empty rows are left out: {lines}."), is_routine=True),
    "comments": Template(_make_renderer("Comments among the rows are left out: {lines}."), is_routine=True),
    "repeated_header": Template(_make_renderer("Repeats of the header are left out: {lines}."), is_routine=True),
    "reordered_header": Template(
        _make_renderer(
            "The header recurs with its columns in another order, and the rows below it are matched by name: {lines}."
        )
    ),
    "stray_quotes": Template(
        _make_renderer(
            "A quotation mark that opens no quoted cell is read as text, "
            "and alone in its cell as a ditto mark: {lines}."
        ),
        is_routine=True,
    ),
    "total_row": Template(_render_totals, lambda rows, **_: "Put it back" if len(rows) == 1 else "Put them back"),
    "possible_total": Template(
        lambda rows, **_: (
            f"Some numbers on {_list_rows(rows)} match the sums of the other rows. That could be chance, so the row "
            "is read as data. Exclude it if it is a total."
        )
    ),
}
_COLUMN_TEMPLATES = {
    "decimal_comma": _make_shared_template("The comma is read as the decimal mark in {columns}."),
    "thousands": _make_shared_template("Thousands are grouped by {mark} in {columns}.", "mark"),
    "negatives": _make_shared_template("Brackets or a trailing minus mark negative numbers in {columns}."),
    "units": _make_shared_template("The {unit} beside the numbers is read as the unit of {columns}.", "unit"),
    "magnitudes": _make_shared_template("Abbreviated amounts are read in full in {columns}, so 1.2M is 1,200,000."),
    "fractions": _make_shared_template("Scores out of {maximum} are read without the maximum in {columns}.", "maximum"),
    "missing_marks": _make_shared_template("Cells that say {marks} are read as missing in {columns}."),
    "yes_no": _make_shared_template("{yes} is read as 1, and {no} as 0, in {columns}.", "yes", "no"),
    "time_zones": _make_shared_template(
        "Times with a zone are converted to UTC in {columns}. Filters use the file's own local time."
    ),
    "dates": Template(
        lambda columns, day_first, **_: (
            f"Dates are read with the {'day' if day_first else 'month'} first in {columns}."
        ),
        is_routine=True,
        shared_by=("day_first",),
    ),
    "flags": Template(
        _make_renderer("Numbers flagged with {marks} are read without the flag in {columns}."), shared_by=()
    ),
    "durations": Template(
        _make_renderer("Times such as {example} are converted to seconds in {columns}."), _render_type_label
    ),
    "short_durations": Template(
        _make_renderer(
            "Times such as {example} are read as one number in {columns}: 1:30 is 90. That is seconds if they are "
            "minutes and seconds, and minutes if they are hours and minutes."
        ),
        _render_type_label,
    ),
    "scale_labels": Template(
        _make_renderer("Answers such as {example} are read as their numbers in {columns}."),
        _render_type_label,
        is_routine=True,
    ),
    "stray_words": Template(
        lambda columns, count, examples, expected, **_: _render_losses(
            columns, count, examples, "not a date" if expected == "date" else "not numeric"
        ),
        _render_type_label,
    ),
    "inexact_numbers": Template(
        lambda columns, count, examples, **_: (
            f"{_render_losses(columns, count, examples, 'bounded, abbreviated or in another unit')} "
            "Leaving out such rows can bias a fit, so write in their values if you can."
        ),
        _render_type_label,
    ),
    "other_answers": Template(
        _make_renderer("Cells of {columns} that are neither yes nor no are read as missing: {examples}.")
    ),
    "missing_code": Template(
        _render_missing_codes, lambda counts, **_: "Put it back" if len(counts) == 1 else "Put them back"
    ),
    "doubtful_code": Template(
        lambda columns, code, **parameters: (
            f"{columns} has {code:.12g} in {format_count(parameters['count'], 'row')}, apart from its other values. "
            "It is read as a number, but often stands for a missing one."
        ),
        _make_renderer("Read {code:.12g} as missing"),
    ),
    "na_level": Template(
        _make_renderer('"NA" stands among other codes in {columns}, so it is read as a level.'), "Read it as missing"
    ),
    "doubtful_number": Template(
        lambda columns, cell, reading, other, reason, **_: (
            f"In {columns}, {quote_text(cell)} could mean {reading} or {other}. "
            f"It is read as {reading}, {DECIMAL_REASONS[reason]}."
        ),
        _make_renderer("Read it as {other}"),
    ),
    "doubtful_date": Template(
        lambda columns, cell, reading, other, reason, **_: (
            f"In {columns}, {quote_text(cell)} could mean {_format_day(reading)} or {_format_day(other)}. "
            f"It is read as {_format_day(reading)}, {DATE_REASONS[reason]}."
        ),
        lambda other, **_: f"Read it as {_format_day(other)}",
    ),
    "two_digit_years": Template(
        _make_renderer("The two-digit years in {columns} are read as {earliest} to {latest}."),
        lambda earliest, latest, shift, **_: f"Read them as {earliest + shift} to {latest + shift}",
    ),
    "leading_zeros": Template(_render_labels, _render_type_label),
    "labels": Template(_render_labels, _render_type_label),
    "mixed_units": Template(
        _make_renderer("{columns} is read as text, since it mixes the units {units}. Convert them to one unit.")
    ),
    "text_among_numbers": Template(
        _make_renderer(
            "{columns} is read as text, because {count:,} of its {total:,} values are not plain numbers, "
            "such as {examples}."
        ),
        _render_type_label,
    ),
    "text_among_dates": Template(
        _make_renderer("{columns} is read as text, since many of its cells are not dates like the others."),
        _render_type_label,
    ),
    "inherited_type": Template(
        _make_renderer("{columns} is read as text, as it was in the earlier file."), _render_type_label
    ),
}
READER_TEMPLATES = _FILE_TEMPLATES | _LAYOUT_TEMPLATES | _COLUMN_TEMPLATES
