"""The analysis of one file, from its build facts to the verdict on each entry."""

from __future__ import annotations

import os
from dataclasses import replace

from ascendlint.checks.outcome import Outcome
from ascendlint.engine import stated
from ascendlint.engine.arms import ArmExplorer
from ascendlint.engine.assembly import Assembled
from ascendlint.engine.checking import Checker
from ascendlint.engine.configurations import configurations
from ascendlint.engine.exploration import Explored
from ascendlint.engine.gaps import missing_headers, with_nearest_names
from ascendlint.engine.merging import merge, one_per_cause, one_per_defect
from ascendlint.engine.pairs import Pairs
from ascendlint.engine.reading import Reader
from ascendlint.events import terms
from ascendlint.events.program import Kernel
from ascendlint.findings import FileReport, Finding, Gap, Status, UnitReport
from ascendlint.messages import msg, series
from ascendlint.positions import Position
from ascendlint.project.discover import launching_file
from ascendlint.project.embedded import embedded_source
from ascendlint.project.includes import is_toolkit_header
from ascendlint.project.outline import Outline, may_be_kernel
from ascendlint.settings import Settings


def _explore(path: str, settings: Settings) -> ArmExplorer:
    """Explore a file, or if only another file instantiates its templates, that one.

    A file with no entry may hold one in a string.
    """
    explorer = _explore_alone(path, settings)
    entries, files = explorer.entries.values(), explorer.reader.files
    is_idle = entries and not any(explored.built or explored.gaps for explored in entries)
    if is_idle and (launcher := launching_file(files, explorer.reader.path)):
        explorer = _explore_alone(launcher, settings)
        explorer.reader.files.probed |= files.probed
    elif is_idle:
        explorer = _explore_generated(explorer, settings)
    elif not entries and (kernel := embedded_source(files.text(explorer.reader.path))):
        overlay = {**settings.overlay, explorer.reader.path: kernel}
        explorer = _explore_alone(path, replace(settings, overlay=overlay))
    return explorer


def _explore_generated(idle: ArmExplorer, settings: Settings) -> ArmExplorer:
    """Explore the source that a script would write to instantiate the templates, if it is known."""
    from ascendlint.project.generators import generated_launches

    files = idle.reader.files
    if (made := generated_launches(files, idle.reader.path)) is None:
        return idle
    settings = replace(settings, overlay={**settings.overlay, made.path: made.text})
    explorer = _explore_alone(made.path, settings)
    explorer.reader.files.probed |= files.probed
    explorer.reader.facts[msg("launches as {0} writes them", files.show(made.script))] = None
    return explorer


def _explore_alone(path: str, settings: Settings) -> ArmExplorer:
    terms.reset()
    reader = Reader(os.path.abspath(path), settings)
    explorer = ArmExplorer(reader, configurations(reader, reader.cases))
    explorer.explore()
    if reader.states_tilings:
        stated.validate(explorer, reader.cases)
    return explorer


def _compilable(explored: Explored) -> list[Assembled]:
    """The variants, less those that the compiler would reject.

    The build does compile every key and selection. If a rejected one has code that no other has,
    the fault may be ours, so it stays, with the rejection as its gap.
    """
    order = {way: at for at, way in enumerate(explored.configurations)}
    everything = sorted(explored.built.values(), key=lambda b: order[b.variant.configuration])
    accepted = [built for built in everything if not built.refusal]
    reach = frozenset().union(*(built.reach for built in accepted))
    kept = [
        built
        for built in everything
        if not built.refusal or (built.variant.is_keyed and not built.reach <= reach)
    ]
    return kept if accepted else everything


def kernels(path: str, settings: Settings) -> list[Kernel]:
    distinct: dict[object, Kernel] = {}
    for explored in _explore(path, settings).entries.values():
        if explored.faults:
            raise RuntimeError(explored.faults[0])
        for built in _compilable(explored):
            distinct.setdefault(
                (explored.entry, built.variant.key, built.fingerprint()), built.kernel
            )
    return list(distinct.values())


def analyse(path: str, settings: Settings) -> FileReport:
    """The report on a file, for each target that it is built for."""
    report, others = _analyse_target(path, settings)
    if others and (settings.tiling or settings.shapes):
        for unit in report.units:  # Stated values hold for one chip.
            unit.notes.append(
                msg("it is also built for {0}; choose with --arch", ", ".join(others))
            )
        return report
    findings = [report.findings]
    for arch in others:
        more, _ = _analyse_target(path, replace(settings, arch=arch))
        findings.append([_on_target(finding, arch) for finding in more.findings])
        report.units += more.units
        report.faults += more.faults
        # Its first fact would say that the user chose the target.
        report.facts += [
            msg("on {0}: {1}", arch, x) for x in more.facts[1:] if x not in report.facts
        ]
        report.sources = sorted({*report.sources, *more.sources})
        report.annotated = sorted({*report.annotated, *more.annotated})
        report.probed = sorted({*report.probed, *more.probed} - {*report.sources})
    report.findings = sorted(one_per_defect(findings), key=_place)
    return report


def _on_target(finding: Finding, arch: str) -> Finding:
    return replace(finding, variant=series("{0}, {1}", (f"--arch {arch}", finding.variant)))


def _analyse_target(path: str, settings: Settings) -> tuple[FileReport, list[str]]:
    """The report for one target, and the other targets that the file is built for."""
    explorer = _explore(path, settings)
    reader = explorer.reader
    report = FileReport(os.path.abspath(path))
    entries = list(explorer.entries.values())
    if any(explored.built for explored in entries):
        # A header's template that this file never instantiates is not compiled with it.
        entries = [e for e in entries if e.built or e.gaps or e.entry.position.path == reader.path]
    findings, building = [], reader.budget
    for explored in entries:
        reader.budget = building.for_checks(len(entries))
        unit, found = _judge(explorer, explored)
        unit.path = report.path
        report.units.append(unit)
        findings.append(found)
        report.faults += explored.faults[:1]
    if not entries and (unit_without_entry := _without_entry(explorer)):
        report.units.append(unit_without_entry)
    found = sorted(one_per_defect(findings), key=_place)
    report.findings = sorted(one_per_cause(found), key=_place)
    report.facts = [*reader.facts, *reader.include_facts()]
    report.sources = sorted(reader.sources)
    report.annotated = [path for path in report.sources if "ascendlint" in reader.sources[path]]
    given = [os.path.abspath(p) for p in (settings.tiling, *settings.models) if p]
    report.probed = sorted({*reader.files.probed, *given} - reader.sources.keys())
    return report, reader.build.other_targets


def _place(finding: Finding) -> tuple[object, ...]:
    return (*finding.position[:3], finding.rule)


def _new_unit(reader: Reader, name: str) -> UnitReport:
    return UnitReport(reader.path, name, reader.build.arch, Status.FAILED, reader.build.auto_sync)


def _judge(explorer: ArmExplorer, explored: Explored) -> tuple[UnitReport, list[Finding]]:
    reader = explorer.reader
    checker = Checker(explored, reader)
    checker.check_all(_compilable(explored), explorer.arms)
    pairs = Pairs(explorer, checker)
    pairs.replace_unsent()
    pairs.leave_mistyped_to_host()
    avoidable = pairs.avoidable()
    unit = _new_unit(reader, explored.entry.name)
    launched, not_launched = _launch(explorer, explored, checker, unit)
    kernels = {variant: explored.built[variant].kernel for variant in checker.outcomes}
    findings = merge(unit, checker.outcomes, kernels, launched, avoidable, reader.settings)
    findings = [replace(finding, entries=(unit.kernel,)) for finding in findings]

    variants = _compilable(explored)
    refused = len(explored.built) - len(variants)
    unit.variants = [variant.description for variant in checker.outcomes if variant.description]
    unit.variants_total = explored.total() - refused
    gaps = [*explored.gaps, *(gap for built in variants for gap in built.gaps), *not_launched]
    place = unit.position = explored.entry.position
    counts = len(checker.outcomes), unit.variants_total
    if explored.is_starved or checker.is_starved:
        template = "the budget ran out after {0} of {1} variants; choose some with --tiling"
        gaps.append(Gap(place, msg(template, *counts)))
    elif 0 < len(checker.outcomes) < unit.variants_total and not explored.is_hopeless:
        unit.notes.append(
            msg("checked {0} of {1} variants, chosen to cover every branch found", *counts)
        )
    if refused:
        unit.notes.append(
            msg("left out {0} variants that `#error` or `static_assert` rejects", refused)
        )
    if not variants and not gaps:
        reason = (
            "its template arguments are not known: nothing selects or launches it; "
            'give them as "template" in a --tiling file'
        )
        gaps.append(Gap(place, reason))

    has_work = any(built.has_work for built in variants)
    missing = [header for built in variants for header in built.missing]
    if not variants:
        missing = list(
            reader.read(explorer.configurations[0].defines, reader.main_core).unit.missing
        )
    if has_work and not any(built.gaps for built in variants):
        # A header of the project's may hold anything, such as a macro that switches a wait off.
        # The toolkit's only declare things, and the kernel has used none of those.
        missing = [header for header in missing if not is_toolkit_header(header.name)]
    gaps = missing_headers(missing) + with_nearest_names(reader, gaps)  # The likeliest cause first.
    if chips := ", ".join(reader.build.unknown_chips):
        reason = msg(
            "it is built for {0}, which ascendlint has no model of; "
            "name the target to check with --arch",
            chips,
        )
        gaps.append(Gap(place, reason))
    if not gaps and not has_work:
        unit.notes.append("it touches no memory on this target")
    unit.gaps = list(dict.fromkeys(gaps))
    if not gaps:
        unit.status = Status.COMPLETE
    elif has_work and checker.outcomes and not explored.faults:
        unit.status = Status.PARTIAL
    return unit, findings


def _launch(
    explorer: ArmExplorer, explored: Explored, checker: Checker, unit: UnitReport
) -> tuple[Outcome, list[Gap]]:
    """What the entry's launches show, and a gap for each stated call that could not be run."""
    if not explorer.reader.may_have_host(explored.entry.name):
        unit.no_launch = "no tiling function, `main` or PyTorch function launches this kernel"
        return Outcome(), []
    from ascendlint.engine.launching import Launcher

    unit.has_host = not explorer.reader.states_tilings
    launcher = Launcher(explorer)
    try:
        return launcher.check(explored, checker.outcomes, unit), launcher.gaps
    except Exception as error:
        explored.fault(error)
        return Outcome(), []


def _without_entry(explorer: ArmExplorer) -> UnitReport | None:
    """A file that looks like a kernel and yields no entry must not pass for host code."""
    reader = explorer.reader
    source = reader.read(explorer.configurations[0].defines, reader.main_core).unit
    lost = [header for header in source.missing if not is_toolkit_header(header.name)]
    gaps = [Gap(e.position, e.message) for e in source.errors] + missing_headers(lost)
    outlines = {path: Outline(text) for path, text in source.sources.items()}
    is_kernel = outlines[reader.path].defines_entry
    if not is_kernel and not (gaps and may_be_kernel(reader.path, outlines)):
        return None
    unit = _new_unit(reader, os.path.splitext(os.path.basename(reader.path))[0])
    text = reader.sources[reader.path]
    place = Position(reader.path, text.count("\n", 0, max(text.find("__global__"), 0)) + 1, 1)
    unit.position = place
    unit.gaps = [
        *gaps,
        Gap(place, msg("no kernel entry is compiled for target {0}", reader.build.arch)),
    ]
    return unit
