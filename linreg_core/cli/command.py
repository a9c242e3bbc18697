"""Defines the subcommands, validates their arguments, and dispatches to their actions."""

import argparse
import os
import shlex
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from linreg_core.cli import actions
from linreg_core.cli.effects import EFFECT_COMMANDS
from linreg_core.cli.model_options import (
    add_data_options,
    add_missing_strategy_option,
    add_model_options,
    has_model_options,
)
from linreg_core.cli.optimization import add_goal_options, run_optimization
from linreg_core.cli.output import add_output_options, check_output_paths, choose_format, write_output
from linreg_core.cli.reading import add_reading_options
from linreg_core.cli.selection import add_search_options, run_selection
from linreg_core.errors import LinregError
from linreg_core.persistence.analysis import SavedAnalysis
from linreg_core.report.report import DOCUMENT_FORMATS, FORMAT_SUFFIXES, Report
from linreg_core.streaming.files import FileSelection, estimate_size, is_large, select_files
from linreg_core.version import __version__

type Action = Callable[[Report, argparse.Namespace], bytes]


class _Parser(argparse.ArgumentParser):
    """Reports an error on one line, without the usage text."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See {self.prog} --help.\n")


def run_command(arguments: Sequence[str]) -> int:
    """Run the subcommand in `arguments`, and return the exit status."""
    try:
        _run_action(_build_parser().parse_args(arguments))
    except LinregError as error:
        print(f"linreg: {error}", file=sys.stderr)
        return 1
    except MemoryError:
        print("linreg: Out of memory. Use fewer rows or predictors, or a machine with more memory.", file=sys.stderr)
        return 1
    except BrokenPipeError:  # a consumer such as `head` closed the pipe, so the flush at exit must not write to it
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    return 0


def _run_action(options: argparse.Namespace) -> None:
    _check_model_source(options)
    options.format = choose_format(options.output, options.format, options.formats)
    options.selection = select_files(options.files) if options.files else FileSelection([], [])
    options.files = options.selection.paths
    input_paths = [*options.files, options.analysis, *(getattr(options, name, None) for name in ("new", "readings"))]
    check_output_paths([options.output, options.save_analysis], input_paths)
    saved = SavedAnalysis.load(options.analysis) if options.analysis else None
    prefers_streaming = getattr(options, "scheduler", None) is not None or is_large(estimate_size(options.files))
    if prefers_streaming and (content := actions.run_streamed_fit(options, saved)) is not None:
        write_output(content, options.output)
        return
    if options.command == "select":  # it has no model to report on until it has searched
        run_selection(options, saved)
        return
    report = actions.build_report(options, saved)
    write_output(options.action(report, options), options.output)
    if options.save_analysis:
        SavedAnalysis.of(report).save(options.save_analysis)


def _check_model_source(options: argparse.Namespace) -> None:
    """Exit with a usage error unless the model comes either from --analysis or from the other options."""
    model_option = "model" if options.command == "compare" else "x"
    if options.analysis:
        if has_model_options(options):
            options.parser.error("the model comes from --analysis, so leave out the options that describe one")
    elif options.command == "select":
        if not options.files or options.y is None:
            options.parser.error("the following arguments are required: FILE and --y")
    elif not options.files or options.y is None or not getattr(options, model_option):
        options.parser.error(f"the following arguments are required: FILE, --y and --{model_option}")


def _build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="linreg",
        description="Linear regression. With no command, this opens the dashboard, "
        "and takes Streamlit's flags, such as --server.port 8600.",
    )
    parser.add_argument("--version", action="version", version=f"linreg {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def add_command(name: str, action: Action | None, help_text: str, formats: list[str]) -> argparse.ArgumentParser:
        """Add a subcommand with the shared options. The first of `formats` is its default."""
        command = subparsers.add_parser(
            name, help=help_text, description=f"{help_text.capitalize()}.", allow_abbrev=False
        )
        command.add_argument(
            "files", nargs="*", type=Path, metavar="FILE", help="files with the same columns, folders or patterns"
        )
        command.set_defaults(command=name, action=action, parser=command)
        add_data_options(command)
        if name != "compare":
            add_model_options(command)
        add_reading_options(command)
        add_output_options(command, formats)
        return command

    fit = add_command("fit", actions.run_fit, "fit a model by least squares", list(FORMAT_SUFFIXES))
    fit.add_argument("--scheduler", metavar="ADDRESS", help="stream the files on a Dask cluster")

    robustness = add_command(
        "robustness",
        actions.run_robustness,
        "estimate one coefficient in five ways (sensitivity analysis)",
        ["text", "json"],
    )
    robustness.add_argument("--term", metavar="NAME", help="as in the coefficient table (default: that of the focus)")

    predict = add_command(
        "predict", actions.run_predict, "fit a model, and predict for new rows", ["csv", "json", *DOCUMENT_FORMATS]
    )
    predict.add_argument("--new", type=Path, required=True, metavar="FILE", help="the rows to predict for")

    calibrate = add_command(
        "calibrate",
        actions.run_calibrate,
        "fit a curve, and estimate x from readings (inverse prediction)",
        list(FORMAT_SUFFIXES),
    )
    reading_sources = calibrate.add_mutually_exclusive_group()
    reading_sources.add_argument(
        "--reading",
        nargs="+",
        action="append",
        default=[],
        metavar="Y",
        help="one sample's readings, after its name if it has one; repeat for more",
    )
    reading_sources.add_argument("--readings", type=Path, metavar="FILE", help="a text file with one sample a line")
    calibrate.add_argument(
        "--sample-names",
        action=argparse.BooleanOptionalAction,
        help="whether each sample's first value is its name (default: detected)",
    )
    calibrate.add_argument(
        "--replicates", type=int, default=1, metavar="M", help="how many readings each single reading is the mean of"
    )
    calibrate.add_argument(
        "--reading-weight", type=float, metavar="W", help="a reading's weight, where weights come from a column"
    )

    add_goal_options(
        add_command("optimize", run_optimization, "find the settings that give a chosen response", ["text", "json"])
    )

    compare = add_command("compare", actions.run_compare, "compare models on identical rows", ["text", "json"])
    compare.add_argument(
        "--model",
        type=_parse_model_options,
        action="append",
        default=[],
        metavar='"OPTIONS"',
        help='as for fit, such as "--x a --log a"',
    )
    compare.add_argument("--folds", type=int, default=10, metavar="K", help="for cross-validation (default 10)")
    compare.add_argument(
        "--rivals", action="store_true", help="also score ridge and lasso on the largest model's terms"
    )

    importance = add_command(
        "importance", actions.run_importance, "give each predictor's share of R^2", ["text", "json"]
    )
    importance.add_argument(
        "--resamples", type=int, default=0, metavar="N", help="for each share's spread, such as 100"
    )

    for name, command in EFFECT_COMMANDS.items():
        command.add_options(
            add_command(name, actions.run_effect, command.help_text, ["text", "json", *DOCUMENT_FORMATS])
        )

    add_search_options(
        add_command("select", None, "choose predictors among candidates", ["text", "json", *DOCUMENT_FORMATS])
    )
    return parser


def _parse_model_options(text: str) -> argparse.Namespace:
    """Parse the value of one --model option."""
    parser = _Parser(prog="linreg fit", allow_abbrev=False, add_help=False)
    add_model_options(parser)
    add_missing_strategy_option(parser)
    model_options = parser.parse_args(shlex.split(text))
    if not model_options.x:
        parser.error("the following arguments are required: --x")
    return model_options
