"""Middleware that applies `server.allowedHosts`, which prevents DNS rebinding, to the routes added to Streamlit's."""

from collections.abc import Sequence
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.routing import BaseRoute, Match
from starlette.types import ASGIApp, Receive, Scope, Send
from streamlit.web.server.starlette.starlette_websocket import is_host_allowed


@dataclass
class HostCheckMiddleware:
    """Answers 403 to a request for one of `routes` whose Host header Streamlit's WebSocket would refuse.

    Streamlit's own routes keep their behavior, so a load balancer's health check needs no entry in the list.
    """

    app: ASGIApp
    routes: Sequence[BaseRoute]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_guarded = any(route.matches(scope)[0] is not Match.NONE for route in self.routes)
        if is_guarded and not is_host_allowed(Headers(scope=scope).get("host")):
            await PlainTextResponse("The Host header is not in server.allowedHosts.", 403)(scope, receive, send)
        else:
            await self.app(scope, receive, send)
