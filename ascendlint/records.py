"""`@record` makes a dataclass that has slots and compares by identity."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

__all__ = ["record"]

if TYPE_CHECKING:
    from dataclasses import dataclass as record
else:

    def record(cls):
        cls.__doc__ = cls.__doc__ or cls.__name__  # Else a slow one is made from the signature.
        return dataclass(eq=False, repr=False, slots=True)(cls)
