"""Advice on queues and synchronisation."""

from __future__ import annotations

from collections.abc import Iterator

from ascendlint.analysis.scopes import Survey
from ascendlint.checks.advice.advice import Advice, is_hot
from ascendlint.events import program as p
from ascendlint.events.nodes import bounds
from ascendlint.events.rewrite import variable_set
from ascendlint.events.traverse import bodies, statements
from ascendlint.messages import msg

_SMALL_COPY = 2048


def advise(kernel: p.Kernel, survey: Survey) -> Iterator[Advice]:
    for statement, scope in survey.scopes.items():
        if isinstance(statement, p.SyncAll):
            yield from _sync_all(statement, any(map(is_hot, scope.loops)), kernel)
        elif isinstance(statement, p.Loop):
            yield from _flag_per_row(statement)
        elif isinstance(statement, p.Barrier) and _is_idle(statement, kernel):
            yield Advice(
                "style/vector-barrier",
                statement.site,
                msg("`PipeBarrier<PIPE_V>` does nothing on {0}", kernel.target.arch),
                "remove it; this chip keeps vector calls in order by itself",
            )
        for body in bodies(statement):
            yield from _repeated(body)
    for program in kernel.programs:
        yield from _repeated(program.body)
        yield from _queues(program, survey)


def _is_idle(barrier: p.Barrier, kernel: p.Kernel) -> bool:
    return barrier.pipe == "V" and not barrier.is_hidden and kernel.target.vector_in_order


def _sync_all(call: p.SyncAll, is_repeated: bool, kernel: p.Kernel) -> Iterator[Advice]:
    if is_repeated:
        yield Advice(
            "perf/sync-all-in-loop",
            call.site,
            "every core waits for the slowest in each iteration",
            "synchronise once outside the loop, or use flags between just the cores concerned",
        )
    if call.is_software and kernel.target.is_split:
        yield Advice(
            "perf/software-sync-all",
            call.site,
            "this form of SyncAll polls global memory",
            "call `SyncAll()` without arguments, which uses the hardware's flags",
        )


def _flag_per_row(loop: p.Loop) -> Iterator[Advice]:
    """Rows that go to different places in UB can all be loaded before one flag is set."""
    if not is_hot(loop):
        return
    for copy, flag in zip(loop.body, loop.body[1:], strict=False):
        if not isinstance(copy, p.Operation) or copy.params.get("route") != "GM>UB":
            continue
        row = copy.writes[0]
        is_row = bounds(row.extent)[0] <= _SMALL_COPY and loop.index in variable_set(
            row.place.offset
        )
        if is_row and isinstance(flag, p.SetFlag) and flag.source == "MTE2":
            message = msg("each row of `{0}` is waited for on its own", row.name)
            help = "load the whole batch, then set and wait once"
            yield Advice("perf/flag-per-row", flag.site, message, help)


def _repeated(body: p.Body) -> Iterator[Advice]:
    """Synchronisation that orders only what is in order already, whatever the compiler adds."""
    drained: set[str] = set()  # Pipes that have had a barrier since their last work.
    ordered: set[tuple[str, str]] = set()  # Pairs with a set and its wait since the source's.
    for index, statement in enumerate(body):
        following = body[index + 1] if index + 1 < len(body) else None
        if isinstance(statement, p.Barrier):
            if not statement.is_hidden and {statement.pipe, "ALL"} & drained:
                yield _redundant(statement, f"`PipeBarrier<PIPE_{statement.pipe}>`")
            drained.add(statement.pipe)
        elif isinstance(statement, p.SetFlag) and _is_its_wait(statement, following):
            pair = (statement.source, statement.destination)
            if pair in ordered or "ALL" in drained:
                yield _redundant(statement, msg("the flag {0}_{1}", *pair))
            ordered = {x for x in ordered if x[0] != pair[1]} | {pair}
            drained.discard(pair[1])
        elif (
            isinstance(statement, p.WaitFlag) and index and _is_its_wait(body[index - 1], statement)
        ):
            pass
        elif isinstance(statement, p.Operation):
            drained -= {statement.pipe, "ALL"}
            ordered = {pair for pair in ordered if pair[0] != statement.pipe}
        elif not isinstance(statement, p.Marker):
            drained, ordered = set(), set()


def _is_its_wait(flag: object, wait: object) -> bool:
    if not isinstance(flag, p.SetFlag) or not isinstance(wait, p.WaitFlag):
        return False
    return (flag.source, flag.destination, flag.id) == (wait.source, wait.destination, wait.id)


def _redundant(statement: p.Barrier | p.SetFlag, what: str) -> Advice:
    return Advice(
        "perf/redundant-sync",
        statement.site,
        msg("{0} has nothing to order: no work was issued since the last synchronisation", what),
        "remove it",
    )


def _queues(program: p.Program, survey: Survey) -> Iterator[Advice]:
    calls = [x for x in statements(program.body) if isinstance(x, p.QueueOp)]
    cycled = {
        x.queue
        for x in calls
        if x.action == "enque" and any(is_hot(loop, 4) for loop in survey.scopes[x].loops)
    }
    for call in calls:
        if call.action != "init":
            continue
        name = program.queues[call.queue].name
        yield Advice(
            "style/prefer-tbuf",
            call.site,
            msg("`{0}` is a queue, whose synchronisation is implicit", name),
            "use a TBuf with explicit flags",
        )
        if call.slots == 1 and call.queue in cycled:
            yield Advice(
                "perf/single-buffer",
                call.site,
                msg("`{0}` has one buffer, so its copies and its computing cannot overlap", name),
                "give `InitBuffer` two buffers, of half the size if memory is short",
            )
