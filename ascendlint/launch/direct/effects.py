"""What a statement could change, worked out from its syntax so that it need not be run.

`ReadFile(path, size, buffer)` forgets `size` if the function takes it by reference, and what
`buffer` points to, but not `buffer` itself.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from enum import IntEnum
from typing import Any, Final

from ascendlint.frontend import syntax as s
from ascendlint.launch.direct.memory import Allocation, elements_holder
from ascendlint.launch.trees import children, last_name
from ascendlint.specialise import expressions, lookup, typenames
from ascendlint.specialise.concrete import Concrete
from ascendlint.specialise.initialisers import ITEMS
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.scopes import CONSTRUCTOR, Closure, Functions, Scope
from ascendlint.specialise.types import ClassType, Type
from ascendlint.specialise.values import Array, Cell, Object, Pointer, Raw, Unknown, Value, View

THROW: Final = "exceptions are not modelled"  # The front end's reason for a `throw`.
# Methods of the standard library: those that lead to a container's elements, those that change
# nothing, and those of a file that take their numbers by value.
_VIEWS: Final = frozenset({"data", "begin", "end", "at", "front", "back", "get"})
_OBSERVERS: Final = frozenset(
    ("size", "length", "empty", "c_str", "str", "count", "find", "rfind")
    + tuple(f"find_{x}_of" for x in ("first", "last", "first_not", "last_not"))
)
_OF_FILES: Final = frozenset({"open", "read", "write", "seekg", "sgetn"})
_TAKE_REFERENCES: Final = frozenset({"getline", "exchange", "ref", "from_chars", "advance"})


class Use(IntEnum):
    """What may be changed through an expression."""

    NOTHING = 0
    POINTEES = 1  # What it points to, and what any pointer in it points to.
    ELEMENTS = 2  # A container's elements as well, but not their number.
    ALL = 3


def _is_const(type: s.Expr) -> bool:
    return isinstance(type, s.Qualified) and type.const


def _use_as(type: s.Expr) -> Use:
    """Of the argument for a parameter, or the initialiser of a variable, of this type."""
    while isinstance(type, s.Qualified):
        type = type.inner
    if isinstance(type, s.ReferenceTo) and not _is_const(type.inner):
        return Use.ALL
    return Use.NOTHING if isinstance(type, s.PointerTo) and _is_const(type.inner) else Use.POINTEES


def _is_path(node: s.Expr) -> bool:
    """Whether it is a variable or a member of one, which can be evaluated with no effect."""
    return _is_path(node.owner) if isinstance(node, s.Member) else type(node) in (s.Name, s.This)


class Effects:
    """Lists the changes of one statement, and then makes all that they touch unknown."""

    def __init__(self, m: Concrete, scope: Scope, globals_of: Callable[[str], Iterator[Value]]):
        """`globals_of` gives the variables outside functions that a function could change."""
        self._m = m
        self._scope = scope
        self._globals_of = globals_of
        self._changed: list[tuple[Value, Use]] = []
        self._closures: set[s.Function] = set()

    def forget(self, reason: str) -> None:
        seen: set[tuple[Value, Use]] = set()
        while self._changed:
            change = self._changed.pop()
            if change not in seen:
                seen.add(change)
                self._forget(*change, reason)

    def _forget(self, value: Value, use: Use, reason: str) -> None:
        inner: list[tuple[Any, Use]] = []
        if isinstance(value, Cell):
            inner = [(value.value, Use.POINTEES)]
            if use is Use.ALL:
                self._m.write(value, Unknown(reason, value.type))
        elif isinstance(value, (Pointer, Raw, View)) and value.target is not None:
            inner = [(value.target, Use.ALL)]
        elif isinstance(value, Allocation):
            value.forget(reason)
        elif isinstance(value, Array):
            use = use if value.name == ITEMS and use is Use.POINTEES else Use.ALL
            inner = [(x, use) for x in (*value.items.values(), value.rest) if x is not None]
        elif isinstance(value, Object):
            for name, member in (*value.fields.items(), *(("", base) for base in value.bases)):
                if name != ITEMS or isinstance(member, Array):
                    inner.append((member, use))
            if use is Use.ALL and (holder := elements_holder(value)):
                type = holder.fields[ITEMS].type
                holder.fields[ITEMS] = Cell(Unknown(reason, type), type, ITEMS, self._m.clock)
        elif isinstance(value, Closure):
            self._call_closure(value)
        self._changed += inner

    def _call_closure(self, closure: Closure) -> None:
        outer = self._scope
        for node, self._scope in closure.functions.candidates:
            if node not in self._closures and node.body is not None:
                self._closures.add(node)
                self.add(node.body.get().block)
        self._scope = outer

    def add(self, node: s.Node, use: Use = Use.NOTHING) -> None:
        """Raises `NotUnderstood` for code that could not be parsed, which may do anything."""
        match node:
            case s.Unreadable() if node.reason != THROW:
                raise NotUnderstood(node.reason)
            case s.Name() | s.This() | s.Member():
                self._add_path(node, use)
            case s.Assign():
                self.add(node.target, Use.ALL)
                self.add(node.value, Use.POINTEES)
            case s.Unary(operator="++" | "--"):
                self.add(node.operand, Use.ALL)
            case s.Unary(operator="&"):
                self.add(node.operand, Use.ALL if use else use)
            case s.Unary(operator="*"):
                self.add(node.operand, min(use, Use.POINTEES))
            case s.Index():
                self.add(node.owner, Use.ELEMENTS if use > Use.POINTEES else use)
                self.add(node.index)
            case s.Binary(operator="<<" | ">>") if self.is_stream(node):
                self.add(node.left, Use.ALL)
                self.add(node.right, Use.ALL if node.operator == ">>" else Use.NOTHING)
            case s.Binary():
                self._add_all(children(node), min(use, Use.POINTEES))
            case s.Cast():
                is_reference = isinstance(node.type, s.ReferenceTo)
                self.add(node.operand, use if is_reference else min(use, Use.POINTEES))
            case s.Call():
                self._add_call(node, use)
            case s.Launch() | s.New():
                self._add_all(node.arguments, Use.POINTEES)
            case s.Variable() if node.arguments is not None:
                self._add_call(s.Call(node.type, node.arguments, node.position), Use.POINTEES)
            case s.Variable():
                self._add_all([node.value] if node.value else [], _use_as(node.type))
            case s.Unpack():
                self.add(node.value, Use.ALL if node.by_reference else Use.POINTEES)
            case s.RangeLoop():
                self.add(node.range, min(_use_as(node.variable.type), Use.ELEMENTS))
                self.add(node.body)
            case s.SizeOf():
                pass
            case _:
                self._add_all(children(node), use if isinstance(node, s.Expr) else Use.NOTHING)

    def _add_all(self, nodes: Iterator[s.Node] | Sequence[s.Node], use: Use) -> None:
        for node in nodes:
            self.add(node, use)

    def _value(self, node: s.Expr) -> Value | None:
        with suppress(NotUnderstood, lookup.NoMember):
            return expressions.evaluate(self._m, node, self._scope) if _is_path(node) else None
        return None

    def _add_path(self, node: s.Name | s.This | s.Member, use: Use) -> None:
        value = self._value(node) if use else None
        if value is not None and not isinstance(value, Unknown):
            self._changed.append((value, use))
        elif isinstance(node, s.Member):
            self.add(node.owner, min(use, Use.POINTEES) if node.arrow else use)

    def is_stream(self, node: s.Expr) -> bool:
        while isinstance(node, s.Binary) and node.operator in ("<<", ">>"):
            node = node.left
        return (value := self._value(node)) is not None and not value.type.bits

    def _add_call(self, node: s.Call, use: Use) -> None:
        callee = node.callee
        name = last_name(callee.name if isinstance(callee, s.Member) else callee)
        found = self._callee(callee, name)
        if isinstance(found, Type) and not isinstance(found, ClassType):
            return self._add_all(node.arguments, min(use, Use.POINTEES))
        functions = self._m.find_in(found, CONSTRUCTOR) if isinstance(found, Type) else found
        candidates = functions.candidates if isinstance(functions, Functions) else ()
        signatures = [x.signature.get() for x, _ in candidates if isinstance(x, s.Function)]
        changes_object = not signatures or not all(x.const for x in signatures)
        # PyTorch marks the functions that change a tensor: `resize_`, `add_out`.
        keeps_tensors = not signatures and not name.endswith(("_", "_out"))
        if isinstance(callee, s.Member):
            changes_object &= not (keeps_tensors and self._is_tensor(callee.owner))
            of_owner = Use.ALL if changes_object else Use.POINTEES
            if name in _VIEWS | _OBSERVERS and all(
                self._m.unit.is_prelude(x.position) for x, _ in candidates
            ):
                of_owner = Use.ELEMENTS if use and name in _VIEWS else Use.NOTHING
            self.add(callee.owner, min(of_owner, Use.POINTEES) if callee.arrow else of_owner)
        elif not isinstance(found, (Functions, Type)):
            self.add(callee, Use.ALL if isinstance(found, Object) else Use.POINTEES)
        elif isinstance(found, Functions) and found.owner and (this := self._m.frame.this):
            self._changed.append((this, Use.ALL if changes_object else Use.POINTEES))
        self._changed += ((variable, Use.ALL) for variable in self._globals_of(name))

        is_standard = isinstance(callee, s.Name) and callee.parts[0].name == "std"
        by_value = name in _OF_FILES or (is_standard and name not in _TAKE_REFERENCES)
        for place, argument in enumerate(node.arguments):
            uses = [
                _use_as(x.parameters[min(place, len(x.parameters) - 1)].type)
                if x.parameters and (place < len(x.parameters) or x.parameters[-1].pack)
                else Use.POINTEES
                for x in signatures
            ]
            is_kept = by_value or (keeps_tensors and self._is_tensor(argument))
            self.add(argument, max(uses, default=Use.POINTEES if is_kept else Use.ALL))
        return None

    def _is_tensor(self, node: s.Expr) -> bool:
        return isinstance(value := self._value(node), Object) and bool(value.base("at::Tensor"))

    def _callee(self, callee: s.Expr, name: str) -> object:
        """The functions, type or variable that is called. None if it is not declared."""
        m = self._m
        with suppress(NotUnderstood, lookup.NoMember):
            if isinstance(callee, s.Member) and _is_path(callee.owner):
                owner = expressions.member_owner(m, callee, self._scope)
                return m.find_in(owner.type.bare, name)
            if isinstance(callee, s.Name):
                return lookup.resolve(m, callee, self._scope)
            if isinstance(callee, typenames.TYPE_SYNTAX):
                return typenames.type_of(m, callee, self._scope).bare
        return None


def exits(node: s.Node) -> set[str]:
    """The jumps that can leave a statement: "return", "goto", "break", "continue" and "throw"."""
    if isinstance(node, s.Lambda | s.Function | s.Class):
        return set()
    found = {kind for child in children(node) for kind in exits(child)}
    if isinstance(node, s.Return | s.Jump):
        found.add(node.kind if isinstance(node, s.Jump) else "return")
    elif isinstance(node, s.Unreadable) or (
        isinstance(node, s.Call) and last_name(node.callee) in ("exit", "abort", "__throws")
    ):
        found.add("throw")
    elif isinstance(node, s.Loop | s.RangeLoop | s.Switch):
        found -= {"break"} if isinstance(node, s.Switch) else {"break", "continue"}
    return found


def always_leaves(node: s.Stmt | None) -> bool:
    """Whether a statement ends by leaving its function, as the arm of `if (failed)` does."""
    if isinstance(node, s.Block):
        return bool(node.statements) and always_leaves(node.statements[-1])
    if isinstance(node, s.Evaluate | s.Unreadable):
        return "throw" in exits(node) and not isinstance(getattr(node, "value", 0), s.Conditional)
    return isinstance(node, s.Return) or (isinstance(node, s.Jump) and node.kind == "goto")
