"""What each call in a document does to the hardware, for hover and for go-to."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ascendlint.driver.texts import Source
from ascendlint.errors import InputError
from ascendlint.events import program as p
from ascendlint.events.nodes import Term
from ascendlint.events.regions import Region
from ascendlint.events.spelling import spell
from ascendlint.events.traverse import statements
from ascendlint.lsp.jobs import Setup
from ascendlint.output.language import Translator
from ascendlint.positions import Position

if TYPE_CHECKING:
    from ascendlint.machine.tracing import Trace

MOST_VARIANTS = 8
MOST_READINGS = 3  # Of one call, which templates and loops can give several meanings.
REPLAYS = 3
LONGEST_TERM = 80


class Call(NamedTuple):
    position: Position
    description: str  # Markdown.
    partners: tuple[Position, ...]


def calls_in(
    setup: Setup, path: str, files: Sequence[str], overlay: Mapping[str, str]
) -> list[Call]:
    from ascendlint.engine import kernels_of
    from ascendlint.machine.tracing import call_name

    say = Translator(setup.language)
    readings: dict[Position, dict[str, None]] = {}
    partners: dict[Position, dict[Position, None]] = {}
    for file in files:
        try:
            kernels = kernels_of(file, setup.request(files, overlay).settings_for(file))
        except InputError:  # The diagnostics say why.
            continue
        for kernel in kernels[:MOST_VARIANTS]:
            for program in kernel.programs:
                for statement in statements(program.body):
                    place = statement.site.position._replace(spelled=None)
                    if place.path == path and (facts := list(_facts(statement, program))):
                        lines = [f"**`{call_name(statement)}`** {say(facts[0])}"]
                        lines += [f"- {say(fact)}" for fact in facts[1:]]
                        readings.setdefault(place, {})["\n".join(lines)] = None
            for pair in _pairs(kernel):
                one, other = (end.site.position._replace(spelled=None) for end in pair)
                if one != other:
                    partners.setdefault(one, {})[other] = partners.setdefault(other, {})[one] = None
    return [
        Call(
            place, "\n\n".join(list(texts)[:MOST_READINGS]), tuple(sorted(partners.get(place, ())))
        )
        for place, texts in sorted(readings.items())
    ]


def call_at(calls: Sequence[Call], source: Source, cursor: Position) -> Call | None:
    """The call whose name or template arguments are under the cursor. Arguments are clangd's."""
    line = source.line(cursor.line)
    for call in reversed(calls):
        start = call.position.column - 1
        if call.position.line == cursor.line and start < cursor.column:
            return None if "(" in line[start : cursor.column - 1] else call
    return None


def _facts(s: p.Statement, program: p.Program) -> Iterator[str]:
    """A headline, then details. Nothing for a statement that is no call."""
    match s:
        case p.Operation():
            yield f"runs on {s.pipe}"
            yield from (f"reads {_bytes(region)}" for region in s.reads)
            yield from (f"writes {_bytes(region)}" for region in s.writes)
        case p.VectorFunction():
            yield "runs on V"
        case p.SetFlag():
            yield f"tells {s.destination} when {s.source} has got here, on id `{spell(s.id)}`"
        case p.WaitFlag():
            yield f"holds {s.destination} until {s.source} sets id `{spell(s.id)}`"
        case p.Edge():
            yield f"makes {s.destination} wait for {s.source}"
        case p.Barrier():
            yield "waits for every pipe" if s.pipe == "ALL" else f"orders the work of {s.pipe}"
        case p.QueueOp():
            queue = program.queues[s.queue]
            way = f"from {queue.producer} to {queue.consumer}"
            yield f"on `{queue.name}`, a queue in {queue.memory} {way}"
        case p.MutexOp():
            yield f"on {s.pipe}, id `{spell(s.id)}`"
        case p.CrossFlag():
            yield f"on {s.pipe}, mode {s.mode}, id `{spell(s.id)}`"


def _bytes(region: Region) -> str:
    def code(term: Term) -> str:
        return f"`{spell(term, limit=LONGEST_TERM)}`"

    place = region.place
    repeats = "".join(f", {code(times)} times every {code(by)}" for times, by in region.dims)
    where = f"of {place.memory} at {code(place.address)}"
    return f"`{region.name}`: {code(region.width)} bytes {where}{repeats}"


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
    from ascendlint.checks.sync.search import sample_inputs
    from ascendlint.machine import trace

    return (trace(kernel, inputs) for inputs in sample_inputs(kernel, REPLAYS))
