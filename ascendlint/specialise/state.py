"""The evaluator's state: cells and their journal, the path, the events so far."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final

from ascendlint.events import nodes, terms
from ascendlint.events import program as p
from ascendlint.events.nodes import Kind, Node, Term, Var
from ascendlint.events.regions import Place
from ascendlint.events.target import Target
from ascendlint.positions import NOWHERE, Position, Site
from ascendlint.specialise.native import Surroundings, Tally, TallyWanted
from ascendlint.specialise.types import Type
from ascendlint.specialise.values import Array, Cell, Object, Raw, Value

if TYPE_CHECKING:
    from ascendlint.specialise.carrying import Changing
    from ascendlint.specialise.concrete import Concrete
    from ascendlint.specialise.flow import Exitable
    from ascendlint.specialise.translation import Translation

DEFAULT_BUDGET: Final = 400_000


class OutOfSteps(Exception):
    pass


class Frame:
    """One call in progress."""

    __slots__ = (
        "cleanups", "depth", "exits", "instance", "is_const", "is_prelude", "name", "parameters",
        "result", "site", "this",
    )  # fmt: skip

    def __init__(
        self, name: str, site: Site | None, this: Object | None, depth: int, is_prelude: bool
    ) -> None:
        self.name = name
        self.site = site  # Where it was called.
        self.this = this
        self.depth = depth
        self.is_prelude = is_prelude
        self.is_const = False  # Whether `this` points to a `const` object.
        self.result: Type | None = None  # None if it is deduced.
        self.instance: object = None  # Tells the instances of a function template apart.
        self.parameters: list[Value] = []  # The objects that it takes by value.
        self.exits: list[Exitable] = []
        self.cleanups: list[Value] = []  # Live objects that have a destructor.


class State:
    def __init__(self, unit: Translation, target: Target, core: str, budget: int) -> None:
        self.unit = unit
        self.library = unit.library
        self.target = target
        self.core = core
        self.budget = budget
        self.steps = 0
        self.frame = Frame("", None, None, 0, False)
        self.at: Position = NOWHERE
        self.body: list[p.Statement] = []
        self.buffers: list[p.Buffer] = []
        self.queues: list[p.Queue] = []

        # A write to a cell born before `horizon` is journalled, so that it can be undone.
        self.clock = 1
        self.horizon = 1
        self.journal: list[tuple[Cell, Value]] = []
        self.path: list[Term] = []  # Together, exactly the condition for being here.
        self.facts: dict[Node, int] = {}
        self._learnt: list[list[Node]] = []
        self.alternative: Term = 1  # When the side of a `Choice` that is being worked out holds.
        self.gaps = 0  # How many there have been.

        self.made: list[Var] = []
        self.labels = 0
        self.cells: dict[object, Any] = {}  # Mutable globals, and the models' state.
        self.raws: dict[Value, Raw] = {}
        self.loaded_from: dict[Node, Place] = {}
        self.address_of: dict[Node, int] = {}  # The buffer that an address variable stands for.
        self.tiling_buffer = -2
        self.tiling_fields: dict[str, None] = {}
        self.tiling_elements: dict[Value, tuple[Array, Node]] = {}  # Read at an open index.

        self.kept_loops: set[object] = set()  # Those that were found not worth unrolling.
        self.loops: list[Changing] = []  # Those whose bodies are running, the outermost first.
        self.states: dict[object, tuple[object, Value]] = {}  # How the models' cells were made.
        self.latest: dict[object, Cell] = {}  # By key.
        self.closed_forms: dict[Any, Any] = {}
        self.wants_unrolling = False
        self.longest_indexed = 0
        self.tallies = frozenset(Tally)  # A kernel run starts with none: see `entry`.
        self.trips: list[Cell] = []

        self.is_constant = False  # In a template argument or a global's initialiser.
        self.is_unevaluated = False  # In `decltype` or `sizeof`.
        self.host: Any = None  # Set while host code is searched for launches.
        self.concrete: Concrete | None = None  # Itself, if every value is a known one.
        self.outside: Surroundings | None = None  # Set while a tiling function runs.

    def site(self, position: Position | None = None) -> Site:
        frame = self.frame
        if frame.is_prelude and frame.site is not None:
            return frame.site
        return Site(position or self.at, frame.name, frame.site)

    def emit(self, statement: p.Statement) -> None:
        self.steps += 2
        self.body.append(statement)

    def fresh(self, name: str, kind: Kind, lo: int, hi: int, is_real: bool = False) -> Var:
        serial = (self.core, len(self.made))
        position = self.site().position
        made = nodes.variable(name, kind, lo, hi, serial=serial, position=position, is_real=is_real)
        self.made.append(made)
        return made

    def need(self, tally: Tally) -> None:
        if tally not in self.tallies:
            raise TallyWanted(tally)

    def new_label(self) -> int:
        self.labels += 1
        return self.labels

    def new_cell(self, value: Value, type: Type, name: str, owner: str = "") -> Cell:
        cell = Cell(value, type, name, self.clock)
        cell.key = key = (owner, name, self.frame.depth)
        self.latest[key] = cell
        return cell

    def write(self, cell: Cell, value: Value) -> None:
        if cell.born < self.horizon:
            self.journal.append((cell, cell.value))
        cell.value = value

    def begin(self) -> int:
        """Journal every cell that exists now. The caller restores the horizon that it returns."""
        outer = self.horizon
        self.horizon = self.clock = self.clock + 1
        return outer

    def changes(self, mark: int, horizon: int) -> dict[Cell, Value]:
        return {cell: cell.value for cell, _ in self.journal[mark:] if cell.born < horizon}

    def undo(self, mark: int, horizon: int) -> None:
        journal = self.journal
        while len(journal) > mark:
            cell, value = journal.pop()
            if cell.born < horizon:
                cell.value = value

    def assume(self, condition: Term) -> None:
        """Extend the path."""
        learnt = []
        if isinstance(condition, Node):
            for fact in (condition, *(condition.args if condition.op is nodes.AND else ())):
                learnt += self._learn(fact)
            if condition.op is nodes.NOT and condition.args[0].op is nodes.OR:
                for fact in condition.args[0].args:
                    learnt += self._learn(terms.negate(fact))
        self.path.append(condition)
        self._learnt.append(learnt)

    def know(self, fact: Term) -> None:
        """Record something that the path's last condition implies."""
        self._learnt[-1] += self._learn(fact)

    def _learn(self, fact: Term) -> list[Node]:
        opposite = terms.negate(fact)
        if not isinstance(fact, Node) or not isinstance(opposite, Node) or fact in self.facts:
            return []
        self.facts[fact], self.facts[opposite] = 1, 0
        return [fact, opposite]

    def retreat(self, length: int) -> None:
        """Cut the path back."""
        while len(self.path) > length:
            self.path.pop()
            for fact in self._learnt.pop():
                self.facts.pop(fact, None)

    def decide(self, condition: Term) -> Term:
        """The condition, simplified by what the path has settled."""
        if isinstance(condition, int) or not self.facts:
            return condition
        known = self.facts.get(condition)
        if known is not None:
            return known
        op = condition.op
        if op is nodes.AND or op is nodes.OR:
            parts = [self.facts.get(part, part) for part in condition.args]
            if any(isinstance(part, int) for part in parts):
                return self.decide(terms.all_of(parts) if op is nodes.AND else terms.any_of(parts))
        elif op is nodes.NOT and condition.args[0].op is not nodes.EQ:
            return terms.negate(self.decide(condition.args[0]))
        return condition

    def aside(self, *, unevaluated: bool = False) -> _Aside:
        """Evaluate apart from the run: no event is kept and no older cell stays changed."""
        return _Aside(self, unevaluated)


class _Aside:
    """A context that gives the events made in it. A generator would take twice as long."""

    __slots__ = ("cleanups", "horizons", "lengths", "m", "saved", "unevaluated")

    def __init__(self, m: State, unevaluated: bool) -> None:
        self.m = m
        self.unevaluated = unevaluated

    def __enter__(self) -> list[p.Statement]:
        m = self.m
        self.saved = (m.body, m.frame, m.at, m.is_constant, m.is_unevaluated)
        self.cleanups = cleanups = m.frame.cleanups
        self.lengths = (len(m.path), len(m.journal), len(m.buffers), len(m.queues), len(cleanups))
        self.horizons = (m.begin(), m.horizon)
        m.body = []
        m.is_constant, m.is_unevaluated = True, self.unevaluated
        return m.body

    def __exit__(self, *_: object) -> None:
        m = self.m
        path, mark, buffers, queues, alive = self.lengths
        m.horizon, horizon = self.horizons
        m.undo(mark, horizon)
        m.retreat(path)
        del self.cleanups[alive:]
        if self.unevaluated:
            del m.buffers[buffers:], m.queues[queues:]
        m.body, m.frame, m.at, m.is_constant, m.is_unevaluated = self.saved
