"""Terms as C++ text, in the user's own names."""

from __future__ import annotations

from collections.abc import Callable

from ascendlint.events import nodes as n
from ascendlint.events.nodes import Node, Term, Var

# Binding strength, as in C.
_CHOICE, _OR, _AND, _BITS, _COMPARE, _SHIFT, _SUM, _PRODUCT, _ATOM = range(9)
_INFIX = {
    n.DIV: ("/", _PRODUCT),
    n.MOD: ("%", _PRODUCT),
    n.BIT_AND: ("&", _BITS),
    n.BIT_OR: ("|", _BITS),
    n.BIT_XOR: ("^", _BITS),
    n.SHL: ("<<", _SHIFT),
    n.SHR: (">>", _SHIFT),
}
_REAL_INFIX = {"fadd": "+", "fsub": "-", "fmul": "*", "fdiv": "/"}
_REAL_INFIX |= {"flt": "<", "fle": "<=", "feq": "=="}


def spell(term: Term | float, name_of: Callable[[Var], str] | None = None, limit: int = 400) -> str:
    """The text of a term. Past `limit` nodes the rest is `...`."""
    return _Speller(name_of, limit).text(term, _CHOICE)


class _Speller:
    def __init__(self, name_of: Callable[[Var], str] | None, limit: int) -> None:
        self.name_of = name_of or (lambda variable: variable.name)
        self.left = limit

    def text(self, term: Term | float, context: int) -> str:
        if not isinstance(term, Node):
            return f"({term})" if term < 0 and context > _PRODUCT else str(term)
        self.left -= 1
        if self.left < 0:
            return "..."
        text, strength = self.node(term)
        return f"({text})" if strength < context else text

    def node(self, node: Node) -> tuple[str, int]:
        op, args = node.op, node.args
        if isinstance(node, Var):
            return self.name_of(node), _ATOM
        if op is n.SUM:
            parts = list(zip(args, node.data[1], strict=True))
            single = len(parts) == 1 and not node.data[0] and parts[0][1] > 0
            return self.sum(node.data[0], parts), _PRODUCT if single else _SUM
        if op is n.MUL:
            return " * ".join(self.text(x, _ATOM) for x in args), _PRODUCT
        if op in _INFIX:
            symbol, strength = _INFIX[op]
            left = self.text(args[0], _PRODUCT)
            return f"{left} {symbol} {self.text(args[1], _ATOM)}", strength
        if op is n.ITE or (op is n.FUNC and node.data == "fite"):
            condition, a, b = (self.text(x, _OR) for x in args)
            return f"{condition} ? {a} : {b}", _CHOICE
        if op is n.LE or op is n.EQ:
            return self.comparison(args[0], "<=" if op is n.LE else "=="), _COMPARE
        if op is n.NOT:
            if args[0].op is n.EQ:
                return self.comparison(args[0].args[0], "!="), _COMPARE
            return "!" + self.text(args[0], _ATOM), _ATOM
        if op is n.AND:
            return " && ".join(self.text(x, _COMPARE) for x in args), _AND
        if op is n.OR:
            return " || ".join(self.text(x, _COMPARE) for x in args), _OR
        inner = [self.text(x, _CHOICE) for x in args]
        if op is n.SELECT:
            return self.name_of(node.data).replace("[]", f"[{inner[0]}]", 1), _ATOM
        if op is n.WRAP:
            return f"{'' if node.data[1] else 'u'}int{node.data[0]}_t({inner[0]})", _ATOM
        if op is n.FUNC and node.data in _REAL_INFIX:
            return f"({inner[0]} {_REAL_INFIX[node.data]} {inner[1]})", _ATOM
        return f"{node.data if op is n.FUNC else op}({', '.join(inner)})", _ATOM

    def sum(self, constant: int, parts: list[tuple[Node, int]]) -> str:
        pieces = []
        for node, coefficient in sorted(parts, key=lambda part: part[1] < 0):
            size = abs(coefficient)
            context = _PRODUCT if size == 1 or node.op is n.MUL else _ATOM
            text = self.text(node, context) + (f" * {size}" if size != 1 else "")
            pieces.append((coefficient < 0, text))
        if constant or not pieces:
            leads = constant > 0 and all(negative for negative, _ in pieces)
            pieces.insert(0 if leads else len(pieces), (constant < 0, str(abs(constant))))
        first = ("-" if pieces[0][0] else "") + pieces[0][1]
        return first + "".join(f" {'-' if minus else '+'} {text}" for minus, text in pieces[1:])

    def comparison(self, term: Node, symbol: str) -> str:
        constant: int = term.data[0] if term.op is n.SUM else 0
        parts = list(zip(term.args, term.data[1], strict=True)) if term.op is n.SUM else [(term, 1)]
        left = [(node, c) for node, c in parts if c > 0]
        right = [(node, -c) for node, c in parts if c < 0]
        if not left:
            return f"{self.sum(0, right)} {'>=' if symbol == '<=' else symbol} {constant}"
        if symbol == "<=" and right and constant == 1:
            symbol, constant = "<", 0
        if right and constant > 0:
            return f"{self.sum(constant, left)} {symbol} {self.sum(0, right)}"
        return f"{self.sum(0, left)} {symbol} {self.sum(-constant, right)}"
