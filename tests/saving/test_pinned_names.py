"""The keys of the saved format and the names in a script are fixed, whatever the classes and fields are called.

The expected values are the output of release 0.4.0.
"""

import json
from dataclasses import replace

import pytest

import linreg_core as lr
from linreg_core.spec.spec import OPTIONS, get_changed_fields

SPEC = lr.Spec(
    "y",
    (lr.poly(lr.standardized(lr.log("a")), 2), lr.category("g", "3"), lr.interaction("a", lr.sqrt("b"))),
    intercept=False,
    degree=3,
    level=0.9,
    holdout=lr.Latest("day", 6),
    filters=(lr.Filter("g", "!=", (1, "x")),),
    transform="log",
    weights=lr.Inverse("w"),
    errors="HAC",
    lags=2,
    time="day",
    exclude=(4,),
)
PINNED = lr.Spec("y", ("a",), cluster="g", weights="w")


def test_the_two_specs_set_every_field_of_version_2_that_has_a_choice():
    changed = get_changed_fields(SPEC) | get_changed_fields(PINNED)
    early_fields = {name for name, option in OPTIONS.items() if option.format_version <= 2}
    assert early_fields - changed.keys() == {"estimator"}


def test_saved_keys_are_fixed():
    content = lr.SavedAnalysis(SPEC, {"Other": PINNED}).to_bytes()
    document = json.loads(content)
    assert document["version"] == 2
    assert document["rows"] == {
        "filters": [{"column": "g", "operator": "!=", "values": [1, "x"]}],
        "exclude": [4],
        "holdout": {"column": "day", "k": 6},
        "level": 0.9,
    }
    assert document["model"] == {
        "y": "y",
        "x": [
            {"column": "a", "transform": "log", "scaling": "standardized", "degree": 2},
            {"category": "g", "reference": "3"},
            {"interaction": ["a", {"column": "b", "transform": "sqrt"}]},
        ],
        "intercept": False,
        "degree": 3,
        "transform": "log",
        "weights": {"inverse": "w", "power": 1},
        "errors": "HAC",
        "lags": 2,
        "time": "day",
    }
    assert document["pinned"] == {"Other": {"y": "y", "x": ["a"], "weights": "w", "cluster": "g"}}
    assert lr.SavedAnalysis.load(content).spec == SPEC


def test_script_names_are_fixed():
    expected = """fit = lr.fit(
    frame,
    lr.log('y'),
    [lr.poly(lr.standardized(lr.log('a')), 2), lr.category('g', '3'), lr.interaction('a', lr.sqrt('b'))],
    intercept=False,
    degree=3,
    level=0.9,
    holdout=lr.Latest('day', 6),
    filters=[lr.Filter('g', '!=', [1, 'x'])],
    weights=lr.Inverse('w', 1),
    errors='HAC',
    lags=2,
    time='day',
    exclude=[4],
)"""
    assert expected in lr.script(lr.SavedAnalysis(SPEC))


@pytest.mark.parametrize(
    ("holdout", "expected_json", "expected_source"),
    [
        (lr.RandomShare(0.2), {"share": 0.2, "seed": 0}, "holdout=lr.RandomShare(0.2, 0)"),
        (lr.LastRows(3), {"k": 3}, "holdout=lr.LastRows(3)"),
    ],
)
def test_holdout_names_are_fixed(holdout, expected_json, expected_source):
    saved = lr.SavedAnalysis(replace(PINNED, holdout=holdout))
    assert json.loads(saved.to_bytes())["rows"]["holdout"] == expected_json
    assert expected_source in lr.script(saved)


def test_a_refit_drops_only_row_selection_and_standard_errors():
    dropped = {"holdout": None, "filters": (), "exclude": (), "errors": "classical", "lags": None, "time": None}
    assert SPEC.for_refit() == replace(SPEC, **dropped)
