"""Finds how host code launches kernels, by running the parts of it that lead to a launch."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, Final, NamedTuple

from ascendlint.events.target import Target
from ascendlint.frontend import syntax as s
from ascendlint.specialise import (
    calls,
    classes,
    expressions,
    lookup,
    objects,
    overloads,
    templates,
)
from ascendlint.specialise.evaluator import Evaluator
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.scopes import Declared, Functions, Pack, Scope, flattened
from ascendlint.specialise.state import OutOfSteps
from ascendlint.specialise.translation import Translation
from ascendlint.specialise.types import ClassType, Type, unknown_type
from ascendlint.specialise.values import Cell, Int, Object, Unknown, Value

HOST_BUDGET: Final = 150_000


class Launch(NamedTuple):
    template_arguments: tuple[Any, ...]  # They belong to the translation that gave them.
    description: str
    cores: int | None
    arguments: dict[str, int]  # The scalar arguments that are constant.


def leading_to_launches(unit: Translation) -> tuple[list[Declared], set[str]]:
    """The declarations that hold a `<<<>>>` or mention one that does, and the names in them."""
    leading = [x for x in unit.deferred if x.node.launches]
    names = {name for node, _ in leading for name in node.names}
    rest = [
        x
        for x in unit.deferred
        if leading and x.node.mentions and not x.node.launches and not x.node.is_entry
    ]
    while callers := [x for x in rest if not names.isdisjoint(x.node.mentions.get())]:
        rest = [x for x in rest if x not in callers]
        leading += callers
        names.update(name for node, _ in callers for name in (*node.names, node.owner))
        names.discard("")
    return leading, names


def plain_functions(declarations: Iterable[Declared]) -> list[Declared]:
    """Those that can be run with no caller: they are neither templates nor methods."""
    return [
        Declared(node, home)
        for deferred, home in declarations
        for node in flattened((deferred,))
        if isinstance(node, s.Function) and node.body and not node.templates and not deferred.owner
    ]


class _Host:
    def __init__(self, unit: Translation) -> None:
        self.found: dict[Any, dict[Any, Launch]] = {}
        self.entered: set[s.Function] = set()
        self.leading, self.names = leading_to_launches(unit)

    def enters(
        self, node: s.Function, is_deduced: bool, arguments: Sequence[Value], owner: str
    ) -> bool:
        name = node.name.parts[-1].name if node.name.parts else ""
        if name in self.names or owner in self.names:
            self.entered.add(node)
            return True
        classes = (getattr(x.type.bare, "qualified", "").rpartition("::")[2] for x in arguments)
        return (
            is_deduced
            or (bool(node.templates) and not self.names.isdisjoint(classes))  # It may call them.
            or name in ("", "operator()")
            or bool(node.specifiers & {"constexpr", "aicore"})
            or (
                bool(arguments)
                and all(x.type.bits for x in arguments)
                and not node.signature.get().variadic
            )
        )

    def record(self, m: Evaluator, node: s.Launch, scope: Scope) -> None:
        functions = m.load(expressions.evaluate(m, node.callee, scope))
        if not isinstance(functions, Functions):
            return
        cores = _constant(m, node.configuration[0], scope) if node.configuration else None
        if cores is not None and not 1 <= cores <= m.target.most_cores:
            cores = None  # No run has that count, so stating it would make every check vacuous.
        given = [_evaluated(m, item, scope) for item in node.arguments]
        defined = [x for x in functions.candidates if getattr(x.node, "body", None)]
        for definition, home in defined:
            parameters = definition.signature.get().parameters
            if len(defined) > 1 and len(parameters) != len(given):
                continue
            bound = template_arguments(m, functions, Declared(definition, home), given)
            values = {
                parameter.name: held.term
                for parameter, value in zip(parameters, given, strict=False)
                if isinstance(held := value.value if isinstance(value, Cell) else value, Int)
                and isinstance(held.term, int)
            }
            if bound is not None:
                key = (tuple(map(templates.key_of, bound)), cores, tuple(values.items()))
                launches = self.found.setdefault(definition, {})
                launches.setdefault(key, Launch(bound, described(bound), cores, values))


def described(arguments: Sequence[Any]) -> str:
    """Template arguments as text, which is the same in every translation of one file."""
    return ", ".join(map(templates.spelled, arguments))


def _evaluated(m: Evaluator, node: s.Expr, scope: Scope) -> Value:
    try:
        return expressions.evaluate(m, node, scope)
    except NotUnderstood as error:
        return Unknown(str(error), unknown_type(str(error)))


def _constant(m: Evaluator, node: s.Expr, scope: Scope) -> int | None:
    value = m.load(_evaluated(m, node, scope))
    return value.term if isinstance(value, Int) and isinstance(value.term, int) else None


def template_arguments(
    m: Evaluator, functions: Functions, declared: Declared, given: list[Value]
) -> tuple[Any, ...] | None:
    node, home = declared
    if not node.templates:
        return ()
    written = functions.arguments or ()
    try:
        if len(written) >= len(node.templates[-1]) or not given:
            return tuple(templates.bind(m, node.templates[-1], written, home)[1])
        chosen = overloads.choose(
            m, Functions(functions.name, (declared,), arguments=written), given
        )
        if chosen is None:
            return tuple(templates.bind(m, node.templates[-1], written, home)[1])
    except lookup.NoMember:
        return None
    bound = chosen.declaration_scope.names.values()
    return tuple(y for x in bound for y in (x.items if isinstance(x, Pack) else [x]))


def _unknown_argument(type: Type) -> Value:
    return Unknown("it comes from the caller", type.bare)


def _methods(m: Evaluator, leading: Iterable[Declared]) -> Iterator[tuple[ClassType, Declared]]:
    """The methods that hold a launch and are defined in their class. Templates are left out."""
    for deferred, home in leading:
        for name in deferred.names if deferred.launches and not deferred.owner else ():
            with suppress(NotUnderstood):
                if isinstance(owner := lookup.inside(m, home, name), ClassType):
                    body = classes.body(m, owner)
                    members = dict.fromkeys(x for each in body.declared.values() for x in each)
                    launching = (Declared(x, body) for x in members if getattr(x, "launches", 0))
                    yield from ((owner, method) for method in plain_functions(launching))


def _run(m: Evaluator, root: Declared, owner: ClassType | None) -> None:
    """Run a function on unknown arguments. If it fails, the launches that it reached count."""
    with suppress(NotUnderstood, OutOfSteps, RecursionError):
        chosen = overloads.as_root(m, root)
        this = objects.blank(m, owner, "this") if owner else None
        for cell in objects.cells(m, this) if this else ():
            cell.value = _unknown_argument(cell.type)
        arguments = [_unknown_argument(kind) for kind in chosen.parameters]
        calls.invoke(m, chosen, this if isinstance(this, Object) else None, arguments)


def find_launches(unit: Translation, target: Target | None) -> dict[Any, list[Launch]]:
    """The launches of each entry, by its definition."""
    host = _Host(unit)

    def evaluator() -> Evaluator:
        m = Evaluator(unit, target or Target("", (), {}, {}), "aiv", HOST_BUDGET)
        m.host = host
        return m

    roots = plain_functions(host.leading[::-1])
    roots.sort(key=lambda root: root.node.name.parts[-1].name != "main")
    for root in roots:
        if root.node in host.entered:
            continue
        _run(evaluator(), root, None)
    if not host.found:  # A framework calls the methods of a class that is registered with it.
        for owner, method in _methods(evaluator(), host.leading):
            _run(evaluator(), method, owner)
    return {node: list(launches.values()) for node, launches in host.found.items()}
