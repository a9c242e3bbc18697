"""The collinearity check, by generalized variance inflation factors (GVIF; Fox and Monette, 1992)."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from linreg_core.arrays import Matrix, compute_row_norms
from linreg_core.diagnostics.base import OK, PROBLEM, WARNING, Check, Fix, Subsample
from linreg_core.diagnostics.derived_columns import DerivedColumn, find_derived_columns
from linreg_core.diagnostics.fixes import make_drop_fix
from linreg_core.fitting import try_fit_all_rows
from linreg_core.formatting import format_number, quote_items, quote_text
from linreg_core.postestimation.effects import run_predictor_test
from linreg_core.postestimation.focus import find_focus
from linreg_core.results.fit import Fit
from linreg_core.terms.base import get_parts

VIF_THRESHOLD = 10

_CHECK_NAME = "collinearity"
_MAX_DROP_CANDIDATES = 6
_MAX_LOG_GVIF = 700  # math.exp overflows just above this


def check_collinearity(fit: Fit) -> Check:
    derived = find_derived_columns(fit)
    vif = compute_vif(fit)["vif"]
    statistics = {f"vif[{name}]": value for name, value in vif.items()}
    result = _evaluate_vif(fit, vif, derived)
    seen = result.seen + _describe_structure(derived)
    if absorbed := fit.design_terms["term"][fit.is_absorbed].tolist():
        seen += f" That leaves out {quote_items(absorbed)}, which the fixed effects determine."
    return replace(result, seen=seen, compute_statistics=lambda: statistics)


def compute_vif(fit: Fit) -> pd.DataFrame:
    """Return `df`, `gvif` and `vif` = gvif^(1/df) by predictor. Both are inf for one that the others determine.

    A predictor's powers or levels form one group, and interactions are omitted, also where they are derived columns
    of the data. A model without an intercept is refitted with one.
    """
    main_effects = tuple(term for term in fit.spec.x if len(get_parts(term)) == 1)
    if not fit.spec.intercept and main_effects:
        spec = replace(fit.spec, x=main_effects, intercept=True, focus=None)
        fit = try_fit_all_rows(Subsample(fit).frame, spec) or fit
    column_groups, aliased_names = _group_columns_by_predictor(fit)
    for name, column in find_derived_columns(fit).items():
        group = column_groups.pop(name)
        if len(column.base_columns) == 1:
            column_groups[min(column.base_columns)] += group
    column_indices = [index for group in column_groups.values() for index in group]
    columns = fit.column_space.column_coordinates[int(fit.spec.intercept) :, column_indices]
    # R'R is the correlation matrix. GVIF is the determinant of a group's block in it, times that in its inverse.
    r_factor = np.asarray(np.linalg.qr(columns / np.linalg.norm(columns, axis=0), mode="r"))
    r_inverse = np.linalg.inv(r_factor)
    records, start = {}, 0
    for name, group in column_groups.items():
        df = len(group)
        block = slice(start, start + df)
        start += df
        if name in aliased_names:
            records[name] = (max(df, 1), math.inf, math.inf)
        elif df:
            log_gvif = max(_compute_log_gram_det(r_factor[:, block]) + _compute_log_gram_det(r_inverse[block].T), 0)
            records[name] = (df, math.exp(min(log_gvif, _MAX_LOG_GVIF)), math.exp(log_gvif / df))
    return pd.DataFrame(list(records.values()), list(records), ["df", "gvif", "vif"])


def _group_columns_by_predictor(fit: Fit) -> tuple[dict[str, list[int]], set[str]]:
    """Return each predictor's estimable main-effect columns, as coefficient indices, and the aliased predictors.

    A non-constant predictor is aliased if a level has no estimate, or if it is numeric and its first column has none.
    """
    column_groups, aliased_names = dict[str, list[int]](), set[str]()
    for term_index, span in enumerate(fit.term_slices):
        name, *interacting_names = fit.design_info.term_columns[term_index]
        if interacting_names:
            continue
        # Columns that are missing in the same rows overlap through the imputation, and not through their values.
        indices = span.start + np.flatnonzero(~(fit.design_info.is_missingness_coefficient | fit.is_absorbed)[span])
        is_estimable = fit.is_estimated[indices]
        group = column_groups.setdefault(name, [])
        is_aliased = not is_estimable.all() and (name in fit.design_info.categories or not (is_estimable[0] or group))
        if is_aliased and np.ptp(fit.get_training_values(name)) > 0:
            aliased_names.add(name)
        group.extend(indices[is_estimable])
    return column_groups, aliased_names


def _compute_log_gram_det(columns: Matrix) -> float:
    """Return log det(A'A) for A = `columns`, from the diagonal of its R factor."""
    is_single = columns.shape[1] == 1
    diagonal = compute_row_norms(columns.T) if is_single else np.diagonal(np.asarray(np.linalg.qr(columns, mode="r")))
    return 2 * float(np.log(np.abs(diagonal)).sum())


def _describe_structure(derived: Mapping[str, DerivedColumn]) -> str:
    """Return a sentence, after a space, on the `derived` columns, or "" if there are none."""
    if not derived:
        return ""
    name, column = next(iter(derived.items()))
    first, second = map(quote_text, column.factors)
    if len(derived) > 1:
        statement = f"{quote_items(derived)} are powers or products of other predictors"
    elif first == second:
        statement = f"{quote_text(name)} is the square of {first}"
    else:
        statement = f"{quote_text(name)} is the product of {first} and {second}"
    return f" {statement}: that is structure, not collinearity."


def _evaluate_vif(fit: Fit, vif: pd.Series[float], derived: Mapping[str, DerivedColumn]) -> Check:
    ok_consequence = "The data can tell each predictor's part from the others'."
    if len(vif) < 2:
        seen = "Collinearity (overlap) takes two separate predictors, and this model has fewer."
        return Check(_CHECK_NAME, OK, seen, ok_consequence)
    if aliased_names := vif.index[np.isinf(vif)].tolist():
        return _make_aliased_check(fit, aliased_names)
    # With few rows per coefficient, even independent predictors have a large VIF.
    expected_vif = (fit.row_count - 1) / max(fit.row_count - fit.rank + 1, 1)
    threshold = VIF_THRESHOLD * expected_vif**2 if expected_vif > 1.5 else VIF_THRESHOLD
    high_vif = vif[vif >= threshold].sort_values(ascending=False)
    if high_vif.empty:
        seen = f"The largest VIF (variance inflation factor) is {format_number(vif.max(), 2)}, "
        seen += f"for {quote_text(vif.idxmax())}."
        return Check(_CHECK_NAME, OK, seen, ok_consequence)
    return _make_high_vif_check(fit, high_vif, derived)


def _make_aliased_check(fit: Fit, names: list[str]) -> Check:
    focus = find_focus(fit)

    def find_fixes() -> list[Fix]:
        """Offer to drop only the predictors without which the fitted values stay the same."""
        subsample = Subsample(fit)
        others = [name for name in reversed(fit.spec.predictors) if name not in names]
        for candidates in (names, others):
            fixes = (make_drop_fix(fit.spec, name) for name in candidates[:_MAX_DROP_CANDIDATES] if name != focus)
            refits = ((fix, try_fit_all_rows(subsample.frame, fix.spec)) for fix in fixes)
            if redundant := [fix for fix, refit in refits if refit and refit.rank == subsample.fit.rank]:
                return redundant[:3]
        return []

    return Check(
        _CHECK_NAME,
        PROBLEM,
        f"There is exact collinearity: the earlier predictors determine {quote_items(names)}, wholly or in part.",
        "Some terms have no estimate, and the earlier coefficients take in their part. Predictions are unharmed.",
        f"exact collinearity: other predictors determine {quote_items(names, 2)}",
        caveat=f"The effect of {quote_text(focus)} cannot be separated from the others'." if focus in names else "",
        side_effect="Some terms have no estimate.",
        column=names[0],
        find_fixes=find_fixes,
    )


def _make_high_vif_check(fit: Fit, high_vif: pd.Series[float], derived: Mapping[str, DerivedColumn]) -> Check:
    """Return the alarm for the predictors in `high_vif`, which is sorted in descending order."""
    names, focus, alpha = high_vif.index.tolist(), find_focus(fit), 1 - fit.spec.level
    factors = {base for column in derived.values() for base in column.base_columns}
    p_values = {
        name: run_predictor_test(
            fit, name, *(key for key, column in derived.items() if name in column.base_columns)
        ).p_value
        for name in names[:50]
    }
    unneeded = sorted((name for name in p_values if p_values[name] > alpha), key=lambda name: -p_values[name])
    fixes = [make_drop_fix(fit.spec, name) for name in unneeded if name != focus and name not in factors][:2]

    verdict, caveat = WARNING, ""
    subject = focus if focus is not None and focus in names else names[0]
    width_factor = format_number(math.sqrt(high_vif[subject]), 2)
    consequence = f"The interval for {quote_text(subject)} is {width_factor} times as wide as it would otherwise be."
    inflation = f"The interval for {quote_text(subject)} is inflated {width_factor}-fold."
    if focus in unneeded:
        caveat = inflation
    if len(unneeded) == len(p_values) and run_predictor_test(fit, *names).p_value < alpha:
        verdict = PROBLEM if focus in names else WARNING
        consequence = f"Together they matter, yet none seems to by itself. {consequence}"
    elif not unneeded:
        consequence += " Each is significant even so." if len(names) > 1 else " It is significant even so."
    if focus is not None and focus not in names:
        consequence += f" {quote_text(focus)} is not among the collinear predictors."
    overlap = "overlap" if len(names) > 1 else "overlaps with the others"
    return Check(
        _CHECK_NAME,
        verdict,
        f"There is collinearity: {quote_items(names)} {overlap}. "
        f"The largest VIF (variance inflation factor) is {format_number(high_vif.iloc[0], 2)}.",
        f"{consequence} Predictions are unharmed.",
        "collinearity (predictors overlap)",
        caveat=caveat,
        side_effect=inflation,
        column=names[0],
        find_fixes=lambda: fixes,
    )
