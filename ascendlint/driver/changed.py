"""`--changed REF`: what a branch has changed, according to git."""

from __future__ import annotations

import os
import subprocess

from ascendlint.errors import InputError
from ascendlint.messages import msg, series


def changed_files(ref: str, folder: str) -> list[str]:
    """Files that differ from where this branch left `ref`: committed, unsaved to git, or new.

    A submodule that differs in any way is listed as its folder.
    """

    def git(*arguments: str, where: str, failure: str) -> str:
        try:
            done = subprocess.run(["git", *arguments], cwd=where, capture_output=True, check=False)
        except FileNotFoundError:
            raise InputError("--changed needs git, which is not installed") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise InputError(msg("--changed: {0}", series("{0} ({1})", (msg(failure), said))))
        return os.fsdecode(done.stdout).rstrip("\n")

    up = git("rev-parse", "--show-cdup", where=folder, failure="no git repository here")
    root = os.path.normpath(os.path.join(folder, up))
    unknown = msg(
        "git finds no common ancestor with `{0}`; a shallow clone must fetch it first", ref
    )
    base = git("merge-base", "--end-of-options", ref, "HEAD", where=root, failure=unknown)
    listings = [
        git(*command, "-z", where=root, failure="git could not list the changes")
        for command in (
            ("diff", base, "--name-only", "--no-renames", "--ignore-submodules=none"),
            ("ls-files", "--others", "--exclude-standard"),
        )
    ]
    names = filter(None, "\0".join(listings).split("\0"))
    return sorted({os.path.normpath(os.path.join(root, name)) for name in names})
