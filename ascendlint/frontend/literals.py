"""The values and types of literal tokens."""

from __future__ import annotations

import re
from typing import Final

from ascendlint.frontend.syntax import Integer, Real

_INTEGER: Final = re.compile(
    r"(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9][0-9]{0,30})(u?(?:ll?|z)?|(?:ll?|z)u)"
)
_REAL: Final = re.compile(
    r"((?:[0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=e))(?:e[+-]?[0-9]+)?|0x[0-9a-f.]+p[+-]?[0-9]+)"
    r"(f|l|h|f16|f32|bf16|)"
)
_ESCAPE: Final = re.compile(r"\\(x[0-9a-fA-F]{1,8}|[0-7]{1,3}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)")
_LETTERS: Final = {"n": "\n", "t": "\t", "r": "\r", "a": "\a", "b": "\b", "f": "\f", "v": "\v"}
_LIMITS: Final = (("int", 31), ("unsigned int", 32), ("long", 63), ("unsigned long", 64))


def is_number(text: str) -> bool:
    return text[:1].isdigit() or (text[:1] == "." and text[1:2].isdigit())


def is_string(text: str) -> bool:
    return len(text) > 1 and text[-1] == '"'


def is_character(text: str) -> bool:
    return len(text) > 2 and text[-1] == "'"


def number(text: str) -> Integer | Real | None:
    """A numeric literal with its C++ type, or None if it is malformed."""
    text = text.lower().replace("'", "")
    if match := _INTEGER.fullmatch(text):
        digits, suffix = match.groups()
        octal = digits[0] == "0" and digits[1:2].isdigit()
        value = int(digits, 8 if octal else 0)
        for name, bits in _LIMITS:
            unsigned = name[0] == "u"
            if value >> bits or (bits < 63 and suffix.strip("u")):
                continue
            if unsigned == ("u" in suffix) or (unsigned and (digits[0] == "0" or bits == 64)):
                return Integer(value, name)
        return None
    if match := _REAL.fullmatch(text):
        try:
            real = float.fromhex(match[1]) if text.startswith("0x") else float(match[1])
        except (ValueError, OverflowError):
            return None
        return Real(real, "double" if match[2] in ("", "l") else "float")
    return None


def string(text: str) -> str:
    """What stands between the quotes of a string or character literal."""
    return _ESCAPE.sub(_unescape, text[text.index(text[-1]) + 1 : -1])


def character(text: str) -> Integer:
    letters = string(text)
    if len(letters) == 1 and text[0] == "'" and ord(letters) < 256:
        return Integer(ord(letters), "char")
    value = 0
    for letter in letters:
        value = (value << 8 | ord(letter)) & 0x7FFFFFFF
    return Integer(value, "int")


def _unescape(match: re.Match[str]) -> str:
    escape = match[1]
    if escape[0] in "01234567":
        return chr(int(escape, 8))
    if len(escape) > 1:
        code = int(escape[1:], 16)
        return chr(code) if code < 0xD800 or 0xDFFF < code < 0x110000 else "\ufffd"
    return _LETTERS.get(escape, escape)
