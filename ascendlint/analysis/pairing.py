"""Proves that cross-core flags pair up for every trip count.

The cube core's calls and the vector cores' are woven into one sequential program, in which loops
with equal trip counts run in step. The prover then shows that no wait in it finds its counter at
zero. Any weaving is a possible schedule, and if one schedule gets through, every schedule does.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

from ascendlint.analysis.fixpoint.prover import Prover
from ascendlint.analysis.fixpoint.tracking import Tracking, plain
from ascendlint.events import program as p
from ascendlint.events.nodes import Term
from ascendlint.events.rewrite import Substitution
from ascendlint.events.traverse import map_terms, statements
from ascendlint.machine import channels
from ascendlint.machine import survey as holding
from ascendlint.machine.channels import BACKLOG, IDS
from ascendlint.machine.ledger import Ledger, State, Stuck
from ascendlint.machine.survey import Event, Survey
from ascendlint.solver import Solver

STEPS = 15_000
_OTHER = {"aic": "aiv", "aiv": "aic"}
_BARRIER = "all"


class Pairing(NamedTuple):
    is_paired: bool = False
    is_bounded: bool = False  # No counter can pass its limit, however the cores are timed.


class _Counters(Ledger):
    """An event is (the calling core, the mode). The two vector cores act as one.

    A counter is a tuple of its sets. Each carries the waits that its sender had done, so that the
    other core learns how many of its own sets are still owed.
    """

    overflows = False

    def _counters(self, event: Event, id: int, is_set: bool) -> list[tuple[Any, ...]]:
        core, mode = event
        hearer = _OTHER.get(core, core) if is_set and mode not in ("0", "1") else core
        if mode == _BARRIER:
            return [("count", hearer, mode, 0)]
        if mode != "4":
            return [("count", hearer, "", id % IDS)]
        halves = (id % (2 * IDS),) if core == "aic" else (id % IDS, id % IDS + IDS)
        return [("count", hearer, mode, half) for half in halves]

    def set_flag(self, state: State, event: Event, id: int) -> None:
        for key in self._counters(event, id, True):
            is_own = key[1] == event[0]
            done = () if is_own else state.pop(("done", event[0]), ())
            state[key] = (*state.get(key, ()), done)
            owed = len(state[key]) if is_own else state.get(("owed", key), 0) + 1
            if len(state[key]) > 2 * BACKLOG:
                self.sink.fault("core/backlog", key)
                raise Stuck
            self.overflows = self.overflows or owed > BACKLOG
            if not is_own and not self.overflows:
                state["owed", key] = owed

    def wait_flag(self, state: State, event: Event, id: int) -> bool:
        for key in self._counters(event, id, False):
            if key not in state:
                return False
            first, *rest = state.pop(key)
            if rest:
                state[key] = tuple(rest)
            for heard in first:
                if (owed := state.pop(("owed", heard), 0) - 1) > 0:
                    state["owed", heard] = owed
            if ("owed", key) in state and not self.overflows:
                state["done", event[0]] = tuple(sorted((*state.get(("done", event[0]), ()), key)))
        return True

    def finish(self, state: State) -> None:
        for key in state:
            if key[0] == "count":
                self.sink.fault("core/left-set", key)


def _calls(kernel: p.Kernel, about: Survey, body: p.Body) -> list[p.Statement]:
    """The body with only its cross-core calls, written as flags."""
    core = about.program.core
    found: list[p.Statement] = []
    for s in body:
        if not about.holds[s] & (holding.CROSS | holding.EXIT):
            continue
        if isinstance(s, p.If):
            arms = (tuple(_calls(kernel, about, arm)) for arm in (s.then, s.otherwise))
            found.append(p.If(s.site, s.condition, *arms))
        elif isinstance(s, (p.Loop, p.Block)):
            inner = replace(s, body=tuple(_calls(kernel, about, s.body)))
            labels = {x.label for x in statements((s,)) if isinstance(x, (p.Loop, p.Block))}
            leaves = any(x.label not in labels for x in statements((s,)) if isinstance(x, p.Exit))
            found += [inner] if leaves or about.holds[s] & holding.CROSS else []
        elif isinstance(s, p.CrossFlag):
            if channels.has_pipe(kernel, core, s.pipe):
                kind = p.SetFlag if s.action == "set" else p.WaitFlag
                found.append(kind(s.site, core, str(s.mode), s.id))
        elif isinstance(s, p.SyncAll):
            if len(kernel.programs) > 1 and not (s.vector_only or s.is_software):
                found += [kind(s.site, core, _BARRIER, 0) for kind in (p.SetFlag, p.WaitFlag)]
        else:
            found.append(s)
    return found


def _run_in_step(a: p.Statement, b: p.Statement) -> bool:
    if any(isinstance(s, p.Exit) for s in statements((a, b))):
        return False
    if isinstance(a, p.Loop) and isinstance(b, p.Loop):
        return a.trips is not None and b.trips is not None and plain(a.trips) == plain(b.trips)
    return isinstance(a, p.If) and isinstance(b, p.If) and plain(a.condition) == plain(b.condition)


def _joined(a: Any, b: Any, credit: Counter[Any]) -> p.Statement:
    if isinstance(a, p.If):
        then = _interleaved(a.then, b.then, credit.copy())
        return p.If(a.site, a.condition, then, _interleaved(a.otherwise, b.otherwise, credit))
    b = map_terms(b, Substitution({b.index: a.index}))
    carried = tuple(dict.fromkeys((*a.carried, *b.carried)))
    loop: p.Loop = replace(a, body=_interleaved(a.body, b.body, credit), carried=carried)
    return loop


def _spend(s: p.Statement, credit: Counter[Any]) -> None:
    """Count the calls as if each ran once. It only guides the weaving."""
    for call in statements((s,)):
        if isinstance(call, (p.SetFlag, p.WaitFlag)):
            is_set = isinstance(call, p.SetFlag)
            crosses = is_set and call.destination not in ("0", "1")
            hearer = _OTHER.get(call.source) if crosses else call.source
            id = call.id % IDS if isinstance(call.id, int) else None
            credit[hearer, call.destination == _BARRIER, id] += 1 if is_set else -1


def _interleaved(left: p.Body, right: p.Body, credit: Counter[Any]) -> p.Body:
    sides = [list(left), list(right)]
    found: list[p.Statement] = []

    def reluctance(number: int) -> tuple[bool, bool, bool]:
        s = sides[number][0]
        trial = credit.copy()
        _spend(s, trial)
        is_blocked = any(count < min(credit[key], 0) for key, count in trial.items())
        has_twin = any(_run_in_step(s, other) for other in sides[1 - number])
        return has_twin, is_blocked, isinstance(s, p.WaitFlag)

    while sides[0] and sides[1]:
        if _run_in_step(sides[0][0], sides[1][0]):
            found.append(_joined(sides[0].pop(0), sides[1].pop(0), credit))
        else:
            found.append(sides[min((0, 1), key=reluctance)].pop(0))
            _spend(found[-1], credit)
    for s in sides[0] + sides[1]:
        _spend(s, credit)
    return (*found, *sides[0], *sides[1])


def prove_pairing(kernel: p.Kernel, surveys: list[Survey], assumed: list[Term]) -> Pairing:
    """The caller has made sure that cores which must agree take the same branches."""
    bodies = [tuple(_calls(kernel, about, about.program.body)) for about in surveys]
    flags = [s for about in surveys for s in about.of_kind(p.CrossFlag)]
    modes = {s.mode for s in flags if s.action == "set"}
    if len(surveys) == 1 and modes & {2, 4}:
        return Pairing()
    program = p.Program("both", _interleaved(bodies[0], bodies[1] if bodies[1:] else (), Counter()))
    prover = Prover(kernel, Tracking(Survey(kernel, program)), STEPS, Solver(100_000))
    prover.ledger = counters = _Counters(kernel, program, frozenset(), prover)
    proof = prover.run(assumed)
    is_paired = not (proof.faults or proof.gave_up or proof.is_cut)
    # A wait that holds one pipe says nothing of what that core's other pipes have done.
    in_order = all(s.pipe == "S" for s in flags if s.action == "wait")
    repeats = any(
        about.holds[x] & holding.CROSS for about in surveys for x in about.of_kind(p.Loop)
    )
    is_few = not repeats and sum(s.action == "set" for s in flags) <= BACKLOG
    return Pairing(is_paired, is_paired and (is_few or (in_order and not counters.overflows)))
