"""What one block shows of the others, when only that one is executed."""

from __future__ import annotations

from collections import defaultdict

from ascendlint.analysis.scopes import survey
from ascendlint.events import terms as t
from ascendlint.events.nodes import Term
from ascendlint.events.program import Check, Kernel, Marker, Operation
from ascendlint.events.rewrite import ideal, substitute, variables
from ascendlint.events.traverse import nodes_in


def used_alike(kernel: Kernel) -> set[str]:
    """The tensors of which every block uses the same elements, such as B in a product split by M.

    That is known only if the block's index does nothing but shift whole tensors in global memory.
    """
    view = survey(kernel)
    if (index := view.core_index) is None:
        return set()
    shifts: defaultdict[str, set[Term]] = defaultdict(set)
    for statement, scope in view.scopes.items():
        if isinstance(statement, (Check, Marker)) and statement.name == "SetGlobalBuffer":
            continue  # The accesses through it show the address.
        rest: list[object] = [statement]
        if isinstance(statement, Operation):
            rest = [statement.params]
            for region in (*statement.reads, *statement.writes):
                place = region.place
                if place.memory != "GM":
                    rest.append(region)
                    continue
                if not isinstance(place.buffer, int) or place.buffer < 0:
                    return set()
                rest += [place.slot, region.width, region.dims]
                address = ideal(place.address)
                shift = t.sub(address, substitute(address, {index: 0}))
                shifts[scope.program.buffers[place.buffer].name].add(shift)
        if index in variables(*nodes_in(tuple(rest), [])):
            return set()
    if any(len(found) > 1 for found in shifts.values()):
        return set()
    return {name for name, found in shifts.items() if found == {0}}
