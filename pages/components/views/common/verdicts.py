"""A verdict as Markdown. Its icon and its word repeat what its colour says."""

import streamlit as st

import linreg_core as lr
from linreg_core.api import OK, PROBLEM, UNKNOWN, WARNING
from linreg_core.report.checks import get_verdict_label
from pages.components.widgets.markdown import escape_markdown
from pages.components.widgets.screens import show_screen_link

_COLORS_AND_ICONS = {
    OK: ("green", "check_circle"),
    WARNING: ("orange", "warning"),
    PROBLEM: ("red", "error"),
    UNKNOWN: ("gray", "help"),
}


def format_verdict_icon(verdict: str) -> str:
    color, icon = _COLORS_AND_ICONS[verdict]
    return f":{color}[:material/{icon}:]"


def format_badge(check: lr.Check, prefix: str = "") -> str:
    color, icon = _COLORS_AND_ICONS[check.verdict]
    return f":{color}-badge[:material/{icon}: {prefix}{get_verdict_label(check)}]"


def format_badges(card: lr.Card) -> str:
    return " ".join(format_badge(check, f"{check.title}: ") for check in card)


def show_verdict(card: lr.Card) -> None:
    caveat = f"**{escape_markdown(card.caveat)}** " if card.caveat else ""
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.markdown(f"{format_verdict_icon(card.verdict)} {caveat}{escape_markdown(card.diagnosis)}", width="stretch")
        if card.fit.is_penalized:
            show_screen_link("Compare", "See the error on unseen rows")
        else:
            show_screen_link("Checks", "See the checks and fixes" if card.alarms else "See the checks")
