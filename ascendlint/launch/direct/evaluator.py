"""Runs a program on known values, and passes over the statements that cannot be run.

A sample's `main` mostly reads files, makes data and compares results. When a statement is not
understood, all that it could change becomes unknown, and the run goes on after it. If it could
also jump, the statement around it is passed over in its place, up to the call of its function.

There is one exception. A program is followed to its launches, so a check that could only end it
early, such as `if (!ReadFile(...)) return 1;`, is taken to pass.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Final

from ascendlint.events.target import Target
from ascendlint.frontend import syntax as s
from ascendlint.launch import library
from ascendlint.launch.direct import memory
from ascendlint.launch.direct.effects import THROW, Effects, always_leaves, exits
from ascendlint.launch.direct.sources import ProgramSources
from ascendlint.launch.library import strings
from ascendlint.launch.library.table import THROWN
from ascendlint.launch.trees import children, last_name
from ascendlint.positions import Position
from ascendlint.specialise import declarations, lookup, objects, types
from ascendlint.specialise.concrete import Concrete
from ascendlint.specialise.initialisers import ITEMS
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.overloads import Chosen
from ascendlint.specialise.scopes import Closure, Functions, Global, Scope
from ascendlint.specialise.state import OutOfSteps
from ascendlint.specialise.values import Cell, Object, Unknown, Value

_EXIT: Final = "the program exits"
# The reasons for which a run stops because the program does.
ENDINGS: Final = frozenset({THROW, _EXIT, THROWN, "an assertion fails"})
# A loop that launches nothing is passed over whole once it exceeds either of these.
_LOOP_STEPS: Final = 3000
_PASSED_IN_LOOP: Final = 8
_PASSING_STEPS: Final = 100  # What passing over one statement costs.

_Handler = Callable[[Any, Any, Scope], bool]


def _exit(m: Concrete, *status: int) -> None:
    raise NotUnderstood(_EXIT)


def _absent_axis(m: Concrete) -> None:
    m.trace.reads_absent = True
    raise NotUnderstood(THROW)


def _decimal(m: Concrete, given: Value, base: int) -> int:
    text = strings.known(m, given)
    if base != 10 or not (text.isascii() and text.isdigit() and len(text) < 19):
        raise NotUnderstood(f"`{text}` is not read as a plain decimal number")
    return int(text)


_NATIVES: Final[dict[str, Callable[..., Any]]] = {
    "exit": _exit,
    "abort": _exit,
    "__absent_axis": _absent_axis,
    "__decimal": _decimal,
}


def _repeats(node: s.Stmt) -> bool:
    """Whether it is a loop, other than a macro's `do { } while (0)`."""
    if isinstance(node, s.Loop):
        return not (isinstance(node.condition, s.Integer) and node.condition.value == 0)
    return isinstance(node, s.RangeLoop)


class ProgramEvaluator(Concrete):
    def __init__(self, sources: ProgramSources, target: Target) -> None:
        natives = library.NATIVES | memory.NATIVES | _NATIVES
        super().__init__(sources.translation, target, natives, sources)
        self.sources = sources
        self.passes_checks = True  # Whether a check that is not understood is taken to pass.
        self.missed: list[tuple[str, Position]] = []  # Why each launch was passed over, and where.
        self._active: list[s.Stmt] = []  # The user's statements that are running, outermost first.
        self._patience: int | None = None  # How many more may be passed over in the current loop.
        self._leads: dict[s.Node, int] = {}
        self.statement_handlers = {
            kind: partial(self._statement, run) for kind, run in self.statement_handlers.items()
        }
        self.handlers = {**self.handlers, s.Binary: partial(self._binary, self.handlers[s.Binary])}

    def _binary(
        self, evaluate: Callable[..., Value], m: Any, node: s.Binary, scope: Scope
    ) -> Value:
        """An operator on an unknown value gives an unknown one, but `std::cin >> n` sets `n`."""
        value = evaluate(self, node, scope)
        is_unknown_shift = node.operator == ">>" and isinstance(value, Unknown)
        if is_unknown_shift and Effects(self, scope, self._globals_of).is_stream(node):
            raise NotUnderstood(getattr(value, "reason", ""))
        return value

    def launch_sites(self, node: s.Node) -> int:
        """How many launches, and names of functions that lead to one, are written in it."""
        if node not in self._leads:
            own = isinstance(node, s.Launch)
            if isinstance(node, s.Name):
                own = any(part.name in self.sources.leading for part in node.parts)
            self._leads[node] = own + sum(map(self.launch_sites, children(node)))
        return self._leads[node]

    def _add_leading(self, *names: str) -> None:
        if not self.sources.leading.issuperset(names):
            self.sources.leading.update(names)
            self._leads.clear()

    def invoke(
        self, chosen: Chosen, this: Object | None, arguments: Sequence[Value], is_constructor: bool
    ) -> Value:
        """A function that is handed a launching function or lambda leads to a launch too."""
        for place, value in enumerate(arguments):
            held = value.value if isinstance(value, Cell) else value
            if isinstance(held, Functions | Closure) and self._launches(held):
                node = chosen.definition or chosen.declaration
                names = [x.name for x in node.signature.get().parameters[place : place + 1]]
                self._add_leading(*filter(None, (last_name(node.name), *names)))
        return super().invoke(chosen, this, arguments, is_constructor)

    def _launches(self, function: Functions | Closure) -> bool:
        if isinstance(function, Functions):
            return function.name in self.sources.leading
        bodies = (node.body for node, _ in function.functions.candidates)
        return any(body and self.launch_sites(body.get().block) for body in bodies)

    def may_launch_again(self) -> bool:
        """Whether the launch that is being made may not be the last."""
        for node, inner in zip(self._active, (*self._active[1:], None), strict=True):
            if isinstance(node, s.Block):
                later = node.statements[node.statements.index(inner) + 1 :] if inner else ()
                if any(map(self.launch_sites, later)):
                    return True
            elif _repeats(node) or self.launch_sites(node) == 0:  # It calls through a variable.
                return True
            elif isinstance(node, s.If | s.Switch):
                continue  # One arm is taken.
            elif self.launch_sites(node) > 1:
                return True
        return False

    def _statement(self, run: _Handler, m: Concrete, node: s.Stmt, scope: Scope) -> bool:
        frame, most_steps, patience = self.frame, self.most_steps, self._patience
        if frame.is_prelude or self.is_constant:
            return run(self, node, scope)
        if (
            isinstance(node, s.Variable)
            and type(node.value) is s.Lambda
            and self.launch_sites(node)
        ):
            self._add_leading(node.name.plain)
        is_limited = patience is None and _repeats(node) and not self.launch_sites(node)
        if is_limited:
            self.most_steps = min(most_steps, self.trace.steps + _LOOP_STEPS)
            self._patience = _PASSED_IN_LOOP
        self._active.append(node)
        try:
            return run(self, node, scope)
        except OutOfSteps:
            if not is_limited or self.trace.steps > most_steps:
                raise
            failure = NotUnderstood("it is computed by a long loop")
        except NotUnderstood as error:
            failure = error
        finally:
            self._active.pop()
            if is_limited:
                self.most_steps, self._patience = most_steps, None
        if str(failure) in ENDINGS or not self._can_pass_over(node):
            raise failure
        self._pass_over(node, scope, str(failure))
        return not isinstance(node, s.Return)

    def _can_pass_over(self, node: s.Stmt) -> bool:
        if self._patience is not None:
            self._patience -= 1
            if self._patience < 0:
                return False
        if isinstance(node, s.Return) and node.value is not None:
            node = s.Evaluate(node.value)  # It returns a value that is not known.
        allowed = {"throw"} if self.passes_checks else set()
        if self.passes_checks and self.frame.name in self.sources.leading:
            allowed |= {"return", "goto"}
        return exits(node) <= allowed and not always_leaves(node)

    def _pass_over(self, node: s.Stmt, scope: Scope, reason: str) -> None:
        stopped = self.trace.stopped
        position = stopped[1] if stopped and stopped[0] == reason else self.here()
        if self.launch_sites(node):
            self.missed.append((reason, position))
        effects = Effects(self, scope, self._globals_of)
        if isinstance(node, s.If):  # What an arm that leaves the function changes does not matter.
            arms = [arm for arm in (node.then, node.otherwise) if arm and not always_leaves(arm)]
            for part in (node.condition, *arms):
                effects.add(part)
        else:
            effects.add(node)
        effects.forget(reason)
        lost = types.unknown_type(reason)
        names = [node.name.parts[-1].name] if isinstance(node, s.Variable) else []
        for name in node.names if isinstance(node, s.Unpack) else names:
            scope.names[name] = self.new_cell(Unknown(reason, lost), lost, name)
        if isinstance(node, s.Return):
            self.jump, self.returned = "return", Unknown(reason, lost)
        self.trace.stopped = None
        self.trace.steps += _PASSING_STEPS

    def _globals_of(self, function: str) -> Iterator[Value]:
        for name, home in self.sources.variables_of(function):
            found = lookup.in_namespace(self, home, name)
            if isinstance(found, Global):
                yield declarations.global_value(self, found)

    def copy_into(self, target: Value, source: Value) -> None:
        """One of two containers may keep no elements, and have a cell in place of its array."""
        if isinstance(target, Object) and isinstance(source, Object) and ITEMS in target.fields:
            mine, theirs = target.fields[ITEMS], source.fields[ITEMS]
            if isinstance(mine, Cell) or isinstance(theirs, Cell):
                target.fields[ITEMS] = objects.clone(self, theirs, ITEMS)
                return
        super().copy_into(target, source)
