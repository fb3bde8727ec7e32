"""A participant's windows, as a pure function of the set of their accounts and their enrolment."""

from collections.abc import Iterable, Sequence

from edge_agent.agent.summary import Summary
from edge_agent.collector.accounts import Account, conflict_in, several_kits
from edge_agent.collector.actions import Enrolment
from edge_agent.collector.kits import Kit, kits_of
from edge_agent.routine.windows import Outcome

SETTLED = "settled"


def derive(accounts: Iterable[Account], enrolment: Enrolment) -> list[Summary]:
    """Oldest first. Each is a summary, to which these may have been added:

    `conflict`: a `Conflict`, or "settled". `excluded`: the conflict makes its row unavailable.
    `missing`: why a coordinator marked it so.
    """
    kits, enrolled = kits_of(accounts, enrolment), enrolment.windows
    windows = {it for kit in kits for it in kit.summaries if it in enrolled and kit.serves(it)}
    return [_reading(window, kits, enrolment) for window in sorted(windows)]


def serving(window: int, kits: Sequence[Kit]) -> list[Kit]:
    return [kit for kit in kits if window in kit.summaries and kit.serves(window)]


def _reading(window: int, kits: Sequence[Kit], enrolment: Enrolment) -> Summary:
    speaking = serving(window, kits)
    summary = several_kits([kit.summaries[window] for kit in speaking])
    if conflict := conflict_in([kit.summaries[window] for kit in speaking]):
        if window not in enrolment.settled:
            summary = summary | {"conflict": conflict, "excluded": True}
        elif believed := [kit for kit in speaking if enrolment.settled[window] in kit.ids]:
            summary = believed[0].summaries[window] | {"conflict": SETTLED}
        else:
            summary = summary | {"conflict": SETTLED, "excluded": True}
    if reason := enrolment.why_missing(window):
        summary = summary | {"missing": reason}
        if summary["outcome"] == Outcome.MISSED:
            summary["outcome"] = Outcome.UNOBSERVED
    return {name: it for name, it in summary.items() if name not in ("format", "retracts")}
