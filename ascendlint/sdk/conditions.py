"""Applies `models/api/conditions/`: the restrictions that the vendor's pages put on a call.

An entry such as `{ calls = "SetFmatrix", within = { l1H = [1, 32767] } }` is separate from the row
that models the call. A clause is skipped for a form of the call that lacks one of its names.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from ascendlint.events import terms
from ascendlint.events.nodes import Term
from ascendlint.resources import MODELS
from ascendlint.sdk import chips, formulas, rules, tables
from ascendlint.sdk.arguments import Arguments
from ascendlint.sdk.forms import MEMORY_KINDS, fits
from ascendlint.sdk.models import modes
from ascendlint.sdk.tables import Row, words

Entry = Mapping[str, Any]


@cache
def entries() -> dict[str, list[Entry]]:
    """By the name of the call. A call that others must follow gets an entry that records it."""
    found: dict[str, list[Entry]] = {}
    subjects = sorted(path.stem for path in (MODELS / "api" / "conditions").glob("*.toml"))
    written = [x for name in subjects for x in tables.read_data(f"conditions/{name}")["condition"]]
    recorded = [entry.get("after", "") for entry in written]
    recorded += [entry["calls"] for entry in written if entry.get("once")]
    marks: list[Entry] = [
        {"calls": name, "sets": {f"called {name}": 1}}
        for name in sorted(set(words(" ".join(recorded))))
    ]
    for entry in (*written, *marks):
        for name in words(entry["calls"]):
            found.setdefault(name, []).append(entry)
    return found


def require(a: Arguments) -> None:
    if a.row.get("is_users"):  # The user's own call may share a name with one of the SDK.
        return
    owner = a.row.get("classes", "").partition(" ")[0]
    name = f"{owner}.{a.written}" if owner else a.written
    name = name if name in entries() or owner else a.page
    arch = a.machine.target.arch
    for entry in entries().get(name, ()):
        if arch in entry.get("only_on", (arch,)) and (bound := _bound(a, entry)) is not None:
            _apply(bound, entry, name)
            if bound is not a:
                a.requires += bound.requires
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
    for role, memory in entry.get("only_in", {}).items():
        if not bound.is_memory(role) or bound.tensor(role).memory != memory:
            return None
    return bound


def _term(a: Arguments, formula: str | int) -> Term | None:
    names = [] if isinstance(formula, int) else formulas.arguments_in(formula)
    return None if any(a.find(name) is None for name in names) else formulas.evaluate(formula, a)


def _apply(a: Arguments, entry: Entry, name: str) -> None:
    applies = _term(a, entry.get("when", 1))
    if applies is None or applies == 0:
        return
    is_excused = terms.negate(terms.truth(applies))
    for rule, holds, message, value in (*_on_values(a, entry), *_on_order(a, entry, name)):
        a.require(rule, terms.either(is_excused, holds), message, value, is_warning=True)
    for rule, message in _on_tensors(a, entry):
        a.require(rule, is_excused, message, is_warning=True)
    for pair in entry.get("apart", ()) if is_excused == 0 else ():
        _require_apart(a, *pair)
    for key, formula in entry.get("sets", {}).items():
        if (kept := _term(a, formula)) is not None:
            modes.put(a.machine, key, kept)


def _on_values(a: Arguments, entry: Entry) -> Iterator[tuple[str, Term, str, Term]]:
    call = a.call.name
    for name, (lo, hi) in entry.get("within", {}).items():
        if (value := _term(a, name)) is not None:
            inside = terms.both(terms.ge(value, lo), terms.le(value, hi))
            message = f"`{name}` of {call} is {{value}}, outside {lo}..{hi}"
            yield rules.ARGUMENT, inside, message, value
    for name, formula in entry.get("multiple", {}).items():
        if (value := _term(a, name)) is not None and (unit := _term(a, formula)):
            message = f"`{name}` of {call} is {{value}}; it must be a multiple of {unit}"
            yield rules.ARGUMENT, terms.eq(terms.mod(value, unit), 0), message, value
    for role, unit in entry.get("aligned", {}).items():
        if a.is_memory(role) and (tensor := a.tensor(role)).memory:
            address = tensor.place.address
            message = f"{call} wants `{tensor.name}` on {unit} bytes, but it is at {{value}}"
            yield rules.ALIGNMENT, terms.eq(terms.mod(address, unit), 0), message, address
    if "holds" in entry and (holds := _term(a, entry["holds"])) is not None:
        subject = entry.get("subject", call)
        yield rules.ARGUMENT, terms.truth(holds), f"{subject}: {entry['message']}", 0


def _on_order(a: Arguments, entry: Entry, name: str) -> Iterator[tuple[str, Term, str, Term]]:
    def was_called(name: str) -> Term:
        return terms.truth(modes.get(a.machine, f"called {name}"))

    if earlier := words(entry.get("after", "")):
        choices = " / ".join(each.rpartition(".")[2] for each in earlier)
        message = f"{a.call.name} needs {choices} to be called before it"
        yield rules.ARGUMENT, terms.any_of([was_called(each) for each in earlier]), message, 0
    if entry.get("once"):
        message = f"{a.call.name} is called again, and a core may call it only once"
        yield rules.ARGUMENT, terms.negate(was_called(name)), message, 0


def _on_tensors(a: Arguments, entry: Entry) -> Iterator[tuple[str, str]]:
    """The breaches of `types` and `memory`, which do not depend on any value."""
    call, arch = a.call.name, a.machine.target.arch
    for role, allowed in entry.get("types", {}).items():
        if a.is_memory(role) and not chips.is_among(type := a.tensor(role).element, words(allowed)):
            yield rules.ELEMENT_TYPE, f"{call} does not take {type.name} on {arch}"
    for role, memory in entry.get("memory", {}).items():
        if a.is_memory(role) and (tensor := a.tensor(role)).memory not in ("", memory):
            message = f"`{tensor.name}` is in {tensor.memory}, but {call} needs {memory}"
            yield rules.WRONG_MEMORY, message


def _require_apart(a: Arguments, *roles: str) -> None:
    from ascendlint.sdk.models import scratch

    if all(map(a.is_memory, roles)):
        first, second = (tensor.region(tensor.element_bytes) for tensor in map(a.tensor, roles))
        scratch.require_apart(a, first, second)
