"""The text of a hover: a call's pipe and bytes, with a real launch's numbers where there is one."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence

from ascendlint.engine.samples import Sample
from ascendlint.events import program as p
from ascendlint.events.nodes import Term
from ascendlint.events.regions import Region
from ascendlint.events.spelling import spell
from ascendlint.machine.channels import cores_of
from ascendlint.machine.strides import first
from ascendlint.machine.striding import StridingInterpreter
from ascendlint.machine.tracing import call_name
from ascendlint.messages import msg
from ascendlint.output.language import Translator
from ascendlint.positions import Position

MOST_READINGS = 3  # Of one call, which templates and the SDK can give several meanings.
MOST_OPERANDS = 4
MOST_BLOCKS = 3  # Of one launch, that are run in search of calls that block 0 does not make.
LONGEST_FORMULA = 40  # In characters. A longer one is left out.
LONGEST_CALL = 200
STEPS = 20_000  # For one core of a launch.

Show = Callable[[Term], str | None]  # The text of a term, or None if it is too long to show.


class Hovers:
    """Collects the hovers of one document. The first reading of a call wins."""

    def __init__(self, path: str, say: Translator) -> None:
        self._path, self._say = path, say
        self._readings: dict[Position, dict[tuple[str, str], str]] = {}  # By name and pipe.
        self._captions: dict[Position, str] = {}  # Which launch a call's numbers are from.

    def add_launches(self, samples: Sequence[Sample]) -> None:
        """Run each launch that takes a branch that none before it took."""
        taken: set[object] = set()
        for sample in samples:
            if not {sample.kernel, *sample.arms} <= taken:
                taken |= {sample.kernel, *sample.arms}
                for block in sample.unlike_blocks[:MOST_BLOCKS]:
                    self._add_block(sample, block)

    def add_formulas(self, statement: p.Statement, program: p.Program) -> None:
        """For a call that no launch has made."""
        if place_of(statement) not in self._captions:
            self._add(statement, program, _formula)

    def texts(self) -> dict[Position, str]:
        """Markdown, by the position of the call."""
        return {
            place: "\n\n".join(filter(None, (*readings.values(), self._captions.get(place))))
            for place, readings in self._readings.items()
        }

    def _add_block(self, sample: Sample, block: int) -> None:
        call = re.sub(r"[`\s]+", " ", sample.call)  # An attribute's text must not end the quotes.
        call = call if len(call) <= LONGEST_CALL else call[:LONGEST_CALL] + "..."
        count = sample.launch.blocks
        caption = self._say(
            msg("Its first run with `{0}`, in block {1} of {2}", call, block, count)
        )
        for core, program in cores_of(sample.kernel, (block,)):
            run = StridingInterpreter(
                sample.kernel, program, sample.inputs,
                block=block, sub_core=core.sub_core, budget=STEPS,
            )  # fmt: skip
            show = _numbers_of(run)
            for statement in run.run():
                place = place_of(statement)
                is_ours = self._captions.get(place, caption) == caption
                if is_ours and self._add(statement, program, show):
                    self._captions[place] = caption

    def _add(self, statement: p.Statement, program: p.Program, show: Show) -> bool:
        place, name = place_of(statement), call_name(statement)
        known, key = self._readings.get(place, {}), (name, getattr(statement, "pipe", ""))
        if place.path != self._path or key in known or len(known) == MOST_READINGS:
            return False
        if not (headline := _headline(statement, program, show)):
            return False
        operands = list(_operands(statement, show, self._say))
        if len(operands) > MOST_OPERANDS:  # The last is what it writes.
            operands[MOST_OPERANDS - 2 : -1] = ["..."]
        lines = [f"**`{name}`** {self._say(headline)}", *(f"- {line}" for line in operands)]
        self._readings[place] = {**known, key: "\n".join(lines)}
        return True


def place_of(statement: p.Statement) -> Position:
    return statement.site.position._replace(spelled=None)


def _formula(term: Term) -> str | None:
    text = spell(term, limit=LONGEST_FORMULA)
    return text if len(text) <= LONGEST_FORMULA else None


def _numbers_of(run: StridingInterpreter) -> Show:
    """A term that depends on a tensor's data has no value, and is shown as a formula."""

    def show(term: Term) -> str | None:
        value = run.values.get_or(term, None)
        return _formula(term) if value is None else str(first(value))

    return show


def _headline(s: p.Statement, program: p.Program, show: Show) -> str:
    """Empty for a statement that is no call."""
    match s:
        case p.Operation():
            return msg("runs on {0}", s.pipe)
        case p.VectorFunction():
            return msg("runs on {0}", "V")
        case p.SetFlag():
            id = show(s.id) or "..."
            return msg("tells {0} when {1} has got here, on id `{2}`", s.destination, s.source, id)
        case p.WaitFlag():
            return msg(
                "holds {0} until {1} sets id `{2}`", s.destination, s.source, show(s.id) or "..."
            )
        case p.Edge():
            return msg("makes {0} wait for {1}", s.destination, s.source)
        case p.Barrier():
            return (
                "waits for every pipe" if s.pipe == "ALL" else msg("orders the work of {0}", s.pipe)
            )
        case p.QueueOp():
            queue = program.queues[s.queue]
            template = "on `{0}`, a queue in {1} from {2} to {3}"
            return msg(template, queue.name, queue.memory, queue.producer, queue.consumer)
        case p.MutexOp():
            return msg("on {0}, id `{1}`", s.pipe, show(s.id) or "...")
        case p.CrossFlag():
            return msg("on {0}, mode {1}, id `{2}`", s.pipe, s.mode, show(s.id) or "...")
    return ""


def _operands(s: p.Statement, show: Show, say: Translator) -> Iterator[str]:
    """`reads x in GM: 256 bytes, from byte 0, 3 times every 512`."""
    sides = (
        (("reads `{0}` in {1}", s.reads), ("writes `{0}` in {1}", s.writes))
        if isinstance(s, p.Operation)
        else ()
    )
    for template, regions in sides:
        for region in regions:
            what = say(msg(template, region.name, region.place.memory))
            extent = ", ".join(map(say, _extent(region, show)))
            yield f"{what}: {extent}" if extent else what


def _extent(region: Region, show: Show) -> Iterator[str]:
    """No size is given for a region that only bounds the access, as that of a gather does."""
    repeats = [(show(times), show(pitch)) for times, pitch in region.dims]
    repeats = [(times, pitch) for times, pitch in repeats if times != "1"]
    width = show(region.width)
    has_size = region.exact and width and all(times and pitch for times, pitch in repeats)
    if has_size:
        yield msg("`{0}` bytes", width)
    if address := show(region.place.address):
        yield msg("from byte `{0}`", address)
    if has_size:
        yield from (msg("`{0}` times every `{1}`", times, pitch) for times, pitch in repeats)
