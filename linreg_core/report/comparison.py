"""Presents several models side by side. A statistic shares a row only with those that it is comparable to."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from linreg_core.formatting import (
    format_interval,
    format_number,
    format_proportion,
    format_rounded_p_value,
    to_single_line,
)
from linreg_core.model_selection.comparison import Comparison, Validation
from linreg_core.notes.note import Note
from linreg_core.report import glossary
from linreg_core.report.apa import format_apa_count, format_apa_number, format_exact_p_value
from linreg_core.report.blocks import FormattedNumber
from linreg_core.report.penalized import omit_inference_columns
from linreg_core.report.result_table import CellKind, Column, Record, ResultTable
from linreg_core.report.screen_table import format_numbers
from linreg_core.report.serialization import format_json
from linreg_core.report.tables import CRITERION_RESOLUTION, WITHIN_R2_HELP_TEXT
from linreg_core.results.fit import Fit

MAX_LISTED_LEVELS = 12
MAX_CONTRASTED_TERMS = 12
STAR_THRESHOLDS = (0.05, 0.01, 0.001)

_DEFAULT_SETTINGS = {"Estimator": "ordinary least squares", "Weights": "equal", "Standard errors": "classical"}
_NESTED_TEST_HELP_TEXTS = {
    "Nested with": glossary.NESTED_MODEL,
    "Change in R²": glossary.R2_CHANGE,
    "F of the change": glossary.F_STATISTIC,
    "p-value of the change": glossary.P_VALUE,
}


class _Row(NamedTuple):
    """A row of the comparison table, with a cell for each model. `clear_models` indexes the significant ones."""

    label: str
    cells: Sequence[str]
    help_text: str = ""
    clear_models: Collection[int] = ()


class _EstimateCell(NamedTuple):
    estimate: str = ""
    std_error: str = ""
    is_clear: bool = False


def describe_model(fit: Fit) -> str:
    """Return `describe_terms`, and then any estimator, weights or standard errors other than the default."""
    settings = [
        f"{prefix}{setting}"
        for prefix, setting, default in zip(
            ("fitted by ", "weights: ", "standard errors: "),
            _list_settings(fit),
            _DEFAULT_SETTINGS.values(),
            strict=True,
        )
        if setting not in (default, "")
    ]
    return "; ".join([describe_terms(fit), *settings])


def describe_terms(fit: Fit) -> str:
    """Return a phrase such as "y on x (degree 2), shop (3 levels)"."""
    labels = list(fit.design_info.term_labels)
    for index, term in enumerate(fit.design_info.terms):
        if len(term) == 1 and (shape := fit.design_info.encoders[term[0]].shape_description):
            labels[index] += f" ({shape})"
    suffix = "" if fit.spec.intercept else ", with no intercept"
    if fit.spec.absorb:
        suffix = f", with fixed effects of {_list_absorbed(fit)}"
    return to_single_line(f"{fit.spec.response} on {', '.join(labels)}{suffix}")


def build_comparison_table(comparison: Comparison, digits: int = 4, journal_style: bool = False) -> ResultTable:
    """Return a column for each model: its estimates with their standard errors, and then its fit statistics.

    `journal_style` adds significance stars and a row for N, and puts each standard error beneath its estimate.
    """
    estimate_rows = list(_build_estimate_rows(comparison, digits, journal_style))
    rows = [
        *estimate_rows,
        *_build_setting_rows(comparison),
        *_build_statistic_rows(comparison, digits),
        *_build_nested_test_rows(comparison, digits, journal_style),
    ]
    table = ResultTable.from_cells(
        ["Term", *map(to_single_line, comparison.fits)],
        [[row.label, *row.cells] for row in rows],
        {index: row.help_text for index, row in enumerate(rows) if row.help_text},
    )
    clear_rows = {
        column.key: [index for index, row in enumerate(rows) if model_index in row.clear_models]
        for model_index, column in enumerate(table.columns[1:])
    }
    level = next((fit.spec.level for fit in comparison.fits.values() if not fit.is_penalized), None)
    return replace(table, level=level, clear_rows=clear_rows, footer_row_count=len(rows) - len(estimate_rows))


def build_model_records(comparison: Comparison) -> list[Record]:
    """Return each model's row of `comparison.figures`, with its coefficients under "terms"."""
    records = comparison.figures.reset_index(names="model").to_dict("records")
    return [
        {**record, "terms": omit_inference_columns(fit, fit.terms).to_dict("records")}
        for record, fit in zip(records, comparison.fits.values(), strict=True)
    ]


def build_validation_table(validation: Validation) -> ResultTable:
    """Return the prediction errors of each model. The last row is the baseline, which predicts the mean."""
    errors = validation.errors
    *model_rmses, baseline_rmse = errors["cv_rmse"]
    columns = [
        Column("model", "Model", None, CellKind.TEXT),
        Column("cv_rmse", "Cross-validated RMSE", None, help_text=glossary.CROSS_VALIDATED_RMSE),
        Column("cv_sd", "SD over folds", None, help_text=glossary.FOLD_SD, digits=2),
        Column("reduction", "Against the mean", None, CellKind.TEXT, glossary.ERROR_REDUCTION, sort_key="cv_rmse"),
    ]
    derived: dict[str, list[Any]] = {
        "reduction": [*(_format_error_reduction(rmse, baseline_rmse) for rmse in model_rmses), None]
    }
    optional_columns = [
        Column("loo_rmse", "Leave-one-out RMSE", None, help_text=glossary.LEAVE_ONE_OUT_RMSE),
        Column("holdout_rmse", "Hold-out RMSE", None, help_text=glossary.RMSE),
    ]
    for column in optional_columns:
        if column.key in errors:
            columns.append(column)
            derived[column.key] = [None if math.isnan(rmse) else rmse for rmse in errors[column.key]]
    return ResultTable(errors.reset_index(names="model").to_dict("records"), columns, derived)


def describe_best_model(validation: Validation) -> str:
    """Name the model with the lowest cross-validated RMSE, and those within two standard errors of it."""
    rmse = validation.errors["cv_rmse"].dropna()
    if len(rmse) < 2 or len(validation.fold_sizes) < 2:
        return "There are too few rows to say which model predicts best."
    best, baseline = str(rmse.idxmin()), rmse.index[-1]
    tied = validation.find_ties(best)
    if best == baseline or baseline in tied:
        return "No model predicts unseen rows clearly better than their mean does."
    predicate = "predicts unseen rows best," if len(rmse) > 2 else "predicts unseen rows"
    reduction = _format_error_reduction(rmse[best], rmse[baseline])
    text = f"{to_single_line(best)} {predicate} with {reduction} error (cross-validated RMSE) than the mean gives."
    if tied:
        text += f" The difference from {' or '.join(map(to_single_line, tied))} is within two standard errors."
    return text


def format_comparison_text(comparison: Comparison, validation: Validation) -> str:
    parts = [
        describe_best_model(validation),
        "\n".join(f"{to_single_line(name)}: {describe_model(fit)}" for name, fit in comparison.fits.items()),
        build_comparison_table(comparison).to_text(),
        build_validation_table(validation).to_text(),
    ]
    return "\n\n".join(parts) + "\n"


def format_comparison_json(comparison: Comparison, validation: Validation, read_notes: Sequence[Note]) -> str:
    return format_json(
        {
            "models": build_model_records(comparison),
            "errors": build_validation_table(validation).records,
            "notes": [str(note) for note in (*read_notes, *comparison.notes, *validation.notes)],
        }
    )


def summarize_estimates(fit: Fit) -> dict[str, str]:
    """Return the row count, R², and the first estimates with their intervals, by label."""
    summary = {
        "Rows used": f"{fit.row_count:,}",
        f"R² of {to_single_line(fit.spec.response)}": format_proportion(fit.summary.r2),
    }
    records = fit.terms.head(MAX_CONTRASTED_TERMS).to_dict("records")
    for label, row in zip(fit.design_info.coefficient_labels[-len(fit.terms) :], records, strict=False):
        interval = format_interval(row["ci_low"], row["ci_high"])
        summary[to_single_line(label)] = format_number(row["estimate"]) + ("" if fit.is_penalized else f" ({interval})")
    return summary


def build_contrast_table(first_header: str, columns: Mapping[str, Mapping[str, str]]) -> ResultTable:
    """Return `columns` side by side. Each maps row labels to cells, and is blank in the rows that it lacks."""
    row_labels = dict.fromkeys(label for cells in columns.values() for label in cells)
    rows = [[label, *(cells.get(label, "") for cells in columns.values())] for label in row_labels]
    return ResultTable.from_cells([first_header, *columns], rows)


def _build_estimate_rows(comparison: Comparison, digits: int, journal_style: bool) -> Iterator[_Row]:
    fits = comparison.fits.values()
    columns = [_format_estimates(fit, digits, journal_style) for fit in fits]
    for key in dict.fromkeys(key for column in columns for key in column):
        label, _ = key
        cells = [column.get(key, _EstimateCell()) for column in columns]
        if journal_style:
            yield _Row(label, [cell.estimate for cell in cells])
            if any(cell.std_error for cell in cells):
                yield _Row("", [cell.std_error for cell in cells])
        else:
            texts = [f"{cell.estimate} {cell.std_error}".strip() for cell in cells]
            yield _Row(label, texts, clear_models={index for index, cell in enumerate(cells) if cell.is_clear})
    if journal_style:
        yield _Row("N", [format_apa_count(fit.row_count) for fit in fits])


def _format_estimates(fit: Fit, digits: int, journal_style: bool) -> dict[tuple[str, int], _EstimateCell]:
    """Return the cells of one model by label and occurrence, which separates coefficients of equal names.

    A term with over `MAX_LISTED_LEVELS` coefficients takes one cell, whose occurrence is -1.
    """
    term_slices = [slice(0, int(fit.spec.intercept and not fit.spec.absorb)), *fit.term_slices]
    coefficient_cells = _format_journal_cells(fit, digits) if journal_style else _format_aligned_cells(fit, digits)
    coefficient_pairs = list(zip(fit.design_info.coefficient_labels, coefficient_cells, strict=True))
    occurrences = Counter[str]()
    cells = {}
    for label, term_slice in zip(["", *fit.design_info.term_labels], term_slices, strict=True):
        coefficients = coefficient_pairs[term_slice]
        if len(coefficients) > MAX_LISTED_LEVELS:
            cells[to_single_line(label), -1] = _EstimateCell(f"{len(coefficients):,} terms")
            continue
        for name, cell in coefficients:
            cells[to_single_line(name), occurrences[name]] = cell
            occurrences[name] += 1
    for name, cell in coefficient_pairs[term_slices[-1].stop :]:  # the indicators of missing values
        cells[to_single_line(name), occurrences[name]] = cell
    return cells


def _format_aligned_cells(fit: Fit, digits: int) -> Iterator[_EstimateCell]:
    """Yield each coefficient's cell, with the same decimals in all estimates and in all standard errors."""
    estimates, errors = fit.design_terms["estimate"].to_numpy(), fit.design_terms["std_error"].to_numpy()
    texts = zip(format_numbers(estimates, digits, errors), format_numbers(errors, 3), strict=True)
    for index, (p_value, (estimate, error)) in enumerate(zip(fit.design_terms["p_value"], texts, strict=True)):
        is_clear = index >= fit.spec.intercept and p_value < 1 - fit.spec.level
        yield _EstimateCell(
            estimate, "" if math.isnan(estimates[index]) or fit.is_penalized else f"({error})", is_clear
        )


def _format_journal_cells(fit: Fit, digits: int) -> Iterator[_EstimateCell]:
    for estimate, std_error, p_value in fit.design_terms[["estimate", "std_error", "p_value"]].to_numpy().tolist():
        star_count = sum(p_value < threshold for threshold in STAR_THRESHOLDS)
        text = FormattedNumber(format_apa_number(estimate, digits, std_error), estimate, star_count=star_count)
        error_text = FormattedNumber(format_number(std_error, digits), std_error, in_parentheses=True)
        yield _EstimateCell(text, "" if math.isnan(estimate) or fit.is_penalized else error_text)


def _build_setting_rows(comparison: Comparison) -> Iterator[_Row]:
    """Yield a row for each setting in which a model differs from the default."""
    fits = comparison.fits.values()
    if len(set(responses := [fit.spec.response for fit in fits])) > 1:
        yield _Row("Response", responses)
    if any(fit.spec.absorb for fit in fits):
        yield _Row("Fixed effects", [_list_absorbed(fit) or "none" for fit in fits])
    for (label, default), *settings in zip(_DEFAULT_SETTINGS.items(), *map(_list_settings, fits), strict=True):
        if set(settings) - {default, ""}:
            yield _Row(label, settings)


def _list_absorbed(fit: Fit) -> str:
    return " and ".join(map(to_single_line, fit.spec.absorb))


def _list_settings(fit: Fit) -> list[str]:
    """Return the model's value of each key of `_DEFAULT_SETTINGS`."""
    spec = fit.spec
    method, errors = spec.estimator.describe_method(False), spec.covariance_type.label
    if fit.penalty is not None:
        method, errors = f"{method}, penalty {format_number(fit.penalty)}", ""
    settings = [method, spec.weights or "equal", errors]
    return list(map(to_single_line, settings))


def _build_statistic_rows(comparison: Comparison, digits: int) -> Iterator[_Row]:
    """Yield a row for each fit statistic and each scale on which it is comparable."""

    def format_r2(value: float) -> str:
        return FormattedNumber(format_proportion(value, digits), value)

    def format_criterion(value: float) -> str:
        return format_apa_number(value, digits, CRITERION_RESOLUTION)

    is_penalized = np.array([fit.is_penalized for fit in comparison.fits.values()], dtype=bool)
    for label, key, scale_key, format_value, help_text in (
        ("Training R²" if any(is_penalized) else "R²", "r2", "r2_scale", format_r2, glossary.R2),
        ("Adjusted R²", "adj_r2", "r2_scale", format_r2, glossary.ADJUSTED_R2),
        ("AIC", "aic", "response", format_criterion, glossary.AIC),
        ("BIC", "bic", "response", format_criterion, glossary.BIC),
    ):
        values, model_scales = comparison.figures[key], comparison.figures[scale_key]
        if key != "r2":
            model_scales = model_scales.mask(is_penalized)
        scales = model_scales.dropna().unique()
        for scale in scales:
            cells = [
                format_value(value) if model_scale == scale else ""
                for value, model_scale in zip(values, model_scales, strict=True)
            ]
            yield _Row(f"{label} of {scale}" if len(scales) > 1 else label, cells, help_text)
        if key == "r2" and "r2_within" in comparison.figures:
            cells = ["" if math.isnan(value) else format_r2(value) for value in comparison.figures["r2_within"]]
            yield _Row("Within R²", cells, WITHIN_R2_HELP_TEXT)


def _build_nested_test_rows(comparison: Comparison, digits: int, journal_style: bool) -> Iterator[_Row]:
    if comparison.figures["against"].notna().any():
        columns = [
            _format_nested_test(record, digits, journal_style) for record in comparison.figures.to_dict("records")
        ]
        for index, (label, help_text) in enumerate(_NESTED_TEST_HELP_TEXTS.items()):
            yield _Row(label, [column[index] for column in columns], help_text)


def _format_nested_test(record: Record, digits: int, journal_style: bool) -> list[str]:
    if not isinstance(record["against"], str):
        return [""] * len(_NESTED_TEST_HELP_TEXTS)
    return [
        record["against"],
        format_apa_number(record["r2_change"], min(digits, 3)),
        f"{format_number(record['statistic'], digits)} on {record['df']:.0f} df",
        format_exact_p_value(record["p_value"]) if journal_style else format_rounded_p_value(record["p_value"]),
    ]


def _format_error_reduction(error: float, baseline_error: float) -> str:
    """Return "12% less" or "3% more", or "" if the ratio is undefined."""
    if not baseline_error > 0 or math.isnan(error):
        return ""
    percent = 100 * (1 - error / baseline_error)
    return f"{format_number(abs(percent), 2 if percent < 99 else 4)}% {'less' if percent >= 0 else 'more'}"
