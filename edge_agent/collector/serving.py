"""Which of a participant's kits served them, and when.

A coordinator's swaps set firm limits. Within them the brushings decide, since a kit on a bench
hears none: a kit serves from one of its brushings to the next, unless another took over between.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sized

from edge_agent.collector.accounts import Account
from edge_agent.collector.actions import Enrolment, Swap
from edge_agent.collector.kits import Kit, identify
from edge_agent.routine.periods import ALL_WINDOWS
from edge_agent.routine.windows import first_window

_NEVER = ALL_WINDOWS.stop
_A_DAY = 2  # windows
_TAKES_OVER = 2  # windows with a brushing; one may be a test on the bench


def kits_of(accounts: Iterable[Account], enrolment: Enrolment) -> list[Kit]:
    """In the order in which the participant got them, each with its periods of service."""
    kits = identify(accounts, enrolment)
    service = None if always_served(kits, enrolment) else _Service(kits, enrolment)
    for kit in kits:
        kit.periods = service.periods(kit) if service else [ALL_WINDOWS]
    return kits


def always_served(kits: Sized, enrolment: Enrolment) -> bool:
    """Whether there is one kit with no limits, so that each of its windows stands alone."""
    return len(kits) <= 1 and not (enrolment.swaps or enrolment.reused)


class _Service:
    def __init__(self, kits: list[Kit], enrolment: Enrolment) -> None:
        self._kits, self._reused = kits, enrolment.reused
        self._swaps = sorted(self._stated(enrolment), key=lambda it: (it[0], it[1].order))
        self._brushed: dict[Kit, list[int]] = {}
        for kit in kits:
            self._brushed[kit] = list(self._evidence(kit))

    def periods(self, kit: Kit) -> list[range]:
        spans = [range(first, self._stop(kit, last)) for first, last in self._runs(kit)]
        if kit is self._kits[0] and not self._earliest(kit):  # it needs no brushing to begin
            spans.append(range(self._stop(kit, 0)))
        for day, _, receiving in self._swaps:
            if receiving is kit:  # from the old kit's last brushing on that day
                early = (it for it in self._others(kit) if day <= it < day + _A_DAY)
                first = max(early, default=day - 1) + 1
                spans.append(range(first, self._stop(kit, first - 1, since=day)))
        return _united(self._clipped(kit, span) for span in spans)

    def _stated(self, enrolment: Enrolment) -> list[tuple[int, Swap, Kit | None]]:
        """Each swap's first window, and the kit that it brought in if that has been heard."""
        stated: list[tuple[int, Swap, Kit | None]] = []
        for swap in enrolment.swaps:
            day = first_window(swap.on)
            named = (it for it in self._kits if swap.kit in it.ids or swap.order in it.tokens)
            taken = [kit for *_, kit in stated]
            offline = (  # it never used the token
                kit
                for kit in self._kits
                if not kit.tokens and kit not in taken
                if kit is not self._kits[0] or kit.claim >= day
            )
            kit = next(named, None) or next(offline, None)
            if swap.kit and kit in taken:  # it puts the date right
                del stated[len(taken) - 1 - taken[::-1].index(kit)]
            stated.append((day, swap, kit))
        return stated

    def _earliest(self, kit: Kit) -> int:
        """What a first kit logged before its token counts: it may have begun with no network."""
        reused = max(self._reused.get(it, 0) for it in kit.ids)
        brought_in = next((day for day, _, it in self._swaps if it is kit), None)
        if kit is self._kits[0]:
            is_replacement = self._swaps and self._swaps[0][2] is kit
            return max(reused, self._swaps[0][0] if is_replacement else 0)
        return max(reused, kit.claim if brought_in is None else brought_in)

    def _allowed(self, kit: Kit) -> Iterator[range]:
        """A swap ends the service of the kits before it, with the day on which it was made."""
        first: int | None = self._earliest(kit)
        for day, swap, receiving in self._swaps:
            is_later = receiving and self._kits.index(kit) > self._kits.index(receiving)
            if receiving is kit:
                first = day if first is None else first
            elif max(kit.tokens, default=0) > swap.order:
                continue
            elif first is not None and not (is_later and kit.claim >= day):
                yield range(first, day + _A_DAY)
                first = None
        if first is not None:
            yield range(first, _NEVER)

    def _clipped(self, kit: Kit, span: range) -> range:
        allowed = next((it for it in self._allowed(kit) if span.start in it), range(0))
        return range(span.start, min(span.stop, allowed.stop))

    def _evidence(self, kit: Kit) -> Iterator[int]:
        """The windows in which it logged a brushing, other than by importing an earlier kit's."""
        allowed, earlier = list(self._allowed(kit)), set().union(*self._brushed.values())
        for window, summary in kit.summaries.items():
            sources = {it.get("source") for it in summary.get("brushings", [])}
            is_copy = sources == {"added"} and window in earlier
            if sources and not is_copy and any(window in span for span in allowed):
                yield window

    def _others(self, kit: Kit) -> list[int]:
        return sorted(
            {it for other, own in self._brushed.items() if other is not kit for it in own}
        )

    def _runs(self, kit: Kit) -> list[tuple[int, int]]:
        """The first and last brushings of each spell in which no other kit took over."""
        others, allowed = self._others(kit), list(self._allowed(kit))
        runs: list[tuple[int, int]] = []
        for window in self._brushed[kit]:
            last = runs[-1][1] if runs else None
            if (
                last is not None
                and bisect_right(others, window - 1) - bisect_right(others, last) < _TAKES_OVER
                and any(last in span and window in span for span in allowed)
            ):
                runs[-1] = runs[-1][0], window
            else:
                runs.append((window, window))
        return runs

    def _stop(self, kit: Kit, last: int, since: int = 0) -> int:
        """After its brushing in `last`, a kit serves until another may have taken its place."""
        stops = [it for it in self._others(kit) if it > last][:1]
        stops += [
            day
            for day, _, receiving in self._swaps
            if receiving is not kit and day > since and last < day + _A_DAY
        ]
        for later in self._kits[self._kits.index(kit) + 1 :]:
            own, earliest = self._brushed[later], self._earliest(later)
            if own[0] > last if own else earliest > last:
                stops.append(earliest)
        return max(min(stops, default=_NEVER), last + 1)


def _united(spans: Iterable[range]) -> list[range]:
    united: list[range] = []
    for span in sorted(filter(None, spans), key=lambda it: it.start):
        if united and span.start <= united[-1].stop:
            united[-1] = range(united[-1].start, max(span.stop, united[-1].stop))
        else:
            united.append(span)
    return united
