"""Whether each window's first reminder was silent, on each notifier that was given it."""

from edge_agent.store.tables import Tables


class Sendings(Tables):
    def add(self, window: int, notifier: str, silent: bool) -> None:
        self._run("insert or replace into sendings values (?, ?, ?)", [window, notifier, silent])

    def was_silent(self, window: int, otherwise_on: str) -> bool | None:
        """On the first notifier to deliver it or, if none has, on that one. None if not logged."""
        silent = self._value(
            """select max(silent) from sendings where window_id = ?1 and channel = coalesce((
                select channel from deliveries where window_id = ?1 and status = 'delivered'
                and not follow_up order by at, rowid limit 1
            ), ?2)""",
            [window, otherwise_on],
        )
        return None if silent is None else bool(silent)
