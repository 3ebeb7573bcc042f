"""Sets the interpreter up for an analysis: deep recursion, and millions of lasting objects."""

from __future__ import annotations

import gc
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
_FRAMES = 30_000
_STACK_BYTES = 512 << 20  # Reserved, not touched.
_OBJECTS_PER_COLLECTION = 6_000_000  # An analysis makes many objects and drops few.
# A collection in the middle of one takes seconds and frees little, so it is only a safeguard.
_OBJECTS_WHILE_BUSY = 12_000_000
_OBJECTS_WHILE_IDLE = 500_000
_CHUNK_WORDS = (1 << 19) + 1  # Just over a power of two, to which it is rounded up.
_one_at_a_time = threading.RLock()  # Terms are interned in one table per process.


class _Collector:
    """Keeps the cycle collector from walking what an analysis has only just made."""

    def __init__(self) -> None:
        self.unvisited = 0

    def collect_above(self, objects: int) -> None:
        if self.unvisited > objects:
            gc.collect()
            self.unvisited = 0

    @contextmanager
    def resting(self) -> Iterator[None]:
        self.collect_above(_OBJECTS_PER_COLLECTION)
        thresholds = gc.get_threshold()
        gc.set_threshold(_OBJECTS_WHILE_BUSY, 100, 100)
        try:
            yield
        finally:
            self.unvisited += gc.get_count()[0] + gc.get_count()[1] * _OBJECTS_WHILE_BUSY
            if not gc.get_freeze_count():
                gc.freeze()
                gc.unfreeze()  # Everything is now in the oldest generation.
            gc.set_threshold(*thresholds)


_collector = _Collector()


def _in_one_chunk(work: Callable[[], T]) -> T:
    return work()


# CPython keeps frames in chunks of 16 KiB, and maps and unmaps one each time that a recursion
# crosses the edge. A frame that claims a huge stack gets a chunk with room for all that it calls.
_in_one_chunk.__code__ = _in_one_chunk.__code__.replace(co_stacksize=_CHUNK_WORDS)


def run_deep(work: Callable[[], T]) -> T:
    """Run `work` on a thread whose stack is large enough, and hand back what it gives or raises."""
    results: list[T] = []
    errors: list[BaseException] = []

    def guarded() -> None:
        try:
            with _one_at_a_time, _collector.resting():
                results.append(_in_one_chunk(work))
        except BaseException as error:
            errors.append(error)

    sys.setrecursionlimit(max(sys.getrecursionlimit(), _FRAMES))
    usual = threading.stack_size(_STACK_BYTES)
    thread = threading.Thread(target=guarded, name="analysis", daemon=True)
    try:
        thread.start()
        thread.join()
    finally:
        threading.stack_size(usual)
    if errors:
        raise errors[0]
    return results[0]


def use_pause() -> None:
    """Free what earlier analyses left, so that a later one does not stall for seconds on it."""
    run_deep(lambda: _collector.collect_above(_OBJECTS_WHILE_IDLE))
