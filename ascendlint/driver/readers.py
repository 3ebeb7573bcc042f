"""From a header, a host file or a build file to the kernels whose analysis may read it.

This is a search by file name alone, so it finds too many and never too few. `inputs.Survey` then
resolves the names.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence

from ascendlint.driver.include_index import IncludeIndex
from ascendlint.driver.inputs import (
    BUILD_SUFFIXES,
    HOST_FOLDER,
    is_host_source,
    library_of,
    operator_of,
    registered_names,
)
from ascendlint.project import scan, tree
from ascendlint.project.tree import CODE_SUFFIXES, SOURCE_SUFFIXES

_NEVER_CODE = ("node_modules", "__pycache__", "site-packages")
_NEVER_HOST = (*_NEVER_CODE, "op_kernel", "op_api", "op_graph", "tests", "examples", "docs")


def project_roots(paths: Iterable[str]) -> list[str]:
    """The outermost folders in which a kernel that reads one of these files can lie."""
    here = tree.find_root(os.getcwd())
    roots = set()
    for path in paths:
        root = tree.find_root(path)
        roots.add(root)
        # A submodule's header, or one in a folder with no project file of its own.
        is_part = not tree.is_marked(root) or tree.is_marked(here)
        if is_part and tree.is_below(path, here):
            roots.add(here)
        above = tree.ancestors(os.path.dirname(root))
        roots.update(x for x in above if os.path.isfile(os.path.join(x, ".gitmodules")))
        # A library outside the project, which the project may reach by a link or `includes`.
        if not tree.is_marked(root) and tree.is_marked(here):
            roots.add(here)
    return sorted(x for x in roots if not any(x != y and tree.is_below(x, y) for y in roots))


def files_below(folder: str, left_out: Sequence[str] = _NEVER_CODE) -> Iterator[str]:
    pending = [folder]
    while pending:
        current = pending.pop()
        folders, names, _ = tree.listing(current)
        prefix = current.rstrip(os.sep) + os.sep
        yield from [prefix + name for name in names]
        pending += [prefix + name for name in folders if name[0] != "." and name not in left_out]


def suspects(paths: Sequence[str], folders: Sequence[str], index: IncludeIndex) -> set[str]:
    """Files among which is every kernel that reads one of `paths`.

    `folders` hold the kernels, and the headers between them and `paths`.
    """
    texts = index.texts
    code = [path for path in paths if not path.endswith(BUILD_SUFFIXES)]
    hosts = [p for p in code if p.endswith(SOURCE_SUFFIXES) and operator_of(p, HOST_FOLDER)]
    left_out = _NEVER_HOST if hosts == code else _NEVER_CODE
    files = {path for folder in folders if code for path in files_below(folder, left_out)}
    reached = _includers(code, files, index)
    homes = {_home(path) for path in paths if path.endswith(BUILD_SUFFIXES)}
    homes.update(map(_operator_around, reached))
    prefixes = tuple(home.rstrip(os.sep) + os.sep for home in homes if home)
    launching = {os.path.dirname(path) for path in reached if path.endswith(SOURCE_SUFFIXES)}
    served = {scan.squashed(n) for path in hosts for n in registered_names(path, texts.text(path))}

    def is_suspect(path: str) -> bool:
        if path in reached or path.startswith(prefixes):
            return True
        if served and scan.squashed(os.path.basename(operator_of(path, "op_kernel"))) in served:
            return True
        return path.endswith(SOURCE_SUFFIXES) and path.rpartition(os.sep)[0] in launching

    return {path for folder in folders for path in files_below(folder) if is_suspect(path)}


def _home(build_file: str) -> str:
    """The folder whose kernels a build file can bear on. A script or a model may bear on any."""
    if not build_file.endswith(("CMakeLists.txt", ".csv")):
        return os.path.abspath(os.sep)
    return _operator_around(build_file) or os.path.dirname(build_file)


def _operator_around(path: str) -> str:
    """The folder of the operator to whose host, tests or examples a file belongs; "" if none."""
    around = (operator_of(path, part) for part in ("tests", "examples"))
    operators = (x for x in around if x and HOST_FOLDER in tree.listing(x).folders)
    return next(operators, "") or operator_of(path, HOST_FOLDER)


def _includers(paths: Sequence[str], files: Iterable[str], index: IncludeIndex) -> set[str]:
    """`paths`, and the files that include a namesake of one or are linked with one, and so on."""
    texts = index.texts
    by_name: dict[str, list[str]] = {}
    links: dict[str, list[str]] = {}
    for path in files:
        by_name.setdefault(path.rpartition(os.sep)[2], []).append(path)
    registered = {name for path in paths for name in registered_names(path, texts.text(path))}
    includers: dict[str, list[str]] = {}
    pending = list(paths)
    unread = [name for name in by_name if name.endswith(CODE_SUFFIXES)]
    queued = set(unread)
    included: dict[str, list[str]] = {}
    while unread:
        for path in by_name.get(unread.pop(), ()):
            included[path], is_computed, is_link = index.entry(path)
            if is_computed or any(name in texts.text(path) for name in registered):
                pending.append(path)
            if is_link:
                links.setdefault(os.path.realpath(path), []).append(path)
            for name in included[path]:
                includers.setdefault(name, []).append(path)
                if name not in queued:  # A file with any suffix counts once something includes it.
                    queued.add(name)
                    unread.append(name)
    reached: set[str] = set()
    while pending:
        if (path := pending.pop()) not in reached:
            reached.add(path)
            real = os.path.realpath(path)
            pending += [real, *links.get(real, ()), *includers.get(os.path.basename(path), ())]
            if path in included and is_host_source(path, texts.text(path)):
                headers = (header for name in included[path] for header in by_name.get(name, ()))
                pending += (x for x in headers if library_of(x) == library_of(path))
    return reached
