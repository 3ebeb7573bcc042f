"""Turns a `kernel<<<blocks, ...>>>(arguments)` that a run has reached into a launch."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from math import prod

from ascendlint.events.threads import AXES, DYNAMIC_UB
from ascendlint.frontend import syntax as s
from ascendlint.launch.direct.memory import allocation_at, known_number
from ascendlint.launch.recorded import add_data, add_origins
from ascendlint.launches import Acceptance, Call, Launch, Number
from ascendlint.positions import NOWHERE, Position
from ascendlint.specialise import expressions, overloads, templates, typenames
from ascendlint.specialise.concrete import Concrete, memory
from ascendlint.specialise.launches import described, template_arguments
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.scopes import Declared, Functions, IndexedScope, Scope
from ascendlint.specialise.types import ClassType, PointerType, Type
from ascendlint.specialise.values import Float, Int, Object, Pointer, Unknown, Value

_SIMT_CONFIGURATION = 4  # Blocks, threads, dynamic UB and stream. Other kernels have no threads.


@dataclass
class DirectLaunch(Launch):
    """A field or an extent that is left out is not known. `position` is that of the `<<<>>>`."""

    instantiation: str = ""  # The entry's template arguments: "half, 8".
    entry_position: Position = NOWHERE


def record(m: Concrete, node: s.Launch, scope: Scope, call: Call) -> DirectLaunch:
    functions = m.load(expressions.evaluate(m, node.callee, scope))
    if not isinstance(functions, Functions):
        raise NotUnderstood(getattr(functions, "reason", "") or "the kernel is not known")
    configuration = [m.load(x) for x in expressions.evaluate_all(m, node.configuration, scope)]
    given = expressions.evaluate_all(m, node.arguments, scope)
    m.at = node.position
    definition, home = entry = _entry(m, functions, given)
    bound = template_arguments(m, functions, entry, given)
    if bound is None:
        raise NotUnderstood(f"the template arguments of `{functions.name}` are not known")
    launch = DirectLaunch(call, Acceptance.OK, position=node.position, entry=functions.name)
    launch.instantiation, launch.entry_position = described(bound), definition.position

    launch.blocks = prod(_shape(m, configuration[0]))
    add_origins(m, launch, {"blocks": configuration[0]})
    for size in configuration[1 + (len(configuration) == _SIMT_CONFIGURATION) :][:1]:
        launch.local_memory = known_number(m, size) or None
    if len(configuration) == _SIMT_CONFIGURATION:
        _add_threads(m, launch, configuration)
    if definition.templates:
        home = templates.bind(m, definition.templates[-1], bound, home)[0]
    parameters = [
        (x.name or f"argument{place}", typenames.type_of(m, x.type, home).bare)
        for place, x in enumerate(definition.signature.get().parameters)
    ]
    _add_pointers(m, launch, parameters, given)
    _add_values(m, launch, parameters, given)
    for value in given:  # The kernel may write to all that it is given.
        if found := allocation_at(m.load(value)):
            found[0].forget("a kernel may have written it")
    return launch


def _entry(m: Concrete, functions: Functions, given: list[Value]) -> Declared:
    """The kernel's definition, which may be in another file than the declaration that is seen."""
    home = functions.candidates[0].scope
    candidates = list(functions.candidates)
    if isinstance(home, IndexedScope) and not any(getattr(x, "body", 0) for x, _ in candidates):
        candidates = [x for xs in m.linker.definitions(home, functions.name, "") for x in xs]
    defined = [x for x in candidates if getattr(x.node, "body", None)]
    if len(defined) > 1 and (chosen := overloads.choose(m, functions, given)):
        defined = [x for x in defined if x.node is chosen.definition]
    if len(defined) != 1 or len(defined[0].node.signature.get().parameters) != len(given):
        raise NotUnderstood(f"no one definition of `{functions.name}` takes these arguments")
    return defined[0]


def _shape(m: Concrete, given: Value) -> list[int]:
    if isinstance(given, Object) and given.type.qualified == "dim3":
        return [m.number(m.member(given, axis)) for axis in AXES]
    return [m.number(given), 1, 1]


def _add_threads(m: Concrete, launch: DirectLaunch, configuration: list[Value]) -> None:
    """A SIMT kernel counts its blocks along x, and takes the other sizes as inputs."""
    fields: dict[str, Number] = {}
    grid = _shape(m, configuration[0])
    launch.blocks = launch.blocks and grid[0]
    fields |= {"gridDim.y": grid[1], "gridDim.z": grid[2]}
    with suppress(NotUnderstood):
        sizes = zip(AXES, _shape(m, configuration[1]), strict=True)
        fields |= {f"blockDim.{axis}": size for axis, size in sizes}
    if (size := known_number(m, configuration[2])) is not None:
        fields[DYNAMIC_UB] = size
    launch.fields = {**launch.fields, **fields}


def _add_pointers(
    m: Concrete, launch: DirectLaunch, parameters: list[tuple[str, Type]], given: list[Value]
) -> None:
    """What lies behind the last pointer is the tiling data, if the host put a structure there."""
    pointers = [at for at, (_, type) in enumerate(parameters) if isinstance(type, PointerType)]
    for place in pointers:
        pointer = m.load(given[place])
        if isinstance(pointer, Pointer) or known_number(m, pointer) == 0:
            is_null = getattr(pointer, "target", None) is None
            launch.fields = {**launch.fields, f"{parameters[place][0]}_is_null": int(is_null)}
        allocation, offset = allocation_at(pointer) or (None, 0)
        if allocation is None:
            continue
        if allocation.size is not None:
            launch.extents = {**launch.extents, place: max(allocation.size - offset, 0)}
        named = [x for x in memory.scalars(m, allocation) if x[1] != f"at{x[0]}"]
        if place == pointers[-1] and named and not offset:
            known = [x for x in named if isinstance(x[2].value, Int | Float)]
            add_data(m, launch, known, allocation.extent)
            if len(known) < len(allocation.cells):
                launch.data = b""


def _add_values(
    m: Concrete, launch: DirectLaunch, parameters: list[tuple[str, Type]], given: list[Value]
) -> None:
    """As in the kernel, the members of the first structure have no prefix."""
    has_structure = False
    for (name, type), value in zip(parameters, given, strict=True):
        scalars: Iterable[memory.Scalar] = ()
        with suppress(NotUnderstood):
            if isinstance(type, ClassType):
                prefix, has_structure = name if has_structure else "", True
                scalars = list(memory.scalars(m, m.convert(value, type), 0, prefix))
            elif not isinstance(type, PointerType) and not isinstance(m.load(value), Unknown):
                scalars = list(memory.scalars(m, m.convert(m.load(value), type), 0, name))
        values = {path: x.value for _, path, x in scalars if _number(x.value) is not None}
        numbers = {path: n for path, x in values.items() if (n := _number(x)) is not None}
        launch.fields = {**launch.fields, **numbers}
        add_origins(m, launch, values)


def _number(value: Value) -> Number | None:
    term = value.term if isinstance(value, Int | Float) else None
    return term if isinstance(term, int | float) else None
