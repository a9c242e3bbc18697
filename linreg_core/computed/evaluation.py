"""Evaluates the tree of a formula on all rows of a frame at once."""

import numpy as np
import pandas as pd

from linreg_core.computed.operations import OPERATIONS
from linreg_core.computed.parser import Call, Literal, Node, Reference, walk_tree
from linreg_core.computed.tokens import FormulaError
from linreg_core.computed.values import Operand, Value, create_literal, read_column
from linreg_core.data.series import get_column
from linreg_core.errors import ModelError


def evaluate_tree(root: Node, frame: pd.DataFrame) -> Operand:
    """Return the value of `root` for each row. Raises FormulaError for an unknown column or a wrong type."""
    stack: list[Operand] = []
    columns: dict[str, Value] = {}
    with np.errstate(all="ignore"):
        for node in walk_tree(root):
            match node:
                case Literal():
                    value = create_literal(node.value)
                case Reference():
                    value = columns[node.column] = columns.get(node.column) or _read_reference(node, frame)
                case Call():
                    operands = [stack.pop() for _ in node.arguments][::-1]
                    keywords = {} if node.min_count is None else {"min_count": node.min_count}
                    value = OPERATIONS[node.operation].apply(*operands, **keywords)
            stack.append(Operand(value, node.span))
    return stack[0]


def _read_reference(reference: Reference, frame: pd.DataFrame) -> Value:
    try:
        return read_column(get_column(frame, reference.column))
    except ModelError as error:
        raise FormulaError(str(error), reference.span) from None
