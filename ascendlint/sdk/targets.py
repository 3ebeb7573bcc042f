"""The chips, one for each file in `models/targets`."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import Any

from ascendlint.errors import InputError
from ascendlint.events.target import Core, Memory, Target
from ascendlint.messages import msg
from ascendlint.targets import FACTS, LINEAGE, arch_by_prefix

ARCHES = tuple(sorted(FACTS))
PIPES = ("S", "V", "M", "MTE1", "MTE2", "MTE3", "FIX")
# The release of the SDK that the models follow.
_RELEASE = {"ASC_DEVKIT_MAJOR": "9", "ASC_DEVKIT_MINOR": "1", "ASC_DEVKIT_VERSION_NUM": "90100000"}
_HARDWARE = {"BT": "BIAS", "FB": "FIXBUF"}  # Where the SDK's `Hardware` has another name.
_CORE_NUMBERS = {"mix": 0, "aic": 1, "aiv": 2}
# The products that a suffix may follow, unlike a nickname such as `a2`.
_FULL_NAMES = {
    arch: tuple(x for x in FACTS[arch]["products"] if x.startswith("ascend")) for arch in ARCHES
}


def canonical_arch(text: str) -> str:
    """The architecture that a number or a product name stands for: `Ascend910B3` is 2201."""
    name = text.strip().lower().removeprefix("dav-").removeprefix("dav_")
    if name in ARCHES:
        return name
    for arch in ARCHES:
        if name in FACTS[arch]["products"]:
            return arch
    if found := arch_by_prefix(f"ascend{name.removeprefix('ascend')}", _FULL_NAMES):
        return found
    known = ", ".join(f"{arch} ({FACTS[arch]['products'][0]})" for arch in ARCHES)
    raise InputError(msg("unknown architecture `{0}`; the known ones are {1}", text, known))


def _events(spellings: Iterable[str]) -> frozenset[tuple[str, str]]:
    pairs = set()
    for spelling in spellings:
        source, destination = spelling.replace("<", "").split(">")
        pairs.add((source, destination))
        if "<>" in spelling:
            pairs.add((destination, source))
    return frozenset(pairs)


def _core(name: str, facts: dict[str, Any]) -> Core:
    pipes = tuple(facts["pipes"])
    dropped = _events(facts.get("dropped_events", ()))
    if facts.get("drops_other_events"):
        dropped = frozenset(
            (a, b) for a in PIPES for b in PIPES if a not in pipes or b not in pipes
        )
    return Core(name, pipes, _events(facts["events"]), dropped, facts.get("mutex_queues", False))


@cache
def load_target(arch: str) -> Target:
    if arch not in ARCHES:
        return load_target(canonical_arch(arch))
    facts = FACTS[arch]
    return Target(
        arch=arch,
        products=tuple(facts["products"]),
        memories={
            name: Memory(name, row["size"], row.get("usable", row["size"]), row["alignment"])
            for name, row in facts["memories"].items()
        },
        cores={name: _core(name, row) for name, row in facts["cores"].items()},
        flag_ids=facts["flags"]["ids"],
        most_cores=facts["most_cores"],
        vector_in_order=facts["vector_in_order"],
        facts=facts,
    )


def predefined(arch: str, core: str) -> dict[str, str]:
    """The macros that the compiler defines for this core, and those that the prelude reads."""
    target = load_target(arch)
    facts = target.facts
    own = facts["cores"].get(core, {}).get("macros", ())
    positions = {name: _HARDWARE.get(at, at) for name, at in facts["positions"].items()}
    return {
        **dict.fromkeys(("__CCE__", "__CCE_IS_AICORE__", "__NPU_DEVICE__", *own), "1"),
        **_RELEASE,
        "__NPU_ARCH__": target.arch,
        **facts["macros"],
        **{f"__ASCENDLINT_{name}": str(value) for name, value in facts["constants"].items()},
        **{f"__ASCENDLINT_{name}_LIES_IN": at for name, at in positions.items()},
        "__ASCENDLINT_WORKSPACE": str(facts["copy"]["system_workspace"]),
        "__ASCENDLINT_BASE_ARCH": LINEAGE[target.arch][-1],
        "__ASCENDLINT_CORE": str(_CORE_NUMBERS[core]),
    }
