"""What can be wrong with a participant or their kit. The page, its JSON and the digest follow this.

Each check is a pure function that gives its evidence as a sentence, or None if all is well.
"""

from collections.abc import Callable
from datetime import date
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from edge_agent.brush.paired import is_low
from edge_agent.clock.trust import Trust
from edge_agent.collector.recent import DAY_S, HOUR_S, RECENT_DAYS, Recent
from edge_agent.collector.standing import NOTHING, OutcomeMark, ReminderMark, Status, UseMark
from edge_agent.report.wording import counted, day
from edge_agent.routine.windows import AWAY_WINDOWS, first_window, wall_time
from edge_agent.sync.health import Host, Radio

_QUIET_S = DAY_S  # a daemon reports twice a day
_APP_QUIET_S = 2 * DAY_S  # an app reports when its phone lets it
_PAUSED_QUIET_S, _FILE_DUE_S = 14 * DAY_S, 7 * DAY_S
_CLOCK_OFF_S = 600
_A_DAY, _OVERDUE, _UNSEEN, _UNUSABLE, _FEWEST_GAPS = 2, 3, 4, 10, 3  # windows
_COMPLETE_SHARE = 0.9
_UNOBSERVED_DAY = OutcomeMark.UNOBSERVED * _A_DAY
_SENT = ReminderMark.DELIVERED, ReminderMark.PRINTED, ReminderMark.FAILED
_UNSENT = "".join(it for it in (*ReminderMark, NOTHING) if it not in _SENT)
_DRAWS = UseMark.AVAILABLE, UseMark.UNSEEN, UseMark.INELIGIBLE


class Urgency(StrEnum):
    TODAY = "today"  # each day of it loses data
    THIS_WEEK = "this_week"


class Concern(NamedTuple):
    code: str
    urgency: Urgency
    check: Callable[[Recent], str | None]
    advice: str
    explains: tuple[str, ...] = ()  # its consequences, which come later in the table


class Finding(NamedTuple):
    concern: Concern
    evidence: str


def findings(it: Recent) -> list[Finding]:
    """The urgent ones first."""
    if it.status is not Status.ACTIVE:
        concerns = _OF_THE_RECORD
    else:
        concerns = _OF_THE_UNHEARD if it.standing.heard_at is None else CONCERNS
    found, explained = [], tuple[str, ...]()
    for concern in concerns:
        if concern.code not in explained and (evidence := concern.check(it)):
            found.append(Finding(concern, evidence))
            explained += concern.explains
    return found


def span(seconds: float) -> str:
    """Rounded down."""
    if seconds >= 2 * DAY_S:
        return counted(int(seconds // DAY_S), "day")
    if seconds >= HOUR_S:
        return counted(int(seconds // HOUR_S), "hour")
    return counted(max(int(seconds // 60), 0), "minute")


@lru_cache(1024)
def weekday(it: date) -> str:
    return f"{it:%a}\N{NO-BREAK SPACE}{day(it, year=False)}"


@lru_cache(1024)
def _day_of(window: int) -> str:
    return weekday(wall_time(window).date())


def _never_heard(it: Recent) -> str | None:
    """They have all of their first day, in any zone, and a day with their token."""
    standing = it.standing
    if standing.heard_at is not None or it.now - (standing.token_at or 0) < DAY_S:
        return None
    if start := standing.start or standing.consent:
        first = first_window(date.fromisoformat(start))
        is_late = it.window_at(it.now) >= first + _A_DAY
        return f"No kit has reported, though they began on {_day_of(first)}." if is_late else None
    if standing.token_at:
        return f"No kit has used the token issued on {weekday(it.day_at(standing.token_at))}."
    return "No kit has reported."


def _quiet(it: Recent) -> str | None:
    heard_at, token_at = it.standing.heard_at or 0, it.standing.token_at or 0
    if (silent_s := it.now - heard_at) <= _QUIET_S or it.sends_files:
        return None
    usual_s = _QUIET_S if it.health.get("host") == Host.DAEMON else _APP_QUIET_S
    if silent_s <= (_PAUSED_QUIET_S if it.is_excused else usual_s):
        return None
    if token_at <= heard_at:
        return f"Nothing from the kit for {span(silent_s)}, since {weekday(it.day_at(heard_at))}."
    return f"No kit has used the new token issued on {weekday(it.day_at(token_at))}."


def _file_due(it: Recent) -> str | None:
    heard_at = it.standing.heard_at or 0
    if it.now - heard_at > _FILE_DUE_S and it.sends_files:
        return f"Their latest file was written on {weekday(it.day_at(heard_at))}."
    return None


def _clock_wrong(it: Recent) -> str | None:
    if abs(ahead_s := it.health["at"] - it.standing.heard_at) > _CLOCK_OFF_S:
        return f"The kit's clock is {span(abs(ahead_s))} {'fast' if ahead_s > 0 else 'slow'}."
    if it.health["clock"] == Trust.WRONG:
        return "The kit knows that its clock is wrong, and holds its reminders back."
    return None


def _clock_unchecked(it: Recent) -> str | None:
    """A kit that reports over the network has just been checked against the receiver's clock."""
    if it.health["clock"] == Trust.UNCONFIRMED and not it.is_phone and it.sends_files:
        return "No network has confirmed the kit's time."
    return None


def _is_behind(it: Recent) -> bool:
    """When it last reported, it should have had later windows to send."""
    expected_from = it.stop if it.standing.outcomes else it.began
    return it.window_at(it.standing.heard_at or 0) - expected_from >= _OVERDUE


def _since_last_window(it: Recent) -> str:
    return f"since {_day_of(it.stop - 1)}" if it.standing.outcomes else "yet"


def _kit_ignored(it: Recent) -> str | None:
    kits = it.standing.kits
    if (" " in kits or (kits and not it.standing.outcomes)) and _is_behind(it):
        return f"A kit reports, but none of its windows has counted {_since_last_window(it)}."
    return None


def _not_running(it: Recent) -> str | None:
    """One that listens has just been switched on, and will send this window when it ends."""
    if it.health.get("radio") != Radio.LISTENING and not it.is_excused and _is_behind(it):
        return f"The kit reports, but has sent no window {_since_last_window(it)}."
    return None


def _no_brush(it: Recent) -> str | None:
    """An app has brushings with no paired brush. A kit of format 1 does not say if it is one."""
    if it.health["brushes"] or it.is_phone:
        return None
    is_unproven = "host" in it.health and OutcomeMark.BRUSHED not in it.standing.outcomes
    if is_unproven or it.unbrushed.endswith(_UNOBSERVED_DAY):
        return "The kit has no brush to listen for."
    return None


def _radio_dead(it: Recent) -> str | None:
    """A kit that has just been plugged in reports before its scanner has started."""
    if it.health.get("radio") == Radio.SILENT and it.unbrushed.endswith(OutcomeMark.UNOBSERVED):
        return "The kit's Bluetooth had not worked for seven hours or more when it last reported."
    return None


def _battery_low(it: Recent) -> str | None:
    if not is_low(it.battery):
        return None
    read_at = it.health.get("last_battery") == it.battery and it.health.get("last_battery_at")
    when = f" on {weekday(it.day_at(read_at))}" if read_at else ""
    return f"The brush was at {it.battery}%{when}, and has not been seen charged."


def _brush_flat(it: Recent) -> str | None:
    if len(it.unbrushed) >= _A_DAY and (low := _battery_low(it)):
        return f"{low} No brushing {_since_brushing(it)}."
    return None


def _unreachable(it: Recent) -> str | None:
    """One failed connection is usual, and costs nothing while brushings still come."""
    if it.health["unreachable"] and it.unbrushed.endswith(_UNOBSERVED_DAY):
        return f"The kit cannot connect to the brush. No brushing {_since_brushing(it)}."
    return None


def _since_brushing(it: Recent) -> str:
    return f"since {_day_of(it.stop - len(it.unbrushed))}"


def _missing_brushings(it: Recent) -> str | None:
    if len(it.unbrushed) < AWAY_WINDOWS:
        return None
    missed, unseen = map(it.unbrushed.count, (OutcomeMark.MISSED, OutcomeMark.UNOBSERVED))
    if missed == len(it.unbrushed):
        return f"{missed} brushings in a row missed, {_since_brushing(it)}."
    if missed >= unseen and missed + unseen >= AWAY_WINDOWS:
        return f"{missed} brushings missed and none seen, {_since_brushing(it)}."
    return None


def _brush_unheard(it: Recent) -> str | None:
    if len(it.unbrushed) - it.unbrushed.count(NOTHING) >= AWAY_WINDOWS:
        return f"The kit could not tell whether they brushed, {_since_brushing(it)}."
    return None


def _no_notifier(it: Recent) -> str | None:
    """A host app needs none, and shows it by delivering."""
    if has_one := it.health.get("notifier"):
        return None
    last = it.standing.reminders.rstrip(_UNSENT)[-1:]
    if last == ReminderMark.PRINTED or (has_one is False and not last):
        return "The kit only prints its reminders, so nobody sees them."
    return None


def _reminders_failing(it: Recent) -> str | None:
    """One failure may be a passing fault, unless none has ever got through."""
    _, delivered, since = it.standing.reminders.rpartition(ReminderMark.DELIVERED)
    if (failed := since.count(ReminderMark.FAILED)) <= bool(delivered):
        return None
    first = it.stop - len(since) + since.index(ReminderMark.FAILED)
    return f"{counted(failed, 'reminder')} failed and none arrived, since {_day_of(first)}."


def _not_randomised(it: Recent) -> str | None:
    says_so, uses = it.health.get("randomising"), it.standing.uses
    if says_so or (says_so is None and not it.uses.endswith(UseMark.NOT_RANDOMISED * _A_DAY)):
        return None
    if (last := max(map(uses.rfind, _DRAWS))) >= 0:
        return f"The kit has not randomised since {_day_of(it.stop - len(uses) + last)}."
    if it.is_in_run_in or it.window_at(it.standing.heard_at or 0) < it.began - 1:
        return None
    return f"The kit has never randomised, though they began on {_day_of(it.began)}."


def _no_usable_row(it: Recent) -> str | None:
    """Up to their last brushing, as a brush's memory may yet account for the windows after it."""
    stop = len(it.uses) - len(it.unbrushed)
    since = it.uses[:stop].rpartition(UseMark.AVAILABLE)[2]
    if len(since) < _UNSEEN:
        return None
    unseen, undrawn = since.count(UseMark.UNSEEN), since.count(UseMark.INELIGIBLE)
    if unseen < _UNSEEN and unseen + undrawn < _UNUSABLE:
        return None
    first = (last := it.stop - len(it.unbrushed)) - len(since)
    early = it.standing.marks(first, last).reminders.count(ReminderMark.ALREADY_BRUSHED)
    causes = {
        "they brushed before the reminder was due": early,
        "the kit was off at the reminder's time": undrawn - early,
        "the kit watched only part of each": unseen,
    }
    cause = max(causes, key=causes.__getitem__)
    return f"None of {len(since)} windows since {_day_of(first)} can be analysed. Mostly, {cause}."


def _incomplete(it: Recent) -> str | None:
    """Up to their last brushing, for the same reason."""
    judged = it.outcomes[: len(it.outcomes) - len(it.unbrushed)][-2 * RECENT_DAYS :]
    gaps = judged.count(OutcomeMark.UNOBSERVED) + judged.count(NOTHING)
    if gaps >= _FEWEST_GAPS and len(judged) - gaps < _COMPLETE_SHARE * len(judged):
        return f"{gaps} of their latest {len(judged)} windows were not observed."
    return None


def _conflict(it: Recent) -> str | None:
    if count := it.standing.open_conflicts:
        return f"Two kits disagree on {counted(count, 'window')}, which cannot be analysed."
    return None


_GAPS = ("no usable row", "data incomplete")
_NO_BRUSHING = ("no recent brushing", "brush not heard", *_GAPS)
_NO_HEARING = ("radio dead", "brush flat", "brush unreachable", *_NO_BRUSHING)
CONCERNS = (
    Concern(
        "never heard from",
        Urgency.TODAY,
        _never_heard,
        "Ask if the kit is plugged in and online. If they have not begun, set their start date.",
    ),
    Concern(
        "gone quiet",
        Urgency.TODAY,
        _quiet,
        "Ask if the kit is plugged in and online, and has their latest token.",
        ("kit ignored", "not running", "data incomplete"),
    ),
    Concern(
        "clock wrong",
        Urgency.TODAY,
        _clock_wrong,
        "Have the kit's time set, and check that it can reach a time server.",
        ("kit ignored", "not running", "not randomised", "clock unchecked", *_NO_HEARING),
    ),
    Concern(
        "kit ignored",
        Urgency.TODAY,
        _kit_ignored,
        "Ask when they got the new kit, and enter that day on their page.",
        ("not running", *_NO_HEARING),
    ),
    Concern(
        "not running",
        Urgency.TODAY,
        _not_running,
        "Ask them to restart the kit, or to open the app.",
        _NO_HEARING,
    ),
    Concern(
        "no brush paired",
        Urgency.TODAY,
        _no_brush,
        "Help them to pair their brush.",
        _NO_HEARING,
    ),
    Concern(
        "radio dead",
        Urgency.TODAY,
        _radio_dead,
        "Ask them to unplug the kit and plug it in again. If that fails, swap it.",
        _NO_HEARING,
    ),
    Concern(
        "brush flat",
        Urgency.TODAY,
        _brush_flat,
        "Ask them to charge the brush, and whether they used another meanwhile.",
        ("battery low", "brush unreachable", *_NO_BRUSHING),
    ),
    Concern(
        "brush unreachable",
        Urgency.TODAY,
        _unreachable,
        "Ask them to keep the brush near the kit, and to close its maker's app.",
        _NO_BRUSHING,
    ),
    Concern(
        "no notifier",
        Urgency.TODAY,
        _no_notifier,
        "Set up a notifier on the kit, and send a test.",
        ("reminders failing",),
    ),
    Concern(
        "reminders failing",
        Urgency.TODAY,
        _reminders_failing,
        "Ask if they get reminders. Check the kit's notifier, and send a test.",
    ),
    Concern(
        "not randomised",
        Urgency.TODAY,
        _not_randomised,
        "Check the kit's policy, probability and study dates.",
        ("no usable row",),
    ),
    Concern(
        "no recent brushing",
        Urgency.TODAY,
        _missing_brushings,
        "Ask if they are away, or using another brush.",
        _NO_BRUSHING,
    ),
    Concern(
        "brush not heard",
        Urgency.TODAY,
        _brush_unheard,
        "Ask if they still use the brush, and if it is near the kit.",
        _GAPS,
    ),
    Concern(
        "no usable row",
        Urgency.TODAY,
        _no_usable_row,
        "Ask when they usually brush, and if the kit stays on day and night.",
        _GAPS,
    ),
    Concern(
        "conflict",
        Urgency.THIS_WEEK,
        _conflict,
        "Check that only one kit is switched on, and settle it on their page.",
    ),
    Concern("battery low", Urgency.THIS_WEEK, _battery_low, "If it lasts, ask them to charge it."),
    Concern(
        "data incomplete",
        Urgency.THIS_WEEK,
        _incomplete,
        "Ask if the kit is ever switched off. Mark any period that you can explain as missing.",
    ),
    Concern(
        "clock unchecked",
        Urgency.THIS_WEEK,
        _clock_unchecked,
        "Compare the kit's time with a watch at your next visit.",
    ),
    Concern("file due", Urgency.THIS_WEEK, _file_due, "Fetch a new file from the kit."),
)
_OF_THE_UNHEARD = tuple(it for it in CONCERNS if it.check is _never_heard)
_OF_THE_RECORD = tuple(it for it in CONCERNS if it.check is _conflict)  # it outlasts their part
