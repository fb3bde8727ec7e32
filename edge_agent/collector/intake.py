"""Stores uploads. Those that arrive together share one commit, which is the slow part."""

import asyncio
import time

from edge_agent.collector.access import RefusedError, Role, admit
from edge_agent.collector.archive import Archive
from edge_agent.collector.formats import Upload

_Answers = list[int | str]


class Intake:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._waiting: list[tuple[str, Upload, asyncio.Future[_Answers]]] = []
        self._writer: asyncio.Task[None] | None = None

    async def take(self, token: str, upload: Upload) -> _Answers:
        """Returns once it is committed."""
        answers: asyncio.Future[_Answers] = asyncio.get_running_loop().create_future()
        self._waiting.append((token, upload, answers))
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write_all())
        return await asyncio.shield(answers)

    async def _write_all(self) -> None:
        while self._waiting:
            # In one order, so that two receivers cannot deadlock.
            batch, self._waiting = sorted(self._waiting, key=lambda each: each[0]), []
            try:
                results = await asyncio.to_thread(self._store, [each[:2] for each in batch])
            except Exception as error:
                results = [error] * len(batch)
            for (_, _, answers), result in zip(batch, results, strict=True):
                if isinstance(result, Exception):
                    answers.set_exception(result)
                else:
                    answers.set_result(result)

    def _store(self, batch: list[tuple[str, Upload]]) -> list[_Answers | Exception]:
        results: list[_Answers | Exception] = []
        with self._archive.transaction() as db:
            for token, upload in batch:
                try:
                    participant = admit(db, token, Role.DEVICE, now := time.time(), upload.log)
                    results.append(self._archive.store(db, participant, upload, now))
                except RefusedError as refusal:
                    results.append(refusal)
        return results
