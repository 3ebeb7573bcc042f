"""Whether some launch by the tiling function can meet a kernel's conditions."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ascendlint.errors import InputError
from ascendlint.events import terms as t
from ascendlint.events.nodes import ITE, Kind, Node, Term, Var, variable
from ascendlint.events.rewrite import Substitution, ideal, variables
from ascendlint.events.target import Target
from ascendlint.host.library import HostLibrary
from ascendlint.host.refuting import Facts, Refuter, either_way, has_at_most
from ascendlint.host.running import Results, Runner
from ascendlint.host.signatures import Signatures, has_values
from ascendlint.host.sources import read_sources
from ascendlint.project.operators import Operator
from ascendlint.project.tree import Files
from ascendlint.solver import conjuncts
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.state import OutOfSteps

_SIMPLE = 8  # Nodes in a test of a mode or of the block.
_KEYLESS_WAYS = 4
_MOST_BLOCKS = 65_535


class Choice(NamedTuple):
    """Which of its kernels the host asks for. None stands for any value."""

    key: int | None
    arguments: tuple[int | None, ...]


def _unwrapped(term: Term) -> Term:
    return ideal(term, 32)  # Narrower fields do lose their high bits.


class Sending:
    def __init__(self, run: Results, signatures: Signatures, path: str) -> None:
        self.path = path  # Where the function is defined.
        self._refuter = Refuter(signatures.cases)
        self._signatures = signatures
        self._run = run
        self._succeeds = Facts([_unwrapped(run.succeeds), signatures.condition(run.version)])
        if never := list(self._keyless_ways()):
            self._succeeds = self._succeeds.with_(map(t.negate, never))
        self._key = self._succeeds.settle(_unwrapped(run.key))
        self._launches: dict[Choice, Facts | None] = {}
        self._asked: dict[tuple[Term, Choice], Term] = {}

    def _keyless_ways(self) -> Iterator[Term]:
        """The ways past `SetTilingKey` that only failing runs take, where that needs a solver."""
        key, given = self._succeeds.settle(_unwrapped(self._run.key)), self._succeeds.all
        for _ in range(_KEYLESS_WAYS):
            if not isinstance(key, Node) or key.op is not ITE:
                return
            test, then, otherwise = key.args
            way, key = (test, otherwise) if then is self._run.unset_key else (t.negate(test), then)
            if self._run.unset_key not in (then, otherwise):
                return
            if not self._refuter.refutes([way], given, [way]):
                return
            yield way

    def can(
        self,
        key: int | None,
        arguments: tuple[int | None, ...],
        conditions: Sequence[Term],
        defines: Mapping[str, str],
    ) -> bool:
        """False only if no such launch meets the conditions, which are over a kernel's inputs.

        Only launches with the data types that `defines` gives count.
        """
        if (given := self._launch(Choice(key, arguments))) is None:
            return False
        if dtypes := self._signatures.values_in(defines):
            given = given.with_([has_values(dtypes)])
        sent = {v: self._value(v) for v in variables(*conditions)}
        known = {v: given.settle(_unwrapped(x)) for v, x in sent.items() if x is not None}
        values = Substitution(known)
        goal = conjuncts(map(values, conditions))
        modes = conjuncts(values(x) for x in conjuncts(conditions) if has_at_most(_SIMPLE, x))
        return given.all != [0] and not self._refuter.refutes(goal, given.all, modes)

    def always_fails(self) -> bool:
        """No real tiling function does, so it has been misread."""
        return self._refuter.refutes(self._succeeds.all, [], self._succeeds.all)

    def _launch(self, choice: Choice) -> Facts | None:
        """What holds whenever the host makes this choice. None if it never does."""
        if choice not in self._launches:
            given = self._succeeds.with_([self._asks_for(self._key, choice)])
            new = [x for x in given.all if x not in self._succeeds.all]
            self._launches[choice] = None if self._refuter.refutes(new, given.all, new) else given
        return self._launches[choice]

    def _asks_for(self, key: Term, choice: Choice) -> Term:
        if choice.key is not None:
            return t.eq(key, choice.key)
        if (key, choice) not in self._asked:  # Arms share parts, so paths far outnumber nodes.
            self._asked[key, choice] = self._has_arguments(key, choice)
        return self._asked[key, choice]

    def _has_arguments(self, key: Term, choice: Choice) -> Term:
        if isinstance(key, Node) and key.op is ITE:
            return either_way(key.args[0], *(self._asks_for(x, choice) for x in key.args[1:]))
        given = self._run.template_keys.get(key, ()) if isinstance(key, Var) else ()
        pairs = zip(given, choice.arguments, strict=False)
        asked = (t.eq(self._succeeds.settle(_unwrapped(a)), b) for a, b in pairs if b is not None)
        return t.all_of(asked) if len(given) == len(choice.arguments) else 1

    def _value(self, input_: Var) -> Term | None:
        if input_.kind is Kind.CORE_COUNT:
            return self._run.blocks
        if input_.kind is Kind.CORE_INDEX:
            return variable("any block", Kind.UNKNOWN, 0, _MOST_BLOCKS)
        return self._run.fields.get(input_.name) if input_.kind is Kind.INPUT else None


def read_sending(
    files: Files,
    operator: Operator,
    target: Target,
    resolve: Callable[[str, str, bool], str | None],
    opened: frozenset[str] = frozenset(),
) -> Sending | None:
    """None if the tiling function is not found, or not all of its statements can be followed.

    Logging headers are slow to read, so the project's own are `opened` only on a second try.
    """
    library, sources = HostLibrary(operator.fixed_tensors()), None
    try:
        if (sources := read_sources(files, operator, target, resolve, library, opened)) is None:
            return None
        run = Runner(sources, library, target).run()
    except NotUnderstood:
        if opened or sources is None or not sources.wanted_headers:
            return None
        return read_sending(files, operator, target, resolve, sources.wanted_headers)
    except (InputError, OutOfSteps, RecursionError):
        return None
    signatures = Signatures(operator, target.arch, library.dtypes)
    sending = Sending(run, signatures, sources.registrations[0].tiling.node.position.path)
    return None if sending.always_fails() else sending
