"""Works out each changed window's row, which is all that the learner knows of it."""

import json
from functools import lru_cache

from edge_agent.config import Config
from edge_agent.decide.decision import Result
from edge_agent.decide.rules import STALE_AFTER
from edge_agent.routine.calendar import Calendar
from edge_agent.routine.windows import AWAY_WINDOWS, WINDOW_H, Absence, Outcome, Watch
from edge_agent.store.deliveries import APP
from edge_agent.store.spans import Spans
from edge_agent.store.store import Store
from edge_agent.store.windows import Source, WindowRow, Windows

_UNHEARD_S = 60  # a shorter gap in listening cannot hide a whole brushing
_WINDOW_S = WINDOW_H * 3600
_AWAY_S = (AWAY_WINDOWS + 0.5) * _WINDOW_S  # from one brushing to the next


def follow_settings(store: Store, config: Config) -> None:
    """If the windows' bounds or the rules for their rows have changed, the past follows."""
    new, in_trial = config.calendar, config.keeps_trial_method
    if (saved := store.calendar()) == (text := _as_text(*new[1:], in_trial)):
        return
    *bounds, was_in_trial = json.loads(saved)
    old = Calendar(new.zone, *bounds)
    store.brushings.relocate(new)
    for window, *_ in store.windows.rows():
        moved = any(old.start_h(it) != new.start_h(it) for it in (window, window + 1))
        if moved or in_trial != was_in_trial:
            store.windows.changed.add(window)
    store.save_calendar(text)


def refresh(store: Store, config: Config) -> None:
    windows, calendar = store.windows, config.calendar
    while windows.changed_spans:
        first, last = map(calendar.window_at, windows.changed_spans.pop())
        windows.changed.update(range(first, last + 1))
    sees_absences = not config.keeps_trial_method
    has_brush = bool(windows.changed and sees_absences and store.brushes.all())
    while windows.changed:
        window = windows.changed.pop()
        source = windows.source(window, config.shortest_brushing_s)
        absence = Absence(source.absence) if source.absence and sees_absences else None
        if calendar.firsts and calendar.start_h(window) > config.usual_hour(window):
            absence = Absence.FLIGHT
        if has_brush:
            absence = absence or (
                Absence.UNHEARD if _is_unheard(store, *calendar.span(window)) else None
            )
            was = next((it.absence for it in windows.rows(window, window + 1)), None)
            if (absence is Absence.UNHEARD) != (was is Absence.UNHEARD):
                windows.changed.update((window - 1, window + 1))
        if source.first_hour is not None and not source.result:  # its row is the same if unwatched
            windows.put(_row(window, source, False)._replace(absence=absence), empty=False)
            continue
        watched = watch(windows, span := calendar.span(window))
        # Silence shows a miss only if the brush was at home. Its own memory always does.
        doubted = absence is Absence.FLIGHT or (
            absence and has_brush and not covers(windows.downloaded, *span)
        )
        row = _row(window, source, watched is Watch.WHOLE and not doubted)
        empty = watched is Watch.NONE and row == WindowRow(window, Outcome.UNOBSERVED)
        windows.put(row._replace(absence=absence), empty=empty)


def watch(windows: Windows, span: tuple[float, float]) -> Watch:
    start, stop = span
    watched = [spans.seconds_in(start, stop) for spans in (windows.listening, windows.downloaded)]
    if not (watched_s := [seconds for seconds in watched if seconds is not None]):
        return Watch.NONE
    if windows.doubtful.seconds_in(start, stop):
        return Watch.LOST
    return Watch.WHOLE if max(watched_s) >= stop - start - _UNHEARD_S else Watch.PART


def covers(spans: Spans, start: float, stop: float) -> bool:
    return (spans.seconds_in(start, stop) or 0) >= stop - start - _UNHEARD_S


@lru_cache(8)
def _as_text(*parts: object) -> str:
    return json.dumps(parts)


def _is_unheard(store: Store, start: float, stop: float) -> bool:
    """Whether it lies among several days of listening with no word from the person."""
    first, last = start - 2 * _AWAY_S, stop + 2 * _AWAY_S
    signs = store.observations.prompt_between(first, last, _WINDOW_S)
    first = max((at for at in signs if at < stop), default=first)
    last = min((at for at in signs if at >= start), default=last)
    listening = store.windows.listening
    if last - first < _AWAY_S or not listening.seconds_in(start, stop):
        return False
    return (listening.seconds_in(first, last) or 0) >= _AWAY_S


def _row(window: int, source: Source, is_watched: bool) -> WindowRow:
    outcome, result, sent_at = Outcome.UNOBSERVED, source.result, source.result_hour or 0
    if source.first_hour is not None:
        outcome = Outcome.BRUSHED
    elif is_watched and not source.has_brushing:
        outcome = Outcome.MISSED
    # To keep only the gaps that caught a brushing would hide what a reminder adds.
    is_lesson = is_watched and outcome is not Outcome.UNOBSERVED
    could_go = result in (Result.SENT, Result.WITHHELD, Result.NOT_DRAWN)
    followed_up = source.follow_up_result == Result.SENT
    return WindowRow(
        window,
        outcome,
        source.first_hour,
        _reminder_hour(source) if result in (Result.SENT, Result.WITHHELD) else None,
        result == Result.WITHHELD,
        source.app_opened,
        (result != Result.ALREADY_BRUSHED) + followed_up if result else None,
        result == Result.SENT if is_lesson and could_go else None,
        source.last_hour,
        sent_at + (source.followed_after_s or 0) / 3600 if followed_up else None,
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
