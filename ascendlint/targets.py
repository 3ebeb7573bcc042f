"""The facts of each chip, from its file in `models/targets`, and how projects name it.

A file with `like = "2201"` states only how its chip differs from 2201. It inherits the other
facts, and counts as 2201 wherever a table names chips. See "Add a chip" in docs/models.md.
"""

from __future__ import annotations

from collections.abc import Container, Mapping
from typing import Any, NamedTuple, TypeVar

from ascendlint.resources import MODELS, parse_toml

_T = TypeVar("_T")
_LAST_RANK = 100


class Names(NamedTuple):
    """The `names` table; `models/targets/2201.toml` explains it."""

    rank: int
    generation: int
    build: list[str]
    core: str
    path: str
    folders: list[str]
    manual: dict[str, str]


# Each file as written, by architecture.
STATED: dict[str, dict[str, Any]] = {
    path.stem: parse_toml(path.read_text(encoding="utf-8"))
    for path in sorted((MODELS / "targets").glob("*.toml"))
}


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of `base` with the changes. Tables merge key by key, and other values are replaced."""
    result = dict(base)
    for key, value in changes.items():
        result[key] = merged(base.get(key, {}), value) if isinstance(value, dict) else value
    return result


def _without(table: Mapping[str, Any], path: str) -> dict[str, Any]:
    """A copy of the table that lacks one entry, such as `memories.BT`."""
    key, _, rest = path.partition(".")
    result = dict(table)
    if rest:
        result[key] = _without(table[key], rest)
    else:
        del result[key]
    return result


def _lineage(arch: str) -> tuple[str, ...]:
    chain = [arch]
    while like := STATED[chain[-1]].get("like"):
        if like not in STATED or like in chain:
            reason = "which is like it in turn" if like in chain else "which has no file"
            raise ValueError(f"models/targets/{chain[-1]}.toml is like {like!r}, {reason}")
        chain.append(like)
    return tuple(chain)


def _facts(arch: str) -> dict[str, Any]:
    stated = STATED[arch]
    if "like" not in stated:
        return stated
    inherited = _facts(stated["like"])
    for path in stated.get("without", ()):
        inherited = _without(inherited, path)
    # Names are not inherited: those of the other chip must go on meaning that chip.
    names = {
        "rank": _LAST_RANK,
        "build": stated["products"],
        "core": arch,
        "path": rf"(?<!\d){arch}(?!\d)",
        "folders": [],
    }
    return merged(merged(inherited, {"names": names}), stated)


# Each chip, then the one that it is like, and so on. The last one is its *base*.
LINEAGE = {arch: _lineage(arch) for arch in STATED}
# By architecture, such as "2201", in the order of their ranks.
FACTS: dict[str, dict[str, Any]] = dict(
    sorted(((arch, _facts(arch)) for arch in STATED), key=lambda x: x[1]["names"]["rank"])
)
NAMES = {arch: Names(**facts["names"]) for arch, facts in FACTS.items()}
CHIPS = {arch: tuple(names.build) for arch, names in NAMES.items()}  # What a build calls each.
DEFAULT_ARCH = next(iter(FACTS))
NEWEST_FIRST = sorted(NAMES, key=lambda arch: -NAMES[arch].generation)


def applies_to(arch: str, listed: Container[str] | None) -> bool:
    """Whether a table's list of chips has this chip or one that it is like. No list means all."""
    return listed is None or arch in listed or any(x in listed for x in LINEAGE[arch][1:])


def entry_for(arch: str, by_chip: Mapping[str, _T]) -> _T | None:
    """The chip's entry in a table such as `{ 2201 = 32 }`, or that of the nearest like it."""
    return next((by_chip[x] for x in LINEAGE[arch] if x in by_chip), None)


def arch_by_prefix(name: str, prefixes: Mapping[str, tuple[str, ...]]) -> str | None:
    """The chip with the longest of these names that starts `name`, as in `ascend910b3`."""
    fitting = [(len(x), arch) for arch in prefixes for x in prefixes[arch] if name.startswith(x)]
    return max(fitting)[1] if fitting else None


def same_generation(arch: str, other: str) -> bool:
    return NAMES[arch].generation == NAMES[other].generation


def has_registers(arch: str) -> bool:
    """Whether kernels for it can hold vector functions."""
    return NAMES[arch].generation > 1
