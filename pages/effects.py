"""How does the response change with this predictor, and which groups differ?"""

import streamlit as st

from pages.components.views.common.header import require_analysis
from pages.components.views.effects.anova import show_anova
from pages.components.views.effects.hypothesis import show_hypothesis
from pages.components.views.effects.means import show_means
from pages.components.views.effects.plots import show_effect_plots
from pages.components.views.effects.profiler import show_profiler
from pages.components.views.effects.slopes import show_slopes

VIEWS = {
    "Profiler": show_profiler,
    "Effect plots": show_effect_plots,
    "Adjusted means": show_means,
    "Slopes": show_slopes,
    "Hypothesis": show_hypothesis,
    "ANOVA": show_anova,
}

analysis = require_analysis()

for tab, show_view in zip(st.tabs(list(VIEWS), key="effects tab", on_change="rerun"), VIEWS.values(), strict=True):
    if tab.open:
        with tab:
            show_view(analysis)
