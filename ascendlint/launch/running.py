"""Runs an operator's `InferShape`, `TilingParse` and tiling function on one call."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from functools import partial

from ascendlint.launch.chips import Chip
from ascendlint.launch.host import STEPS, NoHost
from ascendlint.launch.library.context import MOST_DIMENSIONS, Invocation, dimensions, tensors_of
from ascendlint.launch.library.table import cell, make, part
from ascendlint.launch.library.tiling_data import CAPACITY, TilingBuffer
from ascendlint.launch.recorded import add_data, add_origins, add_trace
from ascendlint.launch.registration import STOPS, Registered, why_stopped
from ascendlint.launch.tapes import locate_tests
from ascendlint.launches import Acceptance, Call, Launch, Operand, Platform, Presence, Tensor
from ascendlint.messages import msg
from ascendlint.positions import NOWHERE
from ascendlint.project.enumerations import DATA_TYPES, FORMATS
from ascendlint.specialise import pointers
from ascendlint.specialise.concrete import Fault, memory
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.values import Array, Object, Value, unset

MISREAD = (AssertionError, AttributeError, IndexError, KeyError, TypeError, ValueError)


class _Refused(Exception):
    """One of the host's functions returned a failure."""


def _sent(x: Launch) -> tuple[object, ...]:
    return x.call, x.status, x.key, x.blocks, x.workspace, x.schedule_mode, x.data


class OperatorHost:
    def __init__(self, registered: Registered) -> None:
        self._registered = registered
        self._m = registered.m
        self._was_unordered = False
        self._why_shapeless = ""
        self.signature = registered.signature
        self.core_counts = registered.chip.core_counts
        self.system_workspace = registered.chip.workspace
        tiling = getattr(registered.tiling, "functions", registered.tiling)
        places = [x.node.position for x in getattr(tiling, "candidates", ())]
        self.position = places[-1] if places else self.signature.position or NOWHERE

    def launch(self, call: Call, steps: int = STEPS) -> Launch:
        """C++ leaves the order of an unordered container open, so both ways have to agree."""
        launch = self._launch(call, steps, False)
        try:
            if self._registered.ask_neighbours():
                launch = self._launch(call, steps, False)
        except NoHost as error:
            return Launch(launch.call, Acceptance.UNKNOWN, error.reason, error.position)
        if self._was_unordered and _sent(launch) != _sent(self._launch(call, steps, True)):
            reason = "the tiling depends on the order of an unordered container"
            return Launch(launch.call, Acceptance.UNKNOWN, reason, self.position)
        return launch

    def _launch(self, call: Call, most_steps: int, is_backwards: bool) -> Launch:
        m, self._was_unordered = self._m, False
        self._why_shapeless = "no `InferShape` gives it"
        chip = m.given[Chip] = self._registered.chip.on(call.platform)
        locate_tests(call, m.here)
        launch = Launch(self._completed(call, chip), Acceptance.OK)
        steps: list[Callable[[Launch], None]] = [self._tile]
        if self._lacks_outputs(launch.call):
            steps.insert(0, self._infer)
        if self._has_open_types(call):
            steps.insert(0, partial(self._infer_types, len(call.outputs)))
        for step in steps:
            with m.run(most_steps) as trace:
                trace.is_backwards = is_backwards
                try:
                    step(launch)
                except _Refused as refusal:
                    launch.status, launch.reason = Acceptance.REFUSED, str(refusal)
                    launch.position = trace.failed_at or self.position
                    if trace.read_invented:
                        launch.status = Acceptance.UNKNOWN
                        launch.reason = msg("{0}, with values of our own choice", launch.reason)
                except STOPS as error:
                    is_fault = isinstance(error, Fault) or (
                        trace.faults and self._used_stray(error)
                    )
                    launch.status = Acceptance.REFUSED if is_fault else Acceptance.UNKNOWN
                    launch.reason, position = why_stopped(m, error)
                    launch.position = position or self.position
                except MISREAD as error:
                    if os.environ.get("ASCENDLINT_DEBUG"):
                        raise
                    launch.status, launch.position = Acceptance.UNKNOWN, self.position
                    launch.reason = f"the host uses C++ in a way that is not modelled ({error!r})"
                add_trace(launch, trace)
                self._was_unordered |= trace.was_unordered
            if step != self._tile and launch.status is Acceptance.UNKNOWN:
                self._why_shapeless = msg("in `InferShape`, {0}", msg(launch.reason))
                launch = Launch(launch.call, Acceptance.OK)  # The outputs' shapes stay unknown.
            if launch.status is not Acceptance.OK:
                break
        return launch

    def _used_stray(self, error: BaseException) -> bool:
        """Whether the run stopped at a value that it had read out of range."""
        return any(str(error) == fault.message for fault in self._m.trace.faults)

    def _completed(self, call: Call, chip: Chip) -> Call:
        signature = self.signature
        given = (*call.attrs, *[None] * len(signature.attrs))
        attrs = [
            x.default if y is None else y for x, y in zip(signature.attrs, given, strict=False)
        ]
        inputs = (*call.inputs, *[None] * (len(signature.inputs) - len(call.inputs)))
        row = next(self._rows_for(inputs), None)
        outputs = list(call.outputs)
        first = next((x for operand in inputs for x in tensors_of(operand)), Tensor((), "DT_FLOAT"))
        for place in range(len(outputs), len(signature.outputs)):
            dtype, layout = row[len(inputs) + place] if row else (first.dtype, "ND")
            made: Operand = Tensor(None, dtype, layout)
            if signature.outputs[place].presence is Presence.DYNAMIC:
                count = next((len(x) for x in inputs if isinstance(x, list)), 1)
                made = [Tensor(None, dtype, layout)] * count
            outputs.append(made)
        platform = Platform(chip.cores, chip.ub, call.platform.cube_cores)
        return call._replace(
            inputs=inputs, outputs=tuple(outputs), attrs=tuple(attrs), platform=platform
        )

    def _rows_for(self, inputs: tuple[Operand, ...]) -> Iterator[tuple[tuple[str, str], ...]]:
        """The rows with these inputs' types, those with their formats as well first."""
        given = [(place, x) for place, each in enumerate(inputs) for x in tensors_of(each)[:1]]
        rows = [
            row
            for row in self.signature.rows
            if all(place < len(row) and row[place][0] == x.dtype for place, x in given)
        ]
        return iter(sorted(rows, key=lambda row: any(row[at][1] != x.format for at, x in given)))

    def _has_open_types(self, call: Call) -> bool:
        """Whether the inputs' types leave a choice for an output that the call does not give."""
        first = len(self.signature.inputs) + len(call.outputs)
        return len({tuple(x[0] for x in row[first:]) for row in self._rows_for(call.inputs)}) > 1

    def _infer_types(self, given: int, launch: Launch) -> None:
        m, call = self._m, launch.call
        if (infer := self._registered.inference("InferDataType")) is None:
            return
        run = self._begin(call)
        self._call(infer, "gert::InferDataTypeContext", "`InferDataType`")
        outputs = list(call.outputs)
        for at, place in list(enumerate(run.places[1]))[given:]:
            cells = [cell(run.tensor(number), "__type") for number in place]
            names = [m.find("ge::DataType").name_of(m.number(x)) for x in cells]
            listed = {row[len(call.inputs) + at][0] for row in self._rows_for(call.inputs)}
            if listed.issuperset(names):
                typed = [
                    run.tensors[x]._replace(dtype=y) for x, y in zip(place, names, strict=True)
                ]
                outputs[at] = typed if isinstance(outputs[at], list) else typed[0]
        launch.call = call._replace(outputs=tuple(outputs))

    @staticmethod
    def _lacks_outputs(call: Call) -> bool:
        return any(x.shape is None for operand in call.outputs for x in tensors_of(operand))

    def _begin(self, call: Call) -> Invocation:
        for tensor in (x for each in (*call.inputs, *call.outputs) for x in tensors_of(each)):
            if tensor.dtype not in DATA_TYPES or tensor.format not in FORMATS:
                raise NotUnderstood(
                    f"a tensor of {tensor.dtype} in {tensor.format} is not modelled"
                )
            if len(tensor.shape or ()) > MOST_DIMENSIONS:
                raise NotUnderstood(f"a tensor has more than {MOST_DIMENSIONS} dimensions")
        run = self._m.given[Invocation] = Invocation(
            self._m, self.signature, call, self._why_shapeless
        )
        return run

    def _call(self, function: Value, context: str, what: str) -> Object:
        m = self._m
        made = make(m, context)
        if m.number(m.call(function, [pointers.address_of(m, made)])):
            raise _Refused(msg("{0} returns a failure", what))
        return made

    def _infer(self, launch: Launch) -> None:
        m, call = self._m, launch.call
        infer_shape = self._registered.inference("InferShape")
        if infer_shape is None:
            return
        run = self._begin(call)
        run.needs_all_data = True
        shapes = {x: part(part(run.tensor(x), "__shape"), "__origin") for x in run.present[1]}
        for shape in shapes.values():
            m.assign(shape, make(m, "gert::Shape"))
        untouched = {number: cell(shape, "__rank").value for number, shape in shapes.items()}
        self._call(infer_shape, "gert::InferShapeContext", "`InferShape`")

        def inferred(number: int) -> Tensor:
            tensor, dims = run.tensors[number], dimensions(m, shapes[number])
            is_set = cell(shapes[number], "__rank").value is not untouched[number]
            if tensor.shape is not None or not is_set or min(dims, default=0) < 0:
                return tensor
            is_stored = "C0" not in tensor.format and "FRACTAL" not in tensor.format
            return tensor._replace(shape=dims) if is_stored else tensor._replace(origin_shape=dims)

        outputs = [
            [*map(inferred, place)] if isinstance(operand, list) else operand and inferred(place[0])
            for operand, place in zip(call.outputs, run.places[1], strict=True)
        ]
        launch.call = call._replace(outputs=tuple(outputs))

    def _tile(self, launch: Launch) -> None:
        m, registered = self._m, self._registered
        run = self._begin(launch.call)
        buffer = m.given[memory.Buffer] = TilingBuffer(m)
        if registered.parse:
            parse, create = registered.parse
            run.compile_info = m.call(create, [])
            self._call(parse, "gert::TilingParseContext", "`TilingParse`")
        context = self._call(registered.tiling, "gert::TilingContext", msg("the tiling function"))
        if any(x.value is not before for x, before in m.trace.strays):
            raise Fault if m.trace.faults else NotUnderstood("the host writes past an array")
        buffer.check()

        size = m.number(cell(part(context, "__data"), "__size")) or buffer.extent
        if size > CAPACITY:
            raise NotUnderstood(f"the tiling data has more than {CAPACITY:,} bytes")
        add_data(m, launch, memory.scalars(m, buffer), size)
        launch.unset = dict.fromkeys(buffer.unset_fields(), self.position)
        results = {name: cell(context, "__" + name).value for name in ("key", "blocks")}
        workspaces = context.fields["__workspaces"]
        assert isinstance(workspaces, Array)
        results["workspace"] = m.load(m.element(workspaces, 0))
        results["local_memory"] = cell(context, "__local_memory").value
        results = {name: x for name, x in results.items() if x is not unset(x.type)}
        for name, value in results.items():
            setattr(launch, name, m.number(value))
        add_origins(m, launch, results)
        launch.schedule_mode = m.number(cell(context, "__schedule_mode"))
        launch.template_arguments = run.template_arguments.get(launch.key)
