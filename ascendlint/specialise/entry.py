"""Runs one variant of a kernel entry, and returns its event program."""

from __future__ import annotations

from typing import Any, Final, NamedTuple

from ascendlint.events import program as p
from ascendlint.events import rewrite
from ascendlint.events.nodes import Kind
from ascendlint.events.regions import Place
from ascendlint.events.simplify import simplify
from ascendlint.events.target import Target
from ascendlint.events.traverse import nodes_in
from ascendlint.events.traverse import statements as all_statements
from ascendlint.findings import Gap
from ascendlint.frontend import syntax as s
from ascendlint.positions import Site
from ascendlint.specialise import (
    assumptions,
    calls,
    pointers,
    templates,
    tiling,
    typenames,
    types,
)
from ascendlint.specialise.evaluator import Evaluator
from ascendlint.specialise.native import NotUnderstood, Tally, TallyWanted
from ascendlint.specialise.scopes import Scope
from ascendlint.specialise.state import DEFAULT_BUDGET, Frame, OutOfSteps
from ascendlint.specialise.translation import Entry, Translation
from ascendlint.specialise.types import ClassType, PointerType, Type, UnknownType
from ascendlint.specialise.values import Address, OpenField, Unknown, Value

_MIXED: Final = {"mix(1,0)": "MIX_AIC_1_0", "mix(0,1)": "MIX_AIV_1_0", "mix(1,1)": "MIX_AIC_1_1"}
_TASK_TYPES: Final = {"vector": "AIV_ONLY", "cube": "AIC_ONLY", "mix(1,2)": "MIX_AIC_1_2", **_MIXED}


class Instance(NamedTuple):
    """What selects one program of an entry."""

    target: Target
    core: str
    auto_sync: bool = True
    template_arguments: tuple[Any, ...] = ()  # Syntax, or what `Translation.launches` gave.
    tiling_key: int | None = None  # With None, `TILING_KEY_IS` is false for every key.
    budget: int = DEFAULT_BUDGET
    task_type: str = ""  # From outside the entry's own text.
    folded: tuple[tuple[str, int], ...] = ()  # Tiling fields that are constants here.


def specialise(unit: Translation, entry: Entry, instance: Instance) -> p.Program:
    tallies: frozenset[Tally] = frozenset()
    while True:
        try:
            return _program(unit, entry, instance, tallies)
        except TallyWanted as wanted:
            tallies |= {wanted.tally}


def _program(
    unit: Translation, entry: Entry, instance: Instance, tallies: frozenset[Tally]
) -> p.Program:
    m = Evaluator(unit, instance.target, instance.core, instance.budget)
    m.tallies = tallies
    m.auto_sync, m.tiling_key = instance.auto_sync, instance.tiling_key
    m.folded = dict(instance.folded)
    declared = (kind for word, kind in _TASK_TYPES.items() if word in entry.specifiers)
    m.task_type = instance.task_type or next(declared, "")
    m.is_task_type_fixed = bool(instance.task_type)
    m.frame = frame = Frame(entry.name, None, None, 0, False)
    m.at = entry.position
    body = m.body
    try:
        _run(m, entry, instance)
    except NotUnderstood as error:
        m.gap(str(error))
    except (OutOfSteps, RecursionError) as limit:
        reason = "the kernel is too large: evaluation ran out of steps"
        if isinstance(limit, RecursionError):
            reason = "calls, templates or expressions nest too deeply"
        del body[_finished(body) :]
        body.append(p.NotModelled(Site(entry.position, frame.name), reason))
    events = simplify(tuple(body), m.closed_forms)
    return p.Program(
        core=instance.core,
        body=events,
        buffers=tuple(m.buffers),
        queues=tuple(m.queues),
        gaps=_gaps(events),
        keys_tested=tuple(m.keys_tested),
        task_type=m.task_type,
        steps=m.steps,
        tiling_fields=tuple(m.tiling_fields),
        rejected=m.rejected,
        tiling_layout=tiling.layout(m),
    )


def _run(m: Evaluator, entry: Entry, instance: Instance) -> None:
    node = entry.node
    if isinstance(node, s.Unreadable) or node.body is None:
        raise NotUnderstood(getattr(node, "reason", "the kernel has no body"))
    given = [
        typenames.argument(m, item, entry.scope) if isinstance(item, s.Expr) else item
        for item in instance.template_arguments
    ]
    scope = Scope(templates.bind(m, entry.template_parameters, given, entry.scope)[0])
    _bind_parameters(m, entry, scope)
    for assumption in entry.assumptions:
        assumptions.assume(m, assumption, scope)
    m.frame.result = types.VOID
    calls.run_body(m, node.body.get().block, scope)
    m.at = entry.position
    m.library.finish(m, m.site())


def _bind_parameters(m: Evaluator, entry: Entry, scope: Scope) -> None:
    kinds: list[tuple[str, Type]] = []
    for index, parameter in enumerate(entry.parameters):
        name = parameter.name or f"argument{index}"
        if parameter.pack:
            raise NotUnderstood("the kernel takes a pack of arguments")
        kinds.append((name, typenames.type_of(m, parameter.type, scope).bare))
    for index, (name, type) in enumerate(kinds):
        if isinstance(type, PointerType):
            m.tiling_buffer = len(m.buffers)
            m.buffers.append(p.Buffer(name, "GM", "argument", entry.position, parameter=index))
    buffers = iter(range(len(m.buffers)))
    has_record = False
    for name, type in kinds:
        value: Value
        if isinstance(type, (ClassType, UnknownType)):
            prefix, has_record = name + "." if has_record else "", True
            known = isinstance(type, ClassType)
            value = tiling.record(m, type, prefix, name) if known else OpenField(prefix[:-1])  # type: ignore[arg-type]
            scope.names[name] = value
            continue
        if isinstance(type, PointerType):
            value = pointers.cast(m, Address(Place("GM", next(buffers)), type), type)
        elif type.bits:
            m.tiling_fields[name] = None
            value = tiling.scalar(m, type, name, None, Kind.ARGUMENT)
        else:
            value = Unknown(f"the argument `{name}` is not understood", type)
        scope.names[name] = m.new_cell(value, type, name)


def _finished(body: list[p.Statement]) -> int:
    """How many leading statements do not jump to a block that was never closed."""
    for index, statement in enumerate(body):
        inner = list(all_statements((statement,)))
        labels = {x.label for x in inner if isinstance(x, (p.Block, p.Loop))}
        if any(isinstance(x, p.Exit) and x.label not in labels for x in inner):
            return index
    return len(body)


def _gaps(body: p.Body) -> tuple[Gap, ...]:
    """What was not modelled, and each value that was not understood and that matters."""
    gaps: dict[Gap, None] = {}
    unknown: dict[Gap, None] = {}
    seen: set[object] = set()
    for statement in all_statements(body):
        if isinstance(statement, p.NotModelled):
            gaps[Gap(statement.site.position, statement.reason)] = None
        for term in nodes_in(statement, []):
            if (used := rewrite.variable_set(term)) not in seen:
                seen.add(used)
                for variable in sorted(
                    (v for v in used if v.kind is Kind.UNKNOWN), key=lambda v: v.uid
                ):
                    unknown[Gap(variable.position or statement.site.position, variable.name)] = None
    reasons = {gap.reason for gap in gaps}
    for gap in unknown:
        if gap.reason not in reasons:
            reasons.add(gap.reason)
            gaps[gap] = None
    return tuple(gaps)
