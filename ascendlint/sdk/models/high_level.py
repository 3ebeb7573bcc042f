"""What every high-level call has in common: its scratch, its alignment and its hidden barriers."""

from __future__ import annotations

from typing import Any

from ascendlint.events import terms
from ascendlint.events.nodes import Term
from ascendlint.events.regions import Region
from ascendlint.messages import msg
from ascendlint.sdk import rules
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.models import scratch
from ascendlint.sdk.operands import BLOCK
from ascendlint.specialise.values import VOID, Value


def _require_alignment(a: Arguments, regions: list[Region]) -> None:
    """Every page asks for 32 bytes. Where the source can do with fewer, that is a warning."""
    strict = {region.role for region in regions if region.alignment >= BLOCK}
    for role in dict.fromkeys(r.role for r in regions if r.role not in strict and r.width != 0):
        tensor = a.tensor(role)
        if tensor.memory == "UB" and not any(
            region.role == role and region.extent == tensor.element_bytes for region in regions
        ):
            address = tensor.place.address
            message = msg(
                "{0} wants `{1}` on 32 bytes, but it is at {value}", a.call.name, tensor.name
            )
            aligned = terms.eq(terms.mod(address, BLOCK), 0)
            a.require(rules.ALIGNMENT, aligned, message, address, is_warning=True)


def emit(
    a: Arguments,
    family: str,
    reads: list[Region],
    writes: list[Region],
    params: dict[str, Any],
    least_scratch: Term | None = None,
    last_barrier: Term = 1,
) -> None:
    def barrier() -> Value:
        a.hidden(["V"])
        return VOID

    if not a.runs_here("V"):
        return
    _require_alignment(a, reads + writes)
    written = scratch.of_high_level(a, reads + writes, params, least_scratch)
    starts, ends = scratch.barriers(a)

    def barrier_if(condition: Term) -> None:
        if condition == 1:
            barrier()
        elif condition != 0 and not a.machine.target.vector_in_order:
            a.machine.branch(condition, barrier, lambda: VOID)

    barrier_if(terms.truth(starts))
    a.emit(family, "V", reads, writes + written, params)
    barrier_if(terms.both(terms.truth(ends), last_barrier))
