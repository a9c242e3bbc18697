"""How a predictor's slope varies: its average, its simple slopes, and the Johnson–Neyman plot."""

from functools import partial

import streamlit as st

import linreg_core as lr
from linreg_core.api import find_focus, list_slope_moderators
from pages.components.state.derived import Analysis
from pages.components.state.effects import list_requests, set_request
from pages.components.views.common.effect_results import include_in_report, show_effect, show_inference_notice
from pages.components.widgets.inputs import show_select

_UNDO_LABEL = "Change the slopes"


def show_slopes(analysis: Analysis) -> None:
    if show_inference_notice(analysis):
        return
    fit = analysis.fit
    moderators = analysis.compute_once(_find_moderators)
    if not moderators:
        st.info(
            "Each predictor of this model has one slope, which is its coefficient. Add an interaction or a curve in "
            "the sidebar to see how a slope varies."
        )
        return
    request = _resolve_request(fit, moderators)
    include_in_report(request)
    predictor, by = request.predictor, request.by
    with st.container(horizontal=True, vertical_alignment="bottom"):
        show_select(
            "Effect of",
            {name: name for name in moderators},
            predictor,
            lambda name: set_request(_UNDO_LABEL, lr.Slopes(name, moderators[name][0])),
            width=220,
        )
        show_select(
            "Across",
            {"": "All rows, on average"} | {name: name for name in moderators[predictor]},
            by or "",
            lambda name: set_request(_UNDO_LABEL, lr.Slopes(predictor, name or None)),
            help="The moderator: a predictor on which the slope depends. A curve's slope depends on its own value.",
            width=220,
        )
        if by is not None and by != predictor:
            swap = partial(set_request, _UNDO_LABEL, lr.Slopes(by, predictor))
            st.button("Swap", icon=":material/swap_horiz:", on_click=swap)
    show_effect(analysis, request, "Johnson–Neyman plot", "The effect is significant where its band excludes 0.")


def _find_moderators(fit: lr.Fit) -> dict[str, list[str]]:
    """Return the moderators of each predictor that has any."""
    return {name: names for name in fit.spec.predictors if (names := list_slope_moderators(fit, name))}


def _resolve_request(fit: lr.Fit, moderators: dict[str, list[str]]) -> lr.Slopes:
    """Return the last request for a predictor in `moderators`, with a moderator that it has, or else a default."""
    if requests := [request for request in list_requests(lr.Slopes) if request.predictor in moderators]:
        predictor = requests[-1].predictor
        if requests[-1].by in (None, *moderators[predictor]):
            return requests[-1]
    else:
        focus = find_focus(fit)
        predictor = focus if focus is not None and focus in moderators else next(iter(moderators))
    return lr.Slopes(predictor, moderators[predictor][0])
