"""A table gives the same fit in any format, in one file or several, in memory or streamed."""

import random
import shutil

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st

import linreg_core as lr
from linreg_core import cli
from tests.support import get_note, get_note_kinds

ROW_COUNT = 900
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "de.csv": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=",", date_format="%d/%m/%Y"),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path, row_group_size=40),
}


def assert_same_terms(fit, expected):
    assert fit.summary.n == expected.summary.n
    pd.testing.assert_frame_equal(fit.terms, expected.terms, rtol=1e-8, atol=1e-10)


def generate_table(rng):
    """Return the frame to write, which may code missing values as -999, and the frame that reading should give."""
    row_count = rng.choice([30, 240])
    generator = np.random.default_rng(rng.randrange(2**32))
    levels = rng.choice(
        [["NA", "EMEA", "APAC"], ["007", "120", "300"], ["1", "2", "3+"], ["201", "202", "207b"], list("abc")]
    )
    expected_frame = pd.DataFrame(
        {
            "group": sorted(levels * (row_count // 3), reverse=rng.random() < 0.5),  # so that some parts lack a level
            "x": generator.uniform(1, 9, row_count).round(rng.choice([0, 2, 3])),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(row_count) * rng.choice([1, 3]), "D"),
            "y": generator.normal(50, 10, row_count).round(2),
        }
    )
    expected_frame.loc[rng.sample(range(row_count), 2), "x"] = np.nan
    return expected_frame.fillna({"x": -999}) if rng.random() < 0.5 else expected_frame, expected_frame


@pytest.mark.slow
@settings(max_examples=15)
@given(seed=st.integers(0, 2**32))
def test_random_table_gives_same_fit_in_every_format(seed, fit_streamed, tmp_path_factory):
    rng, directory = random.Random(seed), tmp_path_factory.mktemp("formats")
    file_frame, expected_frame = generate_table(rng)
    design = pd.get_dummies(expected_frame[["group"]], drop_first=True, dtype=float).assign(
        x=expected_frame["x"], day=(expected_frame["day"] - pd.Timestamp(0)).dt.days
    )
    expected = sm.OLS(expected_frame["y"], sm.add_constant(design), missing="drop").fit()
    split_index = rng.randint(3, len(file_frame) - 3)
    for suffix, write in WRITERS.items():
        paths = [directory / f"{name}.{suffix}" for name in ("whole", "first", "second")]
        for path, rows in zip(paths, (file_frame, file_frame[:split_index], file_frame[split_index:]), strict=True):
            write(rows, path)
        for files in (paths[:1], paths[1:]):
            for fit_files in (lr.fit_files,) if suffix == "xlsx" else (lr.fit_files, fit_streamed):
                terms = fit_files(files, "y", ["group", "x", "day"]).terms
                np.testing.assert_allclose(terms["estimate"], expected.params, rtol=1e-6, err_msg=str(files))
                np.testing.assert_allclose(terms["std_error"], expected.bse, rtol=1e-6, err_msg=str(files))


def make_lines(get_x, separator=","):
    return [
        separator.join(["x", "y"]),
        *(f"{get_x(index)}{separator}{index % 97 + index % 7}" for index in range(ROW_COUNT)),
    ]


def make_named_lines(last_label):
    rows = [(f"shop {index}", index % 50, 2 * (index % 50) + index % 7) for index in range(ROW_COUNT)]
    sums = [sum(row[column] for row in rows) for column in (1, 2)]
    return ["shop,x,y", *(",".join(map(str, row)) for row in [*rows, (last_label, *sums)])]


TEXT_CASES = {
    "a last row All": (make_named_lines("All"), ROW_COUNT),
    "an unlabelled total": (make_named_lines(""), ROW_COUNT),
    "a total in a column of numbers": ([*make_lines(lambda index: index % 50), "Total,45000"], ROW_COUNT),
    "NA alone in the first parts": (
        make_lines(lambda index: "NA" if index < 600 else ["EU", "AS"][index % 2]),
        ROW_COUNT,
    ),
    "NA among capitals in the first parts": (
        make_lines(lambda index: ["NA", "EU", "mixed"][index % (3 if index > 800 else 2)]),
        466,
    ),
    "a unit in the last parts": (
        make_lines(lambda index: f"{index % 50 + 1} kg" if index > 700 else index % 50 + 1),
        701,
    ),
    "words that fill one part": (make_lines(lambda index: f"lost {index}" if 300 <= index < 470 else index % 50), 730),
    "a late open band": (make_lines(lambda index: "3+" if index > 850 else index % 3), ROW_COUNT),
    "a late leading zero": (make_lines(lambda index: "007" if index > 850 else index % 3), ROW_COUNT),
    "a late version": (make_lines(lambda index: "1.10" if index > 850 else f"1.{1 + index % 9}"), ROW_COUNT),
    "99 that only one part sets apart": (
        make_lines(lambda index: 99 if index == 5 else index % (5 if index < 600 else 120)),
        ROW_COUNT,
    ),
    "a code that fills one part": (make_lines(lambda index: -999 if index < 400 else index % 50), 500),
    "a second table": ([*make_lines(lambda index: index % 50), "", "u,v", *["7,7"] * 3_000], ROW_COUNT),
    "two rows of header": (["x,y", "cm,kg", *make_lines(lambda index: index % 50)[1:]], ROW_COUNT),
    "aligned text": (make_lines(lambda index: index % 50, "   "), ROW_COUNT),
    "birth years": (make_lines(lambda index: f"01/19/{40 + index // 20}"), ROW_COUNT),
}


@pytest.mark.parametrize("name", TEXT_CASES)
def test_streamed_file_has_same_rows_and_notes_as_in_memory(name, fit_streamed, tmp_path):
    lines, row_count = TEXT_CASES[name]
    (path := tmp_path / "long.csv").write_text("\n".join(lines) + "\n")
    streamed, table = fit_streamed(path, "y", "x"), lr.read_table(path)
    assert_same_terms(streamed, lr.fit(table.frame, "y", "x"))
    assert streamed.summary.n == row_count
    assert {str(note) for note in table.get_notes_for(["x", "y"])} <= set(map(str, streamed.notes))


def test_column_named_like_line_number_keeps_name_in_streamed_note(fit_streamed, tmp_path):
    lines = make_lines(lambda index: "oops" if index == 800 else index % 50)
    (path := tmp_path / "long.csv").write_text("\n".join(["Line 3,y", *lines[1:]]))
    note = get_note(fit_streamed(path, "y", "Line 3"), "stray_words")
    assert '"Line 3" is not numeric, and read as missing: "oops" (row 802)' in str(note)


@pytest.fixture(params=["in memory", "streamed"])
def fit_files(request, fit_streamed):
    return lr.fit_files if request.param == "in memory" else fit_streamed


@pytest.mark.parametrize(
    ("first_cells", "second_cells", "values"),
    [
        (["0,5", "1,5", "3"], ["1.500", "2.250"], [0.5, 1.5, 3, 1500, 2250]),
        (["0,5", "1,5", "3"], ["1.5", "2.25", "4.5"], [0.5, 1.5, 3, 1.5, 2.25, 4.5]),
        (["25/01/1970", "26/01/1970"], ["03/02/1970", "01/02/1970", "02/02/1970"], [24, 25, 33, 31, 32]),
        (["25/01/1970", "26/01/1970"], ["01/30/1970", "02/01/1970"], [24, 25, 29, 31]),
        (["1", "2", "7"], ["3 kg", "5 kg", "4 kg"], [1, 2, 7, 3, 5, 4]),
        (["1", "2", "7"], ["-999", "-999"], [1, 2, 7, np.nan, np.nan]),
    ],
)
def test_files_share_convention_unless_each_determines_its_own(first_cells, second_cells, values, fit_files, tmp_path):
    responses = iter([3, 1, 4, 1, 5, 9])
    for name, cells in (("a.tsv", first_cells), ("b.tsv", second_cells)):
        (tmp_path / name).write_text("\n".join(["x\ty", *(f"{cell}\t{next(responses)}" for cell in cells)]))
    expected = lr.fit(pd.DataFrame({"x": values, "y": [3, 1, 4, 1, 5, 9][: len(values)]}), "y", "x")
    assert_same_terms(fit_files(tmp_path, "y", "x"), expected)


def test_partition_keys_become_columns(fit_files, tips, tmp_path):
    tips.assign(time=tips["time"] + " / late").to_parquet(tmp_path, partition_cols=["time", "size"])
    fit = fit_files(tmp_path, "tip", ["total_bill", "size", "time"])
    np.testing.assert_allclose(
        fit.terms["estimate"], lr.fit(tips, "tip", ["total_bill", "size", "time"]).terms["estimate"]
    )
    assert fit.terms["term"].tolist()[2:] == ["size", "time[Lunch / late]"]


def test_repeated_identical_and_skipped_files_are_reported(fit_files, tips, tmp_path, capsys):
    tips.to_csv(path := tmp_path / "a.csv", index=False)
    shutil.copy(path, tmp_path / "a (1).csv")
    (tmp_path / "march.xlsx").touch()
    fit = fit_files([tmp_path, path], "tip", "total_bill")
    names = {note.kind: note.parameters["names"] for note in fit.notes if "names" in note.parameters}
    assert names == {
        "skipped_files": ["march.xlsx"],
        "repeated_files": ["a.csv"],
        "identical_files": ["a (1).csv", "a.csv"],
    }
    assert fit.summary.n == 2 * len(tips)
    assert cli.main(["fit", str(tmp_path), "--y=tip", "--x=size"]) == 0
    assert "march.xlsx" in capsys.readouterr().err


def test_levels_are_sorted_unless_every_file_declares_them(fit_files, tmp_path):
    frame = pd.DataFrame({"dose": pd.Categorical(["low", "high"] * 4, ["low", "high"]), "y": [1, 5, 2, 7, 1, 4, 3, 6]})
    frame[:4].to_parquet(tmp_path / "a.parquet")
    frame[4:].assign(y=np.nan).to_csv(tmp_path / "b.csv", index=False)
    assert fit_files(tmp_path, "y", "dose").terms["term"][1] == "dose[low]"


def test_declared_levels_and_local_days_are_preserved_across_files(fit_files, tmp_path):
    doses = pd.Categorical(["high"] * 24 + ["low", "mid"] * 12, ["low", "mid", "high"])
    times = pd.date_range("2024-01-01 00:30", periods=48, freq="h", tz="Asia/Kolkata")
    frame = pd.DataFrame({"dose": doses, "t": times, "y": np.arange(48) % 7})
    for start in (0, 16, 32):
        frame[start : start + 16].to_parquet(tmp_path / f"{start}.parquet")
    assert fit_files(tmp_path, "y", "dose").terms["term"].tolist()[1:] == ["dose[mid]", "dose[high]"]
    fit = fit_files(tmp_path, "y", "dose", filters=[lr.Filter("t", "=", "2024-01-02")])
    assert (fit.summary.n, fit.terms["term"].tolist()[1:]) == (24, ["dose[mid]"])
    assert "time_zones" in get_note_kinds(fit)
