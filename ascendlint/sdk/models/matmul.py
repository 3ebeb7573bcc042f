"""The Matmul object, which has queues and events of its own and so is only summarised.

It may read anything in the buffers that it was ever given, and write the rest of its destination.
On a vector core it is a client: the cube core does the work while the scalar pipe waits.
"""

from __future__ import annotations

from typing import Any

from ascendlint.events.regions import Place, Region
from ascendlint.messages import msg
from ascendlint.sdk import operands, rules
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.models import matmul_callbacks, matmul_traits, modes, system
from ascendlint.sdk.models.access import global_area
from ascendlint.sdk.operands import Operand, pointee
from ascendlint.sdk.recording import members
from ascendlint.specialise import types
from ascendlint.specialise.values import VOID, Int, Object, Text, Value

_CLASS = "AscendC::MatmulImpl"
_CUBE_ONLY = "ASCENDC_CUBE_ONLY"


def register(a: Arguments) -> Value:
    """Whether this core leaves the kernel at `REGIST_MATMUL_OBJ`."""
    macro, *rest = a.call.arguments
    is_cube_only = not (isinstance(macro, Text) and macro.text == _CUBE_ONLY)
    if a.machine.core != "mix" and not is_cube_only:
        count = sum(
            isinstance(x, Object) and x.base(_CLASS) is not None for x in map(pointee, rest)
        )
        a.mark("MatmulObject", count=count)
        modes.put(a.machine, "Matmul clients", 1)
    modes.put(a.machine, "called MatmulImpl.Init", 1)
    given = [x for x in map(pointee, rest) if isinstance(x, Object)]
    for owner, following in zip(given, [*given[1:], None], strict=True):
        if (matmul := owner.base(_CLASS)) is not None:
            has_tiling = following is not None and following.base(_CLASS) is None
            args = dict(members(a.machine, following)) if following and has_tiling else {}
            number = matmul_traits.number(a, matmul)
            matmul_traits.keep_shape(a, matmul, args)
            a.mark("Matmul", call="Init", object=number, args=args, template=())
    return Int(int(a.machine.core == ("aiv" if is_cube_only else "aic")), types.BOOL)


def _operand_types(a: Arguments) -> dict[str, Any]:
    """For A, B, C and Bias: the element type, position, format, and whether it can transpose."""
    found: dict[str, Any] = {}
    for role, type in zip(("A", "B", "C", "Bias"), a.this.type.arguments, strict=False):
        element, *rest = (a.machine.find_in(type, n) for n in ("T", "pos", "format", "isTrans"))
        values = [a.machine.load(x) if isinstance(x, Value) else VOID for x in rest]
        named = [operands.enum_name(x) or getattr(x, "term", None) for x in values]
        found[role] = (getattr(element, "name", None), *named)
    return found


def _require_types(a: Arguments) -> None:
    """Check the types of A that the chip's table lists. `conditions/matmul.toml` has the rest."""
    left, right, result = (found[0] for found in list(_operand_types(a).values())[:3])
    listed = a.facts("cube").get("matmul_results", {})
    is_judged = left in listed and right and result
    if is_judged and (right != left or result not in listed[left].split()):
        arch = a.machine.target.arch
        message = msg(
            "Matmul cannot multiply {0} by {1} into {2} on {3}", left, right, result, arch
        )
        a.require(rules.ELEMENT_TYPE, 0, message, is_warning=True)


def note(a: Arguments, **more: Any) -> None:
    """Mark the call, so that an executor or a check can follow the object's state."""
    recorded, number = a.recorded(), matmul_traits.number(a, a.this)
    if a.name in ("Init", "SetSingleShape", "SetTail"):
        matmul_traits.keep_shape(a, a.this, recorded["args"])
    matmul_callbacks.keep_argument(a)
    a.mark("Matmul", call=a.call.name, object=number, **recorded, **more)


def _inputs(a: Arguments) -> dict[object, Operand]:
    if a.this.notes is None:
        a.this.notes = {}
    found: dict[object, Operand] = a.this.notes.setdefault("inputs", {})
    return found


def remember(a: Arguments) -> None:
    if not a.is_memory("tensor"):
        note(a)
        return
    tensor = a.tensor("tensor")._replace(role=a.call.name.removeprefix("Set"))
    note(a, tensor=tensor.rest(a.machine))
    matmul_traits.keep_length(a, tensor)
    place = tensor.place
    if place.memory == "GM" and isinstance(place.buffer, int) and place.slot == 0:
        _inputs(a)[place.buffer] = tensor._replace(place=Place("GM", place.buffer))
    elif place.memory:
        _inputs(a)[tensor.role] = tensor


def _emit(a: Arguments, pipe: str, reads: list[Region], writes: list[Region]) -> None:
    params = {"opaque": 1, "object": matmul_traits.number(a, a.this), "types": _operand_types(a)}
    a.emit("summary", "S" if a.machine.core == "aiv" else pipe, reads, writes, params)


def _call_back(a: Arguments, roles: str) -> None:
    if a.machine.core != "aiv":
        for pipe, (reads, writes) in matmul_callbacks.other_accesses(a, roles).items():
            _emit(a, pipe, reads, writes)


def _read(a: Arguments) -> None:
    is_client = a.machine.core == "aiv"  # Its callbacks run in another core's program.
    if not matmul_traits.policy(a) or (is_client and matmul_traits.callbacks(a.this)):
        a.machine.gap("the callbacks or the policy of a Matmul object are not followed", (), False)
    _require_types(a)
    if a.machine.core == "aiv" and not a.machine.target.vector_in_order:
        a.hidden(["MTE3>S"])  # The request goes by MTE3, behind the earlier copies.
    _emit(a, "MTE2", [tensor.rest(a.machine) for tensor in _inputs(a).values()], [])
    _call_back(a, "AB")


def iterate(a: Arguments) -> Value | None:
    _read(a)
    return system.any_result(a)


def produce(a: Arguments) -> None:
    _read(a)
    has_fixpipe = "FIX" in a.machine.target.cores[a.machine.core].pipes
    for dst in a.tensors("out"):
        pipe = "FIX" if has_fixpipe else "V" if dst.memory == "UB" else "MTE3"
        if a.machine.core != "aiv":
            a.hidden([f"MTE2>{pipe}"])
        _emit(a, pipe, [], [dst.rest(a.machine)])
        _call_back(a, "C")
        if a.machine.core != "aiv":
            a.hidden([pipe])


def result_in_workspace(a: Arguments) -> Value:
    """Without a destination, the result is left in GM that the object keeps for itself."""
    machine = a.machine
    element = machine.find_in(a.this.type.arguments[2], "T")
    place = global_area(machine, a.site, "the Matmul object's workspace", "workspace")
    return operands.new_tensor(machine, machine.find(operands.GLOBAL, [element]), place)
