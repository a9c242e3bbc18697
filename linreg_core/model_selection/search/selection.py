"""`select_features`, and its result."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from linreg_core.arrays import Indices, Mask, compute_root_mean_square
from linreg_core.data.series import Frame, require_frame
from linreg_core.design.fold_keys import find_fold_keys
from linreg_core.design.model_frame import ModelFrame, read_model_frame
from linreg_core.design.rows import RowSelection, find_usable_rows, split_rows
from linreg_core.errors import ModelError
from linreg_core.estimators.ols import LeastSquares
from linreg_core.formatting import format_count, quote_text
from linreg_core.linalg.sweep import MIN_RSS
from linreg_core.model_selection.folds import Splitter
from linreg_core.model_selection.search.candidates import (
    CandidateDesign,
    add_interaction_parts,
    find_requirements,
    read_terms,
    split_model_fields,
    to_term_list,
)
from linreg_core.model_selection.search.procedure import Outcome, Procedure, Progress
from linreg_core.model_selection.search.screening import suggest_candidates
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note
from linreg_core.spec.search import FeatureSearch
from linreg_core.spec.spec import Spec, create_spec
from linreg_core.spec_value import get_columns
from linreg_core.terms.base import TermLike

_MIN_ROWS = 4


@dataclass(frozen=True, eq=False)
class SearchValidation:
    """The result of repeating a whole search in each fold.

    rmse: pooled over the folds, unweighted and on the response's original scale.
    frequencies: by candidate's label, the fraction of the folds whose search chose it, in descending order.
    """

    rmse: float
    frequencies: pd.Series[float]
    notes: tuple[Note, ...]


class Selection:
    """The result of a search. A model's size is its number of candidates, including the locked ones."""

    def __init__(self, procedure: Procedure, rows: Indices, outcome: Outcome, notes: Iterable[Note]) -> None:
        self._procedure, self._rows, self._outcome = procedure, rows, outcome
        self._validation: SearchValidation | None = None
        self.method, self.criterion, self.row_count = procedure.method, procedure.criterion, len(rows)
        self.search, self.notes = FeatureSearch(self.method, self.criterion, len(self.candidates)), tuple(notes)

    def __repr__(self) -> str:
        return f"<Selection of {list(map(str, self.selected))} among {len(self.candidates):,} candidates>"

    @property
    def full_spec(self) -> Spec:
        """The model with every candidate."""
        return self._procedure.model_frame.spec

    @property
    def candidates(self) -> list[TermLike]:
        return list(self.full_spec.x)

    @property
    def locked(self) -> list[TermLike]:
        return self._get_terms(self._procedure.is_locked)

    @property
    def selected(self) -> list[TermLike]:
        return self._get_terms(self._outcome.chosen.members)

    @property
    def spec(self) -> Spec | None:
        """The chosen model, or None if that has no predictor."""
        return self.get_spec(len(self.selected))

    @cached_property
    def path(self) -> pd.DataFrame:
        """One row a size: size, change, terms, df, r2, score, std_error and chosen.

        `change` is from the row before. `df` counts the coefficients but the intercept. `score` is AIC, BIC, or the
        cross-validated RMSE on the model's scale.
        """
        outcome, rows = self._outcome, []
        previous = np.zeros_like(outcome.chosen.members)
        for model in outcome.path:
            changes = [f"+ {term}" for term in self._get_terms(model.members & ~previous)]
            changes += [f"− {term}" for term in self._get_terms(previous & ~model.members)]
            terms, df = self._get_terms(model.members), model.rank - self.full_spec.intercept
            rows.append((len(terms), ", ".join(changes), terms, df, 1 - model.rss))
            previous = model.members
        table = pd.DataFrame(rows, columns=["size", "change", "terms", "df", "r2"])
        table["score"], table["std_error"] = outcome.scores
        return table.assign(chosen=table.index == outcome.chosen_index)

    @property
    def cv_rmse(self) -> float:
        return self.validate().rmse

    @property
    def frequencies(self) -> pd.Series[float]:
        return self.validate().frequencies

    def get_spec(self, size: int) -> Spec | None:
        """Return the model of `size` candidates in `path`, or None for the size 0."""
        path, smallest = self._outcome.path, len(self.locked)
        if not (isinstance(size, Integral) and 0 <= int(size) - smallest < len(path)):
            raise ModelError(f"The search has models of size {smallest} to {smallest + len(path) - 1}, not {size!r}.")
        if not (terms := self._get_terms(path[size - smallest].members)):
            return None
        return replace(self.full_spec, x=tuple(terms), search=self.search)

    def validate(self, progress: Progress | None = None) -> SearchValidation:
        """Repeat the search on each fold's training rows, and predict its other rows. The result is cached."""
        if self._validation is None:
            self._validation = _validate_search(self._procedure, self._rows, progress or (lambda _: None))
        return self._validation

    def _get_terms(self, members: Mask) -> list[TermLike]:
        return list(compress(self.full_spec.x, members))


def select_features(
    frame: Frame,
    y: TermLike,
    candidates: TermLike | Iterable[TermLike] | None = None,
    method: str = "forward",
    criterion: str = "cv",
    *,
    locked: TermLike | Iterable[TermLike] = (),
    folds: int = 10,
    seed: int = 0,
    progress: Progress | None = None,
    **options: Any,
) -> Selection:
    """Choose predictors of `y` among `candidates`, which default to those of `suggest_candidates`.

    `options` are the keywords of `fit`. `progress` is called with the fraction done. docs/features.md has the rules.
    """
    table, locked, notes = require_frame(frame), to_term_list(locked), list[Note]()
    if candidates is None:
        suggestion = suggest_candidates(table, {"y": y, "x": locked, **options})
        suggestion.require_candidates(locked)
        candidates, notes = suggestion.candidates, list(suggestion.notes)
    candidates = to_term_list(candidates)
    spec = create_spec(y, [*(term for term in locked if term not in candidates), *candidates], **options)
    return search_spec(table, spec, method, criterion, locked, folds, seed, progress, notes)


def search_spec(
    frame: pd.DataFrame,
    spec: Spec,
    method: str = "forward",
    criterion: str = "cv",
    locked: Sequence[TermLike] = (),
    folds: int = 10,
    seed: int = 0,
    progress: Progress | None = None,
    notes: Sequence[Note] = (),
) -> Selection:
    """Return what `select_features` does, for the candidates `spec.x`, which include `locked`. `notes` come first."""
    FeatureSearch(method, criterion, len(spec.x))  # raises ModelError for an unknown method or criterion
    if spec.estimator != LeastSquares():
        raise ModelError(
            "A search compares least-squares models. Leave out the estimator, and apply it to the chosen model."
        )
    given_frame = read_model_frame(frame, spec)
    model_frame = add_interaction_parts(given_frame)
    terms, requires = model_frame.spec.x, find_requirements(model_frame)
    locked_terms = {resolved for term, resolved in zip(spec.x, given_frame.spec.x, strict=True) if term in locked}
    is_locked = np.array(
        [term in locked_terms or list(get_columns(term)) == [model_frame.spec.focus] for term in terms]
    )
    is_locked |= requires[is_locked].any(axis=0)
    selection, row_notes = _select_rows(model_frame, is_locked)
    rows = np.arange(model_frame.row_count)[selection.training]
    data = replace(CandidateDesign.from_rows(model_frame, selection.training).data, model_frame=model_frame)
    splitter = Splitter.from_keys([find_fold_keys(data)], folds, seed)
    procedure = Procedure(model_frame, requires, is_locked, method, criterion, splitter)
    outcome = procedure.run_search(rows, progress or (lambda _: None))
    if not outcome.problem.gram.response_variance:
        raise ModelError(f"{quote_text(spec.y)} has one value in the rows used, so nothing can explain it.")
    if criterion == "cv" and not outcome.fold_count:
        raise ModelError(
            f"{quote_text(splitter.column)} has too few different values to make folds. "
            'Use the criterion "aic" or "bic".'
        )
    notes = [*notes, *row_notes]
    if added_parts := [term for term in terms if term not in given_frame.spec.x]:
        notes.append(create_note("added_parts", terms=added_parts))
    if progress:
        progress(1.0)
    return Selection(procedure, rows, outcome, [*notes, *_iterate_search_notes(procedure, outcome)])


def _select_rows(model_frame: ModelFrame, is_locked: Mask) -> tuple[RowSelection, list[Note]]:
    """Return the rows that every candidate can use, and notes that include what the candidates cost."""
    spec = model_frame.spec
    is_usable, notes = find_usable_rows(model_frame)
    usable_count, lost_count = int(np.count_nonzero(is_usable)), 0
    if usable_count < model_frame.row_count:
        locked = list(compress(spec.x, is_locked))
        locked_frame = read_terms(model_frame.frame, split_model_fields(spec)[0], locked)
        lost_count = int(np.count_nonzero(find_usable_rows(locked_frame)[0])) - usable_count
    can_impute = spec.missing == "drop" and any(note.kind == "incomplete_rows" for note in notes)
    if lost_count:
        parameters = {"can_impute": can_impute, "has_holdout": spec.holdout is not None}
        notes.append(create_note("search_rows", count=usable_count, lost_count=lost_count, **parameters))
    rows = split_rows(model_frame, is_usable, notes)
    if rows.count < _MIN_ROWS:
        reasons = " ".join(str(note) for note in rows.notes if note.kind != "search_rows")
        remedy = "Add rows."
        if lost_count:
            remedy = f"Leave out the candidates that lose rows{', or impute missing values' if can_impute else ''}."
        message = f"A search needs at least {_MIN_ROWS} rows, and has {format_count(rows.count, 'row')}."
        raise ModelError(" ".join(filter(None, [message, reasons, remedy])))
    return rows, list(rows.notes)


def _iterate_search_notes(procedure: Procedure, outcome: Outcome) -> Iterator[Note]:
    spec, problem = procedure.model_frame.spec, outcome.problem
    is_varying = np.isfinite(problem.gram.scales)
    if constant := [term for term, group in zip(spec.x, problem.groups, strict=True) if not is_varying[group].any()]:
        yield create_note("constant_candidates", terms=constant)
    if problem.is_wide:
        counts = {"coefficient_count": problem.coefficient_count, "row_count": problem.row_count}
        yield create_note("wide_search", **counts, max_rank=problem.max_rank, method=procedure.method)
    if procedure.criterion == "cv":
        yield _create_folds_note(procedure.splitter, outcome.fold_count)
    elif procedure.splitter.method != "random":
        yield create_note("independent_criterion", criterion=procedure.criterion)
    if outcome.chosen.rss <= MIN_RSS:
        yield create_note("exact_selection")
    if not outcome.chosen.members.any():
        yield create_note("empty_selection", response=spec.response, has_intercept=spec.intercept)


def _create_folds_note(splitter: Splitter, count: int) -> Note:
    return create_note("folds", count=count, method=splitter.method, seed=splitter.seed, column=splitter.column)


def _validate_search(procedure: Procedure, rows: Indices, progress: Progress) -> SearchValidation:
    model_frame, folds = procedure.model_frame, procedure.splitter.assign_folds(rows)
    errors, choices, skipped_count = [np.empty(0)], list[Mask](), 0
    for fold in range(folds.count):
        progress(fold / folds.count)
        training, test = (rows[indices] for indices in folds.split_rows(fold))
        try:
            outcome = procedure.run_search(training)
        except ModelError:
            skipped_count += len(test)
            continue
        errors.append(model_frame.numbers[model_frame.spec.y][test] - outcome.predict_rows(test))
        choices.append(outcome.chosen.members)
    progress(1.0)
    labels = pd.Index([str(term) for term in model_frame.spec.x], name="candidate")
    frequencies = pd.Series(np.mean(choices, axis=0) if choices else math.nan, labels, name="frequency")
    notes = [_create_folds_note(procedure.splitter, folds.count)]
    if skipped_count:
        notes.append(create_note("search_not_repeated", count=skipped_count))
    rmse = compute_root_mean_square(np.concatenate(errors))
    return SearchValidation(rmse, frequencies.sort_values(ascending=False, kind="stable"), tuple(notes))
