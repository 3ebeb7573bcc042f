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


def run_together(
    interpreters: Mapping[CoreId, Interpreter],
) -> Iterator[tuple[CoreId, p.Statement]]:
    """Each event of each core, after it has taken effect. `Interpreter.ended` says how each ended.

    Raises `Deadlock` if a core is left waiting.
    """
    cores = list(interpreters)
    sent: Counter[tuple[Channel, int]] = Counter()  # By channel and sender, not yet delivered.
    counters: Counter[Counted] = Counter()
    runs = {me: interpreters[core].run() for me, core in enumerate(cores)}
    waiting: dict[int, Counted] = {}
    while runs:
        ready = [me for me in runs if me not in waiting or counters[waiting[me]]]
        if not ready:
            raise Deadlock(interpreters[cores[min(runs)]].statement)
        for me in ready:
            core = cores[me]
            if me in waiting:
                counters[waiting.pop(me)] -= 1
            for s in runs[me]:
                yield core, s
                if not isinstance(s, (p.CrossFlag, p.SyncAll)):
                    continue
                id = interpreters[core].values[s.id] if isinstance(s, p.CrossFlag) else 0
                channel, counter = channels.signals(cores, me, s, id)
                if channel:
                    sent[channel, me] += 1
                    if all(sent[channel, sender] for sender in channel.senders):
                        sent.subtract((channel, sender) for sender in channel.senders)
                        counters.update(channel.counters)
                if counter:
                    waiting[me] = counter
                    break
            else:
                del runs[me]
