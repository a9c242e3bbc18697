"""Which groups differ: a factor's adjusted means, and the comparisons of its levels."""

import streamlit as st
from msgspec.structs import replace

import linreg_core as lr
from linreg_core.api import ADJUSTMENT_LABELS, find_factors, find_focus, format_percent, list_levels, resolve_adjustment
from linreg_core.charts.marginal import MAX_MEAN_GROUPS
from pages.components.state.derived import Analysis
from pages.components.state.effects import list_requests, set_request
from pages.components.views.common.effect_results import include_in_report, show_effect, show_inference_notice
from pages.components.widgets.inputs import show_select


def show_means(analysis: Analysis) -> None:
    if show_inference_notice(analysis):
        return
    fit = analysis.fit
    if not (factors := find_factors(fit)):
        st.info("Adjusted means compare groups. Add a category or a yes/no column to the model in the sidebar.")
        return
    request = _resolve_request(fit)
    include_in_report(request)
    others = [name for name in fit.spec.predictors if name != request.predictor]
    levels = list_levels(fit, request.predictor)

    def set_options(**changes: str | None) -> None:
        set_request("Change the adjusted means", replace(request, **changes))

    with st.container(horizontal=True):
        show_select("Means of", {name: name for name in factors}, request.predictor, _select_predictor, width=200)
        if others:
            labels = {"": "All rows"} | {name: name for name in others}
            show_select("Within", labels, request.by or "", lambda name: set_options(by=name or None), width=200)
        if len(levels) > 1:
            show_select(
                "Compare",
                {-1: "All pairs"} | {index: f"Each with {level}" for index, level in enumerate(levels)},
                -1 if request.control is None else levels.index(request.control),
                lambda index: set_options(control=None if index < 0 else levels[index], adjust=None),
                name=f"Compare {hash(tuple(levels))}",
                width=200,
            )
        if len(levels) > 2:
            show_select(
                "Adjustment",
                ADJUSTMENT_LABELS,
                resolve_adjustment(request.adjust, request.control),
                lambda adjust: set_options(adjust=adjust),
                help="Of many comparisons, some are significant by chance. Tukey's and Holm's methods allow for that.",
                width=160,
            )
    hint = (
        f"With {format_percent(fit.spec.level)} confidence intervals. Their overlap is not a test: see the comparisons."
    )
    if len(factors.get(request.by or "", ())) > MAX_MEAN_GROUPS:
        hint += f" These are the first {MAX_MEAN_GROUPS} groups."
    show_effect(analysis, request, "Adjusted means", hint)


def _resolve_request(fit: lr.Fit) -> lr.MarginalMeans:
    """Return the last request for a factor of `fit`, less any choice that no longer applies, or else a default."""
    factors = find_factors(fit)
    requests = [request for request in list_requests(lr.MarginalMeans) if request.predictor in factors]
    if not requests:
        focus = find_focus(fit)
        return lr.MarginalMeans(focus if focus is not None and focus in factors else next(iter(factors)))
    request = requests[-1]
    return replace(
        request,
        by=request.by if request.by in fit.spec.predictors else None,
        control=request.control if request.control in list_levels(fit, request.predictor) else None,
        adjust=request.adjust if request.adjust in ADJUSTMENT_LABELS else None,
    )


def _select_predictor(name: str) -> None:
    earlier = [request for request in list_requests(lr.MarginalMeans) if request.predictor == name]
    set_request("Change the adjusted means", earlier[-1] if earlier else lr.MarginalMeans(name))
