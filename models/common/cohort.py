"""A cohort as arrays: a row for each person and a column for each of their windows."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple, Protocol

import numpy as np

from edge_agent.arrays import Array
from edge_agent.decide.backtest import Reminders, backtest
from edge_agent.decide.when.base import Planner
from edge_agent.errors import InputError
from edge_agent.routine.by_window import ByWindow
from edge_agent.routine.features import RecentWeeks, Slot
from edge_agent.routine.windows import locate

MOST_WINDOWS = 2_000_000  # people times the longest record


def check_size(people: int, windows: int) -> None:
    if people * windows > MOST_WINDOWS:
        raise InputError(
            f"{people:,} people by {windows:,} windows is over the limit of "
            f"{MOST_WINDOWS:,}; check the dates, or use fewer people"
        )


class Stated(Protocol):
    def usual_hour(self, window: int) -> float: ...


class Cohort(NamedTuple):
    names: Array
    windows: Array  # each row begins with a morning
    brushings: Array  # a third axis holds each window's hours in order, padded with NaN
    usual: Array
    app_opened: Array
    enrolled: Array  # False in the padding after a person's last window
    unobserved: Array

    @classmethod
    def recorded(
        cls,
        times: Mapping[str, Sequence[datetime]],
        stated: Mapping[str, Stated] | None = None,
        app_opens: Mapping[str, Sequence[datetime]] | None = None,
        gaps: Mapping[str, Sequence[int]] | None = None,
    ) -> "Cohort":
        """Without `stated` times, each person's first week stands in for them."""
        histories = [ByWindow.of(each) for each in times.values()]
        length, depth = np.max([history.brushings.shape for history in histories], axis=0)
        check_size(len(times), length)
        windows = np.array([[history.first_window] for history in histories]) + np.arange(length)
        brushings = np.full((*windows.shape, depth), np.nan)
        usual, flags = np.empty(windows.shape), np.zeros((3, *windows.shape), bool)
        opened, enrolled, unobserved = flags
        for row, (name, history) in enumerate(zip(times, histories, strict=True)):
            own_length, own_depth = history.brushings.shape
            brushings[row, :own_length, :own_depth] = history.brushings
            enrolled[row, :own_length] = True
            if stated and name in stated:
                usual[row] = [stated[name].usual_hour(window) for window in windows[row].tolist()]
            else:
                usual[row] = np.resize(history.usual_hours(), length)
            opens = (app_opens or {}).get(name, [])
            opened[row] = np.isin(windows[row], [locate(time)[0] for time in opens])
            unobserved[row] = np.isin(windows[row], (gaps or {}).get(name, []))
        return cls(np.array(list(times)), windows, brushings, usual, opened, enrolled, unobserved)

    @classmethod
    def joined(cls, *cohorts: "Cohort") -> "Cohort":
        return cls(*map(np.concatenate, zip(*cohorts, strict=True)))

    @property
    def people(self) -> int:
        return len(self.names)

    @property
    def first(self) -> Array:
        return self.brushings[..., 0]

    def only(self, people: Array) -> "Cohort":
        return Cohort(*(part[people] for part in self))

    def slot(self, step: int) -> Slot:
        return Slot(self.windows[:, step], self.usual[:, step], np.array(step // 2))

    def backtest(self, planner: Planner) -> Reminders:
        return backtest(planner, map(self.slot, range(self.windows.shape[1])), self.brushings)

    def features(self) -> Array:
        """People by windows by features. With no brushing, one not known as a gap is missed."""
        past, rows = RecentWeeks.empty((self.people,)), []
        for step, hour in enumerate(self.first.T):
            rows.append(past.features(self.slot(step)))
            missed = np.isnan(hour) & ~self.unobserved[:, step]
            past = past.after(hour, missed, self.app_opened[:, step])
        return np.stack(rows, axis=1)
