"""The limits that an operator's README puts on its calls, beyond what its host checks.

Hosts take much on trust, and their unit tests often pass tensors that no caller would. So the
search prefers calls within these limits, and a fault that shows only outside them is a warning.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ascendlint.launch.documented import limits, phrases, readme
from ascendlint.launch.documented.limits import Limit
from ascendlint.launch.documented.phrases import Demand
from ascendlint.launch.documented.readme import Parameter
from ascendlint.launch.relatives import Row
from ascendlint.launches import Signature
from ascendlint.project.scan import squashed

__all__ = ["Demand", "Limit", "documented_limits", "loose_demands"]

_LONGEST = 1000  # Characters of a description or a constraint. A longer one is full of cases.
_KINDS = {"int": int, "float": float, "bool": bool, "string": str}
# What a constraint is about: "the input", "the tensors `x` and `y`", "the attribute `axis`".
_SUBJECT = re.compile(
    r"(输入(?:和?输出)?|入参|参数|属性)?(?:张量|[Tt]ensor)?((?:[A-Za-z]\w*[、和与]?)*)的?均?都?",
    re.ASCII,
)


def documented_limits(text: str, signature: Signature) -> list[Limit]:
    parameters = readme.parameters(text) or readme.sample_parameters(text, signature.name)
    rows = _by_name(parameters, signature)
    defined = [x.name for x in signature.inputs] + [x.name for x in signature.attrs]
    names = {x: x for x in map(_key, defined)}
    names |= {_key(row.name): name for name, row in rows.items()}
    lines = [x for x in readme.constraints(text) if len(x) < _LONGEST]
    lines = [x for x in lines if not phrases.is_conditional(x)]
    texts = {name: [x.description] for name, x in rows.items() if len(x.description) < _LONGEST}
    for written, rest in _sentences(lines, signature):
        subjects = [names[x] for x in map(_key, written) if x in names]
        for name in subjects:
            is_alike = phrases.are_of_one_shape(rest)
            texts.setdefault(name, []).append(f"shape与{subjects[0]}一致" if is_alike else rest)
    places = {_key(x.name): at for at, x in enumerate(signature.inputs)}
    listed = {at: phrases.types(rows[x].types) for x, at in places.items() if x in rows}
    found = list(_type_limits(listed, signature))
    found += _shared_types(parameters, names, signature)
    symbols: dict[str, tuple[int, int]] = {}  # The input and axis that first have each size's name.
    for name, at in places.items():
        for part in texts.get(name, ()):
            found += _shape_limits(part, lines, signature, at, symbols)
            if (other := places.get(names.get(_key(phrases.same_shape_as(part)), ""), at)) != at:
                found.append(limits.of_same_shape(signature, at, other))
    for at, attribute in enumerate(signature.attrs):
        for part in texts.get(_key(attribute.name), ()):
            kind, stated = _KINDS.get(attribute.kind), phrases.values(part)
            if kind and stated and isinstance(stated[1], str) == (kind is str):
                found.append(limits.of_attribute(signature, at, stated[0], kind(stated[1])))
            if phrases.is_reserved(part) and attribute.default is not None:
                found.append(limits.of_attribute(signature, at, lambda _: False, None))
    return found


def loose_demands(
    text: str, signature: Signature, understood: Sequence[Limit]
) -> list[list[Demand]]:
    """For each input, the limits that may be about it, but whose axis or case is not understood."""
    rows, placed = _by_name(readme.parameters(text), signature), {x.demand for x in understood}

    def stated_in(parts: Iterable[str]) -> list[Demand]:
        found = (x for part in parts if len(part) < _LONGEST for x in phrases.demands(part))
        return [x for x in dict.fromkeys(found) if x not in placed]

    general = stated_in(readme.constraints(text, with_cases=True))
    own = (rows.get(_key(x.name)) for x in signature.inputs)
    return [general + stated_in([row.description] if row else ()) for row in own]


def _key(name: str) -> str:
    """`biasOptional` in a README is `bias` in the definition, and `numGroups` is `num_groups`."""
    return re.sub("(?<=.)(optional|ref)$", "", squashed(name))


def _by_name(rows: Sequence[Parameter], signature: Signature) -> dict[str, Parameter]:
    """By the definition's names. An input with another name, such as `self`, goes by its place."""
    given = [x for x in rows if "输入" in x.role or "属性" in x.role]
    found = {_key(x.name): x for x in given}
    names, attrs = ([_key(x.name) for x in xs] for xs in (signature.inputs, signature.attrs))
    inputs = [x for x in given if "属性" not in x.role and _key(x.name) not in attrs]
    pairs = list(zip(names, inputs, strict=False))
    is_in_order = all(_key(x.name) == name or _key(x.name) not in names for name, x in pairs)
    if len(inputs) == len(names) and is_in_order:
        found |= dict(pairs)
    return {name: x for name, x in found.items() if name in (*names, *attrs)}


def _sentences(lines: Sequence[str], signature: Signature) -> Iterator[tuple[list[str], str]]:
    """The names that each sentence starts with, and the rest. "The input" is the first one."""
    for sentence in (x for line in lines for x in re.split("[。;]", line)):
        if subject := _SUBJECT.match(sentence):
            written = re.findall(r"\w+", subject[2], re.ASCII)
            if not written and subject[1]:
                written = [x.name for x in signature.inputs[:1]]
            # A later clause that names something may be about that.
            first, *more = phrases.clauses(sentence[subject.end() :]) or [""]
            kept = (x for x in more if not re.search("[a-z]|输[入出]", x))
            yield written, ",".join([first, *kept])


def _type_limits(listed: dict[int, set[str]], signature: Signature) -> Iterator[Limit]:
    """`listed` has each input's types. A list that would contradict another gives no limit.

    If `var` may be FLOAT16, and the definition always gives `lr` the type of `var`, then a list of
    only FLOAT for `lr` is a slip.
    """

    def offered(rows: Iterable[Row]) -> set[tuple[int, str]]:
        return {(at, row[at][0]) for row in rows for at, x in listed.items() if row[at][0] in x}

    for at, types in listed.items():
        kept = [row for row in signature.rows if row[at][0] in types]
        lost = offered(signature.rows) - offered(kept)
        if kept and not lost:
            yield limits.of_type(signature, at, types)


def _shared_types(
    rows: Sequence[Parameter], names: Mapping[str, str], signature: Signature
) -> Iterator[Limit]:
    """`names` leads from the README's names of the inputs to the definition's."""
    ports = [_key(x.name) for x in (*signature.inputs, *signature.outputs)]
    for row in (x for x in rows if len(x.description) < _LONGEST):
        pair = [
            names.get(x, x) for x in map(_key, (row.name, phrases.same_type_as(row.description)))
        ]
        if all(x in ports for x in pair):
            yield limits.of_same_type(signature, *map(ports.index, pair))


def _shape_limits(
    text: str,
    constraints: Sequence[str],
    signature: Signature,
    at: int,
    symbols: dict[str, tuple[int, int]],
) -> Iterator[Limit]:
    patterns, ranks = phrases.patterns(text), phrases.ranks(text)
    if phrases.is_one_element(text):
        yield limits.of_one_element(signature, at)
    elif ranks := ranks | {*map(len, patterns)}:
        yield limits.of_rank(signature, at, ranks)
    named: dict[str, int] = {}
    for axis, size in enumerate(patterns[0]) if len(patterns) == len(ranks) == 1 else ():
        if size.isdigit():
            yield limits.of_size(signature, at, axis, Demand(int(size)))
        elif symbols.setdefault(size, (at, axis)) == (at, axis):
            named[size] = axis
        else:
            yield limits.of_shared_size(signature, at, axis, *symbols[size])
    about_names = (x for x in constraints if x.startswith(tuple(named)))
    for axis, demand in (x for part in (text, *about_names) for x in phrases.sizes(part, named)):
        yield limits.of_size(signature, at, axis, demand)
