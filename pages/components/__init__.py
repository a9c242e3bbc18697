"""Streamlit pieces that the screens share."""
