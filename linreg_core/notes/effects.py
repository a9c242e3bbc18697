"""The sentences of the notes on marginal means, slopes, hypothesis tests and ANOVA tables, by kind."""

from collections.abc import Mapping, Sequence
from typing import Any

from linreg_core.formatting import format_count, format_percent, join_items, quote_items, quote_text
from linreg_core.notes.note import Template

_SCALE_NAMES = {"log": "log", "sqrt": "square root"}


def _format_held_values(held: Mapping[str, str]) -> str:
    return join_items([f"{quote_text(name)} at {value}" for name, value in held.items()], limit=12)


def _render_grid(averaged: Sequence[str], held: Mapping[str, str], has_indicators: bool, **_: Any) -> str:
    sentences = []
    if averaged:
        sentences.append(f"Averaged over the levels of {quote_items(averaged, 12)}, with equal weights.")
    if held:
        sentences.append(
            f"Evaluated with {_format_held_values(held)} ({'its mean' if len(held) == 1 else 'their means'})."
        )
    if has_indicators:
        sentences.append("The estimates are for rows with no imputed number.")
    return " ".join(sentences)


def _render_back_transformed(name: str, transform: str, **_: Any) -> str:
    kind = "geometric means" if transform == "log" else "estimates of the median"
    return (
        f"The means of the {_SCALE_NAMES[transform]} of {quote_text(name)} are transformed back, so they are {kind}. "
        "Their standard errors are by the delta method."
    )


def _render_transformed_comparisons(name: str, transform: str, **_: Any) -> str:
    if transform == "log":
        return f"Each ratio is of geometric means of {quote_text(name)}, and is tested against 1 on the log scale."
    return f"The differences are in the {_SCALE_NAMES[transform]} of {quote_text(name)}."


def _render_adjustment(adjust: str, count: int, mean_count: int, has_control: bool, by: str | None, **_: Any) -> str:
    family = "" if by is None else f", separately for each value of {quote_text(by)}"
    if adjust == "none":
        return f"The p-values and intervals are not adjusted for the {count:,} comparisons."
    if adjust == "holm":
        return (
            f"The p-values are adjusted for {count:,} comparisons by Holm's method{family}. The intervals are "
            "adjusted by Bonferroni's, so one can cover no effect although its p-value is significant."
        )
    remark = " That is conservative for comparisons with one control." if has_control else ""
    pairs = f"all pairs of {mean_count:,} means{family}"
    return f"The p-values and intervals are adjusted by Tukey's method for {pairs}.{remark}"


def _render_hidden_interaction(name: str, moderators: Sequence[str], **_: Any) -> str:
    return (
        f"{quote_text(name)} interacts with {quote_items(moderators)}, so the differences between its levels depend "
        f"on {'that predictor' if len(moderators) == 1 else 'those predictors'}."
    )


def _format_labels(labels: Sequence[str], count: int) -> str:
    return join_items([quote_text(label) for label in labels], count)


def _render_not_estimable(labels: Sequence[str], count: int, **_: Any) -> str:
    return (
        f"The data cannot estimate {_format_labels(labels, count)}: a combination of levels has too few rows, "
        "a predictor is collinear with others or with fixed effects, or a slope is infinite."
    )


def _render_no_error(labels: Sequence[str], count: int, **_: Any) -> str:
    return (
        f"There is no test or interval for {_format_labels(labels, count)}: the fit is exact, or its standard errors "
        "have too few rows or clusters to go on."
    )


def _render_no_wald_test(labels: Sequence[str], **_: Any) -> str:
    subject = f"for {quote_items(labels)}" if labels else "of the restrictions together"
    return (
        f"There is no F test {subject}: the fit is exact, or its standard errors have too few rows or clusters "
        "for that many coefficients."
    )


def _render_average_slope(name: str, is_factor: bool, is_constant: bool, **_: Any) -> str:
    noun = "difference between the levels" if is_factor else "slope"
    if is_constant:
        return f"In this model the {noun} of {quote_text(name)} is the same in every row."
    return f"The {noun} of {quote_text(name)} is computed at each fitted row, and averaged (average marginal effect)."


def _render_slope_scale(response: str, is_log: bool, **_: Any) -> str:
    remark = ", where 0.01 is a change of about 1%" if is_log else ""
    return f"The estimates are changes in {quote_text(response)}{remark}."


def _render_johnson_neyman(name: str, level: float, **_: Any) -> str:
    return (
        f"The bounds are where the {format_percent(level)} confidence interval touches 0, within the observed range "
        f"of {quote_text(name)}. Each value is tested on its own, and a range that is not significant does not show "
        "that the effect is 0 there."
    )


def _render_anova_type(ss_type: int, has_interactions: bool, **_: Any) -> str:
    if not has_interactions:
        rule = "Each term is tested after all the others. In this model, types II and III are the same."
    elif ss_type == 2:
        rule = "Type II: each term is tested after all the others, apart from the interactions that it is part of."
    else:
        rule = "Type III: each term is tested after all the others, with sum-to-zero contrasts."
    return f"{rule} The terms' sums of squares need not add up to the model's."


def _render_type_3_conditions(averaged: Sequence[str], held: Mapping[str, str], is_centered: bool, **_: Any) -> str:
    conditions = [f"averaged over the levels of {quote_items(averaged, 12)}, with equal weights"] if averaged else []
    conditions += [f"with {_format_held_values(held)}"] if held else []
    remark = "" if is_centered else " That may be far from the typical rows: centre a number to test at its mean."
    return f"Where a term interacts with other predictors, it is tested {', and '.join(conditions)}.{remark}"


def _render_robust_anova(errors: str, df: int, **_: Any) -> str:
    return (
        f"The standard errors are {errors}, so each F is a Wald statistic with {df:,} denominator degrees of "
        "freedom, and not a ratio of mean squares."
    )


EFFECT_TEMPLATES = {
    "reference_grid": Template(_render_grid, is_routine=True),
    "back_transformed_means": Template(_render_back_transformed, is_routine=True),
    "transformed_comparisons": Template(_render_transformed_comparisons, is_routine=True),
    "adjusted_comparisons": Template(_render_adjustment, is_routine=True),
    "means_hide_interaction": Template(_render_hidden_interaction),
    "no_interaction": Template(
        lambda name, by, **_: (
            f"The model has no interaction of {quote_text(name)} with {quote_text(by)}, so it assumes the same "
            f"effect at every value of {quote_text(by)}."
        )
    ),
    "derived_held_fixed": Template(
        lambda name, derived, **_: (
            f"This holds {quote_items(derived)} fixed, although made from {quote_text(name)}, so it is only part of "
            "the effect. Use a polynomial or an interaction instead, to include the rest."
        )
    ),
    "not_estimable": Template(_render_not_estimable),
    "no_effect_error": Template(_render_no_error),
    "no_wald_test": Template(_render_no_wald_test),
    "comparisons_omitted": Template(lambda reason, **_: f"The comparisons are left out. {reason}"),
    "rows_truncated": Template(
        lambda shown, count, **_: (
            f"These are the {shown:,} of {count:,} rows with the smallest p-values. The JSON format has them all."
        )
    ),
    "average_slope": Template(_render_average_slope, is_routine=True),
    "slope_scale": Template(_render_slope_scale, is_routine=True),
    "slope_per_day": Template(lambda name, **_: f"{quote_text(name)} is counted in days.", is_routine=True),
    "representative_values": Template(
        lambda name, **_: f"The values of {quote_text(name)} are its mean and the mean ± 1 SD, within its range.",
        is_routine=True,
    ),
    "extrapolated_slope": Template(
        lambda name, **_: f"A value of {quote_text(name)} is outside its observed range, so that row is extrapolated."
    ),
    "johnson_neyman": Template(_render_johnson_neyman, is_routine=True),
    "redundant_restrictions": Template(
        lambda count, **_: f"The F test does not count {format_count(count, 'restriction')} that the others imply."
    ),
    "anova_type": Template(_render_anova_type, is_routine=True),
    "type_3_conditions": Template(_render_type_3_conditions, is_routine=True),
    "uncentered_anova": Template(
        lambda **_: (
            "The model has no intercept, so the model and total sums of squares are taken around 0, not the mean."
        ),
        is_routine=True,
    ),
    "within_anova": Template(
        lambda names, **_: f"All rows, the total too, are of what the fixed effects of {quote_items(names)} leave.",
        is_routine=True,
    ),
    "means_at_average_effect": Template(
        lambda names, **_: f"The fixed effects of {quote_items(names)} are at their average over the rows.",
        is_routine=True,
    ),
    "weighted_anova": Template(lambda **_: "The sums of squares are weighted.", is_routine=True),
    "robust_anova": Template(_render_robust_anova, is_routine=True),
    "effect_omitted": Template(lambda title, reason, **_: f"Left out of the report: {title}. {reason}"),
}
