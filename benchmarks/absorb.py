"""Times absorbed fixed effects against R's fixest, and a model with many levels and many clusters.

python benchmarks/absorb.py [RSCRIPT]

RSCRIPT is an Rscript that has fixest. Without one, Linreg is timed alone.
"""

import math
import shutil
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import format_duration, make_frame, mark_if_missed, measure_median_seconds, print_header, print_row

import linreg_core as lr

ROW_COUNT, UNIT_COUNT, FIRM_COUNT = 1_000_000, 100_000, 4_000
PREDICTORS = [f"x{index}" for index in range(10)]
MAX_ADDED_MEMORY = 2.0  # of the frame's size

# By label: the absorbed columns, the target speedup, and the number of fixest's timed runs.
CASES = {
    "Units": (["unit"], 2, 5),
    "Units and years": (["unit", "year"], 2, 5),
    "Units, years and well-mixed firms": (["unit", "year", "firm"], 1, 5),
    "Units, years and poorly connected firms": (["unit", "year", "local_firm"], 10, 1),
}

# Prints the median seconds, and the first estimate and its standard error.
FIXEST_SCRIPT = """
arguments <- commandArgs(TRUE)
library(fixest)
setFixest_nthreads(0)
names <- c(paste0("x", 0:9), "y", arguments[-(1:2)])
d <- as.data.frame(matrix(readBin(arguments[1], "double", file.size(arguments[1]) / 8), ncol = length(names)))
names(d) <- names
for (name in arguments[-(1:2)]) d[[name]] <- as.integer(d[[name]])
formula <- as.formula(paste("y ~", paste(names[1:10], collapse = "+"), "|", paste(arguments[-(1:2)], collapse = "+")))
seconds <- c()
for (run in seq_len(as.integer(arguments[2]))) {
  seconds[run] <- system.time(table <- coeftable(feols(formula, d, vcov = ~unit)))[["elapsed"]]
}
cat(sprintf("%.15g", c(median(seconds), table[1, 1:2])))
"""


def make_panel() -> pd.DataFrame:
    """Each row's `firm` is random. A tenth of the units move once to a neighbouring `local_firm`."""
    rng, frame = np.random.default_rng(1), make_frame(ROW_COUNT, len(PREDICTORS))
    unit, year = np.divmod(np.arange(ROW_COUNT), ROW_COUNT // UNIT_COUNT)
    has_moved = (rng.random(UNIT_COUNT) < 0.1)[unit] & (year >= rng.integers(1, 10, UNIT_COUNT)[unit])
    local_firm = (rng.integers(FIRM_COUNT, size=UNIT_COUNT)[unit] + has_moved) % FIRM_COUNT
    effects = rng.normal(size=UNIT_COUNT)[unit] + rng.normal(size=FIRM_COUNT)[local_firm] + year / 10
    frame = frame.assign(x0=frame["x0"] + effects, y=frame["y"] + effects)
    return frame.assign(unit=unit, year=year, firm=rng.integers(FIRM_COUNT, size=ROW_COUNT), local_firm=local_firm)


def run_fixest(rscript: str | None, frame: pd.DataFrame, absorb: list[str], run_count: int) -> list[float]:
    """Return the output of `FIXEST_SCRIPT`, or NaN if there is no fixest."""
    if rscript is None:
        return [math.nan] * 3
    with tempfile.TemporaryDirectory() as directory:
        data_path, script_path = Path(directory, "panel.bin"), Path(directory, "time.R")
        frame.to_numpy(np.float64).T.tofile(data_path)
        script_path.write_text(FIXEST_SCRIPT, encoding="utf-8")
        command = [rscript, str(script_path), str(data_path), str(run_count), *absorb]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    return [math.nan] * 3 if result.returncode else list(map(float, result.stdout.split()))


def fit_terms(frame: pd.DataFrame, x: list[object], **options: object) -> pd.DataFrame:
    return lr.fit(frame, "y", x, **options).terms  # type: ignore[arg-type]


def time_absorption(rscript: str | None) -> None:
    panel = make_panel()
    print_header("Absorbed", "Linreg", "fixest", "Speedup", "Added memory", "Relative difference")
    for label, (absorb, target_speedup, run_count) in CASES.items():
        frame = panel[[*PREDICTORS, "y", *absorb]]
        job = partial(fit_terms, frame, list(PREDICTORS), absorb=absorb, cluster="unit")
        seconds = measure_median_seconds(job, rounds=5)
        peer_seconds, *expected = run_fixest(rscript, frame, absorb, run_count)
        tracemalloc.start()
        actual = job()[["estimate", "std_error"]].to_numpy()[0]
        added_memory = tracemalloc.get_traced_memory()[1] / frame.memory_usage().sum()
        tracemalloc.stop()
        speedup = peer_seconds / seconds
        print_row(
            label,
            format_duration(seconds),
            format_duration(peer_seconds),
            mark_if_missed(f"{speedup:.1f}x", speedup < target_speedup),
            mark_if_missed(f"{added_memory:.1f}x the frame", added_memory > MAX_ADDED_MEMORY),
            f"{np.abs(actual / expected - 1).max():.0e}",
        )


def time_many_clusters() -> None:
    rng, frame = np.random.default_rng(2), make_frame(ROW_COUNT, len(PREDICTORS))
    frame["level"] = rng.integers(1_500, size=ROW_COUNT)
    print_header("Clusters, with a category of 1,500 levels", "Linreg")
    for cluster_count in (0, 5_000, 50_000, 500_000):
        frame["group"] = rng.permutation(ROW_COUNT) % (cluster_count or 1)
        job = partial(fit_terms, frame, [*PREDICTORS, lr.category("level")], cluster="group" if cluster_count else None)
        print_row(f"{cluster_count:,}", format_duration(measure_median_seconds(job, rounds=1)))


if __name__ == "__main__":
    time_absorption(sys.argv[1] if sys.argv[1:] else shutil.which("Rscript"))
    time_many_clusters()
