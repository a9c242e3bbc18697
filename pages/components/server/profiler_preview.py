"""Serves the profiler's panels during a drag, which is several times faster than a rerun."""

from collections.abc import Mapping, Sequence

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

import linreg_core as lr
from linreg_core.api import Profiler, quote_text
from linreg_core.report.profiler import ProfileBuilder
from pages.components.server.previews import PREVIEW_HEADERS, read_json_body
from pages.components.server.visits import find_session
from pages.components.state.derived import Analysis
from pages.components.state.prediction_inputs import StoredInputs, create_new_row, read_point

PROFILER_PREVIEW_PATH = "profiler/preview"


class _PreviewRequest(msgspec.Struct):
    """`names` are the inputs that have a panel, and `changes` the values that the session's state lacks."""

    token: str
    names: list[str]
    changes: dict[str, float]


async def serve_profiler_preview(request: Request) -> Response:
    """Return the `Profile` of the session's fit with the requested changes. The session's state is not changed."""
    preview = await read_json_body(request, _PreviewRequest)
    session = find_session(preview.token)
    if not session or not (analysis := session.analysis):
        return PlainTextResponse("No session with this token has a fit.", 404)
    stored = session.state.get_choices(analysis.dataset.scope).prediction_inputs
    try:
        content = await run_in_threadpool(encode_profile, get_builder(analysis), preview.names, stored, preview.changes)
    except lr.LinregError as error:
        return PlainTextResponse(str(error), 422)
    return Response(content, headers=PREVIEW_HEADERS, media_type="application/json")


def get_builder(analysis: Analysis) -> ProfileBuilder:
    return analysis.cache.get_or_compute(ProfileBuilder, lambda: ProfileBuilder(analysis.compute_once(Profiler)))


def check_changes(profiler: Profiler, changes: Mapping[str, float]) -> None:
    """Raise ModelError unless `changes` suit the inputs. The browser may still show an earlier model."""
    for name, value in changes.items():
        category = profiler.fit.design_info.categories.get(name)
        if name not in profiler.inputs or (category and value not in range(len(category.levels))):
            raise lr.ModelError(f"This model has no predictor {quote_text(name)} that takes {value}. Reload the page.")


def encode_profile(
    builder: ProfileBuilder, names: Sequence[str], stored: StoredInputs, changes: Mapping[str, float]
) -> bytes:
    """Return the `Profile` of the inputs `names` as JSON, at the `stored` values with `changes`."""
    profiler = builder.profiler
    check_changes(profiler, changes)
    if not names or not set(names) <= set(profiler.inputs):
        raise lr.ModelError("The panels are not those of this model. Reload the page.")
    stored_point = read_point(profiler, stored)
    point = {**stored_point, **changes}
    return msgspec.json.encode(
        builder.build_profile(names, point, create_new_row(profiler, point, stored), stored_point)
    )
