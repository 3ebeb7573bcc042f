"""`--fix` and `--diff`: tries the repairs that findings suggest, and keeps those that check out.

A repair is kept if, in every kernel that reads an edited file, checking the edited text again
removes the finding and adds no finding and no gap, and the event program is the old one plus
synchronisation. One race can hide the next, so a repair that uncovers another finding is completed
with that finding's repairs, to a small depth.
"""

from __future__ import annotations

import difflib
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from ascendlint.driver.edits import Edit, apply_edits, edits_for, macros_in
from ascendlint.driver.equivalence import program_digests
from ascendlint.driver.pool import analyse_all
from ascendlint.driver.run import Progress, Request
from ascendlint.driver.selection import readers_of
from ascendlint.driver.texts import Source, shown_path, write_atomically
from ascendlint.errors import InputError
from ascendlint.findings import FileReport, Finding, Insertion
from ascendlint.frontend.decoding import Decoded, clean, read_bytes, read_file
from ascendlint.messages import msg
from ascendlint.positions import Position
from ascendlint.project.tree import find_root, is_below, is_marked
from ascendlint.results import Results
from ascendlint.settings import Settings

MOST_UNCOVERED = 3  # Further repairs made to complete one.
MOST_TRIALS = 10  # Checks of edited text for one finding.

Identity = tuple[str, str, int]  # Rule, path, and offset in the text as it was before any edit.


@dataclass(frozen=True)
class _Edited:
    """A file with insertions."""

    source: Source
    steps: tuple[Sequence[Edit], ...] = ()

    def edited(self, edits: Sequence[Edit]) -> _Edited:
        text = apply_edits(self.source.text, edits)
        return _Edited(Source(self.source.path, text), (*self.steps, edits))

    def original_offset(self, offset: int) -> int:
        """Where a character was at first; -1 if it was inserted."""
        for edits in reversed(self.steps):
            for edit in edits:
                if edit.offset <= offset < edit.offset + len(edit.text):
                    return -1
                if edit.offset <= offset:
                    offset -= len(edit.text)
        return offset


@dataclass(frozen=True)
class _Draft:
    """Edited files, and the reports on kernels as they then are."""

    files: Mapping[str, _Edited]
    reports: Mapping[str, FileReport]


@dataclass
class Plan:
    originals: dict[str, Decoded] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)
    fixed: int = 0

    def patch(self) -> bytes:
        """A unified diff, in each file's own encoding unless that is UTF-16 or wider."""
        lines: list[bytes] = []
        for path, text in sorted(self.texts.items()):
            old = self.originals[path]
            if old.encoding.endswith(("-le", "-be")):
                old = Decoded(old.text, "utf-8")
            name = os.fsencode(shown_path(path)) + b"\t" * (" " in shown_path(path))
            was, now = (old.encode(side).splitlines(keepends=True) for side in (old.text, text))
            diff = difflib.diff_bytes(difflib.unified_diff, was, now, b"a/" + name, b"b/" + name)
            unended = b"\n\\ No newline at end of file\n"
            lines += (line if line.endswith(b"\n") else line + unended for line in diff)
        return b"".join(lines)

    def write(self) -> None:
        for path in self.texts:
            old = self.originals[path]
            if read_bytes(path) != old.encode(old.text):
                raise InputError(
                    msg("{0} changed during the run; nothing was fixed", shown_path(path))
                )
            if not os.stat(path).st_mode & 0o222 or not os.access(path, os.W_OK):
                raise InputError(msg("{0} is read-only; nothing was fixed", shown_path(path)))
        for path, text in self.texts.items():
            write_atomically(path, self.originals[path].encode(text))


class _Repairer:
    def __init__(self, request: Request, reports: Sequence[FileReport]) -> None:
        self._request = request
        self._reports = reports
        self._trials = 0
        self.removed: set[Identity] = set()
        self.original = cache(self._read)
        self._unedited = cache(lambda path: _Edited(Source(path, self.original(path).text)))
        self._readers = cache(self._find_readers)
        self._real = cache(os.path.realpath)
        self._names = {self._real(path): path for path in request.overlay}
        self._macros = cache(self._find_macros)
        self._original_digests = cache(lambda kernel: self._digests(kernel, {}))
        # A repair must not break a rule that the user has turned off, either.
        usable = {r.path: r for r in reports if not request.settings_for(r.path).ignore}
        self.draft = _Draft({}, usable)

    def identity(self, finding: Finding, draft: _Draft) -> Identity:
        place = finding.position
        file = self._file(place.path, draft)
        offset = file.original_offset(file.source.offset(place.line, place.column))
        return finding.rule, self._name(place.path), offset

    def repair(self, target: Identity) -> None:
        """Advance the draft by a repair of this finding, if one checks out."""
        self._trials = MOST_TRIALS
        if not self._include(self._readers(target[1])):
            return
        if repaired := self._search(target, target, self.draft, MOST_UNCOVERED):
            self.removed |= self._identities(self.draft) - self._identities(repaired)
            self.draft = repaired

    def _search(self, target: Identity, step: Identity, draft: _Draft, depth: int) -> _Draft | None:
        """Repair `step`, then whatever still keeps the draft from being a repair of `target`."""
        shown = [finding for (_, identity), finding in self._findings(draft) if identity == step]
        for candidate in dict.fromkeys(repair for finding in shown for repair in finding.repairs):
            trial = self._try(candidate, draft)
            if trial is None or self._is_less_understood(trial):
                continue
            left = self._outstanding(target, trial)
            if not left and self._is_same_program(trial):
                return trial
            has_moved = self._other_ends(step, trial) != self._other_ends(step, draft)
            if left and depth and has_moved and all(finding.repairs for finding in left):
                following = self.identity(left[0], trial)
                if completed := self._search(target, following, trial, depth - 1):
                    return completed
        return None

    def _outstanding(self, target: Identity, trial: _Draft) -> list[Finding]:
        """The finding to be repaired, if it is still there, and those that the trial added."""
        known = Counter(key for key, _ in self._findings(self.draft) if key[1] != target)
        left = []
        for key, finding in self._findings(trial):
            known[key] -= 1
            if known[key] < 0:
                left.append(finding)
        return left

    def _findings(self, draft: _Draft) -> Iterator[tuple[tuple[str, Identity], Finding]]:
        for kernel, report in draft.reports.items():
            yield from (((kernel, self.identity(f, draft)), f) for f in report.findings)

    def _identities(self, draft: _Draft) -> set[Identity]:
        return {identity for (_, identity), _ in self._findings(draft)}

    def _other_ends(self, of: Identity, draft: _Draft) -> list[Identity]:
        return [
            self.identity(replace(finding, position=related.position), draft)
            for (_, identity), finding in self._findings(draft)
            for related in finding.related
            if identity == of
        ]

    def _try(self, candidate: Sequence[Insertion], draft: _Draft) -> _Draft | None:
        files = dict(draft.files)
        kernels: list[str] = []
        for path in dict.fromkeys(self._name(insertion.position.path) for insertion in candidate):
            if not self._may_edit(path) or not self._include(self._readers(path)):
                return None
            file = self._file(path, draft)
            here = [i for i in candidate if self._name(i.position.path) == path]
            edits = edits_for(file.source, here, self._macros(path))
            if edits is None:
                return None
            files[path] = file.edited(edits)
            kernels += self._readers(path)
        self._trials -= 1
        if self._trials < 0:
            return None
        reports = self._analyse(kernels, files)
        if reports is None:
            return None
        return _Draft(files, {**self.draft.reports, **draft.reports, **reports})

    def _is_less_understood(self, trial: _Draft) -> bool:
        def gaps(report: FileReport) -> int:
            return sum(len(unit.gaps) for unit in report.units)

        return any(
            gaps(report) > gaps(old) or len(report.units) != len(old.units)
            for path, report in trial.reports.items()
            if (old := self.draft.reports[path]) is not report
        )

    def _is_same_program(self, trial: _Draft) -> bool:
        edited = [path for path, file in trial.files.items() if self.draft.files.get(path) != file]
        return all(
            self._digests(kernel, trial.files) == self._original_digests(kernel)
            for kernel in dict.fromkeys(x for path in edited for x in self._readers(path))
        )

    def _digests(self, kernel: str, files: Mapping[str, _Edited]) -> frozenset[str]:
        def is_inserted(place: Position) -> bool:
            file = files.get(self._name(place.path))
            return bool(file and file.original_offset(file.source.offset(*place[1:3])) < 0)

        settings = self._settings(kernel, files)
        targets = {unit.arch for unit in self.draft.reports[kernel].units}
        builds = [replace(settings, arch=arch) for arch in sorted(targets)]
        return frozenset().union(*(program_digests(kernel, x, is_inserted) for x in builds))

    def _settings(self, kernel: str, files: Mapping[str, _Edited]) -> Settings:
        """A kernel's settings, with each edited text under every name by which it was read."""
        read = (path for report in self.draft.reports.values() for path in report.sources)
        edited = {path: files.get(self._name(path)) for path in {kernel, *files, *read}}
        overlay = {path: clean(file.source.text) for path, file in edited.items() if file}
        settings = self._request.settings_for(kernel)
        return replace(settings, ignore=(), overlay={**self._request.overlay, **overlay})

    def _include(self, kernels: Iterable[str]) -> bool:
        """Make sure that the draft has reports on these kernels, to compare trials with."""
        missing = [kernel for kernel in kernels if kernel not in self.draft.reports]
        reports = self._analyse(missing, self.draft.files)
        self.draft = _Draft(self.draft.files, {**self.draft.reports, **(reports or {})})
        return reports is not None

    def _analyse(
        self, kernels: Iterable[str], files: Mapping[str, _Edited]
    ) -> dict[str, FileReport] | None:
        jobs = [(path, self._settings(path, files)) for path in dict.fromkeys(kernels)]
        answers = [answer for _, answer in analyse_all(jobs, self._request.jobs)]
        sound = {a.path: a for a in answers if isinstance(a, FileReport) and not a.faults}
        return dict(sorted(sound.items())) if len(sound) == len(jobs) else None

    def _find_readers(self, path: str) -> list[str]:
        known = [r.path for r in self._reports if path in map(self._name, (r.path, *r.sources))]
        return sorted({*known, *readers_of(self._request, path)})

    def _find_macros(self, path: str) -> set[str]:
        """The names that may be macros in a file: its kernels' sources or settings define them."""
        reports = [self.draft.reports[kernel] for kernel in self._readers(path)]
        given = {x for r in reports for x, _ in self._request.settings_for(r.path).defines}
        sources = {path, *(source for report in reports for source in report.sources)}
        defined = macros_in(self._unedited(source).source for source in sources)
        return defined | {name.partition("(")[0] for name in given}

    def _may_edit(self, path: str) -> bool:
        """Only the project's own files: not a library on the include path, nor what is excluded.

        A link is judged by the file that it leads to.
        """
        real, excludes = self._real(path), self._request.configuration.excludes
        for root in {find_root(given) for given in self._request.paths}:
            # With nothing to mark the project's root, the working folder may be it.
            here = [] if is_marked(root) or real != path else [os.getcwd()]
            for top in (root, *here):
                if is_below(real, self._real(top)):
                    target = os.path.join(top, os.path.relpath(real, self._real(top)))
                    return not excludes(path) and not excludes(target)
        return False

    def _name(self, path: str) -> str:
        """One name for a file, however many links lead to it."""
        return self._names.setdefault(self._real(path), path)

    def _file(self, path: str, draft: _Draft) -> _Edited:
        return draft.files.get(self._name(path)) or self._unedited(self._name(path))

    def _read(self, path: str) -> Decoded:
        overlay = self._request.overlay
        if path in overlay or not os.path.isfile(path):
            return Decoded(overlay.get(path, ""), "utf-8")
        return read_file(path)


def plan_repairs(
    request: Request, results: Results, progress: Progress = lambda done, total: None
) -> Plan:
    """The edits that repair as many of the results' findings as can be confirmed."""
    repairer = _Repairer(request, results.reports)
    identities = [repairer.identity(finding, repairer.draft) for finding in results.findings]
    fixable = [i for i, f in zip(identities, results.findings, strict=True) if f.repairs]
    for done, identity in enumerate(fixable):
        progress(done, len(fixable))
        repairer.repair(identity)
    texts = {path: file.source.text for path, file in repairer.draft.files.items()}
    fixed = sum(identity in repairer.removed for identity in identities)
    return Plan({path: repairer.original(path) for path in texts}, texts, fixed)
