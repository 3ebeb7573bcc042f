"""Holds a tiling file's cases against the kernel, so that a slip is an error and not a proof."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ascendlint.engine.assembly import Assembled
from ascendlint.engine.exploration import Explorer
from ascendlint.errors import InputError
from ascendlint.events.nodes import FIELD_KINDS, Node, Var
from ascendlint.events.rewrite import variable_set
from ascendlint.events.traverse import nodes_in, statements
from ascendlint.messages import msg
from ascendlint.project.tiling_file import Case, suggestion


def validate(explorer: Explorer, cases: Iterable[Case]) -> None:
    reader = explorer.reader
    everything = [built for entry in explorer.entries.values() for built in entry.built.values()]
    for case in cases if explorer.entries else ():
        mine = [built for built in everything if built.case is case]
        problem = _problem(explorer, case, mine)
        if problem:
            raise InputError(msg("{0}: {1}: {2}", reader.settings.tiling, case.name, problem))


def _problem(explorer: Explorer, case: Case, variants: list[Assembled]) -> str:
    reader = explorer.reader
    if not variants:
        asked = any(
            keyless.configuration.case is case and not keys and not entry.gaps
            for entry in explorer.entries.values()
            for keyless, keys in entry.keys.items()
        )
        return msg("the kernel does not test for the tiling key {0}", case.key) if asked else ""
    if case.cores and case.cores > reader.target.most_cores:
        return msg(
            "the target has at most {0} cores, not {1}", reader.target.most_cores, case.cores
        )
    source = "\n".join(reader.sources.values())
    for name in case.defines:
        if not re.search(rf"\b{name}\b", source):
            return msg("the kernel does not use the macro `{0}`", name)
    inputs = _inputs(variants)
    programs = [program for built in variants for program in built.kernel.programs]
    known = {*inputs, *reader.parameters, *(f for p in programs for f in p.tiling_fields)}
    shapes = {_without_indices(name) for name in known}
    is_whole = not any(built.gaps for built in variants) or any(p.tiling_fields for p in programs)
    for name in (*case.fields, *case.reals):
        shape = _without_indices(name)
        if f"{shape}[]" in shapes:
            return msg("`{0}` is an array; give its elements as a list", name)
        if shape.endswith("[]") and shape not in shapes and shape[:-2] in inputs:
            return msg("`{0}` is not an array", shape[:-2])
        if shape not in shapes and shape.removesuffix("[]") not in shapes:
            hint = suggestion(shape, (shape.replace("[]", "") for shape in shapes))
            if is_whole or hint:
                return msg("the kernel has no tiling field or argument `{0}`{1}", name, hint)
    for name, (low, high) in case.fields.items():
        variable = inputs.get(name)
        if variable is None or variable.is_real:
            continue
        if (low is not None and low > variable.hi) or (high is not None and high < variable.lo):
            value = low if low is not None and low > variable.hi else high
            return msg(
                "`{0}` holds {1} to {2}, so it cannot be {3}", name, variable.lo, variable.hi, value
            )
    return ""


def _without_indices(name: str) -> str:
    return re.sub(r"\[\w*\]", "[]", name)


def _inputs(variants: list[Assembled]) -> dict[str, Var]:
    nodes: list[Node] = []
    for built in variants:
        for program in built.kernel.programs:
            for statement in statements(program.body):
                nodes_in(statement, nodes)
    variables = {variable for node in set(nodes) for variable in variable_set(node)}
    ordered = sorted(variables, key=lambda variable: variable.uid)
    return {v.name: v for v in ordered if v.kind in FIELD_KINDS}
