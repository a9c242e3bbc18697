"""The sentences of the notes on a search among candidates and on their ranking, by kind."""

from collections.abc import Callable, Sequence

from linreg_core.formatting import format_count, quote_items, quote_text
from linreg_core.notes.note import Template

_EXCLUSION_REASONS = {
    "id": "as a likely ID",
    "constant": "for having no variation",
    "copy": "as a likely copy of the response",
    "sparse": "for lacking a value in over a fifth of the rows",
}


def _render_search_rows(count: int, lost_count: int, can_impute: bool, has_holdout: bool) -> str:
    sentences = [
        f"All candidates are judged on the {format_count(count, 'row')} that every one can use, "
        f"which costs {format_count(lost_count, 'row')}.",
        "The chosen model is then fitted on all the rows that its own predictors can use.",
    ]
    if has_holdout:
        sentences.append("Its hold-out can then include rows that the search saw, and flatter it.")
    if can_impute:
        sentences.append("To keep more rows, leave out the sparse candidates or impute missing values.")
    return " ".join(sentences)


def _render_wide_search(coefficient_count: int, row_count: int, max_rank: int, method: str) -> str:
    start = " Backward elimination starts from the largest model of a forward search." if method == "backward" else ""
    return (
        f"All candidates together have {format_count(coefficient_count, 'coefficient')} for {row_count:,} rows, "
        f"so the search stops at {format_count(max_rank, 'coefficient')}. "
        f"AIC and BIC choose too many with so few rows.{start}"
    )


def _render_empty_selection(response: str, has_intercept: bool) -> str:
    return (
        f"No candidate is chosen: the search found no model that predicts {quote_text(response)} clearly better than "
        f"{'its mean' if has_intercept else 'zero'} does. So there is no model to fit."
    )


def _render_not_candidates(reason: str, names: Sequence[str]) -> str:
    quantifier = "each " if len(names) > 1 else ""
    return f"The candidates leave out {quote_items(names, 20)}, {quantifier}{_EXCLUSION_REASONS[reason]}."


def _create_template(render: Callable[..., str]) -> Template:
    return Template(lambda columns, options, **parameters: render(**parameters))


_SENTENCES: dict[str, Callable[..., str]] = {
    "search_rows": _render_search_rows,
    "wide_search": _render_wide_search,
    "empty_selection": _render_empty_selection,
    "not_candidates": _render_not_candidates,
    "added_parts": lambda terms: (
        f"An interaction enters only with its parts, so the candidates also include {quote_items(terms, 20)}."
    ),
    "constant_candidates": lambda terms: f"There is no variation in {quote_items(terms, 20)} in the rows used.",
    "independent_criterion": lambda criterion: (
        f"{criterion.upper()} treats the rows as independent. Cross-validation allows for their clusters or order."
    ),
    "exact_selection": lambda: (
        "The chosen model fits the response exactly, as far as a search can resolve. "
        "Check whether the response was computed from its predictors."
    ),
    "search_not_repeated": lambda count: (
        f"The cross-validated RMSE leaves out {format_count(count, 'row')}, "
        "in folds where the other rows were too few to encode a candidate."
    ),
    "ranking_sample": lambda count, total, seed: (
        f"The ranking uses a random {count:,} of the {total:,} rows, seed {seed}. The rows lost are counted on all."
    ),
    "classical_ranking": lambda: "The ranking uses least squares and classical F tests, unlike the model itself.",
}

SELECTION_TEMPLATES = {kind: _create_template(render) for kind, render in _SENTENCES.items()}
