"""Ranks candidates by what each adds to a model, or would add."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from linreg_core.arrays import Indices, Mask, Matrix
from linreg_core.data.series import Frame, require_frame
from linreg_core.design.model_frame import ModelFrame
from linreg_core.design.rows import find_usable_rows, split_rows
from linreg_core.errors import ModelError
from linreg_core.estimators.ols import LeastSquares
from linreg_core.linalg.sweep import MIN_RSS, SweptGram
from linreg_core.model_selection.search.candidates import (
    CandidateDesign,
    ModelFields,
    add_interaction_parts,
    read_terms,
    split_model_fields,
    to_term_list,
)
from linreg_core.model_selection.search.screening import flag_column, iterate_predictor_names, sample_indices
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note
from linreg_core.spec.holdout import check_seed
from linreg_core.spec_value import get_columns
from linreg_core.terms.base import Term, TermLike, get_parts

_MAX_ROWS = 20_000
_MAX_CELLS = 10_000_000  # of the current model's design matrix, which is held whole


@dataclass(frozen=True, eq=False)
class Ranking:
    """`table` has a row a candidate, by descending `score`. docs/features.md describes its columns."""

    table: pd.DataFrame
    notes: tuple[Note, ...]


class _Test(NamedTuple):
    """The F test of two nested models on `n` rows. The defaults stand for no test."""

    n: int = 0
    df: int = 0
    r2_change: float = math.nan
    statistic: float = math.nan
    p_value: float = math.nan
    score: float = math.nan


class _CurrentModel:
    """The model that candidates are compared with, on a sample `rows` of its `training` rows."""

    def __init__(self, frame: pd.DataFrame, fields: Mapping[str, Any], terms: Sequence[TermLike], seed: int) -> None:
        self._frame, self._fields, self.model_frame = frame, fields, read_terms(frame, fields, terms)
        self.terms = self.model_frame.spec.x if terms else ()
        self.is_usable, notes = find_usable_rows(self.model_frame)
        selection = split_rows(self.model_frame, self.is_usable, notes)
        self.training = np.arange(len(frame))[selection.training]
        if not selection.count:
            reasons = " ".join(map(str, selection.notes))
            raise ModelError(f"The model has no row to rank candidates on. {reasons}".strip())
        self.design = CandidateDesign.from_rows(self.model_frame, self.training)
        self.rows = sample_indices(self.training, min(_MAX_ROWS, _MAX_CELLS // self.design.matrix.column_count), seed)
        self._columns = _build_columns(self.design, self.rows)
        self._gram = self._columns @ self._columns.T
        self._state = SweptGram(self.design.standardize_gram(self._gram))
        self._state.add_columns(np.unique(np.concatenate(self.design.groups)))

    def read_terms(self, terms: Sequence[TermLike]) -> ModelFrame:
        return read_terms(self._frame, self._fields, terms)

    def find_terms(self, candidate: TermLike) -> Mask:
        """Mark the terms that leave with `candidate`. A plain name stands for every term of that column."""
        if not isinstance(candidate, Term):
            return np.array([candidate in get_columns(term) for term in self.terms], dtype=bool)
        variables = list(map(set, self.model_frame.terms))
        parts = set(get_parts(candidate))
        own = [variables[index] for index, term in enumerate(self.terms) if set(get_parts(term)) == parts]
        return np.array([bool(own) and own[0] <= other for other in variables], dtype=bool)

    def test_removal(self, is_removed: Mask) -> _Test:
        is_kept = np.zeros_like(self._state.is_included)
        for group in compress(self.design.groups, ~is_removed):
            is_kept[group] = True
        [rss], [rank] = self._state.score_removals([np.flatnonzero(self._state.is_included & ~is_kept)])
        return self._run_test(rss, rank, self._state.rss, self._state.rank, len(self.rows))

    def test_addition(self, model_frame: ModelFrame, is_usable: Mask) -> _Test:
        """Test adding the terms of `model_frame`, on the rows that `is_usable` marks."""
        is_shared = is_usable[self.rows]
        if not len(rows := self.rows[is_shared]):
            return _Test()
        design = CandidateDesign.from_rows(model_frame, rows)
        columns = self._columns if len(rows) == len(self.rows) else self._columns[:, is_shared]
        products = design.matrix.multiply_transposed(columns)[:, :-1]
        own_gram = self._gram if columns is self._columns else columns @ columns.T
        gram = np.block([[own_gram, products], [products.T, design.matrix.gram[:-1, :-1]]])
        order = np.r_[: len(columns) - 1, len(columns) : len(gram), len(columns) - 1]  # the response goes last
        problem = self.design.standardize_gram(gram[order][:, order])
        if not problem.response_variance:
            return _Test(len(rows))
        state = SweptGram(problem)
        state.add_columns(np.flatnonzero(self._state.is_included))
        [rss], [rank] = state.score_additions([np.unique(np.concatenate(design.groups)) + len(columns) - 1])
        return self._run_test(state.rss, state.rank, rss, rank, len(rows))

    def _run_test(self, small_rss: float, small_rank: int, large_rss: float, large_rank: int, row_count: int) -> _Test:
        df, df_resid = int(large_rank - small_rank), row_count - self.design.has_intercept - large_rank
        change = max(small_rss - large_rss, 0.0)
        if not df or df_resid < 1 or small_rss <= MIN_RSS:
            return _Test(row_count, df, change, score=math.nan if df else 0.0)
        mean_square = large_rss / df_resid
        statistic = change / df / mean_square if large_rss > MIN_RSS else math.inf
        score = (change - df * mean_square) * row_count / len(self.rows)
        return _Test(row_count, df, change, statistic, float(fdtrc(df, df_resid, statistic)), score)


def rank_candidates(
    frame: Frame, model: ModelFields, candidates: TermLike | Iterable[TermLike] | None = None, seed: int = 0
) -> Ranking:
    """Compare `model` with and without each of `candidates`, which default to every column that has no other role."""
    check_seed(seed)
    table = require_frame(frame)
    current = _CurrentModel(table, *split_model_fields(model), seed)
    names = iterate_predictor_names(table, current.model_frame) if candidates is None else to_term_list(candidates)
    records = [_rank_candidate(current, candidate, is_given=candidates is not None) for candidate in names]
    columns = ["candidate", "in_model", "rows_lost", "flag", *_Test._fields]
    result = pd.DataFrame(records, columns=columns).sort_values("score", ascending=False, kind="stable")
    spec, notes = current.model_frame.spec, []
    if len(current.rows) < len(current.training):
        notes.append(create_note("ranking_sample", count=len(current.rows), total=len(current.training), seed=seed))
    if spec.errors != "classical" or spec.cluster is not None or spec.estimator != LeastSquares():
        notes.append(create_note("classical_ranking"))
    return Ranking(result.reset_index(drop=True), tuple(notes))


def _rank_candidate(current: _CurrentModel, candidate: TermLike, is_given: bool) -> tuple[Any, ...]:
    """Return a row of the table. A column that cannot be read is an error only if the caller named it."""
    try:
        model_frame = current.read_terms([candidate])
    except ModelError:
        if is_given:
            raise
        return candidate, False, 0, "unusable", *_Test()
    [candidate], names = model_frame.spec.x, model_frame.spec.predictors
    flag = flag_column(model_frame, names[0], current.training, current.rows) if len(names) == 1 else ""
    if (is_removed := current.find_terms(candidate)).any():
        rows_lost = 0
        if not find_usable_rows(model_frame)[0].all():
            remaining = list(compress(current.terms, ~is_removed))
            rows_lost = int((find_usable_rows(current.read_terms(remaining))[0] & ~current.is_usable).sum())
        return candidate, True, rows_lost, flag, *current.test_removal(is_removed)
    if len(get_parts(candidate)) > 1:  # its plain names stand for the columns as the model has them
        related = [term for term in current.terms if set(get_columns(term)) <= set(names)]
        model_frame = add_interaction_parts(current.read_terms([*related, candidate]))
    is_usable = find_usable_rows(model_frame)[0]
    try:
        test = current.test_addition(model_frame, is_usable)
    except ModelError:
        test, flag = _Test(), flag or "unusable"
    return candidate, False, int((current.is_usable & ~is_usable).sum()), flag, *test


def _build_columns(design: CandidateDesign, rows: Indices) -> Matrix:
    """Return the weighted columns at the input's `rows`, with the response last, shape (p + 1, n)."""
    blocks = replace(design.matrix, rows=rows).iterate_blocks(as_dense=True)
    return np.hstack([block.to_dense().copy() for block in blocks])
