"""What is wrong with a cross-core call wherever it runs: its mode, its pipe or its id."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ascendlint.analysis.clauses import is_on_launch
from ascendlint.analysis.scopes import INPUT_KINDS
from ascendlint.analysis.search.explorer import Explorer
from ascendlint.checks.outcome import Outcome, related_places, witness_of
from ascendlint.checks.sync.wording import witness
from ascendlint.events import program as p
from ascendlint.events import terms as t
from ascendlint.events.nodes import Kind, Term
from ascendlint.events.rewrite import ideal, substitute, variable_set
from ascendlint.events.spelling import spell
from ascendlint.machine import channels
from ascendlint.machine.channels import IDS
from ascendlint.machine.survey import Survey
from ascendlint.positions import Site
from ascendlint.solver import conjuncts
from ascendlint.triage import (
    Candidate,
    Caveat,
    Evidence,
)

MATMUL_START_ID = 15
MOST_MATMULS = 4


class Reservation(NamedTuple):
    ids: range
    in_mode_4: bool
    owner: str
    site: Site
    when: Term  # On which launches the owner can run.


def _matmuls(about: Survey) -> list[p.Marker]:
    return [s for s in about.of_kind(p.Marker) if s.name == "MatmulObject"]


def _launches(explorer: Explorer, calls: Iterable[p.Statement]) -> Term:
    """A condition on the host's inputs that holds whenever one of these calls runs."""
    paths = (conjuncts(explorer.view.scopes[s].facts) for s in calls)
    return t.any_of(t.all_of(filter(is_on_launch, path)) for path in paths)


def reservations(explorer: Explorer) -> Iterator[Reservation]:
    kernel = explorer.kernel
    has_mode_4 = 4 in _modes(kernel) and channels.vector_cores(kernel) == 2
    # The objects exchange flags only where the cube core serves them.
    servers = [s for x in explorer.surveys if x.program.core == "aic" for s in _matmuls(x)]
    for about in explorer.surveys:
        for s in about.of_kind(p.SyncAll):
            if s.is_software:
                continue
            owner = ("SyncAll", s.site, _launches(explorer, [s]))
            if s.vector_only:
                yield Reservation(range(14, 15), False, *owner)
            else:
                yield Reservation(range(11, 12 if has_mode_4 else 14), False, *owner)
                if has_mode_4:
                    yield Reservation(range(12, 14), True, *owner)
        objects = _matmuls(about)
        if objects and kernel.task_type not in ("AIC_ONLY", "MIX_AIC_1_0"):
            counts = [s.params.get("count", 1) for s in objects]
            count = min(max(x if isinstance(x, int) else 1 for x in counts), MOST_MATMULS)
            for ids, users in (
                (range(2 * count), servers or objects),
                (range(MATMUL_START_ID, MATMUL_START_ID + 1), objects),
            ):
                when = _launches(explorer, users)
                yield Reservation(ids, 4 in _modes(kernel), "Matmul", objects[0].site, when)


def _modes(kernel: p.Kernel) -> list[int]:
    return list(kernel.target.facts.get("cross_core", {}).get("modes", (0, 1, 2, 4)))


class Calls:
    def __init__(self, explorer: Explorer, outcome: Outcome) -> None:
        self.explorer = explorer
        self.kernel = explorer.kernel
        self.outcome = outcome
        self.reserved = list(dict.fromkeys(reservations(explorer)))
        self.said: set[object] = set()
        self.has_error = False

    def check(self) -> None:
        flags = [(about, s) for about in self.explorer.surveys for s in about.of_kind(p.CrossFlag)]
        effective = {
            s.site
            for about, s in flags
            if channels.has_pipe(self.kernel, about.program.core, s.pipe)
        }
        for about, s in flags:
            self._mode_and_pipe(s, about.program.core, s.site in effective)
            if about.is_known(s.id) and channels.has_pipe(self.kernel, about.program.core, s.pipe):
                self._id(s, about.program.core)
        for about in self.explorer.surveys:
            for s in about.of_kind(p.SyncAll):
                if not s.is_software:
                    self._sync_all(s)

    def _report(
        self, rule: str, s: p.Statement, message: str, help: str, is_error: bool = True
    ) -> None:
        if (rule, message) in self.said:
            return
        run = self.explorer.reach(s)
        if run is None:
            self.outcome.give_up(rule, s.site.position, "no input that reaches this call was found")
            return
        self.said.add((rule, message))
        self.has_error = self.has_error or is_error
        related = related_places(s.site)
        candidate = Candidate(rule, message, s.site.position, "", related, witness(run), help)
        candidate = candidate.with_caveat(Caveat.SOFT_LIMIT, not is_error)
        self.outcome.submit(candidate, Evidence.MANIFEST)

    def _mode_and_pipe(self, s: p.CrossFlag, core: str, is_effective_somewhere: bool) -> None:
        kernel = self.kernel
        blocks_issue = kernel.target.facts.get("cross_core", {}).get("wait_blocks_issue", False)
        if s.action == "wait" and blocks_issue:
            return  # Its template arguments are ignored.
        if s.mode not in _modes(kernel):
            help = "use mode 2 between a cube core and its vector cores"
            self._report("core/mode", s, f"{kernel.target.arch} has no mode {s.mode}", help)
        elif s.mode == 4 and kernel.task_type and not kernel.task_type.endswith("1_2"):
            message = "mode 4 needs two vector cores for each cube core"
            self._report("core/mode", s, message, "declare the kernel as 1:2, or use mode 2")
        elif s.pipe == "ALL" or (s.pipe == "S" and s.action == "set" and s.mode != 4):
            message = f"a cross-core flag in mode {s.mode} cannot be on PIPE_{s.pipe}"
            self._report("core/pipe", s, message, "name the pipe whose work the flag stands for")
        elif not is_effective_somewhere:
            kind = "a cube core" if core == "aic" else "a vector core"
            message = f"{kind} has no {s.pipe} pipe, so this call may do nothing"
            self._report("core/pipe", s, message, "name a pipe of this core", is_error=False)
        else:
            self.outcome.proved("core")

    def _id(self, s: p.CrossFlag, core: str) -> None:
        id, limit = ideal(s.id), IDS * (2 if s.mode == 4 and core == "aic" else 1)
        message = f"the flag id can be {{}}, of which only 0 to {limit - 1} exist"
        help = "keep the id in range: the hardware drops its higher bits"
        self._avoid("core/id-range", s, t.either(t.ge(id, limit), t.lt(id, 0)), message, help)
        for reserved in self.reserved:
            if reserved.in_mode_4 == (s.mode == 4):
                low = t.mod(id, IDS)
                clash = t.both(t.ge(low, reserved.ids.start), t.lt(low, reserved.ids.stop))
                message = f"flag id {{}} is reserved by {reserved.owner}"
                free = [x for x in range(IDS) if all(x not in r.ids for r in self.reserved)]
                help = f"use one of {', '.join(map(str, free[:8]))}"
                owner = (reserved.site, "used here")
                self._avoid("core/reserved-id", s, clash, message, help, owner, when=reserved.when)

    def _avoid(
        self,
        rule: str,
        s: p.CrossFlag,
        bad: Term,
        message: str,
        help: str,
        *others: tuple[Site, str],
        when: Term = 1,
    ) -> None:
        """Report an id that can be `bad`, or leave it to the host if an unstated input decides."""
        view, solver, outcome = self.explorer.view, self.explorer.solver, self.outcome
        scope = view.scopes[s]
        given = [when, *scope.facts, *map(ideal, view.assumptions)]
        possible = solver.possible(t.both(bad, when), given)
        if possible is False:
            outcome.proved(rule)
            return
        read = variable_set(bad)
        loops = [loop for loop in scope.loops if loop.index in read]
        is_carried = any(v.kind is Kind.LOOP and all(v is not x.index for x in loops) for v in read)
        model = solver.small_model([bad, *given]) if possible and not is_carried else None
        if model is None:
            self._replayed(rule, s, bad, message, help, others)
            return
        text = message.format(model(s.id))
        related = related_places(s.site, *others)
        deciding = read.union(*(variable_set(loop.condition) for loop in loops))
        if any(v.kind in INPUT_KINDS and not view.is_stated(v) for v in deciding):
            if (rule, bad) not in self.said:
                self.said.add((rule, bad))
                condition = spell(t.negate(bad), limit=60)
                candidate = Candidate(rule, text, s.site.position, related=related)
                outcome.leave_to_host(candidate, condition)
        elif (rule, text) not in self.said:
            self.said.add((rule, text))
            found = witness_of(model.values) if self.explorer.reach(s) else None
            candidate = Candidate(rule, text, s.site.position, "", related, found, help)
            outcome.submit(candidate, Evidence.MANIFEST)

    def _replayed(
        self,
        rule: str,
        s: p.CrossFlag,
        bad: Term,
        message: str,
        help: str,
        others: tuple[tuple[Site, str], ...],
    ) -> None:
        """For an id that a loop carries, only the values that a run gives it count."""
        run = self.explorer.reach(s)
        for id in sorted(run.cross_ids.get(s, ())) if run else ():
            assert run is not None
            if t.truth(substitute(bad, {ideal(s.id): id})) == 1:
                related = related_places(s.site, *others)
                text = message.format(id)
                found = Candidate(rule, text, s.site.position, "", related, witness(run), help)
                self.outcome.submit(found, Evidence.MANIFEST)
                return
        self.outcome.give_up(rule, s.site.position, "the values of this id could not be followed")

    def _sync_all(self, s: p.SyncAll) -> None:
        kernel = self.kernel
        pipes = [s.params.get(name, "ALL") for name in ("trigger", "wait")]
        if wrong := [pipe for pipe in pipes if pipe not in ("ALL", "MTE2", "MTE3")]:
            message = f"SyncAll cannot be configured with PIPE_{wrong[0]}"
            self._report("core/pipe", s, message, "name PIPE_MTE2, PIPE_MTE3 or PIPE_ALL")
        elif not s.vector_only and pipes != ["ALL", "ALL"]:
            message = "SyncAll takes a configuration only for the vector cores alone"
            self._report("core/pipe", s, message, "call SyncAll<true>()")
        elif not s.vector_only and kernel.task_type in ("AIV_ONLY", "MIX_AIV_1_0"):
            message = "SyncAll<false> waits for cube cores, which this kernel does not have"
            self._report("core/kernel-type", s, message, "call SyncAll<true>()")
        elif kernel.direct_launch and kernel.task_type == "AIV_ONLY":
            message = "SyncAll needs a mixed kernel type when the kernel is launched directly"
            help = "declare the kernel with __mix__(0, 1) or KERNEL_TYPE_MIX_AIV_1_0"
            self._report("core/kernel-type", s, message, help, is_error=False)
