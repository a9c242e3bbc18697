"""Plotly figures of a fit, its diagnostics and its validation. Each chart is one call.

The simulator's charts, in `simulator` and `repeats`, are not imported here, so that `simulation` is not loaded.
"""

from linreg_core.charts.correlations import correlation_map, scatter_matrix
from linreg_core.charts.curves import effect, fit_line
from linreg_core.charts.diagnostics import diagnostic, forest
from linreg_core.charts.features import importance, selection_frequencies, selection_path
from linreg_core.charts.fit import coefficients, observed_against_predicted, plane, residuals
from linreg_core.charts.marginal import johnson_neyman, marginal_means
from linreg_core.charts.validation import penalty_path, prediction_errors

__all__ = [
    "coefficients",
    "correlation_map",
    "diagnostic",
    "effect",
    "fit_line",
    "forest",
    "importance",
    "johnson_neyman",
    "marginal_means",
    "observed_against_predicted",
    "penalty_path",
    "plane",
    "prediction_errors",
    "residuals",
    "scatter_matrix",
    "selection_frequencies",
    "selection_path",
]
