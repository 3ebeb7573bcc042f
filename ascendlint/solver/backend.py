"""Z3 itself. Only `bits` imports it too."""

from __future__ import annotations

import re
from typing import Any

from ascendlint.events import nodes as n
from ascendlint.events import terms
from ascendlint.events.nodes import Var
from ascendlint.solver.encoding import Encoding
from ascendlint.solver.models import Model

_VALUE = re.compile(r"\s(\(- )?(\d+)\)?\)\)$")
_USED = re.compile(r":rlimit (\d+)")


class Backend:
    """One Z3 context. It lives as long as the terms do, so no file's answers depend on another."""

    def __init__(self) -> None:
        import z3

        z3.set_param("ctrl_c", False)  # Or Z3 takes a Ctrl-C for its own, and answers "unknown".
        self.z3 = z3
        self.context = z3.Context()
        self.used = 0
        # The complete nonlinear procedure can run for minutes between two looks at the limit.
        self._run("(set-option :smt.arith.nl.nra false)")

    @staticmethod
    def current() -> Backend:
        key = ("z3",)
        if key not in n.MEMO:
            n.MEMO[key] = Backend()
        backend: Backend = n.MEMO[key]
        return backend

    def _run(self, text: str) -> str:
        try:
            return str(self.z3.Z3_eval_smtlib2_string(self.context.ref(), text))
        except self.z3.Z3Exception as error:
            return f"unknown {error}"

    def check(self, encoding: Encoding, limit: int) -> tuple[bool | None, Model, int]:
        """Whether they can all hold, an unconfirmed model if so, and the resources used."""
        self._run("(push)" + "\n".join(encoding.lines))
        said = self._run(f"(set-option :rlimit {limit})(check-sat)(set-option :rlimit 0)").strip()
        model = self._model(encoding) if said == "sat" else Model()
        counted = _USED.search(self._run("(get-info :rlimit)(pop)"))
        before, self.used = self.used, int(counted[1]) if counted else self.used
        answer = {"sat": True, "unsat": False}.get(said)
        return answer, model, min(max(self.used - before, 0), limit)

    def _model(self, encoding: Encoding) -> Model:
        asked: list[str] = []
        for node in encoding.unknowns:
            asked.append(encoding.names[node])
            if node.op is n.SELECT:
                asked.append(encoding.integer(node.args[0]))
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
