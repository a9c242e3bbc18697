"""A computed column gives the same model as that column made by pandas, in every role."""

import io

import numpy as np
import pandas as pd
import pytest

import linreg_core as lr
from linreg_core.streaming import files
from tests.support import create_noisy_frame, get_note, get_note_kinds, read_content

COMPUTED = {
    "ratio": "[B] / [c]",
    "total": "[y] + [ratio]",
    "size": "[c] ^ 2",
    "side": 'if([c] > 3, "high", "low")',
    "unused": "[absent] + 1",
}


@pytest.fixture
def expanded(frame):
    ratio = frame["b"] / frame["c"]
    return frame.assign(
        ratio=ratio, total=frame["y"] + ratio, size=frame["c"] ** 2, side=np.where(frame["c"] > 3, "high", "low")
    )


@pytest.mark.parametrize(
    ("y", "x", "options"),
    [
        (lr.log("total"), ["a"], {}),
        ("y", ["a", "Ratio", "side", lr.interaction("a", "side")], {"focus": "ratio"}),
        ("y", ["ratio"], {"missing": "impute"}),
        ("y", ["a"], {"weights": lr.Inverse("size")}),
        ("y", ["a"], {"filters": [lr.Filter("side", "=", "high")]}),
        ("y", ["a"], {"cluster": "side"}),
        ("y", ["a"], {"time": "size", "errors": "HAC", "holdout": lr.Latest("size", 20)}),
    ],
)
def test_computed_column_serves_in_every_role(frame, expanded, y, x, options):
    fit, expected = lr.fit(frame, y, x, computed=COMPUTED, **options), lr.fit(expanded, y, x, **options)
    pd.testing.assert_frame_equal(fit.terms, expected.terms)
    pd.testing.assert_frame_equal(fit.predict(frame), expected.predict(expanded))
    pd.testing.assert_series_equal(lr.cross_validate(fit, 2), lr.cross_validate(expected, 2))
    assert lr.check(fit).summary == lr.check(expected).summary
    assert "unused" not in get_note(fit, "computed").parameters["formulas"]
    assert list(frame) == ["y", "a", "b", "c", "zone"]


def test_checks_refit_a_sample_of_a_large_frame():
    data, computed = create_noisy_frame(30_000, 2), {"step": "[x0] * 3", "curve": "exp([step] / 3) + [x1]"}
    expected = lr.check(lr.fit(data.assign(curve=np.exp(data["x0"]) + data["x1"]), "y", "curve"))
    assert lr.check(lr.fit(data, "y", "curve", computed=computed)).summary == expected.summary


def test_new_rows_give_the_inputs_or_the_column_itself(frame):
    fit = lr.fit(frame, "y", "ratio", computed=COMPUTED)
    intercept, slope = fit.terms["estimate"]
    for new in ({"b": 1, "C": 4}, {"ratio": 0.25}, {"b": 1, "c": 4, "ratio": 99}):
        assert fit.predict(new)["prediction"][0] == pytest.approx(intercept + slope / 4)
    assert fit.list_prediction_notes({"b": None, "c": 4})[0].kind == "missing_input"
    with pytest.raises(lr.ModelError, match='computed from "c"'):
        fit.predict({"b": 1})
    for content in (b"b,c\n1,4\n", b"id,ratio\n1,0.25\n"):
        report = lr.Report(fit, new_rows=lr.read_new_rows(fit, io.BytesIO(content)))
        assert report.predictions["prediction"][0] == pytest.approx(intercept + slope / 4)
    assert "[B] / [c]" in lr.Report(fit, new_rows=frame).methods


def test_inputs_keep_the_conventions_and_the_notes_of_the_fitted_file():
    lines = [
        f"{day:02}/{month:02}/2024,{'Yes' if day % 2 else 'No'},{day % 5 + month}"
        for month, day in enumerate(range(10, 22), 1)
    ]
    table = read_content("\n".join(["Day,member,y", *lines]))
    fit = lr.fit(table.frame, "y", "score", computed={"score": "month([day]) + [member]"})
    expected = fit.predict({"score": 3})["prediction"][0]
    assert fit.predict({"day": "2024-02-01", "member": "Yes"})["prediction"][0] == pytest.approx(expected)
    assert lr.read_new_rows(fit, io.BytesIO(b"day,member\n01/02/2024,Yes\n")).frame["score"][0] == 3
    report = lr.Report(fit, table)
    assert set(get_note_kinds(table)) <= set(get_note_kinds(report))
    assert set(lr.SavedAnalysis.of(report).schema.columns) == {"Day", "member", "y"}


def test_streamed_fit_computes_each_part(frame, expanded, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "get_memory_limit", lambda: 16)
    for start in range(0, len(frame), 60):
        frame[start : start + 60].to_csv(tmp_path / f"{start}.csv", index=False)
    options = {"weights": "size", "filters": [lr.Filter("ratio", "<", 0.5)]}
    streamed = lr.fit_files(tmp_path, "total", ["a", "side"], computed=COMPUTED, **options)
    assert isinstance(streamed, lr.StreamedFit)
    pd.testing.assert_frame_equal(streamed.terms, lr.fit(expanded, "total", ["a", "side"], **options).terms)
