"""Runs that show that the host can keep a goal for which no formula over the inputs was found.

`offset + length <= size` has no such formula if a loop carries `offset`. The goal itself, in every
iteration, is then the condition. It is a fair one to ask of the host only if some launch keeps it
with work to do: the statement runs, the loops that move it repeat, and there is a second block.
The solver proposes inputs, and a run in C's own arithmetic tells whether they are such a launch.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import product
from typing import Any, Final

from ascendlint.analysis.clauses import is_on_launch
from ascendlint.analysis.goal import PlacedGoal
from ascendlint.analysis.preconditions.lower_bounds import is_whole_number
from ascendlint.analysis.scopes import CORE_KINDS, loop_variables
from ascendlint.events import terms as t
from ascendlint.events.nodes import DIV, FIELD_KINDS, MOD, Kind, Term, Var
from ascendlint.events.program import Check, Kernel, Loop, Operation, Statement
from ascendlint.events.rewrite import Substitution, ideal, variable_set, variables, walk
from ascendlint.machine.interpreter import Interpreter
from ascendlint.solver import Model, Solver, relevant

_TINY: Final = 4
_OTHERS: Final = (2, 1, 1)  # The inputs that a goal leaves open, in each attempt at it.
_LONG_STEP: Final = 128
_ROOMY: Final = 256  # What an input is that sizes a buffer.
_MOST_ENLARGEMENTS: Final = 2
_MOST_FAILURES: Final = 2  # Goals that were aimed at in vain.
_LIMIT: Final = 15_000  # Z3's resource units for one question.
_STATEMENTS: Final = 1_500  # Of one block.
_STEPS_PER_STATEMENT: Final = 8
_STEPS_PER_TERM: Final = 2


class _Guess:
    """Inputs for the interpreter: these values, and one for all the `rest`."""

    def __init__(self, kernel: Kernel, values: dict[Var, int], rest: int) -> None:
        self.kernel, self.values, self.rest = kernel, values, rest

    def get(self, key: Any) -> Any:
        if not isinstance(key, Var) or key.is_real or key.is_null_test:
            return None
        if key.kind is Kind.CORE_COUNT:
            return _blocks(self.kernel)
        value = self.values.get(key, self.rest)
        table = key.element[0] if key.element else key
        lowest, highest = (
            self.kernel.stated.get(key.name) or self.kernel.stated.get(table.name) or (value, value)
        )
        return min(max(value, lowest), highest)


class _Runs:
    """Runs the first two blocks, and remembers what helps to guess the next inputs."""

    def __init__(self, kernel: Kernel, solver: Solver) -> None:
        self.kernel, self.solver = kernel, solver
        self.results: dict[Var, Any] = {}  # What the loops last left in their variables.
        self.divisors: dict[Term, None] = {}  # Terms over the inputs that were seen to be zero.
        self.was_cut_short = False
        self.shortfall = 1  # How many times too small a buffer was, for a goal that the run tested.
        self.fits_chip = True

    def keeping(
        self, cases: Sequence[PlacedGoal], inputs: dict[Var, int], rest: int
    ) -> set[PlacedGoal]:
        """The goals that hold throughout the run, as do their rivals, and that it tests."""
        placed: dict[Statement, list[PlacedGoal]] = defaultdict(list)
        for case in dict.fromkeys(x for own in cases for x in (own, *own.rivals)):
            placed[case.statement].append(case)
        kernel, guess = self.kernel, _Guess(self.kernel, inputs, rest)
        tested, broken = set[PlacedGoal](), set[PlacedGoal]()
        ratios: dict[PlacedGoal, int] = {}
        self.shortfall, self.fits_chip = 1, True
        programs = dict.fromkeys(x.scope.program for here in placed.values() for x in here)
        for block, program in product(range(min(_blocks(kernel), 2)), programs):
            core = Interpreter(kernel, program, guess, block=block, sub_core=0, budget=_STATEMENTS)
            values, reached = core.values, set[PlacedGoal]()
            for statement in core.run():
                self.fits_chip &= all(values[x] for x in _capacities(statement))
                for case in placed.get(statement, ()):
                    if values[case.goal.guard] and not values[case.goal.condition]:
                        broken.add(case)
                        reached.add(case)
                        ratios[case] = max(ratios.get(case, 1), _ratio(case, core))
                    elif values[case.goal.guard] and values[_moves_bytes(statement)]:
                        reached.add(case)
            self._learn(core)
            if core.ended != "finished" or values.zero_divisors:
                return set()
            tested.update(x for x in reached if all(core.trips[y][1] > 1 for y in _moving(x)))
        self.shortfall = max((ratio for x, ratio in ratios.items() if x in tested), default=1)
        return {x for x in cases if x in tested and broken.isdisjoint((x, *x.rivals))}

    def keeping_with_room(
        self, cases: Sequence[PlacedGoal], inputs: dict[Var, int], rest: int, sizes: Collection[Var]
    ) -> set[PlacedGoal]:
        """The same, and then with the buffers' `sizes` as large as that run needed.

        A loop in steps of 4096 repeats only for that much data, which no first guess has room for.
        """
        kept = self.keeping(cases, inputs, rest)
        for _ in range(_MOST_ENLARGEMENTS):  # A buffer is rounded up, so once may not be enough.
            larger = {v: inputs[v] * self.shortfall for v in sizes}
            if self.shortfall == 1 or not larger or any(x > v.hi for v, x in larger.items()):
                break
            inputs = inputs | larger
            more = self.keeping([x for x in cases if x not in kept], inputs, rest)
            if not self.fits_chip:
                break
            kept |= more
        return kept

    def _learn(self, core: Interpreter) -> None:
        values = core.values
        self.solver.steps += _STEPS_PER_STATEMENT * core.steps + _STEPS_PER_TERM * values.computed
        self.was_cut_short = core.ended == "budget"
        if core.block == 0:
            self.results |= {v: values[v] for v in loop_variables(*core.trips)}
        zeros = sorted(filter(is_on_launch, values.zero_divisors), key=lambda x: x.uid)
        self.divisors |= dict.fromkeys(map(ideal, zeros))


def shown_keepable(kernel: Kernel, cases: Sequence[PlacedGoal], solver: Solver) -> set[PlacedGoal]:
    """Those of the goals that some launch with work keeps, as far as the solver's budget goes."""
    rooms = (dict(x.goal.values).get("size", 0) for x in cases if x.goal.rule == "mem/bounds")
    roomy = {v: _ROOMY for v in variables(*rooms) if v.kind in FIELD_KINDS}
    runs = _Runs(kernel, solver)
    kept = runs.keeping(cases, roomy, _OTHERS[0])
    tried: set[tuple[object, ...]] = set()
    failures = 0
    for aim in cases:
        for rest in _OTHERS:  # Each run may also correct what the question took for granted.
            if aim in kept or solver.is_spent or failures == _MOST_FAILURES:
                break
            wanted = [*_at_work(kernel, aim, runs.results), *(t.ge(x, 1) for x in runs.divisors)]
            models = _small_inputs(
                wanted, [x for y in aim.rivals for x in y.promises], roomy, solver
            )
            for model in () if (rest, *wanted) in tried else models:
                left = [x for x in cases if x not in kept]
                kept |= runs.keeping_with_room(left, roomy | model.values, rest, roomy)
                if not runs.was_cut_short:
                    break
            tried.add((rest, *wanted))
        failures += aim not in kept and failures < _MOST_FAILURES
    return kept


def _small_inputs(
    wanted: list[Term], wished: list[Term], roomy: dict[Var, int], solver: Solver
) -> Iterator[Model]:
    """Inputs that meet `wanted`, and if they can `wished`; then larger ones, for a second try.

    They are positive if possible. A step of zero makes a loop endless, and a small one, long.
    """
    sizes = [v for v in variables(*wanted) if is_whole_number(v)]

    def from_size(least: int, limit: int = 0, *more: Term) -> Model | None:
        floors = (t.ge(v, least if v.hi > least else 0) for v in sizes)
        return solver.small_model([*wanted, *floors, *more], limit)

    tiny = (t.ge(v, _LONG_STEP) if v in roomy else t.le(v, _TINY) for v in sizes)
    model = from_size(1, 0, *wished) if wished else None
    if model := model or from_size(1, 0, *tiny) or from_size(1) or from_size(0, _LIMIT):
        yield model
        if larger := from_size(_LONG_STEP):
            yield larger


def _at_work(kernel: Kernel, case: PlacedGoal, results: dict[Var, Any]) -> list[Term]:
    """That the goal is reached and holds, and that the loops that move it repeat."""
    survey, scope = case.survey, case.scope
    wanted = [*scope.facts, ideal(case.goal.guard), case.passes]
    wanted.append(ideal(_moves_bytes(case.statement)))
    moving = _moving(case)
    for loop in reversed(scope.loops):
        values, needed = survey.unrolled(loop, int(loop in moving))
        change = Substitution(values)
        wanted = [ideal(x) for x in (*map(change, wanted), *needed)]
    read = variables(*wanted)
    fixed = {v: results[v] for v in read if v in results and not v.is_real}
    fixed |= {v: 0 for v in read if v.kind in CORE_KINDS}
    fixed |= {v: _blocks(kernel) for v in read if v.kind is Kind.CORE_COUNT}
    wanted = list(map(Substitution(fixed), wanted))
    divisions = sorted((x for x in walk(wanted) if x.op in (DIV, MOD)), key=lambda x: x.uid)
    wanted += (t.ge(x.args[1], 1) for x in divisions)
    return [*wanted, *relevant(list(filter(is_on_launch, survey.given)), *wanted)]


def _blocks(kernel: Kernel) -> int:
    fewest, most = kernel.cores or (1, 2)
    return min(max(fewest, 2), most)


def _capacities(statement: Statement) -> list[Term]:
    required = statement.requires if isinstance(statement, Check) else ()
    return [x.condition for x in required if x.rule == "mem/capacity"]


def _ratio(case: PlacedGoal, core: Interpreter) -> int:
    """How many buffers of its size an access now needs."""
    named = dict(case.goal.values)
    if case.goal.rule != "mem/bounds" or not {"end", "size"} <= named.keys():
        return 1
    return int(-(-core.values[named["end"]] // max(core.values[named["size"]], 1)))


def _moves_bytes(statement: Statement) -> Term:
    written = statement.writes if isinstance(statement, Operation) else ()
    return t.negate(written[0].is_empty) if written else 1


def _moving(case: PlacedGoal) -> list[Loop]:
    """The loops around the goal whose variables it uses."""
    used = variable_set(case.passes)
    return [loop for loop in case.scope.loops if not used.isdisjoint(loop_variables(loop))]
