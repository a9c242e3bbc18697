"""The sentences of the notes on fits, predictions, comparisons and saved analyses, by kind."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from linreg_core.formatting import format_count, format_ranges, join_items, quote_items, quote_text, to_upper_initial
from linreg_core.notes.fixed_effects import FIXED_EFFECT_TEMPLATES
from linreg_core.notes.note import Template

_DROP_REASONS = {
    "incomplete_rows": "a missing or infinite value",
    "out_of_reach": "a value that a transform cannot take",
    "zero_weights": "a weight of zero",
}
_MAX_LISTED_COLUMNS = 40
_UNPREDICTED_CAUSE = "a level that the other folds lack, or too few rows to fit on"


def _create_template(render: str | Callable[..., str], is_routine: bool = False) -> Template:
    """Return the template of a fixed sentence, or of a function that takes the note's parameters as keywords."""
    return Template(
        lambda columns, options, models=(), **parameters: render if isinstance(render, str) else render(**parameters),
        is_routine=is_routine,
    )


def _render_filter(filters: Sequence[object], count: int, total: int) -> str:
    conditions = join_items(list(map(str, filters)), limit=len(filters))
    return f"The filter keeps {count:,} of {format_count(total, 'row')}: those where {conditions}."


def _render_dropped(rows: Sequence[int], total: int, reason: str) -> str:
    verb = "is" if len(rows) == 1 else "are"
    return f"{len(rows):,} of {total:,} rows {verb} left out {reason}: {format_ranges('row', rows)}."


def _render_incomplete(rows: Sequence[int], total: int, missing_counts: Mapping[str, int], has_formulas: bool) -> str:
    counts = sorted(missing_counts.items(), key=lambda item: -item[1])
    columns = join_items([f"{quote_text(name)} ({count:,})" for name, count in counts])
    cause = ", where the sheet has formulas with no stored result" if has_formulas else ""
    return _render_dropped(rows, total, f"for {_DROP_REASONS['incomplete_rows']} in {columns}{cause}")


def _render_streamed_drops(count: int, total: int, kinds: Sequence[str]) -> str:
    reasons = " or ".join(reason for kind, reason in _DROP_REASONS.items() if kind in kinds)
    return f"The fit leaves out {count:,} of {format_count(total, 'row')}, for {reasons}."


def _render_excluded(rows: Sequence[int]) -> str:
    verb = "is" if len(rows) == 1 else "are"
    return f"{format_count(len(rows), 'row')} {verb} excluded by choice: {format_ranges('row', rows, 100)}."


def _render_coded_column(name: str, extremes: Sequence[tuple[float, str]]) -> str:
    extent = " to ".join(f"{code:g} for {quote_text(level)}" for code, level in extremes)
    return f"{quote_text(name)} is fitted on its codes, from {extent}, which treats them as measurements."


def _render_references(references: Mapping[str, str]) -> str:
    items = [f"{quote_text(level)} for {quote_text(name)}" for name, level in references.items()]
    return f"Each level is compared with its reference: {join_items(items, limit=20)}."


def _render_collinear(terms: Sequence[str], has_interaction: bool) -> str:
    alternative = ", or no row has that combination" if has_interaction else ""
    return (
        f"There is no estimate for {quote_items(terms, 20)}: "
        f"the earlier terms already hold the same information (collinearity){alternative}."
    )


def _render_similar_levels(name: str, groups: Sequence[Sequence[str]]) -> str:
    levels = "; ".join(" and ".join(map(quote_text, group)) for group in groups[:3])
    return f"In {quote_text(name)}, {levels} count as different levels. If not, spell them alike."


def _describe_undefined_variance(unit_leverage_rows: Sequence[int] | None) -> str:
    """`unit_leverage_rows` is None if leverage is not the cause, and empty if the rows are not in memory."""
    if unit_leverage_rows is None:
        return "too few clusters or rows bear on it"
    rows = format_ranges("row", unit_leverage_rows) if len(unit_leverage_rows) else "such as the only row of a level"
    return f"HC3 cannot tell the variance of a row with leverage 1 ({rows})"


def _render_missing_weight(weights: object, is_inverse: bool) -> str:
    weight = (
        f"a value at which {weights} is a weight" if is_inverse else f"a weight above zero in {quote_text(weights)}"
    )
    return f"A prediction interval needs the new row's own weight: give it {weight}."


def _render_folds(count: int, method: str, seed: int, column: str | None) -> str:
    key = "the rows" if column is None else quote_text(column)
    descriptions = {
        "random": f"drawn at random, seed {seed}",
        "cluster": f"by {key}, each kept whole",
        "time": f"in the order of {key}, each predicted from those before it",
    }
    return f"The {format_count(count, 'fold')} are {descriptions[method]}."


def _render_common_rows(count: int, usable_counts: Mapping[str, int]) -> str:
    alone = join_items([f"{name} could use {usable_count:,}" for name, usable_count in usable_counts.items()])
    return f"All models are fitted on the {format_count(count, 'row')} that they share. Alone, {alone}."


def _render_other_file(excluded_rows: Sequence[int], last_line: int | None) -> str:
    choices = [f"the exclusion of {format_ranges('row', excluded_rows)}"] if excluded_rows else []
    choices += [] if last_line is None else [f"its last line, {last_line}"]
    return f"The analysis was made on another file, so this does not apply: {' and '.join(choices)}."


def _render_imputed(medians: Mapping[str, str], levels: Mapping[str, str], counts: Mapping[str, int]) -> str:
    def list_columns(fills: Mapping[str, str]) -> str:
        items = [f"{quote_text(name)} ({format_count(counts[name], 'row')}, {fill})" for name, fill in fills.items()]
        return join_items(items, limit=_MAX_LISTED_COLUMNS)

    sentences = []
    if medians:
        sentences.append(
            "Missing values are filled in with the median of the rows used, and marked by a 0/1 term, in "
            f"{list_columns({name: f'median {median}' for name, median in medians.items()})}."
        )
    if levels:
        fills = {name: f"as {quote_text(level)}" for name, level in levels.items()}
        sentences.append(f"Missing values count as a level in {list_columns(fills)}.")
    return f"{' '.join(sentences)} This keeps the rows, but can bias coefficients and their standard errors."


def _render_pooled(min_count: int, pools: Mapping[str, tuple[str, int, int]]) -> str:
    """`pools` has by column the label of the pooled level, the number of real levels in it, and its rows."""
    items = [
        f"{quote_text(name)} ({format_count(level_count, 'level')}, {format_count(row_count, 'row')}, "
        f"as {quote_text(label)})"
        for name, (label, level_count, row_count) in pools.items()
    ]
    return f"Levels with fewer than {min_count:,} rows are pooled in {join_items(items, limit=_MAX_LISTED_COLUMNS)}."


def _render_computed(formulas: Mapping[str, str]) -> str:
    return " ".join(
        f"{quote_text(name)} is computed as {' '.join(text.splitlines())}." for name, text in formulas.items()
    )


def _render_substituted_level(name: str, level: str | None, substitute: str, is_mode: bool) -> str:
    """`level` is None for a missing value."""
    cause = f"{quote_text(name)} is missing" if level is None else _describe_unseen(name, level)
    return f"{cause}, so it counts as {'the commonest level, ' if is_mode else ''}{quote_text(substitute)}."


def _describe_unseen(name: str, level: str) -> str:
    return f"The fit has not seen {quote_text(level)} in {quote_text(name)}"


_ROUTINE_SENTENCES: dict[str, Any] = {
    "computed": _render_computed,
    "pooled_levels": _render_pooled,
    "shared_missingness": lambda terms: (
        f"No separate estimate is needed for {quote_items(terms, 20)}: earlier terms already mark the same rows."
    ),
    "reference": _render_references,
    "date_predictors": lambda names: f"Dates count in days from 1970-01-01: {quote_items(names)}.",
    "transform": lambda response, name: (
        f"Coefficients, R² and residuals are those of {response}. Predictions are medians of {name}."
    ),
    "weights": lambda weights: (
        f"Rows are weighted by {quote_text(weights)}. The residual SD is that of a row of weight 1."
    ),
    "conditional_effects": (
        "The coefficient of a predictor in an interaction applies where the other is 0 or at its reference level."
    ),
    "linear_probability": lambda name: (
        f"{quote_text(name)} is 0 or 1, so this is a linear probability model: "
        "a coefficient times 100 is a change in percentage points."
    ),
    "feature_search": lambda search, candidate_count: (
        f"The predictors were chosen from {format_count(candidate_count, 'candidate')} by {search}, on the same rows. "
        "So R² and any p-values and intervals are optimistic."
    ),
    "errors": lambda description: f"The standard errors are {description}.",
    "folds": _render_folds,
    "loo": "Leaving one row out ignores that, so it can underestimate the error.",
}
_ROW_SENTENCES: dict[str, Any] = {
    "filter": _render_filter,
    "incomplete_rows": lambda **parameters: (_render_incomplete if "rows" in parameters else _render_streamed_drops)(
        **parameters
    ),
    "out_of_reach": lambda rows, total, label, domain: _render_dropped(
        rows, total, f"because {label} needs a value {domain}"
    ),
    "zero_weights": lambda rows, total, weights: _render_dropped(
        rows, total, f"for {_DROP_REASONS['zero_weights']} in {quote_text(weights)}"
    ),
    "excluded": _render_excluded,
    "holdout": lambda training_count, test_count, holdout: (
        f"The coefficients come from the {format_count(training_count, 'training row')} alone, "
        f"with {format_count(test_count, 'test row')} held out ({holdout})."
    ),
    "cluster_holdout": lambda name: f"Whole clusters of {quote_text(name)} are held out, so none is on both sides.",
    "time_holdout": lambda name: f"The rows held out are the latest by {quote_text(name)}.",
    "unseen_levels": lambda count: (
        f"The scores leave out {format_count(count, 'test row')} with a level that no training row has."
    ),
    "streamed": lambda part_count: (
        f"The data is streamed in {format_count(part_count, 'part')}, so there are no checks, plots or predictions."
    ),
    "other_file": _render_other_file,
}
_FIT_SENTENCES: dict[str, Any] = {
    "imputed": _render_imputed,
    "empty_predictor": lambda names: (
        f"No row used has a value in {quote_items(names)}, so there is no median to fill in."
    ),
    "coded_column": _render_coded_column,
    "constant_predictor": lambda terms: (
        f"There is no estimate for {quote_items(terms, 20)}: the value is the same in every row used."
    ),
    "collinear": _render_collinear,
    "similar_levels": _render_similar_levels,
    "constant_response": lambda name: (
        f"{quote_text(name)} has the same value in every row used, so R² and the tests are undefined."
    ),
    "saturated": (
        "There are only as many rows as coefficients, so the fit passes through every point and has "
        "no standard errors, tests or intervals. Add rows to get them."
    ),
    "perfect_fit": lambda name: (
        f"The model gives {quote_text(name)} exactly, so the standard errors are zero, "
        "and the tests, AIC and BIC are undefined."
    ),
    "no_error": lambda terms, unit_leverage_rows: (
        f"There is no standard error for {quote_items(terms)}, nor any test that involves it: "
        f"{_describe_undefined_variance(unit_leverage_rows)}."
    ),
    "no_joint_test": lambda unit_leverage_rows: (
        f"The model's F test is undefined: {_describe_undefined_variance(unit_leverage_rows)}."
    ),
    "cluster_effects": lambda names: (
        f"Each level of {quote_items(names)} lies within one cluster, so clustered errors are not valid for those "
        "coefficients, the intercept or the model's F test, and none is given. Predictions use classical errors for "
        "that part."
    ),
    "few_clusters": lambda count: f"With only {format_count(count, 'cluster')}, clustered errors tend to be too small.",
    "no_intercept": "Without an intercept, R² is uncentred: it compares the fit with predicting zero, not the mean.",
    "no_projection": lambda method: (
        f"The model is fitted by {method}, which has no R², sums of squares, AIC, BIC, influence or checks."
    ),
}
_PREDICTION_SENTENCES: dict[str, Any] = {
    "missing_input": lambda name: f"{quote_text(name)} is missing.",
    "unseen_input": lambda name, level: f"{_describe_unseen(name, level)}.",
    "substituted_level": _render_substituted_level,
    "imputed_input": lambda name, median, has_indicator: (
        f"{quote_text(name)} is missing, so it is filled in with its median, {median}"
        f"{', and marked as missing' if has_indicator else ''}."
    ),
    "input_domain": lambda name, domain: f"{quote_text(name)} must be {domain}.",
    "outside_range": lambda name: f"{quote_text(name)} is outside the range of the data.",
    "unusual_combination": "Each value is in range, but the data has no such combination.",
    "outside_probability": "This is outside 0 to 1, so it is not a probability: the straight line does not hold here.",
    "missing_weight": _render_missing_weight,
    "no_prediction_error": "The fit has no standard error here.",
    "prediction": lambda rows, text: f"{to_upper_initial(format_ranges('row', rows))}: {text}",
}
_CALIBRATION_SENTENCES: dict[str, Any] = {
    "reading_domain": lambda domain: f"A reading must be {domain}.",
    "several_roots": "The curve gives this reading at more than one value within the standards.",
    "no_root": "The curve never gives this reading.",
    "no_reading_interval": "The fit has too few rows for an interval.",
    "missing_reading_weight": lambda weights: (
        f"An interval needs the reading's own weight, on the scale of {quote_text(weights)}."
    ),
    "unbounded_interval": "The curve is too flat here for the interval to have two ends.",
    "outside_standards": "This is outside the range of the standards.",
    "no_replicates": "No value of the predictor is repeated, so there is no pure error to compare with.",
    "saturated_curve": "The curve has a coefficient for each distinct value, so lack of fit cannot be tested.",
    "identical_replicates": "The replicates are identical, so there is no pure error to compare with.",
    "limits_need_line": "The limits are defined for a straight line on the original scales.",
    "limits_need_scatter": "The limits need a slope, and some scatter about the line.",
    "limits": lambda detection, quantitation, is_weighted: (
        f"Detection is {detection:g} s / |slope| and quantitation {quantitation:g} s / |slope|, where s is "
        f"{'the SD that the weighted fit gives the lowest standard' if is_weighted else 'the residual SD'}."
    ),
}
_COMPARISON_SENTENCES: dict[str, Any] = {
    "common_rows": _render_common_rows,
    "scales": "R², AIC and BIC compare only between models of one scale. The prediction errors compare between all.",
    "no_loo": lambda names: f"Leaving one out is undefined for {quote_items(names)}, where a row has leverage 1.",
    "not_validated": lambda names: f"Most rows cannot be predicted by {quote_items(names)}, for {_UNPREDICTED_CAUSE}.",
    "not_predicted": lambda count: (
        f"The cross-validated errors of all models leave out {format_count(count, 'row')}, for {_UNPREDICTED_CAUSE}."
    ),
}

MODEL_TEMPLATES = FIXED_EFFECT_TEMPLATES | {
    kind: _create_template(render, is_routine=kind in _ROUTINE_SENTENCES)
    for kind, render in (
        _ROUTINE_SENTENCES
        | _ROW_SENTENCES
        | _FIT_SENTENCES
        | _PREDICTION_SENTENCES
        | _CALIBRATION_SENTENCES
        | _COMPARISON_SENTENCES
    ).items()
}
