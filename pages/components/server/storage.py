"""Keeps the analysis and its files in the visitor's browser, and restores a new session from there.

storage.js is the other half. The state travels in the component's data, and files through `transfer_file`.
"""

import hashlib
import time
from pathlib import Path

import streamlit as st
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

import linreg_core as lr
from pages.components.server.downloads import UNCOMPRESSED_HEADERS
from pages.components.server.visits import find_session, register_session, reset_session
from pages.components.state.analysis_state import AnalysisState, decode_state, encode_state
from pages.components.state.history import History
from pages.components.state.session import Session, get_session

STORAGE_PATH = "storage"
MAX_STORED_FILE_BYTES = 200_000_000

_COOKIE = "linreg_has_storage"  # holds no data: it says that a tab of this browser may have an analysis
_TOKEN_HEADER = "Linreg-Token"
_SCRIPT = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")


def is_awaiting_state() -> bool:
    """Return whether the browser may have an analysis for this new session, and has not yet answered."""
    session = get_session()
    if session.origin == "new":
        session.origin = "awaited" if st.context.cookies.get(_COOKIE) == "1" else "default"
    return session.origin == "awaited"


def list_awaited_digests(session: Session) -> list[str]:
    """Return the digests of the files that the analysis needs, and that the browser may still send."""
    return [
        file.digest
        for file in session.required_files
        if file.size <= MAX_STORED_FILE_BYTES
        and file.digest not in session.files
        and file.digest not in session.unavailable_digests
    ]


def synchronize_storage() -> None:
    """Send the state to the browser, and ask it for what this session lacks."""
    register_session()
    session = get_session()
    awaited = list_awaited_digests(session)
    has_request = is_awaiting_state() or bool(awaited)
    data = {
        "token": session.token,
        "origin": session.origin,
        "state": _encode_cached(session, session.state),
        "digestsToStore": [
            file.digest
            for file in session.required_files
            if file.size <= MAX_STORED_FILE_BYTES and file.digest in session.files
        ],
        "digestsToSend": awaited,
        # New data runs the script again, which repeats an answer that was lost.
        "requestTime": time.time() if has_request else None,
        "path": STORAGE_PATH,
        "cookie": _COOKIE,
        "tokenHeader": _TOKEN_HEADER,
    }
    component = st.components.v2.component("storage", js=_SCRIPT)
    component(
        key="storage",
        data=data,
        on_record_change=_restore_state,
        on_answered_change=_mark_unavailable_files,
        on_reconnected_change=lambda: None,
    )


def forget_session() -> None:
    """Reset the session. The browser deletes its copy when it sees the new token."""
    reset_session(get_session())


async def transfer_file(request: Request) -> Response:
    """GET gives a session's file to its own tab. PUT takes one that the session awaits."""
    session, digest = find_session(request.headers.get(_TOKEN_HEADER, "")), request.path_params["digest"]
    if session and request.method == "GET" and (stored := session.files.get(digest)) is not None:
        headers = {**UNCOMPRESSED_HEADERS, "Cache-Control": "no-store"}
        return Response(stored, headers=headers, media_type="application/octet-stream")
    if not (session and request.method == "PUT" and digest in list_awaited_digests(session)):
        return PlainTextResponse("The session has no such file.", 404)
    limit = min(MAX_STORED_FILE_BYTES, st.get_option("server.maxUploadSize") * 2**20)
    content = bytearray()
    async for chunk in request.stream():
        content += chunk
        if len(content) > limit:
            return PlainTextResponse(f"The file exceeds {limit:,} bytes.", 413)
    if (await run_in_threadpool(hashlib.sha256, content)).hexdigest() != digest:
        return PlainTextResponse("The content does not have this digest.", 400)
    session.files[digest] = bytes(content)
    return Response(status_code=204)


def _encode_cached(session: Session, state: AnalysisState) -> str:
    cached_state, text = session.encoded_state
    if cached_state is not state:
        text = encode_state(state)
        session.encoded_state = state, text
    return text


def _restore_state() -> None:
    record, session = st.session_state["storage"]["record"], get_session()
    if not isinstance(record, dict) or session.origin not in ("awaited", "default"):
        return
    session.origin = "restored"
    if earlier := find_session(str(record.get("token"))):
        session.copy_from(earlier)
    elif record.get("state"):
        try:
            session.history = History(decode_state(str(record["state"])))
        except lr.LinregError as error:
            session.open_error = str(error)


def _mark_unavailable_files() -> None:
    session, answered = get_session(), st.session_state["storage"]["answered"]
    if isinstance(answered, list):
        session.unavailable_digests |= {digest for digest in list_awaited_digests(session) if digest in answered}
