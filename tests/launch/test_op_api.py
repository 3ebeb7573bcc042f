"""An error on a call that the `op_api` layer is not seen to make is moved, or noted."""

import halving
import pytest
from halving_edits import attributes, dimension, shapes, spare_if

IS_LONG = spare_if("length > 500000")
LAUNCH = "ADD_TO_LAUNCHER_LIST_AICORE(Halve, OP_INPUT(x), OP_OUTPUT(y));"
HEADER = '#include "opdev/op_executor.h"\nusing namespace op;\n'
DECLARED = "const aclTensor* Halve(const aclTensor* x, int64_t mode, aclOpExecutor* executor)"
SHORT = "CHECK_RET(x->Numel() <= 500000, ACLNN_ERR_PARAM_INVALID);"
TWO_TYPES = (
    "({ge::DT_FLOAT}).Format({ge::FORMAT_ND})",
    "({ge::DT_FLOAT, ge::DT_INT32}).Format({ge::FORMAT_ND, ge::FORMAT_ND})",
)
IS_INTEGER = "context->GetInputDesc(0)->GetDataType() == ge::DT_INT32"
MODE = attributes('("style").AttrType(OPTIONAL).String("fast")')
IS_FAST = 'std::string(context->GetAttrs()->GetStr(0)) == "fast"'


@pytest.fixture
def layer(write):
    def layer(outer="", inner=LAUNCH, shape="x->GetViewShape()", path="halve/op_api/aclnn_a.cpp"):
        write("ascendlint.toml", "")
        write("halve/op_api/halve.h", f"{HEADER}namespace l0op {{ {DECLARED}; }}")
        write(
            "halve/op_api/halve.cpp",
            f'#include "halve.h"\nnamespace l0op {{ OP_TYPE_REGISTER(Halve);\n{DECLARED} {{\n'
            f"auto y = executor->AllocTensor({shape}, x->GetDataType());\n{inner}\nreturn y; }} }}",
        )
        write(
            path,
            '#include "../../halve/op_api/halve.h"\n'
            f"aclnnStatus {path[-11:-4]}GetWorkspaceSize(const aclTensor* x, int64_t mode,"
            " aclTensor* out, uint64_t* size, aclOpExecutor** executor) {\n"
            f"auto own = CREATE_EXECUTOR();\n{outer}\n"
            "auto y = l0op::Halve(x, mode, own.get());\n"
            "CHECK_RET(l0op::ViewCopy(y, out, own.get()), ACLNN_ERR_INNER_NULLPTR);\n"
            "return ACLNN_SUCCESS; }",
        )

    return layer


def verdict(findings):
    (finding,) = [x for x in findings if x["rule"] == "mem/capacity"]
    return finding["severity"], "".join(x for x in finding["notes"] if "`op_api`" in x)


def test_a_fault_on_a_call_that_the_layer_makes_stays(check, layer):
    layer()
    assert verdict(check(*IS_LONG)) == ("error", "")


def test_a_refused_call_gives_a_note_with_the_line(check, layer):
    layer(SHORT)
    severity, note = verdict(check(*IS_LONG))
    assert severity == "error"
    assert note.endswith("it turns the arguments away (halve/op_api/aclnn_a.cpp:4)")


def test_a_fault_within_the_limit_stays(check, layer):
    layer(SHORT)
    (finding,) = check(*spare_if("length > 3000"))
    assert finding["severity"] == "error"


def test_a_fault_moves_to_the_layers_limit(check, layer):
    layer("CHECK_RET(x->GetViewShape().GetDim(0) <= 70001, 1);")
    (finding,) = check(*spare_if(f"{dimension(0)} > 70000"), inputs=((200,),))
    assert (finding["severity"], shapes(finding)) == ("error", [[70001]])


def test_the_inner_function_is_asked_if_the_outer_cannot_be_followed(check, layer):
    inner = f"if (x->Numel() > 500000) ADD_TO_LAUNCHER_LIST_AICPU(Halve); else {LAUNCH}"
    layer("x = Unheard(x);", inner)
    severity, note = verdict(check(*IS_LONG))
    assert severity == "error"
    assert note.endswith("it launches something else (halve/op_api/halve.cpp:5)")


@pytest.mark.parametrize(("axis", "is_noted"), [(1, True), (0, False)])
def test_a_limit_follows_its_axis_through_a_transpose(check, layer, axis, is_noted):
    layer(
        f"CHECK_RET(x->GetViewShape().GetDim({axis}) <= 2000, 1); int64_t order[] = {{1, 0}};"
        "x = l0op::Transpose(x, own->AllocIntArray(order, 2), own.get());"
    )
    severity, note = verdict(check(*spare_if(f"{dimension(0)} > 2000"), inputs=((30, 8),)))
    assert (severity, bool(note)) == ("error", is_noted)


@pytest.mark.parametrize(("condition", "is_noted"), [(IS_INTEGER, True), ("true", False)])
def test_a_type_that_is_cast_away(check, layer, condition, is_noted):
    layer("x = l0op::Cast(x, DataType::DT_FLOAT, own.get());")
    findings = check(TWO_TYPES, *spare_if(condition), inputs=((200,),), types=("int32",))
    severity, note = verdict(findings)
    assert (severity, bool(note)) == ("error", is_noted)
    assert ("x = int32" in str(findings[0]["notes"])) == is_noted


@pytest.mark.parametrize(("mode", "is_noted"), [(5, False), (-9, True)])
def test_a_mode_that_becomes_a_string(check, layer, mode, is_noted):
    launch = LAUNCH.replace("(y)", f'(y), OP_ATTR(mode == {mode} ? "fast" : "exact")')
    layer("CHECK_RET(mode >= 0, 1);", launch)
    severity, note = verdict(check(MODE, *spare_if(IS_FAST), inputs=((200,),)))
    assert (severity, bool(note)) == ("error", is_noted)


def test_a_mode_that_is_not_tried_does_not_excuse_a_fault(check, layer):
    layer(inner=LAUNCH.replace("(y)", '(y), OP_ATTR(mode == 100 ? "fast" : "exact")'))
    assert verdict(check(MODE, *spare_if(IS_FAST), inputs=((200,),)))[0] == "error"


def test_an_output_that_follows_from_a_free_argument_is_no_objection(check, layer):
    layer(shape="Shape{mode + 1000}")
    assert verdict(check(*spare_if("length == 200"), inputs=((200,),))) == ("error", "")


@pytest.mark.parametrize("path", ["halve/op_api/aclnn_b.cpp", "other/op_api/aclnn_b.cpp"])
def test_one_entry_that_makes_the_call_is_enough(check, layer, path):
    layer(SHORT)
    layer(path=path)
    assert verdict(check(*IS_LONG)) == ("error", "")


@pytest.mark.parametrize("outer", [f"{SHORT} x = Unheard(x);", "CHECK_RET(x->Numel() < 0, 1);"])
def test_a_layer_that_is_not_seen_to_make_any_call_is_ignored(check, layer, outer):
    layer(outer)
    assert verdict(check(*IS_LONG)) == ("error", "")


def test_a_stated_call_is_taken_at_its_word(check, layer, cli):
    layer(SHORT)
    check(*IS_LONG)
    report = cli(halving.KERNEL_PATH, "--shape", "x=float:600000", "--format", "json").json
    assert verdict(report["findings"]) == ("error", "")
