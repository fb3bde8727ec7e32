"""Picks out the user's brush from all those in range."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import NamedTuple

from edge_agent.brush.brands import recognise
from edge_agent.brush.brands.base import Advertisement, Brand, Link, UnsupportedBrushError
from edge_agent.errors import BondError, RadioError

_HEAD_START_S = 10  # people press the button as they press Enter
_CLOCK_SLACK_S = 2
_WITHIN_REACH_DBM = -65
SETTLE_S = 3  # listen on for this long, in case a second brush starts too


class Candidate(NamedTuple):
    address: str
    brand: Brand


class Pairing:
    """A brush that broadcasts shows itself by being switched on.

    One that does not could be a neighbour's, so its brand must be asked for and it must be close,
    or its address must be given.
    """

    def __init__(
        self, began: float, brand: Brand | None = None, address: str | None = None
    ) -> None:
        self._began, self._brand, self._address = began, brand, address and address.upper()
        self._resting: set[str] = set()
        self._certain: set[Candidate] = set()
        self._slightly_early: set[Candidate] = set()
        self._passed_over: Candidate | None = None

    @property
    def has_candidate(self) -> bool:
        return bool(self._certain or self._slightly_early)

    def hear(self, address: str, advertisement: Advertisement, at: float) -> None:
        brand, payload = recognise(advertisement) or (None, b"")
        if brand is None or self._brand not in (None, brand):
            return
        candidate = Candidate(address.upper(), brand)
        if self._address:
            if candidate.address == self._address:
                self._certain.add(candidate)
        elif not brand.broadcasts:
            if self._brand and advertisement.rssi >= _WITHIN_REACH_DBM:
                self._certain.add(candidate)
            self._passed_over = candidate
        elif live := brand.decode(payload):
            head_start_s = self._began - (at - live.timer_s)
            if not live.running:
                self._resting.add(address)
            elif address in self._resting or head_start_s <= _CLOCK_SLACK_S:
                self._certain.add(candidate)
            elif head_start_s <= _HEAD_START_S:
                self._slightly_early.add(candidate)

    def choose(self) -> Candidate:
        candidates = self._certain or self._slightly_early
        if len(candidates) > 1:
            addresses = ", ".join(sorted(candidate.address for candidate in candidates))
            raise RadioError(
                f"several brushes were heard at once ({addresses}); try again with only yours, "
                "or name it with --address"
            )
        if candidates:
            return next(iter(candidates))
        if self._passed_over:
            brand = self._passed_over.brand
            raise RadioError(
                f"only a brush by {brand.title} was heard; if it is yours, hold it right beside "
                f"this device and run `edge-agent pair --brand {brand.name}`"
            )
        raise RadioError(
            "no brush was switched on; close its phone app, take it off the charger, "
            "and switch it on after starting this command"
        )


async def introduce(
    brush: Candidate,
    connect: Callable[[], AbstractAsyncContextManager[Link]],
    bond: Callable[[], Awaitable[str]],
) -> Candidate:
    """Checks that the brush will talk to us, and bonds if not. `bond` gives its address.

    BlueZ seldom says that a bond is wanted. It tries to pair by itself and fails, so a read stalls
    or gives an "unlikely error", or the link drops. Any failure may therefore mean that.
    """

    async def greet() -> None:
        async with connect() as link:
            await brush.brand.greet(link)

    if brush.brand.broadcasts:
        return brush
    try:
        await greet()
        return brush
    except RadioError as error:
        may_want_bond = brush.brand.bonds and not isinstance(error, UnsupportedBrushError)
        if not (may_want_bond or isinstance(error, BondError)):
            raise
        first = error
    try:
        address = await bond()
    except RadioError as error:
        if isinstance(first, BondError):
            raise
        raise RadioError(f"{first}. It may want a bond, but {error}") from None
    try:
        await greet()
    except BondError as error:
        raise RadioError(
            f"the brush still refuses us after bonding ({error}); unpair it from any phone, "
            "then try again"
        ) from None
    return brush._replace(address=address.upper())
