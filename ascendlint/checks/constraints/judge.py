"""Takes each goal to a proof, a candidate with a witness, or a condition for the host.

For `DataCopy(ub, gm, n)` into 4096 bytes, the goal `n * 4 <= 4096` has no proof. The host can keep
it with every loop and core at work, so it is latent, and the condition is `n <= 1024`.
"""

from __future__ import annotations

from enum import Enum
from typing import Final

from ascendlint.analysis.clauses import is_on_launch
from ascendlint.analysis.goal import Goal, Nature, PlacedGoal
from ascendlint.analysis.preconditions.counterexamples import Violation, with_history
from ascendlint.analysis.preconditions.index_bounds import internal
from ascendlint.analysis.preconditions.keeping import shown_keepable
from ascendlint.analysis.preconditions.necessity import ONLY_TINY, Necessity
from ascendlint.analysis.reachability import HostReach
from ascendlint.analysis.scopes import INPUT_KINDS, Scope, Survey, survey
from ascendlint.checks.constraints import obligations, skew, unreduced, wording
from ascendlint.checks.constraints.goals import cause_of
from ascendlint.checks.constraints.inconsistencies import Inconsistencies
from ascendlint.checks.constraints.obligations import WRAPS
from ascendlint.checks.constraints.restating import Restater, forbids_work
from ascendlint.checks.outcome import Outcome, related_places, witness_of
from ascendlint.events import terms as t
from ascendlint.events.memo import memoised
from ascendlint.events.nodes import Kind, Node, Term, Var, entries
from ascendlint.events.program import Kernel, Statement
from ascendlint.events.rewrite import ideal, variable_set, variables
from ascendlint.events.scalar_checks import is_scalar_check
from ascendlint.messages import msg
from ascendlint.positions import Position, Site
from ascendlint.solver import Model, Solver, conjuncts, relevant
from ascendlint.solver.intervals import Intervals
from ascendlint.solver.queries import QUERY_LIMIT
from ascendlint.triage import Candidate, Caveat, Evidence

# Steps, after which Z3 is not asked. At twice that, only constants are judged.
_BUDGET: Final = 900_000
_RESERVE: Final = 300_000  # For a violation that does not depend on what the host chooses.
_RUNS: Final = 100_000  # For the runs that show that an open goal can be kept.
_STEPS_PER_TERM: Final = 12
_NOT_UNDERSTOOD: Final = "it depends on code that was not understood"
_TOO_HARD: Final = "the solver reached its limit"
_NO_CONDITION: Final = "no condition on the inputs was found that ensures it"
_CONFLICTS: Final = "the condition that ensures it conflicts with other obligations"
_RIVAL: Final = "the inputs that avoid it break a limit here"


class Detail(Enum):
    """How closely the obligations will be read."""

    COUNTED = "counted"
    EACH = "each"  # As warnings, with witnesses.
    ALL = "all"  # In a contract, down to each overflow.


@memoised
def _witnessed() -> dict[tuple[str, Position], Survey]:
    """By rule and place, the variant that first had this obligation. Only it gets a witness."""
    return {}


class Judge:
    """`add` every goal, then `finish`: some verdicts depend on all the obligations."""

    def __init__(self, kernel: Kernel, outcome: Outcome, detail: Detail = Detail.COUNTED) -> None:
        self.outcome = outcome
        self.survey = survey(kernel)
        self.sent = HostReach(kernel)
        effort = outcome.effort if detail is Detail.COUNTED else max(outcome.effort, 0.4)
        self.solver = Solver(int(_BUDGET * effort))
        self.detail = detail
        self.kernel = kernel
        self.restater = Restater(self.survey, self.solver)
        self.assumptions = self.restater.assumptions
        self.cases: dict[tuple[object, ...], PlacedGoal] = {}  # Each distinct goal once.
        self.hosted: list[PlacedGoal] = []  # Those that are left to the host.
        self.open: dict[PlacedGoal, str] = {}  # Those with no formula for the host, and why.
        self.scalar: dict[str, Site] = {}  # Rules of scalar code that the host's inputs decide.
        self._ranges: dict[Scope, Intervals] = {}

    def add(self, statement: Statement, goal: Goal) -> None:
        passes = t.truth(ideal(goal.condition))
        if passes == 1:
            self.outcome.proved(goal.rule)
            return
        if self.detail is Detail.ALL and goal.rule.endswith("/narrowing"):
            goal = goal._replace(guard=t.both(goal.guard, goal.matters))
        scope = self.survey.scopes[statement]
        key = (goal.rule, passes, goal.guard, scope, statement.site.position, goal.is_warning)
        self.cases.setdefault(key, PlacedGoal(self.survey, statement, scope, goal, passes))

    def finish(self) -> None:
        for case in sorted(self.cases.values(), key=self._urgency):
            known = entries()
            self._judge(case)
            self.solver.steps += _STEPS_PER_TERM * (entries() - known)
        self._keep_satisfiable()
        for found in skew.skews(self.cases.values()):
            self._report_skew(found)
        inconsistencies = Inconsistencies(self.survey, self.solver, self.cases.values())
        by_place: dict[tuple[str, Position], list[PlacedGoal]] = {}
        for case in self.hosted:
            if case.goal.rule != WRAPS:
                self._warn_if_inconsistent(case, inconsistencies)
                by_place.setdefault((case.goal.rule, case.site.position), []).append(case)
        for place, together in by_place.items():
            count = obligations.leave(self.outcome, together, self._example(place, together[0]))
            self.solver.steps += 150 + 30 * count
        self._settle_open()
        wraps = (case for case in self.hosted if case.goal.rule == WRAPS)
        clauses = [(clause, case.site) for case in wraps for clause in case.clauses or ()]
        clauses += self.restater.lower_bounds.items()
        obligations.leave_arithmetic(self.outcome, self.kernel.position, clauses, self.scalar)
        self.outcome.steps += self.solver.steps
        if self.detail is Detail.ALL:
            self.outcome.hosted, self.outcome.lower_bounds = self.hosted, self.restater.lower_bounds

    def suspect(self, statement: Statement, goal: Goal) -> None:
        """Warn if the goal can fail, but ask nothing of the host."""
        place, told = (goal.rule, statement.site.position), self.outcome.inconsistencies
        scope = self.survey.scopes[statement]
        case = PlacedGoal(self.survey, statement, scope, goal, goal.condition)
        if place not in told and (witness := Violation(case).find(self.solver)):
            told.add(place)
            self._report(case, witness, Evidence.SUSPECT, "")

    def _urgency(self, case: PlacedGoal) -> tuple[bool, bool, bool]:
        """The budget goes first to capacity and to what the host has no say in; last to wraps."""
        if case.goal.rule == "mem/capacity":
            return False, False, False
        is_large = len(variable_set(case.passes)) > 6
        return case.goal.rule == WRAPS, bool(self._unstated(case.passes)), is_large

    def _unstated(self, *of: Term) -> list[Var]:
        inputs = (v for v in variables(*of) if v.kind in INPUT_KINDS)
        return [v for v in inputs if not self.survey.is_stated(v)]

    def _ranges_in(self, scope: Scope) -> Intervals:
        if scope not in self._ranges:
            outer = scope.parent
            while outer is not None and outer not in self._ranges:
                outer = outer.parent
            if outer is None:
                self._ranges[scope] = Intervals([*self.assumptions, *scope.facts, *scope.lemmas])
            else:
                more = [*scope.facts[len(outer.facts) :], *scope.lemmas[len(outer.lemmas) :]]
                self._ranges[scope] = self._ranges[outer].given(more)
            self.solver.steps += 40 * (len(scope.facts) + len(self.assumptions))
        return self._ranges[scope]

    # One goal

    def _judge(self, case: PlacedGoal) -> None:
        goal, solver = case.goal, self.solver
        ranges = self._ranges_in(case.scope)
        solver.steps += 30
        if ranges(case.passes)[0] or ranges(ideal(goal.guard))[1] == 0 or ranges.is_empty:
            self.outcome.proved(goal.rule)
            return
        is_hosts = bool(self._unstated(case.passes))
        if is_hosts and self._is_summed_up(case) and ranges(case.passes)[1]:
            self.scalar.setdefault(goal.rule, case.site)  # Launches evaluate it exactly.
            return
        if solver.steps > 2 * solver.budget + (0 if is_hosts else _RESERVE):
            self.open[case] = _TOO_HARD
            return
        facts = case.facts = [*case.scope.facts, *conjuncts([ideal(goal.guard)])]
        solver.steps += 60 + 15 * len(facts)
        is_light = is_hosts and goal.nature is Nature.WRAP
        is_read = self.detail is Detail.ALL or (self.detail is Detail.EACH and goal.rule != WRAPS)
        # Nobody reads the condition of such a wrap, so its indices need not be removed.
        if is_light and not is_read and (whole := self.restater.universal(case)) and whole.ranges:
            case.clauses = [whole]
            self.hosted.append(case)
            return
        fails = t.negate(case.passes)
        # A constant failure is tied to nothing, and happens whenever it is reached.
        ties = [fails] if isinstance(fails, Node) else list(facts)
        asked = [fails, *relevant([*facts, *self.assumptions], *ties)]
        inner = {v for x in asked for v in internal(x)} if case.scope.lemmas else set()
        lemmas = [x for x in case.scope.lemmas if inner.issuperset(internal(x))]
        facts += lemmas
        question = [fails, *relevant([*facts, *self.assumptions], *ties)] if lemmas else asked
        possible = None if is_hosts else solver.solve(question, 0).possible
        if possible is not False:
            case.clauses = self.restater.restate(case, is_violable=bool(possible))
            if case.clauses == []:
                possible = False
            elif possible is None and not (is_light and case.clauses):
                is_quick = is_hosts and case.clauses and self.detail is Detail.COUNTED
                possible = solver.solve(question, 0 if is_quick else QUERY_LIMIT).possible
        if possible is False and case.needs_lower_bounds:
            self.outcome.tally(goal.rule).host += 1
        elif possible is False:
            self.outcome.proved(goal.rule)
        elif any(v.kind is Kind.UNKNOWN for v in variable_set(fails)):
            self._give_up(case, _NOT_UNDERSTOOD)
        elif not self._blames_kernel(case, asked):
            self._blame_host(case, asked)

    def _is_summed_up(self, case: PlacedGoal) -> bool:
        """Checks of scalar code are many. Only a contract needs a condition for each."""
        return is_scalar_check(case.statement) and self.detail is not Detail.ALL

    def _blames_kernel(self, case: PlacedGoal, asked: list[Term]) -> bool:
        """Report the violation if the host has no reasonable way to avoid it."""
        goal = case.goal
        tied = with_history(self.survey, case.scope, asked)
        kept = [x.condition for x in case.clauses] if case.clauses else tied
        chosen = [v for v in self._unstated(*kept) if v.kind is not Kind.CORE_COUNT]
        is_stated = any(map(self.survey.is_stated, variables(*tied)))
        if goal.nature is Nature.WRAP and not self._wraps_on_given_inputs(case, kept, tied):
            return False
        enough = [x.term for x in case.clauses] if case.clauses and not is_stated else None
        necessity = Necessity(case, self.solver, enough)
        if necessity.is_easy() or (chosen and not (enough or is_stated) and necessity.seems_easy()):
            return False
        why = None
        if not chosen:
            self.solver.budget += _RESERVE // 10
        elif not is_stated and (why := necessity.why_not(None, self._other_limits(case))) is None:
            return False
        violation, unstated = Violation(case), self._unstated(*tied)
        if (witness := violation.find(self.solver)) is None:
            return False
        why = why or (necessity.why_not(witness) if unstated else "")
        if why is None and unstated == [self.survey.core_count] and not violation.loops:
            why = self._on_every_count(unstated[0], witness, asked)
        if why is not None:
            evidence = Evidence.SUSPECT if why is ONLY_TINY else Evidence.MANIFEST
            self._report(case, witness, evidence, why)
        return why is not None

    def _other_limits(self, case: PlacedGoal) -> list[Term]:
        """That the statement stays inside its buffers, unless that is the goal itself.

        If the goal is the chip's memory, the code around the statement's arm must fit there too.
        """
        rule = case.goal.rule
        goals = (x.goal for x in self.cases.values() if x.statement is case.statement)
        bounds = [x for x in goals if x.rule == "mem/bounds" and not x.is_warning]
        limits = [] if rule == "mem/bounds" else bounds
        if rule == "mem/capacity":
            around = list(case.scope.outwards())[1:]
            limits += (
                x.goal for x in self.cases.values() if x.goal.rule == rule and x.scope in around
            )
        return [ideal(t.implies(x.guard, x.condition)) for x in limits]

    def _wraps_on_given_inputs(self, case: PlacedGoal, kept: list[Term], asked: list[Term]) -> bool:
        """Whether an overflow needs no input that the host chooses, but the number of cores."""
        is_stated = any(map(self.survey.is_stated, variables(*kept)))
        if not is_stated and case.goal.rule == WRAPS:
            return False  # Code may well wrap on purpose.
        unstated = self._unstated(*(kept if is_stated else asked))
        return all(v.kind is Kind.CORE_COUNT for v in unstated)

    def _on_every_count(self, count: Var, found: Model, asked: list[Term]) -> str | None:
        """Whether the witness's stated inputs fail on any number of cores above one."""
        fixed = [t.eq(v, found(v)) for v in variables(*asked) if self.survey.is_stated(v)]
        ways = ([*asked, *fixed, t.eq(count, cores)] for cores in range(2, count.hi + 1))
        is_certain = all(self.solver.solve(way).possible for way in ways)
        return "no number of cores above one avoids it" if is_certain else None

    def _blame_host(self, case: PlacedGoal, asked: list[Term]) -> None:
        if not self._unstated(*with_history(self.survey, case.scope, asked)):
            is_dark = any(v.kind is Kind.UNKNOWN for v in variables(*case.scope.path))
            if is_dark:
                self._give_up(case, _NOT_UNDERSTOOD)
            else:
                self.open[case] = _TOO_HARD
            return
        if self._is_summed_up(case):
            self.scalar.setdefault(case.goal.rule, case.site)
            return
        if case.clauses is None or any(forbids_work(x, case.goal) for x in case.clauses):
            universal = self.restater.universal(case)
            if universal is None:
                self.open[case] = _NO_CONDITION
                return
            case.clauses = [universal]
        self.hosted.append(case)

    # All the obligations

    def _keep_satisfiable(self) -> None:
        """Drop, or report, each obligation that cannot be kept together with the earlier ones."""
        launch = [x for x in self.assumptions if is_on_launch(x)]
        launch += [clause.term for clause in self.restater.lower_bounds]
        kept = dict.fromkeys([*launch, *(term for term, _ in self.outcome.promises)])
        everything = [*kept, *(x for case in self.hosted for x in case.promises)]
        self.solver.steps += 10 * len(everything)
        if any(Model(default=size).satisfies(everything) for size in (64, 1, 0)):
            return
        model = self.solver.solve(kept).model or Model()
        for case in list(self.hosted):
            if not model.satisfies(case.promises):
                asked = [*case.promises, *relevant(list(kept), *case.promises)]
                answer = self.solver.solve(asked, hint=model)
                if answer.possible is False:
                    self.hosted.remove(case)
                    self._conflict(case)
                    continue
                if answer.model is not None:
                    chosen = {v: answer.model(v) for v in variables(*asked)}
                    model = Model(model.values | answer.model.values | chosen, model.default)
            kept.update(dict.fromkeys(case.promises))

    def _conflict(self, case: PlacedGoal) -> None:
        """Report the goal if every input that passes it fails one of the hosted goals."""
        own = set(variables(*case.promises))
        case.rivals = [x for x in self.hosted if own.intersection(variables(*x.promises))]
        rivals = case.rivals[:20]
        needed = Necessity(case, self.solver).necessary()
        for rival in (x for x in rivals if x.goal.nature is case.goal.nature is Nature.RANGE):
            theirs = Necessity(rival, self.solver).necessary()
            can_pass = self.solver.solve([*needed, *theirs, *self.assumptions]).possible
            if can_pass is False and (witness := Violation(case).find(self.solver, *theirs)):
                other = (rival.site, _RIVAL)
                evidence = Evidence.SUSPECT if rival.goal.is_warning else Evidence.MANIFEST
                self._report(case, witness, evidence, "", other)
                return
        self.open[case] = _CONFLICTS

    def _report_skew(self, found: skew.Skew) -> None:
        """No input aligns both operands, so any run that uses both is a witness."""
        case, other = found.case, found.other.site
        places = {(skew.RULE, site.position) for site in (case.site, other)}
        if any((x.rule, x.position) in places for x in self.outcome.findings):
            return
        if (witness := Violation(case).find(self.solver)) is None:
            return
        if not found.is_certain:
            self.outcome.inconsistencies.add((skew.RULE, case.site.position))
        evidence = Evidence.MANIFEST if found.is_certain else Evidence.SUSPECT
        others = [] if other == case.site else [(other, _RIVAL)]
        self._report(case, witness, evidence, found.why, *others)

    def _settle_open(self) -> None:
        """Leave to the host, as they stand, the open goals that it can keep. Give up on the rest.

        A contract takes only formulas over the inputs.
        """
        cases, self.open = self.open, {}
        wanted = () if self.detail is Detail.ALL else cases
        hosts = [x for x in wanted if unreduced.is_up_to_host(x, self._ranges_in(x.scope))]
        kept = {x for x in hosts if x.goal.nature is Nature.WRAP and cases[x] != _CONFLICTS}
        doubtful = [x for x in hosts if x not in kept and unreduced.can_be_run(x)]
        if doubtful:
            runner = Solver(_RUNS)
            kept |= shown_keepable(self.kernel, doubtful, runner)
            # Measured, its steps take a third of the time that those of the checks do.
            self.solver.steps += runner.steps // 3
        told: set[tuple[str, Position]] = set()
        for case, reason in cases.items():
            place = (case.goal.rule, case.site.position)
            if case not in kept:
                self._give_up(case, reason)
            elif case.goal.rule == WRAPS:
                self.scalar.setdefault(WRAPS, case.site)
            elif place not in told:
                told.add(place)
                obligations.leave_as_it_stands(self.outcome, case)

    def _warn_if_inconsistent(self, case: PlacedGoal, inconsistencies: Inconsistencies) -> None:
        place, told = (case.goal.rule, case.site.position), self.outcome.inconsistencies
        is_wanted = self.detail is not Detail.ALL and self.solver.steps <= 3 * self.solver.budget
        if is_wanted and place not in told and (found := inconsistencies.about(case)):
            told.add(place)
            self._report(case, found.witness, Evidence.SUSPECT, found.why, *found.places)

    def _example(self, place: tuple[str, Position], case: PlacedGoal) -> Model | None:
        """Inputs that break an obligation, for `--strict` to show."""
        is_wanted = self.detail is Detail.EACH and self.solver.steps < 4 * self.solver.budget
        if is_wanted and _witnessed().setdefault(place, self.survey) is self.survey:
            return Violation(case).find(self.solver)
        return None

    # Recording

    def _give_up(self, case: PlacedGoal, reason: str) -> None:
        self.outcome.give_up(case.goal.rule, case.site.position, reason)

    def _report(
        self,
        case: PlacedGoal,
        witness: Model,
        evidence: Evidence,
        why: str,
        *others: tuple[Site, str],
    ) -> None:
        goal, site, violation = case.goal, case.site, Violation(case)
        when, message = violation.when(witness), wording.message_of(goal, witness)
        candidate = Candidate(
            goal.rule,
            message,
            site.position,
            label=msg("when {0}", when) if when else "",
            related=(*goal.related, *related_places(site, *others)),
            witness=witness_of(violation.shown(witness)),
            help=goal.help,
            notes=(why,) if why and goal.site is None else (),
            cause=cause_of(goal, message),
        )
        candidate = candidate.with_caveat(Caveat.SOFT_LIMIT, goal.is_warning)
        candidate = candidate.with_caveat(Caveat.NEEDS_DATA, violation.needs_data)
        if self.sent.reaches(case.scope, goal.guard, t.negate(t.truth(goal.condition))):
            self.outcome.submit(candidate, evidence)
        else:
            self.outcome.leave_unsent(candidate)
