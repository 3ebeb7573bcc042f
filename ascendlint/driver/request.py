"""What a run was asked to do."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from ascendlint.driver.config import Configuration
from ascendlint.driver.options import Options
from ascendlint.project.discover import Sources, find_sources
from ascendlint.settings import Settings

if TYPE_CHECKING:
    from ascendlint.driver.cache import Cache


@dataclass(frozen=True)
class Request:
    paths: tuple[str, ...]
    configuration: Configuration
    deep: bool = False
    jobs: int = 1
    cache: bool = False
    cache_folder: str | None = None
    shard: tuple[int, int] = (1, 1)
    changed: str | None = None
    overlay: Mapping[str, str] = field(default_factory=dict)

    @property
    def folder(self) -> str:
        """The innermost folder that holds every path."""
        try:
            common = os.path.commonpath([os.path.abspath(path) for path in self.paths])
        except ValueError:  # No paths, or several drives.
            return os.getcwd()
        return common if os.path.isdir(common) else os.path.dirname(common)

    @cached_property
    def options(self) -> Options:
        """The options of the folder that holds every path."""
        return self.configuration.options_for(self.folder)

    def gate_options(self, path: str) -> Options:
        """A kernel file's `fail-on`, `require-*` and `baseline`: its own, else the whole run's."""
        return self.configuration.options_for(path).over(self.options)

    def settings_for(self, path: str) -> Settings:
        return self.configuration.options_for(path).settings(deep=self.deep, overlay=self.overlay)

    def open_cache(self) -> Cache | None:
        if not self.cache:
            return None
        from ascendlint.driver.cache import Cache

        return Cache(self.cache_folder)

    def sources(self, paths: Sequence[str], only: Collection[str] | None = None) -> Sources:
        return find_sources(paths, includes=self.options.includes, overlay=self.overlay, only=only)
