"""The search blames an operator only on calls that keep their meaning, and once for each cause."""

import json
from itertools import permutations
from math import prod

import halving
import pytest
from halving_edits import (
    BUFFER,
    CONFIG,
    LENGTH,
    PLANNED,
    X,
    attributes,
    dimension,
    rules,
    second_input,
    shapes,
    spare_if,
)

from ascendlint.launch.relatives import grown
from ascendlint.launch.seeding import left_open
from ascendlint.launch.shapes import resized
from ascendlint.launches import Call, Tensor


def test_the_operator_itself_is_clean(check):
    assert check() == []


def test_the_axis_that_a_format_fixes_is_not_varied(check):
    example = {"inputs": ((2, 3, 5, 7, 16),), "layout": "NC1HWC0"}
    layout = ("FORMAT_ND", "FORMAT_NC1HWC0")
    assert check(layout, *spare_if(f"{dimension(4)} != 16"), **example) == []
    assert rules(check(layout, *spare_if(f"{dimension(3)} > 99"), **example)) == ["mem/capacity"]


def test_an_attribute_that_repeats_a_size_changes_with_it(check):
    groups = attributes('("groups").AttrType(REQUIRED).Int()')
    value = "*context->GetAttrs()->GetInt(0)"
    example = {"inputs": ((32, 100),), "attrs": "{'groups': 32}"}
    assert check(groups, *spare_if(f"{dimension(0)} != {value}"), **example) == []
    assert rules(check(groups, *spare_if(f"{value} > 99"), **example)) == ["mem/capacity"]


def test_no_size_is_made_smaller_than_a_number_that_it_held(check):
    top = attributes('("k").AttrType(REQUIRED).Int()')
    too_few = spare_if(f"{dimension(0)} < *context->GetAttrs()->GetInt(0)")
    assert check(top, *too_few, inputs=((100,),), attrs="{'k': 5}") == []


def test_a_size_that_must_be_twice_another_follows_it(check):
    refusal = ("length == 0", f"{dimension(0)} != 2 * {dimension(0, 1)}")
    edits = [*second_input(), refusal, *spare_if("length > 9999")]
    (finding,) = check(*edits, inputs=((200,), (100,)))
    (x,), (w,) = shapes(finding)
    assert (finding["rule"], x) == ("mem/capacity", 2 * w)


def test_a_size_that_only_an_output_has_is_not_varied_alone(check):
    length = "context->GetOutputShape(0)->GetStorageShape().GetShapeSize()"
    edits = [(LENGTH, f"{length};"), *spare_if(f"length > {dimension(0)}")]
    gathering = ("src[done]", "src[src.GetValue(0) > 0 ? done : 0]")
    found = check(*edits, gathering, inputs=((300,),), output=(100,), infers=False)
    assert "mem/capacity" not in rules(found)


def test_a_size_that_only_an_output_has_follows_the_input_that_it_is_near(check):
    """The kernel takes its length from the output, so it fits whatever the input's length is."""
    length = (LENGTH, "context->GetOutputShape(0)->GetStorageShape().GetShapeSize();")
    example = {"inputs": ((302,),), "output": (300,), "infers": False}
    assert check(length, *spare_if(f"{dimension(0)} != length + 2"), **example) == []
    (finding,) = check(length, *spare_if(f"{dimension(0)} > 999"), **example)
    ((size,),) = shapes(finding)
    assert f"x = float[{size}], y = float[{size - 2}]" in finding["notes"][1]
    assert finding["severity"] == "error"
    assert finding["notes"][0] == "the shape of `y` is a guess that nothing confirms"


def test_a_fault_of_the_host_is_shrunk_without_breaking_a_relation(check):
    """The host fails before it finds that `x` is not twice as long as `w`."""
    test = f"64 / (9999 / length) == 99 || {dimension(0)} != 2 * {dimension(0, 1)}"
    (finding,) = check(*second_input(), ("length == 0", test), inputs=((200,), (100,)))
    (x,), (w,) = shapes(finding)
    assert (finding["rule"], x) == ("launch/division-by-zero", 2 * w)


def test_an_example_keeps_its_outputs_type_but_takes_the_inferred_shape():
    given, inferred = Tensor((100,), "DT_INT8"), Tensor((300,), "DT_FLOAT")
    assert left_open(given, inferred) == Tensor(None, "DT_INT8")
    assert left_open(given, inferred._replace(shape=None)) == given


def test_a_guess_gives_an_input_the_rank_that_the_host_asks_for(check):
    ranks = [f"context->GetInputShape({x})->GetStorageShape().GetDimNum()" for x in (0, 1)]
    refusal = ("length == 0", f"{ranks[0]} != 2 || {ranks[1]} != 1")
    assert check(*second_input(), refusal) == []


def test_no_fault_counts_on_a_call_that_breaks_a_relation_taken_on_trust(check):
    """The host takes its length from `w`, which the caller must make half as long as `x`."""
    length = (LENGTH, f"2 * {dimension(0, 1)};")
    edits = [*second_input(), length, *spare_if(f"{dimension(0)} != length")]
    assert check(*edits, inputs=((200,), (100,))) == []


def test_nothing_rests_on_a_guessed_number_that_the_kernel_does_not_confirm(check):
    heads = attributes('("heads").AttrType(REQUIRED).Int()')
    gathering = ("src[done]", "src[src.GetValue(0) > 0 ? done : 0]")
    edits = [heads, *spare_if("*context->GetAttrs()->GetInt(0) < 4")]
    assert rules(check(*edits)) == ["mem/capacity"]
    assert "mem/capacity" not in rules(check(*edits, gathering))


def test_a_guess_keeps_the_rank_of_an_example_whose_output_is_wrong(check):
    example = {"inputs": ((2, 30, 50),), "output": (7,), "infers": False}
    (finding,) = check(*spare_if("length > 9999"), **example)
    assert len(shapes(finding)[0]) == 3


def test_a_window_may_leave_elements_unread_that_one_core_would_load(check):
    every = "platform_ascendc::PlatformAscendC(context->GetPlatformInfo()).GetCoreNumAiv()"
    edits = [
        ("length, share;", "length, share, skipped;"),
        (PLANNED, f"{PLANNED} plan->skipped = {every} > 2 && length > 64;"),
        ("src[done], run", "src[done + (start + done == 0) * plan.skipped], run"),
    ]
    assert rules(check(*edits)) == ["launch/unread-input"]
    window = attributes(*(f'("{x}").AttrType(OPTIONAL).ListInt({{2}})' for x in ("size", "step")))
    assert check(*edits, window) == []


def test_buffers_that_do_not_fit_are_one_finding(check):
    more = "TBuf<> other; pipe.InitBuffer(other, plan.share * 4);"
    edit = (BUFFER, f"pipe.InitBuffer(buffer, 1024 + plan.share * 4);\n{more}")
    assert rules(check(edit)) == ["mem/capacity"]


def test_blocks_that_leave_two_tensors_at_once_are_one_finding(check):
    findings = check(("GetShapeSize();", "GetShapeSize() + 4095 & ~4095;"))
    (error,) = (x for x in findings if x["severity"] == "error")
    assert error["rule"] == "mem/global-extent"


def test_all_sizes_are_made_small_at_once(check):
    (finding,) = check(("(length + 3) / 4;", "(length + 3) / 4 + 0 / (length / 4);"))
    assert finding["rule"] == "launch/division-by-zero"


def test_an_axis_of_one_in_the_example_is_grown(check):
    (finding,) = check(*spare_if(f"{dimension(0)} > 1"), inputs=((1, 100),))
    assert shapes(finding)[0][0] > 1


def test_an_optional_input_that_the_host_needs_is_not_left_out(check):
    optional = ('Input("w").ParamType(REQUIRED)', 'Input("w").ParamType(OPTIONAL)')
    shape = "context->GetOptionalInputShape(1)"
    example = {"inputs": ((200,), (200,))}
    reading = ("length == 0", f"{shape}->GetStorageShape().GetDim(0) == 0")
    assert check(*second_input(), optional, reading, **example) == []
    found = check(*second_input(), optional, *spare_if(f"{shape} == nullptr"), **example)
    assert rules(found) == ["mem/capacity"]


def test_a_switch_is_tried_both_ways(check):
    switch = attributes('("fast").AttrType(OPTIONAL).Bool(false)')
    assert rules(check(switch, *spare_if("*context->GetAttrs()->GetBool(0)"))) == ["mem/capacity"]


def test_without_inference_an_output_that_the_kernel_confirms_has_an_extent(check):
    rounded = ("dst[done], tile, run", "dst[done], tile, {1, 1024, 0, 0, 0}")
    assert "mem/global-extent" in rules(check(rounded, infers=False))


def test_an_output_whose_extent_stays_unknown_is_said_to_be(check):
    assert (
        check(("(__gm__ float*)y + start", "(__gm__ float*)y + 2 * start + 8"), infers=False) == []
    )
    assert "the extent of `y` is not known, so it was not checked" in check.unit["notes"]


def test_cores_may_read_back_a_number_that_each_of_them_has_stored(check):
    scratch = "__gm__ int64_t* note = (__gm__ int64_t*)space; note[0] = {}; if (!note[0]) return;"
    room = ("(1)[0] = 0;", "(1)[0] = 1 << 25;")
    same = check(room, ("TPipe pipe;", scratch.format("plan.length") + " TPipe pipe;"))
    own = check(room, ("TPipe pipe;", scratch.format("GetBlockIdx() + 1") + " TPipe pipe;"))
    assert "core/race" not in rules(same)
    assert "core/race" in rules(own)


def test_a_kernel_reads_the_field_after_a_nested_struct_where_the_host_put_it(check):
    """The framework pads a nested struct to 8 bytes, for the host and the kernel alike."""
    nested = """#include "register/tilingdata_base.h"
    namespace optiling {
    BEGIN_TILING_DATA_DEF(Inner) TILING_DATA_FIELD_DEF(uint32_t, a); END_TILING_DATA_DEF;
    BEGIN_TILING_DATA_DEF(Outer)
    TILING_DATA_FIELD_DEF(uint32_t, first); TILING_DATA_FIELD_DEF_STRUCT(UnPadTiling, sdk);
    TILING_DATA_FIELD_DEF_STRUCT(Inner, inner);
    TILING_DATA_FIELD_DEF(uint32_t, length); TILING_DATA_FIELD_DEF(uint32_t, share);
    END_TILING_DATA_DEF;
    REGISTER_TILING_DATA_CLASS(Halve, Outer) }"""
    saved = """optiling::Outer outer; outer.set_length(length); outer.set_share(plan->share);
    auto raw = context->GetRawTilingData();
    outer.SaveToBuffer(raw->GetData(), raw->GetCapacity()); raw->SetDataSize(outer.GetDataSize());
    context->GetWorkspaceSizes"""
    edits = [
        ("static ge::graphStatus Tile", f"{nested}\nstatic ge::graphStatus Tile"),
        ("HalvePlan* plan = context->GetTilingData<HalvePlan>();", "HalvePlan p, *plan = &p;"),
        ("context->GetWorkspaceSizes", saved),
        ("REGISTER_TILING_DEFAULT(HalvePlan);", ""),
    ]
    assert check(*edits) == []
    (finding,) = check(*edits, (BUFFER, "pipe.InitBuffer(buffer, 1024 + plan.length);"))
    assert finding["witness"] == {"length": prod(shapes(finding)[0])}


def kernels_own_struct(fields):
    return ('#include "plan.h"', f"struct HalvePlan {{ {fields} }};")


def test_a_tiling_field_that_is_too_narrow_or_is_never_sent_is_an_error(check):
    narrow = kernels_own_struct("uint16_t length, unused[3]; uint64_t share;")
    assert "launch/tiling-struct" in rules(check(narrow))
    longer = kernels_own_struct("uint64_t length, share, room;")
    assert rules(check(longer)) == []
    (finding,) = check(longer, (BUFFER, "pipe.InitBuffer(buffer, plan.room);"))
    assert finding["message"] == "the kernel reads `room` at byte 16 of 16 bytes of tiling data"
    assert check(kernels_own_struct("int64_t length; uint32_t share;")) == []


def test_an_entry_has_the_name_that_the_definition_gives(check):
    renamed = ("void halve(", "void halve_all(")
    assert rules(check(renamed)) == ["launch/entry-name"]
    interface = f'{CONFIG}.ExtendCfgInfo("opInterface.value", "halve_all"); {CONFIG}'
    assert check(renamed, (CONFIG, interface)) == []


def test_a_parameter_too_many_is_an_error_and_swapped_names_are_a_warning(check):
    (finding,) = check(("GM_ADDR space,", "GM_ADDR z, GM_ADDR space,"))
    assert (finding["rule"], finding["severity"]) == ("launch/parameters", "error")
    (finding,) = check(("GM_ADDR x, GM_ADDR y,", "GM_ADDR y, GM_ADDR x,"))
    assert (finding["rule"], finding["severity"]) == ("launch/parameters", "warning")


def test_the_workspace_is_checked_where_the_kernel_asks_the_system_for_it(check):
    store = "DataCopyPad(dst[done], tile, run);"
    spare = "GlobalTensor<float> w; w.SetGlobalBuffer((__gm__ float*)GetSysWorkSpacePtr());"
    found = check((store, f"{store} {spare} DataCopyPad(w[start], tile, run);"))
    assert "launch/workspace" in rules(found)


def test_a_launch_goes_on_after_data_decides_how_a_slot_is_freed(check):
    queue = "TQue<TPosition::VECIN, 1> queue; pipe.InitBuffer(queue, 1, 32);"
    body = """LocalTensor<float> slot = queue.AllocTensor<float>();
    if (src.GetValue(0) > 0) { Duplicate(slot, 0.0f, 8); queue.FreeTensor(slot); }
    else { queue.FreeTensor(slot); }
    if (done + plan.length > 4096 + 512) { Duplicate(tile, 0.0f, plan.share); }
    const uint32_t count"""
    found = check((BUFFER, BUFFER + queue), ("const uint32_t count", body), inputs=((4096,),))
    assert [shapes(x) for x in found if x["rule"] == "mem/bounds"] == [[[4096]]]


def test_a_fault_is_a_warning_if_an_output_of_unknown_shape_turns_out_huge(check):
    square = ("dst[done]", "dst[done + (start + done) * plan.length]")
    edits = [square, *spare_if("length > 99999")]
    found = check(*edits, infers=False)
    assert [x["severity"] for x in found if x["rule"] == "mem/capacity"] == ["warning"]
    assert "mem/capacity" in rules(check(square, *spare_if("length > 999"), infers=False))


def test_a_constant_that_spells_an_outputs_shape_follows_it():
    spelt = Tensor((3,), "DT_INT64", value=(2, 1, 40))
    call = Call((spelt,), (Tensor((2, 1, 40), "DT_FLOAT"),))
    for changed in (resized(call, {2: 9, 40: 1}), *grown(call)):
        assert changed.inputs[0].value == changed.outputs[0].shape != (2, 1, 40)


def test_an_absent_input_has_no_macros_if_a_binary_is_built_without_it(check, write):
    optional = X + X.replace('"x"', '"w"').replace("REQUIRED", "OPTIONAL")
    more = f"""{BUFFER}
    #ifdef DTYPE_W
    TBuf<> more; pipe.InitBuffer(more, plan.spare * 400000);
    #endif
    """
    absent = spare_if("context->GetOptionalInputShape(1) == nullptr")
    edits = [(X, optional), second_input()[1], absent[0], absent[2], (BUFFER, more)]
    assert rules(check(*edits)) == ["mem/capacity"]
    binary = {"inputs": [{"name": "x", "dtype": "float32"}, None]}
    write("halve/op_host/config/ascend910b/halve_binary.json", json.dumps({"op_list": [binary]}))
    assert check(*edits) == []


def test_an_entry_that_was_not_understood_is_not_launched(write, cli):
    kernel, _ = halving.write_operator(write)
    unread = halving.KERNEL.replace("GM_ADDR x,", "GM_ADDR x, auto... more,")
    write(halving.KERNEL_PATH, unread)
    report = cli(str(kernel), "--format", "json").json
    assert report["units"][0]["no_launch"] == "the kernel's entry was not understood"
    assert "launch/parameters" not in rules(report["findings"])


def test_a_tail_that_a_copy_drops_is_an_error_unless_a_later_copy_writes_it(check):
    whole = "DataCopyPad(dst[done], tile, run);"
    short = "DataCopy(dst[done], tile, count);"
    before, after = (" PipeBarrier<PIPE_MTE3>(); ".join(x) for x in permutations((whole, short)))
    for copies, severity in ((short, "error"), (before, "error"), (after, "warning")):
        found = [x for x in check((whole, copies)) if x["rule"] == "copy/partial-block"]
        assert [x["severity"] for x in found] == [severity]


@pytest.mark.parametrize(("repeats", "expected"), [(1, []), (2, ["mem/narrowing"])])
def test_a_stride_that_is_cut_short_matters_only_between_repeats(check, repeats, expected):
    call = (
        f"uint8_t step = plan.share; uint8_t times = plan.length > 0 ? {repeats} : 0;"
        "if (plan.share % 256 == 0) { Muls(tile, tile, 1.0f, 8, times, {1, 1, step, step}); }"
    )
    edit = ("Muls(tile, tile, 0.5f, count);", call)
    assert [x for x in rules(check(edit, inputs=((1024,),))) if "narrow" in x] == expected


def test_each_chips_kernel_goes_with_its_own_definition(write, cli):
    halving.write_operator(write)
    write("halve/op_kernel/arch35/halve.cpp", halving.KERNEL.replace('"plan.h"', '"../plan.h"'))
    write("halve/op_host/arch35/halve_def.cpp", halving.DEFINITION.replace("910b", "950"))
    for path in (halving.KERNEL_PATH, "halve/op_kernel/arch35/halve.cpp"):
        (unit,) = cli(path, "--format", "json").json["units"]
        assert unit["launches"] > 0, unit["no_launch"]


def test_a_guess_is_cut_down_to_the_columns_that_the_kernel_reads(check):
    rows = (LENGTH, f"{dimension(0)} * 7;")
    output = (
        "*context->GetInputShape(0);",
        "gert::Shape({context->GetInputShape(0)->GetDim(0), 7});",
    )
    is_flat = (PLANNED, f"{PLANNED} if ({dimension(1)} < 7) return ge::GRAPH_FAILED;")
    (finding,) = check(rows, output, *spare_if("length > 500000"), is_flat)
    assert shapes(finding)[0][1] == 7


@pytest.mark.parametrize(("first", "expected"), [(0, []), (-1, ["launch/unread-input"])])
def test_an_unread_element_is_no_fault_if_a_table_masks_it_out(check, first, expected):
    every = "platform_ascendc::PlatformAscendC(context->GetPlatformInfo()).GetCoreNumAiv()"
    table = f"constexpr __gm__ int32_t KEPT[256] = {{{first}{', -1' * 255}}};"
    masking = """GlobalTensor<int32_t> table; table.SetGlobalBuffer((__gm__ int32_t*)KEPT);
        DataCopy(buffer.Get<int32_t>()[256], table, 256); PipeBarrier<PIPE_ALL>();
        auto bits = buffer.Get<int16_t>(); And(bits, bits, bits[512], count * 2);"""
    edits = [
        ("length, share;", "length, share, skipped;"),
        (PLANNED, f"{PLANNED} plan->skipped = {every} > 2 && length > 64;"),
        ("src[done], run", "src[done + (start + done == 0) * plan.skipped], run"),
        ("using namespace AscendC;", f"using namespace AscendC; {table}"),
        (BUFFER, "pipe.InitBuffer(buffer, 2048);"),
        ("Muls(tile, tile, 0.5f, count);", masking),
    ]
    assert rules(check(*edits)) == expected


@pytest.mark.parametrize(
    "is_exact",
    [
        'std::strcmp(mode, "fast") != 0 && std::strcmp(mode, "exact") == 0',
        'std::map<std::string, int>{{"fast", 0}, {"exact", 1}}.at(mode)',
    ],
)
def test_a_mode_that_only_the_host_names_is_tried(check, is_exact):
    mode = (PLANNED, f"const char* mode = context->GetAttrs()->GetStr(0); {PLANNED}")
    edits = (attributes('("mode").AttrType(OPTIONAL).String("fast")'), *spare_if(is_exact), mode)
    (finding,) = check(*edits)
    assert (finding["severity"], finding["rule"]) == ("error", "mem/capacity")
    assert 'mode = "exact"' in finding["notes"][0]


def test_an_optional_input_that_no_example_has_gets_the_shape_that_the_kernel_reads(check):
    bias = X.replace('"x"', '"bias"').replace("REQUIRED", "OPTIONAL")
    load = """if (plan.has_bias) {
        GlobalTensor<float> row; row.SetGlobalBuffer((__gm__ float*)bias);
        DataCopy(tile, row, 64); PipeBarrier<PIPE_ALL>(); Duplicate(tile, 0.0f, 512); PipeBarrier<PIPE_ALL>();
    }
    for (uint64_t done"""  # noqa: E501
    (finding,) = check(
        (X, X + bias),
        ("GM_ADDR x,", "GM_ADDR x, GM_ADDR bias,"),
        ("length, share;", "length, share, has_bias;"),
        (PLANNED, f"{PLANNED} plan->has_bias = context->GetOptionalInputShape(1) != nullptr;"),
        ("for (uint64_t done", load),
        ("plan.has_bias) {", "plan.has_bias) { const uint32_t rows = plan.has_bias;"),
        ("0.0f, 512", "0.0f, 512 * rows"),
    )
    assert (finding["rule"], shapes(finding)[1]) == ("mem/bounds", [64])
