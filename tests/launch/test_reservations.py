"""An error on a searched call that the host or the README leaves in doubt says so in a note."""

import pytest
from halving_edits import PLANNED, attributes, dimension, second_input, shapes, spare_if

from ascendlint.launch.documented import Demand, sizes

LOGS = 'if (length > 5000) {{ {}(context, "too long"); }}'


def constraints(*lines):
    return "## 约束说明\n\n" + "\n".join(lines) + "\n\n## 调用说明\n"


def at_most(number):
    return Demand(most=number)


def multiple_of(number):
    return Demand(factor=number)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("宽度W<900,且必须为4的倍数", [at_most(899), multiple_of(4)]),
        ("lanes%16=0,且lanes<=512", [at_most(512), multiple_of(16)]),
        ("行数的取值范围为[1,4096]", [at_most(4096)]),
        ("|T|1~64K|", [at_most(65536)]),
        ("|W|96,192,320|", [Demand(among=(96, 192, 320))]),
        ("最多支持8维,类型为FLOAT16,默认值为100", []),
    ],
)
def test_a_limit_is_found_whatever_it_is_about(text, expected):
    assert list(sizes.mentioned(text)) == expected


@pytest.mark.parametrize(("least", "is_noted"), [(500, False), (900, True)])
def test_a_fault_past_a_limit_that_was_not_placed_quotes_it(check, write, least, is_noted):
    write("halve/README.md", constraints("- 分组模式：", "  - 宽度W不超过900"))
    (finding,) = check(*spare_if(f"length > {least}"), inputs=((200,),))
    assert finding["severity"] == "error"
    assert ("宽度W不超过900" in finding["notes"][0]) == is_noted
    assert (shapes(finding)[0][0] > 900) == is_noted


def test_a_limit_is_not_about_an_axis_on_which_an_example_passes_it(check, write):
    write("halve/README.md", constraints("- 宽度W不超过900"))
    (finding,) = check(*spare_if(f"{dimension(0)} > 9999"), inputs=((1000, 64),))
    assert finding["severity"] == "error"
    assert finding["notes"][0].startswith("happens with")


@pytest.mark.parametrize(("subject", "is_noted"), [("x", True), ("w", False)])
def test_a_limit_in_an_inputs_row_is_about_that_input(check, write, subject, is_noted):
    header = "| 参数名 | 输入/输出/属性 | 描述 | 数据类型 |\n"
    write("halve/README.md", f"{header}| {subject} | 输入 | 分组时个数不超过900 | FLOAT |\n")
    (finding,) = check(*second_input(), *spare_if("length > 9999"), inputs=((200,), (1,)))
    assert finding["severity"] == "error"
    assert ("不超过900" in finding["notes"][0]) == is_noted


@pytest.mark.parametrize(("macro", "is_noted"), [("OP_LOGE", True), ("OP_LOGD", False)])
def test_an_error_that_the_host_logs_and_then_ignores_is_noted(check, macro, is_noted):
    logging = (PLANNED, f"{PLANNED} {LOGS.format(macro)}")
    (finding,) = check(*spare_if("length > 9999"), logging, inputs=((200,),))
    assert finding["severity"] == "error"
    assert ("the host logs an error" in finding["notes"][0]) == is_noted


def test_an_error_that_the_host_logs_on_an_example_is_not_noted(check):
    logging = (PLANNED, f"{PLANNED} {LOGS.format('OP_LOGE')}")
    (finding,) = check(*spare_if("length > 9999"), logging, inputs=((6000,),))
    assert finding["severity"] == "error"
    assert finding["notes"][0].startswith("happens with")


CHECKS = """static ge::graphStatus Check(gert::TilingContext* context, int64_t length)
{
    if (length > 5000) { OP_LOGE(context, "too long"); return ge::GRAPH_FAILED; }
    return ge::GRAPH_SUCCESS;
}
static ge::graphStatus Tile("""
CHECKED = [
    ("static ge::graphStatus Tile(", CHECKS),
    (PLANNED, f"{PLANNED} Check(context, length);"),
]


def test_a_fault_after_a_dropped_failure_is_laid_at_the_line_that_drops_it(check):
    findings = check(*spare_if("length > 9999"), *CHECKED, inputs=((200,),))
    verdicts = {x["rule"]: x["severity"] for x in findings}
    assert verdicts == {"launch/dropped-failure": "error", "mem/capacity": "warning"}


@pytest.mark.parametrize(("least", "example"), [(3000, 200), (9999, 6000)])
def test_a_dropped_failure_excuses_no_fault_of_a_valid_call(check, least, example):
    (finding,) = check(*spare_if(f"length > {least}"), *CHECKED, inputs=((example,),))
    assert (finding["rule"], finding["severity"]) == ("mem/capacity", "error")


def test_a_dropped_failure_that_does_no_harm_is_not_reported(check):
    assert check(*CHECKED, inputs=((200,),)) == []


def test_a_guessed_input_is_noted_unless_the_kernel_reads_all_of_it(check):
    edits = [*second_input(), *spare_if("length > 9999")]
    (guessed,), (varied,) = check(*edits), check(*edits, inputs=((200,), (200,)))
    assert (guessed["severity"], varied["severity"]) == ("error", "error")
    assert varied["notes"][0].startswith("happens with")
    assert guessed["notes"][0] == "the shape of `w` is a guess that nothing confirms"


def test_a_samples_table_gives_its_one_shape(check, write):
    rows = ["样例类型(OpType) | Halve", "样例输入 | name | shape | data type | format"]
    rows += ["x | [4, 50] | float | ND", "样例输出 | y | [4, 50] | float | ND"]
    write("halve/README.md", "".join(f"| {x} |\n" for x in rows))
    (finding,) = check(*spare_if("length > 9999"), inputs=((4, 50),))
    assert finding["severity"] == "warning"


def test_a_reserved_attribute_keeps_its_default(check, write):
    table = "| 参数名 | 输入/输出/属性 | 描述 | 数据类型 |\n| fast | 属性 | {} | BOOL |\n"
    edits = [attributes('("fast").AttrType(OPTIONAL).Bool(false)')]
    edits += spare_if("*context->GetAttrs()->GetBool(0)")
    for text, severity in (("是否加速", "error"), ("预留参数，暂未使用", "warning")):
        write("halve/README.md", table.format(text))
        assert [x["severity"] for x in check(*edits, inputs=((200,),))] == [severity]
