"""The Predict screen: predictions for typed values or a file of new rows, and inverse prediction."""

import streamlit as st

from linreg_core.report.equation import format_equation
from pages.components.views.common.header import require_analysis
from pages.components.views.common.notes import show_analysis_notes
from pages.components.views.common.prediction import show_prediction
from pages.components.views.common.verdicts import show_verdict
from pages.components.views.predict.calibration import show_calibration
from pages.components.views.predict.holdout import show_refit_offer
from pages.components.views.predict.new_rows import show_new_rows

analysis = require_analysis()

st.code(analysis.compute_once(format_equation), language=None, wrap_lines=True)
show_verdict(analysis.card)
show_refit_offer(analysis.fit)
show_analysis_notes(analysis, is_folded=True)
values_tab, file_tab, calibration_tab = st.tabs(
    ["Type values", "Upload new rows", "From a reading back to x"], key="prediction mode", on_change="rerun"
)
if values_tab.open:
    with values_tab:
        show_prediction(analysis, with_download=True)
if file_tab.open:
    with file_tab:
        show_new_rows(analysis)
if calibration_tab.open:
    with calibration_tab:
        show_calibration(analysis)
