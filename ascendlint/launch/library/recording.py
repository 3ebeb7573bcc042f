"""The classes through which an operator is defined and registered. They only record each call."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ascendlint.launch.library import strings
from ascendlint.specialise.concrete import Concrete
from ascendlint.specialise.concrete.statements import storage
from ascendlint.specialise.native import Call
from ascendlint.specialise.types import EnumType
from ascendlint.specialise.values import Braced, Float, Int, Object, Text, Value

_OF_DEFINITION = (
    "Input", "Output", "Attr", "AICore", "AICPU", "HostCPU", "MC2", "SetInferShape",
    "SetInferShapeRange", "SetInferDataType", "EnableFallBack", "FormatMatchMode", "Comment",
)  # fmt: skip
_RECORDERS = (
    "ops::OpParamDef", "ops::OpAttrDef", "ops::OpMC2Def", "ops::OpAICoreDef",
    "ops::OpAICoreConfig", "gert::OpImplRegisterV2",
)  # fmt: skip
_CHILDREN = {
    "Input": "ops::OpParamDef",
    "Output": "ops::OpParamDef",
    "Attr": "ops::OpAttrDef",
    "AICore": "ops::OpAICoreDef",
    "AICPU": "ops::OpMC2Def",
    "HostCPU": "ops::OpMC2Def",
    "MC2": "ops::OpMC2Def",
}


@dataclass
class Record:
    """`calls` has each method's last arguments. `children` is by method and name: `Input("x")`."""

    calls: dict[str, list[Any]] = field(default_factory=dict)
    children: dict[tuple[str, str], Record] = field(default_factory=dict)
    holder: Object | None = None

    def copy(self) -> Record:
        return Record(dict(self.calls), {key: x.copy() for key, x in self.children.items()})

    def named(self, method: str) -> dict[str, Record]:
        return {name: child for (kind, name), child in self.children.items() if kind == method}


class _Recorded(Value):
    """Lies among the object's members, so that a copy of the object has the same record."""

    __slots__ = ("record",)

    def __init__(self, record: Record) -> None:
        self.record = record


def record_of(holder: Object) -> Record:
    found = holder.fields.setdefault("", _Recorded(Record(holder=holder)))
    assert isinstance(found, _Recorded)
    return found.record


def _plain(m: Concrete, value: Value) -> Any:
    """A number, an enumerator's name, a string, or a tuple of those. Functions stay as they are."""
    value = m.load(value)
    if isinstance(value, Braced):
        items = tuple(_plain(m, item) for item in value.items)
        is_copy = len(items) == 1 and isinstance(value.items[0], Object)  # `{aVector}`.
        return items[0] if is_copy and isinstance(items[0], tuple) else items
    if isinstance(value, Int) and isinstance(value.type, EnumType):
        return value.type.name_of(m.number(value))
    if isinstance(value, (Int, Float)):
        return value.term
    if isinstance(value, Text) or value.type is m.find("std::string"):
        return strings.known(m, value)
    if (array := storage(value)) is not None:
        return tuple(_plain(m, item) for item in array.items.values())
    return value


def _record(call: Call) -> Value:
    m, this = call.machine, call.this
    assert isinstance(m, Concrete) and this is not None
    record, given = record_of(this), [_plain(m, value) for value in call.arguments]
    if call.name in _CHILDREN:
        key = (call.name, given[0] if given else "")
        if key not in record.children:
            made = m.create(m.find(_CHILDREN[call.name]), call.name)
            assert isinstance(made, Object)
            record.children[key] = record_of(made)
        holder = record.children[key].holder
        assert holder is not None
        return holder
    if call.name == "AddConfig":
        record.children["chip", given[0]] = record_of(given[1]).copy() if given[1:] else Record()
    record.calls[call.name] = given
    return this


def method(qualified_class: str, name: str) -> Callable[[Call], Value] | None:
    if qualified_class == "ops::OpDef":
        return _record if name in _OF_DEFINITION else None
    is_method = name.isalnum() and name[0].isupper() and name[1:2].islower()
    is_own = qualified_class.endswith(name) or name == "TilingParse"
    return _record if qualified_class in _RECORDERS and is_method and not is_own else None
