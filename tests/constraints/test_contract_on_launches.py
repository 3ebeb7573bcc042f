"""A contract accepts the launches on which its kernel runs clean."""

from pathlib import Path

import pytest
from contracts import IGNORED, broken_conditions, clean_launches

from ascendlint.resources import parse_toml
from ascendlint.settings import Settings

OPERATORS = sorted((Path(__file__).parents[2] / "fixtures" / "cases").glob("*/case.toml"))


@pytest.mark.parametrize("case", OPERATORS, ids=lambda case: case.parent.name)
def test_a_contract_accepts_every_clean_launch(case):
    table = parse_toml(case.read_text(encoding="utf-8"))
    settings = Settings(arch=table["arch"], ignore=IGNORED)
    launches = clean_launches(case.parent / table["entry"], settings)
    assert launches
    assert not [text for variant in launches.items() for text in broken_conditions(*variant)]
