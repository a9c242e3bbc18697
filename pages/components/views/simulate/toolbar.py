"""The Simulate screen's title and buttons."""

from dataclasses import replace

import streamlit as st

from linreg_core.api import MAX_SEED, SimulatorSettings
from linreg_core.report.serialization import encode_csv
from pages.components.server.downloads import show_download_button
from pages.components.state.actions import analyse_synthetic_data, set_simulator_settings
from pages.components.state.session import get_session
from pages.components.views.common.header import show_history_buttons
from pages.components.views.simulate.controls import change_parameters
from pages.components.widgets.screens import open_screen


def show_toolbar(settings: SimulatorSettings) -> None:
    get_session().data_name = "Synthetic"
    with st.container(horizontal=True, vertical_alignment="center", key="simulate-toolbar"):
        st.title("Simulate", anchor=False, width="stretch")
        show_history_buttons()
        st.button(
            "Rescale the axes",
            icon=":material/fit_screen:",
            on_click=_rescale_axes,
            disabled=settings.axes is None or settings.tab not in ("line", "break"),
            help="The axes hold still while the sliders move. This fits them to the current settings.",
        )
        st.button(
            "New sample",
            icon=":material/casino:",
            on_click=_increment_seed,
            help=f"Draws the random numbers again. The seed is now {settings.truth.seed}.",
        )
        show_download_button("Download the data", "data.csv", lambda: encode_csv(settings.truth.frame()))
        if st.button("Analyse this data", type="primary", help="Opens it on the Fit screen, and on every other."):
            open_sample("Fit")


def open_sample(screen: str) -> None:
    """Make the simulator's sample the data, and switch to `screen`."""
    analyse_synthetic_data()
    open_screen(screen)


def _rescale_axes() -> None:
    set_simulator_settings(replace(get_session().state.simulator, axes=None))


def _increment_seed() -> None:
    change_parameters({"seed": (get_session().state.simulator.truth.seed + 1) % (MAX_SEED + 1)})
