"""The kernel that a host program holds in a raw string, to compile it at run time with aclrtc."""

from __future__ import annotations

import re
from typing import Final

from ascendlint.project import scan
from ascendlint.project.outline import defines_entry

_RAW_STRING: Final = re.compile(r'\bR"([^\s()\\]{0,16})\((.*?)\)\1"', re.DOTALL)
_LITERAL: Final = re.compile(r'"([^"\\]*)"')


def embedded_source(text: str) -> str | None:
    """The file with all but that string blanked, so that each line and column stays in place.

    None if there are several such strings, or an option may define a macro for the kernel.
    """
    raw = _RAW_STRING.finditer(text) if "aclrtcCreateProg" in text else ()
    strings = [x for x in raw if defines_entry(scan.without_comments(x[2]))]
    if len(strings) != 1:
        return None
    start, end = strings[0].span(2)
    host = scan.without_comments(_RAW_STRING.sub('""', text))
    if '"-D' in host:
        return None
    names = [_literal(call[-1], host) for call in scan.calls_in(host, "aclrtcAddNameExpr") if call]
    if not all(names):
        return None
    launches = "".join(f"{name.lstrip('&')}<<<blocks, nullptr, nullptr>>>();" for name in names)
    after = f"\nvoid __ascendlint_named(uint32_t blocks) {{ {launches} }}\n" if names else ""
    return re.sub(r"[^\n]", " ", text[:start]) + text[start:end] + after


def _literal(argument: str, host: str) -> str:
    """The string that an argument is, or that is the only value given to its variable."""
    given = re.findall(rf"\b{re.escape(argument)}\s*=([^;]*);", host) or [argument]
    found = _LITERAL.fullmatch(given[0].strip()) if len(given) == 1 else None
    return found[1] if found else ""
