"""Advice on vector calls that work on UB."""

from __future__ import annotations

from collections.abc import Iterator

from ascendlint.analysis.scopes import Survey
from ascendlint.checks.advice.advice import MANY, Advice
from ascendlint.events import terms as t
from ascendlint.events.nodes import bounds, is_multiple
from ascendlint.events.program import Barrier, Body, Kernel, Operation, VectorFunction
from ascendlint.events.regions import Region
from ascendlint.events.traverse import bodies, statements
from ascendlint.messages import msg

_REPEAT = 256
_BANK_PERIOD = 512  # Addresses that are equal modulo this fall in one bank group.


def advise(kernel: Kernel, survey: Survey) -> Iterator[Advice]:
    groups = kernel.target.facts.get("banks", {}).get("groups")
    for statement in survey.scopes:
        if groups and isinstance(statement, Operation) and statement.family == "vector":
            yield from _banks(statement, groups)
    if "registers" in kernel.target.facts:
        inner = [body for statement in survey.scopes for body in bodies(statement)]
        for body in (*(program.body for program in kernel.programs), *inner):
            yield from _unfused(body)


def _banks(operation: Operation, groups: int) -> Iterator[Advice]:
    for role, (stride, _) in operation.params.get("strides", {}).items():
        if isinstance(stride, int) and stride > 0 and stride % min(groups, 8) == 0:
            template = "with a block stride of {0}, the blocks of `{1}` share bank groups"
            help = "pad the rows by one block, so that the stride is odd"
            yield Advice("perf/bank-conflict", operation.site, msg(template, stride, role), help)
    sources = [x for x in operation.reads if x.role in ("src0", "src1") and not x.dims]
    if len(sources) == 2 and operation.params.get("kind") == "map":
        a, b = sources
        apart = t.sub(a.place.address, b.place.address)
        is_long = bounds(a.width)[1] >= MANY * _REPEAT and a.element_bits == b.element_bits
        written = [region.place.address for region in operation.writes]
        is_in_place = a.place.address in written or b.place.address in written
        if is_long and apart != 0 and is_multiple(apart, _BANK_PERIOD) and not is_in_place:
            template = "`{0}` and `{1}` are read from the same bank groups in every repeat"
            help = msg("make the first buffer {0} bytes longer", _REPEAT)
            yield Advice("perf/bank-conflict", operation.site, msg(template, a.name, b.name), help)


def _operands(step: Operation | VectorFunction) -> tuple[list[Region], list[Region]]:
    work = [x for x in statements((step,)) if isinstance(x, Operation)]
    return [r for x in work for r in x.reads], [r for x in work for r in x.writes]


def _unfused(body: Body) -> Iterator[Advice]:
    """The first step of each chain that hands its result to the next through UB."""
    earlier: list[Region] = []
    is_told = False
    for statement in body:
        is_map = isinstance(statement, Operation) and statement.params.get("kind") == "map"
        if isinstance(statement, VectorFunction) or (is_map and isinstance(statement, Operation)):
            reads, writes = _operands(statement)
            passed = [r for r in reads if any(r.place[:4] == w.place[:4] for w in earlier)]
            if passed and not is_told:
                yield Advice(
                    "perf/unfused-vector-steps",
                    statement.site,
                    msg("`{0}` goes through UB between two vector steps", passed[0].name),
                    "do both steps in one vector function, keeping the value in a register",
                )
            earlier, is_told = writes, bool(passed)
        elif not isinstance(statement, Barrier):
            earlier, is_told = [], False
