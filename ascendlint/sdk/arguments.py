"""One call, bound to a form of its row: what a model reads, and how it emits events.

A name is looked for among the parameters, then the template arguments that the row names, then
the members of the struct arguments, then the defaults. So one model serves a call that takes a
struct and its C twin that takes the same values one by one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ascendlint.events import terms
from ascendlint.events.nodes import WRAP, Node, Term
from ascendlint.events.program import Barrier, Check, Edge, Field, Marker, Operation, Requirement
from ascendlint.events.regions import Place, Region
from ascendlint.messages import msg
from ascendlint.sdk import chips, rules
from ascendlint.sdk.chips import DATA_ROLES
from ascendlint.sdk.forms import INTEGER_KINDS, Form, is_memory
from ascendlint.sdk.operands import (
    Operand,
    enum_name,
    number,
    operand,
    plain_element,
    pointee,
    wide,
)
from ascendlint.sdk.recording import recorded
from ascendlint.sdk.tables import INNER, WAITS, Row, model_named
from ascendlint.specialise import types
from ascendlint.specialise.native import Call, NotUnderstood
from ascendlint.specialise.types import PointerType, Type
from ascendlint.specialise.values import (
    Array,
    Braced,
    Cell,
    Int,
    Object,
    Pointer,
    Raw,
    Unknown,
    Value,
    View,
)

# Struct templates whose first argument is the element type of the call's result.
_TYPED_STRUCTS = (
    "DataCopyPadExtParams",
    "InitConstValueParams",
    "MultiCopyParams",
    "LoadData3DParamsV1",
    "LoadData3DParamsV2",
)


def lost_bits(name: str, value: int, bits: int, rule: str) -> Requirement:
    message = msg("`{0}` has {1} bits, which cannot hold {value}", name, bits)
    return Requirement(rule, 0, message, value, "split the work into several calls")


class Arguments:
    def __init__(self, call: Call, row: Row, form: Form) -> None:
        self.call = call
        self.machine = call.machine
        self.site = call.site
        self.row = row
        self.form = form
        self.written = call.name.removesuffix(WAITS if row.get("waits") else INNER)
        self.page = row.current_names.get(self.written, self.written)  # Its name in the manual.
        self.name: str = row.get("operation") or self.page
        self.fields: dict[str, Field] = {}
        self.requires: list[Requirement] = []
        # Checks that need the call's footprint, which is known only when it is emitted.
        self.on_footprint: list[Callable[[Sequence[Region]], None]] = []
        self._are_types_checked = False
        self._structs: list[Object] | None = None
        self._tensors: dict[str, Operand] = {}

    # Reading

    @property
    def this(self) -> Object:
        if self.call.this is None:
            raise NotUnderstood(
                msg("`{0}` was called on an object that is not known", self.call.name)
            )
        return self.call.this

    def facts(self, section: str) -> Mapping[str, Any]:
        found: Mapping[str, Any] = self.machine.target.facts.get(section, {})
        return found

    def structs(self) -> list[Object]:
        if self._structs is None:
            self._structs = []
            for (kind, _), value in zip(self.form.parameters, self.call.arguments, strict=False):
                if kind == "struct" or kind[0].isupper():
                    if isinstance(value, Unknown):
                        raise NotUnderstood(value.reason or "a parameter struct is not set")
                    if isinstance(value, Braced) and kind != "struct":
                        value = self.machine.convert(value, self._struct_type(kind))
                    if isinstance(found := pointee(value), Object):
                        self._structs.append(found)
        return self._structs

    def _struct_type(self, kind: str) -> Type:
        arguments: list[Any] | None = None
        if kind in _TYPED_STRUCTS:
            arguments = [self.tensor("dst").element]
        if kind == "MultiCopyParams" and arguments:
            arguments.append(self.call.template_arguments[1])
        found = self.machine.find(f"AscendC::{kind}", arguments)
        if not isinstance(found, Type):
            raise NotUnderstood(msg("the type `{0}` is not known", kind))
        return found

    def find(self, name: str) -> Value | None:
        index = self.form.places.get(name)
        if index is not None:
            return self.call.arguments[index]
        named = self.row.get("template", ())
        if name in named and named.index(name) < len(self.call.template_arguments):
            written = self.call.template_arguments[named.index(name)]
            if isinstance(written, Value):
                return written
        if name in self.row.get("computed", ()):
            from ascendlint.sdk.formulas import evaluate

            return wide(evaluate(self.row.options["computed"][name], self))
        member = self.row.get("members", {}).get(name, name)
        configs = self.call.template_arguments if self.row.get("reads_config") else ()
        for struct in (*self.structs(), *map(pointee, configs)):
            if isinstance(struct, Object) and member in struct.fields:
                return struct.fields[member]
        if "traits" in self.row.options and (trait := self._traits().get(name)) is not None:
            return trait
        default = self.form.defaults.get(name, self.row.get("given", {}).get(name))
        return None if default is None else wide(int(default))

    def data_role(self) -> str:
        """The first tensor that holds the call's data: a source, or else the result."""
        return next((role for role in DATA_ROLES if self.is_memory(role)), "")

    def template_type(self, name: str) -> Type | None:
        """The template argument that the row calls `name`, or the element type of `data`."""
        if name == "data" and not self.has(name) and (role := self.data_role()):
            return self.tensor(role).element
        named = dict(zip(self.row.get("template", ()), self.call.template_arguments, strict=False))
        return plain_element(named[name]) if isinstance(named.get(name), Type) else None

    def _traits(self) -> Mapping[str, Value]:
        """What the object's type says of it, such as the depth of a queue."""
        found: Mapping[str, Value] = model_named(self.row.options["traits"])(self)
        return found

    def has(self, name: str) -> bool:
        return name in self.form.places

    def value(self, name: str) -> Value:
        found = self.find(name)
        if found is None:
            raise NotUnderstood(msg("`{0}` of `{1}` is not known", name, self.call.name))
        return found

    def integer(self, name: str, default: Term | None = None) -> Term:
        """The value as the parameter holds it. What was narrowed on the way is recorded."""
        found = self.find(name)
        if found is None and default is not None:
            return default
        value = found or self.value(name)
        if isinstance(value, Braced):
            value = value.items[0]
        term = self.machine.integer(value)
        index = self.form.places.get(name)
        if index is not None:
            bits, signed = INTEGER_KINDS.get(self.form.parameters[index].kind, (64, True))
            given, term = term, terms.wrap(term, bits, signed, True)
            if name == "count" and signed and isinstance(term, int) and term < 0:
                message = msg("`count` of {0} is {value}, which is negative", self.call.name)
                self.require(rules.ARGUMENT, 0, message, term)
            if isinstance(given, int) and given != term and given > 0 and bits < 32:
                self.requires.append(lost_bits(name, given, bits, rules.NARROWING))
        elif isinstance(value, Cell):
            bits, signed = value.type.bits, getattr(value.type.bare, "signed", False)
        else:
            return term
        if isinstance(term, Node) and term.op is WRAP and bits < 64:
            self.fields[name] = Field(name, term, bits, signed)
        return term

    def integers(self, names: str) -> dict[str, Term]:
        return {name: self.integer(name) for name in names.split()}

    def condition(self, name: str, default: int = 0) -> Term:
        return terms.truth(self.integer(name, default))

    def constant(self, name: str, default: int | None = None) -> int:
        term = self.integer(name, default)
        if not isinstance(term, int):
            raise NotUnderstood(msg("`{0}` of `{1}` is not a constant", name, self.call.name))
        return term

    def number(self, name: str) -> Any:
        found = self.find(name)
        return None if found is None else number(self.machine, found)

    def enum(self, name: str, default: str = "") -> str:
        found = self.find(name)
        return default if found is None else enum_name(found)

    def is_memory(self, name: str) -> bool:
        return self.has(name) and is_memory(self.value(name))

    def tensor(self, name: str) -> Operand:
        found = self._tensors.get(name)
        if found is None:
            found = self._tensors[name] = self._operand(name)
        return found

    def retype(self, name: str, element: Type) -> None:
        """From now on, take a tensor to hold elements of another type."""
        self._tensors[name] = self.tensor(name)._replace(element=element, bits=element.bits)

    def _operand(self, name: str) -> Operand:
        index = self.form.places[name]
        if (memory := self.row.get("addresses", {}).get(name)) and isinstance(
            value := self.call.arguments[index], Int
        ):
            return Operand(Place(memory, offset=value.term), types.UINT8, 8, memory, name, False)
        return operand(self.machine, self.call.arguments[index], self.call.text(index), name)

    def tensors(self, *kinds: str) -> list[Operand]:
        """Those of these kinds, in order. One that may be a scalar counts as `in`."""
        return [
            self.tensor(name)
            for kind, name in self.form.parameters
            if kind in kinds or (kind == "either" and "in" in kinds and self.is_memory(name))
        ]

    def item(self, array: Value, index: int) -> Value:
        array = self.machine.load(array)
        if isinstance(array, Braced):
            return array.items[index] if index < len(array.items) else wide(0)
        if isinstance(array, Pointer) and isinstance(array.target, Array):
            return self.machine.element(array.target, terms.add(array.index or 0, index))
        if isinstance(array, Pointer) and isinstance(array.target, Raw):
            assert isinstance(array.type, PointerType)
            type = array.type.target.bare
            offset = terms.add(array.index or 0, index * self.machine.size_of(type))
            return self.machine.load(View(array.target.target, offset, type))
        if isinstance(array, Array):
            return self.machine.element(array, index)
        raise NotUnderstood(getattr(array, "reason", "") or "an array argument is not known")

    def items(self, array: Value, count: int) -> list[Term]:
        return [self.machine.integer(self.item(array, index)) for index in range(count)]

    def type_argument(self) -> Type:
        """The first template argument that is a type."""
        for argument in self.call.template_arguments:
            if isinstance(argument, Type):
                return argument
        raise NotUnderstood(msg("the type argument of `{0}` is not known", self.call.name))

    def switch(self, default: bool) -> bool:
        """The first template argument that is a `bool`: `isSetMask`, `isReuseSource`."""
        for argument in self.call.template_arguments:
            if isinstance(argument, Int) and argument.type is types.BOOL:
                return argument.term != 0
        return default

    def give(self, name: str, value: Value) -> None:
        """Set an output parameter."""
        self.machine.assign(self.call.operands[self.form.places[name]], value)

    # Requirements

    def require(
        self,
        rule: str,
        condition: Term,
        message: str,
        value: Term = 0,
        help: str = "",
        is_warning: bool = False,
    ) -> None:
        if condition != 1:
            self.requires.append(Requirement(rule, condition, message, value, help, is_warning))

    def within(
        self, rule: str, name: str, value: Term, lo: int, hi: int, unless: Term = 0, help: str = ""
    ) -> None:
        inside = terms.both(terms.ge(value, lo), terms.le(value, hi))
        message = msg("`{0}` of {1} is {value}, outside {2}..{3}", name, self.call.name, lo, hi)
        self.require(rule, terms.either(unless, inside), message, value, help)

    def require_memory(self, tensor: Operand, *memories: str) -> None:
        if tensor.memory and tensor.memory not in memories:
            wanted = " or ".join(memories)
            template = "`{0}` is in {1}, but {2} needs {3}"
            message = msg(template, tensor.name, tensor.memory, self.call.name, wanted)
            self.require(rules.WRONG_MEMORY, 0, message)

    def check_types(self) -> None:
        chips.require_types(self)
        self._are_types_checked = True

    def alignment(self, tensor: Operand) -> int:
        memory = self.machine.target.memories.get(tensor.memory)
        return memory.alignment if memory else 1

    # Events

    def runs_here(self, pipe: str, regions: Iterable[Region] = ()) -> bool:
        """False for work of the other kind of core, which the SDK compiles to nothing."""
        core = self.machine.core
        if core == "mix" or pipe == "S":
            return True
        runs = pipe in self.machine.target.cores[core].pipes
        memories = {region.place.memory for region in regions} - {"GM", ""}
        if runs and pipe in ("MTE2", "MTE3") and memories:
            runs = ("UB" in memories) == (core == "aiv")
        if not runs:
            self.mark("OtherCore", call=self.call.name)
        return runs

    def emit(
        self,
        family: str,
        pipe: str,
        reads: Iterable[Region],
        writes: Iterable[Region],
        params: dict[str, Any],
    ) -> bool:
        """Emit the operation with the row's hidden synchronisation, if this core runs it."""
        read = tuple(region for region in reads if region.width != 0 or not region.dims)
        written = tuple(region for region in writes if region.width != 0 or not region.dims)
        if not self.runs_here(pipe, read + written):
            return False
        if self.row.get("subject") and not self._are_types_checked:
            self.check_types()
        elif self.written.startswith("asc_"):
            chips.require_pointer_types(self)
        while self.on_footprint:
            self.on_footprint.pop()(read + written)
        params.update(self.recorded(), called=self.call.name)
        self.hidden(self.row.get("before", ()))
        fields, requires = tuple(self.fields.values()), tuple(self.requires)
        self.machine.emit(
            Operation(self.site, self.name, family, pipe, read, written, params, fields, requires)
        )
        self.fields, self.requires = {}, []
        self.hidden(self.row.get("after", ()))
        return True

    def recorded(self) -> dict[str, Any]:
        try:
            structs = self.structs()
        except NotUnderstood:  # The model did not need them, so the call is no gap.
            structs = []
        return recorded(self.call, self.form, structs)

    def hidden(self, steps: Iterable[str]) -> None:
        """Each step is an edge, "V>S", or a barrier, "V"."""
        for step in steps:
            source, _, destination = step.partition(">")
            if destination:
                self.machine.emit(Edge(self.site, source, destination))
            elif source != "V" or not self.machine.target.vector_in_order:
                self.machine.emit(Barrier(self.site, source, True))

    def check(self) -> None:
        """Emit the requirements so far, for a call that is no operation."""
        if self.requires:
            self.machine.emit(Check(self.site, self.name, tuple(self.requires)))
            self.requires = []

    def mark(self, name: str = "", **params: Any) -> None:
        self.machine.emit(Marker(self.site, name or self.name, params))
