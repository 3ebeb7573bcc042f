"""The search prefers calls that the README and `InferShape` allow, and only warns about others."""

import pytest
from halving_edits import X, attributes, dimension, second_input, shapes, spare_if

from ascendlint.launch.blaming import Blame
from ascendlint.launch.documented import documented_limits
from ascendlint.launches import AttributePort, Call, Port, Signature, Tensor

HEADER = ("参数名", "输入/输出/属性", "描述", "数据类型", "数据格式")
SIGNATURE = Signature(
    "Scale",
    (Port("x"), Port("gamma_in")),
    (Port("y"),),
    (AttributePort("axis", "int"), AttributePort("rate", "float"), AttributePort("mode", "string")),
    tuple(((x, "ND"),) * 3 for x in ("DT_FLOAT", "DT_INT32")),
)
RANK = "context->GetInputShape(0)->GetStorageShape().GetDimNum()"


def markdown(*rows, constraint="无"):
    table = "".join(f"| {' | '.join(row)} |\n" for row in (HEADER, ("---",) * 5, *rows))
    return f"## 参数说明\n\n{table}\n## 约束说明\n\n- {constraint}\n\n## 调用说明\n"


def row(name, text="", types="-", role="输入"):
    return name, role, text, types, "ND"


def allows(readme, x=(4, 8), gamma=(8,), attrs=(), dtype="DT_FLOAT"):
    call = Call((Tensor(x, dtype), Tensor(gamma, dtype)), (), attrs)
    return all(limit.holds(call) for limit in documented_limits(readme, SIGNATURE))


@pytest.mark.parametrize(
    ("text", "good", "bad"),
    [
        ("输入，2D张量。", (4, 8), (8,)),
        ("必须为二维或三维张量", (2, 4, 8), (8,)),
        ("shape支持1-3维", (8,), (2, 2, 4, 8)),
        ("至少2维", (2, 2, 4, 8), (8,)),
        ("最多支持2维", (8,), (2, 4, 8)),
        ("学习率，标量。", (), (4, 8)),
        ("shape必须为1", (1,), (8,)),
        ("shape为（N, 4）。", (9, 4), (9, 8)),
        ("shape为[N,C]或[C]", (8,), (2, 4, 8)),
        ("最后一维的值等于3", (4, 3), (4, 8)),
        ("尾轴小于等于4096，且按64对齐", (4, 128), (4, 100)),
        ("shape为[M,N]，其中，M不超过256", (256, 300), (257, 8)),
        ("shape与`gammaIn`保持一致", (8,), (4, 8)),
    ],
)
def test_a_stock_phrase_limits_a_shape(text, good, bad):
    readme = markdown(row("x", text))
    assert (allows(readme, good), allows(readme, bad)) == (True, False)


@pytest.mark.parametrize("text", ["数据类型与x一致", "与输入`x`的数据类型相同，shape任意"])
def test_a_stock_phrase_ties_an_outputs_type_to_an_inputs(text):
    (limit,) = documented_limits(markdown(row("y", text, role="输出")), SIGNATURE)
    x = Tensor((8,), "DT_FLOAT")
    assert limit.holds(Call((x, x), (x,)))
    assert not limit.holds(Call((x, x), (x._replace(dtype="DT_INT32"),)))


@pytest.mark.parametrize(
    "text",
    [
        "当mode为1时，必须为1维",
        "1维张量。有专家则是2维的",
        "可为标量或多维张量",
        "shape为[NCHW]",
        "shape为[...,4]",
        "第1维是批次",
    ],
)
def test_a_phrase_with_cases_or_other_words_limits_nothing(text):
    assert documented_limits(markdown(row("x", text)), SIGNATURE) == []


@pytest.mark.parametrize(
    ("name", "text", "good", "bad"),
    [
        ("axis", "当前仅支持0或3", (3,), (1,)),
        ("axis", "只支持-1", (1,), (0,)),
        ("axis", "不大于16", (16,), (17,)),
        ("rate", "计算时的比例。取值范围[0, 1)", (None, 0.0), (None, 1.0)),
        ("rate", "必须大于0", (None, 0.5), (None, 0.0)),
        ("mode", "仅支持“sum”、“mean”", (None, None, "mean"), (None, None, "max")),
    ],
)
def test_a_stock_phrase_limits_an_attribute(name, text, good, bad):
    readme = markdown(row(name, text, role="属性"))
    assert (allows(readme, attrs=good), allows(readme, attrs=bad)) == (True, False)


def test_constraints_and_shared_sizes_relate_the_inputs():
    assert not allows(markdown(constraint="`x`和gamma_in的shape必须完全相同，不支持广播。"))
    assert not allows(markdown(constraint="输入必须为三维张量，输出的数据类型和输入一样。"))
    readme = markdown(row("self", "shape为[B,H]"), row("gammaInOptional", "shape为[H]"))
    assert (allows(readme), allows(readme, gamma=(4,))) == (True, False)


def test_types_are_read_from_html_unless_the_definition_has_none_of_them():
    def table(types):
        cells = ((HEADER, "th"), (row("x", types=types), "td"))
        rows = ("".join(f"\r\n<{tag}>{x}</{tag}>" for x in each) for each, tag in cells)
        return "<table>" + "".join(f"<tr>{x}</tr>" for x in rows)

    assert allows(table("FLOAT32、BFLOAT16"))
    assert not allows(table("FLOAT32、BFLOAT16"), dtype="DT_INT32")
    assert allows(table("INT64"), dtype="DT_INT32")


def test_a_list_of_types_that_contradicts_another_inputs_is_a_slip():
    readme = markdown(row("x", types="FLOAT、INT32"), row("gamma_in", types="FLOAT"))
    assert allows(readme, dtype="DT_INT32")


def test_a_fault_is_shown_on_a_call_that_the_readme_allows(check, write):
    write("halve/README.md", markdown(row("x"), row("w", "标量")))
    (finding,) = check(*second_input(), *spare_if("length > 9999"))
    assert (finding["severity"], finding["origin"]) == ("error", "searched")
    assert shapes(finding)[1] == [1]


def test_a_fault_that_needs_a_call_which_the_readme_rules_out_is_a_warning(check, write):
    edits = spare_if(f"{RANK} == 1")
    (finding,) = check(*edits, inputs=((300,),))
    assert (finding["severity"], finding["origin"]) == ("error", "example")
    write("halve/README.md", markdown(row("x", "2D张量")))
    (finding,) = check(*edits, inputs=((300,),))
    assert finding["severity"] == "warning"
    assert "the README rules out this `x`, but the host accepts it" in finding["notes"]


def test_a_limit_that_the_host_never_meets_is_ignored(check, write):
    write("halve/README.md", markdown(row("x", "2D张量")))
    (finding,) = check(("length == 0", f"{RANK} != 1"), *spare_if("length > 9999"))
    assert finding["severity"] == "error"


def test_shrinking_stays_within_the_readme(check, write):
    write("halve/README.md", markdown(row("x", "最后一维必须是32的倍数")))
    (finding,) = check(*spare_if(f"{dimension(0)} > 999"), inputs=((10, 64),))
    assert (finding["severity"], shapes(finding)[0][1] % 32) == ("error", 0)


def test_an_attribute_of_an_example_is_mended(check, write):
    write("halve/README.md", markdown(row("bits", "仅支持8", role="属性")))
    bits = attributes('("bits").AttrType(REQUIRED).Int()')
    (finding,) = check(bits, *spare_if("true"), inputs=((300,),), attrs="{'bits': 5}")
    assert (finding["severity"], finding["launch"]["attrs"]) == ("error", {"bits": 8})


def test_a_fault_on_a_call_that_infershape_refuses_is_a_warning(check):
    copy = "*context->GetOutputShape(0) ="
    refusal = (copy, f"if (context->GetInputShape(0)->GetDimNum() != 2) return 1; {copy}")
    (finding,) = check(refusal, *spare_if(f"{RANK} == 1"), inputs=((300,),))
    assert finding["severity"] == "warning"


def test_a_repeated_fault_costs_no_further_run_of_the_host(check, monkeypatch):
    asked, standing = set(), Blame._standing
    monkeypatch.setattr(Blame, "shrink", lambda _: None)
    monkeypatch.setattr(Blame, "_standing", lambda own, x: asked.add(x) or standing(own, x))
    assert len(check(*spare_if("true"), inputs=((300,),))) == 1
    assert len(asked) == 1 < check.unit["launches"]


def test_a_guess_takes_the_rank_that_infershape_asks_for(check):
    copy = "*context->GetOutputShape(0) ="
    refusal = (copy, f"if (context->GetInputShape(0)->GetDimNum() != 3) return 1; {copy}")
    (finding,) = check(refusal, *spare_if("length > 9999"))
    assert (finding["severity"], len(shapes(finding)[0])) == ("error", 3)


def test_a_scalar_that_an_example_made_large_is_shown_as_a_scalar(check):
    read = (
        "TPipe pipe;",
        "GlobalTensor<float> one; one.SetGlobalBuffer((__gm__ float*)w); "
        "const float factor = one.GetValue(0); TPipe pipe;",
    )
    edits = [*second_input(), read, ("0.5f", "factor"), *spare_if("length > 9999")]
    (finding,) = check(*edits, inputs=((30, 20), (30, 20)))
    assert shapes(finding)[1] == [1]


def test_a_constant_with_the_outputs_dimensions_gets_them_as_its_values(check):
    sizes = X.replace('"x"', '"w"').replace("DT_FLOAT", "DT_INT64")
    sizes = sizes.replace(";", ".ValueDepend(OPTIONAL);")
    edits = [(X, X + sizes), second_input()[1], *spare_if("length > 9999")]
    example = {"inputs": ((30, 20), (30, 20)), "types": ("float32", "int64")}
    (finding,) = check(*edits, **example, infers=False)
    inputs = finding["launch"]["inputs"]
    assert (inputs["w"]["shape"], inputs["w"]["value"]) == ([2], inputs["x"]["shape"])
