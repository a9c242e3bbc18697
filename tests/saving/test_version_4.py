"""The options of format version 4, in a saved analysis, a script and the command."""

import json
import shlex
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import linreg_core as lr
from linreg_core import cli
from tests.support import ROOT, get_note

DATA_PATH = ROOT / "tests" / "model" / "r" / "data.csv"
VERSION_4 = Path(__file__).parent / "version-4.json"
SPEC = lr.Spec(
    "y",
    ("ratio", "gappy", "shop"),
    filters=(lr.Filter("ratio", "<", "0.05"),),
    focus="ratio",
    missing="impute",
    min_level_count=5,
    computed={"ratio": "[b] / [a]"},
    search=lr.FeatureSearch("forward", "cv", 9),
)
MODEL_ARGUMENTS = shlex.split(
    "--y y --x ratio --x gappy --x shop --focus ratio --missing impute --min-level-count 5 "
    '--compute "ratio=[b] / [a]" --where ratio<0.05'
)


def test_file_restores_every_field_and_its_script_gives_the_same_fit():
    saved = lr.SavedAnalysis.load(VERSION_4)
    report = saved.run(DATA_PATH)
    assert report.fit.spec == SPEC
    assert lr.SavedAnalysis.of(report).files == saved.files != []
    assert report.comparison.fits["Model 1"].spec.computed == SPEC.computed
    assert str(get_note(report.fit, "feature_search")) in report.methods
    assert json.loads(saved.to_bytes()) | {"saved_by": ""} == json.loads(VERSION_4.read_bytes()) | {"saved_by": ""}
    with chdir(DATA_PATH.parent):
        exec(lr.script(saved), namespace := {})
    pd.testing.assert_frame_equal(namespace["fit"].terms, report.fit.terms)


@pytest.mark.parametrize("name", ["missing", "min_level_count", "computed", "search"])
def test_only_an_option_in_use_is_saved_and_needs_version_4(name):
    plain = lr.Spec("y", ("a",))
    before, after = (
        json.loads(lr.SavedAnalysis(spec).to_bytes()) for spec in (plain, replace(plain, **{name: getattr(SPEC, name)}))
    )
    assert (before["version"], after["version"]) == (2, 4)
    assert list(before["rows"] | before["model"]) == ["level", "holdout", "filters", "exclude", "y", "x"]
    assert name in after["rows"] | after["model"]


@pytest.mark.parametrize("arguments", ['--missing impute --model "--x gappy"', '--model "--x gappy --missing impute"'])
def test_missing_option_takes_both_a_mark_and_the_strategy(arguments, tmp_path):
    output = ["--save-analysis", str(tmp_path / "a.json")]
    assert cli.main(["compare", str(DATA_PATH), "--y", "y", "--missing", "drop", *shlex.split(arguments), *output]) == 0
    saved = lr.SavedAnalysis.load(tmp_path / "a.json")
    assert (saved.spec.missing, list(saved.reading["missing"])) == ("impute", ["drop"])


def test_command_takes_the_options_and_predicts_from_the_inputs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("new.csv").write_text("a,b,gappy,shop\n40,1,,unseen\n")
    arguments = [*MODEL_ARGUMENTS, "--new", "new.csv", "--output", "out.csv", "--save-analysis", "a.json"]
    assert cli.main(["predict", str(DATA_PATH), *arguments]) == 0
    assert lr.SavedAnalysis.load("a.json").spec == replace(SPEC, search=None)
    expected = lr.fit_spec(pd.read_csv(DATA_PATH), SPEC).predict({"ratio": 0.025, "gappy": None, "shop": "(other)"})
    assert pd.read_csv("out.csv")["prediction"][0] == pytest.approx(expected["prediction"][0])
    pd.read_csv(DATA_PATH).drop(columns="b").to_csv("less.csv", index=False)
    for arguments, message in [
        (["less.csv", "--analysis", "a.json"], 'does not suit this data. There is no column named "b"'),
        ([str(DATA_PATH), "--y", "y", "--x", "a", "--compute", "[a]=1"], "lacks a plain name"),
    ]:
        capsys.readouterr()
        assert cli.main(["fit", *arguments]) == 1
        assert message in capsys.readouterr().err
