"""Runs one variant of a kernel entry, and returns its event program."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Final, NamedTuple

from ascendlint.events import program as p
from ascendlint.events import rewrite
from ascendlint.events.nodes import Kind
from ascendlint.events.regions import Place
from ascendlint.events.simplify import simplify
from ascendlint.events.target import Target
from ascendlint.events.threads import MOST_BLOCKS, Threads, rebuilt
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
    threads,
    tiling,
    typenames,
    types,
)
from ascendlint.specialise.evaluator import Evaluator
from ascendlint.specialise.native import NotUnderstood, Tally, TallyWanted, ThreadsWanted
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
    follows_threads: bool = True  # If not, each SIMT function that it launches is only summarised.
    is_simt: bool | None = None  # Whether it is SIMT throughout. With None, its code tells.


class _Retry(Exception):
    def __init__(self, instance: Instance) -> None:
        self.instance = instance


def specialise(unit: Translation, entry: Entry, instance: Instance) -> p.Program:
    tallies: frozenset[Tally] = frozenset()
    while True:
        try:
            return _program(unit, entry, instance, tallies)
        except TallyWanted as wanted:
            tallies |= {wanted.tally}
        except ThreadsWanted:
            target = replace(instance.target, most_cores=MOST_BLOCKS)
            with suppress(_Retry):
                return _program(
                    unit, entry, instance._replace(is_simt=True, target=target), tallies
                )
            instance = instance._replace(is_simt=False)
        except _Retry as retry:
            instance = retry.instance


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
    m.follows_threads = instance.follows_threads
    m.is_simt = instance.is_simt if entry.specifiers.isdisjoint(_TASK_TYPES) else False
    m.frame = frame = Frame(entry.name, None, None, 0, False)
    m.at = entry.position
    body = m.body
    try:
        _run(m, entry, instance)
    except NotUnderstood as error:
        m.gap(str(error))
    except (OutOfSteps, RecursionError) as limit:
        if m.thread_steps:
            raise _Retry(instance._replace(follows_threads=False)) from None
        reason = "the kernel is too large: evaluation ran out of steps"
        if isinstance(limit, RecursionError):
            reason = "calls, templates or expressions nest too deeply"
        del body[_finished(body) :]
        body.append(p.NotModelled(Site(entry.position, frame.name), reason))
    events = simplify(tuple(body), m.closed_forms)
    if m.thread_steps:
        events = _without_new_gaps(events)
    if m.thread_steps or m.is_simt:
        events = threads.lowered(m, events)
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
    block = node.body.get().block
    if m.is_simt:
        bound, m.in_threads = threads.launch_bound(m, node, scope), True
        code = m.capture(lambda: calls.run_body(m, block, scope))
        if not threads.is_scalar_code(code):
            raise _Retry(instance)
        m.at = entry.position
        m.library.start_threads(m, m.site(), code, bound, m.cells.get(("arrays", "UB"), 0))
        return
    calls.run_body(m, block, scope)
    m.at = entry.position
    m.library.finish(m, m.site())


def _without_new_gaps(body: p.Body) -> p.Body:
    """Leave only the summary of a SIMT function that needs a value which was not understood."""

    def summarised(s: p.Statement, is_any: bool) -> p.Statement:
        if isinstance(s, Threads) and s.summary and (is_any or _gaps(s.body)):
            return s.summary
        return s

    for is_any in (False, True):  # The value may also come through a loop around the launch.
        if _gaps(body):
            body = simplify(rebuilt(body, partial(summarised, is_any=is_any)), {})
    return body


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
