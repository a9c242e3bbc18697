"""The prediction profiler, and its search for settings. profiler.js draws the panels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import streamlit as st

import linreg_core as lr
from linreg_core.api import Goal, Profiler, format_count, optimize_point, to_single_line
from linreg_core.report.profiler import ProfileBuilder, describe_settings
from pages.components.server.profiler_preview import PROFILER_PREVIEW_PATH, check_changes, encode_profile, get_builder
from pages.components.state.actions import update_choices
from pages.components.state.derived import Analysis
from pages.components.state.prediction_inputs import StoredInputs, encode_inputs, get_input_key, read_point
from pages.components.state.session import get_session
from pages.components.views.common.prediction import show_weight_input
from pages.components.widgets.inputs import parse_decimal
from pages.components.widgets.markdown import escape_markdown

MAX_UNFOLDED_PANELS, MAX_PANELS = 10, 200

_SCRIPT = "".join(
    Path(__file__).with_name(name).read_text(encoding="utf-8") for name in ("profiler_panel.js", "profiler.js")
)
_KEY, _ACKNOWLEDGEMENT_KEY = "profiler", "profiler acknowledged"
_GOAL_LABELS = {"highest": "Highest", "lowest": "Lowest", "target": "Target"}


@dataclass(frozen=True)
class _SearchResult:
    """`message` is shown while the state has the `inputs` that the search found."""

    inputs: StoredInputs
    message: str
    has_warning: bool


def show_profiler(analysis: Analysis) -> None:
    builder = get_builder(analysis)
    with st.container(gap="xsmall"):
        panels_container, options_container = st.container(), st.container()
        with options_container:
            names = _show_panel_choice(builder.profiler)
            _show_search(analysis, builder.profiler)
        with panels_container:
            _show_panels(builder, names)


def _show_panel_choice(profiler: Profiler) -> list[str]:
    """Return the inputs that get a panel."""
    with st.container():  # present even when empty, so that the elements after it keep their positions
        if (count := len(profiler.inputs)) <= MAX_UNFOLDED_PANELS:
            return profiler.inputs
        label = f"Show {format_count(min(count, MAX_PANELS) - MAX_UNFOLDED_PANELS, 'more predictor')}"
        help_text = "The predictors that move the fitted values most come first. A hidden one keeps its value."
        is_unfolded = st.toggle(label, key="profiler unfolded", help=help_text, persist_state="session")
    return profiler.ranked_inputs[: MAX_PANELS if is_unfolded else MAX_UNFOLDED_PANELS]


def _show_panels(builder: ProfileBuilder, names: Sequence[str]) -> None:
    session = get_session()
    try:
        profile = encode_profile(builder, names, session.choices.prediction_inputs, {})
    except lr.LinregError as error:
        st.warning(escape_markdown(error), icon=":material/warning:")
        return
    layout = {
        "response": builder.response_title,
        "hint": builder.hint,
        "panels": list(map(builder.build_layout, names)),
    }
    data = {
        "layout": msgspec.json.encode(layout).decode(),
        "profile": profile.decode(),
        "url": PROFILER_PREVIEW_PATH,
        "token": session.token,
        "acknowledgedId": st.session_state.get(_ACKNOWLEDGEMENT_KEY),
    }
    component = st.components.v2.component(_KEY, js=_SCRIPT, isolate_styles=False)
    component(key=_KEY, data=data, on_commit_change=_apply_commit)


def _apply_commit() -> None:
    """Store the dragged values, which are numbers, and the typed ones, which are text, as one undo step."""
    commit, analysis = st.session_state[_KEY]["commit"], get_session().analysis
    if not (commit and analysis):
        return
    st.session_state[_ACKNOWLEDGEMENT_KEY] = commit["id"]
    profiler = analysis.compute_once(Profiler)
    try:
        check_changes(profiler, commit["changes"])
        typed = {name: _parse_text(profiler, name, text) for name, text in commit["texts"].items()}
    except lr.LinregError as error:
        st.toast(f"The value is unchanged. {escape_markdown(error)}", icon=":material/error:", duration="long")
    else:
        _store_values("Change a value to predict at", profiler, {**commit["changes"], **typed})


def _parse_text(profiler: Profiler, name: str, text: str) -> float | None:
    """Return None, which restores the default, for blank `text`."""
    name = profiler.resolve_input_name(name)
    if not (text.strip() and profiler.is_date(name)):
        return parse_decimal(text)
    days = profiler.encode_value(name, text.strip())
    return days // 1 if profiler.get_date_step(name) == 1 else days


def _store_values(label: str, profiler: Profiler, values: Mapping[str, float | None]) -> None:
    inputs = {**get_session().choices.prediction_inputs, **encode_inputs(profiler, values)}
    update_choices(label, prediction_inputs={key: value for key, value in inputs.items() if value is not None})


def _show_search(analysis: Analysis, profiler: Profiler) -> None:
    stored, scope = get_session().choices.prediction_inputs, analysis.dataset.scope
    with st.container(horizontal=True, vertical_alignment="bottom"):
        show_weight_input(profiler)
        goal = st.segmented_control(
            "Goal",
            _GOAL_LABELS,
            default="highest",
            required=True,
            format_func=_GOAL_LABELS.__getitem__,
            key="profiler goal",
            persist_state="session",
        )
        target_text = ""
        if goal == "target":
            key = f"profiler target {scope} {analysis.fit.spec.y}"
            target_text = st.text_input("Target value", key=key, autocomplete="off", width=120, persist_state="session")
        held = st.multiselect(
            "Hold at the current value",
            profiler.inputs,
            format_func=to_single_line,
            placeholder="No predictor",
            key=f"profiler held {scope}",
            width=260,
            persist_state="session",
        )
        is_clicked = st.button("Find settings", help="Each predictor stays within its range in the data.")
        is_default = all(stored.get(get_input_key(profiler, name)) in (None, "") for name in profiler.inputs)
        if st.button("Reset values", type="tertiary", icon=":material/restart_alt:", disabled=is_default):
            _store_values("Reset the values to predict at", profiler, dict.fromkeys(profiler.inputs))
            st.rerun()
    if is_clicked:
        try:
            _find_settings(analysis, profiler, _parse_goal(goal, target_text), held)
        except lr.LinregError as error:
            st.warning(escape_markdown(error), icon=":material/warning:")
            return
        st.rerun()
    if isinstance(result := analysis.cache.get(_SearchResult), _SearchResult) and result.inputs == stored:
        show_message, icon = (st.warning, "warning") if result.has_warning else (st.info, "target")
        show_message(escape_markdown(result.message), icon=f":material/{icon}:")


def _parse_goal(goal: str, target_text: str) -> Goal:
    if goal != "target":
        return "highest" if goal == "highest" else "lowest"
    if (target := parse_decimal(target_text)) is None:
        raise lr.ModelError("The target value is empty. Type the prediction to aim for.")
    return target


def _find_settings(analysis: Analysis, profiler: Profiler, goal: Goal, held: Sequence[str]) -> None:
    """Move the inputs to the settings for `goal`, and keep the message that is shown while they stay there."""
    fit, session = analysis.fit, get_session()
    start = read_point(profiler, session.choices.prediction_inputs)
    with st.spinner("Searching…"):
        point, notes = optimize_point(profiler, goal, start, held)
    _store_values("Find settings", profiler, {name: value for name, value in point.items() if value != start[name]})
    is_extrapolated = bool(fit.predict(profiler.create_new_rows(point))["extrapolated"].iloc[0])
    message = " ".join([*map(str, notes), describe_settings(fit, goal, held, not notes, is_extrapolated)])
    analysis.cache[_SearchResult] = _SearchResult(
        session.choices.prediction_inputs, message, bool(notes) or is_extrapolated
    )
