"""A prediction at typed values."""

from datetime import datetime
from functools import partial
from typing import Any

import streamlit as st

import linreg_core as lr
from linreg_core.api import Profiler, count_required_digits, format_number
from linreg_core.report.predictions import build_prediction_metrics, encode_predictions_csv
from linreg_core.report.profiler import describe_prediction, format_mean_answer
from pages.components.server.downloads import show_download_button, uses_decimal_comma
from pages.components.state.actions import set_prediction_input
from pages.components.state.derived import Analysis
from pages.components.state.prediction_inputs import (
    create_new_row,
    find_weight_column,
    get_input_key,
    get_level_key,
    get_number_key,
    read_absorbed_levels,
    read_point,
)
from pages.components.state.session import get_session
from pages.components.widgets.inputs import bind_widget, show_decimal_input, show_select
from pages.components.widgets.markdown import escape_markdown
from pages.components.widgets.metrics import show_metrics

MAX_INPUTS = 60
_MEAN = ""  # the option of a yes/no predictor that is neither word


def show_prediction(analysis: Analysis, with_download: bool = False) -> None:
    fit, profiler, stored = analysis.fit, analysis.compute_once(Profiler), get_session().choices.prediction_inputs
    point = read_point(profiler, stored)
    with st.container(border=True):
        names = profiler.inputs
        if len(names) > MAX_INPUTS:
            changed = [name for name in names if point[name] != profiler.default_point[name]]
            placeholder = "The rest stay at typical values"
            others = [name for name in names if name not in changed]
            names = [*changed, *st.multiselect("Predictors to set", others, placeholder=placeholder)]
        with st.container(horizontal=True):
            for name in names:
                _show_input(profiler, name, point[name])
            show_weight_input(profiler)
            new_row = create_new_row(profiler, point, stored)
            for name, level in read_absorbed_levels(profiler, stored).items():
                _show_absorbed_input(name, level)
                if level:
                    new_row[name] = level
        try:
            new_row = fit.complete_new_rows(new_row)
        except lr.LinregError as error:
            st.warning(escape_markdown(error), icon=":material/warning:")
            return
        predictions = fit.predict(new_row)
        show_metrics(build_prediction_metrics(fit, predictions.iloc[0]))
        if note := describe_prediction(profiler, point, new_row, predictions.iloc[0]):
            st.warning(escape_markdown(note), icon=":material/warning:")
        if fit.spec.absorb and (notes := [str(note) for note in fit.list_prediction_notes(new_row) if note.routine]):
            st.caption(escape_markdown(" ".join(notes)))
        if with_download:
            for name, value in point.items():  # a yes/no column gets its word
                new_row[name] = profiler.decode_value(name, value)
            table = lr.Table(new_row)
            build_content = partial(encode_predictions_csv, fit, table, predictions, uses_decimal_comma())
            show_download_button("Download CSV", "prediction.csv", build_content, type="primary")


def show_weight_input(profiler: Profiler) -> None:
    """Show a field for the column of the weights, if a prediction interval needs one."""
    if name := find_weight_column(profiler):
        _show_number_input(name, "For its weight")


def _show_input(profiler: Profiler, name: str, value: float) -> None:
    fit, key = profiler.fit, get_input_key(profiler, name)
    label, decoded = escape_markdown(name), profiler.decode_value(name, value)
    if encoder := fit.design_info.categories.get(name):
        labels = {level: level for level in encoder.levels}
        show_select(label, labels, decoded, partial(set_prediction_input, key), name=key, width=200)
    elif answers := fit.design_info.answers.get(name):
        labels = {_MEAN: format_mean_answer(fit, name), **{word: word for word in answers}}
        word = decoded if decoded in answers else _MEAN
        show_select(label, labels, word, partial(set_prediction_input, key), name=key, width=200)
    elif profiler.is_date(name):
        has_time = profiler.get_date_step(name) < 1
        moment = decoded.floor("min").to_pydatetime() if has_time else decoded.date()
        show_input: Any = st.datetime_input if has_time else st.date_input
        binding = bind_widget(key, moment, lambda chosen: set_prediction_input(key, chosen and chosen.isoformat()))
        show_input(label, moment, datetime(1, 1, 1), datetime(9999, 1, 1), format="YYYY-MM-DD", width=200, **binding)
    else:
        typical, (low, high) = fit.typical_values[name], fit.ranges[name]
        _show_number_input(name, f"{format_number(typical, count_required_digits(typical, high - low, 4))} (mean)")


def _show_absorbed_input(name: str, level: str) -> None:
    """The level is typed, because an absorbed column can have too many for a list."""
    key = get_level_key(name)
    binding = bind_widget(key, level, lambda text: set_prediction_input(key, text.strip() or None))
    st.text_input(escape_markdown(name), level, placeholder="Average effect", autocomplete="off", width=200, **binding)


def _show_number_input(name: str, placeholder: str) -> None:
    key = get_number_key(name)
    stored = get_session().choices.prediction_inputs.get(key)
    value = None if stored is None else float(stored)
    on_change = partial(set_prediction_input, key)
    show_decimal_input(
        escape_markdown(name), value, on_change, is_optional=True, name=key, placeholder=placeholder, width=200
    )
