"""The results interface. Everything that needs another pass over the rows is computed on first use."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from linreg_core.arrays import (
    Indices,
    Mask,
    Matrix,
    Selector,
    Values,
    Vector,
    compute_root_mean_square,
    compute_row_norms,
    divide_or_nan,
)
from linreg_core.data.numbering import get_row_numbers
from linreg_core.data.series import CodedColumn, Frame
from linreg_core.design.design_info import DesignInfo
from linreg_core.design.fold_keys import find_fold_keys
from linreg_core.design.model_data import ModelData, learn_model_data
from linreg_core.design.rows import RowSelection
from linreg_core.display import NotebookDisplay
from linreg_core.errors import ModelError
from linreg_core.estimators.base import Capability, Estimator
from linreg_core.estimators.penalized import Penalization, PenalizedSolution
from linreg_core.inference import tables
from linreg_core.inference.covariance import Covariance, compute_critical_t
from linreg_core.inference.folds import FoldKeys
from linreg_core.inference.tables import JointTest, ResidualSums, Summary, compute_cooks_distance, studentize_residuals
from linreg_core.linalg.column_space import ColumnSpace
from linreg_core.linalg.least_squares import Solution, compute_fold_residuals, solve_least_squares
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note
from linreg_core.results.fixed_effects import FixedEffects
from linreg_core.results.linear_functions import LinearFunctions
from linreg_core.results.new_inputs import add_new_computed_columns, to_new_frame
from linreg_core.results.notes import (
    describe_conventions,
    describe_errors,
    describe_penalty,
    describe_residuals,
    describe_terms,
)
from linreg_core.results.prediction import Predictor, RowNotes
from linreg_core.results.preparation import describe_preparation
from linreg_core.results.standardization import has_products, standardize_variables
from linreg_core.spec.spec import Spec
from linreg_core.terms.numeric import invert_transform


@dataclass(frozen=True, eq=False, repr=False)
class Fit(NotebookDisplay):
    """A fitted model with p coefficients. Values are on the model's scale, such as log(price), and in its units.

    A per-row array has an entry for every row of the input, with NaN where the row has no such value.
    With absorbed effects, the first of the p coefficients is their average, which `terms` leaves out.
    """

    _data: ModelData
    _solution: Solution
    _covariance: Covariance
    _inherited_fold_keys: FoldKeys | None = None

    @classmethod
    def from_data(cls, data: ModelData, fold_keys: FoldKeys | None = None) -> Fit:
        """Run the spec's estimator. Every fit, in memory or streamed, is made here.

        A refit gives the `fold_keys` of its original, since its own data has no clusters or times.
        """
        spec = data.model_frame.spec
        solution = spec.estimator.tune_and_solve(data.design, lambda: fold_keys or find_fold_keys(data))
        # Of collinear columns the last is dropped. The display order of the levels must not decide which that is.
        if data.design_info.has_aliased_calendar_level(solution.factorization.is_kept):
            data = data.with_sorted_columns()
            solution = spec.estimator.solve_design(data.design)
        keys = data.get_row_keys(data.rows.training)
        return cls(data, solution, spec.estimator.estimate_covariance(solution, spec.covariance_type, keys), fold_keys)

    def __repr__(self) -> str:
        return f"<Fit of {self.spec.response!r} on {self.design_info.term_labels}, {self.row_count:,} rows>"

    # The model

    @property
    def spec(self) -> Spec:
        return self._data.model_frame.spec

    @property
    def design_info(self) -> DesignInfo:
        return self._data.design_info

    @property
    def term_slices(self) -> list[slice]:
        """The rows of `design_terms` for each entry of `spec.x`."""
        return self.design_info.term_slices

    @property
    def date_columns(self) -> frozenset[str]:
        return self._data.model_frame.date_columns

    @property
    def has_rows(self) -> bool:
        """False for a streamed fit, which raises ModelError for anything per row."""
        return self._data.has_rows

    @cached_property
    def is_linear_probability(self) -> bool:
        """Whether the untransformed response has the values 0 and 1, and no other, in the training rows."""
        if not self.has_rows or self.spec.transform:
            return False
        first_rows = slice(0, 100) if isinstance(self.rows.training, slice) else self.rows.training[:100]
        if not np.isin(self.observed[first_rows], (0, 1)).all():
            return False
        return np.array_equal(np.unique(self.observed[self.rows.training]), [0, 1])

    @property
    def cluster_effects(self) -> Sequence[str]:
        """The categories whose levels each lie within one cluster. Their coefficients have no standard errors."""
        return self._data.cluster_effects

    def has_capability(self, capability: Capability) -> bool:
        return capability in self.spec.estimator.capabilities

    @property
    def is_penalized(self) -> bool:
        """True for ridge and lasso, whose standard errors, tests and intervals are all NaN."""
        return self.spec.estimator.is_penalized

    @property
    def penalization(self) -> Penalization | None:
        return self._solution.penalization if isinstance(self._solution, PenalizedSolution) else None

    @property
    def penalty(self) -> float | None:
        """The given or tuned penalty of ridge or lasso."""
        return self.penalization.penalty if self.penalization else None

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        return (
            *self._data.iterate_notes(),
            *describe_preparation(self._data),
            *describe_terms(self._data, self._solution, self._effects),
            *describe_residuals(self._data, self._solution),
            *describe_errors(self._covariance, self.terms, self.summary, self._data, self._find_unit_leverage_rows),
            *describe_penalty(self.penalization),
            *describe_conventions(self._data, self._covariance),
            *([create_note("linear_probability", name=self.spec.y)] if self.is_linear_probability else []),
        )

    # Coefficients and tests

    @cached_property
    def terms(self) -> pd.DataFrame:
        """One row a coefficient: term, estimate, std_error, statistic, p_value, ci_low, ci_high."""
        return self.design_terms.iloc[1:].reset_index(drop=True) if self.spec.absorb else self.design_terms

    @cached_property
    def design_terms(self) -> pd.DataFrame:
        """`terms` with a row for each of the p coefficients, so that the indices of `design_info` apply to it."""
        names = self.design_info.coefficient_names
        return tables.build_coefficient_table(self._solution, self._covariance, names, self.spec.level)

    @property
    def coefficients(self) -> pd.Series[float]:
        """The estimates, by term."""
        return self.terms.set_index("term")["estimate"]

    @cached_property
    def covariance_matrix(self) -> pd.DataFrame:
        """The covariance of the estimates, by term, under the model's kind of standard errors."""
        errors, start = self.design_terms["std_error"].to_numpy(), int(bool(self.spec.absorb))
        matrix = tables.compute_covariance_matrix(self._solution, self._covariance, errors)
        return pd.DataFrame(matrix[start:, start:], self.coefficients.index, self.coefficients.index)

    @cached_property
    def fixed_effects(self) -> dict[str, pd.Series[float]]:
        """The effects of each absorbed column, by level. A fitted value is their sum plus that of the terms."""
        return self._effects.build_tables() if self._effects else {}

    @property
    def absorbed_level_counts(self) -> dict[str, int]:
        """The number of levels in the training rows, for each absorbed column."""
        return self._effects.level_counts if self._effects else {}

    @property
    def absorbed_df(self) -> int:
        """The degrees of freedom that absorbed effects take beyond `rank`."""
        return self._solution.design.absorbed_df

    @property
    def is_estimated(self) -> Mask:
        """Shape (p,), false for a coefficient that is dropped for collinearity."""
        return self._solution.factorization.is_kept[:-1]

    @property
    def is_absorbed(self) -> Mask:
        """Shape (p,), true for a coefficient whose column the absorbed effects determine."""
        return self._effects.is_absorbed if self._effects else np.zeros_like(self.is_estimated)

    @property
    def classical_errors(self) -> Vector:
        """Shape (p,), the standard errors if the model's were classical."""
        return self._solution.design.to_original_units(
            self._solution.factorization.unit_errors * self._covariance.sigma
        )

    @property
    def errors_description(self) -> str:
        return self._covariance.description

    @property
    def row_count(self) -> int:
        """The number of training rows."""
        return self._data.rows.count

    @property
    def rank(self) -> int:
        return self._solution.factorization.rank

    @property
    def df_resid(self) -> int:
        return self._solution.df_resid

    @property
    def critical_t(self) -> float:
        """The half-width of an interval, in standard errors."""
        return compute_critical_t(self._covariance.df, self.spec.level)

    @property
    def sigma(self) -> float:
        """The residual standard deviation of a row of weight 1."""
        return self._solution.response_scale * self._covariance.sigma

    @property
    def has_residuals(self) -> bool:
        """False if the fit is exact up to rounding."""
        return self._solution.residual_norm > 0

    @property
    def explained_norm(self) -> float:
        """The square root of the model sum of squares."""
        return self._solution.response_scale * self._solution.explained_norm

    @property
    def rounding_norm(self) -> float:
        """The residual norm that rounding the input to floats could cause by itself."""
        return self._solution.response_scale * self._solution.rounding_norm

    @cached_property
    def summary(self) -> Summary:
        if self.is_penalized:
            return tables.summarize_penalized(self._solution, self._sum_residuals())
        is_projection = self.has_capability(Capability.PROJECTION)
        return tables.summarize_solution(self._solution, self._covariance, self._sum_residuals(), is_projection)

    @cached_property
    def anova(self) -> pd.DataFrame:
        """One type II test a term, as by R's car::Anova: term, df, sum_sq, statistic, p_value, unique_r2.

        The rows are the entries of `spec.x`, and then any indicators of missing values.
        """
        info, solution = self.design_info, self._solution
        tests = [self.test_terms([index], info.find_higher_terms(index)) for index in range(len(info.terms))]
        tests += [self.test_terms([len(info.terms) + index]) for index in range(len(info.indicator_columns))]
        df, norms, statistics, p_values = np.array(tests).T
        if not self.has_capability(Capability.PROJECTION):
            norms[:] = np.nan
        with np.errstate(over="ignore"):
            table = {"df": df.astype(int), "sum_sq": np.square(norms), "statistic": statistics, "p_value": p_values}
        unique_r2 = np.square(norms / solution.response_scale / tables.compute_total_norm(solution))
        return pd.DataFrame({"term": [*info.term_labels, *info.indicator_names], **table, "unique_r2": unique_r2})

    @cached_property
    def standardized(self) -> pd.DataFrame:
        """term, estimate, ci_low and ci_high, in standard deviations of the response per one of the term's column.

        In an interaction or a polynomial, each number is standardized before it is multiplied.
        """
        if has_products(self.design_info) and self.has_capability(Capability.PROJECTION):
            data, scales = standardize_variables(self._row_data)
            return self._scale_terms(Fit.from_data(data).design_terms, scales)
        deviations = self._scaled_deviations
        scales = deviations[:-1] / (deviations[-1] or np.nan)
        scales /= self._solution.design.to_original_units(np.ones(len(scales)))
        return self._scale_terms(self.design_terms, scales)

    @property
    def centered_coordinates(self) -> Matrix:
        """The columns and then the least-squares fitted values in an orthonormal basis, shape (df_model, p + 1).

        Any intercept is projected out. Only the span of a term's columns is meaningful.
        """
        factorization = self._solution.factorization
        coordinates = factorization.coordinates[int(self.spec.intercept) :]
        is_rounding = compute_row_norms(coordinates.T) <= 1e-12 * compute_row_norms(factorization.coordinates.T)
        return np.where(is_rounding, 0.0, coordinates)

    @cached_property
    def linear_functions(self) -> LinearFunctions:
        return LinearFunctions(self._solution, self._covariance)

    def test_terms(self, terms: Sequence[int], omitted_terms: Sequence[int] = ()) -> JointTest:
        """Test all coefficients of `terms`, in the model without `omitted_terms`. Both are indices into `spec.x`."""
        return tables.run_joint_test(self._solution, self._covariance, terms, omitted_terms)

    def test_nested(self, inner: Fit) -> JointTest | None:
        """Test what this model adds to `inner`, which has the same rows. The result is None unless they are nested.

        Nesting is judged on the columns and not on their names: a line in the year lies within a level for each year.
        """
        if self.is_penalized or inner.is_penalized:
            return None
        if (inner.spec.response, inner.spec.weights) != (self.spec.response, self.spec.weights):
            return None
        if set(inner.spec.absorb) != set(self.spec.absorb):
            return None
        if (directions := self.column_space.find_complement(inner.column_space)) is None:
            return None
        return tables.run_subspace_test(self._solution, self._covariance, directions, directions.shape[1])

    # The training data

    @property
    def frame(self) -> pd.DataFrame:
        return self._row_data.model_frame.frame

    @property
    def rows(self) -> RowSelection:
        return self._data.rows

    @cached_property
    def training_indices(self) -> Indices:
        return self._row_data.design.row_indices

    @property
    def scored_indices(self) -> Indices:
        """The test rows, without those that have a level which no training row has."""
        return self._data.scored_indices

    @property
    def columns(self) -> Mapping[str, Values]:
        """Per row, the response and each predictor by name: numbers, days or level codes, after any imputation."""
        return self._row_data.columns

    @property
    def imputed_masks(self) -> Mapping[str, Mask]:
        """Per row, whether the value in `columns` is imputed, for each numeric predictor that has such a row."""
        return self._row_data.model_frame.missing_masks

    @property
    def source_columns(self) -> list[str]:
        """The columns of the input that the model reads, directly or through a computed column."""
        return self.spec.list_source_columns(self._data.model_frame.frame.columns)

    @property
    def variable_values(self) -> Sequence[Values]:
        """Per row, the value of each of `design_info.encoders`, such as log(x)."""
        return self._row_data.design.values[: len(self.design_info.encoders)]

    @property
    def observed(self) -> Values:
        return self._row_data.design.values[-1]

    @property
    def weights(self) -> Vector | None:
        return self._row_data.model_frame.weights

    @property
    def sqrt_weights(self) -> Vector | None:
        return self._row_data.design.sqrt_weights

    @property
    def clusters(self) -> CodedColumn | None:
        """The first cluster column."""
        return self._row_data.model_frame.clusters

    @property
    def cluster_columns(self) -> Mapping[str, CodedColumn]:
        return self._row_data.model_frame.cluster_columns

    @property
    def absorbed_columns(self) -> Mapping[str, CodedColumn]:
        return self._row_data.model_frame.absorbed

    @property
    def times(self) -> Values | None:
        return self._row_data.model_frame.times

    @cached_property
    def fold_keys(self) -> FoldKeys:
        """The kind of folds that cross-validate the model and tune its penalty."""
        return self._inherited_fold_keys or find_fold_keys(self._row_data)

    @cached_property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """The lowest and highest training value of each predictor that is not a category."""
        names = (name for name in self.spec.predictors if name not in self.design_info.categories)
        columns = ((name, self.get_training_values(name)) for name in names)
        return {name: (float(values.min()), float(values.max())) for name, values in columns}

    @cached_property
    def typical_values(self) -> dict[str, float]:
        """Each predictor's training mean, clipped to its range against rounding, or the code of its mode."""
        values = {name: np.clip(self.get_present_values(name).mean(), *bounds) for name, bounds in self.ranges.items()}
        categories = self.design_info.categories
        return {name: float(values[name]) if name in values else categories[name].mode for name in self.spec.predictors}

    @property
    def column_deviations(self) -> Vector:
        """Shape (p,), the weighted standard deviation of each coefficient's column."""
        return np.asarray(np.ldexp(self._scaled_deviations[:-1], self._solution.design.exponents))

    @property
    def column_magnitudes(self) -> Vector:
        """Shape (p,), a bound on the absolute value of each coefficient's column."""
        design = self._row_data.design
        magnitudes = [term.compute_magnitudes(design.values, design.rows) for term in design.terms[:-1]]
        return np.asarray(np.ldexp(np.concatenate([np.ones(int(design.has_intercept)), *magnitudes]), design.exponents))

    def get_training_values(self, name: str) -> Vector:
        return self.columns[name][self.rows.training].astype(np.float64, copy=False)

    def get_present_values(self, name: str) -> Vector:
        """Return the training values that are not imputed, or all if every one is."""
        imputer = self.design_info.imputer
        rows = imputer.select_present_rows(name) if imputer else self.rows.training
        return self.columns[name][rows].astype(np.float64, copy=False)

    def build_matrix(self, indices: Indices) -> Matrix:
        """Return the unweighted columns at the input's `indices`, shape (n, p), each scaled by a power of two."""
        design = replace(self._row_data.design.to_raw(), rows=indices, sqrt_weights=None)
        blocks = [block.to_dense()[:-1].copy() for block in design.iterate_blocks(as_dense=True)]
        return np.hstack([np.empty((design.column_count - 1, 0)), *blocks]).T

    # Residuals and influence

    @cached_property
    def residuals(self) -> Vector:
        """Observed minus fitted, for training and test rows."""
        values = self._expand_to_input(self.compute_residuals(self.rows.training) if self.has_residuals else 0.0)
        values[self.scored_indices] = self.compute_residuals(self.scored_indices)
        return values

    @cached_property
    def fitted(self) -> Vector:
        return np.subtract(self.observed, self.residuals, dtype=np.float64)

    @cached_property
    def within_fitted(self) -> Vector:
        """`fitted` with any absorbed effects at their average, so that it depends on the predictors alone."""
        if not self.spec.absorb:
            return self.fitted
        rows, values = np.flatnonzero(~np.isnan(self.fitted)), np.full(len(self.frame), np.nan)
        values[rows] = self.observed[rows] - self._solution.compute_residuals(self._solution.design.to_pooled(), rows)
        return values

    @cached_property
    def weighted_residuals(self) -> Vector:
        return self.residuals if self.sqrt_weights is None else self.residuals * self.sqrt_weights

    @cached_property
    def column_space(self) -> ColumnSpace:
        self._require_rows()
        return ColumnSpace(self._solution.factorization)

    @cached_property
    def leverage(self) -> Vector:
        return self._expand_to_input(math.nan if self.is_penalized else self.column_space.compute_leverage())

    @cached_property
    def standardized_residuals(self) -> Vector:
        """Each weighted residual over its own standard error. It is NaN where the leverage is 1."""
        sigma = self.sigma if self.has_capability(Capability.PROJECTION) else math.nan
        return divide_or_nan(self.weighted_residuals, sigma * np.sqrt(1 - self.leverage))

    @cached_property
    def observations(self) -> pd.DataFrame:
        """One row for each of the input's. Only training rows have a leverage or an influence."""
        table: dict[str, Values] = {
            "fitted": self.fitted,
            "residual": self.residuals,
            "leverage": self.leverage,
            "studentized": studentize_residuals(self.standardized_residuals, self.df_resid),
            "cooks_distance": compute_cooks_distance(
                self.standardized_residuals, self.leverage, self.rank + self.absorbed_df
            ),
        }
        if self.spec.holdout:
            table["held_out"] = np.isin(np.arange(len(self.frame)), self.rows.test)
        return pd.DataFrame(table, index=self.frame.index)

    def compute_residuals(self, rows: Selector) -> Vector:
        """Return observed minus fitted for `rows` of the input, without computing the others."""
        self._require_rows()
        return self._solution.compute_residuals(self._solution.design, rows)

    def compute_fold_residuals(self, folds: Values, is_trained_on: Mask) -> tuple[Vector, Mask]:
        """Return what `least_squares.compute_fold_residuals` does. The caller refits the folds that are not solved."""
        self._require_rows()
        if self.has_capability(Capability.PROJECTION) and self.design_info.has_fixed_span and not self.spec.absorb:
            return compute_fold_residuals(self._solution, folds, is_trained_on)
        return np.full(self.row_count, np.nan), np.zeros(len(is_trained_on), dtype=bool)

    # Prediction

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.spec, self.design_info, self._solution, self._covariance, self._effects)

    def predict(self, new: Frame | Mapping[str, Any]) -> pd.DataFrame:
        """Return prediction, ci_low, ci_high, pi_low, pi_high, extrapolated, kind and note for each row of `new`.

        The values are on the response's original scale, and `kind` says whether they are its mean or its median.
        `note` gives the reason for a NaN or for the mark `extrapolated`.
        """
        return self._predict_rows(new)[0]

    def list_prediction_notes(self, new_row: Frame | Mapping[str, Any]) -> tuple[Note, ...]:
        """Return the notes whose sentences `predict` joins in the `note` of its first row."""
        return self._predict_rows(new_row)[1].get_notes(0)

    def complete_new_rows(self, new: Frame | Mapping[str, Any]) -> pd.DataFrame:
        """Return `new` as a frame with the computed columns that `predict` reads."""
        return add_new_computed_columns(to_new_frame(new), self.spec, self.frame)

    def to_original_scale(self, values: Values) -> Values:
        return invert_transform(values, self.spec.transform)

    # The same model, fitted another way

    def with_errors(self, spec: Spec) -> Fit:
        """Return the fit of `spec`, which differs only in its standard errors and loses no row by them."""
        data = replace(self._row_data, model_frame=self._data.model_frame.with_errors(spec))
        keys = data.get_row_keys(self.rows.training)
        return Fit(data, self._solution, spec.estimator.estimate_covariance(self._solution, spec.covariance_type, keys))

    def with_estimator(self, spec: Spec) -> Fit:
        """Return the fit of `spec` on the same rows and columns. It differs only in its estimator and errors."""
        model_frame = replace(self._row_data.model_frame, spec=spec)
        return Fit.from_data(replace(self._data, model_frame=model_frame), self.fold_keys)

    def refit_rows(self, training: Indices, test: Indices) -> Fit:
        """Return the model learned anew from the `training` rows alone, with classical errors."""
        model_frame = self._row_data.model_frame.for_refit()
        return Fit.from_data(learn_model_data(model_frame, RowSelection(training, test, len(training))), self.fold_keys)

    def reweight_rows(self, factors: Vector) -> Fit:
        """Return the fit with each row's weight multiplied by its entry in `factors`, with classical errors."""
        data, sqrt_factors = self._row_data, np.sqrt(factors)
        sqrt_weights = sqrt_factors if self.sqrt_weights is None else sqrt_factors * self.sqrt_weights
        design = data.design.rebuild(sqrt_weights=sqrt_weights)
        return Fit.from_data(replace(data, model_frame=data.model_frame.for_refit(), design=design))

    def reestimate_terms(
        self, indices: Indices | None = None, estimator: Estimator | None = None, contrasts: Matrix | None = None
    ) -> pd.DataFrame:
        """Return `design_terms` for the same columns, from a subset of the training rows or by another estimator.

        A coefficient that the subset does not determine is NaN. With `contrasts`, the rows are their tests instead.
        """
        estimator = estimator or self.spec.estimator
        design = self._solution.design if indices is None else self._solution.design.rebuild(rows=indices)
        keys = self._row_data.get_row_keys(design.rows)
        solution = estimator.solve_design(design)
        covariance = estimator.estimate_covariance(solution, self.spec.covariance_type, keys)
        refit = Fit(self._data, solution, covariance)
        if contrasts is not None:
            return pd.DataFrame(refit.predictor.test_contrasts(contrasts))
        terms = refit.design_terms
        terms.loc[solution.factorization.find_unidentified(self._solution.factorization), terms.columns[1:]] = np.nan
        return terms

    def reestimate_sigma(self, indices: Indices) -> float:
        """Return `sigma` by least squares on a subset of the training rows. They must leave a degree of freedom."""
        solution = solve_least_squares(self._solution.design.rebuild(rows=indices))
        return solution.response_scale * solution.residual_norm / math.sqrt(solution.df_resid)

    @property
    def _row_data(self) -> ModelData:
        self._require_rows()
        return self._data

    @cached_property
    def _effects(self) -> FixedEffects | None:
        return FixedEffects(self._data.model_frame.absorbed, self._solution) if self.spec.absorb else None

    @cached_property
    def _pooled_space(self) -> ColumnSpace:
        return self.column_space.to_pooled()

    @cached_property
    def _scaled_deviations(self) -> Vector:
        return self._row_data.design.compute_deviations()

    def _require_rows(self) -> None:
        if not self.has_rows:
            raise ModelError(
                "A streamed fit keeps no rows, so it has no residuals, checks, plots or predictions. "
                "Fit a part of the data for those."
            )

    def _predict_rows(self, new: Frame | Mapping[str, Any]) -> tuple[pd.DataFrame, RowNotes]:
        table, notes = self.predictor.predict_rows(
            self.complete_new_rows(new), self.date_columns, self.ranges, self._pooled_space.find_extrapolated
        )
        if self.is_linear_probability:
            is_outside = (table["prediction"] - 0.5).abs().to_numpy() > 0.5 + 1e-9
            notes.append_note(is_outside, create_note("outside_probability"))
            table["note"] = notes.texts
        return table, notes

    def _scale_terms(self, terms: pd.DataFrame, scales: Vector) -> pd.DataFrame:
        table = {name: terms[name] * scales for name in ("estimate", "ci_low", "ci_high")}
        return pd.DataFrame({"term": self.design_terms["term"], **table}).iloc[int(self.spec.intercept) :]

    def _expand_to_input(self, training_values: Vector | float) -> Vector:
        values = np.full(len(self.frame), np.nan)
        values[self.rows.training] = training_values
        return values

    def _sum_residuals(self) -> ResidualSums:
        residuals = self.residuals[self.rows.training]
        mae = float(np.abs(residuals).mean())
        if self.sqrt_weights is None:
            return ResidualSums(mae, math.nan, 0.0)
        return ResidualSums(
            mae, compute_root_mean_square(residuals), np.log(self.sqrt_weights[self.rows.training]).sum()
        )

    def _find_unit_leverage_rows(self) -> list[int]:
        """Return the numbers in the file of the rows with leverage 1. A streamed fit knows none."""
        return np.sort(get_row_numbers(self.frame)[self.leverage == 1]).tolist() if self.has_rows else []
