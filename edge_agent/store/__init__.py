"""The log, in SQLite."""
