"""The values that one of the prover's states knows: exact ones, and remainders."""

from __future__ import annotations

from collections.abc import Callable
from operator import is_
from typing import Any

from ascendlint.analysis.fixpoint.tracking import (
    LARGEST_RING,
    Tracking,
    as_choice,
    ring_size,
    through,
)
from ascendlint.events import nodes as n
from ascendlint.events import terms
from ascendlint.events.nodes import Kind, Node, Term, Var
from ascendlint.events.rewrite import rebuilt, variable_set

Entry = tuple[Node, int]  # A node with a modulus, or with 0 for its exact value.


class Store:
    """Immutable, and one object for equal contents, so that what it computes is kept."""

    __slots__ = ("changed", "done", "signature", "stores", "tracking", "values", "watched")

    def __init__(
        self, tracking: Tracking, values: dict[Entry, int], stores: dict[Any, Store]
    ) -> None:
        self.tracking = tracking
        self.values = values
        self.stores = stores
        self.done: dict[Node, Any] = {}
        self.changed: dict[Any, Store] = {}  # What each change has made of it.
        self.watched = frozenset().union(*[variable_set(node) for node, _ in values])
        self.signature = 0
        for node, _ in values:
            self.signature |= node.signature

    def release_all(self) -> None:
        """Cut the links between the stores of one run, so that each is freed with its last user."""
        for store in self.stores.values():
            store.changed.clear()
        self.stores.clear()

    def _made(self, values: dict[Entry, int]) -> Store:
        key = frozenset(values.items())
        if key not in self.stores:
            self.stores[key] = Store(self.tracking, values, self.stores)
        return self.stores[key]

    def _keeping(self, change: object, is_kept: Callable[[Node, int], bool]) -> Store:
        """The store with only some of its entries. `change` names the filter, for the cache."""
        found = self.changed.get(change)
        if found is None:
            kept = {entry: x for entry, x in self.values.items() if is_kept(*entry)}
            found = self.changed[change] = self._made(kept)
        return found

    def with_values(self, more: dict[Entry, int]) -> Store:
        key = tuple(more.items())
        found = self.changed.get(key)
        if found is None:
            found = self.changed[key] = self._made(self.values | more)
        return found

    def without(self, gone: frozenset[Var]) -> Store:
        """Forget what depends on these variables."""
        return self._keeping(gone, lambda node, _: gone.isdisjoint(variable_set(node)))

    def without_exact(self, variable: Var) -> Store:
        return self._keeping(variable, lambda *entry: entry != (variable, 0))

    def without_derived(self, gone: frozenset[Var]) -> Store:
        """Forget what was decided about these variables, but not their given values."""

        def is_kept(node: Node, _: int) -> bool:
            is_given = isinstance(node, Var) and node.kind in (Kind.LOOP, Kind.RESULT)
            return is_given or gone.isdisjoint(variable_set(node))

        return self._keeping(("derived", gone), is_kept)

    def turned(self, queue: int, by: int) -> Store:
        """The same, with the slots of this queue numbered from `by`."""
        found = self.changed.get(("turned", queue, by))
        if found is None:
            symmetry, values = self.tracking.symmetry, {}
            for (node, modulus), value in self.values.items():
                if queue not in symmetry.queues_in(node):
                    values[node, modulus] = value
                elif node in symmetry.slots and not modulus:
                    values[node, modulus] = (value - by) % symmetry.sizes[queue]
            found = self.changed["turned", queue, by] = self._made(values)
        return found

    def live(self, place: int, inner: frozenset[Var] = frozenset(), end: int = 0) -> Store:
        """Forget what is not used from `place` on. What depends on `inner` must outlast `end`."""

        def is_kept(node: Node, _: int) -> bool:
            needed = place if inner.isdisjoint(variable_set(node)) else end + 1
            return self.tracking.last_use.get(node, -1) >= needed

        return self._keeping((place, end), is_kept)

    def of(self, term: Any) -> Any:
        """A term or a float, simplified by what is known."""
        if not isinstance(term, Node) or not term.signature & self.signature:
            return term
        found = self.done.get(term)
        if found is None:
            if self.watched.isdisjoint(variable_set(term)):
                return term
            found = self.done[term] = self._simplified(term)
            self.tracking.simplified += 1
        return found

    def _simplified(self, node: Node) -> Any:
        if (known := self.values.get((node, 0))) is not None:
            return known
        if (size := ring_size(node)) and isinstance(
            rest := self.remainder(node.args[0], size), int
        ):
            return rest
        if node.op is n.ITE and isinstance(condition := self.of(node.args[0]), int):
            return self.of(node.args[1 if condition else 2])
        args = [self.of(argument) for argument in node.args]
        return node if all(map(is_, args, node.args)) else rebuilt(node, args)

    def remainder(self, term: Term, size: int) -> int | Entry | None:
        """The remainder, or what must be decided first, or None if it cannot be followed.

        A dividend that selects an id or a slot is taken not to be negative.
        """
        if not isinstance(term, Node):
            return term % size
        if term.modulus % size == 0:
            return term.remainder % size
        if (known := self.values.get((term, 0))) is not None:
            return known % size
        if (inner := through(term, size)) is not None:
            rest = self.remainder(term.args[0], inner)
            if isinstance(rest, int):
                return (rest // term.args[1] if term.op is n.DIV else rest) % size
            return rest
        if term.op is n.SUM or term.op is n.MUL:
            return self._combined(term, size)
        if (choice := as_choice(term)) is not None:
            if isinstance(taken := self.of(choice[0]), int):
                return self.remainder(choice[1 if taken else 2], size)
            return self.missing(choice[0])
        if term.op in terms.CONDITIONS:
            return value if isinstance(value := self.of(term), int) else self.missing(term)
        modulus = self.tracking.moduli.get(term, 1)
        if modulus % size:
            return None
        known = self.values.get((term, modulus))
        if known is None and isinstance(value := self.of(term), int):
            return value % size
        return (term, modulus) if known is None else known % size

    def _combined(self, term: Node, size: int) -> int | Entry | None:
        if term.op is n.SUM:
            total: int = term.data[0]
            for part, coefficient in zip(term.args, term.data[1], strict=True):
                rest = self.remainder(part, size) if coefficient % size else 0
                if not isinstance(rest, int):
                    return rest
                total += coefficient * rest
            return total % size
        rests = [self.remainder(factor, size) for factor in term.args]
        if 0 in rests:
            return 0
        product = 1
        for rest in rests:
            if not isinstance(rest, int):
                return rest
            product *= rest
        return product % size

    def missing(self, term: Term) -> Entry | None:
        """What to split on so that the term becomes a constant: for `i % 2`, the parity of i."""
        if not isinstance(term, Node) or isinstance(self.of(term), int):
            return None
        if size := ring_size(term):
            found = self.remainder(term.args[0], size)
            if isinstance(found, tuple):
                return found
        elif term.op is n.ITE:
            if isinstance(taken := self.of(term.args[0]), int):
                return self.missing(term.args[1 if taken else 2])
            return self.missing(term.args[0])
        elif term.op in terms.CONDITIONS:
            return self.ring_in(term) or (term, 0)
        elif term.op in (n.SUM, n.MUL, n.WRAP, n.BIT_XOR):
            parts = [x for x in term.args if not isinstance(self.of(x), int)]
            if parts and all(map(self.missing, parts)):
                return self.missing(parts[0])
        is_lost = isinstance(term, Var) and term.kind in (Kind.RESULT, Kind.UNKNOWN)
        return (term, 0) if term.hi - term.lo < LARGEST_RING and not is_lost else None

    def ring_in(self, condition: Node) -> Entry | None:
        """A remainder that a comparison is waiting for."""
        while condition.op is n.NOT:
            condition = condition.args[0]
        if condition.op in (n.EQ, n.LE):
            parts = terms.linear(condition.args[0])[1]
            for part in parts if all(map(ring_size, parts)) else ():
                if isinstance(found := self.remainder(part.args[0], ring_size(part)), tuple):
                    return found
        return None
