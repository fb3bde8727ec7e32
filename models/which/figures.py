"""The paper's Figures 4, 5 and 8. The first two show people's own days."""

from collections.abc import Mapping
from itertools import groupby
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from edge_agent.arrays import Array
from models.which.fitting import Evidence, Representation
from models.which.results import sign_curves

_MOST_POINTS = 2000


def draw_figures(learned: Representation, evidence: Mapping[str, Evidence], folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    days = np.random.default_rng(0).permutation(learned.days[learned.days.any(1)])[:_MOST_POINTS]
    first_hour = 4 if learned.day_format.measure == "brushing" else 0
    hours = first_hour + np.linspace(0, 24, days.shape[1], endpoint=False)
    _reconstructions(learned, days[:4], hours).savefig(folder / "reconstruction.png")
    _embeddings(learned, days, hours).savefig(folder / "t-sne.png")
    _sign_accuracy(evidence).savefig(folder / "sign-accuracy.png")


def _reconstructions(learned: Representation, days: Array, hours: Array) -> Figure:
    figure = Figure((9, 7), layout="constrained")
    grid = figure.subplots(len(days), sharex=True, squeeze=False)[:, 0]
    for axes, day, mean, sd in zip(grid, days, *learned.autoencoder.reconstruct(days), strict=True):
        axes.plot(hours, day, "--", lw=1, label="the day")
        axes.plot(hours, mean, label="from its embedding, ± sd")
        axes.fill_between(hours, mean - sd, mean + sd, color="C1", alpha=0.2, lw=0)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    figure.supxlabel("hour")
    figure.supylabel(f"{learned.day_format.measure}, after Box-Cox")
    return figure


def _embeddings(learned: Representation, days: Array, hours: Array) -> Figure:
    embeddings = learned.autoencoder.encoder.infer({"days": days})
    x, y = TSNE(perplexity=min(30, len(days) / 3), random_state=0).fit_transform(embeddings).T
    figure = Figure((11, 4.8), layout="constrained")
    colours = {"mean activity": days.mean(1), "mean hour of activity": days @ hours / days.sum(1)}
    for axes, (label, values) in zip(figure.subplots(1, 2), colours.items(), strict=True):
        low, high = np.percentile(values, [2, 98])
        figure.colorbar(axes.scatter(x, y, 12, values, vmin=low, vmax=high), label=label)
        axes.set(xticks=[], yticks=[])
    figure.suptitle("Each day's embedding, by t-SNE")
    return figure


def _sign_accuracy(evidence: Mapping[str, Evidence]) -> Figure:
    figure = Figure((8, 0.8 + 2.8 * len(evidence)), layout="constrained")
    grid = figure.subplots(len(evidence), sharex=True, squeeze=False)[:, 0]
    for axes, (arm, own) in zip(grid, evidence.items(), strict=True):
        for predictor, points in groupby(sign_curves({arm: own}), lambda it: it["predictor"]):
            curve = np.array([(it["threshold"], it["accuracy"]) for it in points], float)
            axes.plot(*curve.T, label=predictor, lw=3 if predictor == own.chosen else 1)
        axes.set_title(arm, parse_math=False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")
    figure.supxlabel("least size of prediction, in the arm's SDs")
    figure.supylabel("share with the right sign")
    return figure
