"""Sliders whose charts follow a drag. live_sliders.js is their browser side."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import streamlit as st

_BASE_SCRIPT = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")


@dataclass(frozen=True)
class Slider:
    """A slider for the parameter `name`. It is highlighted at any value but `neutral_value`, if that is given."""

    name: str
    label: str
    help_text: str
    stops: Sequence[float]
    neutral_value: float | None = None


@dataclass(frozen=True)
class SliderGroup:
    """A group with a `title` can be folded. It unfolds when `is_open` is true, and only the user folds it."""

    title: str
    sliders: Sequence[Slider]
    is_open: bool = True


def create_stops(low: float, high: float, step: float) -> list[float]:
    """Return the values from `low` to `high` inclusive, `step` apart."""
    return [round(low + index * step, 10) for index in range(round((high - low) / step) + 1)]


def show_live_sliders(
    name: str,
    groups: Sequence[SliderGroup],
    values: Mapping[str, Any],
    on_commit: Callable[[Mapping[str, object]], object],
    script: str = "export default createRenderer(LiveSliders);",
    **script_data: object,
) -> None:
    """Show `groups` at `values`, and call `on_commit` with the changed values when the sliders rest.

    `script` can extend the class `LiveSliders`, and receives `script_data` among the component's data.
    """
    acknowledgement_key = f"{name} acknowledged"

    def apply_commit() -> None:
        if commit := st.session_state[name]["commit"]:
            st.session_state[acknowledgement_key] = commit["id"]
            on_commit(commit["changes"])

    encoded_groups = [
        {
            "title": group.title,
            "isOpen": group.is_open,
            "sliders": [_encode_slider(slider, values[slider.name]) for slider in group.sliders],
        }
        for group in groups
    ]
    data = {"groups": encoded_groups, "acknowledgedId": st.session_state.get(acknowledgement_key), **script_data}
    component = st.components.v2.component(name, js=_BASE_SCRIPT + script, isolate_styles=False)
    component(key=name, data=data, on_commit_change=apply_commit)


def _encode_slider(slider: Slider, value: float) -> dict[str, object]:
    """`value` becomes a stop, because a URL or another screen can set one that the slider lacks."""
    return {
        "name": slider.name,
        "label": slider.label,
        "helpText": slider.help_text,
        "value": value,
        "stops": sorted({*slider.stops, value}),
        "neutralValue": slider.neutral_value,
    }
