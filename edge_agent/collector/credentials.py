"""Who a request is from: a token in a header, or a session in a cookie."""

import base64
import time
from contextlib import suppress
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, Request, security
from fastapi.security.http import HTTPBase

from edge_agent.collector.access import RefusedError, Role, admit
from edge_agent.collector.archive import Archive
from edge_agent.collector.sessions import admit_session

COOKIE = "edge_agent_session"
_BASIC = "Any user name, and the token as the password"
_bearer = security.HTTPBearer(auto_error=False)
# FastAPI's own HTTPBasic refuses a user name that is not ASCII.
_basic = HTTPBase(scheme="basic", scheme_name="HTTPBasic", description=_BASIC, auto_error=False)
_Header = security.HTTPAuthorizationCredentials | None
_Bearer = Annotated[_Header, Depends(_bearer)]
_Basic = Annotated[_Header, Depends(_basic)]


async def _token(bearer: _Bearer, basic: _Basic) -> str:
    return _token_in(bearer or basic)


def _token_in(header: _Header) -> str:
    token = header.credentials if header and header.scheme.lower() == "bearer" else ""
    if header and header.scheme.lower() == "basic":
        with suppress(ValueError):
            token = base64.b64decode(header.credentials).rpartition(b":")[2].decode()
    if not token.strip():
        raise RefusedError(401, "a token is needed")
    return token.strip()


def _researcher(request: Request, bearer: _Bearer, basic: _Basic) -> str:
    """A session outranks a password, which a browser may have remembered wrongly."""
    archive: Archive = request.app.state.archive
    secret = None if bearer else request.cookies.get(COOKIE)
    token = "" if secret else _token_in(bearer or basic)
    with archive.transaction() as db:
        if secret:
            return admit_session(db, secret, time.time())
        return admit(db, token, Role.RESEARCHER, time.time())


Token = Annotated[str, Depends(_token)]
Researcher = Annotated[str, Depends(_researcher)]  # their name


def is_from_elsewhere(request: Request) -> bool:
    """Whether another site's page sent it. A program sends neither header, and has no cookie."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("Origin")
    with suppress(ValueError):
        return origin is not None and urlsplit(origin).netloc != request.headers.get("Host")
    return True
