"""Tells a habit of brushing a third time, after school or lunch, from the routine brushing."""

from typing import NamedTuple

import numpy as np

from edge_agent.arrays import Array, Batch

_APART_H = 1.5
# Two windows with both make it a habit. It fades slowly, as the routine one may only be forgotten.
_RISE, _FADE, _HABIT = 0.2, 0.04, 0.25


class ExtraBrushing(NamedTuple):
    """For mornings or for evenings. Of two brushings, the routine one is nearer the usual time."""

    hour: Array
    strength: Array  # from 0 to 1

    @classmethod
    def start(cls, batch: Batch) -> "ExtraBrushing":
        return cls(np.zeros(batch), np.zeros(batch))

    def counts_from(self, usual: Array) -> Array:
        """An earlier brushing is the extra one, and the routine one is still to come."""
        comes_first = (self.strength > _HABIT) & (self.hour < usual)
        return np.where(comes_first, (self.hour + usual) / 2, 0)

    def includes(self, hours: Array, usual: Array) -> Array:
        """Which of `hours`, on a last axis, are the habit's."""
        nearer = _is_nearer(hours, self.hour[..., None], usual[..., None])
        return nearer & (self.strength > _HABIT)[..., None]

    def after(self, first: Array, last: Array, usual: Array) -> tuple["ExtraBrushing", Array]:
        """Also returns the window's routine brushing, which is NaN if it had only the extra."""
        both = last - first > _APART_H
        last_is_routine = both & (abs(last - usual) < abs(first - usual))
        routine, extra = np.where(last_is_routine, [last, first], [first, last])
        alone = ~both & _is_nearer(first, self.hour, usual)
        learned = ExtraBrushing(
            np.where(both, extra, self.hour),
            self.strength + _RISE * both * (1 - self.strength) - _FADE * alone * self.strength,
        )
        return learned, np.where(alone & (self.strength > _HABIT), np.nan, routine)


def _is_nearer(hour: Array, extra: Array, usual: Array) -> Array:
    return abs(hour - extra) < abs(hour - usual)
