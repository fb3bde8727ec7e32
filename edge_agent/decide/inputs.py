"""All that a decision rests on. It is logged whole, so that the decision can be made again."""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

from edge_agent.decide.when.best_window import FollowUpTerms
from edge_agent.decide.when.planner import Outlook
from edge_agent.decide.whether.policy import SendRule


class GainEstimate(NamedTuple):
    """What the learned policy expects a reminder to add, and what it went by."""

    mean: float
    sd: float
    situation: dict[str, float]
    context: dict[str, float]


_LOGGED_AS = {
    "unreminded_hour": "anchor",
    "terms": "offer",
    "send_rule": "manner",
    "gain": "weighing",
}
_NESTED: dict[str, Any] = {
    "terms": FollowUpTerms,
    "send_rule": SendRule,
    "gain": GainEstimate,
    "outlook": Outlook,
}


@dataclass(frozen=True)
class DecisionInputs:
    """Times are hours into the window. The forecast's figures are None if it failed."""

    features: dict[str, float]
    has_history: bool
    timing: str
    tolerance_h: float
    forecasts: dict[str, dict[str, float | None]]  # each forecaster's mean and sd
    mean: float | None
    sd: float | None
    shift: float
    lead: float | None
    alpha: float | None
    unreminded_hour: float | None
    withholds: bool
    salt: str
    # The rest are logged only where they apply.
    mass: list[int] | None = None  # the forecast's shape, for a best window or a follow-up
    terms: FollowUpTerms | None = None
    probability: float | None = None  # of a fixed policy; the next three are the learned one's
    send_rule: SendRule | None = None
    sent_today: int | None = None
    gain: GainEstimate | None = None
    closeness: float | None = None
    outlook: Outlook | None = None  # except from the trial planner
    routine: str | None = None  # a named one
    day_shift: float | None = None  # how long after 04:00 the person's day starts
    expected: float | None = None  # when the plan expects the brushing
    bundle: str | None = None  # its version, in a trial
    not_enrolled: bool | None = None  # so a randomised reminder has no chance

    def in_log(self, hour: Any) -> float:
        """As a decision counts it, from the window's 04:00 or 16:00."""
        return float(hour) + (self.day_shift or 0)

    def to_json(self) -> dict[str, Any]:
        return {
            _KEYS[it.name]: value._asdict() if it.name in _NESTED else value
            for it in _FIELDS
            if (value := getattr(self, it.name)) is not it.default
        }

    @classmethod
    def from_json(cls, logged: dict[str, Any]) -> Self:
        """What is missing is None, so that an audit can report it."""
        values: dict[str, Any] = {name: logged.get(key) for name, key in _KEYS.items()}
        nested = {name: kind(**values[name]) for name, kind in _NESTED.items() if values[name]}
        return cls(**values | nested)


_FIELDS = fields(DecisionInputs)
_KEYS = {it.name: _LOGGED_AS.get(it.name, it.name) for it in _FIELDS}
