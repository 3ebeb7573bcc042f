"""A record takes its arguments as a dataclass does, whichever way its `__init__` is made."""

from dataclasses import field, replace

import pytest

from ascendlint.records import record


@record
class Tile:
    rows: int
    columns: int = 16


@record
class Pair:
    columns: int
    rows: int


@record
class Listed(Tile):
    names: list = field(default_factory=list)


@record
class Deeper(Listed):
    depth: int = 2


def test_records_of_one_size_keep_their_own_names_and_defaults():
    tile, pair = Tile(3), Pair(1, rows=2)
    assert (tile.rows, tile.columns, pair.columns, pair.rows) == (3, 16, 1, 2)
    with pytest.raises(TypeError, match="rows"):
        Pair(1)


def test_a_factory_runs_for_each_object_and_is_inherited():
    first, second = Deeper(1), Deeper(1)
    assert first.names == second.names == []
    assert first.names is not second.names


def test_records_compare_by_identity_and_can_be_copied_with_a_change():
    tile = Tile(3)
    assert tile != Tile(3)
    assert replace(tile, columns=8).rows == 3
