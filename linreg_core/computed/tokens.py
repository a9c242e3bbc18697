"""Splits a formula into tokens, and defines the error that points into one."""

import re
from dataclasses import dataclass
from typing import Literal

from linreg_core.errors import ModelError
from linreg_core.formatting import quote_text, to_single_line

MAX_FORMULA_LENGTH = 4_000

type TokenKind = Literal["column", "number", "text", "word", "symbol", "end"]

_EXCERPT_RADIUS = 30
_PATTERN = re.compile(
    r"""(?P<space>[\s\u200b\ufeff]+)
    |(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<word>[^\W\d][\w.]*)
    |(?P<text>"(?:[^"]|"")*"|'(?:[^']|'')*'
        |[\u201c-\u201e][^\u201c\u201d"]*[\u201c\u201d"]|[\u2018-\u201a][^\u2018\u2019']*[\u2018\u2019'])
    |(?P<symbol>\*\*|<>|[<>=!]=|[-+*/^<>=(),−–×÷≤≥≠])""",
    re.VERBOSE,
)
_ESCAPE_OR_BRACKET = re.compile(r"\\[][\\]|[][]")
_SYMBOL_ALIASES = {"**": "^", "==": "=", "<>": "!="} | dict(
    zip("−–×÷≤≥≠", ("-", "-", "*", "/", "<=", ">=", "!="), strict=True)
)
_HINTS_BY_CHARACTERS = {
    ";": "Separate arguments with commas, and write decimals with a point: if([a] > 1.5, 1, 0).",
    "&": 'Write "and" between two conditions. Text cannot be joined.',
    "|": 'Write "or" between two conditions.',
    "!~": 'Write "not" before a condition, or != for "is not".',
    "%": "Write a percentage as a decimal, such as 0.05, and a remainder as mod([a], 2).",
    "$`@{}": "Write a column as its name in square brackets, such as [price], and a number with no unit.",
    ":": "List the columns one by one, such as mean([a], [b], [c]).",
    "]": r"No [ opens it. Inside a column's name, write \] for a bracket that has no partner.",
    "\"'\u2018\u2019\u201a\u201c\u201d\u201e": "The text has no closing quote. Add one.",
}


@dataclass(frozen=True)
class Span:
    """The characters `formula[start:end]`."""

    formula: str
    start: int
    end: int

    def __str__(self) -> str:
        return self.formula[self.start : self.end]

    def extend_to(self, last: Span) -> Span:
        return Span(self.formula, self.start, last.end)


class FormulaError(ModelError):
    """A formula is invalid at `span`. `reason` has the cause and the remedy, and `column` the name that it defines."""

    def __init__(self, reason: str, span: Span, column: str = "") -> None:
        super().__init__(reason, span, column)
        self.reason, self.span, self.column = reason, span, column

    def __str__(self) -> str:
        formula = f"the formula of {quote_text(self.column)}" if self.column else "the formula"
        return f"In {formula}, at character {self.position} ({'▶'.join(self._split_excerpt())}): {self.reason}"

    @property
    def position(self) -> int:
        """The number of the first faulty character, from 1."""
        return self.span.start + 1

    def format_pointer(self) -> str:
        """Return two lines for a fixed-width font: an excerpt of the formula, and carets under the fault."""
        before, after = self._split_excerpt()
        return f"{before}{after}\n{' ' * len(before)}{'^' * max(1, min(len(str(self.span)), len(after)))}"

    def _split_excerpt(self) -> tuple[str, str]:
        line = to_single_line(self.span.formula)
        before, after = line[: self.span.start], line[self.span.start :]
        return (
            before if len(before) <= _EXCERPT_RADIUS else f"…{before[-_EXCERPT_RADIUS:]}",
            after if len(after) <= _EXCERPT_RADIUS else f"{after[:_EXCERPT_RADIUS]}…",
        )


@dataclass(frozen=True)
class Token:
    """`value` is a column's name or a text without escapes, a word in lower case, or a symbol's standard spelling."""

    kind: TokenKind
    value: str
    span: Span


def split_tokens(formula: str) -> list[Token]:
    """Return the tokens of `formula`, the last of which has the kind "end"."""
    if len(formula) > MAX_FORMULA_LENGTH:
        raise FormulaError(
            f"It has {len(formula):,} characters, and the limit is {MAX_FORMULA_LENGTH:,}. "
            "Split it into several computed columns.",
            Span(formula, MAX_FORMULA_LENGTH, len(formula)),
        )
    tokens, index = [], 0
    while index < len(formula):
        if formula[index] == "[":
            tokens.append(_read_column(formula, index))
            index = tokens[-1].span.end
        elif match := _PATTERN.match(formula, index):
            index = match.end()
            if not match["space"]:
                tokens.append(_create_token(match))
        else:
            raise FormulaError(_describe_character(formula[index]), Span(formula, index, index + 1))
    return [*tokens, Token("end", "", Span(formula, index, index))]


def format_reference(name: str) -> str:
    """Return the column `name` as a formula writes it. Brackets are escaped only where they do not pair up."""
    unpaired = name
    while (reduced := re.sub(r"\[[^][]*\]", "", unpaired)) != unpaired:
        unpaired = reduced
    needs_escapes = "\\" in name or "[" in unpaired or "]" in unpaired
    return "[" + (re.sub(r"[][\\]", r"\\\g<0>", name) if needs_escapes else name) + "]"


def _read_column(formula: str, start: int) -> Token:
    depth = 0
    for match in _ESCAPE_OR_BRACKET.finditer(formula, start):
        depth += {"[": 1, "]": -1}.get(match[0], 0)
        if not depth:
            name = re.sub(r"\\([][\\])", r"\1", formula[start + 1 : match.start()])
            span = Span(formula, start, match.end())
            if not name:
                raise FormulaError("The brackets are empty. Put a column's name between them.", span)
            return Token("column", name, span)
    raise FormulaError("This [ is never closed. Add ] after the column's name.", Span(formula, start, start + 1))


def _create_token(match: re.Match[str]) -> Token:
    source, span = match[0], Span(match.string, *match.span())
    if match["text"]:
        return Token("text", source[1:-1].replace(2 * source[0], source[0]), span)
    if match["symbol"]:
        return Token("symbol", _SYMBOL_ALIASES.get(source, source), span)
    return Token("number" if match["number"] else "word", source.lower(), span)


def _describe_character(character: str) -> str:
    hints = (hint for characters, hint in _HINTS_BY_CHARACTERS.items() if character in characters)
    hint = next(hints, "Remove it, or put it inside [a column's name] or quotes.")
    return f"The character {character if character.isprintable() else ascii(character)} is not valid here. {hint}"
