"""Finds the columns that should not be predictors: IDs, constants, and copies of the response."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from linreg_core.arrays import Indices, Values, Vector
from linreg_core.computed.columns import list_inputs
from linreg_core.data.lookup import normalize_name
from linreg_core.data.series import Frame, require_frame
from linreg_core.design.model_frame import ModelFrame
from linreg_core.design.rows import find_usable_rows, split_rows
from linreg_core.errors import ModelError
from linreg_core.model_selection.search.candidates import ModelFields, read_terms, split_model_fields
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note
from linreg_core.spec.identifiers import is_identifier
from linreg_core.spec_value import get_columns
from linreg_core.terms.base import TermLike
from linreg_core.terms.categorical import MAX_LEVELS

_MAX_SCREENED_ROWS = 5_000
_MAX_MISSING_FRACTION = 0.2
_MAX_BINS = 20
_MIN_COPY_ROWS = 10
_MIN_COPY_AGREEMENT = 0.995  # the rank correlation, as a fraction of the largest that the ties allow
_MIN_ATTAINABLE_CORRELATION = 0.5  # a rare indicator can mark the extreme rows by chance
_MAX_BIN_GAP = 0.6  # 0.25 for a cut through an even density, and 0.95 for normal groups that are 5 SD apart


@dataclass(frozen=True)
class Suggestion:
    """`reasons` has a key for each other column that could be a predictor: "id", "constant", "copy" or "sparse"."""

    candidates: list[str]
    reasons: dict[str, str]

    @property
    def notes(self) -> tuple[Note, ...]:
        """One note for each reason."""
        return tuple(
            create_note("not_candidates", reason=reason, names=[n for n, r in self.reasons.items() if r == reason])
            for reason in dict.fromkeys(self.reasons.values())
        )

    def require_candidates(self, other_terms: Sequence[TermLike]) -> None:
        """Raise ModelError if there is no candidate here or in `other_terms`."""
        if not (self.candidates or other_terms):
            raise ModelError(" ".join(["No column is a candidate.", *map(str, self.notes), "Name the candidates."]))


def suggest_candidates(frame: Frame, model: ModelFields) -> Suggestion:
    """Return the columns that are safe to search among, in the table's order. Those in `model` are not judged.

    The response, the weights and the clusters are never candidates. A sparse column is one unless rows are dropped.
    """
    table, (fields, terms) = require_frame(frame), split_model_fields(model)
    base = read_terms(table, fields, ())
    rows = get_training_rows(base)
    sample, candidates, reasons = sample_indices(rows, _MAX_SCREENED_ROWS), [], {}
    used_columns = set(read_terms(table, fields, terms).spec.predictors)
    for name in iterate_predictor_names(table, base):
        if name in used_columns:
            continue
        try:
            model_frame = read_terms(table, fields, [name])
        except ModelError:  # the column's type is not supported
            continue
        reason = flag_column(model_frame, name, rows, sample)
        if not reason and len(get_training_rows(model_frame)) < (1 - _MAX_MISSING_FRACTION) * len(rows):
            reason = "sparse"
        if reason:
            reasons[name] = reason
        else:
            candidates.append(name)
    return Suggestion(candidates, reasons)


def iterate_predictor_names(table: pd.DataFrame, base: ModelFrame) -> Iterator[str]:
    """Yield the columns of `table` that have no other role in the model."""
    spec = base.spec
    reserved = get_columns((spec.y, spec.weights if isinstance(spec.weights, str) else None, spec.cluster))
    return (name for name in dict.fromkeys([*table.columns, *dict(spec.computed)]) if name not in reserved)


def get_training_rows(model_frame: ModelFrame) -> Indices:
    return np.arange(model_frame.row_count)[split_rows(model_frame, *find_usable_rows(model_frame)).training]


def sample_indices(rows: Indices, max_count: int, seed: int = 0) -> Indices:
    """Return `rows`, or a random `max_count` of them in ascending order."""
    return rows if len(rows) <= max_count else np.sort(np.random.default_rng(seed).choice(rows, max_count, False))


def flag_column(model_frame: ModelFrame, name: str, rows: Indices, sample: Indices) -> str:
    """Return "constant", "id", "copy" or "" for the predictor `name` on `rows`. A copy is sought in `sample`."""
    y = model_frame.numbers[model_frame.spec.y][sample].astype(np.float64)
    is_category = name in model_frame.coded
    if is_category:
        codes = model_frame.coded[name].codes
        level_counts = np.bincount(codes[rows] + 1)[1:]
        level_count, value_count = int(np.count_nonzero(level_counts)), int(level_counts.sum())
        values = np.where(codes[sample] < 0, np.nan, codes[sample])
        is_constant = level_count < 2
        is_id = level_count == len(rows) > 3 or level_count > max(_MAX_BINS, min(MAX_LEVELS, value_count / 2))
    else:
        column = model_frame.numbers[name]
        if (masked_rows := model_frame.masked_rows.get(name)) is not None:
            column = column.astype(np.float64)
            column[masked_rows] = np.nan
        present = (used := column[rows])[np.isfinite(used)]
        values, value_count = column[sample].astype(np.float64), len(present)
        is_constant = not value_count or present.min() == present.max()
        if not is_constant and name in model_frame.date_columns:
            return ""
        is_id = not is_constant and is_identifier(str(name), column)
    if is_constant:  # once imputed, the missing rows differ from the others
        return "" if 0 < value_count < len(rows) and model_frame.spec.missing == "impute" else "constant"
    if is_id:
        return "id"
    spec = model_frame.spec
    inputs = [source for _, formula in spec.select_definitions([name]) for source in list_inputs(formula)]
    if normalize_name(str(spec.y)) in map(normalize_name, inputs):
        return "copy"
    is_present = np.isfinite(values)
    return "copy" if _is_response_copy(values[is_present], y[is_present], is_category) else ""


def _is_response_copy(values: Vector, y: Vector, is_category: bool) -> bool:
    """Return whether `values` are nearly a monotone function of `y`. A category's codes may be in any order."""
    if len(y) < _MIN_COPY_ROWS:
        return False
    (y_ranks, _), (ranks, codes) = _rank_values(y), _rank_values(values)
    level_count = int(codes.max()) + 1
    if is_category:
        if 3 * level_count > len(y):
            return False
        ranks, codes = _rank_values((np.bincount(codes, y_ranks) / np.bincount(codes))[codes])
    if ranks @ y_ranks < 0:
        ranks, codes = -ranks, codes.max() - codes
    attainable = np.sort(ranks) @ np.sort(y_ranks)
    if attainable <= _MIN_ATTAINABLE_CORRELATION * np.linalg.norm(ranks) * np.linalg.norm(y_ranks):
        return False
    if ranks @ y_ranks < _MIN_COPY_AGREEMENT * attainable:
        return False
    distinct_y = np.unique(y)
    if level_count == len(y) and (np.all(np.diff(codes) == 1) or np.all(np.diff(codes) == -1)):
        # Rows in order of this column, at even steps: a time or a designed setting, which the response may follow.
        steps = np.diff(values)
        return not np.allclose(steps, steps[0], atol=0) or np.allclose(np.diff(y), y[1] - y[0], atol=0)
    return level_count > _MAX_BINS or level_count >= len(distinct_y) or _has_adjacent_bins(codes, y, distinct_y)


def _rank_values(values: Vector) -> tuple[Vector, Indices]:
    """Return the centered midranks of `values`, and their dense ranks from 0."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2 - len(values) / 2)[codes], codes


def _has_adjacent_bins(codes: Values, y: Vector, distinct_y: Vector) -> bool:
    """Return whether `y` runs on across the levels' boundaries. A strong real effect leaves gaps between them."""
    quantiles = [np.quantile(np.unique(y[codes == code]), [0.1, 0.5, 0.9]) for code in range(codes.max() + 1)]
    low, middle, high = np.transpose(quantiles)
    gaps, spreads = low[1:] - high[:-1], (high - middle)[:-1] + (middle - low)[1:]
    return bool(np.mean(gaps - np.median(np.diff(distinct_y)) <= _MAX_BIN_GAP * spreads) > 0.5)
