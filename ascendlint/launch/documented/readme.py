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

from ascendlint.targets import NAMES

_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")
_BREAK = re.compile(r"<br\s*/?>|</li>|</p>")
_TABLE = re.compile(r"<table\b.*?</table>", re.DOTALL)
_SECTIONS = re.compile(
    r"^#+ *(参数说明|约束说明|约束与限制)(.*?)(?=^#|\Z)", re.DOTALL | re.MULTILINE
)
_PRODUCTS = re.compile(r"(?:Atlas|Ascend|Kirin|昇腾)[^:,;。]*:")
# "When", "if", "in the case of", "otherwise", "for the mode", or the name of a product.
_CONDITION = re.compile(
    "当(?!前)|若|如果|(?<![暂同])时(?![的间刻序])|场景|情况|否则|模式下|对于|产品|Ascend|Atlas|也|还"
)
_PLAIN = str.maketrans("（）【】，；：～“”‘’", "()[],;:~\"\"''", "`$\\")


class Parameter(NamedTuple):
    """One row of the table."""

    name: str
    role: str  # 输入 (input), 输出 (output) or 属性 (attribute), perhaps with 可选 (optional).
    description: str
    types: str


def parameters(text: str, chip: str) -> list[Parameter]:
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
            sentences = (_on_chip(x, chip) for part in parts for x in part.split("。"))
            name, description = row[0].partition("(")[0], "。".join(filter(None, sentences))
            found.append(Parameter(name, row[1], description, cells["数据类型"]))
    return found


def sample_parameters(text: str, operator: str) -> list[Parameter]:
    """The inputs in the table that a sample's README has instead: name, shape, types, format."""
    rows = _rows(text)
    next((x for x in rows if x[0].endswith("(OpType)") and x[1:] == [operator]), None)
    if next(rows, [])[1:] != ["name", "shape", "datatype", "format"]:
        return []
    inputs = takewhile(lambda row: len(row) == 4, rows)
    return [Parameter(name, "输入", f"shape为{shape}", types) for name, shape, types, _ in inputs]


def constraints(text: str, chip: str, with_cases: bool = False) -> list[str]:
    """The lines that hold on this chip: those below the table, and those of the constraints.

    An indented line belongs to the one above it, which may name products or a case. A row of a
    table of sizes, such as `| H | 64~512 |`, is given as a sentence.
    """
    found = []
    for section in _SECTIONS.finditer(_TABLE.sub("", text)):
        above: list[tuple[int, bool]] = []  # The indent of each outer line, and whether it holds.
        for line in filter(str.strip, section[2].expandtabs(4).splitlines()):
            indent = len(line) - len(line.lstrip())
            above = [x for x in above if x[0] < indent]
            plain = _on_chip(_plain(re.sub(r"^ *(?:[-*+]|\d+\.) ", "", line)), chip)
            if plain and plain[0] == "|":
                is_sizes = section[1] != "参数说明"
                plain = "为".join(plain.strip("|").split("|")[:2]) if is_sizes else None
            if plain and all(holds for _, holds in above):
                found.append(plain)
            above.append((indent, plain is not None and (with_cases or _is_topic(plain))))
    return found


def is_conditional(text: str) -> bool:
    return bool(_CONDITION.search(text))


def _is_topic(heading: str) -> bool:
    """`输入shape约束:` (limits on the inputs' shapes) only groups the lines below it."""
    words = "输入|输出|和|与|参数|张量|数据|类型|维度|规格|其[他它]|通用|[Ss]hape"
    return not heading or bool(re.fullmatch(f"(?:{words})*(?:约束|限制)(?:说明)?:?", heading))


def _on_chip(line: str, chip: str) -> str | None:
    """Without the products that it starts with. None if the chip is not among them."""
    if not (match := _PRODUCTS.match(line)):
        return line
    own = next((x.manual[chip] for x in NAMES.values() if chip in x.manual), None)
    return line[match.end() :] if own and re.search(own, match[0]) else None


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
