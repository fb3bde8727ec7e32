"""One window, as a study or a report sees it. Every field is listed here: none is an address."""

from typing import Any, TypeAlias

from edge_agent.agent.windows import watch
from edge_agent.decide.decision import Decision, Result, is_follow_up
from edge_agent.routine.brushing import Brushing
from edge_agent.routine.calendar import Calendar
from edge_agent.routine.windows import Outcome, Watch, wall_time
from edge_agent.store.deliveries import APP, REACHED
from edge_agent.store.store import Store
from edge_agent.store.windows import WindowRow

FORMAT = 2
MOST_BRUSHINGS = 50
MOST_RETRACTED = 200
PRINTED = "console"  # the notifier that stands in when there is none
WATCH_ORDER = (Watch.NONE, Watch.PART, Watch.LOST, Watch.WHOLE)
Summary: TypeAlias = dict[str, Any]  # see docs/summaries.md; a field with no value is left out
_DRAWN = (Result.SENT, Result.FAILED)


def summarise(store: Store, window: int, calendar: Calendar) -> Summary:
    row = next(iter(store.windows.rows(window, window + 1)), None)
    decision = store.decisions.of(window)
    return _given(
        window=window,
        outcome=row.outcome if row else Outcome.UNOBSERVED,
        watched=watch(store.windows, calendar.span(window)),
        brushings=list(map(_brushing, store.brushings.in_window(window)[:MOST_BRUSHINGS])) or None,
        app_opened=(row and row.app_opened) or None,
        clock_unchecked=bool(store.windows.unchecked.seconds_in(*calendar.span(window))) or None,
        decision=decision and _decision(decision, store, row),
    )


def revision_of(last: Summary | None, summary: Summary) -> Summary:
    """The summary as it is sent, with all that it takes back of the window's earlier ones.

    A receiver keeps whatever is not taken back, so a log that has only forgotten loses nothing.
    """
    last = last or summary
    earlier, brushings = last.get("retracts", {}), summary.get("brushings", [])
    changed = [it["start"] for it in last.get("brushings", []) if it not in brushings]
    starts = list(dict.fromkeys(earlier.get("brushings", []) + changed))[-MOST_RETRACTED:]
    less_watched = WATCH_ORDER.index(summary["watched"]) < WATCH_ORDER.index(last["watched"])
    doubted = last["outcome"] == Outcome.MISSED and summary["outcome"] == Outcome.UNOBSERVED
    watched = earlier.get("watched") or less_watched or doubted
    retracts = _given(brushings=starts or None, watched=watched or None)
    return _given(format=FORMAT, **summary, retracts=retracts or None)


def is_dated(brushing: dict[str, Any]) -> bool:
    """An unchecked clock's time is the best there is. Any other uncertain time is a guess."""
    return not brushing.get("time_uncertain") or brushing.get("clock_unchecked", False)


def _brushing(brushing: Brushing) -> dict[str, Any]:
    return _given(
        start=brushing.start.isoformat(),
        duration_s=brushing.duration_s,
        high_pressure_s=brushing.high_pressure_s,
        observed_s=brushing.observed_s,
        mode=brushing.mode,
        score=brushing.score,
        cut_short=brushing.end_seen is False or None,
        time_uncertain=brushing.time_uncertain or None,
        clock_unchecked=brushing.clock_unchecked or None,
        corrected=brushing.corrected or None,
        source="stored" if brushing.stored else "heard" if brushing.brush else "added",
    )


def _decision(decision: Decision, store: Store, row: WindowRow | None) -> dict[str, Any]:
    inputs, deliveries = decision.inputs, store.deliveries.of(decision.window)
    shift = inputs.shift if inputs.outlook else 0  # to the centre that its sd is around
    # A follow-up that never came must not hide what became of the first reminder.
    told = [it for it in deliveries if it.status in REACHED or not is_follow_up(it.reminder)]
    sent = row if decision.result is Result.SENT else None
    return _given(
        usual_h=_hours(inputs.in_log(inputs.features["usual"])),
        mean_h=_hours(None if inputs.mean is None else inputs.in_log(inputs.mean + shift)),
        sd_h=_hours(inputs.sd),
        candidate_h=_hours(decision.hour),
        tolerance_h=inputs.tolerance_h,
        available=decision.result in (*_DRAWN, Result.NOT_DRAWN),
        probability=decision.probability,
        treatment=decision.result in _DRAWN,
        reason=decision.reason,
        result=decision.result,
        follow_up_h=_hours(decision.follow_up_hour),
        follow_up_result=decision.follow_up_result,
        model=decision.model_version,
        deliveries={it.notifier: it.status for it in told} or None,
        timing=inputs.timing,
        bundle=inputs.bundle,
        sent_at=sent and _wall_clock(sent.window, sent.reminder_hour),
        silent=sent and store.sendings.was_silent(sent.window, otherwise_on=APP),
        follow_up_sent_at=row and _wall_clock(row.window, row.follow_up_hour),
    )


def _wall_clock(window: int, hour: float | None) -> str | None:
    return None if hour is None else wall_time(window, hour).isoformat()


def _hours(value: float | None) -> float | None:
    return None if value is None else round(value, 4)


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
