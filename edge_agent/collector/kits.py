"""Sorts a participant's accounts into the kits that gave them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from edge_agent.agent.summary import Summary
from edge_agent.collector.accounts import Account, one_kit
from edge_agent.collector.actions import Enrolment
from edge_agent.routine.periods import ALL_WINDOWS
from edge_agent.routine.windows import locate


@dataclass(eq=False)
class Kit:
    ids: list[str]  # one for each token that it has had
    summaries: dict[int, Summary]  # its last word on each window
    tokens: list[int]  # the ids of the actions that issued those
    claim: int  # the first window in which it may have come to this person
    periods: list[range] = field(default_factory=list)

    @property
    def log(self) -> str:
        return log_of(self.ids[0])

    def serves(self, window: int) -> bool:
        return any(window in period for period in self.periods)


def identify(accounts: Iterable[Account], enrolment: Enrolment) -> list[Kit]:
    """In the order in which the participant got them."""
    kits = [_kit(own, enrolment) for own in _by_kit(accounts)]
    if all(kit.tokens for kit in kits):
        kits.sort(key=lambda kit: (min(kit.tokens), kit.ids))
    else:
        kits.sort(key=lambda kit: (kit.claim, kit.tokens, kit.ids))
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
        claim = next((it["window"] for it in brushed if "decision" in it), ALL_WINDOWS.stop)
    if not tokens and not any(it["window"] >= claim for it in brushed):  # named only to export it
        claim = next((it["window"] for it in brushed if "decision" in it), claim)
    return Kit(ids, summaries, [token.order for token in tokens], claim)
