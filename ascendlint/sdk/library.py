"""Finds the native for a name: the user's rows first, then the register API, then our tables."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache

from ascendlint.events.program import Body, Check
from ascendlint.positions import Site
from ascendlint.sdk import chips, conditions, formulas, tables
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.forms import Form, fits
from ascendlint.sdk.models import access, modes, structs
from ascendlint.sdk.operands import plain_element, tensor_part
from ascendlint.sdk.tables import Row, Table
from ascendlint.specialise import types
from ascendlint.specialise.native import Call, Machine, Native
from ascendlint.specialise.types import FloatType, IntType, Type, UnknownType
from ascendlint.specialise.values import Stored, Unknown, Value
from ascendlint.targets import applies_to, has_registers

_BYTE_FLOATS = ("fp8_e4m3fn_t", "fp8_e5m2_t", "fp8_e8m0_t", "fp4x2_e2m1_t", "fp4x2_e1m2_t")
_SCALAR_TYPES: dict[str, Type] = {
    **{name: IntType(name, 8, True) for name in ("int4b_t", "int4x2_t")},
    **{name: FloatType(name, 8) for name in ("hifloat8_t", "mx_fp8_e4m3_t", "mx_fp8_e5m2_t")},
    **{name: FloatType(name, 8) for name in _BYTE_FLOATS},
}
_METHODS = ("memory", "objects")
_FUNCTIONS = ("system", "copy", "vector", "cube", "high_level")
_C_FUNCTIONS = ("c_copy", "c_cube", "c_api")
TABLES = (*_METHODS, *_FUNCTIONS, *_C_FUNCTIONS, "intrinsics")


def _tables_for(key: str) -> tuple[str, ...]:
    """The tables that could hold a name, so that the others are never read."""
    if "." in key:
        return _METHODS if key.startswith("AscendC::") else ()
    if key.startswith("asc_"):
        return (*_C_FUNCTIONS, "system")
    if "::" not in key:
        return ("system", "intrinsics") if key.islower() and key[0] != "_" else ("system",)
    if key.startswith(("Ops::Base::", "std::")):
        return ("system",)
    if key.startswith("AscendC::") and "::Reg::" not in key:
        return _FUNCTIONS
    return ()


def _is_switched(call: Call) -> bool:
    """Whether its template arguments are a type and a `bool`, and no more."""
    written = call.template_arguments
    return len(written) == 2 and getattr(written[1], "type", None) is types.BOOL


def _has_scratch_type(call: Call, row: Row, form: Form) -> bool:
    """Overloads with as many tensors may differ only in the element type of the scratch."""
    if "scratch_holds" not in row.options or "tmp" not in form.places:
        return True
    tensor = tensor_part(call.arguments[form.places["tmp"]])
    wanted: str = row.options["scratch_holds"]
    return tensor is None or plain_element(tensor.type.arguments[0]).name == wanted


def _leave_gap_for_undeclared(call: Call) -> None:
    """A summary takes anything as an operand, so a misspelt one would go unnoticed."""
    for given in (*call.template_arguments, *call.arguments):
        type = given.type if isinstance(given, Unknown) else given
        if isinstance(type, UnknownType) and type.is_undeclared:
            call.machine.gap(type.name, may_sync=False)


class _Overloads:
    """The rows of one name."""

    def __init__(self, rows: Sequence[Row], arch: str) -> None:
        rows = [row for row in rows if applies_to(arch, row.get("only_on"))]
        self.rows = sorted(rows, key=lambda row: not applies_to(arch, row.get("targets")))
        self.last: tuple[Call, Row, Form] | None = None

    def accepts(self, call: Call) -> bool:
        arities = tables.arities()
        for row in self.rows:
            if row.get("when_switched") and not _is_switched(call):
                continue
            for form in row.forms:
                if fits(form, call.arguments, arities) and _has_scratch_type(call, row, form):
                    self.last = (call, row, form)
                    return True
        return False

    def run(self, call: Call) -> Value | None:
        if (self.last is None or self.last[0] is not call) and not self.accepts(call):
            return structs.refuse(call)
        assert self.last is not None
        (_, row, form), self.last = self.last, None
        if missing := chips.unavailable(call.name, row, call.machine.target.arch):
            call.machine.emit(Check(call.site, call.name, (missing,)))
        if call.this is not None or row.options["model"] == "system.vector_function":
            _leave_gap_for_undeclared(call)
        arguments = Arguments(call, row, form)
        if "requires" in row.options:
            formulas.require_all(arguments)
        conditions.require(arguments)
        result = row.run(arguments)
        if row.get("waits") and call.name.endswith(tables.WAITS):
            arguments.hidden(["ALL"])
        if call.name.endswith(tables.WAITS) or row.options["model"].startswith("sync."):
            modes.put(call.machine, "result_is_pending", 0)  # See conditions/c_api.toml.
        return result


def _either(first: Native | None, second: Native | None) -> Native | None:
    if first is None or second is None or first.accepts is None:
        return first or second
    prefers, accepts = first.accepts, second.accepts
    return Native(
        lambda call: (first if prefers(call) else second).run(call),
        lambda call: prefers(call) or accepts is None or accepts(call),
    )


class SdkLibrary:
    def __init__(self, arch: str, own: Sequence[Table] = ()) -> None:
        self.arch = arch
        self.own = own
        as_bytes = dict.fromkeys(() if has_registers(arch) else _BYTE_FLOATS, types.UINT8)
        self.scalar_types: Mapping[str, Type] = {**_SCALAR_TYPES, **as_bytes}
        self._natives: dict[str, Native | None] = {}

    def _rows(self, key: str) -> Iterator[Row]:
        for table in self.own:
            yield from table.rows(key)
        for name in _tables_for(key):
            yield from tables.table(name).rows(key)
        if key.endswith(tables.INNER):
            yield from self._rows(key.removesuffix(tables.INNER))

    def _from_tables(self, key: str) -> Native | None:
        overloads = _Overloads(list(self._rows(key)), self.arch)
        return Native(overloads.run, overloads.accepts) if overloads.rows else None

    def function(self, qualified: str) -> Native | None:
        if qualified not in self._natives:
            native = self._from_tables(qualified)
            if has_registers(self.arch):
                from ascendlint.sdk import registers

                native = _either(registers.function(qualified), native)
            self._natives[qualified] = native
        return self._natives[qualified]

    def method(self, qualified_class: str, name: str) -> Native | None:
        key = f"{qualified_class}.{name}"
        if key not in self._natives:
            built = structs.constructor(qualified_class) if name == "new" else None
            self._natives[key] = built or self._from_tables(key)
        return self._natives[key]

    def load(self, machine: Machine, site: Site, source: Stored) -> Value:
        return access.load(machine, site, source)

    def store(self, machine: Machine, site: Site, target: Stored, value: Value) -> None:
        access.store(machine, site, target, value)

    def vector_scope(self, machine: Machine, site: Site, run: Callable[[], object]) -> None:
        from ascendlint.sdk import registers

        registers.vector_scope(machine, site, run)

    def start_threads(
        self, machine: Machine, site: Site, body: Body, bound: int | None, static: int
    ) -> None:
        from ascendlint.sdk.registers import simt

        simt.start_kernel(machine, site, body, bound, static)

    def finish(self, machine: Machine, site: Site) -> None:
        modes.finish(machine, site)


@cache
def _plain_library(arch: str) -> SdkLibrary:
    return SdkLibrary(arch)


def library_for(arch: str, user_models: Sequence[str]) -> SdkLibrary:
    if not user_models:
        return _plain_library(arch)
    from ascendlint.sdk.user_models import read_model_file

    return SdkLibrary(arch, [read_model_file(str(path)) for path in user_models])
