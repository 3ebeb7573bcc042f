"""Operations over whole terms: their variables, their value, and substitution."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import reduce
from math import prod
from operator import attrgetter
from typing import Any, Final, overload

from ascendlint.events import functions, terms
from ascendlint.events import nodes as n
from ascendlint.events.memo import memoised, recent
from ascendlint.events.nodes import Node, Term, Var

_NONE: Final[frozenset[Var]] = frozenset()
_uid: Final = attrgetter("uid")
_BUILDERS: Final[dict[str, Callable[..., Term]]] = {
    n.DIV: terms.div,
    n.MOD: terms.mod,
    n.MIN: terms.minimum,
    n.MAX: terms.maximum,
    n.BIT_AND: terms.bit_and,
    n.BIT_OR: terms.bit_or,
    n.BIT_XOR: terms.bit_xor,
    n.SHL: terms.shl,
    n.SHR: terms.shr,
    n.ITE: terms.ite,
    n.NOT: terms.negate,
    n.LE: lambda a: terms.le(a, 0),
    n.EQ: lambda a: terms.eq(a, 0),
    n.MUL: lambda *args: reduce(terms.mul, args),
    n.AND: lambda *args: terms.all_of(args),
    n.OR: lambda *args: terms.any_of(args),
}


def variable_set(term: Term | float) -> frozenset[Var]:
    """Its variables, and the tables that it indexes."""
    if not isinstance(term, Node):
        return _NONE
    found = term.variables
    if found is None:
        if isinstance(term, Var):
            found = frozenset((term,))
        else:
            found = frozenset((term.data,)) if term.op is n.SELECT else _NONE
            for argument in term.args:
                if isinstance(argument, Node):
                    more = argument.variables or variable_set(argument)
                    if not found:
                        found = more
                    elif more is not found:
                        found = n.UNIONS.get((found, more)) or _union(found, more)
        term.variables = found
    return found


def _union(a: frozenset[Var], b: frozenset[Var]) -> frozenset[Var]:
    whole = a if b <= a else b if a <= b else a | b
    whole = n.UNIONS[a, b] = n.UNIONS.setdefault(whole, whole)
    return whole


def variables(*of: Term | float) -> list[Var]:
    """The variables of all these terms, in a repeatable order."""
    sets = frozenset([x.variables or variable_set(x) for x in of if isinstance(x, Node)])
    return list(_in_order(sets))


@recent
def _in_order(sets: frozenset[frozenset[Var]]) -> list[Var]:
    return sorted(_NONE.union(*sets), key=_uid)


def walk(
    roots: Iterable[Term | float], parts: Callable[[Node], Iterable[Any]] = attrgetter("args")
) -> Iterator[Node]:
    """Each node of these terms, once. `parts` says which arguments of a node to go on to."""
    seen: set[Node] = set()
    stack = list(roots)
    while stack:
        node = stack.pop()
        if node not in seen and isinstance(node, Node):
            seen.add(node)
            yield node
            stack += parts(node)


def rebuild(node: Node, args: list[Any]) -> Any:
    """The same operator on other arguments."""
    op = node.op
    if op is n.SUM:
        return terms.combine(node.data[0], zip(args, node.data[1], strict=True))
    if op is n.WRAP:
        return terms.wrap(args[0], *node.data)
    if op is n.SELECT:
        return terms.select(node.data, args[0])
    if op is n.FUNC:
        return functions.apply(node.data, *args)
    return _BUILDERS[op](*args)


def rebuilt(node: Node, args: list[Any]) -> Any:
    """As `rebuild`, but remembered: for arguments that are likely to come again."""
    if node.op is n.FUNC:  # Its arguments may be floats, and as keys 1.0 and 1 are the same.
        return rebuild(node, args)
    found = n.BUILT.get(key := (node, *args))
    if found is None:
        found = n.BUILT[key] = rebuild(node, args)
    return found


class Substitution:
    """Replaces nodes and simplifies again. Reuse one for many terms: it remembers its work.

    With no mapping it visits every node, for a subclass that replaces by a rule.
    """

    def __init__(self, mapping: Mapping[Any, Any] | None = None) -> None:
        self._done: dict[Node, Any] = dict(mapping or {})
        self._watched: set[Var] | None = None if mapping is None else set()
        self._signature = 0
        if mapping:
            self._watch(mapping)

    def extend(self, more: Mapping[Any, Any]) -> None:
        """Replace these too. None of them may be part of a term that it has already rewritten."""
        self._done.update(more)
        self._watch(more)

    def _watch(self, replaced: Iterable[Any]) -> None:
        for node in replaced:
            if self._watched is not None and isinstance(node, Node):
                self._watched.update(variable_set(node))
                self._signature |= node.signature

    def apply(self, term: Any) -> Any:
        if not isinstance(term, Node):
            return term
        watched = self._watched
        if watched is not None and not term.signature & self._signature:
            return term
        found = self._done.get(term)
        if found is None:
            if watched is not None and watched.isdisjoint(term.variables or variable_set(term)):
                return term
            found = self._done[term] = self.rewrite(term)
        return found

    def __call__(self, term: Any) -> Any:
        return self.apply(term)  # Hot code calls `apply`, which is much faster.

    def rewrite(self, node: Node) -> Any:
        if node.op is n.ITE and isinstance(condition := self.apply(node.args[0]), int):
            return self.apply(node.args[1 if condition else 2])
        args = []
        is_changed = False
        for old in node.args:
            args.append(new := old if type(old) is int else self.apply(old))
            if new is not old:
                is_changed = True
        return rebuilt(node, args) if is_changed else node


@overload
def substitute(term: Term, mapping: Mapping[Any, Any]) -> Term: ...
@overload
def substitute(term: float, mapping: Mapping[Any, Any]) -> Term | float: ...
def substitute(term: Any, mapping: Mapping[Any, Any]) -> Any:
    return Substitution(mapping).apply(term)


def one_trip_on(term: Term, index: Var) -> Term:
    """The term in the next iteration of the loop that has this index."""
    return substitute(term, {index: terms.add(index, 1)})


def stride(term: Term, index: Var) -> Term:
    """How far the index moves it from one iteration to the next, if nothing wraps."""
    now = ideal(term)
    return terms.sub(one_trip_on(now, index), now)


class _Unwrapping(Substitution):
    def __init__(self, narrowest: int) -> None:
        super().__init__()
        self.narrowest = narrowest

    def rewrite(self, node: Node) -> Any:
        if node.op is n.WRAP and node.data[0] >= self.narrowest:
            return self.apply(node.args[0])
        return super().rewrite(node)


_unwrapping = memoised(_Unwrapping)


@overload
def ideal(term: Term, narrowest: int = 0) -> Term: ...
@overload
def ideal(term: float, narrowest: int = 0) -> Term | float: ...
def ideal(term: Any, narrowest: int = 0) -> Any:
    """The term as it is when nothing of `narrowest` bits or more wraps. See `no_wrap`."""
    return _unwrapping(narrowest).apply(term) if isinstance(term, Node) else term


def wraps(term: Term, narrowest: int = 0) -> list[Node]:
    """The WRAP nodes that `ideal` removes, inner ones first."""
    found = [x for x in walk((term,)) if x.op is n.WRAP and x.data[0] >= narrowest]
    return sorted(found, key=lambda x: x.uid)


def no_wrap(node: Node, narrowest: int = 0) -> Term:
    """The condition under which this WRAP changes nothing, given that no inner one does."""
    lo, hi = n.integer_range(node.data[0], node.data[1])
    value = ideal(node.args[0], narrowest)
    return terms.both(terms.le(lo, value), 1 if node.data[0] >= 64 else terms.le(value, hi))


def evaluate(term: Any, value_of: Callable[[Var], Any], memo: dict[Node, Any] | None = None) -> Any:
    """The value of a term. `value_of` is not asked about an arm that is not taken."""
    known: dict[Node, Any] = {} if memo is None else memo

    def value(node: Any) -> Any:
        if not isinstance(node, Node):
            return node
        result = known.get(node)
        if result is None:
            result = known[node] = compute(node)
        return result

    def compute(node: Node) -> Any:
        op, args = node.op, node.args
        if isinstance(node, Var):
            return value_of(node)
        if op is n.SUM:
            constant, coefficients = node.data
            return constant + sum([c * value(x) for x, c in zip(args, coefficients, strict=True)])
        if op is n.ITE or (op is n.FUNC and node.data == "fite"):
            return value(args[1] if value(args[0]) else args[2])
        if op is n.MUL:
            return prod([value(x) for x in args])
        if op is n.AND or op is n.OR:
            return int((all if op is n.AND else any)(map(value, args)))
        return value(rebuild(node, [value(x) for x in args]))

    return value(term)
