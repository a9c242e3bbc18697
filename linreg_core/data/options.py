"""The keywords of `read_table`, with which a user overrides what the reader would detect."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, Final, Literal

from linreg_core.errors import ReadError

type ColumnType = Literal["number", "text", "date", "yes/no"]
type Codes = Iterable[str | float] | str | float

NUMBER: Final = "number"
TEXT: Final = "text"
DATE: Final = "date"
YES_NO: Final = "yes/no"
TYPES = (NUMBER, TEXT, DATE, YES_NO)
SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}

# The keywords that say how values are written, and those that are dicts by column name.
CONVENTION_KEYWORDS = ("decimal", "day_first", "first_year", "missing", "missing_codes")
COLUMN_KEYWORDS = ("missing_codes", "types")


@dataclass(frozen=True)
class ReadOptions:
    """None leaves a decision to the reader. docs/files.md describes each field."""

    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    header_line: int | None = None
    first_line: int | None = None
    last_line: int | None = None
    keep_totals: bool = False
    decimal: str | None = None
    day_first: bool | None = None
    first_year: int | None = None
    missing: Codes = ()
    missing_codes: Mapping[str, Codes] = field(default_factory=dict)
    types: Mapping[str, ColumnType] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._validate_layout()
        self._validate_values()
        object.__setattr__(self, "missing", normalize_codes(self.missing))
        codes = {name: normalize_codes(codes) for name, codes in self.missing_codes.items()}
        object.__setattr__(self, "missing_codes", codes)

    def to_keywords(self) -> dict[str, Any]:
        """Return the keywords that differ from their defaults, as JSON values."""
        keywords = {**vars(self), "types": dict(self.types), "keep_totals": self.keep_totals or None}
        return {name: value for name, value in keywords.items() if value not in (None, [], {})}

    def _validate_layout(self) -> None:
        if not all(isinstance(name, str | None) for name in (self.sheet, self.encoding)):
            raise ReadError(f"The sheet and the encoding are names, not {self.sheet!r} and {self.encoding!r}.")
        mark = self.separator
        if mark is not None and not (isinstance(mark, str) and len(mark.encode()) == 1 and mark not in '"\r\n\0'):
            raise ReadError(f"The separator must be one character, such as a comma or a tab, not {mark!r}.")
        if self.header not in (None, True, False):
            raise ReadError(f"header is True or False, not {self.header!r}. Give a line's number as header_line.")
        if self.header_line and self.header is False:
            raise ReadError("A header line is given, but so is that there is no header. Leave out one of the two.")
        for line in (self.header_line, self.first_line, self.last_line):
            if line is not None and not (isinstance(line, Integral) and int(line) >= 1):
                raise ReadError(f"Lines are numbered from 1, so {line!r} is not a line number.")
        if self.header_line and self.first_line and self.first_line <= self.header_line:
            raise ReadError("The first line of data must come below the header line.")

    def _validate_values(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ReadError(f'The decimal mark must be "." or ",", not {self.decimal!r}.')
        if self.day_first not in (None, True, False):
            raise ReadError(f"day_first is True or False, not {self.day_first!r}.")
        if self.first_year is not None and not (isinstance(self.first_year, int) and 1000 <= self.first_year <= 9000):
            raise ReadError(f"first_year is a four-digit year, such as 1930, not {self.first_year!r}.")
        if not isinstance(self.types, Mapping) or any(kind not in TYPES for kind in self.types.values()):
            raise ReadError(f"A column's type must be number, text, date or yes/no. This was given: {self.types!r}.")
        if isinstance(self.missing, Mapping) or not isinstance(self.missing_codes, Mapping):
            raise ReadError('missing is a list for all columns, and missing_codes a dict such as {"age": [99]}.')


def normalize_codes(codes: Codes) -> list[str]:
    """Return one code or several as a list of trimmed strings."""
    if isinstance(codes, str | Real):
        return [str(codes).strip()]
    if not isinstance(codes, Iterable):
        raise ReadError(f"A missing code is a number or a string, not {codes!r}.")
    return [str(code).strip() for code in codes]


def merge_keywords(keywords: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return `keywords` updated with `overrides`. The keywords that name columns are merged by column."""
    merged = {**keywords, **overrides}
    for name in COLUMN_KEYWORDS:
        if name in keywords and isinstance(overrides.get(name), Mapping):
            merged[name] = {**keywords[name], **overrides[name]}
    return merged
