"""One deadline for a whole network exchange, whichever library makes it.

A library's timeout starts again with each byte, and does not cover looking up a name. So the work
runs on a thread, and when time is up we shut down each socket that it has connected.
"""

import socket
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
_current: ContextVar["_Exchange"] = ContextVar("exchange")
_unfinished: dict[str, "_Exchange"] = {}  # by peer: past its deadline, as in a slow lookup


class _TooLate(BaseException):
    """Not an `OSError`, on which a library may try again."""


class _Exchange(threading.Thread):
    def __init__(self, work: Callable[[], Any]) -> None:
        super().__init__(daemon=True)
        self._work, self.outcome = work, Future[Any]()
        self._sockets: list[socket.socket] = []
        self._is_over, self._guard = False, threading.Lock()

    def run(self) -> None:
        _current.set(self)
        try:
            self.outcome.set_result(self._work())
        except BaseException as error:
            self.outcome.set_exception(error)

    def connecting(self, its: socket.socket) -> None:
        with self._guard:
            if self._is_over:
                its.close()
                raise _TooLate
            # A duplicate, since TLS takes the original over.
            self._sockets.append(socket.fromfd(its.fileno(), its.family, its.type))

    def end(self) -> None:
        with self._guard:
            self._is_over = True
        for each in self._sockets:
            with each, suppress(OSError):
                if not self.outcome.done():
                    each.shutdown(socket.SHUT_RDWR)


def within(seconds: float, peer: str, work: Callable[[], T]) -> T:
    """What `work` returns, or a `TimeoutError`, after which it sends nothing more."""
    _watch_sockets()
    stop, late = time.monotonic() + seconds, TimeoutError(f"no whole answer in {seconds:.0f} s")
    if earlier := _unfinished.get(peer):
        earlier.join(seconds)  # so that threads do not pile up behind it
        if earlier.is_alive():
            raise late
        _unfinished.pop(peer, None)
    exchange = _Exchange(work)
    exchange.start()
    try:
        exchange.join(stop - time.monotonic())
        if not exchange.outcome.done():
            _unfinished[peer] = exchange
            raise late
    finally:
        exchange.end()
    return exchange.outcome.result()


@cache
def _watch_sockets() -> None:
    """Python's audit events are the one place where every library's connections show."""

    def watch(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "socket.connect" and (exchange := _current.get(None)):
            exchange.connecting(arguments[0])

    sys.addaudithook(watch)
