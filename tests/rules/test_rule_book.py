"""Every page is well formed, its examples do what it says, and every rule has a page."""

import re
from pathlib import Path

import pytest

import ascendlint
from ascendlint.findings import FAMILIES
from ascendlint.resources import MODELS
from ascendlint.results import NOT_ANALYSED, NOT_PROVED, PARTLY_ANALYSED
from ascendlint.rulebook import EXAMPLE_FILE, load_rule, rule_ids

# These describe a kernel's status and are not findings; tests/cli covers them.
WITH_EXAMPLES = [id for id in rule_ids() if id not in (NOT_ANALYSED, PARTLY_ANALYSED, NOT_PROVED)]
CHINESE = re.compile("[\u4e00-\u9fff]")
ENGLISH = re.compile(r"\b[a-z]+ [a-z]+ [a-z]+\b")  # Chinese keeps terms such as "loop mode".


@pytest.fixture
def check_example(write, cli):
    def check_example(rule_id, section, *more):
        rule = load_rule(rule_id)
        for name, text in rule.example(section).items():
            write(name, text)
        flags = ["--arch", rule.arch, "--select", rule.id, "--format", "json", "-v", *rule.args]
        outcome = cli(EXAMPLE_FILE, *flags, *more)
        assert outcome.status in (0, 1), outcome.err
        return outcome.json

    return check_example


@pytest.mark.parametrize("rule_id", rule_ids())
def test_page_is_whole(rule_id):
    rule = load_rule(rule_id)
    assert re.fullmatch(r"[a-z]+/[a-z0-9]+(-[a-z0-9]+)*", rule_id)
    assert rule.title and rule.reason("en")
    assert CHINESE.search(rule.title_zh) and CHINESE.search(rule.reason("zh"))
    if not rule_id.startswith("lint/"):
        assert rule_id.partition("/")[0] in FAMILIES
        assert rule.sections["Source"]


@pytest.mark.parametrize("rule_id", WITH_EXAMPLES)
def test_bad_example_gives_the_rule(rule_id, check_example):
    report = check_example(rule_id, "Bad")
    found = [finding for finding in report["findings"] if finding["rule"] == rule_id]
    assert found, (report["findings"], [unit["gaps"] for unit in report["units"]])
    if load_rule(rule_id).severity == "warning":
        assert {finding["severity"] for finding in found} == {"warning"}


@pytest.mark.parametrize("rule_id", WITH_EXAMPLES)
def test_bad_example_speaks_chinese(rule_id, check_example):
    for finding in check_example(rule_id, "Bad", "--lang", "zh")["findings"]:
        if finding["rule"] == rule_id:
            assert CHINESE.search(finding["message"]), finding["message"]
            texts = [finding.get(key, "") for key in ("message", "label", "help")]
            texts += [related["message"] for related in finding["related"]]
            assert [text for text in texts if ENGLISH.search(re.sub("`.*?`", "", text))] == []


@pytest.mark.parametrize("rule_id", WITH_EXAMPLES)
def test_good_example_is_complete_and_clean(rule_id, check_example):
    report = check_example(rule_id, "Good")
    assert [unit["gaps"] for unit in report["units"] if unit["status"] != "complete"] == []
    assert report["units"]
    assert [f for f in report["findings"] if f["rule"] == rule_id or f["severity"] == "error"] == []


def ids_in_source():
    literal = re.compile(rf"""["']((?:{"|".join(FAMILIES)}|lint)/[a-z0-9-]+)["']""")
    files = [*Path(ascendlint.__file__).parent.rglob("*.py"), *MODELS.rglob("*.toml")]
    files += MODELS.rglob("*.h")
    return {id for file in files for id in literal.findall(file.read_text(encoding="utf-8"))}


def test_every_rule_in_the_source_has_a_page():
    assert sorted(ids_in_source() - set(rule_ids())) == []


def test_every_page_has_a_rule_in_the_source():
    assert sorted(set(rule_ids()) - ids_in_source()) == []
