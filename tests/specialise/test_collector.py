"""The garbage collector must see each reference once, or it clears objects that are in use."""

import gc

import pytest

from ascendlint.specialise import types, values
from ascendlint.specialise.scopes import Scope


@pytest.mark.parametrize(
    "make",
    [
        lambda type: values.Int(0, type),
        lambda type: values.Pointer(None, type),
        lambda type: values.Unknown("", type),
        lambda type: values.Cell(values.VOID, type, "cell", 0),
    ],
    ids=["int", "pointer", "unknown", "cell"],
)
def test_a_value_refers_to_its_type_once(make):
    type = types.IntType("wide", 64, True)
    assert sum(found is type for found in gc.get_referents(make(type))) == 1


def test_a_type_in_use_outlives_a_collection_of_one_of_its_values():
    type = types.EnumType("Mode", types.INT32, True)
    type.scope = Scope(None)
    garbage = [values.Int(0, type)]
    garbage.append(garbage)
    del garbage
    gc.collect()
    assert type.name == "Mode" and type.scope.names == {}
