"""P-values and critical values for a family of t tests: Tukey's method and Holm's."""

import math
from functools import lru_cache

import numpy as np
from scipy import special
lazy from scipy.interpolate import CubicSpline
lazy from scipy.optimize import brentq

from linreg_core.arrays import Vector
from linreg_core.inference.covariance import compute_critical_t

_MAX_RANGE = 52.0  # the range of standard normal values exceeds it with a probability under 1e-280
_MAX_CHUNK_CELLS = 500_000


def compute_holm_p_values(p_values: Vector) -> Vector:
    """Return Holm's step-down adjustment of `p_values`, shape (m,), which has no NaN."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(p_values), 0, -1))
    return np.minimum(adjusted, 1)


def compute_tukey_p_values(statistics: Vector, mean_count: int, df: int) -> Vector:
    """Return P(Q > √2 |t|) for each t in `statistics`, where Q is the studentized range of `mean_count` means.

    SciPy's `studentized_range` integrates adaptively for each value, which takes minutes for 20,000 pairs. Here the
    tail of the unstudentized range is tabulated once, and averaged over the log of the estimated standard deviation.
    """
    unadjusted = 2 * special.stdtr(df, -np.abs(statistics))
    if mean_count == 2:
        return np.asarray(unadjusted)
    log_tail, nodes = _tabulate_log_range_tail(mean_count), np.linspace(0, 1, 96 + 1_000 // df)
    log_constant = math.log(2) + df / 2 * (math.log(df / 2) - 1) - math.lgamma(df / 2)
    spread = 9 / math.sqrt(2 * df)
    all_ranges = np.clip(math.sqrt(2) * np.abs(statistics), 1e-100, 1e100)[:, None]
    integrals = []
    for ranges in np.array_split(all_ranges, 1 + len(statistics) * len(nodes) // _MAX_CHUNK_CELLS):
        lower = -np.log1p(ranges**2 / (2 * df)) / 2 - spread - 25 / df
        widths = np.minimum(spread, np.log(_MAX_RANGE / ranges)) - lower
        log_sds = lower + widths * nodes
        log_densities = log_constant + df * (log_sds - np.expm1(2 * log_sds) / 2)
        integrands = np.exp(log_densities + log_tail(np.minimum(ranges * np.exp(log_sds), _MAX_RANGE)))
        integrals.append(integrands.sum(axis=1) * widths[:, 0] * nodes[1])
    # The bounds are exact, and take over where the integral underflows.
    return np.asarray(
        np.clip(np.concatenate(integrals), unadjusted, np.minimum(unadjusted * math.comb(mean_count, 2), 1))
    )


@lru_cache(maxsize=64)
def compute_critical_tukey(mean_count: int, df: int, level: float) -> float:
    """Return the half-width, in standard errors, of Tukey's simultaneous intervals at `level`."""

    def compute_excess(statistic: float) -> float:
        return float(compute_tukey_p_values(np.array([statistic]), mean_count, df)[0]) - (1 - level)

    upper_bound = 2 * compute_critical_bonferroni(math.comb(mean_count, 2), df, level)
    return float(brentq(compute_excess, 0, upper_bound, xtol=1e-13))


def compute_critical_bonferroni(test_count: int, df: int, level: float) -> float:
    """Return the half-width, in standard errors, of Bonferroni's simultaneous intervals at `level`."""
    return compute_critical_t(df, 1 - (1 - level) / test_count)


@lru_cache(maxsize=16)
def _tabulate_log_range_tail(count: int) -> CubicSpline:
    """Return log P(range > w) of `count` standard normal values, as a function of w up to `_MAX_RANGE`."""
    ranges = np.concatenate([np.arange(0, 12, 0.02), np.linspace(12, _MAX_RANGE, 200)])[:, None]
    step = 0.08
    maxima = ranges / 2 + np.arange(-8, 9, step)
    log_below = special.log_ndtr(maxima)
    log_densities = math.log(count / math.sqrt(math.tau)) - maxima**2 / 2 + (count - 1) * log_below
    far_below = np.minimum(np.exp(special.log_ndtr(maxima - ranges) - log_below), 1)
    with np.errstate(divide="ignore"):
        any_far_below = -np.expm1((count - 1) * np.log1p(-far_below))
    return CubicSpline(ranges[:, 0], np.log((np.exp(log_densities) * any_far_below).sum(axis=1) * step))
