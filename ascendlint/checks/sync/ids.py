"""What is wrong with a flag call wherever it runs: its event, or where its id comes from."""

from __future__ import annotations

from collections.abc import Container, Iterator

from ascendlint.checks.outcome import related_places
from ascendlint.events import program as p
from ascendlint.events.nodes import Kind
from ascendlint.events.rewrite import variables
from ascendlint.machine.survey import Survey, choices
from ascendlint.positions import Site
from ascendlint.triage import (
    Candidate,
)


def _candidate(
    rule: str, site: Site, message: str, help: str, *others: tuple[Site, str]
) -> Candidate:
    related = related_places(site, *others)
    return Candidate(rule, message, site.position, related=related, help=help)


def _from_other_pools(
    about: Survey, s: p.SetFlag | p.WaitFlag | p.IdOp
) -> Iterator[tuple[p.IdOp, str]]:
    """The allocations for other events that its id comes from, each with its event."""
    for variable in variables(s.id):
        source = about.defined.get(variable) if variable.kind is Kind.RESULT else None
        if not isinstance(source, p.IdOp) or source.action != "alloc" or not source.source:
            continue
        if (source.source, source.destination) != (s.source, s.destination):
            yield source, f"{source.source}_{source.destination}"


def check_ids(
    kernel: p.Kernel, about: Survey, reached: Container[p.Statement]
) -> Iterator[Candidate]:
    core = kernel.target.cores.get(about.program.core)
    reserved = kernel.target.facts.get("flags", {}).get("reserved", ())
    said: set[object] = set()
    for s in about.of_kind(p.SetFlag, p.WaitFlag):
        if s not in reached:
            continue
        event = f"{s.source}_{s.destination}"
        if core and (s.source, s.destination) not in core.events and event not in said:
            said.add(event)
            kind = {"aiv": "a vector core", "aic": "a cube core"}.get(core.name, "this chip")
            help = "order the two pipes through a third, or with PipeBarrier<PIPE_ALL>()"
            yield _candidate("flag/missing-event", s.site, f"{kind} has no {event} event", help)
        if isinstance(s.id, int) and s.id in reserved and s.id not in said:
            said.add(s.id)
            help = f"use an id from 0 to {min(reserved) - 1}"
            yield _candidate("flag/reserved-id", s.site, f"event id {s.id} is reserved", help)
        for source, pool in _from_other_pools(about, s):
            if (source, event) not in said:
                said.add((source, event))
                yield _candidate(
                    "flag/foreign-id",
                    s.site,
                    f"an id allocated for {pool} is used for {event}, where it is not reserved",
                    f"allocate it with AllocEventID<HardEvent::{event}>()",
                    (source.site, "allocated here"),
                )
    for release in (s for s in about.of_kind(p.IdOp) if s.action == "release" and s.source):
        for source, pool in _from_other_pools(about, release):
            if source in reached and (pool, "release") not in said:
                said.add((pool, "release"))
                event = f"{release.source}_{release.destination}"
                yield _candidate(
                    "flag/bad-release",
                    release.site,
                    f"an id allocated for {pool} is released to {event}",
                    f"release it with ReleaseEventID<HardEvent::{pool}>()",
                    (source.site, "allocated here"),
                )
    for s in about.of_kind(p.Barrier):
        if s.pipe == "S" and s in reached and "barrier" not in said:
            said.add("barrier")
            help = "remove it: scalar instructions are ordered anyway"
            yield _candidate("flag/missing-event", s.site, "the scalar pipe has no barrier", help)
    for s in about.of_kind(p.MutexOp):
        first = kernel.target.facts.get("flags", {}).get("mutex_ids", 32)
        ids = choices(s.id) if isinstance(s.id, int) else None
        if s in reached and ids and first <= ids[0] < 32 and "mutex" not in said:
            said.add("mutex")
            help = f"use an id from 0 to {first - 1}"
            yield _candidate("flag/reserved-id", s.site, f"mutex id {ids[0]} is reserved", help)
