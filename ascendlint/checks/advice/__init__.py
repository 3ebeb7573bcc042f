"""The opt-in families: `perf` (speed) and `style` (house rules). They only ever warn."""

from __future__ import annotations

from ascendlint.analysis.scopes import survey
from ascendlint.checks.advice import copies, registers, schedule, source, vectors
from ascendlint.checks.outcome import Outcome, call_stack
from ascendlint.events.program import Kernel
from ascendlint.positions import Site
from ascendlint.settings import Settings
from ascendlint.triage import Candidate, Evidence


def check(kernel: Kernel, settings: Settings, outcome: Outcome) -> None:
    known = survey(kernel)
    outcome.steps += 100 * len(known.scopes)
    found = [
        *copies.advise(kernel, known),
        *vectors.advise(kernel, known),
        *registers.advise(kernel, known),
        *schedule.advise(kernel, known),
        *source.advise(kernel, known, settings.overlay),
    ]
    for rule, place, message, help_ in found:
        if settings.enables(rule):
            site = place if isinstance(place, Site) else Site(place)
            related = call_stack(site)
            candidate = Candidate(rule, message, site.position, related=related, help=help_)
            outcome.submit(candidate, Evidence.MANIFEST)
