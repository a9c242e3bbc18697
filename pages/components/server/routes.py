"""The routes beside Streamlit's own. Every route in `ROUTES` gets the Host check."""

from starlette.middleware import Middleware
from starlette.routing import Route

from linreg_core.charts.serialization import PLOTLY_BUNDLE_URL
from pages.components.server.downloads import DOWNLOAD_PATH, serve_download
from pages.components.server.fit_preview import FIT_PREVIEW_PATH, serve_fit_preview
from pages.components.server.host_check import HostCheckMiddleware
from pages.components.server.plotly_bundle import serve_plotly_bundle
from pages.components.server.profiler_preview import PROFILER_PREVIEW_PATH, serve_profiler_preview
from pages.components.server.simulator_preview import SIMULATOR_PREVIEW_PATH, serve_simulator_preview
from pages.components.server.storage import STORAGE_PATH, transfer_file

ROUTES = [
    Route(f"/{{base:path}}{SIMULATOR_PREVIEW_PATH}", serve_simulator_preview, methods=["POST"]),
    Route(f"/{{base:path}}{DOWNLOAD_PATH}/{{ticket}}", serve_download, methods=["POST"]),
    Route(f"/{{base:path}}{STORAGE_PATH}/{{digest}}", transfer_file, methods=["GET", "PUT"]),
    Route(f"/{{base:path}}{PLOTLY_BUNDLE_URL}", serve_plotly_bundle),
    Route(f"/{{base:path}}{FIT_PREVIEW_PATH}", serve_fit_preview, methods=["POST"]),
    Route(f"/{{base:path}}{PROFILER_PREVIEW_PATH}", serve_profiler_preview, methods=["POST"]),
]
MIDDLEWARE = [Middleware(HostCheckMiddleware, ROUTES)]
