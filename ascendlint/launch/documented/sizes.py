"""The stock phrases in which the vendor's READMEs limit one size: a range, a multiple or a list."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Final

from ascendlint.launch.documented.phrases import AT_LEAST, AT_MOST, MOST_AXES, MUST
from ascendlint.launch.documented.readme import is_conditional

ELEMENTS: Final = "元素个数"  # As a subject: the number of a tensor's elements.
Subject = int | str  # An axis, `ELEMENTS`, or a name such as `H` or `num_heads`.

_UNBOUNDED = 1 << 63
_NAME = r"[A-Za-z][A-Za-z0-9_]*"
_SIZE = r"\d{1,18}K?"
_LIST = rf"{_SIZE}(?:[、/或]{_SIZE})+"
_GLOSS = r"[^\x00-\x7f不非无未]{0,8}?"  # Words before a name, but no "not": `通道数channels`.
_SUBJECT = re.compile(
    r"(?:其中|满足)?(?:(?P<last>最后[一1]维|末维|尾轴|列数)(?:的?维度)?(?:[A-Z](?![A-Za-z]))?"
    r"|(?P<first>首维)|(?P<axis>-\d|第0)[轴维]|\.?(?:shape\[|size\()(?P<index>-?\d)[\])]"
    r"|(?P<count>总?元素(?:个数|数量|总数))"
    rf"|{_GLOSS}(?:(?P<least>{_SIZE})(?P<sign><=?|≤))?(?P<names>{_NAME}(?:[、和]{_NAME})*))"
)
_FILLER = rf"(?:的|取值?|值|大小|长度|维度|轴|均|都|需要|必须|{MUST[3:-2]})*"
_ADVICE = re.compile("建议|推荐|性能|典型|例如|默认")


@dataclass(frozen=True)
class Demand:
    """What a size must be."""

    least: int = 0
    most: int = _UNBOUNDED
    factor: int = 1
    among: tuple[int, ...] = ()
    text: str = field(default="", compare=False)  # The sentence that says so.

    def nearest(self, size: int) -> int:
        """The nearest size that is allowed."""
        if self.among:
            return min(self.among, key=lambda x: abs(x - size))
        return -(-min(max(size, self.least), self.most) // self.factor) * self.factor

    def holds(self, size: int) -> bool:
        return self.nearest(size) == size


def stated(text: str) -> Iterator[tuple[Subject, Demand]]:
    """The demands that hold in every case, each with what it is about.

    `最后一维必须是8的倍数` says that the last axis is a multiple of 8, and `H不超过256` that the
    size named H is at most 256. A case, as in "if x is INT4", reaches to the end of its sentence.
    """
    for sentence in re.split("[。;]", _in_one_spelling(text)):
        subjects: list[Subject] = []
        for clause in filter(None, re.split(r",(?![^\[({]*[\])}])|(?<!,)(?=且|但)", sentence)):
            if is_conditional(clause) or _ADVICE.search(clause):
                break
            goes_on, clause = clause[0] in "且但", clause.lstrip("且但")
            if goes_on and (demand := _demand(clause)):
                yield from ((x, demand) for x in subjects)
                continue
            match = _SUBJECT.match(clause)
            subjects = _subjects(match) if match else []
            if match and (demand := _demand(clause[match.end() :])):
                yield from ((x, demand) for x in subjects)
                if match["least"]:
                    least = _number(match["least"]) + (match["sign"] == "<")
                    yield from ((x, Demand(least)) for x in subjects)


def mentioned(text: str) -> Iterator[Demand]:
    """Each upper bound, list of sizes and multiple in a text, whatever it is about.

    A bound of 8 or less is taken to be about a rank.
    """
    number = r"([1-9]\d{0,17}K?)(?![\d.维D^])"
    bound = rf"(?:{AT_MOST}|上限|支持到|~|(?:范围|值域|∈){MUST}在?[\[(]\d+,|(小于|<)){MUST}{number}"
    for sentence in re.split("[。;]", text):
        spelt = _in_one_spelling(sentence)
        for is_strict, digits in re.findall(bound, spelt):
            if (most := _number(digits) - bool(is_strict)) > MOST_AXES:
                yield Demand(most=most, text=sentence)
        for digits in re.findall(r"(?<!\d)([1-9]\d{0,8})的整?数?倍", spelt):
            yield Demand(factor=int(digits), text=sentence)
        for listed in re.findall(rf"(?<![\w{{]){_LIST}", spelt, re.ASCII):
            if len(among := _numbers(listed)) > 2 and min(among) > MOST_AXES:
                yield Demand(among=among, text=sentence)


def _in_one_spelling(text: str) -> str:
    """Here "divisible by 8", "aligned to 8" and "even" become "a multiple of".

    A list of numbers gets `、`, so that its commas do not end a clause.
    """
    phrase = r"(?:能够?)?被(\d{1,9})整除|按?(\d{1,9})对齐|%(\d{1,9})==?0"
    text = re.sub(phrase, r"\1\2\3的倍数", text.replace("偶数", "2的倍数"))
    listed = r"(?<![\w\[(,])\d{1,9}(?:,\d{1,9}){2,}"
    return re.sub(listed, lambda x: x[0].replace(",", "、"), text, flags=re.ASCII)


def _subjects(match: re.Match[str]) -> list[Subject]:
    if match["names"]:
        return [*re.findall(_NAME, match["names"])]
    if match["count"]:
        return [ELEMENTS]
    return [-1 if match["last"] else int((match["axis"] or match["index"] or "0").lstrip("第"))]


def _demand(words: str) -> Demand | None:
    """What follows the subject, if all of it is understood."""

    def says(phrase: str) -> re.Match[str] | None:
        return re.fullmatch(_FILLER + phrase, words)

    if match := says(rf"(?:({AT_MOST})|小于|<){MUST}({_SIZE})"):
        return Demand(most=_number(match[2]) - (not match[1]))
    if match := says(rf"(?:({AT_LEAST})|大于|>){MUST}({_SIZE})"):
        return Demand(least=_number(match[2]) + (not match[1]))
    if match := says(rf"(?:范围{MUST}在?)?({_SIZE})~({_SIZE})"):
        return Demand(_number(match[1]), _number(match[2]))
    if match := says(rf"(?:范围|∈){MUST}在?([\[(])({_SIZE}),({_SIZE})([\])])(?:之间|内)?"):
        return Demand(_number(match[2]) + (match[1] == "("), _number(match[3]) - (match[4] == ")"))
    if match := says(r"([1-9]\d{0,8})的整?数?倍数?"):
        return Demand(factor=int(match[1]))
    if (match := says(rf"({_LIST}|{_SIZE})")) and max(among := _numbers(match[1])):
        return Demand(among=among)
    return None


def _number(text: str) -> int:
    return int(text.rstrip("K")) * (1024 if text.endswith("K") else 1)


def _numbers(text: str) -> tuple[int, ...]:
    return tuple(map(_number, re.findall(_SIZE, text)))
