"""Serves the Simulate screen's plots during a drag, which is several times faster than a rerun."""

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from linreg_core.api import SimulatorSettings
from linreg_core.charts.serialization import serialize_figure
from linreg_core.report.simulator import render_panel
from pages.components.server.previews import PREVIEW_HEADERS, read_json_body

SIMULATOR_PREVIEW_PATH = "simulator/preview"


class _PreviewRequest(msgspec.Struct):
    """`query` has the settings that the server's state has, and `settings` the sliders that have moved since."""

    query: dict[str, str]
    settings: dict[str, float]


async def serve_simulator_preview(request: Request) -> Response:
    """Return the `PanelContent` of the request's settings. This needs no session, and reads no visitor's data."""
    preview = await read_json_body(request, _PreviewRequest)
    settings, _ = SimulatorSettings.from_query_parameters(preview.query)
    return await run_in_threadpool(_render_response, settings.apply_with_fixed_axes(preview.settings))


def _render_response(settings: SimulatorSettings) -> Response:
    panel = render_panel(settings)
    charts = [
        {"title": chart.title, "figure": serialize_figure(chart.figure), "hint": chart.hint} for chart in panel.charts
    ]
    return JSONResponse({"charts": charts, "table": panel.table, "remark": panel.remark}, headers=PREVIEW_HEADERS)
