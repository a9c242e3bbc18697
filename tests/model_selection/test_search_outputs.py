"""The tables, charts and command of a search."""

import json

import numpy as np
import plotly.graph_objects as go
import pytest

import linreg_core as lr
from linreg_core import charts, cli
from linreg_core.report.selection import build_path_table, describe_candidates, describe_selection
from tests.support import HOSTILE_NAMES, create_noisy_frame


@pytest.fixture
def csv_path(tmp_path):
    frame = create_noisy_frame(80, 4, noise=0.5).assign(id=np.arange(80))
    frame.assign(noise=np.random.default_rng(5).normal(size=80)).to_csv(tmp_path / "data.csv", index=False)
    return tmp_path / "data.csv"


def run_select(csv_path, *arguments):
    return cli.main(["select", str(csv_path), *map(str, arguments)])


def test_json_has_the_result_of_the_api(csv_path, capsys):
    assert run_select(csv_path, "--y", "y", "--lock", "X0", "--method", "lasso", "--folds", 5, "--format", "json") == 0
    document = json.loads(capsys.readouterr().out)
    expected = lr.select_features(lr.read_table(csv_path).frame, "y", method="lasso", locked="x0", folds=5)
    assert document["selected"] == expected.selected == ["x0", "x1", "x2", "x3"]
    assert document["candidates"] == ["x0", "x1", "x2", "x3", "noise"]
    assert document["cv_rmse"] == expected.cv_rmse
    assert [row["score"] for row in document["path"]] == expected.path["score"].tolist()


def test_chosen_model_is_saved_and_reported(csv_path, tmp_path, capsys):
    analysis, report = tmp_path / "analysis.json", tmp_path / "report.md"
    options = ["--y", "y", "--spline", "x3=2", "--criterion", "bic"]
    assert run_select(csv_path, *options, "--save-analysis", analysis, "--output", report) == 0
    spec = lr.SavedAnalysis.load(analysis).run(csv_path).fit.spec
    assert set(spec.x) == {"x1", "x2", lr.spline("x3", 2)}
    assert (spec.search.criterion, spec.search.candidate_count) == ("bic", 5)
    assert "spline(x3)" in report.read_text(encoding="utf-8")
    assert run_select(csv_path, "--analysis", analysis, "--lock", "x3") == 0
    assert "3 of 3 candidates" in capsys.readouterr().out


def test_computed_columns_are_candidates(csv_path, capsys):
    options = ["--compute", "product=[x1]*[x2]", "--compute", "ratio=[y]/[x3]", "--lock", "product"]
    assert run_select(csv_path, "--y", "y", *options, "--missing", "impute", "--format", "json") == 0
    document = json.loads(capsys.readouterr().out)
    assert document["candidates"] == ["product", "x0", "x1", "x2", "x3", "noise"]
    assert document["locked"] == ["product"]


def test_empty_model_is_a_result_but_cannot_be_saved(csv_path, tmp_path, capsys):
    options = ["--y", "noise", "--x", "x0", "--x", "x1"]
    assert run_select(csv_path, *options) == 0
    assert "none of 2 candidates" in capsys.readouterr().out
    assert run_select(csv_path, *options, "--save-analysis", tmp_path / "analysis.json") == 1
    assert not (tmp_path / "analysis.json").exists()


@pytest.mark.parametrize("criterion", ["cv", "aic"])
def test_charts_and_tables_show_the_path(criterion):
    frame = create_noisy_frame(80, len(HOSTILE_NAMES), noise=6).set_axis([*HOSTILE_NAMES, "y"], axis=1)
    selection = lr.select_features(frame, "y", criterion=criterion)
    path, figures = selection.path, [charts.selection_path(selection), charts.selection_frequencies(selection)]
    assert all(len(go.Figure(figure.to_dict()).data) == len(figure.data) for figure in figures)  # this validates them
    traces = {trace.name: trace for figure in figures for trace in figure.data}
    assert list(traces["Chosen"].x) == [len(selection.selected)] == [len(traces["In the chosen model"].x)]
    if criterion == "cv":
        best = path.loc[path["score"].idxmin()]
        assert traces["Best + 1 standard error"].y[0] == best["score"] + best["std_error"]
    assert not any("<b>" in label for label in (*traces["Other sizes"].text, *figures[1].layout.yaxis.ticktext))
    assert [row[-1] == "chosen" for row in build_path_table(selection).text_rows] == path["chosen"].tolist()
    assert f"{len(selection.selected)} of 7 candidates" in describe_selection(selection)
    candidates = describe_candidates(lr.rank_candidates(frame, selection.spec))
    assert {row["name"] for row in candidates if row["isInModel"]} == set(selection.selected)
