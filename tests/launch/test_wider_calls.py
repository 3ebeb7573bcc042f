"""Calls that no example suggests: past 32 bits, and with axes around the one that is named."""

import pytest
from halving_edits import PLANNED, attributes, dimension, rules, shapes, spare_if

NARROW = ("const uint64_t start", "const int32_t first = GetBlockIdx() * plan.share; auto start")
FROM_FIRST = ("float*)x + start", "float*)x + first")
EIGHT_BLOCKS = ("(length + 3) / 4", "(length + 7) / 8")


def refusing(size):
    return PLANNED, f"if ({size} > INT32_MAX) return ge::GRAPH_FAILED; {PLANNED}"


def test_a_guard_that_leaves_out_the_product_lets_an_offset_wrap(check):
    (finding,) = check(NARROW, FROM_FIRST, EIGHT_BLOCKS, refusing(dimension(0)), inputs=((40, 64),))
    assert (finding["rule"], finding["severity"]) == ("mem/offset-overflow", "warning")
    rows, columns = shapes(finding)[0]
    assert rows < 2**31 < rows * columns


@pytest.mark.parametrize(
    "edits",
    [
        [NARROW, FROM_FIRST, EIGHT_BLOCKS, refusing("length")],
        [refusing(dimension(0))],
        [NARROW, FROM_FIRST, EIGHT_BLOCKS],
    ],
    ids=["refused", "wide enough", "not meant for such sizes"],
)
def test_no_offset_is_said_to_wrap(check, edits):
    assert check(*edits, inputs=((40, 64),)) == []


def test_an_axis_gets_others_around_it(check):
    axis = attributes('("axis").AttrType(OPTIONAL).Int(0)')
    rank = "context->GetInputShape(0)->GetStorageShape().GetDimNum()"
    named = "*context->GetAttrs()->GetInt(0)"
    inner = spare_if(f"{named} > 0 && {named} + 1 < {rank}")
    assert rules(check(axis, *inner, inputs=((64,),))) == ["mem/capacity"]
