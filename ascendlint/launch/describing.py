"""Tells the user which call shows a finding, what the host made of it, and how to repeat it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace

from ascendlint.checks.launch import Trial
from ascendlint.findings import Finding, Related
from ascendlint.launch.shapes import derived_sizes
from ascendlint.launch.stated import as_case, as_flags, type_name
from ascendlint.launches import Call, Operand, Origin, Signature, Tensor
from ascendlint.messages import msg, series

_MOST_FIELDS = 6
_MOST_VALUES = 16  # Of a constant input: two for each axis, as paddings have.
_MOST_LINES = 4  # Of the host, that are shown.


def described(
    finding: Finding, trial: Trial, signature: Signature | None, command: tuple[str, ...]
) -> Finding:
    """`command` checks the same file. With no signature, the launch is a program's own."""
    launch = trial.launch
    used = trial.sweep.inputs.by_host_name() if trial.sweep else {}
    names = [name for name, x in used.items() if x.name in (finding.witness or ())]
    fields = [name for name in names if name in launch.fields][:_MOST_FIELDS]
    sent = [f"{name} = {launch.fields[name]}" for name in fields]
    if launch.blocks is not None:
        sent.insert(0, msg("1 block" if launch.blocks == 1 else "{0} blocks", launch.blocks))
    if launch.key:
        sent.insert(1, f"key {launch.key}")
    chosen = [*fields, "workspace" if finding.rule == "launch/workspace" else "blocks"]
    lines = {launch.chosen_at[x]: x for x in chosen if x in launch.chosen_at}
    lines.pop(finding.position, None)
    related = [Related(at, msg("the host sets `{0}` here", name)) for at, name in lines.items()]
    notes = [msg("the host sends: {0}", series("{0}, {1}", sent))] if trial.sweep else []
    related = [*finding.related, *related[:_MOST_LINES]]
    finding = replace(finding, related=tuple(related), origin=launch.call.origin.value)
    if signature is None or launch.entry:
        text = call_text(launch.call, signature) if signature else launch.call.name
        notes = [msg("happens with: {0}", text or "`main`"), *notes]
        return replace(finding, notes=(*finding.notes, *notes))
    chip = msg("on {0} with {1} vector cores", signature.chip, launch.call.platform.cores)
    gives_outputs = launch.caller or (trial.given and trial.given.outputs)
    call = launch.call if gives_outputs else launch.call._replace(outputs=())
    parts = (*_parts(call, signature), *_chosen_outputs(call, signature), chip)
    notes.insert(0, msg("happens with: {0}", series("{0}, {1}", parts)))
    if launch.call.origin is Origin.EXAMPLE:
        notes.append(msg("the call is from: {0}", launch.call.name))
    if launch.caller:
        function, arguments = launch.caller
        text = f"{function.name}({call_text(arguments, function)})"
        notes.append(msg("the call is from: {0}", text))
    case = as_case(launch.call, signature)
    if (flags := as_flags(call, signature)) is None:
        flags = ["--tiling", "case.json"]
        notes.append(f"case.json: {json.dumps({'version': 1, 'cases': [case]})}")
    notes = [*finding.notes, *notes]
    return replace(finding, notes=tuple(notes), launch=case, command=(*command, *flags))


def call_text(call: Call, signature: Signature) -> str:
    """`x = float[3, 8], axis = 1`: the inputs, and the attributes that are not the default."""
    return ", ".join(_parts(call, signature))


def _parts(call: Call, signature: Signature) -> Iterator[str]:
    for port, operand in zip(signature.inputs, call.inputs, strict=False):
        if operand is not None:
            yield f"{port.name} = {_operand_text(operand)}"
    for attribute, value in zip(signature.attrs, call.attrs, strict=False):
        if value is not None and value != attribute.default:
            yield f"{attribute.name} = {json.dumps(value)}"


def _chosen_outputs(call: Call, signature: Signature) -> Iterator[str]:
    """The outputs whose types the inputs leave open, as a cast's is, or that have a new size."""
    derived = derived_sizes(call)
    count = len(signature.inputs)
    given = [(at, x.dtype) for at, x in enumerate(call.inputs) if isinstance(x, Tensor)]
    rows = [row for row in signature.rows if all(row[at][0] == dtype for at, dtype in given)]
    for at, (port, operand) in enumerate(zip(signature.outputs, call.outputs, strict=False), count):
        shape = operand.shape or () if isinstance(operand, Tensor) else ()
        if shape and (len({x[at][0] for x in rows}) > 1 or not derived.isdisjoint(shape)):
            yield f"{port.name} = {_operand_text(operand)}"


def _operand_text(operand: Operand) -> str:
    if isinstance(operand, list) or operand is None:
        return f"({', '.join(map(_operand_text, operand or ()))})"
    text = f"{type_name(operand.dtype)}{list(operand.shape or ())}"
    if operand.value is None:
        return text
    shown = [
        *map(str, operand.value[:_MOST_VALUES]),
        *["..."] * (len(operand.value) > _MOST_VALUES),
    ]
    return f"{text} holding [{', '.join(shown)}]"
