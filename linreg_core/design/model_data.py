"""A model's data, ready for an estimator. Rows in memory and streamed rows are both built by `learn_model_data`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from linreg_core.arrays import Indices, Selector, Values
from linreg_core.data.attributes import get_schema
from linreg_core.data.series import CodedColumn
from linreg_core.design.design_info import DesignInfo
from linreg_core.design.imputation import Imputer
from linreg_core.design.model_frame import ModelFrame
from linreg_core.design.rows import RowSelection, check_row_count, find_usable_rows, split_rows
from linreg_core.inference.sandwich import Clustering, RowKeys
from linreg_core.linalg.design_matrix import DesignMatrix, sample_rows
from linreg_core.linalg.within_design import WithinDesign, absorb_factors
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note
from linreg_core.terms.base import Variable

_MIN_UNSCANNED_ROWS = 5_000


@dataclass(frozen=True, eq=False)
class ModelData:
    """`columns` has, by name, the numbers, days or level codes of every row of `model_frame`, after any imputation.

    `source_notes` are those on the files. If `has_rows` is false, `model_frame` is only a sample of the rows.
    """

    model_frame: ModelFrame
    rows: RowSelection
    design_info: DesignInfo
    columns: Mapping[str, Values]
    design: DesignMatrix
    source_notes: Sequence[Note] = ()

    has_rows: ClassVar[bool] = True

    @cached_property
    def scored_indices(self) -> Indices:
        """The test rows, without those that have a level which no training row has."""
        is_known = [self.columns[name][self.rows.test] >= 0 for name in self.design_info.categories]
        if isinstance(design := self.design, WithinDesign):
            absorption = design.absorption
            is_known.append(absorption.mark_estimable([codes[self.rows.test] for codes in absorption.codes]))
        return self.rows.test[np.all(is_known, axis=0)] if is_known else self.rows.test

    def is_constant(self, column: str) -> bool:
        return not np.ptp(self.columns[column][self.rows.training].astype(np.float64, copy=False))

    def with_sorted_columns(self) -> Self:
        """Return the same data, with each category's design columns in sorted order and not in calendar order."""
        design_info = self.design_info.with_sorted_columns()
        terms = design_info.build_design(self.model_frame, self.columns, self.design.rows).terms
        return replace(self, design_info=design_info, design=self.design.rebuild(terms=terms))

    def get_row_keys(self, training: Selector) -> RowKeys:
        """Return the times and the clusters. Only a cluster with a row in `training` is numbered."""
        model_frame = self.model_frame
        if not model_frame.cluster_columns:
            return RowKeys(model_frame.times)
        clusterings = [_number_clusters(column, training) for column in model_frame.cluster_columns.values()]
        if len(clusterings) > 1:
            first, second = (column.codes for column in model_frame.cluster_columns.values())
            codes = np.zeros(len(first), dtype=np.intp)
            codes[training], pairs = pd.factorize(first[training] * (second.max() + 1) + second[training])
            clusterings.append(Clustering(codes, len(pairs)))
        nested = model_frame.find_nested_factors(training)
        # fixest looks for nested factors among the others only if some cluster column is not absorbed itself.
        is_all_absorbed = model_frame.cluster_columns.keys() <= model_frame.absorbed.keys()
        uncounted = model_frame.cluster_columns if is_all_absorbed else nested
        nested_factors = [index for index, name in enumerate(model_frame.absorbed) if name in uncounted]
        return RowKeys(model_frame.times, clusterings, self.list_cluster_columns(), nested_factors)

    @cached_property
    def cluster_effects(self) -> list[str]:
        """The categories whose levels each lie within one cluster."""
        return self.model_frame.find_cluster_effects(self.rows.training)

    def list_cluster_columns(self) -> list[int]:
        """Return the design columns that span the clusters' own intercepts and slopes."""
        info = self.design_info
        outer_terms = [set(info.terms[index]) for index in info.find_terms(*self.cluster_effects)]
        columns = [0] if outer_terms and info.has_intercept else []
        for term, span in zip(info.terms, info.term_slices, strict=True):
            if any(outer.issuperset(term) for outer in outer_terms):
                columns += range(span.start, span.stop)
        return columns

    def iterate_notes(self) -> Iterator[Note]:
        yield from (*self.source_notes, *self.rows.notes)
        if unseen_count := len(self.rows.test) - len(self.scored_indices):
            yield create_note("unseen_levels", count=unseen_count)
        frame = self.model_frame.frame
        for name in self.model_frame.numbers:
            if isinstance(frame[name].dtype, pd.CategoricalDtype) and (schema := get_schema(frame).columns.get(name)):
                levels = frame[name].cat.remove_unused_categories().cat.categories[[0, -1]]
                yield create_note(
                    "coded_column", name=name, extremes=[(schema.code_by_level[level], level) for level in levels]
                )


def learn_model_data(
    model_frame: ModelFrame, rows: RowSelection, summarize: Callable[[Variable], Sequence[Any]] | None = None
) -> ModelData:
    """Learn the medians and the encoders from the training rows alone.

    `summarize` returns a variable's summaries of streamed parts.
    """
    spec = model_frame.spec

    def summarize_in_memory(variable: Variable) -> Sequence[Any]:
        training = (
            imputer.select_present_rows(variable.column)
            if imputer and not variable.learns_from_imputed
            else rows.training
        )
        return [variable.summarize_rows(filled.get_column(variable), training)]

    if not rows.count:
        check_row_count(rows, spec.intercept + len(spec.x), spec)
    imputer = Imputer(model_frame, rows.training, rows.count) if model_frame.imputed_columns else None
    filled = imputer.fill_model_frame() if imputer else model_frame
    summarize = summarize or summarize_in_memory
    encoders = [item.learn_encoder(summarize(item) if item.needs_summary else ()) for item in model_frame.variables]
    design_info = DesignInfo(spec.intercept, encoders, model_frame.terms, model_frame.answers, imputer)
    check_row_count(rows, design_info.coefficient_count, spec)
    columns = design_info.encode_columns(filled)
    design = design_info.build_design(model_frame, columns, rows.training)
    if factors := model_frame.absorbed.values():
        design = absorb_factors(design, [item.codes for item in factors], [len(item.levels) for item in factors])
    return ModelData(model_frame, rows, design_info, columns, design)


def select_model_data(model_frame: ModelFrame) -> ModelData:
    """Select the rows that the model's spec asks for, and learn from them.

    The solver needs the Gram matrix anyway, and that is finite only if no value is missing. So where nothing else can
    drop a row, it replaces the scan for missing values.
    """
    if _can_skip_scan(model_frame):
        data = learn_model_data(model_frame, RowSelection.from_count(model_frame.row_count))
        if np.isfinite(data.design.gram).all():
            return data
    return learn_model_data(model_frame, split_rows(model_frame, *find_usable_rows(model_frame)))


def _number_clusters(clusters: CodedColumn, training: Selector) -> Clustering:
    is_present = np.bincount(clusters.codes[training], minlength=len(clusters.levels)) > 0
    codes = clusters.codes if is_present.all() else (np.cumsum(is_present) - 1)[clusters.codes]
    return Clustering(codes, int(is_present.sum()))


def _can_skip_scan(model_frame: ModelFrame) -> bool:
    """Return whether there are many rows, only a missing number could drop one, and a sample of them has none."""
    spec = model_frame.spec
    if model_frame.row_count < _MIN_UNSCANNED_ROWS or spec.filters or spec.holdout or spec.exclude or spec.transform:
        return False
    if model_frame.masked_rows or spec.weights is not None or spec.cluster is not None or spec.time is not None:
        return False
    if spec.absorb or any(variable.needs_summary or variable.transform_name for variable in model_frame.variables):
        return False
    sample = sample_rows(slice(None), model_frame.row_count)
    return bool(np.isfinite(np.concatenate([values[sample] for values in model_frame.numbers.values()])).all())
