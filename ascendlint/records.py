"""`@record` makes a dataclass that has slots and compares by identity.

Making a dataclass takes a third of a millisecond, and a run uses only some of the records that it
imports. So a record gets its slots at once, and the rest when it is first used.
"""

from __future__ import annotations

from dataclasses import dataclass
from threading import RLock
from typing import TYPE_CHECKING, Any, Final

__all__ = ["record"]

_GENERATED: Final = ("__init__", "__match_args__", "__dataclass_fields__", "__dataclass_params__")
_making: Final = RLock()


class _Deferred:
    """Stands in for an attribute that `dataclass` generates, until one of them is asked for."""

    def __init__(self, written: type) -> None:
        self.written = written

    def __set_name__(self, owner: type, name: str) -> None:
        self.owner, self.name = owner, name

    def __get__(self, instance: object, kind: type | None = None) -> Any:
        made = vars(self.written)
        with _making:  # A second `dataclass` on one class would lose its default factories.
            if self.name not in made:
                dataclass(eq=False, repr=False)(self.written)
        for name in _GENERATED:
            setattr(self.owner, name, made[name])
        found = made[self.name]
        return found.__get__(instance, kind) if callable(found) else found


if TYPE_CHECKING:
    from dataclasses import dataclass as record
else:

    def record(cls):
        cls.__doc__ = cls.__doc__ or cls.__name__  # Else a slow one is made from the signature.
        slots = tuple(x for x, kind in cls.__annotations__.items() if "ClassVar" not in str(kind))
        hidden = {*slots, "__dict__", "__weakref__"}
        members = {name: value for name, value in vars(cls).items() if name not in hidden}
        members |= {name: _Deferred(cls) for name in _GENERATED}
        members |= {"__slots__": slots, "__qualname__": cls.__qualname__}
        return type(cls)(cls.__name__, cls.__bases__, members)
