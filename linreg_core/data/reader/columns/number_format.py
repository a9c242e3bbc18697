"""Infers how a column writes its numbers: the decimal mark, the unit and the notations."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from enum import Enum

from linreg_core.data.options import NUMBER
from linreg_core.data.reader.columns.affixes import Affix, Notation, is_currency, normalize_unit
from linreg_core.data.reader.columns.numbers import Pattern
from linreg_core.data.reader.columns.scan import ColumnScan, Occurrences
from linreg_core.data.reader.tokens import NumberStyle
from linreg_core.data.schema import ColumnSchema
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note

OTHER_MARK = {".": ",", ",": "."}
# By decimal mark: the styles that prove it, and the style that it makes a fraction and the other mark a thousand.
PROVING_STYLES = {
    ".": (NumberStyle.POINT, NumberStyle.POINT_GROUPED),
    ",": (NumberStyle.COMMA, NumberStyle.COMMA_GROUPED),
}
AMBIGUOUS_STYLE = {".": NumberStyle.POINT_OR_GROUP, ",": NumberStyle.COMMA_OR_GROUP}
DURATIONS = (Notation.DURATION, Notation.SHORT_DURATION)

# A duration of one field, such as 45m beside 1h 30m.
_SECONDS_PER_UNIT = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3_600.0),
    **dict.fromkeys(("d", "day", "days"), 86_400.0),
}
_FLAG_LETTERS = re.compile(r"[a-fnprsuzEPR]|[bdepru]{2,3}")
_NEVER_A_UNIT = re.compile(r"[bdepru]{1,3}")


class Rejection(Enum):
    """Why a cell of a numeric column is read as missing."""

    NOT_NUMERIC = "stray_words"
    INEXACT = "inexact_numbers"


@dataclass(frozen=True)
class DecimalDefault:
    """The decimal mark of a column whose own cells prove none.

    `reason` is a key of `messages.DECIMAL_REASONS`, or None if the user or an earlier file settled the mark.
    """

    mark: str
    reason: str | None = None

    @property
    def is_guess(self) -> bool:
        return self.reason in ("semicolons", "no_commas", "convention", "conflict")


def find_proven_decimal(scan: ColumnScan) -> str | None:
    """Return the decimal mark that the column's own cells prove, if they do."""
    votes = {mark: scan.count_styles(*styles) for mark, styles in PROVING_STYLES.items()}
    mark = max(votes, key=votes.__getitem__)
    if not votes[mark] or 2 * scan.count_styles(NumberStyle.WORD) >= scan.filled_count:
        return None
    # One mistyped 3,5 must not turn a column of 1.234 into thousands.
    is_outvoted = scan.count_styles(AMBIGUOUS_STYLE[OTHER_MARK[mark]]) > votes[mark]
    return None if is_outvoted and not scan.count_styles(PROVING_STYLES[mark][1]) else mark


def infer_number_format(scan: ColumnScan, default: DecimalDefault, base: ColumnSchema, is_forced: bool) -> ColumnSchema:
    """Return the column's schema as a numeric column, without its missing codes."""
    if scan.is_typed_numeric and not base.notations:
        return ColumnSchema(NUMBER, _choose_decimal(scan, default))
    notations = {*base.notations, *_infer_notations(scan, is_forced)}
    flags = _infer_flags(scan)
    unit_counts, spellings = Counter[str](), dict[str, str]()
    for pattern, cells in sorted(
        scan.numbers.items(), key=lambda item: (len(item[0].affix.unit), item[0].affix.unit.swapcase())
    ):
        if pattern.affix.notation in (None, *notations):
            unit = _get_unit(pattern.affix, notations, flags)
            unit_counts[key := normalize_unit(unit)] += cells.count
            spellings.setdefault(key, unit)
    named = [key for key, _ in unit_counts.most_common() if key]
    if normalize_unit(base.unit) in named:
        named = [normalize_unit(base.unit)]
    # People leave the sign off an amount and the maximum off a mark, but do not leave off a unit.
    if len(named) == 1 and (is_currency(spellings[named[0]]) or named[0].startswith("/") or base.unit):
        unit, notations = spellings[named[0]], {*notations, Notation.NO_UNIT}
    else:
        unit = spellings[unit_counts.most_common(1)[0][0]] if unit_counts else ""
    return ColumnSchema(NUMBER, _choose_decimal(scan, default), unit, tuple(sorted(map(str, notations))), flags)


def get_factor(pattern: Pattern, schema: ColumnSchema) -> float | Rejection:
    """Return the factor from the parsed value of a filled cell to its number, or the reason why it has none."""
    affix, other_mark = pattern.affix, OTHER_MARK[schema.decimal or "."]
    if pattern.style < NumberStyle.ZERO or pattern.style in PROVING_STYLES[other_mark]:
        return Rejection.NOT_NUMERIC
    if affix.notation not in (None, *schema.notations):
        is_inexact = affix.notation in (Notation.BOUND, Notation.MAGNITUDE, Notation.TRAILING_MINUS)
        return Rejection.INEXACT if is_inexact else Rejection.NOT_NUMERIC
    unit = _get_unit(affix, set(schema.notations), schema.flags)
    is_exempt = not unit and (Notation.NO_UNIT in schema.notations or pattern.style == NumberStyle.ZERO)
    if normalize_unit(unit) != normalize_unit(schema.unit) and not is_exempt:
        return Rejection.INEXACT
    if affix.notation == Notation.SHORT_DURATION and Notation.HOURS_MINUTES in schema.notations:
        return 60.0
    if Notation.DURATION in schema.notations and affix.unit in _SECONDS_PER_UNIT:
        return _SECONDS_PER_UNIT[affix.unit]
    return affix.scale * (1_000 if pattern.style == AMBIGUOUS_STYLE[other_mark] else 1)


def select_rejected(scan: ColumnScan, schema: ColumnSchema, *reasons: Rejection) -> Occurrences:
    return scan.select_patterns(
        lambda pattern: pattern.style > NumberStyle.MARK and get_factor(pattern, schema) in reasons
    )


def get_accepted(scan: ColumnScan, schema: ColumnSchema) -> dict[Pattern, float]:
    """Return the factor of each pattern that `schema` reads as a number."""
    factors = {pattern: get_factor(pattern, schema) for pattern in scan.numbers}
    return {pattern: factor for pattern, factor in factors.items() if not isinstance(factor, Rejection)}


def list_units(scan: ColumnScan, schema: ColumnSchema) -> list[Affix]:
    """Return an affix for each distinct unit in the column, the commonest first."""
    affixes = dict[str, Affix]()
    for pattern, _ in sorted(scan.numbers.items(), key=lambda item: -item[1].count):
        if _get_unit(pattern.affix, set(schema.notations), schema.flags) and pattern.affix.unit:
            affixes.setdefault(normalize_unit(pattern.affix.unit), pattern.affix)
    return list(affixes.values())


def describe_decimal_doubt(name: str, scan: ColumnScan, schema: ColumnSchema, default: DecimalDefault) -> list[Note]:
    """Return a note if the column has cells such as 1.234 and nothing settles their meaning."""
    ambiguous = scan.select_styles(*AMBIGUOUS_STYLE.values())
    if not ambiguous.examples or default.reason is None or find_proven_decimal(scan):
        return []
    mark = schema.decimal or "."
    is_customary = default.reason in ("other_points", "convention") and not scan.count_styles(AMBIGUOUS_STYLE[","])
    if is_customary and not _has_thousands_evidence(scan, ambiguous):
        return []
    cell = next(iter(ambiguous.examples))
    digits = match[0] if (match := re.search(r"\d+[.,]\d{3}", cell)) else "1.234"
    fraction, thousands = digits.replace(",", ".").rstrip("0").rstrip("."), re.sub(r"\D", "", digits)
    reading, other = (fraction, thousands) if mark in digits else (thousands, fraction)
    parameters = {"cell": cell, "reading": reading, "other": other, "reason": default.reason}
    return [create_note("doubtful_number", [name], {"decimal": OTHER_MARK[mark]}, **parameters)]


def _has_thousands_evidence(scan: ColumnScan, ambiguous: Occurrences) -> bool:
    """Return whether whole numbers below 1000 stand beside cells such as 1.200, as 980 does."""
    largest = max(map(abs, scan.select_styles(NumberStyle.WHOLE).full_range))
    has_trailing_zero = any(re.search(r"[.,]\d\d0", cell) for cell in ambiguous.examples)
    return largest < 1_000 and (has_trailing_zero or largest > 3 * max(map(abs, ambiguous.full_range)))


def _choose_decimal(scan: ColumnScan, default: DecimalDefault) -> str | None:
    if mark := find_proven_decimal(scan):
        return mark
    if scan.count_styles(*AMBIGUOUS_STYLE.values()):
        return default.mark
    if scan.count_styles(NumberStyle.POINT, NumberStyle.COMMA):
        return "," if scan.count_styles(NumberStyle.COMMA) > scan.count_styles(NumberStyle.POINT) else "."
    return None if default.is_guess else default.mark


def _get_unit(affix: Affix, notations: set[str], flags: tuple[str, ...]) -> str:
    if affix.notation in DURATIONS:
        return "s" if Notation.DURATION in notations else ""
    if Notation.DURATION in notations and affix.unit in _SECONDS_PER_UNIT:
        return "s"
    return "" if affix.unit in flags or (Notation.LABEL in notations and affix.has_unknown_unit) else affix.unit


def _infer_flags(scan: ColumnScan) -> tuple[str, ...]:
    """Return the letters that are flags: those among mostly bare numbers, and those that are never a unit."""
    affixes = {pattern.affix for pattern in scan.numbers}
    if len({affix.unit for affix in affixes}) == 1:
        return ()
    is_mostly_bare = 2 * scan.select_patterns(_is_bare).count > scan.merged_numbers.count
    flags = {
        affix.unit
        for affix in affixes
        if (is_mostly_bare and _FLAG_LETTERS.fullmatch(affix.unit))
        or (not affix.is_attached and _NEVER_A_UNIT.fullmatch(affix.unit))
    }
    return tuple(sorted(flags))


def _infer_notations(scan: ColumnScan, is_forced: bool) -> set[str]:
    by_notation = {
        notation: scan.select_patterns(lambda pattern, notation=notation: pattern.affix.notation == notation)  # type: ignore[misc]
        for notation in {pattern.affix.notation for pattern in scan.numbers} - {None}
    }
    affixes, notations = [pattern.affix for pattern in scan.numbers], set[str]()
    if negatives := by_notation.get(Notation.TRAILING_MINUS):
        # It marks a bound and is no sign beside a top code such as 250,000+, or after every one of some whole numbers.
        are_bands = negatives.is_whole and negatives.count == scan.filled_count > 1 and not is_forced
        if not are_bands and not any("+" in affix.label for affix in affixes):
            notations.add(Notation.TRAILING_MINUS)
    if Notation.MAGNITUDE in by_notation and _has_meaningful_magnitudes(scan, is_forced):
        notations.add(Notation.MAGNITUDE)
    if _is_labelled_scale(scan) or (is_forced and Notation.LABEL in by_notation):
        notations.add(Notation.LABEL)
    fractions = {affix.unit for affix in affixes if affix.notation == Notation.FRACTION}
    if len(fractions) == 1 and 2 * by_notation[Notation.FRACTION].count > scan.filled_count:
        notations.add(Notation.FRACTION)
    full, short = (by_notation.get(notation, Occurrences()) for notation in DURATIONS)
    if full.count or short.count:
        notations |= _infer_duration_notations(scan, full, short)
    return notations


def _has_meaningful_magnitudes(scan: ColumnScan, is_forced: bool) -> bool:
    """Return whether K and M are thousands and millions, rather than kelvin, molar or a race's distance."""
    magnitudes = {pattern.affix for pattern in scan.numbers if pattern.affix.notation == Notation.MAGNITUDE}
    money = scan.select_patterns(lambda pattern: is_currency(pattern.affix.unit))
    words = scan.select_patterns(lambda pattern: pattern.affix in magnitudes and len(pattern.affix.label) > 1)
    scales = {affix.scale for affix in magnitudes}
    are_usual = is_forced and scales <= {1e3, 1e6}  # the b of the ID 207b is never a billion
    return 2 * max(money.count, words.count) > scan.filled_count or scales >= {1e3, 1e6} or are_usual


def _is_labelled_scale(scan: ColumnScan) -> bool:
    """Return whether the column is a rating scale on which some values, but not all, carry words."""
    labelled = [
        cells.full_range
        for pattern, cells in scan.numbers.items()
        if (pattern.affix.notation == Notation.LABEL and pattern.affix.label)
        or (len(pattern.affix.unit) > 2 and pattern.affix.has_unknown_unit)
    ]
    if not labelled or not scan.select_patterns(_is_bare).count or any(low != high for low, high in labelled):
        return False
    numbers = scan.merged_numbers
    low, high = numbers.full_range
    is_short = numbers.low >= -10 and numbers.high <= 10
    return numbers.is_whole and (is_short or (high <= 100 and set(labelled) == {(low, low), (high, high)}))


def _infer_duration_notations(scan: ColumnScan, full: Occurrences, short: Occurrences) -> set[str]:
    bare = scan.select_patterns(_is_bare)
    has_bare_seconds = not short.is_whole and 0 <= bare.full_range[0] <= bare.full_range[1] < 60  # 58.3 beside 1:02.5
    single_count = (
        scan.select_patterns(lambda pattern: pattern.affix.unit in _SECONDS_PER_UNIT).count if full.count else 0
    )
    if 2 * (full.count + short.count + single_count + (bare.count if has_bare_seconds else 0)) <= scan.filled_count:
        return set()
    notations: set[str] = {Notation.SHORT_DURATION}
    if full.count or not short.is_whole:
        notations.add(Notation.DURATION)
    if has_bare_seconds:
        notations.add(Notation.NO_UNIT)
    if full.count and short.count and short.is_whole:
        shortest_full, longest_short = max(full.full_range[0], 1), max(short.full_range[1], 1)
        if shortest_full / longest_short > math.sqrt(60):  # nearer as hours and minutes than as minutes and seconds
            notations.add(Notation.HOURS_MINUTES)
    return notations


def _is_bare(pattern: Pattern) -> bool:
    return pattern.style >= NumberStyle.ZERO and not pattern.affix.unit and pattern.affix.notation is None
