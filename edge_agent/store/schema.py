"""The schema. A released step is never edited or renamed: add another. Times are Unix seconds."""

from sqlite_utils import Database, Migrations

migrations = Migrations("edge_agent")

_ONE_ROW = "id integer primary key check (id = 1)"
_SPAN = "(stop real primary key, start real not null) without rowid"
_BRUSHING = """start integer not null, brush text not null, utc_offset_s integer not null,
    duration_s numeric, mode text, raw_mode integer, high_pressure_s numeric, observed_s integer,
    end_seen integer, last_heard real, score integer, stored integer not null default 0,
    time_uncertain integer not null default 0, corrected integer not null default 0,
    fingerprint text"""

_FIRST = f"""
create table device ({_ONE_ROW}, seed text not null);
create table clock ({_ONE_ROW}, stretch text not null);
create table brushes (
    address text primary key, brand text not null default 'oral-b',
    state text not null default '{{}}'
) without rowid;
create table reports (  -- observations
    key text not null, earliest real not null, latest real not null,
    rank real not null,  -- of two versions of one, the higher is kept
    edit text,
    clock text,  -- 'open' or 'orphan' if it was dated by a clock that was not confirmed
    {_BRUSHING}, unique (brush, key)
);
create index reports_by_time on reports (latest);
create index radio_reports_by_time on reports (latest, earliest) where brush != '';
create table brushings (
    found_at integer not null,  -- its start before any correction
    window_id integer not null, hour real not null, {_BRUSHING}
);
create index brushings_by_window on brushings (window_id, hour);
create index brushings_by_start on brushings (start);
create index brushings_as_found on brushings (found_at);
create table listening {_SPAN};
create table recalled {_SPAN};
create table lost {_SPAN};
create table app_opens (window_id integer, at real, primary key (window_id, at));
create table context_names (place integer primary key, name text not null unique);
create table context ({_ONE_ROW}, at real not null, features text not null);
create table decisions (
    window_id integer primary key, decided_at real not null, hour real not null,
    probability real not null, draw real not null, reason text not null,
    model_version text not null, inputs text not null, follow_up_hour real
);
create table results (
    window_id integer primary key references decisions, result text not null, at real not null,
    hour real not null, follow_up_result text, follow_up_at real, probability real, weighing text
);
create index results_by_time on results (at);
create table set_aside (sent_at real, decision text);
create table offers (  -- alarms
    id integer primary key, state text not null, at real not null, result text not null,
    decision text not null, was_alarm integer not null
);
create table deliveries (
    window_id integer not null, channel text not null, status text not null, at real not null,
    detail text  -- why it failed, or what the notifier needs to withdraw it
);
create index deliveries_by_window on deliveries (window_id);
create table windows (
    window_id integer primary key, outcome text not null, first_hour real, reminder_hour real,
    withheld integer not null, app_opened integer not null, revision integer not null,
    empty integer not null default 0, reminders integer, treated integer
);
create index windows_by_revision on windows (revision);
create table checkpoint (
    {_ONE_ROW}, settings text not null, revision integer not null, next_window integer not null,
    memory blob not null
);
create table unsummarised (window_id integer primary key);
create table outbox (
    window_id integer primary key, revision integer not null, summary text not null,
    sent_to text,  -- a hash of the upstream that has answered for this revision
    refusal text
);
create table upstream ({_ONE_ROW}, reached_at real, problem text);
insert into upstream (id) values (1)"""

# A row is the follow-up's if it is later, and its notifier had already tried the first reminder.
# `results.hour` had been moved to the first delivery. A revision of 0 asks for a refresh.
_BY_REMINDER = """
alter table deliveries add column follow_up integer not null default 0;
update deliveries as own set follow_up = 1 where channel != 'app' and exists (
    select 1 from results join deliveries as first using (window_id)
    where window_id = own.window_id and first.channel = own.channel and first.status != 'waiting'
    and first.at < follow_up_at and follow_up_at <= own.at
    and follow_up_result in ('sent', 'failed')
);
update results set hour = hour - coalesce((
    select (min(at) - results.at) / 3600 from deliveries
    where window_id = results.window_id and status = 'delivered'
), 0);
update results set result = 'failed' where result = 'sent' and (
    select min(status in ('failed', 'dropped')) from deliveries where rowid in (
        select max(rowid) from deliveries
        where window_id = results.window_id and not follow_up group by channel
    )
);
update windows set revision = 0 where window_id in (select window_id from deliveries)"""

# `calendar` starts as what the rows were worked out by. See `agent/windows.py`.
_REAL_DAYS = """
alter table windows add column last_hour real;
alter table windows add column follow_up_hour real;
alter table windows add column absence text;
alter table device add column zone text;
alter table device add column calendar text not null default '[[], [0], true]';
create table absences (window_id integer primary key, absence text not null);
insert into absences select window_id, 'paused' from results where result = 'paused'"""

_IMPORTS = f"""
create table imports (number integer primary key autoincrement, name text not null);
alter table reports add column import_number integer not null default 0;
alter table reports add column zone_assumed integer not null default 0;
alter table reports add column clock_unchecked integer not null default 0;
alter table brushings add column clock_unchecked integer not null default 0;
create index edited_reports on reports (latest) where edit is not null;
create index reports_with_no_offset on reports (latest) where zone_assumed;
create table unchecked {_SPAN};
alter table device add column must_regroup integer not null default 0;
update device set must_regroup = 1"""

_STUDY = """
create table memberships (
    first integer primary key, in_trial integer not null, participant text, token text,
    inferred integer not null, synced_in integer
);
create table sendings (
    window_id integer, channel text, silent integer not null, primary key (window_id, channel)
) without rowid;
alter table upstream add column terms text not null default '{}';
alter table upstream add column condition text;
alter table outbox add column filed integer not null default 0"""


@migrations(name="add_offers")
def create_log(db: Database) -> None:
    _run(db, _FIRST)


@migrations()
def key_deliveries_by_reminder(db: Database) -> None:
    _run(db, _BY_REMINDER)


@migrations()
def add_real_days(db: Database) -> None:
    _run(db, _REAL_DAYS)


@migrations()
def add_imports_and_unchecked_times(db: Database) -> None:
    _run(db, _IMPORTS)


@migrations()
def add_memberships(db: Database) -> None:
    _run(db, _STUDY)


def _run(db: Database, script: str) -> None:
    """`executescript` would commit, and a step must be all or nothing."""
    for statement in script.split(";"):
        db.execute(statement)
