"""`--changed REF`: the kernels that a branch's changes can affect."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Sequence

from ascendlint.driver.config import FILE_NAMES
from ascendlint.errors import InputError
from ascendlint.project.discover import kernels_reading
from ascendlint.project.tree import HEADER_SUFFIXES, SOURCE_SUFFIXES

_SOURCES = HEADER_SUFFIXES + SOURCE_SUFFIXES
_BUILD_FILES = ("CMakeLists.txt", ".cmake", ".json", ".ini", *FILE_NAMES)


def changed_files(ref: str, folder: str) -> list[str]:
    """Files that differ from where this branch left `ref`: committed, unsaved to git, or new."""

    def git(*arguments: str, where: str, failure: str) -> str:
        try:
            done = subprocess.run(["git", *arguments], cwd=where, capture_output=True, check=False)
        except FileNotFoundError:
            raise InputError("--changed needs git, which is not installed") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise InputError(f"--changed: {failure}" + (f" ({said})" if said else ""))
        return os.fsdecode(done.stdout).rstrip("\n")

    up = git("rev-parse", "--show-cdup", where=folder, failure="no git repository here")
    root = os.path.normpath(os.path.join(folder, up))
    unknown = f"git finds no common ancestor with `{ref}`; a shallow clone must fetch it first"
    base = git("merge-base", "--end-of-options", ref, "HEAD", where=root, failure=unknown)
    listings = [
        git(*command, "-z", where=root, failure="git could not list the changes")
        for command in (
            ("diff", base, "--name-only", "--no-renames"),
            ("ls-files", "--others", "--exclude-standard"),
        )
    ]
    names = filter(None, "\0".join(listings).split("\0"))
    return sorted({os.path.normpath(os.path.join(root, name)) for name in names})


def affected(kernels: Sequence[str], changed: Sequence[str], includes: Sequence[str]) -> list[str]:
    """Those of `kernels` that include a changed source, or stand near a changed build file."""
    chosen = set(kernels_reading(changed, kernels, includes))
    for path in changed:
        describes_build = path.endswith(_BUILD_FILES) or (
            path.endswith(_SOURCES) and "op_host" in path.split(os.sep)
        )
        if describes_build or (path.endswith(_SOURCES) and not os.path.isfile(path)):
            chosen.update(_nearest(path, kernels))
    return [kernel for kernel in kernels if kernel in chosen]


def _nearest(path: str, kernels: Sequence[str]) -> list[str]:
    """The kernels in the innermost folder around `path` that has any."""
    while (folder := os.path.dirname(path)) != path:
        if inside := [kernel for kernel in kernels if kernel.startswith(folder + os.sep)]:
            return inside
        path = folder
    return []
