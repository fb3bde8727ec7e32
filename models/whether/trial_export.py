"""What a trial export says about the effect of its reminders."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from edge_agent.decide.whether.policy import ALWAYS
from edge_agent.decide.whether.receptivity import Receptivity
from edge_agent.files.events import MOST_EVENTS, PARTICIPANT_TITLES, timed
from edge_agent.files.numbers import flag_in
from edge_agent.files.table import read_table
from edge_agent.routine.features import RecentWeeks
from edge_agent.routine.windows import Outcome, locate
from models.common.cohort import check_size
from models.whether.prior import Lessons

_FLAGS = {name: [name.replace("_", "")] for name in ("available", "delivered", "followed_up")}
_COLUMNS = {"participant": PARTICIPANT_TITLES, "timestamp": ["windowstart"], "outcome": ["outcome"]}
FEWEST_PEOPLE = 10  # fewer cannot show how people differ


def trial_lessons(path: Path, date_order: str | None) -> Lessons | None:
    """As each device would have learned them. None unless enough people were randomised."""
    columns = _COLUMNS | _FLAGS
    rows = read_table(path, columns, ["participant"], MOST_EVENTS)
    people: dict[str, dict[int, list[bool]]] = defaultdict(dict)
    for row, start in timed(path, [it for it in rows if len(it.cells) == len(columns)], date_order):
        flags = [flag_in(path, row, name) for name in _FLAGS]
        missed = row.cells["outcome"].lower() == Outcome.MISSED
        people[row.cells["participant"]][locate(start)[0]] = [*flags, missed]
    randomised = [
        people[name] for name in sorted(people) if any(it[0] for it in people[name].values())
    ]
    if len(randomised) < FEWEST_PEOPLE:
        return None
    first = np.array([min(windows) for windows in randomised])
    length = max(max(windows) - min(windows) for windows in randomised) + 1
    check_size(len(first), length)
    table = np.zeros((length, len(_FLAGS) + 1, len(first)), int)
    for person, windows in enumerate(randomised):
        table[np.array(list(windows)) - first[person], :, person] = list(windows.values())

    past, receptivity = RecentWeeks.empty(first.shape), Receptivity.start(ALWAYS, first.shape)
    steps, no_hour = [], np.full(first.shape, np.nan)
    for step, (available, delivered, followed_up, missed) in enumerate(table):
        features = receptivity.features(past, first + step)
        brushed = np.where(available, 1 - missed, np.nan)
        steps.append(Lessons(features, delivered > 0, brushed))
        receptivity = receptivity.after(ALWAYS, features, delivered + followed_up, brushed)
        past = past.after(no_hour, missed, np.zeros_like(missed))
    return Lessons.stacked(steps)
