"""A table of full-precision results, and its renderings for text, JSON and documents."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Any, Self

from linreg_core.formatting import (
    count_required_digits,
    format_interval,
    format_number,
    format_p_value,
    format_percent,
    format_proportion,
    to_single_line,
)
from linreg_core.report import glossary
from linreg_core.report.apa import format_apa_count, format_apa_number, format_apa_p_value, format_apa_proportion
from linreg_core.report.blocks import FormattedNumber, Italic, TableBlock

type Record = Mapping[Any, Any]


class CellKind(Enum):
    TEXT = auto()
    COUNT = auto()
    NUMBER = auto()
    ESTIMATE = auto()  # a number whose `resolution` adds digits in text too
    STATISTIC = auto()  # t or F, which has two decimals on the screen
    INPUT = auto()  # a number that the user gave, which keeps the column's `digits` in a document too
    INTERVAL = auto()  # a lower bound, which the screen and text join to the upper bound under `upper_key`
    PROPORTION = auto()
    P_VALUE = auto()


@dataclass(frozen=True)
class Column:
    """Describes how the values under `key` are shown. A value of None gives an empty cell.

    `label` is the header on the screen and in text, and `symbol` the header in a document; None omits the column
    there. `digits` is the significant digits on the screen and in text. `resolution` is the smallest change that the
    digits must show: a number, or the key of a value in the same row. `sort_key` names the value that a text column
    sorts by, if not by its own.
    """

    key: str
    label: str | None
    symbol: str | None
    kind: CellKind = CellKind.NUMBER
    help_text: str = ""
    _: KW_ONLY
    digits: int = 4
    resolution: str | float = math.nan
    upper_key: str = ""
    sort_key: str = ""

    def format_text_cell(self, row: Record) -> str:
        value = row[self.key]
        if value is None:
            return ""
        match self.kind:
            case CellKind.TEXT:
                return to_single_line(value)
            case CellKind.COUNT:
                return f"{value:,}"
            case CellKind.NUMBER | CellKind.INPUT | CellKind.STATISTIC:
                return format_number(value, self.digits)
            case CellKind.ESTIMATE:
                return format_number(value, count_required_digits(value, self.get_resolution(row), self.digits))
            case CellKind.INTERVAL:
                return format_interval(value, row[self.upper_key], self.digits)
            case CellKind.PROPORTION:
                return format_proportion(value)
            case CellKind.P_VALUE:
                return format_p_value(value)

    def format_document_cell(self, row: Record, digits: int) -> str:
        value = row[self.key]
        if value is None:
            return ""
        match self.kind:
            case CellKind.TEXT:
                return value if isinstance(value, FormattedNumber) else to_single_line(value)
            case CellKind.COUNT:
                return format_apa_count(value)
            case CellKind.NUMBER | CellKind.ESTIMATE | CellKind.INTERVAL | CellKind.STATISTIC:
                return format_apa_number(value, digits, self.get_resolution(row))
            case CellKind.INPUT:
                return format_apa_number(value, self.digits)
            case CellKind.PROPORTION:
                return format_apa_proportion(value, digits)
            case CellKind.P_VALUE:
                return format_apa_p_value(value)

    def get_resolution(self, row: Record) -> float:
        return float(row[self.resolution] if isinstance(self.resolution, str) else self.resolution)


@dataclass(frozen=True)
class Metric:
    """One labelled, formatted value."""

    label: str
    value: str
    help_text: str


@dataclass(frozen=True, eq=False)
class ResultTable:
    """`records` has a dict of full-precision values for each row, and is the table's JSON form.

    `derived` has further values by key, one for each row, which `columns` can show but JSON omits.
    `row_help_texts` has the help text of rows whose first cell is a statistical term, by row index.
    `clear_rows` has, by column key, the rows whose effect is significant at the confidence `level`.
    The last `footer_row_count` rows are summaries, which stay last when the screen sorts the others.
    `is_adjusted` says that the p-values allow for the number of tests.
    """

    records: Sequence[Record]
    columns: Sequence[Column]
    derived: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    row_help_texts: Mapping[int, str] = field(default_factory=dict)
    _: KW_ONLY
    level: float | None = None
    clear_rows: Mapping[str, Sequence[int]] = field(default_factory=dict)
    footer_row_count: int = 0
    is_adjusted: bool = False

    @classmethod
    def from_cells(
        cls, header: Sequence[str], rows: Iterable[Sequence[str]], row_help_texts: Mapping[int, str] | None = None
    ) -> Self:
        """Return a table of cells that are already formatted, for rows that each hold a different statistic."""
        columns = [Column(str(index), label, label, CellKind.TEXT) for index, label in enumerate(header)]
        records = [{column.key: cell for column, cell in zip(columns, row, strict=True)} for row in rows]
        return cls(records, columns, row_help_texts=row_help_texts or {})

    @cached_property
    def labelled_columns(self) -> list[Column]:
        return [column for column in self.columns if column.label is not None]

    @cached_property
    def labels(self) -> list[str]:
        return [column.label for column in self.columns if column.label is not None]

    @cached_property
    def text_rows(self) -> list[list[str]]:
        return [[column.format_text_cell(row) for column in self.labelled_columns] for row in self.merged_rows]

    def to_text(self) -> str:
        """Return the cells with the first column aligned left and the others right."""
        rows = [self.labels, *self.text_rows]
        name_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = ([name.ljust(name_width), *map(str.rjust, cells, widths, strict=True)] for name, *cells in rows)
        return "\n".join("  ".join(line) for line in lines)

    def to_metrics(self, keys: Iterable[str]) -> list[Metric]:
        """Return the text cells under `keys`, for a table of one row."""
        [cells] = self.text_rows
        metrics = {
            column.key: Metric(label, cell, column.help_text)
            for column, label, cell in zip(self.labelled_columns, self.labels, cells, strict=True)
        }
        return [metrics[key] for key in keys]

    def to_block(self, title: str, digits: int, note: str = "", is_prose: bool = False) -> TableBlock:
        """Return the table for a document, with numbers in APA style to `digits` significant digits."""
        columns = [column for column in self.columns if column.symbol is not None]
        header = [column.symbol for column in self.columns if column.symbol is not None]
        rows = [[column.format_document_cell(row, digits) for column in columns] for row in self.merged_rows]
        return TableBlock(title, header, rows, note, is_prose)

    @cached_property
    def merged_rows(self) -> list[Record]:
        return [
            {**record, **{key: values[index] for key, values in self.derived.items()}}
            for index, record in enumerate(self.records)
        ]


def make_interval_columns(
    level: float,
    lower_key: str = "ci_low",
    upper_key: str = "ci_high",
    *,
    digits: int = 4,
    resolution: str | float = math.nan,
) -> list[Column]:
    """Return the columns of an interval: "low to high" on the screen, and LL and UL in a document."""
    lower = Column(
        lower_key,
        f"{format_percent(level)} interval",
        Italic("LL"),
        CellKind.INTERVAL,
        glossary.INTERVAL,
        digits=digits,
        resolution=resolution,
        upper_key=upper_key,
    )
    return [lower, Column(upper_key, None, Italic("UL"), resolution=resolution)]


def describe_interval_columns(level: float, interval_type: str = "confidence") -> str:
    return f"LL and UL are the limits of the {format_percent(level)} {interval_type} interval."


def format_metrics(metrics: Sequence[Metric]) -> str:
    """Return a line for each metric, with the values aligned."""
    width = max(len(metric.label) for metric in metrics)
    return "\n".join(f"{metric.label:<{width}}  {metric.value}" for metric in metrics)
