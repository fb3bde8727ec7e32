"""One account of a brushing, kept as it came: heard live, stored on the brush, or given to us."""

from datetime import datetime
from typing import NamedTuple, TypeAlias

from edge_agent.routine.brushing import Brushing

NEAR_S = 60  # a typed time is often cut to the minute, and a pause delays a heard start
REACH_S = 600  # observations further apart than this never affect one another


class Edit(NamedTuple):
    """The user's word on a brushing. It rides on its observations, so no later one can undo it."""

    deleted: bool = False
    start: datetime | None = None
    duration_s: float | None = None


class Observation(NamedTuple):
    brushing: Brushing
    earliest: float  # the range of its true start, in Unix seconds
    latest: float
    edit: Edit | None = None
    import_number: int = 0  # of the import that brought it, if one did
    zone_assumed: bool = False

    @classmethod
    def exact(
        cls, brushing: Brushing, import_number: int = 0, zone_assumed: bool = False
    ) -> "Observation":
        start = int(brushing.start.timestamp())
        return cls(brushing, start, start, None, import_number, zone_assumed)

    def spanning(self, *times: float) -> "Observation":
        return self._replace(earliest=min(self.earliest, *times), latest=max(self.latest, *times))

    @property
    def start(self) -> int:
        return int(self.brushing.start.timestamp())

    @property
    def duration_s(self) -> float:
        return self.brushing.duration_s or 0

    @property
    def vagueness(self) -> tuple[bool, bool, float]:
        brushing = self.brushing
        return brushing.time_uncertain, brushing.clock_unchecked, self.latest - self.earliest

    @property
    def key(self) -> tuple[str, str]:
        """The same for each version of one observation."""
        brushing = self.brushing
        if self.import_number or self.zone_assumed:  # the latter's instant may be moved
            time = f"{brushing.start:%F %T}" if self.zone_assumed else self.start
            return brushing.brush or "", f"{self.import_number} {time}"
        return brushing.brush or "", (brushing.stored and brushing.fingerprint) or str(self.start)


Group: TypeAlias = list[Observation]  # the observations of one brushing, the most trusted first
