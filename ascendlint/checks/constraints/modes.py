"""State that a kernel must set up at its start or put back before it ends."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final, NamedTuple

from ascendlint.analysis.goal import Goal
from ascendlint.events import terms as t
from ascendlint.events.program import (
    Barrier,
    Kernel,
    Marker,
    NotModelled,
    Operation,
    Program,
    Statement,
    SyncAll,
)
from ascendlint.events.traverse import statements
from ascendlint.triage import Related

Placed = tuple[Statement, Goal]


class _Mode(NamedTuple):
    setter: str
    key: str  # Its state, among the parameters of the kernel's end.
    rule: str
    message: str
    help: str


_MODES: Final = (
    _Mode(
        "SetAtomic",
        "atomic",
        "api/atomic-left-on",
        "atomic mode is still on when the kernel ends",
        "call `DisableDmaAtomic()` (`SetAtomicNone()`) after the last atomic copy",
    ),
    _Mode(
        "SetMaskCount",
        "maskCount",
        "api/mask-mode-left-on",
        "the mask is still in counter mode when the kernel ends",
        "call `SetMaskNorm()` and `ResetMask()` after the last call that counts",
    ),
)
_STATELESS: Final = ("scalar", "summary")  # Scalar and SIMT code has no mask or mode of its own.
_LONE_CORES: Final = {
    "AIV_ONLY": "cube",
    "MIX_AIV_1_0": "cube",
    "AIC_ONLY": "vector",
    "MIX_AIC_1_0": "vector",
}


def mode_goals(program: Program, kernel: Kernel) -> Iterator[Placed]:
    listed = list(statements(program.body))
    if kernel.task_type in _LONE_CORES:
        yield from _missing_core(listed, kernel.task_type)
    ends = [x for x in listed if isinstance(x, Marker) and x.name == "Exit"]
    if not ends or any(isinstance(x, NotModelled) and x.may_sync for x in listed):
        return
    for end in ends:
        for mode in _MODES:
            yield from _left_on(end, listed, mode)
        yield from _loop_mode(end, listed, "loopIn", "OUT_TO_UB")
        yield from _loop_mode(end, listed, "loopOut", "UB_TO_OUT")
        if end.params.get("static_tensors") and not end.params.get("has_pipe"):
            yield from _static_tensors(end, listed)


def _missing_core(listed: list[Statement], task_type: str) -> Iterator[Placed]:
    skipped = [x for x in listed if isinstance(x, Marker) and x.name == "OtherCore"]
    for call in skipped[:1]:
        core = _LONE_CORES[task_type]
        message = f"{call.params['call']} needs a {core} core, which {task_type} does not start"
        help_ = "choose a kernel type with that core, or remove the call"
        yield call, Goal("api/kernel-type", 0, message, (), help_, is_warning=True)


def _last(listed: list[Statement], name: str, **params: object) -> Marker | None:
    for found in reversed(listed):
        if isinstance(found, Marker) and found.name == name and _has(found, params):
            return found
    return None


def _has(marker: Marker, params: dict[str, object]) -> bool:
    return all(marker.params.get(key) == value for key, value in params.items())


def _left_on(end: Marker, listed: list[Statement], mode: _Mode) -> Iterator[Placed]:
    if setter := _last(listed, mode.setter):
        is_off = t.eq(end.params.get(mode.key, 0), 0)
        yield end, Goal(mode.rule, is_off, mode.message, (), mode.help, True, site=setter.site)


def _loop_mode(end: Marker, listed: list[Statement], key: str, direction: str) -> Iterator[Placed]:
    setter = _last(listed, "SetLoopModePara", direction=direction)
    if setter is None:
        return
    after = listed[listed.index(setter) :]
    copies = [x for x in after if isinstance(x, Operation) and x.family == "copy"]
    later = tuple(Related(x.site.position, "this copy follows") for x in copies[1:2])
    yield (
        end,
        Goal(
            "copy/loop-mode-left-on",
            t.eq(end.params.get(key, 0), 0),
            f"loop mode for {direction} is never reset, so it also repeats later copies",
            help=f"call `ResetLoopModePara(DataCopyMVType::{direction})` after the copy",
            is_warning=not later,
            related=later,
            site=setter.site,
        ),
    )


def _static_tensors(end: Marker, listed: list[Statement]) -> Iterator[Placed]:
    work = [x for x in listed if isinstance(x, Operation) and x.family not in _STATELESS]
    if not work:
        return
    needs = "a kernel with static tensors and no TPipe must"
    message = f"{needs} call `InitSocState()` first"
    help_ = "call `AscendC::InitSocState()` at the start of the kernel"
    is_set_up = int(bool(end.params.get("init_soc")))
    yield work[0], Goal("api/missing-init", is_set_up, message, (), help_, True, site=end.site)
    is_drained = any(
        isinstance(x, SyncAll) or (isinstance(x, Barrier) and x.pipe == "ALL")
        for x in listed[listed.index(work[-1]) :]
    )
    message = f"{needs} end with `PipeBarrier<PIPE_ALL>()`"
    help_ = "call `AscendC::PipeBarrier<PIPE_ALL>()` at the end of the kernel"
    last = (Related(work[-1].site.position, "nothing waits for this"),)
    goal = Goal("api/missing-final-barrier", int(is_drained), message, (), help_, True)
    yield work[-1], goal._replace(related=last, site=end.site)
