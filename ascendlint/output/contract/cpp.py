"""Contracts as a C++11 header for the host's tiling code or its tests."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence

from ascendlint.contract import Condition, Contract
from ascendlint.events import nodes as n
from ascendlint.events.nodes import Kind, Term, Var
from ascendlint.events.rewrite import variable_set, variables, walk
from ascendlint.events.spelling import spell
from ascendlint.output.contract.wording import LONGEST, caveat, condition_text, merged

_OPENING = """\
// Written by `ascendlint contract`. Each function returns nullptr if a launch keeps the kernel's
// contract, and otherwise the first condition that it breaks. `tiling` is any object with members
// named like the tiling fields and scalar arguments; `cores` is the number of blocks.
#pragma once

// For a class with getters, define this as ((tiling).get_##name()) first.
#ifndef ASCENDLINT_FIELD
#define ASCENDLINT_FIELD(tiling, name) ((tiling).name)
#endif

#ifndef ASCENDLINT_CONTRACT_INT
#define ASCENDLINT_CONTRACT_INT
namespace ascendlint_contract {
__extension__ typedef __int128 Wide;

// An integer that does not wrap where the kernel's would, and that may be divided by zero.
struct Int {
    Wide v;
    template <typename T> Int(T value) : v(static_cast<Wide>(value)) {}
    explicit operator bool() const { return v != 0; }
};
inline Int operator-(Int a) { return -a.v; }
inline Int operator/(Int a, Int b) { return b.v ? a.v / b.v : 0; }
inline Int operator%(Int a, Int b) { return b.v ? a.v % b.v : a.v; }
inline Int min(Int a, Int b) { return a.v < b.v ? a : b; }
inline Int max(Int a, Int b) { return a.v < b.v ? b : a; }
inline Int operator<<(Int a, Int b) { return a.v * (Wide(1) << min(max(b, 0), 64).v); }
inline Int operator>>(Int a, Int b) { return a.v >> min(max(b, 0), 64).v; }
"""
_TABLE = """\

template <typename Read> struct Table {
    Read read;
    Int operator[](Int index) const { return read(static_cast<long long>(index.v)); }
};
template <typename Read> Table<Read> table(Read read) { return {read}; }
}  // namespace ascendlint_contract
#endif

namespace ascendlint_contract {"""
_RESERVED = ("tiling", "cores", "min", "max", "table", "Int", "Wide", "Table", "Tiling", "at")
_MEMBER = re.compile(r"[A-Za-z_]\w*(\[\d*\]|\.[A-Za-z_]\w*)*", re.ASCII)
_HUGE = re.compile(r"\b\d{19,}\b")


def header(contracts: Sequence[Contract], shorten: Callable[[str], str]) -> str:
    lines = [_OPENING.rstrip("\n")]
    for result, symbols in (("Int", "+ - * & | ^"), ("bool", "< <= > >= == !=")):
        for s in symbols.split():
            lines.append(f"inline {result} operator{s}(Int a, Int b) {{ return a.v {s} b.v; }}")
    lines.append(_TABLE)
    taken = set(_RESERVED)
    for same in merged(contracts):
        several = sum(x.kernel == same[0].kernel for x in contracts) > 1
        names = [_fresh(f"{x.kernel} {x.variant}" if several else x.kernel, taken) for x in same]
        for contract, name in zip(same, names, strict=True):
            lines += ["", _comment(f"{contract.kernel} ({contract.arch}) {contract.variant}")]
            if note := caveat([contract]):
                lines.append(_comment(note))
            lines.append("template <typename Tiling>")
            lines += [f"const char* {name}(const Tiling& tiling, Int cores)", "{"]
            if name == names[0]:
                lines += (f"    {line}" for line in _Body(contract, shorten).lines())
            else:
                lines.append(f"    return {names[0]}(tiling, cores);")
            lines.append("}")
    return "\n".join([*lines, "}  // namespace ascendlint_contract", ""])


def _fresh(wish: str, taken: set[str]) -> str:
    stem = re.sub(r"[\W_]+", "_", wish, flags=re.ASCII).strip("_") or "value"
    stem = f"v{stem}" if stem[0].isdigit() else stem
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem}_{number}"
    taken.add(name)
    return name


def _comment(text: str) -> str:
    return "// " + " ".join(text.replace("\\", "/").replace("??", "? ?").split())


def _literal(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("??", "?\\?")
    return '"' + " ".join(escaped.split()) + '"'


def _split_huge(match: re.Match[str]) -> str:
    high, low = divmod(min(int(match[0]), (1 << 124) - 1), 1 << 62)
    return f"((Int({high}) << 62) + {low})"


class _Body:
    def __init__(self, contract: Contract, shorten: Callable[[str], str]) -> None:
        self.contract, self.shorten = contract, shorten
        self.taken = set(_RESERVED)
        self.names: dict[Var, str] = {}
        self.declarations = ["(void)tiling;", "(void)cores;"]

    def lines(self) -> list[str]:
        tests = [line for condition in self.contract.conditions for line in self._test(condition)]
        return [*self.declarations, *tests, "return nullptr;"]

    def _test(self, condition: Condition) -> Iterator[str]:
        clause, at = condition.clause, condition.position
        said = f"{condition_text(condition)} [{self.shorten(at.path).rpartition('/')[2]}:{at.line}]"
        indices = [index for index, _ in clause.ranges]
        used = [clause.term, *(count for _, count in clause.ranges)]
        if not all(_is_readable(v) or v in indices for v in variables(*used)) or any(
            map(_is_beyond_cpp, used)
        ):
            yield _comment(f"Not checked here: {said}")
            return
        indent, guards = "", list(clause.guards)
        for depth, (index, count) in enumerate(clause.ranges):
            # Where a guard does not hold, the count may be anything.
            if early := [x for x in guards if variable_set(x).isdisjoint(indices[depth:])]:
                yield f"{indent}if ({' && '.join(f'({self._code(x)})' for x in early)})"
                indent, guards = indent + "    ", [x for x in guards if x not in early]
            if index not in self.names:
                self.names[index] = _fresh(index.name, self.taken)
            name = self.names[index]
            yield f"{indent}for (Int {name} = 0; {name} < ({self._code(count)}); ++{name}.v)"
            indent += "    "
        test = " && ".join([*(f"({self._code(x)})" for x in guards), ""])
        yield f"{indent}if ({test}!({self._code(clause.condition)}))"
        yield f"{indent}    return {_literal(said)};"

    def _code(self, term: Term) -> str:
        return _HUGE.sub(_split_huge, spell(term, self._name, LONGEST))

    def _name(self, variable: Var) -> str:
        if variable.kind is Kind.CORE_COUNT:
            return "cores"
        if variable not in self.names:
            name = _fresh(variable.name, self.taken)
            read = f"ASCENDLINT_FIELD(tiling, {variable.name.replace('[]', '[at]', 1)})"
            if "[]" in variable.name:
                value = f"table([&](long long at) {{ return Int({read}); }})"
                self.declarations.append(f"const auto {name} = {value};")
                name += "[]"
            else:
                self.declarations.append(f"const Int {name} = {read};")
            self.names[variable] = name
        return self.names[variable]


def _is_readable(variable: Var) -> bool:
    if variable.kind is Kind.CORE_COUNT:
        return True
    is_member = bool(_MEMBER.fullmatch(variable.name)) and variable.name.count("[]") < 2
    return variable.kind in n.LAUNCH_KINDS and is_member and not variable.is_null_test


def _is_beyond_cpp(term: Term) -> bool:
    if any(node.op is n.FUNC or node.op is n.WRAP for node in walk([term])):
        return True
    return "..." in spell(term, limit=LONGEST)
