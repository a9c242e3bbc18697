"""Computed columns in the dashboard's state."""

import numpy as np
import pandas as pd
import pytest

import linreg_core as lr
from pages.components.state import actions
from pages.components.state.analysis_state import decode_state, encode_state
from pages.components.state.loading import receive_analysis
from pages.components.state.model import check_removable, get_definitions, replace_definition
from tests.dashboard.support import get_spec, start_session, upload_frame

COMPUTED = (("ratio", "[a] / [b]"), ("square", "[ratio]^2"), ("weight", "1 + [b]"), ("late", "[a] > 1.2"))


def create_frame(seed):
    return pd.DataFrame(np.random.default_rng(seed).uniform(1, 2, (40, 3)), columns=["a", "b", "y"])


@pytest.fixture
def session(session):
    upload_frame(create_frame(0))
    actions.update_model("Add", computed=COMPUTED)
    return session


def test_columns_take_every_role_and_apply_to_the_next_file(session):
    actions.set_response("square")
    actions.update_model("Edit", x=("ratio",), weights="weight", filters=(lr.Filter("late", "=", 1),))
    for frame in (create_frame(0), create_frame(1)):
        upload_frame(frame)
        rows = frame[frame["a"] > 1.2]
        ratio = rows["a"] / rows["b"]
        expected = np.polyfit(ratio, ratio**2, 1, w=np.sqrt(1 + rows["b"]))[::-1]
        np.testing.assert_allclose(session.fit_model().fit.terms["estimate"], expected)
    assert decode_state(encode_state(session.state)).choices == session.state.choices


def test_dataset_is_cached_and_follows_undo(session):
    dataset = session.current_dataset
    actions.update_model("Edit", x=("ratio",))
    assert session.load_dataset() is session.fit_model().dataset is dataset
    actions.undo_change()
    actions.undo_change()
    assert session.current_dataset is dataset.as_read
    assert list(dataset.as_read.table.frame) == ["a", "b", "y"]
    actions.redo_change()
    actions.redo_change()
    assert session.fit_model().dataset is session.current_dataset
    assert session.current_dataset.selection is dataset.selection


def test_columns_are_suspended_while_a_file_lacks_their_inputs(session):
    actions.update_model("Edit", x=("ratio", "late"))
    upload_frame(create_frame(1).assign(b=["low", "high"] * 20))
    assert list(session.current_dataset.suspended) == ["ratio", "square", "weight"]
    assert get_spec().x == ("late",)
    assert len(session.model.notes) == 4
    actions.undo_change()
    assert get_spec().x == ("ratio", "late")
    upload_frame(create_frame(3).drop(columns="b"))
    assert list(session.current_dataset.suspended) == ["ratio", "square", "weight"]
    assert get_spec().computed == COMPUTED[-1:]
    upload_frame(create_frame(4).add_prefix("unrelated "))
    assert get_definitions(session.choices, session.current_dataset) == ()


def test_column_in_use_cannot_be_deleted_or_renamed(session):
    actions.update_model("Edit", weights=lr.Inverse("weight"))
    arguments = session.choices, session.current_dataset
    with pytest.raises(lr.ModelError, match='the formula of "square" uses it'):
        check_removable("ratio", *arguments)
    with pytest.raises(lr.ModelError, match="the model uses it"):
        replace_definition("weight", ("w", "[b]"), *arguments)
    with pytest.raises(lr.ModelError, match="already has"):
        replace_definition(None, ("Y", "[b]"), *arguments)
    assert replace_definition("late", ("early", "[a] < 1"), *arguments) == (*COMPUTED[:-1], ("early", "[a] < 1"))


def test_columns_outlive_the_return_to_a_model_that_was_pinned_before_them(session):
    actions.pin_model()
    actions.update_model("Add", computed=(*COMPUTED, ("new", "[a]")))
    upload_frame(create_frame(1).assign(b=["low", "high"] * 20))
    actions.use_pinned_model(next(iter(session.choices.pinned)))
    assert "new" in session.current_dataset.roles.predictors
    assert "ratio" in session.current_dataset.suspended


def test_saved_analysis_opens_with_every_definition(session, tmp_path):
    actions.update_model("Edit", x=("square",))
    spec = get_spec()
    lr.SavedAnalysis(spec).save(tmp_path / "analysis.json")
    restored = start_session()
    upload_frame(create_frame(1))
    receive_analysis((tmp_path / "analysis.json").read_bytes())
    assert get_spec() == spec
    assert list(restored.current_dataset.table.frame) == ["a", "b", "y", *dict(COMPUTED)]
    assert list(restored.current_dataset.as_read.table.frame) == ["a", "b", "y"]
