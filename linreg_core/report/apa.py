"""Formats numbers and the results paragraph in the style of the APA manual, seventh edition."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from linreg_core.formatting import (
    UNDEFINED,
    count_required_digits,
    format_number,
    format_p_value,
    format_percent,
    format_proportion,
    join_items,
    to_single_line,
)
from linreg_core.model_selection.comparison import Comparison
from linreg_core.postestimation.effects import get_typical_contrast, list_moderators
from linreg_core.postestimation.focus import find_focus
from linreg_core.postestimation.structure import make_products_explicit
from linreg_core.report.blocks import FormattedNumber, Italic, Paragraph, make_paragraph
from linreg_core.results.fit import Fit

MAX_DESCRIBED_TERMS = 8


def format_apa_number(value: float, digits: int, resolution: float = math.nan) -> FormattedNumber:
    """Round `value` to `digits` significant digits, or to more if a change of `resolution` would not show."""
    return FormattedNumber(format_number(value, count_required_digits(value, 10 * resolution, digits)), value)


def format_apa_count(count: float) -> FormattedNumber:
    return FormattedNumber(f"{count:,.0f}", count)


def format_apa_proportion(value: float, digits: int) -> FormattedNumber:
    """Format a statistic that cannot exceed 1, and therefore has no leading zero."""
    numeral = format_proportion(value, digits)
    if numeral.startswith(("0.", "-0.")):
        numeral = numeral.replace("0.", ".", 1)
    return FormattedNumber(numeral, value)


def format_apa_p_value(p_value: float) -> FormattedNumber:
    """Return three decimals with no leading zero, or a bound outside the range .001 to .999."""
    if math.isnan(p_value):
        return FormattedNumber(UNDEFINED, p_value)
    if p_value < 0.001:
        return FormattedNumber(".001", p_value, relation="<")
    if p_value > 0.999:
        return FormattedNumber(".999", p_value, relation=">")
    return FormattedNumber(f"{p_value:.3f}".removeprefix("0"), p_value)


def format_exact_p_value(p_value: float) -> FormattedNumber:
    """Return the text of `format_p_value`, which is a bound only for a value that underflows."""
    if p_value < 1e-300:
        return FormattedNumber("1e-300", p_value, relation="<")
    return FormattedNumber(format_p_value(p_value), p_value)


def build_results_paragraph(fit: Fit, digits: int, comparison: Comparison | None) -> Paragraph:
    """Describe the model's F test, its terms, and each nested pair of models in `comparison`."""
    runs = [*_describe_model_test(fit, digits), *_describe_terms(fit, digits)]
    if comparison:
        runs += _describe_nested_tests(comparison, digits)
    return make_paragraph(*runs)


def _is_significant(fit: Fit, p_value: float) -> bool:
    return p_value < 1 - fit.spec.level


def _format_p_clause(p_value: float) -> list[str]:
    return [", ", Italic("p"), f" {format_apa_p_value(p_value).format_with_relation()}"]


def _format_f_clause(statistic: float, df: float, df_tests: int, p_value: float, digits: int) -> list[str]:
    if math.isnan(p_value):
        return []
    return [
        ", ",
        Italic("F"),
        f"({df:.0f}, {df_tests}) = {format_number(statistic, digits)}",
        *_format_p_clause(p_value),
    ]


def _describe_model_test(fit: Fit, digits: int) -> Iterator[str]:
    summary = fit.summary
    method = "linear probability model" if fit.is_linear_probability else "linear regression"
    method = method if fit.spec.weights is None else f"weighted {method}"
    predictors = join_items([to_single_line(label) for label in fit.design_info.term_labels], limit=12)
    absorbed = join_items(list(map(to_single_line, fit.spec.absorb))) if fit.spec.absorb else ""
    effects = f", with fixed effects of {absorbed}" if absorbed else ""
    yield f"A {method} was fitted to predict {to_single_line(fit.spec.response)} from {predictors}{effects} ("
    yield from (Italic("N"), f" = {summary.n:,}).")
    if math.isnan(summary.r2):
        return
    model = "within model" if absorbed else "model"
    if math.isnan(summary.f_p_value):
        yield " The fit was "
    elif _is_significant(fit, summary.f_p_value):
        yield f" The {model} was significant, "
    else:
        yield f" The {model} was not significant, "
    if absorbed and not math.isnan(summary.predictors_r2):
        yield from ("within ", Italic("R"), f"² = {format_apa_proportion(summary.predictors_r2, digits)}, overall ")
    if not summary.r2_centred:
        yield "uncentred "
    yield from (Italic("R"), f"² = {format_apa_proportion(summary.r2, digits)}")
    if not math.isnan(summary.adj_r2):
        yield from (", adjusted ", Italic("R"), f"² = {format_apa_proportion(summary.adj_r2, digits)}")
    yield from _format_f_clause(summary.f_statistic, summary.df_model, summary.df_tests, summary.f_p_value, digits)
    yield "."


def _describe_terms(fit: Fit, digits: int) -> Iterator[str]:
    """Describe the focus and the terms with the largest unique R². A term of several coefficients gets one joint test.

    A predictor that is part of an interaction is described by its average effect, since its coefficient applies only
    where the other columns are zero.
    """
    fit = make_products_explicit(fit)
    info, tests = fit.design_info, fit.anova.head(len(fit.spec.x)).dropna(subset="p_value")
    labelled_terms = fit.design_terms.assign(term=info.coefficient_labels)
    focus = find_focus(fit)
    priorities = tests["unique_r2"] + tests.index.isin([] if focus is None else info.find_terms(focus))
    described_indices = sorted(priorities.nlargest(MAX_DESCRIBED_TERMS).index)
    for index in described_indices:
        coefficients = labelled_terms.iloc[fit.term_slices[index]].to_dict("records")
        name, *other_names = info.term_columns[index]
        is_conditional = bool(info.find_higher_terms(index))
        if len(coefficients) > 1 or (is_conditional and (other_names or len(info.get_encoders(name)) > 1)):
            yield from _describe_joint_test(fit, tests.loc[index].to_dict(), digits)
        elif is_conditional:
            columns = fit.predictor.test_contrasts(get_typical_contrast(fit, name))
            average = {key: values[0] for key, values in columns.items()}
            moderators = join_items(list(map(to_single_line, list_moderators(fit, name))))
            subject = f"Averaged over {moderators}, the coefficient of {to_single_line(coefficients[0]['term'])}"
            yield from _describe_coefficient(fit, subject, average, digits)
        else:
            subject = f"The coefficient of {to_single_line(coefficients[0]['term'])}"
            yield from _describe_coefficient(fit, subject, coefficients[0], digits)
    if omitted_count := len(tests) - len(described_indices):
        yield f" The table has the other terms, {omitted_count:,} in all."


def _describe_joint_test(fit: Fit, test: Mapping[Any, Any], digits: int) -> Iterator[str]:
    verdict = "significant" if _is_significant(fit, test["p_value"]) else "not significant"
    if test["df"] > 1:
        yield f" The coefficients of {to_single_line(test['term'])} were jointly {verdict}"
    else:
        yield f" The type II test of {to_single_line(test['term'])} was {verdict}"
    yield from _format_f_clause(test["statistic"], test["df"], fit.summary.df_tests, test["p_value"], digits)
    yield "."


def _describe_coefficient(fit: Fit, subject: str, row: Mapping[Any, Any], digits: int) -> Iterator[str]:
    if math.isnan(row["p_value"]):
        return
    sign = "positive" if row["estimate"] > 0 else "negative"
    verdict = f"{sign} and significant" if _is_significant(fit, row["p_value"]) else "not significant"
    estimate, low, high = (
        format_apa_number(row[key], digits, row["std_error"]) for key in ("estimate", "ci_low", "ci_high")
    )
    yield f" {subject} was {verdict}, "
    yield from (Italic("B"), f" = {estimate}, {format_percent(fit.spec.level)} CI [{low}, {high}], ")
    yield from (Italic("t"), f"({fit.summary.df_tests}) = {format_number(row['statistic'], digits)}")
    yield from _format_p_clause(row["p_value"])
    yield "."


def _describe_nested_tests(comparison: Comparison, digits: int) -> Iterator[str]:
    for name, row in comparison.figures.dropna(subset=["against", "r2_change"]).iterrows():
        df_tests = min(comparison.fits[model].summary.df_tests for model in (str(name), row["against"]))
        yield f" From {to_single_line(row['against'])} to {to_single_line(name)}, Δ"
        yield from (Italic("R"), f"² = {format_apa_proportion(row['r2_change'], digits)}")
        yield from _format_f_clause(row["statistic"], row["df"], df_tests, row["p_value"], digits)
        yield "."
