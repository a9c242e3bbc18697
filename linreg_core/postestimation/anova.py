"""The full analysis of variance: a type II or III test of each term, and the model, residual and total rows."""

import math

import numpy as np
import pandas as pd

from linreg_core.arrays import divide_or_nan
from linreg_core.errors import ModelError
from linreg_core.estimators.base import Capability
from linreg_core.inference.tables import JointTest
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note
from linreg_core.postestimation import reference_grid as grid
from linreg_core.postestimation.effects import format_predictor_value
from linreg_core.results.fit import Fit
from linreg_core.terms.spline import Spline

ANOVA_TYPE_LABELS = {2: "II", 3: "III"}
SUMMARY_ROWS = ("Model", "Residual", "Total")


def compute_anova(fit: Fit, ss_type: int = 2) -> pd.DataFrame:
    """Return term, df, sum_sq, mean_sq, statistic, p_value and partial_eta_sq, by sums of squares of type 2 or 3.

    The rows are those of `fit.anova`, and then Model, Residual and Total. `attrs["notes"]` has the conventions and the
    reasons for NaN.
    """
    grid.require_inference(fit, "ANOVA tables")
    if ss_type not in tuple(ANOVA_TYPE_LABELS):
        raise ModelError(f"The type of the sums of squares must be 2 or 3, not {ss_type!r}.")
    info, summary = fit.design_info, fit.summary
    labels = [*info.term_labels, *info.indicator_names]
    tests = [_test_term(fit, index, ss_type) for index in range(len(labels))]
    residual_norm = fit.sigma * math.sqrt(fit.df_resid) if fit.has_residuals else 0.0
    rows = [
        *tests,
        (summary.df_model, fit.explained_norm, summary.f_statistic, summary.f_p_value),
        (fit.df_resid, residual_norm, math.nan, math.nan),
        (summary.df_model + fit.df_resid, math.hypot(fit.explained_norm, residual_norm), math.nan, math.nan),
    ]
    df, norms, statistics, p_values = np.array(rows).T
    if not fit.has_capability(Capability.PROJECTION):
        norms[:] = np.nan
    with np.errstate(over="ignore"):
        sums = np.square(norms)
    mean_squares, shares = divide_or_nan(sums, df), np.square(divide_or_nan(norms, np.hypot(norms, residual_norm)))
    mean_squares[-1] = shares[-2:] = np.nan
    table = {"term": [*labels, *SUMMARY_ROWS], "df": df.astype(int), "sum_sq": sums, "mean_sq": mean_squares}
    table |= {"statistic": statistics, "p_value": p_values, "partial_eta_sq": shares}
    return grid.attach_notes(pd.DataFrame(table), _describe_table(fit, ss_type, dict(zip(labels, tests, strict=True))))


def _test_term(fit: Fit, index: int, ss_type: int) -> JointTest:
    info, functions = fit.design_info, fit.linear_functions
    higher_terms = info.find_higher_terms(index) if index < len(info.terms) else []
    if ss_type == 2 or not higher_terms:
        return fit.test_terms([index], higher_terms)
    rows = functions.build_type_3_rows(index, grid.get_averaged_variables(fit))
    return functions.test_jointly(functions.evaluate_rows(rows))


def _describe_table(fit: Fit, ss_type: int, tests: dict[str, JointTest]) -> list[Note]:
    info = fit.design_info
    moderators = {
        info.encoders[variable].variable: None
        for index, term in enumerate(info.terms)
        for higher in info.find_higher_terms(index)
        for variable in info.terms[higher]
        if variable not in term
    }
    notes = [create_note("anova_type", ss_type=ss_type, has_interactions=bool(moderators))]
    if ss_type == 3 and moderators:
        factors = grid.find_factors(fit)
        held = {
            item.column if isinstance(item, Spline) else str(item): (
                format_predictor_value(fit, item.column, fit.ranges[item.column][0])
                if isinstance(item, Spline)
                else "0"
            )
            for item in moderators
            if item.column not in factors
        }
        averaged = list(dict.fromkeys(item.column for item in moderators if item.column in factors))
        is_centered = all(getattr(item, "scaling", None) for item in moderators if item.column not in factors)
        notes.append(create_note("type_3_conditions", averaged=averaged, held=held, is_centered=is_centered))
    if fit.spec.absorb:
        notes.append(create_note("within_anova", names=fit.spec.absorb))
    if not fit.summary.r2_centred:
        notes.append(create_note("uncentered_anova"))
    if fit.spec.weights is not None:
        notes.append(create_note("weighted_anova"))
    if fit.spec.errors != "classical" or fit.spec.cluster:
        notes.append(create_note("robust_anova", errors=fit.errors_description, df=fit.summary.df_tests))
    if inestimable := [label for label, test in tests.items() if math.isnan(test.norm)]:
        notes.append(create_note("not_estimable", labels=inestimable[:5], count=len(inestimable)))
    untested = [label for label, test in tests.items() if math.isnan(test.statistic) and label not in inestimable]
    if untested := untested + (["Model"] if math.isnan(fit.summary.f_statistic) else []):
        notes.append(create_note("no_wald_test", labels=untested))
    return notes
