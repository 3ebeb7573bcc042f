"""State that a kernel must set up at its start or put back before it ends."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from ascendlint.analysis.goal import Goal
from ascendlint.events import program as p
from ascendlint.events import terms as t
from ascendlint.events.program import Marker, Operation, Statement
from ascendlint.events.traverse import statements
from ascendlint.messages import msg
from ascendlint.triage import Related

Placed = tuple[Statement, Goal]
# By the call that sets a mode: its state among the parameters of the kernel's end, and the fault.
_MODES: Final = {
    ("SetAtomic", "atomic"): Goal(
        "api/atomic-left-on",
        0,
        "atomic mode is still on when the kernel ends",
        help="call `DisableDmaAtomic()` (`SetAtomicNone()`) after the last atomic copy",
    ),
    ("SetMaskCount", "maskCount"): Goal(
        "api/mask-mode-left-on",
        0,
        "the mask is still in counter mode when the kernel ends",
        help="call `SetMaskNorm()` and `ResetMask()` after the last call that counts",
    ),
}
_STATELESS: Final = ("scalar", "summary")  # Scalar and SIMT code has no mask or mode of its own.
_LONE_CORES: Final = {
    "AIV_ONLY": msg("a cube core"),
    "MIX_AIV_1_0": msg("a cube core"),
    "AIC_ONLY": msg("a vector core"),
    "MIX_AIC_1_0": msg("a vector core"),
}


def mode_goals(program: p.Program, kernel: p.Kernel) -> Iterator[Placed]:
    listed = list(statements(program.body))
    if core := _LONE_CORES.get(task := kernel.task_type):
        for call in _markers(listed, "OtherCore")[:1]:
            message = msg(
                "{0} needs {1}, which {2} does not start", call.params["call"], core, task
            )
            help_ = "choose a kernel type with that core, or remove the call"
            yield call, Goal("api/kernel-type", 0, message, (), help_, is_warning=True)
    ends = _markers(listed, "Exit")
    if not ends or any(isinstance(x, p.NotModelled) and x.may_sync for x in listed):
        return
    for end in ends:
        for (name, key), fault in _MODES.items():
            for setter in _markers(listed, name)[-1:]:
                is_off = t.eq(end.params.get(key, 0), 0)
                yield end, fault._replace(condition=is_off, is_warning=True, site=setter.site)
        yield from _loop_mode(end, listed, "loopIn", "OUT_TO_UB")
        yield from _loop_mode(end, listed, "loopOut", "UB_TO_OUT")
        if end.params.get("static_tensors") and not end.params.get("has_pipe"):
            yield from _static_tensors(end, listed)


def _markers(listed: list[Statement], name: str) -> list[Marker]:
    return [x for x in listed if isinstance(x, Marker) and x.name == name]


def _loop_mode(end: Marker, listed: list[Statement], key: str, direction: str) -> Iterator[Placed]:
    setters = _markers(listed, "SetLoopModePara")
    for setter in [x for x in setters if x.params.get("direction") == direction][-1:]:
        after = listed[listed.index(setter) :]
        copies = [x for x in after if isinstance(x, Operation) and x.family == "copy"]
        later = tuple(Related(x.site.position, "this copy follows") for x in copies[1:2])
        message = msg(
            "loop mode for {0} is never reset, so it also repeats later copies", direction
        )
        help_ = msg("call `ResetLoopModePara(DataCopyMVType::{0})` after the copy", direction)
        goal = Goal("copy/loop-mode-left-on", t.eq(end.params.get(key, 0), 0), message, (), help_)
        yield end, goal._replace(is_warning=not later, related=later, site=setter.site)


def _static_tensors(end: Marker, listed: list[Statement]) -> Iterator[Placed]:
    work = [x for x in listed if isinstance(x, Operation) and x.family not in _STATELESS]
    if not work:
        return
    message = "a kernel with static tensors and no TPipe must call `InitSocState()` first"
    help_ = "call `AscendC::InitSocState()` at the start of the kernel"
    is_set_up = int(bool(end.params.get("init_soc")))
    yield work[0], Goal("api/missing-init", is_set_up, message, (), help_, True, site=end.site)
    is_drained = any(
        isinstance(x, p.SyncAll) or (isinstance(x, p.Barrier) and x.pipe == "ALL")
        for x in listed[listed.index(work[-1]) :]
    )
    message = "a kernel with static tensors and no TPipe must end with `PipeBarrier<PIPE_ALL>()`"
    help_ = "call `AscendC::PipeBarrier<PIPE_ALL>()` at the end of the kernel"
    last = (Related(work[-1].site.position, "nothing waits for this"),)
    goal = Goal("api/missing-final-barrier", int(is_drained), message, (), help_, True)
    yield work[-1], goal._replace(related=last, site=end.site)
