import itertools
from contextlib import closing

import pytest

from edge_agent.collector import reading
from edge_agent.collector.archive import Archive
from tests.rig.servers import receiver
from tests.rig.study import StudyKit, rows_of

_NUMBERS = itertools.count(1)


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    database = str(tmp_path_factory.mktemp("study") / "receiver.db")
    with receiver(database) as process:
        process.database = database
        yield process


class Study:
    """One new participant of a running receiver, which all these tests share."""

    def __init__(self, server, archive, cli, folder):
        self.server, self.archive, self.name = server, archive, f"P{next(_NUMBERS)}"
        self._cli, self._folder = cli, folder

    def collect(self, *words):
        return self._cli("collect", "--database", self.server.database, *words).strip()

    def refused(self, *words):
        return self._cli.refused("collect", "--database", self.server.database, *words)

    def token(self, name=None):
        return self.collect("token", name or self.name)

    def kit(self, **settings):
        return StudyKit(self._folder / f"kit{next(_NUMBERS)}", self.server.url, **settings)

    def rows(self, name=None, kind="trial"):
        rows = rows_of(reading.export(self.archive, kind))
        return [row for row in rows if row["participant"] == (name or self.name)]

    def held(self, name=None):
        return reading.participant(self.archive, name or self.name)


@pytest.fixture
def study(server, cli, tmp_path):
    with closing(Archive(server.database)) as archive:
        yield Study(server, archive, cli, tmp_path)
