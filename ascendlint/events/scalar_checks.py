"""The checks for undefined behaviour in scalar code, which are many and must stay cheap."""

from __future__ import annotations

from typing import Final, TypeGuard

from ascendlint.events import program as p
from ascendlint.events.nodes import FIELD_KINDS, Kind, Term
from ascendlint.events.rewrite import variable_set

NAME: Final = "undefined behaviour"  # Of the `Check`, which has one requirement.
_INPUTS: Final = (*FIELD_KINDS, Kind.LOADED, Kind.COMPUTED)


def is_scalar_check(statement: p.Statement) -> TypeGuard[p.Check]:
    return isinstance(statement, p.Check) and statement.name == NAME


def checks_unset(statement: p.Statement) -> TypeGuard[p.Check]:
    return is_scalar_check(statement) and statement.requires[0].rule == "mem/uninitialised"


def depends_on_inputs(term: Term) -> bool:
    """Whether tiling fields, arguments or data have a say in its value."""
    return any(variable.kind in _INPUTS for variable in variable_set(term))
