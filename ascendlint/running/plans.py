"""From what the user states to a launch, the kernel variant that it runs, and its arrays."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from math import prod
from typing import Any, NamedTuple

import numpy as np

from ascendlint.driver.config import Configuration
from ascendlint.driver.run import Request
from ascendlint.driver.texts import shown_path
from ascendlint.engine.binaries import Binaries, NoBinary
from ascendlint.engine.configurations import configurations
from ascendlint.engine.exploration import Explorer
from ascendlint.engine.reading import Reader
from ascendlint.errors import InputError
from ascendlint.events import terms, threads
from ascendlint.events.program import Kernel
from ascendlint.lanes.formats import Array
from ascendlint.launch import stated
from ascendlint.launch.examples import example_calls
from ascendlint.launch.host import Host, NoHost, read_host
from ascendlint.launches import Acceptance, Call, Launch, Operand, Port, Signature, Tensor
from ascendlint.messages import msg
from ascendlint.positions import Position
from ascendlint.running import arrays, bare
from ascendlint.settings import Settings

_MOST_CONSTANTS = 1 << 16  # Elements of an input that the host is shown.
_MOST_EXAMPLES = 200
_EXAMPLES_TRIED = 8
_LARGEST_EXAMPLE = 1 << 22  # Elements.
_EXAMPLE_ELEMENTS = 20_000  # An example of about this size spans several cores, and is quick.


@dataclass
class Wish:
    """What the user gives beside the settings. Each key is a name, or a place in the definition."""

    files: Mapping[str, str] = field(default_factory=dict)
    arrays: Mapping[int | str, Array | list[Array] | None] = field(default_factory=dict)
    attrs: Mapping[str, Any] = field(default_factory=dict)
    outputs: Mapping[str, Tensor] = field(default_factory=dict)
    blocks: int | None = None  # For a kernel with no host.
    seed: int = 0


class Slot(NamedTuple):
    """One tensor of a call."""

    port: Port
    parameter: str  # The entry's.
    member: int | None  # Its place in a tensor list.
    tensor: Tensor

    @property
    def name(self) -> str:
        return self.port.name if self.member is None else f"{self.port.name}.{self.member}"


@dataclass
class Plan:
    signature: Signature
    launch: Launch
    kernel: Kernel | None = None  # None if the launch cannot be run, for this reason:
    obstacle: str = ""
    position: Position | None = None
    inputs: list[Slot] = field(default_factory=list)
    outputs: list[Slot] = field(default_factory=list)
    contents: dict[str, Array] = field(default_factory=dict)  # Of each input, by `Slot.name`.
    has_host: bool = True


def kernel_file(path: str, configuration: Configuration) -> tuple[str, Settings]:
    """`path` is a kernel's file, or an operator's folder."""
    request = Request((path,), configuration, cache=False)
    files = request.sources(request.paths).files
    if not files:
        raise InputError(msg("no kernel was found in {0}", path))
    if len(files) > 1:
        listed = ", ".join(map(shown_path, files[:4])) + ", ..." * (len(files) > 4)
        raise InputError(msg("{0} has {1} kernel files; name one of {2}", path, len(files), listed))
    return files[0], request.settings_for(files[0])


def plans(path: str, settings: Settings, wish: Wish) -> Iterator[Plan]:
    """One for each stated call. Call it, and use the plans, under `run_deep`."""
    terms.reset()
    settings = replace(settings, defines=(*settings.defines, (threads.MACRO, "1")))
    reader = Reader(os.path.abspath(path), settings)
    operator = reader.build.operator
    if operator is None or not operator.name:
        kernel = bare.only_kernel(path, settings)
        signature = bare.signature_of(kernel)
        for call in _calls(settings, signature, wish):
            call, contents = _with_contents(call, signature, wish)
            launch = bare.launch_of(kernel, signature, call, wish.blocks)
            plan = Plan(signature, launch, kernel, contents=contents, has_host=False)
            yield _with_slots(plan, [x.name for x in (*signature.inputs, *signature.outputs)])
        return
    if wish.blocks is not None:
        raise InputError("the operator's host chooses the number of blocks")
    try:
        host = read_host(reader.files, operator, reader.target, reader.new_resolver())
    except NoHost as error:
        at = error.position
        place = f"{shown_path(at.path)}:{at.line}: " if at else ""
        raise InputError(msg("{0}cannot read the host: {1}", place, msg(error.reason))) from None
    signature = host.signature
    binaries = Binaries(Explorer(reader, configurations(reader, reader.cases)))
    if settings.shapes or settings.tiling or wish.files or wish.arrays:
        calls = _calls(settings, signature, wish)
    else:
        examples = example_calls(reader.files, operator, signature, reader.build.arch)
        calls = _example(host, sorted(islice(examples, _MOST_EXAMPLES), key=_awkwardness))
        if not calls or settings.attrs or wish.attrs:
            raise _no_call(signature)
    for call in calls:
        call, contents = _with_contents(call, signature, wish)
        yield _built(Plan(signature, host.launch(call), contents=contents), binaries, operator.name)


def _no_call(signature: Signature) -> InputError:
    flags = " ".join(f"--input {x.name}=FILE.npy" for x in signature.inputs)
    return InputError(
        msg("give a call of `{0}`: `{1}`, `--shape` or `--tiling`", signature.name, flags)
    )


def _tensors(operands: Sequence[Operand]) -> list[Tensor]:
    return [x for one in operands for x in (one if isinstance(one, list) else [one]) if x]


def _example(host: Host, ranked: list[Call]) -> list[Call]:
    """The first that the host accepts. A host's own tests often make their outputs' shapes up."""
    for call in ranked[:_EXAMPLES_TRIED]:
        outputs = tuple(
            x._replace(shape=None) if isinstance(x, Tensor) else x for x in call.outputs
        )
        for each in (call._replace(outputs=outputs), call):
            launch = host.launch(each)
            shapes = [x.shape for x in _tensors(launch.call.outputs)]
            if launch.status is Acceptance.OK and None not in shapes:
                return [each]
    return ranked[:1]


def _awkwardness(call: Call) -> tuple[bool, bool, float]:
    """A row of a kernel's test table has run on a device, as a host test's call has not."""
    tensors = _tensors((*call.inputs, *call.outputs))
    sizes = [prod(x.shape) for x in tensors if x.shape is not None] or [0]
    is_odd = min(sizes) <= 0 or not all(arrays.has_type(x.dtype) for x in tensors)
    is_odd |= max(sizes) > _LARGEST_EXAMPLE
    return is_odd, ".csv:" not in call.name, abs(np.log(max(*sizes, 1) / _EXAMPLE_ELEMENTS))


def _calls(settings: Settings, signature: Signature, wish: Wish) -> list[Call]:
    """An array or a file states its own shape and type, unless a flag or a case does."""
    names = [port.name for port in signature.inputs]
    if wish.arrays:
        inputs = {_input_named(key, names, signature): x for key, x in wish.arrays.items()}
        described = {
            name: None if x is None else [_as_json(arrays.described(y, name)) for y in _listed(x)]
            for name, x in inputs.items()
        }
        outputs = {name: _as_json(x) for name, x in wish.outputs.items()}
        try:
            case = {"inputs": described, "outputs": outputs, "attrs": dict(wish.attrs)}
            return [stated.call_from(case, signature)]
        except ValueError as error:
            raise InputError(str(error)) from None
    files = {_input_named(name, names, signature): path for name, path in wish.files.items()}
    if not any(case.call for case in bare.cases_of(settings)):
        shaped = {flag.partition("=")[0].strip() for flag in settings.shapes}
        found = {x: arrays.described(arrays.load(files[x]), x) for x in files if x not in shaped}
        flags = [f"{x}={stated.type_name(y.dtype)}:{list(y.shape or ())}" for x, y in found.items()]
        settings = replace(settings, shapes=(*settings.shapes, *flags))
    calls = stated.stated_calls(settings, signature)
    if not calls:
        raise _no_call(signature)
    for name, path in files.items():
        at = names.index(name)
        for number, call in enumerate(calls):
            tensors = _tensors(call.inputs[at : at + 1])
            if len(tensors) != 1:
                raise InputError(f"--input {name}: the call has {len(tensors)} tensors for it")
            given = tensors[0]._replace(data=os.path.abspath(path))
            operand = [given] if isinstance(call.inputs[at], list) else given
            calls[number] = call._replace(
                inputs=(*call.inputs[:at], operand, *call.inputs[at + 1 :])
            )
    return calls


def _listed(given: Array | list[Array]) -> list[Array]:
    return given if isinstance(given, list) else [given]


def _as_json(tensor: Tensor) -> dict[str, Any]:
    return {"shape": list(tensor.shape or ()), "dtype": stated.type_name(tensor.dtype)}


def _input_named(key: int | str, names: list[str], signature: Signature) -> str:
    if isinstance(key, int) and key >= len(names):
        raise InputError(f"`{signature.name}` has only {len(names)} inputs: {', '.join(names)}")
    if isinstance(key, str) and key not in names:
        raise InputError(
            msg("`{0}` has no input `{1}`; it has {2}", signature.name, key, ", ".join(names))
        )
    return names[key] if isinstance(key, int) else key


def _slots(ports: Sequence[Port], operands: Sequence[Operand], names: Sequence[str]) -> list[Slot]:
    return [
        Slot(port, name, index if isinstance(operand, list) else None, tensor)
        for port, operand, name in zip(ports, operands, names, strict=False)
        for index, tensor in enumerate(_tensors([operand]))
    ]


def _with_contents(call: Call, signature: Signature, wish: Wish) -> tuple[Call, dict[str, Array]]:
    """The array of each input, and the call with the elements of those that the host reads."""
    contents, inputs = {}, []
    for at, (port, operand) in enumerate(zip(signature.inputs, call.inputs, strict=False)):
        random = np.random.default_rng([wish.seed, at])
        given = wish.arrays.get(at, wish.arrays.get(port.name))
        tensors = []
        for slot in _slots([port], [operand], [""]):
            tensor, name = slot.tensor, slot.name
            if given is None:
                contents[name] = arrays.contents(tensor, name, random)
            else:
                arrays.size_of(tensor, name)
                contents[name] = arrays.fitted(_listed(given)[slot.member or 0], tensor, name, name)
            is_given = given is not None or bool(tensor.data)
            if port.is_constant and is_given and contents[name].size <= _MOST_CONSTANTS:
                tensor = tensor._replace(value=tuple(contents[name].ravel().tolist()))
            tensors.append(tensor)
        inputs.append(tensors if isinstance(operand, list) else operand and tensors[0])
    return call._replace(inputs=tuple(inputs)), contents


def _built(plan: Plan, binaries: Binaries, operator: str) -> Plan:
    launch = plan.launch
    if launch.status is not Acceptance.OK:
        obstacle = msg(launch.failure, msg(launch.reason))
        return replace(plan, obstacle=obstacle, position=launch.position)
    if not launch.blocks:
        return replace(plan, obstacle="the host launches no blocks")
    entry = binaries.operator_entry(operator)
    if entry is None:
        return replace(plan, obstacle=msg("the entry of `{0}` was not found", operator))
    try:
        kernel = binaries.of_operator(entry, launch, plan.signature).kernel
    except NoBinary as missing:
        return replace(plan, obstacle=str(missing), position=entry.entry.position)
    names = bare.parameters(kernel)
    if len(names) < len(plan.signature.inputs) + len(plan.signature.outputs):
        obstacle = "the entry has fewer parameters than the operator has tensors"
        return replace(plan, obstacle=obstacle, position=kernel.position)
    return _with_slots(replace(plan, kernel=kernel), names)


def _with_slots(plan: Plan, parameters: Sequence[str]) -> Plan:
    signature, call = plan.signature, plan.launch.call
    plan.inputs = _slots(signature.inputs, call.inputs, parameters)
    plan.outputs = _slots(signature.outputs, call.outputs, parameters[len(signature.inputs) :])
    return plan
