"""SIMT functions as event programs over a thread index. `models/prelude/simt.h` calls these."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from ascendlint.events import nodes, terms
from ascendlint.events.nodes import Kind, Term, Var
from ascendlint.events.program import Body, Check, Marker, Operation, Requirement
from ascendlint.events.threads import AXES, MOST_BLOCKS, MOST_THREADS, Threads
from ascendlint.messages import msg
from ascendlint.positions import Site
from ascendlint.sdk import rules
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.operands import number
from ascendlint.specialise import threads, types
from ascendlint.specialise.native import Call, Machine, Native, NotUnderstood, ThreadsWanted
from ascendlint.specialise.types import FloatType, IntType
from ascendlint.specialise.values import Float, Int, Text, Value


def is_executed(call: Call) -> bool:
    """Whether the kernel is built for `ascendlint run`."""
    try:
        return call.machine.find("__ascendlint_runs_threads") is not None
    except NotUnderstood:
        return False


def _variable(name: str) -> Var:
    is_size = name.startswith("blockDim")
    return nodes.variable(name, Kind.COMPUTED, int(is_size), MOST_THREADS - 1 + is_size)


def _threads(
    site: Site, sizes: tuple[Term, ...], body: Body, summary: Operation | None = None
) -> Threads:
    indices, counts = (
        tuple(_variable(f"{name}.{axis}") for axis in AXES) for name in ("threadIdx", "blockDim")
    )
    return Threads(site, sizes, indices, counts, body, summary)


def _sizes(call: Call) -> tuple[Term, ...]:
    machine = call.machine
    shape = machine.convert(call.arguments[0], machine.find("dim3"))
    return tuple(machine.integer(machine.member(shape, axis)) for axis in AXES)


def _run(call: Call) -> None:
    call.machine.call(call.template_arguments[0], call.operands[1:])


def launch(call: Call) -> None:
    """`asc_vf_call<f>(dim3(x, y, z), ...)`, for `ascendlint run`."""
    sizes, body = _sizes(call), call.machine.capture(lambda: _run(call))
    if call.machine.core != "aic":
        call.machine.emit(_threads(call.site, sizes, body))


def follow(a: Arguments, summarise: Callable[[], object]) -> None:
    """The same for the checks: the launch's summary, with its body if that is understood."""
    machine, call = a.machine, a.call
    for event in machine.capture(summarise):
        if isinstance(event, Operation):
            try:
                sizes = _sizes(call)
            except NotUnderstood:
                machine.emit(event)
                continue
            bound, count = machine.launch_bound(call.template_arguments[0]), _product(sizes)
            if bound is not None and isinstance(count, int) and bound < count <= MOST_THREADS:
                breach = _within_bound(count, bound)._replace(is_warning=True)
                machine.emit(Check(call.site, call.name, (breach,)))
            # Where a block has two vector cores, the vendor does not say what `blockIdx` counts.
            is_plain = not machine.task_type.endswith("1_2")
            if is_plain and (body := machine.capture_threads(lambda: _run(call))) is not None:
                event = _threads(call.site, sizes, body, event)
        machine.emit(event)


def _product(sizes: tuple[Term, ...]) -> Term:
    return reduce(terms.mul, sizes)


def _within_bound(count: Term, bound: int) -> Requirement:
    message = msg("a block has {value} threads, but its function allows at most {0}", bound)
    help = "`__launch_bounds__` sets that limit, up to 2048; without it, it is 1024"
    return Requirement(rules.ARGUMENT, terms.le(count, bound), message, count, help)


def start_kernel(machine: Machine, site: Site, body: Body, bound: int | None, static: int) -> None:
    """A kernel that is SIMT throughout. The shapes of its blocks and its grid are inputs."""
    if bound is None:
        machine.gap("the argument of `__launch_bounds__` is not known", may_sync=False)
    most = min(bound or MOST_THREADS, MOST_THREADS)

    def sizes(lo: int, hi: int) -> tuple[Term, ...]:
        return tuple(nodes.variable(f"blockDim.{x}", Kind.ARGUMENT, lo, hi) for x in AXES)

    blocks = _product((machine.core_count(), *map(threads.grid_size, AXES[1:])))
    too_many = msg("the grid has {value} blocks; the most is {0}", MOST_BLOCKS)
    used = terms.add(threads.dynamic_memory(), static)
    room = machine.target.memories["UB"].usable - machine.target.facts["vector"]["simt_cache"]
    too_much = msg(
        "buffers take {value} bytes of UB, but a SIMT launch needs all above {0} as its cache", room
    )
    limits = (
        _within_bound(_product(sizes(1, types.UINT32.hi)), most),
        Requirement(rules.ARGUMENT, terms.le(blocks, MOST_BLOCKS), too_many, blocks),
        Requirement(rules.CAPACITY, terms.le(used, room), too_much, used),
    )
    machine.emit(Check(site, "<<<>>>", limits))
    machine.emit(_threads(site, sizes(1, most), body))


def _text(call: Call) -> str:
    first = call.arguments[0]
    assert isinstance(first, Text)
    return first.text


def _require_thread(call: Call) -> None:
    """An entry that asks which thread it is, outside any SIMT function, is SIMT throughout."""
    if not call.machine.in_threads and not is_executed(call):
        if call.machine.is_simt is None:
            raise ThreadsWanted
        raise NotUnderstood("SIMT code stands outside a SIMT function")


def _thread(call: Call) -> Value:
    _require_thread(call)
    return Int(_variable(_text(call)), types.UINT32)


def _grid(call: Call) -> Value:
    """`blockIdx` or `gridDim` along y or z. A SIMD kernel's grid has only x."""
    if call.machine.is_simt is None or call.machine.task_type.endswith("1_2"):
        _require_thread(call)
    name, _, axis = _text(call).partition(".")
    if not call.machine.is_simt:
        return Int(int(name == "gridDim"), types.UINT32)
    return Int((threads.grid_size if name == "gridDim" else threads.grid_index)(axis), types.UINT32)


def _mark(call: Call) -> None:
    _require_thread(call)
    call.machine.emit(Marker(call.site, _text(call)))


def _divisor(call: Call) -> Value:
    """What `GetUintDivMagicAndShift` made these two numbers from, or 0 if that is not known."""
    magic, shift = map(call.machine.integer, call.arguments)
    found = call.machine.divisors.get((magic, shift))
    return Int(0 if found is None else terms.maximum(found, 1), types.UINT64)


def _computed(call: Call) -> Value:
    """A function of scalars that terms cannot express, so that the executor computes it."""
    machine, type = call.machine, call.template_arguments[0].bare
    if not isinstance(type, IntType | FloatType):
        raise NotUnderstood(f"a SIMT function of `{type.name}` is not modelled")
    if not is_executed(call):  # To the checks, its result is any value.
        if not machine.in_threads:
            raise NotUnderstood("SIMT code stands outside a SIMT function")
        return machine.any_value(_text(call), Kind.COMPUTED, type)
    low, high = (type.lo, type.hi) if isinstance(type, IntType) else (-(1 << 63), 1 << 63)
    result = machine.fresh(_text(call), Kind.COMPUTED, low, high, isinstance(type, FloatType))
    operands = tuple(number(machine, x) for x in call.arguments[1:])
    family = call.name.removeprefix("__ascendlint_")
    params = {"operands": operands, "dtype": type.name}
    machine.emit(Operation(call.site, _text(call), family, "S", params=params, result=result))
    return Int(result, type) if isinstance(type, IntType) else Float(result, type)


NATIVES = {
    "__ascendlint_thread": Native(_thread),
    "__ascendlint_divisor": Native(_divisor),
    "__ascendlint_grid": Native(_grid),
    "__ascendlint_mark": Native(_mark),
    "__ascendlint_math": Native(_computed),
    "__ascendlint_warp": Native(_computed),
}
