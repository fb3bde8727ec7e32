"""Bounds on what a stranger can make the receiver do, before any token is looked at."""

import asyncio
import time
from collections import Counter

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LARGEST_BODY = 1_000_000
REFUSALS_A_MINUTE = 60
_BODY_WITHIN_S = 30


class Limits:
    """A refused caller is slowed by address and token, so a shared proxy locks nobody else out."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._minute, self._refusals = 0, Counter[int]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if self._minute != (minute := int(time.time() // 60)):
            self._minute, self._refusals = minute, Counter()
        headers = dict(scope["headers"])
        caller = hash(((scope["client"] or [""])[0], headers.get(b"authorization")))
        if self._refusals[caller] >= REFUSALS_A_MINUTE:
            return await _refusal(429, "too many refused requests")(scope, receive, send)

        async def counting(message: Message) -> None:
            if 400 <= message.get("status", 0) < 500:
                self._refusals[caller] += 1
            await send(message)

        try:
            too_large = int(headers.get(b"content-length", 0)) > LARGEST_BODY
            body = None if too_large else await _read(receive)
        except TimeoutError:
            return await _refusal(408, "the body came too slowly")(scope, receive, counting)
        if body is None:
            return await _refusal(413, f"over {LARGEST_BODY:,} bytes")(scope, receive, counting)
        unread = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, replay, counting)


async def _read(receive: Receive) -> bytes | None:
    """None if it is too large."""
    body, more = bytearray(), True
    async with asyncio.timeout(_BODY_WITHIN_S):
        while more and len(body) <= LARGEST_BODY:
            message = await receive()
            body += message.get("body", b"")
            more = message.get("more_body", False)
    return bytes(body) if len(body) <= LARGEST_BODY else None


def _refusal(status: int, detail: str) -> JSONResponse:
    return JSONResponse(
        {"detail": detail}, status, {"Retry-After": "60"} if status == 429 else None
    )
