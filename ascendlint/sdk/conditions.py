"""Applies `models/api/conditions/`: the restrictions that the vendor's pages put on a call.

An entry such as `{ calls = "SetFmatrix", within = { l1H = [1, 32767] } }` is separate from the row
that models the call. A clause is skipped for a form of the call that lacks one of its names.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

from ascendlint.events import terms
from ascendlint.events.nodes import Term
from ascendlint.events.regions import Region
from ascendlint.messages import msg
from ascendlint.resources import MODELS
from ascendlint.sdk import chips, formulas, rules, tables
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.forms import MEMORY_KINDS, fits
from ascendlint.sdk.models import modes
from ascendlint.sdk.tables import Row, words
from ascendlint.specialise.native import NotUnderstood
from ascendlint.specialise.types import Type
from ascendlint.targets import applies_to

Entry = Mapping[str, Any]
Clause = tuple[str, Term, str, Term]  # A rule, what must hold, the message, and its value.
_NAMES = re.compile(r'\b(?:calls|after|not_after) = (?:"""|")([^"]*)"')
_CORES = {"aic": msg("a cube core"), "aiv": msg("a vector core")}


@cache
def _names_by_subject() -> dict[str, set[str]]:
    """The calls that each file names. A search of its text costs far less than parsing it."""
    return {
        path.stem: set(" ".join(_NAMES.findall(path.read_text(encoding="utf-8"))).split())
        for path in sorted((MODELS / "api" / "conditions").glob("*.toml"))
    }


@cache
def _entries_in(subject: str) -> dict[str, list[Entry]]:
    """By the name of the call. A call that others must follow gets an entry that records it."""
    data = tables.read_data(f"conditions/{subject}")
    written = [{**data.get("defaults", {}), **entry} for entry in data["condition"]]
    recorded = [entry.get(key, "") for entry in written for key in ("after", "not_after")]
    recorded += [entry["calls"] for entry in written if entry.get("once")]
    marks: list[Entry] = [
        {"calls": name, "sets": {f"called {name}": 1}, "is_mark": True}
        for name in sorted(set(words(" ".join(recorded))))
    ]
    found: dict[str, list[Entry]] = {}
    for entry in (*written, *marks):
        for name in words(entry["calls"]):
            found.setdefault(name, []).append(entry)
    return found


@cache
def entries_of(name: str) -> list[Entry]:
    subjects = [subject for subject, names in _names_by_subject().items() if name in names]
    found = [entry for subject in subjects for entry in _entries_in(subject).get(name, ())]
    return sorted(found, key=lambda entry: "is_mark" in entry)


def entries() -> dict[str, list[Entry]]:
    return {name: entries_of(name) for names in _names_by_subject().values() for name in names}


def require(a: Arguments) -> None:
    if a.row.get("is_users"):  # The user's own call may share a name with one of the SDK.
        return
    owner = a.row.get("classes", "").partition(" ")[0]
    name = f"{owner}.{a.written}" if owner else a.written
    name = name if entries_of(name) or owner else a.page
    arch = a.machine.target.arch
    groups = words(a.row.get("conditions", ""))  # Entries for this overload, or shared with twins.
    for entry in (entry for key in (name, *groups) for entry in entries_of(key)):
        if applies_to(arch, entry.get("only_on")) and (bound := _bound(a, entry)) is not None:
            _apply(a, bound, entry, name)
    if a.requires and not any(kind in MEMORY_KINDS for kind, _ in a.form.parameters):
        a.check()  # A call with no tensor is no operation, which would carry the requirements.


def _bound(a: Arguments, entry: Entry) -> Arguments | None:
    """The call as the entry reads it, or None if the entry is about another form or route."""
    bound: Arguments | None = a
    if reading := entry.get("read_as"):
        row = Row({**a.row.options, **reading}, {})
        forms = row.forms if "forms" in reading else (a.form,)
        fitting = (form for form in forms if fits(form, a.call.arguments, tables.arities()))
        bound = next((Arguments(a.call, row, form) for form in fitting), None)
    if bound is None or ("only_with" in entry and bound.find(entry["only_with"]) is None):
        return None
    if entry.get("only_of", "") not in ("", a.row.get("subject")):
        return None
    if "only_without" in entry and bound.find(entry["only_without"]) is not None:
        return None
    for role, memory in entry.get("only_in", {}).items():
        if not bound.is_memory(role) or bound.tensor(role).memory not in words(memory):
            return None
    return bound


def _supplies(a: Arguments, formula: str) -> bool:
    names = formulas.arguments_in(formula)
    return all(a.find(name) is not None or a.template_type(name) is not None for name in names)


def _term(a: Arguments, formula: str | int) -> Term | None:
    """None if this form of the call lacks one of the names, or if a value is not understood."""
    with suppress(NotUnderstood):
        if isinstance(formula, int) or _supplies(a, formula):
            return formulas.evaluate(formula, a)
    return None


def _spelling(a: Arguments, formula: str) -> Type | str | None:
    with suppress(NotUnderstood):
        return formulas.spelling(a, formula) if _supplies(a, formula) else None
    return None


def _type(a: Arguments, name: str) -> Type | None:
    found = _spelling(a, name)
    return found if isinstance(found, Type) and found.bits else None


def _apply(a: Arguments, bound: Arguments, entry: Entry, name: str) -> None:
    """`bound` is the call `a` with its arguments named as the entry reads them."""
    applies = _term(bound, entry.get("when", 1))
    if applies is None or applies == 0:
        return
    is_excused = terms.negate(terms.truth(applies))
    clauses = (*_on_values(bound, entry), *_on_order(bound, entry, name))
    for rule, holds, message, value in (
        *clauses,
        *_on_types(bound, entry),
        *_on_place(bound, entry),
    ):
        holds = terms.either(is_excused, holds)
        if isinstance(holds, int) or not entry.get("if_known"):
            a.require(rule, holds, message, value, is_warning=not entry.get("error"))
    for key in ("apart", "same_or_apart") if is_excused == 0 else ():
        for roles in entry.get(key, ()):
            if all(map(bound.is_memory, roles)):
                may_coincide = key == "same_or_apart"
                a.on_footprint.append(partial(_keep_apart, a, bound, entry, roles, may_coincide))
    if "check" in entry:
        tables.model_named(entry["check"])(bound)
    for written, formula in entry.get("sets", {}).items():
        if (kept := _term(bound, formula)) is not None:
            key = formulas.kept_as(written, a)
            modes.put(a.machine, key, terms.ite(is_excused, modes.get(a.machine, key), kept))


def _on_values(a: Arguments, entry: Entry) -> Iterator[Clause]:
    call = a.call.name
    for name, (lo, hi) in entry.get("within", {}).items():
        value, lo, hi = (_term(a, formula) for formula in (name, lo, hi))
        if value is not None and isinstance(lo, int) and isinstance(hi, int):
            inside = terms.both(terms.ge(value, lo), terms.le(value, hi))
            message = msg("`{0}` of {1} is {value}, outside {2}..{3}", name, call, lo, hi)
            yield rules.ARGUMENT, inside, message, value
    for name, formula in entry.get("multiple", {}).items():
        if (value := _term(a, name)) is not None and (unit := _term(a, formula)):
            message = msg("`{0}` of {1} is {value}; it must be a multiple of {2}", name, call, unit)
            yield rules.ARGUMENT, terms.eq(terms.mod(value, unit), 0), message, value
    for name, allowed in entry.get("one_of", {}).items():
        choices = ", ".join(map(str, words(allowed)))
        if isinstance(allowed, list) and (value := _term(a, name)) is not None:
            is_listed = terms.any_of([terms.eq(value, each) for each in allowed])
            message = msg("`{0}` of {1} is {value}; it must be one of {2}", name, call, choices)
            yield rules.ARGUMENT, is_listed, message, value
        elif isinstance(allowed, str) and (found := _spelling(a, name)) is not None:
            given = getattr(found, "name", found)
            message = msg("`{0}` of {1} is {2}; it must be one of {3}", name, call, given, choices)
            yield rules.ARGUMENT, int(formulas.is_among(found, allowed)), message, 0
    if "holds" in entry and (holds := _term(a, entry["holds"])) is not None:
        message = msg("{0}: {1}", entry.get("subject", call), msg(entry["message"]))
        yield entry.get("rule", rules.ARGUMENT), terms.truth(holds), message, 0


def _on_order(a: Arguments, entry: Entry, name: str) -> Iterator[Clause]:
    def was_called(name: str) -> Term:
        return terms.truth(modes.get(a.machine, f"called {name}"))

    has_gaps = getattr(a.machine, "gaps", 0)  # The earlier call may be lost in one of them.
    if (earlier := words(entry.get("after", ""))) and not has_gaps:
        choices = " / ".join(each.rpartition(".")[2] for each in earlier)
        message = msg("{0} needs {1} to be called before it", a.call.name, choices)
        yield rules.ARGUMENT, terms.any_of([was_called(each) for each in earlier]), message, 0
    for later in words(entry.get("not_after", "")):
        message = msg("{0} must not be called after {1}", a.call.name, later.rpartition(".")[2])
        yield rules.ARGUMENT, terms.negate(was_called(later)), message, 0
    if entry.get("once"):
        message = msg("{0} is called again, and a core may call it only once", a.call.name)
        yield rules.ARGUMENT, terms.negate(was_called(name)), message, 0


def _on_types(a: Arguments, entry: Entry) -> Iterator[Clause]:
    call, arch = a.call.name, a.machine.target.arch
    for roles, allowed in entry.get("types", {}).items():
        found = [type for role in roles.split() if (type := _type(a, role)) is not None]
        if ">" not in allowed:
            for type in (type for type in found if not chips.is_among(type, words(allowed))):
                yield (
                    rules.ELEMENT_TYPE,
                    0,
                    msg("{0} does not take {1} on {2}", call, type.name, arch),
                    0,
                )
        elif len(found) == len(roles.split()) and not chips.is_combination(found, words(allowed)):
            yield rules.ELEMENT_TYPE, 0, chips.wrong_types(call, found, arch).message, 0
    groups = entry.get("same_type", ())
    for group in [groups] if isinstance(groups, str) else groups:
        typed = [(role, type.name) for role in group.split() if (type := _type(a, role))]
        for role, name in [each for each in typed if each[1] != typed[0][1]][:1]:
            template = "{0} needs operands of one type, but `{1}` holds {2} and `{3}` holds {4}"
            message = msg(template, call, typed[0][0], typed[0][1], role, name)
            yield rules.ELEMENT_TYPE, 0, message, 0


def _on_place(a: Arguments, entry: Entry) -> Iterator[Clause]:
    """The chip, the kind of core, and where each tensor lies."""
    call, machine = a.call.name, a.machine
    if entry.get("unsupported"):
        message = msg("this form of {0} is not supported on {1}", call, machine.target.arch)
        yield rules.UNSUPPORTED, 0, message, 0
    if machine.core in _CORES and entry.get("core", machine.core) != machine.core:
        yield (
            rules.UNSUPPORTED,
            0,
            msg("{0} is not supported on {1}", call, _CORES[machine.core]),
            0,
        )
    for role, memories in entry.get("memory", {}).items():
        if a.is_memory(role) and (tensor := a.tensor(role)).memory not in ("", *words(memories)):
            wanted = " or ".join(words(memories))
            message = msg(
                "`{0}` is in {1}, but {2} needs {3}", tensor.name, tensor.memory, call, wanted
            )
            yield rules.WRONG_MEMORY, 0, message, 0
    for role, formula in entry.get("aligned", {}).items():
        if a.is_memory(role) and (tensor := a.tensor(role)).memory and (unit := _term(a, formula)):
            address = tensor.place.address
            message = msg(
                "{0} wants `{1}` on {2} bytes, but it is at {value}", call, tensor.name, unit
            )
            yield rules.ALIGNMENT, terms.eq(terms.mod(address, unit), 0), message, address
    for role, formula in entry.get("least", {}).items():
        if a.is_memory(role) and (tensor := a.tensor(role)).memory not in ("", "GM"):
            count, room = _term(a, formula), tensor.rest(machine).width
            if count is not None:
                size = tensor.bytes(count)
                message = msg(
                    "{0} needs {value} bytes in `{1}`, which has fewer", call, tensor.name
                )
                yield rules.BOUNDS, terms.le(size, room), message, size


def _keep_apart(
    a: Arguments,
    bound: Arguments,
    entry: Entry,
    roles: Sequence[str],
    may_coincide: bool,
    footprint: Sequence[Region],
) -> None:
    from ascendlint.sdk.models import scratch

    def first_run(role: str) -> Region:
        """The bytes from the tensor's start that are sure to be touched, with no gap."""
        tensor = bound.tensor(role)
        if role in entry.get("least", {}) and (count := _term(bound, entry["least"][role])):
            return tensor.region(tensor.bytes(count))
        index = bound.form.places[role]
        own_name = next((name for name, at in a.form.places.items() if at == index), None)
        for region in footprint:
            if region.exact and region.role == own_name and region.place == tensor.place:
                is_dense = [dim.pitch for dim in region.dims] in ([], [region.width])
                return region if is_dense else region._replace(dims=())
        return tensor.region(tensor.element_bytes)

    first, second = map(first_run, roles)
    gap = terms.sub(first.place.address, second.place.address)
    if may_coincide and (gap == 0 or not isinstance(gap, int)):
        return
    count = len(a.requires)
    scratch.require_apart(a, first, second)
    if entry.get("if_known"):
        a.requires[count:] = [x for x in a.requires[count:] if isinstance(x.condition, int)]
