"""Runs of unaligned accesses, which keep a partial block in a register between calls."""

from __future__ import annotations

from ascendlint.checks.vf.function import Function, Instruction
from ascendlint.events.program import Operation
from ascendlint.events.registers import RegisterOp
from ascendlint.messages import msg

_RULE = "vf/unaligned-stream"


def check(function: Function) -> None:
    streams: dict[int, list[Instruction]] = {}
    for s in function.instructions:
        if "stream" in s.params:
            streams.setdefault(s.params["stream"].id, []).append(s)
    for uses in streams.values():
        _stream(function, uses)
    _squeezes(function)


def _stream(function: Function, uses: list[Instruction]) -> None:
    name = uses[0].params["stream"].name
    names = [s.name for s in uses]
    for place, s in enumerate(uses):
        when = function.facts(s)
        if s.name == "LoadUnAlign" and "LoadUnAlignPre" not in names:
            message = msg("`{0}` is never primed, so an unaligned address loads stale bytes", name)
            function.warn(_RULE, s, message, "call LoadUnAlignPre first", when)
        elif s.name == "StoreUnAlign" and "StoreUnAlignPost" not in names[place:]:
            message = msg("`{0}` is never flushed, so the last partial block is not stored", name)
            function.warn(_RULE, s, message, "call StoreUnAlignPost after the last store", when)
        elif s.name == "StoreUnAlign" and place and names[place - 1].startswith("Load"):
            message = msg(
                "`{0}` still holds what a load left in it, and this store takes it as its own", name
            )
            help = "use one unaligned register for loads and another for stores"
            before = uses[place - 1]
            when = [*when, *function.facts(before)]
            function.warn(_RULE, s, message, help, when, (before, "it is used for loading here"))


def _squeezes(function: Function) -> None:
    """A `Squeeze` that counts its output must be followed by the store that takes the count."""
    waiting: RegisterOp | None = None
    for s in (*function.instructions, None):
        counts = isinstance(s, RegisterOp) and s.params.get("GatherMaskMode") == "STORE_REG"
        if waiting is not None and (counts or s is None):
            message = "Squeeze with STORE_REG is not followed by a StoreUnAlign of its own"
            help = "alternate the two calls, or use GatherMaskMode::NO_STORE_REG"
            when = [*function.facts(waiting), *(function.facts(s) if s else ())]
            function.warn(_RULE, waiting, message, help, when)
        if counts and isinstance(s, RegisterOp):
            waiting = s
        elif isinstance(s, Operation) and s.params["dist"] == "SQUEEZED":
            waiting = None
