"""The coordinator's pages. They have no script, and link relatively, so a proxy may move them."""

import base64
import hashlib
import time
from datetime import UTC, datetime
from typing import Annotated, Any
from urllib.parse import parse_qsl, urlencode

from fastapi import APIRouter, Depends, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from edge_agent.collector import names, overview, participant_page, reading, sessions
from edge_agent.collector.access import RefusedError
from edge_agent.collector.archive import Archive
from edge_agent.collector.concerns import CONCERNS, Urgency, span, weekday
from edge_agent.collector.coordinator import Coordinator
from edge_agent.collector.credentials import COOKIE, Researcher, is_from_elsewhere
from edge_agent.collector.recent import RECENT_DAYS
from edge_agent.errors import ConfigError, InputError
from edge_agent.report.pages import render
from edge_agent.routine.windows import part_of_day, wall_time

PRIVATE = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_POLICY = (
    "default-src 'none'; style-src 'sha256-{}'; form-action 'self'; frame-ancestors 'none'; "
    "base-uri 'none'"
)
_FIRST_CALLS = 10
_WORDING = {it.__name__: it for it in (span, weekday, wall_time, part_of_day)} | {
    "utc": lambda at: datetime.fromtimestamp(at, UTC)
}


class ForeignFormError(Exception):
    pass


async def _form(request: Request) -> dict[str, str]:
    if is_from_elsewhere(request):
        raise ForeignFormError
    return dict(parse_qsl((await request.body()).decode(errors="replace")))


_Form = Annotated[dict[str, str], Depends(_form)]


def page_routes(archive: Archive, run_in_days: int, behind_proxy: bool) -> APIRouter:
    routes = APIRouter(default_response_class=HTMLResponse)

    def cookie(request: Request) -> dict[str, Any]:
        """Lax, so that the digest's link finds them signed in. With no path, it follows ours."""
        secure = behind_proxy or request.url.scheme == "https"
        return {"path": None, "secure": secure, "httponly": True, "samesite": "lax"}

    @routes.get("/")
    def everyone(
        request: Request, by: Researcher, q: str = "", show: str = "", sort: str = "", page: int = 1
    ) -> Response:
        """Whom to phone today and why, and then everyone."""
        assessed = overview.overview(archive, time.time(), run_in_days)
        sort = sort if sort in overview.ORDERS else "urgency"
        calls = overview.listing(assessed, "", Urgency.TODAY, "urgency", 1).rows[:_FIRST_CALLS]
        return _page(
            request,
            "overview",
            by=by,
            calls=calls,
            sizes=overview.group_sizes(assessed),
            enrolled=len(assessed),
            listing=overview.listing(assessed, q, show, sort, page),
            asked={"q": q, "show": show, "sort": sort},
            is_front=not {"q", "show", "sort", "page"} & set(request.query_params),
            concerns=CONCERNS,
        )

    def participant_view(
        request: Request, by: str, name: str, status: int = 200, **values: Any
    ) -> Response:
        try:
            person = reading.participant(archive, name)
        except (InputError, ConfigError):
            return _page(request, "problem", 404, by=by, problem="no participant", name=name)
        assessed = overview.Assessed.of(person.standing, time.time(), run_in_days)
        values = {"done": False, "mistake": None, "typed": {}} | values
        values |= participant_page.shown(person)
        return _page(request, "participant", status, by=by, it=assessed, **values)

    @routes.get("/participant", include_in_schema=False)
    def participant(request: Request, by: Researcher, name: str = "", done: str = "") -> Response:
        return participant_view(request, by, name, done=bool(done))

    @routes.post("/participant", include_in_schema=False)
    def act(request: Request, form: _Form, by: Researcher, name: str = "") -> Response:
        try:
            if not (action := participant_page.ACTIONS.get(form.get("action", ""))):
                raise InputError("the form names no action")
            with archive.transaction(write=False) as db:
                name = names.known(db, name)  # or a stale page could enrol an erased person again
            action(Coordinator(archive, by), name, form)
        except (InputError, ConfigError) as error:
            return participant_view(request, by, name, 422, mistake=str(error), typed=form)
        return _go_to(f"participant?{urlencode({'name': name, 'done': 1})}")

    @routes.get("/sign-in", include_in_schema=False)
    @routes.get("/sign-out", include_in_schema=False)
    def home() -> Response:
        return _go_to("./")

    @routes.post("/sign-in", include_in_schema=False)
    def sign_in(request: Request, form: _Form, name: str = "") -> Response:
        token, *_ = form.get("token", "").split() or [""]  # `collect token` prints a name after it
        with archive.transaction() as db:
            secret = sessions.start_session(db, token, time.time())
            sessions.end_session(db, request.cookies.get(COOKIE, ""))
        response = _go_to(f"participant?{urlencode({'name': name})}" if name else "./")
        response.set_cookie(COOKIE, secret, sessions.SESSION_S, **cookie(request))
        return response

    @routes.post("/sign-out", include_in_schema=False)
    def sign_out(request: Request, _: _Form) -> Response:
        with archive.transaction() as db:
            sessions.end_session(db, request.cookies.get(COOKIE, ""))
        response = _go_to("./")
        response.delete_cookie(COOKIE, **cookie(request))
        return response

    return routes


def refusal_page(request: Request, status: int, error: Exception) -> Response:
    """What a browser gets in place of the JSON."""
    if isinstance(error, RefusedError) and status in (401, 403):
        gave_token = request.url.path.endswith("/sign-in") or "Authorization" in request.headers
        problem = "wrong token" if gave_token else "ended" if COOKIE in request.cookies else None
        problem = "participant's token" if status == 403 else problem
        name = request.query_params.get("name")
        page = _page(request, "sign_in", status, by=None, problem=problem, name=name)
        page.headers["WWW-Authenticate"] = "Bearer"  # Basic would open the browser's own dialog
        return page
    return _page(request, "problem", status, by=None, problem=status)


def _page(request: Request, template: str, status: int = 200, **values: Any) -> Response:
    root = "../" * (request.url.path.count("/") - 1) or "./"
    values |= {"root": root, "has_session": COOKIE in request.cookies, "recent_days": RECENT_DAYS}
    html = render(f"receiver/{template}", **values, **_WORDING)
    style = html.partition("<style>")[2].partition("</style>")[0]
    policy = _POLICY.format(base64.b64encode(hashlib.sha256(style.encode()).digest()).decode())
    headers = {"Content-Security-Policy": policy, "Referrer-Policy": "same-origin"}
    return HTMLResponse(html, status, PRIVATE | headers)


def _go_to(place: str) -> Response:
    return RedirectResponse(place, 303, PRIVATE)
