import pandas as pd

from linreg_core.computed.columns import add_computed_columns


def compute_column(formula, frame=None, **columns):
    frame = pd.DataFrame(columns or {"a": [1.0]}) if frame is None else frame
    return add_computed_columns(frame, [("result", formula)])["result"]


def compute_cells(formula, frame=None, **columns):
    """Return the result as a list, with None for each missing value."""
    return [None if pd.isna(cell) else cell for cell in compute_column(formula, frame, **columns)]
