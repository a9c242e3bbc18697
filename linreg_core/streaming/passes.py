"""The design matrix, data and fit of rows that stay in their files. Every sum over rows is a pass over the parts."""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce

import numpy as np
import pandas as pd

from linreg_core.arrays import Selector, Vector
from linreg_core.design.design_info import DesignInfo
from linreg_core.design.model_data import ModelData
from linreg_core.inference.sandwich import Clustering, RowKeys
from linreg_core.inference.tables import ResidualSums
from linreg_core.linalg.basis import TermColumns
from linreg_core.linalg.block import Block
from linreg_core.linalg.design_matrix import DesignMatrix
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note
from linreg_core.results.fit import Fit
from linreg_core.spec.spec import Spec
from linreg_core.streaming.runners import Runner
from linreg_core.streaming.scan import PlannedChunk, iterate_frames, select_rows


@dataclass(frozen=True)
class PartReader:
    """Turns a part into designs in memory. `clusters` has every cluster of all parts."""

    spec: Spec
    design_info: DesignInfo
    clusters: pd.Index | None

    def iterate_designs(self, part: PlannedChunk, terms: tuple[TermColumns, ...]) -> Iterator[DesignMatrix]:
        for frame in iterate_frames(part, self.spec):
            model_frame, rows, counts = select_rows(frame, self.spec)
            if not counts.usable_count:
                continue
            design = self.design_info.build_design(
                model_frame, self.design_info.encode_columns(model_frame), rows, terms
            )
            if self.clusters is not None and (coded := model_frame.clusters):
                design = replace(design, cluster_codes=self.clusters.get_indexer(coded.levels)[coded.codes])
            yield design

    def reduce_part[Result](
        self,
        terms: tuple[TermColumns, ...],
        compute: Callable[[DesignMatrix], Result],
        merge: Callable[[Result, Result], Result],
        part: PlannedChunk,
    ) -> list[Result]:
        """Return the part's result, or no result if it has no usable row. This runs locally or on a worker."""
        results: list[Result] = []
        with np.errstate(over="ignore", invalid="ignore"):
            for design in self.iterate_designs(part, terms):
                results = [reduce(merge, [*results, compute(design)])]
        return results


@dataclass(frozen=True, kw_only=True)
class StreamedDesign(DesignMatrix):
    """Its own `values` are those of a sample of the rows."""

    streamed_row_count: int
    streamed_weight: float
    reader: PartReader
    parts: Sequence[PlannedChunk]
    runner: Runner

    @cached_property
    def row_count(self) -> int:
        return self.streamed_row_count

    @cached_property
    def total_weight(self) -> float:
        return self.streamed_weight

    def sample_block(self) -> Block:
        return DesignMatrix(self.has_intercept, self.terms, self.values, self.rows, self.sqrt_weights).sample_block()

    def reduce_parts[Result](
        self, compute: Callable[[DesignMatrix], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        results = self.runner.map(partial(self.reader.reduce_part, self.terms, compute, merge), self.parts)
        return reduce(merge, (result for part_results in results for result in part_results))


@dataclass(frozen=True, eq=False, kw_only=True)
class StreamedData(ModelData):
    constant_columns: frozenset[str]
    cluster_count: int
    part_count: int

    has_rows = False

    def is_constant(self, column: str) -> bool:
        return column in self.constant_columns

    def get_row_keys(self, training: Selector) -> RowKeys:
        return RowKeys(
            None,
            [Clustering(None, self.cluster_count)] if self.model_frame.clusters else [],
            self.list_cluster_columns(),
        )

    @cached_property
    def cluster_effects(self) -> list[str]:
        """Only the cluster column itself, since a sample of the rows cannot show that another is nested in it."""
        return [name for name in self.design_info.categories if name == self.model_frame.spec.cluster]

    def iterate_notes(self) -> Iterator[Note]:
        yield from super().iterate_notes()
        yield create_note("streamed", part_count=self.part_count)


class StreamedFit(Fit):
    """A `Fit` without rows. It has `terms`, `covariance_matrix`, `summary`, `anova` and `notes`."""

    def _repr_html_(self) -> None:  # type: ignore[override]
        """A notebook shows the plain `repr`, since the formatted display includes the checks."""

    def _sum_residuals(self) -> ResidualSums:
        design, scale = self._solution.design, self._solution.response_scale
        multipliers = self._solution.multipliers.high if self.has_residuals else np.zeros(design.column_count)

        def sum_part(part: DesignMatrix) -> Vector:
            residuals = replace(part, sqrt_weights=None).map_rows(lambda block: block.multiply_vector(multipliers))
            log_sum = 0 if part.sqrt_weights is None else np.log(part.sqrt_weights[part.rows]).sum()
            return np.array([np.abs(residuals).sum(), np.square(residuals).sum(), log_sum])

        absolute_sum, square_sum, log_sum = design.reduce_parts(sum_part, operator.add)
        return ResidualSums(
            scale * absolute_sum / self.row_count, scale * math.sqrt(square_sum / self.row_count), log_sum
        )
