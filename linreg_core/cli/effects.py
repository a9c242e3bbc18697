"""`linreg means`, `slopes`, `test` and `anova`: their options, and the request that those make."""

import argparse
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from linreg_core.errors import LinregError
from linreg_core.formatting import quote_text
from linreg_core.postestimation.anova import ANOVA_TYPE_LABELS
from linreg_core.postestimation.means import ADJUSTMENT_LABELS
from linreg_core.postestimation.requests import Anova, Effect, Hypothesis, MarginalMeans, Slopes


@dataclass(frozen=True)
class EffectCommand:
    help_text: str
    add_options: Callable[[argparse.ArgumentParser], None]
    build_request: Callable[[argparse.Namespace], Effect]


def _add_means_options(parser: argparse.ArgumentParser) -> None:
    add_option = parser.add_argument_group("means").add_argument
    add_option("--of", required=True, metavar="COL", help="a category, or a predictor with two values")
    add_option("--by", metavar="COL", help="within each level of this predictor")
    add_option("--control", metavar="LEVEL", help="compare each level with this one (default: all pairs)")
    add_option("--adjust", choices=ADJUSTMENT_LABELS, help="default: tukey, or holm with --control")


def _add_slopes_options(parser: argparse.ArgumentParser) -> None:
    add_option = parser.add_argument_group("slopes").add_argument
    add_option("--of", required=True, metavar="COL", help="the predictor")
    add_option("--by", metavar="COL", help="a moderator, for simple slopes and Johnson-Neyman bounds")
    add_option("--at", nargs="+", type=float, metavar="VALUE", help="of the moderator (default: mean and mean +- SD)")


def _add_test_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "hypothesis", "Each NAME is as in the coefficient table. Repeat for a joint test."
    )
    for flag, count, metavar, help_text in (
        ("--coefficient", 2, ("NAME", "VALUE"), "a coefficient has this value"),
        ("--equal", 2, ("NAME", "NAME"), "two coefficients are equal"),
        ("--combination", "+", "ITEM", "WEIGHT NAME [WEIGHT NAME ...] VALUE: a weighted sum has this value"),
    ):
        group.add_argument(flag, nargs=count, action="append", default=[], metavar=metavar, help=help_text)


def _add_anova_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ss-type", type=int, choices=ANOVA_TYPE_LABELS, default=2, help="the type of the sums of squares (default 2)"
    )


def _build_hypothesis(options: argparse.Namespace) -> Hypothesis:
    combinations = [
        *(["1", name, value] for name, value in options.coefficient),
        *(["1", first, "-1", second, "0"] for first, second in options.equal),
        *options.combination,
    ]
    if not combinations:
        options.parser.error("give --coefficient, --equal or --combination")
    return Hypothesis(
        tuple(map(_parse_weights, combinations)), tuple(_parse_number(items[-1]) for items in combinations)
    )


def _parse_weights(items: Sequence[str]) -> dict[str, float]:
    if len(items) < 3 or len(items) % 2 == 0:
        raise LinregError(
            f"--combination {quote_text(' '.join(items))} is incomplete. Give a weight and a name for each "
            "coefficient, and then the value: 1 a -2 b 0."
        )
    weights = defaultdict[str, float](float)
    for weight, name in zip(items[:-1:2], items[1::2], strict=True):
        weights[name] += _parse_number(weight)
    return weights


def _parse_number(text: str) -> float:
    try:
        return float(text)
    except ValueError as error:
        raise LinregError(f"The weight or value {quote_text(text)} is not a number. Write it as 1 or -0.5.") from error


EFFECT_COMMANDS = {
    "means": EffectCommand(
        "give a category's adjusted means, and compare its levels",
        _add_means_options,
        lambda options: MarginalMeans(options.of, options.by, options.control, options.adjust),
    ),
    "slopes": EffectCommand(
        "give a predictor's average slope, and its slopes across a moderator",
        _add_slopes_options,
        lambda options: Slopes(options.of, options.by, options.at),
    ),
    "test": EffectCommand("test a linear hypothesis about the coefficients", _add_test_options, _build_hypothesis),
    "anova": EffectCommand(
        "give the full analysis of variance", _add_anova_options, lambda options: Anova(options.ss_type)
    ),
}
