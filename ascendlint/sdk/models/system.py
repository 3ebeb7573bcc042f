"""The launch, tiling, workspaces and scalar utilities."""

from __future__ import annotations

from ascendlint.events import functions, terms
from ascendlint.events.nodes import Kind, Term, bounds, variable
from ascendlint.events.program import Assume
from ascendlint.messages import msg
from ascendlint.sdk import rules
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.models import modes
from ascendlint.sdk.models.access import global_area
from ascendlint.sdk.operands import place_of, tensor_part, whole_variable, wide
from ascendlint.specialise import types, views
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.types import FloatType, IntType, Type, UnknownType
from ascendlint.specialise.values import (
    Address,
    Array,
    Cell,
    Float,
    Int,
    Object,
    Text,
    Value,
)

GM_ADDR = types.pointer_to(types.qualified(types.UINT8, space="gm"))
_SCALAR_ROUNDING = {"half": "CAST_ODD", "int32_t": "CAST_ROUND CAST_CEIL CAST_FLOOR CAST_RINT"}
_MOST_RANKS = 1024
_WORD = (1 << 64) - 1


def nothing(a: Arguments) -> None:
    """A call that touches no memory and orders nothing."""


def marker(a: Arguments) -> None:
    a.mark()


def setting(a: Arguments) -> None:
    """A call such as `SetDeqScale`, which changes only the numbers that later calls compute."""
    places = tuple(place_of(x.field("at_")) for x in map(tensor_part, a.call.arguments) if x)
    if a.row.get("is_remembered"):
        modes.put(a.machine, a.name, 1)
    a.check()
    a.mark(places=places, **a.recorded())


def _text(a: Arguments, name: str) -> str:
    text = a.value(name)
    assert isinstance(text, Text)
    return text.text


def expect(a: Arguments) -> None:
    """A page's restriction on a call that the prelude implements. Only constants can break it."""
    if isinstance(given := a.value("condition"), Int) and given.term == 0:
        rule = a.row.get("rule", rules.ARGUMENT)
        call, colon, fault = _text(a, "text").partition(": ")
        message = msg("{0}: {1}", call, msg(fault)) if colon else call
        a.require(rule, 0, message, is_warning=not a.row.get("error"))
        a.check()


def not_followed(a: Arguments) -> None:
    """The prelude checks this call's arguments, but does not know what it does with the others."""
    a.machine.gap(_text(a, "text"), a.call.arguments[1:])


def note(a: Arguments) -> None:
    """Lets the prelude remember that the kernel has done something, for `noted` to ask."""
    modes.put(a.machine, _text(a, "name"), 1)


def noted(a: Arguments) -> Value:
    return Int(terms.truth(modes.get(a.machine, _text(a, "name"))), types.BOOL)


def result_type(a: Arguments) -> Type:
    name = a.row.get("returns", "int64_t")
    if name == "T" and not a.call.template_arguments:
        return types.INT64
    found: Type = (
        a.type_argument() if name == "T" else types.BUILT_IN.get(name) or a.machine.find(name)
    )
    return found


def any_result(a: Arguments) -> Value | None:
    """The hardware gives the result and the `ref` parameters; any value may come back."""
    for (kind, name), target in zip(a.form.parameters, a.call.operands, strict=False):
        if kind == "ref":
            a.give(name, a.machine.any_value(name, Kind.COMPUTED, target.type.bare))
    if "returns" not in a.row.options:
        return None
    type = result_type(a)
    if not type.bits:
        return a.machine.create(type)
    return a.machine.any_value(f"{a.call.name}()", Kind.COMPUTED, type)


def division_magic(a: Arguments) -> None:
    """The two numbers are left open, but `UintDiv` knows the divisor for which they stand."""
    any_result(a)
    magic, shift = (a.machine.integer(x) for x in a.call.operands[:2])
    a.machine.divisors[magic, shift] = a.integer("divisor")


def formula(a: Arguments) -> Value:
    type: Type = types.INT64
    given = [value.type for value in a.call.arguments if isinstance(value, Int)]
    if "returns" in a.row.options:
        type = result_type(a)
    elif a.call.template_arguments:
        type = a.type_argument().bare
    elif given:
        type = max(given, key=lambda each: (each.bits, each.hi))
    return a.machine.convert(wide(a.integer("result")), type)


def launch_fact(a: Arguments) -> Value:
    """A small number that stays the same for the whole launch: the rank, or how many there are."""
    lowest = int(a.name != "GetRankId")
    return Int(variable(f"{a.name}()", Kind.ARGUMENT, lowest, _MOST_RANKS), types.UINT32)


def server(a: Arguments) -> dict[str, Value]:
    """What the type of an `Hccl` object says of it."""
    return {"serverType": a.this.type.arguments[0]}


# The launch


def task_type(a: Arguments) -> None:
    """In the build, a template selection's type wins over a key's, and that over the default."""
    name = a.enum("type").removeprefix("KERNEL_TYPE_")
    if a.machine.is_task_type_fixed:
        return
    if not a.has("key"):
        if modes.get(a.machine, "type by key") == 0:
            a.machine.task_type = name
    elif a.constant("key") == a.machine.tiling_key:
        modes.put(a.machine, "type by key", 1)
        a.machine.task_type = name


def key_is(a: Arguments) -> Value:
    keys = [a.machine.integer(argument) for argument in a.call.arguments]
    for key in keys:
        if not isinstance(key, int):
            raise NotUnderstood("a tiling key is not a constant")
        a.machine.keys_tested[key] = None
    return Int(int(a.machine.tiling_key in keys), types.BOOL)


def tiling(a: Arguments) -> Value:
    written = a.call.template_arguments[0]
    type = written.bare if isinstance(written, Type) else types.VOID
    return a.machine.tiling_data(
        None if type is types.VOID or isinstance(type, UnknownType) else type
    )


def _sub_core(a: Arguments) -> Term:
    is_paired = a.machine.core == "aiv" and a.machine.task_type == "MIX_AIC_1_2"
    return a.machine.sub_core() if is_paired else 0


def sub_core(a: Arguments) -> Value:
    return wide(_sub_core(a))


def sub_core_count(a: Arguments) -> Value:
    return wide(bounds(_sub_core(a))[1] + 1)


def block(a: Arguments) -> Value:
    return wide(a.machine.core_index())


def core_index(a: Arguments) -> Value:
    sub = _sub_core(a)
    return wide(terms.add(terms.mul(a.machine.core_index(), bounds(sub)[1] + 1), sub))


def core_count(a: Arguments) -> Value:
    return wide(a.machine.core_count())


def threads(a: Arguments) -> None:
    raise NotUnderstood("this chip has no SIMT threads")


def trap_unless(a: Arguments) -> None:
    condition = a.condition("condition") if a.has("condition") else 0
    text = a.find("text")
    if condition != 1:
        a.machine.emit(
            Assume(a.site, condition, text.text if isinstance(text, Text) else "", False)
        )


def system_workspace(a: Arguments) -> Value:
    area = global_area(a.machine, a.site, a.row.options["area"], "workspace", a.integer("slot", 0))
    return Address(area, GM_ADDR)


def user_workspace(a: Arguments) -> Value:
    place = place_of(a.value("workspace"))
    if not place.memory:
        place = global_area(a.machine, a.site, "the workspace", "workspace")
    return Address(place.moved(a.facts("copy")["system_workspace"]), GM_ADDR)


def vector_function(a: Arguments) -> None:
    """`asc_vf_call`: a SIMT launch if it starts with a thread count, else register-level code."""
    from ascendlint.sdk import registers
    from ascendlint.sdk.models import summary

    is_simt = "simt_vf" in a.machine.specifiers(a.call.template_arguments[0])
    first = next(iter(a.call.arguments), None)
    if is_simt or (isinstance(first, Object) and first.type.qualified == "dim3"):
        registers.simt.follow(a, lambda: summary.launch_threads(a))
    else:
        registers.call_vf(a.call)


# Scalar utilities


def _word(a: Arguments, invert: bool = False) -> Term:
    value = a.integer("value")
    return terms.sub(-1, value) if invert else value


def _bit(a: Arguments) -> int:
    """The bit that it is about: a template argument, or the last digit of its name."""
    return a.constant("bit", int(not a.written.endswith("0")))


def count_bits(a: Arguments) -> Value:
    return wide(functions.apply("popcount", _word(a, _bit(a) == 0)))


def leading_zeros(a: Arguments) -> Value:
    return wide(terms.sub(functions.apply("clz", _word(a)), 64 - a.constant("width", 64)))


def first_bit(a: Arguments) -> Value:
    return wide(functions.apply("ffs", _word(a, _bit(a) == 0)))


def change_bit(a: Arguments) -> Value:
    bit = terms.shl(1, a.integer("index"))
    if _bit(a):
        return Int(terms.bit_or(a.integer("value"), bit), types.UINT64)
    return Int(terms.bit_and(a.integer("value"), terms.sub(_WORD, bit)), types.UINT64)


def _require_rounding(a: Arguments, result: str) -> None:
    mode, allowed = a.enum("mode"), _SCALAR_ROUNDING.get(result, "").split()
    if mode and allowed and mode not in allowed:
        message = msg("{0} of a scalar float to {1} has no mode {2}", a.call.name, result, mode)
        a.require(rules.CAST, 0, message, 0, msg("its modes are {0}", ", ".join(allowed)), True)
        a.check()


def convert(a: Arguments) -> Value:
    """`Cast` of a scalar: to the second type argument, or else between float and bfloat16."""
    value = a.value("value")
    named = [type for type in a.call.template_arguments if isinstance(type, Type)]
    if "returns" in a.row.options:
        return a.machine.convert(value, result_type(a))
    if len(named) > 1 and value.type.bare is types.FLOAT:
        _require_rounding(a, named[1].bare.name)
    usual = types.BFLOAT16 if value.type is types.FLOAT else types.FLOAT
    return a.machine.convert(value, named[1] if len(named) > 1 else usual)


def bit_cast(a: Arguments) -> Value:
    """`GetScalarBitcodeValue<From, To>`; with one argument, the bits as a 64-bit integer."""
    value = a.value("value")
    named = [type.bare for type in a.call.template_arguments if isinstance(type, Type)]
    to = named[1] if len(named) > 1 else types.UINT64
    if isinstance(value, Int) and to in (types.HALF, types.FLOAT) and isinstance(to, FloatType):
        return Float(functions.apply("from_bits", value.term, to.bits), to)
    if isinstance(value, Float) and value.type in (types.HALF, types.FLOAT):
        value = Int(functions.apply("to_bits", value.term, value.type.bits), types.UINT32)
    if isinstance(value, Int) and isinstance(to, IntType):
        return a.machine.convert(value, to)
    return a.machine.any_value("a bit pattern", Kind.COMPUTED, to)


def copy_variable(a: Arguments) -> None:
    """`memcpy`, where it fills one whole variable from another."""
    target, source = (whole_variable(a.value(name)) for name in ("to", "from"))
    size = a.integer("size")
    if not isinstance(target, (Cell, Object, Array)) or size != a.machine.size_of(target.type):
        raise NotUnderstood(msg("`{0}` does not fill one whole variable", a.call.name))
    if isinstance(target, Cell) and isinstance(source, Cell):
        source = views.reinterpreted(a.machine, a.machine.load(source), target.type)  # type: ignore[arg-type]
    elif (
        getattr(source.type, "element", source.type).bare
        is not getattr(target.type, "element", target.type).bare
    ):
        raise NotUnderstood(msg("`{0}` copies between different types", a.call.name))
    a.machine.assign(target, source)


def extreme(a: Arguments) -> Value:
    first, second = a.value("a"), a.value("b")
    is_max = a.call.name.lower() == "max"
    if isinstance(first, Int) and isinstance(second, Int):
        wider = max(first.type, second.type, types.INT32, key=lambda type: (type.bits, type.hi))
        term = (terms.maximum if is_max else terms.minimum)(first.term, second.term)
        return Int(term, first.type if first.type is second.type else wider)
    x, y = (getattr(a.machine.convert(v, types.FLOAT), "term", None) for v in (first, second))
    if x is None or y is None:
        raise NotUnderstood(msg("an argument of `{0}` is not known", a.call.name))
    less = functions.apply("flt", x, y)
    type = first.type if isinstance(first, Float) else types.FLOAT
    return Float(functions.apply("fite", less, *((y, x) if is_max else (x, y))), type)


def real_function(a: Arguments) -> Value:
    value, name = a.value("value"), a.row.get("function")
    if isinstance(value, Int) and name == "fabs":
        return Int(terms.maximum(value.term, terms.neg(value.term)), value.type)
    real = value if isinstance(value, Float) else a.machine.convert(value, types.FLOAT)
    if name is None or not isinstance(real, Float):
        return a.machine.any_value(f"{a.call.name}()", Kind.COMPUTED, types.FLOAT)
    result = Float(functions.apply(name, real.term), real.type)
    return a.machine.convert(result, value.type) if isinstance(value, Int) else result
