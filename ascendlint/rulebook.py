"""The rule book: one Markdown page per rule, with TOML front matter and two examples.

"Add a rule" in docs/architecture.md lists the keys of the front matter.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ascendlint.errors import InputError
from ascendlint.findings import FAMILIES, Severity
from ascendlint.messages import msg
from ascendlint.resources import RULES, parse_toml

_FENCE = re.compile(r"^```(\w*)[ \t]*(\S*)[ \t]*\n(.*?)^```[ \t]*$", re.MULTILINE | re.DOTALL)
_HEADINGS_ZH = {
    "Source": "出处",
    "Bad": "错误示例",
    "Good": "正确示例",
    "Operator": "所属算子",
}
EXAMPLE_FILE = "kernel.cpp"


class Rule(NamedTuple):
    id: str
    title: str
    title_zh: str
    severity: Severity  # The highest that it gives.
    caveat: str  # Why it never gives an error, if it does not. `triage` applies this.
    arch: str  # For the examples, as `args` are.
    args: tuple[str, ...]
    sections: dict[str, str]

    def heading(self, language: str) -> str:
        return self.title_zh if language == "zh" else self.title

    def reason(self, language: str) -> str:
        return self.sections["说明" if language == "zh" else "Why"]

    def page(self, language: str) -> str:
        """The page as Markdown, in one language."""
        parts = [f"# {self.id}: {self.heading(language)}", self.reason(language)]
        for name, text in self.sections.items():
            if name not in ("Why", "说明"):
                parts += [f"## {_HEADINGS_ZH.get(name, name) if language == 'zh' else name}", text]
        return "\n\n".join(parts) + "\n"

    def example(self, section: str) -> dict[str, str]:
        """The files of the "Bad" or "Good" example, by name."""
        blocks = _FENCE.findall(f"{self.sections.get('Operator', '')}\n{self.sections[section]}")
        return {name or EXAMPLE_FILE: text for kind, name, text in blocks if name or kind == "cpp"}


@cache
def rule_ids() -> tuple[str, ...]:
    """Every rule's id, family by family."""
    others = sorted(set(os.listdir(RULES)) - set(FAMILIES))
    return tuple(
        f"{family}/{name.removesuffix('.md')}"
        for family in (*FAMILIES, *others)
        if (RULES / family).is_dir()
        for name in sorted(os.listdir(RULES / family))
        if name.endswith(".md")
    )


@cache
def known_names() -> frozenset[str]:
    """Every rule id and family."""
    return frozenset({*FAMILIES, *rule_ids(), *(rule.partition("/")[0] for rule in rule_ids())})


def closest_name(name: str) -> str | None:
    from difflib import get_close_matches

    names = sorted(known_names())
    unqualified = [known for known in names if known.endswith("/" + name)]
    return next(iter(unqualified or get_close_matches(name, names, 1)), None)


def require_name(name: str) -> str:
    if name not in known_names():
        guess = closest_name(name)
        advice = msg("did you mean `{0}`?", guess) if guess else msg("`ascendlint rule` lists them")
        raise InputError(msg("`{0}` is not a rule or a family; {1}", name, advice))
    return name


def page_path(rule_id: str) -> Path:
    return RULES / f"{rule_id}.md"


def _front_and_body(rule_id: str) -> list[str]:
    return page_path(rule_id).read_text(encoding="utf-8").split("+++\n", 2)[1:]


def page_messages(language: str) -> Iterator[tuple[str, str]]:
    """The English templates and their translations in the pages' tables, such as `[zh]`."""
    for rule_id in rule_ids():
        front, _ = _front_and_body(rule_id)
        if f"[{language}]" in front:  # A search costs far less than parsing every header.
            yield from parse_toml(front).get(language, {}).items()


@cache
def load_rule(rule_id: str) -> Rule:
    front, body = _front_and_body(rule_id)
    meta = parse_toml(front)
    if (shared := (RULES / rule_id).with_name("OPERATOR")).is_file():  # The examples' context.
        body += f"\n## Operator\n\n{shared.read_text(encoding='utf-8')}"
    pieces = re.split(r"^## +(.+?) *$", body, flags=re.MULTILINE)
    return Rule(
        rule_id,
        meta["title"],
        meta["title_zh"],
        Severity(meta["severity"]),
        meta.get("caveat", ""),
        str(meta.get("arch", "2201")),
        tuple(meta.get("args", ())),
        {name: text.strip() for name, text in zip(pieces[1::2], pieces[2::2], strict=True)},
    )


def find_rule(rule_id: str) -> Rule | None:
    return load_rule(rule_id) if rule_id in rule_ids() else None
