"""The array conventions that every learner shares.

Leading axes are people or simulated runs: none on a device, thousands in the workshop.
Times are hours since the window began, and NaN means that there was none.
"""

import io
import json
import math
import zlib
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
    if newest.ndim == 0:  # for one person, this takes a fifth of the time
        return push(queue, newest) if newest == newest else queue
    return np.where(np.isnan(newest)[..., None], queue, push(queue, newest))


def median(odd_queue: Array) -> Array:
    """Of the last axis. For one person, numpy's own takes ten times as long."""
    return np.sort(odd_queue)[..., odd_queue.shape[-1] // 2]


def pack(state: tuple[Any, ...]) -> bytes:
    """Nested tuples of arrays as bytes, with no pickle. An `.npz` is far slower to read back."""

    def leaves(part: Any) -> list[Array]:
        is_branch = isinstance(part, tuple)
        return (
            [leaf for child in part for leaf in leaves(child)] if is_branch else [np.asarray(part)]
        )

    arrays = leaves(state)
    header = json.dumps([(array.dtype.str, array.shape) for array in arrays]).encode()
    data = b"".join([header, b"\n", *(array.tobytes() for array in arrays)])
    return zlib.compress(data, level=0)  # for its checksum


def unpack(packed: bytes, like: Nested) -> Nested:
    """Undoes `pack`, given any state with the same nesting. Damage raises `ValueError`."""

    def rebuild(part: Any) -> Any:
        if not isinstance(part, tuple):
            kind, shape = next(layouts)
            size = np.dtype(kind).itemsize * math.prod(shape)
            return np.frombuffer(data.read(size), kind).reshape(shape)
        return getattr(part, "_make", tuple)([rebuild(child) for child in part])

    try:
        data = io.BytesIO(zlib.decompress(packed))
        layouts = iter(json.loads(data.readline()))
        return rebuild(like)
    except (StopIteration, TypeError, zlib.error) as error:
        raise ValueError("the packed state is damaged") from error
