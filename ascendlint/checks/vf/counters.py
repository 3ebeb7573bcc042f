"""Masks that `UpdateMask` makes from a counter."""

from __future__ import annotations

from typing import Any

from ascendlint.analysis.scopes import loop_variables
from ascendlint.checks.vf.function import Function, instructions_in, is_among, reads_and_writes
from ascendlint.events import nodes as n
from ascendlint.events import terms as t
from ascendlint.events.nodes import Node, Term
from ascendlint.events.program import Loop, Operation
from ascendlint.events.registers import RegisterOp
from ascendlint.events.rewrite import ideal, substitute, variable_set, walk
from ascendlint.events.traverse import statements
from ascendlint.messages import msg

_ACCUMULATING = ("Add", "Max", "Min", "Mul", "MulAddDst", "Axpy")


def check(function: Function) -> None:
    computing = (s for s in function.instructions if isinstance(s, RegisterOp))
    updates = [s for s in computing if s.name == "UpdateMask"]
    for place, update in enumerate(updates):
        if loops := function.loops(update):
            _spent(function, update, updates[:place])
            _taken_twice(function, update, loops[-1])
            if _varies(update.inputs[0], loops[-1]):
                _tail(function, update, loops[-1], len(updates) == 1)
            else:
                _stuck(function, update, loops[-1])


def _misused(
    function: Function, update: RegisterOp, fault: str, advice: str, when: list[Term], *others: Any
) -> None:
    """`fault` is a template for the counter's name, and `others` are those of `Function.warn`."""
    help = msg("UpdateMask takes the lanes that it enables off its argument; {0}", msg(advice))
    message = msg(fault, update.params["counter"])
    function.warn("vf/mask-counter", update, message, help, when, *others)


def _varies(term: Term, loop: Loop) -> bool:
    return not variable_set(term).isdisjoint(loop_variables(loop))


def _in_iteration(
    function: Function, update: RegisterOp, chosen: Loop | None
) -> tuple[Term, list[Term]]:
    """The count in one loop's second iteration and the others' first, and the way there."""
    count: Term = update.inputs[0]
    needed = function.facts(update)[len(function.facts(function.whole)) :]
    for loop in reversed(function.loops(update)):
        values, reached = function.view.unrolled(loop, int(loop is chosen))
        count = substitute(count, values)
        needed = [*(substitute(fact, values) for fact in needed), *reached]
    return ideal(count), [ideal(fact) for fact in needed]


def _spent(function: Function, update: RegisterOp, before: list[RegisterOp]) -> None:
    loops = function.loops(update)
    same = [s for s in before if s.params["variable"] == update.params["variable"]]
    drained = [s for s in same if function.loops(s) and function.loops(s)[-1] not in loops]
    suspects: list[tuple[Loop | None, RegisterOp]] = [(None, s) for s in drained[-1:]]
    suspects += [(loop, update) for loop in loops[:-1] if _varies(update.inputs[0], loop)]
    for loop, culprit in suspects:
        count, needed = _in_iteration(function, update, loop)
        start, _ = _in_iteration(function, culprit, None)
        if start != 0 and function.solver.proves(t.le(count, 0), [*needed, t.ge(start, 0)]):
            fault = "`{0}` is already used up here, so the mask is empty"
            advice = "give each run of masks a fresh copy of the count"
            why = "it is not set again in this loop" if loop else "this uses it up"
            when = [*needed, t.gt(start, 0)]
            _misused(function, update, fault, advice, when, (loop or culprit, why))


def _taken_twice(function: Function, update: RegisterOp, loop: Loop) -> None:
    count, lanes = update.inputs[0], update.params["lanes"]
    for carried in loop.carried:
        left = t.maximum(t.sub(count, lanes), 0)
        if carried.variable is count and ideal(carried.next) is t.sub(left, lanes):
            fault, advice = "`{0}` is reduced twice in each iteration", "remove the subtraction"
            _misused(function, update, fault, advice, [function.view.twice(loop)])


def _stuck(function: Function, update: RegisterOp, loop: Loop) -> None:
    """The loop takes one step for each register of `total` elements, but the count stays."""
    if not isinstance(loop.trips, Node):
        return
    count, lanes = ideal(update.inputs[0]), update.params["lanes"]
    for total in walk([count]):
        is_total = count in (total, t.minimum(total, lanes))
        if is_total and ideal(loop.trips) is t.ceil_div(total, lanes):
            fault = "`{0}` is the same in every iteration, so the last mask is not cut to the tail"
            advice = "pass it one counter that lives across the iterations"
            when = [t.gt(total, lanes), t.ne(t.mod(total, lanes), 0)]
            other = loop, "this loop runs once for each register of elements"
            _misused(function, update, fault, advice, when, other)


def _tail(function: Function, update: RegisterOp, loop: Loop, is_only: bool) -> None:
    """A register that gathers whole vectors must not be cut to the last, partial one."""
    inside = instructions_in(statements(loop.body))
    first = substitute(update.inputs[0], function.view.unrolled(loop, 0)[0])
    lanes = update.params["lanes"]
    when = [function.view.twice(loop), t.gt(first, lanes), t.ne(t.mod(first, lanes), 0)]
    if loop.trips is None or ideal(loop.trips) != t.ceil_div(ideal(first), lanes):
        return
    later = function.instructions[function.instructions.index(inside[-1]) + 1 :]
    for step in inside:
        if isinstance(step, Operation) or step.name not in _ACCUMULATING or step.mask is None:
            continue
        total = step.outputs[0]
        writers = [s for s in inside if is_among(total, reads_and_writes(s)[1])]
        if writers != [step] or not is_among(total, reads_and_writes(step)[0]):
            continue
        use = next((s for s in later if is_among(total, sum(reads_and_writes(s), []))), None)
        if not (isinstance(use, RegisterOp) and use.name == "Reduce" and use.mask is not None):
            continue
        cuts = _varies(step.mask.end, loop) and step.params.get("MaskMergeMode") != "MERGING"
        if cuts and step.mask.end == update.outputs[0][1]:
            message = msg("the last, partial mask zeroes earlier results in `{0}`", total.name)
            help = "use MaskMergeMode::MERGING, or make the tail neutral and use a full mask"
            function.warn("vf/tail-mask", step, message, help, when, (use, "it is reduced here"))
        elif is_only and any(v.kind is not n.Kind.UNKNOWN for v in variable_set(use.mask.end)):
            fault = "`{0}` is reduced under the loop's last mask, which drops lanes"
            help, other = "reduce under a full mask", (update, "the mask is made here")
            function.warn("vf/tail-mask", use, msg(fault, total.name), help, when, other)
