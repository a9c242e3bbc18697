"""The controls for the estimator and its penalty."""

import streamlit as st

from linreg_core.api import format_number
from linreg_core.report.penalized import PENALTY_HELP_TEXT
from pages.components.state.actions import update_model
from pages.components.state.analysis_state import ModelFields
from pages.components.state.derived import Dataset
from pages.components.state.model import ResolvedModel
from pages.components.state.session import get_session
from pages.components.views.common.estimator import ESTIMATORS_BY_LABEL, LEAST_SQUARES, set_estimator
from pages.components.widgets.inputs import bind_widget, show_decimal_input

_CAPTIONS = [
    "With p-values, intervals and checks",
    "Shrinks the slopes of many or correlated predictors",
    "Shrinks the slopes, and drops predictors",
]


def show_estimator_controls(_: Dataset, model: ResolvedModel) -> None:
    estimator = model.fields["estimator"]
    label = estimator.public_name if estimator.is_penalized else LEAST_SQUARES
    st.radio(
        "Fit by",
        list(ESTIMATORS_BY_LABEL),
        list(ESTIMATORS_BY_LABEL).index(label),
        captions=_CAPTIONS,
        help="Ridge and lasso can predict new rows better, but have no p-values or intervals.",
        **bind_widget("Fit by", label, set_estimator),
    )
    if estimator.is_penalized:
        show_decimal_input(
            "Penalty",
            estimator.penalty,
            _set_penalty,
            low=0,
            is_optional=True,
            placeholder="By cross-validation",
            help=f"{PENALTY_HELP_TEXT} Leave it empty for the one with the lowest cross-validated error.",
        )


def describe_estimator(fields: ModelFields) -> list[str]:
    """Return a phrase for an estimator other than least squares."""
    if not (estimator := fields["estimator"]).is_penalized:
        return []
    penalty = "" if estimator.penalty is None else f" with penalty {format_number(estimator.penalty)}"
    return [f"{estimator.describe_method(False)}{penalty}"]


def _set_penalty(penalty: float | None) -> None:
    estimator = get_session().model.fields["estimator"]
    if penalty == 0:
        st.toast("Penalty is unchanged. It must be above 0. For none, choose least squares.", icon=":material/error:")
    elif estimator.is_penalized:  # it can have changed in the same run
        update_model("Change the penalty", estimator=type(estimator)(penalty))
