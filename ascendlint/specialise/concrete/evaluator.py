"""The state of a concrete run, and what the shared parts of the evaluator ask of it."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Final, NoReturn, Protocol

from ascendlint.events import program as p
from ascendlint.events import terms
from ascendlint.events.nodes import Kind
from ascendlint.events.target import Target
from ascendlint.frontend import syntax as s
from ascendlint.launches import HostFault
from ascendlint.messages import msg
from ascendlint.positions import NOWHERE, Position
from ascendlint.specialise import (
    classes,
    conversions,
    declarations,
    objects,
    overloads,
    pointers,
    typenames,
)
from ascendlint.specialise.concrete import calls, expressions, memory, statements
from ascendlint.specialise.concrete.trace import BAD_ACCESS, Cut, Fault, Stamp, Trace
from ascendlint.specialise.evaluator import Evaluator
from ascendlint.specialise.initialisers import INITIALIZER_LIST, ITEMS
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.overloads import Chosen
from ascendlint.specialise.scopes import (
    CONSTRUCTOR,
    ClassScope,
    ClassTemplate,
    Declared,
    Global,
    IndexedScope,
    Namespace,
    Scope,
    flattened,
)
from ascendlint.specialise.state import Frame
from ascendlint.specialise.translation import Translation
from ascendlint.specialise.types import ClassType, EnumType, IntType, Type
from ascendlint.specialise.values import (
    VOID,
    Array,
    Cell,
    Float,
    Int,
    Object,
    Stored,
    Unknown,
    Value,
    View,
    unset,
)

GIVEN: Final = "__given"  # The name of an array whose length the operator's caller chose.
UNSET: Final = "a variable is read before it is set"
_FORMULAS: Final = ("sizes.h", "matmul.h")  # A fault in our version of these may not be in theirs.
_TEMPLATE_STEPS: Final = 3_000_000  # For instantiation and overloads, which later runs reuse.


class Linker(Protocol):
    def definitions(self, scope: IndexedScope, name: str, header: str) -> Iterator[list[Declared]]:
        """Read each source file that may define what `header` declares, and give its namesakes."""


class _Contents:
    """Stands in the journal for a dictionary, so that undoing a run restores its entries."""

    def __init__(self, entries: dict[Any, Value], born: int) -> None:
        self._entries = entries
        self.born = born

    def _restore(self, before: dict[Any, Value]) -> None:
        self._entries.clear()
        self._entries.update(before)

    value = property(None, _restore)


def _is_singleton(node: s.Class) -> bool:
    """Whether a static method returns a reference to the class."""
    for member in flattened(node.members.get() if node.members else ()):
        if isinstance(member, s.Function) and "static" in member.specifiers:
            result = member.signature.get().result
            if (
                isinstance(result, s.ReferenceTo)
                and typenames.plain_name(result.inner) == node.name.plain
            ):
                return True
    return False


class Concrete(Evaluator):
    """One evaluator serves many runs, so that templates and constants are worked out once."""

    def __init__(
        self,
        unit: Translation,
        target: Target,
        natives: Mapping[str, Callable[..., Any]],
        linker: Linker,
    ) -> None:
        """`natives` define what the prelude only declares, by qualified name: see `calls`."""
        super().__init__(unit, target, "host", _TEMPLATE_STEPS)
        self.concrete = self
        self.handlers = expressions.HANDLERS
        self.statement_handlers = statements.HANDLERS
        self.natives = natives
        self.linker = linker
        self.given: dict[type, Any] = {}  # What the natives answer from, such as the chip.
        self.trace = Trace()
        self.most_steps = 0
        self.jump = ""  # What is being left: "return", "break", "continue" or ":label".
        self.returned: Value = VOID
        self.watched: dict[Cell, Value] | None = None  # Old values, while a loop may be endless.
        self.reshaped = 0  # Counts changes to containers.
        self.known: dict[Any, Any] = {}  # What holds in every run: types, plans, shared classes.

    @contextmanager
    def run(self, most_steps: int, *, lasting: bool = False) -> Iterator[Trace]:
        """Unless the run is `lasting`, all that it changes is undone afterwards."""
        self.trace, self.most_steps, self.steps = Trace(), most_steps, 0
        self.frame, self.at = Frame("", None, None, 0, False), NOWHERE
        self.watched, self.open_types = None, 0
        mark, cells = len(self.journal), dict(self.cells)
        self.begin()
        horizon = self.horizon
        try:
            yield self.trace
        finally:
            if not lasting:
                self.undo(mark, horizon)
                self.raws.clear()
                for key, value in self.cells.items():  # A function's statics start afresh.
                    if isinstance(key, Global) and isinstance(key.scope, IndexedScope):
                        cells[key] = value
                self.cells = cells

    def here(self) -> Position:
        """The place in the user's code."""
        frame = self.frame
        return frame.site.position if frame.is_prelude and frame.site else self.at

    def note_fault(self, rule: str, message: str) -> None:
        if self.is_unevaluated:
            return
        if self.trace.read_invented:
            raise NotUnderstood(msg("with values of our own choice, {0}", msg(message)))
        if self.at.path.endswith(_FORMULAS) and self.unit.is_prelude(self.at):
            raise NotUnderstood("a function of the SDK is given what it does not take")
        self.trace.faults.append(HostFault(rule, message, self.here()))

    def fault(self, rule: str, message: str) -> NoReturn:
        self.note_fault(rule, message)
        raise NotUnderstood(message) if self.is_unevaluated else Fault

    def stamp(self, cell: Cell, value: Value) -> None:
        """Assign a scalar, and remember where."""
        trace, before = self.trace, value.value if type(value) is Cell else value
        value = conversions.scalar(self, before, cell.type)
        if isinstance(value, (Int, Float)):
            cut = trace.cuts and (trace.cuts.get(value) or trace.cuts.get(before))
            value = type(value)(value.term, value.type)  # type: ignore[arg-type]
            trace.stamps[value] = Stamp(self.here(), trace.read_invented)
            if cut:
                trace.cuts[value] = cut
        self.write(cell, value)

    def changing(self, entries: dict[Any, Value], born: int) -> None:
        """Call before a container's elements are added, removed or moved."""
        self.reshaped += 1
        if born < self.horizon:
            self.journal.append((_Contents(entries, born), dict(entries)))  # type: ignore[arg-type]

    # In place of the partial evaluator's events and variables.

    def emit(self, statement: p.Statement) -> None:
        """Host code has no events."""

    def gap(self, reason: str, touched: Sequence[Value] = (), may_sync: bool = True) -> NoReturn:
        raise NotUnderstood(reason)

    def fresh(self, name: str, kind: Kind, lo: int, hi: int, is_real: bool = False) -> NoReturn:
        raise NotUnderstood(name)

    def any_value(self, name: str, kind: Kind, type: Type) -> Value:
        if self.is_unevaluated:  # Only the type of the whole expression counts, as of `!f(x)`.
            return Int(1, type.bare) if isinstance(type.bare, IntType) else unset(type.bare)
        raise NotUnderstood(UNSET if name == "uninitialised" else "a variable is used as bytes")

    def new_cell(self, value: Value, type: Type, name: str, owner: str = "") -> Cell:
        return Cell(value, type, name, self.clock)

    def write(self, cell: Cell, value: Value) -> None:
        if cell.born < self.horizon:
            self.journal.append((cell, cell.value))
        if self.watched is not None:
            self.watched.setdefault(cell, cell.value)
        cell.value = value

    # Asked by the shared parts.

    def invoke(
        self, chosen: Chosen, this: Object | None, arguments: Sequence[Value], is_constructor: bool
    ) -> Value:
        return calls.invoke(self, chosen, this, arguments, is_constructor)

    def narrowed(self, value: Int, type: IntType, explicit: bool) -> Int:
        """A change of sign alone, such as -1 into a `uint32_t`, loses nothing."""
        before = self.number(value)
        made = Int(terms.wrapped(before, type.bits, type.signed), type)
        signed = terms.wrapped(before, value.type.bits, True)
        if not explicit and not -(1 << type.bits - 1) <= signed < 1 << type.bits:
            self.trace.cuts[made] = Cut(self.here(), before)
        return made

    def truncated(self, value: Float, type: IntType) -> Value:
        number = value.term
        assert isinstance(number, float)
        if math.isfinite(number) and type.lo <= int(number) <= type.hi:
            return Int(int(number), type)
        return Unknown(f"{number:g} is converted to `{type.name}`, which cannot hold it", type)

    def reinterpreted(self, whole: Value, offset: int, type: Type) -> Value:
        if isinstance(whole, Array) and whole.name == GIVEN and offset >= self.size_of(whole.type):
            return self.load(self.out_of_range(whole, len(whole.items)))
        return memory.decoded(memory.read(self, whole, offset, self.size_of(type)), type)

    def overwrite(self, view: View, value: Value) -> None:
        source = pointers.address_of(self, conversions.convert(self, value, view.type))
        memory.copy(self, pointers.address_of(self, view), source, self.size_of(view.type))

    def number(self, value: Value) -> int:
        term = self.integer(value)
        assert isinstance(term, int)
        return term

    def out_of_range(self, array: Array, index: int) -> Value:
        """The run goes on for as long as it does not use what lies there."""
        length = len(array.items) if array.name == ITEMS else array.type.length
        if length is None:
            raise NotUnderstood(msg("the length of `{0}` is not known", array.name))
        if array in self.trace.rows and length:  # Hosts walk a matrix through its first row.
            outer, row = self.trace.rows[array]
            if 0 <= row + index // length < (outer.type.length or 0):
                return self.index(self.index(outer, row + index // length), index % length)
        what = msg("a container") if array.name in (ITEMS, GIVEN) else f"`{array.name}`"
        message = msg("the host uses element {0} of {1}, which has {2}", index, what, length)
        if array.name == GIVEN:
            self.trace.reads_absent = True
        else:
            self.note_fault(BAD_ACCESS, message)
        made = objects.blank(self, array.type.element, "element")
        for cell in objects.cells(self, made):
            cell.value = Unknown(message, cell.type)
            self.trace.strays.append((cell, cell.value))
        return made

    def absent(self, owner: Stored) -> Value:
        """What a method is called on, through a null pointer."""
        if not self.is_unevaluated:
            self.fault(BAD_ACCESS, "the host calls a method through a null pointer")
        return objects.blank(self, owner.type, "value")

    def copy_into(self, target: Value, source: Value) -> None:
        if isinstance(target, Cell) and isinstance(source, Cell):
            self.write(target, source.value)
        elif isinstance(target, Object) and isinstance(source, Object):
            for mine, theirs in zip(target.bases, source.bases, strict=False):
                self.copy_into(mine, theirs)
            shared = objects.references(self, target.type)
            for key, field in target.fields.items():
                if key not in shared and key in source.fields:
                    self.copy_into(field, source.fields[key])
        elif isinstance(target, Array) and isinstance(source, Array) and target is not source:
            if target.name == ITEMS:
                self.changing(target.items, target.born)
                copies = {i: objects.clone(self, x, "element") for i, x in source.items.items()}
                target.items.clear()
                target.items.update(copies)
                return
            for index in list(target.items | source.items):
                self.copy_into(self.element(target, index), self.element(source, index))
            if target.rest is not None and source.rest is not None:
                self.changing(target.items, target.born)
                self.write(target.rest, source.rest.value)

    def list_element(self, type: ClassType) -> Type | None:
        """The `T` of the class's constructor from a `std::initializer_list<T>`, if it has one."""
        if ("list", type) not in self.known:
            taken: list[Type] = [type]
            constructors = classes.special(self, type, CONSTRUCTOR)
            for node, home in constructors.candidates if constructors else ():
                if isinstance(node, s.Function) and not node.templates:
                    first = node.signature.get().parameters[:1]
                    taken += [typenames.type_of(self, x.type, home).bare for x in first]
            lists = (x for x in taken if isinstance(x, ClassType))
            found = (x.arguments[0].bare for x in lists if x.qualified == INITIALIZER_LIST)
            self.known["list", type] = next(found, None)
        element: Type | None = self.known["list", type]
        return element

    def started(self, node: s.Variable, value: Value) -> Value:
        """A static variable, in which whatever has no initialiser is zero."""
        if "extern" in node.specifiers and node.value is None and node.arguments is None:
            reason = msg("no source file that was found defines `{0}`", node.name.parts[-1].name)
            return Unknown(reason, value.type)
        for cell in objects.cells(self, value):
            if cell.value is unset(cell.type):
                cell.value = conversions.zero(cell.type)
        return value

    # Source files that are compiled apart.

    def one_class(
        self, made: ClassType | ClassTemplate, scope: IndexedScope
    ) -> ClassType | ClassTemplate:
        """A header's class is the same in every source file that includes the header."""
        if not isinstance(scope, Namespace):
            return made
        node = made.primary.node if isinstance(made, ClassTemplate) else made.declaration.node
        # A project may keep two copies of a header. The linker gives both the same singletons.
        copy = self.known.setdefault((made.qualified, os.path.basename(node.position.path)), made)
        first = copy if copy is not made and _is_singleton(node) else made
        found: ClassType | ClassTemplate = self.known.setdefault(
            (made.qualified, node.position), first
        )
        return found

    def one_enum(self, made: EnumType, scope: IndexedScope) -> EnumType:
        key = (scope.qualify(made.name), made.base, *made.items.items())
        found: EnumType = self.known.setdefault(key, made)
        return found

    def _elsewhere(self, scope: IndexedScope, name: str, header: str) -> Iterator[list[Declared]]:
        for declared in self.linker.definitions(scope, name, header):
            yield declared + declarations.defined_outside(self, scope, name)

    def linked(self, chosen: Chosen, home: Scope, name: str) -> Chosen:
        """A function that this file only declares, with its definition if another file has it."""
        if isinstance(home, IndexedScope) and not self.unit.is_prelude(chosen.declaration.position):
            for found in self._elsewhere(home, name, chosen.declaration.position.path):
                chosen = overloads.with_definition(self, chosen, home, found)
                if chosen.definition is not None:
                    break
        return chosen

    def linked_variable(self, declared: s.Variable, scope: IndexedScope, name: str) -> Global:
        key = ("variable", scope.qualify(name))
        for found in (
            self._elsewhere(scope, name, declared.position.path) if key not in self.known else ()
        ):
            for node, home in found:
                if isinstance(node, s.Variable) and (node.value or "extern" not in node.specifiers):
                    inner = scope if isinstance(scope, ClassScope) else home
                    made = self.known[key] = Global(node, overloads.seen_from(inner, home))
                    return made
        linked: Global = self.known.get(key) or Global(declared, scope)
        return linked
