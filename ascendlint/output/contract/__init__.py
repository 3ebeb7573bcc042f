"""A kernel's contract as text, as JSON or as a C++ header."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from ascendlint.analysis.preconditions.lower_bounds import floor_of
from ascendlint.contract import Condition, Contract
from ascendlint.events.rewrite import variables
from ascendlint.output.contract.cpp import header
from ascendlint.output.contract.wording import caveat, condition_text, merged

_VERSION = 1
_BRIEF_TOPICS = ("global extents", "overflow", "data")
_BRIEF = 4  # Lines of text for each of those.
_WIDTH = 100

Shorten = Callable[[str], str]


def render(contracts: Sequence[Contract], form: str = "text", shorten: Shorten = str) -> str:
    """`shorten` turns a path into the one to show."""
    if form == "cpp":
        return header(contracts, shorten)
    if form == "json":
        listed = [_as_json(contract, shorten) for contract in contracts]
        document = {"version": _VERSION, "contracts": listed}
        return json.dumps(document, indent=2, ensure_ascii=False) + "\n"
    return "\n".join("\n".join(_lines(same, shorten)) + "\n" for same in merged(contracts))


def _lines(same: list[Contract], shorten: Shorten) -> Iterator[str]:
    contract = same[0]
    yield f"{contract.kernel} ({contract.arch})"
    yield from (f"for {other.variant}" for other in same if other.variant)
    if not contract.conditions:
        yield "  no conditions"
    for topic, group in groupby(contract.conditions, key=lambda x: x.topic):
        conditions = list(group)
        yield f"  {topic}"
        if topic == "signs":
            yield from _signs(conditions)
            continue
        texts = [(condition_text(x), x.position) for x in conditions]
        if topic in _BRIEF_TOPICS:
            shortest = sorted(texts, key=lambda x: len(x[0]))[:_BRIEF]
            texts = [x for x in texts if x in shortest and len(x[0]) < 2 * _WIDTH]
        for text, at in texts:
            yield f"    {text}    [{shorten(at.path).rpartition('/')[2]}:{at.line}]"
        if len(texts) < len(conditions):
            yield f"    ({len(conditions) - len(texts)} not shown; --format json has them all)"
    if note := caveat(same):
        yield f"  {note}"


def _signs(conditions: list[Condition]) -> Iterator[str]:
    floors = [floor for x in conditions if (floor := floor_of(x.clause))]
    indent = " " * 4
    for least, said in enumerate(("not negative", "positive")):
        if names := ", ".join(input_.name for input_, floor in floors if floor == least):
            yield textwrap.fill(
                f"{said}: {names}", _WIDTH, initial_indent=indent, subsequent_indent=indent
            )


def _as_json(contract: Contract, shorten: Shorten) -> dict[str, object]:
    def entry(condition: Condition) -> dict[str, object]:
        clause = condition.clause
        indices = {index for index, _ in clause.ranges}
        used = variables(clause.term, *(count for _, count in clause.ranges))
        return {
            "condition": condition_text(condition, whole=True),
            "topic": condition.topic,
            "rule": condition.rule,
            "inputs": sorted({v.name for v in used if v not in indices}),
            "path": shorten(condition.position.path),
            "line": condition.position.line,
        }

    return {
        "kernel": contract.kernel,
        "path": shorten(contract.position.path),
        "arch": contract.arch,
        "variant": contract.variant,
        "conditions": [entry(condition) for condition in contract.conditions],
        "errors": contract.errors,
        "undecided": contract.undecided,
        "gaps": contract.gaps,
    }
