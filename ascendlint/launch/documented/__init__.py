"""The limits that an operator's README puts on its calls, beyond what its host checks.

Hosts take much on trust, and their unit tests often pass tensors that no caller would. So the
search prefers calls within these limits, and a fault that shows only outside them is a warning.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from ascendlint.launch.documented import limits, phrases, readme, sizes
from ascendlint.launch.documented.limits import Limit
from ascendlint.launch.documented.readme import Parameter
from ascendlint.launch.documented.sizes import Demand
from ascendlint.launch.relatives import Row
from ascendlint.launches import Signature
from ascendlint.project.scan import squashed

__all__ = ["Demand", "Documentation", "Limit"]

_LONGEST = 1000  # Characters of a description or a constraint. A longer one is full of cases.
_KINDS = {"int": int, "float": float, "bool": bool, "string": str}
# What a constraint is about: "the input", "the tensors `x` and `y`", "the attribute `axis`".
_SUBJECT = re.compile(
    r"(输入(?:和?输出)?|入参|参数|属性)?(?:张量|[Tt]ensor)?((?:[A-Za-z]\w*[、和与]?)*)的?均?都?",
    re.ASCII,
)


class Documentation:
    """What a README says of the operator on the signature's chip."""

    def __init__(self, text: str, signature: Signature) -> None:
        self._text, self._signature = text, signature
        parameters = readme.parameters(text, signature.chip)
        parameters = parameters or readme.sample_parameters(text, signature.name)
        self._parameters = [x for x in parameters if len(x.description) < _LONGEST]
        self._rows = _by_name(parameters, signature)
        self._places = {_key(x.name): at for at, x in enumerate(signature.inputs)}
        # From the README's names of the inputs and attributes to the definition's.
        self._names = {x: x for x in (*self._places, *(_key(x.name) for x in signature.attrs))}
        self._names |= {_key(row.name): name for name, row in self._rows.items()}
        self._lines = [x for x in readme.constraints(text, signature.chip) if len(x) < _LONGEST]
        self._texts = self._by_subject()
        self._axes: dict[str, tuple[int, int]] = {}  # The input and axis that a size's name means.
        self.limits = [
            *self._type_limits(),
            *self._shared_types(),
            *self._shape_limits(),
            *self._size_limits(),
            *self._attribute_limits(),
        ]

    @cached_property
    def loose_demands(self) -> list[list[Demand]]:
        """For each input, the limits that may be about it, but whose axis or case is not known."""
        placed = {x.demand for x in self.limits}

        def stated_in(parts: Iterable[str]) -> list[Demand]:
            found = (x for part in parts if len(part) < _LONGEST for x in sizes.mentioned(part))
            return [x for x in dict.fromkeys(found) if x not in placed]

        general = stated_in(readme.constraints(self._text, self._signature.chip, with_cases=True))
        own = map(self._rows.get, self._places)
        return [general + stated_in([row.description] if row else ()) for row in own]

    def _by_subject(self) -> dict[str, list[str]]:
        """For each input and attribute, its description and the constraints that start with it."""
        rows = self._rows.items()
        texts = {name: [x.description] for name, x in rows if len(x.description) < _LONGEST}
        plain = [x for x in self._lines if not readme.is_conditional(x)]
        for written, rest in _sentences(plain, self._signature):
            subjects = [self._names[x] for x in map(_key, written) if x in self._names]
            each = phrases.respective_shapes(rest)
            for at, name in enumerate(subjects):
                said = f"shape与{subjects[0]}一致" if phrases.are_of_one_shape(rest) else rest
                texts.setdefault(name, []).append(each[at] if len(each) == len(written) else said)
        for name, said in filter(None, map(phrases.notation, self._lines)):
            texts.setdefault(self._names.get(_key(name), ""), []).append(said)
        return texts

    def _type_limits(self) -> Iterator[Limit]:
        """A list of types that would contradict another gives no limit.

        If `var` may be FLOAT16, and the definition always gives `lr` the type of `var`, then a list
        of only FLOAT for `lr` is a slip.
        """
        signature, rows = self._signature, self._rows
        listed = {at: phrases.types(rows[x].types) for x, at in self._places.items() if x in rows}

        def offered(rows: Iterable[Row]) -> set[tuple[int, str]]:
            return {(at, row[at][0]) for row in rows for at, x in listed.items() if row[at][0] in x}

        for at, types in listed.items():
            kept = [row for row in signature.rows if row[at][0] in types]
            if kept and offered(kept) == offered(signature.rows):
                yield limits.of_type(signature, at, types)
        for name, at in self._places.items():
            barred = {x for y in self._texts.get(name, ()) for x in phrases.barred_types(y)}
            barred |= {x for y in self._lines for x in phrases.barred_types(y)}
            every = {row[at][0] for row in signature.rows}
            if every - barred and every & barred:
                yield limits.of_type(signature, at, every - barred)

    def _shared_types(self) -> Iterator[Limit]:
        signature = self._signature
        ports = [_key(x.name) for x in (*signature.inputs, *signature.outputs)]
        for row in self._parameters:
            written = map(_key, (row.name, phrases.same_type_as(row.description)))
            pair = [self._names.get(x, x) for x in written]
            if all(x in ports for x in pair):
                yield limits.of_same_type(signature, *map(ports.index, pair))

    def _shape_limits(self) -> Iterator[Limit]:
        """It also learns which axis each name of a size stands for."""
        signature = self._signature
        for name, at in self._places.items():
            for text in self._texts.get(name, ()):
                patterns, ranks = phrases.patterns(text), phrases.ranks(text)
                if phrases.is_one_element(text):
                    yield limits.of_one_element(signature, at)
                elif ranks := ranks | {*map(len, patterns)}:
                    yield limits.of_rank(signature, at, ranks)
                for axis, size in (
                    enumerate(patterns[0]) if len(patterns) == len(ranks) == 1 else ()
                ):
                    if size.isdigit():
                        yield limits.of_size(signature, at, axis, Demand(among=(int(size),)))
                    elif self._axes.setdefault(size, (at, axis)) != (at, axis):
                        yield limits.of_shared_size(signature, at, axis, *self._axes[size])
                other = self._places.get(self._names.get(_key(phrases.same_shape_as(text)), ""), at)
                if other != at:
                    yield limits.of_same_shape(signature, at, other)
        for name, at in self._places.items():
            for size in filter(None, map(phrases.last_axis_name, self._texts.get(name, ()))):
                self._axes.setdefault(size, (at, -1))

    def _size_limits(self) -> Iterator[Limit]:
        signature = self._signature
        for name, at in self._places.items():
            for subject, demand in (x for y in self._texts.get(name, ()) for x in sizes.stated(y)):
                if isinstance(subject, int):
                    yield limits.of_size(signature, at, subject, demand)
                elif subject == sizes.ELEMENTS:
                    yield limits.of_elements(signature, at, demand)
        attrs = {_key(x.name): at for at, x in enumerate(signature.attrs) if x.kind == "int"}
        texts = (*(x.description for x in self._parameters), *self._lines)
        for subject, demand in dict.fromkeys(x for text in texts for x in sizes.stated(text)):
            if isinstance(subject, int) or subject == sizes.ELEMENTS:
                continue
            if subject in self._axes:
                yield limits.of_size(signature, *self._axes[subject], demand)
            elif (name := self._names.get(_key(subject), "")) in attrs:
                mended = demand.nearest(1)
                yield limits.of_attribute(signature, attrs[name], demand.holds, mended, demand)

    def _attribute_limits(self) -> Iterator[Limit]:
        signature = self._signature
        for at, attribute in enumerate(signature.attrs):
            for text in self._texts.get(_key(attribute.name), ()):
                kind, stated = _KINDS.get(attribute.kind), phrases.values(text)
                if kind and stated and isinstance(stated[1], str) == (kind is str):
                    yield limits.of_attribute(signature, at, stated[0], kind(stated[1]))
                if phrases.is_reserved(text) and attribute.default is not None:
                    yield limits.of_attribute(signature, at, lambda _: False, None)

    @property
    def required(self) -> set[int]:
        """The places of the inputs that the README does not let a call leave out."""
        rows = ((self._rows.get(name), name, at) for name, at in self._places.items())
        return {at for row, name, at in rows if row and not phrases.is_optional(name, row)}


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
