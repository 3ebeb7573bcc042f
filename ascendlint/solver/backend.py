"""Questions to Z3, and its answers."""

from __future__ import annotations

import re
from typing import Any

from ascendlint.events import nodes as n
from ascendlint.events import terms
from ascendlint.events.memo import memoised
from ascendlint.events.nodes import Var
from ascendlint.solver.encoding import Encoding
from ascendlint.solver.models import Model
from ascendlint.solver.session import open_session

_VALUE = re.compile(r"\s(\(- )?(\d+)\)?\)\)$")
_USED = re.compile(r":rlimit (\d+)")


class Backend:
    """One Z3 context. It lives as long as the terms do, so no file's answers depend on another."""

    def __init__(self) -> None:
        self._run = open_session()
        self.used = 0
        # The complete nonlinear procedure can run for minutes between two looks at the limit.
        self._run("(set-option :smt.arith.nl.nra false)")

    @staticmethod
    @memoised
    def current() -> Backend:
        return Backend()

    def check(self, encoding: Encoding, limit: int) -> tuple[bool | None, Model, int]:
        """Whether they can all hold, an unconfirmed model if so, and the resources used."""
        self._run("(push)" + encoding.text())
        said = self._run(f"(set-option :rlimit {limit})(check-sat)(set-option :rlimit 0)").strip()
        model = self._model(encoding) if said == "sat" else Model()
        counted = _USED.search(self._run("(get-info :rlimit)(pop)"))
        before, self.used = self.used, int(counted[1]) if counted else self.used
        answer = {"sat": True, "unsat": False}.get(said)
        return answer, model, min(max(self.used - before, 0), limit)

    def _model(self, encoding: Encoding) -> Model:
        asked = encoding.asked
        lines = self._run("".join(f"(get-value ({name}))" for name in asked)).splitlines()
        found = [match for line in lines if (match := _VALUE.search(line))]
        if len(found) != len(asked):
            return Model()
        numbers = iter(-int(match[2]) if match[1] else int(match[2]) for match in found)
        values: dict[Var, Any] = {}
        for node in encoding.unknowns:
            value = next(numbers)
            variable = terms.select(node.data, next(numbers)) if node.op is n.SELECT else node
            assert isinstance(variable, Var)
            values[variable] = value
        return Model(values)
