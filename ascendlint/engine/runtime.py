"""Room for deep recursion: calls inline through the evaluator, many Python frames to each."""

from __future__ import annotations

import gc
import sys
import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
_FRAMES = 30_000
_STACK_BYTES = 512 << 20  # Reserved, not touched.
_ALLOCATIONS_PER_COLLECTION = 200_000  # An analysis makes many objects and drops few.
_one_at_a_time = threading.RLock()  # Terms are interned in one table per process.


def run_deep(work: Callable[[], T]) -> T:
    """Run `work` on a thread whose stack is large enough, and hand back what it gives or raises."""
    results: list[T] = []
    errors: list[BaseException] = []

    def guarded() -> None:
        try:
            with _one_at_a_time:
                results.append(work())
        except BaseException as error:
            errors.append(error)

    sys.setrecursionlimit(max(sys.getrecursionlimit(), _FRAMES))
    thresholds = gc.get_threshold()
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION, 100, 100)
    usual = threading.stack_size(_STACK_BYTES)
    thread = threading.Thread(target=guarded, name="analysis", daemon=True)
    try:
        thread.start()
        thread.join()
    finally:
        threading.stack_size(usual)
        gc.set_threshold(*thresholds)
    if errors:
        raise errors[0]
    return results[0]
