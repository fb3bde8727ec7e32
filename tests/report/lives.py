"""Simulated lives for the report. Each returns an agent with its log, and the time now."""

import random
from dataclasses import replace
from datetime import UTC, date, timedelta

from edge_agent import Agent, Brushing
from edge_agent.clock.trust import ClockReading, Source
from edge_agent.forecast.runtime import no_runtime
from edge_agent.routine.windows import first_window, instant
from edge_agent.store.deliveries import Delivery, Status
from tests.helpers import config, local

MONDAY = first_window(date(2026, 3, 2))
MARKUP = "<script>x</script> & O'Neil"


def agent_with(**settings):
    return Agent(config(**settings), seed=1, runtime=no_runtime)


def usually(agent, seed=0, skips=0.15, sd_h=0.4, late_h=lambda window: 0):
    """A person, as a function from a window to their brushings in it."""
    rng = random.Random(seed)

    def brushings(window):
        hour = agent.config.usual_hour(window) + late_h(window) + rng.gauss(0, sd_h)
        start = instant(window, hour, agent.config.zone).astimezone(agent.config.zone)
        figures = {"high_pressure_s": rng.choice([0, 0, 0, 3])}
        return [Brushing(start, rng.randrange(70, 160), **figures)] * (rng.random() >= skips)

    return brushings


def changed(person, **fields):
    return lambda window: [replace(it, **fields) for it in person(window)]


def lose_the_time(agent, now):
    """A power cut with no network, after which the agent has given up waiting for the time."""
    agent.check_clock(ClockReading(now, 100, "before", Source.NETWORK))
    agent.check_clock(ClockReading(now, 90_000, "after", Source.NONE))


def live(agent, windows, person, deliver=lambda reminder, now: None, listens=True):
    """Ticks on time, as the daemon does. Returns when the last window ends."""
    for window in windows:
        now, stop = (agent.config.calendar.start(it) for it in (window, window + 1))
        since = now if listens else None
        for brushing in [*person(window), None]:
            until = brushing.start.astimezone(UTC) if brushing else stop
            while (wake := agent.next_wake(now)) < until:
                for reminder in agent.tick(now := wake, listening_since=since):
                    deliver(reminder, now)
            agent.add_brushings([brushing] if brushing else [])
        if listens:
            agent.listened(since, stop - timedelta(seconds=1))
    return stop


def remember(agent, windows, person, listened=True):
    """A history from before the agent planned anything."""
    agent.add_brushings([it for window in windows for it in person(window)])
    start, stop = (agent.config.calendar.start(it) for it in (windows.start, windows.stop))
    if listened:
        agent.listened(start, stop - timedelta(seconds=1))
    return stop


def days(count, after=0):
    return range(MONDAY + 2 * after, MONDAY + 2 * (after + count))


def new():
    return agent_with(), local("2026-03-02 12:00")


def one_day():
    agent = agent_with()
    return agent, live(agent, days(1), lambda it: [] if it % 2 else usually(agent, skips=0)(it))


def all_failed():
    agent = agent_with()
    return agent, live(agent, days(16), usually(agent), lambda it, _: agent.undelivered(it))


def paused():
    agent = agent_with(pause_from=date(2026, 3, 2), pause_until=date(2026, 4, 1))
    return agent, live(agent, days(16), usually(agent))


def imported_with_skips():
    agent, person = agent_with(), usually(agent_with(), skips=0.5)
    return agent, remember(
        agent, days(61), changed(person, duration_s=None, high_pressure_s=None), False
    )


def three_years():
    agent = agent_with(weekend_morning="09:30")
    remember(agent, days(500, -1075), usually(agent, 1, skips=0.35))
    remember(agent, days(500, -500), usually(agent, 2, skips=0.1))
    return agent, live(agent, days(20), usually(agent))


def trial():
    agent = agent_with(probability=0.5)
    return agent, live(agent, days(20), usually(agent))


def unchecked_clock():
    agent = agent_with()
    person = usually(agent, skips=0.25)
    lose_the_time(agent, live(agent, days(8), person))
    agent.add_brushings([Brushing(local("2026-03-06 13:00"), 120, time_uncertain=True)])
    return agent, live(agent, days(8, 8), changed(person, clock_unchecked=True))


def night_worker():
    agent = agent_with(morning="17:00", evening="09:00", name=MARKUP)
    return agent, live(agent, days(16), usually(agent))


def everything():
    """As many sentences and rows as we can bring about at once, over ten years."""
    routines = {
        letter * 30: {"morning": "09:00", "evening": "23:00", "dates": [dates]}
        for letter, dates in (("m", "2017-01-01..2017-03-31"), ("w", "2018-01-01..2018-03-31"))
    }
    weekends = {"weekend_morning": "10:30", "weekend_evening": "23:55"}
    routines = {name: it | weekends | {"evening": "22:00"} for name, it in routines.items()}
    agent = agent_with(name="W" * 40, routines=routines, timing="usual", **weekends)
    person, rng = usually(agent, skips=0.3), random.Random(1)
    earlier = usually(agent, late_h=lambda _: -1)
    agent.add_brushing(local("2010-01-01 08:00"))
    remember(agent, days(700, -3400), changed(earlier, duration_s=50))
    remember(agent, days(40, -41), changed(person, duration_s=None), False)

    def erratic(window):
        odd = [{"duration_s": 5}, {"time_uncertain": True}, *[{}] * 8]
        return [replace(it, **rng.choice(odd)) for it in person(window)]

    def deliver(reminder, now):
        status = rng.choice([Status.FAILED, Status.SENDING, *[Status.DELIVERED] * 4])
        agent.deliveries().record(Delivery(reminder.id, "ntfy", status), now)

    settings = agent.config
    live(agent, days(15), erratic, deliver)
    agent.configure(replace(settings, probability=0.5, closeness=0.5))
    live(agent, days(3, 15), erratic, deliver)
    agent.configure(replace(settings, pause_from=date(2026, 3, 20), pause_until=date(2026, 3, 21)))
    live(agent, days(4, 18), erratic, deliver)
    agent.tick(agent.config.calendar.start(days(1, 22).start))
    live(agent, days(4, 23), erratic, deliver, listens=False)
    agent.add_brushing(local("2026-03-02 04:30"), 100)
    agent.delete_brushing(agent.brushings()[-9].start)
    agent.listened(local("2026-03-27 05:00"), local("2026-03-28 17:00"))
    lose_the_time(agent, agent.config.calendar.start(days(1, 27).start))
    live(agent, days(2, 27), changed(erratic, clock_unchecked=True), deliver)
    agent.add_brushing(local("2026-03-31 07:00"), 130)
    return agent, local("2026-03-31 12:00")
