"""The schema. A released step is never edited: add another. Times are Unix seconds."""

from sqlite_utils import Database, Migrations

migrations = Migrations("edge_agent")


@migrations()
def create_log(db: Database) -> None:
    for statement in (
        """create table brushings (
            start integer not null,
            brush text not null,  -- empty unless it was heard by radio
            utc_offset_s integer not null,
            window_id integer not null,
            hour real not null,
            duration_s numeric,
            mode text,
            raw_mode integer,
            high_pressure_s integer,
            observed_s integer,
            end_seen integer,
            last_heard real,
            primary key (start, brush)
        ) without rowid""",
        "create index brushings_by_window on brushings (window_id, hour)",
        "create table listening (start real not null, stop real primary key) without rowid",
        """create table decisions (
            window_id integer primary key,
            decided_at real not null,
            hour real not null,
            probability real not null,
            draw real not null,
            reason text not null,
            model_version text not null,
            inputs text not null
        )""",
        """create table results (
            window_id integer primary key references decisions,
            result text not null,
            at real not null,
            hour real not null
        )""",
        "create index results_by_time on results (at)",
        """create table windows (
            window_id integer primary key,
            outcome text not null,
            first_hour real,
            reminder_hour real,
            withheld integer not null,
            app_opened integer not null,
            revision integer not null
        )""",
        "create index windows_by_revision on windows (revision)",
        "create table app_opens (window_id integer, at real, primary key (window_id, at))",
        "create table brushes (address text primary key) without rowid",
        "create table device (id integer primary key check (id = 1), seed text not null)",
        """create table checkpoint (
            id integer primary key check (id = 1),
            settings text not null,
            revision integer not null,
            next_window integer not null,
            memory blob not null
        )""",
    ):
        db.execute(statement)


_BRUSHING = """start integer not null, brush text not null, utc_offset_s integer not null,
    duration_s numeric, mode text, raw_mode integer, high_pressure_s numeric, observed_s integer,
    end_seen integer, last_heard real, score integer, stored integer not null default 0,
    time_uncertain integer not null default 0, corrected integer not null default 0,
    fingerprint text"""


@migrations()
def derive_brushings_from_reports(db: Database) -> None:
    kept = """start, brush, utc_offset_s, duration_s, mode, raw_mode, high_pressure_s, observed_s,
        end_seen, last_heard"""
    for statement in (
        f"""create table reports (
            key text not null,
            earliest real not null,
            latest real not null,
            rank real not null,  -- of two versions of a report, the higher is kept
            edit text,
            clock text,  -- 'open' or 'orphan' if it was dated by a clock that was not confirmed
            {_BRUSHING},
            unique (brush, key)
        )""",
        f"""insert into reports (key, earliest, latest, rank, {kept})
        select start, start, start, coalesce(duration_s, 0) + coalesce(end_seen, 0) / 2.0, {kept}
        from brushings order by start""",
        "create index reports_by_time on reports (latest)",
        "create index radio_reports_by_time on reports (latest, earliest) where brush != ''",
        "alter table brushings rename to old_brushings",
        f"""create table brushings (
            found_at integer not null,  -- its start before any correction
            window_id integer not null,
            hour real not null,
            {_BRUSHING}
        )""",
        f"""insert into brushings (found_at, window_id, hour, {kept})
        select start, window_id, hour, {kept} from old_brushings""",
        "drop table old_brushings",
        "create index brushings_by_window on brushings (window_id, hour)",
        "create index brushings_by_start on brushings (start)",
        "create index brushings_as_found on brushings (found_at)",
        "alter table windows add column empty integer not null default 0",
        # SQLite 3.40's integrity check calls a sound table damaged, unless its key comes first.
        "alter table listening rename to old_listening",
        *(
            f"create table {spans} (stop real primary key, start real not null) without rowid"
            for spans in ("listening", "recalled", "lost")
        ),
        "insert into listening select stop, start from old_listening",
        "drop table old_listening",
        "alter table brushes add column brand text not null default 'oral-b'",
        "alter table brushes add column state text not null default '{}'",
        "create table clock (id integer primary key check (id = 1), stretch text not null)",
        "create table set_aside (sent_at real, decision text)",
    ):
        db.execute(statement)


@migrations()
def add_deliveries_and_outbox(db: Database) -> None:
    for statement in (
        """create table deliveries (
            window_id integer not null,
            channel text not null,
            status text not null,
            at real not null,
            detail text  -- why it failed, or what the channel needs to withdraw it
        )""",
        "create index deliveries_by_window on deliveries (window_id)",
        "create table unsummarised (window_id integer primary key)",
        "insert into unsummarised select window_id from windows",
        """create table outbox (
            window_id integer primary key,
            revision integer not null,
            summary text not null,
            sent_to text,  -- a hash of the upstream that has answered for this revision
            refusal text
        )""",
        """create table upstream (
            id integer primary key check (id = 1), reached_at real, problem text
        )""",
        "insert into upstream (id) values (1)",
    ):
        db.execute(statement)


@migrations()
def add_follow_ups(db: Database) -> None:
    for statement in (
        "alter table decisions add column follow_up_hour real",
        "alter table results add column follow_up_result text",
        "alter table results add column follow_up_at real",
        "alter table windows add column reminders integer",
        """update windows set reminders =
        (select result != 'already_brushed' from results where window_id = windows.window_id)""",
    ):
        db.execute(statement)


@migrations()
def add_learned_delivery(db: Database) -> None:
    for statement in (
        "alter table results add column probability real",
        "alter table results add column weighing text",
        "alter table windows add column treated integer",
        "create table context_names (place integer primary key, name text not null unique)",
        """create table context (
            id integer primary key check (id = 1), at real not null, features text not null
        )""",
    ):
        db.execute(statement)


@migrations()
def add_offers(db: Database) -> None:
    db.execute(
        """create table offers (
            id integer primary key,
            state text not null,
            at real not null,
            result text not null,
            decision text not null,
            was_alarm integer not null
        )"""
    )
