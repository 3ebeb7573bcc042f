"""Outputs that a launch leaves partly unwritten, and inputs that it leaves partly unread."""

from __future__ import annotations

from ascendlint.checks.launch.tensors import ExtentFault, Misfit, Role, Usage
from ascendlint.checks.outcome import call_stack
from ascendlint.launches import element_bits
from ascendlint.machine.footprints import TooIntricate
from ascendlint.messages import msg
from ascendlint.triage import Candidate, Evidence, decide


def coverage(usage: Usage) -> ExtentFault | bool:
    """The first element that is left out; else True if none is, and False if that is not known.

    A tensor that is never touched is taken to be switched off, as by an attribute.
    """
    site, tensor = usage.last_site, usage.tensor
    if not usage.is_tracked or site is None or tensor is None:
        return False
    try:
        hole = usage.footprint.first_hole(usage.size)
    except TooIntricate:
        return False
    if hole is None:
        return True
    bits, end = element_bits(tensor.dtype), max(x.end for x in usage.footprint.boxes())
    element, reached = hole * 8 // bits, end * 8 // bits if end < usage.size else 0
    indices = []
    for size in reversed(tensor.shape or ()):
        element, index = divmod(element, size)
        indices.append(index)
    name = f"{usage.name}[{', '.join(map(str, reversed(indices)))}]"
    if usage.role is Role.OUTPUT:
        kind, rule = Misfit.UNWRITTEN, "launch/unwritten-output"
        message, label = msg("no core writes `{0}`", name), "the other elements are written here"
    else:
        kind, rule = Misfit.UNREAD, "launch/unread-input"
        message, label = msg("no core reads `{0}`", name), "the other elements are read here"
    help = "check that the blocks and their tiles add up to the whole tensor, tails included"
    related, witness = call_stack(site), usage.last_witness()
    candidate = Candidate(rule, message, site.position, label, related, witness, help)
    return ExtentFault(kind, usage.name, decide(candidate, Evidence.SHOWN), reached)
