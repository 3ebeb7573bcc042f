"""One run of the evaluator: its state, and the operations that models and other parts share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from ascendlint.events import nodes
from ascendlint.events import program as p
from ascendlint.events.nodes import Kind, Term
from ascendlint.events.regions import Place
from ascendlint.events.target import Target
from ascendlint.frontend import syntax as s
from ascendlint.messages import msg
from ascendlint.positions import Position
from ascendlint.specialise import (
    access,
    calls,
    classes,
    conversions,
    expressions,
    flow,
    lookup,
    merging,
    objects,
    templates,
    threads,
    tiling,
)
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.scopes import Closure, Functions, Global, Scope
from ascendlint.specialise.state import OutOfSteps, State
from ascendlint.specialise.types import ClassType, FloatType, IntType, Type
from ascendlint.specialise.values import (
    VOID,
    Address,
    Array,
    Braced,
    Cell,
    Float,
    Int,
    Object,
    OpenField,
    Stored,
    Unknown,
    Value,
)

if TYPE_CHECKING:
    from ascendlint.specialise.translation import Translation


class Evaluator(State):
    """See `native.Machine` for what the methods mean."""

    def __init__(self, unit: Translation, target: Target, core: str, budget: int) -> None:
        super().__init__(unit, target, core, budget)
        self.handlers = expressions.HANDLERS
        self.auto_sync = True
        self.tiling_key: int | None = None
        self.folded: dict[str, int] = {}  # The tiling fields that are constants.
        self.keys_tested: dict[int, None] = {}
        self.task_type = ""
        self.is_task_type_fixed = False
        self.rejected: Position | None = None
        self.in_vector_scope = False
        self.divisors: dict[tuple[Term, Term], Term] = {}
        self.in_threads = False
        self.is_simt: bool | None = False
        self.follows_threads = False  # Whether the bodies of SIMT functions are evaluated.
        self.thread_steps = 0  # What those have cost.
        self.open_types = 0
        self.active: dict[object, list[int]] = {}  # The path's length at each open call.

    def check_budget(self) -> None:
        if self.steps > self.budget:
            raise OutOfSteps

    def gap(self, reason: str, touched: Sequence[Value] = (), may_sync: bool = True) -> None:
        places = tuple(dict.fromkeys(x for value in touched for x in self._places(value)))
        self.gaps += 1
        self.emit(p.NotModelled(self.site(), reason, places, may_sync))
        if self.outside is not None:
            self.outside.passed_over(touched)

    def _places(self, value: Value) -> list[Place]:
        if isinstance(value, Braced):
            return [place for item in value.items for place in self._places(item)]
        found = []
        for _, option in merging.alternatives(value):
            for held in [cell.value for cell in objects.cells(self, option)] or [option]:
                for _, one in merging.alternatives(held):
                    if isinstance(one, (Address, Stored)) and one.place.memory:
                        found.append(one.place)
        return found

    def any_value(self, name: str, kind: Kind, type: Type) -> Value:
        type = type.bare
        if not isinstance(type, (IntType, FloatType)):
            return Unknown(msg("the value of `{0}` is not known", name), type)
        lo, hi = (type.lo, type.hi) if isinstance(type, IntType) else (-1, 1)
        variable = self.fresh(name, kind, lo, hi, isinstance(type, FloatType))
        self.body.append(p.Choose(self.site(), variable))
        return Int(variable, type) if isinstance(type, IntType) else Float(variable, type)

    def state(self, key: object, initial: Value) -> Cell:
        cell: Cell | None = self.cells.get(("state", key))
        if cell is None:
            name = " ".join(map(str, key)) if isinstance(key, tuple) else str(key)
            cell = self.cells["state", key] = Cell(initial, initial.type, name, 0)
            self.latest[name], self.states[name] = cell, (key, initial)
        return cell

    def load(self, value: Value) -> Value:
        if type(value) is Cell and type(value.value) is Int:
            return value.value
        return value if type(value) is Int else access.load(self, value)

    def assign(self, target: Value, value: Value) -> None:
        access.assign(self, target, value)

    def member(self, owner: Value, name: str) -> Value:
        return access.member(self, owner, name)

    def element(self, array: Array, index: Term) -> Value:
        return access.element(self, array, index)

    def index(self, owner: Value, position: Term, name: str = "") -> Value:
        return access.index(self, owner, position, name)

    def integer(self, value: Value) -> Term:
        return value.term if type(value) is Int else conversions.integer(self, value)

    def size_of(self, type: Type) -> int:
        return classes.size_of(self, type)

    def denoted(self, entity: Any) -> Value:
        return expressions.denoted(self, entity)

    def convert(self, value: Value, type: Type) -> Value:
        if isinstance(value, Object) and (part := classes.part(value, type.bare)) is not None:
            return part
        return conversions.convert(self, value, type)

    def create(self, type: Type, name: str = "") -> Value:
        return objects.create(self, type, name)

    def find(self, name: str, arguments: Sequence[Any] | None = None) -> Any:
        found = self.unit.found.get(name)
        if found is None:
            found = self.unit.root
            for part in name.split("::"):
                found = lookup.inside(self, found, part)
            self.unit.found[name] = found
        if arguments is not None:
            found = templates.instantiate(self, found, list(arguments), name)
        return self._plain(found)

    def find_in(self, type: Type, name: str) -> Any:
        try:
            return self._plain(lookup.inside(self, type, name))
        except NotUnderstood:
            return None

    def _plain(self, entity: Any) -> Any:
        return self.load(self.denoted(entity)) if isinstance(entity, Global) else entity

    def call(self, function: Value, arguments: Sequence[Value]) -> Value:
        return calls.call_value(self, function, arguments)

    def specifiers(self, function: Value) -> frozenset[str]:
        function = function.functions if isinstance(function, Closure) else function
        candidates = function.candidates if isinstance(function, Functions) else ()
        return frozenset(x for node, _ in candidates for x in getattr(node, "specifiers", ()))

    def branch(
        self, condition: Term, then: Callable[[], Value], otherwise: Callable[[], Value]
    ) -> Value:
        result = flow.branch(self, condition, lambda: then() or VOID, lambda: otherwise() or VOID)
        return VOID if result is None else result

    def capture(self, run: Callable[[], object]) -> p.Body:
        outer, before = self.body, self.in_vector_scope
        events: list[p.Statement] = []
        self.body = events
        self.in_vector_scope = True
        try:
            run()
        finally:
            self.body, self.in_vector_scope = outer, before
        return tuple(events)

    def _capture_undone(self, run: Callable[[], object]) -> tuple[p.Body, list[Cell]]:
        """Its events, and the older cells that it changed, which get their values back."""
        mark, length, outer = len(self.journal), len(self.path), self.begin()
        horizon = self.horizon
        try:
            events = self.capture(run)
            changes = self.changes(mark, horizon)
        finally:
            self.undo(mark, horizon)
            self.retreat(length)
            self.horizon = outer
        return events, [x for x in changes if merging.differ(x.value, changes[x])]

    def capture_repeated(self, run: Callable[[], object]) -> p.Body:
        forgotten: set[Cell] = set()
        while True:
            events, changed = self._capture_undone(run)
            changed = [x for x in changed if x not in forgotten]
            if not changed:
                return events
            for cell in changed:
                if cell.key in self.states:
                    raise NotUnderstood(msg("a callback leaves `{0}` changed", cell.name))
                self.write(cell, self.any_value(cell.name, Kind.COMPUTED, cell.type))
            forgotten.update(changed)

    def capture_threads(self, run: Callable[[], object]) -> p.Body | None:
        if not self.follows_threads or self.in_threads:
            return None
        before = (self.gaps, self.rejected, self.wants_unrolling, self.longest_indexed)
        start, self.in_threads = self.steps, True
        try:
            body, changed = self._capture_undone(run)
            is_understood = self.gaps == before[0] and threads.is_scalar_code(body)
            return body if is_understood and all(x.key in self.states for x in changed) else None
        except NotUnderstood:
            return None
        finally:
            self.gaps, self.rejected, self.wants_unrolling, self.longest_indexed = before
            self.thread_steps += self.steps - start
            self.in_threads = False

    def launch_bound(self, function: Value) -> int | None:
        function = function.functions if isinstance(function, Closure) else function
        match function.candidates if isinstance(function, Functions) else ():
            case [(s.Function() as node, scope)] if node.body is not None:
                names = {x.name for template in node.templates for x in template}
                words = {word for specifier in node.specifiers for word in specifier.split()}
                return threads.launch_bound(self, node, scope) if not names & words else None
        return None

    def sole_base(self, type: ClassType) -> ClassType | None:
        body = classes.body(self, type)
        adds_nothing = not body.declared and not body.unknown_base
        return body.bases[0] if adds_nothing and len(body.bases) == 1 else None

    def prefer_unrolling(self) -> None:
        self.wants_unrolling = True

    def tiling_data(self, type: Type | None, prefix: str = "") -> Value:
        if type is not None and isinstance(bare := type.bare, ClassType):
            return tiling.record(self, bare, prefix, "")
        return OpenField(prefix.rstrip("."))

    def core_index(self) -> Term:
        return nodes.variable("block", Kind.CORE_INDEX, 0, self.target.most_cores - 1)

    def core_count(self) -> Term:
        return nodes.variable("GetBlockNum()", Kind.CORE_COUNT, 1, self.target.most_cores)

    def sub_core(self) -> Term:
        if not self.task_type.endswith("1_2"):
            return 0
        return nodes.variable("GetSubBlockIdx()", Kind.SUB_CORE, 0, 1)

    def launch(self, node: s.Launch, scope: Scope) -> Value:
        if self.host is None:
            raise NotUnderstood("a kernel is launched from device code")
        self.host.record(self, node, scope)
        return VOID
