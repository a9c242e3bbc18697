import json
import tomllib

import numpy as np
import pytest

import linreg_core as lr
from linreg_core import cli
from tests.support import ROOT

MODEL_OPTIONS = ["--y", "y", "--x", "x"]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = lr.EXAMPLES["ten_points"].frame()
    frame.to_csv("ten.csv", index=False)
    frame.head(4).to_csv("first.csv", index=False)
    frame.tail(6)[["y", "x"]].to_csv("rest.tsv", index=False, sep="\t")
    (tmp_path / "other.csv").write_text("x,z\n1,2\n")
    (tmp_path / "empty.csv").touch()
    return tmp_path


@pytest.fixture
def run_cli(capsys):
    """Return a function that runs the command and gives its exit status, standard output and standard error."""

    def run_main(*arguments):
        try:
            status = cli.main(arguments)
        except SystemExit as error:
            status = error.code
        return status, *capsys.readouterr()

    return run_main


def test_text_goes_to_standard_output_and_notes_to_standard_error(run_cli):
    status, stdout, stderr = run_cli("fit", "ten.csv", *MODEL_OPTIONS)
    assert (status, stderr) == (0, "")
    assert "y = 154.5 + 117.88 × x" in stdout
    status, stdout, stderr = run_cli("fit", "ten.csv", *MODEL_OPTIONS, "--test-last", "2")
    assert "fitted on 8 training rows" in stdout
    assert stderr.startswith("Note:")
    assert "Note:" not in stdout


def test_multiple_files_are_concatenated(run_cli):
    document = json.loads(run_cli("fit", "first.csv", "rest.tsv", *MODEL_OPTIONS, "--format", "json")[1])
    assert [term["estimate"] for term in document["terms"]] == pytest.approx([1700 / 11, 3890 / 33], rel=1e-15)
    assert document["summary"]["n"] == 10


def test_model_options_are_applied(run_cli):
    options = ["--degree", "2", "--no-intercept", "--level", "0.8", "--test-share", "0.3", "--seed", "5"]
    document = json.loads(run_cli("fit", "ten.csv", *MODEL_OPTIONS, *options, "--format", "json")[1])
    frame = lr.EXAMPLES["ten_points"].frame()
    fit = lr.fit(frame, "y", "x", degree=2, intercept=False, level=0.8, holdout=lr.RandomShare(0.3, 5))
    assert document["terms"] == fit.terms.to_dict("records")
    assert document["holdout"]["test"]["n"] == 3


@pytest.mark.parametrize(("name", "expected_prefix"), [("out.csv", "term,"), ("OUT.JSON", "{"), ("out.txt", "Where x")])
def test_output_takes_its_format_from_the_suffix(run_cli, working_directory, name, expected_prefix):
    files_before = set(working_directory.iterdir())
    assert run_cli("fit", "ten.csv", *MODEL_OPTIONS, "--output", name) == (0, "", "")
    assert (working_directory / name).read_text(encoding="utf-8").startswith(expected_prefix)
    assert set(working_directory.iterdir()) - files_before == {working_directory / name}


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["fit", "no.csv", *MODEL_OPTIONS], "no.csv"),
        (["fit", "ten.csv", "empty.csv", *MODEL_OPTIONS], '"empty.csv": The file is empty'),
        (["fit", "ten.csv", "other.csv", *MODEL_OPTIONS], "other.csv"),
        (["fit", "ten.csv", "--y", "y", "--x", "xx"], 'nearest: "x"'),
        (["fit", "ten.csv", "--y", "y"], "--x"),
        (["fit", "ten.csv", *MODEL_OPTIONS, "--degree", "10"], "Too few rows"),
        (["fit", "ten.csv", *MODEL_OPTIONS, "--output", "./ten.csv"], "is an input"),
        (["fit", "ten.csv", *MODEL_OPTIONS, "--output", "out.pdf"], "suffix"),
        (["fit", "ten.csv", *MODEL_OPTIONS, "--output", "out.csv", "--format", "json"], "means csv"),
        (["fit", "ten.csv", *MODEL_OPTIONS, "--output", "no/out.csv"], "cannot be written"),
        (["ten.csv"], "fit"),
    ],
)
def test_invalid_arguments_print_one_error_line_and_modify_no_file(
    run_cli, working_directory, arguments, expected_message
):
    files_before = {path: path.read_bytes() for path in working_directory.iterdir()}
    status, stdout, stderr = run_cli(*arguments)
    assert status != 0
    assert (stdout, stderr.count("\n")) == ("", 1)
    assert expected_message in stderr
    assert {path: path.read_bytes() for path in working_directory.iterdir()} == files_before


def test_dashboard_config_binds_to_localhost_and_disables_telemetry():
    config = tomllib.loads((ROOT / ".streamlit" / "config.toml").read_text())
    assert config["server"]["address"] == "127.0.0.1"
    assert config["server"]["allowedHosts"] == ["localhost", "127.0.0.1"]
    assert config["browser"]["gatherUsageStats"] is False
    assert config["client"]["showErrorDetails"] == "none"


def test_reading_options_and_filters_are_applied(tmp_path, capsys):
    (tmp_path / "f.txt").write_text("x~y~g\n1,200~3~a\n2,500~5~a\n4,100~9~a\n5,000~-99~a\n9,000~0~b\n")
    arguments = ["fit", str(tmp_path / "f.txt"), "--y=Y", "--x=x", "--format=json", "--separator=~", "--missing=-99"]
    assert cli.main([*arguments, "--where", "g=a"]) == 0
    stdout, stderr = capsys.readouterr()
    assert "(Read it as 1.2: --decimal=,)" in stderr
    assert any("keeps 4 of 5" in note for note in json.loads(stdout)["notes"])
    assert cli.main([*arguments, "--where", "g=a", "--decimal=,", "--type", "g=text"]) == 0
    slope = json.loads(capsys.readouterr().out)["terms"][1]["estimate"]
    assert slope == pytest.approx(np.polyfit([1.2, 2.5, 4.1], [3, 5, 9], 1)[0])


def test_files_with_different_units_are_rejected(tmp_path, capsys):
    for unit in ("kg", "g"):
        (tmp_path / unit).write_text(f"x,y\n1 {unit},2\n2 {unit},5\n")
    assert cli.main(["fit", str(tmp_path / "kg"), str(tmp_path / "g"), "--y=y", "--x=x"]) == 1
    assert '"g" and "kg"' in capsys.readouterr().err
