"""Tidies a new event program: closed forms, plain branches for early exits, no dead code."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Final

from ascendlint.events import nodes, rewrite, terms
from ascendlint.events import program as p
from ascendlint.events.nodes import Node, Term, Var
from ascendlint.events.scalar_checks import depends_on_inputs, is_scalar_check
from ascendlint.events.termination import endless_when
from ascendlint.events.traverse import bodies, field_names, map_terms, nodes_in, statements

MOST_VALUES: Final = 16  # A carried variable with no more values than this gets their range.


def simplify(body: p.Body, closed_forms: Mapping[Node, Any]) -> p.Body:
    body = _live(_rewritten(body, _Replacing(closed_forms)))
    if narrowed := _small_ranges(body):
        body = _live(_rewritten(body, rewrite.Substitution(narrowed)))
    return body


class _Replacing(rewrite.Substitution):
    """An inner loop's closed forms mention the outer loops' variables, which have theirs."""

    def __init__(self, forms: Mapping[Node, Any]) -> None:
        super().__init__({})
        self.forms = forms
        self._watch(forms)

    def rewrite(self, node: Node) -> Any:
        return self.apply(self.forms[node]) if node in self.forms else super().rewrite(node)


def _rewritten(body: p.Body, change: rewrite.Substitution) -> p.Body:
    result: list[p.Statement] = []
    for statement in body:
        if isinstance(statement, p.If):
            condition = terms.truth(change.apply(statement.condition))
            if isinstance(condition, int):
                result += _rewritten(statement.then if condition else statement.otherwise, change)
            else:
                arms = (_rewritten(arm, change) for arm in bodies(statement))
                result.append(p.If(statement.site, condition, *arms))
        elif isinstance(statement, p.Block):
            inner = _without_exits(_rewritten(statement.body, change), statement.label)
            if _mentions(inner, statement.label):
                result.append(replace(statement, body=inner))
            else:
                result += inner
        elif (inner_body := getattr(statement, "body", None)) is not None:
            names = [name for name in field_names(type(statement)) if name != "body"]
            fields = {name: map_terms(getattr(statement, name), change.apply) for name in names}
            made = replace(statement, body=_rewritten(inner_body, change), **fields)  # type: ignore[call-arg]
            if isinstance(made, p.Loop) and made.condition == 0:
                made = replace(made, body=())
            result.append(made)
        else:
            result.append(map_terms(statement, change.apply))
        if result and isinstance(result[-1], p.Exit):
            break
    return tuple(result)


def _mentions(body: p.Body, label: int) -> bool:
    return any(isinstance(x, p.Exit) and x.label == label for x in statements(body))


def _always_exits(body: p.Body) -> bool:
    last = body[-1] if body else None
    if isinstance(last, p.If):
        return _always_exits(last.then) and _always_exits(last.otherwise)
    return isinstance(last, p.Exit)


def _without_exits(body: p.Body, label: int) -> p.Body:
    """For the body of a block: move what follows an exit's branch into the other arm."""
    for index, statement in enumerate(body):
        if isinstance(statement, p.Exit) and statement.label == label:
            return body[:index]
        if isinstance(statement, p.If) and _mentions((statement,), label):
            then, otherwise, rest = statement.then, statement.otherwise, body[index + 1 :]
            if _always_exits(then):
                otherwise += rest
            elif _always_exits(otherwise):
                then += rest
            elif rest:
                continue
            arms = _without_exits(then, label), _without_exits(otherwise, label)
            return (*body[:index], p.If(statement.site, statement.condition, *arms))
    return body


class _Liveness:
    """Every event is live, and so is whatever decides whether it runs or what it is given."""

    def __init__(self, body: p.Body) -> None:
        self.parent: dict[p.Statement, p.Statement | None] = {}
        self.exits: dict[int, list[p.Statement]] = {}
        self.sources: dict[Var, tuple[p.Statement, tuple[Any, ...]]] = {}
        self.statements: set[p.Statement] = set()
        self.variables: set[Var] = set()
        self.pending: list[p.Statement] = []
        self._found: list[p.Statement | Var] = []  # What has become live, in order.
        self._scalar_checks: list[p.Check] = []
        self._index(body, None)
        self._settle()
        checked: set[tuple[object, ...]] = set()
        for check in self._scalar_checks:
            self._consider(check, checked)

    def _settle(self) -> None:
        while self.pending:
            self._mark(self.pending.pop())

    def _consider(self, check: p.Check, checked: set[tuple[object, ...]]) -> None:
        """Keep a check of scalar code, unless it repeats one or costs too much.

        One that depends on inputs is not worth keeping a dead loop or a dead value alive for. None
        is worth a value that was not understood, which would then be a gap.
        """
        rule, condition, message = check.requires[0][:3]
        outer: p.Statement | None = check
        while outer is not None:
            outer = self.parent[outer]
            if condition == 1 or (rule, condition, message, outer) in checked:
                return
        start = len(self._found)
        self.pending.append(check)
        self._settle()
        added = self._found[start:]
        needed = (*added, *rewrite.variable_set(condition))
        is_dark = any(isinstance(x, Var) and x.kind is nodes.Kind.UNKNOWN for x in needed)
        tests = [x.condition for x in added if isinstance(x, p.Loop)]
        is_costly = tests or any(isinstance(x, p.Choose) for x in added)
        if is_dark or (is_costly and any(map(depends_on_inputs, (condition, *tests)))):
            self.statements.difference_update(added)
            self.variables.difference_update(added)
        else:
            checked.add((rule, condition, message, self.parent[check]))

    def _index(self, body: p.Body, parent: p.Statement | None) -> None:
        for statement in body:
            self.parent[statement] = parent
            if isinstance(statement, p.Exit):
                self.exits.setdefault(statement.label, []).append(statement)
            elif isinstance(statement, p.Choose):
                self.sources[statement.result] = (statement, ())
            elif isinstance(statement, p.Loop):
                self.sources[statement.index] = (statement, ())
                for variable, first, following in statement.carried:
                    self.sources[variable] = (statement, (first, following))
                if endless_when(statement) != 0:  # It hangs the core, even with an empty body.
                    self.pending.append(statement)
            elif is_scalar_check(statement):
                self._scalar_checks.append(statement)
            elif not isinstance(statement, (p.If, p.Block)):
                self.pending.append(statement)
            for inner in bodies(statement):
                self._index(inner, statement)

    def _mark(self, statement: p.Statement) -> None:
        if statement in self.statements:
            return
        self.statements.add(statement)
        self._found.append(statement)
        if (parent := self.parent[statement]) is not None:
            self.pending.append(parent)
        if isinstance(statement, (p.Block, p.Loop)):
            self.pending += self.exits.get(statement.label, ())
        used: list[Any] = []
        if isinstance(statement, p.Loop):
            used = [
                statement.condition,
                statement.trips or 0,
                statement.counter[1] if statement.counter else 0,
            ]
        else:
            nodes_in(statement, used)
        while used:
            for variable in rewrite.variable_set(used.pop()) - self.variables:
                self.variables.add(variable)
                self._found.append(variable)
                if variable in self.sources:
                    source, needs = self.sources[variable]
                    self.pending.append(source)
                    used += needs

    def kept(self, body: p.Body) -> p.Body:
        result = []
        for statement in body:
            if statement not in self.statements:
                continue
            if isinstance(statement, p.If):
                then, otherwise = self.kept(statement.then), self.kept(statement.otherwise)
                if then:
                    statement = p.If(statement.site, statement.condition, then, otherwise)
                else:
                    statement = p.If(statement.site, terms.negate(statement.condition), otherwise)
            elif isinstance(statement, p.Loop):
                carried = tuple(x for x in statement.carried if x.variable in self.variables)
                statement = replace(statement, body=self.kept(statement.body), carried=carried)
            elif (inner := getattr(statement, "body", None)) is not None:
                statement = replace(statement, body=self.kept(inner))  # type: ignore[call-arg]
            result.append(statement)
        return tuple(result)


def _live(body: p.Body) -> p.Body:
    return _Liveness(body).kept(body)


def _small_ranges(body: p.Body) -> dict[Var, Var]:
    """Narrower twins of the carried variables that take only a few values."""
    carried = [x for loop in statements(body) if isinstance(loop, p.Loop) for x in loop.carried]
    carried = [x for x in carried if not x.variable.is_real]
    values: dict[Var, set[int] | None] = {x.variable: set() for x in carried}
    changed = True
    while changed:
        changed = False
        for variable, first, following in carried:
            known = values[variable]
            if known is not None:
                found = _union(known, _values(first, values, 0), _values(following, values, 0))
                changed |= found != known
                values[variable] = found
    narrowed = {}
    for variable, known in values.items():
        if known and (min(known), max(known)) != (variable.lo, variable.hi):
            lo, hi = min(known), max(*known, min(known) + 1)
            narrowed[variable] = nodes.variable(
                variable.name, variable.kind, lo, hi, serial=variable, position=variable.position
            )
    return narrowed


def _union(*parts: set[int] | None) -> set[int] | None:
    found: set[int] = set()
    for part in parts:
        if part is None:
            return None
        found |= part
    return found if len(found) <= MOST_VALUES else None


def _values(term: Term, known: dict[Var, set[int] | None], depth: int) -> set[int] | None:
    """Every value that a term can have, or None if there may be many."""
    if isinstance(term, int):
        return {term}
    if isinstance(term, Var) and known.get(term) is not None:
        return known[term]
    if term.hi - term.lo < MOST_VALUES:
        return set(range(term.lo, term.hi + 1))
    if depth > 6:
        return None
    for variable in rewrite.variables(term) if len(rewrite.variable_set(term)) <= 3 else ():
        if (options := known.get(variable)) is not None and depth < 2:
            cases = (rewrite.substitute(term, {variable: value}) for value in sorted(options))
            return _union(*(_values(case, known, depth + 1) for case in cases))
    if term.op is nodes.ITE:
        return _union(*(_values(arm, known, depth + 1) for arm in term.args[1:]))
    return None
