"""The scratch of a high-level call, and which of its operands must lie apart.

A call that is given no scratch tensor borrows the UB that the TPipe has not handed out, as
`PopStackBuffer` does. So `Tanh(y, x, n)` fails in a kernel whose buffers fill UB.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import Any, Final

from ascendlint.events import terms
from ascendlint.events.nodes import Term
from ascendlint.events.regions import NO_SIZE, Region
from ascendlint.messages import msg
from ascendlint.sdk import formulas, rules
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.chips import chip
from ascendlint.sdk.models import buffers, modes
from ascendlint.sdk.operands import BLOCK, Operand
from ascendlint.specialise import types
from ascendlint.targets import entry_for

_OWN_BUFFER: Final = "give each of them a buffer of its own"
_RESULTS: Final = ("dst", "dst1", "dstIndex")


def _element_type(a: Arguments) -> str:
    sources = a.tensors("in", "inout", "out")
    chosen = [x for x in sources if x.role.startswith("src")] or sources
    return chosen[0].element.name if chosen else ""


def _key(a: Arguments) -> tuple[str, str]:
    return a.page, _element_type(a)


def require_size(a: Arguments, tmp: Operand, least: Term, by_length: bool = False) -> None:
    """`by_length` is for calls that cut up the length that the tensor reports."""
    if tmp.memory and tmp.place.size != NO_SIZE:
        size = tmp.length if by_length else terms.sub(tmp.place.size, tmp.place.offset)
        fits = terms.either(terms.le(least, 0), terms.ge(size, least))
        message = msg(
            "{0} needs {value} bytes of scratch, and `{1}` has fewer", a.call.name, tmp.name
        )
        a.require(rules.SCRATCH, fits, message, least, "enlarge the scratch")


def borrow(a: Arguments, least: Term) -> Operand:
    """The free UB, of which the call needs `least` bytes."""
    machine = a.machine
    used, end = modes.get(machine, "used UB"), a.facts("vector")["free_ub_end"]
    fits = terms.either(terms.le(least, 0), terms.le(terms.add(used, least), end))
    message = msg(
        "{0} takes its scratch from free UB, but buffers leave too little: they take {value} "
        "bytes, and free UB ends at {1}",
        a.call.name,
        end,
    )
    a.require(rules.SCRATCH, fits, message, used, "use smaller tiles, or pass a scratch tensor")
    if modes.get(machine, "has_pipe") == 0 and modes.get(machine, "static_tensors") == 1:
        message = msg("{0} takes its scratch from the TPipe, and this kernel has none", a.call.name)
        a.require(rules.SCRATCH, terms.le(least, 0), message, 0, "pass a scratch tensor", True)
    return Operand(buffers.free_ub(a, "free UB"), types.UINT8, 8, "free UB", "stack")


def require_reserve(a: Arguments) -> None:
    if a.facts("vector").get("select_uses_reserve"):
        used, usable = modes.get(a.machine, "used UB"), a.machine.target.memories["UB"].usable
        message = msg(
            "{0} uses the top of UB as scratch, but buffers take {value} bytes; above {1} is "
            "reserved",
            a.call.name,
            usable,
        )
        a.require(rules.CAPACITY, terms.le(used, usable), message, used, is_warning=True)


def _least(a: Arguments) -> Term:
    """A row's `scratch` is a formula for the chips that compute through UB, not in registers."""
    if "scratch" not in a.row.options:
        found: int = chip(a.machine.target.arch).measured("scratch", *_key(a)) or 0
        return found
    return 0 if a.facts("registers") else formulas.evaluate(a.row.options["scratch"], a)


def of_high_level(
    a: Arguments, data: Sequence[Region], params: dict[str, Any], least: Term | None = None
) -> list[Region]:
    """Check a high-level call whose other operands are `data`, and give the scratch that it writes.

    `params["scratch"]` is then how many bytes of scratch the call is sure to need.
    """
    is_measured = least is None and "scratch" not in a.row.options
    least = params["scratch"] = _least(a) if least is None else least
    if chip(a.machine.target.arch).lists("reserve", a.page):
        require_reserve(a)
    given = [tensor for tensor in a.tensors("tmp") if tensor.memory]
    written = [tensor.rest(a.machine) for tensor in given]
    _require_result_apart(a, data)
    if a.has("tmp") and (tmp := a.tensor("tmp")).memory:
        require_size(a, tmp, least, is_measured)
        if least == 0 and not a.facts("registers"):
            _require_apart_from_scratch(a, tmp.region(1), data)
        elif least != 0:
            sure = tmp.region(terms.minimum(least, BLOCK), alignment=BLOCK)
            _require_apart_from_scratch(a, sure, data)
            aligned = terms.either(
                terms.le(least, 0), terms.eq(terms.mod(sure.place.address, BLOCK), 0)
            )
            message = msg("the scratch of {0} starts at byte {value}, not on 32 bytes", a.call.name)
            a.require(rules.ALIGNMENT, aligned, message, sure.place.address)
    elif least != 0:
        is_shared = any(buffer.kind in ("stack", "static", "array") for buffer in a.machine.buffers)
        if is_shared:
            written.append(borrow(a, least).region(terms.minimum(least, BLOCK)))
        else:  # Nothing else uses free UB, so no access can clash with this one.
            count = len(a.machine.buffers)
            borrow(a, least)
            del a.machine.buffers[count:]
    return written


def _gap(first: Region, second: Region) -> Term | None:
    """How far the second starts after the first, if they may be parts of one buffer."""
    a, b = first.place, second.place
    gap = terms.sub(b.address, a.address)
    is_one = (a.buffer, a.slot) == (b.buffer, b.slot) or isinstance(gap, int)
    return gap if a.memory and a.memory == b.memory and is_one else None


def _meet(first: Region, second: Region, gap: Term) -> Term:
    used = terms.negate(terms.either(first.is_empty, second.is_empty))
    near = (terms.lt(gap, first.extent), terms.lt(terms.neg(gap), second.extent))
    return terms.all_of((used, *near))


def _is_spoilt(a: Arguments, first: Region, second: Region) -> bool | None:
    """Whether the vendor's code goes wrong if the two start at one address. None if not known."""
    if any(kind == "either" and not a.is_memory(name) for kind, name in a.form.parameters):
        return None  # That depends on the scalar: `Power(x, x, 2)` reads x again only for its sign.
    pairs = chip(a.machine.target.arch).measured("spoilt", *_key(a))
    roles = sorted(region.role.replace("src0", "src") for region in (first, second))
    return None if pairs is None else "~".join(roles) in pairs.split()


def _require_pair(a: Arguments, first: Region, second: Region, is_forbidden: bool) -> None:
    if (gap := _gap(first, second)) is None or (clash := _meet(first, second, gap)) == 0:
        return
    names = msg("{0} and {1}", *(f"`{x.name or x.role}`" for x in (first, second)))
    is_spoilt, in_place = _is_spoilt(a, first, second), terms.eq(gap, 0)
    if is_spoilt:
        message = msg(
            "{0} are the same memory, so {1} overwrites what it still needs", names, a.call.name
        )
        a.require(rules.OVERLAP, terms.negate(terms.both(clash, in_place)), message, 0, _OWN_BUFFER)
    is_usual = first.role != "tmp" and a.page in a.row.get("run_in_place", "").split()
    if is_spoilt or (is_spoilt is False and is_usual):
        clash = terms.both(clash, terms.negate(in_place))
    if is_forbidden or is_spoilt:
        message = msg("{0} overlap, which {1} does not allow", names, a.call.name)
        a.require(rules.OVERLAP, terms.negate(clash), message, 0, _OWN_BUFFER, True)


def require_apart(a: Arguments, first: Region, second: Region) -> None:
    """A warning for two operands that a basic call's page wants apart."""
    _require_pair(a, first, second, True)


def _sure(data: Sequence[Region]) -> list[Region]:
    """What is sure to be touched. For an operand with no exact footprint, its first byte."""
    exact = [region for region in data if region.exact]
    known = {region.role for region in exact}
    starts = [x._replace(width=1, dims=(), exact=True) for x in data if x.role not in known]
    return [region for region in dict.fromkeys(exact + starts) if region.width != 0]


def _require_result_apart(a: Arguments, data: Sequence[Region]) -> None:
    is_forbidden = chip(a.machine.target.arch).lists("apart", a.page)
    for first, second in combinations(sorted(_sure(data), key=lambda region: region.role), 2):
        if first.role in _RESULTS and second.role.startswith("src"):
            _require_pair(a, first, second, is_forbidden)


def _require_apart_from_scratch(a: Arguments, tmp: Region, data: Sequence[Region]) -> None:
    is_forbidden = chip(a.machine.target.arch).lists("scratch_apart", a.page)
    for region in _sure(data):
        _require_pair(a, tmp, region, is_forbidden)


def barriers(a: Arguments) -> tuple[Term, Term]:
    """When the call starts with a barrier of the vector pipe, and when it ends with one."""
    known, key = chip(a.machine.target.arch), ":".join(_key(a))
    ends = formulas.evaluate(a.row.get("last_barrier", 1), a)
    by_chip = entry_for(a.machine.target.arch, a.row.get("first_barrier", {}))
    starts = formulas.evaluate(by_chip or 0, a)
    return (
        1 if known.lists("first_barrier", key) else starts,
        0 if known.lists("no_last_barrier", key) else ends,
    )
