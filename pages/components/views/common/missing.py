"""The two remedies that are offered when missing values cost a model many rows."""

import streamlit as st

from linreg_core.api import RowCosts, format_count, quote_items
from pages.components.state.actions import update_model
from pages.components.state.derived import Dataset
from pages.components.state.model import remove_predictors
from pages.components.state.session import get_session
from pages.components.widgets.markdown import escape_markdown

IMPUTATION_HELP_TEXT = (
    "Imputation: a missing number becomes the median, with a 0/1 term that marks it, and a missing category becomes "
    "a level of its own. The response is never filled in. It keeps the rows, but can bias coefficients."
)


def get_row_costs(dataset: Dataset) -> RowCosts:
    return dataset.cache.get_or_compute(RowCosts, lambda: RowCosts(dataset.table.frame, dataset.roles.missing_counts))


def set_missing_strategy(strategy: str) -> None:
    update_model("Fill in missing values" if strategy == "impute" else "Drop incomplete rows", missing=strategy)


def show_missing_offer() -> None:
    session = get_session()
    model = session.model
    loss = get_row_costs(session.current_dataset).measure_loss(model.fields)
    if loss is None or not loss.is_large:
        return
    sparse = loss.sparse_columns
    message = f"**Missing values leave {loss.complete_count:,} of {format_count(loss.row_count, 'row')}.**"
    can_leave_out = 0 < len(sparse) < len(model.predictors) and loss.count_without_sparse > loss.complete_count
    if can_leave_out:
        remainder = format_count(loss.count_without_sparse, "row")
        message += escape_markdown(f" Without {quote_items(sparse)}, the model has {remainder}.")
    with st.container(border=True, gap="xsmall", key="missing-offer"):
        st.markdown(f":orange[:material/info:] {message}")
        with st.container(horizontal=True):
            if can_leave_out:
                st.button(
                    f"Leave out the {len(sparse):,} sparse columns"
                    if len(sparse) > 1
                    else "Leave out the sparse column",
                    help=escape_markdown(f"Removes {quote_items(sparse, 40)} from the predictors."),
                    on_click=_remove_columns,
                    args=(sparse,),
                )
            st.button(
                "Fill in missing values", help=IMPUTATION_HELP_TEXT, on_click=set_missing_strategy, args=("impute",)
            )


def _remove_columns(columns: list[str]) -> None:
    update_model("Leave out the sparse columns", x=remove_predictors(get_session().model, columns))
