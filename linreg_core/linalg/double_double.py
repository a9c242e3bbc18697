"""Double-double arithmetic: each number is the unevaluated sum of two floats, which holds about 32 digits."""

from typing import NamedTuple, Self

import numpy as np

from linreg_core.arrays import Values

_SPLITTER = 2.0**27 + 1


class DoubleDouble(NamedTuple):
    """An array of the numbers `high` + `low`."""

    high: Values
    low: Values

    @classmethod
    def from_floats(cls, values: Values) -> Self:
        return cls(values, np.zeros(values.shape))

    @property
    def transposed(self) -> DoubleDouble:
        return DoubleDouble(self.high.T, self.low.T)


def add_floats(first: Values, second: Values | float) -> DoubleDouble:
    """Return the exact sum of two float arrays, by Knuth's two-sum."""
    rounded = first + second
    second_part = rounded - first
    return DoubleDouble(rounded, (first - (rounded - second_part)) + (second - second_part))


def add_elements(first: DoubleDouble, second: DoubleDouble) -> DoubleDouble:
    high, error = add_floats(first.high, second.high)
    return add_floats(high, error + first.low + second.low)


def multiply_elements(first: DoubleDouble, second: DoubleDouble) -> DoubleDouble:
    """Return the elementwise product, by Dekker's method."""
    rounded = first.high * second.high
    first_head, first_tail = _split_mantissa(first.high)
    second_head, second_tail = _split_mantissa(second.high)
    error = (first_head * second_head - rounded) + first_head * second_tail + first_tail * second_head
    error += first_tail * second_tail
    return DoubleDouble(rounded, error + (first.high * second.low + first.low * second.high))


def multiply_matrix_vector(matrix: DoubleDouble, vector: DoubleDouble) -> DoubleDouble:
    """Return `matrix` @ `vector`. The leading bits of a row's products are cut on one grid, so they add exactly."""
    high, low = multiply_elements(matrix, vector)
    bound = np.abs(high).max(axis=1, keepdims=True) * (high.shape[1] + 2)
    pivot = np.ldexp(1.0, np.frexp(bound)[1])
    leading = (pivot + high) - pivot
    return add_floats(leading.sum(axis=1), ((high - leading) + low).sum(axis=1))


def _split_mantissa(values: Values) -> tuple[Values, Values]:
    """Return two arrays of at most 26 significant bits whose sum is `values`."""
    scaled = _SPLITTER * values
    head = scaled - (scaled - values)
    return head, values - head
