"""Absorbed effects and two cluster columns in the command, a saved analysis, a script and a stream."""

import json
from contextlib import chdir
from dataclasses import replace

import pandas as pd
import pytest

import linreg_core as lr
from linreg_core import cli
from linreg_core.streaming.stream import list_unstreamable_options
from tests.support import ROOT

DATA_PATH = ROOT / "tests" / "model" / "r" / "panel.csv"
SPEC = lr.Spec("y", ("x", "z"), absorb=("worker", "year"), cluster=("worker", "year"))
EFFECTS = [
    lr.MarginalMeans("g", control="a", adjust="none"),
    lr.Slopes("x", by="z", at=[200]),
    lr.Hypothesis([{"x": 1, "z": -1}], [0.5]),
    lr.Anova(3),
]


def test_version_4_file_restores_absorbed_effects_and_requested_results():
    report = lr.SavedAnalysis.load(ROOT / "tests" / "saving" / "version-4-panel.json").run(DATA_PATH)
    assert report.fit.spec == replace(SPEC, x=("x", "z", "g"))
    assert list(report.effects) == EFFECTS
    assert len(json.loads(report.to_bytes("json"))["effects"]) == len(EFFECTS)


def test_command_saved_analysis_and_script_give_one_fit(capsys):
    table = lr.read_table(DATA_PATH)
    expected = lr.fit_spec(table.frame, SPEC)
    options = "--y y --x x --x z --absorb Worker --absorb year --cluster worker --cluster year --format json"
    assert cli.main(["fit", str(DATA_PATH), *options.split()]) == 0
    document = json.loads(capsys.readouterr().out)
    assert document["terms"] == expected.terms.to_dict("records")
    assert document["summary"]["r2_within"] == expected.summary.r2_within

    saved = lr.SavedAnalysis.load(lr.SavedAnalysis.of(lr.Report(expected, table)).to_bytes())
    assert saved.spec == SPEC
    namespace = {}
    with chdir(DATA_PATH.parent):
        exec(lr.script(saved), namespace)
    pd.testing.assert_frame_equal(namespace["fit"].terms, expected.terms)


@pytest.mark.parametrize(
    ("options", "version", "saved_options"),
    [
        ({"cluster": ["worker"]}, 2, {"cluster": "worker"}),
        ({"cluster": ["worker", "year"]}, 4, {"cluster": ["worker", "year"]}),
        ({"absorb": "worker"}, 4, {"absorb": ["worker"]}),
    ],
)
def test_only_new_options_raise_the_version_and_prevent_streaming(options, version, saved_options):
    spec = lr.Spec("y", ("x",), **options)
    document = json.loads(lr.SavedAnalysis(spec).to_bytes())
    assert (document["version"], document["model"]) == (version, {"y": "y", "x": ["x"], **saved_options})
    assert bool(list_unstreamable_options(spec)) == (version == 4)
