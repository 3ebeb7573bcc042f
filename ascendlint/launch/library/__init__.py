"""The libraries that host code calls: `models/prelude/host/`, and its functions in Python."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping

from ascendlint.launch.library import (  # noqa: F401 - each adds to `NATIVES`.
    containers,
    context,
    helpers,
    matmul,
    platform,
    recording,
    strings,
    tiling_data,
)
from ascendlint.launch.library.table import NATIVES
from ascendlint.positions import Site
from ascendlint.project.enumerations import DATA_TYPES, FORMATS
from ascendlint.resources import MODELS
from ascendlint.specialise import types
from ascendlint.specialise.concrete import Concrete
from ascendlint.specialise.concrete.trace import BAD_ACCESS
from ascendlint.specialise.native import Machine, Native, NotUnderstood
from ascendlint.specialise.values import Stored, Value

__all__ = ["FRAMEWORK", "NATIVES", "STANDARD", "HostLibrary", "prelude_defines"]

_FOLDER = MODELS / "prelude" / "host"
# Each group needs those before it, and `std.h` and `tiling.h` of the kernels' prelude.
STANDARD = tuple(
    str(_FOLDER / x)
    for x in ("containers.h", "library.h", "platform.h", "graph.h", "sizes.h", "matmul.h")
)
FRAMEWORK = tuple(
    os.path.normpath(_FOLDER / x) for x in ("../template_keys.h", "framework.h", "opbase.h")
)


def prelude_defines() -> dict[str, str]:
    def listed(numbers: Mapping[str, int], prefix: str = "") -> str:
        return ", ".join(f"{prefix}{name} = {number}" for name, number in numbers.items())

    for_kernels = f"{listed(DATA_TYPES, 'C_')}, {listed(FORMATS, 'C_FORMAT_')}"
    return {
        "__ASCENDLINT_HOST": "1",
        "__ASCENDLINT_DATA_TYPES": listed(DATA_TYPES),
        "__ASCENDLINT_FORMATS": listed(FORMATS, "FORMAT_"),
        "__ASCENDLINT_KERNEL_DATA_TYPES": for_kernels,
    }


class HostLibrary:
    """The methods that no prelude can list, since their names are the user's or too many."""

    scalar_types: Mapping[str, types.Type] = {}

    def function(self, qualified: str) -> Native | None:
        return None

    def method(self, qualified_class: str, name: str) -> Native | None:
        run = tiling_data.accessor(qualified_class, name) or recording.method(qualified_class, name)
        return run and Native(run)

    def load(self, machine: Machine, site: Site, source: Stored) -> Value:
        assert isinstance(machine, Concrete)
        machine.fault(BAD_ACCESS, "the host reads through a null pointer")

    def store(self, machine: Machine, site: Site, target: Stored, value: Value) -> None:
        assert isinstance(machine, Concrete)
        machine.fault(BAD_ACCESS, "the host writes through a null pointer")

    def vector_scope(self, machine: Machine, site: Site, run: Callable[[], object]) -> None:
        raise NotUnderstood("host code has a vector scope")

    def start_threads(self, machine: Machine, site: Site, *kernel: object) -> None:
        """Host code has no threads."""

    def finish(self, machine: Machine, site: Site) -> None:
        """Nothing is left to do when host code returns."""
