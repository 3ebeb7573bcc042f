"""Which kernel files a run checks: those named, and those that read a named or changed file."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import field

from ascendlint.driver.config import FILE_NAMES
from ascendlint.driver.include_index import include_index
from ascendlint.driver.inputs import (
    BUILD_SUFFIXES,
    HOST_FOLDER,
    Survey,
    Touched,
    operator_of,
    recorded_inputs,
)
from ascendlint.driver.readers import files_below, project_roots, suspects
from ascendlint.driver.request import Request
from ascendlint.findings import FileReport
from ascendlint.messages import msg
from ascendlint.project import tree
from ascendlint.project.tree import CODE_SUFFIXES, HEADER_SUFFIXES, Files
from ascendlint.records import record


@record
class Selection:
    files: list[str] = field(default_factory=list)  # To be analysed.
    # For each kernel that is there for the sake of other files, those files.
    reasons: dict[str, Touched] = field(default_factory=dict)
    shared: list[str] = field(default_factory=list)  # Named headers, host files and build files.
    changed: Touched | None = None
    skipped: int = 0
    excluded: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)

    def keeps(self, request: Request, report: FileReport) -> bool:
        """Whether the analysis did read the files for whose sake it ran."""
        conditions = filter(None, (self.reasons.get(report.path), self.changed))
        return all(depends_on(request, report, touched) for touched in conditions)

    def alone(self, request: Request, unread: Sequence[str]) -> list[str]:
        """Those of the named files that no kernel reads which are to be analysed themselves."""
        self.excluded.update(filter(request.configuration.excludes, unread))
        code = [x for x in unread if x not in self.excluded and not x.endswith(BUILD_SUFFIXES)]
        if self.changed is not None:
            code = list(filter(self.changed.touches, code))
        sources = request.sources(code)
        if request.shard[1] == 1:  # Else their readers may be in another shard.
            self.skipped += sources.skipped
            self.notes += sources.notes
        return [path for path in sources.files if path in code]


def select(request: Request) -> Selection:
    """The files to analyse for the request's paths, `--changed` and `--shard`."""
    selection = Selection()
    excludes = request.configuration.excludes
    direct: list[str] = []
    for given in request.paths:
        path = os.path.abspath(given)
        if _stands_for_its_readers(request, path):
            selection.shared.append(path)
        elif os.path.isfile(path) and excludes(path):
            selection.excluded.add(path)
        else:
            direct.append(given)
    shared = list(selection.shared)
    sources = request.sources(direct)
    selection.skipped, selection.notes = sources.skipped, sources.notes
    for folder in filter(os.path.isdir, map(os.path.abspath, direct)):
        has_kernels = any(tree.is_below(path, folder) for path in sources.files)
        if not has_kernels and project_roots([folder]) != [folder]:
            shared += (path for path in files_below(folder) if path.endswith(CODE_SUFFIXES))
    selection.excluded.update(filter(excludes, sources.files))
    files = {path for path in sources.files if not excludes(path)}
    files.update(add_readers(request, selection, shared, files))
    if request.changed is not None:
        from ascendlint.driver.changed import changed_files

        selection.changed = Touched(changed_files(request.changed, request.folder))
        files = set(_surveyed(request, files, selection.changed))
    index, count = request.shard
    selection.files = sorted(files)[index - 1 :: count]
    return selection


def kernel_files(request: Request) -> list[str]:
    """The files that the request's paths stand for, as far as is known without analysing them.

    A command that shows one kernel shows it even if it is excluded from checks.
    """
    selection = select(request)
    files = selection.files or sorted(selection.excluded)
    return files or selection.alone(request, selection.shared)


def add_readers(
    request: Request, selection: Selection, paths: Sequence[str], chosen: Iterable[str]
) -> list[str]:
    """The kernels, besides those chosen, that must be analysed for the sake of these files."""
    if not paths:
        return []
    touched, chosen = Touched(paths), set(chosen)
    readers = _for_their_targets(request, _readers(request, touched), selection.notes)
    selection.excluded.update(filter(request.configuration.excludes, readers))
    added = [path for path in readers if path not in chosen and path not in selection.excluded]
    selection.reasons.update(dict.fromkeys(added, touched))
    return added


def readers_of(request: Request, path: str) -> list[str]:
    """The kernel files that may read this file, but for excluded ones."""
    readers = _for_their_targets(request, _readers(request, Touched([path])), [])
    return [reader for reader in readers if not request.configuration.excludes(reader)]


def depends_on(request: Request, report: FileReport, touched: Touched) -> bool:
    """Whether a report, or what the gate makes of it, can differ with these files."""
    inputs = recorded_inputs(report, request.settings_for(report.path))
    # A host is read only as far as a verdict needs it, and always counts as its kernels' own.
    hosts = (path for path in inputs if os.path.basename(path) == HOST_FOLDER)
    own = (operator_of(report.path, "op_kernel"), os.path.dirname(report.path))
    return (
        touched.any_of(inputs)
        or any(touched.any_below(host) for host in hosts if os.path.dirname(host) in own)
        or _is_configured_by(request, [report.path, *report.sources], touched)
    )


def _is_configured_by(request: Request, sources: Sequence[str], touched: Touched) -> bool:
    """Whether a configuration file or baseline that governs a kernel's sources was touched."""
    configuration = request.configuration.file_for(sources[0])
    stored = (configuration and configuration.path, request.gate_options(sources[0]).baseline)
    folders = [os.path.dirname(p) for p in touched.paths if os.path.basename(p) in FILE_NAMES]
    return touched.any_of(filter(None, stored)) or any(
        tree.is_below(source, folder) for folder in folders for source in sources
    )


def _readers(request: Request, touched: Touched) -> list[str]:
    roots = project_roots(touched.paths)
    outside = [x for x in request.options.includes if not any(tree.is_below(x, r) for r in roots)]
    with include_index(request, roots) as index:
        candidates = suspects(touched.paths, [*roots, *outside], index)
    return _surveyed(request, request.sources(roots, candidates).files, touched)


def _surveyed(request: Request, kernels: Iterable[str], touched: Touched) -> list[str]:
    survey = Survey(touched, request.overlay)
    return [
        kernel
        for kernel in (kernels if touched.paths else ())
        if _is_configured_by(request, [kernel], touched)
        or survey.may_read(kernel, request.settings_for(kernel))
    ]


def _for_their_targets(request: Request, kernels: list[str], notes: list[str]) -> list[str]:
    """Without those that are never built for the chosen target, unless that is all of them."""
    from ascendlint.project.build import is_built_for

    kept = [
        path
        for path in kernels
        if (arch := request.settings_for(path).arch) is None
        or is_built_for(Files(tree.find_root(path), request.overlay), path, arch)
    ]
    if 0 < len(kept) < len(kernels):
        others = len(kernels) - len(kept)
        notes.append(
            msg("kernels that are built only for other targets were left out: {0}", others)
        )
    return kept or kernels


def _stands_for_its_readers(request: Request, path: str) -> bool:
    if path not in request.overlay and not os.path.isfile(path):
        return False
    if path.endswith(HEADER_SUFFIXES + BUILD_SUFFIXES):
        return True
    text = Files("", request.overlay).text(path) if operator_of(path, HOST_FOLDER) else ""
    return bool(text) and "<<<" not in text and "__global__" not in text
