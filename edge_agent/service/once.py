"""One wake of the daemon's work, for a phone's job scheduler or cron. It uses no radio."""

import asyncio

from edge_agent.config.home import Home
from edge_agent.service.household import Household
from edge_agent.sync.schedule import sync_if_due


def tick_once(home: Home) -> None:
    """It delivers what is due, takes down what a brushing has answered, backs up and syncs."""
    with Household.serving(home, has_radio=False) as household:
        asyncio.run(household.wake_and_deliver())
        for person in household.people.values():
            person.back_up()
            if person.agent.config.upstream_url:
                with person.problems.about("sync", " Summaries wait in the outbox."):
                    sync_if_due(person.agent, household.clock.read())
