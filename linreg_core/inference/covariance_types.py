"""One class a kind of standard errors. The small-sample factors are those of R's sandwich package.

A type states its formula on `Scores`, so the same code serves a fit in memory, a streamed one and the simulator.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import ClassVar

import numpy as np

from linreg_core.arrays import Values
from linreg_core.errors import ModelError
from linreg_core.formatting import format_count, quote_items, quote_text


class Scores(ABC):
    """Each row's score: its row of the orthonormal design Q, times its residual.

    Every sum is of outer products, and is returned in the coordinates of Q.

    cluster_counts: one for each cluster column, and with two columns a third for their intersection.
    absorbed_df: the degrees of freedom of any absorbed effects, or None.
    nested_df: the part of those that lies within clusters.
    """

    row_count: int
    rank: int
    cluster_counts: Sequence[int] = ()
    absorbed_df: int | None = None
    nested_df: int = 0

    @property
    def df_resid(self) -> int:
        return self.row_count - self.rank - (self.absorbed_df or 0)

    @property
    @abstractmethod
    def residual_squares(self) -> Values:
        """The residual sum of squares."""

    @abstractmethod
    def sum_rows(self, scale_by_leverage: Callable[[Values], Values] | None = None) -> Values:
        """Sum over rows. `scale_by_leverage` maps leverage to a factor for the score, undefined at leverage 1."""

    @abstractmethod
    def sum_series(self, transform: Callable[[Iterator[Values]], Iterator[Values]]) -> Values:
        """Sum over what `transform` makes of the scores in time order. Rows are on the last axis of each array."""

    def sum_clusters(self, index: int) -> Values:
        """Sum over the total score of each cluster. `index` is one into `cluster_counts`."""
        raise NotImplementedError


@dataclass(frozen=True)
class CovarianceType:
    """Classical errors, and the base of the others. The fields are those of the `Spec`.

    needs_row_order: the rows must be in memory, and have a time if the model names a time column.
    """

    clusters: tuple[str, ...] = ()
    lags: int | None = None
    time: str | None = None

    is_robust: ClassVar[bool] = False
    needs_row_order: ClassVar[bool] = False

    @property
    def label(self) -> str:
        """A short name for a table."""
        return "classical"

    def check_scores(self, scores: Scores) -> None:
        """Raise ModelError if the rows cannot support this type."""

    def describe_errors(self, scores: Scores) -> str:
        """Return the end of the sentence "The standard errors are ..."."""
        return self.label

    def count_df(self, scores: Scores) -> int:
        """Return the degrees of freedom of t and F tests."""
        return scores.df_resid

    def compute_variance(self, scores: Scores) -> Values:
        """Return the covariance of Q'y. For classical errors it is a multiple of the identity, returned as a scalar."""
        return scores.residual_squares / scores.df_resid


class HC1(CovarianceType):
    is_robust = True

    @property
    def label(self) -> str:
        return "HC1"

    def describe_errors(self, scores: Scores) -> str:
        return f"{self.label}, robust to unequal variance"

    def compute_variance(self, scores: Scores) -> Values:
        return scores.sum_rows() * _compute_df_factor(scores)


class HC3(HC1):
    @property
    def label(self) -> str:
        return "HC3"

    def compute_variance(self, scores: Scores) -> Values:
        return scores.sum_rows(lambda leverage: 1 / (1 - leverage))


class NeweyWest(CovarianceType):
    is_robust = True
    needs_row_order = True

    @property
    def label(self) -> str:
        lags = "" if self.lags is None else f", {format_count(self.lags, 'lag')}"
        return f"Newey–West{lags}" + ("" if self.time is None else f", in the order of {self.time}")

    def count_lags(self, row_count: int) -> int:
        return compute_default_lags(row_count) if self.lags is None else self.lags

    def check_scores(self, scores: Scores) -> None:
        if self.lags is not None and self.lags >= scores.row_count:
            lags, rows = format_count(self.lags, "lag"), format_count(scores.row_count, "row")
            raise ModelError(f"{lags} need more than {rows}. Choose fewer.")

    def describe_errors(self, scores: Scores) -> str:
        order = "the rows" if self.time is None else quote_text(self.time)
        return f"Newey–West with {format_count(self.count_lags(scores.row_count), 'lag')}, in the order of {order}"

    def compute_variance(self, scores: Scores) -> Values:
        """Squaring the sum over every window of lags + 1 rows gives Bartlett's weights."""
        window = self.count_lags(scores.row_count) + 1

        def sum_windows(blocks: Iterator[Values]) -> Iterator[Values]:
            first = next(blocks)
            previous = padding = np.zeros((*first.shape[:-1], window))
            for block in chain([first], blocks, [padding[..., 1:]]):
                joined = np.concatenate([previous, block], axis=-1)
                running_sums = np.cumsum(joined, axis=-1)
                previous = joined[..., -window:]
                yield running_sums[..., window:] - running_sums[..., :-window]

        return np.asarray(scores.sum_series(sum_windows) / window * _compute_df_factor(scores))


class Clustered(CovarianceType):
    """CR1 errors, by one column or two. With absorbed effects, the small-sample factors are those of fixest."""

    is_robust = True

    @property
    def label(self) -> str:
        return f"clustered by {' and '.join(map(str, self.clusters))}"

    def check_scores(self, scores: Scores) -> None:
        for name, count in zip(self.clusters, scores.cluster_counts, strict=False):
            if count < 2:
                raise ModelError(f"{quote_text(name)} has one value in the rows used, and clustering needs several.")

    def describe_errors(self, scores: Scores) -> str:
        counts = " and ".join(f"{count:,}" for count in scores.cluster_counts[:2])
        return f"clustered by {quote_items(self.clusters)} (CR1, {counts} clusters)"

    def count_df(self, scores: Scores) -> int:
        return min(scores.cluster_counts) - 1 if scores.df_resid else 0

    def compute_variance(self, scores: Scores) -> Values:
        """With two columns, it is the sum of their variances less that of their intersection."""
        counts = scores.cluster_counts
        if scores.absorbed_df is not None:
            counts = [min(counts)] * len(counts)
        total = sum(
            scores.sum_clusters(index) * (sign * count) / (count - 1)
            for index, (count, sign) in enumerate(zip(counts, (1, 1, -1), strict=False))
        )
        return np.asarray(total * (scores.row_count - 1) / (scores.df_resid + scores.nested_df))


# By the value of the keyword `errors`. The keyword `cluster` selects `Clustered`.
COVARIANCE_TYPES: Mapping[str, type[CovarianceType]] = {
    "classical": CovarianceType,
    "HC1": HC1,
    "HC3": HC3,
    "HAC": NeweyWest,
}


def compute_default_lags(row_count: int) -> int:
    return math.floor(4 * math.pow(row_count / 100, 2 / 9))


def _compute_df_factor(scores: Scores) -> float:
    return scores.row_count / scores.df_resid
