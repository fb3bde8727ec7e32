"""The array conventions that every learner shares.

Leading axes are people or simulated runs: none on a device, thousands in the workshop.
Times are hours since the window began, and NaN means that there was none.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Batch: TypeAlias = tuple[int, ...]


def push(queue: Array, newest: Array) -> Array:
    """Drop the oldest value on the last axis and append `newest`."""
    return np.concatenate([queue[..., 1:], newest[..., None]], axis=-1)


def push_known(queue: Array, newest: Array) -> Array:
    """Like `push`, but a NaN leaves its queue as it was."""
    return np.where(np.isnan(newest)[..., None], queue, push(queue, newest))
