"""Runs of unaligned accesses, which keep a partial block in a register between calls."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from ascendlint.checks.vf.function import Function, Instruction
from ascendlint.events.nodes import Term
from ascendlint.events.program import Operation
from ascendlint.events.registers import RegisterOp
from ascendlint.events.rewrite import Substitution

_RULE = "vf/unaligned-stream"
# A load overwrites what a store has yet to flush, or goes on from what a store left. A run that
# starts after the other has ended is sound.
_CLASHES = (
    ("StoreUnAlign", "LoadUnAlignPre"),
    ("StoreUnAlign", "LoadUnAlign"),
    ("StoreUnAlignPost", "LoadUnAlign"),
)


def check(function: Function) -> None:
    streams: dict[int, list[Instruction]] = {}
    for s in function.instructions:
        if "stream" in s.params:
            streams.setdefault(s.params["stream"].id, []).append(s)
    for uses in streams.values():
        _stream(function, uses)
    _squeezes(function)


def _stream(function: Function, uses: list[Instruction]) -> None:
    """One finding at most, since one edit mends all the calls on a register."""
    name = uses[0].params["stream"].name
    names = [s.name for s in uses]
    for place, s in enumerate(uses):
        if s.name == "LoadUnAlign" and "LoadUnAlignPre" not in names:
            message = f"`{name}` is never primed, so an unaligned address loads stale bytes"
            help = "call LoadUnAlignPre first"
        elif s.name == "StoreUnAlign" and "StoreUnAlignPost" not in names[place:]:
            message = f"`{name}` is never flushed, so the last partial block is not stored"
            help = "call StoreUnAlignPost after the last store"
        else:
            continue
        if function.warn(_RULE, s, message, help, function.facts(s)):
            return
    for earlier, later, when in _neighbours(function, uses):
        if (earlier.name, later.name) in _CLASHES:
            message = f"a run of loads and a run of stores keep their partial blocks in `{name}`"
            help = "use one unaligned register for loads and another for stores"
            if function.warn(_RULE, later, message, help, when, (earlier, "it stores here")):
                return


def _neighbours(
    function: Function, uses: list[Instruction]
) -> Iterator[tuple[Instruction, Instruction, list[Term]]]:
    """Each use and the next, in the text or round a loop, and the condition that both run."""
    for earlier, later in pairwise(uses):
        yield earlier, later, [*function.facts(earlier), *function.facts(later)]
    for loop in dict.fromkeys(loop for s in uses for loop in function.loops(s)):
        inside = [s for s in uses if loop in function.loops(s)]
        first, second = Substitution({loop.index: 0}), Substitution({loop.index: 1})
        when = [*map(first, function.facts(inside[-1])), *map(second, function.facts(inside[0]))]
        yield inside[-1], inside[0], when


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
        elif isinstance(s, Operation) and s.params["dist"] == "COUNTED":
            waiting = None
