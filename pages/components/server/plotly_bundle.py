"""Serves the plotly package's copy of plotly.js."""

from starlette.requests import Request
from starlette.responses import FileResponse, Response

from linreg_core.charts.serialization import PLOTLY_BUNDLE_PATH


def serve_plotly_bundle(_: Request) -> Response:
    """Return the script. Its URL contains the package's version, so a browser can cache it indefinitely."""
    headers = {"Cache-Control": "public, max-age=31536000, immutable"}
    return FileResponse(PLOTLY_BUNDLE_PATH, media_type="text/javascript", headers=headers)
