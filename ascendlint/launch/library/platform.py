"""The platform calls, which answer from the `Chip` that the run was given."""

from __future__ import annotations

from functools import partial

from ascendlint.launch.chips import Chip
from ascendlint.launch.library import strings
from ascendlint.launch.library.table import NATIVES, native
from ascendlint.messages import msg
from ascendlint.specialise import types
from ascendlint.specialise.concrete import Concrete
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.values import Object, Unknown, Value

_MEMORIES = ("L0A", "L0B", "L0C", "L1", "L2", "UB", "HBM", "FB", "BT")  # As `CoreMemType` has them.
_FIGURES = {
    "GetCoreNum": "cores",
    "GetCoreNumAiv": "cores",
    "GetCoreNumAic": "cube_cores",
    "GetCoreNumVector": "separate_vector_cores",
    "GetVecRegLen": "register",
    "GetLibApiWorkSpaceSize": "workspace",
    "GetSocVersion": "soc_version",
    "GetCurNpuArch": "arch",
}
_SETTINGS = {
    ("version", "Short_SoC_version"): "short_name",
    ("version", "NpuArch"): "arch",
    ("SoCInfo", "ai_core_cnt"): "cube_cores",
    ("SoCInfo", "cube_core_cnt"): "cube_cores",
    ("SoCInfo", "vector_core_cnt"): "cores",
}
# Speeds by which hosts weigh one tiling against another. Any will do, but then the tiling is ours.
_GUESSES = {"cube_freq": "1650", "ddr_rate": "31", "l2_rate": "100"}


def _figure(name: str, m: Concrete, this: Object | None = None) -> int:
    return int(getattr(m.given[Chip], name))


for _method, _name in _FIGURES.items():
    NATIVES["platform_ascendc::PlatformAscendC::" + _method] = partial(_figure, _name)


@native("__chip_figure")
def _named_figure(m: Concrete, name: Value) -> int | Value:
    if hasattr(Chip, wanted := strings.known(m, name)):
        return _figure(wanted, m)
    return Unknown(msg("the chip's {0} is not known", wanted), types.UINT64)


@native("fe::PlatFormInfos::__memory")
def _memory(m: Concrete, this: Object, number: int, is_whole: int) -> int:
    chip: Chip = m.given[Chip]
    name = _MEMORIES[number] if 0 <= number < len(_MEMORIES) else str(number)
    if name in ("UB", "L1"):
        return (chip.ub if name == "UB" else chip.l1) + (chip.reserved if is_whole else 0)
    if name == "L2":
        return chip.l2
    if name not in m.target.memories:
        raise NotUnderstood(f"the size of the chip's {name} is not known")
    return m.target.memories[name].size


@native("fe::PlatFormInfos::__setting")
def _setting(m: Concrete, this: Object, label: Value, key: Value) -> str:
    chip: Chip = m.given[Chip]
    wanted = (strings.known(m, label), strings.known(m, key))
    if wanted in _SETTINGS:
        return str(getattr(chip, _SETTINGS[wanted]))
    if wanted[1] in _GUESSES:
        m.trace.read_invented = True
        return _GUESSES[wanted[1]]
    return chip.settings.get(wanted[1], strings.UNKNOWN)


@native("RuntimeKb::QueryBank")
def _query_bank(m: Concrete, *arguments: object) -> int:
    """The bank of tuned tilings is empty, as it is until a user has run the tuner."""
    return 1
