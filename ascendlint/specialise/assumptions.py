"""`assume` comments: which function each belongs to, and what it says there."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ascendlint.errors import InputError
from ascendlint.events import program as p
from ascendlint.events import rewrite
from ascendlint.events.nodes import Kind
from ascendlint.frontend import syntax as s
from ascendlint.specialise import conversions, expressions, typenames
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.scopes import Scope, flattened, owner_name

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator


def _refusal(node: s.Assume, problem: str) -> InputError:
    where = node.position
    return InputError(f"{where.path}:{where.line}: in `assume {node.text}`: {problem}")


def function_below(pending: Sequence[s.Assume], node: s.Stmt, in_class: bool) -> s.Function | None:
    """The function that comments directly above a declaration are preconditions of, if any.

    Outside classes they must name one of its parameters. Otherwise they are about the entry.
    """
    function = next((x for x in flattened((node,)) if isinstance(x, s.Function)), None)
    if function is None:
        if in_class:
            raise _refusal(pending[0], "in a class, it must stand in or directly above a method")
        return None
    named = {name for item in pending for name in typenames.names_in(item.condition)}
    parameters = {parameter.name for parameter in function.signature.get().parameters}
    return function if in_class or owner_name(function) or named & parameters else None


def assume(m: Evaluator, node: s.Assume, scope: Scope) -> bool:
    m.at = node.position
    problem = ""
    try:
        condition = conversions.condition(m, expressions.evaluate(m, node.condition, scope))
        for variable in rewrite.variables(condition):
            quoted = variable.name.split("`")[1:2]  # The name that was not found.
            if variable.kind is Kind.UNKNOWN and quoted and quoted[0] in node.text:
                problem = variable.name
    except NotUnderstood as error:
        problem = str(error)
    if not problem:
        m.emit(p.Assume(m.site(node.position), condition, node.text))
    elif m.host is None:
        raise _refusal(node, problem)
    return True
