"""The names that each file of a project includes, kept from one run to the next.

Finding the kernels that include a header means reading every file of the project: seconds, in a
large repository. As in git's index, a file is read again only if its size or its times differ.
"""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from ascendlint.driver.inputs import includes_of
from ascendlint.driver.request import Request
from ascendlint.project.tree import Files

# A file that changed as recently as this could change again and keep its times, which some file
# systems round to two seconds. It is not remembered.
_SETTLED_NS = 3_000_000_000
_Stamp = tuple[int, int, int, int]
_Entries = dict[str, tuple[_Stamp, list[str], bool]]
_in_this_process: dict[tuple[str, ...], _Entries] = {}  # For an editor, by the project's roots.


class IncludeIndex:
    def __init__(self, entries: _Entries, overlay: Mapping[str, str]) -> None:
        self.entries = entries
        self.texts = Files("", overlay)
        self.has_changed = False
        self._settled_before = time.time_ns() - _SETTLED_NS

    def entry(self, path: str) -> tuple[list[str], bool, bool]:
        """The base names of the files that it includes, whether it has an `#include MACRO`, and
        whether it is a symbolic link."""
        try:
            status = os.lstat(path)
            if is_link := stat.S_ISLNK(status.st_mode):
                status = os.stat(path)
        except OSError:
            return *self._read(path), False
        stamp = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        if path in self.texts.overlay or max(stamp[2:]) > self._settled_before:
            return *self._read(path), is_link
        known = self.entries.get(path)
        if known is None or known[0] != stamp:
            known = self.entries[path] = stamp, *self._read(path)
            self.has_changed = True
        return known[1], known[2], is_link

    def _read(self, path: str) -> tuple[list[str], bool]:
        written, is_computed = includes_of(self.texts.text(path))
        return [name.replace("\\", "/").rpartition("/")[2] for name, _ in written], is_computed


@contextmanager
def include_index(request: Request, roots: Sequence[str]) -> Iterator[IncludeIndex]:
    """The index of the project at these roots. With a cache, it is stored afterwards."""
    key, cache = ("includes", *roots), request.open_cache()
    if key not in _in_this_process:
        _in_this_process[key] = (cache and cache.read(key)) or {}
    yield (index := IncludeIndex(_in_this_process[key], request.overlay))
    if cache and index.has_changed:
        cache.write(key, index.entries)
