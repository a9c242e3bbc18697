"""The notes on how a model's data was prepared: computed columns, imputation, pooling and a search."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from linreg_core.data.answers import Answers
from linreg_core.data.series import to_dates
from linreg_core.design.model_data import ModelData
from linreg_core.formatting import format_date, quote_text
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note


def describe_preparation(data: ModelData) -> Iterator[Note]:
    spec = data.model_frame.spec
    if definitions := spec.select_definitions(spec.columns):
        yield create_note("computed", formulas=dict(definitions))
    yield from _describe_imputation(data)
    pools = {
        name: (category.levels[code], len(category.pooling.rare_names), category.row_counts[code])
        for name, category in data.design_info.categories.items()
        if (code := category.pooling.pooled_code) is not None and category.pooling.rare_names
    }
    if pools:
        yield create_note("pooled_levels", min_count=spec.min_level_count, pools=pools)
    if spec.search:
        yield create_note("feature_search", search=spec.search, candidate_count=spec.search.candidate_count)


def format_median(median: float, is_date: bool, answers: Answers | None) -> str:
    if is_date:
        return format_date(pd.Timestamp(to_dates(np.array([median]))[0]))
    if answers:
        return quote_text(answers[int(median)])
    return f"{median:.6g}" if abs(median) < 1e5 else f"{median:.14g}"


def _describe_imputation(data: ModelData) -> Iterator[Note]:
    info, date_columns = data.design_info, data.model_frame.date_columns
    if (imputer := info.imputer) is None:
        return
    medians = {
        name: format_median(imputer.get_median(name), name in date_columns, info.answers.get(name))
        for name in imputer.indicator_columns
    }
    counts, levels = {name: imputer.missing_counts[name] for name in medians}, {}
    for name, category in info.categories.items():
        if category.pooling.missing_count:
            counts[name], levels[name] = category.pooling.missing_count, category.levels[category.missing_code]
    if counts:
        yield create_note("imputed", medians=medians, levels=levels, counts=counts)
    if imputer.empty_columns:
        yield create_note("empty_predictor", names=imputer.empty_columns)
