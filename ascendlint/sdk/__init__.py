"""Gives the SDK's calls their meaning, from the data in `models/`. Importing it costs little."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ascendlint.sdk.headers import is_sdk_header, prelude_files, stand_in
from ascendlint.sdk.targets import ARCHES, canonical_arch, load_target, predefined

if TYPE_CHECKING:
    from ascendlint.specialise.native import Library

__all__ = [
    "ARCHES",
    "canonical_arch",
    "is_sdk_header",
    "load_library",
    "load_target",
    "predefined",
    "prelude_files",
    "stand_in",
]


def load_library(arch: str, user_models: Sequence[str] = ()) -> Library:
    """The calls of one target. A bad model file of the user's raises `InputError`."""
    from ascendlint.sdk.library import library_for

    return library_for(canonical_arch(arch), user_models)
