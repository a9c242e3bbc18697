"""The format-independent parts of a document. All text is plain and on one line, and each writer escapes it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

MAX_UNBROKEN_ROWS = 25  # a table of up to this many rows is kept on one page


class Italic(str):
    """Text that is set in italics, such as a statistical symbol."""


class FormattedNumber(str):
    """The text of a rounded number. It keeps its parts and its full-precision `value` for the workbook.

    `numeral` is the number alone. If `relation` is "<" or ">", `numeral` is a bound on `value`.
    """

    numeral: str
    value: float
    relation: str
    star_count: int
    in_parentheses: bool

    def __new__(
        cls,
        numeral: str,
        value: float,
        *,
        relation: Literal["=", "<", ">"] = "=",
        star_count: int = 0,
        in_parentheses: bool = False,
    ) -> Self:
        text = numeral if relation == "=" else f"{relation} {numeral}"
        text += "*" * star_count
        number = super().__new__(cls, f"({text})" if in_parentheses else text)
        number.numeral = numeral
        number.value = float(value)
        number.relation = relation
        number.star_count = star_count
        number.in_parentheses = in_parentheses
        return number

    def format_with_relation(self) -> str:
        """Return the text that follows a symbol in a sentence: "= .032" or "< .001"."""
        return f"{self.relation} {self.numeral}"


@dataclass(frozen=True)
class Paragraph:
    runs: Sequence[str]


@dataclass(frozen=True)
class Equation:
    text: str


@dataclass(frozen=True)
class TableBlock:
    """A table whose first column names its rows. If `is_prose`, the other columns hold sentences, not numbers."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    is_prose: bool = False
    number: int = 0

    @property
    def column_lengths(self) -> list[int]:
        """The character count of each column's longest cell, the header included."""
        return [max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)]


@dataclass(frozen=True)
class ChartBlock:
    """`draw_figure` returns a Plotly figure. Only a writer that can show a chart calls it."""

    title: str
    draw_figure: Callable[[], Any]


type Block = Paragraph | Equation | TableBlock | ChartBlock


@dataclass(frozen=True)
class DocumentSection:
    name: str
    heading: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    title: str
    sections: Sequence[DocumentSection]


def make_paragraph(*runs: str) -> Paragraph:
    """Return a paragraph of the non-empty `runs`."""
    return Paragraph([run for run in runs if run])
