"""Runs a `main`, or a function over tensors, and collects the launches that it makes."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import Final

from ascendlint.events.target import Target
from ascendlint.frontend import syntax as s
from ascendlint.launch.chips import Chip
from ascendlint.launch.direct.commands import command_lines
from ascendlint.launch.direct.effects import THROW
from ascendlint.launch.direct.evaluator import ENDINGS, ProgramEvaluator
from ascendlint.launch.direct.recording import DirectLaunch, record
from ascendlint.launch.direct.sources import ProgramSources, takes_tensors
from ascendlint.launch.library.table import THROWN
from ascendlint.launch.recorded import add_trace
from ascendlint.launch.registration import STOPS, why_stopped
from ascendlint.launch.tapes import locate_tests
from ascendlint.launches import Acceptance, Call, Origin, Platform
from ascendlint.specialise import calls, initialisers, overloads, types
from ascendlint.specialise.concrete import Concrete, Fault
from ascendlint.specialise.scopes import Declared, Scope
from ascendlint.specialise.values import NULL, VOID, Braced, Int, Text, Value

_STEPS: Final = 40_000
_MOST_LAUNCHES: Final = 16
_MOST_REPEATS: Final = 4  # A benchmark makes one launch many times over.
_MOST_COMMANDS: Final = 2
_MISREAD: Final = (AssertionError, AttributeError, IndexError, KeyError, TypeError, ValueError)

Recorder = Callable[[Concrete, s.Launch, Scope, Call], DirectLaunch]


class _Finished(Exception):
    """The rest of the run would add no launch."""


def _adds_nothing(later: DirectLaunch, earlier: DirectLaunch) -> bool:
    """A repeated launch may know fewer fields, since the kernel could have written to them."""
    same = ("reason", "entry_position", "instantiation", "blocks", "extents", "local_memory")
    return later.fields.items() <= earlier.fields.items() and all(
        getattr(later, name) == getattr(earlier, name) for name in same
    )


class Runner:
    def __init__(
        self, sources: ProgramSources, target: Target, chip: Chip, record: Recorder = record
    ) -> None:
        self.sources = sources
        self.chip = chip
        self._record = record
        self.m = ProgramEvaluator(sources, target)
        self.m.handlers = {**self.m.handlers, s.Launch: self._launch}
        self._call = Call(())
        self._found: list[DirectLaunch] = []
        self._repeats = 0

    def _launch(self, _: object, node: s.Launch, scope: Scope) -> Value:
        m = self.m
        launch = self._record(m, node, scope, self._call)
        if any(_adds_nothing(launch, earlier) for earlier in self._found):
            self._repeats += 1
        else:
            self._repeats = 0
            self._found.append(launch)
        is_enough = self._repeats >= _MOST_REPEATS or len(self._found) >= _MOST_LAUNCHES
        if is_enough or not m.may_launch_again():
            raise _Finished
        return VOID

    def run(
        self, root: Declared, call: Call, arguments: Callable[[], list[Value]]
    ) -> list[DirectLaunch]:
        """The launches of the kernel file's entries, and then one for each that was missed."""
        m = self.m
        chip = m.given[Chip] = self.chip.on(call.platform)
        call = call._replace(platform=Platform(chip.cores, chip.ub, call.platform.cube_cores))
        self._call, self._found, self._repeats, m.missed = call, [], 0, []
        locate_tests(call, m.here)
        failed = DirectLaunch(call, Acceptance.REFUSED, position=root.node.position)
        with m.run(_STEPS) as trace:
            try:
                calls.invoke(m, overloads.as_root(m, root), None, arguments())
            except _Finished:
                pass
            except STOPS as error:
                failed.reason, position = why_stopped(m, error)
                failed.position = position or failed.position
                if not isinstance(error, Fault) and failed.reason not in ENDINGS:
                    failed.status = Acceptance.UNKNOWN
                elif failed.reason == THROW:
                    failed.reason = THROWN
            except _MISREAD as error:
                if os.environ.get("ASCENDLINT_DEBUG"):
                    raise
                failed.status = Acceptance.UNKNOWN
                failed.reason = f"the host uses C++ in a way that is not modelled ({error!r})"
        found = [x for x in self._found if x.entry_position.path in self.sources.kernel_files]
        found += [
            replace(failed, status=Acceptance.UNKNOWN, reason=reason, position=position)
            for reason, position in dict.fromkeys(m.missed)
        ]
        if failed.status is Acceptance.UNKNOWN or not found:
            failed.reason = (
                failed.reason or "the host returns without launching this file's kernels"
            )
            found.append(failed)
        if not takes_tensors(
            root.node
        ):  # A `main` may only lack an argument or a variable of its environment.
            trace.faults.clear()
        for launch in found:
            add_trace(launch, trace)
        return found

    def program_launches(self, main: Declared) -> list[DirectLaunch]:
        """With no arguments, and if that launches nothing, with those that its README gives."""
        path = main.node.position.path
        found = self._with_command(main, ("./" + os.path.splitext(os.path.basename(path))[0],))
        if found[0].status is Acceptance.OK or not main.node.signature.get().parameters:
            return found
        commands = dict.fromkeys(
            islice(command_lines(self.sources.files, path), 4 * _MOST_COMMANDS)
        )
        runs = [self._with_command(main, words) for words in islice(commands, _MOST_COMMANDS)]
        launching: list[DirectLaunch] = []
        for launch in (x for run in runs if run[0].status is Acceptance.OK for x in run):
            if not any(_adds_nothing(launch, earlier) for earlier in launching):
                launching.append(launch)
        if not runs and found[0].status is Acceptance.REFUSED:
            found[0].reason = (
                "`main` launches nothing when it has no arguments, "
                "and no README or script beside it gives a command line"
            )
        return launching or next(iter(runs), found)

    def _with_command(self, main: Declared, words: tuple[str, ...]) -> list[DirectLaunch]:
        def arguments() -> list[Value]:
            kinds = overloads.as_root(self.m, main).parameters
            if len(kinds) < 2 or not isinstance(pointers := kinds[1].bare, types.PointerType):
                return []
            texts = types.array_of(pointers.target, len(words) + 1)
            argv = initialisers.copied(self.m, texts, Braced([*map(Text, words)]), "argv")
            return [Int(len(words), types.INT32), argv, NULL][: len(kinds)]

        self.m.passes_checks = True
        return self.run(main, Call((), name=" ".join(words), origin=Origin.EXAMPLE), arguments)
