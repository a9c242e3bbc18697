"""States a fit's main result in the user's column names: direction, size and uncertainty, with no causal claim."""

import math

from linreg_core.estimators.base import Capability
from linreg_core.formatting import (
    count_required_digits,
    format_count,
    format_number,
    format_rounded_p_value,
    join_items,
    to_single_line,
    to_upper_initial,
)
from linreg_core.postestimation import effects
from linreg_core.postestimation.effects import Difference
from linreg_core.postestimation.focus import find_focus, is_unit_column
from linreg_core.postestimation.importance import compute_shares
from linreg_core.postestimation.structure import make_products_explicit
from linreg_core.report.penalized import describe_penalized_finding
from linreg_core.report.phrases import (
    PredictorStep,
    choose_step,
    describe_change,
    describe_response,
    describe_shift_with_interval,
    describe_signed_difference,
    describe_uncertain_change,
    format_predictor_value,
    make_step,
)
from linreg_core.results.fit import Fit

_SMALL_GROUP_ROWS = 10  # a contrast with a smaller group states the groups' sizes
_MAX_MODERATOR_VALUES = 60


def describe_finding(fit: Fit) -> str:
    """Return a few sentences on the focus, and one on any search that chose the predictors."""
    finding = describe_penalized_finding(fit) if fit.is_penalized else _describe_estimates(fit)
    if fit.spec.search is None:
        return finding
    candidates = format_count(fit.spec.search.candidate_count, "candidate")
    return f"{finding} These figures are optimistic, since the model came from a search of {candidates}."


def _describe_estimates(fit: Fit) -> str:
    response = to_single_line(fit.spec.y)
    has_r2 = fit.has_capability(Capability.PROJECTION)
    if has_r2 and math.isnan(fit.summary.r2):
        return f"{response} never varies, so there is no relationship to describe."
    if fit.spec.absorb and math.isnan(fit.summary.predictors_r2):
        return f"The {_describe_absorbed(fit)} give {response} exactly, so there is no relationship left to describe."
    explicit_fit = make_products_explicit(fit)
    if (focus := find_focus(explicit_fit)) is None:
        scope = f" beyond the {_describe_absorbed(fit)}" if fit.spec.absorb else ""
        return f"No predictor varies{scope}, so the data cannot say what {response} goes with."
    if len(explicit_fit.spec.predictors) == 1:
        effect = _describe_focus(explicit_fit, focus)
        return f"With {_describe_absorbed(fit)}, {effect}" if fit.spec.absorb else to_upper_initial(effect)
    if fit.spec.focus is None and fit.summary.f_p_value > 1 - fit.spec.level:
        # The best of many unrelated predictors would appear significant, so none is named.
        if not has_r2:
            return f"Together, the predictors show no clear relationship with {response}."
        return f"{_describe_r2(fit)}, no more than chance could give."
    effect = _describe_focus(explicit_fit, focus)
    has_controls = len(explicit_fit.spec.predictors) > 1 + len(effects.list_moderators(explicit_fit, focus))
    effect = f"With the others held fixed, {effect}" if has_controls else to_upper_initial(effect)
    return f"{_describe_r2(fit)}. {effect}" if has_r2 else effect


def _describe_absorbed(fit: Fit) -> str:
    return f"fixed effects of {join_items(list(map(to_single_line, fit.spec.absorb)))}"


def _describe_r2(fit: Fit) -> str:
    r2 = fit.summary.predictors_r2
    percent = format_number(100 * r2, count_required_digits(99, 1000 * (1 - r2), minimum=2))
    predictors = format_count(len(fit.spec.predictors), "predictor")
    suffix = "" if fit.summary.r2_centred else " about zero"
    if fit.spec.absorb:
        suffix = f" that the {_describe_absorbed(fit)} leave (the within R²)"
    units = [to_single_line(name) for name in fit.design_info.categories if is_unit_column(fit, name)]
    if units:
        predictors += f", including the levels of {join_items(units)},"
    return f"The {predictors} account for {percent}% of the variation in {to_single_line(fit.spec.response)}{suffix}"


def _describe_focus(fit: Fit, focus: str) -> str:
    """Return one or more sentences, the first with a lower-case initial."""
    label, counts = to_single_line(focus), effects.count_value_rows(fit, focus)
    is_category = focus in fit.design_info.categories
    if len(counts) == 1 or not effects.run_predictor_test(fit, focus).df:
        others = "the fixed effects and other predictors" if fit.spec.absorb else "the other predictors"
        return f"{label} has no estimate, since it is constant or {others} determine it."
    if is_category or len(counts) == 2:
        if len(effects.list_supported_values(fit, focus)) < 2:
            second_count = sorted(counts.values())[-2]
            return (
                f"{label} has too few rows at its levels to compare them: "
                f"all but one have at most {format_count(second_count, 'row')}."
            )
        if len(counts) > 2 and _is_insignificant(fit, focus):
            return (
                f"the data show no clear difference in {describe_response(fit)} "
                f"between the {len(counts):,} levels of {label}."
            )
    step = _choose_focus_step(fit, focus)
    change = effects.estimate_difference(fit, focus, step.start, step.end)
    if is_category:
        effect = _describe_levels(fit, focus, step, change)
    elif effects.is_curved(fit, focus):
        effect = _describe_curve(fit, focus, step, change)
    else:
        effect = _describe_slope(fit, step, change)
        if change.low < 0 < change.high and _is_mostly_shared(fit, focus):
            effect += f" {label} is hard to tell apart from the other predictors (collinearity)."
    if (moderator := effects.find_moderator(fit, focus)) is None:
        return effect
    return _describe_interaction(fit, focus, moderator, step, effect)


def _choose_focus_step(fit: Fit, focus: str) -> PredictorStep:
    category = fit.design_info.categories.get(focus)
    if category and len(category.levels) == 2 and effects.list_moderators(fit, focus):
        return make_step(fit, focus, category.reference, 1 - category.reference)  # the sign of the table's coefficients
    if category or effects.is_curved(fit, focus):
        return make_step(fit, focus, *effects.find_extreme_values(fit, focus))
    return choose_step(fit, focus)


def _is_insignificant(fit: Fit, predictor: str) -> bool:
    return effects.run_predictor_test(fit, predictor).p_value > 1 - fit.spec.level


def _is_mostly_shared(fit: Fit, predictor: str) -> bool:
    """Return whether a predictor's Shapley share is large, though it adds little of that to the others."""
    if len(fit.spec.predictors) == 1 or not fit.summary.f_p_value <= 1 - fit.spec.level:
        return False
    share = compute_shares(fit)[fit.spec.predictors.index(predictor)]
    unique_share = (effects.run_predictor_test(fit, predictor).norm / fit.explained_norm) ** 2
    return bool(share * len(fit.spec.predictors) >= 1 and unique_share < share / 10)


def _describe_slope(fit: Fit, step: PredictorStep, change: Difference) -> str:
    if change.low < 0 < change.high:
        clause = to_upper_initial(step.clause)
        return f"the data show no clear relationship. {clause}, {describe_uncertain_change(fit, change)}."
    return f"{step.clause}, {describe_change(fit, change)}."


def _describe_curve(fit: Fit, predictor: str, step: PredictorStep, change: Difference) -> str:
    label = to_single_line(predictor)
    if _is_insignificant(fit, predictor) or not change.estimate:
        return (
            f"the data show no clear relationship between {label} and {to_single_line(fit.spec.y)}: "
            "a flat line fits about as well as the curve."
        )
    start, end = (format_predictor_value(fit, predictor, value) for value in (step.start, step.end))
    low, high = effects.find_supported_range(fit, predictor)
    is_trimmed = (low, high) != fit.ranges[predictor] and {low, high} & {step.start, step.end}
    scope = "over the bulk of the data, " if is_trimmed else ""
    return (
        f"{scope}the fitted curve is lowest where {label} is about {start} and highest at about {end}, "
        f"where {describe_change(fit, change)}."
    )


def _describe_levels(fit: Fit, predictor: str, step: PredictorStep, change: Difference) -> str:
    counts = effects.count_value_rows(fit, predictor)
    sizes = counts[step.end], counts[step.start]
    clause = f"{step.clause} ({sizes[0]:,} and {sizes[1]:,} rows)" if min(sizes) < _SMALL_GROUP_ROWS else step.clause
    supported_count = len(effects.list_supported_values(fit, predictor))
    if change.low < 0 < change.high:
        opening = "the largest difference is not clear" if supported_count > 2 else "the data show no clear difference"
        sentences = [f"{opening}. {to_upper_initial(clause)}, {describe_uncertain_change(fit, change)}."]
    else:
        sentences = [f"{clause}, {describe_change(fit, change)}."]
        if supported_count > 2:
            sentences.append(f"That is the largest difference among {supported_count:,} levels, picked after the fit.")
    if rare_count := len(counts) - supported_count:
        verb = "has" if rare_count == 1 else "have"
        sentences.append(f"{format_count(rare_count, 'more level')} {verb} too few rows to compare.")
    return " ".join(sentences)


def _describe_interaction(fit: Fit, focus: str, moderator: str, step: PredictorStep, average_effect: str) -> str:
    """State the effect on average or at each of two values of `moderator`, and then how it depends on `moderator`."""
    info, name = fit.design_info, to_single_line(moderator)
    p_value = fit.test_terms(
        [index for index in info.find_terms(focus) if moderator in info.term_columns[index]]
    ).p_value
    p_text = format_rounded_p_value(p_value, 1 - fit.spec.level)
    test = "" if math.isnan(p_value) else f" (interaction p {p_text if p_text[0] in '<>' else f'= {p_text}'})"
    is_significant = p_value <= 1 - fit.spec.level
    contrasts = {
        value: effects.build_contrast(fit, focus, step.start, step.end, {moderator: value})
        for value in effects.list_supported_values(fit, moderator)[:_MAX_MODERATOR_VALUES]
    }
    changes = {value: effects.estimate_contrast(fit, contrast) for value, contrast in contrasts.items()}
    values = sorted(
        (value for value in changes if not math.isnan(changes[value].estimate)),
        key=lambda value: changes[value].estimate,
    )
    extremes = sorted({*values[:1], *values[-1:]})
    shifts = " and ".join(
        f"{describe_shift_with_interval(fit, changes[value])} "
        f"if {name} is {format_predictor_value(fit, moderator, value)}"
        for value in extremes
    )
    is_binary = len(effects.count_value_rows(fit, moderator)) == 2 and len(extremes) == 2
    is_focus_binary = len(effects.count_value_rows(fit, focus)) == 2
    if (
        is_binary
        and (is_significant or is_focus_binary)
        and (is_focus_binary or (focus in fit.ranges and not effects.is_curved(fit, focus)))
    ):
        difference = effects.estimate_contrast(fit, contrasts[extremes[1]] - contrasts[extremes[0]])
        subject = "The difference in differences" if is_focus_binary else "The second minus the first"
        verdict = ", which may be chance" if p_value > 1 - fit.spec.level else ""
        return (
            f"{step.clause}, {describe_response(fit)} is {shifts}. "
            f"{subject} is {describe_signed_difference(fit, difference)}{verdict}."
        )
    if p_value > 1 - fit.spec.level:
        return f"{average_effect} There is no clear evidence that this depends on {name}{test}."
    details = f": it is {shifts}" if len(extremes) == 2 else ""
    if not is_significant:
        return f"{average_effect} This is an average over {name}{details}."
    return f"{average_effect} This is an average over {name}, on which it depends{test}{details}."
