"""What the host and the operator's definition say, against what the kernel needs of them."""

from __future__ import annotations

from collections.abc import Container, Iterator

from ascendlint.checks.launch.tensors import expected_pointers, pointer_count
from ascendlint.checks.outcome import call_stack
from ascendlint.events.program import Kernel, SyncAll
from ascendlint.launches import Launch, Origin, Signature
from ascendlint.machine.inputs import LaunchInputs
from ascendlint.messages import msg
from ascendlint.positions import Position
from ascendlint.triage import Candidate, Caveat, Evidence, Finding, Related, decide

MOST_BLOCKS = 65_535
_BATCH_MODE = 1
_IN_ORDER = "take each input and each output, then the workspace, then the tiling"


def _shown(rule: str, message: str, place: Position, help: str, *related: Related) -> Finding:
    return decide(Candidate(rule, message, place, "", related, {}, help), Evidence.SHOWN)


def _definition(signature: Signature) -> tuple[Related, ...]:
    return tuple(Related(at, "the operator is defined here") for at in [signature.position] if at)


def host_faults(launch: Launch, read: Container[str]) -> Iterator[Finding]:
    """`read` are the fields that the kernel reads on this launch.

    Another field that was cut short does no harm yet. Only a stated call is warned about for it.
    """
    for fault in launch.faults:
        is_unread = fault.field not in ("", "blocks", "workspace") and fault.field not in read
        if not is_unread or launch.call.origin is Origin.STATED:
            candidate = Candidate(fault.rule, fault.message, fault.position, witness={})
            yield decide(candidate.with_caveat(Caveat.SAME_RESULT, is_unread), Evidence.SHOWN)
    if name := next((x for x in launch.unset if x in read), ""):
        message = msg("the kernel uses the tiling field `{0}`, which the host has not set", name)
        help = "set it, or clear the struct first: `GetTilingData` may hold an earlier tiling"
        candidate = Candidate("mem/uninitialised", message, launch.unset[name], "", (), {}, help)
        yield decide(candidate.with_caveat(Caveat.SOFT_LIMIT, True), Evidence.SHOWN)


def wrong_block_count(launch: Launch, entry: Position) -> Finding:
    message = msg("the host accepts the call, and launches {0} blocks", launch.blocks)
    help = msg("launch 1 to {0} blocks, or refuse the call", MOST_BLOCKS)
    return _shown("launch/blocks", message, launch.chosen_at.get("blocks", entry), help)


def dropped_failure(call: Position, source: Position, effect: Finding) -> Finding:
    """`effect` is what then goes wrong on the call that the host should have refused."""
    return _shown(
        "launch/dropped-failure",
        "this call fails, but the host throws its result away and accepts the operator's call",
        call,
        "test the result, and return `ge::GRAPH_FAILED` from the tiling function",
        Related(source, "the failure is returned here"),
        Related(effect.position, msg("this follows: {0}", effect.message)),
    )


def no_binary(launch: Launch, entry: Position) -> Finding:
    return _shown(
        "launch/unknown-key",
        msg("the host sends the tiling key {0}, for which the kernel has no code", launch.key),
        launch.chosen_at.get("key", entry),
        "handle this key in the kernel, or refuse the call",
        Related(entry, "the kernel's keys are chosen here"),
    )


def wrong_name(name: str, entry: Position, wanted: str, signature: Signature) -> Finding:
    message = msg("the entry is named `{0}`, but the framework looks for `{1}`", name, wanted)
    help = "rename the entry, or give its name as `opInterface.value` in the definition"
    return _shown("launch/entry-name", message, entry, help, *_definition(signature))


def parameter_faults(kernel: Kernel, signature: Signature) -> Iterator[Finding]:
    """Tensors are passed by position. Two that have each other's names are likely swapped."""
    rule, related = "launch/parameters", _definition(signature)
    has, needs = pointer_count(kernel), expected_pointers(signature)
    if has != needs:
        message = msg(
            "`{0}` takes {1} pointers, but the framework passes {2}", kernel.name, has, needs
        )
        yield _shown(rule, message, kernel.position, _IN_ORDER, *related)
        return
    taken = [x.name for x in kernel.programs[0].buffers if x.parameter >= 0]
    passed = [x.name for x in (*signature.inputs, *signature.outputs)]
    pairs = [(a.casefold(), b.casefold()) for a, b in zip(taken, passed, strict=False)]
    for at, (mine, theirs) in enumerate(pairs):
        if mine != theirs and (theirs, mine) in pairs:
            template = "the parameter `{0}` is passed `{1}`, and the other way round"
            message = msg(template, taken[at], passed[at])
            candidate = Candidate(rule, message, kernel.position, "", related, {}, _IN_ORDER)
            yield decide(candidate, Evidence.SUSPECT)
            return


def struct_faults(kernel: Kernel, launch: Launch, inputs: LaunchInputs) -> Iterator[Finding]:
    """The first field that the kernel has read, and that its struct misplaces."""
    for name, field, value in inputs.misplaced():
        if value is None:
            template = "the kernel reads `{0}` at byte {1} of {2} bytes of tiling data"
            message = msg(template, name, field.offset, len(launch.data))
        else:
            sent, at = launch.fields[name], launch.offsets[name]
            template = (
                "the host sets `{0}` to {1} at byte {2}, but the kernel reads {3} at byte {4}"
            )
            message = msg(template, name, sent, at, value, field.offset)
        help = "declare the tiling struct once, in a header that both sides include"
        place = launch.chosen_at.get(name, kernel.position)
        yield _shown("launch/tiling-struct", message, place, help)
        return


def barrier_faults(kernel: Kernel, launch: Launch, barrier: SyncAll) -> Iterator[Finding]:
    """A barrier waits for every block, so all of them must be running at once."""
    site, blocks, cores = barrier.site, launch.blocks or 0, launch.call.platform.cores
    if cores and kernel.target.is_split and any(x.core == "aic" for x in kernel.programs):
        cores //= 2  # A cube core goes with two vector cores.
    related = (Related(site.position, "every block must arrive here"), *call_stack(site))
    if cores and blocks > cores:
        message = msg("SyncAll waits for {0} blocks, but only {1} can run at once", blocks, cores)
        place = launch.chosen_at.get("blocks", site.position)
        help = "launch no more blocks than the chip has cores"
        yield _shown("launch/blocks", message, place, help, *related)
    elif blocks > 1 and launch.schedule_mode != _BATCH_MODE and not launch.entry:
        candidate = Candidate(
            "launch/batch-mode",
            "the kernel calls SyncAll, but the host does not have its blocks start together",
            site.position,
            related=call_stack(site),
            witness={},
            help="call `context->SetScheduleMode(1)` in the tiling function",
            cause=("launch/batch-mode",),
        )
        yield decide(candidate, Evidence.SHOWN)
