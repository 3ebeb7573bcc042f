"""State that a kernel must set up at its start or put back before it ends."""

from __future__ import annotations

from collections.abc import Iterator

from ascendlint.checks.constraints.goals import Goal
from ascendlint.checks.constraints.scopes import Survey
from ascendlint.events import terms as t
from ascendlint.events.program import (
    Barrier,
    Marker,
    NotModelled,
    Operation,
    Program,
    Statement,
    SyncAll,
)
from ascendlint.events.target import Target
from ascendlint.events.traverse import statements
from ascendlint.findings import Related

Placed = tuple[Statement, Goal]


def mode_goals(program: Program, target: Target, survey: Survey) -> Iterator[Placed]:
    listed = list(statements(program.body))
    ends = [x for x in listed if isinstance(x, Marker) and x.name == "Exit"]
    if not ends or any(isinstance(x, NotModelled) and x.may_sync for x in listed):
        return
    for end in ends:
        yield from _atomic(end, listed)
        yield from _mask(end, listed)
        yield from _loop_mode(end, listed, "loopIn", "OUT_TO_UB")
        yield from _loop_mode(end, listed, "loopOut", "UB_TO_OUT")
        if end.params.get("static_tensors") and not end.params.get("has_pipe"):
            yield from _static_tensors(end, listed, program)


def _last(listed: list[Statement], name: str, **params: object) -> Marker | None:
    for found in reversed(listed):
        if isinstance(found, Marker) and found.name == name and _has(found, params):
            return found
    return None


def _has(marker: Marker, params: dict[str, object]) -> bool:
    return all(marker.params.get(key) == value for key, value in params.items())


def _atomic(end: Marker, listed: list[Statement]) -> Iterator[Placed]:
    if setter := _last(listed, "SetAtomic"):
        yield (
            end,
            Goal(
                "api/atomic-left-on",
                t.eq(end.params.get("atomic", 0), 0),
                "atomic mode is still on when the kernel ends",
                help="call `DisableDmaAtomic()` (`SetAtomicNone()`) after the last atomic copy",
                is_warning=True,
                site=setter.site,
            ),
        )


def _mask(end: Marker, listed: list[Statement]) -> Iterator[Placed]:
    if setter := _last(listed, "SetMaskCount"):
        yield (
            end,
            Goal(
                "api/mask-mode-left-on",
                t.eq(end.params.get("maskCount", 0), 0),
                "the mask is still in counter mode when the kernel ends",
                help="call `SetMaskNorm()` and `ResetMask()` after the last call that counts",
                is_warning=True,
                site=setter.site,
            ),
        )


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


def _static_tensors(end: Marker, listed: list[Statement], program: Program) -> Iterator[Placed]:
    work = [x for x in listed if isinstance(x, Operation) and x.pipe != "S"]
    if not work:
        return
    yield (
        work[0],
        Goal(
            "api/missing-init",
            int(bool(end.params.get("init_soc"))),
            "a kernel with static tensors and no TPipe must call `InitSocState()` first",
            help="call `AscendC::InitSocState()` at the start of the kernel",
            is_warning=True,
        ),
    )
    after = listed[listed.index(work[-1]) :]
    is_drained = any(
        isinstance(x, SyncAll) or (isinstance(x, Barrier) and x.pipe == "ALL") for x in after
    )
    yield (
        work[-1],
        Goal(
            "api/missing-final-barrier",
            int(is_drained),
            "a kernel with static tensors and no TPipe must end with `PipeBarrier<PIPE_ALL>()`",
            help="call `AscendC::PipeBarrier<PIPE_ALL>()` at the end of the kernel",
            is_warning=True,
        ),
    )
