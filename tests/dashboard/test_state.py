"""Any sequence of edits can be stored, restored, undone and redone."""

import base64
import zlib
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from streamlit.testing.v1 import AppTest

import linreg_core as lr
from pages.components.sidebar.column_picker import apply_edit
from pages.components.state import actions
from pages.components.state import session as session_module
from pages.components.state.analysis_state import AnalysisState, decode_state, encode_state
from pages.components.state.history import MAX_STEPS, History
from pages.components.state.model import UNCHOSEN
from tests.dashboard.support import get_spec, refresh_session, start_session, upload_frame
from tests.support import ROOT

TIPS = lr.EXAMPLES["tips"].frame()
NUMERIC_COLUMNS = st.sampled_from(["total_bill", "tip", "size"])
COLUMNS = st.sampled_from(list(TIPS.columns))
MODEL_CHANGES = [
    {"weights": lr.Inverse("size", 2)},
    {"weights": UNCHOSEN},
    {"weights": None, "transform": "log"},
    {"errors": "classical", "cluster": "day", "lags": None},
    {"errors": "HAC", "cluster": None, "lags": 2},
    {"holdout": lr.RandomShare(0.25, 3)},
    {"holdout": lr.Latest("size", 1), "level": 0.9},
    {"filters": (lr.Filter("day", "=", ("Sat", "Sun")), lr.Filter("size", "<", 5.5))},
    {"x": (lr.category("day", "Sun"), "size", lr.interaction("size", "day"))},
]
EDITS = st.one_of(
    st.builds(partial, st.just(actions.set_response), NUMERIC_COLUMNS),
    st.builds(
        partial, st.just(apply_edit), st.dictionaries(st.sampled_from(["add", "remove"]), st.lists(COLUMNS), min_size=1)
    ),
    st.builds(
        lambda column, form: partial(apply_edit, {"column": column, "field": "form", "value": form}),
        NUMERIC_COLUMNS,
        st.sampled_from(["", "log", "spline", "category"]),
    ),
    st.sampled_from([partial(actions.update_model, "", **changes) for changes in MODEL_CHANGES]),
    st.builds(partial, st.just(actions.set_excluded_rows), st.lists(st.integers(2, 50), max_size=3)),
    st.builds(partial, st.just(actions.set_report_option), st.just("title"), st.text(max_size=5)),
    st.builds(partial, st.just(actions.set_prediction_input), st.just("number size"), st.floats(-9, 9)),
    st.sampled_from([actions.pin_model, partial(actions.use_pinned_model, "Model 1")]),
    st.sampled_from([partial(upload_frame, TIPS), partial(upload_frame, TIPS[TIPS["day"] != "Sun"])]),
)


def describe_analysis():
    session = refresh_session()
    try:
        fit = session.fit_model().fit
        result = fit.spec, fit.terms.to_json()
    except lr.ModelError as error:
        result = str(error)
    choices = session.choices
    return result, session.dataset.name, choices.pinned, choices.report_options, choices.prediction_inputs


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(EDITS, min_size=4, max_size=12))
def test_edits_survive_storage_undo_and_redo(edits):
    session = start_session()
    expected = [describe_analysis()]
    for edit in edits:
        edit()
        description = describe_analysis()
        expected[len(session.history.undo_steps) :] = [description]
    for description in expected[-2::-1]:
        actions.undo_change()
        assert describe_analysis() == description
    assert session.state == AnalysisState()
    for description in expected[1:]:
        actions.redo_change()
        assert describe_analysis() == description
    text, files = encode_state(session.state), session.files
    restored = start_session()
    restored.history, restored.files = History(decode_state(text)), files
    assert describe_analysis() == expected[-1]


def test_reading_options_and_synthetic_settings_survive_storage(session):
    upload_frame(TIPS)
    actions.request_reading(session.state.upload, {"types": {"size": "text"}, "last_line": 50, "missing": ["2"]})
    expected = refresh_session().dataset.table.frame
    actions.set_simulator_settings(session.state.simulator.apply_changes({"noise": 2.5, "others": (1.0,)})[0])
    state, files = decode_state(encode_state(session.state)), session.files
    restored = start_session()
    restored.history, restored.files = History(state), files
    assert refresh_session().dataset.table.frame.equals(expected)
    assert state.simulator.truth == lr.Synthetic(noise=2.5, slopes=(2.0, 1.0))


def test_analysis_applies_to_its_file_when_that_is_chosen_again(session):
    upload_frame(TIPS)
    actions.request_reading(session.state.upload, {"last_line": 50})
    refresh_session()
    actions.update_model("", errors="HC3")
    actions.set_excluded_rows([4])
    expected, text = describe_analysis(), encode_state(session.state)
    restored = start_session()
    restored.history = History(decode_state(text))
    assert restored.load_dataset() is None
    upload_frame(TIPS)
    assert describe_analysis() == expected


@pytest.mark.parametrize("content", [b"{", b"[]", b'{"example": "absent", "simulator": {}}', b'{"simulator": 3}'])
def test_damaged_state_is_refused(content):
    with pytest.raises(lr.ReadError, match="cannot be read"):
        decode_state(base64.b64encode(zlib.compress(content)).decode())


def test_new_edit_ends_redo_and_history_is_bounded(session):
    for count in range(2, MAX_STEPS + 10):
        actions.update_choices("", replicate_count=count)
    assert len(session.history.undo_steps) == MAX_STEPS
    actions.undo_change()
    actions.update_choices("", readings="1")
    assert session.history.redo_steps == ()


def test_recent_fit_is_reused(session):
    first = session.fit_model()
    apply_edit({"add": ["size"]})
    assert get_spec() != first.fit.spec
    actions.undo_change()
    assert session.fit_model() is first


def test_server_keeps_only_the_files_in_use_beyond_its_budget(session, monkeypatch):
    monkeypatch.setattr(session_module, "MAX_UNUSED_FILE_BYTES", 0)
    for row_count in (50, 60, 70):
        upload_frame(TIPS[:row_count])
    assert list(session.files) == [session.state.upload.digest]


@pytest.mark.slow
def test_app_runs_without_a_browser():
    app = AppTest.from_file(str(ROOT / "app.py"), default_timeout=60).run()
    next(box for box in app.selectbox if box.label == "Response").select("size").run()
    assert (len(app.exception), app.session_state["session"].analysis.fit.spec.y) == (0, "size")
    app.button(key="Undo").click().run()
    assert next(box for box in app.selectbox if box.label == "Response").value == "tip"
