"""The search for a model: its options, its result, and adopting the model of any size."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

import linreg_core as lr
from linreg_core import charts
from linreg_core.api import (
    CRITERION_LABELS,
    MAX_SUBSET_CANDIDATES,
    METHOD_LABELS,
    format_count,
    get_columns,
    quote_items,
    search_spec,
)
from linreg_core.report.selection import build_path_table, describe_search_error, describe_selection
from pages.components.state.actions import update_choices, update_model
from pages.components.state.analysis_state import ModelFields
from pages.components.state.derived import Dataset
from pages.components.state.session import Session, get_session
from pages.components.views.common.notes import show_notes
from pages.components.widgets.chart import show_chart
from pages.components.widgets.inputs import bind_widget, show_select, show_toggle
from pages.components.widgets.markdown import escape_markdown
from pages.components.widgets.screens import show_screen_link
from pages.components.widgets.table import show_table

POOLED_LEVEL_COUNT = 10

_MAX_AUTOMATIC_CELLS = 30_000  # rows × candidates; a larger search is repeated in each fold only after a click
_RESULT_FIELDS = ("x", "missing", "min_level_count", "search", "estimator")  # those that adopting a model sets
_OPTIONS_LABEL = "Change the search's options"


def show_search_button() -> bool:
    """Show the button and the options. Return whether it was clicked, which requests a search."""
    session = get_session()
    with st.container(horizontal=True, vertical_alignment="center"):
        is_clicked = st.button("Suggest a model", type="primary", icon=":material/search:")
        with st.popover("Options", icon=":material/tune:"):
            _show_options(session)
        choices = session.choices
        st.caption(f"By {lr.FeatureSearch(choices.search_method, choices.search_criterion, 1)}.", width="stretch")
    if is_clicked:
        session.current_dataset.cache.pop(key := _get_search_key(session), None)
        session.current_dataset.cache[key] = None  # requested, so that an interrupted search starts again
    return is_clicked


def show_search() -> None:
    session = get_session()
    cache, key, slot = session.current_dataset.cache, _get_search_key(session), st.empty()
    if key not in cache:
        slot.info("Press **Suggest a model** to search the columns for a short model that predicts well.")
        return
    if not isinstance(selection := cache.pop(key), lr.Selection):
        cache[key] = None
        try:
            selection = _run_search(session, lambda fraction: slot.progress(fraction, "Searching"))
        except lr.LinregError as error:
            slot.warning(escape_markdown(error), icon=":material/warning:")
            return
    cache[key] = selection  # last in the cache, so that it is evicted last
    with slot.container(border=True, gap="xsmall"):
        st.markdown(escape_markdown(describe_selection(selection)))
        _show_adoption(session, selection)
    show_notes([note for note in selection.notes if not note.routine])
    left, right = st.columns(2, gap="medium")
    with left:
        show_chart("Error against model size", charts.selection_path(selection), "Lower is better.")
    with right:
        _show_validation(session.current_dataset, selection)
    show_table(build_path_table(selection), "Models by size")
    st.caption(escape_markdown(" ".join(str(note) for note in selection.notes if note.routine)))


def _show_options(session: Session) -> None:
    choices, dataset = session.choices, session.current_dataset
    methods = {name: label.removeprefix("the ").capitalize() for name, label in METHOD_LABELS.items()}
    show_select(
        "Method",
        methods,
        choices.search_method,
        lambda method: update_choices(_OPTIONS_LABEL, search_method=method),
        help=f"Best subset selection is exact, and takes up to {MAX_SUBSET_CANDIDATES} candidates.",
    )
    criteria = CRITERION_LABELS | {"cv": "Cross-validation"}
    show_select(
        "Choose the size by",
        criteria,
        choices.search_criterion,
        lambda criterion: update_choices(_OPTIONS_LABEL, search_criterion=criterion),
    )
    columns = [name for name in dataset.roles.predictors if name != session.model.fields["y"]]
    for field, label, help_text in (
        ("locked_columns", "Always include", "Every model in the search has these, and the predictor of interest."),
        ("barred_columns", "Never include", "Such as what is not known yet when you predict."),
    ):
        chosen = [name for name in getattr(choices, field) if name in columns]
        binding = bind_widget(label, chosen, partial(_set_columns, field))
        st.multiselect(label, columns, chosen, help=help_text, select_all=False, wrap=True, **binding)
    show_toggle(
        "Fill in missing values and pool rare levels",
        _uses_preparation(session),
        lambda is_on: update_choices(_OPTIONS_LABEL, search_prepares=is_on),
        help="Then no row is lost to a candidate, and every new row gets a prediction. It can bias coefficients.",
    )


def _set_columns(field: str, names: list[str]) -> None:
    update_choices(_OPTIONS_LABEL, **{field: tuple(names)})


def _uses_preparation(session: Session) -> bool:
    """Until the user decides, it is on if the columns' missing values could cost a tenth of the rows."""
    if session.choices.search_prepares is not None:
        return session.choices.search_prepares
    dataset, fields = session.current_dataset, session.model.fields
    missing_count = sum(dataset.roles.missing_counts[name] for name in dataset.roles.predictors if name != fields["y"])
    return bool(fields["missing"] == "impute" or 10 * missing_count >= len(dataset.table.frame))


def _get_search_key(session: Session) -> Hashable:
    """Return what a search depends on, but not the predictors, so that its result outlasts adopting a model."""
    choices = session.choices
    fields = [item for item in session.model.fields.items() if item[0] not in _RESULT_FIELDS]
    options = choices.search_method, choices.search_criterion, choices.locked_columns, choices.barred_columns
    return lr.Selection, *fields, *options, _uses_preparation(session), session.excluded_rows


def _run_search(session: Session, progress: Callable[[float], object]) -> lr.Selection:
    """The candidates are the model's own terms, in their current form, and the other usable columns."""
    choices, frame = session.choices, session.current_dataset.table.frame
    fields: dict[str, Any] = {**session.model.get_complete_fields(session.excluded_rows), "missing": "drop"}
    fields |= {"estimator": lr.Spec.estimator, "search": None}
    if _uses_preparation(session):
        fields |= {"missing": "impute", "min_level_count": fields["min_level_count"] or POOLED_LEVEL_COUNT}
    offered = set(session.current_dataset.roles.predictors) - {fields["y"]}
    locked_names = [name for name in dict.fromkeys((*choices.locked_columns, fields["focus"])) if name in offered]
    barred = set(choices.barred_columns) - set(locked_names)
    main_terms = session.model.main_terms
    locked = [main_terms.get(name, name) for name in locked_names]
    # A plain column is screened like any other, since the first guess may have picked it.
    shaped = [term for term in fields["x"] if not isinstance(term, str) and barred.isdisjoint(get_columns(term))]
    required_terms = [*dict.fromkeys([*locked, *shaped])]
    suggestion = lr.suggest_candidates(
        frame, {**fields, "x": [term for term in required_terms if len(get_columns(term)) == 1]}
    )
    suggestion = replace(suggestion, candidates=[name for name in suggestion.candidates if name not in barred])
    suggestion.require_candidates(required_terms)
    terms = sorted([*required_terms, *suggestion.candidates], key=lambda term: len(get_columns(term)))
    return search_spec(
        frame,
        lr.Spec(**{**fields, "x": tuple(terms)}),
        choices.search_method,
        choices.search_criterion,
        locked,
        progress=progress,
        notes=suggestion.notes,
    )


def _show_adoption(session: Session, selection: lr.Selection) -> None:
    path, chosen_size = selection.path, len(selection.selected)
    labels = {
        size: f"{format_count(size, 'predictor')}{' (suggested)' if size == chosen_size else ''}"
        for size in path["size"].tolist()
    }
    with st.container(horizontal=True, vertical_alignment="center"):
        size = st.selectbox(
            "Model size",
            list(labels),
            list(labels).index(chosen_size),
            labels.__getitem__,
            key=f"model size {id(selection)}",
            label_visibility="collapsed",
            width=230,
        )
        spec = selection.get_spec(size)
        is_in_use = spec is not None and _is_in_use(session, _get_result_fields(spec))
        if st.button("In use" if is_in_use else "Use this model", type="primary", disabled=spec is None or is_in_use):
            assert spec
            update_model("Use the suggested model", **_get_result_fields(spec))
            st.rerun()
        lasso_fields = {**_get_result_fields(selection.full_spec), "estimator": lr.Lasso()}
        if is_in_use or _is_in_use(session, lasso_fields):
            show_screen_link("Fit", "See the fit")
        st.button(
            "Use the lasso on all candidates",
            type="tertiary",
            disabled=_is_in_use(session, lasso_fields),
            help="If only prediction matters. It often predicts a few percent better, but keeps more predictors and "
            "has no p-values.",
            on_click=partial(update_model, "Use the lasso", errors="classical", lags=None, **lasso_fields),
        )
    if size != chosen_size and spec:
        st.caption(escape_markdown(f"This model has {quote_items(spec.x, 30)}."))
    if selection.full_spec.missing == "impute":
        count = selection.full_spec.min_level_count
        st.caption(
            f"Missing values are filled in, and levels with under {count} rows are pooled. Options changes that."
        )


def _get_result_fields(spec: lr.Spec) -> ModelFields:
    return {name: getattr(spec, name) for name in _RESULT_FIELDS}


def _is_in_use(session: Session, fields: ModelFields) -> bool:
    return all(session.model.fields[name] == value for name, value in fields.items())


def _show_validation(dataset: Dataset, selection: lr.Selection) -> None:
    slot, key = st.empty(), (lr.Selection.validate, selection)
    is_automatic = selection.row_count * len(selection.candidates) <= _MAX_AUTOMATIC_CELLS
    if not (is_automatic or key in dataset.cache):
        with slot.container():
            st.markdown(
                "The lowest point of that curve is optimistic, because it was picked for being low. Repeating the "
                "whole search in each fold gives a fair error, and shows how stable the choice is."
            )
            if not st.button("Repeat the search in each fold"):
                return
    dataset.cache[key] = True
    validation = selection.validate(lambda fraction: slot.progress(fraction, "Repeating the search in each fold"))
    with slot.container():
        if validation.frequencies.gt(0).any() or selection.selected:
            show_chart(
                "How often each was chosen", charts.selection_frequencies(selection), describe_search_error(selection)
            )
        else:
            st.markdown(escape_markdown(f"No fold's search chose a predictor. {describe_search_error(selection)}"))
        show_notes([note for note in validation.notes if not note.routine])
