"""The chips and data types for which an operator is defined, as limits on its tiling function."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import product
from math import prod

from ascendlint.events import terms as t
from ascendlint.events.nodes import Term, Var
from ascendlint.project.dtypes import dtype_named
from ascendlint.project.operators import Operator, listed_dtypes
from ascendlint.resources import MODELS
from ascendlint.targets import CHIPS, has_registers, same_generation

Tensor = tuple[bool, int]  # Whether it is an output, and its place.
Values = dict[Var, int]

_MOST_ROWS = 256
# What `GetSocVersion` gives on the older chips, as `host.h` numbers it. Others may give anything.
_VERSIONS = {
    "ascend910": (0,),
    "ascend910b": (1,),
    "ascend910_93": (1, 4),
    "ascend310p": (2,),
    "ascend310b": (3,),
}


@cache
def dtype_numbers() -> dict[str, int]:
    text = (MODELS / "prelude" / "language.h").read_text(encoding="utf-8")
    return {name: int(number) for name, number in re.findall(r"#define (DT_\w+) (\d+)", text)}


class Signatures:
    """It limits only the variables for tensors whose types the host has asked for."""

    def __init__(self, operator: Operator, arch: str, tensors: Mapping[Tensor, Var]) -> None:
        other = {chip for x in CHIPS if not same_generation(x, arch) for chip in CHIPS[x]}
        other.update(_VERSIONS if has_registers(arch) else ())
        chips = [chip for chip in operator.chips if chip not in other] if operator.is_plain else []
        self._rows = {chip: list(_rows(operator, chip, tensors)) for chip in chips}
        self._macros = {
            f"{prefix}DTYPE_{name.upper()}": tensors[is_output, place]
            for prefix in ("", "ORIG_")
            for is_output in (False, True)
            for place, name in enumerate(operator.tensors(is_output))
            if (is_output, place) in tensors and operator.is_plain
        }

    def condition(self, version: Term) -> Term:
        """That the chip and the types are one of the listed combinations."""
        by_chip = (
            t.both(_is_chip(chip, version), t.any_of(map(has_values, rows)))
            for chip, rows in self._rows.items()
        )
        return t.any_of(by_chip) if self._rows else 1

    def cases(self, read: frozenset[Var]) -> list[Values]:
        """The distinct combinations of those types that are among these variables."""
        rows = (row for rows in self._rows.values() for row in rows)
        found = dict.fromkeys(tuple(x for x in row.items() if x[0] in read) for row in rows)
        return list(map(dict, found)) or [{}]

    def values_in(self, defines: Mapping[str, str]) -> Values:
        """The types for which a kernel is compiled with these definitions."""
        numbers = dtype_numbers()
        given = ((v, dtype_named(defines.get(macro, ""))) for macro, v in self._macros.items())
        return {v: numbers[name] for v, name in given if name in numbers}


def has_values(values: Values) -> Term:
    return t.all_of(t.eq(v, x) for v, x in values.items())


def _is_chip(chip: str, version: Term) -> Term:
    if isinstance(version, int):
        return 1
    if chip in _VERSIONS:
        return t.any_of(t.eq(version, x) for x in _VERSIONS[chip])
    return t.gt(version, 4) if chip.startswith("kirin") else 1


def _rows(operator: Operator, chip: str, tensors: Mapping[Tensor, Var]) -> Iterator[Values]:
    numbers = dtype_numbers()
    parallel: dict[Var, list[int]] = {}
    free: dict[Var, list[int]] = {}
    for tensor, (names, is_parallel) in listed_dtypes(operator, chip).items():
        if tensor in tensors and all(name in numbers for name in names):
            (parallel if is_parallel else free)[tensors[tensor]] = [numbers[x] for x in names]
    height = max(map(len, parallel.values()), default=1)
    if height * prod(map(len, free.values())) > _MOST_ROWS:
        free = {}
    for index, choices in product(range(height), product(*free.values())):
        row = {v: listed[index % len(listed)] for v, listed in parallel.items()}
        yield row | dict(zip(free, choices, strict=True))
