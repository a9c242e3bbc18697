"""Streams 18,000,000 × 21 from 36 Parquet files through the command, and compares with the fit in memory."""

import json
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import LINREG_COMMAND, format_duration, make_frame, mark_if_missed, print_header, print_row
from features import measure_time_and_memory

import linreg_core as lr

FILE_COUNT = 36
ROWS_PER_FILE = 500_000
MAX_MEGABYTES = 2**30 / 1e6
MAX_RELATIVE_DIFFERENCE = 1e-8
COMPARED_COLUMNS = ["estimate", "std_error"]
CASES: dict[str, dict[str, Any]] = {"Classical": {}, "HC3": {"errors": "HC3"}, "50,000 clusters": {"cluster": "x19"}}


def benchmark_case(label: str, options: dict[str, Any], frame: pd.DataFrame, directory: Path) -> None:
    """Print one table row. `directory` holds `frame` as Parquet files, and `options` are keywords of `lr.fit`."""
    predictors = frame.columns[:-1]
    output_path = directory / "fit.json"
    flags = [*(f"--x={name}" for name in predictors), *(f"--{key}={value}" for key, value in options.items())]
    command = [*LINREG_COMMAND, "fit", str(directory), "--y=y", *flags, f"--output={output_path}"]
    seconds, megabytes = measure_time_and_memory(partial(subprocess.run, command, check=True, capture_output=True))
    actual = pd.DataFrame(json.loads(output_path.read_text())["terms"])[COMPARED_COLUMNS]
    expected = lr.fit(frame, "y", predictors, **options).terms[COMPARED_COLUMNS]
    difference = float(np.abs(actual.to_numpy() / expected.to_numpy() - 1).max())
    is_missed = megabytes > MAX_MEGABYTES or difference > MAX_RELATIVE_DIFFERENCE
    print_row(label, format_duration(seconds), f"{megabytes:,.0f} MB", mark_if_missed(f"{difference:.0e}", is_missed))


def main() -> None:
    frame = make_frame(FILE_COUNT * ROWS_PER_FILE, 20, correlation=0.5)
    frame["x19"] = np.arange(len(frame)) % 50_000
    print_header("18,000,000 × 21, streamed", "Time", "Peak memory", "Largest relative difference")
    with tempfile.TemporaryDirectory() as directory:
        for index in range(FILE_COUNT):
            part = frame[index * ROWS_PER_FILE : (index + 1) * ROWS_PER_FILE]
            part.to_parquet(Path(directory, f"{index}.parquet"), use_dictionary=False)
        for label, options in CASES.items():
            benchmark_case(label, options, frame, Path(directory))


if __name__ == "__main__":
    main()
