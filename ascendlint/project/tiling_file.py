"""The `--tiling` file: cases that the host really sends."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ascendlint.errors import InputError, cause_of
from ascendlint.frontend.decoding import read_file
from ascendlint.messages import msg
from ascendlint.project.dtypes import DTYPES, dtype_named

VERSION = 1
_CALL_PARTS = ("inputs", "outputs", "attrs", "platform")
_PARTS = ("name", "key", "cores", "dtypes", "defines", "template", "fields")
Bounds = tuple[int | None, int | None]


@dataclass(frozen=True)
class Case:
    """One case. Whatever it leaves out stays open."""

    name: str = ""
    key: int | None = None
    cores: int | None = None
    dtypes: Mapping[str, str] = field(default_factory=dict)  # "X": "DT_FLOAT16".
    defines: Mapping[str, str] = field(default_factory=dict)
    fields: Mapping[str, Bounds] = field(default_factory=dict)  # "shape[1]", "matmul.baseM".
    reals: tuple[str, ...] = ()  # Floating-point fields: their names are checked, nothing else.
    template: tuple[str, ...] | None = None  # The arguments of a templated entry, as C++.
    call: dict[str, Any] | None = None  # Its parts, if it is a call for the host to tile.
    folded: Mapping[str, int] = field(default_factory=dict)  # Fields that are built as constants.


def suggestion(word: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(word, sorted(known), 1)
    return msg("; did you mean `{0}`?", close[0]) if close else ""


def load_cases(path: str) -> tuple[Case, ...]:
    try:
        return _cases(json.loads(read_file(path).clean, object_pairs_hook=_without_repeats))
    except json.JSONDecodeError as error:
        raise InputError(
            msg("{0}:{1}: not valid JSON: {2}", path, error.lineno, error.msg)
        ) from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None
    except ValueError as error:
        raise InputError(msg("{0}: {1}", path, cause_of(error))) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        if found.setdefault(name, value) != value:
            raise ValueError(f"`{name}` is given two different values")
    return found


def table(value: Any, what: str, allowed: tuple[str, ...] = ()) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{what} must be an object")
    for name in value:
        if allowed and name not in allowed:
            hint = suggestion(name, allowed) or msg("; it takes {0}", ", ".join(allowed))
            raise ValueError(msg("{0} has no part `{1}`{2}", what, name, hint))
    return value


def _cases(data: Any) -> tuple[Case, ...]:
    top = table(data, "a tiling file", ("version", "cases"))
    if top.get("version", VERSION) != VERSION:
        raise ValueError(f"version {top['version']!r} is not supported; this is version {VERSION}")
    cases = top.get("cases", [{}])
    if not isinstance(cases, list) or not cases:
        raise ValueError("`cases` must be a list of at least one case")
    found: dict[str, Case] = {}
    for number, parts in enumerate(cases, 1):
        case = _case(parts, f"case {number}")
        while case.name in found:  # Variants are told apart by the name.
            case = replace(case, name=f"{case.name} ({number})")
        found[case.name] = case
    return tuple(found.values())


def whole(value: Any, what: str, least: int | None = None) -> int | None:
    if value is None:
        return None
    if not isinstance(value, int) or isinstance(value, bool):
        raise ValueError(f"{what} must be a whole number, not {json.dumps(value)}")
    if least is not None and value < least:
        raise ValueError(f"{what} must be at least {least}, not {value}")
    return value


def _case(data: Any, what: str) -> Case:
    parts = table(data, what, _PARTS + _CALL_PARTS)
    if call := {name: parts[name] for name in _CALL_PARTS if name in parts}:
        if other := next((x for x in _PARTS[1:] if x in parts), None):
            raise ValueError(f"{what} gives a call, so the host chooses its `{other}`")
        return Case(str(parts.get("name", what)), call=call)
    dtypes = {}
    for name, value in table(parts.get("dtypes", {}), f"`dtypes` of {what}").items():
        dtype = dtype_named(str(value))
        if dtype is None:
            hint = suggestion(str(value), DTYPES.values())
            problem = msg("`{0}` is not a data type{1}", value, hint)
            raise ValueError(msg("{0}: {1}", what, problem))
        dtypes[re.sub(r"^(ORIG_)?DTYPE_", "", name.upper())] = dtype
    defines = {}
    for name, value in table(parts.get("defines", {}), f"`defines` of {what}").items():
        if not re.fullmatch(r"[A-Za-z_]\w*", name) or not isinstance(value, str | int | float):
            raise ValueError(f"{what}: `{name}` must name a macro and give it a number or text")
        defines[name] = str(int(value) if isinstance(value, bool) else value)
    fields: dict[str, Bounds] = {}
    reals: list[str] = []
    for name, value in table(parts.get("fields", {}), f"`fields` of {what}").items():
        _add_field(fields, reals, name, value, what)
    key = whole(parts.get("key"), f"`key` of {what}", 0)
    cores = whole(parts.get("cores"), f"`cores` of {what}", 1)
    template = parts.get("template")
    if template is not None:
        if not isinstance(template, list) or any(isinstance(a, list | dict) for a in template):
            raise ValueError(f'`template` of {what} must be a list such as ["half", 2, true]')
        template = tuple(a if isinstance(a, str) else json.dumps(a) for a in template)
    name = str(parts.get("name", what))
    return Case(name, key, cores, dtypes, defines, fields, tuple(reals), template)


def _add_field(
    fields: dict[str, Bounds], reals: list[str], name: str, value: Any, what: str
) -> None:
    bounds: Bounds
    if isinstance(value, list):
        for index, item in enumerate(value):
            _add_field(fields, reals, f"{name}[{index}]", item, what)
        return
    if isinstance(value, dict) and value and not value.keys() & {"min", "max"}:
        for member, item in value.items():
            _add_field(fields, reals, f"{name}.{member}", item, what)
        return
    if isinstance(value, dict):
        table(value, f"the range of `{name}` in {what}", ("min", "max"))
        low = whole(value.get("min"), f"`min` of `{name}` in {what}")
        high = whole(value.get("max"), f"`max` of `{name}` in {what}")
        if low is not None and high is not None and low > high:
            raise ValueError(
                msg("{0}: no value of `{1}` is at least {2} and at most {3}", what, name, low, high)
            )
        bounds = low, high
    elif isinstance(value, float) and not value.is_integer():
        reals.append(name)
        return
    elif isinstance(value, int | float):
        bounds = int(value), int(value)
    else:
        raise ValueError(f'{what}: `{name}` must be a number, an array or {{"min", "max"}}')
    if fields.setdefault(name, bounds) != bounds:
        raise ValueError(f"{what}: `{name}` is given two different values")
