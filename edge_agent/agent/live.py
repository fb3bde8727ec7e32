"""Follows each enrolled brush, and holds what it hears until that is safely saved."""

from collections.abc import Callable

from edge_agent.brush.brands import BRANDS
from edge_agent.brush.brands.base import Brand
from edge_agent.brush.tracker import Follower
from edge_agent.routine.brushing import Brushing
from edge_agent.store.store import Store


class LiveBrushings:
    def __init__(self, save: Callable[[list[Brushing]], None]) -> None:
        self._save = save
        self._followers: dict[str, tuple[Brand, Follower]] = {}
        self._unsaved: list[Brushing] = []

    def load(self, store: Store, *, afresh: bool = False) -> None:
        """Catch up with enrolments. A new follower carries on from its brush's last observation."""
        known, self._followers = {} if afresh else self._followers, {}
        for brush in store.brushes.all():
            address, brand = brush.address, BRANDS[brush.brand]
            self._followers[address] = known.get(address) or (
                brand,
                brand.follower(address, store.observations.last_heard(address)),
            )

    def follows(self, address: str) -> bool:
        return address in self._followers

    def hear(self, address: str, payload: bytes, at: float) -> Brushing | None:
        brand, follower = self._followers[address]
        live = brand.decode(payload)
        if not (brushings := live and follower.feed(live, at)):
            return None
        self._keep(brushings)
        return brushings[-1]

    def flush(self, now: float) -> None:
        self._keep([each for _, it in self._followers.values() for each in it.flush(now)])

    def motor_is_running(self, now: float) -> bool:
        return any(follower.is_running(now) for _, follower in self._followers.values())

    def _keep(self, brushings: list[Brushing]) -> None:
        """What cannot be written now, on a full disk say, waits for the next try."""
        self._unsaved += brushings
        if self._unsaved:
            self._save(self._unsaved)
            self._unsaved = []
