import re
from pathlib import Path

import pytest

from ascendlint import sdk
from ascendlint.errors import InputError
from ascendlint.events.program import Edge
from ascendlint.resources import MODELS
from ascendlint.sdk import conditions, formulas, tables
from ascendlint.sdk.library import TABLES

MANUAL = (Path(__file__).parents[2] / "docs" / "models.md").read_text(encoding="utf-8")
ROW = 'version = 1\n[[call]]\nnames = ["F"]\n'


@pytest.mark.parametrize("name", TABLES)
def test_every_row_has_a_model_and_readable_forms(name):
    table = tables.table(name)
    rows = [*table.patterns, *(row for rows in table.named.values() for row in rows)]
    assert rows
    for row in rows:
        assert callable(row.run)
        assert row.forms
        for key in ("elements", "at_most", "at_least", "computed"):
            for text in row.get(key, {}).values():
                formulas.parse(str(text))


def test_every_condition_names_a_call_and_has_readable_formulas():
    library = sdk.load_library("3510")
    rows = [row for name in TABLES for rows in tables.table(name).named.values() for row in rows]
    groups = {group for row in rows for group in row.get("conditions", "").split()}
    for name, entries in conditions.entries().items():
        owner, _, method = name.rpartition(".")
        found = library.method(f"AscendC::{owner}", method) if owner else None
        found = found or name in groups
        assert found or library.function(name) or library.function(f"AscendC::{name}"), name
        for entry in entries:
            for text in (entry.get("when", "1"), entry.get("holds", "1"), *entry.get("within", ())):
                formulas.parse(text)


def test_constructors_set_members_that_the_prelude_declares():
    prelude = "".join(path.read_text(encoding="utf-8") for path in (MODELS / "prelude").glob("*.h"))
    for struct, orders in tables.constructors().items():
        body = re.search(rf"struct {struct} \{{.*?\}};\n(?! )", prelude, re.DOTALL)[0]
        assert {name for order in orders for name in order} <= set(re.findall(r"\w+", body))


@pytest.mark.parametrize(
    ("text", "arch"),
    [
        ("Ascend910B3", "2201"),
        ("ascend910_93", "2201"),
        ("ascend910_95", "3510"),
        ("dav-3510", "3510"),
        ("950", "3510"),
        ("Ascend310P3", "2002"),
        ("310b", "3002"),
    ],
)
def test_product_names(text, arch):
    assert sdk.canonical_arch(text) == arch


@pytest.mark.parametrize("text", ["", "ascend910", "sm_80"])
def test_an_unknown_chip_is_a_clear_error(text):
    with pytest.raises(InputError, match="unknown architecture.*2201"):
        sdk.canonical_arch(text)


def test_sdk_headers_are_told_from_the_users():
    assert all(map(sdk.is_sdk_header, ["kernel_operator.h", "lib/matmul_intf.h"]))
    assert not any(map(sdk.is_sdk_header, ["kernel_add.h", "../inc/kernel_utils.h"]))


def test_the_model_file_in_the_manual_works(events, tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1])
    found = events("mylib::RowNorm(a, b, 3, 12);", before="namespace mylib {}", models=(str(path),))
    assert (found.runs("dst"), found.broken) == ([(0, 144)], ["api/argument"])
    assert [(edge.source, edge.destination) for edge in found.of(Edge)] == [("V", "S")]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "version = 1"),
        ("version = 2", "version is 2"),
        ("version = 1\ncall = 3", r"\[\[call\]\]"),
        ("version = ", "line 1|end of document"),
        (ROW, "call 1: it needs"),
        (ROW + 'form = [""]', "did you mean `forms`"),
        (ROW + 'forms = "out a"', "must be a list"),
        (ROW + 'forms = ["output a"]', "not a kind"),
        (ROW + 'forms = ["out a"]', "needs a `pipe`"),
        (ROW + 'forms = ["out a"]\npipe = "VEC"', "unknown pipe"),
        (ROW + 'forms = ["out a"]\npipe = "V"\nelements = { b = 1 }', "unknown tensor"),
        (ROW + 'forms = ["out a"]\npipe = "V"\nelements = { a = "n" }', "unknown parameter"),
        (ROW + 'forms = ["out a"]\npipe = "V"\nelements = { a = "open(a)" }', "formula cannot"),
        (ROW + 'forms = [""]\nafter = ["V>"]', "unknown pipe"),
    ],
)
def test_a_bad_model_file_is_a_clear_error(tmp_path, text, complaint):
    path = tmp_path / "mine.toml"
    path.write_text(text)
    with pytest.raises(InputError, match=complaint) as caught:
        sdk.load_library("2201", [str(path)])
    assert "mine.toml" in str(caught.value)


def test_a_missing_model_file_is_a_clear_error(tmp_path):
    with pytest.raises(InputError, match="cannot read the model file"):
        sdk.load_library("2201", [str(tmp_path / "absent.toml")])


def test_a_model_file_can_describe_methods(events, tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(ROW + 'classes = ["Unit"]\nforms = ["out a"]\npipe = "V"\nelements = { a = 2 }')
    before = "struct Unit { void F(LocalTensor<float> t); };"
    assert events("Unit u; u.F(a);", before=before, models=(str(path),)).runs("a") == [(0, 8)]
