"""The receiver's HTTP interface."""

import logging
import time
from importlib.metadata import version
from typing import Any, Literal

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response, StreamingResponse

from edge_agent.collector import RUN_IN_DAYS, reading
from edge_agent.collector.access import RefusedError
from edge_agent.collector.archive import Archive
from edge_agent.collector.credentials import Researcher, Token
from edge_agent.collector.formats import Reply, Upload, first_problem
from edge_agent.collector.intake import Intake
from edge_agent.collector.limits import LARGEST_BODY, Limits
from edge_agent.collector.overview import by_urgency, overview
from edge_agent.collector.pages import PRIVATE, ForeignFormError, page_routes, refusal_page
from edge_agent.errors import StoreError
from edge_agent.report.trial_table import dictionary
from edge_agent.sync.protocol import PATH

logger = logging.getLogger(__name__)
_HEADERS = {401: {"WWW-Authenticate": 'Basic realm="edge-agent"'}, 429: {"Retry-After": "60"}}
_REFUSALS: dict[int | str, dict[str, Any]] = {
    401: {"description": "The token is missing, unknown or revoked"},
    403: {"description": "The token is of the other kind"},
    429: {"description": "Too many requests; see Retry-After"},
    503: {"description": "The database is not available"},
}
_UPLOAD_REFUSALS: dict[int | str, dict[str, Any]] = {
    400: {"description": "The body cannot be parsed"},
    409: {"description": "Another log uses this token"},
    413: {"description": "The body is too large"},
    422: {"description": "Something other than a summary is not valid"},
}


def make_app(
    archive: Archive, run_in_days: int = RUN_IN_DAYS, *, behind_proxy: bool = False
) -> FastAPI:
    # The interactive docs are off, since they load scripts from another site.
    app = FastAPI(
        title="edge-agent receiver",
        version=version("toothbrush-edge-agent"),
        max_body_size=LARGEST_BODY,
        docs_url=None,
        redoc_url=None,
        responses=_REFUSALS,
    )
    for kind in (RefusedError, ForeignFormError, RequestValidationError, StoreError):
        app.add_exception_handler(kind, _refuse)
    app.add_middleware(Limits)

    app.include_router(page_routes(archive, run_in_days, behind_proxy))
    app.state.archive, intake = archive, Intake(archive)

    @app.post(PATH, response_model=Reply, responses=_UPLOAD_REFUSALS)
    async def upload(body: Upload, token: Token) -> JSONResponse:
        """Store a device's summaries, under the participant that its token was issued to."""
        return JSONResponse(await intake.take(token, body))

    @app.get("/v1/export.csv", response_class=StreamingResponse)
    def export(_: Researcher, format: Literal["trial", "events"] = "trial") -> StreamingResponse:
        """Everyone's data, as `edge-agent export` writes it."""
        lines, headers = reading.export(archive, format), _saved_as(f"{format}.csv")
        return StreamingResponse(lines, media_type="text/csv", headers=headers)

    @app.get("/v1/dictionary.csv", response_class=Response)
    def data_dictionary(_: Researcher) -> Response:
        """What each column of the two tables means."""
        return Response(dictionary(), media_type="text/csv", headers=_saved_as("dictionary.csv"))

    @app.get("/v1/overview")
    def everyone(_: Researcher) -> JSONResponse:
        """Everyone with their concerns, the most urgent first."""
        assessed = sorted(overview(archive, time.time(), run_in_days), key=by_urgency)
        return JSONResponse([it.to_json() for it in assessed], headers=PRIVATE)

    return app


def _saved_as(name: str) -> dict[str, str]:
    return PRIVATE | {"Content-Disposition": f'attachment; filename="{name}"'}


async def _refuse(request: Request, error: Exception) -> Response:
    told = {}
    if isinstance(error, RefusedError):
        status, detail = error.status, error.detail
        told = {"enrolment": {"ended": error.ended}} if error.ended else {}
    elif isinstance(error, ForeignFormError):
        status, detail = 403, "the form came from another site"
    elif isinstance(error, RequestValidationError):
        status, detail = 422, first_problem(error.errors())
    else:
        logger.error("%s", error)
        status, detail = 503, "the database is not available"
    if "text/html" in request.headers.get("Accept", "") and request.url.path != PATH:
        return refusal_page(request, status, error)
    return JSONResponse({"detail": detail} | told, status, _HEADERS.get(status))
