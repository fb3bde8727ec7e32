"""A participant's windows, as a pure function of the set of their accounts and their enrolment."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from edge_agent.agent.summary import Summary
from edge_agent.collector.accounts import Account, conflict_in, several_kits
from edge_agent.collector.actions import Enrolment
from edge_agent.collector.kits import Kit
from edge_agent.collector.serving import kits_of
from edge_agent.routine.periods import overlap
from edge_agent.routine.windows import Outcome

SETTLED = "settled"


def derive(accounts: Iterable[Account], enrolment: Enrolment) -> list[Summary]:
    """Oldest first. Each is a summary, to which these may have been added:

    `conflict`: a `Conflict`, or "settled". `excluded`: the conflict makes its row unavailable.
    `missing`: why a coordinator marked it so.
    """
    kits = kits_of(accounts, enrolment)
    return [_reading(*it, enrolment) for it in speakers(kits, enrolment).items()]


def speakers(kits: Sequence[Kit], enrolment: Enrolment) -> dict[int, list[Kit]]:
    """The enrolled windows in order, each with the serving kits that gave an account of it."""
    found = defaultdict(list)
    for kit in kits:
        for period in kit.periods:
            for window in filter(overlap(period, enrolment.windows).__contains__, kit.summaries):
                found[window].append(kit)
    return dict(sorted(found.items()))


def _reading(window: int, speaking: Sequence[Kit], enrolment: Enrolment) -> Summary:
    said = [kit.summaries[window] for kit in speaking]
    summary = several_kits(said)
    if conflict := conflict_in(said):
        if window not in enrolment.settled:
            summary = summary | {"conflict": conflict, "excluded": True}
        elif believed := [kit for kit in speaking if enrolment.settled[window] in kit.ids]:
            summary = believed[0].summaries[window] | {"conflict": SETTLED}
        else:
            summary = summary | {"conflict": SETTLED, "excluded": True}
    summary = dict(summary)
    for name in ("format", "retracts"):
        summary.pop(name, None)
    if reason := enrolment.why_missing(window):
        summary["missing"] = reason
        if summary["outcome"] == Outcome.MISSED:
            summary["outcome"] = Outcome.UNOBSERVED
    return summary
