"""Deadlock between cores: cross-core flags must pair up, and all cores must reach each barrier."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ascendlint.analysis.pairing import Pairing, prove_pairing
from ascendlint.analysis.scopes import INPUT_KINDS
from ascendlint.analysis.search.explorer import Choice, Explorer
from ascendlint.analysis.search.reproducer import Reproducer, conditions, unstated_inputs
from ascendlint.checks.cores.wording import fault_candidate
from ascendlint.checks.outcome import Outcome, related_places
from ascendlint.checks.sync.base import report_unless_latent
from ascendlint.events import program as p
from ascendlint.events import terms as t
from ascendlint.events.nodes import LAUNCH_KINDS, Kind, Term, Var
from ascendlint.events.rewrite import Substitution, ideal, substitute, variable_set, variables
from ascendlint.events.spelling import spell
from ascendlint.machine import survey as holding
from ascendlint.machine.channels import BACKLOG, IDS
from ascendlint.machine.run import Fault, Run
from ascendlint.machine.survey import Survey
from ascendlint.messages import msg
from ascendlint.positions import Site
from ascendlint.solver.models import nearest
from ascendlint.triage import Candidate, Caveat, Evidence

_OWN_KINDS = (Kind.CORE_INDEX, Kind.SUB_CORE, Kind.COMPUTED, Kind.UNKNOWN, Kind.RESULT)
_MOST_RELATED = 6  # Among more inputs, a search seldom finds what makes two cores' counts agree.
_MUCH_DATA = 1024  # As a count of rows or tokens, more than any chip has cores.
_RULES = ("core/deadlock", "core/divergent-barrier", "core/backlog", "core/left-set")


def blocks_for(explorer: Explorer, inputs: Choice, wanted: int) -> tuple[int, ...]:
    """The first block, and the one that the inputs name or else the second."""
    view = explorer.view
    _, most = explorer.kernel.cores or (1, wanted)
    count = inputs.get(view.core_count, wanted) if view.core_count else most
    named = inputs.get(view.core_index, 0) if view.core_index else 0
    return (0, named or 1) if count > 1 and wanted > 1 else (named,)


def with_cores(explorer: Explorer, goal: list[Term], loops: Sequence[p.Loop] = ()) -> Choice | None:
    """Inputs for the goal with at least two blocks, if that is allowed."""
    count = explorer.view.core_count
    found = None if count is None else explorer.aim([*goal, t.ge(count, 2)], loops=loops)
    return found or explorer.aim(goal, loops=loops)


class Liveness:
    def __init__(self, explorer: Explorer, outcome: Outcome) -> None:
        self.explorer = explorer
        self.view = explorer.view
        self.outcome = outcome
        self.calls = [(a, s) for a in explorer.surveys for s in a.of_kind(p.CrossFlag, p.SyncAll)]
        self.flags: list[tuple[Survey, p.CrossFlag]] = [
            (a, s) for a, s in self.calls if isinstance(s, p.CrossFlag)
        ]
        self.has_error = False

    def check(self) -> None:
        if not self.calls:
            return
        first = self.calls[0][1].site.position
        if any(about.everything & holding.GAP for about in self.explorer.surveys):
            self.outcome.give_up("core", first, "code that was not understood may take part")
            return
        pairing = Pairing()
        if self.flags and self._cores_agree():
            pairing = prove_pairing(
                self.explorer.kernel, self.explorer.surveys, self.view.assumptions
            )
        if pairing.is_bounded if self.flags else self._barriers_agree():
            self.outcome.proved("core", len(self.calls))
            return
        runs = self._explore()
        latent = self._judge(runs)
        if self.has_error or (not self.flags and self._warn_if_data_parts_cores()):
            return
        if latent and (self.flags or self._divergent() is None):
            reason = "it fails for some inputs, which the host may never send"
            self.outcome.give_up(latent.rule, latent.position, reason)
        elif runs and self._is_fixed() and all(run.is_whole for run in runs):
            self.outcome.proved("core", len(self.calls))
        elif pairing.is_paired:
            self.outcome.proved("core", len(self.calls))
            self.outcome.give_up("core/backlog", first, "no bound on the sets that wait was found")
        elif not self.flags and (apart := self._divergent()) is not None:
            s, condition = apart
            text = msg("every core reaches SyncAll equally often: {0}", spell(condition, limit=40))
            message = "some cores may skip this SyncAll, and the others wait for ever"
            related = related_places(s.site)
            self.outcome.leave_to_host(
                Candidate("core/divergent-barrier", message, s.site.position, related=related), text
            )
        else:
            reason = msg(
                "the cores' waits and sets paired up in {0} runs, which is no proof", len(runs)
            )
            self.outcome.give_up("core/deadlock", first, reason)

    # Proofs.

    def _tests(self, s: p.Statement) -> list[Term]:
        """Everything that decides how often a call runs."""
        scope = self.view.scopes[s]
        stops = (ideal(self.view.stops[loop]) for loop in scope.loops)
        return self.view.with_carried([*scope.facts, *stops])

    def _is_common(self, about: Survey, term: Term) -> bool:
        """Whether it is the same on every core."""
        for variable in variables(term):
            if variable.kind in _OWN_KINDS:
                return False
            source = about.defined.get(variable)
            if variable.kind is Kind.LOADED and source is not None:
                places = [x for access in about.accesses.get(source, ()) for x in access.terms()]
                if not all(
                    self._is_common(about, x) for x in places if variable not in variable_set(x)
                ):
                    return False
        return True

    def _divergent(self) -> tuple[p.Statement, Term] | None:
        """A condition on the way to a call that may differ between cores."""
        assumed = [ideal(term) for term in self.view.assumptions]
        for about, s in self.calls:
            path = self.view.scopes[s].facts
            for term in self._tests(s):
                if not self._is_common(about, term):
                    given = [*assumed, *(x for x in path if self._is_common(about, x))]
                    if term not in path or not self.explorer.solver.proves(term, given):
                        return s, term
        return None

    def _deciding_kinds(self) -> Iterator[tuple[p.Statement, Term, set[Kind]]]:
        """Each call with each term that decides its count or its id, and the kinds in that term."""
        for _, s in self.calls:
            for term in (*self._tests(s), getattr(s, "id", 0)):
                yield s, term, {variable.kind for variable in variable_set(term)}

    def _cores_agree(self) -> bool:
        """Whether the two vector cores make the same calls, and all blocks do where they meet."""
        return all(
            kinds <= {*LAUNCH_KINDS, Kind.LOOP, Kind.CORE_INDEX}
            and (Kind.CORE_INDEX not in kinds or self._is_always(s, term))
            for s, term, kinds in self._deciding_kinds()
        )

    def _is_always(self, s: p.Statement, term: Term) -> bool:
        """Whether this term is the same on all blocks, or the call involves only its own block."""
        if isinstance(s, p.CrossFlag) and (s.mode if s.action == "set" else not self._hears_all(s)):
            return True
        return term in self.view.scopes[s].facts and self.explorer.solver.proves(
            term, self.view.assumptions
        )

    def _hears_all(self, wait: p.CrossFlag) -> bool:
        ids = [s.id for _, s in self.flags if s.action == "set" and s.mode == 0]
        return any(t.eq(t.mod(id, IDS), t.mod(wait.id, IDS)) != 0 for id in ids)

    def _barriers_agree(self) -> bool:
        if self._divergent() is not None:
            return False
        shapes = []
        for about in self.explorer.surveys:
            mixed = [s for s in about.of_kind(p.SyncAll) if not (s.vector_only or s.is_software)]
            if any(loop.trips is None for s in mixed for loop in self.view.scopes[s].loops):
                return len(self.explorer.surveys) == 1
            shapes.append([self._shape(s) for s in mixed])
        return all(shape == shapes[0] for shape in shapes)

    def _shape(self, s: p.Statement) -> object:
        scope = self.view.scopes[s]
        conditions = {ideal(loop.condition) for loop in scope.loops}
        tests = {x for x in scope.facts if x not in conditions}
        return tests, [loop.trips for loop in scope.loops]

    def _is_fixed(self) -> bool:
        """Whether the calls are the same for all inputs and blocks, so that one run shows all."""
        return all(kinds <= {Kind.LOOP, Kind.SUB_CORE} for _, _, kinds in self._deciding_kinds())

    # Witnesses.

    def _explore(self) -> list[Run]:
        explorer, runs = self.explorer, []
        for inputs, wanted in self._candidates():
            if explorer.steps > explorer.budget // 2:
                break
            if inputs is not None:
                run = explorer.run(inputs, blocks=blocks_for(explorer, inputs, wanted))
                if run is not None and run not in runs:
                    runs.append(run)
        return runs

    def _candidates(self) -> Iterator[tuple[Choice | None, int]]:
        explorer = self.explorer
        yield with_cores(explorer, []), 2
        yield explorer.choice(explorer.base(1)), 1
        if self._is_fixed():
            return
        if (apart := self._divergent()) is not None and (index := self.view.core_index) is not None:
            s, condition = apart
            at_start = self.view.at_start(t.all_of(explorer.path(s)), self.view.scopes[s])
            yield with_cores(explorer, [at_start, t.negate(condition), t.gt(index, 0)]), 2
        loops = explorer.loops(*(s for _, s in self.flags if s.action == "set"))
        for loop in loops[:4]:
            if (many := explorer.at_least(loop, BACKLOG + 3)) != 0:
                yield explorer.aim([*explorer.path(loop), many], 1), 1
        for about in explorer.surveys:
            for inputs in explorer.covering(about, holding.CROSS):
                yield inputs, 2
        for loop in explorer.loops(*(s for _, s in self.flags))[:6]:
            if (never := t.negate(explorer.at_least(loop, 1))) != 0:
                yield explorer.aim([*explorer.path(loop), never]), 1

    def _judge(self, runs: list[Run]) -> Candidate | None:
        """Report the fault nearest to the cause. If all are latent, return the first."""
        found = [(f, run) for run in runs for f in run.faults.values() if f.rule in _RULES]
        found.sort(key=lambda item: (_RULES.index(item[0].rule), item[1].steps))
        latent: dict[tuple[str, p.Statement], Candidate] = {}
        for fault, run in found:
            if (fault.rule, fault.at.statement) in latent or len(latent) >= 3:
                continue
            candidate = fault_candidate(fault, run, self._leavers(fault, run))
            case = self._case(fault, run)
            is_open = self._is_beyond_search(fault, case, bool(latent)) or self._can_agree(fault)
            if not is_open and report_unless_latent(self.explorer, self.outcome, candidate, case):
                self.has_error = True
                return None
            latent[fault.rule, fault.at.statement] = candidate
        return next(iter(latent.values()), None)

    def _warn_if_data_parts_cores(self) -> bool:
        """Report a barrier that hangs on some tensor data and not on other, with the same tiling.

        In `if (block >= counts.GetValue(0)) return; SyncAll();` the host cannot choose the number
        of blocks to match, since it does not see the data.
        """
        explorer, index = self.explorer, self.view.core_index
        if index is None or (apart := self._divergent()) is None:
            return False
        barrier, condition = apart
        about = explorer.survey_of(barrier)
        read = variables(*self.view.with_carried([condition]))
        data = [v for v in read if v.kind is Kind.LOADED and v in about.defined and not v.is_real]
        if not data or not all(self._is_common(about, v) for v in data):
            return False  # A table with an entry for each core is written for this very launch.
        paths = (x for s in (barrier, *map(about.defined.get, data)) if s for x in explorer.path(s))
        if (inputs := explorer.aim([*paths, t.gt(index, 0)], trips=1)) is None:
            return False
        explorer.make_room(2)
        few, many = (
            explorer.run(inputs | {v: nearest(v, x) for v in data}, blocks=(0, inputs[index]))
            for x in (1, _MUCH_DATA)
        )
        if not (few and many and many.is_whole) or many.faults:
            return False
        if fault := few.faults.get(("core/divergent-barrier", barrier)):
            candidate = fault_candidate(fault, few, self._leavers(fault, few))
            self.outcome.submit(candidate.with_caveat(Caveat.NEEDS_DATA, True), Evidence.MANIFEST)
        return fault is not None

    def _is_beyond_search(self, fault: Fault, case: Reproducer, is_sequel: bool) -> bool:
        """Whether a search that found no way out would say nothing.

        `is_sequel` says that another fault, likely of the same mismatch, was found avoidable.
        """
        free = case.free(self.view)
        if "budget" in case.witness.ends or any(v.kind is Kind.COMPUTED for v in free):
            return True  # The run was cut short, or guessed a result such as `Iterate`'s.
        is_miscounted = fault.rule == "core/deadlock" and fault.sets > 0
        return len(free) > (1 if is_sequel else _MOST_RELATED if is_miscounted else len(free))

    def _counts_apart(self, call: p.Statement) -> bool:
        """Whether each side counts its calls by inputs of its own, which the host relates.

        The number of blocks is one: a side may step by it, and the other by a field that holds it.
        """
        if not isinstance(call, p.CrossFlag):
            return False

        def fields(s: p.Statement) -> set[Var]:
            read = variables(*conditions(self.view.scopes[s].loops))
            chosen = (v for v in read if v.kind in (Kind.INPUT, Kind.CORE_COUNT))
            return {v for v in chosen if not self.view.is_stated(v)}

        first = self.explorer.at_start  # An id such as `i % 2` has each side's own `i`.
        others = (s for _, s in self.flags if s.action != call.action)
        mine, partners = fields(call), [fields(s) for s in others if first(s.id) == first(call.id)]
        return bool(partners) and all(mine - theirs and theirs - mine for theirs in partners)

    def _is_spare(self, call: p.Statement) -> bool:
        """Whether only blocks without work make the call, as in `if (block >= used) { Set }`.

        A host that launches no more than `used` blocks has no such block.
        """
        about, view = self.explorer.survey_of(call), self.view
        if (index := view.core_index) is None:
            return False
        for branch, test in about.guards[call]:
            arm = (branch, test == t.truth(branch.condition))
            if about.arm_holds.get(arm, holding.WORK) & holding.WORK:
                continue
            if index in variable_set(test) and unstated_inputs(view, [test]):
                never = [t.negate(substitute(ideal(test), {index: block})) for block in (0, 1)]
                if self.explorer.solver.solve([*never, *view.assumptions]).possible:
                    return True
        return False

    def _ends_barrier(self, wait: p.Statement) -> bool:
        """Whether it follows a set in mode 0 on the same path, so that the two act as `SyncAll`."""
        if not isinstance(wait, p.CrossFlag):
            return False
        scopes = self.view.scopes
        here = [s for _, s in self.flags if scopes[s].program is scopes[wait].program]
        alike = [s for s in here if s.id == wait.id and scopes[s].path == scopes[wait].path]
        sets = [s for s in alike if s.action == "set" and s.mode == 0]
        return 2 * len(sets) == len(alike)

    def _can_agree(self, fault: Fault) -> bool:
        """Whether unstated inputs can bring the cores to their calls equally often."""
        view, s = self.view, fault.at.statement
        if fault.rule == "core/left-set" and self._is_spare(s):
            return True
        is_barrier = fault.rule == "core/deadlock" and self._ends_barrier(s)
        if fault.rule != "core/divergent-barrier" and not is_barrier:
            return fault.rule != "core/backlog" and self._counts_apart(s)
        scope, index = view.scopes[s], view.core_index
        tests = [x for x in self._tests(s) if variable_set(x)]
        own = [x for x in tests if not self._is_common(self.explorer.survey_of(s), x)]
        if index is None or not unstated_inputs(view, own):
            return False
        subs = [v for v in view.variables if v.kind is Kind.SUB_CORE]
        wanted = [substitute(x, {index: 1}) for x in view.assumptions]
        first = None
        for core in ({index: b} | dict.fromkeys(subs, sub) for b in (0, 1) for sub in (0, 1)):
            here = Substitution(core | {loop.index: 0 for loop in scope.loops})
            trips = [here(ideal(loop.trips)) for loop in scope.loops if loop.trips is not None]
            first = first or trips
            wanted += [*map(here, scope.facts), *map(t.eq, first, trips)]
        return self.explorer.solver.solve(wanted).possible is not False

    def _case(self, fault: Fault, run: Run) -> Reproducer:
        deciding = [
            s
            for about in self.explorer.surveys
            for s in about.of_kind(p.If, p.Loop)
            if about.holds[s] & (holding.CROSS | holding.EXIT)
        ]

        def is_clean(other: Run) -> bool:
            """The host may balance too few sets against too many, but not by a zero divisor."""
            if fault.at.core.block == 0 and 0 not in other.blocks:
                return False  # Every launch has block 0, so a later block alone shows no way out.
            rules = {x.rule for x in other.faults.values()}
            is_senseless = rules.intersection(_RULES) and other.zero_divisors - run.zero_divisors
            return fault.rule not in rules and not is_senseless

        def counts(s: p.If, arm: bool) -> bool:
            holds = self.explorer.survey_of(s).arm_holds[s, arm]
            return bool(holds & (holding.WORK | holding.CROSS))

        case = Reproducer(run, (fault.at.statement,), is_clean, deciding, counts, deciding)
        # The search cannot vary a float, which the host may tie to a field of the other side.
        tested = variables(*conditions(deciding))
        tests_float = any(v.is_real and v.kind in INPUT_KINDS for v in tested)
        return case._replace(is_relational=tests_float or fault.rule == "core/backlog")

    def _leavers(self, fault: Fault, run: Run) -> list[tuple[Site, str]]:
        """The branches on the way to a barrier that the cores took differently."""
        if fault.rule != "core/divergent-barrier":
            return []
        s = fault.at.statement
        about = self.explorer.survey_of(s)
        guards = {guard.statement for guard in about.guards[s]}
        return [
            (branch.site, "the cores part here")
            for branch in about.of_kind(p.If)
            if (branch in guards or about.holds[branch] & holding.EXIT)
            and {(branch, True), (branch, False)} <= run.arms
            and not self._is_common(about, branch.condition)
        ][:3]
