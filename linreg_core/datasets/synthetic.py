"""Generates data from a known linear model, with an adjustable violation of each regression assumption."""

import math
from dataclasses import dataclass, field
from numbers import Integral, Real

import numpy as np
import pandas as pd
lazy from scipy.signal import lfilter

from linreg_core.arrays import Values
from linreg_core.errors import LinregError

PREDICTOR_MEAN = 0.5  # each predictor is uniform on [0, 1]
CONFOUNDER_COLUMN = "confounder"
CONFOUNDER_CORRELATION = 0.7  # with the first predictor
OUTLIER_SHIFT = 6  # downward, in standard deviations of the noise

# The minimum and maximum of each field of `Synthetic` that violates an assumption.
VIOLATION_RANGES = {
    "curvature": (-100, 100),
    "growth": (1, 100),
    "autocorrelation": (0, 0.99),
    "tails": (0, 1),
    "skew": (0, 1),
    "outliers": (0, 0.25),
    "correlation": (0, 0.999),
    "confounder": (-100, 100),
}

_MAX_CELLS = 2**27  # 1 GiB of floats
_CORRELATED_COLUMN = "twin"

# Predictor k uses stream k, counting from 1.
_NOISE_STREAM = 0
_CORRELATED_STREAM = 1_000_001
_OUTLIER_STREAM = 1_000_002
_CONFOUNDER_STREAM = 1_000_003


@dataclass
class RandomStreams:
    """Independent, numbered streams of random values. They are cached, so that changing a setting draws none again.

    With `sample_count`, each stream has one row per sample. `spawn_key` distinguishes batches of the same `seed`.
    """

    seed: int
    sample_count: int | None = None
    spawn_key: tuple[int, ...] = ()
    _cache: dict[int, Values] = field(default_factory=dict)

    def draw_values(self, stream: int, n: int) -> Values:
        """Return the first `n` values of `stream`, shape (n,) or (sample_count, n).

        The noise stream is standard normal, and the others are uniform on [0, 1].
        """
        values = self._cache.get(stream, np.empty(0))
        if values.shape[-1] < n:
            generator = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(stream, *self.spawn_key)))
            capacity = max(n, min(2 * len(values), 2**20))  # doubles, so that a growing `n` seldom draws again
            shape = (capacity,) if self.sample_count is None else (self.sample_count, n)
            values = generator.standard_normal(shape) if stream == _NOISE_STREAM else generator.random(shape)
            self._cache[stream] = values
        return values[..., :n]


@dataclass(frozen=True)
class Synthetic:
    """The model y = intercept + slopes · x + N(0, noise²), with each predictor uniform on [0, 1].

    Each column has a separate random stream. So a different `noise` rescales the same draws, and adding rows or
    predictors leaves the existing values unchanged. docs/simulator.md defines the fields after `seed`.
    """

    intercept: float = 0.5
    slopes: tuple[float, ...] = (2.0,)
    noise: float = 1.0
    n: int = 100
    seed: int = 0
    curvature: float = 0.0
    growth: float = 1.0
    autocorrelation: float = 0.0
    tails: float = 0.0
    skew: float = 0.0
    outliers: float = 0.0
    correlation: float = 0.0
    confounder: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "slopes", tuple(np.atleast_1d(self.slopes).tolist()))
        for value in (self.intercept, self.noise, *self.slopes):
            if not (isinstance(value, Real) and math.isfinite(value)):
                raise LinregError(f"The intercept, the slopes and the noise must all be finite numbers, not {value!r}.")
        if not self.slopes:
            raise LinregError("There are no slopes. Give one for each predictor.")
        if self.noise < 0:
            raise LinregError(f"The noise is a standard deviation, so it must be 0 or more, not {self.noise}.")
        max_rows = _MAX_CELLS // (len(self.slopes) + 1)
        if not (isinstance(self.n, Integral) and 1 <= int(self.n) <= max_rows):
            raise LinregError(f"The sample size must be a whole number from 1 to {max_rows:,}, not {self.n!r}.")
        if not (isinstance(self.seed, Integral) and int(self.seed) >= 0):
            raise LinregError(f"The seed must be a whole number, 0 or more, not {self.seed!r}.")
        for name, (low, high) in VIOLATION_RANGES.items():
            value = getattr(self, name)
            if not (isinstance(value, Real) and low <= float(value) <= high):
                raise LinregError(f"The setting {name} must be from {low} to {high}, not {value!r}.")

    @property
    def y(self) -> str:
        """The name of the response."""
        return "y"

    @property
    def x(self) -> tuple[str, ...]:
        """The names of the predictors. The confounder is a column of the data, but not a predictor."""
        return tuple(self.coefficients)

    @property
    def coefficients(self) -> dict[str, float]:
        """The true slope of each predictor, by name."""
        names = ["x"] if len(self.slopes) == 1 else [f"x{number}" for number in range(1, len(self.slopes) + 1)]
        coefficients = dict(zip(names, self.slopes, strict=True))
        if self.correlation:
            coefficients[_CORRELATED_COLUMN] = 0.0
        return coefficients

    @property
    def violations(self) -> dict[str, float]:
        """The fields in `VIOLATION_RANGES` that differ from their defaults."""
        return {name: value for name in VIOLATION_RANGES if (value := getattr(self, name)) != getattr(Synthetic, name)}

    def compute_curvature_term(self, x: Values) -> Values:
        """Return `curvature` × (6x² − 6x + 1). It is orthogonal to 1 and x, so the best linear fit is unchanged."""
        return np.asarray(self.curvature * (6 * x * (x - 1) + 1))

    def frame(self, streams: RandomStreams | None = None) -> pd.DataFrame:
        """Return one sample. With autocorrelation, the rows are a series sorted by the first predictor."""
        frame = pd.DataFrame(self.generate_columns(streams or RandomStreams(self.seed)), copy=False)
        return frame.sort_values(self.x[0], ignore_index=True) if self.autocorrelation else frame

    def generate_columns(self, streams: RandomStreams) -> dict[str, Values]:
        """Return every column, with the rows unsorted and in the shape that `streams` draws."""
        names = self.x[: len(self.slopes)]
        columns = {name: streams.draw_values(stream, self.n) for stream, name in enumerate(names, 1)}
        x = columns[names[0]]
        y = self.intercept + self.noise * self._transform_errors(streams.draw_values(_NOISE_STREAM, self.n), x)
        for slope, values in zip(self.slopes, columns.values(), strict=True):
            y += slope * values
        if self.curvature:
            y += self.compute_curvature_term(x)
        if self.outliers:  # only the top quarter of x has outliers, so their rate there is 4 times the overall rate
            is_outlier = (x > 0.75) & (streams.draw_values(_OUTLIER_STREAM, self.n) < 4 * self.outliers)
            y -= OUTLIER_SHIFT * (self.noise or 1) * is_outlier
        if self.correlation:
            uniform = streams.draw_values(_CORRELATED_STREAM, self.n)
            columns[_CORRELATED_COLUMN] = PREDICTOR_MEAN + _create_correlated_column(x, uniform, self.correlation)
        if self.confounder:
            uniform = streams.draw_values(_CONFOUNDER_STREAM, self.n)
            columns[CONFOUNDER_COLUMN] = _create_correlated_column(x, uniform, CONFOUNDER_CORRELATION)
            y += self.confounder * columns[CONFOUNDER_COLUMN]
        return {**columns, self.y: y}

    def _transform_errors(self, errors: Values, x: Values) -> Values:
        """Apply the violations to standard normal `errors`, keeping their mean of 0 and their overall SD of 1."""
        if self.skew or self.tails:
            errors = _apply_g_and_h(errors, self.skew, 0.3 * self.tails)
        if self.autocorrelation:
            errors = _apply_ar1_filter(errors, np.argsort(x), self.autocorrelation)
        if self.growth != 1:
            rate = math.log(self.growth)
            errors = errors * np.exp(rate * x) / math.sqrt(math.expm1(2 * rate) / (2 * rate))
        return errors


def _create_correlated_column(x: Values, uniform: Values, correlation: float) -> Values:
    """Mix `x` with the independent `uniform`. The result has mean 0, the variance of `x`, and `correlation` with it."""
    return correlation * (x - PREDICTOR_MEAN) + math.sqrt(1 - correlation**2) * (uniform - PREDICTOR_MEAN)


def _apply_g_and_h(normal: Values, g: float, h: float) -> Values:
    """Transform `normal` to Tukey's g-and-h distribution with mean 0 and SD 1. `g` sets the skew and `h` the tails."""
    g = max(g, 1e-4)  # the formulas divide by g
    mean = math.expm1(g * g / (2 - 2 * h)) / (g * math.sqrt(1 - h))
    numerator = math.expm1(2 * g * g / (1 - 2 * h)) - 2 * math.expm1(g * g / (2 - 4 * h))
    second_moment = numerator / (g * g * math.sqrt(1 - 2 * h))
    std_deviation = math.sqrt(second_moment - mean**2)
    return np.asarray((np.expm1(g * normal) / g * np.exp(h / 2 * normal * normal) - mean) / std_deviation)


def _apply_ar1_filter(errors: Values, order: Values, correlation: float) -> Values:
    """Return a stationary AR(1) process with the variance of `errors`. `order` sorts the last axis into time order."""
    innovations = np.take_along_axis(errors, order, -1)
    innovations[..., 1:] *= math.sqrt(1 - correlation**2)
    filtered = np.empty_like(innovations)
    np.put_along_axis(filtered, order, lfilter([1], [1, -correlation], innovations), -1)
    return filtered
