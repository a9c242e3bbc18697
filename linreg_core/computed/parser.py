"""Parses a formula into a tree of the operations in `OPERATIONS`. No text is ever run as code."""

import difflib
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from linreg_core.computed.operations import FUNCTIONS
from linreg_core.computed.tokens import FormulaError, Span, Token, format_reference, split_tokens
from linreg_core.errors import ModelError
from linreg_core.formatting import format_count, quote_text

MAX_DEPTH = 50

_NOT, _COMPARISON, _SIGN = 3, 4, 7
_PRECEDENCES = {"or": 1, "and": 2, "+": 5, "-": 5, "*": 6, "/": 6, "^": 8} | dict.fromkeys(
    ("=", "!=", "<", "<=", ">", ">="), _COMPARISON
)
_CONSTANTS = {"true": 1.0, "false": 0.0, "missing": math.nan, "na": math.nan}
# The names in Excel and R that have the same meaning.
_FUNCTION_ALIASES = {
    "ln": "log",
    "average": "mean",
    "ifelse": "if",
    "if_else": "if",
    "is.na": "is_missing",
    "isblank": "is_missing",
    "pmin": "min",
    "pmax": "max",
}
_FUNCTION_REPLACEMENTS = {"cut": "bin", "switch": "recode", "rowmeans": "mean", "rowsums": "sum", "ifs": "if"}
_DECIMAL_COMMA = re.compile("[0-9],[0-9]")


@dataclass(frozen=True, eq=False)
class Literal:
    span: Span
    value: float | str


@dataclass(frozen=True, eq=False)
class Reference:
    span: Span
    column: str


@dataclass(frozen=True, eq=False)
class Call:
    """`operation` is a key of `OPERATIONS`."""

    span: Span
    operation: str
    arguments: tuple[Node, ...]
    min_count: int | None = None


type Node = Literal | Reference | Call


def parse_formula(formula: str) -> Node:
    """Return the tree of `formula`. Raises FormulaError."""
    if not isinstance(formula, str):
        raise ModelError(f'A formula is text, such as "[price] / [area]", not {type(formula).__name__}.')
    return _Parser(split_tokens(formula)).parse_all()


def walk_tree(root: Node) -> Iterator[Node]:
    """Yield each node after its arguments. It does not recurse, since a long sum is a deep tree."""
    nodes, pending = [], [root]
    while pending:
        nodes.append(node := pending.pop())
        if isinstance(node, Call):
            pending += node.arguments
    return reversed(nodes)


def list_references(root: Node) -> list[Reference]:
    """Return every mention of a column, from left to right."""
    return [node for node in walk_tree(root) if isinstance(node, Reference)]


class _Parser:
    """A precedence-climbing parser."""

    def __init__(self, tokens: list[Token]) -> None:
        self.tokens, self.index, self.depth = tokens, 0, 0

    @property
    def token(self) -> Token:
        return self.tokens[self.index]

    def parse_all(self) -> Node:
        self._accept_symbol("=")
        if self.token.kind == "end":
            raise FormulaError("It is empty. Write one such as [price] / [area].", self.token.span)
        root = self._parse_expression()
        if self.token.span.start < len(self.token.span.formula):
            raise self._create_unexpected_error()
        return root

    def _take_token(self) -> Token:
        self.index += 1
        return self.tokens[self.index - 1]

    def _is_symbol(self, symbol: str) -> bool:
        return (self.token.kind, self.token.value) == ("symbol", symbol)

    def _accept_symbol(self, symbol: str) -> Token | None:
        return self._take_token() if self._is_symbol(symbol) else None

    def _get_precedence(self) -> int:
        """Return that of the current token as a binary operator, or 0 if it is none."""
        return _PRECEDENCES.get(self.token.value, 0) if self.token.kind in ("symbol", "word") else 0

    def _get_span_from(self, first: Token) -> Span:
        return first.span.extend_to(self.tokens[self.index - 1].span)

    def _parse_expression(self, min_precedence: int = 1) -> Node:
        first = self.token
        if self.depth > MAX_DEPTH:
            reason = f"It is nested more than {MAX_DEPTH} levels deep. Split it into several computed columns."
            raise FormulaError(reason, first.span)
        self.depth += 1
        left = self._parse_operand()
        while (precedence := self._get_precedence()) >= min_precedence:
            operator = self._take_token().value
            right = self._parse_expression(precedence if operator == "^" else precedence + 1)
            left = Call(self._get_span_from(first), operator, (left, right))
            if precedence == _COMPARISON:
                self._check_comparison(left)
        self.depth -= 1
        return left

    def _check_comparison(self, comparison: Call) -> None:
        if self._get_precedence() == _COMPARISON:
            raise FormulaError('Comparisons do not chain. Join two with "and": 1 < [a] and [a] < 5.', self.token.span)
        for side in comparison.arguments:
            if isinstance(side, Literal) and isinstance(side.value, float) and math.isnan(side.value):
                raise FormulaError("A comparison with missing is always missing. Use is_missing([a]).", side.span)

    def _parse_operand(self) -> Node:
        token = self._take_token()
        match token.kind, token.value:
            case "column", name:
                return Reference(token.span, name)
            case "text", text:
                if not text.strip():
                    raise FormulaError("Empty text is a missing value. Write missing, or is_missing([a]).", token.span)
                return Literal(token.span, text)
            case "number", digits:
                if math.isinf(number := float(digits)):
                    raise FormulaError("This number is too large. The limit is about 1e308.", token.span)
                return Literal(token.span, number)
            case "word", _:
                return self._parse_word(token)
            case "symbol", "(":
                inner = self._parse_expression()
                self._close_parenthesis(token)
                return inner
            case "symbol", "+":
                return self._parse_expression(_SIGN)
            case "symbol", "-":
                operand = self._parse_expression(_SIGN)
                if isinstance(operand, Literal) and isinstance(operand.value, float):
                    return Literal(self._get_span_from(token), 0 - operand.value)
                return Call(self._get_span_from(token), "negative", (operand,))
        where = "at the end" if token.kind == "end" else f"before {quote_text(token.span)}"
        raise FormulaError(f"A value is missing {where}. Add a [column], a number or text in quotes.", token.span)

    def _parse_word(self, word: Token) -> Node:
        is_call = self._is_symbol("(")
        if word.value in _CONSTANTS:
            if is_call:  # Excel's TRUE() and NA()
                self._close_parenthesis(self._take_token())
            return Literal(self._get_span_from(word), _CONSTANTS[word.value])
        if word.value == "not" and not (is_call and self.token.span.start == word.span.end):
            operand = self._parse_expression(_NOT)
            return Call(self._get_span_from(word), "not", (operand,))
        if is_call:
            return self._parse_call(word)
        if word.value == "na.rm":
            raise FormulaError("To skip missing items in mean() or sum(), write min_count=1.", word.span)
        while self.token.kind == "word" and not self._get_precedence():
            self._take_token()
        span = self._get_span_from(word)
        reason = f"A column goes in square brackets, as {format_reference(str(span))}, and text in quotes."
        if word.value in FUNCTIONS:
            reason += f" The function is written {FUNCTIONS[word.value].example}."
        raise FormulaError(reason, span)

    def _parse_call(self, word: Token) -> Call:
        name = _resolve_function(word)
        opening = self._take_token()
        arguments, commas, min_count = list[Node](), list[Token](), None
        while not self._is_symbol(")") or commas:
            if (self.token.kind, self.token.value) == ("word", "min_count"):
                min_count = self._parse_min_count(name, len(arguments))
                break
            arguments.append(self._parse_expression())
            if not (comma := self._accept_symbol(",")):
                break
            commas.append(comma)
        self._close_parenthesis(opening)
        call = Call(self._get_span_from(word), name, tuple(arguments), min_count)
        _check_arguments(call, word, commas)
        return call

    def _parse_min_count(self, function: str, item_count: int) -> int:
        keyword = self._take_token()
        if not FUNCTIONS[function].has_min_count:
            raise FormulaError(f"Only mean() and sum() take min_count, not {function}(). Remove it.", keyword.span)
        if self._accept_symbol("=") and self.token.kind == "number":
            count = float(self._take_token().value)
            if count.is_integer() and 1 <= count <= item_count and not self._is_symbol(","):
                return int(count)
        reason = f"min_count comes last, and is a whole number from 1 to the number of items, {item_count}"
        raise FormulaError(f"{reason}: {function}([a], [b], [c], min_count=2).", self._get_span_from(keyword))

    def _close_parenthesis(self, opening: Token) -> None:
        if self.token.kind == "end":
            raise FormulaError("This ( is never closed. Add a ).", opening.span)
        if not self._accept_symbol(")"):
            raise self._create_unexpected_error()

    def _create_unexpected_error(self) -> FormulaError:
        """Return the error for the current token, which follows a complete expression."""
        token = self.token
        if self._is_symbol(")"):
            reason = "No ( opens this ). Remove it."
        elif self._is_symbol(",") and _is_between_digits(token):
            reason = "Write a number with a decimal point and no thousands separator, such as 1234.5."
        elif self._is_symbol(","):
            reason = "A comma only separates the arguments of a function, as in mean([a], [b])."
        else:
            reason = f"An operator or a comma is missing before {quote_text(token.span)}. To multiply, write *."
        return FormulaError(reason, token.span)


def _resolve_function(word: Token) -> str:
    """Return the key in `FUNCTIONS` of the function that `word` names."""
    if str(word.span) == "LOG":
        reason = "LOG has base 10 in Excel and base e elsewhere. Write log10 for base 10, or log or LN for base e."
        raise FormulaError(reason, word.span)
    if (name := _FUNCTION_ALIASES.get(word.value, word.value)) in FUNCTIONS:
        return name
    if word.value in ("power", "pow"):
        hint = "Write a power as [a]^2."
    elif similar := difflib.get_close_matches(_FUNCTION_REPLACEMENTS.get(name, name), FUNCTIONS, n=1, cutoff=0.85):
        hint = f"The nearest is {FUNCTIONS[similar[0]].example}."
    else:
        hint = f"The functions, which all read one row at a time: {', '.join(sorted(FUNCTIONS))}."
    raise FormulaError(f"There is no function named {quote_text(word.span)}. {hint}", word.span)


def _is_between_digits(comma: Token) -> bool:
    return bool(_DECIMAL_COMMA.match(comma.span.formula, comma.span.start - 1))


def _check_arguments(call: Call, word: Token, commas: list[Token]) -> None:
    function, count = FUNCTIONS[call.operation], len(call.arguments)
    is_count_valid = count >= function.argument_count if function.is_variadic else count == function.argument_count
    # With any number of arguments, only the spacing of the other commas tells a decimal comma from a separator.
    is_spaced = any(comma.span.formula[comma.span.end].isspace() for comma in commas)
    is_ambiguous = is_spaced if function.is_variadic else count > function.argument_count
    if is_ambiguous and (comma := next(filter(_is_between_digits, commas), None)):
        reason = "This comma is inside a number. Write a decimal with a point, as 1.5, or two arguments as 1, 5."
        raise FormulaError(reason, comma.span)
    if not is_count_valid:
        expected = ("at least " if function.is_variadic else "") + format_count(function.argument_count, "argument")
        reason = f"{word.span}() takes {expected}, not {count}, as in {function.example}."
        if count == 1 and call.operation in ("mean", "sum", "min", "max"):
            reason += " It works across the columns of one row, never down a column."
        raise FormulaError(reason, call.span)
    for argument in call.arguments[function.literal_arguments]:
        if not isinstance(argument, Literal):
            raise FormulaError(f"A fixed number or text is needed here, as in {function.example}.", argument.span)
