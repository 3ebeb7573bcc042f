"""Whether the operator's own tiling function can make the kernel reach a place.

If the host always sets `mode` to 0 or 1, a fault under `if (mode == 2)` is on no launch.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence

from ascendlint.analysis.scopes import Scope, survey
from ascendlint.events import terms as t
from ascendlint.events.nodes import Kind, Term, Var
from ascendlint.events.program import CanSend, Kernel, Loop
from ascendlint.events.rewrite import ideal, substitute, variables
from ascendlint.positions import Position
from ascendlint.solver import Solver

_LIMIT = 60_000  # Z3's resource units.


class HostReach:
    """Each answer errs on the side of what the host may do."""

    def __init__(self, kernel: Kernel, can_send: CanSend | None = None) -> None:
        self._can_send = can_send or kernel.can_send
        self._view = survey(kernel)

    def _can(self, conditions: Iterable[Term]) -> bool:
        asked = [ideal(x, 32) for x in (*conditions, *self._view.given)]
        if self._can_send is None or any(map(self._view.is_stated, variables(*asked))):
            return True
        return self._can_send(asked)

    def allows(self, conditions: Sequence[Term], witness: Mapping[Var, int]) -> bool:
        """Whether some launch meets all of these, as the witness does.

        They are often too bulky to put to the host whole. So where the witness has a field that is
        larger than any that the host sends, they are also tried under just that field's limit.
        """
        if not conditions or _needs_wrap(conditions):
            return True
        if not self._can(conditions):
            return False
        fields = (v for v in variables(*conditions) if v.kind is Kind.INPUT and not v.is_real)
        limits = [self._limit(v, witness[v]) for v in fields if 1 < witness.get(v, 0) < 1 << 32]
        if all(limit == 1 for limit in limits):
            return True
        asked = [ideal(x, 32) for x in conditions]
        return Solver().solve([*asked, *limits], _LIMIT).possible is not False

    def _limit(self, field: Var, value: int) -> Term:
        """`field < n` for an `n` up to `value` that the host is shown never to reach, or true."""

        def is_unsent(least: int) -> bool:
            return not self._can([t.ge(field, least)])

        if not is_unsent(value):
            return 1
        return t.lt(field, bisect_left(range(value), True, key=is_unsent))

    def reaches(self, scope: Scope, *conditions: Term) -> bool:
        """Whether some launch gets there while the conditions hold."""
        if self._can_send is None:
            return True
        asked = whole = [*scope.path, *scope.lemmas, *conditions]
        for loop in reversed(scope.loops):
            around = self._view.scopes[loop].path
            if loop.carried and not self._can([*around, *self._takes(loop, 2)]):
                first = self._view.unrolled(loop, 0)[0]
                asked = [substitute(x, first) for x in asked]
        return self._can(asked) or _needs_wrap(whole)

    def runs(self, loop: Loop, trips: int) -> bool:
        """Whether some launch makes it run at least so often."""
        return self.reaches(self._view.scopes[loop], *self._takes(loop, trips))

    def _takes(self, loop: Loop, trips: int) -> list[Term]:
        return self._view.unrolled(loop, trips - 1)[1]

    def uses_cores(self) -> bool:
        count = self._view.core_count
        return count is None or self._can([t.ge(count, 2)])

    def shows(self, position: Position) -> bool:
        """Whether some launch reaches this place."""
        scopes = self._scopes_at(position)
        return any(map(self.reaches, scopes)) if scopes else self._can(())

    def shows_by_its_calls(self, position: Position, calls: Iterable[Position]) -> bool:
        """Whether some launch reaches this place through these calls."""
        named = {position, *calls}
        scopes = [
            scope
            for s, scope in self._view.scopes.items()
            if s.site.position == position
            if all(site.position in named for site in s.site.stack())
        ]
        return any(map(self.reaches, dict.fromkeys(scopes))) if scopes else self.shows(position)

    def _scopes_at(self, position: Position) -> list[Scope]:
        scopes = self._view.scopes
        return list(dict.fromkeys(x for s, x in scopes.items() if s.site.position == position))


def _needs_wrap(conditions: Sequence[Term]) -> bool:
    """The host is asked without wraps, so its answer says nothing of what only they lead to."""
    return Solver().solve([ideal(x, 32) for x in conditions], 0).possible is False
