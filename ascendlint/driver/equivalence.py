"""Tells whether edited text is the same program as before, plus synchronisation.

Both texts are turned into event programs. The flags and barriers that stand in inserted text are
left out, and the rest is reduced to a digest that ignores positions and the numbers of labels.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from typing import Any

from ascendlint.events import program as p
from ascendlint.events.nodes import Node, Var
from ascendlint.events.traverse import field_names
from ascendlint.positions import Position
from ascendlint.settings import Settings

_SYNCHRONISATION = (p.SetFlag, p.WaitFlag, p.Barrier)


def program_digests(
    path: str, settings: Settings, is_inserted: Callable[[Position], bool]
) -> frozenset[str]:
    """One digest for each distinct variant of each entry in a file."""
    from ascendlint.engine import kernels_of, runtime

    def digest(kernel: p.Kernel) -> str:
        parts = [(x.core, x.body, x.buffers, x.queues) for x in kernel.programs]
        return _Digest(is_inserted).of(
            (kernel.name, kernel.target.arch, kernel.variant, kernel.task_type, parts)
        )

    kernels = kernels_of(path, settings)
    return runtime.run_deep(lambda: frozenset(map(digest, kernels)))


class _Digest:
    def __init__(self, is_inserted: Callable[[Position], bool]) -> None:
        self._is_inserted = is_inserted
        self._terms: dict[Node, str] = {}
        self._labels: dict[int, int] = {}

    def of(self, value: Any) -> str:
        if isinstance(value, Position):
            return ""
        if isinstance(value, Node):
            if value not in self._terms:
                self._terms[value] = self._term(value)
            return self._terms[value]
        if isinstance(value, p.Statement):
            names = [name for name in field_names(type(value)) if name != "label"]
            label = self._labels.setdefault(getattr(value, "label", -1), len(self._labels))
            return self.of((type(value).__name__, label, [getattr(value, x) for x in names]))
        if isinstance(value, dict):
            return self.of(list(value.items()))
        if isinstance(value, tuple | list):
            parts = [self.of(item) for item in value if not self._was_added(item)]
            return hashlib.blake2b(ascii(parts).encode(), digest_size=16).hexdigest()
        return ascii(value)

    def _term(self, term: Node) -> str:
        if isinstance(term, Var):  # Namesakes are told apart by the order in which they are met.
            return self.of((term.name, term.kind, len(self._terms)))
        return self.of((term.op, term.args, term.data))

    def _was_added(self, item: object) -> bool:
        return isinstance(item, _SYNCHRONISATION) and any(
            self._is_inserted(site.position) for site in item.site.stack()
        )
