"""An operator with no example is searched through the PyTorch functions that call it."""

import halving
import pytest
from halving_edits import attributes, dimension, rules, second_input, shapes, spare_if

CALLS = "at::Tensor y = at::empty_like(x); EXEC_NPU_CMD(aclnnHalve, x, y); return y;"
IS_LONG = spare_if("length > 500000")


@pytest.fixture
def wrap(write):
    def wrap(body, parameters="const at::Tensor& x", path="bindings/csrc/halve.cpp"):
        write("ascendlint.toml", "")
        write(path, f"#include <torch/extension.h>\nat::Tensor halve({parameters})\n{{\n{body}\n}}")

    return wrap


@pytest.mark.parametrize("path", ["bindings/csrc/ops/a.cpp", "torch_ext/a.h", "halve/a.cpp"])
def test_a_call_that_the_wrapper_refuses_is_no_fault(check, wrap, path):
    wrap(f'TORCH_CHECK(x.numel() <= 500000, "too long"); {CALLS}', path=path)
    assert check(*IS_LONG) == []


def test_a_fault_within_the_wrappers_limit_names_its_arguments(check, wrap):
    wrap(f'TORCH_CHECK(x.dim() == 3 && x.size(2) == 7, "not a box") {CALLS}')
    (finding,) = check(*IS_LONG)
    (shape,) = shapes(finding)
    assert (finding["severity"], len(shape), shape[2]) == ("error", 3, 7)
    assert f"the call is from: halve(x = float{shape})" in finding["notes"]


def test_a_call_that_goes_to_another_operator_is_no_fault(check, wrap):
    other = "at::Tensor y = at::empty_like(x); EXEC_NPU_CMD(aclnnHalveLarge, x, y); return y;"
    wrap(f"if (x.numel() > 500000) {{ {other} }} {CALLS}")
    assert check(*IS_LONG) == []


@pytest.mark.parametrize(("axis", "expected"), [(1, []), (0, ["mem/capacity"])])
def test_a_limit_follows_its_axis_through_a_transpose(check, wrap, axis, expected):
    wrap(
        f"TORCH_CHECK(given.dim() == 2 && given.size({axis}) <= 2000);"
        f"at::Tensor x = given.transpose(0, 1).contiguous(); {CALLS}",
        "const at::Tensor& given",
    )
    assert rules(check(*spare_if(f"{dimension(0)} > 2000"))) == expected


def test_an_input_that_the_wrapper_makes_has_its_shape(check, wrap):
    wrap(
        "at::Tensor w = at::zeros({(x.size(0) + 15) / 16 * 16}, x.options());"
        + CALLS.replace("x, y", "x, w, y")
    )
    assert check(*second_input(), *spare_if(f"{dimension(0, 1)} % 16")) == []


def test_parameters_that_are_not_passed_on_get_the_values_that_are_checked(check, wrap):
    wrap(
        "TORCH_CHECK(window == 3); TORCH_CHECK(strides.size() == 2);"
        "TORCH_CHECK(x.numel() < 99999);" + CALLS.replace("x, y", "x, window, y"),
        "const at::Tensor& x, int64_t window, at::IntArrayRef strides",
    )
    (finding,) = check(attributes('("size").Int()'), *spare_if("length > 70000"))
    assert finding["launch"]["attrs"] in ([3], {"size": 3})


def test_the_command_that_repeats_a_fault_has_the_wrappers_output(check, wrap):
    wrap("TORCH_CHECK(x.dim() == 1);" + CALLS)
    (finding,) = check(*IS_LONG, infers=False)
    ((length,),) = shapes(finding)
    assert f"--shape y=float:{length}" in finding["again"]


def test_a_fault_that_one_of_two_wrappers_allows_is_reported(check, wrap):
    wrap(f"TORCH_CHECK(x.numel() <= 500000); {CALLS}")
    wrap(CALLS, path="bindings/csrc/unchecked.cpp")
    assert rules(check(*IS_LONG)) == ["mem/capacity"]


def test_wrappers_are_not_used_if_one_cannot_be_followed(check, wrap):
    wrap(f"TORCH_CHECK(x.numel() <= 500000); {CALLS}")
    wrap(f"at::Tensor x = all[0]; {CALLS}", "at::TensorList all", "bindings/csrc/lists.cpp")
    assert rules(check(*IS_LONG)) == ["mem/capacity"]


def test_a_check_that_is_not_understood_leaves_its_tensor_known(check, wrap):
    wrap(f"TORCH_CHECK(x.layout() == at::kStrided); TORCH_CHECK(x.numel() <= 500000); {CALLS}")
    assert check(*IS_LONG) == []


def test_an_example_shows_that_the_operator_has_other_callers(check, wrap):
    wrap(f"TORCH_CHECK(x.numel() <= 500000); {CALLS}")
    assert rules(check(*IS_LONG, inputs=((200,),))) == ["mem/capacity"]


def test_a_stated_call_does_not_go_through_the_wrapper(check, wrap, cli):
    wrap(f"TORCH_CHECK(x.numel() <= 500000); {CALLS}")
    assert check(*IS_LONG) == []
    report = cli(halving.KERNEL_PATH, "--shape", "x=float:600000", "--format", "json").json
    assert rules(report["findings"]) == ["mem/capacity"]


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("at::zeros_like(x)", []),
        ("at::empty_like(x)", ["launch/unwritten-output"]),
        ("made_elsewhere(x)", ["launch/unwritten-output"]),
    ],
)
def test_only_an_output_that_is_seen_to_be_filled_may_have_holes(check, wrap, output, expected):
    wrap(CALLS.replace("at::empty_like(x)", output))
    blocks = "SetBlockDim((length + plan->share - 1) / plan->share)"
    every = "platform_ascendc::PlatformAscendC(context->GetPlatformInfo()).GetCoreNumAiv()"
    found = rules(check((blocks, f"{blocks[:-1]} - ({every} > 2 && length > 99999))")))
    assert [x for x in found if x != "launch/unread-input"] == expected
