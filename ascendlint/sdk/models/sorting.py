"""Merging sorted lists."""

from __future__ import annotations

from itertools import pairwise

from ascendlint.events import terms
from ascendlint.events.nodes import Kind, Term
from ascendlint.messages import msg
from ascendlint.sdk import operands, rules
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.forms import is_array
from ascendlint.sdk.models import scratch, vector
from ascendlint.sdk.operands import BLOCK
from ascendlint.specialise import types

_SORTED_BYTES = 8  # A score with its index.


def _require_one_run(a: Arguments, starts: list[Term], sizes: list[Term], stops: Term) -> None:
    """A merge can repeat only over four lists of one length that follow one another."""
    steps = [terms.sub(after, before) for before, after in pairwise(starts)]
    alike = [terms.eq(each, sizes[0]) for each in (*sizes, *steps)]
    if terms.all_of((int(len(sizes) == 4), terms.negate(stops), *alike)) == 0:
        message = "several repeats need four lists of one length in a row, and no suspension"
        a.require(rules.ARGUMENT, 0, msg("{0}: {1}", a.call.name, msg(message)), is_warning=True)


def merge_sort(a: Arguments) -> None:
    machine, dst = a.machine, a.tensor("dst")
    if a.has("length0"):  # The C API takes them one by one.
        lengths = [a.integer(f"length{index}") for index in range(4)]
    else:
        lengths = a.items(a.value("elementLengths"), 4)
    valid, repeats = a.integer("validBit"), a.integer("repeatTimes")
    stops = a.condition("ifExhaustedSuspension", int(a.switch(False)))
    exact = stops == 0 and repeats == 1
    is_prefix = terms.any_of([terms.eq(valid, bits) for bits in (3, 7, 15)])
    message = msg("`validBit` of {0} is {value}; it must be 3, 7 or 15", a.call.name)
    a.require(rules.ARGUMENT, is_prefix, message, valid, is_warning=True)
    reads, total, starts = [], [], []
    for index, length in enumerate(lengths):
        size = terms.ite(terms.bit_and(valid, 1 << index), terms.mul(length, _SORTED_BYTES), 0)
        if size == 0:
            continue
        sources = a.value("sources")
        if is_array(sources):
            source = machine.load(a.item(sources, index))
        else:
            source = machine.member(sources, f"src{index + 1}")
        tensor = operands.operand(machine, source, a.call.text(1), f"src{index}")
        a.within(rules.ARGUMENT, f"elementLengths[{index}]", length, 0, 4095, terms.eq(size, 0))
        whole = tensor.region(size, alignment=_SORTED_BYTES, exact=exact)
        reads.append(whole if repeats == 1 else tensor.rest(machine, _SORTED_BYTES))
        total.append(size)
        starts.append(tensor.place.address)
    if isinstance(repeats, int) and repeats > 1:
        _require_one_run(a, starts, total, stops)
    written = dst.region(terms.mul(terms.total(total), repeats), alignment=BLOCK, exact=exact)
    if "sorted_bytes" not in a.facts("vector"):
        reads, written = [r._replace(exact=False) for r in reads], dst.rest(machine)
    for region in reads if not exact and repeats != 0 else ():
        if terms.sub(region.place.address, dst.place.address) == 0 and dst.memory:
            scratch.require_apart(
                a, vector.first_element(written, 1), vector.first_element(region, 1)
            )
    vector.emit(a, [region for region in reads if region.place.memory], [written], {})
    if a.has("sortedCounts"):
        sorted_counts(a)


def sorted_counts(a: Arguments) -> None:
    """How many elements the last merge took from each list."""
    for index in range(4):
        some = a.machine.any_value("sortedNum", Kind.COMPUTED, types.UINT16)
        a.machine.assign(a.item(a.value("sortedCounts"), index), some)


def concat(a: Arguments) -> None:
    """Where scores need no proposals around them, it only makes one tensor name another."""
    a.check()
    if "sorted_bytes" in a.facts("vector"):
        a.give("dst", a.value("src"))
        return
    vector.emit(a, [a.tensor("src").rest(a.machine)], vector.temporaries(a), {})
    a.give("dst", a.value("tmp"))
