"""The template arguments that `ASCENDC_TPL_ARGS_DECL` and `ASCENDC_TPL_SEL` have the build use."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product
from typing import Any, NamedTuple

from ascendlint.frontend.conditions import BadCondition, Condition
from ascendlint.project.dtypes import DTYPES, dtype_named
from ascendlint.project.enumerations import DATA_TYPES

_PREFIX = "ASCENDC_TPL_"
_MOST_SELECTIONS = 2048
_MOST_VALUES = 1024
# The numbers behind the SDK's names, which a selection may use in their place.
_CONSTANTS = {
    "UI_RANGE": 0,
    "UI_LIST": 1,
    "UI_MIX": 2,
    **{f"{bits}_BW": bits for bits in (1, 2, 4, 8)},
}
_TASK_TYPES = {
    0: "AIV_ONLY",
    1: "AIC_ONLY",
    4: "MIX_AIV_1_0",
    5: "MIX_AIC_1_0",
    6: "MIX_AIC_1_1",
    7: "MIX_AIC_1_2",
    8: "AICORE",
    9: "VECTORCORE",
    10: "MIX_AICORE",
    11: "MIX_VECTOR_CORE",
}
_CONSTANTS |= {name: number for number, name in _TASK_TYPES.items()}
_NAME = re.compile(r"[A-Za-z_]+")
_TOKEN = re.compile(r"\w+|<<|>>|[<>=!]=|&&|\|\||\S")


def integer(text: str) -> int | None:
    """The value of a constant expression that has no names but the SDK's for selections."""
    tokens = [str(_CONSTANTS.get(t.removeprefix(_PREFIX), t)) for t in _TOKEN.findall(text)]
    condition = Condition(tokens, lambda name: False, lambda name: False)
    try:
        value = condition.value()
    except BadCondition:
        return None
    return None if condition.undefined else value


class Parameter(NamedTuple):
    name: str
    kind: str  # "UINT", "BOOL", "DTYPE", "DATATYPE", "FORMAT" or "KERNEL_TYPE".
    bits: int
    values: tuple[str, ...]
    tensor: tuple[bool, int] | None  # The output (True) or input whose type or format it is.


class Selection(NamedTuple):
    """One instantiation of the entry."""

    values: tuple[str, ...]  # A number or an SDK name for each parameter.
    group: int
    task_type: str = ""
    tiling_type: str = ""


class Selections(NamedTuple):
    parameters: tuple[Parameter, ...]
    chosen: tuple[Selection, ...]  # All of them, or if too many, those that show every value.
    total: int

    def key(self, selection: Selection, numbers: dict[str, int]) -> int | None:
        """The tiling key by which the host asks for a selection."""
        key = shift = 0
        for parameter, value in zip(self.parameters, selection.values, strict=True):
            number = numbers.get(value.removeprefix("C_"), integer(value))
            if parameter.kind == "UINT":
                number = parameter.values.index(value) if value in parameter.values else None
            if number is None:
                return None
            key |= number << shift
            shift += parameter.bits
        return key

    def numbers(self, selection: Selection) -> tuple[int | None, ...]:
        """Its values that are plain numbers, and None for each type or format."""
        pairs = zip(self.parameters, selection.values, strict=True)
        return tuple(integer(x) if p.kind in ("UINT", "BOOL") else None for p, x in pairs)


def argument(value: str, wants_type: bool) -> str:
    """A selected value as a template argument."""
    if wants_type and value.isdigit():  # The graph engine's number for the type.
        value = next((name for name, n in DATA_TYPES.items() if n == int(value)), value)
    dtype = dtype_named(value) if "DT_" in value else None
    if dtype and wants_type:
        return DTYPES[dtype]
    return value.removeprefix("C_") if value.startswith(("C_DT_", "C_FORMAT_")) else value


def _text(item: Any) -> str:
    if isinstance(item, str):
        return item.strip()
    return f"{item.name}({', '.join(map(_text, item.arguments))})"


def _calls(items: Iterable[Any]) -> Iterator[tuple[str, list[Any]]]:
    for item in items:
        if not isinstance(item, str) and item.name.startswith(_PREFIX):
            yield item.name.removeprefix(_PREFIX), [a for a in item.arguments if a != ""]


def _values(kind: str, items: Sequence[Any]) -> tuple[str, ...]:
    texts = [text for text in map(_text, items) if not text.startswith(_PREFIX + "INPUT")]
    texts = [text for text in texts if not text.startswith(_PREFIX + "OUTPUT")]
    numbers = [integer(text) for text in texts]
    values = [t if n is None else str(n) for t, n in zip(texts, numbers, strict=True)]
    if kind == "UINT" and numbers[:1] == [1]:
        values = values[1:]
    elif kind == "UINT" and len(numbers) > 1:
        end = 2 + 2 * (numbers[1] or 0)
        spans = zip(numbers[2:end:2], numbers[3:end:2], strict=False)
        ranges = (range(a, b + 1) for a, b in spans if a is not None and b is not None)
        listed = values[end:] if numbers[0] == 2 else []
        values = [str(n) for span in ranges for n in span[:_MOST_VALUES]] + listed
    return tuple(dict.fromkeys(values))


def _parameter(macro: str, items: list[Any]) -> Parameter:
    kind, rest, bits = macro.removesuffix("_DECL"), items[1:], 8
    if kind == "UINT" and rest:
        bits, rest = min(abs(integer(_text(rest[0])) or 0), 64), rest[1:]
    tensors = [(name == "OUTPUT", integer(_text(args[0]))) for name, args in _calls(rest) if args]
    tensor = next(((output, at) for output, at in tensors if at is not None), None)
    bits = 1 if kind == "BOOL" else bits
    return Parameter(_text(items[0]), kind, bits, _values(kind, rest), tensor)


def read_selections(captures: Iterable[Any]) -> Selections | None:
    """What a unit's captured macros select; None if it declares no template arguments."""
    calls = list(_calls(captures))
    declared = [items for name, items in calls if name == "ARGS_DECL"]
    if not declared:
        return None
    parameters = tuple(_parameter(name, items) for name, items in _calls(declared[-1]) if items)
    lists = [items for name, items in calls if name == "SEL"][-1:]
    groups = [items for listed in lists for _, items in _calls(listed)] or [[]]
    tables = [_group(parameters, items) for items in groups]
    total = sum(math.prod(map(len, columns)) for columns, _, _ in tables)
    chosen: dict[tuple[str, ...], Selection] = {}
    for number, (columns, task_type, tiling_type) in enumerate(tables):
        rows = [*_diagonal(columns), *islice(product(*columns), _MOST_SELECTIONS // len(tables))]
        for values in rows:
            shared = [v for p, v in zip(parameters, values, strict=True) if "KERNEL" in p.kind]
            task = _TASK_TYPES.get(integer(shared[0]) or 0, "") if shared else task_type
            chosen.setdefault(values, Selection(values, number, task, tiling_type))
    listed_all = total <= _MOST_SELECTIONS // len(tables)
    return Selections(parameters, tuple(chosen.values()), len(chosen) if listed_all else total)


def _group(
    parameters: tuple[Parameter, ...], items: list[Any]
) -> tuple[list[tuple[str, ...]], str, str]:
    columns = {parameter.name: parameter.values for parameter in parameters}
    task_type = tiling_type = ""
    for macro, arguments in _calls(items):
        first = _text(arguments[0]) if arguments else ""
        if macro == "KERNEL_TYPE_SEL":
            number = integer(first)
            task_type = "" if number is None else _TASK_TYPES.get(number, "")
        elif macro == "TILING_STRUCT_SEL":
            tiling_type = first
        elif first in columns:
            values = _values(macro.removesuffix("_SEL"), arguments[1:])
            if macro == "UINT_SEL":  # The build picks out the digits, so it skips a stray name.
                values = tuple(x for x in values if x in columns[first] or not _NAME.fullmatch(x))
            columns[first] = values or columns[first]
    # A type that follows a tensor lists no values: the row of data types supplies it.
    return [columns[parameter.name] or ("",) for parameter in parameters], task_type, tiling_type


def _diagonal(columns: list[tuple[str, ...]]) -> Iterator[tuple[str, ...]]:
    """The fewest combinations in which every value appears."""
    for index in range(max(map(len, columns), default=1)):
        yield tuple(column[index % len(column)] for column in columns)
