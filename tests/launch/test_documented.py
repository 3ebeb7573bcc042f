"""The search prefers calls that the README and `InferShape` allow, and only warns about others."""

import pytest
from halving_edits import X, attributes, dimension, second_input, shapes, spare_if

from ascendlint.launch.blaming import Blame
from ascendlint.launch.documented import Documentation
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


def limits_of(readme, chip="ascend910b"):
    return Documentation(readme, SIGNATURE._replace(chip=chip)).limits


def allows(readme, x=(4, 8), gamma=(8,), attrs=(), dtype="DT_FLOAT"):
    call = Call((Tensor(x, dtype), Tensor(gamma, dtype)), (), attrs)
    return all(limit.holds(call) for limit in limits_of(readme))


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
        ("shape为[M,N]。M和N均小于256", (255, 255), (8, 256)),
        ("输入为二维矩阵且列数不超过4096", (9999, 4096), (4, 4097)),
        ("输入为二维矩阵且列数不超过4096", (4, 8), (8,)),
        ("元素个数必须小于等于8K", (2, 4096), (3, 4096)),
        ("shape为[...,H]。H的范围为[16,1024)", (2, 2, 16), (2, 2, 1024)),
        ("最后一维W必须能被64整除。当mode为1时，W不超过64", (4, 128), (4, 100)),
        ("-2轴是16的倍数", (32, 5), (5, 32)),
        ("Atlas A2 训练系列产品：尾轴不超过64<br>Ascend 950PR：尾轴不超过8", (4, 64), (4, 65)),
        ("shape与`gammaIn`保持一致", (8,), (4, 8)),
    ],
)
def test_a_stock_phrase_limits_a_shape(text, good, bad):
    readme = markdown(row("x", text))
    assert (allows(readme, good), allows(readme, bad)) == (True, False)


@pytest.mark.parametrize("text", ["数据类型与x一致", "与输入`x`的数据类型相同，shape任意"])
def test_a_stock_phrase_ties_an_outputs_type_to_an_inputs(text):
    (limit,) = limits_of(markdown(row("y", text, role="输出")))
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
        "建议尾轴为8的倍数",
        "Ascend 950PR/Ascend 950DT：尾轴不超过64",
    ],
)
def test_a_phrase_with_cases_or_other_words_limits_nothing(text):
    assert limits_of(markdown(row("x", text))) == []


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


@pytest.mark.parametrize(
    ("constraint", "good", "bad"),
    [
        ("宽度W%16 = 0，且W<=64", (4, 64), (4, 80)),
        ("行数8 <= R < 100", (8, 8), (7, 8)),
        ("规格约束：\n\n  | 规格项 | 规格 |\n  | W | 96, 192, 320 |", (4, 192), (4, 200)),
        (
            "<term>Atlas A2 训练系列产品</term>：\n  - 满足W<900，且必须为2的倍数",
            (4, 898),
            (4, 897),
        ),
    ],
)
def test_a_constraint_limits_a_size_that_a_shape_has_named(constraint, good, bad):
    readme = markdown(row("x", "shape为[R,W]"), constraint=constraint)
    assert (allows(readme, good), allows(readme, bad)) == (True, False)


@pytest.mark.parametrize(
    "constraint",
    ["分组模式：\n  - W<8", "Ascend 950PR：\n  - W<8", "对于half模式，W<8", "不支持W小于9"],
)
def test_a_constraint_for_another_case_limits_nothing(constraint):
    assert allows(markdown(row("x", "shape为[R,W]"), constraint=constraint))


def test_constraints_may_name_the_sizes_themselves():
    in_turn = markdown(constraint="输入x和gamma_in的shape分别为[B,K], [K]\n- K<=8")
    written = markdown(constraint="用(B, K)表示二维输入x的shape\n- K<=8")
    for readme in (in_turn, written):
        assert (allows(readme), allows(readme, (4, 9), (9,))) == (True, False)


def test_a_type_is_ruled_out_on_the_products_that_lack_it():
    readme = markdown().replace("## 约束", "- Atlas A2 训练系列产品：x不支持INT32。\n\n## 约束")
    assert (allows(readme), allows(readme, dtype="DT_INT32")) == (True, False)
    assert limits_of(readme, "ascend950") == []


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


@pytest.mark.parametrize(("role", "count"), [("可选输入", 1), ("输入", 0)])
def test_an_input_is_left_out_only_if_the_readme_lets_it(check, write, role, count):
    write("halve/README.md", markdown(row("x"), row("w", role=role)))
    optional = ('Input("w").ParamType(REQUIRED)', 'Input("w").ParamType(OPTIONAL)')
    edits = [*second_input(), optional, *spare_if("!context->GetOptionalInputShape(1)")]
    assert len(check(*edits, inputs=((200,), (200,)))) == count
