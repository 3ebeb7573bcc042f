"""Who hears a cross-core flag, and who must set it first."""

from __future__ import annotations

from typing import Any, Final, NamedTuple

from ascendlint.events import program as p
from ascendlint.machine.order import Channel
from ascendlint.machine.survey import survey_of
from ascendlint.messages import msg

IDS: Final = 16
BACKLOG: Final = 15


class CoreId(NamedTuple):
    kind: str
    block: int
    sub_core: int = 0

    def __str__(self) -> str:
        names = {"aic": "the cube core of block {0}", "aiv": "vector core {1} of block {0}"}
        return msg(names.get(self.kind, "core {0}"), self.block, self.sub_core)


def vector_cores(kernel: p.Kernel) -> int:
    """How many vector cores a block has."""
    if kernel.task_type.endswith("1_2") or (not kernel.task_type and len(kernel.programs) > 1):
        return 2
    surveys = (survey_of(kernel, program) for program in kernel.programs)
    return 2 if any(about.has_sub_core for about in surveys) else 1


def cores_of(kernel: p.Kernel, blocks: tuple[int, ...]) -> list[tuple[CoreId, p.Program]]:
    return [
        (CoreId(program.core, block, sub_core), program)
        for block in blocks
        for program in kernel.programs
        for sub_core in range(vector_cores(kernel) if program.core == "aiv" else 1)
    ]


def has_pipe(kernel: p.Kernel, core: str, pipe: str) -> bool:
    return core in kernel.target.cores and pipe in kernel.target.cores[core].pipes


def _counter(cores: list[CoreId], me: int, mode: int, id: int) -> tuple[Any, ...]:
    """What a wait of core `me` decrements: (core, whether it is in mode 4's space, id)."""
    return (me, mode == 4, id % (2 * IDS if mode == 4 and cores[me].kind == "aic" else IDS))


def _channel(cores: list[CoreId], me: int, mode: int, id: int) -> Channel:
    mine = cores[me]
    alike = [i for i, core in enumerate(cores) if core.kind == mine.kind]
    siblings = [i for i in alike if cores[i].block == mine.block]
    partners = [i for i, c in enumerate(cores) if c.block == mine.block and c.kind != mine.kind]
    if mode == 4:
        senders = [me]
        if mine.kind == "aic":
            hearers = [i for i in partners if cores[i].sub_core == id // IDS % 2]
        else:
            hearers, id = partners, id % IDS + IDS * mine.sub_core
    else:
        senders = alike if mode == 0 else siblings
        hearers = partners if mode == 2 else senders
    counters = tuple(_counter(cores, i, mode, id) for i in hearers)
    return Channel((mode, id % IDS), tuple(senders), counters)


def signals(
    cores: list[CoreId], me: int, s: p.CrossFlag | p.SyncAll, id: int = 0
) -> tuple[Channel | None, tuple[Any, ...] | None]:
    """The channel on which a call of core `me` sends, and the counter on which it then waits."""
    if isinstance(s, p.CrossFlag):
        if s.action == "set":
            return _channel(cores, me, s.mode, id), None
        return None, _counter(cores, me, s.mode, id)
    vector_only = s.vector_only or s.is_software
    if vector_only and cores[me].kind == "aic":
        return None, None  # A cube core passes straight through a barrier of the vector cores.
    members = [i for i, core in enumerate(cores) if not vector_only or core.kind == cores[me].kind]
    name = ("all", vector_only, s.is_software)
    return Channel(name, tuple(members), tuple((i, *name) for i in members)), (me, *name)
