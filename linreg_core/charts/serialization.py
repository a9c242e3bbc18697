"""Converts a figure to JSON for plotly.js, and locates that library."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import plotly
import plotly.graph_objects as go

from linreg_core.charts.style import Trace

PLOTLY_BUNDLE_PATH = Path(plotly.__file__).with_name("package_data") / "plotly.min.js"
PLOTLY_BUNDLE_URL = f"vendor/plotly-{plotly.__version__}.min.js"  # relative to the dashboard's base URL


def serialize_figure(figure: go.Figure, extra_traces: Sequence[Trace] = ()) -> str:
    """Return the JSON of `figure`, with `extra_traces` appended."""
    content = figure.to_dict()
    content["data"] += extra_traces
    return msgspec.json.encode(content, enc_hook=_convert_numpy_value).decode()


def _convert_numpy_value(value: Any) -> Any:
    return value.tolist()
