"""Effects in every report format, the saved analysis, the script and the command."""

import io
import json
import shlex
import zipfile
from contextlib import chdir

import pytest

import linreg_core as lr
from linreg_core import cli
from pages.components.state.analysis_state import AnalysisState, decode_state, encode_state
from tests.support import ROOT

DATA_PATH = ROOT / "tests" / "model" / "r" / "data.csv"
MODEL_ARGUMENTS = [str(DATA_PATH), *shlex.split("--y y --x g --x a --x b --interact a b --errors HC1")]
COMMANDS = {
    "means --of g --control west --adjust none": lr.MarginalMeans("g", control="west", adjust="none"),
    "slopes --of a --by b --at 0.5 2": lr.Slopes("a", "b", [0.5, 2]),
    "test --coefficient a 1 --equal g[north] g[west] --combination 2 a -0.5 b -1": lr.Hypothesis(
        [{"a": 1}, {"g[north]": 1, "g[west]": -1}, {"a": 2, "b": -0.5}], [1, 0, -1]
    ),
    "anova --ss-type 3": lr.Anova(3),
}
EFFECTS = list(COMMANDS.values())


@pytest.fixture(scope="module")
def report():
    table = lr.read_table(DATA_PATH)
    fit = lr.fit(table.frame, "y", ["g", "a", "b", lr.interaction("a", "b")], errors="HC1")
    return lr.Report(fit, table, effects=EFFECTS, sections=["fit"])


@pytest.mark.parametrize("file_format", ["text", "md", "tex", "html", "docx", "xlsx"])
def test_every_format_has_every_table(report, file_format):
    content = report.to_bytes(file_format)
    if file_format in ("docx", "xlsx"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        content = b"".join(map(archive.read, archive.namelist()))
    for text in ("Adjusted means of y by g", "control level", "Simple slopes of a", "Neyman regions", "Wald test"):
        assert text.encode() in content
    assert b"ANOVA, type III" in content


@pytest.mark.parametrize(("index", "command"), list(enumerate(COMMANDS)))
def test_command_gives_the_entry_of_the_report(report, index, command, capsys, tmp_path):
    name, *options = shlex.split(command)
    saving = ["--save-analysis", str(tmp_path / "a.json")]
    assert cli.main([name, *MODEL_ARGUMENTS, *options, "--format", "json", *saving]) == 0
    actual, expected = json.loads(capsys.readouterr().out), json.loads(report.to_bytes("json"))["effects"][index]
    assert set(expected.pop("notes")) <= set(actual["notes"])
    assert {key: actual[key] for key in expected} == expected
    assert lr.SavedAnalysis.load(tmp_path / "a.json").report_options["effects"] == [EFFECTS[index]]
    assert cli.main([name, *MODEL_ARGUMENTS, *options]) == 0
    assert report.effect_results[index].tables[0].table.to_text() in capsys.readouterr().out


@pytest.mark.parametrize(
    ("command", "message"),
    [("means --of a", "is a number"), ("test --combination 1 a", "incomplete"), ("test --coefficient a x", '"x"')],
)
def test_command_refuses_a_bad_request(command, message, capsys):
    name, *options = shlex.split(command)
    assert cli.main([name, *MODEL_ARGUMENTS, *options]) == 1
    assert message in capsys.readouterr().err


def test_saved_analysis_and_script_repeat_the_effects(report, capsys):
    content = lr.SavedAnalysis.of(report).to_bytes()
    saved = lr.SavedAnalysis.load(content)
    assert json.loads(content)["version"] == 4
    assert saved.run(DATA_PATH).to_bytes("json") == report.to_bytes("json")
    with chdir(DATA_PATH.parent):
        exec(lr.script(saved), {})
    output = capsys.readouterr().out
    assert all(item.frame.to_string() in output for result in report.effect_results for item in result.tables)


def test_analysis_without_effects_keeps_its_version(report):
    document = json.loads(lr.SavedAnalysis.of(lr.Report(report.fit, report.table)).to_bytes())
    assert document["version"] == 2
    assert "effects" not in [*document["report"], *document["report"]["sections"]]


def test_damaged_effect_is_refused(report):
    document = json.loads(lr.SavedAnalysis.of(report).to_bytes())
    document["report"]["effects"][2]["values"] = [0]
    with pytest.raises(lr.ReadError, match="damaged analysis"):
        lr.SavedAnalysis.load(json.dumps(document).encode())


def test_unsuitable_effect_is_left_out_with_a_note(report):
    smaller = lr.Report(lr.fit(report.fit.frame, "y", "g"), effects=EFFECTS)
    assert [result.request for result in smaller.effect_results] == [EFFECTS[0], EFFECTS[3]]
    assert [note.kind for note in smaller.omitted_effect_notes] == ["effect_omitted"] * 2
    assert all(b"Left out of the report" in smaller.to_bytes(name) for name in ("text", "json", "md"))


def test_dashboard_state_keeps_the_effects():
    state = AnalysisState().with_choices("scope", effects=tuple(EFFECTS))
    assert decode_state(encode_state(state)) == state
