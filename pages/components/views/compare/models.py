"""The pinned models, and their figures side by side."""

import streamlit as st

import linreg_core as lr
from linreg_core.api import join_items, with_current_model
from linreg_core.report.comparison import build_comparison_table, describe_model
from pages.components.state.actions import find_pinned_name, unpin_model, use_pinned_model
from pages.components.state.derived import Analysis
from pages.components.state.session import get_session
from pages.components.views.common.header import show_pin_button
from pages.components.views.common.notes import needs_attention, show_notes
from pages.components.widgets.markdown import escape_markdown
from pages.components.widgets.table import show_table

CURRENT_NAME = "Current"


def show_model_list(analysis: Analysis) -> lr.Comparison:
    """List the pinned models and the current one, and return the comparison of those with the current response.

    If they cannot be compared, show the cause and end the run.
    """
    spec, pinned = analysis.fit.spec, get_session().choices.pinned
    models = {
        name if name in pinned else CURRENT_NAME: model for name, model in with_current_model(pinned, spec).items()
    }
    try:
        comparison, error = analysis.compute_once(_compare_models, *models.items()), None
    except lr.LinregError as caught:
        comparison, error = None, caught
    name_in_use = find_pinned_name(spec)
    with st.container(border=True, gap="xsmall"):
        for name in dict.fromkeys([*pinned, *models]):
            if comparison and name in models:
                description = f"{describe_model(comparison.fits[name])}."
            else:
                description = _describe_spec(pinned.get(name, spec), is_compared=name in models)
            _show_model_row(name, description, is_pinned=name in pinned, is_in_use=name in (name_in_use, CURRENT_NAME))
        if len(models) == 1:
            verb = "Change" if name_in_use else "Pin it, then change"
            st.caption(f"{verb} the model in the sidebar to see the two side by side.")
    if comparison is None:
        st.warning(escape_markdown(f"{error} Remove the model that this concerns."), icon=":material/warning:")
        st.stop()
    return comparison


def show_side_by_side(analysis: Analysis, comparison: lr.Comparison) -> None:
    fits, dataset = comparison.fits.values(), analysis.dataset
    read_notes = dataset.table.get_notes_for(name for fit in fits for name in fit.spec.columns)
    show_notes([note for note in (*read_notes, *comparison.notes) if needs_attention(note)], dataset.file)
    st.header("Side by side", anchor=False)
    show_table(build_comparison_table(comparison), "Models")
    routine_notes = " ".join(str(note) for note in comparison.notes if note.routine)
    st.caption(
        escape_markdown(
            f"Each is fitted on the same {next(iter(fits)).summary.n:,} rows. Standard errors are in parentheses. "
            f"Lower AIC and BIC are better. {routine_notes}"
        )
    )


def _show_model_row(name: str, description: str, is_pinned: bool, is_in_use: bool) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        badge = " :blue-badge[:material/check: In use]" if is_in_use else ""
        st.markdown(f"**{escape_markdown(name)}:** {escape_markdown(description)}{badge}", width="stretch")
        if not is_pinned:
            show_pin_button(is_primary=True)
            return
        if not is_in_use:
            st.button("Use this model", key=f"use {name}", on_click=use_pinned_model, args=(name,))
        st.button(
            "Remove", key=f"unpin {name}", type="tertiary", icon=":material/close:", on_click=unpin_model, args=(name,)
        )


def _compare_models(fit: lr.Fit, *models: tuple[str, lr.Spec]) -> lr.Comparison:
    return lr.compare(fit.frame, dict(models))


def _describe_spec(spec: lr.Spec, is_compared: bool) -> str:
    remark = "" if is_compared else " It is not compared, since it has another response."
    return f"{spec.response} on {join_items([str(term) for term in spec.x])}.{remark}"
