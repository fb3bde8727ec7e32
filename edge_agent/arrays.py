"""The array conventions that every learner shares.

Leading axes are people or simulated runs: none on a device, thousands in the workshop.
Times are hours since the window began, and NaN means that there was none.
"""

import io
import zipfile
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Batch: TypeAlias = tuple[int, ...]
Nested = TypeVar("Nested", bound=tuple[Any, ...])


def push(queue: Array, newest: Array) -> Array:
    """Drop the oldest value on the last axis and append `newest`."""
    return np.concatenate([queue[..., 1:], newest[..., None]], axis=-1)


def push_known(queue: Array, newest: Array) -> Array:
    """Like `push`, but a NaN leaves its queue as it was."""
    return np.where(np.isnan(newest)[..., None], queue, push(queue, newest))


def pack(state: tuple[Any, ...]) -> bytes:
    """Nested tuples of arrays as bytes, with no pickle."""

    def leaves(part: Any) -> list[Array]:
        is_branch = isinstance(part, tuple)
        return [leaf for child in part for leaf in leaves(child)] if is_branch else [part]

    buffer = io.BytesIO()
    np.savez(buffer, *leaves(state))
    return buffer.getvalue()


def unpack(packed: bytes, like: Nested) -> Nested:
    """Undoes `pack`, given any state with the same nesting. Damage raises `ValueError`."""

    def rebuild(part: Any) -> Any:
        if not isinstance(part, tuple):
            return next(leaves)
        return getattr(part, "_make", tuple)([rebuild(child) for child in part])

    try:
        leaves = iter(np.load(io.BytesIO(packed)).values())
        return rebuild(like)
    except (EOFError, StopIteration, zipfile.BadZipFile) as error:
        raise ValueError("the packed state is damaged") from error
