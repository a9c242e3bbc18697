"""The sentences of the notes on absorbed effects and two-way clusters, by kind."""

from collections.abc import Mapping, Sequence
from typing import Any

from linreg_core.formatting import format_count, format_ranges, join_items, quote_items, quote_text
from linreg_core.notes.note import Template


def _render_absorbed(level_counts: Mapping[str, int], **_: Any) -> str:
    factors = [f"{quote_text(name)} ({format_count(count, 'level')})" for name, count in level_counts.items()]
    return (
        f"Fixed effects of {join_items(factors)} are absorbed, so the coefficients rest on variation within their "
        "levels. R² includes the fixed effects; the within R² and the F test are those of the predictors."
    )


def _render_singletons(rows: Sequence[int], total: int, names: Sequence[str], **_: Any) -> str:
    return (
        f"{len(rows):,} of {total:,} rows {'is' if len(rows) == 1 else 'are'} left out for being alone in a level of "
        f"{' or '.join(map(quote_text, names))} (a singleton), which its fixed effect fits exactly: "
        f"{format_ranges('row', rows)}."
    )


def _describe_no_variation(names: Sequence[str], is_joint: bool) -> str:
    if is_joint:
        return f"the fixed effects of {quote_items(names)} together account for all of the variation"
    return f"the value is constant within each level of {quote_items(names)}"


def _render_absorbed_terms(terms: Sequence[str], names: Sequence[str], is_joint: bool, **_: Any) -> str:
    return f"There is no estimate for {quote_items(terms, 20)}: {_describe_no_variation(names, is_joint)}."


def _render_absorbed_response(name: str, names: Sequence[str], **_: Any) -> str:
    return (
        f"The fixed effects of {quote_items(names)} give {quote_text(name)} exactly, so nothing is left for the "
        "predictors, and the within R² and the tests are undefined."
    )


def _render_approximate_leverage(limit: int, **_: Any) -> str:
    return (
        f"Beside the largest absorbed column there are over {limit:,} levels, so the fixed effects' part of leverage "
        "and of a prediction's interval is approximate. Coefficients and their standard errors are not affected."
    )


def _render_average_effect(names: Sequence[str], **_: Any) -> str:
    return f"No {quote_items(names)} is given, so this is at the average fixed effect."


def _render_disconnected(names: Sequence[str], **_: Any) -> str:
    return f"The data does not link these levels of {quote_items(names)}, so their joint effect is unknown."


def _render_repaired_covariance(**_: Any) -> str:
    return (
        "The two-way clustered covariance matrix was not positive semi-definite, so its negative eigenvalues are set "
        "to zero. That is usually a sign of too few clusters."
    )


def _render_no_rivals(**_: Any) -> str:
    return "Ridge and lasso cannot absorb fixed effects, so they are left out. Add a model without them."


FIXED_EFFECT_TEMPLATES = {
    "no_absorbed_rivals": Template(_render_no_rivals),
    "absorbed": Template(_render_absorbed, is_routine=True),
    "singletons": Template(_render_singletons),
    "absorbed_terms": Template(_render_absorbed_terms),
    "absorbed_response": Template(_render_absorbed_response),
    "approximate_leverage": Template(_render_approximate_leverage, is_routine=True),
    "average_effect": Template(_render_average_effect, is_routine=True),
    "disconnected_levels": Template(_render_disconnected),
    "repaired_covariance": Template(_render_repaired_covariance),
}
