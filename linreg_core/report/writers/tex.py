"""Writes a LaTeX document with booktabs tables, for pdfLaTeX, XeLaTeX or LuaLaTeX."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from linreg_core.report.blocks import (
    MAX_UNBROKEN_ROWS,
    Block,
    Document,
    Equation,
    FormattedNumber,
    Italic,
    Paragraph,
    TableBlock,
)

_PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage[margin=2.4cm]{geometry}
\usepackage{array,booktabs,iftex,longtable}
\ifPDFTeX
  \usepackage[T1]{fontenc}
  \usepackage{lmodern}
  % pdfLaTeX has only Latin letters, and prints any other as its code point. XeLaTeX looks for a font that has it.
  \newcommand\foreign[3]{#3}
\else
  \usepackage{fontspec}
  \newcommand\tryfont[2]{\iffontchar\font"#1 \else\IfFontExistsTF{#2}{\fontspec{#2}}{}\fi}
  \newcommand\foreign[3]{{\tryfont{#1}{DejaVu Serif}\tryfont{#1}{Times New Roman}\tryfont{#1}{Noto Sans CJK SC}%
    \tryfont{#1}{Microsoft YaHei}\tryfont{#1}{Arial Unicode MS}\tryfont{#1}{DejaVu Sans}\tryfont{#1}{FreeSerif}%
    \iffontchar\font"#1 #2\else\normalfont#3\fi}}
\fi
\setlength\parindent{0pt}
\setlength\parskip{1ex}
\setlength\LTleft{0pt}
\setlength\tabcolsep{4.5pt}
\setlength\emergencystretch{4em}
"""
_TEXT_SYMBOLS = {
    **{"\\": "backslash", "^": "asciicircum", "~": "asciitilde", "<": "less", ">": "greater", "|": "bar"},
    **{'"': "quotedbl", "`": "asciigrave", "'": "quotesingle"},
    **{"€": "euro", "…": "ellipsis", "–": "endash", "—": "emdash"},
}
_MATH_SYMBOLS = {"−": "-", "∞": r"\infty", "β": r"\beta", "χ": r"\chi", "σ": r"\sigma", "η": r"\eta", "Δ": r"\Delta"}
_ESCAPES = {
    **{char: f"\\{char}" for char in "#$%&_{}"},
    **{char: f"{{{char}}}" for char in "[]*"},  # after \\ they would be read as its options
    **{char: f"\\text{name}{{}}" for char, name in _TEXT_SYMBOLS.items()},
    **{char: f"\\ensuremath{{{command}}}" for char, command in _MATH_SYMBOLS.items()},
}
_LATIN = re.compile(r"(?![ĦħĸĿŀŉŦŧſ])[ -ž]")
_MAX_UNWRAPPED_LENGTH = 28  # of a table's first column, in characters


def render_latex(document: Document) -> bytes:
    parts = [rf"\section*{{{_render_text(document.title)}}}"]
    for section in document.sections:
        if section_parts := [part for block in section.blocks for part in _render_block(block)]:
            parts += [rf"\subsection*{{{_render_text(section.heading)}}}", *section_parts]
    body = "\n\n".join(parts)
    engine_directive = "% !TEX program = xelatex\n" if r"\foreign" in body else ""
    return f"{engine_directive}{_PREAMBLE}\\begin{{document}}\n\n{body}\n\n\\end{{document}}\n".encode()


def _render_block(block: Block) -> Iterator[str]:
    if isinstance(block, Paragraph):
        yield "".join(map(_render_text, block.runs))
    elif isinstance(block, Equation):
        yield f"\\begin{{quote}}\\raggedright\n{_render_text(block.text)}\n\\end{{quote}}"
    elif isinstance(block, TableBlock):
        yield _render_table(block)


def _render_table(table: TableBlock) -> str:
    font_size, column_types = _choose_table_layout(table)
    title = rf"\textbf{{Table {table.number}}}\\*\textit{{{_render_text(table.title)}}}"
    no_break = "*" if len(table.rows) <= MAX_UNBROKEN_ROWS else ""
    lines = [
        r"\par\pagebreak[2]\addvspace{2ex}" + title + r"\par\nopagebreak",
        "{" + font_size + r"\setlength\LTpre{0pt}\setlength\LTpost{0pt}",
        rf"\begin{{longtable}}{{@{{}}{column_types}@{{}}}}",
        r"\toprule",
        _render_row(table.header),
        r"\midrule\endhead\bottomrule\endfoot",
        *(_render_row(cells) + no_break for cells in table.rows),
        r"\end{longtable}}",
    ]
    if table.note:
        lines.append(rf"\nopagebreak{{\small\textit{{Note.}} {_render_text(table.note)}\par}}")
    return "\n".join(lines)


def _choose_table_layout(table: TableBlock) -> tuple[str, str]:
    """Return the font size command and the column types with which `table` fits the line."""
    if table.is_prose:
        return r"\small", "l" * (len(table.header) - 1) + _make_wrapping_column(0.56)
    name_length, *number_lengths = table.column_lengths
    numbers_length = sum(length + 2 for length in number_lengths)
    font_size, line_length = (r"\small", 95) if numbers_length < 72 else (r"\scriptsize", 125)
    if name_length <= min(_MAX_UNWRAPPED_LENGTH, line_length - numbers_length):
        name_column = "l"
    else:
        name_column = _make_wrapping_column(max(0.12, 0.97 - numbers_length / line_length))
    return font_size, name_column + "r" * len(number_lengths)


def _make_wrapping_column(line_fraction: float) -> str:
    return rf">{{\raggedright\arraybackslash}}p{{{line_fraction:.2f}\linewidth}}"


def _render_row(cells: Sequence[str]) -> str:
    return " & ".join(map(_render_text, cells)) + r" \\"


def _render_text(text: str) -> str:
    escaped = "".join(
        "".join(_ESCAPES.get(char, char) for char in chars) if is_supported else _render_foreign_text("".join(chars))
        for is_supported, chars in groupby(text, _is_supported)
    )
    escaped = re.sub(r"(?<=[-,])(?=[-,])", "{}", escaped)  # prevents ligatures
    escaped = re.sub(r"[0-9a-f]{16}(?=[0-9a-f]{16})", r"\g<0>\\allowbreak{}", escaped)  # lets a digest wrap
    if isinstance(text, FormattedNumber):
        return re.sub("^-", "$-$", escaped)
    return rf"\textit{{{escaped}}}" if isinstance(text, Italic) else escaped


def _is_supported(char: str) -> bool:
    """Return whether pdfLaTeX can print `char`."""
    return char in _ESCAPES or bool(_LATIN.match(char))


def _render_foreign_text(text: str) -> str:
    """Return the preamble's macro for `text`, which falls back on its code points if no font has it."""
    code_points = r"\allowbreak".join(f"[U+{ord(char):04X}]" for char in text)
    return rf"\foreign{{{ord(text[0]):X}}}{{{text}}}{{{code_points}}}"
