"""Pretraining the shared encoder in torch, and the search over the timing paper's Table 12."""

from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from edge_agent.arrays import Array
from edge_agent.forecast.network import ENCODED, HIDDEN, Network, NetworkSettings
from edge_agent.routine.features import FEATURES, USUAL
from models.common.progress import progress
from models.when.forecasts import forecasts
from models.when.priors import fit_scaler

_BATCH = 128


class Pretraining(NamedTuple):
    dropout: float = 0.1
    epochs: int = 20
    learning_rate: float = 3e-3


class Online(NamedTuple):
    learning_rate: float = 3e-3
    buffer_size: int = 50
    steps: int = 1


PRETRAINING_GRID = [
    Pretraining(*each) for each in product((0, 0.1), (10, 20, 50), (1e-2, 3e-3, 1e-3))
]
ONLINE_GRID = [Online(*each) for each in product((1e-2, 3e-3, 5e-3), (50, 100), (1, 3))]


class Encoder(nn.Module):
    """Dropout is a multiplication by masks that are passed in, so no exporter can remove it."""

    def __init__(self) -> None:
        super().__init__()
        self.hidden = nn.Linear(len(FEATURES), HIDDEN)
        self.encoded = nn.Linear(HIDDEN, ENCODED)

    def forward(self, features: Tensor, hidden_mask: Tensor, encoded_mask: Tensor) -> Tensor:
        """Rows by passes by encoding. The masks have a row for each pass."""
        hidden = self.hidden(features).relu()[:, None] * hidden_mask
        return self.encoded(hidden).relu() * encoded_mask

    def infer(self, inputs: dict[str, Array]) -> Array:
        """Stands in for onnxruntime, so that the device's code can be scored with no export."""
        with torch.no_grad():
            return self(**{name: torch.from_numpy(each) for name, each in inputs.items()}).numpy()


class Trained(NamedTuple):
    encoder: Encoder
    settings: NetworkSettings
    pretraining: Pretraining

    @property
    def forecaster(self) -> Network:
        return Network(self.settings, self.encoder.infer)

    def learning(self, online: Online) -> "Trained":
        return self._replace(settings=self.settings._replace(**online._asdict()))


def train_network(features: Array, hours: Array, seed: int, search: bool = False) -> Trained:
    """With `search`, the settings are those that best forecast a held-back quarter of people."""
    pretraining, online = Pretraining(), Online()
    if search:
        held_back = np.random.default_rng(seed).permutation(len(hours)) % 4 == 0
        errors = {}
        for candidate in progress(PRETRAINING_GRID, "Searching"):
            trained = pretrain(features[~held_back], hours[~held_back], candidate, seed)
            for head in ONLINE_GRID:
                forecaster = trained.learning(head).forecaster
                means, _, _ = forecasts(forecaster, features[held_back], hours[held_back])
                errors[candidate, head] = np.nanmean((means - hours[held_back]) ** 2)
        pretraining, online = min(errors, key=errors.__getitem__)
    return pretrain(features, hours, pretraining, seed).learning(online)


def pretrain(features: Array, hours: Array, how: Pretraining, seed: int) -> Trained:
    seen = ~np.isnan(hours)
    rows = features[seen]
    settings = NetworkSettings(
        *fit_scaler(rows),
        rows.min(0),
        rows.max(0),
        head=np.zeros(ENCODED + 1),
        noise_variance=np.ones(()),
        dropout=how.dropout,
        mask_seed=seed,
        **Online()._asdict(),
    )
    x = torch.from_numpy(settings.standardise(rows))
    y = torch.from_numpy(hours[seen] - rows[:, USUAL]).float()

    torch.set_num_threads(1)  # faster at this size, and the same sums on any number of cores
    torch.manual_seed(seed)
    encoder, head = Encoder(), nn.Linear(ENCODED, 1)
    nn.init.constant_(head.bias, y.mean().item())
    optimiser = torch.optim.Adam(
        [*encoder.parameters(), *head.parameters()], how.learning_rate, fused=True
    )

    def loss(batch: Tensor, dropout: float) -> Tensor:
        masks = (
            nn.functional.dropout(torch.ones(len(batch), 1, width), dropout)
            for width in (HIDDEN, ENCODED)
        )
        return nn.functional.mse_loss(head(encoder(x[batch], *masks)).flatten(), y[batch])

    for _ in progress(range(how.epochs), "Pretraining"):
        for batch in torch.split(torch.randperm(len(y)), _BATCH):
            optimiser.zero_grad()
            torch.autograd.backward(loss(batch, how.dropout))
            optimiser.step()
    with torch.no_grad():
        weights = torch.cat([head.weight[0], head.bias]).double().numpy()
        noise = np.array(max(loss(torch.arange(len(y)), 0).item(), 1e-3))
    return Trained(encoder.eval(), settings._replace(head=weights, noise_variance=noise), how)
