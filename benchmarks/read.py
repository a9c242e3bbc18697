"""Times the path from a file to the coefficient table, against pandas and statsmodels.

python benchmarks/read.py
"""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import statsmodels.api as sm
from common import build_statsmodels_table, make_frame, measure_interleaved, print_header, print_row

import linreg_core as lr

ROW_COUNT = 1_000_000
PREDICTOR_COUNT = 20
TARGET_SPEEDUP = 3.0
MAX_DECIMAL_COMMA_FACTOR = 2.0
FILES_WITH_TARGET = ("Six decimals", "NA in some cells", "A title and a footnote")

Writer = Callable[[Path], object]


def iterate_files() -> Iterator[tuple[str, Writer, dict[str, Any]]]:
    """Yield each file's label, a function that writes it, and the options that `pd.read_csv` needs for it."""
    frame = pl.from_pandas(make_frame(ROW_COUNT, PREDICTOR_COUNT))
    write_six_decimals = partial(frame.write_csv, float_precision=6)
    write_decimal_commas = partial(write_six_decimals, separator=";", decimal_comma=True)
    with_missing = frame.with_columns(pl.when(pl.all().abs() > 0.01).then(pl.all().round(4)))

    def write_with_notes(path: Path) -> None:
        path.write_text(f"A title\n{write_six_decimals()}Source: a generator\n")

    yield "Six decimals", write_six_decimals, {}
    yield "Semicolons and decimal commas", write_decimal_commas, {"sep": ";", "decimal": ","}
    yield "All 17 digits", frame.write_csv, {}
    yield "Whole numbers", frame.select((pl.all() * 100).cast(pl.Int64)).write_csv, {}
    yield "NA in some cells", partial(with_missing.write_csv, null_value="NA"), {}
    yield "A title and a footnote", write_with_notes, {"skiprows": 1, "nrows": ROW_COUNT}
    yield "Spaces between cells", partial(write_six_decimals, separator=" "), {"sep": r"\s+"}


def fit_with_linreg(path: Path) -> pd.DataFrame:
    frame = lr.read_table(path).frame
    return lr.fit(frame, "y", frame.columns[:-1]).terms


def fit_with_peers(path: Path, options: dict[str, Any]) -> pd.DataFrame:
    frame = pd.read_csv(path, **options)
    x = sm.add_constant(frame.iloc[:, :-1])
    return build_statsmodels_table(sm.OLS(frame["y"], x, missing="drop" if "NA" in path.name else "none").fit())


def main() -> None:
    print_header("1,000,000 × 21", "Size", "Linreg", "pandas and statsmodels", "Ratio")
    linreg_seconds, speedups = {}, {}
    for label, write_file, options in iterate_files():
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, label)
            write_file(path)
            linreg_job, peer_job = partial(fit_with_linreg, path), partial(fit_with_peers, path, options)
            np.testing.assert_allclose(linreg_job()["estimate"], peer_job().iloc[:, 0], rtol=1e-6, atol=1e-8)
            seconds, peer_seconds = measure_interleaved(linreg_job, peer_job, rounds=5)
            megabytes = path.stat().st_size / 1e6
        linreg_seconds[label], speedups[label] = seconds, peer_seconds / seconds
        print_row(label, f"{megabytes:.0f} MB", f"{seconds:.2f} s", f"{peer_seconds:.2f} s", f"{speedups[label]:.1f}x")
    print()
    for label in FILES_WITH_TARGET:
        outcome = "met" if speedups[label] >= TARGET_SPEEDUP else "MISSED"
        print(f"{label}: the target of {TARGET_SPEEDUP:g}x is {outcome}.")
    factor = linreg_seconds["Semicolons and decimal commas"] / linreg_seconds["Six decimals"]
    outcome = "met" if factor <= MAX_DECIMAL_COMMA_FACTOR else "MISSED"
    print(f"Decimal commas take {factor:.1f} times as long, so their limit is {outcome}.")


if __name__ == "__main__":
    main()
