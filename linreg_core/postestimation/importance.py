"""Each predictor's Shapley share of R²: what it adds, averaged over every order in which predictors could enter.

An interaction enters with the last of its columns. Everything follows from the Gram matrix, with no pass over the rows.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np
import pandas as pd
from scipy import linalg, special

from linreg_core.arrays import Indices, Matrix, Vector
from linreg_core.errors import ModelError
from linreg_core.estimators.base import Capability
from linreg_core.results.fit import Fit
from linreg_core.spec.holdout import check_seed

MAX_EXACT_PREDICTORS = 15
SPREAD_QUANTILES = (0.05, 0.95)

_MIN_RESAMPLES, _MAX_RESAMPLES = 20, 10_000
_MAX_EXACT_OPERATIONS = 2e10
_MAX_EXACT_CELLS = 20_000_000
_SAMPLING_OPERATIONS = 2e9
_ORDER_COUNT_RANGE = (8, 2_000)
_BATCH_CELLS = 4_000_000
_RIDGE = 1e-11  # on the unit diagonal, so that a column which the earlier ones determine adds nothing


@dataclass(frozen=True)
class _TermBlock:
    """A term's columns in the Gram matrix, and the indices of the predictors that it needs."""

    columns: Indices
    predictors: tuple[int, ...]


def compute_importance(
    fit: Fit, seed: int = 0, resamples: int = 0, progress: Callable[[float], object] | None = None
) -> pd.DataFrame:
    """Return term and importance, one row a predictor. The importances add up to R², or to the within R².

    They are exact for up to 15 predictors, unless many have many levels. Otherwise `seed` samples the orders.
    With `resamples`, low and high are the 5th and 95th percentiles in a Bayesian bootstrap of the rows or clusters.
    `progress` is called with the fraction done.
    """
    if not isinstance(fit, Fit):
        raise ModelError(f"compute_importance takes the result of fit, not {type(fit).__name__}.")
    if not fit.has_capability(Capability.PROJECTION):
        raise ModelError("Importance is a share of the R² of least squares. Fit the model by least squares for it.")
    check_seed(seed)
    if not (isinstance(resamples, Integral) and (resamples == 0 or _MIN_RESAMPLES <= resamples <= _MAX_RESAMPLES)):
        raise ModelError(f"resamples is 0, or from {_MIN_RESAMPLES} to {_MAX_RESAMPLES:,}, not {resamples!r}.")
    info, labels = fit.design_info, []
    for name in fit.spec.predictors:
        encoder, *others = info.get_encoders(name)
        labels.append(name if others else str(encoder.variable))
    table = pd.DataFrame({"term": labels, "importance": compute_shares(fit, seed) * fit.summary.predictors_r2})
    if resamples:
        samples = list(_iterate_resampled_shares(fit, seed, resamples, progress or (lambda _: None)))
        table["low"], table["high"] = np.quantile(samples, SPREAD_QUANTILES, axis=0)
    return table


def compute_shares(fit: Fit, seed: int = 0) -> Vector:
    """Return each predictor's fraction of the least-squares model sum of squares, or zeros if that is zero."""
    gram, blocks = _build_gram(fit)
    predictor_count = len(fit.spec.predictors)
    order = _order_by_size(blocks, predictor_count)
    if predictor_count <= MAX_EXACT_PREDICTORS and _is_enumerable(blocks, order):
        shares = _enumerate_subsets(gram, blocks, order)
    else:
        shares = _sample_orders(gram, blocks, predictor_count, seed)
    shares = np.maximum(shares, 0)
    return np.asarray(shares / (shares.sum() or 1))


def _iterate_resampled_shares(fit: Fit, seed: int, count: int, progress: Callable[[float], object]) -> Iterator[Vector]:
    """Each row or cluster gets an exponential weight. Unlike drawing rows, that never loses a rare level."""
    rng = np.random.default_rng(seed)
    units = fit.clusters.codes if fit.clusters else np.arange(len(fit.frame))
    for index in range(count):
        progress(index / count)
        resampled = fit.reweight_rows(rng.exponential(size=units.max() + 1)[units])
        yield compute_shares(resampled, seed) * resampled.summary.predictors_r2


def _build_gram(fit: Fit) -> tuple[Matrix, list[_TermBlock]]:
    """Return the Gram matrix of an orthonormal basis of each term, and last of the fitted values, scaled to norm 1."""
    info, coordinates = fit.design_info, fit.centered_coordinates
    norms = np.hypot.reduce(coordinates, axis=0, initial=0)
    coordinates = coordinates / np.where(norms > 0, norms, 1)
    index_by_name = {name: index for index, name in enumerate(fit.spec.predictors)}
    bases, blocks, start = [], [], 0
    for columns, names in zip(info.term_coefficients, info.term_columns, strict=True):
        basis = coordinates[:, columns]
        if basis.shape[1] > 1 and len(basis):
            basis = np.linalg.qr(basis).Q if fit.is_estimated[columns].all() else linalg.orth(basis, rcond=1e-10)
        bases.append(basis)
        blocks.append(
            _TermBlock(np.arange(start, start + basis.shape[1]), tuple(map(index_by_name.__getitem__, names)))
        )
        start += basis.shape[1]
    matrix = np.hstack([*bases, coordinates[:, -1:]])
    gram: Matrix = matrix.T @ matrix + _RIDGE * np.eye(start + 1)
    gram[-1, -1] += 1  # keeps the matrix positive definite, and changes no gain
    return gram, blocks


def _order_by_size(blocks: Sequence[_TermBlock], predictor_count: int) -> list[int]:
    """Return the predictors with the most columns first, so that the many last subsets have small matrices."""
    sizes = np.zeros(predictor_count)
    for block in blocks:
        sizes[list(block.predictors)] += len(block.columns)
    return list(map(int, np.argsort(-sizes, kind="stable")))


def _group_by_step(blocks: Sequence[_TermBlock], order: Sequence[int]) -> list[list[_TermBlock]]:
    """Return, for each predictor in `order`, the terms that it completes."""
    steps: list[list[_TermBlock]] = [[] for _ in order]
    for block in blocks:
        steps[max(map(order.index, block.predictors))].append(block)
    return steps


def _is_enumerable(blocks: Sequence[_TermBlock], order: Sequence[int]) -> bool:
    sizes = np.array([sum(len(block.columns) for block in step) for step in _group_by_step(blocks, order)], float)
    cells = 2.0 ** np.arange(len(order)) * np.square(np.cumsum(sizes[::-1])[::-1] + 1)
    return bool(cells.max() <= _MAX_EXACT_CELLS and cells @ sizes <= _MAX_EXACT_OPERATIONS)


def _enumerate_subsets(gram: Matrix, blocks: Sequence[_TermBlock], order: Sequence[int]) -> Vector:
    """Return the exact Shapley values. Bit k of a subset's index says whether it has the predictor `order[k]`."""
    steps = _group_by_step(blocks, order)
    columns = np.concatenate([*(block.columns for step in steps for block in step), [len(gram) - 1]])
    remainders = gram[np.ix_(columns, columns)][None]  # for each subset, the Schur complement of its columns
    for bit, step in enumerate(steps):
        subsets, extended = np.arange(2**bit) | 1 << bit, remainders
        for block in step:
            size, required = len(block.columns), sum(1 << order.index(index) for index in set(block.predictors))
            solved = np.linalg.solve(extended[:, :size, :size], extended[:, :size, size:])
            solved[subsets & required != required] = 0
            extended = extended[:, size:, size:] - extended[:, size:, :size] @ solved
            remainders = remainders[:, size:, size:]
        remainders = np.concatenate([remainders, extended])
    explained, subsets, count = -remainders[:, 0, 0], np.arange(len(remainders)), len(order)
    weight_by_size = 1 / (count * special.comb(count - 1, np.arange(count)))
    shares = np.zeros(count)
    for bit, predictor in enumerate(order):
        without = subsets[subsets >> bit & 1 == 0]
        gains = explained[without | 1 << bit] - explained[without]
        shares[predictor] = weight_by_size[np.bitwise_count(without)] @ gains
    return shares


def _sample_orders(gram: Matrix, blocks: Sequence[_TermBlock], predictor_count: int, seed: int) -> Vector:
    """Return the total gain over random orders and their reverses. The last row of a Cholesky factor has the gains."""
    size = len(gram)
    order_count = int(np.clip(_SAMPLING_OPERATIONS / (size**3 / 3 + 300 * size**2), *_ORDER_COUNT_RANGE))
    ranks = np.random.default_rng(seed).random((order_count // 2, predictor_count))
    ranks = np.concatenate([ranks, 1 - ranks])
    owners = np.empty((len(ranks), size - 1), dtype=np.intp)  # the predictor with which each column enters
    for block in blocks:
        predictors = np.array(block.predictors)
        owners[:, block.columns] = predictors[ranks[:, predictors].argmax(axis=1)][:, None]
    orders = np.take_along_axis(ranks, owners, axis=1).argsort(axis=1, kind="stable")
    owners = np.take_along_axis(owners, orders, axis=1)
    orders = np.column_stack([orders, np.full(len(orders), size - 1)])
    gains = [
        np.square(np.linalg.cholesky(gram[batch[:, :, None], batch[:, None, :]])[:, -1, :-1])
        for batch in np.array_split(orders, min(len(orders), math.ceil(len(orders) * size**2 / _BATCH_CELLS)))
    ]
    return np.asarray(np.bincount(owners.ravel(), np.concatenate(gains).ravel(), predictor_count), dtype=np.float64)
