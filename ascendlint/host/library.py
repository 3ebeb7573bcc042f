"""The natives behind `models/prelude/host.h`, and what they record of one run."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Mapping
from typing import TYPE_CHECKING

from ascendlint.events.nodes import Kind, Term, Var
from ascendlint.host.outside import Outside, is_raw_data
from ascendlint.host.signatures import Tensor
from ascendlint.positions import Site
from ascendlint.specialise import conversions, objects, types
from ascendlint.specialise.native import Call, Machine, Native, NotUnderstood, Written
from ascendlint.specialise.types import IntType, Type
from ascendlint.specialise.values import (
    Cell,
    Int,
    Object,
    OneOfTexts,
    Pointer,
    Raw,
    Stored,
    Text,
    Unknown,
    Value,
)
from ascendlint.targets import CHIPS, has_registers

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator

_FRAMEWORK = ("gert::", "ge::", "platform_ascendc::")
_MOST_DTYPES = 255
_OLDER_VERSIONS = 15
_NEWEST_CHIPS = frozenset({"ascend950", "ascend910_95", "ascend350"})
_OLDER_CHIPS = frozenset(
    ("ascend910", "ascend910b", "ascend910_93", "ascend310", "ascend310p", "ascend310b")
    + ("kirinx90", "kirin9030")
)
_HARMLESS = re.compile(r"(?:[GS]et|Calc|InputIs)\w+|\w+String")


def _unknown(call: Call) -> Value:
    reason = f"`{call.name}` is not modelled"
    return Unknown(reason, types.unknown_type(reason))


def _object_at(pointer: Value) -> Object | None:
    """The object that starts where it points."""
    if not isinstance(pointer, Pointer) or pointer.index not in (None, 0):
        return None
    target = pointer.target.target if isinstance(pointer.target, Raw) else pointer.target
    return target if isinstance(target, Object) else None


class HostLibrary:
    """It serves one evaluator, which `attach` names."""

    scalar_types: Mapping[str, Type] = {}

    def __init__(self, fixed: Container[Tensor]) -> None:
        """`fixed` are the tensors that every launch has, at the same place."""
        self.template_keys: dict[Var, list[Term]] = {}  # The arguments that each stands for.
        self.dtypes: dict[Tensor, Var] = {}  # Of the tensors that the host has looked at.
        self.version: Term = 0  # Of an older chip.
        self._fixed: Container[Tensor] = fixed
        self._compile_info: Object | None = None
        self._natives: dict[str, Callable[[Call], Value | None]] = {
            "__ascendlint_between": self._between,
            "__ascendlint_keep": lambda call: self.outside.keep(call.arguments),
            "__ascendlint_record": lambda call: self.outside.record(call.template_arguments[0]),
            "__ascendlint_compile_info": self._compiled,
            "__ascendlint_template_key": self._template_key,
            "__ascendlint_description": self._description,
            "__ascendlint_dtype": self._dtype,
            "__ascendlint_version": self._version,
            "memcpy_s": self._copy,
            "memset_s": self._fill,
        }

    def attach(self, m: Evaluator, outside: Outside) -> None:
        self.m, self.outside = m, outside

    def function(self, qualified: str) -> Native | None:
        return Native(self._natives[qualified]) if qualified in self._natives else None

    def method(self, qualified_class: str, name: str) -> Native | None:
        if qualified_class == "fe::PlatFormInfos" and name.startswith("GetPlatformRes"):
            return Native(self._setting)
        if not qualified_class.startswith(_FRAMEWORK) or not _HARMLESS.fullmatch(name):
            return None
        if qualified_class.startswith("gert::"):
            return Native(_unknown)
        return Native(lambda call: self.outside.call(Written(call.name), call.operands))

    def load(self, machine: Machine, site: Site, source: Stored) -> Value:
        return Unknown("a null pointer is read", source.type)

    def store(self, machine: Machine, site: Site, target: Stored, value: Value) -> None:
        raise NotUnderstood("a null pointer is written through")

    def vector_scope(self, machine: Machine, site: Site, run: Callable[[], object]) -> None:
        raise NotUnderstood("host code has a vector scope")

    def start_threads(self, machine: Machine, site: Site, *kernel: object) -> None:
        """Host code has no threads."""

    def finish(self, machine: Machine, site: Site) -> None:
        """Nothing is left to do when host code returns."""

    def _setting(self, call: Call) -> Value:
        """Of the platform's settings, only the chip's short name is known: by its generation."""
        result = self.outside.call(Written(call.name), call.operands[2:])
        match call.arguments[1:2], call.operands[2:]:
            case [Text(text="Short_SoC_version")], [Cell() as name]:
                names = _NEWEST_CHIPS if has_registers(self.m.target.arch) else _OLDER_CHIPS
                names = names.union(CHIPS[self.m.target.arch])
                self.m.write(name, OneOfTexts("the chip's name is not known", name.type, names))
        return result

    def _between(self, call: Call) -> Value:
        lowest, highest = map(self.m.integer, call.arguments)
        if not isinstance(lowest, int) or not isinstance(highest, int):
            return _unknown(call)
        return Int(self.m.fresh("any", Kind.UNKNOWN, lowest, highest), call.arguments[0].type)

    def _compiled(self, call: Call) -> Value:
        if self._compile_info is None and call.template_arguments:
            self._compile_info = self.outside.lasting(call.template_arguments[0])
        if self._compile_info is None:
            return _unknown(call)
        return Pointer(self._compile_info, types.pointer_to(self._compile_info.type))

    def _tensor(self, call: Call) -> Tensor | None:
        is_output, place = map(self.m.integer, call.arguments)
        if isinstance(is_output, int) and isinstance(place, int):
            return (bool(is_output), place) if (bool(is_output), place) in self._fixed else None
        return None

    def _description(self, call: Call) -> Value:
        if self._tensor(call) is None:
            return _unknown(call)
        m = self.m
        made = self.outside.lasting(m.find("gert::CompileTimeTensorDesc"))
        for name, value in zip(("is_output", "place"), call.arguments, strict=True):
            cell = made.fields[name]
            assert isinstance(cell, Cell)
            cell.value = Int(m.integer(value), types.UINT64)
        return Pointer(made, types.pointer_to(made.type))

    def _dtype(self, call: Call) -> Value:
        tensor = self._tensor(call)
        dtype = self.m.fresh("dtype", Kind.UNKNOWN, 0, _MOST_DTYPES)
        return Int(self.dtypes.setdefault(tensor, dtype) if tensor else dtype, types.INT32)

    def _version(self, call: Call) -> Value:
        self.version = self.version or self.m.fresh("chip", Kind.UNKNOWN, 0, _OLDER_VERSIONS)
        return Int(self.version, types.INT32)

    def _template_key(self, call: Call) -> Value:
        key = self.m.fresh("key", Kind.UNKNOWN, types.UINT64.lo, types.UINT64.hi)
        self.template_keys[key] = list(map(self.m.integer, call.arguments))
        return Int(key, types.UINT64)

    def _copy(self, call: Call) -> Value:
        to, _, source, size = call.arguments
        target, copied = _object_at(to), _object_at(source)
        if is_raw_data(target) and copied and self._is_whole(copied, size):
            objects.copy_into(self.m, self.outside.record(copied.type), copied)
        else:
            self.outside.forget([to])
        return _unknown(call)

    def _fill(self, call: Call) -> Value:
        to, _, byte, size = call.arguments
        self.outside.forget([to])
        if (
            (target := _object_at(to))
            and self._is_whole(target, size)
            and self.m.integer(byte) == 0
        ):
            for cell in objects.cells(self.m, target):
                if isinstance(cell.type, IntType):
                    self.m.write(cell, conversions.zero(cell.type))
        return _unknown(call)

    def _is_whole(self, value: Object, size: Value) -> bool:
        """Whether the size is the object's. If its layout is not known, so is its `sizeof`."""
        if not isinstance(size, Int):
            return True
        return size.term == self.m.size_of(value.type)
