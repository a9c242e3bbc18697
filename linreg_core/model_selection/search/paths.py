"""The search methods. Each takes one Gram matrix, and returns a model of each size, from the locked terms upward."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from linreg_core.arrays import Indices, Mask, Values, Vector
from linreg_core.errors import ModelError
from linreg_core.linalg.penalized import StandardizedGram, compute_lasso_path, list_lasso_penalties
from linreg_core.linalg.sweep import SweptGram, estimate_subset_cost

MAX_SUBSET_CANDIDATES = 20

_MAX_SUBSET_MULTIPLICATIONS = 300_000_000
_MAX_SUBSET_CELLS = 25_000_000
_TIE_TOLERANCE = 1e-9  # of a score. Among tied candidates, such as duplicates, the first is kept


@dataclass(frozen=True, eq=False)
class Model:
    """`members` marks the candidates. `rank` counts any intercept; `rss` and `slopes` are those of `SweptGram`."""

    members: Mask
    rank: int
    rss: float
    slopes: Vector


@dataclass(frozen=True, eq=False)
class Problem:
    """The candidates on `row_count` rows. `groups` has each one's columns in `gram`.

    requires: see `find_requirements`.
    penalty: what a coefficient costs when models of one size are compared; 2 for AIC.
    """

    gram: StandardizedGram
    groups: Sequence[Indices]
    requires: Mask
    is_locked: Mask
    row_count: int
    penalty: float

    @property
    def has_intercept(self) -> bool:
        return self.gram.means is not None

    @cached_property
    def coefficient_count(self) -> int:
        """That of the model with every candidate, without constant columns."""
        used_columns = np.unique(np.concatenate(self.groups))
        return self.has_intercept + int(np.isfinite(self.gram.scales[used_columns]).sum())

    @property
    def is_wide(self) -> bool:
        return self.coefficient_count >= self.row_count

    @property
    def max_rank(self) -> int:
        """A model that comes near to interpolating the rows would win by any criterion, so none is considered."""
        return (self.row_count + 1) // 2 if self.is_wide else self.row_count

    def get_columns(self, members: Mask) -> Indices:
        return np.unique(np.concatenate([np.empty(0, np.intp), *compress(self.groups, members)]))

    def sweep_members(self, members: Mask) -> SweptGram:
        state = SweptGram(self.gram)
        state.add_columns(self.get_columns(members))
        return state

    def create_model(self, members: Mask, state: SweptGram) -> Model:
        return Model(members.copy(), self.has_intercept + state.rank, state.rss, state.slopes)

    def compute_scores(self, rss: Vector, ranks: Values) -> Vector:
        """Return the criterion per row up to a constant, or infinity past `max_rank`. `ranks` omit the intercept."""
        scores = np.log(rss) + self.penalty / self.row_count * ranks
        return np.asarray(np.where(self.has_intercept + ranks <= self.max_rank, scores, np.inf))


def search_forward(problem: Problem) -> list[Model]:
    members = problem.is_locked.copy()
    state = problem.sweep_members(members)
    path = [problem.create_model(members, state)]
    while len(eligible := np.flatnonzero(~members & ~problem.requires[:, ~members].any(axis=1))):
        rss, ranks = state.score_additions([problem.groups[index] for index in eligible.tolist()])
        scores = np.where(ranks > state.rank, problem.compute_scores(rss, ranks), np.inf)
        if scores.min() == np.inf:
            break
        best = int(eligible[_find_first_minimum(scores)])
        members[best] = True
        state.add_columns(problem.groups[best])
        path.append(problem.create_model(members, state))
    return path


def search_backward(problem: Problem) -> list[Model]:
    """Start from every candidate, or from the end of the forward path if the rows are too few for that."""
    members = search_forward(problem)[-1].members if problem.is_wide else np.ones_like(problem.is_locked)
    state = problem.sweep_members(members)
    path = [problem.create_model(members, state)]
    use_counts = np.zeros(len(state.is_included), dtype=np.intp)
    for group in compress(problem.groups, members):
        use_counts[group] += 1
    while len(eligible := np.flatnonzero(members & ~problem.is_locked & ~problem.requires[members].any(axis=0))[::-1]):
        groups = [problem.groups[index] for index in eligible.tolist()]
        if use_counts.max() > 1:  # a shared column stays until its last candidate leaves
            groups = [group[use_counts[group] == 1] for group in groups]
        rss, ranks = state.score_removals(groups)
        position = _find_first_minimum(np.where(ranks == state.rank, -np.inf, problem.compute_scores(rss, ranks)))
        members[eligible[position]] = False
        use_counts[problem.groups[int(eligible[position])]] -= 1
        state.remove_columns(groups[position])
        path.append(problem.create_model(members, state))
    return path[::-1]


def search_best_subset(problem: Problem) -> list[Model]:
    """Score every subset of the candidates that are not locked."""
    free = sorted(np.flatnonzero(~problem.is_locked).tolist(), key=lambda index: -len(problem.groups[index]))
    state = problem.sweep_members(problem.is_locked)
    scores = problem.compute_scores(*state.score_subsets([problem.groups[index] for index in free]))
    subsets, bits = np.arange(len(scores), dtype=np.int32), 1 << np.arange(len(free), dtype=np.int32)
    for bit, index in zip(bits, free, strict=True):
        if required_bits := bits[problem.requires[index, free]].sum():
            scores[(subsets & bit > 0) & (subsets & required_bits != required_bits)] = np.inf
    path, sizes = [problem.create_model(problem.is_locked, state)], np.bitwise_count(subsets)
    for size in range(1, len(free) + 1):
        indices = np.flatnonzero(sizes == size)
        best = indices[_find_first_minimum(scores[indices])]
        if scores[best] == np.inf:
            break
        members = problem.is_locked.copy()
        members[free] = best & bits > 0
        path.append(problem.create_model(members, problem.sweep_members(members)))
    return path


def search_lasso(problem: Problem) -> list[Model]:
    """Add the candidates in the order in which the lasso first uses them, and refit each model by least squares."""
    members = problem.is_locked.copy()
    state = problem.sweep_members(members)
    path = [problem.create_model(members, state)]
    for index in _include_parts(problem, _order_by_lasso(problem, state)):
        if members[index] or problem.requires[index, ~members].any():
            continue
        _, [rank] = state.score_additions([problem.groups[index]])
        if state.rank < rank <= problem.max_rank - problem.has_intercept:
            members[index] = True
            state.add_columns(problem.groups[index])
            path.append(problem.create_model(members, state))
    return path


METHODS: dict[str, Callable[[Problem], list[Model]]] = {
    "forward": search_forward,
    "backward": search_backward,
    "best_subset": search_best_subset,
    "lasso": search_lasso,
}


def check_subset_size(widths: Sequence[int]) -> None:
    """Raise ModelError unless every subset can be scored. `widths` has the column count of each unlocked candidate."""
    remedy = 'Give fewer candidates, lock some, or use the method "forward" or "lasso".'
    if len(widths) > MAX_SUBSET_CANDIDATES:
        raise ModelError(
            f"Best subset takes up to {MAX_SUBSET_CANDIDATES} candidates that are not locked, "
            f"and there are {len(widths):,}. {remedy}"
        )
    multiplication_count, cell_count = estimate_subset_cost(sorted(widths, reverse=True))
    if multiplication_count > _MAX_SUBSET_MULTIPLICATIONS or cell_count > _MAX_SUBSET_CELLS:
        raise ModelError(
            f"These {len(widths)} candidates have {sum(widths):,} coefficients, which is too many to try every subset. "
            f"{remedy}"
        )


def _find_first_minimum(scores: Vector) -> int:
    return int(np.argmax(scores <= scores.min() + _TIE_TOLERANCE))


def _order_by_lasso(problem: Problem, state: SweptGram) -> list[int]:
    """Return the candidates by the penalty at which a first column enters. The locked terms in `state` have none."""
    is_free = ~state.is_included
    residuals = state.matrix[:-1] * np.append(is_free, True) * is_free[:, None]
    covariances = residuals[:, -1] * math.sqrt(problem.gram.response_variance)
    gram = replace(problem.gram, correlations=residuals[:, :-1], covariances=covariances)
    magnitudes = np.abs(compute_lasso_path(gram, list_lasso_penalties(gram)))
    entries = {}
    for index, group in enumerate(problem.groups):
        if len(steps := np.flatnonzero(largest := magnitudes[:, group].max(axis=1))):
            entries[index] = steps[0], -largest[steps[0]]
    return sorted(entries, key=entries.__getitem__)


def _include_parts(problem: Problem, order: Sequence[int]) -> Iterator[int]:
    """Yield each candidate of `order` after its parts, of which main effects come first."""
    for index in order:
        yield from sorted(np.flatnonzero(problem.requires[index]).tolist(), key=lambda i: problem.requires[i].sum())
        yield index
