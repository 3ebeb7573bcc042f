"""What the host asks of the runtime, against what the kernel needs of it."""

from __future__ import annotations

from collections.abc import Iterator

from ascendlint.checks.launch.tensors import expected_pointers, pointer_count
from ascendlint.checks.outcome import call_stack
from ascendlint.events.program import Kernel, SyncAll
from ascendlint.findings import Finding, Related, Severity
from ascendlint.launches import Launch, Signature
from ascendlint.positions import Position

MOST_BLOCKS = 65_535
_BATCH_MODE = 1


def host_place(launch: Launch, chosen: str, otherwise: Position) -> Position:
    return launch.chosen_at.get(chosen, otherwise)


def wrong_block_count(launch: Launch, entry: Position) -> Finding:
    return Finding(
        "launch/blocks",
        Severity.ERROR,
        f"the host accepts the call, and launches {launch.blocks} blocks",
        host_place(launch, "blocks", entry),
        witness={},
        help=f"launch 1 to {MOST_BLOCKS} blocks, or refuse the call",
    )


def no_binary(launch: Launch, entry: Position) -> Finding:
    return Finding(
        "launch/unknown-key",
        Severity.ERROR,
        f"the host sends the tiling key {launch.key}, for which the kernel has no code",
        host_place(launch, "key", entry),
        related=(Related(entry, "the kernel's keys are chosen here"),),
        witness={},
        help="handle this key in the kernel, or refuse the call",
    )


def wrong_parameters(kernel: Kernel, signature: Signature) -> Finding | None:
    has, needs = pointer_count(kernel), expected_pointers(signature)
    if has >= needs:
        return None
    message = f"`{kernel.name}` takes {has} pointers, but the framework passes {needs}"
    places = [Related(at, "the operator is defined here") for at in [signature.position] if at]
    help = "take each input and each output, then the workspace, then the tiling"
    rule, related = "launch/parameters", tuple(places)
    return Finding(rule, Severity.ERROR, message, kernel.position, "", related, {}, help)


def barrier_faults(kernel: Kernel, launch: Launch, barrier: SyncAll) -> Iterator[Finding]:
    """A barrier waits for every block, so all of them must be running at once."""
    site, blocks, cores = barrier.site, launch.blocks or 0, launch.call.platform.cores
    if cores and kernel.target.is_split and any(x.core == "aic" for x in kernel.programs):
        cores //= 2  # A cube core goes with two vector cores.
    related = (Related(site.position, "every block must arrive here"), *call_stack(site))
    if cores and blocks > cores:
        message = f"SyncAll waits for {blocks} blocks, but only {cores} can run at once"
        place = host_place(launch, "blocks", site.position)
        help = "launch no more blocks than the chip has cores"
        yield Finding("launch/blocks", Severity.ERROR, message, place, "", related, {}, help)
    elif blocks > 1 and launch.schedule_mode != _BATCH_MODE and not launch.entry:
        yield Finding(
            "launch/batch-mode",
            Severity.WARNING,
            "the kernel calls SyncAll, but the host does not have its blocks start together",
            site.position,
            related=call_stack(site),
            witness={},
            help="call `context->SetScheduleMode(1)` in the tiling function",
            cause=("launch/batch-mode",),
        )
