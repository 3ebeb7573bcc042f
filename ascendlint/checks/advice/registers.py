"""Advice on the inside of vector functions."""

from __future__ import annotations

from collections.abc import Iterator

from ascendlint.analysis.scopes import Survey
from ascendlint.checks.advice.advice import Advice
from ascendlint.checks.vf.function import instructions_in, is_among, reads_and_writes
from ascendlint.events.nodes import Node
from ascendlint.events.program import Body, If, Kernel, Loop, Statement, VectorFunction
from ascendlint.events.registers import Register, RegisterOp
from ascendlint.events.traverse import bodies, statements
from ascendlint.messages import msg

_SCALAR_FORMS = {"Add": "Adds", "Mul": "Muls", "Max": "Maxs", "Min": "Mins"}
_HALVES = ("half", "bfloat16_t")


def advise(kernel: Kernel, survey: Survey) -> Iterator[Advice]:
    most = kernel.target.facts.get("registers", {}).get("vector")
    for function in survey.scopes:
        if isinstance(function, VectorFunction):
            inside = list(statements(function.body))
            yield from _branches(inside)
            yield from _broadcasts(inside)
            yield from _casts(inside)
            if most and (live := _most_live(function.body)) > most:
                yield Advice(
                    "perf/register-spill",
                    function.site,
                    msg("{0} vector registers are live at once, and the chip has {1}", live, most),
                    "split the function, or load each value just before its use",
                )


def _uses(statement: Statement) -> tuple[list[Register], list[Register]]:
    """The vector registers that it reads, and those that it sets."""
    sides = reads_and_writes(found[0]) if (found := instructions_in([statement])) else ([], [])
    reads, writes = ([x for x in side if isinstance(x, Register) and x.id >= 0] for side in sides)
    return reads, writes


def _most_live(body: Body) -> int:
    most = 0

    def before(part: Body, after: dict[int, int]) -> dict[int, int]:
        nonlocal most
        live = dict(after)
        for statement in reversed(part):
            if isinstance(statement, Loop):
                live |= before(statement.body, live | before(statement.body, live))
            elif inner := bodies(statement):
                live = {k: v for arm in inner for k, v in before(arm, live).items()}
            else:
                reads, writes = _uses(statement)
                for register in writes:
                    live.pop(register.id, None)
                live.update((register.id, register.parts) for register in reads)
                most = max(most, sum(live.values()))
        return live

    before(body, {})
    return most


def _branches(inside: list[Statement]) -> Iterator[Advice]:
    for loop in inside:
        for branch in loop.body if isinstance(loop, Loop) else ():
            if isinstance(branch, If) and isinstance(branch.condition, Node):
                yield Advice(
                    "perf/vf-loop",
                    branch.site,
                    "a run-time branch keeps this loop from being a hardware loop",
                    "move the branch out of the loop, or select with a mask",
                )


def _broadcasts(inside: list[Statement]) -> Iterator[Advice]:
    """A scalar that is copied into every lane, only to be used where a scalar would do."""
    uses = [(statement, *_uses(statement)) for statement in inside]
    for fill, sources, filled in uses:
        if not isinstance(fill, RegisterOp) or fill.name != "Duplicate" or sources or not filled:
            continue
        setters = {x.site for x, _, writes in uses if is_among(filled[0], writes)}
        readers = [x for x, reads, _ in uses if is_among(filled[0], reads)]
        names = [x.name if isinstance(x, RegisterOp) else "" for x in readers]
        if len(setters) == 1 and names and all(name in _SCALAR_FORMS for name in names):
            yield Advice(
                "perf/scalar-operand",
                fill.site,
                msg("`{0}` only holds a scalar for {1}", filled[0], names[0]),
                msg("pass the scalar to {0}", _SCALAR_FORMS[names[0]]),
            )


def _casts(inside: list[Statement]) -> Iterator[Advice]:
    for cast in inside:
        if not isinstance(cast, RegisterOp) or cast.name != "Cast":
            continue
        types = [register.dtype for side in _uses(cast) for register in side[:1]]
        if len(types) != 2 or "float" not in types or not any(x in _HALVES for x in types):
            continue
        if cast.params.get("RegLayout") == "ONE":
            yield Advice(
                "style/cast-layout",
                cast.site,
                "this cast converts the odd lanes separately",
                "load with DIST_UNPACK_B16, cast with RegLayout::ZERO, store with DIST_PACK_B32",
            )
        trait = (cast.params.get("SatMode"), cast.params.get("RoundMode"))
        if types[0] == "float" and trait != ("NO_SAT", "CAST_RINT"):
            yield Advice(
                "style/narrowing-trait",
                cast.site,
                msg("this cast to {0} does not use NO_SAT and CAST_RINT", types[1]),
                "use SatMode::NO_SAT and RoundMode::CAST_RINT",
            )
