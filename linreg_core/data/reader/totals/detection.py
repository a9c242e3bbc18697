"""Decides which candidate rows are totals.

A row is a total only on strong evidence: a label that says so and nothing else, or sums that agree in independent
columns. Each row needs evidence of its own, whatever the row above it is.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linreg_core.arrays import Mask, Matrix, Values, Vector
from linreg_core.data.reader.tokens import get_cell_template, is_word
from linreg_core.data.reader.totals.scan import END_ROWS, MAX_LABELLED_ROWS, Candidate, TotalsScan
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note

_MAX_RELATIVE_ERROR = 2e-3  # of a sum whose parts were rounded one by one
_MAX_SERIES_ROWS = 10  # up to which a designed series, such as of standards, often has a sum of its own values
# The share of a column's norm that the other columns must leave unexplained: in such a series, and in a longer table.
_MIN_INDEPENDENCE_IN_SERIES, _MIN_INDEPENDENCE = 0.05, 0.005
# The least odds against a chance agreement: with a distinctive label, with a label alone in mid-table, with none.
_ODDS_WITH_LABEL, _ODDS_IN_MID_TABLE, _ODDS_WITHOUT_LABEL = 300, 10_000, 2_000


def find_totals(scan: TotalsScan) -> tuple[tuple[int, ...], list[Note]]:
    """Return the line numbers of the totals, and notes on them and on a row that may be one."""
    if scan.row_count < 3 or not len(scan.sums):
        return (), []
    with np.errstate(all="ignore"):
        finder = _TotalsFinder(scan)
        finder.find_subtotals()
        finder.find_closing_labels()
        finder.find_closing_sums()
        finder.find_opening_total()
    totals = sorted(finder.totals, key=lambda row: row.line)
    if len(totals) == scan.row_count:
        return (), []
    notes = [create_note("total_row", (), {"keep_totals": True}, rows=_get_labels(totals))] if totals else []
    if doubtful := [row for row in finder.doubtful if row not in finder.totals]:
        notes.append(create_note("possible_total", rows=_get_labels(doubtful)))
    return tuple(row.line for row in totals), notes


@dataclass(frozen=True)
class _Span:
    """The sum and the count of the values in some rows, for each numeric column."""

    sums: Vector
    counts: Vector


class _TotalsFinder:
    def __init__(self, scan: TotalsScan) -> None:
        self.scan, self.totals, self.doubtful = scan, set[Candidate](), list[Candidate]()
        self.labelled = [row for row in scan.candidates if row.kind not in ("", "statistic")]
        first_cells = dict(enumerate(scan.first_cells)) | {row.index: row.label for row in scan.candidates}
        self.label_counts = Counter(map(str.casefold, first_cells.values()))
        self.end_rows = [row for row in scan.candidates if row.index >= scan.row_count - END_ROWS]
        self.is_sampled = ~np.isin(
            np.arange(len(scan.sample)), [row.index for row in self.labelled if row.kind != "mention"]
        )
        self.part_units = _get_rounding_units(scan.sample[self.is_sampled]).min(axis=0, initial=1)

    def find_subtotals(self) -> None:
        """Find the labelled rows anywhere that sum up the rows since the last such row, or up to the next."""
        rows = self.labelled if len(self.labelled) <= MAX_LABELLED_ROWS else []
        self.totals.update(row for row in rows if row.is_misplaced and row.kind != "mention")
        agreements, grand = dict[Candidate, Mask](), _Span(0 * self.scan.sums, 0 * self.scan.counts)
        for previous, row, following in zip([None, *rows], rows, [*rows[1:], None], strict=False):
            above = self._get_span(previous, row)
            grand = _Span(grand.sums + above.sums, grand.counts + above.counts)
            spans = (above, grand) if row.kind == "mean" else (above, grand, self._get_span(row, following))
            masks = (self._find_matching_columns(row, span, as_mean=row.kind == "mean") for span in spans)
            if (mask := next((mask for mask in masks if self._is_enough(row, mask)), None)) is not None:
                agreements[row] = mask
        if 2 * len(agreements) < len(rows):  # a few among many agree by chance, and the label is a level
            return
        self.totals.update(row for row in agreements if row.kind != "mention")
        mentions = {row: mask for row, mask in agreements.items() if row.kind == "mention"}
        odds = math.prod(self._get_odds(row, mask) for row, mask in list(mentions.items())[:10])
        # Subtotals are labelled alike, as "North total" and "South total" are, or come with a plain total.
        words = [row.label.casefold().split() for row in mentions]
        are_alike = len(mentions) == len(rows) > 1 and any(len({label[end] for label in words}) == 1 for end in (0, -1))
        if are_alike or len(mentions) < len(agreements):
            is_strong = odds >= _ODDS_WITH_LABEL
        else:
            is_strong = odds >= _ODDS_IN_MID_TABLE and all(
                len(self._get_residuals(*item)) > 1 for item in mentions.items()
            )
        self.totals.update(mentions if is_strong else ())

    def find_closing_labels(self) -> None:
        """Find the rows at the end whose label is nothing but a word for a total or a statistic."""
        block = list[Candidate]()
        for row in reversed(self.end_rows):
            if not (row in self.totals or (row.kind not in ("", "mention") and self._is_only_label(row))):
                break
            block.insert(0, row)
        has_plain_label = any(row.kind != "statistic" for row in block)
        has_range = {"min", "max"} <= {row.label[:3].casefold() for row in block}
        for position, row in enumerate(block):
            above = self._get_span(None, row, without_totals=True)
            if row.kind == "statistic":
                is_count = bool(np.all((row.values == above.counts) | np.isnan(row.values)))
                is_total = (
                    row.is_misplaced
                    or has_range
                    or (has_plain_label and (position > 0 or is_count or block[1].kind == "statistic"))
                )
            elif row.kind == "all" or (row.label.casefold() == "average" and self._has_possible_grades()):
                is_total = len(block) > 1 or self._is_enough(
                    row, self._find_matching_columns(row, above) | self._find_matching_columns(row, above, True)
                )
            else:
                is_total = True
            self.totals.update([row] if is_total else ())

    def find_closing_sums(self) -> None:
        """Find a last row that is the sum of all above, or such a row followed only by a split of the same sum."""
        for position, row in enumerate(self.end_rows):
            rest = [other for other in self.end_rows[position + 1 :] if other not in self.totals]
            if rest:
                below = np.array([other.values for other in rest])
                split = _Span(np.nansum(below, axis=0), np.isfinite(below).sum(axis=0, dtype=np.float64))
                if len(rest) < 2 or not self._is_enough(row, self._find_matching_columns(row, split)):
                    continue
            above = self._get_span(None, row, without_totals=True)
            if self._is_sum(row, above, is_split=bool(rest)):
                self.totals.update([row, *rest])
                return

    def find_opening_total(self) -> None:
        if (row := self.scan.candidates[0]) in self.totals:
            return
        is_labelled = row.kind == "total" and self._is_only_label(row)
        if is_labelled or self._is_sum(row, self._get_span(row, None, without_totals=True)):
            self.totals.add(row)

    def _is_sum(self, row: Candidate, span: _Span, is_split: bool = False) -> bool:
        """Return whether the sums agree beyond chance. Record the row as doubtful if they merely agree."""
        if (part_count := span.counts.max()) < 3:
            return False
        parts = self._get_sample(row)
        size_ratios = np.abs(row.values) / np.fmax.reduce(np.abs(parts), axis=0, initial=0)
        if row.kind == "mention" and self._is_enough(row, is_near := np.abs(span.sums / row.values - 1) < 0.1):
            if part_count > _MAX_SERIES_ROWS and self._is_enough(row, is_near & (size_ratios > 4)):
                return True  # an official total can count once what two of its parts both count
            self.doubtful.append(row)
        mask = self._find_matching_columns(row, span)
        if not mask.any() or 2 * mask.sum() < np.count_nonzero(np.nan_to_num(row.values)):
            return False
        residuals, distinction = self._get_residuals(row, mask), self._get_distinction(row)
        if len(residuals) < 2:
            is_total = False
        elif distinction or is_split:
            is_total = distinction == "blank" or self._get_odds(row, mask) >= _ODDS_WITH_LABEL
        else:
            scale = math.sqrt(2 * math.pi * part_count / len(parts)) / np.maximum(
                2 * self._get_tolerance(row, span), self.part_units
            )
            first, *others = residuals
            odds = math.prod(residuals[column] * scale[column] for column in others)
            odds *= size_ratios[first] ** 2 if part_count > _MAX_SERIES_ROWS else 1
            is_total = bool(odds >= _ODDS_WITHOUT_LABEL)
        if not is_total and (distinction == "blank" or part_count > _MAX_SERIES_ROWS):
            self.doubtful.append(row)
        return is_total

    def _get_span(self, start: Candidate | None, end: Candidate | None, without_totals: bool = False) -> _Span:
        """Return the span of the rows strictly between `start` and `end`, where None is an end of the table."""
        sums, counts = (end.sums_above, end.counts_above) if end else (self.scan.sums, self.scan.counts)
        first, last = start.index if start else -1, end.index if end else self.scan.row_count
        removed = [row for row in self.totals if first < row.index < last] if without_totals else []
        if start:
            sums, counts, removed = sums - start.sums_above, counts - start.counts_above, [start, *removed]
        for row in removed:
            sums, counts = sums - np.nan_to_num(row.values), counts - np.isfinite(row.values)
        return _Span(sums, counts)

    def _get_tolerance(self, row: Candidate, span: _Span) -> Vector:
        rounding = 0.5 * _get_rounding_units(row.values) + 0.6 * self.part_units * np.sqrt(span.counts)
        return np.asarray(np.minimum(rounding, _MAX_RELATIVE_ERROR * np.abs(span.sums)) + 1e-9 * np.abs(span.sums))

    def _find_matching_columns(self, row: Candidate, span: _Span, as_mean: bool = False) -> Mask:
        """Return the columns in which the row equals the sum, or the mean, of `span` to within rounding."""
        if as_mean:
            tolerance = np.minimum(0.51 * _get_rounding_units(row.values), 0.05 * np.abs(row.values))
            return np.asarray((np.abs(row.values - span.sums / span.counts) <= tolerance) & (span.counts > 1))
        mask = (np.abs(row.values - span.sums) <= self._get_tolerance(row, span)) & (row.values != 0)
        is_copy = len(mask) > 1 and mask.all()  # the subtotal of a single row
        return np.asarray(mask & ((span.counts > 1) | is_copy))

    def _is_enough(self, row: Candidate, mask: Mask) -> bool:
        """Return whether at least half of the row's numbers agree, and two of them unless its label says it all."""
        filled_count = int(np.count_nonzero(np.nan_to_num(row.values)))
        minimum = 1 if row.kind in ("total", "mean", "all") else min(2, max(1, filled_count))
        return int(mask.sum()) >= max(minimum, filled_count / 2)

    def _get_odds(self, row: Candidate, mask: Mask) -> float:
        """Return the odds against a chance agreement: a sum of k rounding units is met about once in k times."""
        return float(np.minimum(np.abs(row.values) / self.part_units, 1 / _MAX_RELATIVE_ERROR)[mask].prod())

    def _get_sample(self, row: Candidate) -> Matrix:
        """Return the sampled rows that could be parts of `row`."""
        indices = np.arange(len(self.is_sampled))
        is_part = self.is_sampled & (indices > 0 if row.index == 0 else indices < row.index)
        is_part &= ~np.isin(indices, [total.index for total in self.totals])
        return np.nan_to_num(self.scan.sample[is_part], posinf=0, neginf=0)

    def _get_residuals(self, row: Candidate, mask: Mask) -> dict[int, float]:
        """Return the columns of `mask` that are not proportional to earlier ones, each with the norm of its residual.

        A calibration curve's signal is proportional to its concentration, so if one adds up, so does the other.
        """
        sample, residuals = self._get_sample(row), dict[int, float]()
        share = _MIN_INDEPENDENCE if len(sample) > _MAX_SERIES_ROWS else _MIN_INDEPENDENCE_IN_SERIES
        for column in np.flatnonzero(mask).tolist():
            values, basis = sample[:, column], sample[:, list(residuals)]
            fitted = basis @ np.linalg.lstsq(basis, values)[0] if residuals else 0
            rounding_norm = 0.5 * self.part_units[column] * math.sqrt(len(values))
            if (norm := float(np.linalg.norm(values - fitted))) > max(
                share * float(np.linalg.norm(values)), rounding_norm
            ):
                residuals[column] = norm
        return residuals

    def _get_distinction(self, row: Candidate) -> str:
        """Return "blank" if the row lacks the first cell that all others have, "label" if its label stands out."""
        others = [
            cell for index, cell in enumerate(self.scan.first_cells) if index != row.index and self.is_sampled[index]
        ]
        if row.is_misplaced or (not row.label and all(others)):
            return "blank"
        templates = set(map(get_cell_template, others))
        return (
            "label"
            if row.kind == "mention" or (len(templates) == 1 and get_cell_template(row.label) not in templates)
            else ""
        )

    def _is_only_label(self, row: Candidate) -> bool:
        """Return whether the label starts the row and is not a level that other rows have too."""
        return row.is_first_cell and self.label_counts[row.label.casefold()] <= 1

    def _has_possible_grades(self) -> bool:
        """Return whether the first column could hold grades, of which "Average" is one."""
        cells = self.scan.first_cells
        return len(cells) <= 5 or len(set(cells)) < len(cells)


def _get_labels(rows: Sequence[Candidate]) -> dict[int, str]:
    return {row.line: row.label if is_word(row.label) else "" for row in rows}


def _get_rounding_units(values: Values) -> Values:
    """Return the largest of 1, 0.1, ..., 1e-9 of which each value is a multiple."""
    decimals = sum(
        (np.abs(values - np.round(values, digits)) > 1e-12 * np.abs(values) for digits in range(9)), 0 * values
    )
    return np.asarray(10.0 ** -np.nan_to_num(decimals))
