"""A linear hypothesis about the coefficients, built from controls: one row for each restriction."""

from collections.abc import Mapping
from functools import partial

import streamlit as st

import linreg_core as lr
from pages.components.state.actions import update_choices
from pages.components.state.derived import Analysis
from pages.components.state.effects import list_requests
from pages.components.state.session import get_session
from pages.components.views.common.effect_results import show_effect, show_inference_notice
from pages.components.widgets.inputs import bind_widget, show_decimal_input
from pages.components.widgets.markdown import escape_markdown

type Row = tuple[dict[str, float], float]  # the weight of each coefficient, and the value of their sum

_MAX_MAGNITUDE = 1e100


def show_hypothesis(analysis: Analysis) -> None:
    if show_inference_notice(analysis):
        return
    info, request, rows = analysis.fit.design_info, _get_current_request(), _get_rows()
    labels = dict(zip(info.coefficient_names, info.coefficient_labels, strict=True))
    labels = {name: labels[name] for name in analysis.fit.terms["term"]}
    st.caption(
        "Choose one coefficient to test it against a value, or two to test whether they are equal. "
        "Further rows are tested jointly."
    )
    for index, row in enumerate([*rows, ({}, 0.0)]):
        _show_row(index, row, labels)
    if request:
        finish = partial(update_choices, "Start another test", is_hypothesis_finished=True)
        st.button("Start another test", icon=":material/add:", on_click=finish, help="This one stays in the report.")
        show_effect(analysis, request)


def _show_row(index: int, row: Row, labels: Mapping[str, str]) -> None:
    weights, value = row
    names, suffix = list(weights), f", row {index + 1}" if index else ""
    options = {**labels, **{name: f"{name} (not in the model)" for name in names if name not in labels}}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.multiselect(
            f"Coefficients{suffix}",
            list(options),
            names,
            options.__getitem__,
            placeholder="Add a row, for a joint test" if index else "Choose coefficients",
            width=340,
            select_all=False,
            **bind_widget(f"Hypothesis {index}", names, partial(_select_coefficients, index)),
        )
        for name, weight in weights.items():
            label = f"Weight of {escape_markdown(labels.get(name, name))}{suffix}"
            set_weight = partial(_set_weight, index, name)
            show_decimal_input(label, weight, set_weight, -_MAX_MAGNITUDE, _MAX_MAGNITUDE, width=150)
        if weights:
            set_value = partial(_set_value, index)
            show_decimal_input(f"Equals{suffix}", value, set_value, -_MAX_MAGNITUDE, _MAX_MAGNITUDE, width=150)


def _get_current_request() -> lr.Hypothesis | None:
    requests = list_requests(lr.Hypothesis)
    return requests[-1] if requests and not get_session().choices.is_hypothesis_finished else None


def _get_rows() -> list[Row]:
    request = _get_current_request()
    return list(zip(request.restrictions, request.values, strict=True)) if request else []


def _get_row(index: int) -> Row:
    return next(iter(_get_rows()[index:]), ({}, 0.0))


def _select_coefficients(index: int, names: list[str]) -> None:
    """A second coefficient starts with the weight -1, so that the row says that the two are equal."""
    weights, value = _get_row(index)
    defaults = [1.0, -1.0] if len(names) == 2 else [1.0] * len(names)
    _set_row(index, ({name: weights.get(name, weight) for name, weight in zip(names, defaults, strict=True)}, value))


def _set_weight(index: int, name: str, weight: float) -> None:
    weights, value = _get_row(index)
    _set_row(index, ({**weights, name: weight}, value))


def _set_value(index: int, value: float) -> None:
    _set_row(index, (_get_row(index)[0], value))


def _set_row(index: int, row: Row) -> None:
    """A row with no coefficient is removed, and so is a hypothesis with no row."""
    current, rows = _get_current_request(), _get_rows()
    rows[index : index + 1] = [row] if row[0] else []
    effects = [item for item in get_session().choices.effects if item is not current]
    if rows:
        effects.append(lr.Hypothesis(*zip(*rows, strict=True)))
    update_choices("Change the hypothesis", effects=tuple(effects), is_hypothesis_finished=not rows)
