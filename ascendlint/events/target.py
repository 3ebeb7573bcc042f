"""What the checks know of a chip. The values come from `models/`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field
from typing import Any, NamedTuple

from ascendlint.records import record

# Pipes are "S", "V", "M", "MTE1", "MTE2", "MTE3" and "FIX"; a barrier may also name "ALL".
# Memories are "GM", "UB", "L1", "L0A", "L0B", "L0C", "BT" and "FB".
# Cores are "aiv", "aic", and "mix" on chips that have one kind of core.


class Memory(NamedTuple):
    name: str
    size: int  # Physical bytes.
    usable: int  # What is left after the reserves.
    alignment: int


class Core(NamedTuple):
    name: str
    pipes: tuple[str, ...]
    events: frozenset[tuple[str, str]]  # (source, destination)
    dropped_events: frozenset[tuple[str, str]] = frozenset()  # These compile to nothing here.
    mutex_queues: bool = False  # Queues synchronise with mutexes, not flags.


@record
class Target:
    arch: str
    products: tuple[str, ...]
    memories: Mapping[str, Memory]
    cores: Mapping[str, Core]
    flag_ids: int = 8
    most_cores: int = 64  # An upper bound on the blocks of one launch.
    # Whether dependent vector calls are ordered with no barrier, by the hardware itself.
    vector_in_order: bool = False
    facts: Mapping[str, Any] = field(default_factory=dict)  # The rest of the target's file.

    @property
    def is_split(self) -> bool:
        return "aic" in self.cores
