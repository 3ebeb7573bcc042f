"""A tape predicts what the host does for other sizes, and the search aims by it."""

import operator

import pytest
from halving_edits import BUFFER, PLANNED, SPARE, X, dimension, rules, shapes
from hypothesis import given
from hypothesis import strategies as st

from ascendlint.launch.tapes import Tape, Traced
from ascendlint.launches import Acceptance, Call, Launch, Tensor
from ascendlint.positions import NOWHERE


def split(rows, columns):
    tile = min(4096 // columns, rows)
    if tile == 0:
        return {"tile": 0}
    return {"tile": tile, "tail": rows - (-(-rows // tile) - 1) * tile, "low": (columns << 2) & 31}


def recorded(sizes):
    def host(traced):
        tape.where = lambda: NOWHERE
        call = Call((Tensor(tuple(traced), "DT_FLOAT"),))
        return Launch(call, Acceptance.OK, fields=split(*traced))

    tape = Tape()
    return tape, tape.record(sizes, host)


SIZES = st.tuples(st.integers(1, 9000), st.integers(1, 9000))


@given(SIZES, SIZES)
def test_while_its_guards_hold_a_tape_gives_what_the_host_would(first, other):
    tape, _ = recorded(first)
    failed, values = tape.repeat(other, tape.guards)
    if failed is None:
        assert {k: values[at] for k, at in tape.fields.items()}.items() <= split(*other).items()
    assert tape.repeat(first, tape.guards)[0] is None


def test_a_guard_fails_where_the_host_goes_the_other_way():
    tape, _ = recorded((100, 100))
    assert tape.repeat((100, 4096), tape.guards)[0] is None
    assert tape.guards[tape.repeat((100, 4097), tape.guards)[0]].form[0] is operator.eq


def test_no_traced_number_is_left_in_the_launch():
    _, launch = recorded((100, 100))
    assert launch.fields == split(100, 100)
    assert Traced not in map(type, (*launch.fields.values(), *launch.call.inputs[0].shape))


@pytest.mark.parametrize("divide", ["{} / {}", "Ops::Base::FloorDiv<uint64_t>({}, {})"])
def test_a_divisor_that_is_zero_in_a_narrow_range_is_found(check, divide):
    """The host decides that a row fits with more room than it then has."""
    rows = divide.format(49000, dimension(1))
    planned = f"if ({dimension(1)} <= 50000) plan->length = {dimension(0)} % ({rows}); {PLANNED}"
    (finding,) = check((PLANNED, planned))
    assert finding["rule"] == "launch/division-by-zero"
    assert 49000 < shapes(finding)[0][1] <= 50000


def test_the_sizes_that_fill_the_buffers_most_are_found(check):
    """No branch of the host marks the few sizes for which the rounded row does not fit."""
    planned = f"{PLANNED} plan->spare = {dimension(1)} <= 49150 ? {dimension(1)} : 0;"
    (finding,) = check(
        SPARE[0], (PLANNED, planned), (BUFFER, BUFFER.replace("1024", "1024 + plan.spare * 4"))
    )
    assert finding["rule"] == "mem/capacity" and 48800 < shapes(finding)[0][1] <= 49150


def test_a_table_with_indices_and_rows_is_guessed_from_the_types(check):
    indices = X.replace('"x"', '"at"').replace("DT_FLOAT", "DT_INT32")
    rank = "context->GetInputShape(1)->GetStorageShape().GetDimNum()"
    wanted = f"{rank} != 2 || {dimension(1, 1)} != 1 || {dimension(0, 1)} != {dimension(0, 2)}"
    edits = [
        (X, X + indices + X.replace('"x"', '"rows"')),
        ("GM_ADDR x,", "GM_ADDR x, GM_ADDR at, GM_ADDR rows,"),
        ("length == 0", f"{wanted} || {dimension(1)} != {dimension(1, 2)}"),
    ]
    assert check(*edits) == []


def test_a_kernel_too_large_for_all_modes_is_built_for_each_launchs_own(check, monkeypatch):
    monkeypatch.setattr("ascendlint.engine.budget.STEPS_PER_PROGRAM", 2500)
    work = "Muls(tile, tile, 1.0f, 8); PipeBarrier<PIPE_V>();" * 10
    modes = "".join(f"if (plan.spare == {x}) {{ {work} }}" for x in range(2, 60))
    loop = "for (uint64_t done"
    edits = [*SPARE, (PLANNED, f"{PLANNED} plan->spare = length > 99999;"), (loop, modes + loop)]
    assert rules(check(*edits)) == ["mem/capacity"]
    assert check.unit["status"] == "partial"
