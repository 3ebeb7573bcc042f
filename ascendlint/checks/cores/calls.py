"""What is wrong with a cross-core call wherever it runs: its mode, its pipe or its id."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ascendlint.analysis.clauses import is_on_launch
from ascendlint.analysis.goal import Goal
from ascendlint.analysis.scopes import survey
from ascendlint.checks.constraints import Judge
from ascendlint.checks.outcome import Outcome
from ascendlint.events import program as p
from ascendlint.events import terms as t
from ascendlint.events.nodes import Term
from ascendlint.machine import channels
from ascendlint.machine.channels import IDS
from ascendlint.machine.survey import Survey, survey_of
from ascendlint.messages import msg
from ascendlint.positions import Site
from ascendlint.solver import conjuncts
from ascendlint.triage import Related

MATMUL_START_ID = 15
MOST_MATMULS = 4
_KEPT = Goal("core/mode", 1, "")  # For a call that breaks no rule. It counts as a proved check.


class Reservation(NamedTuple):
    ids: range
    in_mode_4: bool
    owner: str
    site: Site
    when: Term  # On which launches the owner can run.


def _matmuls(about: Survey) -> list[p.Marker]:
    return [s for s in about.of_kind(p.Marker) if s.name == "MatmulObject"]


def _launches(kernel: p.Kernel, calls: Iterable[p.Statement]) -> Term:
    """A condition on the host's inputs that holds whenever one of these calls runs."""
    paths = (conjuncts(survey(kernel).scopes[s].facts) for s in calls)
    return t.any_of(t.all_of(filter(is_on_launch, path)) for path in paths)


def _reservations(kernel: p.Kernel, surveys: list[Survey]) -> Iterator[Reservation]:
    has_mode_4 = 4 in _modes(kernel) and channels.vector_cores(kernel) == 2
    # The objects exchange flags only where the cube core serves them.
    servers = [s for x in surveys if x.program.core == "aic" for s in _matmuls(x)]
    for about in surveys:
        for s in about.of_kind(p.SyncAll):
            if s.is_software:
                continue
            owner = ("SyncAll", s.site, _launches(kernel, [s]))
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
                when = _launches(kernel, users)
                yield Reservation(ids, 4 in _modes(kernel), "Matmul", objects[0].site, when)


def _modes(kernel: p.Kernel) -> list[int]:
    return list(kernel.target.facts.get("cross_core", {}).get("modes", (0, 1, 2, 4)))


def check_calls(kernel: p.Kernel, outcome: Outcome) -> None:
    surveys = [survey_of(kernel, program) for program in kernel.programs]
    flags = [(about.program.core, s) for about in surveys for s in about.of_kind(p.CrossFlag)]
    effective = [(core, s) for core, s in flags if channels.has_pipe(kernel, core, s.pipe)]
    sites = {s.site for _, s in effective}
    reserved = [*dict.fromkeys(_reservations(kernel, surveys))]
    barriers = (s for about in surveys for s in about.of_kind(p.SyncAll) if not s.is_software)
    goals = [(s, _mode_and_pipe(kernel, s, core, s.site in sites)) for core, s in flags]
    goals += [(s, goal) for core, s in effective for goal in _id_goals(s, core, reserved)]
    goals += [(s, _sync_all(kernel, s)) for s in barriers]
    if goals:
        judge = Judge(kernel, outcome)
        for statement, goal in goals:
            judge.add(statement, goal)
        judge.finish()


def _broken(rule: str, message: str, help: str, is_warning: bool = False) -> Goal:
    return Goal(rule, 0, message, (), help, is_warning, is_told_once=True)


def _mode_and_pipe(kernel: p.Kernel, s: p.CrossFlag, core: str, is_effective: bool) -> Goal:
    """`is_effective` says that this call, on some kind of core, names a pipe of that core."""
    if s.action == "wait" and kernel.target.facts.get("cross_core", {}).get("wait_blocks_issue"):
        return _KEPT  # Its template arguments are ignored.
    if s.mode not in _modes(kernel):
        help = "use mode 2 between a cube core and its vector cores"
        return _broken("core/mode", msg("{0} has no mode {1}", kernel.target.arch, s.mode), help)
    if s.mode == 4 and kernel.task_type and not kernel.task_type.endswith("1_2"):
        message = "mode 4 needs two vector cores for each cube core"
        return _broken("core/mode", message, "declare the kernel as 1:2, or use mode 2")
    if s.pipe == "ALL" or (s.pipe == "S" and s.action == "set" and s.mode != 4):
        message = msg("a cross-core flag in mode {0} cannot be on PIPE_{1}", s.mode, s.pipe)
        return _broken("core/pipe", message, "name the pipe whose work the flag stands for")
    if not is_effective:
        kind = msg("a cube core" if core == "aic" else "a vector core")
        message = msg("{0} has no {1} pipe, so this call may do nothing", kind, s.pipe)
        return _broken("core/pipe", message, "name a pipe of this core", is_warning=True)
    return _KEPT


def _id_goals(s: p.CrossFlag, core: str, reserved: list[Reservation]) -> Iterator[Goal]:
    limit = IDS * (2 if s.mode == 4 and core == "aic" else 1)
    yield Goal(
        "core/id-range",
        t.both(t.ge(s.id, 0), t.lt(s.id, limit)),
        msg("the flag id can be {id}, of which only 0 to {0} exist", limit - 1),
        (("id", s.id),),
        "keep the id in range: the hardware drops its higher bits",
        is_told_once=True,
    )
    low, free = t.mod(s.id, IDS), [x for x in range(IDS) if all(x not in r.ids for r in reserved)]
    for taken in (x for x in reserved if x.in_mode_4 == (s.mode == 4)):
        yield Goal(
            "core/reserved-id",
            t.either(t.lt(low, taken.ids.start), t.ge(low, taken.ids.stop)),
            msg("flag id {id} is reserved by {0}", taken.owner),
            (("id", s.id),),
            msg("use one of {0}", ", ".join(map(str, free[:8]))),
            guard=taken.when,
            related=(Related(taken.site.position, "used here"),),
            is_told_once=True,
        )


def _sync_all(kernel: p.Kernel, s: p.SyncAll) -> Goal:
    pipes = [s.params.get(name, "ALL") for name in ("trigger", "wait")]
    if wrong := [pipe for pipe in pipes if pipe not in ("ALL", "MTE2", "MTE3")]:
        message = msg("SyncAll cannot be configured with PIPE_{0}", wrong[0])
        return _broken("core/pipe", message, "name PIPE_MTE2, PIPE_MTE3 or PIPE_ALL")
    if not s.vector_only and pipes != ["ALL", "ALL"]:
        message = "SyncAll takes a configuration only for the vector cores alone"
        return _broken("core/pipe", message, "call SyncAll<true>()")
    if not s.vector_only and kernel.task_type in ("AIV_ONLY", "MIX_AIV_1_0"):
        message = "SyncAll<false> waits for cube cores, which this kernel does not have"
        return _broken("core/kernel-type", message, "call SyncAll<true>()")
    if kernel.direct_launch and kernel.task_type == "AIV_ONLY":
        message = "SyncAll needs a mixed kernel type when the kernel is launched directly"
        help = "declare the kernel with __mix__(0, 1) or KERNEL_TYPE_MIX_AIV_1_0"
        return _broken("core/kernel-type", message, help, is_warning=True)
    return _KEPT
