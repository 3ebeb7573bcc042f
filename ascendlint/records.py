"""`@record` makes a dataclass that compares by identity, and is quick to define.

A plain `@dataclass` compiles three to six methods, which every start of the program pays for. A
record has only `__init__`, and records with equally many fields share the compiling of that.
"""

from __future__ import annotations

from dataclasses import MISSING, Field, dataclass, fields, is_dataclass
from functools import cache
from types import CodeType, FunctionType
from typing import TYPE_CHECKING, Any

__all__ = ["record", "trait"]


@cache
def _assignments(count: int) -> CodeType:
    names = [f"field{number}" for number in range(count)]
    body = "".join(f"self.{name} = {name}; " for name in names)
    scope: dict[str, FunctionType] = {}
    exec(f"def __init__({', '.join(['self', *names])}): {body}pass", scope)
    return scope["__init__"].__code__


def _initialiser(cls: type[Any]) -> FunctionType:
    names = tuple(field.name for field in fields(cls))
    defaults = tuple(field.default for field in fields(cls) if field.default is not MISSING)
    code = _assignments(len(names)).replace(co_names=names, co_varnames=("self", *names))
    return FunctionType(code, globals(), "__init__", defaults)


def _only_assigns(cls: type[Any]) -> bool:
    inherited = (f for base in cls.__bases__ if is_dataclass(base) for f in fields(base))
    has_options = any(isinstance(value, Field) for value in vars(cls).values())
    is_plain = all(field.init and field.default_factory is MISSING for field in inherited)
    return is_plain and not has_options and not hasattr(cls, "__post_init__")


if TYPE_CHECKING:
    from dataclasses import dataclass as record

    from mypy_extensions import trait
else:

    def record(cls):
        cls.__doc__ = cls.__doc__ or cls.__name__  # Else a slow one is made from the signature.
        has_slots = hasattr(cls, "__mypyc_attrs__")  # As a compiled class does.
        is_quick = _only_assigns(cls)
        cls = dataclass(init=not is_quick, eq=False, repr=False, slots=not has_slots)(cls)
        if is_quick:
            cls.__init__ = _initialiser(cls)
        return cls

    def trait(cls):
        """Marks a base that a compiled class may have beside another."""
        return cls
