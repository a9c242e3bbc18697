"""Presents a calibration curve: the samples estimated from their readings, the lack-of-fit test and the limits."""

import pandas as pd

from linreg_core.data.attributes import get_unit
from linreg_core.formatting import format_number, format_rounded_p_value, to_single_line
from linreg_core.postestimation.calibration import LackOfFit, detection_limits, lack_of_fit
from linreg_core.report import glossary
from linreg_core.report.predictions import add_fit_settings
from linreg_core.report.result_table import CellKind, Column, Metric, ResultTable, make_interval_columns
from linreg_core.report.serialization import encode_csv
from linreg_core.results.fit import Fit


def build_sample_table(fit: Fit, samples: pd.DataFrame) -> ResultTable:
    """Return the table of `samples`, the result of `inverse_predict`."""
    predictor = fit.spec.predictors[0]
    unit = get_unit(fit.frame, predictor)
    estimate_label = to_single_line(f"{predictor} ({unit})" if unit else predictor)
    columns = [
        Column("sample", "Sample" if "sample" in samples else None, "Sample", CellKind.TEXT),
        Column("reading", "Reading", "Reading", CellKind.INPUT, digits=6),
        Column("replicates", "Replicates", None, CellKind.TEXT, glossary.REPLICATES),
        Column("replicates", None, "Replicates", CellKind.COUNT),
        Column("estimate", estimate_label, estimate_label, CellKind.ESTIMATE, resolution="width"),
        *make_interval_columns(fit.spec.level, "low", "high", resolution="width"),
    ]
    if samples["note"].any():
        columns.append(Column("note", "Note", None, CellKind.TEXT))
    records = samples.to_dict("records")
    derived = {"sample": list_sample_names(samples), "width": [row["high"] - row["low"] for row in records]}
    return ResultTable(records, columns, derived)


def list_sample_names(samples: pd.DataFrame) -> list[str]:
    """Return the names in `samples`, the result of `inverse_predict`, or the numbers from 1 if it has none."""
    return list(samples["sample"] if "sample" in samples else map(str, range(1, len(samples) + 1)))


def encode_samples_csv(fit: Fit, samples: pd.DataFrame, decimal_comma: bool = False) -> bytes:
    return encode_csv(add_fit_settings(fit, samples), decimal_comma)


def summarize_calibration(fit: Fit) -> tuple[list[Metric], list[str]]:
    """Return the metrics of the lack-of-fit test and the detection limits, and a sentence on each of the two."""
    test = lack_of_fit(fit)
    limits = detection_limits(fit)
    metrics = [
        Metric("Lack-of-fit p-value", format_rounded_p_value(test.p_value, 1 - fit.spec.level), glossary.LACK_OF_FIT),
        Metric("Limit of detection", format_number(limits.detection, 3), glossary.DETECTION_LIMIT),
        Metric("Limit of quantitation", format_number(limits.quantitation, 3), glossary.QUANTITATION_LIMIT),
    ]
    return metrics, [test.reason or _describe_lack_of_fit(test, fit.spec.level), limits.definition]


def _describe_lack_of_fit(test: LackOfFit, level: float) -> str:
    statistic = f"F = {format_number(test.statistic)} on {test.df_lack:,} and {test.df_pure:,} df"
    if test.p_value < 1 - level:
        return (
            f"There is lack of fit: the standards deviate from the curve by more than their replicates differ "
            f"({statistic}). "
            "Try a higher degree or a narrower range."
        )
    return f"The standards deviate from the curve by no more than their replicates would explain ({statistic})."
