"""Reads a launch out of what host code left in its variables."""

from __future__ import annotations

from collections.abc import Iterable

from ascendlint.launches import HostFault, Launch, Number
from ascendlint.messages import msg
from ascendlint.specialise.concrete import Concrete, Trace, memory
from ascendlint.specialise.values import Float, Int, Unknown, Value

CUT_SHORT = "launch/cut-short"


def add_trace(launch: Launch, trace: Trace) -> None:
    launch.faults += tuple(dict.fromkeys(trace.faults))
    launch.arms |= trace.arms
    launch.compared_texts |= trace.compared_texts
    launch.logged_errors |= trace.logged_errors
    launch.dropped_failures = {**launch.dropped_failures, **trace.dropped_failures}
    launch.comparisons = {**launch.comparisons, **trace.comparisons}
    launch.reads_absent_dimension |= trace.reads_absent
    launch.steps += trace.steps


def add_origins(m: Concrete, launch: Launch, values: dict[str, Value]) -> None:
    """Record where each result was chosen, and whether it is invented or was cut short."""
    trace, chosen_at, invented = m.trace, dict(launch.chosen_at), set(launch.invented)
    for name, value in values.items():
        stamp = trace.stamps.get(value)
        if stamp is not None:
            chosen_at[name] = stamp.position
        is_late = stamp.follows_invention if stamp else trace.read_invented
        if is_late or value in trace.invented or isinstance(value, Unknown):
            invented.add(name)
        elif (cut := trace.cuts.get(value)) is not None and isinstance(value, Int):
            message = msg("{0} is cut to {1} on its way into `{2}`", cut.before, value.term, name)
            launch.faults += (HostFault(CUT_SHORT, message, cut.position, name),)
    launch.chosen_at, launch.invented = chosen_at, frozenset(invented)


def add_data(m: Concrete, launch: Launch, scalars: Iterable[memory.Scalar], size: int) -> None:
    """The first `size` bytes are the tiling data. A field that was never set is 0, and invented."""
    data = bytearray(size)
    fields: dict[str, Number] = dict(launch.fields)
    offsets, values = dict(launch.offsets), dict[str, Value]()
    for offset, name, cell in scalars:
        value, end = cell.value, offset + cell.type.bits // 8
        if end <= size:
            if not isinstance(value, Unknown) or value.reason:
                data[offset:end] = memory.encoded(value)
            fields[name] = value.term if isinstance(value, (Int, Float)) else 0  # type: ignore[assignment]
            offsets[name], values[name] = offset, value
    launch.data, launch.fields, launch.offsets = bytes(data), fields, offsets
    add_origins(m, launch, values)
