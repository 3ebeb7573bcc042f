"""Tensors that are used although nothing gave them memory."""

from __future__ import annotations

from ascendlint.analysis.fixpoint.guards import is_switch, tests_one_input
from ascendlint.analysis.search.explorer import Explorer
from ascendlint.checks.outcome import Outcome, related_places
from ascendlint.checks.sync.wording import witness
from ascendlint.events import program as p
from ascendlint.events import terms
from ascendlint.events.rewrite import ideal, variables
from ascendlint.machine.survey import Survey
from ascendlint.messages import msg
from ascendlint.triage import Candidate, Evidence

RULE = "queue/not-initialised"
_HELP = "call InitBuffer for its buffer, or assign the tensor, on every path that uses it"


def check_unset(explorer: Explorer, about: Survey, outcome: Outcome) -> None:
    """A tensor that has memory on other paths to the same call is left to the host."""
    if not about.unset or about.of_kind(p.NotModelled):
        return
    sound = {s.site for s in about.accesses if s not in about.unset}
    view = explorer.view
    assumed = [ideal(term) for term in view.assumptions]
    said: set[str] = set()
    for s, region in about.unset.items():
        name = region.name or "a tensor"
        used = [*explorer.view.scopes[s].facts, ideal(terms.negate(region.is_empty))]
        if name in said or explorer.solver.solve([*used, *assumed], 10_000).possible is False:
            continue
        said.add(name)
        message, position = msg("`{0}` is used, but it has no memory", name), s.site.position
        related = related_places(s.site)
        tests = (g.statement for g in about.guards[s] if isinstance(g.statement, p.If))
        branches = [x for x in tests if not any(map(view.is_stated, variables(x.condition)))]
        if s.site in sound or (_copies_null(s) and any(map(tests_one_input, branches))):
            condition = msg("`{0}` is given memory whenever it is used", name)
            outcome.leave_to_host(Candidate(RULE, message, position, related=related), condition)
        elif (run := explorer.reach(s)) is None:
            outcome.give_up(RULE, position, "no input that reaches this call was found")
        else:
            is_mode = any(is_switch(about, branch) for branch in branches)
            found = Candidate(RULE, message, position, "used here", related, witness(run), _HELP)
            outcome.submit(found, Evidence.SUSPECT if is_mode else Evidence.MANIFEST)
            return


def _copies_null(s: p.Statement) -> bool:
    """Whether it copies from or to a null pointer, as an optional argument is when it is absent."""
    if not isinstance(s, p.Operation) or s.family != "copy":
        return False
    return all(region.place.memory != "GM" for region in (*s.reads, *s.writes))
