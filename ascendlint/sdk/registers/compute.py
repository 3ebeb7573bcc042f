"""Instructions from registers to registers."""

from __future__ import annotations

from typing import Any

from ascendlint.events import terms
from ascendlint.events.nodes import Term
from ascendlint.events.program import Requirement
from ascendlint.events.registers import UNTRACKED, VECTOR_BYTES, Mask, Register, RegisterOp
from ascendlint.messages import msg
from ascendlint.sdk.registers.operands import Instruction, books
from ascendlint.sdk.registers.table import tables


def instruction(call: Instruction) -> None:
    name, row, shape = call.spelling.name, call.spelling.row, call.shape
    count = 2 if name in ("Add", "Sub") and shape.startswith("MR") else row.get("outputs", 1)
    if "P" in shape or len(shape) <= count or shape[:count].strip("RM"):
        raise call.not_understood()
    inputs = [call.operand(index) for index in range(count, len(shape))]
    is_masked = row.get("masked", True) and shape[-1] == "M" and (name, shape) != ("Move", "MM")
    mask = inputs.pop() if is_masked else None
    if name in ("Interleave", "DeInterleave") and shape[0] == "M":
        call.settings["size"] = call.lane_size()
    if name == "Move" and mask is not None:
        call.settings.setdefault("MaskMergeMode", "MERGING")
    if name == "Move" and shape == "MM":
        call.set_mask(0, inputs[0])
        return
    outputs: list[Any] = []
    for index in range(count):
        if shape[index] == "M":
            made = _new_mask(call, inputs, mask)._replace(name=call.call.text(index))
            call.set_mask(index, made)
            outputs.append(made)
        else:
            outputs.append(call.register(index))
    if name in ("Interleave", "DeInterleave") and shape[0] == "R":
        message = msg(
            "both results of {0} go to `{1}`; they must be different registers", name, outputs[0]
        )
        is_same = outputs[0].id == outputs[1].id != UNTRACKED
        call.require(Requirement("api/argument", int(not is_same), message))
    elif name in ("Interleave", "DeInterleave") and call.arguments[0] is call.arguments[1]:
        template = "both results of {0} go to `{1}`; they must be different registers"
        message = msg(template, name, outputs[0].name)
        call.require(Requirement("api/argument", 0, message, is_warning=True))
    if row.get("updates"):
        inputs.append(outputs[0])
    if name in ("Cast", "MulsCast") and not call.spelling.in_c:
        _check_conversion(call, outputs[0], inputs[0])
    if name in ("Exp", "Ln") and "0ULP" in (algorithm := call.settings.get(name + "Algo", "")):
        message, help = (
            msg("{0} has no {1} mode", name, algorithm),
            "the most precise is PRECISION_1ULP_FTZ_FALSE",
        )
        call.require(Requirement("vf/precision-mode", 0, message, help=help))
    site = call.call.site
    call.machine.emit(RegisterOp(site, name, tuple(outputs), tuple(inputs), mask, call.settings))


def any_mask(call: Instruction, index: int) -> Mask:
    """Give an argument a new mask of which nothing is known."""
    made = Mask(books(call.machine).new_id(), VECTOR_BYTES, call.call.text(index))
    call.set_mask(index, made)
    return made


def _new_mask(call: Instruction, inputs: list[Any], mask: Mask | None) -> Mask:
    name = call.spelling.name
    ends = [x.end for x in inputs if isinstance(x, Mask)]
    end: Term = VECTOR_BYTES
    if name in ("Pack", "UnPack") and call.settings.get("HighLowPart", "LOWEST") == "LOWEST":
        step = inputs[0].id
        if name == "UnPack":
            end = terms.minimum(terms.mul(ends[0], 2), VECTOR_BYTES)
            if isinstance(step, int) and step < 0:
                return Mask(step * 2, end)
        else:
            end = terms.ceil_div(ends[0], 2)
            if isinstance(step, int) and step < 0:
                return Mask(min(step // 2, -1), end)
    elif name == "And":
        end = terms.minimum(*ends)
    elif name in ("Or", "Xor", "Select"):
        end = terms.maximum(*ends)
    if mask is not None and name != "Select":
        end = terms.minimum(end, mask.end)
    return Mask(books(call.machine).new_id(), end)


def _check_conversion(call: Instruction, to: Register, source: Register) -> None:
    what = source.dtype, to.dtype
    if not (to.dtype and source.dtype):
        return
    if call.spelling.name == "MulsCast":
        is_legal = (source.dtype, to.dtype) == ("float", "half")
        message = msg("MulsCast converts only float to half, not from {0} to {1}", *what)
        call.require(Requirement("vf/cast-trait", int(is_legal), message, help="use Muls and Cast"))
        return
    ratio = max(to.size, source.size) // min(to.size, source.size)
    is_plain = max(to.size, source.size) < 8 and "x2" not in to.dtype + source.dtype
    layouts = ("ZERO", "ONE", "TWO", "THREE")[:ratio]
    if is_plain and ratio > 1 and call.settings.get("MaskMergeMode") != "MERGING":
        _check_trait(call, what, "RegLayout", layouts)
    if modes := tables()["rounding"].get(f"{source.dtype} {to.dtype}"):
        _check_trait(call, what, "RoundMode", modes)


def _check_trait(call: Instruction, what: tuple[str, str], kind: str, legal: Any) -> None:
    given = call.settings.get(kind, "UNKNOWN")
    message = msg("a cast from {0} to {1} does not take {2}", *what, f"{kind}::{given}")
    help = msg("use one of {0}", ", ".join(legal))
    call.require(Requirement("vf/cast-trait", int(given in legal), message, help=help))
