"""A host app's word on its person's circumstances, as features for the learned policy."""

from collections.abc import Iterable, Mapping
from numbers import Real

from edge_agent.errors import InputError

MOST_CONTEXTS = 32
HOLDS_FOR_S = 12 * 3600
_LONGEST_NAME = 100


def context_features(
    context: Mapping[str, str | bool | float], known: Iterable[str]
) -> dict[str, float]:
    features = dict(_feature(name, value) for name, value in context.items())
    if len(features.keys() | known) > MOST_CONTEXTS:
        raise InputError(
            f"the context is over the limit of {MOST_CONTEXTS} names and texts, counting "
            "those given before; use a few broad ones, such as home and away"
        )
    return features


def _feature(name: str, value: object) -> tuple[str, float]:
    if isinstance(value, str):
        name, value = f"{name}={value.strip().casefold()}", 1
    if not (isinstance(name, str) and name.isprintable() and 0 < len(name) <= _LONGEST_NAME):
        raise InputError(f"a context's name and text must be 1 to {_LONGEST_NAME} characters")
    if not (isinstance(value, Real) and -1 <= float(value) <= 1):
        raise InputError(f"the context {name!r} must be text, true, false or a number from -1 to 1")
    return name, float(value)
