"""The stock phrases in which the vendor's READMEs limit a tensor or an attribute.

A phrase counts only if it makes up a whole clause. If a description also speaks of the same thing
in words that are not understood, such as a second rank for another mode, it gives no limit.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from ascendlint.launch.documented.readme import Parameter, is_conditional
from ascendlint.launches import Attribute
from ascendlint.project.dtypes import dtype_named
from ascendlint.project.enumerations import FORMATS
from ascendlint.project.scan import squashed

Pattern = tuple[str, ...]  # A shape as it is written: ("N", "4").

MOST_AXES = 8
_DIGITS = str.maketrans("一二两三四五六七八", "122345678")
# Words that add nothing to a demand: "and", "currently", "only", "must", "supports", "is".
MUST = "(?:且|当前|目前|版本|暂时?|仅|只|能|必须|须|要求|需要?|应该?|支持|固定|为|是|等于|=|:)*"
_TENSOR = "(?:的|输入|数据|张量|向量|矩阵|[Tt]ensor)*"
_SHAPE = "(?:[Ss]hape|形状)"
_OTHERS = "(?:数据类型|数据格式|类型|格式|dtype|[、和与及/])*"
_WITH_SHAPE = _OTHERS + _SHAPE + _OTHERS  # "The type and the shape".
_SAME = "(?:保持|完全|严格)*(?:一致|相同|相等)"
_RANK = rf"{MUST}(?:(?:数据)?(?:{_SHAPE}|维度|维数|范围|1个|的){MUST})*"
_COUNT = r"\d(?:-?[维Dd])?"
AT_LEAST = "至少|最少|不能?小于|不少于|大于等于|>=|≥"
AT_MOST = "至多|最多|最大|不超过|不能超过|不能?大于|小于等于|<=|≤"
_BRACKETS = r"[\[({][^\[\](){}]*[\])}]"
_NUMBER = r"-?\d+(?:\.\d+)?(?:e-?\d+)?"
_VALUE = rf"{_NUMBER}|[Tt]rue|[Ff]alse|\"\w*\"|'\w*'"


def clauses(text: str) -> list[str]:
    """The parts between full stops, and between commas outside brackets."""
    return [x for x in re.split(r"[。;]|,(?![^\[({]*[\])}])", text) if x]


def types(cell: str) -> set[str]:
    """`FLOAT16、BFLOAT16`. Empty if the cell has anything else, such as "the same as x"."""
    names = [dtype_named(x.lower().removeprefix("dt_")) for x in re.split("[、,/。]", cell) if x]
    return {x for x in names if x} if all(names) else set()


def barred_types(text: str) -> set[str]:
    """`数据类型不支持BFLOAT16` (this type is not supported)."""
    phrase = r"(?:输入(?:和输出)?(?:参数)?的?)?(?:数据类型)?暂?不支持(.+?)(?:数据)?(?:类型)?"
    matches = (re.fullmatch(phrase, x) for x in ([] if is_conditional(text) else clauses(text)))
    return {dtype for match in matches if match for dtype in types(match[1])}


def is_optional(name: str, row: Parameter) -> bool:
    """Whether the row has any word for "optional", "null" or "not given", or is another input's."""
    words = (
        r"(?i)可选|选填|optional|空指针|null|none|为空|[不未][传提输]|可以?不|预留|保留|暂?不支持"
    )
    is_its_own = squashed(row.name) == name
    return not is_its_own or is_conditional(row.description) or bool(re.search(words, "".join(row)))


def respective_shapes(text: str) -> list[str]:
    """`shape分别为[B,M],[B,K]` (their shapes are, in turn), as one phrase for each tensor."""
    match = re.fullmatch(rf"{_SHAPE}分别[为是]((?:{_BRACKETS}[,、和]?)+)", text)
    return [f"shape为{x}" for x in re.findall(_BRACKETS, match[1])] if match else []


def notation(text: str) -> tuple[str, str] | None:
    """`用(B,S,D)表示输入x的shape` (we write the shape of `x` so), as the name and a phrase."""
    match = re.match(rf"用({_BRACKETS})表示(?:.维)?输入(\w+)的{_SHAPE}", text, re.ASCII)
    return (match[2], f"shape为{match[1]}") if match else None


def last_axis_name(text: str) -> str:
    """`最后一维为H` (the last axis is H) and `shape为[...,H]` give "H"."""
    name = r"([A-Za-z]\w*)"
    phrase = rf"(?:最后[一1]维|尾轴)[为是]{name}|{_SHAPE}[为是][\[(](?:\.\.\.|…|\*),{name}[\])]"
    matches = (re.fullmatch(phrase, x, re.ASCII) for x in clauses(text))
    return "" if is_conditional(text) else next((x[1] or x[2] for x in matches if x), "")


def is_one_element(text: str) -> bool:
    """`标量` (a scalar), `元素个数为1` (one element), `shape必须为1`."""
    phrase = (
        rf"{MUST}(?:0-?[维D]|输入|一个|单元素)?标量{_TENSOR}|元素(?:个|总)?数{MUST}1"
        rf"|{_SHAPE}{MUST}(?:1|[\[({{]1,?[\])}}](?:的.*)?)|0-?D或1元素1-?D\w*"
    )
    has_choice = is_conditional(text) or re.search("或(?!1元素)|可以?[为是]|广播|broadcast", text)
    return not has_choice and any(re.fullmatch(phrase, x) for x in clauses(text))


def patterns(text: str) -> list[Pattern]:
    """`shape为[N,4]或[4]` (the shape is one of these). Empty for `[...,4]` or `[NCHW]`."""
    phrase = rf"{MUST}(?:{_SHAPE}|维度){MUST}({_BRACKETS}(?:[或、]者?{_BRACKETS})*)"
    stated = [re.fullmatch(phrase, x) for x in clauses(text) if re.search(_BRACKETS, x)]
    if not all(stated) or is_conditional(text) or "标量" in text:
        return []
    shapes = [x[1:-1] for match in stated if match for x in re.findall(_BRACKETS, match[1])]
    found = [tuple(filter(None, x.split(","))) for x in shapes]
    words = [word for pattern in found for word in pattern]
    are_sizes = (re.fullmatch(r"\w+(?:[*/+-]\w+)*", x, re.ASCII) for x in words)
    return found if all(are_sizes) and FORMATS.keys().isdisjoint(words) else []


def ranks(text: str) -> set[int]:
    """`2D张量` (a 2-D tensor), `支持1-8维` (1 to 8 axes), `至少2维` (at least 2). Empty if none."""
    found: set[int] = set()
    for clause in clauses(text.translate(_DIGITS).replace("且", ",且")):
        listed = rf"(?:输入)?{_RANK}({_COUNT}(?:[-~到至或、/和]{_COUNT})*)度?{_TENSOR}"
        bound = rf"{_RANK}(?:({AT_LEAST})|{AT_MOST}){_RANK}(\d)[维D]{_TENSOR}"
        if (match := re.fullmatch(listed, clause)) and re.search("[维D]", clause):
            for part in re.split("[或、/和]", match[1]):
                ends = [int(x) for x in re.findall(r"\d", part)]
                found.update(range(ends[0], ends[-1] + 1))
        elif match := re.fullmatch(bound, clause):
            count = int(match[2])
            found.update(range(count, MOST_AXES + 1) if match[1] else range(count + 1))
        elif re.search(r"(?<![第后前每某任一\d])\d-?[维D]|标量", clause):
            return set()
    return set() if is_conditional(text) else found


def is_reserved(text: str) -> bool:
    """`预留参数,暂未使用` (reserved, and not in use)."""
    return bool(re.search("预留(?:参数|字段|属性),(?:当前版本)?(?:暂?未使用|暂?不支持)", text))


def are_of_one_shape(text: str) -> bool:
    """`shape必须完全相同` (their shapes must be the same), after a list of names."""
    phrase = rf"(?:[两三四]者)?的?{_WITH_SHAPE}{MUST}{_SAME}"
    return bool(re.fullmatch(phrase, next(iter(clauses(text)), "")))


def same_shape_as(text: str) -> str:
    """`shape与x一致` (its shape is that of `x`) gives "x"."""
    phrase = rf"{_WITH_SHAPE}{MUST}[与和同](?:输入|入参)?([A-Za-z]\w*?)(?:的{_WITH_SHAPE})?{_SAME}"
    matches = (re.fullmatch(phrase, x, re.ASCII) for x in clauses(text))
    has_choice = is_conditional(text) or re.search("或|广播|broadcast|标量", text)
    return "" if has_choice else next((x[1] for x in matches if x), "")


def same_type_as(text: str) -> str:
    """`数据类型与x一致` or `与输入x的数据类型相同` (its type is that of `x`) gives "x"."""
    kind = rf"{_OTHERS}(?:{_SHAPE}{_OTHERS})?(?:数据类型|dtype){_OTHERS}(?:{_SHAPE}{_OTHERS})?"
    other = rf"{MUST}[与和同](?:输入|入参)?([A-Za-z]\w*?)"
    phrase = rf"(?:{kind}{other}(?:的{kind})?|{other}的{kind}){_SAME}"
    matches = (re.fullmatch(phrase, x, re.ASCII) for x in clauses(text))
    has_choice = is_conditional(text) or re.search("或|推导|转换", text)
    return "" if has_choice else next((x[1] or x[2] for x in matches if x), "")


def values(text: str) -> tuple[Callable[[Any], bool], Attribute] | None:
    """`仅支持0或1` (only 0 or 1), `取值范围[0,1)` (this range), `必须大于0` (more than 0).

    The result is the test, and a value that passes it.
    """
    parts = [] if is_conditional(text) else clauses(text)
    must = rf"{MUST}(?:取值|数?值|输入|传入?|配置|默认|范围|{MUST[3:-2]})*"
    for clause, following in zip(parts, [*parts[1:], ""], strict=False):
        listed = re.fullmatch(rf"{must}((?:{_VALUE})(?:[、/或和](?:{_VALUE}))*)", clause)
        if listed and re.search("仅|只|必须", clause) and not re.match(_VALUE, following):
            allowed = [_value(x) for x in re.findall(_VALUE, listed[1])]
            return lambda x: _folded(x) in map(_folded, allowed), allowed[0]  # noqa: B023
        if interval := _interval(must, clause):
            return interval
    return None


def _interval(must: str, clause: str) -> tuple[Callable[[Any], bool], Attribute] | None:
    if match := re.fullmatch(rf"{must}([\[(])({_NUMBER}),({_NUMBER})([\])])", clause):
        low, high = float(match[2]), float(match[3])
        ends = {x for x, bracket in ((low, match[1]), (high, match[4])) if bracket in "[]"}

        def is_within(value: float) -> bool:
            """For integers, authors write `(0, 1)` when they mean 0 or 1."""
            return low < value < high or value in ({low, high} if type(value) is int else ends)

        return (is_within, (low + high) / 2) if "范围" in clause else None
    if match := re.fullmatch(rf"{must}(?:({AT_LEAST})|大于|>)({_NUMBER})", clause):
        least = float(match[2])
        return lambda x: x > least or (x == least and bool(match[1])), least + 1
    if match := re.fullmatch(rf"{must}(?:{AT_MOST})({_NUMBER})", clause):
        most = float(match[1])
        return lambda x: x <= most, most
    return None


def _value(text: str) -> Attribute:
    if text[0] in "\"'":
        return text[1:-1]
    return text.lower() == "true" if text.isalpha() else float(text)


def _folded(value: Attribute) -> Attribute:
    """Strings are compared without case, and numbers as a `float` attribute holds them."""
    if isinstance(value, float):
        return float(f"{value:.6g}")
    return value.lower() if isinstance(value, str) else value
