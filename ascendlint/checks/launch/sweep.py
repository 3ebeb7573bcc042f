"""Runs every block of a launch, and checks each statement that it executes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, Final

from ascendlint.analysis.goal import Goal, Nature
from ascendlint.checks.constraints import goals_of, wraps
from ascendlint.checks.constraints.goals import accessing, operand
from ascendlint.checks.constraints.wording import message_of
from ascendlint.checks.launch.tensors import ExtentFault, Misfit, Role, Usage
from ascendlint.checks.outcome import call_stack, witness_of
from ascendlint.events import program as p
from ascendlint.events import terms
from ascendlint.events.nodes import LAUNCH_KINDS, WRAP, Node, Term, Var
from ascendlint.events.regions import Region
from ascendlint.events.rewrite import ideal, variable_set
from ascendlint.events.threads import alone
from ascendlint.machine import channels
from ascendlint.machine.inputs import LaunchInputs
from ascendlint.machine.ledger import Key, Sink
from ascendlint.machine.spans import Span, span_of
from ascendlint.machine.strides import Window, affine, first, greatest, pinned
from ascendlint.machine.striding import StridingInterpreter
from ascendlint.machine.survey import Survey, choices
from ascendlint.machine.values import Undetermined
from ascendlint.messages import msg
from ascendlint.positions import Site
from ascendlint.triage import Candidate, Caveat, Evidence, Finding, Related, decide

# The work of a run, in the units of the engine's budget.
_PER_STATEMENT: Final = 6
_PER_TERM: Final = 3
_PER_PLANNED: Final = 40
_THREADS_SHARE: Final = 3  # One part in so many may go to the SIMT functions of a SIMD kernel.
# Why a fault of each rule may be only a warning. For the others, the vendor leaves it open.
_CAVEATS: Final = {
    "mem/global-extent": Caveat.WITHIN_ALLOCATION,
    "launch/workspace": Caveat.WITHIN_ALLOCATION,
    "mem/wraparound": Caveat.MAY_BE_MEANT,
}

Arm = tuple[p.Statement, bool]
# What to check at a statement: its conditions, and its operands in GM with whether it writes them.
_Plan = tuple[tuple[Goal, ...], tuple[tuple[Region, bool], ...]]


class _Alarmed(Sink):
    """Notes that a flag or a queue was misused. A replay of that block then says how."""

    has_fault = False

    def fault(self, rule: str, key: Key) -> None:
        self.has_fault = True


class Sweep:
    def __init__(
        self, kernel: p.Kernel, inputs: LaunchInputs, blocks: int, tensors: dict[int, Usage]
    ) -> None:
        self.kernel = kernel
        self.inputs = inputs
        self.blocks = blocks
        self.tensors = tensors
        self.findings: dict[object, Finding] = {}  # One for each rule, and for each buffer overrun.
        self.arms: set[Arm] = set()
        self.executed: set[p.Statement] = set()
        self.unlike_blocks: list[int] = []  # The first of each run of blocks that behave alike.
        self.suspect_block: int | None = None  # One that misused a flag or a queue.
        self.barrier: p.SyncAll | None = None
        self.capacities: dict[Term, None] = {}  # The conditions that its buffers fit, in order.
        self.has_work = False
        self.has_written = False  # A statement that was not passed over wrote to global memory.
        self.is_whole = True  # Every core ran to its end.
        self.has_skipped = False  # Some statement depended on data.
        self.has_summaries = False  # The code of some SIMT launch was not run to its end.
        self.steps = 0
        self._unbounded_ends: list[Any] = []
        self.thread_steps = 0  # The work on the SIMT functions of a SIMD kernel, beside `steps`.
        self._for_threads = 0  # The most that this may be.

    @property
    def farthest(self) -> int:
        """How many bytes the kernel reaches into the tensors whose extents are not known."""
        return int(max(map(greatest, self._unbounded_ends), default=0))

    @property
    def has_spent_on_threads(self) -> bool:
        return self.thread_steps > self._for_threads

    def run(self, budget: int, follows_threads: bool = True) -> None:
        cores = channels.cores_of(self.kernel, (0,))
        block, self._for_threads = 0, follows_threads * budget // _THREADS_SHARE
        while block < self.blocks:
            if self.steps >= budget or self._would_not_end(block, budget):
                self.is_whole, block = False, self.blocks - 1  # The last one has the tails.
                budget = self.steps + budget // 2
            window = Window(0, self.blocks - block)
            for core, program in cores:
                index = affine(block, [(window, 1)])
                self._run_core(program, index, core.sub_core, budget - self.steps)
            self.unlike_blocks.append(block)
            block += window.count

    def _would_not_end(self, done: int, budget: int) -> bool:
        """Whether blocks have to be run one by one, and cost too much for that."""
        is_slow = len(self.unlike_blocks) > 2 and self.unlike_blocks[-3] == done - 3
        if not is_slow or 4 * self.steps < budget:
            return False
        return self.steps // len(self.unlike_blocks) * (self.blocks - done) > 2 * budget

    def _run_core(self, program: p.Program, block: Any, sub_core: int, budget: int) -> None:
        sink = _Alarmed()
        it = StridingInterpreter(
            self.kernel,
            program,
            self.inputs,
            block=block,
            sub_core=sub_core,
            budget=max(budget // (4 * _PER_STATEMENT), 1),
            sink=sink,
            load=self._constant,
        )
        self._follow(it)
        self.steps += _PER_STATEMENT * it.steps + _PER_TERM * it.values.computed
        self.arms |= it.arms
        self.is_whole &= it.ended == "finished"
        if sink.has_fault and self.suspect_block is None:
            self.suspect_block = first(block)

    def _follow(self, it: StridingInterpreter) -> None:
        plans, program = it.survey.plans, it.program
        for statement in it.run():
            self.executed.add(statement)
            if (plan := plans.get(statement)) is None:
                plan = plans[statement] = _plan(statement, program, self.kernel)
                self.steps += _PER_PLANNED * (1 + len(plan[0]))
            for goal in plan[0]:
                self._hold(it, statement, goal)
            if isinstance(statement, p.Operation) and "simt" in statement.params:
                if self._follow_threads(it, statement):
                    continue
                self.has_summaries = True
            for region, is_write in plan[1]:
                self._touch(it, statement, region, is_write)
            if isinstance(statement, p.SyncAll):
                self.barrier = self.barrier or statement
            elif isinstance(statement, p.NotModelled):
                self._lose_track(self.tensors.values())
        for skipped in it.skipped:
            self._pass_over(it.survey, skipped)
        self._conclude(it)

    def _follow_threads(self, it: StridingInterpreter, launch: p.Operation) -> bool:
        """Run the code of a SIMT launch. False if it was not run to its end.

        Its work is counted apart, so that it does not keep the kernel from its own end.
        """
        if launch.threads is None or (left := self._for_threads - self.thread_steps) <= 0:
            return False
        steps, computed = self.steps, it.values.computed
        inner = it.within(alone((launch.threads,), it.program), left // (4 * _PER_STATEMENT))
        self._follow(inner)
        self.thread_steps += self.steps - steps + _PER_STATEMENT * inner.steps
        self.thread_steps += _PER_TERM * (it.values.computed - computed)
        self.steps, it.values.computed = steps, computed
        if inner.ended == "budget":
            self._for_threads = 0
        return inner.ended == "finished"

    def _conclude(self, it: StridingInterpreter) -> None:
        def report(s: p.Statement, rule: str, message: str, *causes: Term) -> None:
            is_warning = rule == "launch/division-by-zero"
            finding = self._finding(it, s.site, rule, message, causes, is_warning)
            self.findings.setdefault(rule, finding)

        is_told = any(x.rule == "mem/division-by-zero" for x in self.findings.values())
        if (division := it.zero_division) is not None and not is_told:
            message = "the kernel divides by zero in what this statement needs"
            report(division, "launch/division-by-zero", message)
        last = it.statement
        if it.ended == "endless" and isinstance(last, p.Loop):
            report(last, "mem/endless-loop", "this loop never ends", last.condition)
        elif it.ended == "excluded" and isinstance(last, p.Assume) and last.is_stated:
            message = msg("the host breaks the kernel's assumption `{0}`", last.text)
            report(last, "launch/assumption", message, last.condition)

    def _constant(self, load: p.Operation, span: Span) -> Any:
        """An element of an input whose values the call gives."""
        usage = self.tensors.get(pinned(span.buffer)) if span.memory == "GM" else None
        values = usage.tensor.value if usage and usage.tensor else None
        if not usage or not values or span.width * len(values) != usage.size:
            return None
        index, rest = divmod(pinned(span.start), span.width)
        value = values[index] if not rest and 0 <= index < len(values) else None
        result = load.result
        if result and result.is_real:
            return value if isinstance(value, float) else None
        fits = isinstance(value, int) and result and not result.is_real
        return value if fits and result and result.lo <= (value or 0) <= result.hi else None

    # Conditions

    def _hold(self, it: StridingInterpreter, statement: p.Statement, goal: Goal) -> None:
        values = it.values
        if goal.rule == "mem/capacity":
            self.capacities[goal.condition] = None
        try:
            if values[goal.condition] or not (values[goal.guard] and values[goal.matters]):
                return
        except Undetermined:
            self.has_skipped = True
            return
        key: object = goal.rule, goal.is_warning, goal.related if goal.rule == "mem/bounds" else ()
        if goal.rule == "copy/partial-block" and isinstance(statement, p.Operation):
            place, moved = statement.writes[0].place, statement.writes[0].width
            if isinstance(place.buffer, int) and (to := self.tensors.get(place.buffer)):
                end = first(values.get_or(terms.add(place.address, moved), -1))
                key, to.dropped = to, to.dropped or (end, len(to.footprint))
        # Buffers that do not fit leave no free UB either, which need not be said again.
        is_overfull = ("mem/capacity", False, ()) in self.findings
        if is_overfull and (goal.rule == "mem/scratch" or "`free UB`" in goal.message):
            return
        if key not in self.findings:
            message = message_of(goal, lambda term: first(values.get_or(term, "?")))
            self.findings[key] = self._finding(
                it, goal.site or statement.site, goal.rule, message, [goal.condition],
                goal.is_warning, goal.help, goal.related,
            )  # fmt: skip

    def _finding(
        self,
        it: StridingInterpreter,
        site: Site,
        rule: str,
        message: str,
        causes: Iterable[Term],
        is_warning: bool = False,
        help: str = "",
        related: tuple[Related, ...] = (),
    ) -> Finding:
        counters = [f"{loop.counter[0]} = {at}" for loop, _, at in it.loops if loop.counter][-3:]
        when = ", ".join([f"block = {first(it.block)}"] * (self.blocks > 1) + counters)
        candidate = Candidate(
            rule,
            message,
            site.position,
            msg("when {0}", when) if when else "",
            (*related, *call_stack(site)),
            _witness(it, causes),
            help,
            cause=_cause(rule, site, related, is_warning),
        )
        caveat = _CAVEATS.get(rule, Caveat.SOFT_LIMIT)
        return decide(candidate.with_caveat(caveat, is_warning), Evidence.SHOWN)

    # Tensors

    def _usage(self, program: p.Program, buffer: int) -> Usage | None:
        """`GetSysWorkSpacePtr` reaches the workspace without the entry's parameter."""
        if 0 <= buffer < len(program.buffers) and program.buffers[buffer].name == "the workspace":
            return next((x for x in self.tensors.values() if x.role is Role.WORKSPACE), None)
        return self.tensors.get(buffer)

    def _touch(
        self, it: StridingInterpreter, statement: p.Statement, region: Region, is_write: bool
    ) -> None:
        try:
            span = span_of(region, it.values)
        except Undetermined:
            self.has_skipped = True
            self._lose_track_of(region, is_write, it.program)
            return
        if span is None:
            return
        self.has_work = True
        self.has_written |= is_write
        params = getattr(statement, "params", {})
        usage = self._usage(it.program, pinned(span.buffer))
        is_exact = region.exact and not params.get("opaque")
        if usage is None and is_exact:
            self._unbounded_ends.append(span.hi)
        if usage is None or not is_exact:
            self._lose_track_of(region, is_write, it.program)
            return
        if span.hi > usage.size or span.lo < 0:
            self._outside(it, statement, region, span, usage, is_write)
        if usage.is_tracked and is_write == (usage.role is Role.OUTPUT):
            usage.is_tracked = not (is_write and it.values.get_or(params.get("atomic", 0), 1))
            usage.footprint.add(span)
            usage.last_site = statement.site
            usage.last_witness = partial(_witness, it, (region.place.address, region.extent))

    def _outside(
        self,
        it: StridingInterpreter,
        statement: p.Statement,
        region: Region,
        span: Span,
        usage: Usage,
        is_write: bool,
    ) -> None:
        is_spill = span.lo >= 0 and span.hi <= usage.allocation and usage.size > 0
        kind, told = Misfit.SPILL if is_spill else Misfit.OVERRUN, usage.fault and usage.fault.kind
        if told in (kind, Misfit.OVERRUN) or (is_spill and not is_write):
            return
        is_workspace = usage.role is Role.WORKSPACE and span.lo >= 0
        name = operand(region) if is_workspace else f"`{usage.name}`"
        access = accessing(getattr(statement, "name", ""), name, is_write)
        rule, help = "mem/global-extent", "move only the elements that the tensor has"
        if span.lo < 0:
            message = msg("{0} at byte {1}, before its start", access, first(span.lo))
        elif is_workspace:
            rule = "launch/workspace"
            template = "{0} up to byte {1} of the workspace, but the host asks for {2} bytes"
            message = msg(template, access, first(span.hi), usage.size)
            help = "the size must hold the system's share (`GetLibApiWorkSpaceSize`) and your own"
        else:
            template = "{0} up to byte {1}, but it has {2} bytes"
            message = msg(template, access, first(span.hi), usage.size)
        causes = [region.place.address, region.extent]
        finding = self._finding(it, statement.site, rule, message, causes, is_spill, help)
        usage.fault = ExtentFault(
            kind, usage.name, finding, 0, bool(it.survey.of_kind(p.ThreadLoops))
        )

    def _pass_over(self, about: Survey, skipped: p.Statement) -> None:
        self.has_skipped = True
        inside = about.extent(skipped)
        for access in about.all_accesses:
            if access.region.place.memory == "GM" and about.order[access.statement] in inside:
                self.has_work = True
                self._lose_track_of(access.region, access.is_write, about.program)
        if any(about.order[gap] in inside for gap in about.of_kind(p.NotModelled)):
            self._lose_track(self.tensors.values())

    def _lose_track_of(self, region: Region, is_write: bool, program: p.Program) -> None:
        """An access that was not followed may touch any byte of the tensors that it can reach."""
        reached, buffers = choices(region.place.buffer) or [-1], program.buffers
        if any(not 0 <= at < len(buffers) or buffers[at].kind == "list" for at in reached):
            reached = list(self.tensors)  # Its address was computed, or loaded from memory.
        role = Role.OUTPUT if is_write else Role.INPUT
        self._lose_track(x for at, x in self.tensors.items() if at in reached and x.role is role)

    def _lose_track(self, usages: Iterable[Usage]) -> None:
        for usage in usages:
            usage.is_tracked = False


def _cause(
    rule: str, site: Site, related: tuple[Related, ...], is_warning: bool
) -> tuple[object, ...]:
    """Findings with the same cause are shown as one."""
    if rule == "mem/bounds" and related:
        return rule, *related  # The buffer.
    if rule == "mem/capacity":  # Which buffer is the first not to fit depends on the call.
        return rule, site.position.path
    return (rule, "slack") if rule == "mem/global-extent" and is_warning else ()


def _plan(statement: p.Statement, program: p.Program, kernel: p.Kernel) -> _Plan:
    """The size that `SetGlobalBuffer` declares is left out, since the real one is known."""
    goals = [x for x in goals_of(statement, program, kernel) if x.rule != "mem/global-extent"]
    if not isinstance(statement, p.Operation):
        return tuple(x for x in goals if x.condition != 1), ()
    cut = (x for field in statement.fields for x in wraps.in_field(statement, field))
    paths = {site.position.path for site in statement.site.stack()}
    narrowings = [
        x.goal(statement.site.position, paths) for x in cut if x.nature is Nature.NARROWING
    ]
    narrowings += _wrapped_arguments(statement)
    operands = [(x, False) for x in statement.reads] + [(x, True) for x in statement.writes]
    return (
        tuple(x for x in (*narrowings, *goals) if x.condition != 1),
        tuple(x for x in operands if x[0].place.memory == "GM"),
    )


def _wrapped_arguments(launch: p.Operation) -> Iterator[Goal]:
    """A SIMT function sees only what is left of a count that has lost its top bits."""
    for name, term in launch.params.items() if "simt" in launch.params else ():
        if isinstance(term, Node) and term.op is WRAP:
            value, (bits, is_signed) = ideal(term), term.data[:2]
            template = "the SIMT function's `{0}` is {value}, which does not fit in {1}"
            message = msg(template, name.removeprefix("argument "), wraps.type_name(term))
            help = "have the host choose 64-bit indices for such sizes"
            fits = terms.lt(value, 1 << bits - is_signed)
            yield Goal("mem/wraparound", fits, message, (("value", value),), help, is_warning=True)


def _witness(it: StridingInterpreter, causes: Iterable[Term]) -> dict[str, int]:
    return witness_of({v: it.used[v] for v in _inputs_behind(it, causes) if v in it.used})


def _inputs_behind(it: StridingInterpreter, causes: Iterable[Term]) -> set[Var]:
    """The inputs that these terms have, and those that decide the loop variables among them."""
    seen: set[Var] = set()
    waiting = list(causes)
    while waiting:
        for variable in variable_set(waiting.pop()) - seen:
            seen.add(variable)
            if isinstance(loop := it.survey.defined.get(variable), p.Loop):
                carried = (c for c in loop.carried if c.variable is variable)
                waiting += [loop.condition, *(x for c in carried for x in (c.first, c.next))]
    tables = {v for v in it.used if v.element and v.element[0] in seen}
    return {v for v in seen if v.kind in LAUNCH_KINDS} | tables
