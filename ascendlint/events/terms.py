"""Constructors for terms. Each folds constants and keeps polynomials in one normal form."""

from __future__ import annotations

from collections.abc import Iterable
from math import gcd
from operator import attrgetter
from typing import Any, Final

from ascendlint.events.memo import memoised
from ascendlint.events.nodes import (
    AND,
    BIT_AND,
    BIT_OR,
    BIT_XOR,
    BUILT,
    DIV,
    EQ,
    ITE,
    LE,
    MAX,
    MIN,
    MOD,
    MUL,
    NOT,
    OR,
    SELECT,
    SHL,
    SHR,
    SUM,
    TABLE,
    WRAP,
    Node,
    Term,
    Var,
    bounds,
    congruence,
    integer_range,
    variable,
)
from ascendlint.events.nodes import reset as reset

LARGEST_EXPANSION: Final = 24  # A product of sums is multiplied out up to this many terms.
FAR: Final = 1 << 256  # Ranges stop here, so that repeated squaring cannot exhaust memory.
_NEAR: Final = -FAR
_uid = attrgetter("uid")


def intern(
    op: str, args: tuple[Any, ...], data: Any, lo: int, hi: int, modulus: int = 1, rest: int = 0
) -> Term:
    key: tuple[Any, ...] = (op, args, data)
    found = TABLE.get(key)
    return _enter(key, lo, hi, modulus, rest) if found is None else found


def _enter(key: tuple[Any, ...], lo: int, hi: int, modulus: int, rest: int) -> Term:
    if lo == hi:
        return lo
    if modulus == 0:
        return rest
    if modulus > FAR:
        modulus = gcd(modulus, FAR)
    if lo < _NEAR or hi > FAR:
        lo, hi = max(min(lo, FAR - 1), _NEAR), min(max(hi, 1 - FAR), FAR)
    made = TABLE[key] = Node(key[0], key[1], key[2], lo, hi, modulus, rest % modulus)
    return made


# Polynomials


def linear(term: Term) -> tuple[int, dict[Node, int]]:
    """The constant, and the coefficient of each other part."""
    if isinstance(term, int):
        return term, {}
    if term.op is SUM:
        return term.data[0], dict(zip(term.args, term.data[1], strict=True))
    return 0, {term: 1}


def from_linear(constant: int, parts: dict[Node, int]) -> Term:
    if 0 in parts.values():
        parts = {node: coefficient for node, coefficient in parts.items() if coefficient}
    if not parts:
        return constant
    args = tuple(sorted(parts, key=_uid))
    return _sum(constant, args, tuple(map(parts.__getitem__, args)))


def _sum(constant: int, args: tuple[Node, ...], coefficients: tuple[int, ...]) -> Term:
    """The parts are in order, and no coefficient is zero."""
    if constant == 0 and len(args) == 1 and coefficients[0] == 1:
        return args[0]
    key: tuple[Any, ...] = (SUM, args, (constant, coefficients))
    found = TABLE.get(key)
    if found is not None:
        return found
    lo = hi = rest = constant
    modulus = 0
    for at, node in enumerate(args):
        coefficient = coefficients[at]
        if coefficient > 0:
            lo += coefficient * node.lo
            hi += coefficient * node.hi
        else:
            lo += coefficient * node.hi
            hi += coefficient * node.lo
        if modulus != 1:
            modulus = gcd(modulus, coefficient * node.modulus)
        rest += coefficient * node.remainder
    return _enter(key, lo, hi, modulus, rest)


def _accumulate(parts: dict[Node, int], term: Term, factor: int) -> int:
    """Add `factor * term` to `parts`, and return its constant."""
    if isinstance(term, int):
        return factor * term
    if term.op is SUM:
        constant: int = term.data[0]
        coefficients = term.data[1]
        for at, node in enumerate(term.args):
            parts[node] = parts.get(node, 0) + factor * coefficients[at]
        return factor * constant
    parts[term] = parts.get(term, 0) + factor
    return 0


def combine(constant: int, scaled: Iterable[tuple[Term, int]]) -> Term:
    """`constant + sum(term * factor)`."""
    parts: dict[Node, int] = {}
    for term, factor in scaled:
        constant += _accumulate(parts, term, factor)
    return from_linear(constant, parts)


def add(a: Term, b: Term) -> Term:
    if isinstance(a, int):
        a, b = b, a
    if isinstance(b, int):
        if isinstance(a, int):
            return a + b
        if b == 0:
            return a
        return _sum(a.data[0] + b, a.args, a.data[1]) if a.op is SUM else _sum(b, (a,), (1,))
    return _added(a, b, 1)


def sub(a: Term, b: Term) -> Term:
    return add(a, -b) if isinstance(b, int) else _added(a, b, -1)


def _added(a: Term, b: Node, sign: int) -> Term:
    if isinstance(a, int):
        if b.op is SUM:
            return _sum(a + sign * b.data[0], b.args, tuple([sign * c for c in b.data[1]]))
        return _sum(a, (b,), (sign,))
    if a is not b and a.op is not SUM and b.op is not SUM:
        return _sum(0, (a, b), (1, sign)) if a.uid < b.uid else _sum(0, (b, a), (sign, 1))
    parts: dict[Node, int] = {}
    return from_linear(_accumulate(parts, a, 1) + _accumulate(parts, b, sign), parts)


def _constant_sum(a: Term, b: Term, c: Term) -> int | None:
    """`a + b - c` if that is a constant. No term is made for it."""
    parts: dict[Node, int] = {}
    constant = _accumulate(parts, a, 1) + _accumulate(parts, b, 1) + _accumulate(parts, c, -1)
    return None if any(parts.values()) else constant


def neg(a: Term) -> Term:
    return mul(a, -1)


def total(terms: Iterable[Term]) -> Term:
    return combine(0, ((term, 1) for term in terms))


def factors(node: Node) -> tuple[Node, ...]:
    return node.args if node.op is MUL else (node,)


def _monomial(a: Node, b: Node) -> Term:
    args = tuple(sorted(factors(a) + factors(b), key=_uid))
    corners = (a.lo * b.lo, a.lo * b.hi, a.hi * b.lo, a.hi * b.hi)
    modulus = gcd(a.modulus * b.modulus, a.modulus * b.remainder, b.modulus * a.remainder)
    return intern(MUL, args, None, min(corners), max(corners), modulus, a.remainder * b.remainder)


def mul(a: Term, b: Term) -> Term:
    if isinstance(a, int):
        return a * b if isinstance(b, int) else mul(b, a)
    if isinstance(b, int):
        if b == 0 or b == 1:
            return a if b else 0
        if a.op is not SUM:
            return _sum(0, (a,), (b,))
        return _sum(a.data[0] * b, a.args, tuple([c * b for c in a.data[1]]))
    if a.op is not SUM and b.op is not SUM:
        return _monomial(a, b)
    return _multiplied_out(a, b)


@memoised
def _multiplied_out(a: Node, b: Node) -> Term:
    (left_constant, left), (right_constant, right) = linear(a), linear(b)
    if (len(left) + 1) * (len(right) + 1) > LARGEST_EXPANSION:
        return _monomial(a, b)
    parts: dict[Node, int] = {}
    constant = _accumulate(parts, a, right_constant)
    for y, q in right.items():
        constant += _accumulate(parts, y, q * left_constant)
        for x, p in left.items():
            constant += _accumulate(parts, _monomial(x, y), p * q)
    return from_linear(constant, parts)


# Division


def divide(a: int, b: int) -> int:
    """C's quotient, and 0 for a divisor of 0."""
    if b == 0:
        return 0
    return a // b if (a < 0) == (b < 0) else -(-a // b)


def remainder(a: int, b: int) -> int:
    """C's remainder, and `a` for a divisor of 0."""
    return a % b if a >= 0 and b > 0 else a - b * divide(a, b)


def _split(a: Node, b: int) -> tuple[Term, Term]:
    """(q, r) with a = q * b + r, where q takes the parts whose coefficient b divides."""
    constant, parts = linear(a)
    whole = {node: c // b for node, c in parts.items() if c % b == 0}
    rest = {node: c for node, c in parts.items() if c % b}
    return from_linear(constant // b, whole), from_linear(constant % b, rest)


def _div_by_constant(a: Node, b: int) -> Term:
    whole, rest = _split(a, b)
    if rest == 0 or (a.lo >= 0 and whole != 0 and bounds(rest)[0] >= 0):
        return add(whole, div(rest, b))
    if a.op is DIV and isinstance(a.args[1], int):
        return div(a.args[0], a.args[1] * b)
    if a.op is SUM and (common := gcd(b, a.data[0], *a.data[1])) > 1:
        return div(_split(a, common)[0], b // common)
    if a.op is ITE and isinstance(a.args[1], int) and isinstance(a.args[2], int):
        return ite(a.args[0], divide(a.args[1], b), divide(a.args[2], b))
    modulus = a.modulus // b if a.modulus % b == 0 and a.remainder == 0 else 1
    return intern(DIV, (a, b), None, divide(a.lo, b), divide(a.hi, b), modulus)


def div(a: Term, b: Term) -> Term:
    if isinstance(b, int):
        if isinstance(a, int) or b == 0:
            return divide(a, b) if isinstance(a, int) else 0
        if b < 0:
            return neg(div(a, -b))
        if b == 1:
            return a
        found = BUILT.get((DIV, a, b))
        if found is None:
            found = BUILT[DIV, a, b] = _div_by_constant(a, b)
        return found
    if a == 0:
        return 0
    lo, hi = bounds(a)
    if lo >= 0 and b.lo >= 0:
        return intern(DIV, (a, b), None, lo // b.hi if b.lo else 0, hi // max(b.lo, 1))
    largest = max(-lo, hi)
    return intern(DIV, (a, b), None, -largest, largest)


def mod(a: Term, b: Term) -> Term:
    lo, hi = bounds(a)
    if isinstance(b, int):
        if isinstance(a, int):
            return remainder(a, b)
        b = abs(b)
        if b == 0 or (-b < lo and hi < b):
            return a
        if a.modulus % b == 0 and (lo >= 0 or a.remainder % b == 0):
            return a.remainder % b
        if lo >= 0:
            if a.op is WRAP and (1 << a.data[0]) % b == 0 and a.args[0].lo >= 0:
                return mod(a.args[0], b)
            if a.op is MOD and isinstance(a.args[1], int) and a.args[1] % b == 0:
                return mod(a.args[0], b)
            rest = _split(a, b)[1]
            if rest is not a and bounds(rest)[0] >= 0:
                return mod(rest, b)
        low, high = max(1 - b, min(lo, 0)), min(b - 1, max(hi, 0))
        return intern(MOD, (a, b), None, low, high, gcd(a.modulus, b), a.remainder)
    if a == 0:
        return 0
    high = max(hi, 0) if b.lo <= 0 else min(max(hi, 0), b.hi - 1)
    return intern(MOD, (a, b), None, min(lo, 0), high)


def ceil_div(a: Term, b: Term) -> Term:
    return div(add(a, sub(b, 1)), b)


def align_up(a: Term, b: Term) -> Term:
    return mul(ceil_div(a, b), b)


def _ordered(a: Term, b: Term) -> tuple[Term, Term]:
    """Two operands of a symmetric operator: a constant goes last."""
    if isinstance(a, int) or (isinstance(b, Node) and b.uid < a.uid):
        return b, a
    return a, b


def _either(a: Term, b: Term) -> tuple[int, int]:
    """The congruence of a value that is one of the two."""
    (m, r), (n, s) = congruence(a), congruence(b)
    return gcd(m, n, r - s), r


def minimum(a: Term, b: Term) -> Term:
    lo, hi = bounds(sub(a, b))
    if hi <= 0 or lo >= 0:
        return a if hi <= 0 else b
    (p, q), (r, s) = bounds(a), bounds(b)
    return intern(MIN, _ordered(a, b), None, min(p, r), min(q, s), *_either(a, b))


def maximum(a: Term, b: Term) -> Term:
    lo, hi = bounds(sub(a, b))
    if hi <= 0 or lo >= 0:
        return b if hi <= 0 else a
    (p, q), (r, s) = bounds(a), bounds(b)
    return intern(MAX, _ordered(a, b), None, max(p, r), max(q, s), *_either(a, b))


# Bits


def _bit_range(a: Term, b: Term) -> tuple[int, int]:
    ends = (*bounds(a), *bounds(b))
    top = 1 << max(end.bit_length() for end in ends)
    return (0 if min(ends) >= 0 else -top), top - 1


def _is_condition(term: Term) -> bool:
    lo, hi = bounds(term)
    return lo >= 0 and hi <= 1


def bit_and(a: Term, b: Term) -> Term:
    a, b = _ordered(a, b)
    if isinstance(a, int):
        assert isinstance(b, int)
        return a & b
    if a is b or b == -1:
        return a
    if isinstance(b, int):
        if b == 0:
            return 0
        step = b & -b
        top = b + step
        if top & top - 1 == 0 and a.lo >= 0:  # One run of bits.
            kept = mod(a, top) if top else a
            return mul(div(kept, step), step)
        if a.op is ITE and isinstance(a.args[1], int) and isinstance(a.args[2], int):
            return ite(a.args[0], a.args[1] & b, a.args[2] & b)
        lo, hi = (0, b) if b > 0 else _bit_range(a, b)
        return intern(BIT_AND, (a, b), None, lo, hi, step)
    if _is_condition(a) and _is_condition(b):
        return both(truth(a), truth(b))
    tops = [side.hi for side in (a, b) if side.lo >= 0]
    lo, hi = (0, min(tops)) if tops else _bit_range(a, b)
    return intern(BIT_AND, (a, b), None, lo, hi)


def _disjoint(a: Term, b: Term) -> bool:
    """Whether every bit of `a` lies below every bit of `b`."""
    lo, hi = bounds(a)
    top = 1 << hi.bit_length()
    modulus, rest = congruence(b)
    return lo >= 0 and modulus % top == 0 and rest % top == 0


def bit_or(a: Term, b: Term) -> Term:
    a, b = _ordered(a, b)
    if isinstance(a, int):
        assert isinstance(b, int)
        return a | b
    if a is b or b == 0:
        return a
    if _disjoint(a, b) or _disjoint(b, a):
        return add(a, b)
    if _is_condition(a) and _is_condition(b):
        return either(truth(a), truth(b))
    return intern(BIT_OR, (a, b), None, *_bit_range(a, b))


def bit_xor(a: Term, b: Term) -> Term:
    a, b = _ordered(a, b)
    if isinstance(a, int):
        assert isinstance(b, int)
        return a ^ b
    if a is b or b == 0:
        return 0 if a is b else a
    if b == -1 or (b == 1 and _is_condition(a)):
        return sub(b, a)
    return intern(BIT_XOR, (a, b), None, *_bit_range(a, b))


def shl(a: Term, b: Term) -> Term:
    """Shift counts are clamped to 0..64."""
    if isinstance(b, int):
        return mul(a, 1 << min(max(b, 0), 64))
    lo, hi = bounds(a)
    most = min(max(b.hi, 0), 64)
    return intern(SHL, (a, b), None, lo if lo >= 0 else lo << most, max(hi << most, hi))


def shr(a: Term, b: Term) -> Term:
    lo, hi = bounds(a)
    if isinstance(b, int):
        b = min(max(b, 0), 64)
        if isinstance(a, int):
            return a >> b
        if lo >= 0 or b == 0 or _split(a, 1 << b)[1] == 0:
            return div(a, 1 << b)
        return intern(SHR, (a, b), None, lo >> b, hi >> b)
    return intern(SHR, (a, b), None, min(lo, 0), max(hi, -1))


def wrapped(value: int, bits: int, signed: bool) -> int:
    value &= (1 << bits) - 1
    return value - (1 << bits) if signed and value >> bits - 1 else value


def wrap(a: Term, bits: int, signed: bool, is_conversion: bool = False) -> Term:
    """The value as an integer of that type holds it.

    Values are taken never to pass 63 bits, so at 64 bits only a negative one can wrap.
    """
    if isinstance(a, int):
        return wrapped(a, bits, signed)
    lo, hi = integer_range(bits, signed)
    if (lo <= a.lo and a.hi <= hi) or (bits >= 64 and a.lo >= 0 and a.op is not WRAP):
        return a
    if a.op is WRAP and a.data[0] >= bits:
        return wrap(a.args[0], bits, signed, is_conversion)
    if bits >= 64 and signed:
        return a
    if a.op is ITE and isinstance(a.args[1], int) and isinstance(a.args[2], int):
        return ite(a.args[0], wrapped(a.args[1], bits, signed), wrapped(a.args[2], bits, signed))
    data = (bits, signed, is_conversion)
    return intern(WRAP, (a,), data, lo, hi, gcd(a.modulus, 1 << bits), a.remainder)


# Conditions


def _on_choice(a: Node, compare: Any) -> Term | None:
    """Decide a comparison arm by arm, if it is about one choice between constants."""
    node, constant, coefficient = a, 0, 1
    if a.op is SUM:
        if len(a.args) > 1:
            return None
        (node,), (constant, (coefficient,)) = a.args, a.data
    if node.op is ITE and (isinstance(node.args[1], int) or isinstance(node.args[2], int)):
        arms = [arm for arm in node.args[1:] if isinstance(arm, Node)]
        if not arms or (arms[0].op is ITE and arms[0].hi - arms[0].lo < 64):
            then, otherwise = (compare(add(mul(x, coefficient), constant)) for x in node.args[1:])
            return ite(node.args[0], then, otherwise)
    if node.op in CONDITIONS:
        return ite(node, compare(constant + coefficient), compare(constant))
    return None


CONDITIONS: Final = frozenset((LE, EQ, NOT, AND, OR))


def _not_positive(a: Term) -> Term:
    if isinstance(a, int):
        return int(a <= 0)
    if a.hi <= 0 or a.lo > 0:
        return int(a.hi <= 0)
    if (decided := _on_choice(a, _not_positive)) is not None:
        return decided
    if a.op is SUM and (common := gcd(*a.data[1])) > 1:
        scaled = tuple([c // common for c in a.data[1]])
        return _not_positive(_sum(-(-a.data[0] // common), a.args, scaled))
    if a.lo == 0:
        return _is_zero(a)
    if a.hi == 1:
        return negate(_is_zero(sub(a, 1)))
    return intern(LE, (a,), None, 0, 1)


def _is_zero(a: Term) -> Term:
    if isinstance(a, int):
        return int(a == 0)
    if a.lo > 0 or a.hi < 0 or a.remainder:
        return 0
    if (decided := _on_choice(a, _is_zero)) is not None:
        return decided
    if a.op is SUM:
        constant, parts = a.data
        common = gcd(*parts) * (1 if parts[0] > 0 else -1)
        if constant % common:
            return 0
        if common != 1:
            return _is_zero(_sum(constant // common, a.args, tuple([c // common for c in parts])))
        if constant == -1 and len(parts) == 1 and _is_condition(a.args[0]):
            return truth(a.args[0])
    return intern(EQ, (a,), None, 0, 1)


def le(a: Term, b: Term) -> Term:
    if isinstance(a, int) and isinstance(b, int):
        return 1 if a <= b else 0
    found = BUILT.get((LE, a, b))
    if found is None:
        found = BUILT[LE, a, b] = _not_positive(sub(a, b))
    return found


def lt(a: Term, b: Term) -> Term:
    return le(a, b - 1) if isinstance(b, int) else le(add(a, 1), b)


def ge(a: Term, b: Term) -> Term:
    return le(b, a)


def gt(a: Term, b: Term) -> Term:
    return lt(b, a)


def eq(a: Term, b: Term) -> Term:
    if isinstance(a, int) and isinstance(b, int):
        return 1 if a == b else 0
    found = BUILT.get((EQ, a, b))
    if found is None:
        found = BUILT[EQ, a, b] = _is_zero(sub(a, b))
    return found


def ne(a: Term, b: Term) -> Term:
    return negate(eq(a, b))


def truth(a: Term) -> Term:
    """`a != 0`. Every constructor below expects its conditions in this form."""
    if isinstance(a, int):
        return int(a != 0)
    return a if a.op in CONDITIONS else negate(_is_zero(a))


@memoised
def _is_positive(a: Node) -> Term:
    return intern(LE, (sub(1, a),), None, 0, 1)


def negate(a: Term) -> Term:
    if isinstance(a, int):
        return int(a == 0)
    if a.negation is None:
        a.negation = _negated(a)
    return a.negation


def _negated(a: Node) -> Term:
    if a.op is NOT:
        inner: Term = a.args[0]
        return inner
    if a.op is LE:
        return _is_positive(a.args[0])
    return intern(NOT, (a,), None, 0, 1) if a.op in CONDITIONS else _is_zero(a)


def _connect(op: str, conditions: Iterable[Term]) -> Term:
    decisive = int(op is OR)
    found: dict[Node, None] = {}
    for condition in conditions:
        if isinstance(condition, int) or condition.op not in CONDITIONS:
            condition = truth(condition)
        if isinstance(condition, int):
            if condition == decisive:
                return decisive
        elif condition.op is op:
            found.update(dict.fromkeys(condition.args))
        else:
            found[condition] = None
    if len(found) < 2:
        return next(iter(found), 1 - decisive)
    if any(map(found.__contains__, map(negate, found))):
        return decisive
    return intern(op, tuple(sorted(found, key=_uid)), None, 0, 1)


def all_of(conditions: Iterable[Term]) -> Term:
    return _connect(AND, conditions)


def any_of(conditions: Iterable[Term]) -> Term:
    return _connect(OR, conditions)


def _connect_pair(op: str, a: Term, b: Term) -> Term:
    if isinstance(a, int) or isinstance(b, int):
        return _connect(op, (a, b))
    found = BUILT.get((op, a, b))
    if found is None:
        found = BUILT[op, a, b] = _connect(op, (a, b))
    return found


def both(a: Term, b: Term) -> Term:
    return _connect_pair(AND, a, b)


def either(a: Term, b: Term) -> Term:
    return _connect_pair(OR, a, b)


def implies(a: Term, b: Term) -> Term:
    return either(negate(a), b)


def _is_truth(a: Term) -> bool:
    return 0 <= a <= 1 if isinstance(a, int) else a.op in CONDITIONS


def ite(condition: Term, a: Term, b: Term) -> Term:
    if isinstance(condition, int):
        return a if condition else b
    if a == b:
        return a
    if condition.op not in CONDITIONS:
        return ite(truth(condition), a, b)
    if condition.op is NOT:
        return ite(condition.args[0], b, a)
    if isinstance(a, Node) and a.op is ITE and a.args[0] is condition:
        return ite(condition, a.args[1], b)
    if isinstance(b, Node) and b.op is ITE and b.args[0] is condition:
        return ite(condition, a, b.args[2])
    if _is_truth(a) and _is_truth(b):
        if isinstance(a, int):
            return either(condition, b) if a else both(negate(condition), b)
        if isinstance(b, int):
            return either(negate(condition), a) if b else both(condition, a)
    if condition.op is LE:
        if _constant_sum(condition.args[0], b, a) in (0, 1):
            return minimum(a, b)
        if _constant_sum(condition.args[0], a, b) in (0, 1):
            return maximum(a, b)
    if isinstance(a, Node) and isinstance(b, Node) and (a.op is SUM or b.op is SUM):
        difference = _constant_sum(a, 0, b)
        if difference is not None:  # `if (c) n += k` keeps `n` in sight.
            lower = b if difference > 0 else a
            return add(lower, ite(condition, max(difference, 0), max(-difference, 0)))
    (p, q), (r, s) = bounds(a), bounds(b)
    return intern(ITE, (condition, a, b), None, min(p, r), max(q, s), *_either(a, b))


# Tables


def select(table: Var, index: Term) -> Term:
    """An element of an input array. The table's name has `[]` where the index goes.

    With a constant index it is an ordinary variable, whose `element` ties it to the table.
    """
    if isinstance(index, int):
        return variable(
            table.name.replace("[]", f"[{index}]", 1),
            table.kind,
            table.lo,
            table.hi,
            is_real=table.is_real,
            element=(table, index),
        )
    return intern(SELECT, (index,), table, table.lo, table.hi)
