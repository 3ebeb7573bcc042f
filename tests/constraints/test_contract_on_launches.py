"""A contract accepts the launches on which its kernel runs clean."""

from pathlib import Path

import pytest

from ascendlint.checks.contract import contract_of
from ascendlint.checks.contract.reading import condition_text
from ascendlint.engine import analyse_file, subject
from ascendlint.machine.inputs import LaunchInputs
from ascendlint.machine.values import Values
from ascendlint.resources import parse_toml
from ascendlint.settings import Settings

OPERATORS = sorted((Path(__file__).parents[2] / "fixtures" / "cases").glob("*/case.toml"))


def clean_launches(path, arch, monkeypatch):
    """By kernel variant, the launches that the search ran to their end without a finding."""
    found, run_launch = {}, subject.run_launch

    def recording(kernel, launch, *rest, **named):
        trial = run_launch(kernel, launch, *rest, **named)
        if trial.sweep.is_whole and not trial.findings:
            found.setdefault(kernel, []).append(launch)
        return trial

    monkeypatch.setattr(subject, "run_launch", recording)
    analyse_file(str(path), Settings(arch=arch, ignore=("pad", "reduce", "mx")))
    return found


def holds(clause, inputs, indices=()):
    values = Values(lambda variable: dict(indices).get(variable, inputs(variable)))
    if len(indices) == len(clause.ranges):
        return values[clause.term]
    index, count = clause.ranges[len(indices)]
    ends = {0, 1, values[count] - 1}
    return all(
        holds(clause, inputs, (*indices, (index, at))) for at in ends if 0 <= at < values[count]
    )


@pytest.mark.parametrize("case", OPERATORS, ids=lambda case: case.parent.name)
def test_a_contract_accepts_every_clean_launch(case, monkeypatch):
    table = parse_toml(case.read_text(encoding="utf-8"))
    launches = clean_launches(case.parent / table["entry"], table["arch"], monkeypatch)
    assert launches
    broken = {
        condition_text(condition): launch.fields
        for kernel, ran in launches.items()
        for condition in contract_of(kernel).conditions
        for launch in ran
        if condition.topic != "data" and not holds(condition.clause, LaunchInputs(kernel, launch))
    }
    assert not broken, "\n".join(map(str, broken.items()))
