"""Reads the `reduce` and `matmul` comments that say what a kernel computes."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from ascendlint.analysis.scopes import survey
from ascendlint.checks.constraints.wording import file_and_line
from ascendlint.errors import InputError
from ascendlint.events import terms
from ascendlint.events.nodes import LAUNCH_KINDS, Term
from ascendlint.events.program import Kernel
from ascendlint.positions import Position

_REDUCE = re.compile(r"reduce\s+(\w+)\s*=\s*(\w+)\s+(\w+)\s*\[(.*)\]")
_MATMUL = re.compile(r"matmul\s+(\w+)\s*=\s*(\w+)\s*\[(.*?)\]\s*\*\s*(\w+)\s*\[(.*)\]")
_REDUCERS = ("sum", "mean", "max", "min", "product", "prod", "any", "all")
_ARITHMETIC: dict[type, Callable[[Term, Term], Term]] = {
    ast.Add: terms.add,
    ast.Sub: terms.sub,
    ast.Mult: terms.mul,
    ast.Div: terms.div,
    ast.Mod: terms.mod,
}


class Reduction(NamedTuple):
    position: Position
    output: str
    op: str
    source: str
    axes: tuple[tuple[str, Term], ...]  # "A" or "R", and the size.


class Matmul(NamedTuple):
    position: Position
    output: str
    sources: tuple[str, str]
    m: Term
    n: Term
    k: Term
    k_is_inner: tuple[bool, bool]


Contract = Reduction | Matmul


def contracts_of(kernel: Kernel) -> list[Contract]:
    found = []
    for text, position in kernel.contracts:
        try:
            found.append(_parse(kernel, text.strip(), position))
        except ValueError as error:
            where = file_and_line(position)
            raise InputError(f"{where}: in `ascendlint: {text}`: {error}") from None
    return found


def _parse(kernel: Kernel, text: str, position: Position) -> Contract:
    if match := _REDUCE.fullmatch(text):
        output, op, source, listed = match.groups()
        axes = [tuple(map(str.strip, axis.partition(":"))) for axis in listed.split(",")]
        if op not in _REDUCERS:
            raise ValueError(f"`{op}` is not one of {', '.join(_REDUCERS)}")
        if any(kind not in ("A", "R") for kind, _, _ in axes):
            raise ValueError("each axis must be `A:size` (kept) or `R:size` (reduced)")
        _check_names(kernel, output, source)
        sizes = tuple((kind, _size(kernel, size)) for kind, _, size in axes)
        return Reduction(position, output, op, source, sizes)
    if match := _MATMUL.fullmatch(text):
        output, a, a_axes, b, b_axes = match.groups()
        left, right = (["".join(x.split()) for x in axes.split(",")] for axes in (a_axes, b_axes))
        _check_names(kernel, output, a, b)
        for i, j in ((1, 0), (1, 1), (0, 0), (0, 1)) if len(left) == len(right) == 2 else ():
            if left[i] == right[j]:
                m, n, k = (_size(kernel, size) for size in (left[1 - i], right[1 - j], left[i]))
                return Matmul(position, output, (a, b), m, n, k, (i == 1, j == 1))
        raise ValueError("each operand needs two sizes, and the two must spell K alike")
    raise ValueError("expected `reduce y = sum x [A:rows, R:cols]` or `matmul c = a[M,K] * b[K,N]`")


def _check_names(kernel: Kernel, *names: str) -> None:
    known = {b.name for p in kernel.programs for b in p.buffers if b.memory == "GM"}
    for name in names:
        if name not in known:
            raise ValueError(f"`{name}` is not a pointer parameter of `{kernel.name}`")


def _size(kernel: Kernel, text: str) -> Term:
    def term(node: Any) -> Term:
        if isinstance(node, ast.Constant) and type(node.value) is int:
            return node.value
        if isinstance(node, ast.BinOp) and type(node.op) in _ARITHMETIC:
            return _ARITHMETIC[type(node.op)](term(node.left), term(node.right))
        if isinstance(node, (ast.Name, ast.Attribute, ast.Subscript)):
            return _named(kernel, ast.unparse(node))
        raise SyntaxError

    try:
        return term(ast.parse(text.replace("->", ".").replace("::", "."), mode="eval").body)
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError(f"`{text}` is not a size made of names, numbers and + - * / %") from None


def _named(kernel: Kernel, name: str) -> Term:
    inputs = {v.name: v for v in survey(kernel).variables if v.kind in LAUNCH_KINDS}
    constant = kernel.constant(name.replace(".", "::")) if kernel.constant else None
    if constant is not None and name not in inputs:
        return constant
    for field in (name, name.partition(".")[2]):
        if field in inputs:
            return inputs[field]
        if (indexed := re.fullmatch(r"(.*\[)(\d+)\]", field)) and indexed[1] + "]" in inputs:
            return terms.select(inputs[indexed[1] + "]"], int(indexed[2]))
        if field in kernel.stated and operator.eq(*kernel.stated[field]):
            return kernel.stated[field][0]
    raise ValueError(
        f"`{name}` is neither a global constant nor a tiling field that the kernel reads"
    )
