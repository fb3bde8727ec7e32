"""One HTTP request. It follows no redirect, and no error of its quotes a URL or a token."""

import base64
import ipaddress
import json
from contextlib import suppress
from http.client import HTTPException
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit
from urllib.request import HTTPErrorProcessor, ProxyHandler, Request, build_opener

from edge_agent.errors import one_line
from edge_agent.system.deadline import within

_LARGEST_REPLY = 1_000_000


class Reply(NamedTuple):
    status: int
    body: bytes
    retry_after: str


class _AnyStatus(HTTPErrorProcessor):
    """A redirect would carry the token to wherever it points."""

    def http_response(self, request: Any, response: Any) -> Any:
        return response

    https_response = http_response


def is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    return False


def encode(body: object) -> bytes:
    return json.dumps(body, separators=(",", ":"), allow_nan=False).encode()


def request(method: str, url: str, body: object, token: str | None, timeout_s: float) -> Reply:
    """Raises `OSError` if there is no whole answer within `timeout_s`."""
    parts = urlsplit(url)
    login, _, host = parts.netloc.rpartition("@")
    headers = {"Content-Type": "application/json", "User-Agent": "edge-agent"}
    if token or login:
        basic = base64.b64encode(unquote(login).encode()).decode()
        headers["Authorization"] = f"Bearer {token}" if token else f"Basic {basic}"
    data = None if body is None else encode(body)
    prepared = Request(parts._replace(netloc=host).geturl(), data, headers, method=method)
    opener = build_opener(_AnyStatus, ProxyHandler({} if is_loopback(parts.hostname) else None))

    def exchange() -> Reply:
        with opener.open(prepared, timeout=timeout_s) as reply:
            retry_after = reply.headers["Retry-After"] or ""
            return Reply(reply.status, reply.read(_LARGEST_REPLY), retry_after)

    try:
        return within(timeout_s, host, exchange)
    except HTTPException as error:
        raise OSError(f"{parts.hostname} broke off its answer ({type(error).__name__})") from None
    except OSError as error:
        cause = one_line(getattr(error, "reason", error))
        raise OSError(f"cannot reach {parts.hostname} ({cause})") from None
