"""From a header, a host file or a build file to the kernels whose analysis may read it.

This is a search by file name alone, so it finds too many and never too few. `inputs.Survey` then
resolves the names.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from ascendlint.driver.inputs import (
    BUILD_SUFFIXES,
    HOST_FOLDER,
    includes_of,
    operator_of,
    registered_names,
)
from ascendlint.project import scan, tree
from ascendlint.project.tree import CODE_SUFFIXES, SOURCE_SUFFIXES, Files

_NEVER_CODE = ("node_modules", "__pycache__", "site-packages")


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


def files_below(folder: str) -> Iterator[str]:
    pending = [folder]
    while pending:
        current = pending.pop()
        folders, names = tree.listing(current)
        yield from (os.path.join(current, name) for name in names)
        entered = (name for name in folders if name[0] != "." and name not in _NEVER_CODE)
        pending += (os.path.join(current, name) for name in entered)


def suspects(
    paths: Sequence[str], folders: Sequence[str], overlay: Mapping[str, str]
) -> Callable[[str], bool]:
    """A test that every kernel file passes which reads one of `paths`.

    `folders` hold the kernels, and the headers between them and `paths`.
    """
    texts = Files("", overlay)
    code = [path for path in paths if not path.endswith(BUILD_SUFFIXES)]
    hosts = [p for p in code if p.endswith(SOURCE_SUFFIXES) and operator_of(p, HOST_FOLDER)]
    includable = [path for path in code if path not in hosts]
    reached = {*code, *(_includers(includable, folders, texts) if includable else ())}
    homes = {_home(path) for path in paths if path.endswith(BUILD_SUFFIXES)}
    homes.update(map(_operator_around, reached))
    prefixes = tuple(home.rstrip(os.sep) + os.sep for home in homes if home)
    launching = {os.path.dirname(path) for path in reached if path.endswith(SOURCE_SUFFIXES)}
    served = {scan.squashed(n) for path in hosts for n in registered_names(path, texts.text(path))}

    def is_suspect(path: str) -> bool:
        operator = os.path.basename(operator_of(path, "op_kernel"))
        is_launched = path.endswith(SOURCE_SUFFIXES) and os.path.dirname(path) in launching
        is_near = is_launched or path.startswith(prefixes) or scan.squashed(operator) in served
        return is_near or path in reached

    return is_suspect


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


def _includers(paths: Sequence[str], folders: Sequence[str], texts: Files) -> set[str]:
    """The files that include a namesake of one of these, directly or not."""
    by_name: dict[str, list[str]] = {}
    links: dict[str, list[str]] = {}
    for path in {path for folder in folders for path in files_below(folder)}:
        by_name.setdefault(os.path.basename(path), []).append(path)
        if os.path.islink(path):
            links.setdefault(os.path.realpath(path), []).append(path)
    registered = {name for path in paths for name in registered_names(path, texts.text(path))}
    includers: dict[str, list[str]] = {}
    pending = list(paths)
    unread = [name for name in by_name if name.endswith(CODE_SUFFIXES)]
    while unread:  # A file with another suffix is read once something includes it.
        for path in by_name.pop(unread.pop(), ()):
            text = texts.text(path)
            names, is_computed = includes_of(text)
            if is_computed or any(name in text for name in registered):
                pending.append(path)
            for written, _ in names:
                unread.append(name := os.path.basename(written.replace("\\", "/")))
                includers.setdefault(name, []).append(path)
    reached: set[str] = set()
    while pending:
        if (path := pending.pop()) not in reached:
            reached.add(path)
            real = os.path.realpath(path)
            pending += [real, *links.get(real, ()), *includers.get(os.path.basename(path), ())]
    return reached
