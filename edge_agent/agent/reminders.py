"""The one owner of a reminder, from planned to delivered, for every kind of host.

A window's decision plans a reminder and perhaps a follow-up, each with an id. When its time comes
it gets a result. One that is sent then has deliveries, and has failed if they all have. Nothing
else writes any of these. Call it inside a transaction, with UTC times.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property
from itertools import count

from edge_agent.agent.absences import note_absences
from edge_agent.agent.learner import Learner, LearnerState
from edge_agent.agent.log import Log
from edge_agent.agent.study import Study
from edge_agent.agent.windows import covers
from edge_agent.brush.paired import is_low, lowest_battery
from edge_agent.decide.decision import Decision, Reminder, Result, is_follow_up, window_of
from edge_agent.decide.make import make_decision
from edge_agent.decide.rules import due_at, reminder_for, result_at
from edge_agent.forecast.bundle import Bundle
from edge_agent.forecast.runtime import Runtime
from edge_agent.routine.windows import Absence, Outcome, hour_in, instant
from edge_agent.store.deliveries import APP, GIVEN_UP, Delivery, Status
from edge_agent.store.windows import WindowRow

STILL_PLANNED = (Result.SENT, Result.NOT_DRAWN, Result.WITHHELD, Result.NOT_ENROLLED)
_LISTENS_FOR = timedelta(days=2)  # a host that listened so lately is expected to go on
_AFTER_FLIGHT = timedelta(hours=3)
_JUST_NOW = timedelta(minutes=5)


class ReminderLifecycle:
    def __init__(self, log: Log, bundle: Bundle, runtime: Runtime) -> None:
        self.log, self._store, self._models = log, log.store, (bundle, runtime)
        self._study = Study(log)

    @cached_property
    def learner(self) -> Learner:
        """Started on first use, since logging and listing need no model."""
        return Learner(self.log, *self._models)

    def decide(self, window: int, now: datetime) -> Decision:
        """The window's decision. Making it closes the one before, if we slept through its time."""
        for latest in self._store.decisions.all(until=window, last=1):
            if latest.window == window:
                return latest
            if not latest.is_settled:
                self.record_result(latest, self.expected_result(latest, now), now)
        decision = self._plan(window, now, self.learner.state_before(window), self._salt())
        self._store.decisions.add(decision)
        return decision

    def planned(self, current: int, now: datetime) -> Iterator[Decision]:
        """Those whose time is still to come, in order and without end. It logs none of them.

        Each is made as if the reminders before it will go out, so that together they keep within
        the budget and the daily cap.
        """
        learner, salt = self.learner, self._salt()
        state, learned_until = learner.state_before(current), current
        for window in count(current):
            if self.log.config.is_paused(window):
                continue
            state, learned_until = learner.learn_log(state, learned_until, window), window
            if decision := self._store.decisions.of(window):
                decision = learner.reprice(decision, now)
            else:
                decision = self._plan(window, now, state, salt)
            result = self.expected_result(decision, now)
            if not decision.is_settled and result in STILL_PLANNED:
                yield decision
                state = learner.learn(state, [_assumed(decision, result)])
                learned_until = window + 1

    def release(
        self,
        window: int,
        now: datetime,
        *,
        motor_is_running: bool,
        listening_since: datetime | None,
    ) -> list[Reminder]:
        """Record the result of what is due, and return it if it is to be sent."""
        self.catch_up(now)
        decision = self.decide(window, now)
        if decision.is_settled or now < self.release_time(decision):
            return []
        if motor_is_running or self.waits_for_listening(decision, now, listening_since):
            return []
        decision = self.learner.reprice(decision, now)
        watched = decision.awaits_follow_up and self._was_watched(decision, now, listening_since)
        result = self._result(decision, now, watched=watched)
        self.record_result(decision, result, now)
        return [self.reminder(decision, decision.pending_id, now)] if result is Result.SENT else []

    def release_time(self, decision: Decision) -> datetime:
        """One that a host holds as an alarm is the host's to ring, and is only recorded then."""
        return self._store.alarms.standing_at(decision.pending_id) or self.due(decision)

    def catch_up(self, now: datetime) -> None:
        """Note absences, and record each alarm whose time has passed as the host was last told.

        So a trial's coin is always recorded. One that was to ring has failed until the host says
        that it rang.
        """
        decisions, alarms, unconfirmed = self._store.decisions, self._store.alarms, []
        note_absences(self.log, current := self.log.calendar.window_at(now.timestamp()), now)
        for alarm in alarms.standing(until=current):
            if (logged := decisions.of(alarm.decision.window)) is None:
                decisions.add(logged := replace(alarm.decision, result=None))
            if alarm.at <= now:
                alarms.close(alarm.id)
                if not logged.is_settled and logged.pending_id == alarm.id:
                    self.record_result(alarm.decision, alarm.result, alarm.at)
                    unconfirmed += [alarm] * (alarm.result is Result.SENT)
        for id, at, *_ in unconfirmed:  # last, since a follow-up is recorded only after a sent one
            self.record_deliveries([Delivery(id, APP, Status.DROPPED, "not confirmed")], at)

    def record_result(self, decision: Decision, result: Result, at: datetime) -> None:
        if decision.awaits_follow_up:
            self._store.decisions.add_follow_up_result(decision.window, result, at.timestamp())
        else:
            hour = hour_in(decision.window, at.astimezone(self.log.zone))
            self._store.decisions.add_result(decision, result, at.timestamp(), hour)
            if result is Result.SENT:
                self.note_sending(self.reminder(decision, decision.pending_id, at), APP, True)

    def note_sending(self, reminder: Reminder, notifier: str, can_be_silent: bool) -> None:
        """A trial's table says how each first reminder went out."""
        if self.log.config.in_trial and not reminder.follow_up:
            self._store.sendings.add(reminder.window, notifier, reminder.silent and can_be_silent)

    def record_deliveries(self, deliveries: Sequence[Delivery], at: datetime) -> None:
        for delivery in deliveries:
            self._store.deliveries.add(delivery, at.timestamp())
        for id in {delivery.reminder for delivery in deliveries}:
            own = {
                it.status for it in self._store.deliveries.of(window_of(id)) if it.reminder == id
            }
            if own <= GIVEN_UP:
                self._store.decisions.change_result(id, Result.SENT, Result.FAILED)
            else:
                self._store.decisions.change_result(id, Result.FAILED, Result.SENT)

    def due(self, decision: Decision) -> datetime:
        return due_at(decision, self.log.config, follow_up=decision.awaits_follow_up)

    def expected_result(self, decision: Decision, now: datetime) -> Result:
        """What will come of the pending reminder, unless the person brushes first."""
        until = (decision.awaits_follow_up and self._store.windows.listening.until()) or 0
        listens = until >= (now - _LISTENS_FOR).timestamp()
        return self._result(decision, max(now, self.due(decision)), watched=listens)

    def waits_for_listening(
        self, decision: Decision, now: datetime, since: datetime | None = None
    ) -> bool:
        """A follow-up that is due gives a host that listens a little while to say so."""
        if not decision.awaits_follow_up or self.log.config.follow_up is not None:
            return False
        would_go = self.expected_result(decision, now) is Result.SENT
        return would_go and not self._was_watched(decision, now, since)

    def is_answered(self, window: int, decision: Decision | None = None) -> bool:
        """Whether it has a brushing that is neither a buzz nor a habitual extra one."""
        config, brushings = self.log.config, self._store.brushings
        if config.keeps_trial_method:  # by name too, which differs after a change of zone
            return brushings.any_in(window) or brushings.any_between(*self._span(window), 0)
        (start, stop), decision = self._span(window), decision or self._store.decisions.of(window)
        if decision and (outlook := decision.inputs.outlook) and outlook.counts_from:
            hour = decision.inputs.in_log(outlook.counts_from)
            start = max(start, instant(window, hour, config.zone).timestamp())
        return brushings.any_between(start, stop, config.shortest_brushing_s)

    def reminder(self, decision: Decision, id: int, now: datetime) -> Reminder:
        battery = lowest_battery(self._store.brushes.all(), now.timestamp())
        low = battery if is_low(battery) else None
        return reminder_for(decision, self.log.config, now, low, follow_up=is_follow_up(id))

    def _result(self, decision: Decision, at: datetime, *, watched: bool) -> Result:
        brushed = self.is_answered(decision.window, decision)
        reminded = not brushed and self._store.decisions.was_reminded(self._span(decision.window))
        facts = {"brushed": brushed, "reminded": reminded, "watched": watched}
        enrolled = self._is_enrolled(decision.window)
        return result_at(at, decision, self.log.config, **facts, enrolled=enrolled)

    def _plan(self, window: int, now: datetime, state: LearnerState, salt: str) -> Decision:
        decision = self.learner.decide(window, now, state, salt)
        if not self.log.config.in_trial:
            return decision
        inputs = replace(decision.inputs, bundle=self._models[0].version)
        if self._is_enrolled(window):
            return replace(decision, inputs=inputs)
        inputs = replace(inputs, not_enrolled=True)
        return make_decision(window, now, inputs, self.log.seed, decision.model_version)

    def _is_enrolled(self, window: int) -> bool:
        """Only randomising needs it: a person who gets every reminder goes on getting them."""
        config = self.log.config
        return not (config.in_trial and config.randomises) or self._study.may_randomise(window)

    def _span(self, window: int) -> tuple[float, float]:
        """After a flight, its early hours may have been another part of the day."""
        config, (start, stop) = self.log.config, self.log.calendar.span(window)
        if not config.keeps_trial_method and self._store.windows.absence(window) == Absence.FLIGHT:
            usual = instant(window, config.usual_hour(window), config.zone)
            start = max(start, (usual - _AFTER_FLIGHT).timestamp())
        return start, stop

    def _was_watched(self, decision: Decision, now: datetime, since: datetime | None) -> bool:
        """From the first reminder until now. Listening `since` then is not in the log yet."""
        start, stop = due_at(decision, self.log.config), min(now - _JUST_NOW, since or now)
        stop = stop if since else max(stop, start + _JUST_NOW)
        return covers(self._store.windows.listening, start.timestamp(), stop.timestamp())

    def _salt(self) -> str:
        """Kits cloned from one card share a seed, but not a brush, a study id or a token."""
        own = [brush.address for brush in self._store.brushes.all()]
        own += filter(None, (self.log.config.participant, self.log.config.upstream_token))
        return self.log.digest(*own) if own else ""


def _assumed(decision: Decision, result: Result) -> WindowRow:
    return WindowRow(
        decision.window,
        Outcome.UNOBSERVED,
        reminder_hour=decision.hour if result in (Result.SENT, Result.WITHHELD) else None,
        withheld=result is Result.WITHHELD,
        reminders=1 + (result is Result.SENT and decision.follow_up_hour is not None),
    )
