"""What a run holds: the graph and global memory, and each core's own memory and scalars."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ascendlint.checks.data.algebra import Algebra
from ascendlint.checks.data.graph import OPAQUE, SIGNED, Graph, Leaf
from ascendlint.checks.data.memory import (
    Space,
    Span,
    Stop,
    Tensor,
    Watcher,
    bytes_at,
    cells_of,
    lanes_of,
)
from ascendlint.checks.data.numbers import Flags, Lanes
from ascendlint.checks.data.scalars import Scalars, Symbol
from ascendlint.events.nodes import Kind, Var
from ascendlint.events.program import Kernel, Operation, Program
from ascendlint.events.regions import NO_SIZE, Region
from ascendlint.positions import Site

_BYTES_PER_STEP = 40
_SCALE_MEMORY = 4096  # Beside each of L0A and L0B.


class OverBudget(Stop):
    def __init__(self) -> None:
        super().__init__("the shapes are too large for the budget")


class Product(NamedTuple):
    """One `MmadMx`: the lanes of its operands, one row for each line, and the lines' nodes."""

    site: Site
    operands: tuple[Lanes, Lanes]
    lines: tuple[Lanes, Lanes]
    names: tuple[str, str]
    is_fp4: bool


class Run:
    """One execution of a kernel, on one tiling and all data."""

    def __init__(self, kernel: Kernel, given: Callable[[Var], Any], budget: int) -> None:
        self.kernel = kernel
        self.given = given
        self.budget = budget
        self.steps = 0
        self.graph = Graph()
        self.algebra = Algebra(self.graph)
        self.tensors: dict[tuple[int, int], Tensor] = {}
        self.products: list[Product] = []
        self.inputs: dict[Var, Any] = {}  # Those that the run has read.
        self.unmodelled: dict[str, Site] = {}
        self.has_all_cores = True
        self.is_probe = False  # Only asks whether a block touches global memory.
        self.watcher: Watcher | None = None
        self._leaves: dict[tuple[Site, Leaf], int] = {}

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > self.budget:
            raise OverBudget

    def leaf(self, site: Site, leaf: Leaf) -> int:
        if (site, leaf) not in self._leaves:
            self._leaves[site, leaf] = self.graph.leaf(site, leaf)
        return self._leaves[site, leaf]

    def opaque(self, name: str, site: Site) -> int:
        """A value that is defined, but of which nothing else is known."""
        self.unmodelled.setdefault(name, site)
        return self.leaf(site, Leaf(OPAQUE | SIGNED, name))


class Core:
    def __init__(self, run: Run, program: Program, block: int, sub_core: int) -> None:
        self.run = run
        self.graph = run.graph
        self.algebra = run.algebra
        self.program = program
        self.block = block
        self.sub_core = sub_core
        self.value = Scalars(self._given)
        self.spaces: dict[str, Space] = {}
        self.registers: dict[int, tuple[int, Lanes]] = {}  # Each with the size of its lanes.
        self.masks: dict[int, Lanes] = {}

    def _given(self, variable: Var) -> Any:
        if variable.kind is Kind.CORE_INDEX:
            return self.block
        if variable.kind is Kind.SUB_CORE:
            return self.sub_core
        if variable.kind not in (Kind.INPUT, Kind.ARGUMENT, Kind.CORE_COUNT):
            return 0
        if variable.is_real:  # An epsilon or a scale: any value will do.
            site = Site(self.run.kernel.position)
            return Symbol(self.run.leaf(site, Leaf(SIGNED, variable.name)))
        value = self.run.inputs[variable] = self.run.given(variable)
        return value

    def space(self, memory: str) -> Space:
        if memory not in self.spaces:
            known = self.run.kernel.target.memories
            if memory not in known and not memory.endswith(" scales"):
                raise Stop("a tensor has no address")
            if (self.program.core, memory) in (("aic", "UB"), ("aiv", "L1")):
                raise Stop("data passes between the cube and vector cores on chip")
            size = known[memory].size if memory in known else _SCALE_MEMORY
            self.spaces[memory] = Space(memory, size)
        return self.spaces[memory]

    def tensor(self, region: Region) -> Tensor:
        if self.run.is_probe:
            raise Stop("the block works")
        place = region.place
        key = (self.value(place.buffer), self.value(place.slot))
        if not 0 <= key[0] < len(self.program.buffers):
            raise Stop("an address in global memory is not known")
        if key not in self.run.tensors:
            buffer = self.program.buffers[key[0]]
            self.run.tensors[key] = Tensor(buffer.name, buffer.kind == "workspace")
        return self.run.tensors[key]

    def span(self, region: Region, is_write: bool = False) -> Span:
        """The region's numbers. Faults that other checks report end the run."""
        value, place = self.value, region.place
        width, size = value(region.width), max(region.element_bits // 8, 1)
        dims = tuple([(value(times), value(pitch)) for times, pitch in region.dims])
        offset, limit = value(place.offset), value(place.size)
        start = value(place.base) + offset
        space = self.tensor(region) if place.memory == "GM" else self.space(place.memory)
        span = Span(space, start, width, dims, size, region.dtype)
        if not (runs := span.runs):
            return span._replace(width=0, dims=())
        low = start + sum([min((times - 1) * pitch, 0) for times, pitch in dims])
        end = start + width + sum([max((times - 1) * pitch, 0) for times, pitch in dims])
        if not region.exact or region.over_read:
            end = start + 1
        else:
            self.run.spend(runs * width // _BYTES_PER_STEP)
        if low < 0 or start % max(region.alignment, 1):
            raise Stop("an address is negative or not aligned")
        if isinstance(space, Tensor):
            space.touch(low, end)
            if limit != NO_SIZE:
                space.declared[start - offset, start - offset + limit] = None
        elif is_write and limit != NO_SIZE and end - start + offset > limit:
            raise Stop(f"a write runs past the end of `{region.name}`")
        elif not region.over_read:
            space.reach(end)
        return span

    def read_cells(self, span: Span, where: Lanes, site: Site) -> Flags:
        space = span.space
        if isinstance(space, Tensor):
            if space.is_opaque:
                return np.full(where.shape, self.run.opaque(space.name, site) << 3)
            space.load(where, span.dtype, span.size, self.graph, site)
        return space.cells[where]

    def write_cells(self, span: Span, where: Any, cells: Any, site: Site) -> None:
        space = span.space
        if isinstance(space, Tensor):
            if space.stores[-1] != site:
                space.stores.append(site)
            space.writer[where] = len(space.stores) - 1
            space.element_size = span.size
        elif self.run.watcher is not None:
            self.run.watcher(space.cells[where], np.asarray(cells), site)
        space.cells[where] = cells

    def read(self, span: Span, elements: Lanes, site: Site) -> Lanes:
        cells = self.read_cells(span, bytes_at(elements, span.size), site)
        return lanes_of(cells, span.size, self.graph, site)

    def write(self, span: Span, elements: Lanes, lanes: Lanes, site: Site) -> None:
        self.write_cells(span, bytes_at(elements, span.size), cells_of(lanes, span.size), site)

    def scalar(self, term: Any, dtype: str, site: Site) -> Lanes:
        return self.value.lane(term, dtype, self.algebra, site)

    def obscure(self, operation: Operation) -> None:
        """Give up on what one operation writes."""
        node = self.run.opaque(operation.params.get("called", operation.name), operation.site)
        if operation.result is not None:
            self.value.set(operation.result, Symbol(node))
        if operation.pipe == "MTE1":  # It may be a load of scales, which no region shows.
            for memory in ("L0A scales", "L0B scales"):
                self.space(memory).cells[:] = node << 3
        for region in operation.reads:
            if region.place.memory == "GM" and len(self.tensor(region).stores) > 1:
                self.tensor(region).is_scratch = True
        for region in operation.writes:
            if region.place.memory == "GM":
                self.tensor(region).is_opaque = True
                continue
            span = self.span(region._replace(alignment=1))
            if span.dims and region.exact:
                span.space.cells[span.bytes()] = node << 3
            elif span.width:
                span.space.cells[span.start : span.start + self.value(region.extent)] = node << 3
