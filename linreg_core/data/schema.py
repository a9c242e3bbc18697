"""`ReadSchema`: how a file was read, as a value that can be applied to another file."""

from collections.abc import Collection, Mapping
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from linreg_core.data.lookup import normalize_name
from linreg_core.data.options import CONVENTION_KEYWORDS, TEXT, ColumnType, ReadOptions
from linreg_core.errors import ReadError


class ColumnSchema(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How the cells of one column are converted. In a schema given to the reader, a None field is inferred.

    Attributes:
        type: number, text, date or yes/no.
        decimal: The decimal mark. The other of "." and "," groups thousands.
        unit: The unit or currency that the cells carry.
        notations: The accepted notations beyond plain numbers, as in `columns.affixes.Notation`.
        flags: The letters after a number that are flags and not units.
        missing_codes: The numbers that mean a missing value.
        day_first: Whether 03/04/2025 is 3 April.
        first_year: The first of the hundred years that a two-digit year can mean.
        literal_marks: Which marks for a missing value are levels of a text column.
        levels: The order of the levels, where the file declares one.
        level_codes: The number that an SPSS or Stata file stores for each of `levels`.
        answers: The words for 0 and 1 in a yes/no column, as the file spells them.
    """

    type: ColumnType | None = None
    decimal: str | None = None
    unit: str = ""
    notations: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    missing_codes: tuple[float, ...] | None = None
    day_first: bool | None = None
    first_year: int | None = None
    literal_marks: Literal["none", "NA", "all"] | None = None
    levels: tuple[str, ...] | None = None
    level_codes: tuple[float, ...] = ()
    answers: tuple[str, str] | None = None

    @property
    def code_by_level(self) -> dict[str, float]:
        """The stored code of each level of a labelled SPSS or Stata column. It is empty for any other column."""
        return dict(zip(self.levels or (), self.level_codes, strict=True)) if self.level_codes else {}


class ReadSchema(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How a file was read.

    Attributes:
        columns: The schema of each column, by name.
        sheet: The sheet that was read. A later workbook that lacks it has its sheet detected.
        encoding: The code page that the user chose. It applies to a later file that is not UTF-8.
        options: The user's keywords of `read_table`.
        is_inherited: Whether an earlier file's schema changed how this file was read.
    """

    columns: dict[str, ColumnSchema] = {}
    sheet: str | None = None
    encoding: str | None = None
    options: dict[str, Any] = {}
    is_inherited: bool = False

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> ReadSchema:
        """Validate the result of `to_dict`."""
        try:
            schema = msgspec.convert(document, cls)
            ReadOptions(**schema.options)
        except (msgspec.ValidationError, TypeError) as error:
            raise ReadError(f"The schema is not valid: {error}.") from error
        if any(column.decimal not in (None, ".", ",") for column in schema.columns.values()):
            raise ReadError('The schema is not valid: a decimal mark is neither "." nor ",".')
        return schema

    def to_dict(self) -> dict[str, Any]:
        document: dict[str, Any] = msgspec.json.decode(self.to_json())
        return document

    def to_json(self) -> str:
        return msgspec.json.encode(self, enc_hook=lambda scalar: scalar.item()).decode()

    def match_columns(self, names: Collection[str]) -> dict[str, ColumnSchema]:
        """Return the schemas of those `names` that it has, ignoring letter case and spacing where needed."""
        return match_names(self.columns, names)

    def for_next_file(self, names: Collection[str] | None = None) -> ReadSchema:
        """Return the part that applies to a corrected or later file: the types and conventions of `names`, or all.

        What follows from the values, such as missing codes and levels, is inferred from that file again.
        """
        columns = {
            name: ColumnSchema(
                None if column.level_codes else column.type,
                column.decimal,
                notations=column.notations,
                day_first=column.day_first,
                literal_marks="NA" if column.literal_marks == "NA" else None,
            )
            for name, column in self.columns.items()
            if names is None or name in names
        }
        options = {name: value for name, value in self.options.items() if name not in ("last_line", "encoding")}
        return replace(self, columns=columns, options=options)

    def for_new_rows(self) -> ReadSchema:
        """Return the part that applies to rows to predict for: all but the options for the file's layout."""
        options = {name: value for name, value in self.options.items() if name in CONVENTION_KEYWORDS}
        return ReadSchema(self.columns, encoding=self.encoding, options=options)

    def without_types(self, except_text: Collection[str]) -> ReadSchema:
        """Return it with every type left to inference, apart from the text columns among `except_text`."""
        columns = {
            name: column if column.type == TEXT and name in except_text else replace(column, type=None)
            for name, column in self.columns.items()
        }
        return replace(self, columns=columns)

    def get_column_options(self, keyword: str, names: Collection[str]) -> dict[str, Any]:
        """Return the entries of a keyword in `COLUMN_KEYWORDS` for those `names` that it has."""
        return match_names(self.options.get(keyword, {}), names)


def match_names[Value](by_name: Mapping[str, Value], names: Collection[str]) -> dict[str, Value]:
    """Return the entries of `by_name` under the spelling that they have in `names`."""
    if not by_name:
        return {}
    unmatched = {normalize_name(name): value for name, value in by_name.items() if name not in names}
    matches = {name: by_name[name] for name in names if name in by_name}
    if unmatched:
        matches |= {
            name: unmatched[key] for name in names if name not in matches and (key := normalize_name(name)) in unmatched
        }
    return matches
