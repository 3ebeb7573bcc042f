"""The values that a launch gives to a kernel's input variables."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from ascendlint.events.nodes import Kind, Var
from ascendlint.events.program import TABLE_ROW, Kernel, TilingField
from ascendlint.events.terms import wrapped
from ascendlint.launches import Launch

_INDEX = re.compile(r"\[(-?\d+|_)\]")


class LaunchInputs:
    """Call it with a variable. It gives None for one whose value no finding may rest on.

    A tiling field is read from the tiling's bytes, where the kernel's struct places it, as on the
    device. One whose struct was not found goes by its name. With `takes_invented`, the fields that
    the host model made up have their values too.
    """

    def __init__(self, kernel: Kernel, launch: Launch, takes_invented: bool = False) -> None:
        self._launch = launch
        self._layout: dict[str, TilingField] = {}
        for program in kernel.programs:
            self._layout |= program.tiling_layout
        self._names = {offset: name for name, offset in launch.offsets.items()}
        self._invented = frozenset() if takes_invented else launch.invented
        operands = (*launch.call.inputs, *launch.call.outputs)
        self._absent = {
            f"{buffer.name}_is_null"
            for buffer in kernel.programs[0].buffers
            if 0 <= buffer.parameter < len(operands) and operands[buffer.parameter] is None
        }
        self._values: dict[Var, Any] = {}

    def __call__(self, variable: Var) -> Any:
        if variable not in self._values:
            self._values[variable] = self._find(variable)
        return self._values[variable]

    def get(self, key: Var | str) -> Any:
        """As the `inputs` of an `Interpreter`."""
        return self(key) if isinstance(key, Var) else None

    def by_host_name(self) -> dict[str, Var]:
        """The variables that have been asked for, by what the host calls them."""
        return {self._host_name(variable): variable for variable in self._values}

    def misplaced(self) -> Iterator[tuple[str, TilingField, Any]]:
        """The fields that were asked for, and that do not hold what the host set by that name.

        Each comes with what it holds instead, or None if it lies past the tiling data.
        """
        launch = self._launch
        for variable in self._values:
            name, field = self._locate(variable.name)
            if field is None or not launch.data or variable.kind is not Kind.INPUT:
                continue
            value, meant = self._read(field), launch.fields.get(name)
            if value is None:
                if "[" not in name:
                    yield name, field, None
            elif name in launch.offsets and launch.invented.isdisjoint(
                (name, self._host_name(variable))
            ):
                is_in_place = launch.offsets[name] == field.offset
                if value != meant and not (is_in_place and _is_reinterpreted(value, meant, field)):
                    yield name, field, value

    def _read(self, field: TilingField) -> Any:
        data = self._launch.data
        if not 0 <= field.offset <= len(data) - struct.calcsize(field.code):
            return None
        word = struct.unpack_from("<" + field.code, data, field.offset)[0]
        if not field.bits:
            return word
        return wrapped(word >> field.shift, field.bits, signed=field.code.islower())

    def _host_name(self, variable: Var) -> str:
        """What the host calls the field that the variable reads."""
        if variable.kind is Kind.CORE_COUNT:
            return "blocks"
        name, field = self._locate(variable.name)
        return self._names.get(field.offset, name) if field else name

    def _find(self, variable: Var) -> Any:
        launch = self._launch
        if self._host_name(variable) in self._invented:
            return None
        if variable.kind is Kind.CORE_COUNT:
            return launch.blocks
        if variable.is_null_test:
            is_absent = int(variable.name in self._absent)
            return launch.fields.get(variable.name) if launch.entry else is_absent
        name, field = self._locate(variable.name)
        if field is None or not launch.data or variable.kind is not Kind.INPUT:
            return launch.fields.get(name)
        return self._read(field)

    def _locate(self, name: str) -> tuple[str, TilingField | None]:
        """The name with one index for each array, and where that element lies."""
        name, pattern, indices = _indexed(name)
        field = self._layout.get(pattern)
        if field is None or len(indices) != len(field.arrays):
            return name, None
        if not indices:
            return name, field
        moved = sum(index * pitch for index, (_, pitch) in zip(indices, field.arrays, strict=True))
        return name, field._replace(offset=field.offset + moved)


@lru_cache(maxsize=4096)
def _indexed(name: str) -> tuple[str, str, tuple[int, ...]]:
    """A variable's name with one index for each array, the same with none, and the indices."""
    indices: list[int] = []
    texts = _INDEX.findall(name)
    for place, text in enumerate(texts):
        if text == "_":  # The index that it shares is split from the innermost array outward.
            shared = next(at for at in range(place, -1, -1) if texts[at] != "_")
            indices[shared : shared + 1] = divmod(indices[shared], TABLE_ROW)
        else:
            indices.append(int(text))
    pattern = _INDEX.sub("[]", name)
    name = pattern.replace("[]", "[{}]").format(*indices) if "[]" not in name else name
    return name, pattern, tuple(indices)


def _is_reinterpreted(value: Any, meant: Any, field: TilingField) -> bool:
    """Whether only the sign differs, or a float's bits are passed as they are."""
    if isinstance(value, float) or isinstance(meant, float):
        return True
    span = 1 << 8 * struct.calcsize(field.code)
    return bool(-span // 2 <= meant < span and (value - meant) % span == 0)
