"""Findings for what a replay of several cores showed: a race in global memory, or a hang."""

from __future__ import annotations

from collections.abc import Sequence

from ascendlint.checks.outcome import related_places
from ascendlint.checks.sync import races
from ascendlint.checks.sync.wording import shown_fault, witness
from ascendlint.events import program as p
from ascendlint.machine.channels import BACKLOG
from ascendlint.machine.run import Fault, Race, Run
from ascendlint.messages import msg
from ascendlint.positions import Site
from ascendlint.triage import Candidate, Caveat


def race_candidate(race: Race, run: Run) -> Candidate:
    first, second = race.accesses
    site = second.statement.site
    name = races.operand(run.survey_at(race.second), second, first)
    both = first.is_write and second.is_write
    if both:
        message = msg("two cores write the same bytes of `{0}`, in no order", name)
    else:
        message = msg("one core reads bytes of `{0}` that another writes, in no order", name)
    if any(about.of_kind(p.CrossFlag) for about in run.surveys) and not both:
        writer, reader = (first, second) if first.is_write else (second, first)
        help = msg(
            "set a cross-core flag on {0} after the write and wait for it on {1} before the read; "
            "before the next write, do the reverse",
            writer.pipe,
            reader.pipe,
        )
    else:
        help = "give each core its own range, or put SyncAll between the two"
    is_weak = races.rests_on_computed(*first.guards, *second.guards)
    other, label = (
        msg("{0}: {1}", str(moment.core), races.touch_label(touch, moment))
        for touch, moment in ((race.first_touch, race.first), (race.second_touch, race.second))
    )
    related = related_places(site, (first.statement.site, other))
    candidate = Candidate("core/race", message, site.position, label, related, witness(run), help)
    return candidate.with_caveat(Caveat.NEEDS_DATA, is_weak)


def fault_candidate(fault: Fault, run: Run, more: Sequence[tuple[Site, str]] = ()) -> Candidate:
    core, id = str(fault.at.core), fault.key[-1]
    if fault.rule == "core/divergent-barrier":
        message = "some cores skip this SyncAll, and the others wait for ever"
        label, other = msg("{0} waits here", core), "{0} waits here"
        help = "let every core call SyncAll equally often, idle ones too"
    elif fault.rule == "core/deadlock":
        message = msg("a wait for cross-core flag {0} never ends", id)
        label, other = msg("{0} waits here, after {1} sets", core, fault.sets), "{0} waits here"
        help = "set the flag once for each wait; in mode 2 both vector cores must set it"
    elif fault.rule == "core/backlog":
        message = msg(
            "cross-core flag {0} can be set more than {1} times ahead of its waits", id, BACKLOG
        )
        label, other = msg("{0} sets it here", core), "{0} may not have got this far"
        help = msg("wait for a flag in the other direction at least every {0} sets", BACKLOG)
    else:
        message = msg("cross-core flag {0} is still set when the kernel returns", id)
        label, other = msg("{0} sets it here", core), "{0} waits for it here for the last time"
        help = "wait for it once more before the kernel returns, or skip the last set"
    other = msg(other, str(fault.other.core)) if fault.other else ""
    return shown_fault(fault, run, (message, label, other, help), *more)
