"""A tape predicts what the host does for other sizes, and the search aims by it."""

import operator
from types import SimpleNamespace

import pytest
from halving_edits import (
    BUFFER,
    PLANNED,
    SPARE,
    X,
    attributes,
    dimension,
    rules,
    second_input,
    shapes,
    spare_if,
)
from hypothesis import given
from hypothesis import strategies as st

from ascendlint.launch.aiming import Aims, Space
from ascendlint.launch.search import Search
from ascendlint.launch.shapes import USUAL_SIZES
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


def test_a_guess_takes_the_size_that_the_host_compares_with(check):
    """Only `w` has to change, though `x` has the same sizes in the first guess."""
    wanted = f"{dimension(1, 1)} != {dimension(0)} * {dimension(1)} || {dimension(0, 1)} != 3"
    assert check(*second_input(), ("length == 0", wanted)) == []


def test_a_guess_makes_scalars_of_the_inputs_that_one_loop_tests(check):
    names = "abc"
    scalars = "for (int i = 1; i < 4; ++i) if (context->GetInputShape(i)->GetStorageShape()"
    edits = [
        (X, X + "".join(X.replace('"x"', f'"{x}"') for x in names)),
        ("GM_ADDR x,", "GM_ADDR x," + "".join(f" GM_ADDR {x}," for x in names)),
        (PLANNED, f"{scalars}.GetShapeSize() > 1) return ge::GRAPH_FAILED; {PLANNED}"),
    ]
    assert check(*edits) == []


def test_a_guessed_list_gets_a_number_for_each_axis(check):
    window = attributes('("window").AttrType(REQUIRED).ListInt()')
    assert (
        check(window, ("length == 0", "context->GetAttrs()->GetListInt(0)->GetSize() != 2")) == []
    )


def test_inputs_that_a_loop_declares_have_their_macros(check):
    loop = 'static const char* names[] = {"x", "w"}; for (auto name : names) '
    edits = [
        (X, loop + X.replace('"x"', "name")),
        second_input()[1],
        ("<float> src", "<DTYPE_W> src"),
    ]
    assert check(*edits) == []
    assert check.unit["status"] == "complete" and not check.unit["notes"][1:]


@pytest.mark.parametrize("is_copied", [False, True])
def test_bit_fields_reach_the_kernel_each_with_its_own_value(check, is_copied):
    fields = ("length, share;", "length, share; uint32_t low : 3, spare : 1; int32_t less : 9;")
    sets = f"{PLANNED} plan->spare = length > 99999; plan->low = 7; plan->less = -32;"
    room = BUFFER.replace("1024", "1049 + plan.low + plan.less + plan.spare * 400000")
    edits = [fields, (PLANNED, sets), (BUFFER, room)]
    if is_copied:
        copy = "memcpy(context->GetTilingData<char>(), plan, sizeof(own)); context->GetWork"
        edits += [
            (
                "HalvePlan* plan = context->GetTilingData<HalvePlan>();",
                "HalvePlan own, *plan = &own;",
            ),
            ("context->GetWork", f"context->GetRawTilingData()->SetDataSize(sizeof(own)); {copy}"),
            ("context->GetTilingData<char>()", "context->GetRawTilingData()->GetData()"),
        ]
    (finding,) = check(*edits)
    assert "buffers take 401024 bytes" in finding["message"]


def test_the_bank_of_tuned_tilings_is_empty(check):
    declared = "namespace RuntimeKb { uint32_t QueryBank(const void*, size_t); }"
    asked = ("length == 0", "RuntimeKb::QueryBank(&length, 8) == 0 || pthread_self() == 0")
    assert (
        check(("static ge::graphStatus Tile", f"{declared} static ge::graphStatus Tile"), asked)
        == []
    )


def test_a_kernel_that_branches_on_a_scalar_input_is_run_with_one_there(check):
    order = "GlobalTensor<float> order; order.SetGlobalBuffer((__gm__ float*)w);"
    branch = ("TPipe pipe;", f"{order} if (int(order.GetValue(0)) != 1) return; TPipe pipe;")
    (finding,) = check(*second_input(), branch, *spare_if("length > 9999"), inputs=((200,), (1,)))
    assert "w = float[1] holding [1.0]" in finding["notes"][0]


def test_a_size_that_no_tensor_has_is_still_bounded():
    """Else the search would raise it for ever."""
    call = Call((Tensor((8,), "DT_FLOAT"),))
    space = Space(call, [SimpleNamespace(size=5, links=(), completed=call)], USUAL_SIZES)
    assert [space.admits((size,)) for size in (0, 7, 1 << 40)] == [False, True, False]


def test_a_product_that_leaves_64_bits_wraps_while_it_is_recorded(check):
    """A `uint64_t` has no bits left after two shifts by 32, so the host never sets `spare`."""
    mixed = "(length * 0x9E3779B97F4A7C15UL >> 32 >> 32) != 0"
    assert check(*spare_if(mixed)) == []


def test_a_shift_by_a_size_stays_small_when_its_guard_is_not_heeded():
    tape = Tape()
    call = Call(())
    tape.record((5,), lambda sizes: Launch(call, Acceptance.OK, fields={"mask": 1 << sizes[0]}))
    shifted = [tape.repeat((size,), ())[1][tape.fields["mask"]] for size in (63, 1 << 24)]
    assert shifted[0] == 1 << 63 and 64 < shifted[1].bit_length() < 2000


@pytest.mark.parametrize(("room", "found"), [(100_000, ["mem/bounds"]), (190_000, [])])
def test_a_search_that_ends_early_still_tries_a_size_near_the_limit(
    check, monkeypatch, room, found
):
    """No test of the host marks the count of tiles at which the kernel's own list is full."""
    monkeypatch.setattr(Search, "_ladder", lambda *_: iter(()))
    monkeypatch.setattr(Search, "_joint", lambda *_: iter(()))
    monkeypatch.setattr(Aims, "take", lambda _: None)
    monkeypatch.setattr(Aims, "take_untrodden", lambda _: None)
    edits = [
        (BUFFER, f"{BUFFER} TBuf<> marks; pipe.InitBuffer(marks, {room});"),
        ("Muls(", "marks.Get<uint8_t>().SetValue(done / 1536, 1); Muls("),
    ]
    assert rules(check(*edits, inputs=((2, 3, 5),))) == found
