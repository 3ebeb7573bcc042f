"""Runs a tiling function on shapes and attributes of which nothing is known."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from ascendlint.events import terms as t
from ascendlint.events.nodes import Kind, Term, Var
from ascendlint.events.target import Target
from ascendlint.host.library import HostLibrary
from ascendlint.host.outside import Outside
from ascendlint.host.sources import HostSources, Registration
from ascendlint.specialise import calls, objects, overloads, types
from ascendlint.specialise.evaluator import Evaluator
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.scopes import Declared
from ascendlint.specialise.values import Cell, Int, Object, Pointer, Value

_STEPS = 60_000


class Results(NamedTuple):
    """What it leaves in its context, as terms over all that it cannot know."""

    succeeds: Term
    key: Term
    blocks: Term
    fields: dict[str, Term]  # Named as a kernel's inputs are.
    template_keys: dict[Var, list[Term]]  # The arguments that each stands for.
    unset_key: Term  # What the key is if the function sets none.
    version: Term  # Of the chip.


class Runner:
    def __init__(self, sources: HostSources, library: HostLibrary, target: Target) -> None:
        self._sources = sources
        self._library = library
        self.m = m = Evaluator(sources.translation, target, "host", _STEPS)
        m.outside = self._outside = Outside(m, self._any_template)
        library.attach(m, self._outside)
        self._context = m.create(m.find("gert::TilingContext"), "context")

    def run(self) -> Results:
        m = self.m
        unset_key = m.integer(m.member(self._context, "key"))
        status = self._any_of([partial(self._tile, x) for x in self._sources.registrations])
        if m.integer(self._outside.is_lost) != 0:
            raise NotUnderstood("a statement was passed over")
        key, blocks = (m.integer(m.member(self._context, name)) for name in ("key", "blocks"))
        succeeds = t.eq(m.integer(status), 0)
        keys, version = self._library.template_keys, self._library.version
        return Results(succeeds, key, blocks, self._fields(), keys, unset_key, version)

    def _fields(self) -> dict[str, Term]:
        m, fields = self.m, dict[str, Term]()
        for index, record in enumerate(self._outside.records):
            is_sent = t.eq(m.integer(self._outside.sent), index)
            for name, cell in _scalars(record, ""):
                if name not in fields:
                    fields[name] = m.fresh(name, Kind.UNKNOWN, types.INT64.lo, types.UINT64.hi)
                fields[name] = t.ite(is_sent, m.integer(cell), fields[name])
        return fields

    def _any_of(self, ways: Sequence[Callable[[], Value]]) -> Value:
        if len(ways) == 1:
            return ways[0]()
        is_first = t.truth(self.m.fresh("way", Kind.UNKNOWN, 0, 1))
        return self.m.branch(is_first, ways[0], lambda: self._any_of(ways[1:]))

    def _tile(self, registration: Registration) -> Value:
        m = self.m
        tile = partial(self._call, registration.tiling, self._context)
        if registration.preparation is None:
            return tile()
        status = self._call(registration.preparation, m.create(m.find("gert::TilingParseContext")))
        return m.branch(t.eq(m.integer(status), 0), tile, lambda: status)

    def _any_template(self) -> Value | None:
        """A registry tries its classes in turn, so any of them may be the one that tiles."""
        self._outside.forget([self._context])
        ways = [partial(self._call, x, self._context) for x in self._sources.templates]
        return self._any_of(ways) if ways else None

    def _call(self, function: Declared, context: Value) -> Value:
        chosen = overloads.as_root(self.m, function)
        if len(chosen.parameters) != 1:
            raise NotUnderstood("it does not take just a context")
        pointer = Pointer(context, types.pointer_to(context.type))
        return calls.invoke(self.m, chosen, None, [pointer])


def _scalars(value: Value, name: str) -> Iterator[tuple[str, Cell]]:
    if isinstance(value, Cell) and isinstance(value.value, Int):
        yield name, value
    for part in objects.parts(value) if isinstance(value, Object) else ():
        for member, field in part.fields.items():
            yield from _scalars(field, f"{name}.{member}" if name else member)
