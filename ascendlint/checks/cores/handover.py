"""Proves that a cross-core flag orders an access of a cube core and one of its vector cores.

The later access stands behind a wait. If every set that the wait can hear comes after the earlier
access has run for the last time, and on its pipe, then whichever set the wait takes, that access is
complete. Nothing is counted, so this does not cover a flag for each trip of a shared loop.
"""

from __future__ import annotations

from ascendlint.analysis.scopes import survey
from ascendlint.events import program as p
from ascendlint.events import terms as t
from ascendlint.events.memo import memoised
from ascendlint.machine import channels
from ascendlint.machine.channels import IDS
from ascendlint.machine.survey import Access, Survey


@memoised
def is_handed_over(
    kernel: p.Kernel, sender: Survey, first: Access, hearer: Survey, second: Access
) -> bool:
    """Whether `first` is complete, on each core of a block that makes it, when `second` starts."""
    if sender is hearer or first.pipe == "S":  # A scalar store may still be in the cache.
        return False
    scopes = survey(kernel).scopes
    before = {id(scope) for scope in scopes[second.statement].outwards()}
    waits = (
        s
        for s in _calls(hearer, "wait")
        if s.pipe in ("S", second.pipe)
        and id(scopes[s]) in before
        and hearer.order[s] < hearer.order[second.statement]
    )
    last = sender.end[first.loops[0] if first.loops else first.statement]

    def hears_only_later_sets(wait: p.CrossFlag) -> bool:
        own = [s for s in _calls(hearer, "set") if s.mode in (0, 1) and _may_feed(s, wait)]
        sets = [s for s in _calls(sender, "set") if s.mode > 1 and _may_feed(s, wait)]
        # In mode 4 a cube core hears one vector core, and learns nothing of the other.
        is_from_all = wait.mode != 4 or sender.program.core == "aic"
        are_later = all(s.pipe == first.pipe and sender.order[s] > last for s in sets)
        return bool(sets) and not own and is_from_all and are_later

    return channels.has_pipe(kernel, sender.program.core, first.pipe) and any(
        channels.has_pipe(kernel, hearer.program.core, s.pipe) and hears_only_later_sets(s)
        for s in waits
    )


def _calls(about: Survey, action: str) -> list[p.CrossFlag]:
    return [s for s in about.of_kind(p.CrossFlag) if s.action == action]


def _may_feed(call: p.CrossFlag, wait: p.CrossFlag) -> bool:
    is_same_id = t.eq(t.mod(call.id, IDS), t.mod(wait.id, IDS))
    return (call.mode == 4) == (wait.mode == 4) and is_same_id != 0
