"""The opt-in families: `perf` (speed) and `style` (house rules). They only ever warn."""

from __future__ import annotations

from ascendlint.checks.advice import copies, registers, schedule, source, vectors
from ascendlint.checks.constraints.scopes import survey
from ascendlint.checks.outcome import Outcome, call_stack
from ascendlint.events.program import Kernel
from ascendlint.findings import Finding, Severity
from ascendlint.positions import Site
from ascendlint.settings import Settings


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
            outcome.report(
                Finding(rule, Severity.WARNING, message, site.position, related=related, help=help_)
            )
