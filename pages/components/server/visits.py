"""The sessions on this server, by token, and the release of their memory.

This module alone uses Streamlit's runtime, which is not public API. That is why Streamlit's minor version is pinned.
"""

import ctypes
import gc
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field

import pyarrow as pa
from streamlit.runtime import get_instance
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from pages.components.state.session import Session, get_session

GRACE_SECONDS = 100  # less than the two minutes after which Streamlit drops a session without freeing its files


@dataclass
class _Visit:
    session: Session
    streamlit_id: str
    last_active: float = field(default_factory=time.monotonic)


_visits: dict[str, _Visit] = {}  # by token


def register_session() -> None:
    session, context = get_session(), get_script_run_ctx()
    if session.token not in _visits and context:
        _visits[session.token] = _Visit(session, context.session_id)


def find_session(token: str) -> Session | None:
    visit = _visits.get(token)
    return visit.session if visit else None


def reset_session(session: Session) -> None:
    """Remove all that `session` holds, and give it a new token."""
    _visits.pop(session.token, None)
    vars(session).update(vars(Session(origin="forgotten", widget_versions=session.widget_versions)))


def release_uploaded_file(file: UploadedFile) -> None:
    """Free Streamlit's own reference to an upload, which it would otherwise keep until the session ends."""
    context = get_script_run_ctx()
    if context and isinstance(context.uploaded_file_mgr, MemoryUploadedFileManager):
        context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)


def close_abandoned_sessions() -> None:
    """Close the sessions that have been disconnected for `GRACE_SECONDS`. Call it on the server's event loop."""
    runtime, now, has_closed = get_instance(), time.monotonic(), False
    for visit in list(_visits.values()):
        if runtime.is_active_session(visit.streamlit_id):
            visit.last_active = now
        elif now - visit.last_active > GRACE_SECONDS:
            runtime.close_session(visit.streamlit_id)
            reset_session(visit.session)
            has_closed = True
    if has_closed:
        gc.collect()
        pa.default_memory_pool().release_unused()
        if sys.platform == "linux":
            with suppress(AttributeError):  # only glibc has it, and only glibc keeps what is freed
                ctypes.CDLL(None).malloc_trim(0)
