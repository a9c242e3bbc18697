"""The Data screen's editor of computed columns."""

import math

import streamlit as st

import linreg_core as lr
from linreg_core.api import (
    Definition,
    FormulaError,
    FormulaPreview,
    Reliability,
    format_count,
    format_number,
    format_reference,
    get_row_numbers,
    join_items,
    preview_formula,
    quote_items,
    quote_text,
)
from pages.components.state.actions import update_model
from pages.components.state.derived import Dataset
from pages.components.state.model import check_removable, get_definitions, replace_definition
from pages.components.state.session import get_session
from pages.components.widgets.markdown import escape_markdown
from pages.components.widgets.table import show_frame

_DRAFT = "computed draft"  # in `Session.widget_versions`; a new version resets the fields
_EDITED_NAME = "computed edited name"  # in `st.session_state`
_PREVIEW_DIGITS = 6
_REFERENCE = """
| To get | Write |
|---|---|
| Arithmetic | `[price] / [area]`, `([age] - 40)^2`. A power comes before a sign, so `-2^2` is −4 |
| A transformation | `log([price])` is the natural log. Also `log10 log2 log1p exp sqrt abs floor mod min max` |
| A condition, as 1 or 0 | `[age] >= 65 and not [region] = "North"`, `is_missing([income])` |
| One of two values | `if([profit] > 0, "gain", "loss")`, `if([age] > 120, missing, [age])` |
| A scale score, with Cronbach's α | `mean(7 - [A1], [A2], [A3])`, or `sum`. A row needs every item |
| A score from 2 or more items | `mean([A1], [A2], [A3], min_count=2)` |
| New codes | `recode([sex], 1, "male", 2, "female")`. One more value at the end is for all others |
| Groups | `bin([age], 18, 65)`, or with labels `bin([age], "child", 18, "adult")` |
| A part of a date | `month([date])`. Also `year quarter weekday day hour` |
| Days between dates | `[end] - [start]`, `[date] - "2024-01-31"` |

Each row is computed on its own. A missing input, the log of 0 or a division by 0 gives a missing value.
"""


def show_computed_columns() -> None:
    expander = st.expander("Computed columns", key="computed columns", icon=":material/function:", on_change="rerun")
    if not expander.open:
        return
    session = get_session()
    definitions = get_definitions(session.choices, session.current_dataset)
    with expander:
        with st.container(gap="xsmall"):  # present even when empty, so that the fields keep their positions
            for index, definition in enumerate(definitions):
                _show_definition(definition, index, definitions)
        _show_editor(definitions)
        with st.expander("How to write a formula", type="compact"):
            st.markdown(_REFERENCE)


def _show_definition(definition: Definition, index: int, definitions: tuple[Definition, ...]) -> None:
    session, (name, formula) = get_session(), definition
    label = escape_markdown(name)
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.markdown(f"**{escape_markdown(name.strip())}** = {escape_markdown(formula)}", width="stretch")
        st.button(
            f"Edit {label}",
            key=f"edit computed {index}",
            icon=":material/edit:",
            type="tertiary",
            on_click=_start_draft,
            args=(name,),
        )
        is_removed = st.button(
            f"Delete {label}", key=f"delete computed {index}", icon=":material/delete:", type="tertiary"
        )
    if reason := session.current_dataset.suspended.get(name):
        st.caption(f":orange[:material/info:] {escape_markdown(f'It is suspended for this data. {reason}')}")
    if not is_removed:
        return
    try:
        check_removable(name, session.choices, session.current_dataset)
    except lr.LinregError as error:
        _show_error(error)
    else:
        update_model(f"Delete {name}", computed=tuple(other for other in definitions if other != definition))
        st.rerun()


def _show_editor(definitions: tuple[Definition, ...]) -> None:
    session = get_session()
    dataset, formulas = session.current_dataset, dict(definitions)
    edited_name = name if (name := st.session_state.get(_EDITED_NAME)) in formulas else None
    key = f"{_DRAFT} {session.widget_versions[_DRAFT]} {edited_name}"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name", edited_name or "", key=f"{key} name", autocomplete="off", width=220).strip()
        formula = st.text_input(
            "Formula",
            formulas[edited_name] if edited_name else "",
            key=f"{key} formula",
            placeholder=_suggest_formula(dataset),
            autocomplete="off",
            live=True,
        )
        is_submitted = st.button("Save column" if edited_name else "Add column", type="primary")
        if edited_name:
            st.button("Cancel", on_click=_start_draft)
    with st.container(gap="xsmall"):
        if not (formula.strip() or is_submitted):
            st.caption("Write each column as its name in square brackets. A preview appears as you type.")
            return
        try:
            preview = dataset.cache.get_or_compute(
                (preview_formula, formula), lambda: preview_formula(dataset.table.frame, formula)
            )
            if is_submitted:
                changed = replace_definition(edited_name, (name, formula.strip()), session.choices, dataset)
                update_model(f"{'Edit' if edited_name else 'Add'} {name}", computed=changed)
                _start_draft()
                st.rerun()
        except lr.LinregError as error:
            _show_error(error)
        else:
            _show_preview(preview, dataset)


def _start_draft(edited_name: str | None = None) -> None:
    """Fill the fields with the definition of `edited_name`, or empty them."""
    st.session_state[_EDITED_NAME] = edited_name
    get_session().widget_versions[_DRAFT] += 1


def _suggest_formula(dataset: Dataset) -> str:
    names = [name for name in dataset.roles.numeric if name not in dataset.roles.identifiers]
    return f"Such as {' / '.join(map(format_reference, names[:2] if len(names) > 1 else ['price', 'area']))}"


def _show_error(error: lr.LinregError) -> None:
    if not isinstance(error, FormulaError):
        st.warning(escape_markdown(error), icon=":material/warning:")
        return
    st.code(error.format_pointer(), language=None)
    st.warning(escape_markdown(f"At character {error.position}: {error.reason}"), icon=":material/warning:")


def _show_preview(preview: FormulaPreview, dataset: Dataset) -> None:
    frame, profile = dataset.table.frame, preview.profile
    row_numbers = get_row_numbers(frame.iloc[: len(preview.first_rows)])
    show_frame(preview.first_rows, "Preview of the formula", _PREVIEW_DIGITS, row_numbers)
    summary = (
        f"Result: {profile.range_text}. Missing in {profile.missing_count:,} of {format_count(len(frame), 'row')}."
    )
    if preview.undefined_count:
        summary += (
            f" In {preview.undefined_count:,} of those every input is present, and the formula gives no value,"
            " as for the log of 0, a division by 0 or a value that recode does not list."
        )
    st.markdown(escape_markdown(summary))
    for unmatched in preview.unmatched_texts:
        values = quote_items(unmatched.levels, limit=8) if unmatched.levels else "none"
        _show_hint(f"No row of {unmatched.source} is {quote_text(unmatched.text)}. Its values: {values}.")
    if preview.reliability:
        _show_reliability(preview.reliability)


def _show_reliability(reliability: Reliability) -> None:
    rows = format_count(reliability.row_count, "row")
    if math.isnan(reliability.alpha):
        st.markdown(f"Cronbach's α is undefined on the {rows} with every item: too few, or their total is constant.")
    else:
        st.markdown(
            f"Cronbach's α = {reliability.alpha:.3f}, from the {rows} with all {len(reliability.items)} items.",
            help="The internal consistency of items that are meant to measure one thing. "
            "About 0.7 or more is commonly accepted. It rises with the number of items, and does not show that "
            "they measure only one thing.",
        )
    if negative_items := reliability.negative_items:
        items = [f"{item.formula} (r = {format_number(item.rest_correlation, 2)})" for item in negative_items]
        verb, subject = ("correlates", "it") if len(items) == 1 else ("correlate", "the first")
        _show_hint(
            f"{join_items(items)} {verb} negatively with the sum of the other items. If {subject} is worded in "
            f"reverse, replace it by the scale's minimum plus maximum, minus the item. By the values in this data, "
            f"that is {negative_items[0].reversed_formula}."
        )


def _show_hint(sentence: str) -> None:
    st.info(escape_markdown(sentence), icon=":material/lightbulb:")
