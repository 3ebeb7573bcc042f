"""What host code that is not followed may do: change all that it can reach, now or later."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence

from ascendlint.events.nodes import Kind
from ascendlint.specialise import initialisers, objects, types
from ascendlint.specialise.evaluator import Evaluator
from ascendlint.specialise.native import NotUnderstood, Written
from ascendlint.specialise.scopes import Closure, IndexedScope, Scope
from ascendlint.specialise.types import ClassType, IntType, PointerType, Type
from ascendlint.specialise.values import (
    FALSE,
    TRUE,
    AnyElement,
    Array,
    Braced,
    Cell,
    Choice,
    Int,
    Object,
    Pointer,
    Raw,
    Unknown,
    Value,
    View,
)

_REASON = "it is set by host code that was not followed"
_MOST_ELEMENTS = 1 << 48
# Functions of the C++ library and the framework that only read the numbers that they are given.
_READS_NUMBERS = re.compile(
    r"to_string|\w*To(?:Serial|Ascend)?String|s?n?printf(?:_s)?|(?:push|emplace)_back|emplace"
    r"|count|find|at|insert|assign|resize|reserve|append|ceil|floor|round|sqrt|pow|log2?|f?abs"
    r"|min|max|gcd|lcm|[GS]etDim|SetDimNum|AppendDim|Get(?:Int|Bool|Float|Str|List\w+|AttrPointer)"
    r"|GetPrimaryFormat|EnsureNotScalar"
)
# Functions that only look at an object, with the largest result if that is a count.
_LOOKS = {
    "GetDim": _MOST_ELEMENTS,
    "GetShapeSize": _MOST_ELEMENTS,
    "GetDimNum": 255,
    "size": _MOST_ELEMENTS,
}


class Outside:
    """The evaluator's `outside`, for one run."""

    def __init__(self, m: Evaluator, dispatch: Callable[[], Value | None]) -> None:
        self.m = m
        self.is_lost = m.state("lost", FALSE)  # A statement was passed over, so anything may hold.
        self.records: list[Value] = []  # What the raw tiling data has been seen as.
        self.sent = m.state("sent", Int(-1, types.INT32))  # Which of those the kernel gets.
        self._dispatch = dispatch
        self._kept: dict[Value, None] = {}

    def call(self, callee: Written, operands: Sequence[Value]) -> Value:
        """Only a method keeps the pointers that it is given."""
        m, name, is_method = self.m, callee.name, callee.is_method
        if name == "DoTilingImpl" and (status := self._dispatch()) is not None:
            return status
        if is_method and name in _LOOKS:
            type = types.INT64 if name in ("GetDim", "GetShapeSize") else types.UINT64
            return Int(m.fresh(name, Kind.UNKNOWN, 0, _LOOKS[name]), type)
        operands = list(map(_by_value, operands))
        if _READS_NUMBERS.fullmatch(name):
            self.forget(filter(_holds_pointer, operands))
        else:
            self.forget([*operands, *self._kept])
        if is_method:
            self.keep(operands)
        return Unknown(_REASON, types.unknown_type(_REASON))

    def lasting(self, type: Type) -> Object:
        """An object that lasts for the whole run, and holds nothing known."""
        if not isinstance(made := objects.blank(self.m, type, "tiling"), Object):
            raise NotUnderstood(f"`{type.name}` is not declared")
        self.start_unknown(made)
        initialisers.backdate(made, 0)
        return made

    def record(self, type: Type) -> Value:
        """The tiling data, which from now on has this type."""
        if not any(record.type is type.bare for record in self.records):
            self.records.append(self.lasting(type))
        index = [record.type for record in self.records].index(type.bare)
        self.m.write(self.sent, Int(index, types.INT32))
        return self.records[index]

    def raw_data_as(self, target: Value, type: PointerType) -> Value | None:
        """What a cast makes of a pointer to the raw tiling data. None for any other pointer."""
        wanted = type.target.bare
        if not is_raw_data(target) or wanted in (target.type, types.VOID, types.AUTO):
            return None
        if isinstance(wanted, ClassType):
            return Pointer(self.record(wanted), type)
        self.keep([Pointer(target, type)])
        return Unknown(_REASON, type)

    def passed_over(self, touched: Sequence[Value]) -> None:
        """A gap. One that names what it touched has done no more than a call with those."""
        if touched:
            self.forget([*self._kept, *(x for x in touched if isinstance(x, Object))])
            self.keep(touched)
        else:
            self.m.write(self.is_lost, TRUE)

    def keep(self, values: Iterable[Value]) -> None:
        """Unknown code now holds these, and may change them whenever it runs."""
        fresh = [_by_value(x) for x in values if _holds_pointer(x)]
        self._kept.update(dict.fromkeys(fresh))
        self.forget(fresh)

    def forget(self, values: Iterable[Value]) -> None:
        for cell in self._reached(values):
            before = cell.value
            self.m.write(cell, self._anything(cell))
            if cell.value is not before and _holds_pointer(before):
                self._kept[before] = None  # It may still point there.

    def start_unknown(self, made: Value) -> None:
        """Make new storage hold nothing known, on every path."""
        for cell in self._reached([made]):
            cell.value = self._anything(cell)

    def _anything(self, cell: Cell) -> Value:
        target = cell.value.target if isinstance(cell.value, Pointer) else None
        if isinstance(target, Object) and target.type.qualified.startswith("gert::"):
            return cell.value  # There is one context, so a pointer to it stays one.
        if isinstance(type := cell.type, IntType):
            return Int(self.m.fresh(cell.name, Kind.UNKNOWN, type.lo, type.hi), type)
        return Unknown(_REASON, type)

    def _reached(self, values: Iterable[Value]) -> list[Cell]:
        pending = list(values)
        seen: dict[Value, None] = {}
        while pending:
            if (value := pending.pop()) not in seen:
                seen[value] = None
                pending += self._behind(value)
        self.m.steps += len(seen) // 4
        return [value for value in seen if isinstance(value, Cell)]

    def _behind(self, value: Value) -> list[Value]:
        if isinstance(value, Cell):
            return [value.value]
        if isinstance(value, (Pointer, Raw, View)):
            return [value.target] if value.target else []
        if isinstance(value, Object):
            records = self.records if is_raw_data(value) else []
            return [*value.fields.values(), *value.bases, value.whole or value, *records]
        if isinstance(value, Array):
            return [*value.items.values(), value.rest or value]
        if isinstance(value, Choice):
            return [value.then, value.otherwise]
        if isinstance(value, Closure):
            return [value.this or value, *_captured(value.functions.candidates[0].scope)]
        if isinstance(value, AnyElement):
            return [value.array]
        return value.items if isinstance(value, Braced) else []


def is_raw_data(value: Value | None) -> bool:
    return isinstance(value, Object) and value.type.qualified == "gert::TilingData"


def _holds_pointer(value: Value) -> bool:
    if isinstance(value, Cell):
        return _holds_pointer(value.value)
    if isinstance(value, Choice):
        return _holds_pointer(value.then) or _holds_pointer(value.otherwise)
    if isinstance(value, Braced):
        return any(map(_holds_pointer, value.items))
    return isinstance(value, Closure) or (isinstance(value, Pointer) and value.target is not None)


def _by_value(operand: Value) -> Value:
    """A pointer variable is taken to be passed by value."""
    return operand.value if isinstance(operand, Cell) and _holds_pointer(operand) else operand


def _captured(scope: Scope | None) -> list[Value]:
    found: list[Value] = []
    while scope is not None and not isinstance(scope, IndexedScope):
        found += [value for value in scope.names.values() if isinstance(value, Value)]
        scope = scope.parent
    return found
