"""The controls for weights and standard errors."""

from collections.abc import Iterable

import linreg_core as lr
from linreg_core.api import get_columns, join_items
from pages.components.state.actions import update_model
from pages.components.state.analysis_state import ModelFields
from pages.components.state.derived import Dataset
from pages.components.state.model import UNCHOSEN, ResolvedModel
from pages.components.views.common.options import show_time_select
from pages.components.widgets.inputs import show_decimal_input, show_select

_WEIGHT_LABELS = {"equal": "Equal", 1: "1/x", 2: "1/x²", "column": "From a column"}
_ERROR_LABELS = {
    "classical": "Classical",
    "HC1": "Robust (HC1)",
    "HC3": "Robust (HC3)",
    "clustered": "Clustered",
    "HAC": "Newey–West",
}
_FOLD_LABELS = {"classical": "By row or time", "clustered": "Clustered"}


def show_weighting_controls(dataset: Dataset, model: ResolvedModel) -> None:
    _show_weight_controls(dataset, model)
    fields = model.fields
    is_penalized = fields["estimator"].is_penalized
    show_select(
        "Cross-validation folds" if is_penalized else "Standard errors",
        _FOLD_LABELS if is_penalized else _ERROR_LABELS,
        _get_error_type(fields),
        _set_error_type,
        help="Ridge and lasso have no standard errors. Clusters stay whole in the folds that choose the penalty."
        if is_penalized
        else "Robust errors allow for heteroskedasticity (unequal variance), clustered ones for groups of rows, "
        "and Newey–West for autocorrelation.",
    )
    if fields["cluster"] is not None:
        _show_cluster_controls(dataset, fields)
    elif fields["errors"] == "HAC":
        show_decimal_input(
            "Lags",
            fields["lags"],
            lambda lags: update_model("Change the lags", lags=None if lags is None else round(lags)),
            low=0,
            is_optional=True,
            placeholder="Automatic",
            help="The largest lag (number of rows back) at which the errors may be autocorrelated.",
        )
    help_text = "Orders a series for the check of independence, Newey–West errors and cross-validation."
    show_time_select("Time column", help=help_text)


def describe_weighting(fields: ModelFields) -> list[str]:
    """Return a phrase for each of the weights, the errors and the time column that is not at its default."""
    phrases = [f"weights {fields['weights']}"] if fields["weights"] else []
    if fields["cluster"]:
        names = get_columns(fields["cluster"])
        is_penalized = fields["estimator"].is_penalized
        phrases.append(f"folds clustered by {names[0]}" if is_penalized else f"errors clustered by {join_items(names)}")
    elif fields["errors"] != "classical":
        phrases.append(f"{_ERROR_LABELS[fields['errors']].replace('Robust', 'robust')} errors")
    return [*phrases, f"rows ordered by {fields['time']}"] if fields["time"] else phrases


def _show_cluster_controls(dataset: Dataset, fields: ModelFields) -> None:
    first, second, *_ = (*get_columns(fields["cluster"]), UNCHOSEN)
    names = dataset.table.frame.columns.drop(fields["y"])
    show_select(
        "Cluster by",
        _list_columns(names, first),
        first,
        lambda name: _set_clusters(name or UNCHOSEN, second),
        placeholder="Choose a column",
    )
    if first != UNCHOSEN and not fields["estimator"].is_penalized:
        show_select(
            "Second cluster column",
            {UNCHOSEN: "None"} | _list_columns((name for name in names if name != first), second),
            second,
            lambda name: _set_clusters(first, name or UNCHOSEN),
            help="For errors that are correlated in two ways, such as within firms and within years.",
        )


def _set_clusters(first: str, second: str) -> None:
    is_one_way = UNCHOSEN in (first, second) or first == second
    update_model("Change the cluster column", cluster=first if is_one_way else (first, second))


def _show_weight_controls(dataset: Dataset, model: ResolvedModel) -> None:
    weights, numeric = model.fields["weights"], dataset.roles.numeric
    predictors_first = [*(name for name in model.predictors if name in numeric), *numeric]

    def set_weight_type(weight_type: str | int) -> None:
        if isinstance(weight_type, int):
            column = weights.column if isinstance(weights, lr.Inverse) else next(iter(predictors_first), None)
            _set_weights(lr.Inverse(column, weight_type) if column else None)
        else:
            _set_weights(UNCHOSEN if weight_type == "column" else None)

    show_select(
        "Weights",
        _WEIGHT_LABELS,
        weights.power if isinstance(weights, lr.Inverse) else "equal" if weights is None else "column",
        set_weight_type,
        help="Rows that scatter more should count less. 1/x² suits scatter in proportion to x.",
    )
    if isinstance(weights, lr.Inverse):
        columns = _list_columns(predictors_first, weights.column)
        show_select("Where x is", columns, weights.column, lambda name: _set_weights(lr.Inverse(name, weights.power)))
    elif weights is not None:
        show_select(
            "Column of weights",
            _list_columns((name for name in numeric if name != model.fields["y"]), weights),
            weights,
            lambda name: _set_weights(name or UNCHOSEN),
            placeholder="Choose a column",
        )


def _list_columns(names: Iterable[str], current: str) -> dict[str, str]:
    return {name: name for name in (*names, current) if name != UNCHOSEN}


def _get_error_type(fields: ModelFields) -> str:
    return str(fields["errors"]) if fields["cluster"] is None else "clustered"


def _set_error_type(error_type: str) -> None:
    errors, cluster = ("classical", UNCHOSEN) if error_type == "clustered" else (error_type, None)
    update_model("Change the standard errors", errors=errors, cluster=cluster, lags=None)


def _set_weights(weights: str | lr.Inverse | None) -> None:
    update_model("Change the weights", weights=weights)
