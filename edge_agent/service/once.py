"""One wake of the daemon's work, for a phone's job scheduler or cron. It uses no radio."""

import asyncio
from functools import partial

from edge_agent.agent import Agent
from edge_agent.clock.system import DeviceClock
from edge_agent.config.home import Home
from edge_agent.service.household import Household
from edge_agent.service.person import ServedPerson
from edge_agent.sync.schedule import sync_if_due
from edge_agent.system.threads import in_thread


def tick_once(home: Home) -> bool:
    """It delivers what is due, takes down what a brushing has answered, backs up and syncs.

    Returns whether all of that went well, for everyone.
    """
    with Household.serving(home, has_radio=False) as household:
        asyncio.run(household.wake_and_deliver())
        for person in household.people.values():
            person.back_up()
    # The lock is free again, so that a slow receiver keeps no later `tick` waiting.
    if syncing := [it for it in household.people.values() if it.agent.config.upstream_url]:
        asyncio.run(_sync_side_by_side(syncing, household.clock))
    return not household.has_failed


async def _sync_side_by_side(people: list[ServedPerson], clock: DeviceClock) -> None:
    await asyncio.gather(*(in_thread(partial(_sync, person, clock)) for person in people))


def _sync(person: ServedPerson, clock: DeviceClock) -> None:
    waiting = " Summaries wait in the outbox."
    with person.problems.about("sync", waiting), Agent.open(person.home.folder) as agent:
        sync_if_due(agent, clock.read())
