"""Bounds on what a stranger can make the receiver do, before any token is looked at."""

import asyncio
import time
from collections import Counter

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LARGEST_BODY = 1_000_000
REFUSALS_A_MINUTE = 60
_BODY_WITHIN_S = 60


class Limits:
    """A refused caller is slowed by address and credential, so a proxy locks nobody else out."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._minute, self._refusals = 0, Counter[int]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        if self._minute != (minute := int(time.time() // 60)):
            self._minute, self._refusals = minute, Counter()
        address, headers = (scope["client"] or [""])[0], dict(scope["headers"])
        caller = hash((address, headers.get(b"authorization") or headers.get(b"cookie")))
        if self._refusals[caller] >= REFUSALS_A_MINUTE:
            refusal = JSONResponse({"detail": "too many refusals"}, 429, {"Retry-After": "60"})
            return await refusal(scope, receive, send)
        deadline = asyncio.get_running_loop().time() + _BODY_WITHIN_S

        async def receive_in_time() -> Message:
            try:
                async with asyncio.timeout_at(deadline if scope["method"] == "POST" else None):
                    return await receive()
            except TimeoutError:
                raise HTTPException(408, "the body came too slowly") from None

        async def send_counting(message: Message) -> None:
            if 400 <= message.get("status", 0) < 500:
                self._refusals[caller] += 1
            await send(message)

        return await self._app(scope, receive_in_time, send_counting)
