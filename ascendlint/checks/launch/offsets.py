"""Offsets into global memory that wrap at 32 bits on a launch.

Other launches show such a wrap only as a hole or an overrun, which may be the caller's fault.
"""

from __future__ import annotations

from ascendlint.checks.constraints import wraps
from ascendlint.checks.launch.sweep import Sweep
from ascendlint.events import program as p
from ascendlint.events import terms
from ascendlint.events.regions import Region
from ascendlint.events.rewrite import ideal
from ascendlint.events.traverse import statements
from ascendlint.machine.striding import StridingInterpreter
from ascendlint.triage import Finding

_RULE = "mem/offset-overflow"


class _OffsetSweep(Sweep):
    def _touch(
        self, it: StridingInterpreter, statement: p.Statement, region: Region, is_write: bool
    ) -> None:
        paths = {site.position.path for site in statement.site.stack()}
        for overflow in wraps.in_offset(region):
            address, value = region.place.address, ideal(overflow.wrap.args[0])
            is_lost = terms.both(terms.gt(value, 0), terms.ne(address, ideal(address)))
            goal = overflow.goal(statement.site.position, paths)
            self._hold(it, statement, goal._replace(guard=terms.both(goal.guard, is_lost)))


def wrapped_offsets(sweep: Sweep) -> tuple[list[Finding], int]:
    """The findings of a launch that has been run, and the work that they took."""
    everything = (x for program in sweep.kernel.programs for x in statements(program.body))
    operations = (x for x in everything if x in sweep.executed and isinstance(x, p.Operation))
    regions = (x for each in operations for x in (*each.reads, *each.writes))
    if not any(any(wraps.in_offset(x)) for x in regions if x.place.memory == "GM"):
        return [], 0
    again = _OffsetSweep(sweep.kernel, sweep.inputs, sweep.blocks, {})
    again.run(2 * sweep.steps)
    return [x for x in again.findings.values() if x.rule == _RULE], again.steps
