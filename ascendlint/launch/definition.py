"""An operator's signature, from what the constructor of its `OpDef` recorded."""

from __future__ import annotations

import re
from itertools import islice, product
from typing import Any

from ascendlint.launch.library.recording import Record
from ascendlint.launches import Attribute, AttributePort, Port, Presence, Signature
from ascendlint.positions import Position
from ascendlint.project.enumerations import DATA_TYPES, FORMATS
from ascendlint.targets import CHIPS

_MOST_ROWS = 4096
_KINDS = ("Int", "Float", "Bool", "String", "ListInt", "ListFloat", "ListBool", "ListListInt")
_CONVERSIONS = {"int": int, "float": float, "bool": bool, "string": str}


def signature_of(
    name: str, record: Record, arch: str, constants: set[int], position: Position
) -> Signature:
    """`constants` are the places of the inputs that the registration marks as read by the host."""
    configs = record.children.get(("AICore", ""), Record()).named("chip")
    chips = CHIPS.get(arch, ("",))
    chip = next((x for x in chips if x in configs), chips[0])
    config = configs.get(chip, Record())
    inputs, outputs = (
        {
            key: common.calls | config.named(method).get(key, Record()).calls
            for key, common in record.named(method).items()
        }
        for method in ("Input", "Output")
    )
    return Signature(
        name,
        tuple(_port(*x, place in constants) for place, x in enumerate(inputs.items())),
        tuple(_port(*x, False) for x in outputs.items()),
        tuple(_attribute(key, x.calls) for key, x in record.named("Attr").items()),
        _rows(inputs, outputs),
        chip,
        position,
    )


def _port(name: str, calls: dict[str, list[Any]], is_constant: bool) -> Port:
    presence = Presence.__members__.get(calls.get("ParamType", [""])[0], Presence.REQUIRED)
    is_constant |= calls.get("ValueDepend", ["IGNORE"])[0] != "IGNORE"
    given = calls.get("InitValue", [None])[0]
    initial = (
        given[1] if isinstance(given, tuple) and len(given) == 2 else given
    )  # `{type, value}`.
    return Port(
        name,
        presence,
        is_constant,
        "InitValue" in calls,
        "OutputShapeDependOnCompute" in calls,
        initial if isinstance(initial, int | float) else None,
    )


def _attribute(name: str, calls: dict[str, list[Any]]) -> AttributePort:
    method = next((x for x in calls if x in _KINDS), "Int")
    kind = re.sub(r"(?<=.)(?=[A-Z])", "_", method).lower()
    given = calls.get(method, [])
    return AttributePort(name, kind, _default(kind, given[0]) if given else None)


def _default(kind: str, value: Any) -> Attribute:
    if kind.startswith("list_"):
        items = value if isinstance(value, tuple) else ()
        return tuple(_default(kind.removeprefix("list_"), item) for item in items)
    if isinstance(value, tuple):  # `Int({3})`.
        value = value[0] if value else _CONVERSIONS[kind]()
    if kind == "int" and isinstance(value, str):  # An enumerator.
        return DATA_TYPES.get(value, FORMATS.get(value.removeprefix("FORMAT_")))
    made: Attribute = _CONVERSIONS[kind](value) if isinstance(value, int | float | str) else None
    return made


def _rows(
    inputs: dict[str, dict[str, list[Any]]], outputs: dict[str, dict[str, list[Any]]]
) -> tuple[tuple[tuple[str, str], ...], ...]:
    """`DataType` and `Format` lists run in parallel; `DataTypeList` and `FormatList` multiply."""
    tensors = [*inputs.values(), *outputs.values()]
    columns: list[tuple[int, str]] = []  # For each type and format: whose list gives it, and which.
    for place, calls in enumerate(tensors):
        followed, *how = calls.get("Follow", [""])
        for method, kind in (("DataType", "DTYPE"), ("Format", "FORMAT")):
            is_own = followed not in inputs or how not in ([], ["ALL"], [kind])
            source = place if is_own else list(inputs).index(followed)
            columns.append((source, method + "List" * (method + "List" in tensors[source])))
    lists: dict[tuple[int, str], tuple[str, ...]] = {}
    for place, method in columns:
        listed = tensors[place].get(method, [("FORMAT_ND",) * method.startswith("Format")])[0]
        if not (isinstance(listed, tuple) and listed and all(isinstance(x, str) for x in listed)):
            return ()
        lists[place, method] = tuple(x.removeprefix("FORMAT_") for x in listed)
    free = [key for key in lists if key[1].endswith("List")]
    height = max((len(x) for key, x in lists.items() if key not in free), default=1)
    rows: dict[tuple[tuple[str, str], ...], None] = {}
    for index, *choices in islice(product(range(height), *(lists[x] for x in free)), _MOST_ROWS):
        chosen = dict(zip(free, choices, strict=True))
        row = [str(chosen.get(key) or lists[key][index % len(lists[key])]) for key in columns]  # type: ignore[operator]
        rows[tuple(zip(row[::2], row[1::2], strict=True))] = None
    return tuple(rows)
