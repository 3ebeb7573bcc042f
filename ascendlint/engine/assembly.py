"""Builds the `Kernel` of one variant: a program for each kind of core that it runs on."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from ascendlint.engine import budget
from ascendlint.engine.reading import KEY_MACRO, EntryId, Reader, Reading
from ascendlint.engine.variants import OTHER_KEY, Variant
from ascendlint.events import nodes
from ascendlint.events.program import (
    Assume,
    Choose,
    CrossFlag,
    Exit,
    Kernel,
    Marker,
    Operation,
    PipeOp,
    Program,
    Statement,
    SyncAll,
)
from ascendlint.events.traverse import bodies, statements
from ascendlint.findings import Gap
from ascendlint.frontend import Missing, SourceUnit, parse_expression
from ascendlint.messages import msg
from ascendlint.positions import Position
from ascendlint.project.selections import integer
from ascendlint.project.tiling_file import Case
from ascendlint.specialise import Entry, Instance, expressions, specialise
from ascendlint.specialise.evaluator import Evaluator
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.state import OutOfSteps
from ascendlint.specialise.undefined import is_unset_number
from ascendlint.specialise.values import Int

_FAR = 1 << 64
_CONSTANT_STEPS = 20_000
_MIXED = "MIX_AIC_1_2"
_VECTOR_ONLY = ("AIV_ONLY", "MIX_AIV_1_0", "VECTORCORE")
_CUBE_ONLY = ("AIC_ONLY", "MIX_AIC_1_0")
_DECLARING_TYPE = ("KERNEL_TASK_TYPE", "KERNEL_TASK_TYPE_DEFAULT")
_MEETING = (CrossFlag, SyncAll)
_INCIDENTAL = (Assume, Choose, Exit, Marker, PipeOp)
_OWN_MEMORIES = {"aiv": ("UB",), "aic": ("L1", "L0A", "L0B", "L0C", "BT", "FB")}
# Without one of these words, a kernel that declares no type cannot give the cube core any work.
_CUBE_WORDS = re.compile(
    r"(?i:mmad|matmul|fixpipe|LoadData|cbuf|l12l0|gm2l1|CrossCore|_IS_NOT_AIV|__DAV_\w*CUBE)"
    r"|asc_\w*(l0[abc]|_l1)|\b(AIC|A1|B1|A2|B2|CO1|TSCM)\b"
)


@dataclass(eq=False, repr=False)
class Assembled:
    variant: Variant
    kernel: Kernel
    gaps: list[Gap]
    keys: list[int]  # Those that it tests for.
    refusal: Gap | None = None  # The compiler would reject this variant.
    missing: list[Missing] = field(default_factory=list)  # Headers that were not found.
    reach: frozenset[Position] = frozenset()  # Where its events stand.
    widths: frozenset[tuple[Position, int]] = frozenset()  # The element sizes written at each.
    size: int = 0

    @property
    def case(self) -> Case:
        return self.variant.configuration.case

    @cached_property
    def has_work(self) -> bool:
        return any(program.has_work for program in self.kernel.programs)

    @property
    def counts(self) -> bool:
        """Whether it shows what its key and data types do. A pair that does nothing does not."""
        return not self.refusal and (bool(self.gaps) or self.has_work)

    def fingerprint(self) -> Hashable:
        kernel = self.kernel
        programs = tuple(program.fingerprint() for program in kernel.programs)
        return programs, kernel.task_type, kernel.cores, tuple(kernel.stated.items())


def assemble(reader: Reader, variant: Variant, most_blocks: int = 0) -> Assembled:
    """The programs hold for as many blocks as the chip has cores, or for `most_blocks`."""
    target = replace(reader.target, most_cores=most_blocks) if most_blocks else reader.target
    defines = variant.configuration.defines
    plain = reader.read(defines, reader.main_core)
    if variant.entry not in plain.entries:
        plain = reader.read(defines, "aic")
    key = None if variant.key == OTHER_KEY else variant.key
    defines = {
        **defines,
        **reader.defines_for_key(plain.unit, key, variant.instantiation.tiling_type),
    }
    task_type = variant.instantiation.task_type or _declared_type(plain.entries[variant.entry])
    programs: dict[str, Program] = {}
    units: dict[str, SourceUnit] = {}

    def run(core: str, task_type: str) -> None:
        reading = reader.read(defines, core)
        name = variant.entry
        if entry := reading.cube_half(name, plain) if core == "aic" else reading.entries.get(name):
            instance = Instance(
                target,
                core,
                reader.build.auto_sync,
                variant.instantiation.arguments_in(reading, entry, reader.target),
                key,
                budget.STEPS_PER_PROGRAM,
                task_type,
                tuple(variant.configuration.case.folded.items()),
                # Past this, what they cost could leave a key without a check.
                follows_threads=reader.budget.spent < reader.budget.most // 8,
            )
            terms_before = len(nodes.TABLE)
            programs[core] = specialise(reading.translation, entry, instance)
            units[core] = reading.unit
            reader.budget.spent += budget.STEP * programs[core].steps
            reader.budget.spent += budget.TERM * (len(nodes.TABLE) - terms_before)

    # The vector cores' indices depend on the type. If the cube core shows that an undeclared type
    # will be inferred as mixed, their program is built for that at once.
    presumed = ""
    if reader.target.is_split and not task_type and _is_undeclared_cube(reader, plain.unit):
        run("aic", "")
        presumed = _MIXED if "aic" in programs and _uses_cube(programs["aic"]) else ""
    first = "aic" if reader.target.is_split and task_type in _CUBE_ONLY else reader.main_core
    run(first, task_type or presumed)
    if presumed and len(_running(programs, "")) == 2:
        task_type = presumed
    elif presumed:
        run(first, "")
    task_type = task_type or next((program.task_type for program in programs.values()), "")
    may_use_cube = task_type not in _VECTOR_ONLY and (
        task_type or _mentions_cube(reader, plain.unit)
    )
    if reader.target.is_split and "aic" not in programs and (may_use_cube or not programs):
        run("aic", task_type)
    keys = [key for program in programs.values() for key in program.keys_tested]
    for unit in units.values():
        compared = (integer(text) for text in unit.tested.get(KEY_MACRO, ()))
        keys += [key for key in compared if key is not None]
    task_type = task_type or next((p.task_type for p in programs.values() if p.task_type), "")
    kept = _running(programs, task_type)
    if not task_type and len(kept) == 2:
        task_type = _MIXED
        run("aiv", task_type)
        kept = _running(programs, task_type)
    case, instantiation = variant.configuration.case, variant.instantiation
    contracts = _contracts(plain, variant.entry.position)
    operator = reader.build.operator  # The framework launches it, whatever wrappers it has.
    is_direct = instantiation.is_launched or reader.path.endswith(".asc")
    kernel = Kernel(
        variant.entry.name,
        variant.entry.position,
        target,
        reader.build.auto_sync,
        task_type or _inferred_type(kept),
        variant.description,
        tuple(kept),
        {
            name: (-_FAR if low is None else low, _FAR if high is None else high)
            for name, (low, high) in case.fields.items()
        },
        (case.cores, case.cores) if case.cores else instantiation.cores,
        contracts,
        is_direct and not (operator and operator.definition),
        partial(_constant, reader, plain, variant.entry) if contracts else None,
    )
    assembled = Assembled(variant, kernel, [], list(dict.fromkeys(keys)))
    _add_gaps(assembled, [units[program.core] for program in kept], bool(reader.build.rows))
    events = [found for program in kept for found in statements(program.body)]
    assembled.reach = _reach(events)
    operations = (found for found in events if isinstance(found, Operation))
    assembled.widths = frozenset(
        (found.site.position, region.element_bits)
        for found in operations
        for region in found.writes
    )
    assembled.size = len(events)
    return assembled


def _reach(events: list[Statement]) -> frozenset[Position]:
    """Where the events stand, and the calls that led to them, but for the entry's own calls."""
    places: set[Position] = set()
    walked: set[int] = set()
    for event in events:
        if not bodies(event) and not isinstance(event, _INCIDENTAL):
            places.add(event.site.position)
            site = event.site.caller
            while site and site.caller and id(site) not in walked:
                walked.add(id(site))
                places.add(site.position)
                site = site.caller
    return frozenset(places)


def _declared_type(entry: Entry) -> str:
    for specifier in sorted(entry.specifiers):
        if ratio := re.fullmatch(r"mix\((\d+), ?(\d+)\)", specifier):
            return "MIX_AIV_1_0" if ratio[1] == "0" else f"MIX_AIC_{ratio[1]}_{ratio[2]}"
    if "vector" in entry.specifiers:
        return "AIV_ONLY"
    return "AIC_ONLY" if "cube" in entry.specifiers else ""


def _mentions_cube(reader: Reader, unit: SourceUnit) -> bool:
    if unit.identifiers not in reader.mentions_cube:
        words = " ".join((*unit.identifiers, *(name for name in unit.tested if "__DAV" in name)))
        reader.mentions_cube[unit.identifiers] = bool(_CUBE_WORDS.search(words))
    return reader.mentions_cube[unit.identifiers]


def _is_undeclared_cube(reader: Reader, unit: SourceUnit) -> bool:
    """Whether the source may give the cube core work, and no statement in it declares a type."""
    return unit.identifiers.isdisjoint(_DECLARING_TYPE) and _mentions_cube(reader, unit)


def _uses_cube(program: Program) -> bool:
    """Whether a cube core's program has work that a vector core could not do."""
    return any(_is_own_work(found, "aic") for found in statements(program.body))


def _is_own_work(statement: Statement, core: str) -> bool:
    if isinstance(statement, Operation):
        regions = (*statement.reads, *statement.writes)
        return any(region.place.memory in _OWN_MEMORIES[core] for region in regions)
    return isinstance(statement, Marker) and statement.name == "MatmulObject"


def _running(programs: dict[str, Program], task_type: str) -> list[Program]:
    """The programs that are launched. With no declared type, the compiler goes by their work."""
    if len(programs) < 2:
        return list(programs.values())
    vector, cube = programs["aiv"], programs["aic"]
    if task_type:
        return (
            [cube]
            if task_type in _CUBE_ONLY
            else [vector]
            if task_type in _VECTOR_ONLY
            else [cube, vector]
        )
    return [p for p, other in ((cube, vector), (vector, cube)) if _has_own_work(p, other)] or [
        vector
    ]


def _has_own_work(program: Program, other: Program) -> bool:
    """Whether it does something that is not just the other core's code, compiled for this one."""
    # A number may be unset only because the call that sets it is the other core's work.
    if any(not is_unset_number(gap.reason) for gap in set(program.gaps) - set(other.gaps)):
        return True
    shared = {found.site.position for found in statements(other.body)}
    for found in statements(program.body):
        is_seen = found.writes if isinstance(found, Operation) else isinstance(found, _MEETING)
        if _is_own_work(found, program.core) or (is_seen and found.site.position not in shared):
            return True
    return False


def _inferred_type(programs: list[Program]) -> str:
    cores = tuple(program.core for program in programs)
    known = {("aiv",): "AIV_ONLY", ("aic",): "AIC_ONLY", ("aic", "aiv"): _MIXED}
    return known.get(cores, "")


def _contracts(reading: Reading, entry: Position) -> tuple[tuple[str, Position], ...]:
    """The `reduce` and `matmul` comments between the entry before this one and this one."""
    lines = [e.position.line for e in reading.entries if e.position.path == entry.path]
    after = max((line for line in lines if line < entry.line), default=0)
    return tuple(
        (f"{note.kind} {note.text}", note.position)
        for note in reading.unit.annotations
        if note.kind in ("reduce", "matmul")
        and note.position.path == entry.path
        and after < note.position.line <= entry.line
    )


def _constant(reader: Reader, reading: Reading, entry: EntryId, name: str) -> int | None:
    """The value of a macro or a constant that is in scope at the entry."""
    text = reading.unit.macro_text(name) or name
    machine = Evaluator(reading.translation, reader.target, reader.main_core, _CONSTANT_STEPS)
    try:
        scope = reading.entries[entry].scope
        value = machine.load(expressions.evaluate(machine, parse_expression(text), scope))
    except (NotUnderstood, OutOfSteps):
        return None
    return value.term if isinstance(value, Int) and isinstance(value.term, int) else None


def _add_gaps(assembled: Assembled, units: Iterable[SourceUnit], has_rows: bool) -> None:
    gaps = [gap for program in assembled.kernel.programs for gap in program.gaps]
    for program in assembled.kernel.programs:
        if program.rejected:
            assembled.refusal = Gap(program.rejected, "a `static_assert` fails")
            gaps.append(assembled.refusal)
    malformed = []  # What the compiler would say comes first: it explains the other gaps.
    for unit in units:
        assembled.missing += unit.missing
        for name, position in unit.undefined.items():
            # Where an input is absent its macros are too, but here nobody knows which are.
            if name.startswith("ORIG_DTYPE_") and not has_rows:
                reason = msg("`#if` tests `{0}`, which nothing defines; give it with -D", name)
                gaps.append(Gap(position, reason))
            elif name in unit.macros and unit.macro_text(name) == name:  # See limit_constants.h.
                gaps.append(Gap(position, msg("the value of `{0}` in an `#if` is not known", name)))
        for problem in unit.errors:
            if problem.kind == "error":
                assembled.refusal = Gap(problem.position, problem.message)
            malformed.append(Gap(problem.position, problem.message))
    if assumed := assembled.variant.configuration.assumed:
        template = "nothing defines `{0}`, so half and float were tried; give it with -D{1}=TYPE"
        reason = msg(template, assumed[0], assumed[0])
        gaps.append(Gap(assembled.kernel.position, reason))
    assembled.gaps = list(dict.fromkeys(malformed + gaps))
