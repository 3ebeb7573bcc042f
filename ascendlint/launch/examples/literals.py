"""Follows literal values through the straight-line C++ of a test.

A test's headers (GoogleTest, the vendor's fakes) are not at hand, so there are no types here:
braces are a tuple, a pointer is what it points to, and `ge::DT_FLOAT` is the word "DT_FLOAT".
Functions of the same file are inlined. A variable that other code could have changed becomes
`UNKNOWN`. A subclass says what the calls of a test harness mean.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, Final

from ascendlint.frontend import read_unit
from ascendlint.frontend import syntax as s
from ascendlint.launch.examples.binding import Inexact, items_of
from ascendlint.launch.trees import children, last_name
from ascendlint.records import record

UNKNOWN: Final = object()
_MOST_STEPS: Final = 20_000  # For one test.
_MOST_ELEMENTS: Final = 4096
TEST_CASE: Final = "GoogleTestCase"  # The name that each test's body gets.
_INSTANTIATIONS: Final = ("INSTANTIATE_TEST_SUITE_P", "INSTANTIATE_TEST_CASE_P")
# A parameterised test gets its suite as a parameter, and the suite's values become a variable.
_MACROS: Final = {
    **dict.fromkeys(("TEST(suite, name)", "TEST_F(suite, name)"), f"void {TEST_CASE}()"),
    "TEST_P(suite, name)": f"void {TEST_CASE}(suite& fixture)",
    **{f"{x}(name, suite, ...)": "auto suite##__values = {__VA_ARGS__}" for x in _INSTANTIATIONS},
}
_ARITHMETIC: Final[dict[str, Callable[[Any, Any], object]]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
}
_COMPARISONS: Final[dict[str, Callable[[Any, Any], object]]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
# Calls and methods that hand on their one value as it is.
_WRAPPERS: Final = frozenset(
    ("move", "string", "AscendString", "vector", "initializer_list")
    + ("Shape", "CreateFrom", "ValuesIn")
)
_VIEWS: Final = frozenset({"data", "c_str", "get"})
_OBSERVERS: Final = frozenset({"size", "empty", "begin", "end"})


class Word(str):
    """A name that the file does not declare, without its namespace: `GRAPH_SUCCESS`."""

    __slots__ = ()


@record
class Variable:
    value: object
    is_const: bool = False


@record
class _Returned(Exception):
    value: object


Names = dict[str, Variable]


class Script:
    def __init__(self, path: str, text: str) -> None:
        unit = read_unit(path, defines=_MACROS, resolve=lambda *_: "", overlay={path: text})
        self._declared: dict[str, list[s.Stmt]] = {}
        self._index(unit.declarations)
        self._globals: Names = {}
        self._aliases: dict[str, str] = {}
        self._steps = 0
        self._parameter: object = UNKNOWN

    def _index(self, declarations: Iterable[s.Stmt]) -> None:
        for node in declarations:
            if isinstance(node, s.Namespace):
                self._index(node.members)
            elif isinstance(node, s.Deferred):
                for name in node.names:
                    self._declared.setdefault(name, []).append(node)

    def declarations(self, name: str) -> Iterator[s.Stmt]:
        for node in self._declared.get(name, ()):
            yield from node.declarations.get() if isinstance(node, s.Deferred) else (node,)

    def parameters(self, test: s.Function) -> Iterator[object]:
        """What `GetParam` gives in each run of a test. One with no parameters runs once."""
        given = test.signature.get().parameters
        if last_name(test.name) != TEST_CASE or not given:
            yield UNKNOWN
            return
        suite = last_name(given[0].type)
        bases = [x for c in self.declarations(suite) if isinstance(c, s.Class) for x in c.bases]
        types = [t for x in bases if isinstance(x, s.Name) for t in x.parts[-1].arguments or ()]
        for node in self.declarations(suite + "__values") if len(types) == 1 else ():
            self._steps = 0
            with suppress(Inexact, RecursionError):
                if isinstance(node, s.Variable) and node.value:
                    generators = items_of(self._value(node.value, {}))
                    values = items_of(generators[0] if generators else None)
                    yield from [self._as_type(value, types[0]) for value in values]

    def run(self, function: s.Function, parameter: object) -> None:
        self._steps, self._globals, self._parameter = 0, {}, parameter
        # A `main` is started with no arguments, so its `argc` is 1.
        given = [s.Integer(1, "int")] * (last_name(function.name) == "main")
        with suppress(Inexact, RecursionError):
            self._inline(function, given, {})

    def call(self, name: str, receiver: object, arguments: list[object]) -> object:
        """What a call of the harness gives. `NotImplemented` for any other call."""
        raise NotImplementedError

    def _inline(self, function: s.Function, given: Sequence[s.Expr], caller: Names) -> object:
        names: Names = {}
        for place, parameter in enumerate(function.signature.get().parameters):
            node = given[place] if place < len(given) else parameter.default
            is_shared = isinstance(parameter.type, s.ReferenceTo | s.PointerTo)
            shared = self._variable(node, caller) if node and is_shared else None
            value = self._value(node, caller) if node else UNKNOWN
            names[parameter.name] = shared or Variable(self._as_type(value, parameter.type))
        try:
            if function.body:
                self._execute(function.body.get().block, names)
        except _Returned as returned:
            return returned.value
        return UNKNOWN

    def _execute(self, node: s.Stmt, names: Names) -> None:
        match node:
            case s.Block():
                inner = dict(names) if node.scoped else names
                for statement in node.statements:
                    self._execute(statement, inner)
            case s.Variable():
                is_reference = isinstance(node.type, s.ReferenceTo)
                shared = self._variable(node.value, names) if node.value and is_reference else None
                names[last_name(node.name)] = shared or Variable(
                    self._initial(node, names), _is_const(node)
                )
            case s.Alias():
                self._aliases[node.name] = last_name(node.target)
            case s.Evaluate():
                self._value(node.value, names)
            case s.Return():
                raise _Returned(self._value(node.value, names) if node.value else UNKNOWN)
            case s.If() if isinstance(holds := self._value(node.condition, names), int):
                if arm := node.then if holds else node.otherwise:
                    self._execute(arm, names)
            case s.If():
                self._forget((node.then, node.otherwise), names)
            case s.RangeLoop() if isinstance(items := self._value(node.range, names), tuple):
                for item in items:
                    self._execute(node.body, names | {node.variable.name.plain: Variable(item)})
            case s.Loop() | s.RangeLoop() | s.Switch():
                self._forget(node, names)
            case s.Unreadable() | s.Jump():
                raise Inexact

    def _initial(self, node: s.Variable, names: Names) -> object:
        if node.arguments is not None:
            return self._value(s.Call(node.type, node.arguments, node.position), names)
        if node.value is None:
            return self._as_type((), node.type) if last_name(node.type) != "auto" else UNKNOWN
        value = self._value(node.value, names)
        if isinstance(node.type, s.ArrayOf) and node.type.length and isinstance(value, tuple):
            length = self._value(node.type.length, names)
            if not isinstance(length, int) or length > _MOST_ELEMENTS:
                return UNKNOWN
            return value + (0,) * (length - len(value))
        return self._as_type(value, node.type)

    def _as_type(self, value: object, type: s.Expr) -> object:
        """Braces that initialise one of the file's structs become a dictionary of its fields."""
        if not isinstance(value, tuple):
            return value
        for node in self.declarations(last_name(type)):
            if isinstance(node, s.Class) and node.members:
                members = [
                    member
                    for item in node.members.get()
                    for member in (
                        item.declarations.get() if isinstance(item, s.Deferred) else (item,)
                    )
                ]
                if node.bases or any(isinstance(member, s.Function) for member in members):
                    return UNKNOWN
                fields = [member for member in members if isinstance(member, s.Variable)]
                return {
                    field.name.plain: value[at] if at < len(value) else self._initial(field, {})
                    for at, field in enumerate(fields)
                }
        return value

    def _variable(self, node: s.Expr, names: Names) -> Variable | None:
        """The variable that an expression names, or takes the address of."""
        if isinstance(node, s.Unary) and node.operator in ("&", "*"):
            return self._variable(node.operand, names)
        if not isinstance(node, s.Name) or not (name := node.plain):
            return None
        if name not in names and name not in self._globals:
            for declaration in self.declarations(name):
                if isinstance(declaration, s.Variable):
                    variable = self._globals[name] = Variable(UNKNOWN, _is_const(declaration))
                    variable.value = self._initial(declaration, {})
        return names.get(name) or self._globals.get(name)

    def _forget(self, node: object, names: Names, is_changed: bool = False) -> None:
        """Make unknown each variable that code which is not followed could change."""
        match node:
            case s.Name():
                variable = self._variable(node, names) if is_changed else None
                is_literal = variable and isinstance(
                    variable.value, tuple | dict | int | float | str
                )
                if variable and is_literal and not variable.is_const:
                    variable.value = UNKNOWN
            case s.Assign():
                self._forget(node.target, names, True)
                self._forget(node.value, names)
            case s.Unary():
                self._forget(node.operand, names, is_changed or node.operator in ("++", "--"))
            case s.Binary(operator="*" | "/" | "%" | "==" | "!=" | "<" | ">"):
                self._forget((node.left, node.right), names)
            case s.Index():
                self._forget(node.owner, names, is_changed)
            case s.Call(callee=s.Member(owner, method)) if method.plain in _OBSERVERS | _VIEWS:
                self._forget(owner, names, is_changed)
            case s.Call():
                is_assertion = last_name(node.callee).startswith(("EXPECT_", "ASSERT_"))
                self._forget((node.callee, node.arguments), names, not is_assertion)
            case tuple():
                for item in node:
                    self._forget(item, names, is_changed)
            case s.Node():
                self._forget(tuple(children(node)), names, is_changed)

    def _value(self, node: s.Expr, names: Names) -> object:
        self._steps += 1
        if self._steps > _MOST_STEPS:
            raise Inexact
        match node:
            case s.Integer() | s.Real() | s.Text():
                return node.value
            case s.Null():
                return None
            case s.Braces():
                return tuple(self._value(item, names) for item in node.items)
            case s.Name():
                variable = self._variable(node, names)
                return variable.value if variable else Word(last_name(node))
            case s.Cast() | s.Unary(operator="&" | "*" | "+"):
                return self._value(node.operand, names)
            case s.Unary(operator="-" | "!"):
                operand = self._value(node.operand, names)
                if isinstance(operand, int | float):
                    return -operand if node.operator == "-" else not operand
            case s.Binary():
                left, right = self._value(node.left, names), self._value(node.right, names)
                return _combined(node.operator, left, right)
            case s.Conditional() if isinstance(holds := self._value(node.condition, names), int):
                return self._value(node.then if holds else node.otherwise, names)
            case s.Index():
                items, at = self._value(node.owner, names), self._value(node.index, names)
                if isinstance(items, tuple) and isinstance(at, int) and 0 <= at < len(items):
                    return items[at]
            case s.Member():
                owner = self._value(node.owner, names)
                return owner.get(node.name.plain, UNKNOWN) if isinstance(owner, dict) else UNKNOWN
            case s.Assign(operator=""):
                self._assign(node.target, self._value(node.value, names), names)
            case s.Call():
                return self._call(node, names)
            case _:
                self._forget(node, names)
        return UNKNOWN

    def _assign(self, target: s.Expr, value: object, names: Names) -> None:
        variable = self._variable(target.owner if isinstance(target, s.Member) else target, names)
        if variable and not isinstance(target, s.Member):
            variable.value = value
        elif variable and isinstance(target, s.Member) and isinstance(variable.value, dict):
            variable.value = variable.value | {target.name.plain: value}
        else:
            self._forget(target, names, True)

    def _call(self, node: s.Call, names: Names) -> object:
        owner = node.callee.owner if isinstance(node.callee, s.Member) else None
        name = last_name(node.callee.name if isinstance(node.callee, s.Member) else node.callee)
        name = self._aliases.get(name, name)
        functions = [
            x
            for x in (() if owner else self.declarations(name))
            if isinstance(x, s.Function) and x.body and self.inlines(name)
        ]
        if len(functions) == 1:
            return self._inline(functions[0], node.arguments, names)
        receiver = self._value(owner, names) if owner else None
        arguments = [self._value(argument, names) for argument in node.arguments]
        result = self.call(name, receiver, arguments)
        if result is not NotImplemented:
            if isinstance(result, Variable):  # It gives its result through its last argument.
                self._assign(node.arguments[-1], result.value, names)
                return UNKNOWN
            return result
        if name in ("GetParam", "Values"):
            return tuple(arguments) if name == "Values" else self._parameter
        if owner and name in _VIEWS:
            return receiver
        if owner and name in _OBSERVERS:
            return len(receiver) if name == "size" and isinstance(receiver, tuple) else UNKNOWN
        if owner and name == "push_back" and isinstance(receiver, tuple):
            self._assign(owner, (*receiver, *arguments), names)
        elif node.braced:
            return self._as_type(tuple(arguments), node.callee)
        elif name in _WRAPPERS and len(arguments) == 1:
            is_length = name == "vector" and not isinstance(arguments[0], tuple)
            return UNKNOWN if is_length else arguments[0]
        else:
            # An argument that calls a free function has been followed already.
            given = (x for x in node.arguments if type(getattr(x, "callee", None)) is not s.Name)
            self._forget((owner, *given), names, True)
        return UNKNOWN

    def inlines(self, name: str) -> bool:
        """Whether to follow the file's function of this name, or leave it to `call`."""
        return True


def _is_const(node: s.Variable) -> bool:
    return "constexpr" in node.specifiers or getattr(node.type, "const", False)


def _combined(sign: str, left: object, right: object) -> object:
    if sign in ("==", "!=") and isinstance(left, Word) and isinstance(right, Word):
        is_same_enumeration = left.partition("_")[0] == right.partition("_")[0]
        return (left == right) == (sign == "==") if is_same_enumeration else UNKNOWN
    if sign in ("==", "!=") and type(left) is type(right) is str:
        return _COMPARISONS[sign](left, right)
    if not isinstance(left, int | float) or not isinstance(right, int | float):
        return UNKNOWN
    if sign in _COMPARISONS:
        return _COMPARISONS[sign](left, right)
    if sign in _ARITHMETIC and abs(left) + abs(right) < 2**63:
        return _ARITHMETIC[sign](left, right)
    if sign == "/" and left >= 0 and right > 0:
        return left // right if isinstance(left + right, int) else left / right
    return UNKNOWN
