"""An awkward life in a trial. A released version recorded its treatment, so it must not change."""

import random
from datetime import UTC, date, datetime, timedelta

from edge_agent import Agent, Config

BEST = {"forecaster": "density", "timing": "best-window", "follow_up": True}
TRIALS = {
    "randomised": {"probability": 0.5},
    "best": {"policy": "randomised", **BEST},
    "learned": {"policy": "learned", "participant": "P1", "follow_up": True},
    "late": {"probability": 0.8, "evening": "03:30", "alpha": 0.8},
}


def treatment(trial):
    """Each reminder's time, whether it is silent, and whether it is a follow-up."""
    pause = {"pause_from": date(2026, 3, 20), "pause_until": date(2026, 3, 22)}
    settings = {"timezone": "UTC", "morning": "07:30", "evening": "22:45"} | pause | TRIALS[trial]
    rng, now, sent = random.Random(0), datetime(2026, 3, 2, 4, tzinfo=UTC), []
    with Agent(Config(**settings), seed=0) as agent:
        agent.enrol("BRUSH")
        for number in range(120):
            start, stop = now, now + timedelta(hours=12)
            own = start + timedelta(hours=rng.gauss([3.5, 6.5][number % 2], 0.7))
            if rng.random() < 0.2 or 70 <= number < 80:
                own = None
            if rng.random() < 0.1:
                agent.add_brushing(start + timedelta(minutes=18), rng.choice([8, 120]))
            while now < stop:
                if own and own <= now:
                    agent.add_brushing(own, 120)
                for it in agent.tick(now):
                    sent.append(f"{it.at:%m-%d %H:%M}{' silent' * it.silent}{' 2' * it.follow_up}")
                    own = own and min(own, now + timedelta(minutes=5 if number % 2 else 600))
                now = agent.next_wake(now)
            if own:
                agent.add_brushing(own, 120)
            agent.listened(start, stop)
    return sent
