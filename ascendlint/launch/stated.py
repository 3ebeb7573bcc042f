"""Calls as users state them, with `--shape` and `--attr` or in a tiling file, and back again."""

from __future__ import annotations

import json
import math
import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ascendlint.errors import InputError, cause_of
from ascendlint.launches import (
    BITS,
    Attribute,
    AttributePort,
    Call,
    Operand,
    Platform,
    Port,
    Presence,
    Signature,
    Tensor,
)
from ascendlint.messages import msg
from ascendlint.project.dtypes import dtype_named
from ascendlint.project.enumerations import DATA_TYPES, FORMATS
from ascendlint.project.tiling_file import load_cases, suggestion, table, whole

if TYPE_CHECKING:
    from ascendlint.settings import Settings

_TENSOR_PARTS = ("shape", "dtype", "format", "origin_shape", "value", "data")
_MOST_DIMENSIONS = 25
_MOST_CORES = 1024
_LARGEST = (1 << 63) - 1
_SHAPE_FLAG = re.compile(r"(\w+)=(?:([A-Za-z]\w*)(?::|$))?(.*)", re.DOTALL)
_EXAMPLES = {"int": "3", "float": "0.5", "bool": "true or false", "string": "text"}


def stated_calls(settings: Settings, signature: Signature) -> list[Call]:
    """The call of the flags, then those of the tiling file. Raises `InputError`."""
    calls = []
    try:
        if settings.shapes or settings.attrs:
            case = _flags_as_case(settings.shapes, settings.attrs, signature)
            calls.append(call_from(case, signature))
    except ValueError as error:
        raise InputError(msg("--shape and --attr: {0}", cause_of(error))) from None
    for each in load_cases(settings.tiling) if settings.tiling else ():
        try:
            if each.call is not None:
                folder = os.path.dirname(os.path.abspath(settings.tiling or ""))
                calls.append(call_from(each.call, signature, folder)._replace(name=each.name))
        except ValueError as error:
            raise InputError(
                msg("{0}: {1}: {2}", settings.tiling, each.name, cause_of(error))
            ) from None
    return calls


def _flags_as_case(
    shapes: Sequence[str], attrs: Sequence[str], signature: Signature
) -> dict[str, Any]:
    case: dict[str, dict[str, Any]] = {"inputs": {}, "outputs": {}, "attrs": {}}
    ports = {x.name: x for x in (*signature.outputs, *signature.inputs)}
    for flag in shapes:
        match = _SHAPE_FLAG.fullmatch(flag.replace(" ", ""))
        dims = [x for x in re.split(r"[,x]", match[3].strip("[]()")) if x] if match else []
        if match is None or not all(x.isascii() and x.isdigit() and len(x) < 20 for x in dims):
            raise ValueError(msg("`{0}` is not NAME=[TYPE:]DIMS, such as x=float16:30,8205", flag))
        name = match[1]
        if name not in ports:
            raise ValueError(_unknown(name, "tensor", list(ports), signature))
        side = case["inputs" if ports[name] in signature.inputs else "outputs"]
        tensor = {"shape": [*map(int, dims)]} | ({"dtype": match[2]} if match[2] else {})
        if ports[name].presence is Presence.DYNAMIC:  # Each flag adds a tensor to the list.
            side.setdefault(name, []).append(tensor)
        elif side.setdefault(name, tensor) != tensor:
            raise ValueError(msg("`{0}` is given two different shapes", name))
    kinds = {x.name: x.kind for x in signature.attrs}
    for flag in attrs:
        name, equals, text = (x.strip() for x in flag.partition("="))
        if not equals:
            raise ValueError(msg("`{0}` is not NAME=VALUE", flag))
        kind = kinds.get(name, "string")
        if kind.startswith("list_") and not text.startswith("["):
            text = f"[{text}]"
        try:
            case["attrs"][name] = text if kind == "string" else json.loads(text.lower())
        except (ValueError, RecursionError):
            case["attrs"][name] = _number_or_text(text)
    return case


def _number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _unknown(name: str, what: str, known: list[str], signature: Signature) -> str:
    hint = suggestion(name, known) or (msg("; it has {0}", ", ".join(known)) if known else "")
    return msg("`{0}` has no {1} `{2}`{3}", signature.name, msg(what), name, hint)


def _placed(given: Any, what: str, names: list[str], signature: Signature) -> dict[int, Any]:
    """A list in the definition's order, or an object by name."""
    if isinstance(given, list):
        if len(given) > len(names):
            raise ValueError(f"`{signature.name}` has {len(names)} {what}s, not {len(given)}")
        return dict(enumerate(given))
    if not isinstance(given, dict):
        raise ValueError(f"the {what}s must be a list, or an object by name")
    for name in given:
        if name not in names:
            raise ValueError(_unknown(name, what, names, signature))
    return {names.index(name): value for name, value in given.items()}


def call_from(case: dict[str, Any], signature: Signature, folder: str = "") -> Call:
    """The call that a case of a tiling file states. Raises `ValueError`."""
    inputs, outputs, attrs = (
        _placed(case.get(key, []), what, [x.name for x in ports], signature)
        for key, what, ports in (
            ("inputs", "input", signature.inputs),
            ("outputs", "output", signature.outputs),
            ("attrs", "attribute", signature.attrs),
        )
    )
    count = len(signature.inputs)
    given = {place: inputs.get(place) for place in range(count)}
    for place in range(max(outputs, default=-1) + 1):
        is_list = signature.outputs[place].presence is Presence.DYNAMIC
        given[count + place] = outputs.get(place, [{}] if is_list else {})
    ports = (*signature.inputs, *signature.outputs)
    operands = [_operand(x, ports[at], at >= count, folder) for at, x in given.items()]
    operands = _with_types(operands, signature)
    figures = table(case.get("platform", {}), "`platform`", Platform._fields)
    platform = Platform(**{x: whole(y, f"`{x}` of `platform`", 1) for x, y in figures.items()})
    if max(platform.cores or 0, platform.cube_cores or 0) > _MOST_CORES or (platform.ub or 0) >> 32:
        raise ValueError(f"`platform` has at most {_MOST_CORES} cores and 4 GiB of UB")
    values = tuple(_attribute(attrs.get(at), x, x.kind) for at, x in enumerate(signature.attrs))
    return Call(tuple(operands[:count]), tuple(operands[count:]), values, platform)


def _operand(given: Any, port: Port, is_output: bool, folder: str) -> Operand:
    if given is None:
        if port.presence is Presence.REQUIRED and not is_output:
            raise ValueError(msg("the input `{0}` is required, but has no shape", port.name))
        return None
    tensors = [
        _tensor(x, port.name, is_output, folder)
        for x in (given if isinstance(given, list) else [given])
    ]
    if port.presence is Presence.DYNAMIC:
        return tensors
    if len(tensors) != 1:
        raise ValueError(f"`{port.name}` is one tensor, not a list")
    return tensors[0]


def _dimensions(given: Any, what: str) -> tuple[int, ...] | None:
    if given is None:
        return None
    if not isinstance(given, list) or None in given or len(given) > _MOST_DIMENSIONS:
        raise ValueError(f"{what} must be a list of at most {_MOST_DIMENSIONS} whole numbers")
    dims = tuple(whole(x, f"each dimension in {what}", 0) or 0 for x in given)
    if math.prod(filter(None, dims)) > _LARGEST:
        raise ValueError(f"{what} has more than 2^63 elements")
    return dims


def _tensor(given: Any, name: str, is_output: bool, folder: str) -> Tensor:
    parts = table(given, f"the tensor `{name}`", _TENSOR_PARTS)
    shape = _dimensions(parts.get("shape"), f"the shape of `{name}`")
    if shape is None and not is_output:
        raise ValueError(f"the input `{name}` has no `shape`")
    written = str(parts.get("dtype", ""))
    dtype = written and (dtype_named(written) or "DT_" + written.upper().removeprefix("DT_"))
    if dtype and dtype not in DATA_TYPES:
        hint = suggestion(written, map(type_name, BITS))
        raise ValueError(msg("`{0}` is not a data type{1}", written, hint))
    written = str(parts.get("format", "ND")).upper().removeprefix("FORMAT_")
    layout = next((x for x in FORMATS if x.upper() in (written, "FRACTAL_" + written)), None)
    if layout is None:
        hint = suggestion(written, FORMATS)
        raise ValueError(msg("`{0}` is not a format{1}", parts["format"], hint))
    value = parts.get("value")
    if value is not None:
        value = tuple(value) if isinstance(value, list) else (value,)
        if not all(isinstance(x, int | float) for x in value):
            raise ValueError(f"the `value` of `{name}` must be a flat list of numbers")
    data = parts.get("data", "")
    if not isinstance(data, str):
        raise ValueError(f"the `data` of `{name}` must be the path of a file")
    origin = _dimensions(parts.get("origin_shape"), f"the `origin_shape` of `{name}`")
    return Tensor(shape, dtype, layout, origin, value, data and os.path.join(folder, data))


def _with_types(operands: list[Operand], signature: Signature) -> list[Operand]:
    """A type that is left out comes from the first row of the definition that has the others."""
    lists = [x if isinstance(x, list) else [x] if x else [] for x in operands]
    if all(x.dtype for tensors in lists for x in tensors):
        return operands
    stated = [(at, x.dtype) for at, tensors in enumerate(lists) for x in tensors if x.dtype]
    row = next((x for x in signature.rows if all(x[at][0] == y for at, y in stated)), None)
    if row is None:
        raise ValueError(
            msg("no row of types of `{0}` fits; give each tensor its type", signature.name)
        )
    typed = [[x._replace(dtype=x.dtype or row[at][0]) for x in xs] for at, xs in enumerate(lists)]
    return [y if isinstance(x, list) else x and y[0] for x, y in zip(operands, typed, strict=True)]


def _attribute(given: Any, port: AttributePort, kind: str) -> Attribute:
    if given is None and kind == port.kind:
        return None
    if kind.startswith("list_") and isinstance(given, list):
        return tuple(_attribute(x, port, kind.removeprefix("list_")) for x in given)
    if kind == "string" and isinstance(given, str):
        return given
    if kind == "float" and isinstance(given, int | float) and not 1e39 < abs(given) < math.inf:
        return float(given)
    if kind == "bool" and isinstance(given, int) and given in (0, 1):
        return bool(given)
    if kind == "int" and isinstance(given, int) and -_LARGEST - 1 <= given <= _LARGEST:
        return int(given)
    wanted = port.kind.replace("list_", "list of ")
    example = f", such as {_EXAMPLES[port.kind]}" if port.kind in _EXAMPLES else ""
    raise ValueError(
        f"the attribute `{port.name}` takes {wanted}{example}, not {json.dumps(given)}"
    )


def type_name(dtype: str) -> str:
    """`float16` for `DT_FLOAT16`."""
    return dtype.removeprefix("DT_").lower()


def _as_json(operand: Operand) -> Any:
    if not isinstance(operand, Tensor):
        return operand and [*map(_as_json, operand)]
    parts = operand._asdict() | {"dtype": type_name(operand.dtype)}
    kept = {key: x for key, x in parts.items() if x is not None and x not in ("", "ND")}
    return {key: _listed(x) for key, x in kept.items()}


def _listed(value: Any) -> Any:
    return [*map(_listed, value)] if isinstance(value, tuple) else value


def as_case(call: Call, signature: Signature) -> dict[str, Any]:
    """The case of a tiling file that makes this call again."""
    parts = {
        "name": call.name,
        "inputs": {
            x.name: _as_json(y) for x, y in zip(signature.inputs, call.inputs, strict=False)
        },
        "outputs": {
            x.name: _as_json(y) for x, y in zip(signature.outputs, call.outputs, strict=False)
        },
        "attrs": {
            x.name: _listed(y)
            for x, y in zip(signature.attrs, call.attrs, strict=False)
            if y is not None
        },
        "platform": {key: x for key, x in call.platform._asdict().items() if x is not None},
    }
    return {key: x for key, x in parts.items() if x}


def as_flags(call: Call, signature: Signature) -> list[str] | None:
    """`--shape` and `--attr` arguments that make this call again, or None if they cannot say it."""
    from ascendlint.launch.chips import chip_of
    from ascendlint.targets import CHIPS

    chip = next((chip_of(x) for x, names in CHIPS.items() if signature.chip in names), None)
    if call.platform != Platform() and (chip is None or chip.on(call.platform) != chip):
        return None
    flags = []
    taken = {x.name for x in signature.inputs}
    ports = [(x, y, False) for x, y in zip(signature.inputs, call.inputs, strict=False)]
    ports += [(x, y, True) for x, y in zip(signature.outputs, call.outputs, strict=False)]
    for port, operand, is_output in ports:
        if operand is None and is_output:
            return None
        for x in operand if isinstance(operand, list) else [operand] if operand else []:
            if x != Tensor(x.shape, x.dtype):
                return None
            if x.shape is not None and not (is_output and port.name in taken):
                dims = ",".join(map(str, x.shape))
                flags += ["--shape", f"{port.name}={type_name(x.dtype)}:{dims}"]
    for attribute, value in zip(signature.attrs, call.attrs, strict=False):
        if value is not None and value != attribute.default:
            text = value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
            flags += ["--attr", f"{attribute.name}={text}"]
    return flags
