"""Accepted findings, known by rule, file and code rather than by line number."""

from __future__ import annotations

import json
import os
from collections import Counter
from dataclasses import field

from ascendlint.driver.texts import Texts, relative_to, write_atomically
from ascendlint.errors import InputError
from ascendlint.findings import Finding, Status
from ascendlint.frontend.decoding import read_file
from ascendlint.records import record
from ascendlint.results import Results

VERSION = 1
Key = tuple[str, str, str]  # Path, rule, and the line's code without comments or spaces.


def key_of(finding: Finding, texts: Texts, folder: str) -> Key:
    place = finding.position
    code = "".join(texts[place.path].code_line(place.line).split())
    return relative_to(place.path, folder), finding.rule, code


@record
class Baseline:
    path: str
    findings: Counter[Key] = field(default_factory=Counter)
    failed: set[tuple[str, str]] = field(default_factory=set)  # Path and kernel.

    @property
    def folder(self) -> str:
        return os.path.dirname(self.path)

    def apply(self, results: Results, texts: Texts) -> None:
        """Take what is accepted out of the results. A second copy of a finding is new."""
        left, kept = self.findings.copy(), []
        for finding in results.findings:
            key = key_of(finding, texts, self.folder)
            left[key] -= 1
            if left[key] < 0:
                kept.append(finding)
        results.baselined = len(results.findings) - len(kept)
        results.findings = kept
        results.accepted = {
            (unit.path, unit.kernel)
            for unit in results.units
            if unit.status is Status.FAILED
            and (relative_to(unit.path, self.folder), unit.kernel) in self.failed
        }

    def record(self, results: Results, texts: Texts, settled: set[str]) -> None:
        """Accept these results. Old entries stay, unless their file is in `settled` or gone."""
        replaced = {relative_to(path, self.folder) for path in settled}

        def stays(path: str) -> bool:
            return path not in replaced and os.path.exists(os.path.join(self.folder, path))

        old = Counter({key: count for key, count in self.findings.items() if stays(key[0])})
        self.findings = old | Counter(key_of(f, texts, self.folder) for f in results.findings)
        self.failed = {entry for entry in self.failed if stays(entry[0])} | {
            (relative_to(unit.path, self.folder), unit.kernel)
            for unit in results.units
            if unit.status is Status.FAILED
        }

    def save(self) -> None:
        document = {
            "version": VERSION,
            "findings": [
                {"path": path, "rule": rule, "code": code, "count": count}
                for (path, rule, code), count in sorted(self.findings.items())
            ],
            "failed": [{"path": path, "kernel": kernel} for path, kernel in sorted(self.failed)],
        }
        text = json.dumps(document, indent=1, ensure_ascii=False) + "\n"
        write_atomically(self.path, text.encode(errors="backslashreplace"))


def load_baseline(path: str) -> Baseline:
    shown = relative_to(path, os.getcwd())
    if not os.path.exists(path):
        raise InputError(f"the baseline {shown} does not exist; --write-baseline makes one")
    baseline = Baseline(path)
    try:
        document = json.loads(read_file(path).clean)
        if (version := document["version"]) != VERSION:
            raise InputError(
                f"{shown} has version {version!r}, and this ascendlint reads {VERSION}"
            )
        for row in document["findings"]:
            baseline.findings[str(row["path"]), row["rule"], row["code"]] += int(row["count"])
        baseline.failed = {(str(row["path"]), row["kernel"]) for row in document["failed"]}
    except KeyError as error:
        raise InputError(f"{shown} is not a baseline: it lacks {error}") from None
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{shown} is not a baseline: {error}") from None
    return baseline
