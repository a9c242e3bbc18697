"""The effect plot of each predictor, with its partial residuals, and the plane of two predictors."""

from itertools import batched

import streamlit as st

import linreg_core as lr
from linreg_core import charts
from linreg_core.api import Profiler, make_products_explicit, to_single_line
from linreg_core.charts.fit import has_plane
from linreg_core.report.overview import CaptionedChart, build_main_chart
from pages.components.state.derived import Analysis
from pages.components.views.common.selection import show_selection
from pages.components.widgets.chart import show_chart

MAX_DEFAULT_PLOTS, MAX_PLOTS = 4, 12


def show_effect_plots(analysis: Analysis) -> None:
    fit, dataset = make_products_explicit(analysis.fit), analysis.dataset
    names = fit.spec.predictors
    with st.container():  # present even when empty, so that the elements after it keep their positions
        if len(names) > MAX_DEFAULT_PLOTS:
            names = st.multiselect(
                "Predictors to plot",
                names,
                [name for name in analysis.compute_once(Profiler).ranked_inputs if name in names][:MAX_DEFAULT_PLOTS],
                format_func=to_single_line,
                max_selections=MAX_PLOTS,
            )
    for row in batched(names, 2, strict=False):
        for column, name in zip(st.columns(2, gap="medium"), row, strict=False):
            chart = analysis.compute_once(_build_effect_chart, dataset.truth, name)
            with column:
                show_chart(f"Effect of {name}", chart.figure, chart.hint, dataset)
    show_selection(analysis)
    if has_plane(fit):
        spec = fit.spec
        is_flat = fit.design_info.coefficient_names[int(spec.intercept) :] == spec.predictors and not spec.transform
        title = "Fitted plane" if is_flat else "Fitted surface"
        show_chart(title, analysis.cache.get_or_compute(charts.plane, lambda: charts.plane(fit)), "Drag to turn it.")


def _build_effect_chart(fit: lr.Fit, truth: lr.Synthetic | None, predictor: str) -> CaptionedChart:
    return build_main_chart(make_products_explicit(fit), truth, predictor, show_equation=False)
