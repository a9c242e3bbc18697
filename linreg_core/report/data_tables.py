"""The Data screen's tables: a summary of each column, and the lines of the file."""

import math
from collections.abc import Sequence

import numpy as np

from linreg_core.data.answers import get_answers
from linreg_core.data.attributes import LABELS, get_unit
from linreg_core.data.profile import NumericSummary, compute_profile
from linreg_core.data.table import Receipt, Table
from linreg_core.formatting import to_single_line
from linreg_core.report.screen_table import ScreenColumn, ScreenTable, build_integer_column, format_numbers, rank_values

_SUMMARY_HELP_TEXTS = {
    "Mean": "The average of the values that are present. In a yes/no column, the share of yes.",
    "SD": "The sample standard deviation: the typical distance of a value from the mean.",
    "Q1": "The lower quartile: a quarter of the values lie below it.",
    "Median": "Half of the values lie below it.",
    "Q3": "The upper quartile: a quarter of the values lie above it.",
}
_SUMMARY_DIGITS = 4
_USED_LINE_ROLES = ("", "data", "header", "units")


def build_profile_table(table: Table, names: Sequence[str]) -> ScreenTable:
    """Return a row for each of the columns `names`. Labels and units are omitted if none of them has one."""
    frame = table.frame
    series = [frame[name] for name in names]
    answers = get_answers(frame, series)
    profiles = [compute_profile(column, answers.get(name)) for name, column in zip(names, series, strict=True)]
    texts = {
        "Column": names,
        "Label": [frame.attrs.get(LABELS, {}).get(name, "") for name in names],
        "Type": [table.receipt.types.get(name, profile.type) for name, profile in zip(names, profiles, strict=True)],
        "Unit": [get_unit(frame, name) for name in names],
    }
    missing_counts = [profile.missing_count for profile in profiles]
    return ScreenTable(
        [
            *(
                ScreenColumn(label, list(map(to_single_line, cells)))
                for label, cells in texts.items()
                if any(cells) or label == "Column"
            ),
            ScreenColumn("Missing", [f"{count:,}" for count in missing_counts], "number", rank_values(missing_counts)),
            ScreenColumn("Histogram", [" ".join(map(str, profile.bin_counts)) for profile in profiles], "histogram"),
            *_build_summary_columns([profile.summary for profile in profiles]),
            ScreenColumn("Range", [profile.range_text for profile in profiles], "verbatim"),
        ]
    )


def build_line_table(receipt: Receipt) -> ScreenTable:
    """Return the excerpt of the file in `receipt`, with the lines that were left out shaded."""
    lines = receipt.lines
    columns = [
        build_integer_column("Line", np.array([line.number for line in lines])),
        *([ScreenColumn("Read as", [line.role for line in lines])] if receipt.last_line else []),
        ScreenColumn("Text", [to_single_line(line.text.replace("\t", " ⇥ ")) for line in lines], "verbatim"),
    ]
    return ScreenTable(
        columns, shaded_rows=[index for index, line in enumerate(lines) if line.role not in _USED_LINE_ROLES]
    )


def _build_summary_columns(summaries: Sequence[NumericSummary | None]) -> list[ScreenColumn]:
    """Each row has the units of its own column, so the decimals are consistent within a row."""
    values = np.array([summary or [math.nan] * len(_SUMMARY_HELP_TEXTS) for summary in summaries])
    if not any(summaries):
        return []
    rows = [
        format_numbers(row, _SUMMARY_DIGITS, summary.sd if summary else math.nan, undefined="")
        for row, summary in zip(values, summaries, strict=True)
    ]
    return [
        ScreenColumn(label, [row[index] for row in rows], "number", rank_values(values[:, index]), help_text)
        for index, (label, help_text) in enumerate(_SUMMARY_HELP_TEXTS.items())
    ]
