"""The notes on what a schema made of a table's cells."""

import re
from collections.abc import Collection, Iterator

from linreg_core.data.answers import NO_WORDS, YES_WORDS
from linreg_core.data.options import DATE, NUMBER, TEXT, YES_NO
from linreg_core.data.reader.columns.affixes import Notation
from linreg_core.data.reader.columns.missing_codes import get_value_range
from linreg_core.data.reader.columns.number_format import (
    AMBIGUOUS_STYLE,
    DURATIONS,
    OTHER_MARK,
    PROVING_STYLES,
    Rejection,
    get_accepted,
    select_rejected,
)
from linreg_core.data.reader.columns.scan import ColumnScan, TableScan
from linreg_core.data.reader.tokens import MISSING_IN_TEXT, NumberStyle
from linreg_core.data.schema import ColumnSchema, ReadSchema
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note

_MAX_MARKS = 5


def describe_conversion(scan: TableScan, schema: ReadSchema, doubtful_dates: Collection[str]) -> Iterator[Note]:
    """Yield the notes on each column. Those in `doubtful_dates` have a note on their order already."""
    given_types = schema.get_column_options("types", scan.columns)
    for name, column in scan.columns.items():
        column_schema, marks = schema.columns[name], list(column.select_styles(NumberStyle.MARK).examples)
        if column_schema.type == NUMBER:
            yield from _describe_losses(name, column, column_schema, is_forced=name in given_types)
            yield from _describe_number_format(name, column, column_schema)
        elif column_schema.type == DATE:
            yield from _describe_dates(name, column, column_schema, name in doubtful_dates)
        elif column_schema.type == YES_NO:
            yield from _describe_answers(name, column, column_schema)
        else:
            if column_schema.literal_marks == "NA" and "NA" in marks:
                marks.remove("NA")
                yield create_note("na_level", [name], {"missing_codes": {name: ["NA"]}})
            marks = [mark for mark in marks if re.match(MISSING_IN_TEXT, mark) and column_schema.literal_marks != "all"]
        if marks := [*column.matched_codes, *marks[:_MAX_MARKS]]:
            yield create_note("missing_marks", [name], marks=marks)


def _describe_losses(name: str, scan: ColumnScan, schema: ColumnSchema, is_forced: bool) -> Iterator[Note]:
    for reason in Rejection:
        if (cells := select_rejected(scan, schema, reason)).count:
            as_text = None if is_forced else {"types": {name: TEXT}}
            yield create_note(
                reason.value, [name], as_text, count=cells.count, examples=cells.examples, expected=NUMBER
            )
    if schema.missing_codes:
        values = get_value_range(scan, schema)
        if counts := {code: values.code_counts[code] for code in schema.missing_codes if code in values.code_counts}:
            yield create_note("missing_code", [name], {"missing_codes": {name: []}}, counts=counts)


def _describe_number_format(name: str, scan: ColumnScan, schema: ColumnSchema) -> Iterator[Note]:
    accepted, mark = get_accepted(scan, schema), schema.decimal or "."
    styles, affixes = {pattern.style for pattern in accepted}, [pattern.affix for pattern in accepted]
    notations = {affix.notation for affix in affixes}
    if styles & {AMBIGUOUS_STYLE[OTHER_MARK[mark]], PROVING_STYLES[mark][1]}:
        yield create_note("thousands", [name], mark=OTHER_MARK[mark])
    if mark == "," and styles & {NumberStyle.COMMA, NumberStyle.COMMA_OR_GROUP}:
        yield create_note("decimal_comma", [name])
    if Notation.TRAILING_MINUS in notations or any(affix.is_bracketed for affix in affixes):
        yield create_note("negatives", [name])
    if flags := [*(affix.flag for affix in affixes if affix.flag), *schema.flags]:
        yield create_note("flags", [name], marks=flags)
    if Notation.MAGNITUDE in notations:
        yield create_note("magnitudes", [name])
    if Notation.LABEL in schema.notations:
        examples = scan.select_patterns(
            lambda pattern: pattern in accepted and (pattern.affix.label or pattern.affix.unit)
        ).examples
        if examples:
            yield create_note("scale_labels", [name], {"types": {name: TEXT}}, examples=examples)
    if notations & set(DURATIONS):
        examples = scan.select_patterns(lambda pattern: pattern.affix.notation in DURATIONS).examples
        kind = "durations" if Notation.DURATION in schema.notations else "short_durations"
        yield create_note(kind, [name], {"types": {name: TEXT}}, examples=examples)
    elif Notation.FRACTION in notations:
        yield create_note("fractions", [name], maximum=schema.unit.removeprefix("/"))
    elif schema.unit:
        yield create_note("units", [name], unit=schema.unit)


def _describe_dates(name: str, scan: ColumnScan, schema: ColumnSchema, is_doubtful: bool) -> Iterator[Note]:
    sequence = scan.dates.day_first if schema.day_first else scan.dates.month_first
    if invalid_count := scan.filled_count - sequence.count:
        examples = (
            sequence.invalid_examples or scan.select_patterns(lambda pattern: pattern.style > NumberStyle.MARK).examples
        )
        yield create_note("stray_words", [name], count=invalid_count, examples=examples, expected=DATE)
    if scan.dates.ambiguous and not is_doubtful:
        yield create_note("dates", [name], day_first=schema.day_first)
    if scan.dates.has_zones:
        yield create_note("time_zones", [name])


def _describe_answers(name: str, scan: ColumnScan, schema: ColumnSchema) -> Iterator[Note]:
    assert schema.answers
    yield create_note("yes_no", [name], no=schema.answers[0], yes=schema.answers[1])
    cells = scan.select_patterns(lambda pattern: pattern.style > NumberStyle.MARK).examples
    if others := {cell: line for cell, line in cells.items() if cell.lower() not in {*YES_WORDS, *NO_WORDS, "0", "1"}}:
        yield create_note("other_answers", [name], examples=others)
