"""The tables and sentences of a search among candidates, and of their ranking."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from linreg_core.formatting import (
    UNDEFINED,
    format_count,
    format_number,
    format_rounded_p_value,
    quote_items,
    quote_text,
    to_upper_initial,
)
from linreg_core.model_selection.search.ranking import Ranking
from linreg_core.model_selection.search.selection import Selection
from linreg_core.notes.note import Note
from linreg_core.report.result_table import CellKind, Column, ResultTable
from linreg_core.report.serialization import format_json
from linreg_core.results.fit import Fit
from linreg_core.spec.search import CRITERION_LABELS

FLAG_LABELS = {
    "": "",
    "id": "Likely an ID",
    "copy": "Likely a copy of the response",
    "constant": "No variation",
    "unusable": "Cannot be fitted",
}

_MAX_LISTED_TERMS = 12


def describe_selection(selection: Selection) -> str:
    """Return what the search chose, and by which rule. This does not need `selection.cv_rmse`."""
    selected, locked_count = selection.selected, len(selection.locked)
    chosen = f"{len(selected):,}" if selected else "none"
    sentence = (
        f"{to_upper_initial(str(selection.search))} chooses {chosen} of "
        f"{format_count(len(selection.candidates), 'candidate')} for {quote_text(selection.full_spec.response)}, "
        f"on {selection.row_count:,} rows"
    )
    if selected:
        sentence += f": {quote_items(selected, _MAX_LISTED_TERMS)}"
    if locked_count:
        sentence += f", of which {locked_count:,} {'is' if locked_count == 1 else 'are'} locked in"
    return f"{sentence}. {_describe_rule(selection)}"


def describe_search_error(selection: Selection) -> str:
    """Return the sentence on `selection.cv_rmse`, which is computed if it has not been."""
    return (
        f"With the whole search repeated in each fold, the cross-validated RMSE of {quote_text(selection.full_spec.y)} "
        f"is {format_number(selection.cv_rmse)}. That estimates the error on new rows."
    )


def build_path_table(selection: Selection) -> ResultTable:
    """Return a row for each size of model."""
    path, label = selection.path, CRITERION_LABELS[selection.criterion]
    records = [{**record, "terms": list(map(str, record["terms"]))} for record in path.to_dict("records")]
    if selection.criterion == "cv":
        help_text = (
            f"The error in {selection.full_spec.response} on each fold's rows, of the model of this size that a search "
            "of the other rows finds."
        )
        score_columns = [
            Column("score", "Cross-validated RMSE", "CV RMSE", help_text=help_text),
            Column(
                "std_error",
                "Std. error",
                "SE",
                help_text="From the variation between folds, limited against outliers.",
                digits=2,
            ),
        ]
    else:
        score_columns = [Column("score", label, label, CellKind.ESTIMATE, "Lower is better.", resolution=1.0)]
    columns = [
        Column("description", "Change", "Change", CellKind.TEXT, "From the row before.", sort_key="size"),
        Column("size", "Size", "Size", CellKind.COUNT, "The number of candidates in the model."),
        Column("df", "df", "df", CellKind.COUNT, "The number of coefficients, without the intercept."),
        Column("r2", "R²", "R²", CellKind.PROPORTION, "On the rows that the search used, so it is optimistic."),
        *score_columns,
        Column("marker", "Choice", "Choice", CellKind.TEXT),
    ]
    derived = {
        "description": [change or "(no predictor)" for change in path["change"]],
        "marker": ["chosen" if is_chosen else "" for is_chosen in path["chosen"]],
    }
    return ResultTable(records, columns, derived)


def build_frequency_table(selection: Selection) -> ResultTable:
    """Return a row for each candidate that was chosen on all rows or in any fold."""
    selected = set(map(str, selection.selected))
    records = [
        {"candidate": name, "frequency": frequency, "selected": name in selected}
        for name, frequency in selection.frequencies.items()
        if frequency > 0 or name in selected
    ]
    help_text = "The fraction of the folds whose own search chose this candidate."
    columns = [
        Column("candidate", "Candidate", "Candidate", CellKind.TEXT),
        Column("frequency", "Share of folds", "Share of folds", help_text=help_text, digits=2),
        Column("marker", "Choice", "Choice", CellKind.TEXT),
    ]
    return ResultTable(records, columns, {"marker": ["chosen" if record["selected"] else "" for record in records]})


def describe_candidates(ranking: Ranking) -> list[dict[str, Any]]:
    """Return each candidate's cells for the screen. `barWidth` is its gain as a fraction of the largest."""
    largest_gain = ranking.table["r2_change"].max()
    return [
        {
            "name": str(row["candidate"]),
            "isInModel": bool(row["in_model"]),
            "warning": FLAG_LABELS[row["flag"]],
            "gain": UNDEFINED if math.isnan(row["r2_change"]) else f"{row['r2_change']:.4f}",
            "barWidth": row["r2_change"] / largest_gain if row["r2_change"] > 0 else 0,
            "pValue": format_rounded_p_value(row["p_value"], 0.05),
            "rowsLost": f"{row['rows_lost']:,}",
        }
        for row in ranking.table.to_dict("records")
    ]


def build_importance_table(table: pd.DataFrame) -> ResultTable:
    """Return a result of `compute_importance`, with the largest share first."""
    labels = {"importance": "Share of R²", "low": "5th percentile", "high": "95th percentile"}
    columns = [Column(key, label, label, CellKind.PROPORTION) for key, label in labels.items() if key in table]
    records = table.sort_values("importance", ascending=False, kind="stable").to_dict("records")
    return ResultTable(records, [Column("term", "Predictor", "Predictor", CellKind.TEXT), *columns])


def describe_importance(fit: Fit, resample_count: int) -> str:
    sentence = (
        "Each share is what the predictor adds to R², averaged over the orders in which the predictors could enter "
        "(Shapley shares). They add up to R², and do not measure cause."
    )
    if fit.spec.absorb:
        sentence += " With fixed effects absorbed, that is the within R²."
    if not resample_count:
        return sentence
    units = (
        "rows, taken as independent"
        if fit.spec.cluster is None
        else f"clusters of {quote_text(fit.spec.first_cluster)}"
    )
    return f"{sentence} The spread is the middle 90% of {resample_count:,} resamples of the {units}."


def format_selection_text(selection: Selection) -> str:
    parts = [
        f"{describe_selection(selection)}\n{describe_search_error(selection)}",
        build_path_table(selection).to_text(),
    ]
    if (frequencies := build_frequency_table(selection)).records:
        parts.append(frequencies.to_text())
    return "\n".join(line.rstrip() for line in "\n\n".join(parts).splitlines()) + "\n"


def format_selection_json(selection: Selection, notes: Sequence[Note]) -> str:
    terms = {name: list(map(str, getattr(selection, name))) for name in ("candidates", "locked", "selected")}
    return format_json(
        {
            "response": selection.full_spec.response,
            "method": selection.method,
            "criterion": selection.criterion,
            "n": selection.row_count,
            **terms,
            "sentence": describe_selection(selection),
            "cv_rmse": selection.cv_rmse,
            "path": build_path_table(selection).records,
            "frequencies": selection.frequencies.to_dict(),
            "notes": list(map(str, notes)),
        }
    )


def _describe_rule(selection: Selection) -> str:
    path, label = selection.path, CRITERION_LABELS[selection.criterion]
    best_size = int(path["size"].to_numpy()[path["score"].argmin()])
    if best_size == len(selection.selected):
        return f"No other size has a lower {'cross-validated error' if selection.criterion == 'cv' else label}."
    if selection.criterion == "cv":
        return f"That is the smallest model within one standard error of the best, which has size {best_size:,}."
    return f"The search stops there, since its next step does not lower {label}. The lowest is at size {best_size:,}."
