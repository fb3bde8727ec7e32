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
