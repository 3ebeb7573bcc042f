"""What each chip accepts: its calls, their element types, and `Cast`'s pairs and modes.

The data is in `models/api/chips`, and for a chip that is like another in the `api` table of its own
file. A breach is an error if the vendor's page and its source both rule it out, and a warning if
only the page does.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache, reduce
from typing import TYPE_CHECKING, Any, Final

from ascendlint.events.program import Requirement
from ascendlint.messages import msg
from ascendlint.sdk import rules
from ascendlint.sdk.operands import HALF_BYTE
from ascendlint.sdk.tables import WAITS, Row, read_data, table
from ascendlint.sdk.targets import ARCHES
from ascendlint.targets import LINEAGE, STATED, applies_to, merged

if TYPE_CHECKING:
    from ascendlint.sdk.arguments import Arguments
    from ascendlint.sdk.operands import Operand
    from ascendlint.specialise.types import Type

DATA_ROLES: Final = ("src", "src0", "src1", "dst", "dst1")
_CAST_HELP: Final = "convert in two steps, through float or half"


class Chip:
    def __init__(self, arch: str) -> None:
        base, *derived = reversed(LINEAGE[arch])
        # What its base accepts, then the changes that each chip down to this one makes.
        self._layers = [read_data(f"chips/{base}"), *(STATED[x].get("api", {}) for x in derived)]
        self.data: dict[str, Any] = reduce(merged, self._layers)
        self._lists: dict[str, frozenset[str]] = {}
        self.types: dict[tuple[str, str], list[str]] = {
            (subject, name): types.split()
            for layer in self._layers
            for subject, groups in layer.get("types", {}).items()
            for types, names in groups.items()
            for name in names.split()
        }

    def lists(self, key: str, name: str) -> bool:
        """Whether the name is in one of the file's lists, such as `lacks`."""
        if key not in self._lists:
            names: frozenset[str] = frozenset()
            for layer in self._layers:
                if key in ("lacks", "undocumented"):
                    names = names.difference(layer.get("has", "").split())
                names = names.union(layer.get(key, "").split())
            self._lists[key] = names
        return name in self._lists[key]

    def measured(self, key: str, name: str, type: str) -> Any:
        """An entry of `scratch` or `spoilt`, or None if the call has none for this element type."""
        return self.data.get(key, {}).get(name, {}).get(type)


@cache
def chip(arch: str) -> Chip:
    return Chip(arch)


def _has_form(arch: str, name: str, row: Row) -> bool:
    """Whether the row is for this chip. A call that a chip `has` comes with all of its forms."""
    if applies_to(arch, row.get("targets")):
        return True
    return "like" in STATED[arch] and not row.get("is_users") and chip(arch).lists("has", name)


def has_call(arch: str, subject: str, name: str) -> bool:
    """Whether a chip has the first form of a call, such as `DataCopyPad` in the table `copy`."""
    return unavailable(name, table(subject).rows(f"AscendC::{name}")[0], arch) is None


def unavailable(name: str, row: Row, arch: str) -> Requirement | None:
    """What is wrong with using this form of a call on a chip, if anything is."""
    is_c = name.startswith("asc_") and name != "asc_vf_call"
    current = name.removesuffix(WAITS) if is_c else row.current_names.get(name, name)
    is_listed = is_c or row.get("namespace") == "AscendC"
    if not _has_form(arch, current, row) or (is_listed and chip(arch).lists("lacks", current)):
        others = ", ".join(
            x
            for x in dict.fromkeys((*row.get("targets", ()), *ARCHES))
            if _has_form(x, current, row) and not chip(x).lists("lacks", current)
        )
        message = msg("{0} does not exist in this form on {1}, only on {2}", name, arch, others)
        help = "if the kernel is built for another chip, name it with --arch"
        return Requirement(rules.UNSUPPORTED, 0, message, help=help)
    is_scalar_utility = row.get("model", "").startswith("system.")  # These are plain C++.
    if is_listed and not is_scalar_utility and chip(arch).lists("undocumented", current):
        message = msg(
            "{0} compiles for {1}, but its page says that it is not supported there", name, arch
        )
        return Requirement(rules.UNSUPPORTED, 0, message, is_warning=True)
    return None


def is_among(type: Type, allowed: list[str]) -> bool:
    """`b16` stands for any type of 16 bits. A struct, such as a complex number, is not judged."""
    widths = (f"b{type.bits}", "b4") if type.name in HALF_BYTE else (f"b{type.bits}",)
    return not type.bits or any(name in allowed for name in (type.name, *widths))


def is_combination(types: Sequence[Type], allowed: list[str]) -> bool:
    """Whether the types, in order, fit one entry of a list such as `half>float b8>int32_t`."""
    return any(
        all(
            is_among(type, names.split("|"))
            for type, names in zip(types, each.split(">"), strict=True)
        )
        for each in allowed
    )


def wrong_types(call: str, types: Sequence[Type], arch: str) -> Requirement:
    names = [type.name for type in types]
    message = msg("{0} does not take ({1}) together on {2}", call, ", ".join(names), arch)
    if len(set(names)) == 1:
        message = msg("{0} does not take {1} on {2}", call, names[0], arch)
    return Requirement(rules.ELEMENT_TYPE, 0, message, is_warning=True)


@cache
def _overloads(kind: str) -> dict[str, list[str]]:
    groups = read_data("chips/c_overloads")[kind]
    return {name: types.split() for types, names in groups.items() for name in names.split()}


def missing_overload(call: str, types: Sequence[Type], kind: str, arch: str) -> list[Requirement]:
    """A breach if the C API declares the call with as many operands, but only of other types."""
    declared = _overloads(kind).get(call.removesuffix(WAITS), [])
    allowed = [each for each in declared if each.count(">") + 1 == len(types)]
    if not allowed or is_combination(types, allowed):
        return []
    return [wrong_types(call, types, arch)]


def _listed(a: Arguments) -> tuple[list[str], bool]:
    """The call's types on this chip, and whether its page alone says so."""
    known, subject = chip(a.machine.target.arch), a.row.get("subject", "")
    unasserted: Mapping[str, str] = known.data["unasserted"]
    page = a.row.get("types_of", a.page)
    return known.types.get((subject, page), []), page in unasserted.get(subject, "").split()


def require_type(a: Arguments, type: Type) -> None:
    allowed, is_warning = _listed(a)
    if allowed and not is_among(type, allowed):
        message = msg("{0} does not take {1} on {2}", a.call.name, type.name, a.machine.target.arch)
        a.require(
            rules.ELEMENT_TYPE, 0, message, 0, msg("it takes {0}", ", ".join(allowed)), is_warning
        )


def require_types(a: Arguments) -> None:
    """Hold the call's data tensors to its list of types, or of pairs such as `half>float`."""
    allowed, is_warning = _listed(a)
    data = [a.tensor(role) for role in DATA_ROLES if allowed and a.is_memory(role)]
    if not data or not all(tensor.is_tensor and tensor.element.bits for tensor in data):
        return
    first, last = data[0], data[-1]
    if ">" in allowed[0]:
        if f"{first.element.name}>{last.element.name}" not in allowed:
            pairs = ", ".join(pair.replace(">", " to ") for pair in allowed)
            message = _no_conversion(a, first, last)
            a.require(rules.ELEMENT_TYPE, 0, message, 0, msg("it takes {0}", pairs), is_warning)
        return
    require_type(a, first.element)
    is_uniform = a.row.get("kind") == "map" and a.page not in a.row.get("mixed_types", "").split()
    for other in data[1:] if is_uniform else ():
        if other.element.name != first.element.name:
            message = msg(
                "{0} needs operands of one type, but `{1}` holds {2} and `{3}` holds {4}",
                a.call.name,
                first.name,
                first.element.name,
                other.name,
                other.element.name,
            )
            a.require(rules.ELEMENT_TYPE, 0, message, help="convert one of them with Cast")
            return


def require_pointer_types(a: Arguments) -> None:
    """A call of the C API is overloaded for some types of pointer only."""
    arch = a.machine.target.arch
    allowed = chip(arch).types.get(("c_api", a.written), [])
    for pointer in a.tensors("in", "out", "inout") if allowed else ():
        if not is_among(pointer.element, allowed):
            message = msg("{0} does not take {1} on {2}", a.call.name, pointer.element.name, arch)
            a.require(
                rules.ELEMENT_TYPE, 0, message, 0, msg("it takes {0}", ", ".join(allowed)), True
            )
            return
    if a.facts("vector").get("c_pointer_overloads"):
        elements = [pointer.element for pointer in a.tensors("in", "out", "inout")]
        a.requires += missing_overload(a.call.name, elements, "pointers", arch)


def _no_conversion(a: Arguments, src: Operand, dst: Operand) -> str:
    arch = a.machine.target.arch
    return msg(
        "{0} cannot turn {1} into {2} on {3}", a.call.name, src.element.name, dst.element.name, arch
    )


def require_cast(a: Arguments) -> None:
    """For a mode that a pair of types lacks, a release build issues no instruction at all."""
    src, dst = a.tensor("src"), a.tensor("dst")
    if not all(tensor.is_tensor and tensor.element.bits for tensor in (src, dst)):
        return
    data = chip(a.machine.target.arch).data
    pair = f"{src.element.name}>{dst.element.name}".replace("int4x2_t", "int4b_t")
    modes = data["cast"].get(pair, "").split()
    mode, is_warning = a.enum("mode"), not data["cast_is_asserted"]
    if not modes:
        a.require(rules.CAST, 0, _no_conversion(a, src, dst), 0, _CAST_HELP, is_warning)
    elif mode and mode.removeprefix("CAST_") not in modes:
        template = "Cast from {0} to {1} has no mode {2}, so `{3}` is not written"
        message = msg(template, src.element.name, dst.element.name, mode, dst.name)
        help = msg("its modes are {0}", ", ".join(f"CAST_{name}" for name in modes))
        a.require(rules.CAST, 0, message, 0, help, is_warning)
