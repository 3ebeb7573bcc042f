"""Judges the literal arguments inside a SIMT function, such as the 33 of `asc_shfl(x, 0, 33)`.

It reads the syntax, so it also serves a function whose body is only summarised.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ascendlint.events.program import Check, Requirement
from ascendlint.frontend import syntax
from ascendlint.messages import msg
from ascendlint.positions import Site
from ascendlint.sdk import rules
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.tables import read_data

_Use = tuple[syntax.Name, str, Sequence[syntax.Expr]]  # The name, the key, and its arguments.


def _uses(body: syntax.Body) -> Iterator[_Use]:
    for node in syntax.descendants(body):
        if isinstance(node, syntax.Call) and isinstance(node.callee, syntax.Name):
            yield node.callee, "at", node.arguments
        if isinstance(node, syntax.Name):
            yield node, "template_at", node.parts[-1].arguments or ()


def _literal(arguments: Sequence[syntax.Expr], at: int | None) -> int | None:
    match arguments[at] if at is not None and at < len(arguments) else None:
        case syntax.Integer(value=value):
            return value
        case syntax.Unary("-", syntax.Integer(value=value)):
            return -value
    return None


def _fault(entry: Mapping[str, Any], call: str, value: int, limit: int | None) -> str:
    """The message, or "" if the value is allowed. It must be below `limit`."""
    name = entry["argument"]
    lo, hi = entry.get("within", (value, value))
    hi = hi if limit is None else min(hi, limit - 1)
    if not lo <= value <= hi:
        return msg("`{0}` of {1} is {value}, outside {2}..{3}", name, call, lo, hi)
    if value % (unit := entry.get("multiple", 1)):
        return msg("`{0}` of {1} is {value}; it must be a multiple of {2}", name, call, unit)
    if value not in entry.get("one_of", (value,)):
        choices = ", ".join(map(str, entry["one_of"]))
        return msg("`{0}` of {1} is {value}; it must be one of {2}", name, call, choices)
    return ""


def require_literals(a: Arguments) -> None:
    entries = read_data("conditions/simt")["literal"]
    names = {name for entry in entries for name in entry["names"].split()}
    callee = a.call.template_arguments[0]
    candidates = getattr(getattr(callee, "functions", callee), "candidates", ())
    bodies = [body.get() for node, _ in candidates if (body := getattr(node, "body", None))]
    for name, key, arguments in _uses(bodies[0]) if len(bodies) == 1 else ():
        written = name.parts[-1].name
        for entry in entries if written in names else ():
            value = _literal(arguments, entry.get(key))
            if value is None or written not in entry["names"].split():
                continue
            if message := _fault(entry, written, value, _literal(arguments, entry.get("below_at"))):
                breach = Requirement(rules.ARGUMENT, 0, message, value, is_warning=True)
                site = Site(name.position, getattr(callee, "name", ""), a.site)
                a.machine.emit(Check(site, written, (breach,)))
