"""What a reminder is worth, by how long the person then waits before brushing."""

from typing import NamedTuple

import numpy as np

from edge_agent.arrays import Array
from edge_agent.forecast.base import share_before

# After each share of the tolerance, worth loses this share of the closeness. It falls fastest at
# first, since ten minutes' notice differs more from forty than ninety does from two hours.
_FALLS = {1 / 8: 0.55, 1 / 4: 0.1, 1 / 2: 0.1}


class Worth(NamedTuple):
    """1 for a brushing that follows at once, and nothing beyond the tolerance.

    With a `closeness` of 0 it stays at 1 until then, which is the timing paper's coverage.
    """

    tolerance_h: float
    closeness: float

    def expected(self, mass: Array, hours: Array, next_after_h: float = np.inf) -> Array:
        """Of a reminder at each of `hours`, for a brushing that is distributed as `mass`.

        A brushing after the next reminder counts for that one instead.
        """
        falls = {share: self.closeness * fall for share, fall in _FALLS.items() if self.closeness}
        falls[1] = 1 - sum(falls.values())
        waits = np.minimum(self.tolerance_h * np.array([0, *falls]), next_after_h)
        before = share_before(mass, hours[:, None] + waits)
        return (before[..., 1:] - before[..., :1]) @ np.array([*falls.values()])
