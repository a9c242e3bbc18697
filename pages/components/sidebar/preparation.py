"""The controls for missing values and rare levels."""

import streamlit as st

from pages.components.state.actions import update_model
from pages.components.state.analysis_state import ModelFields
from pages.components.state.derived import Dataset
from pages.components.state.model import ResolvedModel
from pages.components.views.common.missing import IMPUTATION_HELP_TEXT, set_missing_strategy
from pages.components.widgets.inputs import bind_widget, show_integer_input, show_toggle

_STRATEGY_LABELS = {"drop": "Drop the row", "impute": "Fill in the value"}
_DEFAULT_MIN_LEVEL_COUNT = 10


def show_preparation_controls(_: Dataset, model: ResolvedModel) -> None:
    strategy, min_count = model.fields["missing"], model.fields["min_level_count"]
    st.radio(
        "Where a predictor is missing",
        list(_STRATEGY_LABELS),
        list(_STRATEGY_LABELS).index(strategy),
        _STRATEGY_LABELS.__getitem__,
        help=IMPUTATION_HELP_TEXT,
        **bind_widget("Where a predictor is missing", strategy, set_missing_strategy),
    )
    show_toggle(
        "Pool rare levels",
        min_count is not None,
        lambda is_pooled: _set_min_level_count(_DEFAULT_MIN_LEVEL_COUNT if is_pooled else None),
        help="A category's rare levels become one. A new row with an unseen level then gets a prediction too.",
    )
    if min_count is not None:
        show_integer_input("Rows that a level needs", min_count, _set_min_level_count, 1)


def describe_preparation(fields: ModelFields) -> list[str]:
    """Return a phrase for each of these options that is not at its default."""
    phrases = ["missing values filled in"] if fields["missing"] == "impute" else []
    if (min_count := fields["min_level_count"]) is not None:
        phrases.append(f"levels under {min_count:,} rows pooled" if min_count > 1 else "unseen levels predicted")
    return phrases


def _set_min_level_count(count: int | None) -> None:
    update_model("Change the pooling of rare levels", min_level_count=count)
