"""Reads an operator's call out of the arguments of its `aclnn` function.

The build generates that function from the definition. It takes the inputs, then the attributes,
then each output that does not have an input's name.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ascendlint.frontend import syntax as s
from ascendlint.launch.direct import DirectLaunch
from ascendlint.launch.direct.memory import allocation_at
from ascendlint.launch.direct.tensors import SCALAR_TYPES
from ascendlint.launch.library import strings
from ascendlint.launch.library.table import part
from ascendlint.launches import Acceptance, Attribute, Call, Presence, Signature, Tensor
from ascendlint.specialise import expressions
from ascendlint.specialise.concrete import Concrete
from ascendlint.specialise.initialisers import ITEMS
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.scopes import Scope
from ascendlint.specialise.values import Array, Float, Object, Value

_DATA_TYPES = {number: name for name, number in SCALAR_TYPES.items()}


@dataclass
class AclnnCall(DirectLaunch):
    """Places count the operator's inputs, then its outputs, then its attributes."""

    # The arguments by their places. One that rests on the data in a tensor is left out.
    passed: dict[int, Any] = field(default_factory=dict)
    # For a tensor, which of the wrapper's own it was made from. For others, the variable's name.
    sources: dict[int, int | str] = field(default_factory=dict)
    blank: set[int] = field(default_factory=set)  # The tensors that nothing has been put into.


def record(
    signature: Signature, m: Concrete, node: s.Launch, scope: Scope, call: Call
) -> AclnnCall:
    ports = (*signature.inputs, *signature.outputs)
    inputs = {x.name: at for at, x in enumerate(signature.inputs)}
    outputs = dict(enumerate(signature.outputs, len(inputs)))
    in_place = {at: inputs[x.name] for at, x in outputs.items() if x.name in inputs}
    attrs = dict(enumerate(signature.attrs, len(ports)))
    places = [*inputs.values(), *attrs, *(x for x in outputs if x not in in_place)]
    if len(places) != len(node.arguments):
        raise NotUnderstood("the `aclnn` call does not have the definition's arguments")
    made = AclnnCall(call, Acceptance.OK, position=node.position, entry_position=node.position)
    for place, argument in zip(places, node.arguments, strict=True):
        try:
            value = _held(m, expressions.evaluate(m, argument, scope))
            if place in attrs:
                made.passed[place] = value and attribute(m, value, attrs[place].kind)
                made.sources[place] = argument.plain if isinstance(argument, s.Name) else ""
            elif not ports[place].is_constant and ports[place].presence is not Presence.DYNAMIC:
                _add_tensor(m, made, place, value, ports[place].presence)
        except NotUnderstood:
            continue
    for place in outputs:  # The wrapper's own caller sizes an output that it hands in.
        if made.sources.get(place, -1) not in (-1, *map(made.sources.get, inputs.values())):
            del made.passed[place]
    made.passed |= {at: made.passed[x] for at, x in in_place.items() if x in made.passed}
    return made


def _held(m: Concrete, value: Value) -> Value | None:
    """What an `optional`, a `Scalar` or a `SymInt` holds. Any other value is itself."""
    value = m.load(value)
    if isinstance(value, Object) and value.base("std::optional"):
        return _held(m, value.field("held")) if m.number(value.field("is_set")) else None
    if isinstance(value, Object) and value.type.qualified in ("c10::Scalar", "c10::SymInt"):
        return m.load(value.field("__value"))
    return value


def _add_tensor(
    m: Concrete, made: AclnnCall, place: int, value: Value | None, presence: Presence
) -> None:
    if value is None:
        made.passed[place] = None
        return
    if not (isinstance(value, Object) and value.base("at::Tensor")):
        raise NotUnderstood("it is no tensor")
    shape = tuple(map(m.number, elements(m, part(value, "__sizes"))))
    is_defined = allocation_at(m.load(value.field("__data")))
    is_absent = not is_defined or (presence is Presence.OPTIONAL and 0 in shape)
    dtype = _DATA_TYPES[m.number(value.field("__type"))]
    made.sources[place] = m.number(value.field("__parameter"))
    made.blank |= {place} if m.number(value.field("__is_blank")) else set()
    made.passed[place] = None if is_absent else Tensor(shape, dtype)


def attribute(m: Concrete, value: Value, kind: str) -> Attribute:
    if kind.startswith("list_"):
        return tuple(attribute(m, x, kind.removeprefix("list_")) for x in elements(m, value))
    if kind == "string":
        return strings.known(m, value)
    value = m.load(value)
    if kind == "float":
        return float(value.term if isinstance(value, Float) else m.number(value))  # type: ignore[arg-type]
    return bool(m.number(value)) if kind == "bool" else m.number(value)


def elements(m: Concrete, container: Value) -> list[Value]:
    holder = container.base("std::__elements") if isinstance(container, Object) else None
    if holder is None or not isinstance(items := holder.fields[ITEMS], Array):
        raise NotUnderstood("the list is not known")
    return [m.element(items, at) for at in range(len(items.items))]
