"""Terms as SMT-LIB text over the integers.

Floating point and irregular bit operations become unknown values within their range. That keeps
every proof sound, and is why a model has to be confirmed by evaluation.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final

from ascendlint.events import nodes as n
from ascendlint.events import terms
from ascendlint.events.nodes import Node, Term, Var
from ascendlint.solver.lemmas import is_nonlinear

_LARGEST: Final = 1 << 64
_WIDEST_MASK: Final = 12  # Runs of bits in a constant mask that are worth spelling out.


def _number(value: int) -> str:
    return str(value) if value >= 0 else f"(- {-value})"


class Encoding:
    """One question. Names follow the order of use, so equal questions have equal text."""

    def __init__(self, conditions: Iterable[Term], is_linear: bool) -> None:
        self.is_linear = is_linear  # Products and quotients of variables are unknowns too.
        self._declarations: list[str] = []
        self._bindings: list[str] = []  # Z3 reads a `let` much faster than a `define-fun`.
        self._assertions: list[str] = []
        self.names: dict[Node, str] = {}
        self.tables: dict[Var, str] = {}
        self.unknowns: list[Node] = []  # Variables and table look-ups, whose values make a model.
        for condition in conditions:
            self._assertions.append(self.truth(condition))

    @property
    def size(self) -> int:
        return len(self.names) + len(self.tables) + len(self._assertions)

    @property
    def asked(self) -> list[str]:
        """The name of each unknown, and after a look-up's its index's."""
        ends = {n.VAR: [""], n.SELECT: ["", "i"]}
        return [self.names[node] + end for node in self.unknowns for end in ends[node.op]]

    def text(self) -> str:
        declared, bound = "".join(self._declarations), "".join(self._bindings)
        asserted = " ".join(self._assertions)
        return f"{declared}(assert {bound}(and true {asserted}){')' * len(self._bindings)})"

    def truth(self, term: Term) -> str:
        if not isinstance(term, Node):
            return "true" if term else "false"
        if term.op in terms.CONDITIONS:
            return self._name(term)
        return f"(not (= {self._name(term)} 0))"

    def integer(self, term: Term) -> str:
        if not isinstance(term, Node):
            return _number(term)
        name = self._name(term)
        return f"(ite {name} 1 0)" if term.op in terms.CONDITIONS else name

    def _name(self, node: Node) -> str:
        name = self.names.get(node)
        if name is not None:
            return name
        is_condition = node.op in terms.CONDITIONS
        text = self._condition(node) if is_condition else self._value(node)
        name = self.names[node] = f"t{len(self.names)}"
        is_unknown = node.op is n.VAR or node.op is n.SELECT
        if is_unknown or not text:
            self._declare(name, text)
            self._bound(name, node, is_unknown)
            if node.modulus > 1:
                self._assertions.append(f"(= (mod {name} {node.modulus}) {node.remainder})")
        else:
            self._bindings.append(f"(let (({name} {text}))")
            if node.lo >= 0 and node.op in (n.MUL, n.DIV, n.MOD):
                self._assertions.append(f"(<= {node.lo} {name})")
        if is_unknown:
            self.unknowns.append(node)
        if node.op is n.SELECT:
            self._declare(f"{name}i", self.integer(node.args[0]))
        return name

    def _bound(self, name: str, node: Node, is_unknown: bool) -> None:
        """The astronomic ends of a product's range prove nothing, and slow Z3's arithmetic."""
        lo = _number(node.lo) if is_unknown or node.lo >= -_LARGEST else ""
        hi = _number(node.hi) if is_unknown or node.hi <= _LARGEST else ""
        if lo or hi:
            self._assertions.append(f"(<= {lo} {name} {hi})")

    def _declare(self, name: str, value: str) -> None:
        self._declarations.append(f"(declare-const {name} Int)")
        if value:
            self._assertions.append(f"(= {name} {value})")

    def _condition(self, node: Node) -> str:
        if node.op is n.LE or node.op is n.EQ:
            return f"({'<=' if node.op is n.LE else '='} {self.integer(node.args[0])} 0)"
        return f"({node.op} {' '.join(map(self.truth, node.args))})"

    def _table(self, table: Var) -> str:
        if table not in self.tables:
            self.tables[table] = f"f{len(self.tables)}"
            self._declarations.append(f"(declare-fun {self.tables[table]} (Int) Int)")
        return self.tables[table]

    def _value(self, node: Node) -> str:
        """Its definition, or "" if it is to be an unknown."""
        op, args = node.op, node.args
        if isinstance(node, Var):
            element = node.element
            return f"({self._table(element[0])} {_number(element[1])})" if element else ""
        if op is n.FUNC:
            return ""
        if op is n.ITE:
            return f"(ite {self.truth(args[0])} {self.integer(args[1])} {self.integer(args[2])})"
        parts = [self.integer(argument) for argument in args]
        if self.is_linear and is_nonlinear(node):
            return ""
        if op is n.SUM:
            scaled = (
                part if c == 1 else f"(* {_number(c)} {part})"
                for part, c in zip(parts, node.data[1], strict=True)
            )
            return f"(+ {_number(node.data[0])} {' '.join(scaled)})"
        if op is n.MUL:
            return f"(* {' '.join(parts)})"
        if op is n.SELECT:
            return f"({self._table(node.data)} {parts[0]})"
        if op is n.WRAP:
            return _wrapped(node, parts[0])
        a, b = parts
        if op is n.MIN or op is n.MAX:
            return f"(ite ({'<=' if op is n.MIN else '>='} {a} {b}) {a} {b})"
        if op is n.DIV or op is n.MOD:
            return _divided(node, a, b)
        return self._bits(node, a, b)

    def _bits(self, node: Node, a: str, b: str) -> str:
        op, (_, second) = node.op, node.args
        if op is n.SHL or op is n.SHR:
            lo, hi = (min(max(end, 0), 64) for end in n.bounds(second))
            symbol = "*" if op is n.SHL else "div"
            text = f"({symbol} {a} {1 << hi})"
            for count in range(hi - 1, lo - 1, -1):
                text = f"(ite (<= {b} {count}) ({symbol} {a} {1 << count}) {text})"
            return text
        if not isinstance(second, int) or not (common := _masked(a, second)):
            return ""
        if op is n.BIT_AND:
            return common
        return f"(- (+ {a} {b}) (* {1 if op is n.BIT_OR else 2} {common}))"


def _masked(a: str, mask: int) -> str:
    """`a & mask`, as a sum over the places where the mask's bits change."""
    edges = [i for i in range(1, mask.bit_length() + 1) if (mask >> i ^ mask >> i - 1) & 1]
    if len(edges) > 2 * _WIDEST_MASK:
        return ""
    parts = [a if mask < 0 else "0"]
    parts += [f"(* {_number(-1 if mask >> i & 1 else 1)} (mod {a} {1 << i}))" for i in edges]
    return f"(+ 0 {' '.join(parts)})"


def _wrapped(node: Node, a: str) -> str:
    size = 1 << node.data[0]
    lo, hi = _number(node.lo), _number(node.hi)
    inner = node.args[0]
    if node.data[0] >= 64 or (inner.lo >= node.lo - size and inner.hi <= node.hi + size):
        return f"(ite (< {a} {lo}) (+ {a} {size}) (ite (> {a} {hi}) (- {a} {size}) {a}))"
    return f"(ite (<= {lo} {a} {hi}) {a} (+ (mod (- {a} {lo}) {size}) {lo}))"


def _divided(node: Node, a: str, b: str) -> str:
    symbol = "div" if node.op is n.DIV else "mod"
    text = f"({symbol} {a} {b})"
    if n.bounds(node.args[0])[0] < 0:
        text = f"(ite (>= {a} 0) {text} (- ({symbol} (- {a}) {b})))"
    lo, hi = n.bounds(node.args[1])
    if lo <= 0 <= hi:
        text = f"(ite (= {b} 0) {'0' if node.op is n.DIV else a} {text})"
    return text
