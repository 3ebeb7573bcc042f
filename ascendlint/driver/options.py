"""One layer of choices: the command line, a configuration file, or one of its overrides."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

from ascendlint.errors import InputError
from ascendlint.messages import msg
from ascendlint.results import Gate
from ascendlint.rulebook import require_name
from ascendlint.settings import Settings

T = TypeVar("T")
_MACRO = re.compile(r"[A-Za-z_]\w*(\([\w\s,.]*\))?")


@dataclass(frozen=True)
class Options:
    """None means "not said here"."""

    arch: str | None = None
    auto_sync: bool | None = None
    includes: tuple[str, ...] = ()
    defines: tuple[tuple[str, str], ...] = ()
    tiling: str | None = None
    models: tuple[str, ...] = ()
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    strict: bool | None = None
    severity: tuple[tuple[str, str], ...] = ()
    baseline: str | None = None
    fail_on: str | None = None
    require_complete: bool | None = None
    require_proved: bool | None = None
    shapes: tuple[str, ...] = ()
    attrs: tuple[str, ...] = ()

    def checked(self, folder: str) -> Options:
        """These options with their names verified and their paths taken from `folder`."""

        def absolute(path: str) -> str:
            return os.path.normpath(os.path.join(folder, os.path.expanduser(path)))

        def existing(path: str, complaint: str) -> str:
            if not os.path.isfile(absolute(path)):
                raise InputError(msg(complaint, path))
            return absolute(path)

        for name in (*self.select, *self.ignore, *(name for name, _ in self.severity)):
            require_name(name)
        for name, _ in self.defines:
            if not _MACRO.fullmatch(name):
                raise InputError(msg("`{0}` cannot be defined: it is not a macro name", name))
        arch = self.arch
        if arch is not None:
            from ascendlint.sdk import canonical_arch

            arch = canonical_arch(arch)
        return replace(
            self,
            arch=arch,
            includes=tuple(map(absolute, self.includes)),
            tiling=None
            if self.tiling is None
            else existing(self.tiling, "the tiling file {0} does not exist"),
            models=tuple(
                existing(path, "the model file {0} does not exist") for path in self.models
            ),
            baseline=None if self.baseline is None else absolute(self.baseline),
        )

    def over(self, lower: Options) -> Options:
        """Both layers together; where they disagree, this one wins."""

        def either(mine: T | None, theirs: T | None) -> T | None:
            return theirs if mine is None else mine

        # A tiling file and `shapes` both state the call, so the layer that has either wins whole.
        call = self if self.tiling or self.shapes else lower
        return Options(
            either(self.arch, lower.arch),
            either(self.auto_sync, lower.auto_sync),
            self.includes + lower.includes,
            tuple(dict(lower.defines + self.defines).items()),
            call.tiling,
            lower.models + self.models,
            _unless(lower.select, self.ignore) + self.select,
            _unless(lower.ignore, self.select) + self.ignore,
            either(self.strict, lower.strict),
            lower.severity + self.severity,
            either(self.baseline, lower.baseline),
            either(self.fail_on, lower.fail_on),
            either(self.require_complete, lower.require_complete),
            either(self.require_proved, lower.require_proved),
            call.shapes,
            self.attrs or call.attrs,
        )

    def settings(self, *, deep: bool = False, overlay: Mapping[str, str] | None = None) -> Settings:
        return Settings(
            arch=self.arch,
            auto_sync=self.auto_sync,
            includes=self.includes,
            defines=self.defines,
            tiling=self.tiling,
            shapes=self.shapes,
            attrs=self.attrs,
            models=self.models,
            select=self.select,
            ignore=self.ignore,
            strict=bool(self.strict),
            deep=deep,
            overlay=dict(overlay or {}),
        )

    def gate(self) -> Gate:
        return Gate(
            self.fail_on == "warning", bool(self.require_complete), bool(self.require_proved)
        )

    def level(self, rule: str) -> str | None:
        """The severity that the user gave this rule, if any. An id outranks its family."""
        levels = dict(self.severity)
        return levels.get(rule) or levels.get(rule.partition("/")[0])


def split_define(text: str) -> tuple[str, str]:
    """`NAME=VALUE`, or `NAME` for `NAME=1`, as a compiler reads it."""
    name, equals, value = text.partition("=")
    return name, value if equals else "1"


def _unless(names: tuple[str, ...], reversed_by: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in names if name not in reversed_by)
