"""The opt-in families: `perf` (speed) and `style` (house rules). They only ever warn."""

from __future__ import annotations

from ascendlint.analysis.scopes import survey
from ascendlint.checks.advice import copies, registers, schedule, source, vectors
from ascendlint.checks.outcome import Outcome, call_stack
from ascendlint.events.program import Kernel
from ascendlint.settings import Settings
from ascendlint.triage import Candidate, Evidence

_MODULES = (copies, vectors, registers, schedule)


def check(kernel: Kernel, settings: Settings, outcome: Outcome) -> None:
    known = survey(kernel)
    outcome.steps += 100 * len(known.scopes)
    found = [x for rules in _MODULES for x in rules.advise(kernel, known)]
    for rule, site, message, help_ in (*found, *source.advise(kernel, known, settings.overlay)):
        if settings.enables(rule):
            candidate = Candidate(rule, message, site.position, "", call_stack(site), help=help_)
            outcome.submit(candidate, Evidence.MANIFEST)
