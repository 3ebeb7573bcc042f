"""Where integer arithmetic can wrap.

The other checks reason as if nothing wrapped. Each wrap that they leave out is a check of its own.
"""

from __future__ import annotations

from collections.abc import Iterator

from ascendlint.checks.constraints.goals import Goal, Nature, operand
from ascendlint.events import nodes as n
from ascendlint.events import terms as t
from ascendlint.events.nodes import Node, Term
from ascendlint.events.program import Field, Operation
from ascendlint.events.regions import Region
from ascendlint.events.rewrite import ideal, no_wrap
from ascendlint.findings import Related

Wraps = dict[Node, Term]  # Each with the condition under which its value is used.
_NONE: Wraps = {}
_ANY_WIDTH = 128


def significant(term: Term, within: int = _ANY_WIDTH) -> Wraps:
    """The wraps that can change this term. One inside a sum that wraps no later cannot."""
    if not isinstance(term, Node) or term.op is n.VAR:
        return _NONE
    key = ("wraps", term, within)
    found: Wraps | None = n.MEMO.get(key)
    if found is None:
        found = n.MEMO[key] = _collect(term, within)
    return found


def _collect(node: Node, within: int) -> Wraps:
    op, args = node.op, node.args
    found: Wraps = {}

    def include(term: Term, width: int, guard: Term = 1) -> None:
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


def _type_name(wrap: Node) -> str:
    return f"{'' if wrap.data[1] else 'u'}int{wrap.data[0]}_t"


def _goal(rule: str, wrap: Node, used: Term, message: str, help_: str, nature: Nature) -> Goal:
    places = n.origins(wrap)
    related = tuple(Related(at, f"this has the type {_type_name(wrap)}") for at in places[:3])
    values = (("value", ideal(wrap.args[0])),)
    return Goal(rule, no_wrap(wrap), message, values, help_, False, used, related, nature)


def field_goals(operation: Operation, field: Field) -> Iterator[tuple[Node, Goal]]:
    """A value that loses its upper bits on the way into an API field."""
    rule = "copy/narrowing" if operation.family == "copy" else "mem/narrowing"
    for wrap, used in significant(field.value).items():
        if wrap.data[0] <= 16:
            message = (
                f"`{field.name}` of {operation.name} is given {{value}}, "
                f"which does not fit in {_type_name(wrap)}"
            )
            help_ = "split the call, or use the form of it that has wider fields"
            nature = Nature.NARROWING if wrap is field.value and field.bits <= 16 else Nature.WRAP
            yield wrap, _goal(rule, wrap, used, message, help_, nature)


def offset_goals(region: Region) -> Iterator[tuple[Node, Goal]]:
    """An offset into global memory that is computed or kept in 32 bits."""
    for wrap, used in significant(region.place.address).items():
        if wrap.data[0] == 32:
            message = (
                f"the offset into {operand(region)} reaches {{value}}, "
                f"which does not fit in {_type_name(wrap)}"
            )
            help_ = "widen the first operand to 64 bits before multiplying, and keep the result so"
            yield wrap, _goal("mem/offset-overflow", wrap, used, message, help_, Nature.WRAP)


def other_goals(term: Term) -> Iterator[tuple[Node, Goal]]:
    for wrap, used in significant(term).items():
        message = f"a value of {{value}} wraps around in {_type_name(wrap)}"
        help_ = "use a wider or signed type, or rule these values out"
        goal = _goal("mem/wraparound", wrap, used, message, help_, Nature.WRAP)
        yield wrap, goal._replace(is_warning=True)
