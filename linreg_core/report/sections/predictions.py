"""The predictions for new rows, and the calibration samples estimated from readings."""

from collections.abc import Iterator, Sized
from typing import override

import numpy as np
import pandas as pd
import polars as pl

from linreg_core.data.series import is_datetime, is_numeric
from linreg_core.data.table import Table
from linreg_core.formatting import join_items, to_single_line
from linreg_core.postestimation.calibration import inverse_predict
from linreg_core.report.blocks import Block, make_paragraph
from linreg_core.report.calibration import build_sample_table, list_sample_names, summarize_calibration
from linreg_core.report.content import ReportContent
from linreg_core.report.predictions import (
    MAX_LISTED_INPUTS,
    build_prediction_table,
    collect_prediction_notes,
    join_inputs,
    select_predictor_columns,
)
from linreg_core.report.result_table import describe_interval_columns
from linreg_core.report.sections.base import Section
from linreg_core.report.workbook import WorkbookBuilder

MAX_DOCUMENT_ROWS = 500


class PredictionsSection(Section):
    name = "predictions"
    heading = "Predictions"

    @override
    def build_blocks(self, content: ReportContent) -> Iterator[Block]:
        yield from _build_prediction_blocks(content)
        yield from _build_sample_blocks(content)

    @override
    def build_sheet_blocks(self, content: ReportContent) -> list[tuple[str, Block]]:
        """Return the samples only, since `add_sheets` writes all the predictions."""
        return [("Samples", block) for block in _build_sample_blocks(content)]

    @override
    def add_sheets(self, workbook: WorkbookBuilder, content: ReportContent) -> None:
        if content.new_table and content.predictions is not None:
            predictions = content.predictions.assign(level=content.fit.spec.level)
            workbook.add_frame(self.heading, join_inputs(_read_source_cells(content.new_table), predictions))


def _build_prediction_blocks(content: ReportContent) -> Iterator[Block]:
    if content.new_table is None or content.predictions is None:
        return
    fit, new_rows = content.fit, content.new_table.frame
    input_names = [to_single_line(name) for name in select_predictor_columns(fit, new_rows)]
    sentences = [
        f"Each row gives {join_items(input_names, limit=MAX_LISTED_INPUTS)}.",
        describe_interval_columns(fit.spec.level, "prediction"),
    ]
    if len(new_rows) > MAX_DOCUMENT_ROWS:
        sentences.append(f"These are the first {MAX_DOCUMENT_ROWS} of {len(new_rows):,} rows.")
    sentences += map(str, collect_prediction_notes(new_rows, content.predictions))
    title = f"{'Predicted Median' if fit.spec.transform else 'Predicted'} {to_single_line(fit.spec.y)}"
    table = build_prediction_table(fit, new_rows, content.predictions, MAX_DOCUMENT_ROWS)
    yield table.to_block(title, content.digits, " ".join(sentences))


def _build_sample_blocks(content: ReportContent) -> Iterator[Block]:
    if isinstance(content.readings, Sized) and len(content.readings) == 0:
        return
    fit = content.fit
    samples = inverse_predict(fit, content.readings, replicates=content.replicates, weight=content.reading_weight)
    if samples.empty:
        return
    labels = [
        f"Sample {name}" if name.isdecimal() else to_single_line(name) or "Unnamed sample"
        for name in list_sample_names(samples)
    ]
    sample_notes = [f"{label}: {text}" for label, text in zip(labels, samples["note"], strict=True) if text]
    note = " ".join([describe_interval_columns(fit.spec.level), *sample_notes])
    yield build_sample_table(fit, samples).to_block("Unknown Samples", content.digits, note)
    metrics, sentences = summarize_calibration(fit)
    yield make_paragraph(" ".join([*(f"{metric.label}: {metric.value}." for metric in metrics), *sentences]))


def _read_source_cells(table: Table) -> pd.DataFrame:
    """Return the rows as their file spells them. A column stays typed only if it is plain numbers or ISO dates."""
    if table.read_source_text is None:
        return table.frame
    columns = {}
    for name, text in table.read_source_text().items():
        typed = table.frame[name]
        columns[name] = typed if _is_plainly_written(typed, text) else text
    return pd.DataFrame(columns)


def _is_plainly_written(typed: pd.Series, text: pd.Series) -> bool:
    if is_datetime(typed):
        return bool(typed.dt.strftime("%Y-%m-%d %H:%M:%S").str.removesuffix(" 00:00:00").equals(text))
    if not is_numeric(typed):
        return False
    parsed = pl.Series(pl.from_pandas(text)).cast(pl.Float64, strict=False)
    return parsed.count() == text.count() and np.array_equal(parsed.to_numpy(), typed, equal_nan=True)
