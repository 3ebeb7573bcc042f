"""The figures that the platform calls return, from each target's `platform` table."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from ascendlint.launches import Platform
from ascendlint.targets import FACTS, LINEAGE


class Chip(NamedTuple):
    arch: str
    short_name: str
    soc_version: int
    core_counts: tuple[int, ...]  # The vector cores that it is sold with, the default first.
    cores: int
    ub: int
    l1: int
    l2: int
    workspace: int  # The system's share.
    settings: dict[str, str]  # Of the chip's platform file, by key.
    vectors_per_cube: int = 1
    stated_cube_cores: int | None = None
    reserved: int = 0  # What `ub` and `l1` lack of the whole memories.
    register: int = 0
    separate_vector_cores: int = 0

    @property
    def base_arch(self) -> str:
        """The chip that it is like, or itself. The host prelude chooses its formulas by this."""
        return LINEAGE[self.arch][-1]

    @property
    def cube_cores(self) -> int:
        return self.stated_cube_cores or max(self.cores // self.vectors_per_cube, 1)

    def on(self, platform: Platform) -> Chip:
        """With the figures that a call states."""
        ub = platform.ub or self.ub
        return self._replace(
            cores=platform.cores or self.cores,
            stated_cube_cores=platform.cube_cores,
            ub=ub,
            reserved=self.reserved if ub == self.ub else 0,
        )


@cache
def chip_of(arch: str) -> Chip | None:
    if not (figures := dict(FACTS[arch].get("platform", ()))):
        return None
    counts = tuple(figures.pop("core_counts"))
    return Chip(arch, core_counts=counts, cores=counts[0], **figures)
