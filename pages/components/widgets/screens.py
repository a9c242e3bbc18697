"""The list of screens, and links between them."""

from pathlib import Path

import streamlit as st

PAGES_DIRECTORY = Path(__file__).parents[2]
SCREEN_ICONS = {
    "Fit": "show_chart",
    "Data": "receipt_long",
    "Features": "checklist",
    "Effects": "ssid_chart",
    "Checks": "fact_check",
    "Predict": "calculate",
    "Compare": "balance",
    "Simulate": "tune",
    "Report": "description",
}


def show_screen_link(screen: str, label: str) -> None:
    st.page_link(create_page(screen), label=label, icon=f":material/{SCREEN_ICONS[screen]}:")


def open_screen(screen: str) -> None:
    st.switch_page(create_page(screen))


def create_page(screen: str) -> st.Page:
    is_home, name = screen == "Fit", screen.lower()
    return st.Page(PAGES_DIRECTORY / f"{name}.py", title=screen, url_path="home" if is_home else name, default=is_home)
