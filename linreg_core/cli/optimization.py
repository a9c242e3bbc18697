"""`linreg optimize`: the predictors' values that give the highest, the lowest or a target prediction."""

import argparse
from collections.abc import Sequence

from linreg_core.cli.reading import print_notes
from linreg_core.errors import ModelError
from linreg_core.formatting import quote_text
from linreg_core.postestimation.optimization import find_settings
from linreg_core.report.penalized import omit_inference_columns
from linreg_core.report.predictions import build_prediction_metrics
from linreg_core.report.profiler import build_settings_table, describe_settings
from linreg_core.report.report import Report
from linreg_core.report.result_table import format_metrics
from linreg_core.report.serialization import format_json


def add_goal_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("goal", "Each predictor that is not held stays within its range in the data.")
    goals = group.add_mutually_exclusive_group(required=True)
    for goal in ("highest", "lowest"):
        goals.add_argument(f"--{goal}", dest="goal", action="store_const", const=goal, help=f"the {goal} prediction")
    goals.add_argument("--target", dest="goal", type=float, metavar="Y", help="a prediction of Y")
    group.add_argument("--hold", action="append", default=[], metavar="COL=VALUE", help="fix a predictor's value")


def run_optimization(report: Report, options: argparse.Namespace) -> bytes:
    fit = report.fit
    held = dict(_parse_held_value(text, fit.spec.predictors) for text in options.hold)
    settings = find_settings(fit, options.goal, held)
    print_notes(settings.notes)
    table, notes = build_settings_table(settings), [str(note) for note in (*report.notes, *settings.notes)]
    if options.format == "json":
        [prediction] = omit_inference_columns(fit, settings.prediction.to_frame().T).to_dict("records")
        entries = {"goal": options.goal, "reached": settings.is_reached, "level": fit.spec.level}
        return format_json({**entries, "settings": table.records, "prediction": prediction, "notes": notes}).encode()
    parts = [
        table.to_text(),
        format_metrics(build_prediction_metrics(fit, settings.prediction)),
        describe_settings(fit, options.goal, list(held), settings.is_reached, settings.is_extrapolated),
        *(f"Note: {note}" for note in notes if options.output),
    ]
    return ("\n\n".join(parts) + "\n").encode()


def _parse_held_value(text: str, predictors: Sequence[str]) -> tuple[str, str]:
    """Split `text` after the longest of `predictors` that it starts with, or else at its first equals sign."""
    if "=" not in text:
        raise ModelError(f"--hold takes COL=VALUE, such as age=40, not {quote_text(text)}.")
    name = max((name for name in predictors if text.startswith(f"{name}=")), key=len, default=text.partition("=")[0])
    return name, text[len(name) + 1 :]
