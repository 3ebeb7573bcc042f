"""Finding and shrinking models by concrete search.

A move takes a condition that fails, and pushes the value that it needs down the term to a single
variable. The choices come from a generator with a fixed seed, so a search always repeats.
"""

from __future__ import annotations

from collections.abc import Sequence
from random import Random
from typing import Final

from ascendlint.events import nodes as n
from ascendlint.events import terms
from ascendlint.events.nodes import Node, Term, Var
from ascendlint.solver.models import Model, nearest

Move = tuple[Var, int]
_PATIENCE: Final = 14  # Moves without progress.


class Search:
    def __init__(self, conditions: Sequence[Node], start: Model) -> None:
        self.conditions = conditions
        self.model = Model(start.values, start.default)
        self.random = Random(len(conditions))
        self.evaluated = 0  # Nodes, as a measure of the work done.

    def run(self, moves: int) -> Model | None:
        failing = self._failing(self.model)
        fewest, stalled = len(failing), 0
        # A search that is stuck makes the same few moves again and again.
        tried: dict[tuple[Model, int, Move], tuple[Model, list[Node], int]] = {}
        for _ in range(moves):
            fewest, stalled = (len(failing), 0) if len(failing) < fewest else (fewest, stalled + 1)
            if not failing or stalled > _PATIENCE:
                break
            move = self._push(self._pick(failing), 1, 0)
            if move is None:
                continue
            key, before = (self.model, len(self.model.known), move), self.evaluated
            if key not in tried:
                trial = self.model.changed(*move)
                tried[key] = trial, self._failing(trial), self.evaluated - before
            trial, still, work = tried[key]
            self.evaluated = before + work
            if len(still) <= len(failing) or self.random.random() < 0.3:
                self.model, failing = trial, still
        return None if failing else self.model

    def _failing(self, model: Model) -> list[Node]:
        known = model.known
        kept = len(known)
        failing = [x for x in self.conditions if not (known[x] if x in known else model.compute(x))]
        self.evaluated += 25 + len(known) - kept * 4 // 5
        return failing

    def _pick(self, choices: Sequence[Node]) -> Node:
        return choices[int(self.random.random() * len(choices))]

    def _push(self, term: Term, wanted: int, slack: int) -> Move | None:
        """A move that brings `term` to `wanted`, or past it in the direction of `slack`."""
        if not isinstance(term, Node):
            return None
        op, args, model = term.op, term.args, self.model
        if isinstance(term, Var):
            if term.is_real:
                return None
            chosen = nearest(term, wanted - (term.modulus - 1 if slack < 0 else 0))
            return None if chosen == model.of(term) else (term, chosen)
        if op in terms.CONDITIONS:
            return self._push_condition(term, wanted > 0)
        if op is n.SUM:
            change = wanted - model.of(term)
            scaled = dict(zip(args, term.data[1], strict=True))
            able = [x for x, c in scaled.items() if x.lo <= model.of(x) + change // c <= x.hi]
            part = self._pick(able or args)
            return self._push_scaled(part, scaled[part], change, slack)
        if op is n.MUL:
            factor = self._pick([x for x in args if model.of(x) == 0] or args)
            rest = model.of(term) // model.of(factor) if model.of(factor) else 0
            if rest == 0:
                return self._push(factor, 1, 1)
            return self._push_scaled(factor, rest, wanted - model.of(term), slack)
        if op is n.ITE:
            taken = model.of(args[0])
            arm = args[1 if taken else 2]
            if isinstance(arm, int) or self.random.random() < 0.3:
                return self._push(args[0], 1 - taken, 0)
            return self._push(arm, wanted, slack)
        if op is n.WRAP:
            return self._push_wrapped(term, wanted, slack)
        if op is n.SELECT:
            return self._push(terms.select(term.data, model.of(args[0])), wanted, slack)
        if op is n.MIN or op is n.MAX:
            sides = [x for x in args if isinstance(x, Node)]
            if (wanted > model.of(term)) == (op is n.MIN):
                sides = [x for x in sides if model.of(x) == model.of(term)]
            return self._push(self._pick(sides), wanted, slack) if sides else None
        if op is n.DIV or op is n.MOD:
            return self._push_division(term, wanted, slack)
        parts = [x for x in args if isinstance(x, Node)]
        return self._push(self._pick(parts), self.random.choice((0, 1, 2, 8, 32, wanted)), 0)

    def _push_condition(self, condition: Node, holds: bool) -> Move | None:
        op, args, model = condition.op, condition.args, self.model
        if op is n.NOT:
            return self._push(args[0], 0 if holds else 1, 0)
        if op is n.LE:
            return self._push(args[0], 0, -1) if holds else self._push(args[0], 1, 1)
        if op is n.EQ:
            if holds:
                return self._push(args[0], 0, 0)
            up = args[0].lo >= 0 or (args[0].hi > 0 and self.random.random() < 0.6)
            return self._push(args[0], 1, 1) if up else self._push(args[0], -1, -1)
        wrong = [x for x in args if bool(model.of(x)) != holds]
        return self._push(self._pick(wrong or args), int(holds), 0)

    def _push_scaled(self, part: Node, scale: int, change: int, slack: int) -> Move | None:
        direction = (slack or change) * scale
        step = -(-change // scale) if direction > 0 else change // scale
        return self._push(part, self.model.of(part) + step, slack if scale > 0 else -slack)

    def _push_wrapped(self, term: Node, wanted: int, slack: int) -> Move | None:
        if term.hi // 2 < wanted <= term.hi and term.args[0].lo < 0 and self.random.random() < 0.5:
            return self._push(term.args[0], -1, -1)
        return self._push(term.args[0], wanted, slack)

    def _push_division(self, term: Node, wanted: int, slack: int) -> Move | None:
        a, b = term.args
        top, bottom = self.model.of(a), self.model.of(b)
        if bottom <= 0:
            return self._push(b, 1, 1)
        if isinstance(a, int) or (isinstance(b, Node) and self.random.random() < 0.25):
            if term.op is n.DIV:
                return self._push(b, max(top // wanted, 1) if wanted > 0 else top + 1, -slack)
            return self._push(b, self.random.choice((max(top - wanted, 1), bottom + 1)), 0)
        if term.op is n.DIV:
            return self._push(a, wanted * bottom + (bottom - 1 if slack < 0 else 0), slack)
        if wanted >= bottom and isinstance(b, Node):
            return self._push(b, wanted + 1, 1)
        target = top + (wanted - top) % bottom
        if target > bottom and self.random.random() < 0.3:
            target -= bottom
        return self._push(a, target, 0)


def shrink(model: Model, conditions: Sequence[Node], free: Sequence[Var]) -> Model:
    """A model of the same conditions in which each of these variables is as near 1 as was found."""
    for _ in range(3):
        before = model
        for variable in free:
            if not variable.is_real:
                model = _shrink_one(model, conditions, variable)
        if model is before:
            break
    return model


def _shrink_one(model: Model, conditions: Sequence[Node], variable: Var) -> Model:
    now = model.of(variable)
    floor = Model().of(variable)
    for wanted in (floor, floor + 1, 0, 2, 3, 4, 8, 9, 16, 17, 32, 33, 64):
        value = nearest(variable, wanted)
        if value == now or (abs(value) > abs(now) and wanted != floor):
            return model
        if (trial := model.changed(variable, value)).satisfies(conditions):
            return trial
    sign = 1 if now > 0 else -1
    for step in (1, 32):  # The second keeps any alignment that the value had.
        low, high = 0, abs(now) // step
        rest = abs(now) % step
        while low < high:
            middle = (low + high) // 2
            value = nearest(variable, sign * (middle * step + rest))
            if (trial := model.changed(variable, value)).satisfies(conditions):
                model, high = trial, middle
            else:
                low = middle + 1
        now = model.of(variable)
    return model
