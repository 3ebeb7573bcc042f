"""Where integer arithmetic can wrap.

The other checks reason as if nothing wrapped. Each wrap that they leave out is a check of its own.
"""

from __future__ import annotations

from collections.abc import Container, Iterator
from typing import Final, NamedTuple

from ascendlint.analysis.goal import Goal, Nature
from ascendlint.checks.constraints.goals import operand
from ascendlint.events import nodes as n
from ascendlint.events import terms as t
from ascendlint.events.memo import memoised
from ascendlint.events.nodes import Node, Term
from ascendlint.events.program import Field, Operation
from ascendlint.events.regions import Region
from ascendlint.events.rewrite import ideal, no_wrap, walk
from ascendlint.messages import msg
from ascendlint.positions import Position
from ascendlint.triage import Related

Wraps = dict[Node, Term]  # Each with the condition under which its value is used.
_NONE: Final[Wraps] = {}
_ANY_WIDTH: Final = 128
_NARROWING_HELP: Final = "split the call, or use the form of it that has wider fields"
_HELP: Final = {
    "mem/offset-overflow": "widen an operand to 64 bits before multiplying, and keep the result so",
    "mem/wraparound": "use a wider or signed type, or rule these values out",
}


def significant(term: Term | float, within: int = _ANY_WIDTH) -> Wraps:
    """The wraps that can change this term. One inside a sum that wraps no later cannot."""
    if not isinstance(term, Node) or term.op is n.VAR:
        return _NONE
    return _collect(term, within)


@memoised
def _collect(node: Node, within: int) -> Wraps:
    op, args = node.op, node.args
    found: Wraps = {}

    def include(term: Term | float, width: int, guard: Term = 1) -> None:
        for wrap, used in significant(term, width).items():
            used = used if guard == 1 else t.both(guard, used)
            found[wrap] = t.either(found[wrap], used) if found.get(wrap, used) != used else used

    if op is n.WRAP:
        include(args[0], min(within, node.data[0]))
        if node.data[0] < within:
            found[node] = 1
    elif op is n.ITE:
        include(args[0], _ANY_WIDTH)
        include(args[1], within, args[0])
        include(args[2], within, t.negate(args[0]))
    else:
        for argument in args:
            include(argument, within if op is n.SUM or op is n.MUL else _ANY_WIDTH)
    return found or _NONE


def type_name(wrap: Node) -> str:
    return f"{'' if wrap.data[1] else 'u'}int{wrap.data[0]}_t"


class Overflow(NamedTuple):
    """A wrap, and the rule that it falls under. Most are met many times, so `goal` comes later."""

    wrap: Node
    used: Term
    rule: str = "mem/wraparound"
    subject: str = ""
    nature: Nature = Nature.WRAP
    matters: Term = 1

    def goal(self, use: Position, paths: Container[str]) -> Goal:
        """`paths` are the program's files: another variant's code may give the same term."""
        wrap, kind = self.wrap, type_name(self.wrap)
        message = msg("{0} {value}, which does not fit in {1}", self.subject, kind)
        if not self.subject:
            message = msg("a value of {value} wraps around in {0}", kind)
        places = [at for at in n.origins(wrap) if at.path in paths]
        before = [at for at in places if at.path == use.path and at.line <= use.line]
        if before:  # The same term may be written in several places; the nearest is this one's.
            places = [max(before, key=lambda at: at.line)]
        places = [at for at in places if at[:2] != use[:2]]
        related = tuple(Related(at, msg("this has the type {0}", kind)) for at in places[:3])
        values = (("value", ideal(wrap.args[0])),)
        help_, is_warning = _HELP.get(self.rule, _NARROWING_HELP), not self.subject
        return Goal(
            self.rule,
            no_wrap(wrap),
            message,
            values,
            help_,
            is_warning,
            self.used,
            related,
            self.nature,
            self.matters,
        )


def in_field(operation: Operation, field: Field) -> Iterator[Overflow]:
    """A value that loses its upper bits on the way into an API field."""
    rule = "copy/narrowing" if operation.family == "copy" else "mem/narrowing"
    for wrap, used in significant(field.value).items():
        if wrap.data[0] <= 16 and wrap in set(walk((field.value,), _passed_on)):
            subject = msg("`{0}` of {1} is given", field.name, operation.name)
            nature = Nature.NARROWING if wrap is field.value and field.bits <= 16 else Nature.WRAP
            regions = (*operation.reads[:1], *operation.writes[:1])
            matters = t.all_of([t.negate(ideal(region.is_empty)) for region in regions])
            if (steps := _steps_of(operation, field)) is not None:
                matters = t.both(matters, t.gt(ideal(steps), 1))
            yield Overflow(wrap, used, rule, subject, nature, matters)


def _steps_of(operation: Operation, field: Field) -> Term | None:
    """The number of repeats or blocks that a stride lies between. With one, it is not used."""
    if field.name.endswith("RepStride"):
        return operation.params.get("repeatTime")
    is_gap = field.name in ("srcStride", "dstStride", "srcGap", "dstGap")
    return operation.params.get("blockCount") if is_gap else None


def _passed_on(node: Node) -> tuple[Term, ...]:
    """The arguments that become part of its value, and do not merely pick one."""
    return () if node.op is n.SELECT else node.args[1:] if node.op is n.ITE else node.args


def in_offset(region: Region) -> Iterator[Overflow]:
    """An offset into global memory that is computed or kept in 32 bits."""
    for term in (region.place.base, region.place.offset):
        for wrap, used in significant(term).items():
            if wrap.data[0] == 32:
                subject = msg("the offset into {0} reaches", operand(region))
                matters = t.negate(region.is_empty)
                yield Overflow(wrap, used, "mem/offset-overflow", subject, Nature.WRAP, matters)


def elsewhere(term: Term) -> Iterator[Overflow]:
    for wrap, used in significant(term).items():
        yield Overflow(wrap, used)
