"""The register-level API: vector functions and the instructions inside them."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from functools import cache

from ascendlint.events.program import (
    Body,
    Check,
    Operation,
    Requirement,
    Statement,
    VectorFunction,
)
from ascendlint.events.threads import rebuilt
from ascendlint.events.traverse import statements
from ascendlint.messages import msg
from ascendlint.positions import Site
from ascendlint.sdk import rules
from ascendlint.sdk.registers import access, compute, conditions, contents, masks, simt
from ascendlint.sdk.registers.liveness import with_used_lanes
from ascendlint.sdk.registers.operands import Instruction, books, has_register
from ascendlint.sdk.registers.table import lookup
from ascendlint.specialise.native import Call, Machine, Native
from ascendlint.specialise.values import Value

_LAUNCHING = ("", "AscendC", "AscendC::Simt")
_Model = Callable[[Instruction], Value | None]
_MODELS: dict[str, _Model] = {**access.MODELS, **masks.MODELS}


@cache
def function(qualified: str) -> Native | None:
    """The model of a register-level call. It declines a tensor-level call of the same name."""
    namespace, _, name = qualified.rpartition("::")
    is_own = namespace in ("AscendC::Reg", "AscendC::MicroAPI")
    if name in ("asc_vf_call", "VF_CALL") and (is_own or namespace in _LAUNCHING):
        return Native(_launch, lambda call: _is_simd(call) or simt.is_executed(call))
    if not (is_own or namespace in ("", "AscendC")):
        return None
    if qualified in simt.NATIVES:
        return simt.NATIVES[qualified]
    spelling = lookup(name, in_c=not namespace)
    if spelling is None:
        return None
    model = _MODELS.get(spelling.name, compute.instruction)

    def run(call: Call) -> Value | None:
        instruction = Instruction(call, spelling, is_own)
        conditions.require(instruction)
        return model(instruction)

    if spelling.name in masks.MODELS:
        is_visible = is_own or not namespace or name in ("ClearSpr", "GetSpr")
        return Native(run) if is_visible else None
    return Native(run, has_register)


def _is_simd(call: Call) -> bool:
    """A SIMT launch names its threads first."""
    if not call.template_arguments:
        return False
    first = call.arguments[0].type.name.lower() if call.arguments else ""
    specifiers = call.machine.specifiers(call.template_arguments[0])
    return "simt_vf" not in specifiers and not first.endswith("dim3")


def _launch(call: Call) -> None:
    return call_vf(call) if _is_simd(call) else simt.launch(call)


def call_vf(call: Call) -> None:
    """`asc_vf_call<f>(...)`."""
    callee = call.template_arguments[0]
    name = getattr(callee, "name", "")
    if name and call.name == "asc_vf_call" and "simd_vf" not in call.machine.specifiers(callee):
        message = msg("asc_vf_call starts `{0}`, which is not declared with __simd_vf__", name)
        breach = Requirement(rules.ARGUMENT, 0, message, is_warning=True)
        call.machine.emit(Check(call.site, call.name, (breach,)))
    vector_scope(call.machine, call.site, lambda: call.machine.call(callee, call.operands), name)


def vector_scope(machine: Machine, site: Site, run: Callable[[], object], name: str = "") -> None:
    state = books(machine)
    if state.in_function:
        run()
        return
    state.in_function = True
    try:
        body = machine.capture(run)
    finally:
        state.in_function = False
    if machine.core == "aic":  # The cube core's build holds no vector code.
        return
    if any(isinstance(s, Operation) and s.pipe == "S" for s in statements(body)):
        body = _on_vector_pipe(body)
    machine.emit(
        VectorFunction(site, name or "__VEC_SCOPE__", contents.with_checks(with_used_lanes(body)))
    )


def _on_vector_pipe(body: Body) -> Body:
    """A vector function has a scalar unit of its own, which is part of the V pipe."""

    def moved(s: Statement) -> Statement:
        is_scalar = isinstance(s, Operation) and s.pipe == "S"
        return dataclasses.replace(s, pipe="V") if is_scalar else s  # type: ignore[call-arg]

    return rebuilt(body, moved)
