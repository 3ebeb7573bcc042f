"""Runs the cores of a launch in turn, each in program order, until it must wait for another.

This is the order in which data flows in a kernel whose synchronisation is right. Whether it is
right is the business of `order`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from ascendlint.events import program as p
from ascendlint.machine import channels
from ascendlint.machine.channels import CoreId
from ascendlint.machine.interpreter import Interpreter
from ascendlint.machine.order import Channel

Counted = tuple[Any, ...]  # A counter of one core, which a wait decrements.


class Deadlock(Exception):
    """Every core that has not finished waits for another."""

    def __init__(self, statement: p.Statement | None) -> None:
        super().__init__("the cores wait for each other")
        self.statement = statement


class _Signals:
    def __init__(self, cores: list[CoreId]) -> None:
        self.cores = cores
        self.sent: Counter[tuple[Channel, int]] = Counter()
        self.counters: Counter[Counted] = Counter()

    def send(self, me: int, channel: Channel) -> None:
        self.sent[channel, me] += 1
        if all(self.sent[channel, sender] for sender in channel.senders):
            self.sent.subtract((channel, sender) for sender in channel.senders)
            self.counters.update(channel.counters)

    def awaited(self, me: int, s: p.Statement, interpreter: Interpreter) -> Counted | None:
        """Send what the statement sends, and return the counter that it then waits on."""
        if isinstance(s, p.CrossFlag):
            id = interpreter.values[s.id]
            if s.action == "wait":
                return channels.counter(self.cores, me, s.mode, id)
            self.send(me, channels.channel(self.cores, me, s.mode, id))
        elif isinstance(s, p.SyncAll) and channels.takes_part(self.cores[me], s):
            barrier = channels.barrier(self.cores, me, s)
            self.send(me, barrier)
            return (me, *barrier.name)
        return None


def run_together(
    interpreters: Mapping[CoreId, Interpreter],
) -> Iterator[tuple[CoreId, p.Statement]]:
    """Each event of each core, after it has taken effect. `Interpreter.ended` says how each ended.

    Raises `Deadlock` if a core is left waiting.
    """
    cores = list(interpreters)
    signals = _Signals(cores)
    runs = {me: interpreters[core].run() for me, core in enumerate(cores)}
    waiting: dict[int, Counted] = {}
    while runs:
        ready = [me for me in runs if me not in waiting or signals.counters[waiting[me]]]
        if not ready:
            raise Deadlock(interpreters[cores[min(runs)]].statement)
        for me in ready:
            core = cores[me]
            if me in waiting:
                signals.counters[waiting.pop(me)] -= 1
            for statement in runs[me]:
                yield core, statement
                if counter := signals.awaited(me, statement, interpreters[core]):
                    waiting[me] = counter
                    break
            else:
                del runs[me]
