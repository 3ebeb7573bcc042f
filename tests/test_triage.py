"""The table of verdicts, the order of obligations, and the way from a rule's id to its check."""

import ast
from pathlib import Path

import pytest

import ascendlint
from ascendlint.checks.registry import CHECKS, checks_of
from ascendlint.positions import Position
from ascendlint.rulebook import load_rule, rule_ids
from ascendlint.triage import Avoidable, Candidate, Caveat, Evidence, Open, decide, is_advisory
from ascendlint.triage.ranking import ranked
from ascendlint.triage.verdicts import LONGEST_CONDITION

HANG = Candidate("flag/never-set", "it hangs", Position("k.cpp", 3, 1), witness={"n": 0})


@pytest.mark.parametrize(
    ("candidate", "evidence", "severity"),
    [
        (HANG, Evidence.SHOWN, "error"),
        (HANG, Evidence.MANIFEST, "error"),
        (HANG, Evidence.SUSPECT, "warning"),
        (HANG.with_caveat(Caveat.NEEDS_DATA, True), Evidence.SHOWN, "warning"),
        (HANG.with_caveat(Caveat.NEEDS_DATA, False), Evidence.SHOWN, "error"),
        (Candidate("flag/reserved-id", "", HANG.position), Evidence.MANIFEST, "warning"),
    ],
)
def test_severity(candidate, evidence, severity):
    finding = decide(candidate, evidence)
    assert (finding.severity.value, finding.witness) == (severity, candidate.witness)


def test_a_latent_fault_is_an_obligation_only_with_a_condition():
    assert decide(HANG, Avoidable("n >= 1")).condition == "n >= 1"
    assert decide(HANG, Open("too hard")).reason == "too hard"


def test_a_long_condition_is_cut_and_says_so():
    condition = decide(HANG, Avoidable(" + ".join(["rows"] * 500))).condition
    assert len(condition) <= LONGEST_CONDITION and condition.endswith(" ...")


def test_obligations_are_ranked_by_topic():
    rules = ["mem/wraparound", "core/race", "mem/bounds", "mem/capacity"]
    listed = [decide(Candidate(rule, "", HANG.position), Avoidable("")) for rule in rules]
    assert [x.rule for x in ranked(listed)] == rules[::-1]


def test_an_advisory_rules_page_says_that_it_warns():
    assert {load_rule(rule).severity for rule in rule_ids() if is_advisory(rule)} == {"warning"}


def test_a_caveat_on_its_page_is_what_makes_a_rule_warn(monkeypatch):
    page = load_rule(HANG.rule)._replace(caveat="The vendor does not say that it hangs")
    monkeypatch.setattr("ascendlint.triage.caveats.find_rule", {HANG.rule: page}.get)
    assert decide(HANG, Evidence.SHOWN).severity == "warning"


def test_every_rule_leads_to_a_check():
    own = [rule for rule in rule_ids() if not rule.startswith(("launch/", "lint/"))]
    assert [rule for rule in own if not checks_of(rule)] == []


def test_an_id_leads_to_the_check_that_words_it():
    assert [check.module for check in checks_of("mem/endless-loop")] == ["endless"]


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.module)
def test_a_check_is_registered_for_the_family_of_every_rule_that_it_names(check):
    named = {rule.partition("/")[0] for rule in rule_ids() if check.spells(rule)}
    assert callable(check.function) and named <= set(check.families)


@pytest.mark.parametrize("package", ["analysis", "checks", "engine", "launch", "machine"])
def test_only_triage_makes_a_severity_or_an_obligation(package):
    """The import contract cannot say this of `engine`, which imports `findings` for its reports."""
    for path in (Path(ascendlint.__file__).parent / package).rglob("*.py"):
        for call in (x for x in ast.walk(ast.parse(path.read_bytes())) if isinstance(x, ast.Call)):
            assert getattr(call.func, "id", "") not in ("Finding", "Obligation", "Undecided"), path
            assert "severity" not in [keyword.arg for keyword in call.keywords], path
