"""Reads a user's own model file, whose rows summarise the calls of a library we do not know."""

from __future__ import annotations

import difflib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ascendlint.errors import InputError, cause_of
from ascendlint.frontend.decoding import read_file
from ascendlint.messages import msg
from ascendlint.resources import parse_toml
from ascendlint.sdk import formulas
from ascendlint.sdk.forms import MEMORY_KINDS, Form
from ascendlint.sdk.tables import Row, Table, words
from ascendlint.sdk.targets import ARCHES, PIPES
from ascendlint.specialise.types import BUILT_IN

VERSION = 1
_LARGEST = 1 << 20
_MEMORIES = ("GM", "UB", "L1", "L0A", "L0B", "L0C", "BT", "FB")
_NAME = re.compile(r"[A-Za-z_]\w*(::[A-Za-z_]\w*)*")
_SHAPES: dict[type, str] = {str: "a string", list: "a list", dict: "a table"}
_FOOTPRINTS = ("elements", "at_most", "at_least")
# Each key of a row, with the type of its value and of that value's items.
_KEYS: dict[str, tuple[type, type | tuple[type, ...] | None]] = {
    "names": (list, str),
    "classes": (list, str),
    "namespace": (str, None),
    "forms": (list, str),
    "template": (list, str),
    "pipe": (str, None),
    "memory": (str, None),
    **dict.fromkeys(_FOOTPRINTS, (dict, (str, int))),
    "alignment": (dict, int),
    "before": (list, str),
    "after": (list, str),
    "requires": (list, dict),
    "returns": (str, None),
    "targets": (list, str),
}


def read_model_file(path: str) -> Table:
    try:
        if Path(path).stat().st_size > _LARGEST:
            raise ValueError(f"it is larger than {_LARGEST >> 20} MiB")
        if not Path(path).is_file():
            raise ValueError("it is not a file")
        return _table(parse_toml(read_file(path).clean))
    except OSError as error:
        raise InputError(
            msg("cannot read the model file {0}: {1}", path, cause_of(error))
        ) from None
    except (ValueError, RecursionError) as error:
        raise InputError(msg("bad model file {0}: {1}", path, cause_of(error))) from None


def _one_of(what: str, value: str, known: Any) -> None:
    if value not in known:
        close = difflib.get_close_matches(value, list(known), 1)
        hint = (
            msg("did you mean `{0}`?", close[0])
            if close
            else msg("the choices are {0}", ", ".join(known))
        )
        raise ValueError(msg("{0}; {1}", f"unknown {what} `{value}`", hint))


def _table(data: Mapping[str, Any]) -> Table:
    if type(data.get("version")) is not int:
        raise ValueError(f"it must start with `version = {VERSION}`")
    if data["version"] != VERSION:
        raise ValueError(f"its version is {data['version']}, and this release reads {VERSION}")
    for key in data:
        _one_of("key", key, ("version", "call"))
    written = data.get("call", [])
    if not isinstance(written, list) or not all(isinstance(row, dict) for row in written):
        raise ValueError("each call must be a `[[call]]` table")
    table = Table()
    for number, options in enumerate(written, 1):
        try:
            table.add(_row(options))
        except ValueError as error:
            raise ValueError(msg("call {0}: {1}", number, cause_of(error))) from None
    return table


def _check_types(options: Mapping[str, Any]) -> None:
    for key, value in options.items():
        _one_of("key", key, _KEYS)
        outer, inner = _KEYS[key]
        items = list(value.values()) if isinstance(value, dict) else value
        if not isinstance(value, outer):
            raise ValueError(f"`{key}` must be {_SHAPES[outer]}")
        if inner and any(isinstance(item, bool) or not isinstance(item, inner) for item in items):
            raise ValueError(f"`{key}` has an item of the wrong type")


def _row(options: dict[str, Any]) -> Row:
    _check_types(options)
    if not options.get("names") or not options.get("forms"):
        raise ValueError("it needs `names` and `forms`")
    for name in (
        *options["names"],
        *options.get("classes", ()),
        *words(options.get("namespace", "")),
    ):
        if not _NAME.fullmatch(name):
            raise ValueError(f"`{name}` is not a C++ name")
    if any("+" in form for form in options["forms"]):
        raise ValueError("a form cannot contain `+`")
    for key, known in (("pipe", PIPES), ("memory", _MEMORIES)):
        if key in options:
            _one_of(key, options[key], known)
    if "returns" in options:
        _one_of("type", options["returns"], [name for name, type in BUILT_IN.items() if type.bits])
    for arch in options.get("targets", ()):
        _one_of("target", arch, ARCHES)
    for step in (*options.get("before", ()), *options.get("after", ())):
        for pipe in step.split(">", 1):
            _one_of("pipe", pipe, PIPES if ">" in step else (*PIPES, "ALL"))
    if any(amount < 1 for amount in options.get("alignment", {}).values()):
        raise ValueError("an alignment must be at least 1")
    row = Row({**options, "model": "summary.summarise", "is_users": True}, {})
    _check_forms(options, row.forms)
    return row


def _check_forms(options: Mapping[str, Any], forms: tuple[Form, ...]) -> None:
    parameters = {parameter for form in forms for parameter in form.parameters}
    tensors = sorted({name for kind, name in parameters if kind in (*MEMORY_KINDS, "either")})
    if tensors and "pipe" not in options:
        raise ValueError("a call with tensor parameters needs a `pipe`")
    texts = []
    for key in (*_FOOTPRINTS, "alignment"):
        for name, amount in options.get(key, {}).items():
            _one_of(f"tensor in `{key}`:", name, tensors)
            texts.append(str(amount))
    for wanted in options.get("requires", ()):
        if sorted(wanted) != ["condition", "message"] or {type(v) for v in wanted.values()} != {
            str
        }:
            raise ValueError("each of `requires` needs a `condition` and a `message`, both strings")
        texts.append(wanted["condition"])
    known = sorted({name for _, name in parameters} | set(options.get("template", ())))
    for text in texts:
        for name in formulas.names_in(text):
            _one_of("parameter", name, known)
