"""The day autoencoder: a Clockwork RNN (Koutník et al., 2014), and an LSTM to compare it with."""

import math
from typing import NamedTuple

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d
from scipy.stats import boxcox_normmax
from torch import Tensor, nn

from edge_agent.arrays import Array
from edge_agent.recommend.days import BoxCox
from edge_agent.recommend.model import EMBEDDING
from models.common.progress import progress

# Rest is exactly zero. With a lower floor the embedding is spent on when people sleep.
LEAST_SD = 0.5
_PERIODS, _MODULE, _LSTM = (1, 2, 4, 8, 16, 32), 8, 16
_HARMONICS = 4
_BATCH, _LEARNING_RATE, _WEIGHT_DECAY = 64, 0.01, 0.05


class Clockwork(nn.Module):
    """Each module steps at its own period, and hears only itself and slower ones.

    It takes the mean input since its last step, where the original samples it: a slow module would
    otherwise miss most walks.
    """

    hears: Tensor
    steps: Tensor
    averaging: Tensor

    def __init__(self, inputs: int, length: int) -> None:
        super().__init__()
        periods = torch.tensor(_PERIODS)
        unit_periods = periods.repeat_interleave(_MODULE)
        self.size = len(unit_periods)
        self.input = nn.Parameter(torch.randn(len(periods), inputs, _MODULE) / inputs**0.5 / 2)
        self.recurrent = nn.Parameter(0.8 * torch.eye(self.size))
        self.bias = nn.Parameter(torch.zeros(self.size))
        time = torch.arange(length)
        ago = time[:, None] - time
        within = (ago >= 0) & (ago < periods[:, None, None])
        self.register_buffer("hears", unit_periods[:, None] >= unit_periods)
        self.register_buffer("steps", time.flip(0)[:, None] % unit_periods == 0)  # all, at the end
        self.register_buffer("averaging", within / within.sum(-1, keepdim=True))

    def forward(self, inputs: Tensor) -> Tensor:
        """Time by days by inputs, to time by days by units."""
        means = torch.einsum("mts,sdi->mtdi", self.averaging, inputs)
        drives = torch.einsum("mtdi,miu->tdmu", means, self.input).flatten(2) + self.bias
        recurrent, state, states = self.recurrent * self.hears, torch.zeros_like(drives[0]), []
        for drive, steps in zip(drives.unbind(), self.steps.unbind(), strict=True):
            state = torch.where(steps, torch.addmm(drive, state, recurrent).tanh(), state)
            states.append(state)
        return torch.stack(states)


class Lstm(nn.Module):
    def __init__(self, inputs: int, length: int) -> None:
        super().__init__()
        self.size, self.layer = _LSTM, nn.LSTM(inputs, _LSTM)
        # Forget gates start open for up to a day (Tallec and Ollivier), or it forgets the morning.
        spans = torch.linspace(1, length, _LSTM).log()
        self.layer.get_parameter("bias_hh_l0").data[: 2 * _LSTM] = torch.cat([-spans, spans])

    def forward(self, inputs: Tensor) -> Tensor:
        return self.layer(inputs)[0]


class DayEncoder(nn.Module):
    clock: Tensor

    def __init__(self, kind: type[Clockwork | Lstm], length: int) -> None:
        super().__init__()
        self.register_buffer("clock", _clock(length))
        self.rnn = kind(self.clock.shape[-1], length)
        self.embed = nn.Linear(self.rnn.size, EMBEDDING)

    def forward(self, days: Tensor) -> Tensor:
        return self.embed(self.rnn(days.T[..., None] * self.clock)[-1])

    def infer(self, inputs: dict[str, Array]) -> Array:
        """As the exported graph is called."""
        with torch.no_grad():
            parts = torch.split(torch.from_numpy(inputs["days"]), 1024)
            return torch.cat([self(part) for part in parts]).numpy()


class Autoencoder(nn.Module):
    unturn: Tensor

    def __init__(self, kind: type[Clockwork | Lstm], length: int) -> None:
        super().__init__()
        self.encoder = DayEncoder(kind, length)
        self.register_buffer("unturn", torch.eye(EMBEDDING))
        self.rnn = kind(EMBEDDING + self.encoder.clock.shape[-1], length)
        self.output = nn.Linear(self.rnn.size, 2)

    def forward(self, days: Tensor) -> torch.distributions.Normal:
        """Each bin of each day, given only the day's embedding."""
        embedding, clock = self.encoder(days) @ self.unturn, self.encoder.clock
        inputs = [embedding.expand(len(clock), -1, -1), clock.expand(-1, len(days), -1)]
        mean, spread = self.output(self.rnn(torch.cat(inputs, -1))).permute(2, 1, 0)
        return torch.distributions.Normal(mean, LEAST_SD + nn.functional.softplus(spread), False)

    def weight_count(self) -> int:
        masked = sum(int((~it.hears).sum()) for it in self.modules() if isinstance(it, Clockwork))
        return sum(parameter.numel() for parameter in self.parameters()) - masked

    def orient(self, days: Array, shapes: Array) -> None:
        """Turn and scale the embedding so that its distances are those of the days' `shapes`.

        Reconstructions stay as they were, and a ridge then favours the large differences.
        """
        codes = self.encoder.infer({"days": days}).astype(float)
        codes -= codes.mean(0)
        ridge = 1e-3 * len(codes) * (codes.var() + 1e-9) * np.eye(EMBEDDING)
        axes, sizes, _ = np.linalg.svd(np.linalg.solve(codes.T @ codes + ridge, codes.T @ shapes))
        turn = torch.tensor(axes * (sizes + 1e-3 * sizes.max() + 1e-9)).float()
        for parameter in self.encoder.embed.parameters():
            parameter.data = turn.T @ parameter.data
        self.unturn = torch.inverse(turn)

    def reconstruct(self, days: Array) -> "Reconstruction":
        with torch.no_grad():
            normal = self(torch.from_numpy(days))
        return Reconstruction(normal.mean.numpy(), normal.stddev.numpy())


class Reconstruction(NamedTuple):
    mean: Array
    sd: Array


def fit_box_cox(bins: Array, power: float | None) -> BoxCox:
    """With no `power`, it is the one from 0 to 1 that makes the active bins most nearly normal."""
    if power is None:
        active = bins[bins > 0].astype(float) + 1
        power = float(np.clip(boxcox_normmax(active, method="mle"), 0, 1)) if np.ptp(active) else 1
    unscaled = BoxCox(power, 1)
    return unscaled._replace(scale=float(unscaled(bins).std()) or 1)


def fit_autoencoder(
    days: Array, kind: type[Clockwork | Lstm], updates: int, seed: int
) -> Autoencoder:
    """`days` have been through Box-Cox."""
    torch.set_num_threads(1)  # the matrices are too small to share out
    torch.manual_seed(seed)
    model, data = Autoencoder(kind, days.shape[1]), torch.from_numpy(days)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=_WEIGHT_DECAY)
    for update in progress(range(updates), "Training"):
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min(1, 2 - 2 * update / updates)
        batch = data[torch.randint(len(data), (_BATCH,))]
        optimiser.zero_grad()
        model(batch).log_prob(batch).mean().neg().backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
    # Whether a walk starts at ten or half past says little of the person.
    model.orient(days, gaussian_filter1d(days, days.shape[1] / 24, mode="wrap"))
    return model.eval()


def _clock(length: int) -> Tensor:
    """A 1 and the harmonics of the time of day, as time by 1 by channels."""
    angles = 2 * math.pi * torch.arange(length)[:, None] / length * torch.arange(1, _HARMONICS + 1)
    return torch.cat([torch.ones(length, 1), angles.sin(), angles.cos()], -1)[:, None]
