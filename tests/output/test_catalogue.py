"""The source and the Chinese catalogue hold the same templates."""

import ast
import re
from collections import Counter
from functools import cache
from pathlib import Path

import tomllib

import ascendlint
from ascendlint.output.language import catalogue, entries
from ascendlint.resources import MODELS

PACKAGE = Path(ascendlint.__file__).parent
FROM_THE_SYSTEM = {"No such file or directory", "Permission denied"}
NUMBERED = re.compile(r"\{\d+\}")


@cache
def source_nodes():
    trees = (ast.parse(path.read_text(encoding="utf-8")) for path in PACKAGE.rglob("*.py"))
    return [node for tree in trees for node in ast.walk(tree)]


def source_strings():
    """The literals, without docstrings and the pieces of f-strings."""
    pieces = {x for n in source_nodes() if isinstance(n, ast.JoinedStr) for x in n.values}
    pieces |= {n.value for n in source_nodes() if isinstance(n, ast.Expr)}
    constants = (n for n in source_nodes() if isinstance(n, ast.Constant) and n not in pieces)
    return {n.value for n in constants if isinstance(n.value, str)}


def choices(node):
    """The literals that an expression such as `x or ("a" if y else "b")` can give."""
    match node:
        case ast.Constant(str(text)):
            yield text
        case ast.IfExp(_, first, second):
            yield from (*choices(first), *choices(second))
        case ast.BoolOp(_, operands):
            yield from (text for operand in operands for text in choices(operand))


def calls_of_msg():
    calls = (n for n in source_nodes() if isinstance(n, ast.Call))
    return [call for call in calls if getattr(call.func, "id", "") == "msg"]


def source_templates():
    """What `msg` is given, and any other literal with a placeholder that is no regex."""
    given = {text for call in calls_of_msg() for text in choices(call.args[0])}
    return given | {text for text in source_strings() if "{0}" in text and "\\" not in text}


def table_messages(data):
    if isinstance(data, dict):
        if isinstance(data.get("message"), str):
            yield data["message"]
        data = list(data.values())
    for item in data if isinstance(data, list) else ():
        yield from table_messages(item)


def model_templates():
    """The messages of the API tables, and the prelude's restrictions and gaps."""
    found = set()
    for path in MODELS.rglob("*.toml"):
        found.update(table_messages(tomllib.loads(path.read_text(encoding="utf-8"))))
    for path in MODELS.rglob("*.h"):
        code = re.sub(r'"[\s\\]*\n\s*"', "", path.read_text(encoding="utf-8"))
        code = re.sub(r'__ascendlint_noted\("[^"]*"\)', "", code)
        for text in re.findall(r'__ascendlint_(?:expect|not_followed)[^;"]*"([^"]*)"', code):
            found.add(text.partition(": ")[2] or text)
    return found


def page_phrases():
    page = PACKAGE / "output" / "report" / "page"
    html, script = (page.with_suffix(x).read_text(encoding="utf-8") for x in (".html", ".js"))
    return {*re.findall(r"data-say>([^<]+)<", html), *re.findall(r'say\("([^"]+)"\)', script)}


def untranslated():
    return (source_templates() | model_templates() | page_phrases()) - set(catalogue("zh"))


def unused():
    used = source_strings() | model_templates() | page_phrases() | FROM_THE_SYSTEM
    return set(catalogue("zh")) - used


def test_every_template_has_chinese():
    assert sorted(untranslated()) == []


def test_every_entry_is_used():
    assert sorted(unused()) == []


def test_no_template_is_translated_twice():
    counts = Counter(english for english, _ in entries("zh"))
    assert [english for english, count in counts.items() if count > 1] == []


def test_chinese_has_the_same_placeholders():
    def placeholders(text):
        return set(re.findall(r"\{\w+\}", text))

    pairs = catalogue("zh").items()
    assert [english for english, zh in pairs if placeholders(english) != placeholders(zh)] == []


def test_msg_is_given_a_template_and_all_its_arguments():
    wrong = []
    for call in calls_of_msg():
        template, *arguments = call.args
        if isinstance(template, ast.JoinedStr | ast.BinOp):
            wrong.append(ast.unparse(call))
        elif not any(isinstance(x, ast.Starred) for x in arguments):
            given = {f"{{{number}}}" for number in range(len(arguments))}
            if any(set(NUMBERED.findall(text)) - given for text in choices(template)):
                wrong.append(ast.unparse(call))
    assert wrong == []
