"""Download buttons. A click creates a ticket, the next run attaches a builder to it, and the browser redeems it.

Streamlit's own button builds from the run before the click, so it misses what has just been typed. It also discards
the file after any two reruns on the server, whether or not the browser has fetched it.
"""

import re
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

import streamlit as st
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from pages.components.server.visits import GRACE_SECONDS
from pages.components.state.session import get_session

DOWNLOAD_PATH = "download"
UNCOMPRESSED_HEADERS = {"Content-Encoding": "identity"}  # compressing a large file takes far longer than sending it

_SCRIPT = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")


@dataclass
class _PendingDownload:
    build_content: Callable[[], bytes] | None = None
    created: float = field(default_factory=time.monotonic)


_pending_downloads: dict[str, _PendingDownload] = {}  # by a ticket that only that visitor's tab has


def get_file_stem() -> str:
    """Return the start of a download's name, from the name of the data on the screen."""
    return "-".join(re.findall(r"[^\W_]+", PurePath(get_session().data_name).stem))[:60] or "linreg"


def show_download_button(label: str, name: str, build_content: Callable[[], bytes], **options: Any) -> None:
    """`name` is the end of the file's name, such as report.docx. `build_content` is called only after a click."""
    st.button(label, name, on_click=_create_ticket, args=(name,), icon=":material/download:", **options)
    ticket = get_session().download_tickets.get(name, "")
    with st.empty():
        if download := _pending_downloads.get(ticket):
            download.build_content = build_content
            data = {"url": f"{DOWNLOAD_PATH}/{ticket}", "name": f"{get_file_stem()}-{name}"}
            st.components.v2.component("download", js=_SCRIPT)(key=f"downloading {name}", data=data)


def serve_download(request: Request) -> Response:
    """A ticket works once, and the server keeps no copy of the file."""
    download = _pending_downloads.pop(request.path_params["ticket"], None)
    if download is None or download.build_content is None:
        return PlainTextResponse("No such file is waiting.", 404)
    return Response(download.build_content(), headers=UNCOMPRESSED_HEADERS, media_type="application/octet-stream")


def expire_downloads() -> None:
    """Remove the tickets that were never redeemed, which would keep their data in memory."""
    for ticket, download in list(_pending_downloads.items()):
        if time.monotonic() - download.created > GRACE_SECONDS:
            _pending_downloads.pop(ticket, None)


def uses_decimal_comma() -> bool:
    """The Report screen's choice applies to every CSV."""
    return bool(get_session().choices.report_options.get("decimal_comma"))


def _create_ticket(name: str) -> None:
    """This is a callback, since the next click may end the run before it reaches the button."""
    get_session().download_tickets[name] = ticket = secrets.token_urlsafe()
    _pending_downloads[ticket] = _PendingDownload()
