"""Finds and reads `ascendlint.toml` and `[tool.ascendlint]`. The nearest governs a source."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from ascendlint.driver.options import Options, split_define
from ascendlint.driver.texts import relative_to
from ascendlint.errors import InputError, cause_of
from ascendlint.frontend.decoding import read_file
from ascendlint.messages import msg
from ascendlint.resources import parse_toml

FILE_NAMES = ("ascendlint.toml", ".ascendlint.toml", "pyproject.toml")
VERSION = 1

Matcher = Callable[[str], bool]  # Takes a path relative to the configuration file.


class ConfigFile(NamedTuple):
    path: str
    options: Options
    exclude: Matcher
    overrides: tuple[tuple[Matcher, Options], ...]

    def options_for(self, source: str) -> Options:
        options = self.options
        for matches, override in self.overrides:
            if matches(self._relative(source)):
                options = override.over(options)
        return options

    def excludes(self, source: str) -> bool:
        return self.exclude(self._relative(source))

    def _relative(self, source: str) -> str:
        return relative_to(source, os.path.dirname(self.path))


class Configuration:
    """The command line's options, laid over whichever file governs each path."""

    def __init__(self, given: Options, file: str | None = None, search: bool = True) -> None:
        self._given = given
        self._search = search and file is None
        self._nearest: dict[str, ConfigFile | None] = {}
        self._fixed = None if file is None else _load(os.path.abspath(file))
        if file is not None and self._fixed is None:
            raise InputError(msg("{0} has no [tool.ascendlint] table", file))

    def file_for(self, path: str) -> ConfigFile | None:
        if not self._search:
            return self._fixed
        return self._in_or_above(path if os.path.isdir(path) else os.path.dirname(path))

    def options_for(self, path: str) -> Options:
        file = self.file_for(path)
        return self._given.over(file.options_for(path)) if file else self._given

    def excludes(self, path: str) -> bool:
        file = self.file_for(path)
        return file is not None and file.excludes(path)

    def _in_or_above(self, folder: str) -> ConfigFile | None:
        if folder not in self._nearest:
            paths = filter(os.path.isfile, (os.path.join(folder, name) for name in FILE_NAMES))
            found = next(filter(None, map(_load, paths)), None)
            parent = os.path.dirname(folder)
            at_top = parent == folder or os.path.exists(os.path.join(folder, ".git"))
            self._nearest[folder] = found if found or at_top else self._in_or_above(parent)
        return self._nearest[folder]


def _load(path: str) -> ConfigFile | None:
    text = read_file(path).clean
    shared = os.path.basename(path) == "pyproject.toml"
    if shared and "ascendlint" not in text:
        return None
    try:
        table: Any = parse_toml(text)
        if shared:
            tools = table.get("tool")
            table = tools.get("ascendlint") if isinstance(tools, dict) else None
        return None if table is None else _interpret(path, _table("tool.ascendlint", table))
    except (ValueError, RecursionError, re.error, InputError) as error:
        raise InputError(msg("{0}: {1}", relative_to(path, os.getcwd()), cause_of(error))) from None


def _interpret(path: str, table: dict[str, Any]) -> ConfigFile:
    folder = os.path.dirname(path)
    if (version := table.pop("version", VERSION)) != VERSION:
        raise InputError(
            msg("`version` is {0}, and this ascendlint reads version {1}", repr(version), VERSION)
        )
    _refuse_unknown(table, [*_PER_PATH, *_PER_RUN, "exclude", "overrides", "version"])
    exclude = _matcher(_strings("exclude", table.pop("exclude", [])))
    entries = table.pop("overrides", [])
    if not isinstance(entries, list):
        raise InputError("`overrides` must be a list of tables, each headed [[overrides]]")
    overrides = []
    for entry in entries:
        entry = _table("overrides", entry)
        if misplaced := next((key for key in entry if key in (*_PER_RUN, "exclude")), None):
            raise InputError(
                msg("`{0}` holds for the whole run: move it above [[overrides]]", misplaced)
            )
        _refuse_unknown(entry, [*_PER_PATH, "paths"])
        if "paths" not in entry:
            raise InputError("every entry of `overrides` needs `paths`")
        overrides.append((_matcher(_strings("paths", entry.pop("paths"))), _options(entry, folder)))
    return ConfigFile(path, _options(table, folder), exclude, tuple(overrides))


def _options(table: dict[str, Any], folder: str) -> Options:
    readers = _PER_PATH | _PER_RUN
    values = {key.replace("-", "_"): readers[key](key, value) for key, value in table.items()}
    return Options(**values).checked(folder)


def _refuse_unknown(table: dict[str, Any], keys: list[str]) -> None:
    for key in table:
        if key not in keys:
            from difflib import get_close_matches

            close = get_close_matches(key, keys, 1)
            advice = (
                msg("did you mean `{0}`?", close[0])
                if close
                else msg("the keys are {0}", ", ".join(keys))
            )
            raise InputError(msg("unknown key `{0}`; {1}", key, advice))


def _matcher(patterns: tuple[str, ...]) -> Matcher:
    if not patterns:
        return lambda path: False
    from pathspec import GitIgnoreSpec

    spec = GitIgnoreSpec.from_lines(
        pattern[1:] if pattern.startswith("./") else pattern for pattern in patterns
    )
    return lambda path: not path.startswith("../") and spec.match_file(path)


def _table(key: str, value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(msg("`{0}` must be a table", key))
    return dict(value)


def _string(key: str, value: object) -> str:
    if not isinstance(value, str):
        raise InputError(msg("`{0}` must be a string", key))
    if "\0" in value:
        raise InputError(msg("`{0}` holds a null character", key))
    return value


def _strings(key: str, value: object) -> tuple[str, ...]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise InputError(msg("`{0}` must be a list of strings", key))
    return tuple(_string(key, item) for item in value)


def _switch(key: str, value: object) -> bool:
    if not isinstance(value, bool) and value not in ("on", "off"):
        raise InputError(msg("`{0}` must be true or false", key))
    return value in (True, "on")


def _level(key: str, value: object) -> str:
    if value not in ("error", "warning"):
        raise InputError(msg('`{0}` must be "error" or "warning"', key))
    return str(value)


def _defines(key: str, value: object) -> tuple[tuple[str, str], ...]:
    if not isinstance(value, dict):
        return tuple(map(split_define, _strings(key, value)))
    return tuple(
        (name, str(item) if type(item) is int else _string(f"{key}.{name}", item))
        for name, item in value.items()
    )


def _severities(key: str, value: object) -> tuple[tuple[str, str], ...]:
    return tuple((rule, _level(rule, level)) for rule, level in _table(key, value).items())


_PER_PATH: dict[str, Callable[[str, object], Any]] = {
    "arch": lambda key, value: str(value) if type(value) is int else _string(key, value),
    "auto-sync": _switch,
    "includes": _strings,
    "defines": _defines,
    "tiling": _string,
    "shapes": _strings,
    "attrs": _strings,
    "models": _strings,
    "select": _strings,
    "ignore": _strings,
    "strict": _switch,
    "severity": _severities,
}
_PER_RUN: dict[str, Callable[[str, object], Any]] = {
    "baseline": _string,
    "fail-on": _level,
    "require-complete": _switch,
    "require-proved": _switch,
}
