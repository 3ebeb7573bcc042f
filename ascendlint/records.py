"""`@record` makes a dataclass that compares by identity, and is quick to define.

A plain `@dataclass` compiles three to six methods, which every start of the program pays for.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

__all__ = ["record", "trait"]

if TYPE_CHECKING:
    from dataclasses import dataclass as record

    from mypy_extensions import trait
else:
    from dataclasses import dataclass

    def record(cls):
        cls.__doc__ = cls.__doc__ or cls.__name__  # Else a slow one is made from the signature.
        has_slots = hasattr(cls, "__mypyc_attrs__")  # As a compiled class does.
        return dataclass(eq=False, repr=False, slots=not has_slots)(cls)

    def trait(cls):
        """Marks a base that a compiled class may have beside another."""
        return cls
