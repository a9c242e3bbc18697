"""Times marginal means, slopes and tests at a million rows and 200 levels, and Tukey's test against statsmodels.

python benchmarks/effects.py
"""

from collections.abc import Callable

import numpy as np
from common import format_duration, make_frame, measure_median_seconds, print_header, print_row
from statsmodels.stats.multicomp import pairwise_tukeyhsd

import linreg_core as lr
from linreg_core.api import TermLike


def measure_large_model() -> None:
    frame = make_frame(1_000_000, 8).assign(g=np.random.default_rng(1).integers(200, size=1_000_000))
    numbers: list[TermLike] = [lr.spline("x0"), *(f"x{index}" for index in range(1, 8))]
    terms = [*numbers, lr.category("g"), lr.interaction("x1", "g"), lr.interaction("x0", "x2")]
    fit = lr.fit(frame, "y", terms, errors="HC1")
    jobs: dict[str, Callable[[], object]] = {
        "Means of 200 levels": lambda: lr.compute_marginal_means(fit, "g"),
        "Their 19,900 pairs, by Tukey": lambda: lr.compare_levels(fit, "g"),
        "Average slope of a spline": lambda: lr.compute_slopes(fit, "x0"),
        "Johnson–Neyman bounds": lambda: lr.compute_johnson_neyman(fit, "x0", "x2"),
        "Type III ANOVA": lambda: lr.compute_anova(fit, 3),
    }
    print_header("1,000,000 rows, HC1, after the fit", "Linreg")
    for name, job in jobs.items():
        print_row(name, format_duration(measure_median_seconds(job, 3)))


def measure_tukey_test() -> None:
    frame = make_frame(3_000, 1).assign(g=np.arange(3_000) % 30)
    jobs = (
        lambda: lr.compare_levels(lr.fit(frame, "y", lr.category("g")), "g"),
        lambda: pairwise_tukeyhsd(frame["y"], frame["g"]).pvalues,
    )
    print_header("Fit and Tukey's test", "Linreg", "statsmodels")
    print_row("3,000 rows, 30 levels", *(format_duration(measure_median_seconds(job, 1)) for job in jobs))


if __name__ == "__main__":
    measure_large_model()
    measure_tukey_test()
