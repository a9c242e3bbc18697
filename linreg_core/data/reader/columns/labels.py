"""Recognizes columns of IDs and levels that look like numbers, dates or missing values, and yes/no columns."""

import re
from collections.abc import Iterator
from itertools import pairwise

from linreg_core.data.answers import ANSWER_PAIRS
from linreg_core.data.reader.columns.affixes import Notation
from linreg_core.data.reader.columns.numbers import Pattern
from linreg_core.data.reader.columns.scan import ColumnScan, Examples, Occurrences
from linreg_core.data.reader.tokens import MISSING_IN_TEXT, NumberStyle

_REGION = re.compile(r"EMEA|APAC|APJC?|LATAM|LAC|MEN?A|ANZ|AMER|CEE|DACH|EU[RW]?|EUNE|OCE|SEA|ROW|ASIA|EUROPE|INTL")
_COUNTRY_OR_CONTINENT = re.compile(r"EU|AF|OC|US|GB|UK|FR|ZA|BW|ZM|KE|NG|JP|CN|BR")  # none is a US state
_PREFIXED_ID = re.compile(r"[A-Za-z]{1,3}[-_]?\d+[A-Za-z]?|\d{5}-\d{4}")
_OPTION_LIST = re.compile(r"\d\d?(?: ?[,;|] ?\d\d?)+")
_SEASON = re.compile(r"(\d{4})[-/–](\d\d)")
_VERSION = re.compile(r"(\d+)\.(0|[1-9]\d?)")
_MAX_BANDS = 25
_ID_NAME = re.compile(r"(?i)(?<![a-z])(?:id|no|nr|code)(?![a-z])|subject|participant|patient|sample|cluster|family")
_MAX_TIME_LEVELS = 5
_INT64_LIMIT = 2**63


def find_label_evidence(name: str, scan: ColumnScan, has_decimal_points: bool) -> tuple[str, Examples] | None:
    """Return the reason why number-like cells are labels, as a key of `messages.LABEL_REASONS`, and such cells.

    `has_decimal_points` says that other columns of the file prove the point as the decimal mark.
    """
    return next(
        ((reason, examples) for reason, examples in _find_labels(name, scan, has_decimal_points) if examples), None
    )


def is_yes_no(scan: ColumnScan) -> bool:
    """Return whether every cell is an answer. A letter counts only beside its opposite, since F may be female."""
    words = scan.select_styles(NumberStyle.WORD)
    if not words.is_complete or words.count + scan.count_styles(NumberStyle.BOOLEAN) < scan.filled_count:
        return False
    answers = {word.lower() for word in words.examples}
    is_unambiguous = answers <= {"yes", "true", "false"} or set(words.examples) <= {"no", "No"}
    return is_unambiguous or any(answers <= yes | no and answers & yes and answers & no for yes, no in ANSWER_PAIRS)


def is_na_a_level(scan: ColumnScan, is_missing_elsewhere: bool) -> bool:
    """Return whether NA stands among codes, as for Namibia or North America, and not for a missing value.

    In a file whose numeric columns have NA for missing, which `is_missing_elsewhere` says, the codes must be places.
    """
    marks = scan.select_styles(NumberStyle.MARK)
    words = scan.select_patterns(lambda pattern: pattern.style > NumberStyle.MARK)
    levels = [*words.examples, *(mark for mark in marks.examples if not re.match(MISSING_IN_TEXT, mark))]
    if "NA" not in marks.examples or not levels:
        return False
    if all(re.fullmatch("[A-Z]{2}", level) for level in levels):
        return not is_missing_elsewhere or any(map(_COUNTRY_OR_CONTINENT.fullmatch, levels))
    return 2 * sum(map(str.isupper, levels)) > len(levels) and any(map(_REGION.fullmatch, levels))


def _find_labels(name: str, scan: ColumnScan, has_decimal_points: bool) -> Iterator[tuple[str, Examples]]:
    """Yield each reason with the cells that are evidence for it, if any."""
    numbers, words = scan.merged_numbers, scan.select_styles(NumberStyle.WORD)
    plain = scan.select_patterns(
        lambda pattern: pattern.style >= NumberStyle.ZERO and pattern == Pattern(pattern.style)
    )
    if numbers.is_whole and 2 * plain.count >= scan.filled_count:
        if not any(pattern.affix.unit and not pattern.affix.letter for pattern in scan.numbers):
            yield "leading_zeros", scan.select_styles(NumberStyle.LEADING_ZERO).examples
        is_exact = plain.count == scan.select_patterns(bool).count and max(map(abs, plain.full_range)) < _INT64_LIMIT
        yield "long_ids", {} if is_exact else scan.select_styles(NumberStyle.LONG).examples
        yield "lettered_ids", _find_lettered_ids(name, scan, words)
    exact = scan.select_patterns(lambda pattern: pattern.style >= NumberStyle.ZERO and pattern.affix.notation is None)
    if numbers.is_whole and exact.full_range[1] - exact.full_range[0] <= _MAX_BANDS:
        yield "open_band", _find_open_bands(scan, exact)
    if numbers.count and numbers.full_range[1] < 100:
        yield "option_lists", _find_option_lists(scan, has_decimal_points)
    if numbers.count == scan.filled_count:
        yield "versions", _find_versions(scan)
    if words.count == scan.filled_count and len(words.examples) > 1 and all(map(_is_season, words.examples)):
        yield "seasons", words.examples
    times = scan.select_patterns(lambda pattern: pattern.affix.notation == Notation.SHORT_DURATION)
    if times.count == scan.filled_count and len(times.examples) <= min(_MAX_TIME_LEVELS, times.count / 2):
        yield "few_times", times.examples


def _find_lettered_ids(name: str, scan: ColumnScan, words: Occurrences) -> Examples:
    """Return cells such as 207b or A12 among whole numbers, unless the letters are statistical flags or magnitudes."""
    letters = {pattern.affix.letter for pattern in scan.numbers} - {""}
    if letters and (_ID_NAME.search(name) or (not letters <= set("eprEPR") and letters.isdisjoint("kKmM"))):
        return scan.select_patterns(lambda pattern: pattern.affix.letter).examples
    return {word: line for word, line in words.examples.items() if _PREFIXED_ID.fullmatch(word)}


def _find_open_bands(scan: ColumnScan, exact: Occurrences) -> Examples:
    """Return cells such as 3+ that end a short run of whole numbers. A detection limit such as <1 is no band."""
    bands = scan.select_patterns(lambda pattern: pattern.affix.notation == Notation.BOUND and pattern.affix.label)
    if bands.count:
        return bands.examples
    bounds = scan.select_patterns(lambda pattern: pattern.affix.notation == Notation.BOUND)
    return bounds.examples if bounds.full_range[0] >= exact.full_range[1] >= 0 and exact.full_range[1] <= 10 else {}


def _find_option_lists(scan: ColumnScan, has_decimal_points: bool) -> Examples:
    """Return cells such as 1,2,3 that list the ticked options of a survey question."""
    singles = scan.select_styles(NumberStyle.WHOLE, NumberStyle.ZERO)
    pairs, longer = scan.select_styles(NumberStyle.COMMA), scan.select_styles(NumberStyle.WORD)
    lists = {cell: line for cell, line in longer.examples.items() if _OPTION_LIST.fullmatch(cell)}
    if singles.count + pairs.count + longer.count < scan.filled_count or not singles.is_whole:
        return {}
    options = [list(map(int, re.findall(r"\d+", cell))) for cell in (*pairs.examples, *lists)]
    if not all(map(_OPTION_LIST.fullmatch, pairs.examples)) or any(len(set(row)) < len(row) for row in options):
        return {}
    are_ascending = all(first < second for row in options for first, second in pairwise(row))
    if lists:
        return lists if are_ascending or longer.count > 1 else {}
    return pairs.examples if has_decimal_points and are_ascending and singles.count and pairs.count > 1 else {}


def _find_versions(scan: ColumnScan) -> Examples:
    """Return a pair such as 1.1 and 1.10 where the digits after the point count past nine, as in version numbers."""
    cells = scan.select_styles(NumberStyle.POINT, NumberStyle.STORED)
    matches = [_VERSION.fullmatch(cell) for cell in cells.examples]
    minors = {int(match[2]) for match in matches if match}
    if not cells.is_complete or not all(matches) or 10 not in minors or min(minors) > 9:
        return {}
    if max(minors) - 9 > 2 * sum(minor > 9 for minor in minors):  # as in measurements typed as 1.1, 1.10 and 1.47
        return {}
    is_repeated = cells.count >= 2 * len(cells.examples)
    for major in (cell.removesuffix(".10") for cell in cells.examples if cell.endswith(".10")):
        neighbours = [f"{major}.{minor}" for minor in (1, 9, 11) if f"{major}.{minor}" in cells.examples]
        if neighbours and (is_repeated or neighbours != [f"{major}.1"]):
            return {cell: cells.examples[cell] for cell in (neighbours[0], f"{major}.10")}
    return {}


def _is_season(cell: str) -> bool:
    return bool((match := _SEASON.fullmatch(cell)) and (int(match[1]) + 1) % 100 == int(match[2]))
