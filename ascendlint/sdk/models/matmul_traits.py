"""The names by which `models/api/conditions/matmul.toml` speaks of a Matmul object.

They are the members of its `MatmulConfig`; each member of an operand's `MatmulType` with the
operand's letter, as in `formatA` and `posC`; and what its earlier calls were given. Of the last,
only constants are kept, and 0 stands for a size that is not known.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Final

from ascendlint.events.nodes import Term
from ascendlint.events.regions import NO_SIZE
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.models import modes
from ascendlint.sdk.operands import Operand, pointee, wide
from ascendlint.specialise.types import ClassType, Type
from ascendlint.specialise.values import Object, Text, Value

_KINDS: Final = "TrianUpper TrianLower NBuffer33 SplitM SplitN"
_POLICIES: Final = [
    "MatmulPolicy",
    "MatmulWithScalePolicy",
    *(f"{kind}MatmulPolicy" for kind in _KINDS.split()),
]
_MEMBERS: Final = "pos srcPos format layout isTrans ibShare scalePosition scaleFormat isScaleTrans"
_SINGLE: Final = {"singleM": "singleCoreM", "singleN": "singleCoreN", "singleK": "singleCoreK"}
_TILING: Final = {name: name for name in ("baseM", "baseN", "baseK", "stepM", "stepN", "stepKa")}
_OPERANDS: Final = ("TensorA", "TensorB", "Bias", "TensorScaleA", "TensorScaleB")
_KEPT: Final = (*_SINGLE, *_TILING, "lacks_bias", *(f"length{name}" for name in _OPERANDS))


def number(a: Arguments, matmul: Object) -> int:
    """Objects are numbered in the order in which they are first used."""
    numbers = modes.numbered(a.machine, "Matmul objects")
    return numbers.setdefault(matmul, len(numbers) + 1)


def callbacks(matmul: Object) -> dict[str, Value]:
    """The kernel's own copies, by the operand that each moves."""
    given = getattr(matmul.type.arguments[5], "arguments", ())
    pairs = zip("CAB", given, strict=False)
    return {role: each for role, each in pairs if getattr(each, "target", each) is not None}


def policy(a: Arguments) -> str:
    """The SDK's policy that the object follows, or "" if the kernel replaces a part of it."""
    name: str = getattr(a.this.type.arguments[6], "name", "")
    if name in _POLICIES:
        return name
    found = a.machine.find_in(a.this.type, "Policy_")
    while isinstance(found, ClassType):
        if (name := found.qualified.removeprefix("AscendC::Impl::Detail::")) in _POLICIES:
            return name
        found = a.machine.sole_base(found)
    return ""


def _keep(a: Arguments, matmul: Object, name: str, value: Any) -> None:
    known = value if isinstance(value, int) and value > 0 else 0
    modes.put(a.machine, f"Matmul {number(a, matmul)} {name}", known)


def keep_shape(a: Arguments, matmul: Object, given: Mapping[str, Any]) -> None:
    """`given` holds the members of a tiling, or the arguments of a call like `SetTail`."""
    if a.name in ("SetSingleShape", "SetTail"):
        for index, name in enumerate(_SINGLE):
            if (size := given.get(str(index), -1)) != -1:  # -1 leaves the size as it is.
                _keep(a, matmul, name, size)
        return
    for name, member in {**_SINGLE, **_TILING}.items():
        _keep(a, matmul, name, given.get(member))
    _keep(a, matmul, "lacks_bias", int(given.get("isBias") == 0))


def _length(tensor: Operand) -> Term:
    return tensor.elements if tensor.memory and tensor.place.size != NO_SIZE else 0


def keep_length(a: Arguments, tensor: Operand) -> None:
    """Of an operand that the object has just been given."""
    if tensor.role in _OPERANDS:
        _keep(a, a.this, f"length{tensor.role}", _length(tensor))


def _of_type(a: Arguments) -> dict[str, Value]:
    given = a.this.type.arguments[4]
    config = pointee(given) if isinstance(given, Value) else None
    is_static = isinstance(config, Object) and "cfg" in config.fields
    if isinstance(config, Object):
        config = config.fields.get("cfg", config)
    found = dict(config.fields) if isinstance(config, Object) else {}
    for role, type in zip(("A", "B", "C", "Bias"), a.this.type.arguments, strict=False):
        if isinstance(element := a.machine.find_in(type, "T"), Type) and element.bare.bits:
            found[f"type{role}"] = Text(element.bare.name)
        for name in _MEMBERS.split():
            if isinstance(member := a.machine.find_in(type, name), Value):
                found[name + role] = a.machine.load(member)
    found["policy"] = Text(policy(a))
    found["is_static"] = wide(int(is_static))
    found["is_scaled"] = wide(int("scalePositionA" in found))
    found["is_custom"] = wide(int(bool(callbacks(a.this)) or not policy(a)))
    return found


class _Traits(dict[str, Value]):
    """What the type says is worked out once. What calls have set is read when it is asked for."""

    def __init__(self, a: Arguments) -> None:
        notes = a.this.notes = a.this.notes or {}
        if "traits" not in notes:
            notes["traits"] = _of_type(a)
        self.a, self.fixed = a, notes["traits"]

    def get(self, name: str, default: Any = None) -> Any:
        if name in _KEPT:
            return wide(modes.get(self.a.machine, f"Matmul {number(self.a, self.a.this)} {name}"))
        if name == "room":
            return wide(_length(self.a.tensor("dst")) if self.a.is_memory("dst") else 0)
        if name == "is_client":
            return wide(modes.get(self.a.machine, "Matmul clients"))
        if name == "vector_cores":
            return wide({"MIX_AIC_1_1": 1, "MIX_AIC_1_2": 2}.get(self.a.machine.task_type, 0))
        return self.fixed.get(name, default)


def traits(a: Arguments) -> Mapping[str, Value]:
    return _Traits(a)
