"""Takes an operator's README apart, as the vendor's template lays it out.

The template has a table of parameters (name, role, description, data types), in HTML or Markdown,
and a section of constraints. Both are in Chinese.
"""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")
_BREAK = re.compile(r"<br\s*/?>|</li>|</p>")
_CONSTRAINTS = re.compile(r"^#+ *约束(?:说明|与限制)(.*?)(?=^#|\Z)", re.DOTALL | re.MULTILINE)
_PLAIN = str.maketrans("（）【】，；：～“”‘’", "()[],;:~\"\"''", "`$\\")


class Parameter(NamedTuple):
    """One row of the table."""

    name: str
    role: str  # 输入 (input), 输出 (output) or 属性 (attribute), perhaps with 可选 (optional).
    description: str
    types: str


def parameters(text: str) -> list[Parameter]:
    """The rows of the first table of parameters."""
    rows = _rows(text)
    header = next((x for x in rows if x[0] == "参数名" and "数据类型" in x), [])
    found = []
    for row in rows:
        if row[0] == "参数名":
            break
        if len(row) == len(header):
            cells = dict(zip(header, row, strict=True))
            parts = [cells.get("描述", ""), cells.get("使用说明", "")]
            # A column of dimensions holds a rank, such as `1-8`, or a shape, such as `(B, H)`.
            for cell in (x for name, x in cells.items() if name.startswith("维度") and x != "-"):
                parts.append(f"{cell}维" if cell[-1:].isdigit() else f"shape为{cell}")
            found.append(Parameter(row[0], row[1], "。".join(parts), cells["数据类型"]))
    return found


def sample_parameters(text: str, operator: str) -> list[Parameter]:
    """The inputs in the table that a sample's README has instead: name, shape, types, format."""
    rows = _rows(text)
    next((x for x in rows if x[0].endswith("(OpType)") and x[1:] == [operator]), None)
    if next(rows, [])[1:] != ["name", "shape", "datatype", "format"]:
        return []
    inputs = takewhile(lambda row: len(row) == 4, rows)
    return [Parameter(name, "输入", f"shape为{shape}", types) for name, shape, types, _ in inputs]


def constraints(text: str, with_cases: bool = False) -> list[str]:
    """The lines of the constraints. An indented one holds only in the case that is above it."""
    section = _CONSTRAINTS.search(text)
    lines = section[1].splitlines() if section else []
    outer = (x for x in lines if with_cases or x[:1] not in (" ", "\t", "|", "<"))
    return [_plain(re.sub(r"^(?:[-*+]|\d+\.) ", "", x)) for x in outer]


def _rows(text: str) -> Iterator[list[str]]:
    for part in re.split(r"(<tr\b[^<>]*>|</tr>)", text):
        if re.match(r"\s*<t[dh]\b", part):
            yield [_plain(x) for x in re.split(r"<t[dh]\b[^<>]*>", part)[1:]]
            continue
        for line in map(str.strip, part.splitlines()):
            if line.startswith("|"):
                yield [_plain(x) for x in line.strip("|").split("|")]


def _plain(text: str) -> str:
    """Without markup or spaces, and with ASCII brackets and commas."""
    text = html.unescape(_TAG.sub("", _BREAK.sub("。", text)))
    return "".join(text.replace("**", "").translate(_PLAIN).split())
