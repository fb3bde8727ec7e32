"""Stores uploads. Those that arrive together share one commit, which is the slow part."""

import asyncio
import time
from typing import Any

from edge_agent.collector.access import RefusedError, Role, admit
from edge_agent.collector.archive import Archive
from edge_agent.collector.formats import Upload
from edge_agent.collector.receive import Arrival, receive
from edge_agent.system.tokens import tag_of

_Reply = dict[str, Any]
_LULL_S, _ENOUGH = 0.002, 100


class Intake:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._waiting: list[tuple[str, Upload, asyncio.Future[_Reply]]] = []
        self._writer: asyncio.Task[None] | None = None

    async def take(self, token: str, upload: Upload) -> _Reply:
        """Returns once it is committed."""
        reply: asyncio.Future[_Reply] = asyncio.get_running_loop().create_future()
        self._waiting.append((token, upload, reply))
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write_all())
        return await asyncio.shield(reply)

    async def _write_all(self) -> None:
        while self._waiting:
            await self._lull()
            # In one order, so that two receivers cannot deadlock.
            batch, self._waiting = sorted(self._waiting, key=lambda each: each[0]), []
            try:
                results = await asyncio.to_thread(self._store, [each[:2] for each in batch])
            except Exception as error:
                results = [error] * len(batch)
            for (_, _, reply), result in zip(batch, results, strict=True):
                if isinstance(result, Exception):
                    reply.set_exception(result)
                else:
                    reply.set_result(result)

    async def _lull(self) -> None:
        """Until no more are coming in, or there are enough."""
        seen = 0
        while seen < len(self._waiting) < _ENOUGH:
            seen = len(self._waiting)
            await asyncio.sleep(_LULL_S)

    def _store(self, batch: list[tuple[str, Upload]]) -> list[_Reply | Exception]:
        now, admitted = time.time(), list[Arrival | RefusedError]()
        with self._archive.transaction() as db:
            for token, upload in batch:
                try:
                    participant = admit(db, token, Role.DEVICE, now, upload.log)
                    admitted.append(Arrival(participant, tag_of(token), upload, now))
                except RefusedError as refusal:
                    admitted.append(refusal)
            replies = iter(receive(db, [it for it in admitted if isinstance(it, Arrival)], now))
        return [next(replies) if isinstance(it, Arrival) else it for it in admitted]
