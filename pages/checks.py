"""Can I trust this fit, and what do I do if not?"""

import streamlit as st

from pages.components.views.checks.card import show_applied_fix, show_card_summary, show_checks
from pages.components.views.checks.penalized import show_penalized_checks
from pages.components.views.checks.robustness import show_robustness
from pages.components.views.common.header import require_analysis
from pages.components.views.common.notes import show_analysis_notes
from pages.components.views.common.selection import show_selection

analysis = require_analysis()
if analysis.fit.is_penalized:
    show_penalized_checks(analysis)
    st.stop()

show_card_summary(analysis.card)
show_applied_fix(analysis)
show_analysis_notes(analysis, is_folded=True)
show_selection(analysis)
show_checks(analysis)
show_robustness()
