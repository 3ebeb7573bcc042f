"""Findings for what a replay of several cores showed: a race in global memory, or a hang."""

from __future__ import annotations

from collections.abc import Sequence

from ascendlint.checks.outcome import related_places
from ascendlint.checks.sync import races
from ascendlint.checks.sync.wording import when, witness
from ascendlint.events import program as p
from ascendlint.machine.channels import BACKLOG
from ascendlint.machine.run import Fault, Race, Run
from ascendlint.positions import Site
from ascendlint.triage import Candidate, Caveat


def race_candidate(race: Race, run: Run) -> Candidate:
    first, second = race.accesses
    site = second.statement.site
    name = races.operand(run.survey_at(race.second), second, first)
    both = first.is_write and second.is_write
    if both:
        message = f"two cores write the same bytes of `{name}`, in no order"
    else:
        message = f"one core reads bytes of `{name}` that another writes, in no order"
    if any(about.of_kind(p.CrossFlag) for about in run.surveys) and not both:
        writer, reader = (first, second) if first.is_write else (second, first)
        help = (
            f"set a cross-core flag on {writer.pipe} after the write and wait for it on "
            f"{reader.pipe} before the read; before the next write, do the reverse"
        )
    else:
        help = "give each core its own range, or put SyncAll between the two"
    is_weak = races.rests_on_computed(*first.guards, *second.guards)
    other = f"{race.first.core}: {races.touch_label(race.first_touch, race.first)}"
    return Candidate(
        "core/race",
        message,
        site.position,
        f"{race.second.core}: {races.touch_label(race.second_touch, race.second)}",
        related_places(site, (first.statement.site, other)),
        witness(run),
        help,
    ).with_caveat(Caveat.NEEDS_DATA, is_weak)


def fault_candidate(fault: Fault, run: Run, more: Sequence[tuple[Site, str]] = ()) -> Candidate:
    site, core = fault.at.statement.site, str(fault.at.core)
    id = fault.key[-1]
    other = ""
    if fault.rule == "core/divergent-barrier":
        message = "some cores skip this SyncAll, and the others wait for ever"
        label, other = f"{core} waits here", "{} waits here"
        help = "let every core call SyncAll equally often, idle ones too"
    elif fault.rule == "core/deadlock":
        message = f"a wait for cross-core flag {id} never ends"
        label, other = f"{core} waits here, after {fault.sets} sets", "{} waits here"
        help = "set the flag once for each wait; in mode 2 both vector cores must set it"
    elif fault.rule == "core/backlog":
        message = f"cross-core flag {id} can be set more than {BACKLOG} times ahead of its waits"
        label, other = f"{core} sets it here", "{} may not have got this far"
        help = f"wait for a flag in the other direction at least every {BACKLOG} sets"
    else:
        message = f"cross-core flag {id} is still set when the kernel returns"
        label, other = f"{core} sets it here", "{} waits for it here for the last time"
        help = "wait for it once more before the kernel returns, or skip the last set"
    others = []
    if fault.other is not None:
        others.append(
            (fault.other.statement.site, when(other.format(fault.other.core), fault.other))
        )
    others += more
    related = related_places(site, *others)
    return Candidate(
        fault.rule,
        message,
        site.position,
        when(label, fault.at),
        related,
        witness(run),
        help,
    )
