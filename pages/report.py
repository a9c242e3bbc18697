"""What do I hand in?"""

import streamlit as st

from pages.components.views.common.header import require_analysis
from pages.components.views.report.report import (
    build_report,
    show_downloads,
    show_preview,
    show_report_options,
    show_saving,
    show_script,
)

analysis = require_analysis()

downloads = st.container()
show_report_options(analysis)
report = build_report(analysis)
with downloads:
    show_downloads(report)
views = {
    "Preview": show_preview,
    "Save and rerun": show_saving,
    "Show as Python": show_script,
}
for tab, show in zip(st.tabs(list(views), key="report view", on_change="rerun"), views.values(), strict=True):
    if tab.open:
        with tab:
            show(report)
