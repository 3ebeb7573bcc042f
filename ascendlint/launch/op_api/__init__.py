"""An operator's hand-written `op_api` layer, as a judge of which calls reach the tiling function.

The layer refuses some arguments, sends others to the AICPU, and casts or transposes tensors. It is
run by our own evaluator. Its arguments are searched, so an objection is a doubt and no proof.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from math import isclose
from typing import Any, NamedTuple

from ascendlint.errors import InputError
from ascendlint.events.target import Target
from ascendlint.launch import shapes
from ascendlint.launch.chips import chip_of
from ascendlint.launch.linking import Resolve
from ascendlint.launch.op_api.asking import Answer, Difference, Entry, Near, parts_of
from ascendlint.launch.op_api.certainty import rules_out
from ascendlint.launch.op_api.running import Run, Runner
from ascendlint.launch.op_api.sources import LayerSources
from ascendlint.launches import Acceptance, Call, Launch, Signature, Tensor
from ascendlint.messages import msg
from ascendlint.positions import Position
from ascendlint.project.operators import Operator
from ascendlint.project.tree import Files

__all__ = ["Layer", "Objection"]

_STEPS = 400_000  # For all runs. After that, no more calls are ruled out.
_OTHER = {
    "dtype": "it gives `{0}` another data type",
    "format": "it gives `{0}` another format",
    "rank": "it gives `{0}` another shape",
    "shape": "it gives `{0}` another shape",
}


class Objection(NamedTuple):
    note: str
    nearest: list[Call]  # The calls that the layer does make in its place, the nearest first.
    limits: list[tuple[int, int]]  # Sizes of the call, each with what it is compared with.


class Layer:
    def __init__(
        self,
        files: Files,
        operator: Operator,
        target: Target,
        resolve: Resolve,
        signature: Signature,
        host: Callable[[Call], Launch],
    ) -> None:
        self._sources = LayerSources(files, operator, target.arch, resolve)
        self._signature, self._host = signature, host
        chip = chip_of(target.arch)
        assert chip is not None  # Or there would be no host.
        self._runner = Runner(self._sources, target, chip, signature)
        self._verdicts: dict[str, Objection | bool] = {}

    @cached_property
    def _levels(self) -> list[list[Entry]]:
        try:
            levels = self._sources.levels()
        except InputError:
            return []
        return [[Entry(self._runner, x, self._differences) for x in level] for level in levels]

    def makes(self, call: Call) -> bool:
        """Whether some entry function is seen to make it. `call` is as the host completed it."""
        return self._verdict(call) is True

    def objection(self, call: Call) -> Objection | None:
        verdict = self._verdict(call)
        return verdict if isinstance(verdict, Objection) else None

    def _verdict(self, call: Call) -> Objection | bool:
        """False if it is not known. Where the outer functions leave it open, the inner may not."""
        if any(isinstance(x, list) for x in (*call.inputs, *call.outputs)):
            return False
        if (key := repr(call[:4])) not in self._verdicts:
            verdict: Objection | bool = False
            for level in self._levels:
                inner = self._ask(level, call)
                verdict = inner if not verdict or _has_nearest(inner) else verdict
                if verdict is True or _has_nearest(verdict):
                    break
            self._verdicts[key] = verdict
        return self._verdicts[key]

    def _ask(self, level: list[Entry], call: Call) -> Objection | bool:
        answers: dict[Entry, Answer] = {}
        for entry in level:
            if (answer := entry.ask(call, lambda: self._runner.steps < _STEPS)) is None:
                return False
            if answer.is_made:
                level.sort(key=lambda x: x is not entry)  # It is the likeliest for the next call.
                return True
            if not rules_out(entry, answer, call):
                return False
            answers[entry] = answer
        near = sorted((x for y in answers.values() for x in y.near), key=lambda x: len(x[0]))
        stopped = [x.best for x in answers.values() if x.best and _launches_nothing(x.best)]
        stopped.sort(key=lambda x: x.refused_at is not None)
        near = [x for x in near if x.is_comparable] or ([] if stopped else near)
        sizes = shapes.dimensions(call)
        tests = (x for run in stopped[:1] if not near for x in reversed(run.comparisons))
        limits = (x for a, b in tests for x in ((a, b), (b, a)) if x[0] in sizes and a != b)
        nearest = dict.fromkeys(self._as_seen(x.made.call, call) for x in near)
        note = self._other_call(near[0]) if near else self._no_call(stopped[0], level[0])
        return Objection(note, [*nearest], [*dict.fromkeys(limits)])

    def _other_call(self, near: Near) -> str:
        place, aspect = near.differences[0]
        signature = self._signature
        names = [x.name for x in (*signature.inputs, *signature.outputs)]
        name = [*names, *(x.name for x in signature.attrs)][place]
        what = msg(_OTHER.get(aspect, "it gives `{0}` another value"), name)
        return self._note(what, near.made.position)

    def _no_call(self, run: Run, entry: Entry) -> str:
        if run.diverted_at and not run.refused_at:
            return self._note(msg("it launches something else"), run.diverted_at)
        return self._note(msg("it turns the arguments away"), run.refused_at or entry.position)

    def _note(self, why: str, at: Position) -> str:
        place = f"{self._sources.files.show(at.path)}:{at.line}"
        return msg("the `op_api` layer was not seen to make this call: {0} ({1})", why, place)

    def _as_seen(self, made: Call, call: Call) -> Call:
        """With the call's formats if the host does the same for both, and its constants' values."""
        wanted = parts_of(call)

        def valued(tensor: Tensor, at: int) -> Tensor:
            is_alike = tensor.value is None and wanted[at] and wanted[at].shape == tensor.shape
            return tensor._replace(value=wanted[at].value) if is_alike else tensor

        made = shapes.each_tensor(made, valued)
        theirs = _with_formats(call, made)
        if theirs != call:
            launch = self._host(theirs)
            if launch.status is Acceptance.OK and _sent(launch) != _sent(self._host(call)):
                return made
        return _with_formats(made, call)

    def _differences(self, made: Call, call: Call) -> list[Difference]:
        pairs = zip(parts_of(self._as_seen(made, call)), parts_of(call), strict=True)
        return [Difference(at, x) for at, pair in enumerate(pairs) for x in _aspects(*pair)]


def _launches_nothing(run: Run) -> bool:
    return run.refused_at is not None or not run.made


def _has_nearest(verdict: Objection | bool) -> bool:
    return isinstance(verdict, Objection) and bool(verdict.nearest)


def _sent(launch: Launch) -> tuple[object, ...]:
    return launch.way, launch.blocks, launch.data


def _with_formats(call: Call, model: Call) -> Call:
    parts = parts_of(model)
    return shapes.each_tensor(call, lambda x, at: x._replace(format=(parts[at] or x).format))


def _aspects(made: Any, wanted: Any) -> Iterator[str]:
    if isinstance(made, Tensor) and isinstance(wanted, Tensor):
        for aspect in ("dtype", "format", "shape", "value"):
            pair = getattr(made, aspect), getattr(wanted, aspect)
            if None not in pair and pair[0] != pair[1]:
                yield "rank" if aspect == "shape" and len(pair[0]) != len(pair[1]) else aspect
    elif isinstance(made, Tensor) or isinstance(wanted, Tensor):
        yield "presence"
    elif isinstance(made, float) and isinstance(wanted, int | float):
        if not isclose(made, wanted, rel_tol=2**-23):  # It has been through a `float`.
            yield "value"
    elif made != wanted:
        yield "value"
