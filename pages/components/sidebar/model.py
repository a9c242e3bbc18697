"""The controls for the model. Each shows what is in force, and a closed section costs nothing to draw."""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations

import streamlit as st

import linreg_core as lr
from linreg_core.api import MAX_DEGREE, MAX_SEED, TermLike, format_count, format_percent, get_columns, join_items
from pages.components.sidebar.column_picker import TRANSFORM_LABELS, show_column_picker
from pages.components.sidebar.estimator import describe_estimator, show_estimator_controls
from pages.components.sidebar.fixed_effects import describe_fixed_effects, show_fixed_effect_controls
from pages.components.sidebar.preparation import describe_preparation, show_preparation_controls
from pages.components.sidebar.weighting import describe_weighting, show_weighting_controls
from pages.components.state.actions import set_response, update_model
from pages.components.state.derived import Dataset
from pages.components.state.model import ResolvedModel
from pages.components.state.session import get_session
from pages.components.views.common.options import show_level_select
from pages.components.widgets.inputs import (
    bind_widget,
    show_decimal_input,
    show_integer_input,
    show_select,
    show_toggle,
)
from pages.components.widgets.markdown import escape_markdown

MAX_INTERACTING_PREDICTORS = 40


def show_model_controls() -> None:
    session = get_session()
    dataset, model = session.current_dataset, session.model
    _show_response_controls(dataset, model)
    show_column_picker(dataset, model)
    _show_focus_select(model)
    with st.container(gap="xsmall"):
        for note in model.notes:
            st.caption(f":orange[:material/info:] {escape_markdown(note)}")
        if options := _describe_folded_options(model):
            st.caption(escape_markdown(f"Also in force: {join_items(options, limit=12)}."))
    sections: dict[str, Callable[[Dataset, ResolvedModel], None]] = {
        "Interactions": _show_interaction_controls,
        "Missing values and rare levels": show_preparation_controls,
        "Curve, intercept and level": _show_curve_controls,
        "Fixed effects": show_fixed_effect_controls,
        "Weights and standard errors": show_weighting_controls,
        "Estimator": show_estimator_controls,
        "Hold out test rows": _show_holdout_controls,
    }
    with st.container(gap="xsmall"):
        for label, show_controls in sections.items():
            expander = st.expander(label, key=f"section {label}", on_change="rerun")
            if expander.open:
                with expander:
                    show_controls(dataset, model)


def _describe_folded_options(model: ResolvedModel) -> list[str]:
    fields = model.fields
    descriptions = {
        f"degree {fields['degree']}": fields["degree"] > 1,
        "no intercept": not fields["intercept"],
        f"{format_percent(fields['level'])} intervals": fields["level"] != lr.Spec.level,
        "a hold-out": fields["holdout"] is not None,
        format_count(len(fields["filters"]), "row filter"): bool(fields["filters"]),
    }
    others = [*describe_preparation(fields), *(text for text, is_in_force in descriptions.items() if is_in_force)]
    return [
        *map(str, model.further_terms),
        *describe_estimator(fields),
        *describe_fixed_effects(fields),
        *describe_weighting(fields),
        *others,
    ]


def _show_response_controls(dataset: Dataset, model: ResolvedModel) -> None:
    with st.container(horizontal=True, wrap=False, gap="xsmall"):
        show_select(
            "Response",
            {name: name for name in dataset.roles.responses},
            model.fields["y"],
            set_response,
            help="The column to explain or predict: y.",
        )
        show_select(
            "Taken as",
            TRANSFORM_LABELS,
            model.fields["transform"] or "",
            lambda transform: update_model("Change the response's transform", transform=transform or None),
            help="A log suits a response that changes by percentages. Plots and predictions stay on its own scale.",
            width=105,
        )


def _show_focus_select(model: ResolvedModel) -> None:
    with st.container():  # present even when empty, so that the elements after it keep their positions
        if len(model.predictors) > 1:
            show_select(
                "Predictor of interest",
                {"": "Automatic"} | {name: name for name in model.predictors},
                model.fields["focus"] or "",
                lambda name: update_model("Change the predictor of interest", focus=name or None),
                help="The finding, the checks' consequences and the simple slopes are about this one. "
                "Automatic takes the predictor with the largest share of R², but not a cluster or unit column.",
            )


def _show_interaction_controls(_: Dataset, model: ResolvedModel) -> None:
    chosen = model.further_terms
    chosen_column_sets = {frozenset(get_columns(term)) for term in chosen}
    pairs = combinations(model.predictors[:MAX_INTERACTING_PREDICTORS], 2)
    options = [*chosen, *(lr.interaction(*pair) for pair in pairs if frozenset(pair) not in chosen_column_sets)]
    st.multiselect(
        "Interactions",
        options,
        chosen,
        format_func=str,
        help="Lets one predictor's slope differ with the other.",
        placeholder="None" if options else "These need two predictors",
        select_all=False,
        wrap=True,
        **bind_widget("Interactions", chosen, _set_further_terms),
    )


def _set_further_terms(terms: list[TermLike]) -> None:
    update_model("Change the interactions", x=(*get_session().model.main_terms.values(), *terms))


def _show_curve_controls(_: Dataset, model: ResolvedModel) -> None:
    show_integer_input(
        "Polynomial degree",
        model.fields["degree"],
        lambda degree: update_model("Change the degree", degree=degree),
        1,
        MAX_DEGREE,
        help="1 is a straight line. 2 adds each predictor's square, and so on.",
    )
    show_toggle(
        "Fit an intercept",
        model.fields["intercept"],
        lambda intercept: update_model("Change the intercept", intercept=intercept),
        help="Turn this off only if the response must be zero where every predictor is.",
    )
    show_level_select("Confidence level", help="How often intervals made this way hold the true value.")


def _show_holdout_controls(dataset: Dataset, model: ResolvedModel) -> None:
    holdout, period_columns = model.fields["holdout"], [*dataset.roles.dates, *dataset.roles.numeric]
    defaults = {
        "None": None,
        "Random share": lr.RandomShare(0.2),
        "Last rows": lr.LastRows(max(1, len(dataset.table.frame) // 5)),
        "Latest periods": lr.Latest((period_columns or model.predictors or [model.fields["y"]])[0], 6),
    }
    index = [type(default) for default in defaults.values()].index(type(holdout))
    st.radio(
        "Test rows",
        list(defaults),
        index,
        help="Test rows take no part in the fit, so they show how well it predicts rows it has not seen.",
        **bind_widget("Test rows", list(defaults)[index], lambda label: _set_holdout(defaults[label])),
    )
    if isinstance(holdout, lr.RandomShare) and model.fields["cluster"]:
        help_text = "With rows of one cluster on both sides, the test error is too low for new clusters."
        show_toggle("Split clusters", holdout.by_row, lambda value: _change_holdout(by_row=value), help=help_text)
    elif isinstance(holdout, lr.LastRows) and model.fields["time"]:
        show_toggle("Ignore the time column", holdout.by_row, lambda value: _change_holdout(by_row=value))
    if isinstance(holdout, lr.RandomShare):
        show_decimal_input("Test share", holdout.share, lambda share: _change_holdout(share=share), 0.01, 0.99)
        show_integer_input("Split seed", holdout.seed, lambda seed: _change_holdout(seed=seed), 0, MAX_SEED)
    elif isinstance(holdout, lr.LastRows):
        show_integer_input("Rows to hold out", holdout.k, lambda count: _change_holdout(k=count), 1)
    elif isinstance(holdout, lr.Latest):
        columns = {name: name for name in (*period_columns, holdout.column)}
        show_select("Periods are in", columns, holdout.column, lambda name: _change_holdout(column=name))
        help_text = "The rows with this many of its latest values, in whatever order the file has them."
        show_integer_input("Periods to hold out", holdout.k, lambda count: _change_holdout(k=count), 1, help=help_text)


def _set_holdout(holdout: object) -> None:
    update_model("Change the hold-out", holdout=holdout)


def _change_holdout(**changes: object) -> None:
    holdout = get_session().model.fields["holdout"]
    if all(hasattr(holdout, name) for name in changes):  # its type can have changed in the same run
        _set_holdout(replace(holdout, **changes))
