"""Decides whether a failure to find a call's arguments shows that there are none."""

from __future__ import annotations

from ascendlint.launch import shapes
from ascendlint.launch.op_api.asking import Answer, Entry, Near, parts_of
from ascendlint.launch.op_api.running import Run
from ascendlint.launches import Attribute, Call, Tensor


def rules_out(entry: Entry, answer: Answer, call: Call) -> bool:
    if any(x.obstacle for x in answer.runs):
        return False
    if not all(_is_other_call(entry, answer, x) for x in answer.near):
        return False
    # A refusal may be for the outputs that we made up.
    if all(x.refused_at and not _has_fitting_outputs(x) for x in answer.runs):
        return False
    if all(x.refused_at for x in answer.runs) and shapes.unknown_shapes(call):
        return False
    passed = [x for x in entry.launching if not x.refused_at] or entry.launching
    if not passed:  # On this chip it may never launch the operator.
        return any(x.diverted_at for x in answer.runs)
    return _is_direct(answer) or any(_is_accounted_for(entry, x) for x in passed)


def _is_direct(answer: Answer) -> bool:
    """Whether the call's own shapes and numbers got through, in other types or formats."""
    return any(all(x.aspect in ("dtype", "format") for x in y.differences) for y in answer.near)


def _has_fitting_outputs(run: Run) -> bool:
    pairs = [(run.arguments.values[at], x) for at, x in run.results.items()]
    return bool(pairs) and all(
        isinstance(given, Tensor) and given[:2] == result[:2] for given, result in pairs
    )


def _is_accounted_for(entry: Entry, run: Run) -> bool:
    """Whether each tensor and list that it was given is seen in the call, or takes a result."""
    made = run.made[0]
    seen = {x.parameter for x in made.sources if x} | run.results.keys()
    parts = [x.value if isinstance(x, Tensor) else x for x in parts_of(made.call)]
    given = enumerate(zip(entry.parameters, run.arguments.values, strict=True))
    return all(
        value is None or (at in seen if parameter.kind == "tensor" else value in parts)
        for at, (parameter, value) in given
        if parameter.kind in ("tensor", "list_int")
    )


def _is_other_call(entry: Entry, answer: Answer, near: Near) -> bool:
    """Whether it differs from the wanted call in a way that no better guess of ours would mend."""
    call, sources, _ = near.made
    inputs = [x for x in near.differences if x.place < len(call.inputs)]
    if any(x.aspect not in ("dtype", "format") and sources[x.place] is None for x in inputs):
        return False
    attrs = [x.place for x in near.differences if x.place >= len(sources)]
    if inputs or attrs:
        return any(x.aspect != "value" for x in inputs) or any(
            _is_settled(entry, at, parts_of(call)[at]) for at in attrs
        )
    # Only outputs differ. They must not follow from an argument that the call does not show.
    alike = (x.made.call for x in answer.near)
    outputs = {x.outputs for x in alike if (x.inputs, x.attrs) == (call.inputs, call.attrs)}
    return len(outputs) == 1 and all(x.aspect != "presence" for x in near.differences)


def _is_settled(entry: Entry, place: int, value: Attribute) -> bool:
    """Whether all that the function can make of an attribute has been seen."""
    if not isinstance(value, int | str):
        return False
    kind = "string" if isinstance(value, str) else "int"
    given = [at for at, x in enumerate(entry.parameters) if x.kind == kind]
    if isinstance(value, bool) or not given:
        return True  # It is chosen by a switch or a mode, and those were all tried.
    # It is always the same, or is an argument as it was given.
    seen = [(x.arguments.values, parts_of(x.made[0].call)[place]) for x in entry.launching]
    return all(made == value for _, made in seen) or any(
        all(values[at] == made for values, made in seen) for at in given
    )
