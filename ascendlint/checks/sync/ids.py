"""What is wrong with a flag call wherever it runs: its event, or where its id comes from."""

from __future__ import annotations

from collections.abc import Container, Iterator
from typing import Any

from ascendlint.checks.outcome import related_places
from ascendlint.events import program as p
from ascendlint.events.nodes import Kind
from ascendlint.events.rewrite import variables
from ascendlint.machine.survey import Survey
from ascendlint.messages import msg
from ascendlint.triage import Candidate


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


def check_ids(kernel: p.Kernel, about: Survey, reached: Container[p.Statement]) -> list[Candidate]:
    """Each fault at the first call that has it."""
    found: dict[str, Candidate] = {}
    for s in about.of_kind(p.SetFlag, p.WaitFlag, p.IdOp, p.Barrier, p.MutexOp):
        for rule, message, help, *others in _faults(kernel, about, s) if s in reached else ():
            related = related_places(s.site, *((x.site, "allocated here") for x in others))
            found.setdefault(
                message, Candidate(rule, message, s.site.position, "", related, None, help)
            )
    return list(found.values())


def _faults(kernel: p.Kernel, about: Survey, s: p.Statement) -> Iterator[tuple[Any, ...]]:
    """Each rule that the call breaks, with a message, a help and any call that gave it its id."""
    core, facts = kernel.target.cores.get(about.program.core), kernel.target.facts.get("flags", {})
    if isinstance(s, (p.SetFlag, p.WaitFlag)):
        event, reserved = f"{s.source}_{s.destination}", facts.get("reserved", ())
        if core and (s.source, s.destination) not in core.events:
            kind = msg({"aiv": "a vector core", "aic": "a cube core"}.get(core.name, "this chip"))
            help = "order the two pipes through a third, or with PipeBarrier<PIPE_ALL>()"
            yield "flag/missing-event", msg("{0} has no {1} event", kind, event), help
        if s.id in reserved:
            help = msg("use an id from 0 to {0}", min(reserved) - 1)
            yield "flag/reserved-id", msg("event id {0} is reserved", s.id), help
        for source, pool in _from_other_pools(about, s):
            message = msg(
                "an id allocated for {0} is used for {1}, where it is not reserved", pool, event
            )
            help = msg("allocate it with AllocEventID<HardEvent::{0}>()", event)
            yield "flag/foreign-id", message, help, source
    elif isinstance(s, p.IdOp) and s.action == "release" and s.source:
        for source, pool in _from_other_pools(about, s):
            message = msg(
                "an id allocated for {0} is released to {1}_{2}", pool, s.source, s.destination
            )
            help = msg("release it with ReleaseEventID<HardEvent::{0}>()", pool)
            yield "flag/bad-release", message, help, source
    elif isinstance(s, p.Barrier) and s.pipe == "S":
        help = "remove it: scalar instructions are ordered anyway"
        yield "flag/missing-event", "the scalar pipe has no barrier", help
    elif isinstance(s, p.MutexOp) and s.id in range(first := facts.get("mutex_ids", 32), 32):
        help = msg("use an id from 0 to {0}", first - 1)
        yield "flag/reserved-id", msg("mutex id {0} is reserved", s.id), help
