"""The JavaScript class `ChartView`, for any component that draws a figure."""

import json
from pathlib import Path

from linreg_core.charts.serialization import PLOTLY_BUNDLE_URL

# A component prepends this to its own script, and sets `isolate_styles=False`.
CHART_VIEW_SCRIPT = f"const PLOTLY_URL = {json.dumps(PLOTLY_BUNDLE_URL)};\n" + Path(__file__).with_suffix(
    ".js"
).read_text(encoding="utf-8")
