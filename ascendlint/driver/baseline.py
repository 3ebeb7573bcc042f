"""Accepted findings and gaps, known by kernel, rule, file and code rather than by line number."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import field
from typing import Any, NamedTuple

from ascendlint.driver.texts import Texts, relative_to, write_atomically
from ascendlint.errors import InputError, cause_of
from ascendlint.findings import Finding, Gap, Status, UnitReport
from ascendlint.frontend.decoding import read_file
from ascendlint.messages import msg
from ascendlint.positions import Position
from ascendlint.records import record
from ascendlint.results import Results

VERSION = 2
LARGEST = 256 << 20  # Bytes. That of a large repository outgrows the limit for a source file.
Key = tuple[str, str, str]  # Path, rule, and the line's code without comments or spaces.


class Owner(NamedTuple):
    """The kernel that an entry was written for."""

    source: str
    kernel: str


ANY_KERNEL = Owner("", "")  # Version 1 did not record it.


def key_of(finding: Finding, texts: Texts, folder: str) -> Key:
    path, code = _line_of(finding.position, texts, folder)
    return path, finding.rule, code


def _line_of(place: Position, texts: Texts, folder: str) -> tuple[str, str]:
    return relative_to(place.path, folder), "".join(texts[place.path].code_line(place.line).split())


@record
class Baseline:
    path: str
    findings: Counter[tuple[Owner, Key]] = field(default_factory=Counter)
    failed: set[Owner] = field(default_factory=set)
    gaps: set[tuple[Owner, str, str]] = field(default_factory=set)  # With the path and the code.

    @property
    def folder(self) -> str:
        return os.path.dirname(self.path)

    def owners(self, source: str, finding: Finding) -> list[Owner]:
        return [Owner(relative_to(source, self.folder), name) for name in finding.entries or [""]]

    def accept_unit(self, results: Results, unit: UnitReport, texts: Texts) -> None:
        """Note in the results what is accepted of a kernel that was not wholly understood."""
        if self._owner(unit) in self.failed:
            results.accepted.add((unit.path, unit.kernel))
        for gap in unit.gaps:
            if self._gap_key(unit, gap, texts) in self.gaps:
                results.accepted_gaps.add((unit.path, unit.kernel, gap))

    def record(self, results: Results, texts: Texts, is_settled: Callable[[str], bool]) -> None:
        """Accept these results. The entries of kernels that were not checked stay.

        An entry of version 1 stays until `is_settled` says that all its file's kernels were.
        """
        checked = {relative_to(report.path, self.folder) for report in results.reports}

        def absolute(path: str) -> str:
            return os.path.normpath(os.path.join(self.folder, path))

        def stays(owner: Owner) -> bool:
            return owner.source not in checked and os.path.isfile(absolute(owner.source))

        unowned = {key[0] for owner, key in self.findings if owner == ANY_KERNEL}
        unsettled = {
            x for x in unowned if os.path.isfile(absolute(x)) and not is_settled(absolute(x))
        }
        self.findings = Counter(
            {
                (owner, key): count
                for (owner, key), count in self.findings.items()
                if (key[0] in unsettled if owner == ANY_KERNEL else stays(owner))
            }
        )
        self.findings.update(
            (owner, key_of(finding, texts, self.folder))
            for source, findings in results.by_kernel.items()
            for finding in findings
            for owner in self.owners(source, finding)
        )
        self.failed = set(filter(stays, self.failed))
        self.gaps = {entry for entry in self.gaps if stays(entry[0])}
        for unit in results.units:
            if unit.status is Status.FAILED:
                self.failed.add(self._owner(unit))
            else:
                self.gaps.update(self._gap_key(unit, x, texts) for x in results.open_gaps(unit))

    def save(self) -> None:
        document = {
            "version": VERSION,
            "findings": [
                {"path": path, "rule": rule, "code": code, "count": count, **owner._asdict()}
                for (owner, (path, rule, code)), count in sorted(self.findings.items())
            ],
            "failed": [{"path": path, "kernel": kernel} for path, kernel in sorted(self.failed)],
            "gaps": [
                {"path": path, "code": code, **owner._asdict()}
                for owner, path, code in sorted(self.gaps)
            ],
        }
        text = json.dumps(document, indent=1, ensure_ascii=False) + "\n"
        write_atomically(self.path, text.encode(errors="backslashreplace"))

    def _owner(self, unit: UnitReport) -> Owner:
        return Owner(relative_to(unit.path, self.folder), unit.kernel)

    def _gap_key(self, unit: UnitReport, gap: Gap, texts: Texts) -> tuple[Owner, str, str]:
        if not os.path.isabs(gap.position.path) or not texts[gap.position.path].text:
            return self._owner(unit), "", gap.reason  # It has no line to be known by.
        return self._owner(unit), *_line_of(gap.position, texts, self.folder)


class Excuses:
    """Spends the entries of baselines on one run's findings. A second copy of a finding is new."""

    def __init__(self, texts: Texts) -> None:
        self._texts = texts
        self._spent: Counter[tuple[str, Owner, Key]] = Counter()
        # An entry of version 1 pays once for a defect that several kernels show in a header.
        self._shared: set[object] = set()

    def unexcused(
        self, baseline: Baseline | None, source: str, findings: Iterable[Finding]
    ) -> list[Finding]:
        return [x for x in findings if not baseline or not self._excuses(baseline, source, x)]

    def _excuses(self, baseline: Baseline, source: str, finding: Finding) -> bool:
        key = key_of(finding, self._texts, baseline.folder)

        def spend(owner: Owner) -> bool:
            self._spent[baseline.path, owner, key] += 1
            return self._spent[baseline.path, owner, key] <= baseline.findings[owner, key]

        if all([spend(owner) for owner in baseline.owners(source, finding)]):  # noqa: C419
            return True
        defect = baseline.path, finding.defect
        if defect not in self._shared and spend(ANY_KERNEL):
            self._shared.add(defect)
        return defect in self._shared


def load_baseline(path: str) -> Baseline:
    shown = relative_to(path, os.getcwd())
    if not os.path.exists(path):
        raise InputError(msg("the baseline {0} does not exist; --write-baseline makes one", shown))
    baseline = Baseline(path)
    try:
        document = json.loads(read_file(path, LARGEST).clean)
        if not isinstance(document, dict):
            raise ValueError("it is not a JSON object")
        if (version := document["version"]) not in (1, VERSION):
            raise InputError(
                msg(
                    "{0} has version {1}, and this ascendlint reads 1 and {2}",
                    shown,
                    repr(version),
                    VERSION,
                )
            )
        for row in _rows(document, "findings"):
            owner = ANY_KERNEL if version == 1 else Owner(*_strings(row, "source", "kernel"))
            file, rule, code = _strings(row, "path", "rule", "code")
            if type(row["count"]) is not int or row["count"] < 0:
                raise ValueError("`count` must be a whole number")
            baseline.findings[owner, (file, rule, code)] += row["count"]
        baseline.failed = {Owner(*_strings(x, "path", "kernel")) for x in _rows(document, "failed")}
        for row in _rows(document, "gaps") if version > 1 else ():
            source, kernel, file, code = _strings(row, "source", "kernel", "path", "code")
            baseline.gaps.add((Owner(source, kernel), file, code))
    except KeyError as error:
        raise InputError(msg("{0} is not a baseline: it lacks {1}", shown, error)) from None
    except (ValueError, RecursionError) as error:
        raise InputError(msg("{0} is not a baseline: {1}", shown, cause_of(error))) from None
    return baseline


def _rows(document: dict[str, Any], name: str) -> list[dict[str, Any]]:
    rows = document[name]
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise ValueError(msg("`{0}` must be a list of objects", name))
    return rows


def _strings(row: dict[str, Any], *names: str) -> Iterator[str]:
    for name in names:
        if not isinstance(row[name], str):
            raise ValueError(msg("`{0}` must be a string", name))
        yield row[name]
