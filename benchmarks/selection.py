"""Measures `select_features` against scikit-learn: speed, memory, false choices, and the test error on Ames.

python benchmarks/selection.py [AMES_CSV]
"""

import sys
import tracemalloc
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import Job, format_duration, make_frame, mark_if_missed, measure_median_seconds, print_header, print_row
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LassoCV, LinearRegression

import linreg_core as lr

sys.path.insert(0, str(Path(__file__).parent.parent))
from tests.model_selection.ames_pipeline import predict_with_pipeline

DEFAULT_AMES_PATH = Path(__file__).parents[2] / "shared" / "data" / "textbook" / "ames.csv"
AMES_OPTIONS: dict[str, Any] = {"missing": "impute", "min_level_count": 10}
AMES_METHODS = ("forward", "lasso")
PENALIZED_LABEL = "Lasso() on all candidates"
AMES_SEEDS = range(100, 120)
NOISE_REPEATS = 200


def measure_speed() -> None:
    """scikit-learn's selector stops at 10 of the 40 predictors. Linreg finds and scores every size."""
    print_header("10 folds", "Linreg", "scikit-learn", "Ratio", "Added memory")
    selector = SequentialFeatureSelector(LinearRegression(), n_features_to_select=10, cv=10)
    for method, row_count, predictor_count, peer, target in (
        ("forward", 5_000, 40, selector, 20),
        ("lasso", 500_000, 60, LassoCV(cv=10), 10),
    ):
        frame = make_frame(row_count, predictor_count, correlation=0.3, noise_sd=3)
        x = frame.drop(columns="y")
        job = partial(lr.select_features, frame, "y", list(x.columns), method)
        seconds = measure_median_seconds(job, 3)
        peer_seconds = measure_median_seconds(partial(peer.fit, x.to_numpy(), frame["y"].to_numpy()), 1)
        tracemalloc.start()
        job()
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        fraction = peak_bytes / frame.memory_usage().sum()
        print_row(
            f"{method}, {row_count:,} × {predictor_count}",
            *map(format_duration, (seconds, peer_seconds)),
            mark_if_missed(f"{peer_seconds / seconds:.0f}x", peer_seconds < target * seconds),
            mark_if_missed(f"{peak_bytes / 1e6:.1f} MB, {fraction:.0%} of the frame", fraction > 0.5),
        )


def measure_noise() -> None:
    """The response has a standard deviation of 1, which no model's error on new rows can be below."""
    print_header("40 noise candidates", "Chooses nothing", "Mean cv_rmse of the first 30")
    for method, row_count in (("forward", 100), ("forward", 500), ("lasso", 100), ("lasso", 500)):
        draws = (np.random.default_rng(seed).normal(size=(row_count, 41)) for seed in range(NOISE_REPEATS))
        frames = (pd.DataFrame(values).add_prefix("x") for values in draws)
        selections = [lr.select_features(frame, "x0", list(frame.columns[1:]), method) for frame in frames]
        fraction = np.mean([selection.spec is None for selection in selections])
        rmse = np.mean([selection.cv_rmse for selection in selections[:30]])
        print_row(f"{method}, {row_count} rows", mark_if_missed(f"{fraction:.1%}", bool(fraction < 0.9)), f"{rmse:.3f}")


def measure_ames(frame: pd.DataFrame) -> None:
    print_header("All of Ames", "Time")
    search = partial(lr.select_features, frame, lr.log("price"), **AMES_OPTIONS)
    jobs: dict[str, tuple[Job, float]] = {
        **{f"{method} search": (partial(search, method=method), 3.0) for method in ("forward", "backward", "lasso")},
        "forward search and cv_rmse": (lambda: search().cv_rmse, np.inf),
        "ranking against no model": (partial(lr.rank_candidates, frame, {"y": lr.log("price")}), 0.5),
        "ranking against the chosen model": (partial(lr.rank_candidates, frame, search().get_spec(25) or {}), 0.5),
    }
    for label, (job, limit) in jobs.items():
        seconds = measure_median_seconds(job, 1)
        print_row(label, mark_if_missed(format_duration(seconds), seconds > limit))

    errors: dict[str, list[float]] = {name: [] for name in ("scikit-learn", *AMES_METHODS, PENALIZED_LABEL)}
    for seed in AMES_SEEDS:
        training = frame.sample(frac=0.5, random_state=seed)
        test = frame.drop(training.index)
        predictions = {"scikit-learn": predict_with_pipeline(training, test)}
        search = partial(lr.select_features, training, lr.log("price"), **AMES_OPTIONS)
        selections = {method: search(method=method) for method in AMES_METHODS}
        specs = {method: selection.spec for method, selection in selections.items()}
        specs[PENALIZED_LABEL] = replace(selections["lasso"].full_spec, estimator=lr.Lasso())
        for name, spec in specs.items():
            assert spec is not None
            predictions[name] = np.log(lr.fit_spec(training, spec).predict(test)["prediction"].to_numpy())
        for name, values in predictions.items():  # a row with no prediction would make the error NaN
            errors[name].append(float(np.sqrt(np.mean(np.square(values - np.log(test["price"].to_numpy()))))))
    print_header(f"{len(AMES_SEEDS)} random halves", "Test RMSE of log price", "Ratio", "Range", "Halves within 5%")
    for name, rmse in errors.items():
        ratios = np.divide(rmse, errors["scikit-learn"])
        ratio = mark_if_missed(f"{ratios.mean():.3f}", not ratios.mean() <= 1.05)
        extent = f"{ratios.min():.2f} to {ratios.max():.2f}"
        print_row(name, f"{np.mean(rmse):.4f}", ratio, extent, str(np.count_nonzero(ratios <= 1.05)))


if __name__ == "__main__":
    measure_speed()
    measure_noise()
    if (ames_path := Path(sys.argv[1]) if sys.argv[1:] else DEFAULT_AMES_PATH).is_file():
        measure_ames(lr.read_table(ames_path).frame)
    else:
        print(f"\nAmes is skipped, since {ames_path} does not exist.")
