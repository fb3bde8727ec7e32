"""From the features to what a model takes in."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from edge_agent.arrays import Array
from edge_agent.routine.features import FEATURES, PAPER_FEATURES


@dataclass(frozen=True)
class Terms:
    """Chosen features, and products of two such as "usual*evening"."""

    names: tuple[str, ...] = PAPER_FEATURES

    def __call__(self, features: Array) -> Array:
        firsts, products, seconds = self._places
        chosen = features.take(firsts, axis=-1)
        if products.size:
            chosen[..., products] *= features[..., seconds]
        return chosen

    @cached_property
    def _places(self) -> tuple[Array, Array, Array]:
        factors = [[FEATURES.index(part) for part in name.split("*", 1)] for name in self.names]
        products = [place for place, parts in enumerate(factors) if len(parts) == 2]
        firsts, seconds = [parts[0] for parts in factors], [factors[place][1] for place in products]
        return np.array(firsts), np.array(products), np.array(seconds)


class Scaler(NamedTuple):
    centre: Array
    spread: Array

    def __call__(self, values: Array) -> Array:
        return (values - self.centre) / self.spread


def with_intercept(values: Array) -> Array:
    wider = np.empty((*values.shape[:-1], values.shape[-1] + 1))
    wider[..., :-1], wider[..., -1] = values, 1
    return wider
