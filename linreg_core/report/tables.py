"""Builds the result tables of one fit. The screen, the text, the JSON and the documents all render these."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from linreg_core.datasets.synthetic import Synthetic
from linreg_core.formatting import format_count, format_number, format_proportion, format_rounded_p_value
from linreg_core.model_selection.cross_validation import scores
from linreg_core.postestimation.slopes import simple_slopes
from linreg_core.postestimation.teaching import compute_true_coefficients
from linreg_core.report import glossary
from linreg_core.report.blocks import Italic
from linreg_core.report.penalized import build_penalized_summary_table, omit_inference
from linreg_core.report.result_table import CellKind, Column, Metric, Record, ResultTable, make_interval_columns
from linreg_core.results.fit import Fit

PRECISE_DIGITS = 6
CRITERION_RESOLUTION = 0.1  # of AIC and BIC, which matter only as differences
WITHIN_R2_HELP_TEXT = "The share that the predictors account for of the variation that the fixed effects leave."

_WITHIN_R2 = Column("r2_within", "Within R²", "Within R²", CellKind.PROPORTION, WITHIN_R2_HELP_TEXT)
_TERM = Column("label", "Term", "Term", CellKind.TEXT)
_STD_ERROR = Column("std_error", "Std. error", Italic("SE"), help_text=glossary.STD_ERROR)
_T_STATISTIC = Column("statistic", "t", Italic("t"), CellKind.STATISTIC, glossary.T_STATISTIC)
_P_VALUE = Column("p_value", "p-value", Italic("p"), CellKind.P_VALUE, glossary.P_VALUE)
_RMSE = Column("rmse", "RMSE", "RMSE", help_text=glossary.RMSE, digits=PRECISE_DIGITS)
_MAE = Column("mae", "MAE", "MAE", help_text=glossary.MAE, digits=PRECISE_DIGITS)


def build_coefficient_table(fit: Fit, truth: Synthetic | None = None, with_standardized: bool = False) -> ResultTable:
    """Return `fit.terms`, with the true values if the model matches `truth`.

    `with_standardized` adds the column β to documents, which takes a pass over the rows.
    """
    columns, lists_intercept = (
        [_TERM, _make_estimate_column(CellKind.ESTIMATE)],
        fit.spec.intercept and not fit.spec.absorb,
    )
    derived: dict[str, Sequence[Any]] = {"label": fit.design_info.coefficient_labels[-len(fit.terms) :]}
    if truth and (true_values := compute_true_coefficients(truth, fit)) is not None:
        derived["true_value"] = list(true_values)
        columns.append(Column("true_value", "True value", None, help_text=glossary.TRUE_VALUE, digits=PRECISE_DIGITS))
    columns.append(_STD_ERROR)
    if with_standardized:
        estimates = fit.standardized["estimate"]
        derived["standardized"] = [None, *estimates] if lists_intercept else list(estimates)
        columns.append(Column("standardized", None, "β"))
    columns += [_T_STATISTIC, _P_VALUE, *make_interval_columns(fit.spec.level, resolution="std_error")]
    return _build_test_table(fit, fit.terms.to_dict("records"), columns, derived, first_effect=int(lists_intercept))


def build_standardized_table(fit: Fit) -> ResultTable:
    estimate = Column("estimate", "Standardized", "β", help_text=glossary.STANDARDIZED)
    columns = [_TERM, estimate, *make_interval_columns(fit.spec.level)]
    intercept_count = int(fit.spec.intercept)
    table = ResultTable(
        fit.standardized.to_dict("records"),
        columns,
        {"label": fit.design_info.coefficient_labels[intercept_count:]},
        level=fit.spec.level,
        clear_rows={"estimate": _find_clear_rows(fit, fit.design_terms["p_value"].tolist()[intercept_count:])},
    )
    return omit_inference(fit, table)


def build_simple_slopes_table(fit: Fit) -> ResultTable:
    """Return the table of `simple_slopes`. It has no rows unless the model has a two-way interaction."""
    records = simple_slopes(fit).to_dict("records")
    label_by_name = dict(zip(fit.design_info.coefficient_names, fit.design_info.coefficient_labels, strict=True))
    labels = [label_by_name.get(row["term"], row["term"]) for row in records]
    derived = {
        "label": labels,
        "condition": [f"{row['moderator']} is {row['at']}" for row in records],
        "slope": [
            f"{label} where {row['moderator']} is {row['at']}" for label, row in zip(labels, records, strict=True)
        ],
    }
    columns = [
        Column("label", "Term", None, CellKind.TEXT),
        Column("condition", "Where", None, CellKind.TEXT),
        Column("slope", None, "Slope", CellKind.TEXT),
        _make_estimate_column(CellKind.NUMBER),
        _STD_ERROR,
        _T_STATISTIC,
        _P_VALUE,
        *make_interval_columns(fit.spec.level, resolution="std_error"),
    ]
    return _build_test_table(fit, records, columns, derived)


def has_anova(fit: Fit) -> bool:
    """Return whether the ANOVA table says more than the coefficient table."""
    return not fit.is_penalized and fit.summary.df_model > 1


def build_anova_table(fit: Fit) -> ResultTable:
    r2_label = "within R²" if fit.spec.absorb else "R²"
    columns = [
        Column("term", "Predictor", "Predictor", CellKind.TEXT),
        Column("df", "df", Italic("df"), CellKind.COUNT, glossary.DEGREES_OF_FREEDOM),
        Column("sum_sq", "Sum of squares", Italic("SS"), help_text=glossary.SUM_OF_SQUARES, digits=PRECISE_DIGITS),
        Column("statistic", "F", Italic("F"), CellKind.STATISTIC, glossary.F_STATISTIC),
        _P_VALUE,
        Column(
            "unique_r2", f"Unique share of {r2_label}", f"Unique {r2_label}", CellKind.PROPORTION, glossary.UNIQUE_R2
        ),
    ]
    return _build_test_table(fit, fit.anova.to_dict("records"), columns, {})


def build_holdout_table(fit: Fit) -> ResultTable:
    """Return the scores on the training rows and then on the test rows. `fit` must have a hold-out."""
    columns = [
        Column("set", "Set", "Rows", CellKind.TEXT),
        Column("n", "Rows", Italic("N"), CellKind.COUNT, glossary.ROW_COUNT),
        Column("mse", "MSE", None, help_text=glossary.MSE, digits=PRECISE_DIGITS),
        _RMSE,
        _MAE,
        Column("r2", _get_r2_label(fit), "R²", CellKind.PROPORTION, glossary.R2),
    ]
    return ResultTable(scores(fit).to_dict("records"), columns, {"set": ["Training", "Test"]})


def build_summary_table(fit: Fit) -> ResultTable:
    """Return `fit.summary` as a table of one row."""
    if fit.is_penalized:
        return build_penalized_summary_table(fit)
    summary = fit.summary
    r2_label = _get_r2_label(fit)
    f_test = format_number(summary.f_statistic)
    if not math.isnan(summary.f_statistic):
        f_test += f" on {summary.df_model:,} and {summary.df_tests:,} df"
    columns = [
        Column("n", "Training rows" if fit.spec.holdout else "Rows", "Rows used", CellKind.COUNT, glossary.ROW_COUNT),
        Column("r2", r2_label, r2_label, CellKind.PROPORTION, glossary.R2),
        *([_WITHIN_R2] if fit.spec.absorb else []),
        Column("adj_r2", f"Adjusted {r2_label}", f"Adjusted {r2_label}", CellKind.PROPORTION, glossary.ADJUSTED_R2),
        Column("f_test", "F", None, CellKind.TEXT, glossary.F_STATISTIC),
        Column("f_statistic", None, f"F({summary.df_model}, {summary.df_tests})"),
        Column("f_p_value", "Model p-value", "p of F", CellKind.P_VALUE, glossary.MODEL_P_VALUE),
        Column("sigma", "Residual SD", "Residual SD", help_text=glossary.RESIDUAL_SD),
        _RMSE,
        _MAE,
        Column("aic", "AIC", "AIC", help_text=glossary.AIC, digits=PRECISE_DIGITS, resolution=CRITERION_RESOLUTION),
        Column("bic", "BIC", "BIC", help_text=glossary.BIC, digits=PRECISE_DIGITS, resolution=CRITERION_RESOLUTION),
    ]
    return ResultTable([asdict(summary)], columns, {"f_test": [f_test]})


def build_primary_metrics(fit: Fit) -> list[Metric]:
    """Return the summary statistics that the screen shows first, with the test R² if there is a hold-out."""
    if fit.is_penalized:
        r2, *others = build_summary_table(fit).to_metrics(["r2", "penalty", "kept", "n"])
        return [r2, *_build_test_r2_metrics(fit), *others]
    summary = fit.summary
    keys = ["r2", "adj_r2", "sigma", "f_test", "f_p_value", "n"]
    r2, adjusted_r2, sigma, f_test, p_value, row_count = build_summary_table(fit).to_metrics(keys)
    if not math.isnan(summary.f_statistic):
        help_text = f"{f_test.help_text} The degrees of freedom are in parentheses."
        f_test = Metric(f"F({summary.df_model}, {summary.df_tests})", format_number(summary.f_statistic), help_text)
    p_value = replace(p_value, value=format_rounded_p_value(summary.f_p_value, 1 - fit.spec.level))
    return [
        r2,
        *(_build_within_r2_metrics(fit) or [adjusted_r2]),
        *_build_test_r2_metrics(fit),
        sigma,
        f_test,
        p_value,
        row_count,
    ]


def build_secondary_metrics(fit: Fit) -> list[Metric]:
    keys = ["rmse", "mae"] if fit.is_penalized else ["rmse", "mae", "aic", "bic"]
    return build_summary_table(fit).to_metrics(["adj_r2", *keys] if fit.spec.absorb else keys)


def build_text_metrics(fit: Fit) -> list[Metric]:
    """Return all summary statistics for a terminal, where the p-value is exact."""
    if fit.is_penalized:
        return [*build_primary_metrics(fit), *build_secondary_metrics(fit)]
    keys = ["r2", "sigma", "f_p_value", "n", "adj_r2", "f_test", "rmse", "mae", "aic", "bic"]
    r2, *others = build_summary_table(fit).to_metrics(keys)
    return [r2, *_build_within_r2_metrics(fit), *_build_test_r2_metrics(fit), *others]


def describe_fitted_rows(fit: Fit) -> str:
    """Return "244 rows", or the counts of training and held-out rows with the hold-out's definition."""
    if not fit.spec.holdout:
        return format_count(fit.summary.n, "row")
    return f"{format_count(fit.summary.n, 'training row')}, with {len(fit.rows.test):,} held out ({fit.spec.holdout})"


def _build_test_table(
    fit: Fit,
    records: Sequence[Record],
    columns: Sequence[Column],
    derived: Mapping[str, Sequence[Any]],
    first_effect: int = 0,
) -> ResultTable:
    """Return a table whose significant p-values are marked, from the row `first_effect` on."""
    clear_rows = [row for row in _find_clear_rows(fit, [row["p_value"] for row in records]) if row >= first_effect]
    table = ResultTable(records, columns, derived, level=fit.spec.level, clear_rows={"p_value": clear_rows})
    return omit_inference(fit, table)


def _find_clear_rows(fit: Fit, p_values: Sequence[float]) -> list[int]:
    return [index for index, p_value in enumerate(p_values) if p_value < 1 - fit.spec.level]


def _build_within_r2_metrics(fit: Fit) -> list[Metric]:
    return build_summary_table(fit).to_metrics(["r2_within"]) if fit.spec.absorb else []


def _build_test_r2_metrics(fit: Fit) -> list[Metric]:
    """Return the R² of the test rows, or no metric without a hold-out."""
    if not fit.spec.holdout:
        return []
    return [Metric(f"Test {_get_r2_label(fit)}", format_proportion(scores(fit)["r2"]["test"]), glossary.TEST_R2)]


def _make_estimate_column(kind: CellKind) -> Column:
    return Column(
        "estimate", "Estimate", Italic("B"), kind, glossary.ESTIMATE, digits=PRECISE_DIGITS, resolution="std_error"
    )


def _get_r2_label(fit: Fit) -> str:
    return "R²" if fit.summary.r2_centred else "R² (uncentred)"
