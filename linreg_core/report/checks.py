"""Presents the checks of a fit and the robustness of a coefficient."""

import math
import textwrap

from linreg_core.diagnostics.base import OK, PROBLEM, UNKNOWN, WARNING, Check
from linreg_core.diagnostics.card import Card
from linreg_core.diagnostics.focal_effect import find_focal_effect
from linreg_core.diagnostics.sensitivity import METHOD_LABELS, Robustness
from linreg_core.estimators.base import Capability
from linreg_core.formatting import format_number, format_proportion, to_lower_initial, to_single_line
from linreg_core.report import glossary
from linreg_core.report.apa import format_exact_p_value
from linreg_core.report.finding import describe_finding
from linreg_core.report.result_table import CellKind, Column, ResultTable, make_interval_columns
from linreg_core.results.fit import Fit

VERDICT_LABELS = {OK: "OK", WARNING: "Warning", PROBLEM: "Problem", UNKNOWN: "Unknown"}
MAX_LISTED_VIFS = 10
LINE_WIDTH = 100  # of wrapped text

_RECORD_FIELDS = ("name", "verdict", "seen", "consequence", "column", "rows", "answered", "statistics")
_STATISTIC_LABELS = {
    "reset_f": "RESET F",
    "breusch_pagan": "Breusch–Pagan χ²",
    "autocorrelation": "Lag-1 autocorrelation",
    "durbin_watson": "Durbin–Watson",
    "breusch_godfrey": "Breusch–Godfrey χ²",
    "skewness": "Skewness",
    "excess_kurtosis": "Excess kurtosis",
    "shapiro_wilk": "Shapiro–Wilk W",
    "jarque_bera": "Jarque–Bera χ²",
    "max_cooks_distance": "Largest Cook's distance",
    "max_leverage": "Largest leverage",
    "max_studentized": "Largest studentized residual",
}
# The key of any other statistic's p-value is its own key with the suffix "_p".
_P_VALUE_KEYS = {"reset_f": "reset_p", "max_studentized": "outlier_p"}


def format_headline(card: Card) -> str:
    """Return the finding of `card.fit`, and then how the checks qualify its estimate or interval, if they do."""
    return f"{describe_finding(card.fit)} {card.caveat}".rstrip()


def get_verdict_label(check: Check) -> str:
    if check.answered:
        return "Partly answered" if check.is_alarm else "Answered"
    return VERDICT_LABELS[check.verdict]


def get_verdict_labels(card: Card) -> dict[str, str]:
    """Return the verdict label of each check, by its title."""
    return {check.title: get_verdict_label(check) for check in card}


def format_statistics(check: Check, fit: Fit) -> str:
    """Return the textbook statistics of a `check` of `fit` on one line, or "" if there are none."""
    if check.name == "collinearity":
        return _format_vifs(check, fit)
    return "; ".join(_format_statistic(check, key) for key in _STATISTIC_LABELS if key in check.statistics)


def build_checks_table(card: Card) -> ResultTable:
    records = [{name: getattr(check, name) for name in _RECORD_FIELDS} for check in card]
    columns = [
        Column("title", "Check", "Check", CellKind.TEXT),
        Column("verdict_label", "Verdict", "Verdict", CellKind.TEXT),
        Column("description", "What was seen", "What was seen", CellKind.TEXT),
    ]
    derived = {
        "title": [check.title for check in card],
        "verdict_label": [get_verdict_label(check) for check in card],
        "description": [_describe_check(check) for check in card],
    }
    return ResultTable(records, columns, derived)


def format_card(card: Card) -> str:
    """Return the summary, and then each check with its fixes and statistics, wrapped for a terminal."""
    lines = [textwrap.fill(f"Checks. {card.summary}", LINE_WIDTH)]
    for check in card:
        text = _describe_check(check)
        if check.fixes:
            text += f" Try: {'; or '.join(to_lower_initial(fix.label) for fix in check.fixes)}."
        if statistics := format_statistics(check, card.fit):
            text += f" ({statistics})"
        lines.append(f"{check.title}: {get_verdict_label(check)}")
        lines.append(textwrap.fill(text, LINE_WIDTH, initial_indent="  ", subsequent_indent="  "))
    return "\n".join(lines)


def get_robustness_choices(fit: Fit) -> dict[str, str]:
    """Return the label of each `term` of `robustness`. The focal effect is first, under "" if it is no coefficient."""
    labels = dict(zip(fit.design_info.coefficient_names, fit.design_info.coefficient_labels, strict=True))
    labels = {name: labels[name] for name in fit.terms["term"]}
    if not fit.has_capability(Capability.PROJECTION):
        return labels
    effect = find_focal_effect(fit)
    return {"" if effect.coefficient_index is None else effect.name: effect.name} | labels


def build_robustness_table(result: Robustness) -> ResultTable:
    columns = [
        Column("method_label", "Method", "Method", CellKind.TEXT),
        Column("estimate", "Estimate", "Estimate", help_text=glossary.ESTIMATE),
        *make_interval_columns(result.level, digits=3),
    ]
    records = result.table.reset_index(names="method").to_dict("records")
    return ResultTable(records, columns, {"method_label": [METHOD_LABELS[name] for name in result.table.index]})


def describe_robustness_methods(result: Robustness) -> list[str]:
    """Return a sentence for each row of the robustness table."""
    return [f"{METHOD_LABELS[str(name)]}: {to_lower_initial(note)}" for name, note in result.table["note"].items()]


def _describe_check(check: Check) -> str:
    return f"{check.seen} {check.consequence}" if check.verdict != OK or check.answered else check.seen


def _format_vifs(check: Check, fit: Fit) -> str:
    """List the largest VIFs. That of a single predictor is always 1, and is omitted."""
    if len(check.statistics) < 2:
        return ""
    predictors_by_key = {f"vif[{name}]": name for name in fit.spec.predictors}
    largest = sorted(check.statistics.items(), key=lambda item: -item[1])[:MAX_LISTED_VIFS]
    return "; ".join(
        f"VIF of {to_single_line(predictors_by_key[key])} = {format_number(vif, 3)}" for key, vif in largest
    )


def _format_statistic(check: Check, key: str) -> str:
    format_value = format_proportion if key == "shapiro_wilk" else format_number
    text = f"{_STATISTIC_LABELS[key]} = {format_value(check.statistics[key], 3)}"
    p_value = check.statistics.get(_P_VALUE_KEYS.get(key, f"{key}_p"), math.nan)
    if math.isnan(p_value):
        return text
    p_label = "Bonferroni p" if key == "max_studentized" else "p"
    return f"{text}, {p_label} {format_exact_p_value(p_value).format_with_relation()}"
