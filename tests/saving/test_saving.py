"""Saved analyses and the scripts that are generated from them."""

import io
import json
import shlex
import subprocess
import sys
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import linreg_core as lr
from linreg_core import cli
from linreg_core.errors import InternalReadError
from tests.edge_cases import EDGE_CASES
from tests.support import READER_CASES, ROOT

DATA_PATH = ROOT / "tests" / "model" / "r" / "data.csv"
VERSION_1 = Path(__file__).parent / "version-1.json"
VERSION_2 = VERSION_1.with_name("version-2.json")
VERSION_3 = VERSION_1.with_name("version-3.json")
SPEC = lr.Spec(
    "y",
    (lr.poly(lr.centred(lr.log("a")), 2), "b", lr.category("g", "west"), lr.interaction("b", "g")),
    level=0.9,
    holdout=lr.RandomShare(0.1, 3, by_row=True),
    filters=(lr.Filter("year", "!=", (2019, 2030)), lr.Filter("day", "<", "2024-11-01")),
    transform="sqrt",
    weights=lr.Inverse("w", 2),
    errors="HAC",
    lags=2,
    time="day",
    exclude=(4, 9),
)


def test_version_1_file_restores_every_field():
    report = lr.SavedAnalysis.load(VERSION_1).run(DATA_PATH)
    assert report.fit.spec == SPEC
    assert [(name, spec.x, spec.cluster) for name, spec in report.models.items()] == [("Model 1", ("b",), "shop")]
    assert (report.digits, report.title, list(report.sections)) == (4, "Yield", ["coefficients", "models"])
    assert report.table.options == {"last_line": 70, "missing": ["-99"], "types": {"c": "text"}}


@pytest.mark.parametrize(
    ("analysis", "file_name", "row_count", "estimates"),
    [
        ("levels", "declared_order_doses.parquet", 15, {"level[low]": -5.42, "level[medium]": -2.24}),
        ("labels", "labelled_response_survey.sav", 26, {"content[Fairly]": -7.625, "content[Very]": -0.625}),
        ("percent", "sheet_percent_offers.xlsx", 9, {"discount": 90.86824324324326 / 100}),
    ],
)
def test_version_1_keeps_reference_levels_and_rows(analysis, file_name, row_count, estimates):
    """The expected values are those of release 0.3.0, which read a sheet's 12% as 0.12."""
    saved = lr.SavedAnalysis.load(VERSION_1.with_name(f"version-1-{analysis}.json"))
    report = saved.run(READER_CASES / file_name)
    for candidate in (saved, lr.SavedAnalysis.of(report)):
        fit = lr.SavedAnalysis.load(candidate.to_bytes()).run(READER_CASES / file_name).fit
        assert fit.summary.n == row_count
        assert fit.terms.set_index("term")["estimate"][list(estimates)].to_dict() == pytest.approx(estimates)
    with chdir(READER_CASES):
        exec(lr.script(saved), namespace := {})
    pd.testing.assert_frame_equal(namespace["fit"].terms, fit.terms)


def test_version_2_file_restores_every_field():
    saved = lr.SavedAnalysis.load(VERSION_2)
    assert json.loads(saved.to_bytes()) | {"saved_by": ""} == json.loads(VERSION_2.read_bytes()) | {"saved_by": ""}
    frame = saved.run(io.BytesIO(b"date,visits\n03/02/26,101.5\n01/02/26,5\n04/02/26,7\n02/02/26,9\n")).fit.frame
    assert (frame["date"][0], frame["visits"].count()) == (pd.Timestamp("2026-02-03"), 3)


def test_version_3_file_loads_and_only_a_spline_needs_that_version():
    report = lr.SavedAnalysis.load(VERSION_3).run(DATA_PATH)
    assert report.fit.spec == lr.Spec("y", (lr.spline("b", 5), "h", lr.interaction("b", "h")))
    assert json.loads(lr.SavedAnalysis.of(report).to_bytes())["version"] == 3
    assert json.loads(lr.SavedAnalysis.of(lr.Report(lr.fit(report.fit.frame, "y", "b"))).to_bytes())["version"] == 2


def test_every_edge_case_round_trips_through_json_and_script(edge_case_fit, monkeypatch, capsys):
    saved = lr.SavedAnalysis.of(lr.Report(edge_case_fit))
    assert lr.SavedAnalysis.load(saved.to_bytes()).spec == edge_case_fit.spec
    monkeypatch.setattr(lr, "read_table", lambda _: lr.Table(edge_case_fit.frame))
    exec(lr.script(saved), namespace := {})
    assert namespace["fit"].spec == edge_case_fit.spec


@pytest.mark.slow
@pytest.mark.parametrize("is_saved_again", [False, True])
def test_script_runs_standalone_and_matches_report(is_saved_again):
    report = (saved := lr.SavedAnalysis.load(VERSION_1)).run(DATA_PATH)
    if is_saved_again:
        saved = lr.SavedAnalysis.of(report)
    output = subprocess.check_output(
        [sys.executable, "-X", "utf8", "-c", lr.script(saved)], cwd=DATA_PATH.parent, encoding="utf-8"
    )
    assert report.fit.terms.to_string() in output
    assert report.comparison.figures.to_string() in output


def test_script_fits_all_of_several_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text("x,y\n1,2\n2,5\n3,5\n")
    Path("b.csv").write_text("x,y\n4,9\n5,9\n6,14\n")
    report = lr.SavedAnalysis(lr.Spec("y", ("x",))).run("a.csv", "b.csv")
    exec(lr.script(lr.SavedAnalysis.of(report)), namespace := {})
    assert namespace["fit"].summary.n == 6
    pd.testing.assert_frame_equal(namespace["fit"].terms, report.fit.terms)


def test_exclusions_and_last_line_do_not_apply_to_another_file(tmp_path):
    pd.concat([pd.read_csv(DATA_PATH)] * 2).rename(columns=str.upper).to_csv(
        next_path := tmp_path / "next.csv", index=False
    )
    report = lr.SavedAnalysis.load(VERSION_1).run(next_path)
    assert (len(report.fit.frame), report.fit.spec.exclude, report.fit.spec.y) == (144, (), "Y")
    assert "does not apply: the exclusion of rows 4 and 9 and its last line, 70" in report.methods


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (VERSION_1.read_bytes()[:300], "not whole JSON"),
        (b"[" * 100_000, "not whole JSON"),
        (b"\xff\x00\x01", "not whole JSON"),
        (b'{"terms": []}', "not a saved analysis"),
        (VERSION_1.read_bytes().replace(b'"version": 1', b'"version": 99'), "newer Linreg"),
        (VERSION_1.read_bytes().replace(b'"y"', b'"why"'), "unknown field `why`"),
    ],
    ids=range(6),
)
def test_damaged_or_newer_file_is_rejected(content, message):
    with pytest.raises(lr.ReadError, match=message):
        lr.SavedAnalysis.load(content)


def _iterate_paths(value, path=()):
    """Yield the sequence of keys and indices that leads to each node of a JSON value, starting with the root."""
    yield path
    if isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _iterate_paths(child, (*path, key))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("analysis", "data_path"),
    [(VERSION_1, DATA_PATH), (VERSION_3, DATA_PATH), (VERSION_2, READER_CASES / "new_rows_day_first_pool.csv")],
)
@settings(max_examples=400)
@given(
    st.data(),
    st.sampled_from([None, True, -1, 2.5, "", "b", [], [[]], [None], {}, {"a": []}]),
)
def test_invalid_entry_gives_report_or_linreg_error(analysis, data_path, strategy_data, value):
    node = document = json.loads(analysis.read_bytes())
    path = strategy_data.draw(st.sampled_from(list(_iterate_paths(document))[1:]))
    for key in path[:-1]:
        node = node[key]
    node[path[-1]] = value
    try:
        content = lr.SavedAnalysis.load(json.dumps(document).encode()).run(data_path).to_bytes("md")
    except InternalReadError:
        raise
    except lr.LinregError as error:
        content = str(error)
    assert content


def test_command_saves_and_reruns_analysis(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model_arguments = shlex.split("--y y --x a --x g --log a --exclude 5 --where b<3 --type year=text --digits 5")
    assert cli.main(["fit", str(DATA_PATH), *model_arguments, "--save-analysis", "a.json", "--output", "first.md"]) == 0
    assert cli.main(["fit", str(DATA_PATH), "--analysis", "a.json", "--output", "again.md"]) == 0
    assert Path("first.md").read_bytes() == Path("again.md").read_bytes()
    assert (
        cli.main(["predict", str(DATA_PATH), "--analysis", "a.json", "--new", str(DATA_PATH), "--output", "plan.xlsx"])
        == 0
    )
    assert len(pd.read_excel("plan.xlsx", "Predictions", engine="openpyxl")) == 72
    pd.read_csv(DATA_PATH).drop(columns="g").to_csv("less.csv", index=False)
    for arguments, message in [
        (["less.csv"], 'does not suit this data. There is no column named "g"'),
        ([str(DATA_PATH), "--output", "a.json"], "is an input file"),
        ([str(DATA_PATH), "--format", "docx"], "needs a file"),
    ]:
        capsys.readouterr()
        assert cli.main(["fit", *arguments, "--analysis", "a.json"]) == 1
        assert message in capsys.readouterr().err
    with pytest.raises(SystemExit, match="2"):
        cli.main(["fit", str(DATA_PATH), "--analysis", "a.json", "--x", "b"])


def test_large_file_changed_after_reading_has_no_digest(tmp_path):
    (path := tmp_path / "large.csv").write_text("x,y\n" + "1.25,2.5\n3.5,4.75\n" * 2_000_000)
    table = lr.read_table(path)
    path.write_text("x,y\n")
    assert table.files[0].digest is None
    assert not replace(lr.SavedAnalysis(EDGE_CASES["plain"]().spec), files=[("large.csv", None)]).has_digests([None])


@pytest.mark.parametrize(
    ("holdout", "options"), [(lr.RandomShare(0.2), {"cluster": "shop"}), (lr.LastRows(9), {"time": "a"})]
)
def test_earlier_analysis_holds_out_the_rows_that_it_did(holdout, options):
    document = json.loads(lr.SavedAnalysis(lr.Spec("y", ("b",), holdout=holdout, **options)).to_bytes())
    assert document["version"] == 4
    earlier_document = {**document, "version": 2}
    earlier = lr.SavedAnalysis.load(json.dumps(earlier_document).encode())
    report = earlier.run(DATA_PATH)
    assert report.fit.rows.test.tolist() == lr.fit(report.fit.frame, "y", "b", holdout=holdout).rows.test.tolist()
    assert json.loads(earlier.to_bytes()) == earlier_document
    assert "by_row=True" in lr.script(earlier)
    with_focus = lr.SavedAnalysis(replace(earlier.spec, focus="b"))
    assert lr.SavedAnalysis.load(with_focus.to_bytes()).spec.holdout.by_row
