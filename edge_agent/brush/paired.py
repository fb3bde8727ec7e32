"""What is known of a paired brush."""

from collections.abc import Iterable
from dataclasses import dataclass

from edge_agent.brush.dating import ClockPair
from edge_agent.brush.history import Cursor

LOW_BATTERY = 20
_BATTERY_NEWS_S = 3 * 86400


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
    clock_doubt_s: float = 0  # and the `doubt_s` of ours
    unbroken_from: float | None = None  # from this until then, the log lacks none of its records
    unconfirmed: tuple[str, ...] = ()  # which of these times an unconfirmed clock gave
    cursor: Cursor = Cursor()  # noqa: RUF009, as it is a tuple

    @property
    def battery_is_low(self) -> bool:
        return is_low(self.battery)

    @property
    def clock_pair(self) -> ClockPair | None:
        return None if self.synced_at is None else ClockPair(self.synced_at, self.clock)


def is_low(battery: int | None) -> bool:
    return battery is not None and battery <= LOW_BATTERY


def lowest_battery(brushes: Iterable[Brush], now: float) -> int | None:
    """Of those that were read lately. A brush in a drawer is nobody's concern."""
    lately = (it for it in brushes if now - (it.reached_at or 0) < _BATTERY_NEWS_S)
    return min((it.battery for it in lately if it.battery is not None), default=None)
