"""Presents predictions for new rows."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from linreg_core.data.answers import Answers
from linreg_core.data.numbering import get_row_numbers
from linreg_core.data.series import format_level, resolve_column_name
from linreg_core.data.table import Table
from linreg_core.formatting import (
    count_required_digits,
    format_interval,
    format_number,
    format_percent,
    format_ranges,
    join_items,
    to_single_line,
)
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note
from linreg_core.report.penalized import NO_INTERVALS, omit_inference, omit_inference_columns
from linreg_core.report.result_table import CellKind, Column, Metric, ResultTable, make_interval_columns
from linreg_core.report.screen_table import (
    ScreenColumn,
    ScreenTable,
    build_frame_table,
    format_intervals,
    format_numbers,
    rank_values,
)
from linreg_core.report.serialization import encode_csv
from linreg_core.results.fit import Fit

MAX_PREDICTION_NOTES = 10
MAX_LISTED_INPUTS = 6

_CONFIDENCE_HELP_TEXT = "Where the {kind} of many such rows is likely to lie."
_PREDICTION_HELP_TEXT = "Where one new such row is likely to lie."
_INPUT_DIGITS = 12


def build_prediction_metrics(fit: Fit, prediction: pd.Series) -> list[Metric]:
    """Return the estimate and both intervals from one row of `fit.predict`."""
    level = format_percent(fit.spec.level)
    response = to_single_line(fit.spec.y)
    value = float(prediction["prediction"])
    resolution = float(prediction["ci_high"]) - value or abs(value) * 1e-6
    text = format_number(value, count_required_digits(value, resolution, 4))
    if prediction["kind"] == "median":
        estimate = Metric(
            f"Predicted median {response}", text, "Half of such rows lie above this. Their mean is higher."
        )
    else:
        estimate = Metric(f"Predicted {response}", text, "The mean of such rows.")
    if fit.is_penalized:
        return [replace(estimate, help_text=f"{estimate.help_text} {NO_INTERVALS}")]
    return [
        estimate,
        Metric(
            f"{level} confidence interval",
            format_interval(prediction["ci_low"], prediction["ci_high"], 4),
            _CONFIDENCE_HELP_TEXT.format(kind=prediction["kind"]),
        ),
        Metric(
            f"{level} prediction interval",
            format_interval(prediction["pi_low"], prediction["pi_high"], 4),
            _PREDICTION_HELP_TEXT,
        ),
    ]


def select_predictor_columns(fit: Fit, new_rows: pd.DataFrame) -> pd.DataFrame:
    new_rows = fit.complete_new_rows(new_rows)
    return new_rows[[resolve_column_name(new_rows, name) for name in fit.spec.predictors]]


def build_prediction_table(fit: Fit, new_rows: pd.DataFrame, predictions: pd.DataFrame, max_rows: int) -> ResultTable:
    """Return the first `max_rows` predictions and their prediction intervals, labelled by row number and inputs."""
    inputs = select_predictor_columns(fit, new_rows).head(max_rows)
    records = predictions.head(max_rows).to_dict("records")
    answers = [fit.design_info.answers.get(name) for name in fit.spec.predictors]
    row_labels = [
        f"{row_number}: {join_items(list(map(_format_input, values, answers, strict=True)), limit=MAX_LISTED_INPUTS)}"
        for row_number, values in zip(get_row_numbers(new_rows), inputs.itertuples(index=False), strict=False)
    ]
    columns = [
        Column("row", "Row", "Row", CellKind.TEXT),
        Column("prediction", "Prediction", "Prediction", resolution="width"),
        *make_interval_columns(fit.spec.level, "pi_low", "pi_high", resolution="width"),
    ]
    derived: dict[str, list[Any]] = {"row": row_labels, "width": [row["pi_high"] - row["pi_low"] for row in records]}
    return omit_inference(fit, ResultTable(records, columns, derived))


def build_new_rows_table(fit: Fit, new_rows: pd.DataFrame, predictions: pd.DataFrame, max_rows: int) -> ScreenTable:
    """Return the first `max_rows` predictions for the screen: both intervals, and then the inputs and any notes."""
    inputs, shown = select_predictor_columns(fit, new_rows).head(max_rows), predictions.head(max_rows)
    table = build_frame_table(inputs, get_row_numbers(new_rows)[:max_rows], _INPUT_DIGITS)
    row_numbers, *input_columns = table.columns
    values, level, kind = shown["prediction"].to_numpy(), format_percent(fit.spec.level), shown["kind"].iloc[0]
    cells = format_numbers(values, 4, (shown["ci_high"] - shown["ci_low"]).to_numpy(), undefined="")
    label = f"Predicted {'median ' if kind == 'median' else ''}{to_single_line(fit.spec.y)}"
    results = [ScreenColumn(label, cells, "number", rank_values(values))]
    intervals = [
        ("ci", "confidence", _CONFIDENCE_HELP_TEXT.format(kind=kind)),
        ("pi", "prediction", _PREDICTION_HELP_TEXT),
    ]
    for prefix, name, help_text in [] if fit.is_penalized else intervals:
        lows, highs = shown[f"{prefix}_low"].to_numpy(), shown[f"{prefix}_high"].to_numpy()
        cells = format_intervals(lows, highs, 4, undefined="")
        results.append(ScreenColumn(f"{level} {name} interval", cells, "interval", rank_values(lows), help_text))
    notes = [ScreenColumn("Note", shown["note"].tolist())] if shown["note"].any() else []
    return replace(table, columns=[row_numbers, *results, *input_columns, *notes])


def collect_prediction_notes(new_rows: pd.DataFrame, predictions: pd.DataFrame) -> list[Note]:
    """Return the most frequent distinct notes in `predictions`, each with the numbers of the rows that have it."""
    notes = []
    for text in predictions["note"].value_counts().drop("", errors="ignore").index[:MAX_PREDICTION_NOTES]:
        row_numbers = np.sort(get_row_numbers(new_rows)[(predictions["note"] == text).to_numpy()])
        notes.append(create_note("prediction", rows=row_numbers, text=text))
    return notes


def join_inputs(inputs: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """Return the columns of `inputs` and then `results`. An input with a result's name gets the suffix " (given)"."""
    renamed_inputs = inputs.rename(columns={name: f"{name} (given)" for name in results})
    joined = pd.concat([renamed_inputs, results], axis=1)
    joined.attrs = inputs.attrs
    return joined


def encode_predictions_csv(fit: Fit, new_table: Table, predictions: pd.DataFrame, decimal_comma: bool = False) -> bytes:
    """Return the columns of `new_table` as its file spells them, and then the predictions."""
    inputs = new_table.read_source_text() if new_table.read_source_text else new_table.frame
    return encode_csv(join_inputs(inputs, add_fit_settings(fit, predictions)), decimal_comma)


def add_fit_settings(fit: Fit, results: pd.DataFrame) -> pd.DataFrame:
    """Return `results` with a column for the confidence level, and one for any rows excluded from the fit."""
    results = omit_inference_columns(fit, results.assign(level=fit.spec.level))
    return results.assign(excluded_from_fit=format_ranges("row", fit.spec.exclude)) if fit.spec.exclude else results


def _format_input(value: Any, answers: Answers | None) -> str:
    if pd.isna(value):
        return "missing"
    if answers and value in (0, 1):
        return answers[int(value)]
    return f"{value:.7g}" if isinstance(value, float) else to_single_line(format_level(value))
