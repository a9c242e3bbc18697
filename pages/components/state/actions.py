"""The changes that widgets make to the analysis. Each is one undo step, and applies to the data set on the screen."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

from msgspec.structs import asdict, replace

import linreg_core as lr
from linreg_core.api import SHARED_FIELDS, SimulatorSettings, get_next_model_name
from pages.components.state.analysis_state import Choices, FileReference
from pages.components.state.model import change_fields, change_response, get_model_fields
from pages.components.state.session import ReadRequest, get_session

MAX_PINNED = 8


def update_state(label: str, **changes: Any) -> None:
    session = get_session()
    session.update_state(label, replace(session.state, **changes))


def update_choices(label: str, **changes: Any) -> None:
    session = get_session()
    session.update_state(label, session.state.with_choices(session.current_dataset.scope, **changes))


def update_model(label: str, **changes: Any) -> None:
    """`changes` are keywords of `Spec`."""
    session = get_session()
    _set_choices(label, change_fields(session.choices, session.current_dataset, **changes))


def set_response(column: str) -> None:
    session = get_session()
    _set_choices("Change the response", change_response(session.choices, session.current_dataset, column))


def adopt_spec(label: str, spec: lr.Spec, **changes: Any) -> None:
    """Make `spec` the model, with its filters and exclusions. `changes` are further fields of `Choices`."""
    exclusions = _with_exclusions(spec.exclude)
    session = get_session()
    if spec.computed == session.model.fields["computed"]:  # which lacks the suspended definitions
        spec = dataclasses.replace(spec, computed=session.current_dataset.definitions)
    update_choices(label, model=get_model_fields(spec), models_by_response={}, exclusions=exclusions, **changes)


def set_excluded_rows(rows: Iterable[int]) -> None:
    update_choices("Change the excluded rows", exclusions=_with_exclusions(rows))


def set_report_option(name: str, value: object) -> None:
    update_choices("Change the report's options", report_options={**get_session().choices.report_options, name: value})


def set_prediction_input(key: str, value: float | str | None) -> None:
    inputs = {**get_session().choices.prediction_inputs, key: value}
    update_choices("Change a value to predict at", prediction_inputs=inputs)


def set_simulator_settings(settings: SimulatorSettings) -> None:
    update_state("Change the synthetic data", simulator=settings)


def analyse_synthetic_data() -> None:
    """Make the simulator's sample the data, with the true model's predictors."""
    session = get_session()
    history = session.history
    update_state("", source="synthetic")
    session.failure = None
    session.load_dataset()
    adopt_spec("", session.current_dataset.preset)
    session.history = history.record_change("Analyse the synthetic data", session.state)


def find_pinned_name(spec: lr.Spec) -> str | None:
    """Return the name of the pinned model that is `spec`, apart from the options that all models share."""
    pinned = get_session().choices.pinned
    return next((name for name, model in pinned.items() if model.with_shared_options(spec) == spec), None)


def pin_model() -> None:
    """Pin the model in force, unless it is incomplete or pinned, or `MAX_PINNED` are."""
    session = get_session()
    try:
        spec = session.model.to_spec()
    except lr.LinregError:
        return
    pinned = session.choices.pinned
    if not find_pinned_name(spec) and len(pinned) < MAX_PINNED:
        update_choices("Pin the model", pinned={**pinned, get_next_model_name(pinned): spec})


def unpin_model(name: str) -> None:
    pinned = {other: spec for other, spec in get_session().choices.pinned.items() if other != name}
    update_choices(f"Remove {name}", pinned=pinned)


def use_pinned_model(name: str) -> None:
    """Make a pinned model the current one, under the current filters, exclusions, hold-out and level."""
    session = get_session()
    if pinned := session.choices.pinned.get(name):
        shared = {field: session.model.fields[field] for field in SHARED_FIELDS}
        adopt_spec(f"Use {name}", dataclasses.replace(pinned, **{**shared, "exclude": session.excluded_rows}))


def request_reading(file: FileReference, changes: Mapping[str, Any]) -> None:
    """Have `file` read again with `changes` to its options, at the start of the next run."""
    get_session().request = ReadRequest(file.with_options(changes))


def dismiss_failure() -> None:
    get_session().failure = None


def undo_change() -> None:
    session = get_session()
    session.history, session.failure = session.history.undo_change(), None


def redo_change() -> None:
    session = get_session()
    session.history, session.failure = session.history.redo_change(), None


def _set_choices(label: str, choices: Choices) -> None:
    update_choices(label, **asdict(choices))


def _with_exclusions(rows: Iterable[int]) -> dict[str, tuple[int, ...]]:
    session = get_session()
    exclusions = {**session.choices.exclusions, session.current_dataset.origin: tuple(sorted(set(rows)))}
    return {origin: numbers for origin, numbers in exclusions.items() if numbers}
