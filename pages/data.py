"""The Data screen: how the file was read, a summary of each column, computed columns, filters and correlations."""

import streamlit as st

from pages.components.state.actions import dismiss_failure
from pages.components.state.derived import LruCache
from pages.components.state.session import get_session
from pages.components.views.common.exclusions import show_exclusions
from pages.components.views.common.header import show_header
from pages.components.views.data.columns import show_columns
from pages.components.views.data.computed import show_computed_columns
from pages.components.views.data.filters import show_exclusion_form, show_filters
from pages.components.views.data.receipt import show_receipt
from pages.components.views.data.relationships import show_relationships
from pages.components.widgets.markdown import escape_markdown

session = get_session()

if failure := session.failure:
    show_header(failure.file.name)
    st.error(escape_markdown(f"This file is not in use. {failure.message}"), icon=":material/error:")
    st.button("Go back to the earlier data", on_click=dismiss_failure, icon=":material/arrow_back:")
    show_receipt(failure.file, failure.receipt, failure.table)
    if failure.table:
        show_columns(failure.table, failure.file, LruCache())
else:
    dataset = session.current_dataset
    with st.container(gap="xsmall"):
        show_header(dataset.name, dataset.caption, has_pin_button=True)
    show_exclusions()
    show_receipt(dataset.file, dataset.table.receipt, dataset.as_read.table)
    show_columns(dataset.as_read.table, dataset.file, dataset.as_read.cache)
    show_computed_columns()
    has_rows = show_filters(dataset)
    show_exclusion_form()
    if has_rows:
        show_relationships(dataset, session.model)
