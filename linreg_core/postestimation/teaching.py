"""What a learner compares a fit with: the truth behind synthetic data, and the textbook sums of a straight line."""

from dataclasses import dataclass

import numpy as np

from linreg_core.arrays import Vector
from linreg_core.datasets.synthetic import CONFOUNDER_COLUMN, Synthetic
from linreg_core.results.fit import Fit


@dataclass(frozen=True)
class LineSums:
    """The sums of squares and products are about the means, or about zero for a line through the origin."""

    n: int
    x_mean: float
    y_mean: float
    ss_xy: float
    ss_xx: float
    slope: float
    intercept: float


def compute_line_sums(fit: Fit) -> LineSums | None:
    """Return None unless the model is an unweighted least-squares line in one predictor that varies."""
    encoder, *others = fit.design_info.encoders
    if fit.design_info.indicator_columns or fit.is_penalized or fit.spec.absorb:
        return None
    if others or not encoder.is_linear or fit.spec.weights is not None or not fit.is_estimated.all():
        return None
    x, y = (values[fit.rows.training].astype(float) for values in (*fit.variable_values, fit.observed))
    x_mean, y_mean = float(x.mean()), float(y.mean())
    if fit.spec.intercept:
        x, y = x - x_mean, y - y_mean
    estimates = fit.terms["estimate"].tolist()
    intercept = estimates[0] if fit.spec.intercept else 0.0
    return LineSums(len(x), x_mean, y_mean, float(x @ y), float(x @ x), estimates[-1], intercept)


def compute_true_coefficients(truth: Synthetic, fit: Fit) -> Vector | None:
    """Return each coefficient's true value, or None unless the generated response is fitted on raw predictors.

    A predictor that the model omits is independent of the others, so its mean of 1/2 joins the intercept.
    """
    names = fit.design_info.coefficient_names
    if (
        fit.spec.absorb
        or fit.spec.response != truth.y
        or not all(encoder.is_raw for encoder in fit.design_info.encoders)
    ):
        return None
    slopes, first = truth.coefficients, truth.x[0]
    other_slopes = {CONFOUNDER_COLUMN: truth.confounder}
    if has_square := f"{first}^2" in names:
        slopes[first] -= 6 * truth.curvature
        other_slopes[f"{first}^2"] = 6 * truth.curvature
    values = np.array([slopes.pop(name, other_slopes.get(name, 0.0)) for name in names])
    if fit.spec.intercept:
        values[0] = truth.intercept + sum(slopes.values()) / 2 + (truth.curvature if has_square else 0)
    return values


def compute_true_means(truth: Synthetic, points: dict[str, float | Vector]) -> Vector:
    """Return the mean response at `points`, with each predictor that they omit at its mean of 1/2."""
    linear_part = sum(slope * points.get(name, 0.5) for name, slope in truth.coefficients.items())
    curved_part = truth.compute_curvature_term(np.asarray(points[truth.x[0]])) if truth.x[0] in points else 0
    confounded_part = truth.confounder * points.get(CONFOUNDER_COLUMN, 0)
    return np.asarray(truth.intercept + linear_part + (confounded_part + curved_part), dtype=np.float64)
