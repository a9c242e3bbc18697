"""The sentences and tables of a ridge or lasso fit, which has a penalty and no tests or intervals."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from linreg_core.estimators.penalized import Lasso
from linreg_core.formatting import (
    count_required_digits,
    format_count,
    format_number,
    join_items,
    to_single_line,
    to_upper_initial,
)
from linreg_core.postestimation import effects
from linreg_core.postestimation.penalized import find_largest_contributor, list_kept_predictors
from linreg_core.postestimation.structure import find_products
from linreg_core.report import glossary
from linreg_core.report.apa import format_apa_proportion
from linreg_core.report.blocks import Italic, Paragraph, make_paragraph
from linreg_core.report.phrases import choose_step, describe_response, describe_shift, make_step
from linreg_core.report.result_table import CellKind, Column, ResultTable
from linreg_core.results.fit import Fit

PENALTY_HELP_TEXT = "How strongly the standardized coefficients are shrunk towards zero. Larger gives a simpler model."
NO_INTERVALS = "Ridge and lasso give no intervals, since the penalty biases their estimates."

_TRAINING_R2_HELP_TEXT = (
    "The share of the response's variation that the model accounts for in the rows that it was fitted on. "
    "Expect less on new rows: a hold-out or cross-validation measures that."
)
_KEPT_HELP_TEXT = "The predictors that have a coefficient other than zero."
_INFERENCE_KEYS = ["std_error", "statistic", "p_value", "ci_low", "ci_high", "pi_low", "pi_high"]
_INFLUENCE_KEYS = ["leverage", "studentized", "cooks_distance"]
_MAX_NAMED_IN_FINDING = 4


def omit_inference(fit: Fit, table: ResultTable) -> ResultTable:
    """Return `table`, without its standard errors, tests and intervals if `fit` is penalized."""
    if not fit.is_penalized:
        return table
    return replace(
        table,
        records=[{key: value for key, value in row.items() if key not in _INFERENCE_KEYS} for row in table.records],
        columns=[
            replace(column, resolution=math.nan) if column.resolution in _INFERENCE_KEYS else column
            for column in table.columns
            if column.key not in _INFERENCE_KEYS
        ],
        level=None,
        clear_rows={},
    )


def omit_inference_columns(fit: Fit, frame: pd.DataFrame) -> pd.DataFrame:
    """Return a frame of results, without the columns that `fit` lacks if it is penalized."""
    if not fit.is_penalized:
        return frame
    return frame.drop(columns=[*_INFERENCE_KEYS, *_INFLUENCE_KEYS, "level"], errors="ignore")


def build_penalized_summary_table(fit: Fit) -> ResultTable:
    """Return one row with the statistics of `fit.summary` that apply, the penalty and the kept predictors."""
    assert fit.penalization is not None
    summary, kept_names = fit.summary, list_kept_predictors(fit)
    record: dict[str, Any] = {
        **{key: getattr(summary, key) for key in ("n", "r2", "r2_centred", "rmse", "mae")},
        "estimator": fit.spec.estimator.public_name.lower(),
        "penalty": fit.penalization.penalty,
        "is_tuned": fit.penalization.tuning is not None,
        "kept_predictors": kept_names,
    }
    r2_label = "Training R²" if summary.r2_centred else "Training R² (uncentred)"
    penalty_label = f"{fit.spec.estimator.public_name} penalty"
    columns = [
        Column("r2", r2_label, r2_label, CellKind.PROPORTION, _TRAINING_R2_HELP_TEXT),
        Column("penalty", penalty_label, penalty_label, help_text=PENALTY_HELP_TEXT),
        Column("kept", "Predictors kept", "Predictors kept", CellKind.TEXT, _KEPT_HELP_TEXT),
        Column("n", "Training rows" if fit.spec.holdout else "Rows", "Rows used", CellKind.COUNT, glossary.ROW_COUNT),
        Column("rmse", "Training RMSE", "Training RMSE", help_text=glossary.RMSE, digits=6),
        Column("mae", "Training MAE", "Training MAE", help_text=glossary.MAE, digits=6),
    ]
    return ResultTable([record], columns, {"kept": [f"{len(kept_names):,} of {len(fit.spec.predictors):,}"]})


def describe_penalized_finding(fit: Fit) -> str:
    """State which predictors are kept and what they account for, and then the effect of the leading one."""
    response, count, kept_names = to_single_line(fit.spec.response), len(fit.spec.predictors), list_kept_predictors(fit)
    if math.isnan(r2 := fit.summary.r2):
        return f"{to_single_line(fit.spec.y)} never varies, so there is no relationship to describe."
    if (predictor := find_largest_contributor(fit)) is None:
        return f"{_get_subject(fit)} keeps no predictor, so it predicts the same {response} for every row."
    if len(kept_names) < count:
        labels = list(map(to_single_line, kept_names))
        names = f" ({join_items(labels)})" if len(labels) <= _MAX_NAMED_IN_FINDING else ""
        opening = f"{_get_subject(fit)} keeps {len(kept_names):,} of {count:,} predictors{names}, and accounts"
    else:
        opening = f"{_get_subject(fit)} on {format_count(count, 'predictor')} accounts"
    percent = format_number(100 * r2, count_required_digits(99, 1000 * (1 - r2), minimum=2))
    share = f"{percent}%" if r2 >= 0.001 else "less than 0.1%"
    center = "" if fit.summary.r2_centred else " about zero"
    text = f"{opening} for {share} of the variation in {response}{center} in the training rows."
    label = to_single_line(focus := fit.spec.focus or predictor)
    if focus not in kept_names:
        return f"{text} It drops {label}, which does not show that {label} is unrelated."
    if effect := _describe_effect(fit, focus):
        effect = f"With the others held fixed, {effect}" if len(kept_names) > 1 else to_upper_initial(effect)
        return f"{text} {effect}."
    return f"{text} The predictions vary most with {label}." if len(kept_names) > 1 and focus == predictor else text


def describe_kept_predictors(fit: Fit) -> str:
    """Name every predictor that is kept, and every one whose coefficients are all zero."""
    kept_names = list_kept_predictors(fit)
    dropped = [name for name in fit.spec.predictors if name not in kept_names]
    if not kept_names:
        return "Every slope is zero, so no predictor is kept."
    if not dropped:
        return "Every predictor is kept."
    kept_text, dropped_text = (
        join_items(list(map(to_single_line, names)), limit=len(names)) for names in (kept_names, dropped)
    )
    text = f"Kept: {kept_text}. Dropped, with coefficients of zero: {dropped_text}."
    if isinstance(fit.spec.estimator, Lasso):
        text += " Of correlated predictors the lasso may keep only one, so a dropped one need not be unrelated."
    return text


def build_penalized_paragraph(fit: Fit, digits: int) -> Paragraph:
    """Return the results paragraph of a document."""
    summary, method = fit.summary, fit.spec.estimator.describe_method(fit.spec.weights is not None)
    predictors = join_items([to_single_line(label) for label in fit.design_info.term_labels], limit=12)
    runs = [
        f"A {method} was fitted to predict {to_single_line(fit.spec.response)} from {predictors} (",
        Italic("N"),
        f" = {summary.n:,}).",
    ]
    if not math.isnan(summary.r2):
        opening = " On the training rows, " if summary.r2_centred else " On the training rows, uncentred "
        runs += [opening, Italic("R"), f"² = {format_apa_proportion(summary.r2, digits)}."]
    return make_paragraph(*runs, f" {describe_kept_predictors(fit)}")


def describe_objective(fit: Fit) -> Iterator[str]:
    """Yield the sentences of the methods that define the penalty."""
    error = "mean squared error" if fit.spec.weights is None else "weighted mean squared error"
    total = "the sum of the absolute" if isinstance(fit.spec.estimator, Lasso) else "half the sum of the squared"
    yield f"It minimizes half the {error} plus the penalty times {total} slopes."
    if fit.spec.intercept:
        yield "For that, each column is scaled to a standard deviation of 1, and the intercept is not penalized."
    else:
        yield "For that, each column is scaled to a root mean square of 1."
    yield "The coefficients are reported in the original units."
    if any(map(fit.design_info.has_reference_level, fit.design_info.categories)):
        yield "Levels are shrunk towards their reference level, so the fit depends on which that is."
    yield describe_kept_predictors(fit)


def _get_subject(fit: Fit) -> str:
    return "The lasso" if isinstance(fit.spec.estimator, Lasso) else "Ridge regression"


def _describe_effect(fit: Fit, predictor: str) -> str:
    """Return a clause on the slope or the widest gap of `predictor`, or "" if that depends on other columns."""
    is_in_product = any(predictor in (name, *factors) for name, factors in find_products(fit).items())
    if is_in_product or effects.list_moderators(fit, predictor) or len(effects.count_value_rows(fit, predictor)) == 1:
        return ""
    if predictor in fit.design_info.categories or effects.is_curved(fit, predictor):
        step = make_step(fit, predictor, *effects.find_extreme_values(fit, predictor))
    else:
        step = choose_step(fit, predictor)
    if not abs(change := effects.estimate_difference(fit, predictor, step.start, step.end).estimate) > 0:
        return ""
    return f"{step.clause}, {describe_response(fit)} is predicted to be {describe_shift(fit, change)}"
