"""The rows of `models/registers.toml`, found by any of a call's names."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from ascendlint.events.registers import c_rounding
from ascendlint.resources import MODELS, parse_toml

_C_ACCESS = re.compile(r"asc_(load|store)align_?(.*)")
_C_CAST = re.compile(r"asc_[a-z]\w*\d?2(?:u?int|half|float|bfloat|hif|e\dm\d)\w*?(?:_v([234]))?")
_LAYOUTS = {None: "ZERO", "2": "ONE", "3": "TWO", "4": "THREE"}


class Spelling(NamedTuple):
    name: str
    row: Mapping[str, Any]
    settings: Mapping[str, str]  # What this spelling implies.
    in_c: bool


@cache
def tables() -> dict[str, Any]:
    return parse_toml((MODELS / "registers.toml").read_text(encoding="utf-8"))


@cache
def _spellings() -> dict[tuple[str, bool], Spelling]:
    found = {}
    for name, row in tables()["instructions"].items():
        for in_c, written in ((False, [name, *row.get("old", ())]), (True, row.get("c", ()))):
            for text in written:
                alias, *settings = text.split()
                found[alias, in_c] = Spelling(name, row, dict(s.split("=") for s in settings), in_c)
    return found


def lookup(name: str, in_c: bool) -> Spelling | None:
    found = _spellings().get((name, in_c))
    if found is not None or not in_c:
        return found
    if access := _C_ACCESS.fullmatch(name):
        layout = tables()["c_layouts"].get(re.sub(r"_?postupdate", "", access[2]).lstrip("_"))
        mode = "POST_MODE_UPDATE" if "postupdate" in name else "POST_MODE_NORMAL"
        settings = {"layout": layout, "PostLiteral": mode}
        return Spelling(access[1].title() + "Align", {}, settings, True) if layout else None
    if cast := _C_CAST.fullmatch(name):
        words = name.split("_")
        settings = {"RegLayout": _LAYOUTS[cast[1]], "RoundMode": c_rounding(name)}
        settings["SatMode"] = "SAT" if "sat" in words else "NO_SAT"
        return Spelling("Cast", {}, settings, True)
    return None
