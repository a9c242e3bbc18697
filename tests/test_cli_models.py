"""The output of each subcommand equals the result of the Python API."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import linreg_core as lr
from linreg_core import cli
from tests.support import ROOT

DATA_PATH = str(ROOT / "tests" / "model" / "r" / "data.csv")
FRAME = lr.read_table(DATA_PATH).frame


@pytest.fixture
def run_cli(capsys):
    def run_main(command, options, *extra_arguments, expected_status=0):
        assert cli.main([command, DATA_PATH, *options.split(), *extra_arguments]) == expected_status
        return capsys.readouterr()

    return run_main


@pytest.mark.parametrize(
    ("options", "y", "x", "keywords"),
    [
        ("--x a --x g --reference g=west --log Y", lr.log("y"), ["a", lr.category("g", "west")], {}),
        (
            "--x b --log b --centre b --poly b=2 --errors HC3",
            "y",
            [lr.poly(lr.centred(lr.log("b")), 2)],
            {"errors": "HC3"},
        ),
        ("--x a --spline a=6 --x b --spline B", "y", [lr.spline("a", 6), lr.spline("b")], {}),
        ("--x year --category year --x day --weights w", "y", [lr.category("year"), "day"], {"weights": "w"}),
        ("--x b --x h --interact B h --cluster firm", "y", ["b", "h", lr.interaction("b", "h")], {"cluster": "firm"}),
        ("--x b --weights-inverse-square b --sqrt y", lr.sqrt("y"), ["b"], {"weights": lr.Inverse("b", 2)}),
        ("--x a --standardize a --errors HAC --lags 2", "y", [lr.standardized("a")], {"errors": "HAC", "lags": 2}),
    ],
)
def test_model_options_match_the_api(run_cli, options, y, x, keywords):
    document = json.loads(run_cli("fit", f"--y y --format json {options}").out)
    fit = lr.fit(FRAME, y, x, **keywords)
    for name in ("terms", "anova", "standardized"):
        assert document[name] == getattr(fit, name).to_dict("records")


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ("--x a --log b", "not in the model"),
        ("--x a --log a --sqrt a", "different ways"),
        ("--x a --centre y", "The response can"),
        ("--x a --reciprocal y", "The response can"),
        ("--x a --poly a", "lacks its value"),
        ("--x a --poly a=two", "whole number"),
        ("--x a --interact a", "two, three or four"),
    ],
)
def test_invalid_model_options_report_the_cause(run_cli, options, expected_message):
    assert expected_message in run_cli("fit", f"--y y {options}", expected_status=1).err


def test_predict_matches_the_api_and_escapes_input_columns(run_cli, tmp_path):
    (new_path := tmp_path / "new.csv").write_text("label,a,g,note\n=1+1,50,west,x\nb,50,south,y\n")
    stdout, stderr = run_cli("predict", "--y y --x a --x g", "--new", str(new_path))
    table = pd.read_csv(io.StringIO(stdout))
    expected = lr.fit(FRAME, "y", ["a", "g"]).predict({"a": 50, "g": ["west", "south"]}).iloc[:, :5]
    np.testing.assert_array_equal(table[expected.columns], expected)
    assert (table["label"][0], table["note (given)"][0]) == ("'=1+1", "x")
    assert 'Row 3: The fit has not seen "south"' in stderr
    assert (
        "input file"
        in run_cli("predict", "--y y --x a", "--new", str(new_path), "--output", str(new_path), expected_status=1).err
    )
    assert 'no column named "b"' in run_cli("predict", "--y y --x b", "--new", str(new_path), expected_status=1).err


def test_calibrate_matches_inverse_predict(run_cli):
    options = "--y signal --x dose --weights-inverse-square dose --reading 30 --reading 3.9 4 4.1"
    document = json.loads(run_cli("calibrate", f"{options} --format json").out)
    fit = lr.fit(FRAME, "signal", "dose", weights=lr.Inverse("dose", 2))
    assert document["samples"] == lr.inverse_predict(fit, [30, [3.9, 4, 4.1]]).to_dict("records")
    assert "3.3 s / |slope|" in run_cli("calibrate", options).out


def test_compare_matches_the_api(run_cli):
    models = ["--model", "--x a", "--model", "--x a --x b --poly b=2"]
    document = json.loads(run_cli("compare", "--y y --folds 4 --format json", *models).out)
    comparison = lr.compare(FRAME, [lr.Spec("y", ("a",)), lr.Spec("y", ("a", lr.poly("b", 2)))])
    assert document["models"][1]["p_value"] == comparison.figures["p_value"].iloc[1]
    assert [row["cv_rmse"] for row in document["errors"]] == comparison.validate(4).errors["cv_rmse"].tolist()
    assert "Lasso on Model 2" in run_cli("compare", "--y y --folds 3 --rivals", *models).out


def test_fit_prints_checks_and_exclusions(run_cli):
    stdout, stderr = run_cli("fit", "--y signal --x dose --exclude 2 3 --time day")
    assert "Constant variance: " in stdout
    assert "weight rows by 1/dose²" in " ".join(stdout.split())
    assert "rows 2 and 3" in stderr


def test_robustness_matches_the_api(run_cli):
    document = json.loads(run_cli("robustness", "--y y --x a --format json")[0])
    expected = lr.robustness(lr.fit(FRAME, "y", "a"), "a")
    assert [row["ci_low"] for row in document["methods"]] == expected.table["ci_low"].tolist()
    assert expected.sentence in run_cli("robustness", "--y y --x a")[0]
