"""What a frame records about its file, in `frame.attrs`.

pandas deep-copies `attrs` in every operation and writes them to Parquet as JSON, so the large values are strings.
"""

import json

import msgspec
import numpy as np
import pandas as pd

from linreg_core.arrays import Values
from linreg_core.data.schema import ReadSchema

UNITS = "units"  # dict by column name
LABELS = "labels"  # dict by column name
SCHEMA = "linreg_schema"  # `ReadSchema` as JSON
UTC_OFFSETS = "linreg_utc_offsets"  # by column name, the result of `encode_utc_offsets`
UNCALCULATED = "linreg_uncalculated"  # names of the columns that have formulas with no stored result


def get_unit(frame: pd.DataFrame, name: str) -> str:
    """Return the unit of a column, or "" where none is known."""
    return str(frame.attrs.get(UNITS, {}).get(name, ""))


def get_schema(data: pd.DataFrame | pd.Series) -> ReadSchema:
    """Return the schema that `data` was read with. It is empty for data from no file."""
    return msgspec.json.decode(data.attrs.get(SCHEMA, "{}"), type=ReadSchema)


def get_level_codes(column: pd.Series) -> Values | None:
    """Return the stored code of each row of a labelled SPSS or Stata column, or None for any other column."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return None
    schema = get_schema(column).columns.get(str(column.name))
    if schema is None or not schema.level_codes:
        return None
    code_by_level = schema.code_by_level
    if not code_by_level.keys() >= set(column.cat.categories):
        return None
    return np.array([*map(code_by_level.get, column.cat.categories), np.nan])[column.cat.codes.to_numpy()]


def encode_utc_offsets(times: Values, offsets: Values) -> str:
    """Return the UTC times at which the offset from UTC changes, and the offset from each on, as JSON.

    `times` is datetime64[us] in UTC and `offsets` is in minutes, both of shape (n,). Looking an offset up by time
    keeps it valid after the frame is sorted or filtered.
    """
    is_present = ~np.isnat(times)
    starts, first_rows = np.unique(times[is_present].astype(np.int64), return_index=True)
    offsets = offsets[is_present][first_rows].astype(np.int64)
    is_change = np.diff(offsets, prepend=offsets[:1] - 1) != 0
    return json.dumps([starts[is_change].tolist(), offsets[is_change].tolist()])


def get_local_times(column: pd.Series) -> pd.Series:
    """Return a datetime column as the wall-clock times that its file shows."""
    times: pd.Series = column.dt.tz_localize(None)
    encoded = column.attrs.get(UTC_OFFSETS, {}).get(column.name)
    if encoded is None or column.dt.tz is not None:
        return times
    starts, offsets = json.loads(encoded)
    indices = np.searchsorted(starts, times.dt.as_unit("us").to_numpy().astype(np.int64), side="right") - 1
    local_times: pd.Series = times + np.array(offsets, "timedelta64[m]")[indices.clip(0)]
    return local_times
