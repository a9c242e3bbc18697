"""Each requested effect as titled tables with their notes. The screen, the command and every format render these."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import msgspec
import pandas as pd

from linreg_core.errors import ModelError
from linreg_core.formatting import format_number, format_percent, join_items, to_single_line
from linreg_core.notes.note import Note
from linreg_core.notes.rendering import create_note
from linreg_core.postestimation.anova import ANOVA_TYPE_LABELS, SUMMARY_ROWS, compute_anova
from linreg_core.postestimation.effects import format_predictor_value, resolve_predictor_name
from linreg_core.postestimation.hypothesis import format_combination, run_wald_test
from linreg_core.postestimation.marginal_slopes import (
    JohnsonNeyman,
    compute_johnson_neyman,
    compute_slopes,
    has_johnson_neyman,
)
from linreg_core.postestimation.means import ComparisonLimitError, compare_levels, compute_marginal_means
from linreg_core.postestimation.reference_grid import find_factors
from linreg_core.postestimation.requests import Anova, Effect, Hypothesis, MarginalMeans, Slopes
from linreg_core.report import glossary
from linreg_core.report.apa import format_apa_p_value
from linreg_core.report.blocks import ChartBlock, Italic
from linreg_core.report.result_table import CellKind, Column, ResultTable, make_interval_columns
from linreg_core.report.tables import PRECISE_DIGITS
from linreg_core.results.fit import Fit
lazy from linreg_core.charts import marginal

MAX_SHOWN_ROWS = 500  # of a table of comparisons, everywhere but in JSON and its own CSV

_STD_ERROR = Column("std_error", "Std. error", Italic("SE"), help_text=glossary.STD_ERROR)
_T_STATISTIC = Column("statistic", "t", Italic("t"), CellKind.STATISTIC, glossary.T_STATISTIC)
_P_VALUE = Column("p_value", "p-value", Italic("p"), CellKind.P_VALUE, glossary.P_VALUE)

_MEAN_HELP = "Estimated marginal mean: the prediction for this level, with the other predictors made equal."
_SLOPE_HELP = "The change in the response for one unit of the predictor, or from its reference level."
_ETA_HELP = "Partial eta squared: the term's sum of squares, over that plus the residual sum of squares."
_MEAN_SQUARE_HELP = "Mean square: the sum of squares over its degrees of freedom."


@dataclass(frozen=True, eq=False)
class EffectTable:
    """`frame` is the whole result, which JSON has under `key`. `table` has the rows that are shown."""

    key: str
    title: str
    frame: pd.DataFrame
    table: ResultTable
    notes: Sequence[Note]


@dataclass(frozen=True, eq=False)
class EffectResult:
    """`summary` is a sentence as runs of text, or empty. `figures` has further entries for JSON."""

    request: Effect
    tables: Sequence[EffectTable]
    summary: Sequence[str] = ()
    chart: ChartBlock | None = None
    figures: Mapping[str, Any] | None = None

    def to_json(self) -> dict[str, Any]:
        notes = dict.fromkeys(str(note) for item in self.tables for note in item.notes if note.kind != "rows_truncated")
        tables = {item.key: item.frame.to_dict("records") for item in self.tables}
        return {**msgspec.to_builtins(self.request), **(self.figures or {}), **tables, "notes": list(notes)}


def build_effect_result(fit: Fit, request: Effect) -> EffectResult:
    """Raises ModelError if `request` does not suit `fit`."""
    match request:
        case MarginalMeans():
            return _build_means_result(fit, request)
        case Slopes():
            return _build_slopes_result(fit, request)
        case Hypothesis():
            return _build_hypothesis_result(fit, request)
        case Anova():
            return _build_anova_result(fit, request)


def try_effect_result(fit: Fit, request: Effect) -> EffectResult | Note:
    """Return the result, or the note on why `request` does not suit `fit`."""
    try:
        return build_effect_result(fit, request)
    except ModelError as error:
        return create_note("effect_omitted", title=describe_request(request), reason=str(error))


def describe_request(request: Effect) -> str:
    """Return a short title that needs no fit."""
    match request:
        case MarginalMeans(predictor, by):
            title = f"Adjusted means by {predictor}" + (f" within {by}" if by else "")
        case Slopes(predictor, by):
            title = f"Slopes of {predictor}" + (f" across {by}" if by else "")
        case Hypothesis(restrictions, values):
            pairs = zip(restrictions, values, strict=True)
            title = f"Test of {join_items([f'{format_combination(row)} = {value:.12g}' for row, value in pairs])}"
        case Anova(ss_type):
            title = f"ANOVA, type {ANOVA_TYPE_LABELS.get(ss_type, ss_type)}"
    return to_single_line(title)


def _build_means_result(fit: Fit, request: MarginalMeans) -> EffectResult:
    means = compute_marginal_means(fit, request.predictor, request.by)
    predictor = resolve_predictor_name(fit, request.predictor)
    by = None if request.by is None else resolve_predictor_name(fit, request.by)
    request = msgspec.structs.replace(request, predictor=predictor, by=by)
    within, by_columns = ("", []) if by is None else (f" within {by}", [_make_text_column("by", by)])
    estimate = _make_estimate_column("Geometric mean" if fit.spec.transform == "log" else "Adjusted mean", _MEAN_HELP)
    columns = [*by_columns, _make_text_column("level", predictor), estimate, _STD_ERROR, *_make_interval_columns(fit)]
    tables = [_make_table(fit, "means", f"Adjusted means of {fit.spec.y} by {predictor}{within}", means, columns)]
    try:
        if len(find_factors(fit)[predictor]) > 1:
            comparisons = compare_levels(fit, predictor, request.adjust, by=by, control=request.control)
            label, help_text = "Difference", "The first level's adjusted mean minus the second's."
            if fit.spec.transform == "log":
                label, help_text = "Ratio", "The first level's geometric mean over the second's."
            columns = [
                *by_columns,
                _make_text_column("contrast", "Contrast"),
                *_make_test_columns(fit, label, help_text),
            ]
            kind = "Pairwise comparisons" if request.control is None else "Comparisons with the control level"
            tables.append(_make_table(fit, "comparisons", f"{kind} of {predictor}{within}", comparisons, columns))
    except ComparisonLimitError as error:
        tables[0] = replace(tables[0], notes=[*tables[0].notes, create_note("comparisons_omitted", reason=str(error))])
    chart = ChartBlock(describe_request(request), lambda: marginal.marginal_means(fit, predictor, by))
    return EffectResult(request, tables, chart=chart)


def _build_slopes_result(fit: Fit, request: Slopes) -> EffectResult:
    average = compute_slopes(fit, request.predictor, at=request.at if request.by is None else None)
    predictor = resolve_predictor_name(fit, request.predictor)
    by = None if request.by is None else resolve_predictor_name(fit, request.by)
    request = msgspec.structs.replace(request, predictor=predictor, by=by)
    is_factor = predictor in find_factors(fit)
    term, tests = (
        _make_text_column("term", "Term"),
        _make_test_columns(fit, "Difference" if is_factor else "Slope", _SLOPE_HELP),
    )
    noun = "effect" if is_factor else "slope"
    tables = [_make_table(fit, "average_slopes", f"Average {noun} of {predictor}", average, [term, *tests])]
    if by is None:
        return EffectResult(request, tables)
    slopes, columns = (
        compute_slopes(fit, predictor, by, request.at),
        [term, _make_text_column("at", f"At {by}"), *tests],
    )
    tables.append(_make_table(fit, "simple_slopes", f"Simple {noun}s of {predictor} across {by}", slopes, columns))
    if not has_johnson_neyman(fit, predictor, by):
        return EffectResult(request, tables)
    result = compute_johnson_neyman(fit, predictor, by)
    chart = ChartBlock(f"Johnson–Neyman plot of {predictor} across {by}", lambda: marginal.johnson_neyman(fit, result))
    tables.append(_build_regions_table(fit, result))
    return EffectResult(request, tables, _describe_regions(fit, result, noun), chart, {"bounds": list(result.bounds)})


def _build_regions_table(fit: Fit, result: JohnsonNeyman) -> EffectTable:
    low, high = fit.ranges[result.moderator]
    ends = [
        Column(key, label, label, CellKind.ESTIMATE, resolution=(high - low) / 100)
        for key, label in (("start", f"From {to_single_line(result.moderator)}"), ("end", "To"))
    ]
    derived: dict[str, Sequence[Any]] = {"share": [f"{share:.1%}" for share in result.regions["row_share"]]}
    if result.moderator in fit.date_columns:
        format_value: Callable[[float], str] = partial(format_predictor_value, fit, result.moderator)
        derived |= {column.key: list(map(format_value, result.regions[column.key])) for column in ends}
        ends = [replace(column, kind=CellKind.TEXT) for column in ends]
    columns = [
        _make_text_column("term", "Term"),
        *ends,
        _make_text_column("sign", "Effect"),
        replace(_make_text_column("share", "Share of rows"), sort_key="row_share"),
    ]
    table = ResultTable(result.regions.to_dict("records"), columns, derived)
    title = to_single_line(f"Johnson–Neyman regions of {result.moderator}")
    return EffectTable("regions", title, result.regions, table, result.notes)


def _describe_regions(fit: Fit, result: JohnsonNeyman, noun: str) -> list[str]:
    """Return a sentence on a single slope's regions. Several slopes are left to the table."""
    regions, moderator = result.regions, result.moderator
    if regions["term"].nunique() > 1 or (regions["sign"] == "undefined").any():
        return []
    phrases = [
        f"{sign} from {format_predictor_value(fit, moderator, start)} to {format_predictor_value(fit, moderator, end)}"
        for start, end, sign in regions[["start", "end", "sign"]].to_numpy()
    ]
    sentence = (
        f"Across the observed values of {moderator}, at the {format_percent(1 - fit.spec.level)} significance level, "
        f"the {noun} of {regions['term'][0]} is {join_items(phrases, limit=9)}."
    )
    return [to_single_line(sentence)]


def _build_hypothesis_result(fit: Fit, request: Hypothesis) -> EffectResult:
    test = run_wald_test(fit, request.restrictions, request.values)
    columns = [
        _make_text_column("combination", "Combination"),
        Column("value", "Hypothesis", "Hypothesis", CellKind.INPUT, "The value that is tested.", digits=12),
        *_make_test_columns(fit, "Estimate", "The combination of the fitted coefficients."),
    ]
    columns[4] = replace(_T_STATISTIC, help_text="The estimate minus the hypothesis, over the standard error.")
    table = _make_table(fit, "combinations", "Wald test", test.table, columns, test.notes)
    pairs = zip(test.table["combination"], test.table["value"], strict=True)
    subject = to_single_line(f"The hypothesis that {join_items([f'{name} = {value:.12g}' for name, value in pairs])}")
    summary = [f"{subject} cannot be tested."]
    if not math.isnan(test.p_value):
        verdict = "rejected" if test.p_value < 1 - fit.spec.level else "not rejected"
        summary = [
            f"{subject} is {verdict} at the {format_percent(1 - fit.spec.level)} level, ",
            Italic("F"),
            f"({test.df}, {test.df_tests}) = {format_number(test.statistic, 3)}, ",
            Italic("p"),
            f" {format_apa_p_value(test.p_value).format_with_relation()}.",
        ]
    figures = {name: getattr(test, name) for name in ("statistic", "df", "df_tests", "p_value")}
    return EffectResult(request, [table], summary, figures=figures)


def _build_anova_result(fit: Fit, request: Anova) -> EffectResult:
    anova = compute_anova(fit, request.ss_type)
    columns = [
        _make_text_column("term", "Source"),
        Column("df", "df", Italic("df"), CellKind.COUNT, glossary.DEGREES_OF_FREEDOM),
        Column("sum_sq", "Sum of squares", Italic("SS"), help_text=glossary.SUM_OF_SQUARES, digits=PRECISE_DIGITS),
        Column("mean_sq", "Mean square", Italic("MS"), help_text=_MEAN_SQUARE_HELP, digits=PRECISE_DIGITS),
        Column("statistic", "F", Italic("F"), CellKind.STATISTIC, glossary.F_STATISTIC),
        _P_VALUE,
        Column("partial_eta_sq", "Partial η²", "Partial η²", CellKind.PROPORTION, _ETA_HELP),
    ]
    result = _make_table(fit, "anova", describe_request(request), anova, columns)
    *records, residual, total = result.table.records
    blanks = dict.fromkeys(["statistic", "p_value", "partial_eta_sq"])
    records += [{**residual, **blanks}, {**total, **blanks, "mean_sq": None}]
    table = replace(result.table, records=records, footer_row_count=len(SUMMARY_ROWS))
    return EffectResult(request, [replace(result, table=table)])


def _make_table(
    fit: Fit, key: str, title: str, frame: pd.DataFrame, columns: Sequence[Column], notes: Sequence[Note] = ()
) -> EffectTable:
    """Return `frame` with its own notes and `notes`, and with its significant p-values marked."""
    shown, notes = frame, [*frame.attrs.get("notes", ()), *notes]
    if key == "comparisons" and len(frame) > MAX_SHOWN_ROWS:
        shown = frame.iloc[(-frame["statistic"].abs()).to_numpy().argsort(kind="stable")]
        shown = shown.sort_values("p_value", kind="stable").head(MAX_SHOWN_ROWS).sort_index()
        notes.append(create_note("rows_truncated", shown=MAX_SHOWN_ROWS, count=len(frame)))
    records = shown.to_dict("records")
    clear_rows = [index for index, row in enumerate(records) if row.get("p_value", 1) < 1 - fit.spec.level]
    is_adjusted = any(note.kind == "adjusted_comparisons" and note.parameters["adjust"] != "none" for note in notes)
    table = ResultTable(
        records, columns, level=fit.spec.level, clear_rows={"p_value": clear_rows}, is_adjusted=is_adjusted
    )
    return EffectTable(key, to_single_line(title), frame, table, notes)


def _make_text_column(key: str, label: str) -> Column:
    return Column(key, to_single_line(label), to_single_line(label), CellKind.TEXT)


def _make_estimate_column(label: str, help_text: str) -> Column:
    return Column("estimate", label, label, CellKind.ESTIMATE, help_text, resolution="std_error")


def _make_interval_columns(fit: Fit) -> list[Column]:
    return make_interval_columns(fit.spec.level, resolution="std_error")


def _make_test_columns(fit: Fit, label: str, help_text: str) -> list[Column]:
    return [_make_estimate_column(label, help_text), _STD_ERROR, _T_STATISTIC, _P_VALUE, *_make_interval_columns(fit)]
