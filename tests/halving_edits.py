"""Edits of the operator in `halving`, and a fixture that checks it with them."""

import halving
import pytest

LENGTH = "context->GetInputShape(0)->GetStorageShape().GetShapeSize();"
X = 'Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});'
CONFIG = "AICore()"
PLANNED = "    plan->length = length;"
BUFFER = "pipe.InitBuffer(buffer, 1024);"
INFERENCE = """
static ge::graphStatus Infer(gert::InferShapeContext* context)
{
    *context->GetOutputShape(0) = *context->GetInputShape(0);
    return ge::GRAPH_SUCCESS;
}
IMPL_OP_INFERSHAPE(Halve).InferShape(Infer);
"""
# The kernel runs out of UB if the host sets `spare`.
SPARE = [
    ("length, share;", "length, share, spare;"),
    (BUFFER, "pipe.InitBuffer(buffer, 1024 + plan.spare * 400000);"),
]


def dimension(axis, tensor=0):
    return f"context->GetInputShape({tensor})->GetStorageShape().GetDim({axis})"


def spare_if(condition):
    return [*SPARE, (PLANNED, f"{PLANNED} plan->spare = 0; if ({condition}) plan->spare = 1;")]


def attributes(*lines):
    return CONFIG, " ".join(f"Attr{line};" for line in lines) + f" {CONFIG}"


def second_input():
    return [(X, X + X.replace('"x"', '"w"')), ("GM_ADDR x,", "GM_ADDR x, GM_ADDR w,")]


@pytest.fixture
def check(write, cli):
    """Checks the operator of `halving` with these edits, and perhaps with one example."""

    def check(*edits, inputs=None, layout="ND", attrs="{}", output=None, infers=True, types=()):
        files = {
            "halve/op_kernel/plan.h": halving.PLAN,
            "halve/op_host/halve_def.cpp": halving.DEFINITION,
            halving.KERNEL_PATH: halving.KERNEL,
            halving.HOST_PATH: halving.HOST + INFERENCE * infers,
        }
        for old, new in edits:
            assert any(old in text for text in files.values()), old
            files = {path: text.replace(old, new) for path, text in files.items()}
        if inputs:
            types, formats = types or ("float32",) * len(inputs), (layout,) * len(inputs)
            files["halve/tests/ttk_kernel_halve.csv"] = (
                "testcase_name,op_name,input_shapes,input_dtypes,input_formats,"
                "output_shapes,output_dtypes,output_formats,attributes\n"
                f'one,halve,"{inputs}","{types}","{formats}",'
                f'"{(output or inputs[0],)}","{types[:1]}","{formats[:1]}","{attrs}"\n'
            )
        for path, text in files.items():
            write(path, text)
        report = cli(halving.KERNEL_PATH, "--format", "json").json
        check.unit = report["units"][0]
        assert check.unit["launches"] > 0, check.unit["no_launch"]
        return report["findings"]

    return check


def rules(findings):
    return [finding["rule"] for finding in findings]


def shapes(finding):
    inputs = finding["launch"]["inputs"]
    return [x["shape"] for x in (inputs.values() if isinstance(inputs, dict) else inputs)]
