"""A simulated life, and what the person in it hears from an agent."""

import heapq
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Any, NamedTuple

from edge_agent import Agent, Config, Reminder
from edge_agent.forecast.runtime import no_runtime
from edge_agent.routine.windows import Outcome

_ANSWERS_AFTER = timedelta(minutes=4)
_NEAR = timedelta(hours=3)  # a reminder further than this from a brushing's time is not for it
_MINUTE, _HOUR = timedelta(minutes=1), timedelta(hours=1)


class Occasion(NamedTuple):
    """A time to brush."""

    at: datetime
    forgets: bool = False
    scored: bool = True
    heard: bool = True  # False away from home


@dataclass
class Life:
    settings: dict[str, Any]
    occasions: list[Occasion] = field(default_factory=list)
    sleeps: list[tuple[datetime, datetime]] = field(default_factory=list)
    events: list[tuple[datetime, Callable[[Agent], object]]] = field(default_factory=list)
    obeys: bool = False


class Lived(NamedTuple):
    life: Life
    reminders: list[tuple[datetime, Reminder]]
    brushed: dict[Occasion, datetime]
    missed: list[int]  # the windows that the agent logged as missed

    def counts(self) -> dict[str, list[bool]]:
        """Each measure's hits and misses, over the scored occasions."""
        scored = [each for each in self.life.occasions if each.scored]
        lapses = [it for it in scored if it.forgets]
        kept = [it for it in scored if not it.forgets]
        sounds = [at for at, reminder in self.reminders if not reminder.silent]
        nights = [
            it
            for it in self.life.sleeps
            if any(timedelta() <= each.at - it[1] < _NEAR for each in scored)
        ]
        return {
            "close": [bool(self.sent(self.brushed[it], -30 * _MINUTE, timedelta())) for it in kept],
            "needless": [
                any(each.follow_up for each in self.sent(it.at, -_NEAR, _NEAR)) for it in kept
            ],
            "caught": [bool(self.sent(it.at, timedelta(), _HOUR)) for it in lapses],
            "unreminded": [not self.sent(it.at, -_NEAR, _NEAR) for it in lapses],
            "woken": [any(start <= at < stop for at in sounds) for start, stop in nights],
        }

    def sent(self, near: datetime, first: timedelta, last: timedelta) -> list[Reminder]:
        return [reminder for at, reminder in self.reminders if first <= at - near < last]


def live(life: Life, settings: Mapping[str, Any] = {}) -> Lived:
    """The agent is always listening, and hears each brushing at home at once."""
    now, stop = life.occasions[0].at - _NEAR, life.occasions[-1].at + _NEAR
    now, order, lived = now.astimezone(UTC), count(), Lived(life, [], {}, [])
    queue: list[tuple[datetime, int, Any]] = [(at, next(order), act) for at, act in life.events]
    queue += [(it.at, next(order), it) for it in life.occasions if not it.forgets]
    heapq.heapify(queue)
    with Agent(Config(**life.settings | dict(settings)), seed=0, runtime=no_runtime) as agent:
        while now < stop:
            while queue and queue[0][0] <= now:
                if not isinstance(step := heapq.heappop(queue)[2], Occasion):
                    step(agent)
                elif lived.brushed.setdefault(step, now) == now and step.heard:
                    agent.add_brushing(now, 120)
            for reminder in agent.tick(now):
                lived.reminders.append((now, reminder))
                for near in (
                    it for it in life.occasions if life.obeys and abs(it.at - now) < _NEAR
                ):
                    heapq.heappush(queue, (now + _ANSWERS_AFTER, next(order), near))
            last, now = (
                now,
                min(agent.next_wake(now), queue[0][0] if queue else stop).astimezone(UTC),
            )
            agent.listened(last, now)
        return lived._replace(
            missed=[it.window for it in agent.windows() if it.outcome is Outcome.MISSED]
        )


def change(**settings: Any) -> Callable[[Agent], None]:
    return lambda agent: agent.configure(replace(agent.config, **settings))
