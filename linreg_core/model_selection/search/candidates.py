"""The candidates of a search: their hierarchy, their rows, and their columns in the design matrix."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd

from linreg_core.arrays import Indices, Mask, Matrix, Selector
from linreg_core.design.model_data import ModelData, learn_model_data
from linreg_core.design.model_frame import ModelFrame, read_model_frame
from linreg_core.design.rows import RowSelection
from linreg_core.errors import ModelError
from linreg_core.estimators.penalized import Ridge
from linreg_core.formatting import quote_items
from linreg_core.linalg.design_matrix import DesignMatrix
from linreg_core.linalg.penalized import StandardizedGram
from linreg_core.spec.spec import OPTIONS, Spec, create_spec
from linreg_core.terms.base import Term, TermLike, get_parts
from linreg_core.terms.interaction import Interaction

type ModelFields = Spec | Mapping[str, Any]  # a mapping has fields of `Spec`, and its `x` may be empty or absent

_PLACEHOLDER = "\0empty model"


@dataclass(frozen=True, eq=False)
class CandidateDesign:
    """The design matrix of all candidates. `groups` has each one's columns, as indices among those of a problem.

    An imputed column's indicator belongs to every term of that column. Without an intercept, the matrix still starts
    with a constant column, which belongs to every category: a model's first one gets a column for each of its levels.
    """

    data: ModelData
    matrix: DesignMatrix
    groups: Sequence[Indices]
    has_intercept: bool

    @classmethod
    def from_rows(cls, model_frame: ModelFrame, rows: Selector) -> Self:
        """Learn the encoders and any imputation from the input's `rows` alone."""
        if absorbed := model_frame.spec.absorb:
            raise ModelError(
                f"Candidates cannot be ranked or searched with the fixed effects of {quote_items(absorbed)} absorbed. "
                "Leave those out or add them as categories, or compare models one by one."
            )
        has_intercept = model_frame.spec.intercept
        refit_frame = model_frame.for_refit()
        spec = replace(refit_frame.spec, intercept=True, estimator=Ridge())  # ridge admits more columns than rows
        row_count = model_frame.row_count if isinstance(rows, slice) else len(rows)
        selection = RowSelection(rows, np.empty(0, dtype=np.intp), row_count)
        data = learn_model_data(replace(refit_frame, spec=spec), selection)
        info = data.design_info
        groups = [
            np.r_[columns, [info.indicator_indices[name] for name in info.indicator_columns if name in names]].astype(
                np.intp
            )
            for columns, names in zip(info.term_slices, info.term_columns, strict=True)
        ]
        if has_intercept:
            return cls(data, data.design, [group - 1 for group in groups], True)
        for index, term in enumerate(model_frame.terms):
            if all(model_frame.variables[variable].is_categorical for variable in term):
                groups[index] = np.append(0, groups[index])
        return cls(data, data.design.to_raw(), groups, False)

    def standardize_gram(self, gram: Matrix) -> StandardizedGram:
        """Return the problem for the Gram matrix of some rows, whose first entry is their total weight."""
        if not np.isfinite(gram).all():
            raise ModelError("The squares of a candidate's values overflow. Rescale it, or remove its extreme values.")
        return StandardizedGram.from_gram(gram, self.has_intercept, gram[0, 0])


def to_term_list(terms: TermLike | Iterable[TermLike]) -> list[TermLike]:
    return [terms] if isinstance(terms, str | Term | int) else list(terms)


def split_model_fields(model: ModelFields) -> tuple[dict[str, Any], tuple[TermLike, ...]]:
    """Return the fields of `model` other than `x`, and then `x`."""
    if isinstance(model, Spec):
        return {name: getattr(model, name) for name in OPTIONS if name != "x"}, model.x
    if not isinstance(model, Mapping) or "y" not in model or not model.keys() <= OPTIONS.keys():
        raise ModelError(f'The model must be a Spec or a dict of its fields, such as {{"y": "price"}}, not {model!r}.')
    options = {name: value for name, value in model.items() if name not in ("x", "transform")}
    spec = create_spec(x=[_PLACEHOLDER], **options)
    spec = replace(spec, transform=model.get("transform") or spec.transform)
    return split_model_fields(spec)[0], tuple(to_term_list(model.get("x", ())))


def read_terms(frame: pd.DataFrame, fields: Mapping[str, Any], terms: Sequence[TermLike]) -> ModelFrame:
    """Return the model frame of `terms`. A `Spec` cannot be empty, so a column of zeros stands in for no terms."""
    if not terms:
        frame, terms = frame.copy(deep=False), [_PLACEHOLDER]
        frame[_PLACEHOLDER] = np.zeros(len(frame), dtype=np.int8)
    arguments: dict[str, Any] = {**fields, "x": tuple(terms), "focus": None}
    return read_model_frame(frame, Spec(**arguments))


def add_interaction_parts(model_frame: ModelFrame) -> ModelFrame:
    """Return `model_frame` with every lower-order term of each interaction, inserted before that if it was absent."""
    known, terms = set(map(frozenset, model_frame.terms)), list[TermLike]()
    for term, variables in zip(model_frame.spec.x, model_frame.terms, strict=True):
        part_by_variable = dict(zip(variables, get_parts(term), strict=True))
        for subset in (subset for size in range(1, len(variables)) for subset in combinations(variables, size)):
            if frozenset(subset) not in known:
                known.add(frozenset(subset))
                parts = tuple(part_by_variable[variable] for variable in subset)
                terms.append(Interaction(parts) if len(parts) > 1 else parts[0])
        terms.append(term)
    if len(terms) == len(model_frame.terms):
        return model_frame
    # A new main effect can change what a plain name in another interaction stands for.
    return add_interaction_parts(read_model_frame(model_frame.frame, replace(model_frame.spec, x=tuple(terms))))


def find_requirements(model_frame: ModelFrame) -> Mask:
    """Return a square matrix whose entry [i, j] says that term j is a lower-order part of term i."""
    terms = list(map(frozenset, model_frame.terms))
    requires = np.zeros((len(terms), len(terms)), dtype=bool)
    for index, term in enumerate(terms):
        if len(term) > 1:
            requires[index] = [other < term for other in terms]
    return requires
