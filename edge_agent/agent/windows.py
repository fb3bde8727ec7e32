"""Works out each changed window's row, which is all that the learner knows of it."""

from datetime import tzinfo

from edge_agent.decide.decision import Result
from edge_agent.decide.rules import STALE_AFTER
from edge_agent.routine.windows import Outcome, Watch, span_of, window_at
from edge_agent.store.deliveries import APP
from edge_agent.store.windows import Source, WindowRow, Windows

_UNHEARD_S = 60  # a shorter gap in listening cannot hide a whole brushing


def refresh(windows: Windows, zone: tzinfo) -> None:
    while windows.changed_spans:
        first, last = (window_at(end, zone) for end in windows.changed_spans.pop())
        windows.changed.update(range(first, last + 1))
    while windows.changed:
        window = windows.changed.pop()
        watched = watch(windows, window, zone)
        row = _row(window, windows.source(window), watched)
        windows.put(
            row, empty=watched is Watch.NONE and row == WindowRow(window, Outcome.UNOBSERVED)
        )


def watch(windows: Windows, window: int, zone: tzinfo) -> Watch:
    start, stop = span_of(window, zone)
    watched = [spans.seconds_in(start, stop) for spans in (windows.listening, windows.downloaded)]
    if not (watched_s := [seconds for seconds in watched if seconds is not None]):
        return Watch.NONE
    if windows.doubtful.seconds_in(start, stop):
        return Watch.LOST
    return Watch.WHOLE if max(watched_s) >= stop - start - _UNHEARD_S else Watch.PART


def _row(window: int, source: Source, watched: Watch) -> WindowRow:
    outcome, result = Outcome.UNOBSERVED, source.result
    if source.first_hour is not None:
        outcome = Outcome.BRUSHED
    elif watched is Watch.WHOLE and not source.has_brushing:
        outcome = Outcome.MISSED
    # To keep only the gaps that caught a brushing would hide what a reminder adds.
    is_lesson = watched is Watch.WHOLE and outcome is not Outcome.UNOBSERVED
    could_go = result in (Result.SENT, Result.WITHHELD, Result.NOT_DRAWN)
    reminders = (result != Result.ALREADY_BRUSHED) + (source.follow_up_result == Result.SENT)
    return WindowRow(
        window,
        outcome,
        source.first_hour,
        _reminder_hour(source) if result in (Result.SENT, Result.WITHHELD) else None,
        result == Result.WITHHELD,
        source.app_opened,
        reminders if result else None,
        result == Result.SENT if is_lesson and could_go else None,
    )


def _reminder_hour(source: Source) -> float | None:
    """When it reached the person. A host may tell us long after, which is not when it rang."""
    sent, after_s = source.result_hour, source.delivered_after_s
    if sent is None or after_s is None:
        return sent
    delivered = sent + after_s / 3600
    brushed_first = source.first_hour is not None and source.first_hour <= delivered
    told_late = brushed_first or not 0 <= after_s <= STALE_AFTER.total_seconds()
    return sent if source.delivered_by == APP and told_late else delivered
