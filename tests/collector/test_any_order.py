"""Any uploads from any kits, in any order and repeated, give the same tables."""

import random
import zlib
from contextlib import closing

import sqlalchemy as sql

from edge_agent.collector import reading, schema
from edge_agent.collector.archive import Archive
from edge_agent.collector.coordinator import Coordinator
from edge_agent.collector.formats import Upload
from edge_agent.collector.receive import Arrival, receive
from edge_agent.report.trial_table import table
from edge_agent.routine.windows import wall_time
from edge_agent.system.tokens import tag_of
from tests.rig.study import FIRST, day

NOW = 1_800_000_000
HEALTH = {"at": NOW, "version": "1", "clock": "confirmed", "brushes": 1, "unreachable": 0}
PLAN = {"usual_h": 3, "candidate_h": 2, "tolerance_h": 2, "probability": 0.5}


def any_summary(rng, format):
    window, result = FIRST + rng.randrange(10), rng.choice(["sent", "not_drawn", "stale", None])
    starts = [f"{wall_time(window, hour).isoformat()}+00:00" for hour in (3, 3.01, 5)]
    brushings = [
        {"start": it, "duration_s": rng.choice([60, 120])}
        for it in sorted(rng.sample(starts, rng.choice([0, 0, 1, 1, 2])))
    ]
    watched = rng.choice(["whole", "whole", "part", "lost", "none"])
    outcome = "brushed" if brushings else "missed" if watched == "whole" else "unobserved"
    summary = {"window": window, "revision": rng.randrange(3), "outcome": outcome}
    summary |= {"watched": watched, "brushings": brushings or None}
    if result:
        draw = {"available": result != "stale", "treatment": result == "sent", "result": result}
        summary["decision"] = PLAN | draw | {"reason": "forecast", "model": "m"}
    if format == 2:
        retracts = {"brushings": rng.sample(starts, 1), "watched": rng.random() < 0.5}
        summary |= {"format": 2, "retracts": rng.choice([None, retracts])}
    return summary


class Story:
    """One seed's kits, uploads and actions, told of a participant in an order of its own."""

    def __init__(self, archive, seed, name):
        rng, self.name, self.steps = random.Random(seed), name, []
        coordinator = Coordinator(archive, "Ann", lambda: wall_time(FIRST + at).timestamp())
        at, logs = 0, [f"{zlib.crc32(name.encode()):011x}{it}" for it in range(2)]
        coordinator.enrol(
            {name: {"start": rng.choice([None, day(1)]), "end": day(rng.randint(3, 5))}}
        )
        swapped = False
        for _ in range(rng.randint(1, 3)):
            at, format, how = rng.randrange(10), rng.choice([1, 2]), rng.randrange(3)
            if how == 0 and not swapped:
                swapped = True
                tag = tag_of(coordinator.swap(name, day(at // 2)))
            else:
                tag = tag_of(coordinator.issue([name]).tokens[name]) if how == 1 else None
            kit = {"first_token": tag, "since": FIRST + at} if format == 2 else {}
            body = {"format": format, "log": rng.choice(logs), "kit": kit, "health": HEALTH}
            for _ in range(rng.randint(1, 4)):
                summaries = [any_summary(rng, format) for _ in range(rng.randint(0, 6))]
                self.steps.append(Arrival(name, tag, Upload(**body, summaries=summaries), NOW))
        self.mark = lambda: coordinator.mark_missing(name, day(2), day(2), "lost")
        self.is_marked = rng.random() < 0.3


def record_of(archive):
    with archive.transaction(write=False) as db:
        return {*db.execute(schema.accounts.select()), *db.execute(schema.actions.select())}


def everything_in(archive):
    with archive.transaction(write=False) as db:
        tables = sql.MetaData()
        tables.reflect(db)
        return str([db.execute(it.select()).all() for it in tables.sorted_tables])


def tables_of(archive):
    return ["".join(reading.export(archive, kind)) for kind in ("trial", "events")]


def tell(archive, story, rng):
    steps = story.steps + rng.choices(story.steps, k=rng.randrange(3))
    rng.shuffle(steps)
    mark_at, held = rng.randrange(len(steps)), record_of(archive)
    while steps:
        together, steps = steps[: (size := rng.randint(1, 3))], steps[size:]
        with archive.transaction() as db:
            receive(db, together, NOW)
        if story.is_marked and len(steps) <= mark_at < len(steps) + len(together):
            story.mark()
        assert held <= (held := record_of(archive))


def test_the_tables_depend_on_no_order_and_only_erasure_removes_anything(database):
    rng, conflicts = random.Random(0), 0
    with closing(Archive(database)) as archive:
        tell(archive, Story(archive, 98, "Witness"), rng)
        others = tables_of(archive)
        for seed in range(40 if database.endswith(".db") else 10):
            told = []
            for name in ["Zebedee"] * 2:
                tell(archive, Story(archive, seed, name), rng)
                held, tables = reading.participant(archive, name), tables_of(archive)
                for kind, text, theirs in zip(("trial", "events"), tables, others, strict=True):
                    _, *own = table(kind, [(name, held.windows)])
                    assert text == theirs + "".join(own)
                assert held.standing.open_conflicts == len(held.conflicts)
                conflicts += len(held.conflicts)
                told.append([tables, held.standing[-4:]])
                Coordinator(archive, "Ann").erase(name)
                assert tables_of(archive) == others
                assert "Zebedee" not in everything_in(archive)
                with archive.transaction() as db:  # so that the same kits can tell it again
                    db.execute(schema.erased.delete())
            assert told[0] == told[1], seed
    assert conflicts
