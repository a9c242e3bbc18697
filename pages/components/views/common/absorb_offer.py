"""The offer to absorb a category whose many levels would fill the table of coefficients."""

import streamlit as st

from linreg_core.api import quote_text
from pages.components.state.actions import update_model
from pages.components.state.model import absorb_columns, find_absorbable
from pages.components.state.session import get_session
from pages.components.widgets.markdown import escape_markdown


def show_absorb_offer() -> None:
    session = get_session()
    if (found := find_absorbable(session.model, session.current_dataset)) is None:
        return
    name, level_count = found
    message = (
        f"{quote_text(name)} has {level_count:,} levels. Absorb them as fixed effects to keep controlling for them, "
        "and list only the other predictors."
    )
    with st.container(border=True, horizontal=True, vertical_alignment="center", wrap=False, key="absorb-offer"):
        st.markdown(f":gray[:material/info:] {escape_markdown(message)}", width="stretch")
        st.button("Absorb as fixed effects", on_click=_absorb_column, args=(name,))


def _absorb_column(name: str) -> None:
    model = get_session().model
    update_model(f"Absorb {name}", **absorb_columns(model, list(dict.fromkeys([*model.fields["absorb"], name]))))
