"""The control for absorbed fixed effects."""

import streamlit as st

from linreg_core.api import MAX_ABSORBED, join_items
from pages.components.state.actions import update_model
from pages.components.state.analysis_state import ModelFields
from pages.components.state.derived import Dataset
from pages.components.state.model import ResolvedModel, absorb_columns
from pages.components.state.session import get_session
from pages.components.widgets.inputs import bind_widget

_HELP_TEXT = (
    "Gives each level its own intercept without listing them, such as each person and year of a panel. "
    "The coefficients then rest on variation within the levels."
)


def show_fixed_effect_controls(dataset: Dataset, model: ResolvedModel) -> None:
    chosen = list(model.fields["absorb"])
    st.multiselect(
        "Absorb the effects of",
        dataset.table.frame.columns.drop(model.fields["y"]).tolist(),
        chosen,
        help=_HELP_TEXT,
        placeholder="None",
        max_selections=MAX_ABSORBED,
        select_all=False,
        wrap=True,
        **bind_widget("Absorb the effects of", chosen, _set_absorbed),
    )


def describe_fixed_effects(fields: ModelFields) -> list[str]:
    return [f"fixed effects of {join_items(fields['absorb'])}"] if fields["absorb"] else []


def _set_absorbed(columns: list[str]) -> None:
    update_model("Change the fixed effects", **absorb_columns(get_session().model, columns))
