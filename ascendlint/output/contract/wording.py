"""What every format of a contract says in the same words."""

from __future__ import annotations

from collections.abc import Sequence

from ascendlint.analysis.preconditions.simplifying import with_named_rounding
from ascendlint.checks.constraints.wording import clause_text
from ascendlint.contract import Condition, Contract
from ascendlint.events.spelling import spell

_READABLE = 80
LONGEST = 4_000  # Nodes of a condition that is given whole.


def condition_text(condition: Condition, whole: bool = False) -> str:
    limit = LONGEST if whole else _READABLE
    return clause_text(condition.clause, lambda x: spell(with_named_rounding(x), limit=limit))


def merged(contracts: Sequence[Contract]) -> list[list[Contract]]:
    """The variants of each kernel that have the same conditions, together."""
    groups: dict[object, list[Contract]] = {}
    for contract in contracts:
        said = frozenset(condition_text(x, whole=True) for x in contract.conditions)
        groups.setdefault((contract.kernel, contract.position, said), []).append(contract)
    return list(groups.values())


def caveat(same: Sequence[Contract]) -> str:
    counts = {
        "error": max(x.errors for x in same),
        "undecided check": max(x.undecided for x in same),
        "gap": max(x.gaps for x in same),
    }
    parts = [f"{count} {what}{'s' * (count > 1)}" for what, count in counts.items() if count]
    return f"not covered: {', '.join(parts)}" if parts else ""
