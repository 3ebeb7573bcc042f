"""Hardware state that the order of pipes does not show: unit flags, caches and the Matmul protocol.

Each kind has an `Observer`, which is fed concrete runs. This module makes the runs for a kernel
whose inputs are not known. Values that are made up for two inputs may contradict each other, as a
loop count and the index of the last iteration can. So a fault is reported only if every run that
reaches its statement has it, and the statements involved depend on one unknown input at most.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Final

from ascendlint.analysis.scopes import survey
from ascendlint.analysis.search.explorer import Explorer
from ascendlint.checks.outcome import Outcome, witness_of
from ascendlint.checks.state.global_memory import GlobalMemory
from ascendlint.checks.state.handshakes import Handshakes
from ascendlint.checks.state.leftovers import Accumulators, LentScratch
from ascendlint.checks.state.matmul import MatmulProtocol
from ascendlint.checks.state.observer import Fault, Observer
from ascendlint.checks.state.unit_flags import UnitFlags
from ascendlint.events import program as p
from ascendlint.events.nodes import Kind, Node, Var
from ascendlint.events.rewrite import variables
from ascendlint.events.traverse import nodes_in
from ascendlint.machine.interpreter import Interpreter
from ascendlint.machine.survey import Survey, survey_of
from ascendlint.settings import Settings
from ascendlint.triage import Evidence

OBSERVERS: Final = (UnitFlags, Accumulators, LentScratch, MatmulProtocol, GlobalMemory, Handshakes)
_TRIPS: Final = (2, 3)
_STEPS: Final = 20_000
_KNOWN_KINDS: Final = (Kind.CORE_INDEX, Kind.CORE_COUNT, Kind.SUB_CORE, Kind.RESULT, Kind.LOOP)


def _unknown_inputs(kernel: p.Kernel, about: Survey, statements: Sequence[p.Statement]) -> set[Var]:
    """What the addresses, the flags and the conditions of these statements depend on."""
    pending: list[Node] = []
    for s in statements:
        nodes_in(tuple(guard.condition for guard in about.guards[s]), pending)
        if isinstance(s, p.Marker):
            nodes_in(tuple(s.params.get(name, 0) for name in ("block", "id")), pending)
        elif isinstance(s, p.Operation):
            flags = tuple(s.params.get(name, 0) for name in ("unitFlag", "init", "atomic"))
            nodes_in(flags, pending)
            for region in s.reads + s.writes:
                sizes = (region.width, region.dims) if region.exact else ()
                if region.place.memory == "L0C" or "unitFlag" not in s.params:
                    nodes_in((region.place.address, sizes), pending)
    fixed = {name for name, (low, high) in kernel.stated.items() if low == high}
    read = variables(*survey(kernel).with_carried(pending))
    return {v for v in read if v.kind not in _KNOWN_KINDS and v.name not in fixed}


def _choices(kernel: p.Kernel, outcome: Outcome, is_constant: bool) -> Iterator[dict[Any, Any]]:
    if is_constant and not kernel.stated and not outcome.promises:
        yield {}
        return
    explorer = Explorer(kernel, outcome.effort * 0.3, [term for term, _ in outcome.promises])
    choices = [explorer.choice(explorer.base(trips)) for trips in _TRIPS]
    yield from choices[: 1 if choices[0] == choices[1] else None]
    outcome.steps += explorer.solver.steps


def _cores(
    kernel: p.Kernel, about: Survey, inputs: dict[Any, Any], many: bool
) -> list[Interpreter]:
    fewest, most = kernel.cores or (1, 2)
    blocks = 2 if many and most > 1 else 1
    given = {v: x for v, x in inputs.items() if v.kind is not Kind.CORE_COUNT}
    count = survey(kernel).core_count
    if count is not None:
        given[count] = max(fewest, blocks)
    return [
        Interpreter(kernel, about.program, given, block=block, sub_core=0, budget=_STEPS)
        for block in range(blocks)
    ]


def _observe(
    kernel: p.Kernel, about: Survey, kinds: Sequence[type[Observer]], outcome: Outcome
) -> None:
    open_inputs = {kind: _unknown_inputs(kernel, about, kind.subjects(about)) for kind in kinds}
    sightings: dict[tuple[str, p.Statement], list[tuple[Fault, dict[str, int]]]] = {}
    reached: list[set[p.Statement]] = []
    is_whole = True
    for inputs in _choices(kernel, outcome, not any(open_inputs.values())):
        observers = [kind() for kind in kinds]
        cores = _cores(kernel, about, inputs, any(kind.needs_two_cores for kind in kinds))
        ran: set[p.Statement] = set()
        for core in cores:
            for statement in core.run():
                ran.add(statement)
                for observer in observers:
                    observer.see(core, statement)
            outcome.steps += 20 * core.steps
            is_whole &= core.ended == "finished"
        if any(core.ended == "excluded" for core in cores):
            continue
        reached.append(ran)
        for observer in observers:
            for fault in observer.faults():
                if len(_unknown_inputs(kernel, about, observer.involved(about, fault))) < 2:
                    witness = witness_of({v: x for core in cores for v, x in core.used.items()})
                    sightings.setdefault((fault.rule, fault.statement), []).append((fault, witness))
    for (_, statement), seen in sightings.items():
        if len(seen) == sum(statement in ran for ran in reached):
            outcome.submit(seen[0][0].candidate(seen[0][1]), Evidence.MANIFEST)
    for kind in kinds:
        if kind.rule and all(rule != kind.rule for rule, _ in sightings):
            if is_whole and not open_inputs[kind] and not kind.needs_two_cores:
                outcome.proved(kind.rule)
            else:
                position = kind.subjects(about)[0].site.position
                outcome.give_up(kind.rule, position, "it was tried on a few inputs only")


def check(kernel: p.Kernel, settings: Settings, outcome: Outcome) -> None:
    for program in kernel.programs:
        about = survey_of(kernel, program)
        kinds = []
        for kind in (kind for kind in OBSERVERS if kind.subjects(about)):
            if kind.is_ruled_out(kernel, about):
                outcome.proved(kind.rule)
            else:
                kinds.append(kind)
        if kinds:
            _observe(kernel, about, kinds, outcome)
