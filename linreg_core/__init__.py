"""Linear regression: read a table, fit it, and report the result. docs/api.md is the manual.

Each name is imported on first use, so that the command loads only what it needs.
"""

from linreg_core.display import NotebookDisplay
lazy from linreg_core.data.read import read_table
lazy from linreg_core.data.schema import ReadSchema
lazy from linreg_core.data.table import Table
lazy from linreg_core.datasets.examples import EXAMPLES, Example
lazy from linreg_core.datasets.synthetic import Synthetic
lazy from linreg_core.diagnostics.base import Check, Fix
lazy from linreg_core.diagnostics.card import Card, check
lazy from linreg_core.diagnostics.sensitivity import Robustness, robustness
lazy from linreg_core.errors import LinregError, ModelError, ReadError
lazy from linreg_core.estimators.penalized import Lasso, Ridge
lazy from linreg_core.fitting import fit, fit_spec
lazy from linreg_core.inference.tables import Summary
lazy from linreg_core.model_selection.comparison import Comparison, compare
lazy from linreg_core.model_selection.cross_validation import cross_validate, scores
lazy from linreg_core.model_selection.penalized import compute_penalty_path
lazy from linreg_core.model_selection.search.ranking import Ranking, rank_candidates
lazy from linreg_core.model_selection.search.screening import suggest_candidates
lazy from linreg_core.model_selection.search.selection import Selection, select_features
lazy from linreg_core.notes.note import Note
lazy from linreg_core.persistence.analysis import SavedAnalysis
lazy from linreg_core.persistence.scripting import script
lazy from linreg_core.postestimation.anova import compute_anova
lazy from linreg_core.postestimation.calibration import detection_limits, inverse_predict, lack_of_fit
lazy from linreg_core.postestimation.hypothesis import WaldTest, run_wald_test
lazy from linreg_core.postestimation.importance import compute_importance
lazy from linreg_core.postestimation.marginal_slopes import (
    JohnsonNeyman,
    compute_johnson_neyman,
    compute_slopes,
    has_johnson_neyman,
)
lazy from linreg_core.postestimation.means import compare_levels, compute_marginal_means
lazy from linreg_core.postestimation.new_rows import read_new_rows
lazy from linreg_core.postestimation.optimization import Settings, find_settings
lazy from linreg_core.postestimation.penalized import list_kept_predictors
lazy from linreg_core.postestimation.requests import Anova, Hypothesis, MarginalMeans, Slopes
lazy from linreg_core.postestimation.slopes import simple_slopes
lazy from linreg_core.report.notebook import render_notebook_html
lazy from linreg_core.report.report import Report
lazy from linreg_core.results.fit import Fit
lazy from linreg_core.simulation.repeats import Repeats, repeat, rows_needed
lazy from linreg_core.spec.filters import Filter
lazy from linreg_core.spec.holdout import LastRows, Latest, RandomShare
lazy from linreg_core.spec.search import FeatureSearch
lazy from linreg_core.spec.spec import Inverse, Spec
lazy from linreg_core.streaming.passes import StreamedFit
lazy from linreg_core.streaming.stream import fit_files
lazy from linreg_core.terms.categorical import category
lazy from linreg_core.terms.interaction import interaction
lazy from linreg_core.terms.numeric import centred, log, poly, reciprocal, sqrt, standardized
lazy from linreg_core.terms.spline import spline
lazy from linreg_core.version import __version__

__all__ = [
    "EXAMPLES",
    "Anova",
    "Card",
    "Check",
    "Comparison",
    "Example",
    "FeatureSearch",
    "Filter",
    "Fit",
    "Fix",
    "Hypothesis",
    "Inverse",
    "JohnsonNeyman",
    "Lasso",
    "LastRows",
    "Latest",
    "LinregError",
    "MarginalMeans",
    "ModelError",
    "Note",
    "RandomShare",
    "Ranking",
    "ReadError",
    "ReadSchema",
    "Repeats",
    "Report",
    "Ridge",
    "Robustness",
    "SavedAnalysis",
    "Selection",
    "Settings",
    "Slopes",
    "Spec",
    "StreamedFit",
    "Summary",
    "Synthetic",
    "Table",
    "WaldTest",
    "__version__",
    "category",
    "centred",
    "check",
    "compare",
    "compare_levels",
    "compute_anova",
    "compute_importance",
    "compute_johnson_neyman",
    "compute_marginal_means",
    "compute_penalty_path",
    "compute_slopes",
    "cross_validate",
    "detection_limits",
    "find_settings",
    "fit",
    "fit_files",
    "fit_spec",
    "has_johnson_neyman",
    "interaction",
    "inverse_predict",
    "lack_of_fit",
    "list_kept_predictors",
    "log",
    "poly",
    "rank_candidates",
    "read_new_rows",
    "read_table",
    "reciprocal",
    "repeat",
    "robustness",
    "rows_needed",
    "run_wald_test",
    "scores",
    "script",
    "select_features",
    "simple_slopes",
    "spline",
    "sqrt",
    "standardized",
    "suggest_candidates",
]

NotebookDisplay.render_html = lambda subject: render_notebook_html(subject)  # the lambda defers the import
