"""Files, HTTP, D-Bus and threads."""
