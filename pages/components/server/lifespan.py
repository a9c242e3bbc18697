"""The server's background work: it announces its URL, and frees the memory of abandoned sessions and downloads."""

import asyncio
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st
from streamlit import config
from streamlit.web.server.server_util import get_display_address, get_url

from pages.components.server.downloads import expire_downloads
from pages.components.server.visits import close_abandoned_sessions

_CLEANUP_INTERVAL_SECONDS = 5


@asynccontextmanager
async def manage_lifespan(_: object) -> AsyncIterator[None]:
    url = get_dashboard_url()
    print(f"\n  Linreg is running at {url}\n  Press Ctrl+C to stop it.\n", flush=True)
    if not st.get_option("server.headless"):  # Streamlit opens a browser only for an app with no routes of its own
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    cleanup_task = asyncio.create_task(_run_cleanup_loop())
    yield
    cleanup_task.cancel()


def get_dashboard_url() -> str:
    """Return the URL at `browser.serverAddress` if that is set, or else at the address that the server listens on."""
    option = "browser.serverAddress" if config.is_manually_set("browser.serverAddress") else "server.address"
    host = get_display_address(st.get_option(option) or "localhost")
    return get_url(f"[{host}]" if host.count(":") > 1 and not host.startswith("[") else host)


async def _run_cleanup_loop() -> None:
    while True:
        await asyncio.sleep(_CLEANUP_INTERVAL_SECONDS)
        expire_downloads()
        close_abandoned_sessions()
