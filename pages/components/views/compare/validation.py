"""The compared models' errors on unseen rows."""

import streamlit as st

import linreg_core as lr
from linreg_core import charts
from linreg_core.api import MAX_FOLDS, MAX_SEED, Validation, quote_text
from linreg_core.report.comparison import build_validation_table, describe_best_model
from pages.components.state.actions import update_choices
from pages.components.state.analysis_state import Choices
from pages.components.state.derived import Analysis
from pages.components.state.session import get_session
from pages.components.views.common.notes import show_notes
from pages.components.widgets.chart import show_chart
from pages.components.widgets.inputs import show_integer_input, show_toggle
from pages.components.widgets.markdown import escape_markdown
from pages.components.widgets.table import show_table

# A larger comparison waits for a click.
MAX_AUTOMATIC_CELLS, MAX_AUTOMATIC_CELLS_WITH_RIVALS = 2_000_000, 200_000


def show_validation(analysis: Analysis, comparison: lr.Comparison) -> None:
    choices = get_session().choices
    st.header("Error on unseen rows", anchor=False)
    results = st.container()
    _show_controls(choices)
    arguments = choices.fold_count, choices.fold_seed, choices.has_rivals
    key = (comparison, *arguments)
    cell_count = sum(fit.row_count * fit.design_info.coefficient_count for fit in comparison.fits.values())
    is_automatic = cell_count <= (MAX_AUTOMATIC_CELLS_WITH_RIVALS if choices.has_rivals else MAX_AUTOMATIC_CELLS)
    with results:
        slot = st.empty()
        if not (is_automatic or key in analysis.cache or slot.button("Run the cross-validation", type="primary")):
            return
        try:
            validation = analysis.cache.get_or_compute(
                key,
                lambda: comparison.validate(*arguments, lambda fraction: slot.progress(fraction, "Fitting each fold")),
            )
        except lr.LinregError as error:
            slot.warning(escape_markdown(error), icon=":material/warning:")
            return
        slot.subheader(escape_markdown(describe_best_model(validation)), anchor=False)
        show_table(build_validation_table(validation), "Prediction errors")
        routine_notes = " ".join(str(note) for note in validation.notes if note.routine)
        response = quote_text(analysis.fit.spec.y)
        st.caption(escape_markdown(f"RMSE is the root mean squared error, in the units of {response}. {routine_notes}"))
        show_notes([note for note in validation.notes if not note.routine])
    _show_charts(validation)


def _show_controls(choices: Choices) -> None:
    label = "Change the cross-validation"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        show_integer_input(
            "Folds",
            choices.fold_count,
            lambda count: update_choices(label, fold_count=count),
            2,
            MAX_FOLDS,
            width=140,
            help="k-fold cross-validation: each of k parts of the rows is predicted from a fit to the others.",
        )
        show_integer_input(
            "Fold seed", choices.fold_seed, lambda seed: update_choices(label, fold_seed=seed), 0, MAX_SEED, width=140
        )
        show_toggle(
            "Add ridge and lasso",
            choices.has_rivals,
            lambda has_rivals: update_choices(label, has_rivals=has_rivals),
            help="Regularization: methods that shrink the coefficients. They are only scored.",
        )


def _show_charts(validation: Validation) -> None:
    hint = "The line is the RMSE of predicting the mean."
    show_chart("Error in each fold", charts.prediction_errors(validation), hint)
    hint = "The line is the penalty chosen on all the training rows."
    for column, (name, path) in zip(st.columns(2, gap="medium"), validation.paths.items(), strict=False):
        with column:
            show_chart(f"{name} path", charts.penalty_path(path), hint)
