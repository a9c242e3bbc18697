"""What a model has learned about its columns: the encoders of each term, and the coefficients' names."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, combinations, pairwise, product

import numpy as np

from linreg_core.arrays import Indices, Mask, Selector, Values
from linreg_core.data.answers import Answers
from linreg_core.design.imputation import Imputer
from linreg_core.design.model_frame import ModelFrame
from linreg_core.linalg.basis import PolynomialBasis, TermColumns
from linreg_core.linalg.design_matrix import DesignMatrix, sample_rows
from linreg_core.spec.spec import check_coefficient_count
from linreg_core.terms.base import Encoder
from linreg_core.terms.categorical import CategoricalEncoder
from linreg_core.terms.numeric import apply_transform

INTERCEPT = "(Intercept)"


class DesignInfo:
    """`encoders` has one for each variable, and each of `terms` is a tuple of indices into it.

    `terms` has an entry for each of `spec.x`. After their coefficients comes one 0/1 indicator of the missing values
    for each of `indicator_columns`. The indicators also follow the variables and the terms in the design matrix.

    imputer: None unless the model imputes missing values.
    answers: the words of the yes/no predictors, by column.
    categories: the encoders of the categorical columns, by column.
    coefficient_count: the number of design columns, including the intercept and any that are aliased.
    """

    def __init__(
        self,
        has_intercept: bool,
        encoders: Sequence[Encoder],
        terms: Sequence[tuple[int, ...]],
        answers: Mapping[str, Answers],
        imputer: Imputer | None = None,
    ) -> None:
        self.imputer, self.indicator_columns = imputer, imputer.indicator_columns if imputer else []
        self.has_intercept, self.encoders, self.terms, self.answers = has_intercept, encoders, terms, answers
        self.categories = {item.column: item for item in encoders if isinstance(item, CategoricalEncoder)}
        self._factor_names = [
            [encoders[variable].get_column_names(self._has_reference(index, variable)) for variable in term]
            for index, term in enumerate(terms)
        ]
        self._term_sizes = [math.prod(map(len, names)) for names in self._factor_names]
        self.coefficient_count = has_intercept + sum(self._term_sizes) + len(self.indicator_columns)
        check_coefficient_count(self.coefficient_count)

    @cached_property
    def coefficient_names(self) -> list[str]:
        return self._join_factors(self._factor_names)

    @cached_property
    def coefficient_labels(self) -> list[str]:
        """`coefficient_names` as they are shown: a yes/no column has its own word, as in smoker[Yes]."""
        return self._join_factors(
            [
                [self._label_columns(variable, names) for variable, names in zip(term, factors, strict=True)]
                for term, factors in zip(self.terms, self._factor_names, strict=True)
            ]
        )

    @cached_property
    def term_labels(self) -> list[str]:
        return [" × ".join(str(self.encoders[variable].variable) for variable in term) for term in self.terms]

    @cached_property
    def term_slices(self) -> list[slice]:
        """The coefficients of each term."""
        edges = accumulate(self._term_sizes, initial=int(self.has_intercept))
        return [slice(start, stop) for start, stop in pairwise(edges)]

    @cached_property
    def term_columns(self) -> list[list[str]]:
        """The frame's columns in each term."""
        return [[self.encoders[variable].column for variable in term] for term in self.terms]

    @cached_property
    def indicator_names(self) -> list[str]:
        return [f"{name}[missing]" for name in self.indicator_columns]

    @cached_property
    def indicator_indices(self) -> dict[str, int]:
        """The coefficient of each indicator, by its column."""
        start = self.coefficient_count - len(self.indicator_columns)
        return {name: index for index, name in enumerate(self.indicator_columns, start)}

    @cached_property
    def term_coefficients(self) -> list[Indices]:
        """The coefficients of each term, with its indicators.

        An indicator belongs to the first main effect of its column, or if there is none to each of its interactions.
        """
        groups = [list(range(columns.start, columns.stop)) for columns in self.term_slices]
        for name, coefficient in self.indicator_indices.items():
            terms = self.find_terms(name)
            for index in [index for index in terms if len(self.terms[index]) == 1][:1] or terms:
                groups[index].append(coefficient)
        return [np.array(group, dtype=np.intp) for group in groups]

    @cached_property
    def is_missingness_coefficient(self) -> Mask:
        """Shape (p,), true for an indicator and for the main effect of a category's level of missing values."""
        is_marked = np.zeros(self.coefficient_count, dtype=bool)
        is_marked[list(self.indicator_indices.values())] = True
        for (name, *others), factors, columns in zip(
            self.term_columns, self._factor_names, self.term_slices, strict=True
        ):
            category = None if others else self.categories.get(name)
            if category and (code := category.pooling.missing_level_code) is not None:
                is_marked[columns] = [item == category.format_level_name(code) for item in factors[0]]
        return is_marked

    @property
    def has_fixed_span(self) -> bool:
        """Whether encoders learned from other rows would give the same model."""
        is_shift_absorbed = self.has_intercept and not self._interactions
        return not self.indicator_columns and all(item.has_fixed_span(is_shift_absorbed) for item in self.encoders)

    def get_encoders(self, column: str) -> list[Encoder]:
        return [encoder for encoder in self.encoders if encoder.column == column]

    def find_terms(self, *columns: str) -> list[int]:
        """Return the indices of the terms that contain any of `columns`."""
        return [index for index, names in enumerate(self.term_columns) if not set(columns).isdisjoint(names)]

    def find_higher_terms(self, index: int) -> list[int]:
        """Return the indices of the interactions that contain every variable of term `index`."""
        return [other for other in self._interactions if set(self.terms[index]) < set(self.terms[other])]

    def has_reference_level(self, column: str) -> bool:
        """Return whether the main effect of a category has no coefficient for its reference, or there is none."""
        category = self.categories[column]
        reference_name = category.format_level_name(category.reference)
        return not any(reference_name in names for factors in self._factor_names for names in factors)

    def has_aliased_calendar_level(self, is_estimated: Mask) -> bool:
        """Return whether a term whose levels are in calendar order has a coefficient that is not in `is_estimated`."""
        columns = [name for name, category in self.categories.items() if category.is_in_calendar_order]
        return bool(columns) and not all(
            is_estimated[self.term_slices[index]].all() for index in self.find_terms(*columns)
        )

    def with_sorted_columns(self) -> DesignInfo:
        """Return the same level codes, with each category's design columns in sorted order."""
        encoders = [
            replace(encoder, has_sorted_columns=True) if isinstance(encoder, CategoricalEncoder) else encoder
            for encoder in self.encoders
        ]
        return self.with_encoders(encoders)

    def with_encoders(self, encoders: Sequence[Encoder]) -> DesignInfo:
        return DesignInfo(self.has_intercept, encoders, self.terms, self.answers, self.imputer)

    def encode_columns(self, model_frame: ModelFrame) -> dict[str, Values]:
        """Return by column the numbers, days or level codes."""
        codes = {name: category.recode_column(model_frame.coded[name]) for name, category in self.categories.items()}
        return {**model_frame.numbers, **codes}

    def transform_columns(self, columns: Mapping[str, Values], missing_masks: Mapping[str, Mask]) -> list[Values]:
        """Return the values of each variable and then each indicator. `missing_masks` marks the imputed values."""
        values = [encoder.transform(columns[encoder.variable.column]) for encoder in self.encoders]
        for name in self.indicator_columns:
            values.append(missing_masks[name].view(np.int8) if name in missing_masks else np.zeros(len(values[0])))
        return values

    def build_design(
        self,
        model_frame: ModelFrame,
        columns: Mapping[str, Values],
        rows: Selector,
        terms: tuple[TermColumns, ...] | None = None,
    ) -> DesignMatrix:
        """Return the design on `rows`. Its working columns are `terms`, or are centered on a sample of those rows."""
        spec, weights = model_frame.spec, model_frame.weights
        with np.errstate(over="ignore", invalid="ignore"):  # the solver tests its results for overflow
            values = (
                *self.transform_columns(columns, model_frame.missing_masks),
                apply_transform(columns[spec.y], spec.transform),
            )
            sqrt_weights = None if weights is None else np.sqrt(np.where(weights > 0, weights, np.nan))
        terms = terms or self._create_term_columns(values, sample_rows(rows, len(values[-1])))
        return DesignMatrix(self.has_intercept, terms, values, rows, sqrt_weights)

    def _join_factors(self, factor_names: Sequence[Sequence[list[str]]]) -> list[str]:
        """Return a name for each coefficient. In an interaction the first variable varies fastest, as in R."""
        names = [INTERCEPT] if self.has_intercept else []
        for factors in factor_names:
            names += factors[0] if len(factors) == 1 else [" × ".join(item[::-1]) for item in product(*factors[::-1])]
        return names + self.indicator_names

    def _label_columns(self, variable: int, names: list[str]) -> list[str]:
        encoder = self.encoders[variable]
        if (answers := self.answers.get(column := encoder.column)) is None:
            return names
        no_label, yes_label = (f"{column}[{word}]" for word in answers)
        labels = {f"{column}[0]": no_label, f"{column}[1]": yes_label}
        if encoder.is_raw and encoder.is_linear:
            labels[column] = yes_label
        return [labels.get(name, name) for name in names]

    def _create_term_columns(self, values: Sequence[Values], sample: Selector) -> tuple[TermColumns, ...]:
        """A term is centered only if all its lower-order terms come before it, since they absorb the shift."""
        earlier_terms, result = set[frozenset[int]](), []
        for index, term in enumerate(self.terms):
            is_centered = self.has_intercept and (
                len(term) == 1
                or all(
                    frozenset(lower) in earlier_terms
                    for size in range(1, len(term))
                    for lower in combinations(term, size)
                )
            )
            earlier_terms.add(frozenset(term))
            bases = [
                self.encoders[variable].create_basis(
                    variable, values[variable][sample], is_centered, self._has_reference(index, variable)
                )
                for variable in term
            ]
            result.append(TermColumns(tuple(bases)))
        for index in range(len(self.encoders), len(values) - 1):
            basis = PolynomialBasis.from_sample(index, values[index][sample], 1, self.has_intercept)
            result.append(TermColumns((basis,)))
        response = PolynomialBasis.from_sample(len(values) - 1, values[-1][sample], 1, self.has_intercept)
        return (*result, TermColumns((response,)))

    @cached_property
    def _interactions(self) -> list[int]:
        return [index for index, term in enumerate(self.terms) if len(term) > 1]

    def _has_reference(self, index: int, variable: int) -> bool:
        """Return whether a category drops its reference level in term `index`, by R's rule.

        It does if a lower-order term contains the term's other variables. Without an intercept, the first does not.
        """
        if not self.encoders[variable].variable.is_categorical:
            return True
        by_order = sorted(range(len(self.terms)), key=lambda other: len(self.terms[other]))
        rest = set(self.terms[index]) - {variable}
        if rest and not any(rest <= set(self.terms[other]) for other in by_order[: by_order.index(index)]):
            return False
        positions = ((other, item) for other in by_order for item in self.terms[other])
        categorical = (position for position in positions if self.encoders[position[1]].variable.is_categorical)
        return self.has_intercept or next(categorical) != (index, variable)
