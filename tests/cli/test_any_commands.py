"""Whatever two people type, in any order, their logs agree with a plain model."""

import copy
import json
import re
import tempfile
from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from edge_agent.cli import main
from edge_agent.config.home import Home
from edge_agent.routine.windows import first_window

# Each time that is logged, with where a correction moves it. Britain's clocks go back at the last.
MOVES = {
    "2025-10-24 07:30": "2025-10-24 08:10",
    "2025-10-24 23:50": "2025-10-25 00:10",
    "2025-10-26 01:30": "2025-10-26 00:45",
}
pytestmark = pytest.mark.slow
JUNE = date(2090, 6, 1)
people, times = st.sampled_from(["Al", "Bea"]), st.sampled_from(list(MOVES))
durations = st.sampled_from([None, 90, 120])


@dataclass
class Brushing:
    typed: bool = False
    typed_s: int | None = None
    imported: dict = field(default_factory=dict)  # durations, by the import's number
    deleted: bool = False
    moved: bool = False
    corrected_s: int | None = None

    @property
    def exists(self):
        return self.typed or bool(self.imported)

    @property
    def is_shown(self):
        return self.exists and not self.deleted

    @property
    def logged_s(self):
        return next(filter(None, [*reversed(self.imported.values()), self.typed_s]), None)

    def revert(self):
        self.deleted, self.moved, self.corrected_s = False, False, None


@dataclass
class Person:
    log: dict = field(default_factory=lambda: {time: Brushing() for time in MOVES})
    backup: tuple | None = None  # its file, and the log then
    paused: set = field(default_factory=set)

    def shown_at(self, time):
        return MOVES[time] if self.log[time].moved else time

    def shown(self):
        return sorted(
            (self.shown_at(time), it.corrected_s or it.logged_s)
            for time, it in self.log.items()
            if it.is_shown
        )


class Household(RuleBasedStateMachine):
    """A command on somebody who has been erased must fail, and change nobody's log."""

    def __init__(self):
        super().__init__()
        self.folder, self.people = tempfile.TemporaryDirectory(), {}
        self.home, self.table = Path(self.folder.name, "home"), Path(self.folder.name, "in.csv")

    def teardown(self):
        self.folder.cleanup()

    def run(self, name, *args, works=True):
        """Returns what it printed, if it worked."""
        args = ["--home", self.home, *(["--person", name] if name else []), *args]
        result = CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)
        expected = bool(works) and (name in self.people or name is None)
        assert (result.exit_code == 0) == expected, result.output
        return expected and result.stdout

    def person(self, name):
        return self.people.get(name) or Person()

    @initialize()
    def set_up_both(self):
        for name in ("Al", "Bea"):
            self.init(name)

    @rule(name=people)
    def init(self, name):
        self.people.setdefault(name, Person())
        self.run(name, "init", "--timezone=Europe/London", "--morning=7:30", "--evening=22:00")

    @rule(name=people, time=times, seconds=durations)
    def add(self, name, time, seconds):
        own, length = self.person(name).log[time], ["--duration", seconds] if seconds else []
        if self.run(name, "add", time, *length, works=own.deleted or not own.moved):
            own.typed, own.typed_s = True, seconds or own.typed_s
            if own.deleted:
                own.revert()
                own.corrected_s = None if seconds == own.logged_s else seconds

    @rule(name=people, rows=st.dictionaries(times, durations, min_size=1), dry_run=st.booleans())
    def import_(self, name, rows, dry_run):
        # An app that gives no duration has its own idea of the start, too.
        lines = (f"{time},{it}" if it else f"{time}:14," for time, it in rows.items())
        self.table.write_text("\n".join(["timestamp,duration_s", *lines]))
        person = self.person(name)
        after = copy.deepcopy(person)
        for time, seconds in rows.items():
            after.log[time].imported["new"] = seconds
        if said := self.run(name, "import", self.table, "--json", *["--dry-run"] * dry_run):
            said = json.loads(said)
            assert said["added"] == len(after.shown()) - len(person.shown())
            assert said["number"] or dry_run or after.shown() == person.shown()
            for time in rows if said["number"] else []:
                person.log[time].imported[said["number"]] = rows[time]

    @rule(name=people)
    def import_own_export(self, name):
        out = Path(self.folder.name, "events.csv")
        if self.run(name, "export", "--format=events", "--out", out) and self.person(name).shown():
            said = json.loads(self.run(name, "import", out, "--json"))
            assert said["added"] == 0
            for own in self.people[name].log.values() if said["number"] else []:
                if own.is_shown and not (own.moved or own.corrected_s):
                    own.imported[said["number"]] = own.logged_s

    @rule(name=people, number=st.integers(1, 3))
    def undo_import(self, name, number):
        own = [it for it in self.person(name).log.values() if number in it.imported]
        if self.run(name, "import", "--undo", number, works=own):
            for brushing in own:
                del brushing.imported[number]
                if not brushing.exists:
                    brushing.revert()

    @rule(name=people, time=times, seconds=durations)
    def correct(self, name, time, seconds):
        person, own = self.person(name), self.person(name).log[time]
        change = ["--duration", seconds] if seconds else ["--start", MOVES[time][-5:]]
        if self.run(name, "correct", person.shown_at(time), *change, works=own.is_shown):
            own.corrected_s, own.moved = seconds or own.corrected_s, own.moved or not seconds

    @rule(name=people, time=times)
    def delete(self, name, time):
        person, own = self.person(name), self.person(name).log[time]
        if self.run(name, "delete", person.shown_at(time), works=own.is_shown):
            own.deleted = True

    @rule(name=people, time=times)
    def undo(self, name, time):
        person, own = self.person(name), self.person(name).log[time]
        edited = own.deleted or own.moved or own.corrected_s
        if self.run(name, "correct", person.shown_at(time), "--undo", works=edited):
            own.revert()

    @rule(name=people, zone=st.sampled_from(["Europe/London", "America/New_York", "Asia/Tokyo"]))
    def time_zone(self, name, zone):
        self.run(name, "set", "timezone", zone)

    @rule(name=people, first=st.integers(0, 8), days=st.integers(1, 3))
    def pause(self, name, first, days):
        if self.run(name, "pause", "--from", JUNE + timedelta(first), "--days", days):
            self.people[name].paused |= set(range(first, first + days))

    @rule(name=people)
    def backup(self, name):
        if said := self.run(name, "backup"):
            path = re.search(r"/\S+\.db", said)[0]
            self.people[name].backup = path, copy.deepcopy(self.people[name].log)

    @rule(name=people, owner=people)
    def restore(self, name, owner):
        if backup := self.person(owner).backup:
            works = self.run(name, "restore", backup[0], works=name == owner)
            self.person(name).log = copy.deepcopy(backup[1]) if works else self.person(name).log

    @rule(name=people, really=st.sampled_from([False, False, True]))
    def erase(self, name, really):
        if self.run(name, "erase", *["--yes"] * really, works=really):
            del self.people[name]
            self.run(name, "erase", "--yes")
            if not Home(self.home).config_path.exists():  # the first person has gone
                self.run(None, "erase", "--yes", works=False)

    @invariant()
    def the_logs_agree_with_the_model(self):
        assert sorted(it.name for it in Home(self.home).everyone()) == sorted(self.people)
        for name, person in self.people.items():
            rows = json.loads(self.run(name, "log", "--json"))
            logged = [(it["start"][:16].replace("T", " "), it["duration_s"]) for it in rows]
            assert sorted(logged) == person.shown()
            config = Home(self.home).person(name).config()
            days = {it for it in range(12) if config.is_paused(first_window(JUNE) + 2 * it)}
            assert days == person.paused


TestHousehold = Household.TestCase
TestHousehold.settings = settings(
    max_examples=12,
    phases=[Phase.generate],
    stateful_step_count=40,
    suppress_health_check=list(HealthCheck),
)
