"""The lives. Each is six weeks long, and is scored from its third week."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from random import Random
from typing import Any
from zoneinfo import ZoneInfo

from edge_agent import Agent
from edge_agent.brush.history import Download, Record
from models.lives.life import Life, Occasion, change

DAYS, FIRST_SCORED = 42, 14
FIRST_DAY = date(2026, 5, 4)  # a Monday, with no change of the clocks to come
_LONDON, _BRUSH = "Europe/London", "BRUSH"
_SD_H, _UP_BEFORE, _ASLEEP_AFTER = 0.2, timedelta(minutes=15), timedelta(hours=1)


@dataclass
class Person:
    """Their usual times are in hours after midnight. `lapses` repeats, from a morning on."""

    rng: Random
    lapses: Sequence[bool]
    morning_h: float
    evening_h: float

    def begin(self, zone: str = _LONDON) -> Life:
        usual = {"morning": _clock(self.morning_h), "evening": _clock(self.evening_h)}
        return Life({"timezone": zone, **usual})

    def at(self, day: int, hour: float, zone: str = _LONDON) -> datetime:
        midnight = datetime.combine(FIRST_DAY + timedelta(day), time(), ZoneInfo(zone))
        return (midnight + timedelta(seconds=round(3600 * self.rng.gauss(hour, _SD_H)))).astimezone(
            UTC
        )

    def add_day(
        self,
        life: Life,
        day: int,
        hours: tuple[float, float] | None = None,
        zone: str = _LONDON,
        **marks: Any,
    ) -> None:
        morning, evening = (
            self.at(day, it, zone) for it in hours or (self.morning_h, self.evening_h)
        )
        if life.occasions:
            life.sleeps.append((life.occasions[-1].at + _ASLEEP_AFTER, morning - _UP_BEFORE))
        for part, at in enumerate((morning, evening)):
            forgets = self.lapses[(2 * day + part) % len(self.lapses)]
            life.occasions.append(Occasion(at, forgets, day >= FIRST_SCORED)._replace(**marks))


def regular(person: Person) -> Life:
    life = person.begin()
    for day in range(DAYS):
        person.add_day(life, day)
    return life


def lies_in(person: Person) -> Life:
    """For two and a half hours at weekends, and did not say so. Only those mornings are scored."""
    life = person.begin()
    for day in range(DAYS):
        person.add_day(
            life, day, (person.morning_h + 2.5 * (day % 7 > 4), person.evening_h), scored=False
        )
        life.occasions[-2] = life.occasions[-2]._replace(scored=day % 7 > 4 and day >= FIRST_SCORED)
    return life


def works_nights(person: Person) -> Life:
    """Every other week, as a named routine: up at 16:30, and to bed at 08:30."""
    life = person.begin()
    dates = [
        f"{FIRST_DAY + timedelta(it)}..{FIRST_DAY + timedelta(it + 5)}" for it in range(7, DAYS, 14)
    ]
    life.settings["routines"] = {"nights": {"morning": "16:30", "evening": "08:30", "dates": dates}}
    for day in range(DAYS):
        if day % 14 < 13:
            person.add_day(life, day, (16.5, 32.5) if day % 14 > 6 else None)
        else:  # they sleep off the last shift, and go to bed at the usual time
            life.occasions.append(Occasion(person.at(day, person.evening_h), scored=False))
    return life


def brushes_again(person: Person, hour: float, duration_s: float = 120) -> Life:
    """Each day, that many hours before the evening's usual time."""
    life = regular(person)
    for day in range(DAYS):
        at = person.at(day, person.evening_h - hour)
        life.events.append((at, partial(Agent.add_brushing, start=at, duration_s=duration_s)))
    return life


def stays_up(person: Person) -> Life:
    return regular(Person(person.rng, person.lapses, 13.5, 28.5))


def obeys(person: Person) -> Life:
    life = regular(person)
    life.obeys = True
    return life


def depends(person: Person) -> Life:
    """They brush only when reminded."""
    return obeys(Person(person.rng, [True], person.morning_h, person.evening_h))


def travels(person: Person, zone: str, *, pauses: bool) -> Life:
    """For a fortnight, with the brush. Only the week after they come home is scored."""
    life, away = person.begin(), range(21, 35)
    for day in range(DAYS):
        place = zone if day in away else _LONDON
        person.add_day(life, day, zone=place, heard=day not in away, scored=day >= away.stop)
    if pauses:
        days = FIRST_DAY + timedelta(away[0]), FIRST_DAY + timedelta(away[-1])
        life.settings |= dict(zip(("pause_from", "pause_until"), days, strict=True))
    stamps = [int(it.at.timestamp()) for it in life.occasions if not (it.heard or it.forgets)]
    records = [Record(stamp, number, 120) for number, stamp in enumerate(stamps)][::-1]
    home = life.occasions[2 * away.stop].at + timedelta(hours=4)
    download = Download(int(home.timestamp()), records=records, whole=True)
    life.events += [
        (life.occasions[0].at, lambda agent: agent.enrol(_BRUSH)),
        (home, lambda agent: agent.add_history(_BRUSH, download, home)),
    ]
    return life


def flies(person: Person, start: str, end: str, lands_h: float, next_day: int) -> Life:
    """They land `lands_h` hours into their 22nd day at home, and their phone changes zone.

    `next_day` is the first that they live there. Only their first two brushings there are scored.
    """
    life = person.begin(start)
    lands = person.at(21, lands_h, start)
    for day in range(23):
        person.add_day(life, day, zone=start, scored=False)
    life.occasions = [it for it in life.occasions if it.at < lands - timedelta(hours=1)]
    abroad = Life({})
    for day in range(next_day, next_day + 3):
        person.add_day(abroad, day, zone=end, scored=False)
    later = [it for it in abroad.occasions if it.at > lands + timedelta(hours=1)]
    life.occasions += [it._replace(scored=number < 2) for number, it in enumerate(later)]
    life.sleeps, life.events = abroad.sleeps, [(lands, change(timezone=end))]
    return life


LIVES: dict[str, Callable[[Person], Life]] = {
    "Regular": regular,
    "Lies in at weekends": lies_in,
    "Works nights": works_nights,
    "Brushes after school too": partial(brushes_again, hour=3.45),
    "Brushes after lunch too": partial(brushes_again, hour=9),
    "Buzzes the brush for 8 s": partial(brushes_again, hour=3.7, duration_s=8),
    "Goes to bed at 04:30": stays_up,
    "Obeys each reminder": obeys,
    "Brushes only if reminded": depends,
    "Back from New York, paused": partial(travels, zone="America/New_York", pauses=True),
    "Back from Dubai, not paused": partial(travels, zone="Asia/Dubai", pauses=False),
    "London to Los Angeles": partial(
        flies, start=_LONDON, end="America/Los_Angeles", lands_h=23.5, next_day=21
    ),
    "Auckland to Honolulu": partial(
        flies, start="Pacific/Auckland", end="Pacific/Honolulu", lands_h=26, next_day=21
    ),
    "London to Tokyo": partial(flies, start=_LONDON, end="Asia/Tokyo", lands_h=33, next_day=22),
}


def _clock(hour: float) -> str:
    return "{:02}:{:02}".format(*divmod(round(hour * 60) % (24 * 60), 60))
