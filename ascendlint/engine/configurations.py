"""The sets of definitions under which a file is compiled: build switches and rows of data types."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TypeVar

from ascendlint.engine.reading import Reader
from ascendlint.errors import InputError
from ascendlint.messages import msg
from ascendlint.project.build import spell
from ascendlint.project.dtypes import DTYPES, Row, dtype_named, tensor_macros
from ascendlint.project.selections import Selections
from ascendlint.project.tiling_file import Case, suggestion
from ascendlint.records import record

T = TypeVar("T")
_ROW_MACRO = re.compile(r"\b(?:(?:ORIG_)?DTYPE|FORMAT)_\w*")
_ASSUMED_DTYPES = ("DT_FLOAT16", "DT_FLOAT")
_ROWS_TO_EXPLORE = 6


@record
class Configuration:
    defines: Mapping[str, str]
    case: Case
    row: tuple[tuple[str, str], ...]  # The part of `defines` that gives data types and formats.
    description: str
    features: frozenset[Hashable]  # What a subset of the variants must show at least once.
    row_is_open: bool  # The host chooses among several rows, so it may keep one from a key.
    assumed: tuple[str, ...] = ()  # Macros for data types that nothing defines.


def covering_first(items: Sequence[T], features: Sequence[frozenset[Hashable]]) -> list[T]:
    """The items, led by a few that between them have every feature."""
    missing = set().union(*features)
    waiting = dict(enumerate(features))
    order: list[int] = []
    while missing:
        best = max(waiting, key=lambda at: len(waiting[at] & missing)) if order else 0
        missing -= waiting.pop(best)
        order.append(best)
    return [items[at] for at in (*order, *waiting)]


def configurations(reader: Reader, cases: Sequence[Case]) -> list[Configuration]:
    """Each distinct way to compile the file, as far as its source can tell them apart."""
    found = [made for case in cases for made in _for_case(reader, case, len(cases) > 1)]
    return covering_first(found, [configuration.features for configuration in found])


def _for_case(reader: Reader, case: Case, name_case: bool) -> Iterable[Configuration]:
    build = reader.build
    given = _with_partners({**dict(reader.settings.defines), **case.defines})
    rows: Sequence[Row] = _rows_for(reader, case, given)
    probe = reader.read({**build.definitions[0], **rows[0], **given}, reader.main_core)
    unit = probe.unit
    tested = set(unit.tested)
    # Another row or switch can lead to other headers, which may use further macros.
    leading = _distinct(rows, tested)[1:_ROWS_TO_EXPLORE]
    for defines in leading + _distinct(build.definitions, tested)[1:_ROWS_TO_EXPLORE]:
        others = {**build.definitions[0], **rows[0], **defines, **given}
        tested.update(reader.preprocess(others, reader.main_core).tested)
    source = "\n".join(reader.sources.values())
    linked = _linked(reader, probe.selections)
    used = set(_ROW_MACRO.findall(source)) | unit.identifiers | linked
    if used & {"DTYPE_", "ORIG_DTYPE_", "FORMAT_"}:  # Names are pasted together.
        used |= rows[0].keys()
    _check_dtype_names(reader, case, used)

    switches = _switches(reader, source, given)
    assumed = _undefined_tensors(unit.identifiers, {*rows[0], *given, *switches[0], *unit.macros})
    if assumed and not unit.identifiers.isdisjoint(("GM_ADDR", "__gm__")) and not build.rows:
        rows = [
            {**rows[0], **{k: v for t in assumed for k, v in tensor_macros(t, dtype).items()}}
            for dtype in _ASSUMED_DTYPES
        ]
    else:
        assumed = []
    rows = [{k: v for k, v in row.items() if k in used and k not in given} for row in rows]
    rows = _distinct(rows, used)
    for switch in switches:
        for row in rows:
            defines = {**switch, **row, **given}
            differing = _differing(switch, switches) | _differing(row, rows)
            words = [case.name] * name_case + [spell(_without_twins(differing))]
            features: set[Hashable] = {("case", case.name), ("switch", *switch.items())}
            features |= {("macro", *item) for item in row.items()}
            features.add(("arms", *(item for item in row.items() if item[0] in tested)))
            # Some selections exist only for one mixture of the tensors' types.
            features.add(("selections", *(item for item in row.items() if item[0] in linked)))
            yield Configuration(
                defines,
                case,
                tuple(row.items()),
                ", ".join(filter(None, words)),
                frozenset(features),
                len(rows) > 1,
                tuple(f"DTYPE_{tensor}" for tensor in assumed),
            )


def _with_partners(given: dict[str, str]) -> dict[str, str]:
    """`-DDTYPE_X=half` implies `ORIG_DTYPE_X`, and the other way round."""
    implied: dict[str, str] = {}
    for name, value in given.items():
        tensor = name.removeprefix("ORIG_").removeprefix("DTYPE_")
        if name.endswith("DTYPE_" + tensor) and (dtype := dtype_named(value)):
            implied |= tensor_macros(tensor, dtype)
    return implied | given


def _rows_for(reader: Reader, case: Case, given: Mapping[str, str]) -> list[Row]:
    stated = {k: v for t, dtype in case.dtypes.items() for k, v in tensor_macros(t, dtype).items()}
    for name, value in stated.items():
        if dtype_named(given.get(name, value)) != dtype_named(value):
            raise _bad_case(reader, case, f"{name} is {value} here but is defined as {given[name]}")
    rows = reader.build.rows

    def matching(wanted: Mapping[str, str], among: list[Row]) -> list[Row]:
        wanted = {k: v for k, v in wanted.items() if k.startswith(("ORIG_DTYPE_", "FORMAT_"))}
        return [row for row in among if all(row.get(k, v) == v for k, v in wanted.items())]

    if rows and not matching(stated, rows):
        types = ", ".join(f"{name.lower()} {DTYPES[d]}" for name, d in case.dtypes.items())
        raise _bad_case(reader, case, msg("the operator's definition has no row with {0}", types))
    rows = matching(stated, rows)
    return [{**row, **stated} for row in matching(given, rows) or rows] or [stated]


def _check_dtype_names(reader: Reader, case: Case, used: set[str]) -> None:
    names = (*used, *(reader.build.rows or [{}])[0])
    tensors = {name.rpartition("DTYPE_")[2].lower() for name in names if "DTYPE_" in name}
    for name in map(str.lower, case.dtypes):
        if name not in tensors:
            hint = suggestion(name, tensors)
            raise _bad_case(
                reader, case, msg("the kernel has no input or output `{0}`{1}", name, hint)
            )


def _bad_case(reader: Reader, case: Case, problem: str) -> InputError:
    return InputError(msg("{0}: {1}: {2}", reader.settings.tiling, case.name, problem))


def tensor_macro(reader: Reader, kind: str, tensor: tuple[bool, int] | None) -> str | None:
    """The macro that has the type or format of the operator's n-th output or input."""
    if not tensor or not reader.build.operator:
        return None
    names = reader.build.operator.tensors(tensor[0])[tensor[1] :]
    prefix = "FORMAT_" if kind == "FORMAT" else "ORIG_DTYPE_"
    return prefix + names[0].upper() if names else None


def _linked(reader: Reader, selections: Selections | None) -> set[str]:
    """The macros that template parameters with no values of their own follow."""
    parameters = selections.parameters if selections else ()
    macros = (tensor_macro(reader, p.kind, p.tensor) for p in parameters)
    return {macro for macro in macros if macro}


def _switches(reader: Reader, source: str, given: Mapping[str, str]) -> list[dict[str, str]]:
    """The build's sets of definitions, reduced to what the source mentions."""
    default, *others = reader.build.definitions
    others += reader.build.other_definitions(source)
    names = {name for defines in (default, *others) for name in defines}
    mentioned = {name for name in names - given.keys() if re.search(rf"\b{name}\b", source)}
    sets = [{k: v for k, v in d.items() if k in mentioned} for d in (default, *others)]
    # A default build that leaves out what every other one defines cannot be compiled.
    if others and not sets[0] and all(sets[1:]) and len(_distinct(sets[1:], mentioned)) > 1:
        unguarded = (n for n in sets[1] if not re.search(rf"(def|defined)\s*\(?\s*{n}\b", source))
        sets = sets[1:] if any(unguarded) else sets
    sets = _distinct(sets, mentioned)
    for name in sorted(mentioned):
        if len(values := dict.fromkeys(d.get(name, "(undefined)") for d in sets)) > 1:
            reader.facts[msg("{0} takes the values {1}", name, ", ".join(values))] = None
    return sets


def _undefined_tensors(identifiers: frozenset[str], defined: set[str]) -> list[str]:
    """Tensors whose type the source uses and nothing gives: `DTYPE_X` beside a parameter `x`."""
    names = {name.removeprefix("ORIG_") for name in identifiers - defined if "DTYPE_" in name}
    tensors = {name.removeprefix("DTYPE_") for name in names if name.startswith("DTYPE_")}
    words = {name.replace("_", "").lower() for name in identifiers} if tensors else set()
    return sorted(tensor for tensor in tensors if tensor.replace("_", "").lower() in words)


def _distinct(rows: Sequence[Mapping[str, str]], macros: set[str]) -> list[dict[str, str]]:
    """The first of each group of rows that agree on these macros."""
    groups: dict[object, dict[str, str]] = {}
    for row in rows:
        groups.setdefault(frozenset(i for i in row.items() if i[0] in macros), dict(row))
    return list(groups.values())


def _differing(row: Mapping[str, str], rows: Sequence[Mapping[str, str]]) -> dict[str, str]:
    return {k: v for k, v in row.items() if any(other.get(k) != v for other in rows)}


def _without_twins(defines: dict[str, str]) -> dict[str, str]:
    return {k: v for k, v in defines.items() if not k.startswith("ORIG_") or k[5:] not in defines}
