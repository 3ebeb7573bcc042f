"""Vector cores that wait for one another through counters in GM.

`WaitPreBlock` waits for one `NotifyNextBlock` of the core before, and `IBWait(gm, ub, block, id)`
for one `IBSet` with the same block and id. Only two cores are run, so only their waits are judged.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Final

from ascendlint.checks.state.observer import Fault, Observer
from ascendlint.events import program as p
from ascendlint.machine.interpreter import Interpreter
from ascendlint.machine.survey import Survey
from ascendlint.messages import msg

_TURN: Final = -1  # Stands for the id of `WaitPreBlock` and `NotifyNextBlock`, which take none.


class Handshakes(Observer):
    needs_two_cores = True

    def __init__(self) -> None:
        super().__init__()
        self._cores: dict[int, Interpreter] = {}
        # By the core that signals and the id, in order.
        self._signals: dict[tuple[int, int], list[p.Marker]] = defaultdict(list)
        self._waits: dict[tuple[int, int], list[p.Marker]] = defaultdict(list)
        self._is_lost = False

    @staticmethod
    def subjects(about: Survey) -> Sequence[p.Statement]:
        return [s for s in about.of_kind(p.Marker) if s.name in ("IBSet", "IBWait")]

    def involved(self, about: Survey, fault: Fault) -> Sequence[p.Statement]:
        return self.subjects(about)

    def see(self, core: Interpreter, statement: p.Statement) -> None:
        block = core.block or 0
        self._cores[block] = core
        # In a mixed kernel, the second vector core of each block is not run.
        self._is_lost |= isinstance(statement, p.NotModelled) or len(core.kernel.programs) > 1
        if not isinstance(statement, p.Marker) or statement.name not in ("IBSet", "IBWait"):
            return
        is_wait, given = statement.name == "IBWait", statement.params
        key = (block - is_wait, _TURN)
        if "block" in given:
            self._is_lost |= not core.survey.is_known(given["block"], given["id"])
            key = (int(core.values[given["block"]]), int(core.values[given["id"]]))
        (self._waits if is_wait else self._signals)[key].append(statement)

    def faults(self) -> Iterator[Fault]:
        if self._is_lost or any(core.ended != "finished" for core in self._cores.values()):
            return
        for (block, id), waits in self._waits.items():
            if block in self._cores and len(waits) > (given := len(self._signals[block, id])):
                calls = ("WaitPreBlock", "NotifyNextBlock") if id == _TURN else ("IBWait", "IBSet")
                template = "{0} waits for ever: core {1} makes no matching call of {2}"
                message = msg(template, calls[0], block, calls[1])
                yield Fault("core/deadlock", waits[given], message, "", is_warning=True)
        notices, taken = self._signals[0, _TURN], len(self._waits[0, _TURN])
        if 1 in self._cores and len(notices) > taken:
            message = "no WaitPreBlock of the next core takes this NotifyNextBlock"
            yield Fault("core/left-set", notices[taken], message, "", is_warning=True)
