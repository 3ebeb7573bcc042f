"""One replayed run, as the data that the page's script draws."""

from __future__ import annotations

from collections.abc import Sequence

from ascendlint.driver.texts import shown_path
from ascendlint.events import program as p
from ascendlint.findings import Finding
from ascendlint.machine.tracing import LEFT_OUT, Trace, TraceEvent
from ascendlint.messages import msg
from ascendlint.output import View
from ascendlint.output.prose import printable, witness_text
from ascendlint.output.report.folding import fold
from ascendlint.output.report.layout import ALL, SCALAR, Box, left_edges
from ascendlint.output.structured import Json
from ascendlint.positions import Position

# In the order that data flows through them.
PIPES = ("S", "MTE2", "MTE1", "M", "FIX", "V", "MTE3")
SIGNAL_WIDTH, CHARACTER_WIDTH, LONGEST_NAME = 11, 7, 18
KIB = 1024


class Files:
    """Numbers the source files that the page refers to, and gives their text."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._numbers: dict[str, int] = {}

    def place(self, position: Position) -> Json:
        return {
            "file": self._numbers.setdefault(position.path, len(self._numbers)),
            "line": position.line,
        }

    def contents(self) -> list[Json]:
        return [
            {"name": shown_path(path), "lines": list(map(printable, self._view.texts[path].lines))}
            for path in self._numbers
        ]


def marked_events(trace: Trace, finding: Finding) -> list[int]:
    """The events that show a finding: its race, or else one at each of its places."""
    ends = [finding.position, *(r.position for r in finding.related if not r.is_call)]
    places = [None if x.name == LEFT_OUT else x.site.position for x in trace.events]
    for first, second in trace.races:
        if {places[first], places[second]} == set(ends[:2]):
            return [second, first] if places[second] == finding.position else [first, second]
    if finding.position not in places:
        return []
    if timed := [
        index
        for index, event in enumerate(trace.events)
        if places[index] == finding.position and _has_counters(finding.label, event)
    ]:
        return timed[-1:]
    # What is left undone or is overrun shows at a statement's last execution more often than not.
    return [len(places) - 1 - places[::-1].index(end) for end in ends if end in places]


def _has_counters(label: str, event: TraceEvent) -> bool:
    """Whether a launch's label, such as `when block = 2, i = 7`, names the event's iteration."""
    counters = witness_text(dict(event.loops[-3:]))
    return bool(counters) and label.startswith("when ") and label.endswith(" " + counters)


def drawing(
    kernel: p.Kernel, trace: Trace, marked: Sequence[int], files: Files, view: View
) -> Json:
    trace, marked, repeated = fold(trace, marked)
    names = [
        event.name[:LONGEST_NAME] + " ×n" * (index in repeated)
        for index, event in enumerate(trace.events)
    ]
    cores = list(dict.fromkeys(event.core for event in trace.events))
    lanes = sorted(
        set(map(_lane, trace.events)), key=lambda lane: (cores.index(lane[0]), PIPES.index(lane[1]))
    )
    spaces = list(dict.fromkeys((kind, memory) for kind, memory, *_ in trace.allocations))
    kinds = _kinds(trace)
    boxes = [
        Box(event.core, event.pipe, _width(name) if kind == "work" else SIGNAL_WIDTH)
        for event, kind, name in zip(trace.events, kinds, names, strict=True)
    ]
    lefts = left_edges(boxes, trace.edges)
    answered = {target for _, target in trace.edges}
    events = []
    for index, event in enumerate(trace.events):
        is_wait = kinds[index] == "wait" and _is_explicit_wait(event.statement)
        stuck = trace.complete and is_wait and index not in answered
        remarks = [msg("when {0}", witness_text(dict(event.loops)))] * bool(event.loops)
        if index in repeated:
            remarks = ["several executions in a row; the ranges cover them all"]
        remarks += ["no set reaches this wait"] * stuck
        own = [row for row, lane in enumerate(lanes) if lane[0] == event.core]
        events.append(
            {
                "lane": lanes.index(_lane(event)),
                "through": [own[0], own[-1]] if event.pipe == ALL else None,
                "x": lefts[index],
                "width": boxes[index].width,
                "kind": kinds[index],
                "name": names[index],
                "title": view.say(event.name),
                **files.place(event.site.position),
                "stack": [files.place(site.position) for site in event.site.stack()[1:]],
                "bytes": _bytes(event, spaces, view),
                "remarks": list(map(view.say, remarks)),
                "stuck": stuck,
            }
        )
    is_race = tuple(marked) in trace.races or tuple(marked[::-1]) in trace.races
    notes = ["Only a part of this run is drawn."] * (not trace.complete)
    notes += ["A grey band stands for iterations that are left out."] * ("gap" in kinds)
    return {
        "lanes": [{"core": core, "pipe": pipe} for core, pipe in lanes],
        "events": events,
        "edges": [
            [*edge, _edge_kind(*(trace.events[end] for end in edge))] for edge in trace.edges
        ],
        "marked": list(marked),
        "race": list(marked) if is_race else None,
        "clash": _clash(events[marked[0]], events[marked[1]]) if is_race else None,
        "spaces": [_space(kernel, trace, *space, view) for space in spaces],
        "note": " ".join(map(view.say, notes)),
    }


def _lane(event: TraceEvent) -> tuple[str, str]:
    return event.core, SCALAR if event.pipe == ALL else event.pipe


def _width(name: str) -> int:
    return 12 + CHARACTER_WIDTH * len(name)


def _is_explicit_wait(statement: p.Statement) -> bool:
    crosses = isinstance(statement, p.CrossFlag) and statement.action == "wait"
    return crosses or isinstance(statement, p.WaitFlag)


def _kinds(trace: Trace) -> list[str]:
    targets = {target for _, target in trace.edges}

    def kind(index: int, event: TraceEvent) -> str:
        if event.name == LEFT_OUT:
            return "gap"
        if event.reads or event.writes:
            return "work"
        if event.pipe == ALL or isinstance(event.statement, p.Barrier):
            return "barrier"
        return "wait" if index in targets or _is_explicit_wait(event.statement) else "set"

    return [kind(index, event) for index, event in enumerate(trace.events)]


def _edge_kind(source: TraceEvent, target: TraceEvent) -> str:
    if source.core != target.core or isinstance(source.statement, (p.CrossFlag, p.SyncAll)):
        return "cross"
    return "flag" if isinstance(source.statement, (p.SetFlag, p.MutexOp)) else "hidden"


def _bytes(event: TraceEvent, spaces: list[tuple[str, str]], view: View) -> list[Json]:
    kind = event.core.partition(" ")[0]
    return [
        {
            "space": spaces.index((kind, memory)) if (kind, memory) in spaces else None,
            "low": low,
            "high": high,
            "write": verb == "writes",
            "text": view.say(msg("{0} `{1}`: {2} {3}..{4}", msg(verb), name, memory, low, high)),
        }
        for verb, touched in (("reads", event.reads), ("writes", event.writes))
        for memory, low, high, name in touched
    ]


def _clash(first: Json, second: Json) -> Json | None:
    for one in first["bytes"]:
        for other in second["bytes"]:
            low, high = max(one["low"], other["low"]), min(one["high"], other["high"])
            if one["space"] == other["space"] and low < high and (one["write"] or other["write"]):
                return {"space": one["space"], "low": low, "high": high}
    return None


def _space(kernel: p.Kernel, trace: Trace, kind: str, memory: str, view: View) -> Json:
    """A memory, drawn as far as this run uses it."""
    blocks = [
        {"low": low, "high": high, "name": name}
        for *space, low, high, name in trace.allocations
        if space == [kind, memory]
    ]
    own = (event for event in trace.events if event.core.startswith(kind))
    ends = [high for e in own for name, _, high, _ in e.reads + e.writes if name == memory]
    end = max(ends + [high for *space, _, high, _ in trace.allocations if space == [kind, memory]])
    known = kernel.target.memories.get(memory)
    caption = msg("the first {0} KiB", f"{end / KIB:.4g}")
    if known:
        caption = msg("{0} of {1} KiB", caption, f"{known.size / KIB:.4g}")
    return {"name": memory, "shown": max(end, 1), "caption": view.say(caption), "blocks": blocks}
