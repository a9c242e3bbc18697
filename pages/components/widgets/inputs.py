"""Widgets that show a value of the state and report edits to it. They hold nothing of their own.

Streamlit keeps every callback for the whole session, so a callback must not refer to a data set or a fit.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st

import linreg_core as lr
from linreg_core.api import parse_plain_numbers, quote_text
from pages.components.server.visits import release_uploaded_file
from pages.components.state.session import get_session
from pages.components.widgets.markdown import escape_markdown

type OnChange = Callable[[Any], object]


def bind_widget(name: str, value: object, on_change: OnChange) -> dict[str, Any]:
    """Return the `key` and `on_change` of a widget that is given `value` as its default.

    A widget that holds another value gets a new key, which resets it. Assigning to its key instead would let the
    browser's earlier value, if still on its way, come back as an edit.
    """
    versions = get_session().widget_versions
    if st.session_state.get(f"{name} {versions[name]}", value) != value:
        versions[name] += 1
    key = f"{name} {versions[name]}"
    return {"key": key, "on_change": lambda: on_change(st.session_state[key])}


def show_select(label: str, labels: Mapping[Any, str], value: object, on_change: OnChange, **options: Any) -> None:
    """Show a select box of the keys of `labels`. It is empty if `value` is not among them."""
    values = list(labels)
    index = values.index(value) if value in labels else None
    binding = bind_widget(options.pop("name", label), None if index is None else value, on_change)
    st.selectbox(label, values, index, labels.__getitem__, **binding, **options)


def show_toggle(label: str, value: bool, on_change: OnChange, **options: Any) -> None:
    st.toggle(label, value, **bind_widget(label, value, on_change), **options)


def show_integer_input(
    label: str, value: int, on_change: OnChange, low: int, high: int | None = None, **options: Any
) -> None:
    st.number_input(label, low, high, value, **bind_widget(label, value, on_change), **options)


def show_decimal_input(
    label: str,
    value: float | None,
    on_change: OnChange,
    low: float = -math.inf,
    high: float = math.inf,
    is_optional: bool = False,
    **options: Any,
) -> None:
    """Show a field for a number with either decimal mark. A browser's number field would drop a comma silently.

    `on_change` gets a number from `low` to `high`, or None for an empty field if `is_optional`. Other text is refused.
    """

    def parse_text(text: str) -> None:
        try:
            number = parse_decimal(text)
            if not (is_optional if number is None else low <= number <= high):
                raise lr.ReadError(f"Type a number{_describe_range(low, high)}, not {quote_text(text)}.")
        except lr.LinregError as error:
            st.toast(f"{label} is unchanged. {escape_markdown(error)}", icon=":material/error:", duration="long")
        else:
            on_change(number)

    text = "" if value is None else f"{value:.15g}"
    binding = bind_widget(options.pop("name", label), text, parse_text)
    st.text_input(label, text, autocomplete="off", **binding, **options)


def parse_decimal(text: str) -> float | None:
    """Return the one number in `text`, or None if it is blank. Raises ReadError for anything else."""
    if not text.strip():
        return None
    try:
        [number] = parse_plain_numbers([text.strip()]).values()
    except (lr.LinregError, ValueError) as error:
        raise lr.ReadError(
            f"{quote_text(text)} is not one unambiguous number. Write it as 1234.5, with no unit or thousands mark."
        ) from error
    return number


def show_uploader(label: str, name: str, on_upload: Callable[[str, bytes], object], **options: Any) -> None:
    """Show an upload box that passes on a file's name and content, and then is empty again."""
    versions = get_session().widget_versions
    key = f"{name} {versions[name]}"

    def take_file() -> None:
        if file := st.session_state[key]:
            versions[name] += 1
            on_upload(file.name, file.getvalue())
            release_uploaded_file(file)

    st.file_uploader(label, key=key, on_change=take_file, **options)


def _describe_range(low: float, high: float) -> str:
    if math.isfinite(high):
        return f" from {low:,.10g} to {high:,.10g}"
    return f" of at least {low:,.10g}" if math.isfinite(low) else ""
