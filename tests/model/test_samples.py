"""Sample names and non-detects among the readings of a calibration, in the API, the command and the reports."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest

import linreg_core as lr
from linreg_core import cli
from linreg_core.data.readings import AmbiguousSamplesError, parse_readings
from tests.support import ROOT

DATA_PATH = ROOT / "tests" / "model" / "r" / "data.csv"
CURVE = lr.fit(lr.read_table(DATA_PATH).frame, "signal", "dose")


def parse_to_lists(text):
    return [[sample.name, *sample.readings] for sample in parse_readings(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", []),
        ("1.5\n\n 2,5  3,5;4\n7, 8\t−9", [["", 1.5], ["", 2.5, 3.5, 4], ["", 7, 8, -9]]),
        ("4100 4180\n52000", [["", 4100, 4180], ["", 52000]]),
        ("4 3.9 4.1", [["", 4, 3.9, 4.1]]),
        ("1\n2\n3", [["", 1], ["", 2], ["", 3]]),
        ("Absorbance\n0.5\n\n< LOD\n0.7\n\n", [["", 0.5], [""], ["", "< LOD"], ["", 0.7]]),
        ("n.d.\n5k\n1,2,3\n3 mg", [["", "n.d."], ["", "5k"], ["", "1,2,3"], ["", 3, "mg"]]),
        ("95 23.6\n96 41.2", [["95", 23.6], ["96", 41.2]]),
        ("1 4100\n2\n3 not detected\n4 5200", [["1", 4100], ["2"], ["3", "not detected"], ["4", 5200]]),
        ("1 23.5 spilt 23.7\n2 4.5", [["1", 23.5, "spilt", 23.7], ["2", 4.5]]),
        ("007 8", [["007", 8]]),
        ("1 23.5\nQC 25.1", [["1", 23.5], ["QC", 25.1]]),
        ("Sample ID\tArea\n17\t18", [["17", 18]]),
        ("Sample\t1\t2\nA\t3.5\t3.6", [["A", 3.5, 3.6]]),
        ("Reading\n10 30", [["", 10, 30]]),
        (
            "Sample 1 4100 4180\nSample 2 5200 5150\nBlank 10 12",
            [["Sample 1", 4100, 4180], ["Sample 2", 5200, 5150], ["Blank", 10, 12]],
        ),
        ("Std 10 ppm 2.5\nLake Erie\nRiver 2 7.5", [["Std 10 ppm", 2.5], ["Lake Erie"], ["River 2", 7.5]]),
        ("A\t\t2.5\nB\t2.5\tspilt\t2.6\n\t3.5", [["A", 2.5], ["B", 2.5, "spilt", 2.6], ["", 3.5]]),
        ("1\tLake\t2.5\n2\tPond\t3.5", [["1 Lake", 2.5], ["2 Pond", 3.5]]),
        ("A\t1\t23.5\nA\t2\t23.7", [["A 1", 23.5], ["A 2", 23.7]]),
        ("id,abs\nS1,0.5,0.6\nS2,<LOD", [["S1", 0.5, 0.6], ["S2", "<LOD"]]),
        ("A;0,5;0,6\nB;<0,05", [["A", 0.5, 0.6], ["B", "<0,05"]]),
    ],
)
def test_pasted_text_is_split_into_names_and_readings(text, expected):
    assert parse_to_lists(text) == expected


@pytest.mark.parametrize("separator", ["\t", " ", "; ", ", "])
@pytest.mark.parametrize("header", [[], ["Sample", "Rep 1", "Rep 2"], ["Probe", "Signal", "Signal"]])
@pytest.mark.parametrize("pattern", ["{}", "S{}", "Well {}", "Lake Erie {}b", "2026-03-{}", "#{}", "{}-A"])
def test_names_are_never_readings(separator, header, pattern):
    values = np.random.default_rng(0).uniform(30, 90, (6, 1)).round(2) + np.array([0, 0.25])
    rows = [[pattern.format(number), *pair] for number, pair in enumerate(values.tolist(), 11)]
    rows[3][1] = "n.d."
    assert parse_to_lists("\n".join(separator.join(map(str, row)) for row in [header, *rows])) == rows


@pytest.mark.parametrize(
    "text", ["95 23.6", "1 1.1\n2 2.1\n3 2.9", "17 4100\n40 5200", "1.1 23.5\n1.2 40.1", "Site 20 23.5\nLake 40.5"]
)
def test_ambiguous_leading_numbers_are_refused(text):
    with pytest.raises(AmbiguousSamplesError, match="sample number or a reading"):
        parse_readings(text)


def test_ambiguous_comma_is_refused():
    with pytest.raises(lr.ReadError, match=r"1200 or 1\.200"):
        parse_readings("1,200")


@pytest.mark.parametrize(
    "readings",
    [
        {95: 23.6, 96: ["n.d.", 3], 97: None, 98: [30.5, np.nan, 31.5]},
        "95\t23.6\n96\tn.d.\t3\n97\t\n98\t30.5\t\t31.5",
        pd.DataFrame({"vial": [95, 96, 97, 98], "a": [23.6, "n.d.", None, 30.5], "b": [None, 3, None, 31.5]}),
        pd.Series([23.6, "n.d.", np.nan, [30.5, 31.5]], ["95", "96", "97", "98"]),
    ],
)
def test_non_detect_affects_only_its_own_sample(readings):
    samples = lr.inverse_predict(CURVE, readings)
    intercept, slope = CURVE.terms["estimate"]
    assert samples["sample"].tolist() == ["95", "96", "97", "98"]
    np.testing.assert_allclose(samples["estimate"], (np.array([23.6, np.nan, np.nan, 31]) - intercept) / slope)
    assert samples["replicates"][[0, 3]].tolist() == [1, 2]
    assert '"n.d." is not a number' in samples["note"][1]
    assert "missing" in samples["note"][2]


@pytest.mark.parametrize("suffix", ["txt", "json", "csv", "md", "html", "tex", "docx", "xlsx"])
def test_command_keeps_names_in_every_format(tmp_path, suffix):
    (tmp_path / "samples.tsv").write_text("Sample\tSignal\nLake Erie\t23.6\nPond\tn.d.\n")
    output = tmp_path / f"result.{suffix}"
    options = ["--y", "signal", "--x", "dose", "--readings", str(tmp_path / "samples.tsv"), "--output", str(output)]
    assert cli.main(["calibrate", str(DATA_PATH), *options]) == 0
    content = output.read_bytes()
    if suffix in ("docx", "xlsx"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        content = b"".join(map(archive.read, archive.namelist()))
    assert all(text in content for text in (b"Lake Erie", b"Pond", b"is not a number"))


def test_command_asks_about_ambiguous_first_value(capsys):
    arguments = [
        "calibrate",
        str(DATA_PATH),
        "--y",
        "signal",
        "--x",
        "dose",
        "--format",
        "json",
        "--reading",
        "95",
        "23.6",
    ]
    assert cli.main(arguments) == 1
    assert "--sample-names" in capsys.readouterr().err
    for flag, expected in (("--sample-names", 23.6), ("--no-sample-names", 59.3)):
        assert cli.main([*arguments, flag]) == 0
        assert json.loads(capsys.readouterr().out)["samples"][0]["reading"] == pytest.approx(expected)
