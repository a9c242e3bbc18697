"""Cronbach's alpha of the items that a formula averages or adds."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from linreg_core.arrays import Matrix, divide_or_nan
from linreg_core.computed.evaluation import evaluate_tree
from linreg_core.computed.parser import Call, Reference, list_references, parse_formula
from linreg_core.data.series import format_level

_MIN_ROW_COUNT = 3
_VARIANCE_TOLERANCE = 1e-12  # of a total's variance, relative to the sum of the items' variances


@dataclass(frozen=True)
class ScaleItem:
    """One argument of `mean` or `sum`.

    Attributes:
        formula: The argument as it is written.
        rest_correlation: Pearson's r with the sum of the other items.
        reversed_formula: The item reflected within the range of all items, such as "7 - [A1]".
    """

    formula: str
    rest_correlation: float
    reversed_formula: str


@dataclass(frozen=True)
class Reliability:
    """Of the `row_count` rows that have every item. `alpha` is NaN if they are under 3, or their total is constant."""

    alpha: float
    row_count: int
    items: tuple[ScaleItem, ...]

    @property
    def negative_items(self) -> list[ScaleItem]:
        """Those that correlate negatively with the rest, the most negative first."""
        return sorted(
            (item for item in self.items if item.rest_correlation < 0), key=lambda item: item.rest_correlation
        )


def compute_reliability(frame: pd.DataFrame, formula: str) -> Reliability | None:
    """Return k / (k - 1) * (1 - Σ item variances / total's variance) for the k items of `formula`.

    The result is None unless `formula` is a `mean` or `sum` whose every item reads a column.
    """
    root = parse_formula(formula)
    if not (isinstance(root, Call) and root.operation in ("mean", "sum") and all(map(list_references, root.arguments))):
        return None
    scores = np.array([evaluate_tree(item, frame).to_numbers() for item in root.arguments])
    scores = scores[:, ~np.isnan(scores).any(axis=0)]
    if (row_count := scores.shape[1]) < _MIN_ROW_COUNT:
        return Reliability(math.nan, row_count, ())
    range_sum = format_level(float(f"{float(scores.min()) + float(scores.max()):.12g}"))
    alpha, correlations = _compute_alpha(scores)
    items = []
    for node, correlation in zip(root.arguments, correlations, strict=True):
        operand = str(node.span) if isinstance(node, Reference) else f"({node.span})"
        items.append(ScaleItem(str(node.span), correlation, f"{range_sum} - {operand}"))
    return Reliability(alpha, row_count, tuple(items))


def _compute_alpha(scores: Matrix) -> tuple[float, list[float]]:
    """Return alpha and each item's correlation with the sum of the others. `scores` has shape (k, n)."""
    scaled = scores / (np.abs(scores).max() or 1)
    covariances = np.cov(scaled - scaled[:, :1])  # the shift makes a constant item's variance exactly 0
    variances, total_variance = covariances.diagonal(), covariances.sum()
    min_variance = _VARIANCE_TOLERANCE * variances.sum()
    rest_covariances = covariances.sum(axis=1) - variances
    rest_variances = total_variance - 2 * rest_covariances - variances
    rest_variances[rest_variances <= min_variance] = 0
    correlations = divide_or_nan(rest_covariances, np.sqrt(variances * rest_variances))
    if total_variance <= min_variance:
        return math.nan, correlations.tolist()
    return float(len(scores) / (len(scores) - 1) * (1 - variances.sum() / total_variance)), correlations.tolist()
