"""Joins the outcomes of an entry's variants, so that one defect is one finding."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, dropwhile, takewhile

from ascendlint.checks.outcome import Outcome
from ascendlint.engine.pairs import Defect, defect_of
from ascendlint.engine.variants import Variant
from ascendlint.events.program import Kernel
from ascendlint.events.traverse import statements
from ascendlint.findings import Finding, Obligation, Related, Tally, UnitReport
from ascendlint.messages import msg
from ascendlint.settings import Settings
from ascendlint.triage import (
    Avoidable,
    Candidate,
    Caveat,
    as_warning,
    decide,
    is_error,
    with_caveat,
)
from ascendlint.triage.ranking import ranked


def _weight(findings: list[Finding]) -> tuple[bool, bool]:
    errors = any(map(is_error, findings))
    return errors, any(finding.witness is not None for finding in findings)


def one_per_defect(groups: Iterable[Iterable[Finding]]) -> list[Finding]:
    """For each rule and place, the findings of the first group that makes the strongest case."""
    best: dict[Defect, list[Finding]] = {}
    alike: dict[Defect, list[Finding]] = {}
    for group in groups:
        here: dict[Defect, list[Finding]] = {}
        for finding in group:
            here.setdefault(defect_of(finding), []).append(finding)
        for defect, findings in here.items():
            alike.setdefault(defect, []).extend(findings)
            if defect not in best or _weight(findings) > _weight(best[defect]):
                best[defect] = findings
    return [
        replace(finding, entries=_entries(alike[defect]))
        for defect, findings in best.items()
        for finding in findings
    ]


def _entries(findings: list[Finding]) -> tuple[str, ...]:
    return tuple(sorted({entry for finding in findings for entry in finding.entries}))


def one_per_cause(findings: list[Finding]) -> list[Finding]:
    """The first of the strongest findings with one cause, which then names the others' places."""
    groups: dict[object, list[Finding]] = {}
    for number, finding in enumerate(findings):
        groups.setdefault(finding.cause or number, []).append(finding)
    return [_joined(group) for group in groups.values()]


def _joined(group: list[Finding]) -> Finding:
    first = max(group, key=lambda finding: _weight([finding]))
    if len(group) == 1:
        return first
    named = {first.position, *(related.position for related in first.related)}
    places = dict.fromkeys(f.position for f in group if f.position not in named)
    others = (Related(place, "the same fault shows here") for place in places)
    repairs = zip(*(finding.repairs for finding in group), strict=False)
    return replace(
        first,
        related=(*first.related, *others),
        entries=_entries(group),
        repairs=tuple(tuple(dict.fromkeys(chain(*together))) for together in repairs),
    )


def merge(
    unit: UnitReport,
    outcomes: Mapping[Variant, Outcome],
    kernels: Mapping[Variant, Kernel],
    launched: Outcome,
    avoidable: set[Defect],
    settings: Settings,
) -> list[Finding]:
    """Fill in the unit's verdicts, and return its findings."""
    distinct: dict[int, tuple[Variant, Outcome]] = {}
    excluded: list[Obligation] = []
    # A key and a row of types that the host was seen to send together need no excuse.
    ran = (outcomes[variant] for variant in launched.executed if variant in outcomes)
    avoidable = avoidable - {defect_of(f) for outcome in ran for f in outcome.findings}
    for variant, outcome in outcomes.items():
        excused = [f for f in outcome.findings if defect_of(f) in avoidable]
        excluded += [_pair_obligation(variant, finding) for finding in excused[:1]]
        if not excused:
            distinct.setdefault(id(outcome), (variant, outcome))

    # What shows only in a pair that the host is told not to send is no further defect.
    by_variant = [
        [replace(f, variant=f.variant or variant.description) for f in outcome.findings]
        for variant, outcome in distinct.values()
    ]
    by_variant = [list(_given_launches(found, outcomes, kernels, launched)) for found in by_variant]
    findings = one_per_defect([launched.findings, *by_variant])  # A real call explains it best.
    findings = [finding for finding in findings if settings.enables(finding.rule)]
    if any(variant.configuration.assumed for variant in outcomes):
        findings = list(map(_given_guessed_types, findings))
    kept = [*(outcome for _, outcome in distinct.values()), launched]
    obligations = (*(o for outcome in kept for o in outcome.obligations), *excluded)
    unique = {(o.rule, o.condition, o.position): o for o in reversed(obligations)}
    unit.obligations = ranked(o for o in reversed(unique.values()) if settings.enables(o.rule))
    undecided = dict.fromkeys(item for outcome in kept for item in outcome.undecided)
    unit.undecided = [item for item in undecided if _is_wanted(item.rule, settings)]
    unit.inputs_replayed = sum(outcome.inputs_replayed for outcome in kept)
    unit.notes += dict.fromkeys(note for outcome in kept for note in outcome.notes)

    for outcome in kept:
        for family, tally in outcome.tallies.items():
            total = unit.checks.setdefault(family, Tally())
            total.proved += tally.proved
            total.host += tally.host
            total.undecided += tally.undecided
    for obligation in excluded:
        unit.checks.setdefault(obligation.rule.partition("/")[0], Tally()).host += 1
    for finding in findings:
        unit.checks.setdefault(finding.family, Tally()).violated += 1
    unit.checks = {f: tally for f, tally in sorted(unit.checks.items()) if settings.wants(f)}
    if settings.strict:
        taken = set(map(defect_of, findings))
        warnings = one_per_defect([as_warning(obligation)] for obligation in unit.obligations)
        findings += [warning for warning in warnings if defect_of(warning) not in taken]
    return findings


def _given_launches(
    findings: list[Finding],
    outcomes: Mapping[Variant, Outcome],
    kernels: Mapping[Variant, Kernel],
    launched: Outcome,
) -> Iterator[Finding]:
    """The findings of a proof, as they stand beside the launches that the host computed."""
    sent = {variant.choice() for variant in launched.executed}
    for finding in findings:
        defect = defect_of(finding)
        ran = [v for v, places in launched.executed.items() if finding.position in places]
        showing = [v for v, x in outcomes.items() if defect in map(defect_of, x.findings)]
        if ran and all(defect in outcomes[v].inconsistencies for v in showing):
            continue  # The host keeps the condition on every launch, so it stays an obligation.
        if sent.isdisjoint(map(Variant.choice, showing)):
            alike = (v for v in ran if v in outcomes and _has_same_calls(kernels[v], finding))
            # One finding stands for all of its queue or event, so another place may have hidden it.
            if any(all(x.message != finding.message for x in outcomes[v].findings) for v in alike):
                finding = with_caveat(finding, Caveat.UNLAUNCHED_KEY)
        yield finding


def _has_same_calls(kernel: Kernel, finding: Finding) -> bool:
    """Whether the kernel gets to the finding's place through the calls that the finding names.

    That one key uses a helper correctly says nothing about another key's call of it. The call in
    the entry itself does not count, since each key usually has its own.
    """
    rest = dropwhile(lambda related: not related.is_call, finding.related)
    calls = [call.position for call in takewhile(lambda related: related.is_call, rest)][:-1]
    sites = (s.site for program in kernel.programs for s in statements(program.body))
    stacks = (site.stack() for site in sites if site.position == finding.position)
    return any({site.position for site in stack}.issuperset(calls) for stack in stacks)


def _given_guessed_types(finding: Finding) -> Finding:
    is_typed = finding.family in ("mem", "copy", "api")
    return with_caveat(finding, Caveat.GUESSED_TYPE) if is_typed else finding


def _is_wanted(rule: str, settings: Settings) -> bool:
    return settings.enables(rule) if "/" in rule else settings.wants(rule)


def _pair_obligation(variant: Variant, finding: Finding) -> Obligation:
    condition = msg(
        "never {0} with {1}", variant.choice_description, variant.configuration.description
    )
    return decide(Candidate.of(finding), Avoidable(condition))
