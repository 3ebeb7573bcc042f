"""The order in which obligations are shown: by topic, as in a contract."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final

from ascendlint.findings import ORDERING_FAMILIES, Obligation

TOPICS: Final = (
    "capacity", "dropped tails", "alignment", "buffer bounds", "parameter limits",
    "synchronisation", "assumptions", "global extents", "overflow", "signs", "data",
)  # fmt: skip
_TOPIC_OF: Final = {
    "mem/capacity": "capacity",
    "copy/partial-block": "dropped tails",
    "mem/alignment": "alignment",
    "mem/bounds": "buffer bounds",
    "mem/overlap": "buffer bounds",
    "mem/global-extent": "global extents",
    "mem/offset-overflow": "overflow",
    "mem/wraparound": "overflow",
    **dict.fromkeys(ORDERING_FAMILIES, "synchronisation"),
}


def topic_of(rule: str) -> str:
    return _TOPIC_OF.get(rule) or _TOPIC_OF.get(rule.partition("/")[0], "parameter limits")


def ranked(obligations: Iterable[Obligation]) -> list[Obligation]:
    """By topic, and within one by place."""
    return sorted(obligations, key=lambda x: (TOPICS.index(topic_of(x.rule)), x.position[:3]))
