"""A cohort as arrays: a row for each person and a column for each of their windows."""

from typing import NamedTuple

import numpy as np

from edge_agent.arrays import Array


class Cohort(NamedTuple):
    names: list[str]
    windows: Array
    brushings: Array  # a third axis holds each window's hours in order, padded with NaN
    usual: Array
    enrolled: Array  # False in the padding after a person's last window

    @property
    def first(self) -> Array:
        return self.brushings[..., 0]

    @property
    def missed(self) -> Array:
        return self.enrolled & np.isnan(self.first)
