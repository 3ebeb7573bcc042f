"""Alarms that need a tiling key together with data types that the host may never send with it.

The build compiles every key for every row of data types, but the host usually picks the key by
the type. Such a pair is left to the host if its key and its row each keep another partner, and if
no code runs only in the pairs that are given up.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, count, islice

from ascendlint.analysis.reachability import HostReach
from ascendlint.checks.outcome import Outcome
from ascendlint.engine.checking import Checker
from ascendlint.engine.exploration import Explorer
from ascendlint.engine.variants import Variant
from ascendlint.findings import Finding
from ascendlint.positions import Position
from ascendlint.triage import Candidate, is_error

Defect = tuple[str, Position]
_PARTNERS_TRIED = 8
_ROWS_ASKED = 16
_FOR_ANY_TYPE = (
    "flag/reserved-id",
    "flag/foreign-id",
    "api/missing-init",
    "api/missing-final-barrier",
)
_SIZED = ("copy/", "mem/", "vf/", "pad/")  # Faults that come and go with the size of an element.
_ROWS_FOR_ORDER = 2  # The others seldom do, so fewer data types are tried for them.
_LARGE = 400  # And none for a program of so many statements.
_TURNS_WITH_STEPS = 2
_WIDESPREAD = 6  # A defect in more variants than this, and in most, is not one of pairing.


def defect_of(finding: Finding) -> Defect:
    return finding.rule, finding.position


def _lacks(outcome: Outcome, defects: set[Defect]) -> bool:
    """A variant is no partner for merely never being sent."""
    return defects.isdisjoint((*map(defect_of, outcome.findings), *outcome.unsent))


def _is_open_pair(variant: Variant) -> bool:
    configuration = variant.configuration
    is_stated = configuration.case.key is not None and bool(configuration.case.dtypes)
    return variant.is_keyed and configuration.row_is_open and not is_stated


class Pairs:
    def __init__(self, explorer: Explorer, checker: Checker) -> None:
        self._explorer = explorer
        self._checker = checker
        self._explored = checker.explored
        self._limit = 0

    def _allow_steps(self) -> None:
        spending = self._explorer.reader.budget
        is_sized = any(rule.startswith(_SIZED) for rule, _ in self._errors())
        self._limit = spending.spent + spending.most // (5 if is_sized else 16)

    def _findings(self) -> Iterator[Finding]:
        return (f for outcome in self._checker.outcomes.values() for f in outcome.findings)

    def _errors(self) -> set[Defect]:
        return {defect_of(f) for f in self._findings() if is_error(f)}

    def replace_unsent(self) -> None:
        """A row that has a fault under a key which is never sent is checked under another key."""
        checker = self._checker
        self._allow_steps()
        for variant, outcome in list(checker.outcomes.items()):
            if outcome.unsent and not checker.can_launch(variant):
                same = (x for x in checker.outcomes if x.configuration is variant.configuration)
                if not any(map(checker.can_launch, same)):
                    others = self._explorer.same_row(self._explored, variant)
                    sent = filter(checker.can_launch, islice(others, _ROWS_ASKED))
                    self._any_clean(sent, set())

    def leave_mistyped_to_host(self) -> None:
        """The tiling function may choose a mode by the data type, so that no launch has an error.

        Other types may have it too, so a row with which the same choice is sent must be clean.
        """
        checker = self._checker
        self._allow_steps()
        for defect in [x for x in self._defects() if x in self._errors()]:
            if not self._is_mistyped(defect):
                continue
            showing = self._showing({defect})
            rows = self._explorer.same_choice(self._explored, showing[0])
            sent = (row for row in islice(rows, _ROWS_ASKED) if checker.can_launch(row))
            if self._any_clean(sent, {defect}) and self._is_mistyped(defect):
                for outcome in checker.outcomes.values():
                    for finding in [f for f in outcome.findings if defect_of(f) == defect]:
                        outcome.findings.remove(finding)
                        outcome.leave_unsent(Candidate.of(finding))

    def _is_mistyped(self, defect: Defect) -> bool:
        """Whether each variant that has it is launched, but never gets there with its own types."""
        for variant in self._showing({defect}):
            kernel = self._explored.built[variant].kernel
            can_send = self._checker.with_its_types(variant)
            if not (kernel.can_send and variant.configuration.row_is_open and can_send(())):
                return False
            found = (f for f in self._checker.outcomes[variant].findings if defect_of(f) == defect)
            sent = HostReach(kernel, can_send)
            places = ((f.position, [x.position for x in f.related]) for f in found)
            if any(sent.shows_by_its_calls(*place) for place in places):
                return False
        return True

    def avoidable(self) -> set[Defect]:
        """The defects that the host can avoid by how it pairs keys with data types."""
        found: list[Defect] = []
        seen: set[Defect] = set()
        # A variant that is tried as a partner may show defects of its own, which get their turn.
        for turn in count():
            if not (fresh := [defect for defect in self._defects() if defect not in seen]):
                break
            if turn < _TURNS_WITH_STEPS:
                self._allow_steps()
            seen.update(fresh)
            found += [defect for defect in fresh if self._has_partners({defect})]
        # What is given up for one defect cannot be the partner that excuses another. An error
        # claims more than a warning, so it has the first choice.
        errors = self._errors()
        excused: set[Defect] = set()
        for defect in sorted(found, key=lambda defect: defect not in errors):
            if self._has_partners(excused | {defect}):
                excused.add(defect)
        return excused

    def _defects(self) -> list[Defect]:
        findings = (f for f in self._findings() if f.rule not in _FOR_ANY_TYPE)
        return list(dict.fromkeys(map(defect_of, findings)))

    def _showing(self, defects: set[Defect]) -> list[Variant]:
        return [
            variant
            for variant, outcome in self._checker.outcomes.items()
            if not defects.isdisjoint(map(defect_of, outcome.findings))
        ]

    def _clean(self, defects: set[Defect]) -> list[Variant]:
        """The variants already checked that do something and lack these defects."""
        outcomes, built = self._checker.outcomes, self._explored.built
        return [v for v, found in outcomes.items() if _lacks(found, defects) and built[v].has_work]

    def _has_partners(self, defects: set[Defect]) -> bool:
        explorer, explored = self._explorer, self._explored
        showing = self._showing(defects)
        if not all(map(_is_open_pair, showing)):
            return False
        if len(showing) > _WIDESPREAD and len(showing) * 2 > len(self._checker.outcomes):
            return False
        for variant in showing:
            clean = self._clean(defects)
            choice = variant.instantiation, variant.key
            rows = explorer.same_choice(explored, variant)
            if not any(rule.startswith(_SIZED) for rule, _ in defects):
                is_cheap = explored.built[variant].size < _LARGE
                rows = islice(rows, _ROWS_FOR_ORDER if is_cheap else 0)
            if not any((other.instantiation, other.key) == choice for other in clean) and (
                not self._any_clean(rows, defects)
            ):
                return False
            if not any(other.configuration is variant.configuration for other in clean) and (
                not self._any_clean(explorer.same_row(explored, variant), defects)
            ):
                return False
        return self._keeps_all_code(defects)

    def _keeps_all_code(self, defects: set[Defect]) -> bool:
        """Whether each statement of the variants with these defects also runs in a clean one.

        That one may not have been built yet, since a few variants are enough to reach all code.
        """
        explorer, explored = self._explorer, self._explored
        showing = self._showing(defects)
        lost = set().union(*(explored.built[variant].reach for variant in showing))
        for variant in self._clean(defects):
            lost -= explored.built[variant].reach
        nearest = (islice(explorer.same_row(explored, x), _PARTNERS_TRIED) for x in showing)
        for variant in chain(list(explored.built), *nearest):
            if not lost or explorer.reader.budget.spent > self._limit:
                break
            built = explorer.build(explored, variant)
            if built and lost & built.reach and self._any_clean(iter([variant]), defects):
                lost -= built.reach
        return not lost

    def _any_clean(self, candidates: Iterator[Variant], defects: set[Defect]) -> bool:
        """Whether one of the first few lacks these defects. Listing them can be costly too."""
        spending = self._explorer.reader.budget
        for _ in range(_PARTNERS_TRIED):
            if spending.spent > self._limit or (variant := next(candidates, None)) is None:
                break
            built = self._explorer.build(self._explored, variant)
            if built and built.has_work and not built.refusal:
                outcome = self._checker.check(built)
                if outcome and _lacks(outcome, defects):
                    return True
        return False
