"""The absorbed effects of a fit: their values, their notes, and their part in a prediction."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from linreg_core.arrays import Indices, Mask, Matrix, Values, Vector
from linreg_core.data.series import CodedColumn, format_level, is_numeric
from linreg_core.design.design_info import DesignInfo
from linreg_core.inference.covariance import Covariance
from linreg_core.linalg.absorption import MAX_EXACT_LEVELS
from linreg_core.linalg.least_squares import Solution
from linreg_core.linalg.within_design import WithinDesign
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note


class FixedEffects:
    """`factors` has the absorbed columns by name, and `solution` is on their `WithinDesign`."""

    def __init__(self, factors: Mapping[str, CodedColumn], solution: Solution) -> None:
        assert isinstance(solution.design, WithinDesign)
        self._factors, self._solution, self._design = factors, solution, solution.design
        self._absorption = solution.design.absorption

    @property
    def level_counts(self) -> dict[str, int]:
        """The number of levels in the training rows, by column."""
        return dict(zip(self._factors, self._absorption.level_counts, strict=True))

    @property
    def is_absorbed(self) -> Mask:
        """Shape (p,), marks the coefficients whose column has no variation that the effects leave."""
        return np.append(False, self._design.is_absorbed[:-1])

    def mark_absorbed_differences(self, contrasts: Matrix) -> Mask:
        """Mark the differences of rows z, shape (k, p), that involve a column which the effects absorb."""
        scales = self._design.total_norms[:-1] / self._absorption.total_weight**0.5
        return np.asarray(((np.abs(contrasts[:, 1:]) > 1e-9 * scales) & self.is_absorbed[1:]).any(axis=1))

    def build_tables(self) -> dict[str, pd.Series[float]]:
        """Return each column's effects by level. The first has the constant, and the others a weighted mean of 0."""
        solution, tables = self._solution, dict[str, "pd.Series[float]"]()
        constant = float(self._design.to_original_units(solution.raw_coefficients)[0])
        for (name, factor), effects, weights in zip(
            self._factors.items(), self._design.effects, self._absorption.level_weights, strict=True
        ):
            values = -solution.multipliers.high[1:] @ effects * solution.response_scale + (0 if tables else constant)
            tables[name] = pd.Series(values, factor.levels.rename(name), name="effect")[weights > 0].sort_index()
        return tables

    def match_levels(self, name: str, levels: pd.Index) -> Indices:
        """Return the code of each of `levels` in the column `name`, or -1 if no training row has it."""
        weights = self._absorption.level_weights[list(self._factors).index(name)]
        seen = np.flatnonzero(weights)
        known = self._factors[name].levels[seen]
        if not (is_numeric(known.to_series()) and is_numeric(levels.to_series()) and known.dtype == levels.dtype):
            known, levels = (pd.Index([format_level(level) for level in index]) for index in (known, levels))
        is_first = ~known.duplicated()
        return np.append(seen[is_first], -1)[known[is_first].get_indexer(levels)]

    def mark_estimable(self, codes: Sequence[Indices]) -> Mask:
        return self._absorption.mark_estimable(codes)

    def predict_levels(
        self, values: Sequence[Values], codes: Sequence[Indices], covariance: Covariance
    ) -> tuple[Vector, Vector]:
        """Return the mean and its standard error at `values` of the variables and `codes` of the absorbed columns.

        The error includes the classical variance of the effects. Both are NaN for a combination that is not estimable.
        """
        solution, is_estimable = self._solution, self.mark_estimable(codes)
        design = self._design.at_levels(values, codes)
        variances = np.full(len(is_estimable), np.nan)
        if is_estimable.any():
            variances[is_estimable] = self._absorption.compute_variances([item[is_estimable] for item in codes])
        excess = np.maximum(variances - 1 / self._absorption.total_weight, 0)
        errors = np.hypot(covariance.compute_row_errors(solution.factorization, design), covariance.sigma * excess**0.5)
        return np.where(is_estimable, solution.compute_means(design), np.nan), errors * solution.response_scale

    def iterate_notes(self, info: DesignInfo) -> Iterator[Note]:
        yield create_note("absorbed", level_counts=self.level_counts)
        terms_by_factor = dict[str | None, list[str]]()
        for index, (label, span) in enumerate(zip(info.term_labels, info.term_slices, strict=True)):
            if len(columns := span.start + np.flatnonzero(self.is_absorbed[span])):
                is_whole = len(columns) == span.stop - span.start
                names = [label] if is_whole else [info.coefficient_names[column] for column in columns]
                terms_by_factor.setdefault(self._find_absorbing_factor(index, columns), []).extend(names)
        for offset, name in enumerate(info.indicator_names):
            if self.is_absorbed[column := info.indicator_indices[info.indicator_columns[offset]]]:
                factor = self._find_absorbing_factor(len(info.terms) + offset, np.array([column]))
                terms_by_factor.setdefault(factor, []).append(name)
        for factor, terms in terms_by_factor.items():
            factors = list(self._factors) if factor is None else [factor]
            yield create_note("absorbed_terms", terms=terms, names=factors, is_joint=factor is None)
        if not self._absorption.has_exact_variances:
            yield create_note("approximate_leverage", limit=MAX_EXACT_LEVELS)

    def _find_absorbing_factor(self, term: int, columns: Indices) -> str | None:
        """Return a factor within whose levels the `columns` of `term` are constant, or None if it takes several."""
        if len(self._factors) == 1:
            return next(iter(self._factors))
        design = self._design
        alone = replace(design.to_pooled(), terms=(design.terms[term], design.terms[-1]), sqrt_weights=None)
        mixture = np.zeros(alone.column_count)
        mixture[1 + columns - design.slices[term].start] = np.random.default_rng(0).uniform(1, 2, len(columns))
        values = alone.map_rows(lambda block: block.multiply_vector(mixture))
        for (name, factor), codes in zip(self._factors.items(), self._absorption.training_codes, strict=True):
            value_by_level = np.zeros(len(factor.levels))
            value_by_level[codes] = values
            if np.abs(value_by_level[codes] - values).max() <= 1e-9 * np.ptp(values):
                return name
        return None
