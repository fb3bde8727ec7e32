"""Which of a participant's kits served them, and when.

A coordinator's swaps set firm limits. Within them the brushings decide, since a kit on a bench
hears none: a kit serves from one of its brushings to the next, unless another took over between.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime

from edge_agent.agent.summary import Summary
from edge_agent.collector.accounts import Account, one_kit
from edge_agent.collector.actions import Enrolment, Swap
from edge_agent.routine.periods import ALL_WINDOWS
from edge_agent.routine.windows import first_window, locate

_NEVER = ALL_WINDOWS.stop
_TAKES_OVER = 2  # windows with a brushing; one may be a test on the bench


@dataclass(eq=False)
class Kit:
    ids: list[str]  # one for each token that it has had
    summaries: dict[int, Summary]  # its last word on each window
    tokens: list[int]  # the order in which those were issued
    claim: int  # the first window in which it may have come to this person
    periods: list[range] = field(default_factory=list)

    @property
    def log(self) -> str:
        return log_of(self.ids[0])

    def serves(self, window: int) -> bool:
        return any(window in period for period in self.periods)


def kits_of(accounts: Iterable[Account], enrolment: Enrolment) -> list[Kit]:
    """In the order in which the participant got them."""
    kits = [_kit(own, enrolment) for own in _by_kit(accounts)]
    if all(kit.tokens for kit in kits):
        kits.sort(key=lambda kit: (min(kit.tokens), kit.ids))
    else:
        kits.sort(key=lambda kit: (kit.claim, kit.tokens, kit.ids))
    if kits:
        _Service(kits, enrolment).assign()
    return kits


def log_of(kit: str) -> str:
    return kit.partition(".")[0]


def token_of(kit: str) -> str:
    return kit.partition(".")[2]


def _by_kit(accounts: Iterable[Account]) -> list[list[Account]]:
    """One log under two tokens is two clones, unless it shows itself to be one kit.

    It does so by naming the same first token, or by repeating a brushing with its decision.
    """
    own, signs = defaultdict(list), defaultdict(set)
    for it in accounts:
        own[it.kit].append(it)
        if it.first_token:
            signs[it.kit].add(f"{log_of(it.kit)}.{it.first_token}")
        if "brushings" in it.summary and "decision" in it.summary:
            signs[it.kit].add(str(it.digest))
    groups: list[tuple[set[str], list[Account]]] = []
    for kit, listed in own.items():
        shown = signs[kit] | {kit}
        for same in [group for group in groups if group[0] & shown]:
            groups.remove(same)
            shown, listed = shown | same[0], listed + same[1]
        groups.append((shown, listed))
    return [listed for _, listed in groups]


def _kit(accounts: list[Account], enrolment: Enrolment) -> Kit:
    by_window = defaultdict(list)
    for account in accounts:
        by_window[account.window].append(account)
    summaries = {window: one_kit(by_window[window]) for window in sorted(by_window)}
    ids = sorted({it.kit for it in accounts})
    tags = {*map(token_of, ids), *(it.first_token for it in accounts)}
    tokens = [token for tag, token in enrolment.tokens.items() if tag in tags]
    brushed = [it for it in summaries.values() if "brushings" in it]
    if stated := [it.since for it in accounts if it.since is not None]:
        claim = min(stated)
    elif tokens and (issued_at := tokens[0].issued_at):
        start = brushed and datetime.fromisoformat(brushed[-1]["brushings"][0]["start"])
        claim = locate(datetime.fromtimestamp(issued_at, start.tzinfo if start else UTC))[0]
    else:
        claim = next((it["window"] for it in brushed if "decision" in it), _NEVER)
    if not tokens and not any(it["window"] >= claim for it in brushed):  # named only to export it
        claim = next((it["window"] for it in brushed if "decision" in it), claim)
    return Kit(ids, summaries, [token.order for token in tokens], claim)


class _Service:
    def __init__(self, kits: list[Kit], enrolment: Enrolment) -> None:
        self._kits, self._reused = kits, enrolment.reused
        self._swaps = sorted(self._stated(enrolment), key=lambda it: (it[0], it[1].order))
        self._brushed: dict[Kit, list[int]] = {}
        for kit in kits:
            self._brushed[kit] = list(self._evidence(kit))

    def assign(self) -> None:
        for kit in self._kits:
            spans = [range(first, self._stop(kit, last)) for first, last in self._runs(kit)]
            if kit is self._kits[0] and not self._earliest(kit):
                spans.append(range(self._stop(kit, 0)))
            for day, _, receiving in self._swaps:
                if receiving is kit:  # from the old kit's last brushing on that day
                    early = (it for it in self._others(kit) if day <= it < day + 2)
                    first = max(early, default=day - 1) + 1
                    spans.append(range(first, self._stop(kit, first - 1, since=day)))
            kit.periods = _united(self._clipped(kit, span) for span in spans)

    def _stated(self, enrolment: Enrolment) -> list[tuple[int, Swap, Kit | None]]:
        """Each swap's first window, and the kit that it brought in if that has been heard."""
        stated: list[tuple[int, Swap, Kit | None]] = []
        for swap in enrolment.swaps:
            day = first_window(swap.on)
            named = (
                kit
                for kit in self._kits
                if swap.kit in kit.ids
                or swap.order in kit.tokens  # its token is in the same action
            )
            taken = [kit for *_, kit in stated]
            offline = (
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
                yield range(first, day + 2)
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
            if receiving is not kit and day > since and day + 1 >= last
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
