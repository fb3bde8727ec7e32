"""The model card that goes into every bundle."""

from typing import Any

from edge_agent.forecast.bundle import Bundle

_PRIORS = {
    "evidence": "maximises the cohort's marginal likelihood",
    "gee": "is the timing paper's: significant GEE weights, with its published noise prior",
}


def model_card(bundle: Bundle, facts: dict[str, Any]) -> str:
    network, pretraining = bundle.network, facts["pretraining"]
    chosen = "by a search over the paper's Table 12" if facts["searched"] else "without a search"
    whether = facts.get("receptivity", "nothing here, as it was no trial; the shipped one is used")
    table = zip(*bundle.offsets, facts["alphas"], strict=True)
    rows = "\n".join(f"| {' | '.join(f'{value:g}' for value in row)} |" for row in table)
    return f"""\
# Model card: bundle {bundle.version}

These are the starting points from which edge-agent learns when one person brushes. They time
reminders, and say nothing about anyone's health.

## Training data

Trained on {bundle.trained_on}, and on nothing else.

| People | Windows | With a brushing | With an app open | Seed |
|---|---|---|---|---|
| {facts["people"]} | {facts["windows"]} | {facts["brushed"]} | {facts["app_opened"]} | \
{facts["seed"]} |

## Models

- **Regression and tree.** Terms: `{"`, `".join(bundle.regression.terms.names)}`.
  The regression's prior {_PRIORS[facts["prior"]]}.
- **Network.** Pretrained for {pretraining["epochs"]} epochs at a learning rate of \
{pretraining["learning_rate"]:g}, with dropout {network.dropout:g}.
  Its head learns at {network.learning_rate:g} from a buffer of {network.buffer_size} brushings, \
with {network.steps} step(s) for each new one.
  These settings were chosen {chosen}.
- **Learned delivery.** Its prior was fitted to {whether}.

## Timing

What covered the training data best. These are fitted values, not a measure of quality. The agent
starts from the forecast's offset and learns its own alpha; the last column is for a study that
fixes `alpha`, with the regression.

| Tolerance, h | Offset from the usual time, h | Offset from the forecast, h | Fixed alpha |
|---|---|---|---|
{rows}

## Limits

The bundle holds no names and no dated rows, but it was not made with any formal privacy guarantee.
People unlike the training data get poorer times until their own brushings outweigh it.
"""
