"""The notes on a fit: each convention that is not the default, and the cause of each undefined statistic."""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd

from linreg_core.data.lookup import normalize_name
from linreg_core.design.model_data import ModelData
from linreg_core.estimators.base import Capability
from linreg_core.estimators.penalized import Penalization
from linreg_core.inference.covariance import Covariance
from linreg_core.inference.tables import Summary
from linreg_core.linalg.least_squares import Solution
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note
from linreg_core.results.fixed_effects import FixedEffects

MIN_RELIABLE_CLUSTERS = 20


def describe_terms(data: ModelData, solution: Solution, effects: FixedEffects | None) -> Iterator[Note]:
    """Yield notes on the coefficients that have no estimate, and on levels that may be misspellings."""
    info, is_kept = data.design_info, solution.factorization.is_kept
    if effects:
        yield from effects.iterate_notes(info)
        is_kept = is_kept | np.append(effects.is_absorbed, False)
    constant, collinear, has_interaction = list[str](), list[str](), False
    is_redundant = info.is_missingness_coefficient & ~is_kept[:-1] if info.imputer else np.zeros_like(is_kept)
    for label, columns, span in zip(info.term_labels, info.term_columns, info.term_slices, strict=True):
        if is_kept[span].all():
            continue
        if len(columns) == 1 and not is_kept[span].any() and data.is_constant(columns[0]):
            constant.append(label)
            is_redundant[span] = False
        else:
            collinear += np.array(info.coefficient_names[span], dtype=object)[
                ~(is_kept[span] | is_redundant[span])
            ].tolist()
            has_interaction |= len(columns) > 1
    if constant:
        yield create_note("constant_predictor", terms=constant)
    if collinear:
        yield create_note("collinear", terms=collinear, has_interaction=has_interaction)
    if is_redundant.any():
        yield create_note(
            "shared_missingness", terms=[info.coefficient_names[index] for index in np.flatnonzero(is_redundant)]
        )
    for name, category in info.categories.items():
        levels_by_key = dict[str, list[str]]()
        for level in category.levels:
            levels_by_key.setdefault(re.sub(r"[ .,;]+$", "", normalize_name(level)), []).append(level)
        if groups := [levels for levels in levels_by_key.values() if len(levels) > 1]:
            yield create_note("similar_levels", name=name, groups=groups)


def describe_residuals(data: ModelData, solution: Solution) -> Iterator[Note]:
    """Yield the reason, if there is one, why the fit has no residual variance."""
    spec, factorization = data.model_frame.spec, solution.factorization
    if np.linalg.norm(factorization.triangle[int(spec.intercept) :, -1]) <= factorization.input_errors[-1]:
        if spec.absorb and not data.is_constant(spec.y):
            yield create_note("absorbed_response", name=spec.y, names=spec.absorb)
        else:
            yield create_note("constant_response", name=spec.y)
    elif spec.estimator.is_penalized:
        return
    elif not solution.df_resid:
        yield create_note("saturated")
    elif solution.is_perfect:
        yield create_note("perfect_fit", name=spec.y)


def describe_errors(
    covariance: Covariance,
    terms: pd.DataFrame,
    summary: Summary,
    data: ModelData,
    find_unit_leverage_rows: Callable[[], Sequence[int]],
) -> Iterator[Note]:
    """Yield notes on robust errors and tests that are undefined or unreliable."""
    if covariance.undefined_directions is None:
        return
    is_clustered = data.model_frame.spec.cluster is not None
    rows = find_unit_leverage_rows() if covariance.undefined_directions.size else None
    if covariance.untestable_directions is not None:
        yield create_note("cluster_effects", names=data.cluster_effects)
    elif undefined := terms["term"][terms["std_error"].isna() & terms["estimate"].notna()].tolist():
        yield create_note("no_error", terms=undefined, unit_leverage_rows=rows)
    elif np.isnan(summary.f_statistic) and summary.df_model:
        yield create_note("no_joint_test", unit_leverage_rows=rows)
    if covariance.is_repaired:
        yield create_note("repaired_covariance")
    if is_clustered and covariance.df + 1 < MIN_RELIABLE_CLUSTERS:
        yield create_note("few_clusters", count=covariance.df + 1)


def describe_penalty(penalization: Penalization | None) -> Iterator[Note]:
    if penalization is None:
        return
    tuning = penalization.tuning
    yield create_note(
        "penalty",
        method=penalization.estimator.public_name.lower(),
        penalty=penalization.penalty,
        fold_count=tuning and tuning.fold_count,
        fold_method=tuning and tuning.keys.method,
        column=tuning and tuning.keys.column,
    )
    yield create_note("no_inference")


def describe_conventions(data: ModelData, covariance: Covariance) -> Iterator[Note]:
    spec, info = data.model_frame.spec, data.design_info
    if Capability.PROJECTION not in spec.estimator.capabilities and not spec.estimator.is_penalized:
        yield create_note("no_projection", method=spec.estimator.describe_method(spec.weights is not None))
    if not spec.intercept:
        yield create_note("no_intercept")
    categories = ((name, category) for name, category in info.categories.items() if info.has_reference_level(name))
    if references := {name: category.levels[category.reference] for name, category in categories}:
        yield create_note("reference", references=references)
    if dates := [name for name in spec.predictors if name in data.model_frame.date_columns]:
        yield create_note("date_predictors", names=dates)
    if any(info.find_higher_terms(index) for index in range(len(info.terms))):
        yield create_note("conditional_effects")
    if spec.transform:
        yield create_note("transform", response=spec.response, name=spec.y)
    if spec.weights is not None:
        yield create_note("weights", weights=spec.weights)
    if spec.covariance_type.is_robust and not spec.estimator.is_penalized:
        yield create_note("errors", description=covariance.description)
