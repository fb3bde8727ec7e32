"""The enrolled brushes, and taking in what they have stored."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from datetime import tzinfo

from sqlite_utils import Database

from edge_agent.brush.dating import ClockPair, date_records
from edge_agent.brush.history import Cursor, Download
from edge_agent.brush.tracker import SHORTEST_S
from edge_agent.clock.trust import ClockEpoch, Trust
from edge_agent.errors import InputError
from edge_agent.routine.merge import Observation
from edge_agent.routine.windows import WINDOW_H
from edge_agent.store.brushings import Brushings
from edge_agent.store.tables import Tables
from edge_agent.store.windows import Windows

LOW_BATTERY = 20
_BATTERY_NEWS_S = 3 * 86400
_NEVER = 1e12  # any other reading of a record replaces one made then
_NOT_STORED_YET_S = 600  # a brushing under way, or just over


def is_low(battery: int | None) -> bool:
    return battery is not None and battery <= LOW_BATTERY


@dataclass(frozen=True)
class Brush:
    """Times are Unix seconds."""

    address: str
    brand: str
    since: float = 0  # earlier records are somebody else's
    battery: int | None = None
    reached_at: float | None = None  # the last connection that worked
    problem: str | None = None  # why the latest did not
    synced_at: float | None = None  # the last whole download
    clock: int | None = None  # the brush's, then
    unbroken_from: float | None = None  # from this until then, the log lacks none of its records
    provisional: tuple[str, ...] = ()  # which of these times an unconfirmed clock gave
    cursor: Cursor = Cursor()  # noqa: RUF009, as it is a tuple

    @property
    def battery_is_low(self) -> bool:
        return is_low(self.battery)

    @property
    def clock_pair(self) -> ClockPair | None:
        return None if self.synced_at is None else ClockPair(self.synced_at, self.clock)


class Brushes(Tables):
    def __init__(self, db: Database, brushings: Brushings, windows: Windows) -> None:
        super().__init__(db)
        self._brushings, self._windows = brushings, windows

    def all(self) -> list[Brush]:
        return [_brush(*row) for row in self._run("select address, brand, state from brushes")]

    def get(self, address: str) -> Brush:
        for brush in self.all():
            if brush.address == address.upper():
                return brush
        raise InputError(f"{address} is not a paired brush; `status` lists those that are")

    def battery(self, now: float) -> int | None:
        """The lowest that was read lately. A brush in a drawer is nobody's concern."""
        lately = (it for it in self.all() if now - (it.reached_at or 0) < _BATTERY_NEWS_S)
        return min((it.battery for it in lately if it.battery is not None), default=None)

    def low_battery(self, now: float) -> int | None:
        battery = self.battery(now)
        return battery if is_low(battery) else None

    def put(self, brush: Brush) -> None:
        state = asdict(brush)
        row = state.pop("address"), state.pop("brand"), json.dumps(state)
        self._run("insert or replace into brushes values (?, ?, ?)", row)

    def forget(self, address: str) -> None:
        self._run("delete from brushes where address = ?", [self.get(address).address])

    def take(
        self, address: str, download: Download, at: float, zone: tzinfo, epoch: ClockEpoch | None
    ) -> int:
        """Returns how many brushings are new. With no `epoch`, our clock is believed."""
        brush, trust = self.get(address), epoch.trust if epoch else Trust.CONFIRMED
        wrong, provisional = trust is Trust.WRONG, trust is not Trust.CONFIRMED
        observations = list(
            date_records(brush.address, download, at, None if wrong else brush.clock_pair, zone)
        )
        own = list(self._own(brush, observations))
        for observation in own:
            if observation.brushing.time_uncertain and not (
                wrong or self._brushings.holds(observation)
            ):
                self._windows.add_span(
                    self._windows.doubtful, observation.earliest, observation.latest, zone
                )
        if epoch and provisional and epoch.floor and "synced_at" not in brush.provisional:
            # They may have been heard live by an earlier clock, which disagreed with this one.
            ends = brush.synced_at or epoch.floor, epoch.floor + WINDOW_H * 3600
            own = [observation.spanning(*ends) for observation in own]
        if wrong:  # the cursor stays, so that a later download dates them
            own = [it._replace(brushing=replace(it.brushing, time_uncertain=True)) for it in own]
            return self._brushings.save(own, zone, read_at=_NEVER, unconfirmed=True)
        new = self._brushings.save(own, zone, read_at=at, unconfirmed=provisional)
        changes = {"reached_at": at}
        if download.whole:
            changes["synced_at"] = at
            if not (download.continuous and brush.synced_at):
                changes["unbroken_from"] = self._break(brush, observations, at, zone)
        vague = {name for name in brush.provisional if name not in changes}
        brush = replace(
            brush,
            **changes,  # type: ignore[arg-type]
            battery=brush.battery if download.battery is None else download.battery,
            problem=None,
            clock=download.clock if download.whole else brush.clock,
            provisional=tuple(sorted(vague | set(changes) if provisional else vague)),
            cursor=download.cursor,
        )
        self.put(brush)
        self._recall(zone)
        return new

    def shift(self, by_s: float, zone: tzinfo) -> None:
        for brush in self.all():
            if "unbroken_from" in brush.provisional:
                span = brush.unbroken_from or 0, brush.synced_at or 0
                self._windows.remove_span(self._windows.downloaded, *span, zone)
            moved = {name: getattr(brush, name) + by_s for name in brush.provisional}
            self.put(replace(brush, **moved))
        self._recall(zone)

    def fix_times(self) -> None:
        """None of their times will be shifted any more."""
        for brush in self.all():
            if brush.provisional:
                self.put(replace(brush, provisional=()))

    def _own(self, brush: Brush, observations: list[Observation]) -> Iterator[Observation]:
        for observation in observations:
            undatable = observation.brushing.time_uncertain and not brush.synced_at
            theirs = (observation.earliest if undatable else observation.start) < brush.since
            if observation.duration_s >= SHORTEST_S and not theirs:
                yield observation

    def _break(
        self, brush: Brush, observations: list[Observation], at: float, zone: tzinfo
    ) -> float:
        """Nothing is known before the oldest record. Returns when that was."""
        dated = [
            observation.start
            for observation in observations
            if not observation.brushing.time_uncertain
        ]
        oldest = min(dated, default=at)
        if observations and brush.synced_at and brush.synced_at < oldest:
            self._windows.add_span(self._windows.doubtful, brush.synced_at, oldest, zone)
        return max(oldest, brush.since)

    def _recall(self, zone: tzinfo) -> None:
        """A window can be missed only if none of the person's brushes was used in it."""
        spans = [(brush.unbroken_from or 0, brush.synced_at or 0) for brush in self.all()]
        start = max((span[0] for span in spans), default=0)
        stop = min((span[1] for span in spans), default=0) - _NOT_STORED_YET_S
        if start < stop:
            self._windows.add_span(self._windows.downloaded, start, stop, zone)


def _brush(address: str, brand: str, state: str) -> Brush:
    fields = json.loads(state)
    fields["cursor"] = Cursor(*fields.get("cursor", ()))
    fields["provisional"] = tuple(fields.get("provisional", ()))
    return Brush(address, brand, **fields)
