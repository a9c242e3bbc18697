"""What the search for totals needs of a table's rows, as a summary that merges across the parts of a file."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from linreg_core.arrays import Indices, Matrix, Values, Vector
from linreg_core.data.reader.cells import CellTable, drop_name, get_rows
from linreg_core.data.reader.columns.numbers import match_cells
from linreg_core.data.reader.tokens import is_word
from linreg_core.threads import map_in_threads

MAX_COLUMNS = 60
MAX_LABELLED_ROWS = 20_000  # beyond this, "Total" is a level

_TOTAL = (
    r"(?:sub-? ?|grand |sous-)?total(?:s|e|es|t|i)?|total g[eé]n?[eé]?ral|totaal|sum|summe|summa"
    r"|(?:zwischen|gesamt)summe|(?:ins)?gesamt|gesamtergebnis|zusammen|suma|soma|somme|ensemble|razem|ogółem|celkem"
    r"|yhteensä|összesen|toplam|i alt|итого|всего|合計|合计|总计|總計|합계"
)
_MEAN = r"(?:grand |overall )?(?:mean|average|avg)|mittelwert|durchschnitt|moyenne|promedio|median"
_ALL = r"all|overall"
# These can be a name too, such as Max or SD, so they count only beside another summary row.
_STATISTIC = (
    r"min(?:imum)?|max(?:imum)?|n|count|sd|st(?:d|andard)?\.? ?(?:dev\w*|err\w*)?|var(?:iance)?|se|sem|cv|range"
)
_LABEL_PATTERNS = {
    kind: re.compile(rf"(?i)\W*(?:{words})\W*")
    for kind, words in (("total", _TOTAL), ("mean", _MEAN), ("all", _ALL), ("statistic", _STATISTIC))
}
_LABEL_PATTERNS["mention"] = re.compile(rf"(?i)\W*(?:{_TOTAL})\b.*|.*\b(?:{_TOTAL})\W*")
_CANDIDATE_LABEL = rf"(?i)^\W*(?:{_TOTAL})\b|\b(?:{_TOTAL})\W*$|^\W*(?:{_MEAN}|{_ALL})\W*$"

_LABEL_COLUMNS = 3
END_ROWS = 12
_SAMPLE_ROWS = 200


@dataclass(frozen=True, eq=False)
class Candidate:
    """A row that could be a total: one near an end of the table, or one whose label has a word for it.

    Attributes:
        index: The number of rows above it.
        label: The cell with such a word, or else its first cell.
        kind: The key of `_LABEL_PATTERNS` that the label matches, or "".
        is_first_cell: Whether no cell is filled before the label.
        is_misplaced: Whether the label is a word in a column of numbers or dates.
        values, sums_above, counts_above: For each numeric column, shape (k,).
    """

    index: int
    line: int
    label: str
    kind: str
    is_first_cell: bool
    is_misplaced: bool
    values: Vector
    sums_above: Vector
    counts_above: Vector


@dataclass(frozen=True, eq=False)
class TotalsScan:
    """Consecutive rows. `sample` has the numbers of the first of them, shape (m, k), and `first_cells` their cells."""

    row_count: int
    sums: Vector
    counts: Vector
    candidates: Sequence[Candidate]
    sample: Matrix
    first_cells: Sequence[str]

    def merge(self, other: TotalsScan) -> TotalsScan:
        """Return the scan of these rows followed by those of `other`, which has the same numeric columns."""
        shifted = [
            replace(
                row,
                index=row.index + self.row_count,
                sums_above=row.sums_above + self.sums,
                counts_above=row.counts_above + self.counts,
            )
            for row in other.candidates
        ]
        return replace(
            self,
            row_count=self.row_count + other.row_count,
            sums=self.sums + other.sums,
            counts=self.counts + other.counts,
            candidates=[*self.candidates[: MAX_LABELLED_ROWS + 1], *shifted],
        )


def scan_totals(table: CellTable, numbers: Mapping[str, Values], text_names: set[str]) -> TotalsScan:
    """Summarize `table`, given its converted numeric columns and the names of its text columns."""
    row_count, columns = table.frame.height, list(numbers.values())[:MAX_COLUMNS]
    label_cells = table.frame[:, :_LABEL_COLUMNS]
    is_labelled = np.zeros(row_count, dtype=bool)
    for column in map(drop_name, label_cells.select(pl.col(pl.String))):
        rows = np.flatnonzero(match_cells(column, f"(?i){_TOTAL}|{_MEAN}|{_ALL}"))  # several times as fast
        is_labelled[rows[match_cells(column.gather(rows), _CANDIDATE_LABEL)]] = True
    end_rows = [0, *range(max(0, row_count - END_ROWS), row_count)]
    indices = np.union1d(np.flatnonzero(is_labelled)[: MAX_LABELLED_ROWS + 1], end_rows)
    sums, counts = _accumulate_columns(columns, indices)
    values = _stack_rows(columns, indices)
    candidates = []
    for position, (index, row) in enumerate(zip(indices.tolist(), get_rows(label_cells, indices), strict=True)):
        first_filled = next((column for column, cell in enumerate(row) if cell), 0)
        kinds = [_classify_label(cell) for cell in row]
        column_index = next(
            (i for i, kind in enumerate(kinds) if kind and (kind != "statistic" or i == first_filled)), 0
        )
        label = row[column_index]
        is_misplaced = is_word(label) and label_cells.columns[column_index] not in text_names
        flags = kinds[column_index], column_index == first_filled, is_misplaced
        line = int(table.lines[index])
        candidates.append(Candidate(index, line, label, *flags, values[position], sums[position], counts[position]))
    sample_rows = np.arange(min(row_count, _SAMPLE_ROWS))
    first_cells = [row[0] for row in get_rows(label_cells[:, :1], sample_rows)]
    return TotalsScan(row_count, sums[-1], counts[-1], candidates, _stack_rows(columns, sample_rows), first_cells)


def _classify_label(cell: str) -> str:
    return next((kind for kind, pattern in _LABEL_PATTERNS.items() if len(cell) < 200 and pattern.fullmatch(cell)), "")


def _stack_rows(columns: Sequence[Values], indices: Indices) -> Matrix:
    return np.array([values[indices] for values in columns], dtype=np.float64).reshape(len(columns), len(indices)).T


def _accumulate_columns(columns: Sequence[Values], indices: Indices) -> tuple[Matrix, Matrix]:
    """Return the sums and counts of the finite values above each of `indices`, and last of all rows.

    `indices` ascends from 0. Both results have shape (len(indices) + 1, len(columns)).
    """

    def sum_segments(values: Values) -> tuple[Values, Values]:
        missing_rows = np.flatnonzero(~np.isfinite(values)) if values.dtype.kind == "f" else indices[:0]
        missing_counts = np.diff(np.searchsorted(missing_rows, indices), append=len(missing_rows))
        missing_values, values[missing_rows] = values[missing_rows], 0  # and restored below, which spares a copy
        with np.errstate(all="ignore"):
            sums = np.cumsum(np.add.reduceat(values, indices, dtype=np.float64))
        values[missing_rows] = missing_values
        return sums, np.cumsum(np.diff(indices, append=len(values)) - missing_counts)

    sums, counts = np.zeros((2, len(indices) + 1, len(columns)))
    for column, result in enumerate(map_in_threads(sum_segments, columns, sum(map(len, columns)))):
        sums[1:, column], counts[1:, column] = result
    return sums, counts
