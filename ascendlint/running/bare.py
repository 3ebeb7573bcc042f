"""A kernel with no host. Its own parameters stand in for an operator's definition.

A pointer that the kernel only reads is an input, one that it writes is an output, and a scalar is
an attribute. A written pointer that is given no shape is scratch.
"""

from __future__ import annotations

from dataclasses import replace

from ascendlint.driver.texts import shown_path
from ascendlint.engine import analysis
from ascendlint.errors import InputError
from ascendlint.events.nodes import FIELD_KINDS, Kind, Var
from ascendlint.events.program import Kernel, Operation, Statement
from ascendlint.events.rewrite import variable_set
from ascendlint.events.traverse import nodes_in, statements
from ascendlint.launches import (
    Acceptance,
    AttributePort,
    Call,
    Launch,
    Number,
    Port,
    Presence,
    Signature,
    Tensor,
)
from ascendlint.machine.survey import choices
from ascendlint.messages import msg
from ascendlint.project.tiling_file import Case, load_cases
from ascendlint.settings import Settings


def cases_of(settings: Settings) -> tuple[Case, ...]:
    return load_cases(settings.tiling) if settings.tiling else ()


def only_kernel(path: str, settings: Settings) -> Kernel:
    kernels = analysis.kernels(path, replace(settings, shapes=(), attrs=()))
    if not kernels:
        raise InputError(msg("no kernel could be read from {0}", shown_path(path)))
    if len(kernels) > 1:
        names = "; ".join(x.name + (f" ({x.variant})" if x.variant else "") for x in kernels[:4])
        raise InputError(
            f"{shown_path(path)} has no host to choose among its {len(kernels)} kernels ({names}); "
            "choose one with -D, or with `key` and `dtypes` in a --tiling file"
        )
    return kernels[0]


def parameters(kernel: Kernel) -> list[str]:
    """The names of the entry's pointers, in order."""
    return [x.name for x in kernel.programs[0].buffers if x.kind == "argument"]


def _statements(kernel: Kernel) -> list[Statement]:
    return [s for program in kernel.programs for s in statements(program.body)]


def _scalars(kernel: Kernel) -> list[Var]:
    nodes = {node for s in _statements(kernel) for node in nodes_in(s, [])}
    found = sorted({x for node in nodes for x in variable_set(node)}, key=lambda x: x.uid)
    return [x for x in found if x.kind in FIELD_KINDS and not x.is_null_test]


def signature_of(kernel: Kernel) -> Signature:
    operations = [s for s in _statements(kernel) if isinstance(s, Operation)]
    places = [x.place for s in operations for x in s.writes if x.place.memory == "GM"]
    written = {index for place in places for index in choices(place.buffer) or ()}
    ports = [Port(name, Presence.OPTIONAL) for name in parameters(kernel)]
    return Signature(
        kernel.name,
        tuple(x for index, x in enumerate(ports) if index not in written),
        tuple(x for index, x in enumerate(ports) if index in written),
        tuple(AttributePort(x.name, "float" if x.is_real else "int") for x in _scalars(kernel)),
    )


def launch_of(kernel: Kernel, signature: Signature, call: Call, blocks: int | None) -> Launch:
    """Scalars come from the attributes, or else from the tiling file."""
    fields: dict[str, Number] = {x: low for x, (low, high) in kernel.stated.items() if low == high}
    given = zip(signature.attrs, call.attrs, strict=False)
    fields |= {x.name: value for x, value in given if isinstance(value, int | float)}
    for variable in _scalars(kernel):
        if variable.name not in fields and (variable.kind is Kind.ARGUMENT or not kernel.stated):
            raise InputError(
                msg("`{0}` needs a value: `--attr {1}=VALUE`", variable.name, variable.name)
            )
    outputs = tuple(
        x if isinstance(x, Tensor) and x.shape is not None else None for x in call.outputs
    )
    if not any(outputs):
        flags = " or ".join(f"`--shape {x.name}=TYPE:DIMS`" for x in signature.outputs)
        raise InputError(
            msg(
                "give the shape of an output of `{0}`: {1}",
                kernel.name,
                flags or msg("it has none"),
            )
        )
    blocks = (kernel.cores[0] if kernel.cores else 1) if blocks is None else blocks
    if not 1 <= blocks <= kernel.target.most_cores:
        raise InputError(
            msg("a launch has 1 to {0} blocks, not {1}", kernel.target.most_cores, blocks)
        )
    # `entry` keeps the launch from saying which pointers are null by the operands' places.
    call = call._replace(outputs=outputs)
    return Launch(call, Acceptance.OK, blocks=blocks, fields=fields, entry=kernel.name)
