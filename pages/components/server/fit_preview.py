"""Serves the Fit screen's finding and main charts for changes that the sidebar has not committed yet."""

from dataclasses import replace

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

import linreg_core as lr
from linreg_core.charts.serialization import serialize_figure
from linreg_core.report.overview import build_finding, build_main_chart, build_residual_chart
from pages.components.server.visits import find_session
from pages.components.state.model import add_predictors, remove_predictors
from pages.components.state.session import Session

FIT_PREVIEW_PATH = "fit/preview"

_MAX_REQUEST_BYTES = 1_000_000
_HEADERS = {
    "Connection": "close",  # on a persistent connection, delayed acknowledgement adds 40 ms to each response
    "Content-Encoding": "identity",
}


class _Edit(msgspec.Struct):
    """Columns to add to the predictors, and to remove from them."""

    add: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()


class _PreviewRequest(msgspec.Struct):
    """`predictor` and `show_equation` are those of `build_main_chart`. `settings` changes `SimulatorSettings`."""

    token: str
    predictor: str | None
    show_equation: bool
    settings: dict[str, float] = {}
    edits: tuple[_Edit, ...] = ()


async def serve_fit_preview(request: Request) -> Response:
    """Fit the session's model with the requested changes. The session's state is not changed."""
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MAX_REQUEST_BYTES:
            return PlainTextResponse(f"The request is over {_MAX_REQUEST_BYTES:,} bytes.", 413)
    try:
        parameters = msgspec.json.decode(body, type=_PreviewRequest)
    except msgspec.DecodeError as error:
        return PlainTextResponse(str(error), 400)
    session = find_session(parameters.token)
    if not session or not session.dataset:
        return PlainTextResponse("No session with this token has data.", 404)
    try:
        content = await run_in_threadpool(_encode_preview, session, parameters)
    except lr.LinregError as error:
        return PlainTextResponse(str(error), 422)
    return Response(content, headers=_HEADERS, media_type="application/json")


def _fit_changed_model(session: Session, parameters: _PreviewRequest) -> tuple[lr.Fit, lr.Synthetic | None]:
    """Return the fit, and the true model if the data is synthetic."""
    dataset, model = session.current_dataset, session.model
    for edit in parameters.edits:
        model = replace(model, fields={**model.fields, "x": add_predictors(model, edit.add)})
        model = replace(model, fields={**model.fields, "x": remove_predictors(model, edit.remove)})
    if model.fields["focus"] not in model.predictors:
        model = replace(model, fields={**model.fields, "focus": None})
    truth = dataset.truth and session.state.simulator.apply_changes(parameters.settings)[0].truth
    if truth and truth != dataset.truth:
        return lr.fit_spec(truth.frame(), model.to_spec()), truth  # the exclusions belong to the current sample
    return lr.fit_spec(dataset.table.frame, model.to_spec(session.excluded_rows)), truth


def _encode_preview(session: Session, parameters: _PreviewRequest) -> bytes:
    fit, truth = _fit_changed_model(session, parameters)
    predictors = fit.spec.predictors
    predictor = parameters.predictor if len(predictors) > 1 and parameters.predictor in predictors else None
    charts = [build_main_chart(fit, truth, predictor, parameters.show_equation), build_residual_chart(fit)]
    contents = [
        {"title": chart.title, "figure": serialize_figure(chart.figure), "hint": chart.hint} for chart in charts
    ]
    return msgspec.json.encode({"finding": build_finding(fit), "charts": contents})
