"""Defines the options for reading files, reads them, and prints notes and progress to standard error."""

import argparse
import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, replace
from functools import partial
from typing import Any

from linreg_core.cli.model_options import MissingAction
from linreg_core.data.options import COLUMN_KEYWORDS, SEPARATORS, TYPES, ReadOptions
from linreg_core.data.read import Progress, make_base_schema, open_paths, read_inputs
from linreg_core.data.table import Table
from linreg_core.formatting import to_single_line
from linreg_core.notes.note import Note
from linreg_core.persistence.analysis import SavedAnalysis

_SEPARATORS_BY_NAME = {name: separator for separator, name in SEPARATORS.items()} | {"\\t": "\t"}
_BOOLEAN_FLAGS = {
    ("header", True): "--header",
    ("header", False): "--no-header",
    ("day_first", True): "--day-first",
    ("day_first", False): "--month-first",
    ("keep_totals", True): "--keep-totals",
}


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading", "Each overrides what would be detected.")
    add_option = partial(group.add_argument, default=argparse.SUPPRESS)
    add_option("--sheet", metavar="NAME", help="a workbook's sheet, or a file in a zip archive")
    add_option("--encoding", metavar="NAME", help="such as cp1251 or shift_jis")
    add_option(
        "--separator",
        type=lambda text: _SEPARATORS_BY_NAME.get(text, text),
        metavar="MARK",
        help="a character, tab or space",
    )
    add_option("--header", action=argparse.BooleanOptionalAction, help="whether a line holds the column names")
    add_option("--header-line", type=int, metavar="N", help="the line with the column names, counted from 1")
    add_option("--first-line", type=int, metavar="N", help="the first line of data")
    add_option("--last-line", type=int, metavar="N", help="the last line of data")
    add_option("--keep-totals", action="store_true", help="keep rows that sum up others")
    add_option("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark where 1,234 could have either")
    add_option("--day-first", action="store_true", help="read 03/04/2025 as 3 April")
    add_option("--month-first", dest="day_first", action="store_false", help="read it as 4 March")
    add_option("--first-year", type=int, metavar="YEAR", help="two-digit years fall in the hundred years from this one")
    add_option(
        "--missing-codes",
        action="append",
        type=_parse_missing_codes,
        metavar="COL=CODES",
        help='one column\'s codes for missing, such as "age=98|99"; "age=" for none',
    )
    add_option(
        "--missing",
        action=MissingAction,
        metavar="MARK|impute",
        help="one more mark for a missing value; repeat for more. "
        "The word impute fills in missing predictors, where the default drops their rows",
    )
    add_option(
        "--type", dest="types", action="append", type=_parse_column_type, metavar="COL=TYPE", help=", ".join(TYPES)
    )


def get_read_keywords(options: argparse.Namespace) -> dict[str, Any]:
    """Return the keywords of `read_table` that `options` sets."""
    keywords = {field.name: getattr(options, field.name) for field in fields(ReadOptions) if field.name in options}
    return {name: dict(value) if name in COLUMN_KEYWORDS else value for name, value in keywords.items()}


def read_input_table(options: argparse.Namespace, saved: SavedAnalysis | None) -> Table:
    """Read the input files as one table, with the schema of `saved` if there is one."""
    keywords = get_read_keywords(options)
    with show_progress() as progress:
        if saved:
            table = saved.read(options.files, progress, **keywords)
        else:
            base_schema = make_base_schema(None, keywords)
            table = read_inputs(open_paths(options.files), base_schema, keywords, progress)
    return replace(table, notes=(*options.selection.notes, *table.notes))


@contextmanager
def show_progress() -> Iterator[Progress]:
    """Yield a callback that draws a progress bar if standard error is a terminal. The bar is erased on exit."""

    def print_status(text: str) -> None:
        if sys.stderr.isatty():
            print(f"\r{text:<60}\r", end="", file=sys.stderr, flush=True)

    try:
        yield lambda fraction, stage: print_status(f"[{'#' * int(25 * fraction):<25}] {fraction:4.0%} {stage}")
    finally:
        print_status("")


def print_notes(notes: Iterable[Note]) -> None:
    """Print each note. One that is not routine also gives the flags of any alternative reading."""
    for note in notes:
        line = f"Note: {note}"
        if note.alternative and not note.routine:
            flags = shlex.join(_format_flags(note.alternative.options))
            line += f" ({note.alternative.label}: {to_single_line(flags)})"
        print(line, file=sys.stderr)


def _parse_missing_codes(text: str) -> tuple[str, list[str]]:
    name, _, codes = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError('write COL=CODES, such as "age=98|99"')
    return name, [code for code in codes.split("|") if code]


def _parse_column_type(text: str) -> tuple[str, str]:
    name, _, column_type = text.rpartition("=")
    if not name or column_type not in TYPES:
        raise argparse.ArgumentTypeError(f"write COL=TYPE, with one of {', '.join(TYPES)}")
    return name, column_type


def _format_flags(keywords: Mapping[str, Any]) -> Iterator[str]:
    """Yield the command-line flags that are equivalent to `keywords` of `read_table`."""
    for name, value in keywords.items():
        if name == "types":
            yield from (f"--type={column}={column_type}" for column, column_type in value.items())
        elif name == "missing_codes":
            yield from (f"--missing-codes={column}={'|'.join(codes)}" for column, codes in value.items())
        elif isinstance(value, bool):
            yield _BOOLEAN_FLAGS[name, value]
        else:
            yield f"--{name.replace('_', '-')}={value}"
