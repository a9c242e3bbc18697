"""The list in which predictors are chosen, and each one's form is set. column_picker.js draws it."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import streamlit as st

from linreg_core.api import (
    DATE,
    MAX_DEGREE,
    MAX_LEVELS,
    MAX_SPLINE_DF,
    TEXT,
    YES_NO,
    Category,
    Numeric,
    Spline,
    TermLike,
    Variable,
    get_column_type,
    join_items,
    quote_text,
)
from pages.components.state.actions import update_model
from pages.components.state.derived import Dataset
from pages.components.state.model import (
    ResolvedModel,
    add_predictors,
    list_levels,
    remove_predictors,
    replace_main_term,
)
from pages.components.state.session import get_session
from pages.components.views.common.missing import get_row_costs

TRANSFORM_LABELS = {"": "As it is", "log": "Log", "sqrt": "Square root"}

_KEY = "column picker"
_SCRIPT = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
_ICONS = {TEXT: "match_case", DATE: "calendar_today", YES_NO: "toggle_on"}
_TERM_TYPES: Mapping[str, type[Variable]] = {"spline": Spline, "category": Category}
_FORM_LABELS = {**TRANSFORM_LABELS, "reciprocal": "Reciprocal, 1/x", "spline": "A spline", "category": "A category"}
# The label and the options of each select box, which many predictors share. "field" is that of the term.
_SETTINGS: Mapping[str, Mapping[str, Any]] = {
    "form": {"label": "Take it as", "field": "form", "options": list(_FORM_LABELS.items())},
    "date form": {
        "label": "Take it as",
        "field": "form",
        "options": [(form, _FORM_LABELS[form]) for form in ("", *_TERM_TYPES)],
    },
    "scaling": {
        "label": "Centre or standardize",
        "field": "scaling",
        "options": [("", "No"), ("centred", "Centre"), ("standardized", "Standardize")],
    },
    "degree": {
        "label": "Its degree",
        "field": "degree",
        "options": [("", "As for all"), *((degree, str(degree)) for degree in range(1, MAX_DEGREE + 1))],
    },
    "df": {
        "label": "Degrees of freedom",
        "field": "df",
        "options": [(df, str(df)) for df in range(1, MAX_SPLINE_DF + 1)],
    },
}


def show_column_picker(dataset: Dataset, model: ResolvedModel) -> None:
    columns = dataset.cache.get_or_compute(_describe_columns, lambda: _describe_columns(dataset))
    response = model.fields["y"]
    skipped = [quote_text(name) for name, column in columns.items() if column["isSkipped"] and name != response]
    data = {
        "columns": [column for name, column in columns.items() if name != response],
        "chosen": [
            _describe_term(dataset, name, columns[name]["type"], term) for name, term in model.main_terms.items()
        ],
        "rowCosts": list(get_row_costs(dataset).count_costs(model.fields).items()),
        "settings": _SETTINGS,
        "addAllHelp": f"Leaves out row numbers, IDs and text with many levels: {join_items(skipped)}."
        if skipped
        else "",
        "lastEditId": st.session_state.get(f"{_KEY} last edit", 0),
    }
    component = st.components.v2.component("column_picker", js=_SCRIPT, isolate_styles=False)
    component(key=_KEY, data=data, on_edits_change=_receive_edits)


def apply_edit(edit: Mapping[str, Any]) -> None:
    """Apply {"add": columns}, {"remove": columns} or {"column", "field", "value"} to the model."""
    session = get_session()
    model, dataset = session.model, session.current_dataset
    if "add" in edit:
        offered = set(dataset.roles.predictors)
        if columns := [name for name in edit["add"] if name in offered]:
            update_model(f"Add {join_items(columns)}", x=add_predictors(model, columns))
    elif "remove" in edit:
        if columns := edit["remove"]:
            update_model(f"Remove {join_items(columns)}", x=remove_predictors(model, columns))
    elif (name := edit["column"]) in model.main_terms:
        variable = _to_variable(model.main_terms[name], get_column_type(dataset.table.frame[name]))
        changed = _change_variable(variable, edit["field"], edit["value"])
        update_model(f"Change how {name} enters the model", x=replace_main_term(model, changed))


def _receive_edits() -> None:
    """The browser repeats each edit until it sees its id, so none is lost when runs overlap."""
    for edit in st.session_state[_KEY]["edits"] or ():
        if edit["id"] > st.session_state.get(f"{_KEY} last edit", 0):
            st.session_state[f"{_KEY} last edit"] = edit["id"]
            apply_edit(edit)


def _describe_columns(dataset: Dataset) -> dict[str, dict[str, Any]]:
    frame, roles = dataset.table.frame, dataset.roles
    columns = {}
    for name in roles.predictors:
        is_yes_no = dataset.table.receipt.types.get(name) == YES_NO
        column_type = YES_NO if is_yes_no else get_column_type(frame[name])
        columns[name] = {
            "name": name,
            "type": column_type,
            "icon": _ICONS.get(column_type, "tag"),
            "missingCount": roles.missing_counts[name],
            "isSkipped": name in roles.identifiers or name in roles.many_levels,
        }
    return columns


def _to_variable(term: TermLike, column_type: str) -> Variable:
    if isinstance(term, Variable):
        return term
    return Category(str(term)) if column_type == TEXT else Numeric(str(term))


def _change_variable(variable: Variable, field: str, value: object) -> Variable:
    if field == "form" and value in _TERM_TYPES:
        return _TERM_TYPES[str(value)](variable.column)
    if field == "form":
        variable, field = variable if isinstance(variable, Numeric) else Numeric(variable.column), "transform"
    changes: dict[str, Any] = {field: None if value == "" else value}
    return replace(variable, **changes) if hasattr(variable, field) else variable


def _describe_term(dataset: Dataset, name: str, column_type: str, term: TermLike) -> dict[str, Any]:
    """Return the `summary` of a predictor's form, and its `controls`: each a key of `_SETTINGS` and its value."""
    variable = _to_variable(term, column_type)
    form = next((form for form, kind in _TERM_TYPES.items() if isinstance(variable, kind)), variable.transform_name)
    controls: list[dict[str, Any]] = []
    if column_type != TEXT:
        controls.append({"setting": "date form" if column_type == DATE else "form", "value": form or ""})
    phrases = [] if column_type == TEXT else [form]
    if isinstance(variable, Numeric):
        controls.append({"setting": "scaling", "value": variable.scaling or ""})
        controls.append({"setting": "degree", "value": variable.degree or ""})
        phrases += [variable.scaling, f"degree {variable.degree}" if variable.degree else None]
    elif isinstance(variable, Spline):
        controls.append({"setting": "df", "value": variable.df})
        phrases.append(f"{variable.df} df")
    elif isinstance(variable, Category):
        levels, reference = list_levels(dataset, name), "" if variable.reference is None else str(variable.reference)
        options = [("", "Automatic"), *islice(levels.items(), MAX_LEVELS)]
        controls.append({"label": "Reference level", "field": "reference", "options": options, "value": reference})
        phrases.append(f"against {levels[reference]}" if reference else None)
    return {"name": name, "summary": ", ".join(filter(None, phrases)), "controls": controls}
