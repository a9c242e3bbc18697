"""What row numbers, reports and saved analyses claim about a frame that was changed after reading."""

import io
import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import linreg_core as lr
from linreg_core.data.attributes import SCHEMA
from linreg_core.data.numbering import get_row_numbers, set_line_numbers
from linreg_core.streaming.scan import _scan_frame
from tests.support import create_noisy_frame, get_note, get_note_kinds

ROW_COUNT = 24
LABEL_KEEPING_EDITS = {
    "sort": lambda frame: frame.sort_values("y"),
    "filter": lambda frame: frame[frame["x"] > 1],
    "sample": lambda frame: frame.sample(15, random_state=0),
    "dropna": lambda frame: frame.dropna(),
    "concat": lambda frame: pd.concat([frame[12:], frame[:12]]),
    "scale": lambda frame: frame.assign(y=frame["y"] * 1000),
    "correct": lambda frame: frame.assign(y=frame["y"].mask(frame.index == 3, frame["y"][4])),
    "retype": lambda frame: frame.astype({"x": "float32", "g": "category"})[::-1],
}
RELABELLING_EDITS = {
    "sort": lambda frame: frame.sort_values("y").reset_index(drop=True),
    "sort within groups": lambda frame: frame.sort_values(["g", "y"], ignore_index=True),
    "sort and filter": lambda frame: frame.sort_values("y", ignore_index=True).query("x > 1"),
    "sort and scale": lambda frame: frame.sort_values(["g", "y"], ignore_index=True).eval("y = y * 2"),
    "sample": lambda frame: frame.sample(frac=1, replace=True, random_state=0, ignore_index=True),
    "dropna": lambda frame: frame.dropna().reset_index(),
    "swap": lambda frame: frame.take([1, 0, *range(2, ROW_COUNT)]).reset_index(drop=True),
    "concat": lambda frame: pd.concat([frame[12:], frame[:12]], ignore_index=True),
    "repeat": lambda frame: pd.concat([frame, frame]),
    "merge": lambda frame: frame[["g"]].drop_duplicates()[::-1].merge(frame),
}


@pytest.fixture
def table(tmp_path):
    """No column has distinct values, so none identifies the rows by itself. Row i is on line i + 4."""
    rng = np.random.default_rng(0)
    x = np.tile([1, 2, 3, 4], ROW_COUNT // 4)
    frame = pd.DataFrame({"g": np.repeat(["a", "b"], ROW_COUNT // 2), "x": x, "y": rng.integers(9, size=ROW_COUNT) + x})
    (path := tmp_path / "trial.csv").write_text(
        "Trial\n\n" + frame.assign(y=frame["y"].mask(frame.index == 6)).to_csv(index=False)
    )
    return lr.read_table(path)


@pytest.mark.parametrize("name", LABEL_KEEPING_EDITS)
def test_rows_keep_their_lines_with_their_labels(table, name):
    frame = LABEL_KEEPING_EDITS[name](table.frame)
    for copy in (frame, frame.rename(columns=str.upper), pickle.loads(pickle.dumps(frame))):
        assert get_row_numbers(copy).tolist() == (frame.index + 4).tolist()


@pytest.mark.parametrize("name", RELABELLING_EDITS)
def test_relabelled_rows_count_from_one(table, name):
    frame = RELABELLING_EDITS[name](table.frame)
    fit = lr.fit(frame, "y", "x", exclude=5)
    assert fit.rows.excluded.tolist() == [4]
    assert "renumbered" in get_note_kinds(fit)


@pytest.mark.parametrize("edit", [*LABEL_KEEPING_EDITS.values(), *RELABELLING_EDITS.values()])
def test_changed_copy_does_not_claim_file(table, edit, tmp_path, monkeypatch):
    frame = edit(table.frame)
    report = lr.Report(lr.fit(frame, "y", "x", exclude=get_row_numbers(frame)[2]), table)
    assert "SHA-256" not in report.methods
    assert f"Of {len(frame)} rows" in report.methods
    saved = lr.SavedAnalysis.of(report)
    assert json.loads(saved.to_bytes())["data"]["files"] == []
    monkeypatch.chdir(tmp_path)
    frame.to_csv("data.csv", index=False)
    exec(lr.script(saved), namespace := {})
    np.testing.assert_allclose(namespace["fit"].terms["estimate"], report.fit.terms["estimate"])


def test_only_changes_to_model_columns_remove_digest(table):
    def has_digest(frame, source=table):
        return table.files[0].digest in lr.Report(lr.fit(frame, "y", "x"), source).methods

    assert has_digest(table.frame)
    assert has_digest(table.frame.copy().assign(g="c", extra=1))
    assert not has_digest(table.frame[:9], replace(table, frame=table.frame[:9]))
    table.frame.loc[0, "y"] = 99
    assert not has_digest(table.frame)


def test_frame_with_line_numbers_is_written_to_parquet(table):
    pd.testing.assert_frame_equal(pd.read_parquet(io.BytesIO(table.frame.to_parquet())), table.frame)


def test_streamed_scan_does_not_retain_its_part(table):
    frame = create_noisy_frame(200_000, 1)
    set_line_numbers(frame, np.arange(2, len(frame) + 2))
    frame.attrs[SCHEMA] = table.frame.attrs[SCHEMA]
    assert len(pickle.dumps(_scan_frame(frame, lr.Spec("y", ("x0",))))) < frame.memory_usage().sum() / 10


def test_models_note_gives_row_count_of_table():
    frame = create_noisy_frame(120, 2)
    frame.loc[:6, "x1"] = np.nan
    fit = lr.fit(frame, "y", ["x0", "x1"], holdout=lr.LastRows(23), exclude=50)
    report = lr.Report(fit, models={"Small": lr.Spec("y", ("x0",))}, sections=["models"])
    parameters = get_note(report.comparison, "common_rows").parameters
    assert report.comparison.figures["n"].tolist() == [89, 89]
    assert (parameters["count"], parameters["usable_counts"]) == (89, {"Small": 96})
    assert "23 test rows" in report.to_bytes("md").decode()
