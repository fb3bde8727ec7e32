"""The receiver's tables. Times are Unix seconds.

`accounts` and `actions` are the record: rows are added, and only erasure takes any away.
`windows` and most of `participants` are worked out from those two.
"""

import sqlalchemy as sql

VERSION = 2
metadata = sql.MetaData()
about = sql.Table("edge_agent", metadata, sql.Column("version", sql.Integer, primary_key=True))
tokens = sql.Table(
    "tokens",
    metadata,
    sql.Column("hash", sql.Text, primary_key=True),
    sql.Column("name", sql.Text, nullable=False, index=True),  # empty once its holder is erased
    sql.Column("role", sql.Text, nullable=False),
    sql.Column("revoked", sql.Boolean, nullable=False, default=False),
    sql.Column("log", sql.Text),  # the first to use it, and then the only one
    sql.Column("minute", sql.BigInteger, nullable=False, default=0),
    sql.Column("calls", sql.Integer, nullable=False, default=0),
)
sessions = sql.Table(
    "sessions",
    metadata,
    sql.Column("hash", sql.Text, primary_key=True),
    sql.Column("token", sql.Text, nullable=False),  # the hash of the researcher's that began it
    sql.Column("ends_at", sql.BigInteger, nullable=False),
)
digests = sql.Table(  # the last day on which each recipient got the daily digest
    "digests",
    metadata,
    sql.Column("recipient", sql.BigInteger, primary_key=True, autoincrement=False),
    sql.Column("day", sql.Text, nullable=False),
)
accounts = sql.Table(
    "accounts",
    metadata,
    sql.Column("participant", sql.Text, primary_key=True),
    sql.Column("window_id", sql.Integer, primary_key=True),
    sql.Column("kit", sql.Text, primary_key=True),
    sql.Column("revision", sql.BigInteger, primary_key=True),
    sql.Column("digest", sql.BigInteger, primary_key=True, index=True),  # of its log and summary
    sql.Column("first_token", sql.Text),  # these two are as in an upload's `kit`
    sql.Column("since", sql.Integer),
    sql.Column("received_at", sql.BigInteger, nullable=False),
    sql.Column("summary", sql.Text, nullable=False),
)
actions = sql.Table(
    "actions",
    metadata,
    sql.Column("id", sql.Integer, primary_key=True),
    sql.Column("at", sql.BigInteger, nullable=False),
    sql.Column("done_by", sql.Text, nullable=False),
    sql.Column("participant", sql.Text, index=True),
    sql.Column("kind", sql.Text, nullable=False),
    sql.Column("details", sql.Text, nullable=False),
    sqlite_autoincrement=True,
)
# Digests of erased people's names and accounts, by which to refuse an old file.
erased = sql.Table(
    "erased", metadata, sql.Column("digest", sql.BigInteger, primary_key=True, autoincrement=False)
)
windows = sql.Table(
    "windows",
    metadata,
    sql.Column("participant", sql.Text, primary_key=True),
    sql.Column("window_id", sql.Integer, primary_key=True),
    sql.Column("facts", sql.Integer, nullable=False),
    sql.Column("trial", sql.Text, nullable=False),  # its text in each table
    sql.Column("events", sql.Text, nullable=False),
    sqlite_with_rowid=False,
)
participants = sql.Table(  # `standing.Standing` explains the columns
    "participants",
    metadata,
    sql.Column("participant", sql.Text, primary_key=True),
    sql.Column("consent", sql.Text),
    sql.Column("start", sql.Text),
    sql.Column("end", sql.Text),
    sql.Column("withdrawn", sql.Text),
    sql.Column("revoked", sql.Boolean, nullable=False),
    sql.Column("token_at", sql.BigInteger),
    sql.Column("heard_at", sql.BigInteger),
    sql.Column("health", sql.Text),
    sql.Column("kits", sql.Text, nullable=False),
    sql.Column("first_window", sql.Integer),
    sql.Column("outcomes", sql.Text, nullable=False),
    sql.Column("reminders", sql.Text, nullable=False),
    sql.Column("uses", sql.Text, nullable=False),
)
