"""Quiet hours, in which a reminder makes no sound."""

from datetime import UTC, datetime, time, timedelta

from edge_agent.config import Config
from edge_agent.decide.decision import Decision
from edge_agent.routine.windows import instant, is_evening

_USUAL_QUIET_FROM_H = 7  # 23:00, in the evening window


def audible_from(decision: Decision, config: Config, at: datetime) -> datetime:
    """`at` itself, unless it is in the quiet hours; then their end."""
    window, inputs = decision.window, decision.inputs
    rule = config.routine(window).quiet_hours or "learned"
    if rule == "off":
        return at
    if rule not in ("learned", "usual"):
        return _after_span(rule, at.astimezone(config.zone)).astimezone(UTC)
    learned = inputs.outlook.asleep if inputs.outlook and rule == "learned" else None
    if is_evening(window):
        asleep = inputs.in_log(_USUAL_QUIET_FROM_H if learned is None else learned)
        if at < instant(window, asleep, config.zone):
            return at
        return max(at, instant(window + 1, config.usual_hour(window + 1), config.zone))
    up = config.usual_hour(window) if learned is None else inputs.in_log(learned)
    return max(at, instant(window, up, config.zone))


def _after_span(span: str, local: datetime) -> datetime:
    start, stop = map(time.fromisoformat, span.split("-"))
    after_start, before_stop = local.time() >= start, local.time() < stop
    if not (after_start and before_stop if start <= stop else after_start or before_stop):
        return local
    return datetime.combine(local + timedelta(days=not before_stop), stop, local.tzinfo)
