"""What a front end needs beyond the names in `linreg_core` itself: limits, choices, formatting and partial steps.

The dashboard imports only `linreg_core`, this module, `charts` and `report`. Unlike the names that docs/api.md shows,
these may change between releases.
"""

from linreg_core.arrays import Indices
from linreg_core.computed.columns import (
    Definition,
    add_computed_columns,
    check_definitions,
    get_source_columns,
    list_inputs,
    select_required,
)
from linreg_core.computed.preview import FormulaPreview, preview_formula
from linreg_core.computed.reliability import Reliability
from linreg_core.computed.tokens import FormulaError, format_reference
from linreg_core.data.answers import get_column_answers
from linreg_core.data.attributes import LABELS, get_unit
from linreg_core.data.levels import get_default_reference, list_frequent_levels, list_level_labels
from linreg_core.data.numbering import get_row_numbers
from linreg_core.data.options import DATE, SEPARATORS, TEXT, TYPES, YES_NO, merge_keywords
from linreg_core.data.profile import ColumnProfile, compute_profile, get_column_type
from linreg_core.data.read import InputFile, Progress, read_inputs, with_options
from linreg_core.data.reader.columns.inference import FAULT_KINDS
from linreg_core.data.reader.formats.source import SPSS, STATA
from linreg_core.data.readings import parse_plain_numbers
from linreg_core.data.series import encode_levels, format_level, resolve_column_name, to_dates
from linreg_core.data.table import FileIdentity, Receipt
from linreg_core.design.row_costs import RowCosts
from linreg_core.diagnostics.base import OK, PROBLEM, SUBSAMPLE_ROWS, UNKNOWN, WARNING
from linreg_core.fitting import refit_with_excluded
from linreg_core.formatting import (
    count_required_digits,
    format_count,
    format_interval,
    format_number,
    format_percent,
    format_ranges,
    join_items,
    quote_items,
    quote_text,
    to_single_line,
    to_upper_initial,
)
from linreg_core.model_selection.comparison import Validation, get_next_model_name, with_current_model
from linreg_core.model_selection.folds import MAX_FOLDS
from linreg_core.model_selection.search.paths import MAX_SUBSET_CANDIDATES
from linreg_core.model_selection.search.selection import search_spec
from linreg_core.persistence.analysis import load_built_in_table
from linreg_core.persistence.saved_format import SHARED_FIELDS, decode_spec_fields, encode_spec_fields
from linreg_core.postestimation.calibration import is_calibration
from linreg_core.postestimation.effects import find_moderator, format_predictor_value
from linreg_core.postestimation.focus import find_focus
from linreg_core.postestimation.marginal_slopes import list_slope_moderators
from linreg_core.postestimation.means import ADJUSTMENT_LABELS, resolve_adjustment
from linreg_core.postestimation.optimization import Goal, optimize_point
from linreg_core.postestimation.profiler import Point, Profiler
from linreg_core.postestimation.reference_grid import find_factors, list_levels
from linreg_core.postestimation.requests import Effect
from linreg_core.postestimation.structure import make_products_explicit
from linreg_core.postestimation.teaching import LineSums, compute_line_sums
from linreg_core.results.new_inputs import list_computable
from linreg_core.simulation.experiments import (
    create_manual_fit_exercise,
    get_cached_streams,
)
from linreg_core.simulation.lessons import LESSONS
from linreg_core.simulation.settings import (
    MAX_COEFFICIENT,
    MAX_PREDICTORS,
    PARAMETER_RANGES,
    TABS,
    SimulatorSettings,
)
from linreg_core.spec.filters import OPERATORS, apply_filters
from linreg_core.spec.guess import ColumnRoles, classify_columns, guess_model
from linreg_core.spec.holdout import MAX_SEED, Holdout
from linreg_core.spec.search import CRITERION_LABELS, METHOD_LABELS
from linreg_core.spec.spec import MAX_ABSORBED, OPTIONS, get_changed_fields
from linreg_core.spec_value import get_column_name, get_columns
from linreg_core.terms.base import TermLike, Variable
from linreg_core.terms.categorical import MAX_LEVELS, Category
from linreg_core.terms.interaction import Interaction
from linreg_core.terms.numeric import MAX_DEGREE, Numeric
from linreg_core.terms.spline import MAX_SPLINE_DF, Spline

__all__ = [
    "ADJUSTMENT_LABELS",
    "CRITERION_LABELS",
    "DATE",
    "FAULT_KINDS",
    "LABELS",
    "LESSONS",
    "MAX_ABSORBED",
    "MAX_COEFFICIENT",
    "MAX_DEGREE",
    "MAX_FOLDS",
    "MAX_LEVELS",
    "MAX_PREDICTORS",
    "MAX_SEED",
    "MAX_SPLINE_DF",
    "MAX_SUBSET_CANDIDATES",
    "METHOD_LABELS",
    "OK",
    "OPERATORS",
    "OPTIONS",
    "PARAMETER_RANGES",
    "PROBLEM",
    "SEPARATORS",
    "SHARED_FIELDS",
    "SPSS",
    "STATA",
    "SUBSAMPLE_ROWS",
    "TABS",
    "TEXT",
    "TYPES",
    "UNKNOWN",
    "WARNING",
    "YES_NO",
    "Category",
    "ColumnProfile",
    "ColumnRoles",
    "Definition",
    "Effect",
    "FileIdentity",
    "FormulaError",
    "FormulaPreview",
    "Goal",
    "Holdout",
    "Indices",
    "InputFile",
    "Interaction",
    "LineSums",
    "Numeric",
    "Point",
    "Profiler",
    "Progress",
    "Receipt",
    "Reliability",
    "RowCosts",
    "SimulatorSettings",
    "Spline",
    "TermLike",
    "Validation",
    "Variable",
    "add_computed_columns",
    "apply_filters",
    "check_definitions",
    "classify_columns",
    "compute_line_sums",
    "compute_profile",
    "count_required_digits",
    "create_manual_fit_exercise",
    "decode_spec_fields",
    "encode_levels",
    "encode_spec_fields",
    "find_factors",
    "find_focus",
    "find_moderator",
    "format_count",
    "format_interval",
    "format_level",
    "format_number",
    "format_percent",
    "format_predictor_value",
    "format_ranges",
    "format_reference",
    "get_cached_streams",
    "get_changed_fields",
    "get_column_answers",
    "get_column_name",
    "get_column_type",
    "get_columns",
    "get_default_reference",
    "get_next_model_name",
    "get_row_numbers",
    "get_source_columns",
    "get_unit",
    "guess_model",
    "is_calibration",
    "join_items",
    "list_computable",
    "list_frequent_levels",
    "list_inputs",
    "list_level_labels",
    "list_levels",
    "list_slope_moderators",
    "load_built_in_table",
    "make_products_explicit",
    "merge_keywords",
    "optimize_point",
    "parse_plain_numbers",
    "preview_formula",
    "quote_items",
    "quote_text",
    "read_inputs",
    "refit_with_excluded",
    "resolve_adjustment",
    "resolve_column_name",
    "search_spec",
    "select_required",
    "to_dates",
    "to_single_line",
    "to_upper_initial",
    "with_current_model",
    "with_options",
]
