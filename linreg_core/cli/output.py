"""Defines the output options, chooses the format, and writes the result."""

import argparse
import codecs
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from linreg_core.errors import LinregError
from linreg_core.files import write_atomically
from linreg_core.formatting import quote_text
from linreg_core.report.report import FORMAT_SUFFIXES, infer_format
from linreg_core.report.sections import SECTIONS

_BINARY_FORMATS = ("xlsx", "docx")


def add_output_options(parser: argparse.ArgumentParser, formats: Sequence[str]) -> None:
    add_option = parser.add_argument_group("output").add_argument
    add_option("--format", choices=formats, help=f"default: {formats[0]}, or what the suffix of --output says")
    add_option("--output", type=Path, metavar="FILE", help="write to a file")
    add_option(
        "--save-analysis", type=Path, metavar="FILE", help="also save every choice, for --analysis or the dashboard"
    )
    # These have no default, so that only a given one overrides a saved analysis.
    add_override = partial(add_option, default=argparse.SUPPRESS)
    if "csv" in formats:
        add_override("--decimal-comma", action="store_true", help="a CSV has semicolons and decimal commas")
    if "docx" in formats:
        add_override("--sections", nargs="+", choices=SECTIONS, metavar="NAME", help=", ".join(SECTIONS))
        add_override("--digits", type=int, metavar="N", help="significant digits in a document (default 3)")
        add_override("--title", help="of a document")
    parser.set_defaults(formats=formats)


def check_output_paths(output_paths: Sequence[Path | None], input_paths: Sequence[Path | None]) -> None:
    """Raise `LinregError` if an output would overwrite an input or another output."""
    targets = [path for path in output_paths if path]
    for target in targets:
        if any(path and _is_same_file(target, path) for path in input_paths):
            raise LinregError(f"{quote_text(target)} is an input file. Choose another name for the output.")
    if len({path.expanduser().resolve() for path in targets}) < len(targets):
        raise LinregError("The output and the saved analysis have the same name. Give each its own.")


def choose_format(output_path: Path | None, requested_format: str | None, formats: Sequence[str]) -> str:
    """Return the format of the suffix of `output_path`, or else `requested_format`, or else the first of `formats`."""
    file_format = infer_format(output_path, formats) if output_path else requested_format or formats[0]
    if requested_format not in (None, file_format):
        raise LinregError(
            f"The suffix of {quote_text(output_path)} means {file_format}, not {requested_format}. Leave out --format."
        )
    if file_format in _BINARY_FORMATS and not output_path:
        raise LinregError(
            f"That format needs a file. Give --output, with a name that ends in {FORMAT_SUFFIXES[file_format]}."
        )
    return file_format


def write_output(content: bytes, output_path: Path | None) -> None:
    """Write `content` to `output_path`, or else to standard output without a byte order mark."""
    if output_path:
        write_atomically(output_path, content)
    else:
        sys.stdout.buffer.write(content.removeprefix(codecs.BOM_UTF8))
        sys.stdout.flush()


def _is_same_file(first: Path, second: Path) -> bool:
    try:
        return first.expanduser().samefile(second.expanduser())
    except OSError:
        return False
