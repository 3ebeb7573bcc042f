"""Keeps an operator's host, and its launches, from one edit of the kernel to the next.

Most edits leave the host's sources alone, and the search then asks for the same calls again.
"""

from __future__ import annotations

import time
from collections.abc import Hashable
from copy import copy
from typing import Final

from ascendlint import sdk
from ascendlint.engine.reading import Reader
from ascendlint.launch import tapes
from ascendlint.launch.host import STEPS, Host, read_host
from ascendlint.launches import Call, Launch
from ascendlint.project.includes import Resolver
from ascendlint.project.operators import Operator
from ascendlint.project.tree import Files, fingerprint, was_saved_since

_MOST_HOSTS: Final = 4
_MOST_LAUNCHES: Final = 1_000  # Of one host.


class _KeptHost:
    def __init__(self, reader: Reader, operator: Operator) -> None:
        self._files = files = Files(reader.files.root)
        self._stamps: dict[str, object] = {}  # What each path held when the host looked at it.
        self._launches: dict[Hashable, tuple[Launch, tapes.Tape | None]] = {}
        self.serve(reader.files)
        resolve = Resolver(files, reader.path, reader.build.includes, sdk.is_sdk_header)
        try:
            self._host = host = read_host(files, operator, reader.target, resolve)
        finally:
            self._note_inputs()
        self.signature, self.position = host.signature, host.position
        self.core_counts, self.system_workspace = host.core_counts, host.system_workspace

    def serve(self, files: Files) -> bool:
        """Go on to work for the analysis that has these files. False if the host has changed."""
        self._files.overlay, self._probed = files.overlay, files.probed
        self._started = time.time_ns()
        is_fresh = all(self._stamp(path) == was for path, was in self._stamps.items())
        files.probed.update(self._stamps if is_fresh else ())
        return is_fresh and len(self._launches) < _MOST_LAUNCHES

    def launch(self, call: Call, steps: int = STEPS) -> Launch:
        tape, tracing = tapes.tracing_of(call)
        if (key := (repr(call), tracing, steps)) not in self._launches:
            self._launches[key] = self._host.launch(call, steps), tape
            self._note_inputs()
        launch, recorded = self._launches[key]
        if tape and recorded:
            tape.take_steps_of(recorded)
        return copy(launch)

    def _note_inputs(self) -> None:
        for path in self._files.probed - self._stamps.keys():
            is_new = was_saved_since(path, self._started)
            self._stamps[path] = None if is_new else self._stamp(path)
            self._probed.add(path)

    def _stamp(self, path: str) -> object:
        unsaved = self._files.overlay.get(path)
        return fingerprint(path) if unsaved is None else [unsaved]


_kept: dict[Hashable, _KeptHost] = {}  # The one that was used last comes last.


def host_of(reader: Reader, operator: Operator) -> Host:
    """Unsaved text means an editor or a repair, which will check the kernel again."""
    if not reader.settings.overlay:
        return read_host(reader.files, operator, reader.target, reader.new_resolver())
    key = (
        reader.path,
        reader.build.arch,
        operator.name,
        operator.definition,
        *reader.build.includes,
    )
    host = _kept.pop(key, None)
    if host is None or not host.serve(reader.files):
        host = _KeptHost(reader, operator)
    _kept[key] = host
    if len(_kept) > _MOST_HOSTS:
        del _kept[next(iter(_kept))]
    return host
