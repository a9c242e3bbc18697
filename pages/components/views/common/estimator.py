"""The choice of estimator, which the sidebar and the Checks screen both offer."""

from typing import Any

import linreg_core as lr
from pages.components.state.actions import update_model

LEAST_SQUARES = "Least squares"
ESTIMATORS_BY_LABEL = {LEAST_SQUARES: lr.Spec.estimator, "Ridge": lr.Ridge(), "Lasso": lr.Lasso()}


def set_estimator(label: str) -> None:
    """`label` is a key of `ESTIMATORS_BY_LABEL`. A penalized estimator clears the choice of standard errors."""
    estimator = ESTIMATORS_BY_LABEL[label]
    changes: dict[str, Any] = {"errors": "classical", "lags": None} if estimator.is_penalized else {}
    update_model("Change the estimator", estimator=estimator, **changes)
