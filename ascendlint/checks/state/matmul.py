"""The protocol of a Matmul object: its operands must be set, and an asynchronous call waited for.

`IterateAll<false>(c, 0, false, true)` returns at once, and the cube core signals when C is written.
`WaitIterateAll()` takes that signal. Without the last `true` no signal is sent.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, Final

from ascendlint.checks.state.observer import Fault, Observer
from ascendlint.events import program as p
from ascendlint.machine.interpreter import Interpreter
from ascendlint.machine.spans import Span
from ascendlint.machine.survey import Survey
from ascendlint.messages import msg

RULE: Final = "race/matmul"
_WAITS: Final = ("WaitIterateAll", "WaitIterateBatch")
_WHOLE_RESULT: Final = ("IterateAll", "IterateBatch", "IterateNBatch")


def _is_asynchronous(call: p.Operation) -> bool:
    return "object" in call.params and call.params["template"][:1] == (0,)


def _signals(call: p.Operation) -> Any:
    """The argument that asks for a signal: a term, or None if it is not known."""
    if call.name == "IterateAll":
        return call.params["args"].get("3", 0)
    return (*call.params["template"], 0)[1]


def _is_wait(statement: p.Statement) -> bool:
    return isinstance(statement, p.Marker) and statement.params.get("call") in _WAITS


class _Client:
    """The Matmul objects of one core."""

    def __init__(self) -> None:
        self.set: set[tuple[int, str]] = set()  # By object, the calls that it has had.
        self.signals: Counter[int] = Counter()
        self.unfinished: list[tuple[Span, p.Operation]] = []


class MatmulProtocol(Observer):
    def __init__(self) -> None:
        super().__init__()
        self._clients: dict[Interpreter, _Client] = defaultdict(_Client)

    @staticmethod
    def subjects(about: Survey) -> Sequence[p.Statement]:
        """Asynchronous calls and waits, and the calls of an object that lacks an operand."""
        markers = [s for s in about.of_kind(p.Marker) if s.name == "Matmul"]
        given = {(s.params["object"], s.params["call"]) for s in markers}
        calls = [s for s in about.of_kind(p.Operation) if "object" in s.params] if markers else []
        return [
            *filter(_is_wait, markers),
            *(
                s
                for s in calls
                if _is_asynchronous(s)
                or not all((s.params["object"], f"SetTensor{x}") in given for x in "AB")
            ),
        ]

    def involved(self, about: Survey, fault: Fault) -> Sequence[p.Statement]:
        return [*self.subjects(about), fault.statement]

    def follow(self, core: Interpreter, statement: p.Statement) -> None:
        client = self._clients[core]
        if isinstance(statement, (p.CrossFlag, p.SyncAll)):
            client.unfinished.clear()  # The kernel may wait for the cube core in its own way.
        elif isinstance(statement, p.Marker) and statement.name == "Matmul":
            client.set.add((statement.params["object"], statement.params["call"]))
            if _is_wait(statement) and core.program.core == "aiv":
                self._wait(client, statement)
        elif isinstance(statement, p.Operation) and "object" in statement.params:
            self._call(core, client, statement)
        elif isinstance(statement, p.Operation) and client.unfinished:
            self._read(core, client, statement)

    def _wait(self, client: _Client, wait: p.Marker) -> None:
        client.unfinished.clear()
        if client.signals[wait.params["object"]] > 0:
            client.signals[wait.params["object"]] -= 1
            return
        message = msg(
            "{0} waits for ever: no call before it asked for a signal", wait.params["call"]
        )
        help = "make the call asynchronous, and set its `waitIterateAll` or `waitIterateBatch`"
        self.report(RULE, wait, message, help)

    def _call(self, core: Interpreter, client: _Client, call: p.Operation) -> None:
        number = call.params["object"]
        for operand in "AB" if call.name.startswith("Iterate") else "":
            if (number, f"SetTensor{operand}") not in client.set and not call.writes:
                message = msg(
                    "{0} runs before SetTensor{1} has given it its operand", call.name, operand
                )
                self.report(RULE, call, message, "")
        if (
            core.program.core != "aiv"
            or call.name not in _WHOLE_RESULT
            or not _is_asynchronous(call)
        ):
            client.unfinished.clear()  # The cube core serves its requests in order.
        elif call.writes:
            if (span := core.span(call.writes[0])) is not None:
                client.unfinished.append((span, call))
        elif (signals := _signals(call)) is None:
            self.lost.add(core)
        else:
            client.signals[number] += bool(core.values[signals])

    def _read(self, core: Interpreter, client: _Client, reader: p.Operation) -> None:
        """How much of C a call writes is up to its tiling, so only C's first byte is followed."""
        for region in reader.reads:
            if not region.exact or (span := core.span(region)) is None:
                continue
            for result, call in client.unfinished:
                where = (span.memory, span.buffer, span.slot, span.start)
                if where == (result.memory, result.buffer, result.slot, result.start):
                    template = "{0} reads `{1}` before {2} has written it"
                    message = msg(template, reader.name, region.name, call.name)
                    other = (call, "this call returns before the cube core has finished")
                    help = msg("call Wait{0} first", call.name.replace("NBatch", "Batch"))
                    self.report(RULE, reader, message, help, other=other)
