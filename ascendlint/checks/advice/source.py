"""Advice on how device code is spelt, which leaves no trace in the event program."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from ascendlint.analysis.scopes import Survey
from ascendlint.checks.advice.advice import Advice
from ascendlint.events.program import Kernel, VectorFunction
from ascendlint.messages import msg
from ascendlint.positions import Position, Site

_NOT_CODE = re.compile(r"//[^\n]*|/\*.*?\*/|\"(?:\\.|[^\"\\\n])*\"|'(?:\\.|[^'\\\n])'", re.DOTALL)
_DEVICE = re.compile(r"\b(?:__aicore__|__global__|__simd_vf__|__simd_callee__)\b")
_VECTOR = re.compile(r"\b(?:__simd_vf__|__simd_callee__|__VEC_SCOPE__)\b")
_ENTRY = re.compile(r"\b__global__\b")
_BRACES = re.compile(r"[{};]")
_STD = re.compile(r"\bstd\s*::\s*(\w+)")
_COUNTER = re.compile(r"\bfor\s*\(\s*((?:unsigned\s+)?(?:u?int(?:8|16|32|64)_t|int|size_t))\s+\w+")
_TYPE_ARGUMENT = re.compile(r"\w\s*<\s*(half|float|bfloat16_t|u?int(?:8|16|32|64)_t)\s*[,>]")


def advise(kernel: Kernel, survey: Survey, overlay: Mapping[str, str]) -> Iterator[Advice]:
    for statement in survey.scopes:
        if isinstance(statement, VectorFunction) and statement.name == "__VEC_SCOPE__":
            yield Advice(
                "style/vec-scope",
                statement.site,
                "a vector function is written as a `__VEC_SCOPE__` block",
                "make it a `__simd_vf__` function and call that with `asc_vf_call`",
            )
    for path in sorted({kernel.position.path, *survey.paths}):
        code = _Code(path, overlay.get(path, ""))
        for found in code.inside(_DEVICE, _STD):
            yield Advice(
                "style/std-in-kernel",
                code.site(found),
                msg("device code uses `std::{0}`", found[1]),
                "use `AscendC::Std`, or the Ascend C function of the same purpose",
            )
        for found in code.inside(_VECTOR, _COUNTER):
            if found[1] != "uint16_t":
                template = "a counter of type {0} keeps this loop from being a hardware loop"
                help = "count with a uint16_t, from 0 in steps of 1"
                yield Advice("perf/vf-loop", code.site(found), msg(template, found[1]), help)
        if path == kernel.position.path and "DTYPE_" not in code.text:
            yield from _spelt_out_types(code)


def _spelt_out_types(code: _Code) -> Iterator[Advice]:
    named = list(code.inside(_ENTRY, _TYPE_ARGUMENT))
    if "TILING_KEY_IS" in code.text and len({found[1] for found in named}) > 1:
        yield Advice(
            "style/dtype-macro",
            code.site(named[0]),
            "the entry chooses among data types by tiling key",
            "instantiate the operator with the build's `DTYPE_` macro for its input",
        )


class _Code:
    """A file with its comments and literals blanked."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = _NOT_CODE.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), text)

    def site(self, found: re.Match[str]) -> Site:
        start = found.start()
        line = self.text.count("\n", 0, start) + 1
        return Site(Position(self.path, line, start - self.text.rfind("\n", 0, start)))

    def inside(self, keyword: re.Pattern[str], wanted: re.Pattern[str]) -> Iterator[re.Match[str]]:
        """Matches in the body that follows each occurrence of a keyword."""
        end = 0
        while start := keyword.search(self.text, end):
            end = self._end_of_body(start.end())
            yield from wanted.finditer(self.text, start.end(), end)

    def _end_of_body(self, start: int) -> int:
        depth = 0
        for mark in _BRACES.finditer(self.text, start):
            depth += (mark[0] == "{") - (mark[0] == "}")
            if depth <= 0:
                return mark.end()
        return len(self.text)
