"""The Host check of the dashboard's routes, and what the server prints."""

import asyncio
import http.client
import os
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.responses import Response
from starlette.routing import Route
from streamlit.testing.v1.util import patch_config_options

from pages.components.server.host_check import HostCheckMiddleware
from pages.components.server.routes import ROUTES
from tests.support import ROOT

COMMANDS = {
    "streamlit": [sys.executable, "-m", "streamlit", "run", ROOT / "app.py"],
    "linreg": [Path(sys.executable).with_name("linreg")],
}


def get_asgi_status(app, path, host):
    """Call `app` in this process, with no socket, and return the status of its response."""
    messages = []

    async def send_message(message):
        messages.append(message)

    headers = [] if host is None else [(b"host", host.encode())]
    scope = {"type": "http", "method": "GET", "path": path, "headers": headers}
    with ThreadPoolExecutor() as executor:  # after a browser test, Playwright's event loop is running in this thread
        executor.submit(asyncio.run, app(scope, None, send_message)).result()
    return messages[0]["status"]


def request_status(port, method, path, host):
    """Send a request to the loopback `port`, with `host` in its Host header and no Origin header."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        connection.request(method, path, headers={"Host": host})
        return connection.getresponse().status
    finally:
        connection.close()


@pytest.mark.parametrize(
    ("allowed_hosts", "host", "expected"),
    [
        (["localhost"], "LOCALHOST.:8501", 200),
        (["localhost"], "other.invalid", 403),
        (["localhost"], "localhost.other.invalid", 403),
        (["localhost"], "user@localhost", 403),
        (["localhost"], "localhost:port", 403),
        (["localhost"], None, 403),
        (["::1"], "[::1]:8501", 200),
        (["*.school.invalid"], "linreg.school.invalid", 200),
        (["*.school.invalid"], "school.invalid", 403),
        (["*"], "other.invalid", 200),
        ([], "other.invalid", 200),
    ],
)
def test_middleware_applies_allowed_hosts_to_its_routes_only(allowed_hosts, host, expected):
    guarded, unguarded = Route("/{base:path}custom", Response()), Route("/_stcore/health", Response())
    app = Starlette(routes=[guarded, unguarded], middleware=[Middleware(HostCheckMiddleware, [guarded])])
    with patch_config_options({"server.allowedHosts": allowed_hosts}):
        statuses = [get_asgi_status(app, path, host) for path in ("/custom", "/_stcore/custom", "/_stcore/health")]
    assert statuses == [expected, expected, 200]


@pytest.mark.slow
@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_server_prints_only_its_url_and_checks_the_host_on_every_route(command, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    # Streamlit advertises only when it is not headless. BROWSER is a command that opens nothing.
    flags = ["--server.address", "127.0.0.1", "--server.port", str(port), "--server.headless", "false"]
    environment = {**os.environ, "HOME": str(tmp_path), "BROWSER": "true", "PYTHONPATH": str(ROOT)}
    options = {"cwd": tmp_path, "env": environment, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([*command, *flags], text=True, **options) as server:
        try:
            output = ""
            while f":{port}" not in output and (line := server.stdout.readline()):
                output += line
            for route in ROUTES:
                path = re.sub(r"\{\w+\}", "0", route.path.replace("{base:path}", ""))
                for method in route.methods:
                    assert request_status(port, method, path, "other.invalid") == 403
                    assert request_status(port, method, path, f"localhost:{port}") != 403
            assert request_status(port, "POST", "/simulator/preview", "localhost") == 400
        finally:
            server.kill()
        output += server.stdout.read()
    assert f"http://127.0.0.1:{port}" in output
    assert not re.search("streamlit|skills|watchdog", output, re.IGNORECASE), output
