"""The receiver's HTTP interface."""

import logging
import time
from importlib.metadata import version
from typing import Annotated, Any, Literal

from fastapi import Depends, FastAPI, Request, security
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, Response, StreamingResponse

from edge_agent.brush.paired import LOW_BATTERY
from edge_agent.collector import overview as coordinator
from edge_agent.collector import reading
from edge_agent.collector.access import RefusedError, Role, admit
from edge_agent.collector.archive import Archive
from edge_agent.collector.formats import Reply, Upload, first_problem
from edge_agent.collector.intake import Intake
from edge_agent.collector.limits import LARGEST_BODY, Limits
from edge_agent.errors import StoreError
from edge_agent.report.pages import render
from edge_agent.report.trial_table import dictionary
from edge_agent.sync.protocol import PATH

logger = logging.getLogger(__name__)
_PRIVATE = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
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
_BASIC = "Any user name, and the token as the password"
_bearer = security.HTTPBearer(auto_error=False)
_basic = security.HTTPBasic(auto_error=False, description=_BASIC)


async def _token(
    bearer: Annotated[security.HTTPAuthorizationCredentials | None, Depends(_bearer)],
    basic: Annotated[security.HTTPBasicCredentials | None, Depends(_basic)],
) -> str:
    if not (token := (bearer and bearer.credentials) or (basic and basic.password)):
        raise RefusedError(401, "a token is needed")
    return token


Token = Annotated[str, Depends(_token)]


def make_app(archive: Archive) -> FastAPI:
    # The interactive docs are off, since they load scripts from another site.
    app = FastAPI(
        title="edge-agent receiver",
        version=version("toothbrush-edge-agent"),
        max_body_size=LARGEST_BODY,
        docs_url=None,
        redoc_url=None,
        responses=_REFUSALS,
    )
    for kind in (RefusedError, RequestValidationError, StoreError):
        app.add_exception_handler(kind, _refuse)
    app.add_middleware(Limits)

    def researcher(token: Token) -> None:
        with archive.transaction() as db:
            admit(db, token, Role.RESEARCHER, time.time())

    readers, intake = [Depends(researcher)], Intake(archive)

    @app.post(PATH, response_model=Reply, responses=_UPLOAD_REFUSALS)
    async def upload(body: Upload, token: Token) -> JSONResponse:
        """Store a device's summaries, under the participant that its token was issued to."""
        return JSONResponse(await intake.take(token, body))

    @app.get("/v1/export.csv", dependencies=readers, response_class=StreamingResponse)
    def export(format: Literal["trial", "events"] = "trial") -> StreamingResponse:
        """Everyone's data, as `edge-agent export` writes it."""
        lines, headers = reading.export(archive, format), _saved_as(f"{format}.csv")
        return StreamingResponse(lines, media_type="text/csv", headers=headers)

    @app.get("/v1/dictionary.csv", dependencies=readers, response_class=Response)
    def data_dictionary() -> Response:
        """What each column of the two tables means."""
        return Response(dictionary(), media_type="text/csv", headers=_saved_as("dictionary.csv"))

    @app.get("/v1/overview", dependencies=readers)
    def overview() -> JSONResponse:
        """What the coordinator's page shows."""
        standings = coordinator.overview(archive, time.time())
        return JSONResponse([each._asdict() for each in standings], headers=_PRIVATE)

    @app.get("/", dependencies=readers, response_class=HTMLResponse)
    def page() -> HTMLResponse:
        """Who has gone quiet, whose battery is low and whose data is incomplete."""
        standings = coordinator.overview(archive, time.time())
        html = render("overview", standings=standings, rules=coordinator, low_battery=LOW_BATTERY)
        return HTMLResponse(html, headers=_PRIVATE)

    return app


def _saved_as(name: str) -> dict[str, str]:
    return _PRIVATE | {"Content-Disposition": f'attachment; filename="{name}"'}


async def _refuse(_: Request, error: Exception) -> JSONResponse:
    told = {}
    if isinstance(error, RefusedError):
        status, detail = error.status, error.detail
        told = {"enrolment": {"ended": error.ended}} if error.ended else {}
    elif isinstance(error, RequestValidationError):
        status, detail = 422, first_problem(error.errors())
    else:
        logger.error("%s", error)
        status, detail = 503, "the database is not available"
    return JSONResponse({"detail": detail} | told, status, _HEADERS.get(status))
