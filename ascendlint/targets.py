"""The facts of each chip, from its file in `models/targets`, and how projects name it."""

from __future__ import annotations

from typing import Any, NamedTuple

from ascendlint.resources import MODELS, parse_toml


class Names(NamedTuple):
    """The `names` table; `models/targets/2201.toml` explains it."""

    rank: int
    generation: int
    build: list[str]
    core: str
    path: str
    folders: list[str]


_FILES = (parse_toml(x.read_text(encoding="utf-8")) for x in (MODELS / "targets").glob("*.toml"))
# By architecture, such as "2201", in the order of their ranks.
FACTS: dict[str, dict[str, Any]] = {
    facts["arch"]: facts for facts in sorted(_FILES, key=lambda facts: facts["names"]["rank"])
}
NAMES = {arch: Names(**facts["names"]) for arch, facts in FACTS.items()}
CHIPS = {arch: tuple(names.build) for arch, names in NAMES.items()}  # What a build calls each.
DEFAULT_ARCH = next(iter(FACTS))
NEWEST_FIRST = sorted(NAMES, key=lambda arch: -NAMES[arch].generation)


def same_generation(arch: str, other: str) -> bool:
    return NAMES[arch].generation == NAMES[other].generation


def has_registers(arch: str) -> bool:
    """Whether kernels for it can hold vector functions."""
    return NAMES[arch].generation > 1
