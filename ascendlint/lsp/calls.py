"""What each call in a document does to the hardware, for hover and for go-to."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from ascendlint.driver.texts import Source
from ascendlint.errors import InputError
from ascendlint.events import program as p
from ascendlint.events.traverse import statements
from ascendlint.lsp.jobs import Setup
from ascendlint.output.language import Translator
from ascendlint.positions import Position

if TYPE_CHECKING:
    from ascendlint.machine.tracing import Trace

MOST_VARIANTS = 8
REPLAYS = 3


class Call(NamedTuple):
    position: Position
    description: str  # Markdown.
    partners: tuple[Position, ...]


def calls_in(
    setup: Setup, path: str, files: Sequence[str], overlay: Mapping[str, str]
) -> list[Call]:
    from ascendlint.engine import kernels_of
    from ascendlint.engine.samples import sample_launches
    from ascendlint.lsp.hover import Hovers, place_of

    hovers = Hovers(path, Translator(setup.language))
    partners: dict[Position, dict[Position, None]] = {}
    settings_for = setup.request(files, overlay).settings_for
    for file in files:
        with suppress(InputError):  # The diagnostics say why.
            hovers.add_launches(sample_launches(file, settings_for(file)))
    for file in files:
        try:
            kernels = kernels_of(file, settings_for(file))
        except InputError:
            continue
        for kernel in islice((x for x in kernels if _has_code_in(x, path)), MOST_VARIANTS):
            for program in kernel.programs:
                for statement in statements(program.body):
                    hovers.add_formulas(statement, program)
            for pair in _pairs(kernel):
                one, other = map(place_of, pair)
                if one != other:
                    partners.setdefault(one, {})[other] = partners.setdefault(other, {})[one] = None
    return [
        Call(place, text, tuple(sorted(partners.get(place, ()))))
        for place, text in sorted(hovers.texts().items())
    ]


def call_at(calls: Sequence[Call], source: Source, cursor: Position) -> Call | None:
    """The call whose name or template arguments are under the cursor. Arguments are clangd's."""
    line = source.line(cursor.line)
    for call in reversed(calls):
        start = call.position.column - 1
        if call.position.line == cursor.line and start < cursor.column:
            return None if "(" in line[start : cursor.column - 1] else call
    return None


def _has_code_in(kernel: p.Kernel, path: str) -> bool:
    return any(s.site.position.path == path for x in kernel.programs for s in statements(x.body))


def _pairs(kernel: p.Kernel) -> Iterator[tuple[p.Statement, p.Statement]]:
    """The sets and waits that met in replays; for the others, those that could meet."""
    met: set[p.Statement] = set()
    for traced in _replays(kernel):
        for edge in traced.edges:
            source, target = (traced.events[end].statement for end in edge)
            met.update((source, target))
            yield source, target
    ends = [
        (statement, *end)
        for program in kernel.programs
        for statement in statements(program.body)
        if (end := _end(statement, program.core))
    ]
    for one, sends, channel, id in ends:
        for other, other_sends, other_channel, other_id in ends if one not in met else ():
            differ = isinstance(id, int) and isinstance(other_id, int) and id != other_id
            if sends != other_sends and channel == other_channel and not differ:
                yield one, other


def _end(s: p.Statement, core: str) -> tuple[bool, object, object] | None:
    """Whether a statement sends or receives, on which channel, and with which id."""
    if isinstance(s, (p.SetFlag, p.WaitFlag)):
        return isinstance(s, p.SetFlag), (core, s.source, s.destination), s.id
    if isinstance(s, p.QueueOp) and s.action in ("enque", "deque"):
        return s.action == "enque", (core, s.queue), None
    return (s.action == "set", "cores", s.id) if isinstance(s, p.CrossFlag) else None


def _replays(kernel: p.Kernel) -> Iterator[Trace]:
    from ascendlint.analysis.search.explorer import sample_inputs
    from ascendlint.machine import trace

    return (trace(kernel, inputs) for inputs in sample_inputs(kernel, REPLAYS))
