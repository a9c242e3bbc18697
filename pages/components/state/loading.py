"""Brings a file or a saved analysis into the state. Either replaces the earlier data only once a model is fitted."""

from dataclasses import replace

import streamlit as st
from msgspec import structs

import linreg_core as lr
from linreg_core.api import Progress, SimulatorSettings
from pages.components.state.analysis_state import AnalysisState, FileReference
from pages.components.state.derived import Analysis, Dataset
from pages.components.state.model import create_first_model, get_model_fields
from pages.components.state.reading import (
    Failure,
    UnusableFileError,
    describe_last_read,
    draw_synthetic,
    read_example,
    read_file,
    read_new_upload,
)
from pages.components.state.session import ReadRequest, Session, get_session


def receive_upload(name: str, content: bytes) -> None:
    """Take data or a saved analysis. The current file, chosen again, keeps its reading."""
    session = get_session()
    if name.lower().endswith(".json"):
        receive_analysis(content)
        return
    file, current = session.add_file(name, content), session.state.upload
    if current and current.digest == file.digest:
        session.request = ReadRequest(structs.replace(current, name=name))
    else:
        session.request = ReadRequest(file, is_new_upload=True)
    session.failure = None


def receive_analysis(content: bytes) -> None:
    """Open a saved analysis on its built-in data or the latest upload. Otherwise it waits for a file that it suits."""
    session = get_session()
    try:
        session.pending_analysis = saved = lr.SavedAnalysis.load(content)
    except lr.LinregError as error:
        session.pending_analysis, session.open_error = None, str(error)
        return
    session.open_error = ""
    if "example" in saved.built_in:
        _open_pending_analysis(session, session.state.get_example_file(saved.built_in["example"]))
    elif "synthetic" in saved.built_in:
        _open_pending_analysis(session, None)
    elif (file := session.failure.file if session.failure else session.state.upload) and file.digest in session.files:
        _open_pending_analysis(session, file)


def dismiss_pending_analysis() -> None:
    session = get_session()
    session.pending_analysis, session.open_error = None, ""


def load_requested_file(progress: Progress | None = None) -> None:
    session = get_session()
    if (request := session.request) is None:
        return
    is_opened = session.pending_analysis and not request.file.example and _open_pending_analysis(session, request.file)
    if not is_opened:
        session.failure = _load_file(session, request, progress)
    if session.request is request:  # a callback may have replaced it meanwhile
        session.request = None


def _load_file(session: Session, request: ReadRequest, progress: Progress | None) -> Failure | None:
    file, previous_state = request.file, session.state
    try:
        if request.is_new_upload:
            dataset = read_new_upload(file, session.files[file.digest], previous_state, progress)
        else:
            dataset = _read_reference(session, file, progress)
    except UnusableFileError as error:
        return error.failure
    if progress:
        progress(0.9, "Fitting a first model")
    try:
        first_analysis = Analysis(dataset, lr.fit_spec(dataset.table.frame, dataset.preset))
    except lr.LinregError as error:
        return Failure(file, str(error), dataset.table.receipt, dataset.table)
    is_upload = request.is_new_upload or file.digest != getattr(previous_state.upload, "digest", file.digest)
    label = f"Open {file.name}" if is_upload and not file.example else "Change how the file is read"
    session.update_state(label, _with_dataset(previous_state, dataset))
    session.set_dataset(dataset)
    session.analyses[dataset.preset] = first_analysis
    if request.is_new_upload:
        _report_carried_choices(previous_state, dataset)
    return None


def _report_carried_choices(previous_state: AnalysisState, dataset: Dataset) -> None:
    if previous_state.upload and dataset.scope not in previous_state.choices:
        st.toast("This file has other columns, so it has a model of its own. The earlier one returns with its file.")
    if dataset.table.options:
        st.toast("Your changes to the reading of the earlier file apply to this one too. The Data screen shows them.")


def _read_reference(session: Session, file: FileReference, progress: Progress | None = None) -> Dataset:
    return read_example(file) if file.example else read_file(file, session.files[file.digest], progress)


def _with_dataset(state: AnalysisState, dataset: Dataset) -> AnalysisState:
    """Return `state` with `dataset` as its source."""
    file = dataset.file
    if file is None:
        return structs.replace(state, source="synthetic", simulator=SimulatorSettings(dataset.truth or lr.Synthetic()))
    if file.example:
        example_files = {**state.example_files, file.example: file}
        return structs.replace(state, source="example", example=file.example, example_files=example_files)
    # The first guess is stored, so that a later file with the same columns does not make another.
    previous_model = state.get_choices(state.upload_scope).model
    model = state.get_choices(dataset.scope).model or create_first_model(dataset, previous_model)
    state = state.with_choices(dataset.scope, model=model, last_read=describe_last_read(file, dataset.table))
    return structs.replace(state, source="upload", upload=file, upload_scope=dataset.scope)


def _open_pending_analysis(session: Session, file: FileReference | None) -> bool:
    """Open it on `file`, or on its synthetic data if that is None. Return whether it suits that data."""
    saved = session.pending_analysis
    assert saved
    try:
        if file:
            dataset = _read_reference(session, file.with_schema(saved.get_base_schema([file.digest])))
        else:
            dataset = draw_synthetic(SimulatorSettings().apply_changes(saved.built_in["synthetic"])[0].truth)
    except lr.LinregError as error:
        session.open_error = f"The analysis cannot read this file. {error}"
        return False
    try:
        spec, pinned, table = saved.apply_to_table(dataset.table)
        lr.fit_spec(table.frame, spec)
    except lr.LinregError as error:
        session.open_error = str(error)
        return False
    dataset = replace(dataset, table=table)
    state = _with_dataset(session.state, dataset)
    state = state.with_choices(
        dataset.scope,
        model=get_model_fields(spec),
        models_by_response={},
        exclusions={**state.get_choices(dataset.scope).exclusions, dataset.origin: spec.exclude},
        pinned=pinned,
        effects=tuple(saved.report_options.get("effects", ())),
        is_hypothesis_finished=False,
        report_options={name: value for name, value in saved.report_options.items() if name != "effects"},
    )
    session.update_state("Open the saved analysis", state)
    session.set_dataset(dataset)
    session.failure = None
    dismiss_pending_analysis()
    st.toast("The analysis is open.")
    return True
