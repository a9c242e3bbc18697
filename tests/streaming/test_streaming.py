"""A streamed fit equals the in-memory fit of the same files."""

import json
import socket
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from distributed import Client

import linreg_core as lr
from linreg_core import cli
from linreg_core.data.reader.reconcile import ReadPlan
from linreg_core.inference import sandwich
from linreg_core.streaming import chunks, files
from tests.model.test_against_r import MODELS, R_DIRECTORY
from tests.support import create_noisy_frame, get_note

ROW_COUNT = 12_000


@pytest.fixture(autouse=True)
def _all_files_are_large(monkeypatch):
    monkeypatch.setattr(files, "get_memory_limit", lambda: 16)
    monkeypatch.setattr(chunks, "BLOCK_BYTES", 60_000)


@pytest.fixture
def frame():
    rng = np.random.default_rng(1)
    extra_columns = {
        "g": rng.choice(list("bcd"), ROW_COUNT),
        "firm": rng.integers(0, 500, ROW_COUNT),
        "w": rng.uniform(0.5, 2, ROW_COUNT),
    }
    return create_noisy_frame(ROW_COUNT, 3).assign(**extra_columns)


@pytest.fixture
def parquet_directory(frame, tmp_path):
    """Twelve Parquet files of `frame`, with missing values in x1 and a level that only the last three rows have."""
    frame.loc[5:9_000:7, "x1"], frame.loc[ROW_COUNT - 3 :, "g"] = np.nan, "a"
    for number, start in enumerate(range(0, ROW_COUNT, 1_000)):
        frame[start : start + 1_000].to_parquet(tmp_path / f"part-{number}.parquet", row_group_size=300)
    (tmp_path / "_SUCCESS").touch()
    return tmp_path


def assert_same_fit(streamed, in_memory):
    assert isinstance(streamed, lr.StreamedFit)
    pd.testing.assert_frame_equal(streamed.terms, in_memory.terms, rtol=1e-8, atol=1e-12)
    pd.testing.assert_frame_equal(streamed.anova, in_memory.anova, rtol=1e-7, atol=1e-12)
    assert asdict(streamed.summary) == pytest.approx(asdict(in_memory.summary), rel=1e-8, nan_ok=True)


def fit_spec_from_files(source, spec, **options):
    model_options = {
        name: getattr(spec, name)
        for name in ("intercept", "degree", "level", "weights", "errors", "cluster", "filters")
    }
    response = {"log": lr.log, "sqrt": lr.sqrt}[spec.transform](spec.y) if spec.transform else spec.y
    return lr.fit_files(source, response, spec.x, **model_options, **options)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in MODELS if "newey" not in name and "spline" not in name])
def test_every_model_type_matches_in_memory_fit(name, tmp_path):
    data = lr.read_table(R_DIRECTORY / "data.csv").frame
    for start in range(0, 72, 9):
        data[start : start + 9].to_parquet(tmp_path / f"{start}.parquet")
    in_memory = MODELS[name](data)
    assert_same_fit(fit_spec_from_files(tmp_path, in_memory.spec), in_memory)


@pytest.mark.slow
@pytest.mark.parametrize(
    "model_options",
    [
        {},
        {"errors": "HC1", "weights": "w"},
        {"errors": "HC3", "filters": [lr.Filter("g", "=", ["a", "B"]), lr.Filter("x0", ">", -2)]},
        {"cluster": "firm", "filters": [lr.Filter("g", "!=", "a")]},
    ],
)
def test_level_that_occurs_only_in_last_file(parquet_directory, frame, model_options, monkeypatch):
    monkeypatch.setattr(sandwich, "MAX_CLUSTER_CELLS", 2_000)
    x, fractions = [lr.standardized("x0"), "x1", lr.log("w"), "g"], []
    streamed = lr.fit_files(
        parquet_directory / "*.parquet",
        "y",
        x,
        progress=lambda fraction, _: fractions.append(fraction),
        **model_options,
    )
    assert_same_fit(streamed, in_memory := lr.fit(frame, "y", x, **model_options))
    assert {note.kind for note in streamed.notes} == {"streamed", *(note.kind for note in in_memory.notes)}
    assert 0 == min(fractions) < max(fractions) < 1


@pytest.mark.slow
def test_leverage_one_and_perfect_fit_match_in_memory_fit(parquet_directory, frame):
    frame.loc[ROW_COUNT - 1, "g"] = "z"
    frame[11_000:].to_parquet(parquet_directory / "part-11.parquet")
    assert_same_fit(
        lr.fit_files(parquet_directory, "y", ["x0", "g"], errors="HC3"), lr.fit(frame, "y", ["x0", "g"], errors="HC3")
    )
    frame.assign(y=2 * frame["x0"] + 1).to_parquet(path := parquet_directory / "exact.pq")
    assert lr.fit_files(path, "y", "x0").terms[["estimate", "std_error"]].to_numpy() == pytest.approx(
        np.array([[1, 0], [2, 0]])
    )


def make_long_csv(get_cell, last_cells, separator=","):
    """Return a table whose column x has `get_cell(index)` in 30,000 rows, followed by `last_cells`."""
    rows = [f"{get_cell(index)}{separator}{index % 97 + index % 7}" for index in range(30_000)]
    return "\n".join([f"x{separator}y", *rows, *(f"{value}{separator}5" for value in last_cells)]) + "\n"


TEXT_CASES = {
    "a late decimal": make_long_csv(lambda index: index % 50, ["2.5"]),
    "a late decimal comma": make_long_csv(lambda index: index % 50, ["2,5"], ";"),
    "thousands that only the end proves": make_long_csv(
        lambda index: f"{1 + index % 9}.{100 + index % 800}", ["1.234,5", "1.234.567"], ";"
    ),
    "decimals that only the end proves": make_long_csv(
        lambda index: f"{1 + index % 9},{100 + index % 800}", ["0.5"], ";"
    ).replace(",", "."),
    "a day that only the end proves": make_long_csv(
        lambda index: f"{1 + index % 12:02}/{1 + index % 11:02}/2024", ["25/03/2024"]
    ),
    "text after many empty cells": make_long_csv(lambda index: "ab"[index % 2] if index > 20_000 else "", ["c", "c"]),
    "quoted line breaks": make_long_csv(lambda index: f'"level\n{index % 3}"', []),
    "a title and a total": "Sales report\n\n"
    + make_long_csv(lambda index: index % 50, ["Total"])
    + "\nSource: ledger\n",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", TEXT_CASES)
def test_long_text_file_matches_in_memory_fit(name, tmp_path):
    (path := tmp_path / "long.csv").write_text(TEXT_CASES[name])
    assert len(chunks.cut_file(path, path.name, lr.ReadSchema())) > 1
    assert_same_fit(lr.fit_files(path, "y", "x"), lr.fit(lr.read_table(path).frame, "y", "x"))


def test_error_and_note_give_file_and_line(tmp_path):
    (path := tmp_path / "long.csv").write_text(make_long_csv(lambda index: "1,2,3" if index == 25_000 else index, []))
    with pytest.raises(lr.ReadError, match=r'"long.csv": Line 25,002 has 4 cells'):
        lr.fit_files(path, "y", "x")
    path.write_text(make_long_csv(lambda index: "oops" if index == 25_000 else index, []))
    assert get_note(lr.fit_files(path, "y", "x"), "stray_words").parameters["examples"] == {"oops": 25_002}


def test_unsupported_or_invalid_request_error_names_cause(parquet_directory, frame):
    with pytest.raises(lr.LinregError, match="cannot be done for Newey–West errors and a hold-out"):
        lr.fit_files(parquet_directory, "y", "x0", errors="HAC", holdout=lr.LastRows(3))
    with pytest.raises(lr.ModelError, match='"zz" does not suit'):
        lr.fit_files(parquet_directory, "y", "x0", filters=[lr.Filter("g", "=", "zz")])
    with pytest.raises(lr.ModelError, match="keeps no rows"):
        lr.fit_files(parquet_directory, "y", "x0").predict({"x0": 1})
    with pytest.raises(lr.ReadError, match="matches no CSV"):
        lr.fit_files(parquet_directory / "*.tsv", "y", "x0")
    frame[:9].drop(columns="w").to_parquet(parquet_directory / "part-0.parquet")
    with pytest.raises(lr.ReadError, match=r'^"part-0.parquet" and .* only one has "w"'):
        lr.fit_files(parquet_directory, "y", "x0")


@pytest.mark.slow
def test_command_streams_only_when_files_exceed_memory(parquet_directory, frame, capsys, monkeypatch):
    command = ["fit", str(parquet_directory), "--y", "y", "--x", "x1", "--x", "g", "--cluster", "firm"]
    assert cli.main([*command, "--output", str(parquet_directory / "report.docx")]) == 1
    assert "cannot be done for a report in docx" in capsys.readouterr().err
    for memory, has_checks in ((16, False), (2**34, True)):
        monkeypatch.setattr(files, "get_memory_limit", lambda memory=memory: memory)
        assert cli.main([*command, "--format", "json"]) == 0
        document = json.loads(capsys.readouterr().out)
        pd.testing.assert_frame_equal(
            pd.DataFrame(document["terms"]), lr.fit(frame, "y", ["x1", "g"], cluster="firm").terms
        )
        assert ("checks" in document) == has_checks
    assert isinstance(lr.fit_files(parquet_directory, "y", "x0"), lr.Fit)


@pytest.fixture
def cluster(tmp_path_factory):
    """The address of a local Dask scheduler and the processes of its two workers, started as in docs/large.md."""
    directory = tmp_path_factory.mktemp("dask")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    loopback_flags = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [["scheduler", "--port", str(port)], *[["worker", address, "--no-nanny", "--nthreads", "1"]] * 2]
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *command, *loopback_flags], cwd=directory, stderr=subprocess.DEVNULL
        )
        for command in commands
    ]
    try:
        with Client(address, timeout=90, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=90)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.mark.slow
def test_cluster_fit_matches_even_if_worker_is_killed(parquet_directory, frame, cluster):
    model, (address, workers) = {"y": "y", "x": ["x0", "x1", "g"], "cluster": "firm"}, cluster

    def kill_first_worker(fraction, stage):
        if stage.startswith("Pass 2") and fraction > 0.1:
            workers[0].kill()

    for progress in (None, kill_first_worker):
        assert_same_fit(
            lr.fit_files(parquet_directory, **model, scheduler=address, progress=progress), lr.fit(frame, **model)
        )
    assert (workers[0].wait(5), workers[1].poll()) == (-9, None)
    with pytest.raises(lr.ModelError, match="holds text"):
        lr.fit_files(parquet_directory, "g", "x0", scheduler=address)


def test_invalid_scheduler_address_is_rejected(parquet_directory):
    with pytest.raises(lr.LinregError, match="No Dask scheduler answers"):
        lr.fit_files(parquet_directory, "y", "x0", scheduler="nonsense://127.0.0.1")


def test_dictionary_encoded_long_text_is_decoded_in_blocks(frame, tmp_path):
    frame = frame[:3_000].assign(g=lambda rows: rows["g"].str.repeat(500).mask(rows.index % 100 == 0))
    frame.to_parquet(path := tmp_path / "long.parquet")
    parts, plan = chunks.cut_file(path, path.name, lr.ReadSchema()), ReadPlan(lr.ReadSchema())
    sizes = [cells.frame["g"].str.len_bytes().sum() for part in parts for cells in part.iterate_cells(plan, ["y", "g"])]
    assert sum(sizes) == 2_970 * 500
    assert max(sizes) < 1.1 * chunks.BLOCK_BYTES
    assert_same_fit(lr.fit_files(path, "y", ["x0", "g"]), lr.fit(frame, "y", ["x0", "g"]))


@pytest.mark.parametrize("dtype", ["category", "str", "object"])
def test_parquet_text_matches_in_memory_fit(frame, tmp_path, dtype):
    frame = frame.assign(g=frame["g"].astype(dtype), n=(frame["firm"] % 4).astype(str).astype(dtype))
    frame.to_parquet(path := tmp_path / "text.parquet", row_group_size=5_000)
    assert_same_fit(lr.fit_files(path, "y", ["g", "n"]), lr.fit(lr.read_table(path).frame, "y", ["g", "n"]))


@pytest.mark.slow
@pytest.mark.parametrize("label_column", ["g", "firm"])
def test_subtotal_in_middle_of_text_file_is_dropped(frame, tmp_path, label_column):
    frame = (frame[["x0", "x1", "y"]].abs() + 1).assign(label=frame[label_column].astype(str)).iloc[:, ::-1]
    subtotal = frame[:7_000].sum(numeric_only=True).to_frame().T.assign(label="Total North")
    pd.concat([frame[:7_000], subtotal, frame[7_000:]]).to_csv(path := tmp_path / "regions.csv", index=False)
    streamed = lr.fit_files(path, "y", "x0")
    assert_same_fit(streamed, lr.fit(frame, "y", "x0"))
    assert_same_fit(streamed, lr.fit(lr.read_table(path).frame, "y", "x0"))
    assert get_note(streamed, "total_row").parameters["rows"] == {7_002: "Total North"}
    assert lr.fit_files(path, "y", "x0", reading={"keep_totals": True}).summary.n == ROW_COUNT + 1


@pytest.mark.slow
def test_level_named_total_is_retained(frame, tmp_path):
    frame.assign(g=frame["g"].replace("b", "Total"))[["g", "x0", "y"]].to_csv(
        path := tmp_path / "fuel.csv", index=False
    )
    assert lr.fit_files(path, "y", ["x0", "g"]).summary.n == ROW_COUNT
