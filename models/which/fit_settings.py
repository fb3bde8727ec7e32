"""How the day autoencoder is trained."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FitSettings:
    bin_min: int | None = None  # 10, or as wide as most people's records
    power: float | None = 0.5  # Box-Cox's; a fitted one is near a logarithm, which flattens walks
    updates: int = 3000
    seed: int = 0
