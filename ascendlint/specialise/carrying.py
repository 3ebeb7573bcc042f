"""Finds what a loop changes, and replaces just that by variables."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Final

from ascendlint.events import functions, rewrite, terms
from ascendlint.events import program as p
from ascendlint.events.nodes import LAUNCH_KINDS, MEMO, Kind, Term, Var
from ascendlint.frontend import syntax as s
from ascendlint.specialise import classes, lookup, merging, undefined
from ascendlint.specialise.scopes import Field, Scope
from ascendlint.specialise.types import VOID, IntType, pointer_to
from ascendlint.specialise.values import Address, Cell, Choice, Float, Int, Pointer, Unknown, Value

if TYPE_CHECKING:
    from ascendlint.specialise.evaluator import Evaluator

Changes = dict[Cell, Value]
_PARTS: Final = ("buffer", "slot", "base", "size", "offset")
_WIDE: Final = 1 << 62
_FIXED: Final = (*LAUNCH_KINDS, Kind.CORE_INDEX, Kind.SUB_CORE)


class Form:
    """One kind of value that a cell can hold in the loop, and which of its terms vary."""

    def __init__(self, sample: Value, varying: set[int]) -> None:
        self.sample = sample
        self.varying = varying


class _Memory:
    """What a loop is likely to change. A good guess saves a pass; a bad one only costs one."""

    def __init__(self, node: s.Loop) -> None:
        self.assigned = tuple(dict.fromkeys(_assigned((node.condition, node.step, node.body))))
        self.forms: dict[object, Form] = {}  # From earlier runs of it, by the cell's key.


def _assigned(node: Any) -> Iterator[str]:
    """The plain names that statements assign to directly."""
    if isinstance(node, tuple):
        for item in node:
            yield from _assigned(item)
    elif isinstance(node, s.Assign) or (
        isinstance(node, s.Unary) and node.operator in ("++", "--")
    ):
        target = node.target if isinstance(node, s.Assign) else node.operand
        if isinstance(target, s.Member) and isinstance(target.owner, s.This):
            target = target.name
        if isinstance(target, s.Name) and len(target.parts) == 1:
            yield target.parts[0].name
    elif isinstance(node, s.Binary):
        yield from _assigned((node.left, node.right))
    elif isinstance(node, s.Evaluate):
        yield from _assigned(node.value)
    elif isinstance(node, s.Block):
        declared = {x.name.parts[-1].name for x in node.statements if isinstance(x, s.Variable)}
        yield from (name for name in _assigned(node.statements) if name not in declared)
    elif isinstance(node, s.If) and not node.constexpr:
        yield from _assigned((node.then, node.otherwise))
    elif isinstance(node, s.Loop):
        yield from _assigned(node.body)


def _is_unset(value: Value) -> bool:
    """A tensor that has no address yet counts: the loop gives it one before it uses it."""
    if isinstance(value, Pointer):
        return value.target is None and value.type is pointer_to(VOID)
    return isinstance(value, Unknown) and not value.reason


def _choose(condition: Term, a: Any, b: Any, sample: Value) -> Any:
    if isinstance(sample, Float):
        return functions.apply("fite", condition, a, b)
    return terms.ite(condition, a, b)


class Changing:
    def __init__(self, m: Evaluator, node: s.Loop, scope: Scope) -> None:
        self.m = m
        self.start = m.clock
        self.node = node
        self.scope = scope
        self.presumed: set[Cell] = set()  # Unset, and given a form from an earlier run.
        self.forms: dict[Cell, list[Form]] = {}
        self.heads: dict[Cell, tuple[Var | None, list[list[Any]]]] = {}
        self.firsts: dict[Var, Any] = {}
        # For a number that may be unset at the start: a variable that is 1 once it is set.
        self.set_flags: dict[Cell, Var] = {}
        self.never_set: set[Cell] = set()  # As `sum` is by `sum += x`.
        self.carried: list[p.Carried] = []
        self.has_recalled = False

    def _options(self, value: Value) -> list[tuple[Term, Value]]:
        if isinstance(value, Unknown) and value.reason and isinstance(value.type, IntType):
            value = Int(self.m.integer(value), value.type)
        options = merging.alternatives(value)
        return [(when, x) for when, x in options if not _is_unset(x) and not self._dangles(x)]

    def _dangles(self, value: Value) -> bool:
        """Whether it points to a variable of the loop's body."""
        target = value.target if isinstance(value, Pointer) else None
        return getattr(getattr(target, "target", target), "born", 0) > self.start

    @property
    def memory(self) -> _Memory:
        key = ("loop", self.node, self.m.frame.depth)
        memory: _Memory = MEMO.get(key) or MEMO.setdefault(key, _Memory(self.node))
        return memory

    def _recall(self) -> None:
        self.has_recalled = True
        m = self.m
        for key, form in self.memory.forms.items():
            cell = m.latest.get(key)
            if cell is not None and cell not in self.forms:
                options = self._options(cell.value)
                if all(merging.same_form(x, form.sample) for _, x in options):
                    sample = options[0][1] if options else form.sample
                    if sample.type is cell.type or not isinstance(sample, (Int, Float)):
                        self.forms[cell] = [Form(sample, set(form.varying))]
                        if not options:
                            self.presumed.add(cell)
        for name in self.memory.assigned:
            found = lookup.unqualified(m, self.scope, name)
            if isinstance(found, Field) and m.frame.this is not None:
                part = classes.part(m.frame.this, found.owner)
                found = part and part.fields.get(name)
            if not isinstance(found, Cell) or not isinstance(found.type, IntType):
                continue
            if isinstance(found.value, Int) or _is_unset(found.value):
                self.forms.setdefault(found, [Form(Int(0, found.type), {0})])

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
            forms = []
            for _, option in self._options(cell.value):
                if not any(merging.same_form(form.sample, option) for form in forms):
                    forms.append(Form(option, set()))
        covered = True
        for _, option in self._options(value):
            parts = merging.terms_of(option)
            index = next(
                (i for i, x in enumerate(forms) if merging.same_form(x.sample, option)), None
            )
            if index is None:
                fixed = [all(v.kind in _FIXED for v in rewrite.variable_set(x)) for x in parts]
                forms.append(Form(option, {i for i, is_fixed in enumerate(fixed) if not is_fixed}))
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
            value = merging.with_terms(forms[-1].sample, parts[-1])
            if len(forms) > 1:
                selector = self.m.fresh(cell.name, Kind.LOOP, 0, len(forms) - 1)
                self.firsts[selector] = which
                for index in range(len(forms) - 2, -1, -1):
                    option = merging.with_terms(forms[index].sample, parts[index])
                    value = Choice(terms.eq(selector, index), option, value)
            if (doubt := cell.value.doubt) is not None:
                flag = self.set_flags[cell] = self.m.fresh(cell.name, Kind.LOOP, 0, 1)
                self.firsts[flag] = doubt.is_set
                value = undefined.doubted(value, doubt._replace(is_set=terms.truth(flag)))
            self.heads[cell] = (selector, parts)
            self.m.write(cell, value)

    def settle(self, changes: Changes | None) -> bool:
        """Whether a pass changed nothing unforeseen. If so, `carried` describes it."""
        settled = True
        for cell, value in (changes or {}).items():
            head = self.heads.get(cell)
            settled &= self._learn(cell, value, head[1] if head else None)
        for cell in self.presumed - (changes or {}).keys():
            if isinstance(self.forms[cell][0].sample, Address):
                self.presumed.remove(cell)
                del self.forms[cell]
                self.memory.forms.pop(cell.key, None)
                settled = False
        if not settled:
            return False
        self.carried = []
        for cell, (selector, head_parts) in self.heads.items():
            forms = self.forms[cell]
            value = (changes or {}).get(cell, cell.value)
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
            if value is cell.value:
                self.memory.forms.pop(cell.key, None)
            elif len(forms) == 1 and not isinstance(forms[0].sample, Pointer):
                self.memory.forms[cell.key] = forms[0]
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
