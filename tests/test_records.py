"""A record acts as a dataclass with slots, whichever part of it is used first."""

import dataclasses
import pickle

import pytest

from ascendlint.frontend import syntax
from ascendlint.records import record


@pytest.fixture
def derived():
    @record
    class Base:
        name: str

    @record
    class Derived(Base):
        size: int = 4
        items: list = dataclasses.field(default_factory=list)

    return Derived


def test_defaults_and_inherited_fields(derived):
    first, second = derived("a"), derived("a")
    assert (first.name, first.size, first.items) == ("a", 4, [])
    assert first != second and first.items is not second.items
    assert not hasattr(first, "__dict__")


def test_fields_are_known_before_any_instance(derived):
    assert [field.name for field in dataclasses.fields(derived)] == ["name", "size", "items"]
    assert derived.__match_args__ == ("name", "size", "items")
    assert dataclasses.replace(derived("a"), size=5).size == 5


def test_a_record_is_pickled():
    assert pickle.loads(pickle.dumps(syntax.Text("a"))).value == "a"
