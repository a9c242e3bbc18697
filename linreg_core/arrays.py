"""Array types, and small array functions that several layers use."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]
Matrix = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]
Values = NDArray[Any]  # a column in its own numeric dtype, so that reading it makes no copy
Selector = Indices | slice  # rows of the input. A slice selects them without a copy


def divide_or_nan(numerator: Vector, denominator: Vector) -> Vector:
    """Return the elementwise quotient, with NaN where `denominator` is not positive."""
    return numerator / np.where(denominator > 0, denominator, np.nan)


def compute_row_norms(matrix: Matrix) -> Vector:
    """Return the Euclidean norm of each row of `matrix`."""
    norms: Vector = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
    return norms


def compute_root_mean_square(values: Vector) -> float:
    """Return the root mean square of `values` without overflow, or NaN if there are none."""
    largest = float(np.abs(values).max()) if len(values) else math.nan
    return largest * math.sqrt(np.square(values / largest).mean()) if 0 < largest < math.inf else largest
