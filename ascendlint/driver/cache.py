"""Keeps each file's report, with a fingerprint of everything that decided it.

An entry is named for the file, its project's root and its settings. It is used only if the tool and
every file that the analysis read or looked for are unchanged. Entries are replaced atomically and
carry a checksum, so concurrent runs and damaged files cost time and nothing else.
"""

from __future__ import annotations

import hashlib
import io
import os
import pickle
import time
from contextlib import suppress
from enum import Enum
from functools import cache
from pathlib import Path
from typing import Any

from ascendlint import findings
from ascendlint.driver.inputs import recorded_inputs
from ascendlint.driver.texts import write_atomically
from ascendlint.errors import InputError
from ascendlint.findings import FileReport
from ascendlint.messages import Message
from ascendlint.positions import Position
from ascendlint.project.tree import find_root, fingerprint, was_saved_since
from ascendlint.resources import MODELS
from ascendlint.rulebook import page_path
from ascendlint.settings import Settings

VERSION = 1
KEEP_SECONDS = 30 * 24 * 3600


class _Writer(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        return (type(value), (value.value,)) if isinstance(value, Enum) else NotImplemented


class _Reader(pickle.Unpickler):
    """Builds the report types and nothing else, since others may have written to the cache."""

    def find_class(self, module: str, name: str) -> Any:
        kind = {"Position": Position, "Message": Message}.get(name) or vars(findings).get(name)
        if not isinstance(kind, type) or not kind.__module__.startswith("ascendlint."):
            raise pickle.UnpicklingError(f"{module}.{name} is no part of a report")
        return kind


def default_folder() -> str:
    if chosen := os.environ.get("ASCENDLINT_CACHE_DIR"):
        return chosen
    from platformdirs import user_cache_dir

    return user_cache_dir("ascendlint")


class Cache:
    """The cache as one run sees it. Create it before reading any source."""

    def __init__(self, folder: str | None = None) -> None:
        self._folder = os.path.join(folder or default_folder(), f"reports-{VERSION}")
        self._started = time.time_ns()
        self._fingerprint = cache(fingerprint)

    def read(self, key: tuple[object, ...]) -> Any:
        """What this version of the tool wrote under a key; None if there is nothing sound."""
        try:
            checksum, _, body = Path(self._entry(key)).read_bytes().partition(b"\n")
            if checksum.decode() != _digest(body):
                return None
            tool, value = _Reader(io.BytesIO(body)).load()
        except Exception:  # Absent, or from another version, and then it can fail in any way.
            return None
        return value if tool == _tool() else None

    def write(self, key: tuple[object, ...], value: object) -> None:
        with suppress(OSError, InputError):  # A cache that cannot be written is no cache.
            buffer = io.BytesIO()
            _Writer(buffer, protocol=5).dump((_tool(), value))
            body = buffer.getvalue()
            os.makedirs(self._folder, exist_ok=True)
            write_atomically(self._entry(key), _digest(body).encode() + b"\n" + body)

    def load(self, path: str, settings: Settings) -> FileReport | None:
        match self.read((path, find_root(path), settings)):
            case dict() as inputs, FileReport() as report:
                is_fresh = all(self._fingerprint(name) == was for name, was in inputs.items())
                return report if is_fresh else None
        return None

    def store(self, path: str, settings: Settings, report: FileReport) -> None:
        with suppress(OSError):
            # A rule's page says whether it only warns. `_tool` would be slow to read them all.
            pages = sorted({str(page_path(finding.rule)) for finding in report.findings})
            names = (*recorded_inputs(report, settings), *pages)
            inputs = {name: self._fingerprint(name) for name in names}
            if not any(was_saved_since(name, self._started) for name in inputs):
                self.write((path, find_root(path), settings), (inputs, report))

    def prune(self) -> None:
        """Drop the entries that nothing has written for a month."""
        with suppress(OSError), os.scandir(self._folder) as entries:
            for entry in entries:
                if entry.stat().st_mtime < time.time() - KEEP_SECONDS:
                    os.unlink(entry)

    def _entry(self, key: tuple[object, ...]) -> str:
        return os.path.join(self._folder, _digest(ascii(key).encode()))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


@cache
def _tool() -> str:
    """Identifies our own code and models by content, so that a fresh install keeps the cache."""
    digest = hashlib.sha256()
    for root in (Path(findings.__file__).parent, MODELS):
        for folder, inner, names in os.walk(root):
            inner[:] = sorted(set(inner) - {"__pycache__", "rules", "messages"})
            for name in sorted(x for x in names if not x.endswith((".so", ".pyd"))):
                with open(os.path.join(folder, name), "rb") as file:
                    digest.update(file.read())
    return digest.hexdigest()
