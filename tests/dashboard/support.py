"""Drives the dashboard's state with no browser and no script run."""

import streamlit as st

from pages.components.state.loading import load_requested_file, receive_upload
from pages.components.state.session import get_session


def start_session():
    st.session_state.clear()
    return refresh_session()


def refresh_session():
    """Do what the start of a run does, and return the session."""
    session = get_session()
    load_requested_file()
    session.load_dataset()
    session.release_unused_files()
    return session


def upload_frame(frame, name="data.csv"):
    receive_upload(name, frame.to_csv(index=False).encode())
    return refresh_session()


def get_spec():
    return refresh_session().fit_model().fit.spec
