"""Finds what a loop changes, and replaces just that by variables.

A pass runs the body with a variable for each term that is expected to change. If it changes another
term too, the pass is thrown away and run again. `LoopMemory` carries what was learnt to the next
run of the same loop, so that one pass is usually enough.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Final

from ascendlint.events import functions, rewrite, terms
from ascendlint.events import program as p
from ascendlint.events.nodes import ITE, LAUNCH_KINDS, Kind, Node, Term, Var
from ascendlint.frontend import syntax as s
from ascendlint.specialise import classes, lookup, merging, undefined
from ascendlint.specialise.loop_memory import Form, memory_of
from ascendlint.specialise.scopes import Field, Scope
from ascendlint.specialise.types import VOID, IntType, pointer_to
from ascendlint.specialise.values import Address, Cell, Choice, Float, Int, Pointer, Unknown, Value

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator

Changes = dict[Cell, Value]
_PARTS: Final = ("buffer", "slot", "base", "size", "offset")
_WIDE: Final = 1 << 62
_SCOUTING_PASSES: Final = 2
_FIXED: Final = (*LAUNCH_KINDS, Kind.CORE_INDEX, Kind.SUB_CORE)


def _is_unset(value: Value) -> bool:
    """A tensor that has no address yet counts: the loop gives it one before it uses it."""
    if isinstance(value, Pointer):
        return value.target is None and value.type is pointer_to(VOID)
    return isinstance(value, Unknown) and not value.reason


def _is_fixed(term: Any) -> bool:
    """Whether a term is the same throughout a core's run."""
    return all(variable.kind in _FIXED for variable in rewrite.variable_set(term))


def _other_arm(term: Any, old: Any) -> Any:
    """The `new` of `c ? new : old`, which is what an assignment under a condition leaves."""
    while isinstance(term, Node) and term.op is ITE and old in term.args[1:]:
        term = term.args[2 if term.args[1] == old else 1]
    return term


def _outlives_run(value: Value) -> bool:
    """Whether a value means the same in another run. A pointer to a variable does not."""
    return isinstance(value, (Int, Float, Address)) or (
        isinstance(value, Pointer) and value.target is None
    )


def _choose(condition: Term, a: Any, b: Any, sample: Value) -> Any:
    if isinstance(sample, Float):
        return functions.apply("fite", condition, a, b)
    return terms.ite(condition, a, b)


class Changing:
    def __init__(self, m: Evaluator, node: s.Loop, scope: Scope) -> None:
        self.m = m
        self.start = m.clock
        self.memory = memory_of(node, m.frame.depth)
        self.scope = scope
        self.presumed: dict[Cell, list[Form]] = {}  # Forms that only an earlier run has shown.
        self.widened: dict[Form, Value] = {}  # Each form as this pass began with it.
        self.forms: dict[Cell, list[Form]] = {}
        self.heads: dict[Cell, tuple[Var | None, list[list[Any]]]] = {}
        self.firsts: dict[Var, Any] = {}
        # For a number that may be unset at the start: a variable that is 1 once it is set.
        self.set_flags: dict[Cell, Var] = {}
        self.never_set: set[Cell] = set()  # As `sum` is by `sum += x`.
        self.carried: list[p.Carried] = []
        self.has_recalled = False
        self.passes = 0
        self.mark = 0  # The journal's length when this pass began.
        self.is_scouting = False  # This pass will be thrown away: it only finds what changes.

    def _options(self, value: Value) -> list[tuple[Term, Value]]:
        if isinstance(value, Unknown) and value.reason and isinstance(value.type, IntType):
            value = Int(self.m.integer(value), value.type)
        options = merging.alternatives(value)
        return [(when, x) for when, x in options if not _is_unset(x) and not self._dangles(x)]

    def _dangles(self, value: Value) -> bool:
        """Whether it points to a variable of the loop's body."""
        target = value.target if isinstance(value, Pointer) else None
        return getattr(getattr(target, "target", target), "born", 0) > self.start

    def _recall(self) -> None:
        self.has_recalled = True
        m = self.m
        for key, remembered in self.memory.forms.items():
            if key not in m.latest and key in self.memory.states:
                m.state(*self.memory.states[key])
            cell = m.latest.get(key)
            if cell is not None and cell not in self.forms:
                self._recall_forms(cell, remembered)
        for name in self.memory.assigned:
            found = lookup.unqualified(m, self.scope, name)
            if isinstance(found, Field) and m.frame.this is not None:
                part = classes.part(m.frame.this, found.owner)
                found = part and part.fields.get(name)
            if not isinstance(found, Cell) or not isinstance(found.type, IntType):
                continue
            if isinstance(found.value, Int) or _is_unset(found.value):
                self.forms.setdefault(found, [Form(Int(0, found.type), {0})])

    def _recall_forms(self, cell: Cell, remembered: list[Form]) -> None:
        """Expect the forms that a cell of this key had in an earlier run, if they fit its value."""
        forms, unseen = [], list(remembered)
        for sample in self._samples(cell.value):
            match = next((x for x in unseen if merging.same_form(sample, x.sample)), None)
            if match is None:
                return
            unseen.remove(match)
            forms.append(Form(sample, set(match.varying)))
        presumed = [Form(x.sample, set(x.varying)) for x in unseen]
        numbers = [x.sample for x in forms + presumed if isinstance(x.sample, (Int, Float))]
        if all(number.type is cell.type for number in numbers):
            self.forms[cell] = forms + presumed
            if presumed and not numbers:
                self.presumed[cell] = presumed

    def _samples(self, value: Value) -> list[Value]:
        """One value of each form that a value can have."""
        found: list[Value] = []
        for _, option in self._options(value):
            if not any(merging.same_form(sample, option) for sample in found):
                found.append(option)
        return found

    def _outcome(self, form: Form, value: Value) -> Value | None:
        """What a pass left of a presumed form. None if it never gave the cell that form."""
        head = self.widened[form]
        options = (x for _, x in self._options(value) if merging.same_form(x, head))
        return next((x for x in options if x is not head), None)

    def _is_confirmed(self, form: Form, outcome: Value) -> bool:
        """Whether the fixed terms of a presumed form came true. If not, they are guessed again."""
        guessed, parts = merging.terms_of(self.widened[form]), list(merging.terms_of(outcome))
        wrong = [i for i, x in enumerate(parts) if x != guessed[i] and i not in form.varying]
        for index in wrong:
            parts[index] = _other_arm(parts[index], guessed[index])
            if not _is_fixed(parts[index]):
                form.varying.add(index)
        if wrong:
            form.sample = merging.with_terms(outcome, parts)
        return not wrong

    def _test_guesses(self, changes: Changes) -> set[Cell]:
        """The cells whose presumed forms did not come true. At a second miss they are forgotten."""
        wrong = set()
        for cell, presumed in list(self.presumed.items()):
            outcomes = [self._outcome(form, changes.get(cell, cell.value)) for form in presumed]
            pairs = zip(presumed, outcomes, strict=True)
            if [x for x, outcome in pairs if not (outcome and self._is_confirmed(x, outcome))]:
                wrong.add(cell)
                if self.passes == 1 and None not in outcomes:
                    continue
                del self.forms[cell]
                self.memory.forms.pop(cell.key, None)
            del self.presumed[cell]
        return wrong

    def expect(self, changes: Changes) -> None:
        """Learn from iterations that were run on the values that the cells hold now."""
        for cell, value in changes.items():
            self._learn(cell, value, None)

    def _learn(self, cell: Cell, value: Value, head: list[list[Any]] | None) -> bool:
        """Widen a cell's forms to cover a value. True if they already did."""
        if value is cell.value or cell.born > self.start:  # The latter: left by an earlier pass.
            return True
        forms = self.forms.get(cell)
        if forms is None:
            forms = [Form(sample, set()) for sample in self._samples(cell.value)]
        covered = True
        for _, option in self._options(value):
            parts = merging.terms_of(option)
            index = next(
                (i for i, x in enumerate(forms) if merging.same_form(x.sample, option)), None
            )
            if index is None:
                forms.append(Form(option, {i for i, x in enumerate(parts) if not _is_fixed(x)}))
                covered = False
                continue
            form = forms[index]
            before = head[index] if head and index < len(head) else merging.terms_of(form.sample)
            differing = {i for i, (a, b) in enumerate(zip(before, parts, strict=True)) if a != b}
            if head is None and cell.value.doubt is not None:
                differing = set(range(len(parts)))  # Whether it is set may change, if nothing else.
            covered &= differing <= form.varying
            form.varying |= differing
        if len(forms) > 1 and cell not in self.forms:
            covered = False
        if not covered:
            self.forms[cell] = forms
        return covered

    def _projected(
        self, value: Value, forms: list[Form], absent: Any
    ) -> tuple[Any, list[list[Any]]]:
        """Which form a value has, and the terms for each. `absent` fills in for the others."""
        which, parts = absent[0], [list(row) for row in absent[1]]
        seen: set[int] = set()
        for when, option in self._options(value):
            for index, form in enumerate(forms):
                if merging.same_form(form.sample, option):
                    mine = merging.terms_of(option)
                    which = terms.ite(when, index, which) if seen else index
                    if index in seen:
                        pairs = zip(mine, parts[index], strict=True)
                        mine = tuple(_choose(when, a, b, option) for a, b in pairs)
                    parts[index] = list(mine)
                    seen.add(index)
                    break
        return which, parts

    def _variable(self, cell: Cell, form: Form, part: int, first: Any) -> Var:
        sample, name = form.sample, cell.name
        if isinstance(sample, Int):
            lo, hi = sample.type.lo, sample.type.hi
        elif isinstance(sample, Address):
            owner = cell.key[0] if isinstance(cell.key, tuple) else ""
            name = f"{owner or name}.{_PARTS[part]}"
            lo, hi = (-1, 1 << 16) if part == 0 else (-_WIDE, _WIDE)
        else:
            lo, hi = -_WIDE, _WIDE
        variable = self.m.fresh(name, Kind.LOOP, lo, hi, isinstance(sample, Float))
        self.firsts[variable] = first
        return variable

    def widen(self) -> None:
        """Give each changing cell the value that it has at the start of any iteration."""
        if not self.has_recalled:
            self._recall()
        self.heads.clear()
        self.firsts.clear()
        self.set_flags.clear()
        for cell, forms in self.forms.items():
            blank = [
                [0 if i in form.varying else x for i, x in enumerate(merging.terms_of(form.sample))]
                for form in forms
            ]
            which, parts = self._projected(cell.value, forms, (0, blank))
            for form, row in zip(forms, parts, strict=True):
                for part in sorted(form.varying):
                    row[part] = self._variable(cell, form, part, row[part])
            selector = None
            for form, row in zip(forms, parts, strict=True):
                self.widened[form] = merging.with_terms(form.sample, row)
            value = self.widened[forms[-1]]
            if len(forms) > 1:
                selector = self.m.fresh(cell.name, Kind.LOOP, 0, len(forms) - 1)
                self.firsts[selector] = which
                for index in range(len(forms) - 2, -1, -1):
                    value = Choice(terms.eq(selector, index), self.widened[forms[index]], value)
            if (doubt := cell.value.doubt) is not None:
                flag = self.set_flags[cell] = self.m.fresh(cell.name, Kind.LOOP, 0, 1)
                self.firsts[flag] = doubt.is_set
                value = undefined.doubted(value, doubt._replace(is_set=terms.truth(flag)))
            self.heads[cell] = (selector, parts)
            self.m.write(cell, value)

    def begin_pass(self) -> None:
        self.widen()
        self.passes += 1
        self.mark = len(self.m.journal)
        self.is_scouting = False

    def may_scout(self, inner: Changing) -> bool:
        """Whether this pass is all but lost, so that the loop `inner` in it need not settle.

        It is if a cell has changed that was not expected to. Without this, a nest of loops would
        run its innermost body again for each level.
        """
        if not self.is_scouting and self.passes <= _SCOUTING_PASSES:
            written = dict(reversed(self.m.journal[self.mark :]))  # What each held at first.
            changed = [cell for cell, old in written.items() if merging.differ(old, cell.value)]
            self.is_scouting = any(
                cell.born <= self.start and cell not in self.forms
                for cell in (*inner.forms, *changed)
            )
        return self.is_scouting

    def _remember(self, changes: Changes) -> None:
        memory = self.memory
        for cell, forms in self.forms.items():
            if changes.get(cell, cell.value) is cell.value:
                memory.forms.pop(cell.key, None)
            elif all(_outlives_run(form.sample) for form in forms):
                memory.forms[cell.key] = forms
                if cell.key in self.m.states:
                    memory.states[cell.key] = self.m.states[cell.key]

    def settle(self, changes: Changes | None) -> bool:
        """Whether a pass changed nothing unforeseen. If so, `carried` describes it."""
        changes = changes or {}
        wrong = self._test_guesses(changes)
        settled = not (wrong or self.is_scouting)
        for cell, value in changes.items():
            if cell not in wrong:
                head = self.heads.get(cell)
                settled &= self._learn(cell, value, head[1] if head else None)
        self._remember(changes)
        if not settled:
            return False
        self.carried = []
        for cell, (selector, head_parts) in self.heads.items():
            forms = self.forms[cell]
            value = changes.get(cell, cell.value)
            which, parts = self._projected(value, forms, (selector or 0, head_parts))
            if selector is not None:
                self.carried.append(p.Carried(selector, self.firsts[selector], which))
            if (flag := self.set_flags.get(cell)) is not None:
                # One that the body may set is trusted from the second iteration on.
                if undefined.set_when(value) is terms.truth(flag):
                    self.never_set.add(cell)
                following = flag if cell in self.never_set else 1
                self.carried.append(p.Carried(flag, self.firsts[flag], following))
            for form, before, after in zip(forms, head_parts, parts, strict=True):
                for part in sorted(form.varying):
                    self.carried.append(
                        p.Carried(before[part], self.firsts[before[part]], after[part])
                    )
        return True

    def conclude(self, afterwards: Callable[[Any], Any]) -> None:
        """Give each cell the value that it has when the loop ends."""

        def final(value: Value) -> Value:
            if isinstance(value, Choice):
                then, otherwise = final(value.then), final(value.otherwise)
                return merging.merge(self.m, afterwards(value.condition), then, otherwise)
            return merging.with_terms(value, [afterwards(x) for x in merging.terms_of(value)])

        for cell in self.heads:
            value = final(cell.value)
            if cell in self.never_set and (doubt := cell.value.doubt) is not None:
                is_set = self.firsts[self.set_flags[cell]]
                value = undefined.doubted(value, doubt._replace(is_set=is_set))
            self.m.write(cell, value)
