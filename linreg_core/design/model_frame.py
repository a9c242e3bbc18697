"""The columns that a model reads from a frame, before anything is learned from them."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from linreg_core.arrays import Indices, Mask, Selector, Values, Vector
from linreg_core.computed.columns import add_computed_columns
from linreg_core.data.answers import Answers, get_answers
from linreg_core.data.series import (
    CodedColumn,
    encode_clusters,
    encode_levels,
    get_column,
    is_datetime,
    is_numeric,
    require_numbers,
    to_days,
    to_times,
)
from linreg_core.errors import ModelError
from linreg_core.formatting import quote_text
from linreg_core.linalg.absorption import is_nested
from linreg_core.spec.spec import Spec
from linreg_core.spec_value import get_column_name, get_columns
from linreg_core.terms.base import Part, Variable, get_parts
from linreg_core.terms.categorical import Category
from linreg_core.terms.numeric import Numeric
from linreg_core.terms.pooling import PooledCategory


@dataclass(frozen=True, eq=False)
class ModelFrame:
    """Every array has an entry for each row of `frame`.

    frame: the input, with the computed columns that the model reads.
    spec: the model, in the frame's spelling of each name.
    variables: each distinct variable, with every default filled in.
    terms: for each entry of `spec.x`, the indices of its variables.
    numbers: by column, the response, the weights' source and the numeric predictors, with dates in days.
    coded: by column, the categories.
    answers: by column, the words of the yes/no predictors.
    masked_rows: by column, the missing rows of a nullable column, whose entries in `numbers` are meaningless.
    cluster_columns, absorbed: by column, the clusters and the absorbed factors. A level may have no row.
    imputed_columns: the predictors whose missing values drop no row.
    missing_masks: by column, the missing or infinite values of those that are numeric and have any.
    """

    frame: pd.DataFrame
    spec: Spec
    variables: tuple[Variable, ...]
    terms: tuple[tuple[int, ...], ...]
    numbers: Mapping[str, Values]
    coded: Mapping[str, CodedColumn]
    answers: Mapping[str, Answers]
    date_columns: frozenset[str]
    masked_rows: Mapping[str, Indices]
    weights: Vector | None
    cluster_columns: Mapping[str, CodedColumn]
    absorbed: Mapping[str, CodedColumn]
    times: Values | None
    imputed_columns: tuple[str, ...]
    missing_masks: Mapping[str, Mask]

    @property
    def row_count(self) -> int:
        return len(self.numbers[self.spec.y])

    @property
    def clusters(self) -> CodedColumn | None:
        """The first cluster column."""
        return next(iter(self.cluster_columns.values()), None)

    def get_column(self, variable: Variable) -> Values | CodedColumn:
        return self.coded[variable.column] if variable.is_categorical else self.numbers[variable.column]

    def find_cluster_effects(self, rows: Selector) -> list[str]:
        """Return the categories that have each level within one cluster, on `rows`."""
        return _find_nested(self.coded, self.cluster_columns.values(), rows)

    def find_nested_factors(self, rows: Selector) -> list[str]:
        """Return the absorbed columns that have each level within one cluster, on `rows`."""
        return _find_nested(self.absorbed, self.cluster_columns.values(), rows)

    def has_own_cluster_effects(self, rows: Selector) -> bool:
        """Return whether a level of the first cluster column cannot be predicted without any of its `rows`."""
        return bool(self.clusters and _find_nested({**self.coded, **self.absorbed}, [self.clusters], rows))

    def with_errors(self, spec: Spec) -> ModelFrame:
        """Return the columns of `spec`, which differs only in its standard errors."""
        frame = add_computed_columns(self.frame, spec.select_definitions(get_columns((spec.cluster, spec.time))))
        clusters = _read_groups(frame, spec.cluster_columns, self.absorbed)
        return replace(self, frame=frame, spec=spec, cluster_columns=clusters, times=_read_times(frame, spec))

    def for_refit(self) -> ModelFrame:
        """Return the same columns for a fit on a subset of the rows, with classical errors."""
        variables = tuple(variable.relax_for_refit() for variable in self.variables)
        return replace(self, spec=self.spec.for_refit(), variables=variables, cluster_columns={}, times=None)


def read_model_frame(frame: pd.DataFrame, spec: Spec) -> ModelFrame:
    spec = spec.resolve_names(frame.columns.tolist())
    frame = add_computed_columns(frame, spec.select_definitions(spec.columns))
    if spec.focus is not None and spec.focus not in spec.predictors:
        raise ModelError(f"The focus {quote_text(spec.focus)} is not in this model. Add it, or choose a predictor.")
    numbers = {spec.y: require_numbers(get_column(frame, spec.y), "the response")}
    columns = {name: get_column(frame, name) for name in spec.predictors}
    variables, terms = _resolve_terms(spec, columns)
    imputed_columns = tuple(spec.imputable_predictors) if spec.missing == "impute" else ()
    if imputed_columns or spec.min_level_count is not None:
        variables = tuple(
            PooledCategory(item.column, item.reference, spec.min_level_count, item.column in imputed_columns)
            if isinstance(item, Category)
            else item
            for item in variables
        )
    answers = get_answers(frame, columns.values())
    coded, date_columns, masked_rows = dict[str, CodedColumn](), set[str](), dict[str, Indices]()
    for variable in variables:
        name = variable.column
        if variable.is_categorical:
            coded[name] = replace(encode_levels(columns[name]), answers=answers.get(name))
        elif is_datetime(columns[name]):
            if variable.transform_name:
                raise ModelError(
                    f"{quote_text(name)} holds dates, which have no natural zero, so it cannot be transformed."
                )
            numbers[name] = to_days(columns[name])
            date_columns.add(name)
        else:
            numbers[name] = _read_numbers(columns[name], name, masked_rows)
    missing_masks = {}
    for name in filter(numbers.__contains__, imputed_columns):
        if name in masked_rows:
            numbers[name] = numbers[name].astype(np.float64)
            numbers[name][masked_rows.pop(name)] = np.nan
        if numbers[name].dtype.kind == "f" and not (is_finite := np.isfinite(numbers[name])).all():
            missing_masks[name] = ~is_finite
    weights = None
    if spec.weights is not None:
        source = require_numbers(get_column(frame, name := get_column_name(spec.weights)), "the weights")
        numbers, weights = {name: source, **numbers}, spec.compute_weights(source)
    absorbed = _read_groups(frame, spec.absorb, {})
    return ModelFrame(
        frame.copy(deep=False),  # while this copy lives, pandas copies on write, so the caller's edits cannot reach it
        spec,
        variables,
        terms,
        numbers,
        coded,
        answers,
        frozenset(date_columns),
        masked_rows,
        weights,
        _read_groups(frame, spec.cluster_columns, absorbed),
        absorbed,
        _read_times(frame, spec),
        imputed_columns,
        missing_masks,
    )


def _read_groups(frame: pd.DataFrame, names: Iterable[str], known: Mapping[str, CodedColumn]) -> dict[str, CodedColumn]:
    return {name: known.get(name) or encode_clusters(get_column(frame, name)) for name in names}


def _find_nested(
    columns: Mapping[str, CodedColumn], outer_columns: Collection[CodedColumn], rows: Selector
) -> list[str]:
    """Return those of `columns` that have each level within one level of some outer column, on `rows`."""
    return [
        name
        for name, column in columns.items()
        if any(column is outer or is_nested(column.codes[rows], outer.codes[rows]) for outer in outer_columns)
    ]


def _read_times(frame: pd.DataFrame, spec: Spec) -> Values | None:
    return None if spec.time is None else to_times(get_column(frame, spec.time))


def _read_numbers(column: pd.Series, name: str, masked_rows: dict[str, Indices]) -> Values:
    """Return a predictor's numbers. A nullable column is not copied: its missing rows are added to `masked_rows`."""
    stored = column.values
    if isinstance(stored, np.ndarray) and stored.dtype.kind in "fiub":
        return stored
    if not isinstance(stored, pd.arrays.IntegerArray | pd.arrays.FloatingArray):
        return require_numbers(column, "transformed, centred or fitted as a curve")
    array = pa.array(stored)
    if array.null_count:
        masked_rows[name] = np.flatnonzero(stored.isna())
    return np.frombuffer(array.buffers()[1], stored.dtype.type, len(array))


def _resolve_terms(
    spec: Spec, columns: Mapping[str, pd.Series]
) -> tuple[tuple[Variable, ...], tuple[tuple[int, ...], ...]]:
    """Return the `variables` and `terms` of a `ModelFrame`. A plain name becomes a variable by its column's type."""

    def resolve_part(part: Part) -> Variable:
        if isinstance(part, Variable):
            return part.with_default_degree(spec.degree)
        is_measured = is_numeric(columns[part]) or is_datetime(columns[part])
        return Numeric(part, degree=spec.degree) if is_measured else Category(part)

    def resolve_factor(part: Part) -> Variable:
        matches = [variable for variable in main_effects.values() if variable.column == part]
        return matches[0] if len(matches) == 1 else resolve_part(part)

    all_parts = [get_parts(term) for term in spec.x]
    main_effects = {index: resolve_part(parts[0]) for index, parts in enumerate(all_parts) if len(parts) == 1}
    indices, terms = dict[Variable, int](), []
    for index, parts in enumerate(all_parts):
        term_variables = [main_effects[index]] if len(parts) == 1 else map(resolve_factor, parts)
        terms.append(tuple([indices.setdefault(variable, len(indices)) for variable in term_variables]))
    if len(indices) > len(columns):
        for name in (variable.column for variable in indices if variable.is_categorical):
            if sum(variable.column == name for variable in indices) > 1:
                raise ModelError(
                    f"{quote_text(name)} is a category in one term and is treated otherwise in another. Choose one way."
                )
    if len(set(map(frozenset, terms))) < len(terms):
        raise ModelError("One term is chosen twice. Name each predictor and interaction once.")
    return tuple(indices), tuple(terms)
