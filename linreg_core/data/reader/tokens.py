"""Patterns for what people write in cells, valid in both Python and polars, and a quick classification of a cell."""

import re
from enum import Enum, IntEnum, auto
from functools import lru_cache

type Row = list[str]

UNIT_SEPARATOR = "\x1f"  # between cells that an earlier stage has split, and for a file of one column
PADDING = " \t\r\n\0\x1a\xa0\u2007\u2009\u200b\u200e\u200f\u202f\u3000\ufeff"

_ERROR_CODE = r"#(?:N/A|NV|N/D|N/B|SAKNAS!|GETTING_DATA|[¡¿]?[A-ZÀ-Ü/0_]{3,12}[!?])|Err:\d{3}"
MISSING_IN_TEXT = rf"^(?:NA|<NA>|NaN|nan|NaT|NULL|null|\\N|\?|[Nn]/[Aa]|{_ERROR_CODE})$"
MISSING_IN_NUMBERS = (
    rf"{MISSING_IN_TEXT}|^(?:[-–—.…*?_/:#]+|: ?[a-z]{{1,3}}|\.[a-z]|(?i:n\.?a\.?|[-+]?nan|null|none|missing|k\.a\.))$"
)
# Words that say why a value is absent.
MISSING_REASON = re.compile(
    r"(?i)\b(?:not?|n\.?[adt]|n/a|don.?t|did|miss\w*|lost|broke\w*|absent|fail\w*|error|refus\w*|unknown|invalid"
    r"|skip\w*|pending|void|sick|dead|died|withdr\w*|dropped|inapplicable|declined|dk|dn[fs]|kein\w*|weiß nicht)\b"
)

CURRENCY = (
    r"(?:[A-Z]{0,3}[$£¥]|[€₹₽₩₪₺₫₴₦₱฿¢]|Rs\.?|Rp|RM|kr\.?|zł|Kč|Ft|Fr\.|"
    r"USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|RUB|KRW|SGD|HKD|TRY)"
)
KNOWN_UNIT = re.compile(
    rf"{CURRENCY}|.{{0,8}}[/%‰°º^²³$€£=].{{0,10}}|['\"]|[kmcdnpµμuMGh]?"
    r"(?:m[23]?|g|s|[lL]|V|A|W|Wh|J|N|Nm|Pa|Hz|M|S|mol|bar|B|K|C|F|T|Ohm|Ω|rad|cal|eV|sec|t)"
    r"|(?i:deg ?\w*|min\w*|h|hrs?|hours?|d|days?|weeks?|months?|y|yrs?|years?|secs?|seconds?|pp[mbt]|psi\w?|rpm|mph|kph"
    r"|knots?|in|inch(?:es)?|ft|feet|lbs?|oz|ntu|psu|db|mmhg|atm|a\.?u\.?|units?|counts?|pcs|number|percent|ratio|index"
    r"|(?:kilo|milli|centi)?(?:met(?:er|re)|gram|lit(?:er|re))s?|tonnes?|ha|miles?|celsius|kelvin|volts?|dollars?|kg"
    r"|euros?|usd|eur|gbp|chf|thousands?|millions?|anzahl|prozent|[kmgt]b)"
)

# The first letters of each month in English, German, French, Spanish, Portuguese, Italian and Dutch.
MONTH_PREFIXES = (
    "jan|jän|ene|gen",
    "feb|fév|fev",
    "mar|mär|mrz|maa|mrt",
    "apr|avr|abr",
    "may|mai|mei|mag",
    "jun|juin|giu",
    "jul|juil|lug",
    "aug|aoû|ago",
    "sep|set",
    "oct|okt|out|ott",
    "nov",
    "dec|dez|déc|dic",
)
_MONTH_SUFFIX = (
    r"uary?|ruary?|ch|z|il|e|y|i|ust|t|temb(?:er|re|ro)|ober|emb(?:er|re|ro)|vier|v|r|rier|s|let|obre|ubr[eo]"
    r"|ro|rero|zo|o|io|sto|t?iembre|eiro|ereiro|ço|ho|uari|ruari|rt|ustus|naio|braio|ile|gio|gno|lio|ner"
)
MONTH = rf"(?:{'|'.join(MONTH_PREFIXES)})(?:{_MONTH_SUFFIX})?"


_REMARK = re.compile(
    r"(?i)#(?:[ #]|$|[a-z]\w+[ :])|// |©|\(c\)|[*†‡]+ ?\w|```"
    r"|(?:data )?(?:sources?|notes?|footnotes?|quelle|stand|fuente|fonte|bron|last updated?|generated|exported)\b.*:"
)


class NumberStyle(IntEnum):
    """How the digits of a cell are written. The members from ZERO on are numbers."""

    EMPTY = 0
    MARK = 1  # for a missing value
    WORD = 2
    BOOLEAN = 3  # this and the next two are types that a file stores
    DATE = 4
    LEVEL = 5
    ZERO = 6
    LEADING_ZERO = 7  # 007
    LONG = 8  # a whole number of over 15 significant digits, which a float rounds
    WHOLE = 9  # or any number without a point or a comma
    STORED = 10  # a fraction that the file stores as a number, and that therefore proves no decimal mark
    POINT = 11  # 1.5
    COMMA = 12  # 1,5
    POINT_GROUPED = 13  # 1,234.5 or 1,234,567
    COMMA_GROUPED = 14  # 1.234,5 or 1.234.567
    POINT_OR_GROUP = 15  # 1.234
    COMMA_OR_GROUP = 16  # 1,234


class CellType(Enum):
    """A classification that is good enough to locate a table. It never decides the type of a column."""

    EMPTY = auto()
    MARK = auto()  # for a missing value
    WORD = auto()
    NUMBER = auto()
    AFFIXED = auto()  # a number with a unit, a currency or a flag
    DATE = auto()  # or a time


NUMERIC_TYPES = (CellType.NUMBER, CellType.AFFIXED, CellType.DATE)

_DIGITS = r"(?:\d+(?:[.,'’\s]\d{3}|,\d\d,\d{3})*(?:[.,]\d*)?|[.,]\d+)(?:(?:[eE][-+−]?|[dD][-+])\d+)?"
_SIGN = r"[-+−–]?"
_CELL_PATTERNS = {
    CellType.NUMBER: re.compile(rf"{_SIGN}(?:{_DIGITS}|(?i:inf))"),
    CellType.MARK: re.compile(MISSING_IN_NUMBERS),
    CellType.DATE: re.compile(
        rf"(?i)(?:[a-z]+,? )?(?:\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d{{4}}[-/]\d\d|\d\d?/\d{{4}}|\d{{4}}[- ]?[QMW]\d\d?|"
        rf"(?:\d{{1,4}}\w*\.?[- /]?)?{MONTH}\.?[- /]{{0,2}}(?:\d\d?\w*,? )?\d{{1,4}})"
        r"(?:,?(?:[ T:_]| at )\d\d?[:.]\d\d.*)?|-?(?:\d+ days?,? )?\d+:\d\d[\d:.]*|\d{8}T\d{6}Z?"
    ),
    CellType.AFFIXED: re.compile(
        rf"['<>≤≥~]?=?[ \"]?\(?{_SIGN}(?:{CURRENCY}\s*)?\(?{_SIGN}{_DIGITS}\)?-?\s?"
        r"(?:[^\d\s,;|]{1,8}|[a-z/]{1,5}m\d|/ ?\d{1,3})?"
    ),
}
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)  # on bytes, three times as fast as on str
_MAX_NUMERIC_LENGTH = 48


def classify_cell(cell: str) -> CellType:
    return (
        _classify_template(cell.encode(errors="replace").translate(_DIGITS_TO_ZERO))
        if len(cell) <= _MAX_NUMERIC_LENGTH
        else CellType.WORD
    )


def is_numeric_cell(cell: str) -> bool:
    return classify_cell(cell) in NUMERIC_TYPES


def is_word(cell: str) -> bool:
    return classify_cell(cell) == CellType.WORD


def mask_digits(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)


def get_cell_template(cell: str) -> str:
    """Return `cell` with each run of digits as "0" and each word as "aa", so that S1 and S12 are equal."""
    return re.sub(r"[^\W\d_]", "a", re.sub(r"[^\W\d_]{2,}", "aa", mask_digits(cell)))


def count_filled(row: Row) -> int:
    return len(row) - row.count("")


def trim_row(row: Row) -> Row:
    """Return `row` without its trailing empty cells."""
    return row[: max((index + 1 for index, cell in enumerate(row) if cell), default=0)]


@lru_cache(maxsize=4096)
def _classify_template(encoded: bytes) -> CellType:
    if not (template := encoded.decode()):
        return CellType.EMPTY
    return next((kind for kind, pattern in _CELL_PATTERNS.items() if pattern.fullmatch(template)), CellType.WORD)


def is_remark(row: Row) -> bool:
    """Return whether `row` starts as a comment or a footnote does."""
    return bool(_REMARK.match(next(filter(None, row), "")))
