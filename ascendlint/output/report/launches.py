"""Chooses the real launches that the page draws, and the blocks of each."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ascendlint.driver.request import Request
from ascendlint.driver.selection import kernel_files
from ascendlint.engine.samples import Sample, sample_launches
from ascendlint.findings import Finding
from ascendlint.launches import Origin

# How a finding names a block: "when block = 47, i = 2", "core 1: writes", "of block 1: reads".
_BLOCK = re.compile(r"\bblock = (\d+)|^core (\d+):| of block (\d+):")


def launches_to_draw(
    request: Request, findings: Sequence[Finding]
) -> Iterator[tuple[Sample, int | None]]:
    """Each with the index of the finding that it shows, or with None to be drawn for itself.

    Those are the stated calls, or else the first call that reaches each variant.
    """
    yield from _reproduced(request, findings)
    for path in kernel_files(request):
        seen = set()
        for sample in sample_launches(path, request.settings_for(path)):
            for index, finding in enumerate(findings):
                # A launch by `<<<>>>` has no case of a tiling file to be made again from.
                if finding.launch is None and (finding.rule, finding.position) in sample.shows:
                    yield sample, index
            if sample.launch.call.origin is Origin.STATED or sample.kernel not in seen:
                seen.add(sample.kernel)
                yield sample, None


def _reproduced(request: Request, findings: Sequence[Finding]) -> Iterator[tuple[Sample, int]]:
    by_file_and_target: dict[tuple[str, str | None], list[int]] = {}
    for index, finding in enumerate(findings):
        match finding.command:
            case (path, "--arch", arch, *_):
                by_file_and_target.setdefault((path, arch), []).append(index)
            case (path, *_):
                by_file_and_target.setdefault((path, None), []).append(index)
    for (path, named), indices in by_file_and_target.items():
        settings = request.settings_for(path)
        settings = replace(settings, arch=named or settings.arch)
        cases = [case for index in indices if (case := findings[index].launch)]
        for sample in sample_launches(path, settings, cases) if cases else ():
            yield from ((sample, x) for x in indices if findings[x].launch is sample.case)


def likely_blocks(finding: Finding, sample: Sample) -> list[tuple[int, ...]]:
    """The blocks that a finding names. If it names none, each block that it may be in."""
    labels = [finding.label, *(related.message for related in finding.related)]
    named = {int("".join(groups)) for label in labels for groups in _BLOCK.findall(label)}
    if named:
        return [tuple(sorted(named)[:2])]
    return [(block,) for block in dict.fromkeys((0, sample.unlike_blocks[-1]))]
