"""`ascendlint rule [ID]`."""

from __future__ import annotations

import sys
from argparse import Namespace

from ascendlint.cli.check import emit
from ascendlint.output.structured import VERSION, dump
from ascendlint.output.terminal import Line, colour_console, is_coloured, show
from ascendlint.rulebook import Rule, load_rule, require_name, rule_ids
from ascendlint.settings import Settings


def rule(arguments: Namespace) -> int:
    name, language = arguments.name and require_name(arguments.name), arguments.lang
    rules = [load_rule(id) for id in rule_ids() if name in (None, id, id.partition("/")[0])]
    if arguments.format == "json":
        emit(dump({"version": VERSION, "rules": [_record(r, language) for r in rules]}), None)
    elif name not in rule_ids():
        width = max((len(listed.id) for listed in rules), default=0)
        show((_row(listed, width, language) for listed in rules), sys.stdout, arguments.color)
    elif is_coloured(sys.stdout, arguments.color):
        from rich.markdown import Markdown

        colour_console(sys.stdout).print(Markdown(rules[0].page(language)))
    else:
        sys.stdout.write(rules[0].page(language))
    return 0


def _row(rule: Rule, width: int, language: str) -> Line:
    level = rule.severity.value if Settings().enables(rule.id) else "opt-in"
    return [(f"{rule.id:<{width}}  ", "bold"), (f"{level:<9}", "dim"), (rule.heading(language), "")]


def _record(rule: Rule, language: str) -> dict[str, object]:
    return {
        "id": rule.id,
        "title": rule.heading(language),
        "severity": rule.severity.value,
        "default": Settings().enables(rule.id),
        "page": rule.page(language),
    }
