"""The lines of a script that print a requested effect of `fit`. Every name enters them through `repr`."""

from linreg_core.postestimation.requests import Anova, Effect, Hypothesis, MarginalMeans, Slopes
from linreg_core.spec_value import format_source


def format_effect_lines(request: Effect) -> list[str]:
    match request:
        case MarginalMeans(predictor, by, control, adjust):
            return [
                _format_print("compute_marginal_means", predictor, by=by),
                _format_print("compare_levels", predictor, adjust=adjust, by=by, control=control),
            ]
        case Slopes(predictor, by, at):
            lines = [_format_print("compute_slopes", predictor)]
            if by is not None:
                lines += [
                    _format_print("compute_slopes", predictor, by=by, at=at),
                    f"if lr.has_johnson_neyman(fit, {predictor!r}, {by!r}):",
                    f"    print({_format_call('compute_johnson_neyman', predictor, by)}.regions.to_string())",
                ]
            return lines
        case Hypothesis(restrictions, values):
            return [
                f"test = {_format_call('run_wald_test', restrictions, values=values)}",
                "print(test.table.to_string(), test.statistic, test.df, test.p_value, sep='\\n')",
            ]
        case Anova(ss_type):
            return [_format_print("compute_anova", ss_type=ss_type)]


def _format_print(function: str, *arguments: object, **keywords: object) -> str:
    return f"print({_format_call(function, *arguments, **keywords)}.to_string())"


def _format_call(function: str, *arguments: object, **keywords: object) -> str:
    """Return the call on `fit`, without the keywords that are None."""
    named = (f"{name}={format_source(value)}" for name, value in keywords.items() if value is not None)
    return f"lr.{function}({', '.join(['fit', *map(format_source, arguments), *named])})"
