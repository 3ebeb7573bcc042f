"""Draws as one box the repeats of a call that no synchronisation separates."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ascendlint.machine.tracing import Bytes, Trace, TraceEvent
from ascendlint.output.report.layout import ALL, SCALAR
from ascendlint.positions import Site


class Folded(NamedTuple):
    trace: Trace
    marked: list[int]
    repeated: set[int]  # Not counts, as replay skips the middle of a long loop.


def fold(trace: Trace, marked: Sequence[int]) -> Folded:
    """The marked events stay as they are, and of the races only theirs is kept."""
    events: list[TraceEvent] = []
    repeated: set[int] = set()
    moved: list[int] = []
    open_boxes: dict[tuple[str, str], dict[Site, int]] = {}  # By core and pipe.
    for index, event in enumerate(trace.events):
        boxes = open_boxes.setdefault((event.core, event.pipe), {})
        is_plain_work = bool(event.reads or event.writes) and index not in marked
        if is_plain_work and (box := boxes.get(event.site)) is not None:
            first = events[box]
            events[box] = first._replace(
                reads=_covering(first.reads + event.reads),
                writes=_covering(first.writes + event.writes),
            )
            repeated.add(box)
            moved.append(box)
            continue
        moved.append(len(events))
        events.append(event)
        if is_plain_work:
            boxes[event.site] = moved[index]
        elif event.pipe in (ALL, SCALAR):
            open_boxes = {lane: kept for lane, kept in open_boxes.items() if lane[0] != event.core}
        else:
            boxes.clear()
    edges = [(moved[source], moved[target]) for source, target in trace.edges]
    races = [(moved[a], moved[b]) for a, b in trace.races if a in marked and b in marked]
    folded = trace._replace(events=events, edges=edges, races=races)
    return Folded(folded, [moved[index] for index in marked], repeated)


def _covering(touched: Sequence[Bytes]) -> tuple[Bytes, ...]:
    """For each operand, one range from its lowest byte to its highest."""
    ranges: dict[tuple[str, str], tuple[int, int]] = {}
    for memory, low, high, name in touched:
        lowest, highest = ranges.get((memory, name), (low, high))
        ranges[memory, name] = min(low, lowest), max(high, highest)
    return tuple((memory, low, high, name) for (memory, name), (low, high) in ranges.items())
