"""Adding several computed columns to a frame, and their dependencies."""

import numpy as np
import pandas as pd
import pytest

import linreg_core as lr
from linreg_core.computed.columns import MAX_COMPUTED_COLUMNS, add_computed_columns, get_source_columns, select_required

COMPUTED = (("ratio", "[a] / [b]"), ("other", "[c]"), ("twice", "2 * [Ratio] + 0 * [a]"))


@pytest.fixture
def frame():
    frame = pd.DataFrame({"a": [2.0, 9, 8], "b": [1.0, 3, 2], "c": [5.0, 6, 7]}, index=[7, 7, 3])
    frame.attrs["units"] = {"a": "kg"}
    return frame


def test_index_and_attrs_are_kept_and_no_input_is_copied_or_changed(frame):
    original = frame.copy()
    result = add_computed_columns(frame, COMPUTED)
    assert result["twice"].tolist() == [4, 6, 8]
    assert result.index.equals(frame.index)
    assert result.attrs["units"] == {"a": "kg"}
    assert np.shares_memory(result["a"].to_numpy(), frame["a"].to_numpy())
    result.iloc[0, 4] = -1
    assert frame.equals(original)
    assert frame.attrs == original.attrs


def test_second_call_keeps_the_same_arrays(frame):
    result = add_computed_columns(frame, COMPUTED)
    repeated = add_computed_columns(result, COMPUTED)
    assert repeated.equals(result)
    assert np.shares_memory(repeated["twice"].to_numpy(), result["twice"].to_numpy())
    for subset in (result.iloc[[2, 0]], result[["ratio", "other", "twice"]]):
        assert add_computed_columns(subset, COMPUTED).equals(subset)


def test_changed_formula_or_input_replaces_the_column_and_its_dependents(frame):
    result = add_computed_columns(frame, COMPUTED)
    changed = (("ratio", "[a] * [b]"), *COMPUTED[1:])
    assert add_computed_columns(result, changed)["twice"].tolist() == [4, 54, 32]
    assert add_computed_columns(result.assign(b=1), COMPUTED)["twice"].tolist() == [4, 18, 16]
    assert list(add_computed_columns(result, [("RATIO", "1")])) == ["a", "b", "c", "other", "twice", "RATIO"]
    with pytest.raises(lr.ModelError, match='no column named "b"'):
        add_computed_columns(result.drop(columns="b"), changed)


@pytest.mark.parametrize(
    ("computed", "message"),
    [
        ([("a", "1")], 'already has a column named "a"'),
        ([("B ", "1")], 'already has a column named "b"'),
        ([("x", "1"), ("X", "2")], "Two computed columns"),
        ([("x", "[x]")], "cannot use itself"),
        ([("x", "[y]"), ("y", "1")], "defined after"),
        ([(" ", "1")], "needs a name"),
        ([("x\ny", "1")], "one line"),
        ([("x", None)], "is text"),
        ([(f"x{index}", "1") for index in range(MAX_COMPUTED_COLUMNS + 1)], "limit"),
    ],
)
def test_invalid_definitions_are_refused(frame, computed, message):
    with pytest.raises(lr.ModelError, match=message):
        add_computed_columns(frame, computed)


@pytest.mark.filterwarnings("error")
def test_longest_chain_of_columns(frame):
    names = ["a", *(f"x{index}" for index in range(MAX_COMPUTED_COLUMNS))]
    computed = [(name, f"[{names[index]}] + 1") for index, name in enumerate(names[1:])]
    assert add_computed_columns(frame, computed)[names[-1]].iloc[0] == 2 + MAX_COMPUTED_COLUMNS
    assert get_source_columns(computed, names[-1:]) == ["a"]


def test_dependencies_are_transitive():
    assert select_required(COMPUTED, ["TWICE", "c"]) == (COMPUTED[0], COMPUTED[2])
    assert get_source_columns(COMPUTED, iter(["y", "twice", "b"])) == ["y", "a", "b"]
