"""Advice on moving data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ascendlint.analysis.scopes import Scope, Survey
from ascendlint.checks.advice.advice import MANY, Advice, is_hot
from ascendlint.events import terms as t
from ascendlint.events.nodes import Term, Var, bounds, is_multiple
from ascendlint.events.program import Kernel, Loop, Operation, VectorFunction
from ascendlint.events.regions import Region
from ascendlint.events.rewrite import stride, variable_set
from ascendlint.events.traverse import statements
from ascendlint.messages import msg
from ascendlint.sdk.chips import has_call
from ascendlint.targets import has_registers

_UB_ROUTES = ("GM>UB", "UB>GM")
_LARGE_COPY = 16 * 1024  # From this size on, one transfer reaches most of the bandwidth.
_PITCH = 64
_RUMOURED_ROWS = 32


def advise(kernel: Kernel, survey: Survey) -> Iterator[Advice]:
    operations = [(x, scope) for x, scope in survey.scopes.items() if isinstance(x, Operation)]
    repeats = Counter(x.site for x, _ in operations)
    for operation, scope in operations:
        is_repeated = repeats[operation.site] >= MANY or any(map(is_hot, scope.loops))
        if operation.family == "scalar":
            yield from _scalar_access(operation, is_repeated)
        elif operation.family == "copy" and operation.params.get("route") in _UB_ROUTES:
            yield from _row_by_row(operation, scope)
            yield from _spelling(operation, kernel)
            yield from _rows(operation, kernel)
    yield from _unrolled_rows([x for x, _ in operations])


def _scalar_access(operation: Operation, is_repeated: bool) -> Iterator[Advice]:
    for region in (*operation.reads, *operation.writes):
        if region.place.memory != "GM" or operation.name == "Atomic":
            continue
        if is_repeated:
            message = msg("a loop accesses `{0}` in GM one element at a time", region.name)
            help = "move the whole range with DataCopyPad, and work on it in UB"
            yield Advice("perf/scalar-global-loop", operation.site, message, help)
        else:
            message = msg("`{0}` in GM is accessed through the scalar unit's cache", region.name)
            help = "use DataCopyPad, which is coherent with other copies and cores"
            yield Advice("style/scalar-global-access", operation.site, message, help)


def _is_one_small_row(operation: Operation) -> bool:
    regions = (*operation.reads, *operation.writes)
    is_plain = operation.params.get("form") in ("count", "blocks", "pad") and len(regions) == 2
    is_single = all(d.times == 1 for region in regions for d in region.dims)
    return is_plain and is_single and bounds(regions[0].width)[0] < _LARGE_COPY


def _row_advice(operation: Operation) -> Advice:
    return Advice(
        "perf/row-by-row-copy",
        operation.site,
        msg("a loop copies `{0}` one row at a time", operation.reads[0].name),
        "copy all the rows in one call, with blockCount and the two gaps",
    )


def _step(region: Region, index: Var) -> Term | None:
    """How far it moves in each iteration, if that is always the same."""
    step = stride(region.place.address, index)
    return None if index in variable_set(step) or index in variable_set(region.width) else step


def _only_copies(loop: Loop) -> bool:
    work = (x for x in statements(loop.body) if isinstance(x, (Operation, VectorFunction)))
    return all(isinstance(x, Operation) and x.family == "copy" for x in work)


def _row_by_row(operation: Operation, scope: Scope) -> Iterator[Advice]:
    if not scope.loops or not _is_one_small_row(operation):
        return
    loop = scope.loops[-1]
    steps = [_step(region, loop.index) for region in (*operation.reads, *operation.writes)]
    if is_hot(loop, 4) and _only_copies(loop) and all(step not in (None, 0) for step in steps):
        yield _row_advice(operation)


def _unrolled_rows(operations: list[Operation]) -> Iterator[Advice]:
    """The same, in a loop that was unrolled."""
    run: list[Operation] = []
    for operation in operations:
        if operation.family != "copy" or not _is_one_small_row(operation):
            run = []
            continue
        run = [*run, operation] if run and run[0].site == operation.site else [operation]
        if len(run) == 4:
            sides = ([x.reads[0] for x in run], [x.writes[0] for x in run])
            steps = [
                {t.sub(b.place.address, a.place.address) for a, b in zip(s, s[1:], strict=False)}
                for s in sides
            ]
            if all(len(step) == 1 and 0 not in step for step in steps):
                yield _row_advice(operation)


def _spelling(operation: Operation, kernel: Kernel) -> Iterator[Advice]:
    params, site = operation.params, operation.site
    can_pad = has_call(kernel.target.arch, "copy", "DataCopyPad")
    if params.get("form") in ("count", "blocks") and can_pad:
        yield Advice(
            "style/prefer-datacopypad",
            site,
            "DataCopy moves only whole blocks of 32 bytes",
            "use DataCopyPad, which takes any length",
        )
    if params.get("form") == "pad" and params.get("struct") == "DataCopyParams":
        yield Advice(
            "style/prefer-ext-params",
            site,
            "DataCopyParams holds lengths and gaps in 16 bits",
            "use DataCopyExtParams",
        )
    if params.get("rsv", 0) != 0:
        yield Advice(
            "style/reserved-field",
            site,
            "`rsv` of DataCopyExtParams is reserved and never read, but it is not 0",
            "pass 0, and check that the other arguments are in the right order",
        )


def _rows(operation: Operation, kernel: Kernel) -> Iterator[Advice]:
    for region in (*operation.reads, *operation.writes):
        if not region.dims or bounds(region.dims[0].times)[1] < 2:
            continue
        rows, pitch = region.dims[0]
        if region.place.memory == "UB" and not is_multiple(pitch, _PITCH):
            yield Advice(
                "style/row-pitch",
                operation.site,
                msg("the rows of `{0}` are not a multiple of {1} bytes apart", region.name, _PITCH),
                msg("pad each row to a multiple of {0} bytes", _PITCH),
            )
        is_strided = region.place.memory == "GM" and pitch != region.width
        if is_strided and has_registers(kernel.target.arch) and bounds(rows)[1] > _RUMOURED_ROWS:
            yield Advice(
                "style/strided-row-limit",
                operation.site,
                msg("a strided copy can have more than {0} rows", _RUMOURED_ROWS),
                msg("split it into copies of at most {0} rows", _RUMOURED_ROWS),
            )
