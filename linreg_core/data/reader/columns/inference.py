"""From the scan of a table to its schema.

For each decision, a column's own cells come first, then the user's options, then an earlier file's schema, then the
file's other columns, and last a convention.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from linreg_core.data.answers import Answers, choose_answers
from linreg_core.data.options import DATE, NUMBER, TEXT, YES_NO, ColumnType
from linreg_core.data.reader.columns.date_format import find_proven_order, infer_first_year, infer_order
from linreg_core.data.reader.columns.labels import find_label_evidence, is_na_a_level, is_yes_no
from linreg_core.data.reader.columns.missing_codes import find_missing_codes, get_value_range
from linreg_core.data.reader.columns.number_format import (
    DecimalDefault,
    Rejection,
    describe_decimal_doubt,
    find_proven_decimal,
    infer_number_format,
    list_units,
    select_rejected,
)
from linreg_core.data.reader.columns.scan import ColumnScan, TableScan
from linreg_core.data.reader.tokens import NumberStyle
from linreg_core.data.schema import ColumnSchema, ReadSchema
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note

type Inference = tuple[ColumnSchema, list[Note]]

# The notes on a column that is text because of faults in its cells, and not because the cells are labels.
FAULT_KINDS = ("mixed_units", "text_among_numbers", "text_among_dates")

_MAX_STRAY_COUNT, _MAX_STRAY_SHARE = 3, 0.2  # words are stray up to either
_MAX_MISSING_PHRASES = 2
_MIN_MEASUREMENT_RANGE = 12  # of whole numbers; a shorter range may be levels


@dataclass(frozen=True)
class _Context:
    """What the rest of the file, the user and an earlier file say about one column."""

    name: str
    base: ColumnSchema
    given_type: ColumnType | None
    has_given_codes: bool
    decimal: DecimalDefault
    day_first: bool | None
    first_year: int | None
    proven_orders: Collection[bool]
    has_decimal_points: bool
    has_na_among_numbers: bool


def infer_schema(scan: TableScan, base: ReadSchema) -> tuple[ReadSchema, list[Note]]:
    """Return `base` with a complete schema for each column of `scan`, and the notes on doubtful decisions."""
    bases, options = base.match_columns(scan.columns), base.options
    types, codes = (base.get_column_options(keyword, scan.columns) for keyword in ("types", "missing_codes"))
    proven_marks = {mark for column in scan.columns.values() if (mark := find_proven_decimal(column))}
    decimals = _choose_default_decimals(scan, proven_marks, bases, options.get("decimal"))
    orders = {order for column in scan.columns.values() if (order := find_proven_order(column.dates)) is not None}
    has_na_among_numbers = any(
        column.numbers and "NA" in (*column.matched_codes, *column.select_styles(NumberStyle.MARK).examples)
        for column in scan.columns.values()
    )
    columns, notes = {}, []
    for name, column in scan.columns.items():
        column_base = bases.get(name, ColumnSchema())
        context = _Context(
            name,
            column_base,
            types.get(name),
            name in codes,
            decimals[name],
            options.get("day_first", column_base.day_first),
            options.get("first_year", column_base.first_year),
            orders,
            "." in proven_marks,
            has_na_among_numbers,
        )
        columns[name], column_notes = _infer_column(column, context)
        notes += column_notes
    return replace(base, columns=columns), notes


def infer_inherited_schema(scan: TableScan, base: ReadSchema) -> tuple[ReadSchema, list[Note]]:
    """Infer as `infer_schema` does, and note each column whose type comes from `base` against its own cells."""
    schema, notes = infer_schema(scan, base)
    if not base.columns:
        return schema, notes
    unaided_columns, is_inherited = infer_schema(scan, replace(base, columns={}))[0].columns, base.is_inherited
    for name, column in schema.columns.items():
        unaided = unaided_columns[name]
        is_inherited |= any(
            getattr(unaided, key) not in (None, getattr(column, key)) for key in ("type", "decimal", "day_first")
        )
        if column.type == TEXT != unaided.type and scan.columns[name].filled_count:
            notes.append(create_note("inherited_type", [name], {"types": {name: unaided.type}}, type=unaided.type))
    return replace(schema, is_inherited=is_inherited), notes


def _choose_default_decimals(
    scan: TableScan, proven: set[str], bases: Mapping[str, ColumnSchema], given: str | None
) -> dict[str, DecimalDefault]:
    if given:
        return dict.fromkeys(scan.columns, DecimalDefault(given))
    inherited = {name: column.decimal for name, column in bases.items() if column.decimal}
    if len(proven) == 1 and inherited and proven.isdisjoint(inherited.values()):
        return dict.fromkeys(scan.columns, DecimalDefault(min(proven), "conflict"))
    if proven == {","}:
        default = DecimalDefault(",", "other_commas")
    elif proven == {"."}:
        default = DecimalDefault(".", "other_points")
    elif scan.separator != ";":
        default = DecimalDefault(".", "conflict" if proven else "convention")
    elif proven or any(column.count_styles(NumberStyle.COMMA_OR_GROUP) for column in scan.columns.values()):
        default = DecimalDefault(",", "semicolons")
    else:
        default = DecimalDefault(".", "no_commas")
    return {name: DecimalDefault(inherited[name]) if name in inherited else default for name in scan.columns}


def _infer_column(scan: ColumnScan, context: _Context) -> Inference:
    column_type, name = context.given_type or context.base.type, context.name
    is_answers = bool(scan.filled_count) and not scan.numbers and is_yes_no(scan)
    if column_type == YES_NO or (is_answers and column_type in (None, NUMBER)):
        return ColumnSchema(YES_NO, answers=context.base.answers or _infer_answers(scan)), []
    if column_type == TEXT or (column_type is None and scan.count_styles(NumberStyle.LEVEL)):
        return _infer_text(scan, context), []
    if column_type == DATE:
        return _infer_dates(scan, context)
    number_format = infer_number_format(scan, context.decimal, context.base, is_forced=context.given_type == NUMBER)
    if column_type == NUMBER or scan.is_typed_numeric:
        return _infer_missing_codes(scan, number_format, context)

    if evidence := find_label_evidence(name, scan, context.has_decimal_points):
        reason, examples = evidence
        kind, other_type = reason if reason == "leading_zeros" else "labels", DATE if reason == "seasons" else NUMBER
        return _infer_text(scan, context), [
            create_note(kind, [name], {"types": {name: other_type}}, reason=reason, examples=examples)
        ]
    non_date_count = scan.filled_count - scan.dates.count
    if scan.dates.count and _is_type_tolerated(non_date_count, non_date_count, scan.filled_count):
        return _infer_dates(scan, context)
    if (notes := _find_number_obstacles(scan, number_format, name)) is None:
        return _infer_missing_codes(scan, number_format, context)
    if 2 * scan.dates.count >= scan.filled_count:
        notes = [create_note("text_among_dates", [name], {"types": {name: DATE}})]
    return _infer_text(scan, context), notes


def _find_number_obstacles(scan: ColumnScan, schema: ColumnSchema, name: str) -> list[Note] | None:
    """Return None if the column is numeric. Otherwise return a note if it resembles numbers, or no note."""
    words, filled_count = select_rejected(scan, schema, Rejection.NOT_NUMERIC), scan.filled_count
    rejected = select_rejected(scan, schema, *Rejection)
    if not rejected.count:
        return None
    units, letters = list_units(scan, schema), {pattern.affix.letter for pattern in scan.numbers}
    is_lettered = 2 * scan.select_patterns(lambda pattern: pattern.affix.letter).count > scan.merged_numbers.count
    if is_lettered and len(letters - {""}) > 1 and not letters <= set("CFK"):
        return []  # categories such as 10A and 10B
    if any(unit.has_unknown_unit and unit.is_attached and unit.unit == schema.unit for unit in units):
        return []  # categories such as 1st and 2nd
    if len(units) > 1 and (schema.unit or rejected.count - words.count > _MAX_STRAY_SHARE * filled_count):
        known_units = [unit.unit for unit in units if not unit.has_unknown_unit]
        is_quantity = len(known_units) > 1 and 2 * words.count <= filled_count
        return [create_note("mixed_units", [name], units=known_units)] if is_quantity else []
    if _is_type_tolerated(words.count, rejected.count, filled_count):
        return None
    values = get_value_range(scan, schema)
    is_measurement = values.row_count > 2 and (not values.is_whole or values.high - values.low > _MIN_MEASUREMENT_RANGE)
    phrases = {phrase.casefold() for phrase in words.examples}
    are_phrases = len(phrases) <= _MAX_MISSING_PHRASES and not any(char.isdigit() for char in "".join(phrases))
    if is_measurement and are_phrases and 2 * (rejected.count - words.count) < values.row_count:
        return None
    are_bands = rejected.count == filled_count and not any(pattern.affix.scale > 1 for pattern in scan.numbers)
    if are_bands or 2 * words.count > filled_count:
        return []
    parameters = {"count": rejected.count, "total": filled_count, "examples": rejected.examples}
    return [create_note("text_among_numbers", [name], {"types": {name: NUMBER}}, **parameters)]


def _is_type_tolerated(word_count: int, rejected_count: int, filled_count: int) -> bool:
    """Return whether a column keeps its type though `rejected_count` cells, `word_count` among them, do not fit it."""
    return 2 * rejected_count < filled_count and word_count <= max(_MAX_STRAY_COUNT, _MAX_STRAY_SHARE * filled_count)


def _infer_missing_codes(scan: ColumnScan, schema: ColumnSchema, context: _Context) -> Inference:
    name, notes = context.name, describe_decimal_doubt(context.name, scan, schema, context.decimal)
    if context.has_given_codes or context.base.missing_codes is not None:
        return replace(schema, missing_codes=() if context.has_given_codes else context.base.missing_codes), notes
    values = get_value_range(scan, schema)
    certain, doubtful = find_missing_codes(name, values, schema.unit)
    for code in doubtful:
        other = {"missing_codes": {name: [f"{value:.12g}" for value in (*certain, code)]}}
        notes.append(create_note("doubtful_code", [name], other, code=code, count=values.code_counts[code]))
    return replace(schema, missing_codes=tuple(sorted(certain))), notes


def _infer_answers(scan: ColumnScan) -> Answers:
    default = ("false", "true") if scan.count_styles(NumberStyle.BOOLEAN) else ("no", "yes")
    return choose_answers(scan.select_styles(NumberStyle.WORD).examples) or default


def _infer_dates(scan: ColumnScan, context: _Context) -> Inference:
    name, dates, first_year = context.name, scan.dates, context.first_year
    day_first, notes = infer_order(name, dates, context.day_first, context.proven_orders, context.decimal.mark)
    if first_year is None and dates.short_years:
        first_year, year_notes = infer_first_year(name, dates.short_years)
        notes += year_notes
    return ColumnSchema(DATE, day_first=day_first, first_year=first_year), notes


def _infer_text(scan: ColumnScan, context: _Context) -> ColumnSchema:
    base = context.base
    literal_marks = base.literal_marks or ("NA" if is_na_a_level(scan, context.has_na_among_numbers) else "none")
    schema = ColumnSchema(TEXT, literal_marks="all" if context.given_type == TEXT else literal_marks)
    if base.levels is not None:
        return replace(schema, levels=base.levels, level_codes=base.level_codes)
    levels, codes = tuple(scan.levels), tuple(code for code in scan.levels.values() if code is not None)
    if levels and len(codes) == len(levels):
        return replace(schema, levels=levels, level_codes=codes)
    return replace(schema, levels=() if list(levels) == sorted(levels) else levels)
