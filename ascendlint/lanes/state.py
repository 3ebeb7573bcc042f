"""What a run holds: global memory, and each core's own memories, registers and modes."""

from __future__ import annotations

from collections.abc import Callable, Container
from typing import Any

import numpy as np

from ascendlint.events.nodes import LAUNCH_KINDS, Kind, Var
from ascendlint.events.program import Kernel, Program, Requirement, Statement
from ascendlint.events.regions import NO_SIZE, Place, Region
from ascendlint.lanes import formats
from ascendlint.lanes.cells import RAMPS, Vector
from ascendlint.lanes.domain import Domain
from ascendlint.lanes.errors import Illegal, OverBudget, Stop
from ascendlint.lanes.formats import Array
from ascendlint.lanes.graph import OPAQUE, SIGNED, Leaf
from ascendlint.lanes.memory import Space, Span, Tensor, Watcher
from ascendlint.lanes.scalars import Scalars
from ascendlint.machine.channels import CoreId
from ascendlint.machine.interpreter import End, Interpreter
from ascendlint.machine.values import Inputs, Undetermined, given
from ascendlint.messages import msg
from ascendlint.positions import Site

TensorKey = tuple[str, int]  # The name of one of `Program.buffers`, and the slot of a tensor list.

_BYTES_PER_STEP = 40
_SCALE_MEMORY = 4096  # Beside each of L0A and L0B.


class Run:
    """One execution of a kernel on one tiling."""

    def __init__(self, kernel: Kernel, inputs: Inputs, domain: Domain, budget: int) -> None:
        self.kernel = kernel
        self.inputs = inputs
        self.domain = domain
        self.graph = domain.graph
        self.budget = budget
        self.steps = 0
        self.tensors: dict[TensorKey, Tensor] = {}
        self.spaces: dict[tuple[CoreId, str], Space] = {}
        self.used: dict[Var, Any] = {}  # The inputs that the run has read.
        self.unmodelled: dict[str, Site] = {}
        self.has_all_cores = True
        self.is_probe = False  # Only asks whether a block touches global memory.
        self.sampled: Container[TensorKey] = ()  # These get sample values in place of nodes.
        self.tries_all_addresses = False  # See `steering`.
        self.progress: Callable[[int, int], None] | None = None  # Is told a block, and how many.
        self.watcher: Watcher | None = None
        # If this is a list, a call that breaks a requirement is noted in it and executed as the
        # hardware would. Otherwise it ends the run, as does a write past the end of a buffer.
        self.broken: list[tuple[Requirement, Any, Site]] | None = None
        self._leaves: dict[tuple[Site, Leaf], int] = {}

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > self.budget:
            raise OverBudget

    def leaf(self, leaf: Leaf, site: Site | None = None) -> int:
        """The cell of a leaf that belongs to the current statement."""
        key = (site or self.domain.site, leaf)
        if key not in self._leaves:
            self._leaves[key] = self.graph.leaf(*key)
        return self._leaves[key] << 3

    def opaque(self, name: str) -> int:
        """The cell of a value that is defined, but of which nothing else is known."""
        self.unmodelled.setdefault(name, self.domain.site)
        return self.leaf(
            Leaf(OPAQUE | SIGNED, msg("the result of `{0}`, which is not executed", name))
        )


class Exact(Interpreter):
    """To pass over a branch whose condition is not known would give wrong values."""

    def _skip(self, s: Statement, cause: Undetermined | None = None) -> int | None:
        self.statement = s
        raise End("unknown")


class Core:
    def __init__(self, run: Run, id: CoreId, program: Program, is_symbolic: bool) -> None:
        self.run = run
        self.domain = run.domain
        self.id = id
        self.program = program
        self.is_symbolic = is_symbolic  # Global memory holds inputs where nothing else is said.
        self.interpreter = Exact(
            run.kernel,
            program,
            run.inputs,
            block=id.block,
            sub_core=id.sub_core,
            budget=run.budget,
            forwards=False,
        )
        self.interpreter.values = scalars = Scalars(self._read_variable, self.domain, run.spend)
        scalars.has_symbols = is_symbolic
        self.use(scalars)
        self._buffer: Space | None = None  # Its own UB.
        self.registers: dict[int, Vector] = {}
        self.masks: dict[int, Vector] = {}
        self.modes: dict[Any, Any] = {}  # Settings that stay on, and the state of SDK objects.
        self.results: dict[str, list[Vector]] = {}  # What calls left for scalar code, by its name.

    def use(self, scalars: Scalars) -> None:
        """Take the values of terms from these, which may be those of one SIMT thread."""
        self.scalars = scalars
        self.value = scalars.number

    def _read_variable(self, variable: Var) -> Any:
        run = self.run
        if variable.kind in (Kind.CORE_INDEX, Kind.SUB_CORE):
            return self.id.block if variable.kind is Kind.CORE_INDEX else self.id.sub_core
        if variable.kind not in (*LAUNCH_KINDS, Kind.UNKNOWN):
            return 0  # It stands in an arm that is not taken.
        value = None if variable.kind is Kind.UNKNOWN else given(run.inputs, variable)
        if value is None and variable.is_real and self.is_symbolic:  # Such as an epsilon.
            leaf = Leaf(SIGNED, f"`{variable.name}`, whose value is not known")
            return self.scalars.symbol(run.leaf(leaf, Site(run.kernel.position)) >> 3)
        if value is None:
            raise Stop(msg("the value of `{0}` is not known", variable.name))
        if not variable.is_real:
            run.used[variable] = value
        return value

    def fact(self, section: str, name: str) -> Any:
        return self.run.kernel.target.facts.get(section, {}).get(name)

    def space(self, memory: str, sub_core: int = 0) -> Space:
        """A cube core's UB is that of one of its vector cores, and their L1 is the cube core's."""
        if memory == "UB" and self._buffer is not None:
            return self._buffer
        owner = self.id
        if (owner.kind, memory) in (("aic", "UB"), ("aiv", "L1")):
            owner = CoreId("aiv" if memory == "UB" else "aic", owner.block, sub_core)
        found = self.run.spaces.get((owner, memory))
        if found is None:
            known = self.run.kernel.target.memories
            if memory not in known and not memory.endswith(" scales"):
                raise Stop("a tensor has no address")
            size = known[memory].size if memory in known else _SCALE_MEMORY
            found = self.run.spaces[owner, memory] = Space(memory, size)
        if memory == "UB" and owner is self.id:
            self._buffer = found
        return found

    def tensor(self, place: Place) -> Tensor:
        if self.run.is_probe:
            raise Stop("the block works")
        if not 0 <= (index := self.value(place.buffer)) < len(self.program.buffers):
            raise Stop("an address in global memory is not known")
        buffer = self.program.buffers[index]
        key = (buffer.name, self.value(place.slot))
        if key not in self.run.tensors:
            made = Tensor(buffer.name, buffer.kind == "workspace", self.is_symbolic)
            if buffer.contents:
                made.fill(np.frombuffer(buffer.contents, np.uint8))
            self.run.tensors[key] = made
        tensor = self.run.tensors[key]
        tensor.is_sampled = key in self.run.sampled
        return tensor

    def at(self, region: Region, width: int = 0) -> Span:
        """So many bytes from where the region starts."""
        value, place = self.value, region.place
        base, limit = value(place.base), value(place.size)
        start = base + value(place.offset)
        allocation = None if limit == NO_SIZE else (base, base + limit)
        dtype = formats.storage(region.dtype, max(region.element_bits // 8, 1))
        if place.memory != "GM":
            return Span(self.space(place.memory), start, width, (), dtype, region.name, allocation)
        tensor = self.tensor(place)
        if allocation:
            tensor.declared[allocation] = None
        return Span(tensor, start, width, (), dtype, region.name)

    def span(self, region: Region) -> Span:
        value = self.value
        dims = [(value(times), value(pitch)) for times, pitch in region.dims]
        span = self.at(region).shaped(value(region.width), *dims)
        if span.start % max(region.alignment, 1) and span.runs:
            raise Illegal(
                msg("the address of `{0}` is not a multiple of {1}", region.name, region.alignment)
            )
        return span

    # Every access to memory goes through `load` and `store`, or through `gather` and `scatter`.

    def load(self, span: Span) -> Array:
        """A copy of its cells, with an axis for each dimension."""
        if not (runs := span.runs):
            return np.zeros(0, np.int32)
        self._touch(span, *span.bounds, runs * span.width, False)
        return self._read(span, span.window, span.addresses).copy()

    def store(self, span: Span, cells: Any) -> None:
        if runs := span.runs:
            self._touch(span, *span.bounds, runs * span.width, True)
            window = span.window(span.space.cells)
            if not isinstance(cells, int):
                cells = cells.reshape(window.shape)
            if self.run.watcher and not isinstance(span.space, Tensor):
                self.run.watcher(window, np.asarray(cells), self.domain.site)
            window[...] = cells
            if isinstance(span.space, Tensor):
                span.window(span.space.writer)[...] = self._writer(span.space, span.size)

    def read(self, span: Span, count: int) -> Vector:
        """So many elements in a row."""
        size = span.size
        if isinstance(span.space, Tensor) or count <= 0:
            cells = self.load(span.shaped(count * size))
        else:  # The usual case, which a vector function meets at every load.
            self._touch(span, span.start, end := span.start + count * size, count * size, False)
            cells = span.space.cells[span.start : end].copy()
        return Vector(cells.reshape(-1, size), span.dtype)

    def write(self, span: Span, lanes: Vector) -> None:
        cells = lanes.cells
        if isinstance(span.space, Tensor) or self.run.watcher or not cells.size:
            self.store(span.shaped(cells.size), cells)
        else:
            self._touch(span, span.start, end := span.start + cells.size, cells.size, True)
            span.space.cells[span.start : end] = cells.reshape(-1)

    def gather(self, span: Span, offsets: Array) -> Vector:
        """The elements that lie so many bytes from the span's start."""
        where = self._addresses(span, offsets, False)
        return Vector(self._read(span, lambda array: array[where], lambda: where), span.dtype)

    def scatter(self, span: Span, offsets: Array, lanes: Vector) -> None:
        where = self._addresses(span._replace(dtype=lanes.dtype), offsets, True)
        if isinstance(span.space, Tensor):
            span.space.writer[where] = self._writer(span.space, span.size)
        elif self.run.watcher:
            self.run.watcher(span.space.cells[where], lanes.cells, self.domain.site)
        span.space.cells[where] = lanes.cells

    def _addresses(self, span: Span, offsets: Array, is_write: bool) -> Array:
        if offsets.size:
            low, end = span.start + int(offsets.min()), span.start + int(offsets.max()) + span.size
            self._touch(span, low, end, offsets.size * span.size, is_write)
        where: Array = (offsets + span.start)[..., None] + RAMPS[span.size]
        return where

    def _touch(self, span: Span, low: int, end: int, size: int, is_write: bool) -> None:
        if self.is_symbolic:  # Nothing limits the size of a run on numbers.
            self.run.spend(size // _BYTES_PER_STEP)
        span.space.reach(low, end, is_write)
        if is_write and span.allocation and end > span.allocation[1] and self.run.broken is None:
            raise Stop(msg("a write runs past the end of `{0}`", span.name))

    def _read(
        self, span: Span, take: Callable[[Array], Array], addresses: Callable[[], Array]
    ) -> Array:
        space = span.space
        cells = take(space.cells)
        if not isinstance(space, Tensor):
            return cells
        if space.opaque_call:
            return np.full(cells.shape, self.run.opaque(space.opaque_call), np.int32)
        if not self.is_symbolic:
            return cells
        if len(space.stores) > 1 and not space.is_scratch and take(space.writer).any():
            space.is_scratch = True
        if space.is_symbolic and not cells.all():
            space.name_inputs(addresses()[cells == 0], span.dtype, self.run.graph, self.domain.site)
            return take(space.cells)
        return cells

    def _writer(self, tensor: Tensor, size: int) -> int:
        if tensor.stores[-1] != self.domain.site or tensor.storing_cores[-1] != self.id:
            tensor.stores.append(self.domain.site)
            tensor.storing_cores.append(self.id)
        tensor.element_size = size
        return len(tensor.stores) - 1
