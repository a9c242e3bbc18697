"""A fitted model as a function of its predictors: means, intervals, differences, and predictions for new rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from linreg_core.arrays import Indices, Mask, Matrix, Values, Vector
from linreg_core.data.answers import get_answer_codes
from linreg_core.data.lookup import normalize_name
from linreg_core.data.series import encode_levels, format_level, get_column, require_numbers, to_days
from linreg_core.design.design_info import DesignInfo
from linreg_core.errors import ModelError
from linreg_core.inference.covariance import Covariance, compute_critical_t
from linreg_core.linalg.design_matrix import DesignMatrix
from linreg_core.linalg.least_squares import Solution
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note
from linreg_core.results.fixed_effects import FixedEffects
from linreg_core.results.new_inputs import decode_answers
from linreg_core.results.preparation import format_median
from linreg_core.spec.spec import Inverse, Spec
from linreg_core.spec_value import get_column_name
from linreg_core.terms.base import format_constant
from linreg_core.terms.categorical import CategoricalEncoder
from linreg_core.terms.numeric import TRANSFORMS, invert_transform

type Points = Mapping[str, Values | float]  # by predictor, a number, days or a level code, or an array of those


@dataclass(frozen=True)
class Prediction:
    """On the model's scale, shape (n,): the mean, its standard error, and the SD of a new row about the mean."""

    mean: Vector
    std_error: Vector
    residual_sd: Vector


@dataclass(frozen=True)
class CenteredEquation:
    """The model on the solver's centered columns z, shape (p,), which keep their digits in a spreadsheet.

    The mean is `offset` + z @ `coefficients`, and its standard error is the norm of z @ `covariance_root`.
    That is undefined unless z @ `undefined_directions` is zero.
    """

    offset: float
    coefficients: Vector
    covariance_root: Matrix
    undefined_directions: Matrix


class Predictor:
    """Evaluates the model at `Points`. It reads no training row. Any absorbed effects are at their average."""

    def __init__(
        self,
        spec: Spec,
        design_info: DesignInfo,
        solution: Solution,
        covariance: Covariance,
        effects: FixedEffects | None,
    ) -> None:
        self._effects = effects
        self._spec, self._design_info, self._solution, self._covariance = spec, design_info, solution, covariance

    @property
    def centered_equation(self) -> CenteredEquation:
        solution, inverse = self._solution, self._solution.factorization.padded_inverse[:-1]
        undefined_directions = self._covariance.undefined_directions
        return CenteredEquation(
            solution.design.response_basis.shift * solution.response_scale,
            solution.multipliers.high[:-1] * solution.response_scale,
            self._covariance.multiply_root(inverse) * solution.response_scale,
            inverse[:, :0] if undefined_directions is None else inverse @ undefined_directions,
        )

    def transform_points(self, points: Points) -> list[Values]:
        """Return the values of each variable and indicator, broadcast to one shape (n,). A NaN may be imputed."""
        columns = dict(zip(points, np.broadcast_arrays(*map(np.atleast_1d, points.values())), strict=True))
        missing_masks: dict[str, Mask] = {}
        if imputer := self._design_info.imputer:
            masks = ((name, ~np.isfinite(columns[name])) for name in imputer.columns)
            missing_masks = {name: mask for name, mask in masks if mask.any()}
            columns = imputer.fill_columns(columns, missing_masks)
        return self._design_info.transform_columns(columns, missing_masks)

    def compute_centered_columns(self, values: Sequence[Values]) -> Matrix:
        """Return the rows z at `values` of the variables, shape (n, p)."""
        blocks = self._solution.design.with_values(values).iterate_blocks(as_dense=True)
        return np.vstack([block.to_dense()[:-1].T.copy() for block in blocks])

    def format_column_formulas(self, cells: Sequence[str]) -> list[str]:
        """Return a spreadsheet formula for each entry of z, given the cell of each variable and indicator."""
        formulas, encoders = ["1"] if self._spec.intercept else [], self._design_info.encoders
        terms, term_count = self._solution.design.terms, len(self._design_info.terms)
        for term in terms[:term_count]:
            factors = (
                encoders[basis.variable].format_column_formulas(basis, cells[basis.variable])
                for basis in term.bases[::-1]
            )
            formulas += map("*".join, product(*factors))
        bases = (basis for term in terms[term_count:-1] for basis in term.numeric_bases)
        return formulas + [f"{cells[basis.variable]}-{format_constant(basis.shift)}" for basis in bases]

    def compute_means(self, points: Points) -> Vector:
        """Return the mean on the model's scale."""
        return self._solution.compute_means(self._build_design(points))

    def predict_points(self, points: Points, weights: Values | float | None = None) -> Prediction:
        """Without `weights`, a weighted model takes them from `points`, or else has a `residual_sd` of NaN."""
        spec, solution, design = self._spec, self._solution, self._build_design(points)
        if weights is None and spec.weights is None:
            weights = 1.0
        elif weights is None and spec.weights is not None:
            name = get_column_name(spec.weights)
            is_given = name in points and name not in self._design_info.categories
            weights = spec.compute_weights(np.atleast_1d(points[name])) if is_given else np.nan
        weights = np.asarray(weights)
        sqrt_weights = np.sqrt(np.where(np.isfinite(weights) & (weights > 0), weights, np.nan))
        return Prediction(
            solution.compute_means(design),
            self._covariance.compute_row_errors(solution.factorization, design) * solution.response_scale,
            np.broadcast_to(solution.response_scale * self._covariance.sigma / sqrt_weights, design.row_count),
        )

    def compute_intervals(self, points: Points, weights: Values | None = None) -> dict[str, Values]:
        """Return prediction, ci_low, ci_high, pi_low and pi_high, on the response's original scale."""
        return self._build_intervals(self.predict_points(points, weights))

    def _build_intervals(self, prediction: Prediction) -> dict[str, Values]:
        critical_t = compute_critical_t(self._covariance.df, self._spec.level)
        with np.errstate(over="ignore", invalid="ignore"):
            ci_margin = critical_t * prediction.std_error
            pi_margin = critical_t * np.hypot(prediction.std_error, prediction.residual_sd)
            offsets: dict[str, Values | float] = {
                "prediction": 0,
                "ci_low": -ci_margin,
                "ci_high": ci_margin,
                "pi_low": -pi_margin,
                "pi_high": pi_margin,
            }
            transform = self._spec.transform
            return {name: invert_transform(prediction.mean + offset, transform) for name, offset in offsets.items()}

    def test_contrasts(self, contrasts: Matrix) -> dict[str, Vector]:
        """Return the numeric columns of `Fit.terms` for differences of rows z, shape (k, p).

        They are NaN for a contrast that the data cannot estimate, such as the slope of a group with one row.
        """
        solution, factorization = self._solution, self._solution.factorization
        scales = np.full(len(contrasts), solution.response_scale)
        dropped = np.flatnonzero(~factorization.is_kept)
        for term, columns in zip(self._design_info.terms, self._design_info.term_slices, strict=True):
            if len(term) > 1 and (is_in_term := (dropped >= columns.start) & (dropped < columns.stop)).any():
                violations = contrasts @ factorization.scaled_aliases[is_in_term, :-1].T
                scales[(np.abs(violations) > 1e-6).any(axis=1)] = np.nan
        if self._effects:  # a difference in a column that the effects absorb
            scales[(np.abs(contrasts[:, 0]) < 1e-9) & self._effects.mark_absorbed_differences(contrasts)] = np.nan
        estimates = contrasts @ solution.multipliers.high[:-1]
        errors = self._covariance.compute_errors(contrasts @ factorization.padded_inverse[:-1])
        return self._covariance.test_estimates(estimates * scales, errors * scales, self._spec.level)

    def predict_rows(
        self,
        frame: pd.DataFrame,
        date_columns: frozenset[str],
        ranges: Mapping[str, tuple[float, float]],
        find_extrapolated: Callable[[Sequence[Values]], Mask],
    ) -> tuple[pd.DataFrame, RowNotes]:
        """Return the table of `Fit.predict`, and its notes. The other arguments describe the training rows."""
        spec, notes, substitutions = self._spec, RowNotes(len(frame)), RowNotes(len(frame))
        points = {
            name: self._read_predictor(frame, name, name in date_columns, notes, substitutions)
            for name in spec.predictors
        }
        values = self.transform_points(points)
        for encoder, variable_values in zip(self._design_info.encoders, values, strict=False):
            if transform := encoder.variable.transform_name:
                note = create_note("input_domain", name=encoder.column, domain=TRANSFORMS[transform].domain)
                notes.add_first(np.isnan(variable_values), note)
        prediction = self.predict_points(points, self._read_weights(frame))
        if self._effects and (codes := self._read_absorbed(self._effects, frame, notes, substitutions)):
            prediction = Prediction(
                *self._effects.predict_levels(values, codes, self._covariance), prediction.residual_sd
            )
        is_invalid, intervals = notes.has_note, self._build_intervals(prediction)
        table = {name: np.where(is_invalid, np.nan, column) for name, column in intervals.items()}

        is_extrapolated = np.zeros(len(frame), dtype=bool)
        for name, (low, high) in ranges.items():
            is_extrapolated |= (
                is_outside := np.isfinite(points[name]) & ((points[name] < low) | (points[name] > high))
            )
            notes.add_first(is_outside, create_note("outside_range", name=name))
        # With more coefficients than rows, every new combination is unlike the training rows.
        if 1 + spec.intercept < self._design_info.coefficient_count <= self._solution.design.row_count:
            is_extrapolated |= (is_outside := find_extrapolated(values) & ~is_invalid)
            notes.add_first(is_outside, create_note("unusual_combination"))
        notes.append_all(~is_invalid, substitutions)
        if spec.weights is not None and self._solution.df_resid:
            note = create_note("missing_weight", weights=spec.weights, is_inverse=isinstance(spec.weights, Inverse))
            notes.append_note(np.isnan(table["pi_low"]) & ~np.isnan(table["ci_low"]), note)
        if not spec.estimator.is_penalized:
            notes.append_note(np.isnan(table["ci_low"]) & ~is_invalid, create_note("no_prediction_error"))
        kind = "median" if spec.transform else "mean"
        return pd.DataFrame(
            {**table, "extrapolated": is_extrapolated, "kind": kind, "note": notes.texts}, frame.index
        ), notes

    def _build_design(self, points: Points) -> DesignMatrix:
        return self._solution.design.with_values(self.transform_points(points))

    def _read_predictor(
        self, frame: pd.DataFrame, name: str, is_date: bool, failures: RowNotes, substitutions: RowNotes
    ) -> Values:
        """Return a predictor's numbers, days or level codes. Note the rows that have none, or that take another."""
        info, column = self._design_info, get_column(frame, name)
        if category := info.categories.get(name):
            return _read_levels(category, column, failures, substitutions)
        column = decode_answers(column, get_answer_codes(info.answers.get(name)))
        values = to_days(column) if is_date else require_numbers(column, "a predictor of this model")
        is_missing = ~np.isfinite(values)
        if info.imputer is None or name not in info.imputer.columns:
            failures.add_first(is_missing, create_note("missing_input", name=name))
        elif is_missing.any() and name not in info.imputer.empty_columns:
            median = format_median(info.imputer.get_median(name), is_date, info.answers.get(name))
            has_indicator = name in info.indicator_indices
            note = create_note("imputed_input", name=name, median=median, has_indicator=has_indicator)
            substitutions.append_note(is_missing, note)
        return values

    def _read_absorbed(
        self, effects: FixedEffects, frame: pd.DataFrame, failures: RowNotes, substitutions: RowNotes
    ) -> list[Indices]:
        """Return the codes of each absorbed column, or none if `frame` lacks one. Note the rows without an effect."""
        names, keys = self._spec.absorb, {normalize_name(name) for name in frame.columns}
        if absent := [name for name in names if normalize_name(name) not in keys]:
            substitutions.append_note(np.ones(len(frame), dtype=bool), create_note("average_effect", names=absent))
            return []
        codes = [_read_absorbed_levels(effects, name, get_column(frame, name), failures) for name in names]
        failures.add_first(~effects.mark_estimable(codes), create_note("disconnected_levels", names=names))
        return codes

    def _read_weights(self, frame: pd.DataFrame) -> Values | None:
        if self._spec.weights is None:
            return None
        try:
            column = get_column(frame, get_column_name(self._spec.weights))
        except ModelError:
            return None
        return self._spec.compute_weights(require_numbers(column, "the weights"))


class RowNotes:
    """The notes of each row, stored as a code among the few distinct tuples of notes."""

    def __init__(self, row_count: int) -> None:
        self._codes = np.zeros(row_count, dtype=np.intp)
        self._notes: list[tuple[Note, ...]] = [()]

    @property
    def has_note(self) -> Mask:
        return np.asarray(self._codes > 0)

    @property
    def texts(self) -> pd.api.extensions.ExtensionArray:
        return pd.array([" ".join(map(str, notes)) for notes in self._notes], dtype="str").take(self._codes)

    def get_notes(self, row: int) -> tuple[Note, ...]:
        return self._notes[int(self._codes[row])]

    def add_first(self, rows: Mask, note: Note) -> None:
        """Give `note` to those of `rows` that have none yet."""
        self.append_note(rows & ~self.has_note, note)

    def append_note(self, rows: Mask, note: Note) -> None:
        self.append_by_code(rows, np.zeros(len(rows), dtype=np.int8), lambda _: (note,))

    def append_all(self, rows: Mask, other: RowNotes) -> None:
        self.append_by_code(rows & other.has_note, other._codes, other._notes.__getitem__)

    def append_by_code(self, rows: Mask, codes: Values, get_notes: Callable[[int], tuple[Note, ...]]) -> None:
        """Append `get_notes(codes[i])` to the notes of each row i of `rows`, where `codes` is not negative."""
        if not rows.any():
            return
        stride = len(self._notes)
        pair_codes, pairs = pd.factorize(codes[rows].astype(np.intp) * stride + self._codes[rows])
        self._codes[rows] = stride + pair_codes
        self._notes += [(*self._notes[pair % stride], *get_notes(pair // stride)) for pair in pairs.tolist()]


def _read_absorbed_levels(effects: FixedEffects, name: str, column: pd.Series, failures: RowNotes) -> Indices:
    """Return each row's code, and note the missing values and the levels that no training row has."""
    coded = encode_levels(column)
    codes: Indices = np.append(effects.match_levels(name, coded.levels), -1)[coded.codes]
    failures.add_first(coded.codes < 0, create_note("missing_input", name=name))
    failures.append_by_code(
        (codes < 0) & ~failures.has_note,
        coded.codes,
        lambda code: (create_note("unseen_input", name=name, level=format_level(coded.levels[code])),),
    )
    return codes


def _read_levels(
    category: CategoricalEncoder, column: pd.Series, failures: RowNotes, substitutions: RowNotes
) -> Indices:
    """Return each row's code, and note the missing values and the levels that no training row has."""
    name, coded = category.column, encode_levels(column)

    def describe_substitute(code: int) -> dict[str, object]:
        return {"substitute": category.levels[code], "is_mode": code != category.pooling.pooled_code}

    def create_unseen_notes(code: int) -> tuple[Note]:
        level = format_level(coded.levels[code])
        if category.unseen_code < 0:
            return (create_note("unseen_input", name=name, level=level),)
        return (create_note("substituted_level", name=name, level=level, **describe_substitute(category.unseen_code)),)

    if category.missing_code < 0:
        failures.add_first(coded.codes < 0, create_note("missing_input", name=name))
    elif category.pooling.missing_level_code is None:  # otherwise a missing value is a level like any other
        note = create_note("substituted_level", name=name, level=None, **describe_substitute(category.missing_code))
        substitutions.append_note(coded.codes < 0, note)
    level_codes = category.match_levels(coded.levels, is_lenient=True)
    is_unseen = np.append(level_codes < 0, False)[coded.codes]
    if category.unseen_code < 0:
        failures.append_by_code(is_unseen & ~failures.has_note, coded.codes, create_unseen_notes)
    else:
        substitutions.append_by_code(is_unseen, coded.codes, create_unseen_notes)
    return category.recode_column(coded, level_codes)
