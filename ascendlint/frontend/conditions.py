"""The arithmetic of `#if`: 64-bit integers that are signed unless an operand is unsigned."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Final, NamedTuple

from ascendlint.frontend import dialect, limits, literals
from ascendlint.frontend.syntax import Integer
from ascendlint.messages import msg

_LEVELS: Final = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
_PRECEDENCE: Final = {
    sign: level for level, signs in enumerate(_LEVELS, 1) for sign in signs.split()
}
_COMPARISONS: Final = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}
_ARITHMETIC: Final = {
    "|": operator.or_,
    "^": operator.xor,
    "&": operator.and_,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
}


class BadCondition(Exception):
    pass


class _Value(NamedTuple):
    number: int
    unsigned: bool = False


def _wrap(number: int, unsigned: bool) -> _Value:
    offset = 0 if unsigned else 1 << 63
    return _Value((number + offset) % (1 << 64) - offset, unsigned)


class Condition:
    """Evaluates the tokens of a condition whose macros have been expanded."""

    def __init__(
        self,
        texts: list[str],
        is_defined: Callable[[str], bool],
        has_include: Callable[[str], bool],
    ) -> None:
        self.texts: list[str] = []
        for text in texts:
            if text == ">" and self.texts[-1:] == [">"]:
                self.texts[-1] = ">>"
            else:
                self.texts.append(dialect.ALTERNATIVES.get(text, text))
        self.texts.append("")
        self.is_defined = is_defined
        self.has_include = has_include
        self.undefined: list[str] = []  # Names whose value was taken to be 0.
        self.at = 0
        self.depth = 0

    def holds(self) -> bool:
        return self.value() != 0

    def value(self) -> int:
        value = self._choice(True)
        self._expect("")
        return value.number

    def _take(self) -> str:
        text = self.texts[self.at]
        self.at += text != ""
        return text

    def _expect(self, wanted: str) -> None:
        if (text := self._take()) != wanted:
            raise BadCondition(
                msg("`{0}` is unexpected", text) if text else msg("`{0}` is missing", wanted)
            )

    def _choice(self, live: bool) -> _Value:
        value = self._binary(1, live)
        if self.texts[self.at] != "?":
            return value
        self.at += 1
        self.depth += 1
        then = self._choice(live and value.number != 0)
        self._expect(":")
        otherwise = self._choice(live and value.number == 0)
        self.depth -= 1
        chosen = then if value.number else otherwise
        return _wrap(chosen.number, then.unsigned or otherwise.unsigned)

    def _binary(self, lowest: int, live: bool) -> _Value:
        left = self._unary(live)
        while (level := _PRECEDENCE.get(self.texts[self.at], 0)) >= lowest:
            sign = self._take()
            if sign in ("&&", "||"):
                settled = (left.number != 0) == (sign == "||")
                right = self._binary(level + 1, live and not settled)
                left = _Value(int((left if settled else right).number != 0))
            else:
                left = _apply(sign, left, self._binary(level + 1, live), live)
        return left

    def _unary(self, live: bool) -> _Value:
        self.depth += 1
        if self.depth > limits.NESTING:
            raise BadCondition(msg("it nests over {0} deep", limits.NESTING))
        value = self._operand(self._take(), live)
        self.depth -= 1
        return value

    def _operand(self, text: str, live: bool) -> _Value:
        if text in ("!", "~", "-", "+"):
            number, unsigned = self._unary(live)
            if text == "!":
                return _Value(int(number == 0))
            return _wrap({"~": ~number, "-": -number, "+": number}[text], unsigned)
        if text == "(":
            value = self._choice(live)
            self._expect(")")
            return value
        if text == "defined":
            name = self._group() if self.texts[self.at] == "(" else self._take()
            if not dialect.is_word(name):
                raise BadCondition("`defined` needs a name")
            return _Value(int(self.is_defined(name)))
        if text.startswith(("__has_", "__is_")) and self.texts[self.at] == "(":
            operand = self._group()
            return _Value(int(text.startswith("__has_include") and self.has_include(operand)))
        if dialect.is_word(text):
            if self.texts[self.at] == "(":
                if live:
                    raise BadCondition(msg("macro `{0}` is not defined", text))
                self._group()
            if live and text not in ("true", "false"):
                self.undefined.append(text)
            return _Value(int(text == "true"))
        literal = literals.character(text) if literals.is_character(text) else literals.number(text)
        if not isinstance(literal, Integer):
            raise BadCondition(
                msg("`{0}` is not an integer", text) if text else "an operand is missing"
            )
        return _Value(
            literal.value, "u" in text.lower() and text[-1] != "'" or literal.value >> 63 > 0
        )

    def _group(self) -> str:
        start, depth = self.at, 0
        while text := self._take():
            depth += (text == "(") - (text == ")")
            if depth == 0:
                return "".join(self.texts[start + 1 : self.at - 1])
        raise BadCondition("`)` is missing")


def _apply(sign: str, left: _Value, right: _Value, live: bool) -> _Value:
    if sign in ("<<", ">>"):
        count = min(abs(right.number), 64)
        leftwards = (sign == "<<") == (right.number >= 0)
        return _wrap(left.number << count if leftwards else left.number >> count, left.unsigned)
    unsigned = left.unsigned or right.unsigned
    a, b = _wrap(left.number, unsigned).number, _wrap(right.number, unsigned).number
    if sign in _COMPARISONS:
        return _Value(int(_COMPARISONS[sign](a, b)))
    if sign in _ARITHMETIC:
        return _wrap(_ARITHMETIC[sign](a, b), unsigned)
    if b == 0:
        if live:
            raise BadCondition("it divides by zero")
        return _Value(0, unsigned)
    quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    return _wrap(quotient if sign == "/" else a - quotient * b, unsigned)


def names_tested(texts: list[str]) -> dict[str, list[str]]:
    """The names in a condition, each with the numbers and names that it is compared with."""
    bare = [text for text in texts if text not in ("(", ")")]
    if "__has_include" in bare:
        bare = [b for a, b in zip(["", *bare], bare, strict=False) if a == "defined"]
    found: dict[str, list[str]] = {
        text: [] for text in bare if dialect.is_name(text) and text != "defined"
    }
    for left, sign, right in zip(bare, bare[1:], bare[2:], strict=False):
        if sign in _COMPARISONS:
            for name, other in ((left, right), (right, left)):
                if name in found and (other in found or literals.is_number(other)):
                    found[name].append(other)
    return found
