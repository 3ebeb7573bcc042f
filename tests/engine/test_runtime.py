"""The cycle collector rests during an analysis, and catches up in a pause."""

import weakref

from ascendlint.engine import runtime


class Cycle:
    def __init__(self):
        self.itself = self


def test_a_pause_frees_what_analyses_left(monkeypatch):
    monkeypatch.setattr(runtime, "_collector", runtime._Collector())
    monkeypatch.setattr(runtime, "_OBJECTS_WHILE_IDLE", 5_000)
    left = runtime.run_deep(lambda: weakref.ref([Cycle() for _ in range(20_000)][0]))
    assert left() is not None
    runtime.use_pause()
    assert left() is None
