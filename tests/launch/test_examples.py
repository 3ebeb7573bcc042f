"""The calls that are read from an operator's tables, unit tests and aclnn examples."""

import pytest

from ascendlint.launch.examples import example_calls
from ascendlint.launches import AttributePort, Origin, Platform, Port, Presence, Signature, Tensor
from ascendlint.project.operators import Operator
from ascendlint.project.tree import Files

HALF, INDEX = "DT_FLOAT16", "DT_INT64"
ROW_SUM = Signature(
    "RowSum",
    (Port("x"), Port("axes", Presence.OPTIONAL, is_constant=True)),
    (Port("y"),),
    (AttributePort("scale", "float", 1.0), AttributePort("keep_dims", "bool", False)),
    (((HALF, "ND"), (INDEX, "ND"), (HALF, "ND")),),
)
JOIN = Signature("Join", (Port("parts", Presence.DYNAMIC), Port("bias")), (Port("y"),))
TABLE = "tests/st/ttk_kernel_row_sum.csv"
UNIT_TEST = "tests/ut/op_host/test_row_sum_tiling.cpp"
ACLNN = "examples/test_aclnn_row_sum.cpp"
HEADER = "op_name,input_shapes,input_dtypes,output_shapes,output_dtypes,attributes,is_enabled\n"


@pytest.fixture
def calls(tmp_path):
    def read(texts, signature=ROW_SUM, arch="2201"):
        for name, text in texts.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text, encoding="utf-8")
        read.files = Files(str(tmp_path))
        return example_calls(read.files, Operator(str(tmp_path)), signature, arch)

    return read


def row(shapes="((4, 8), None)", dtypes="('float16',)", attrs="{}", enabled="", name="row_sum"):
    return f'{name},"{shapes}","{dtypes}","((4,),)","(\'float16\',)","{attrs}",{enabled}\n'


def described(shape, rest="", expected="ge::GRAPH_SUCCESS", before=""):
    return f"""TEST_F(Suite, name) {{
        {before}
        gert::TilingContextPara para("RowSum",
            {{{{{{{shape}, {shape}}}, ge::DT_FLOAT16, ge::FORMAT_ND}}
            {rest}}}, {{{{{{{{}}, {{}}}}, ge::DT_FLOAT16, ge::FORMAT_ND}}}}, &info, 7, 1024);
        ExecuteTestCase(para, {expected}, 0);
    }}
    """


def test_a_row_gives_tensors_constant_inputs_and_attributes(calls):
    attrs = "{'keep_dims': True, 'axes': [1], 'unrelated': 'x'}"
    [call] = calls({TABLE: HEADER + row("((4, 8), (1,))", "('float16', 'int64')", attrs)})
    assert call.inputs == (Tensor((4, 8), HALF), Tensor((1,), INDEX, value=(1,)))
    assert (call.outputs, call.attrs) == ((Tensor((4,), HALF),), (None, True))
    assert (call.name, call.origin) == (f"{TABLE}:2", Origin.EXAMPLE)


def test_a_row_gives_tensor_lists(calls):
    [call] = calls({TABLE: HEADER + row("(((2,), (3,)), (1,))", name="join")}, JOIN)
    assert call.inputs == ([Tensor((2,), HALF), Tensor((3,), HALF)], Tensor((1,), HALF))


@pytest.mark.parametrize(
    "skipped",
    [
        row(enabled="False"),
        row(name="other_operator"),
        row(dtypes="('float32',)"),
        row(dtypes="('no_type',)"),
        row("((4, -1), None)"),
        row("((4, 2 ** 3), None)"),
        row("(None, None)"),
        row("((4, 8), None, (2,))"),
        row("(" * 500),
        row(attrs="{'scale': 'big'}"),
        row(attrs="dict(scale=2)"),
        "row_sum\n",
    ],
)
def test_a_row_that_cannot_be_read_exactly_is_skipped(calls, skipped):
    [call] = calls({TABLE: HEADER + skipped + row("((5, 8),)")})
    assert call.inputs == (Tensor((5, 8), HALF), None)


def test_a_described_case_keeps_its_call_and_drops_its_platform(calls):
    constant = ", {{{1}, {1}}, ge::DT_INT64, ge::FORMAT_ND, true, axes.data()}"
    before = "const int64_t rows = 2 * 3; std::vector<int64_t> axes; axes.push_back(-1);"
    [call] = calls({UNIT_TEST: "\n" + described("{rows, 8}", constant, before=before)})
    assert call.inputs == (Tensor((6, 8), HALF), Tensor((1,), INDEX, value=(-1,)))
    assert call.outputs == (Tensor(None, HALF),)
    assert (call.platform, call.name) == (Platform(), f"{UNIT_TEST}:2")


@pytest.mark.parametrize(
    "skipped",
    [
        described("{4, 8}", expected="ge::GRAPH_FAILED"),
        described("{4, 8}").replace("RowSum", "Other"),
        described("{4, Width()}"),
        described("{4, n}", before="int n = 8; for (int i = 0; i < 2; i++) { n *= 2; }"),
        described("{4, n}", before="int n = 8; if (getenv(A)) { n = 2; }"),
        described("{4, n}", before="int n = 8; Choose(&n);"),
        described("{4, n[0]}", before="int n[] = {8}; n[0] = 2;"),
        "void Again() { Again(); Again(); }" + described("{4, 8}", before="Again();"),
    ],
)
def test_a_case_that_fails_or_is_not_literal_is_skipped(calls, skipped):
    [call] = calls({UNIT_TEST: skipped + described("{5, 8}")})
    assert call.inputs[0].shape == (5, 8)


FAKED = """
struct Case { gert::StorageShape x; ge::graphStatus status = ge::GRAPH_SUCCESS; };
static void Check(const Case& given, ge::DataType type = ge::DT_FLOAT16) {
    gert::StorageShape y = {{4}, {4}};
    auto tiling = gert::OpImplRegistry::GetInstance().GetOpImpl("RowSum")->tiling;
    auto holder = gert::TilingContextFaker().NodeIoNum(2, 1).IrInstanceNum({1, 0})
        .InputShapes({&given.x}).OutputShapes({&y})
        .NodeInputTd(0, type, ge::FORMAT_ND, ge::FORMAT_FRACTAL_NZ)
        .NodeOutputTd(0, type, ge::FORMAT_ND, ge::FORMAT_ND)
        .NodeAttrs({{"any name", AnyValue::CreateFrom<float>(0.5)}})
        .NodeAttrs({{"keep_dims", AnyValue::CreateFrom<bool>(true)}}).Build();
    auto* context = holder.GetContext<gert::TilingContext>();
    ASSERT_NE(context->GetPlatformInfo(), nullptr);
    EXPECT_EQ(tiling(context), given.status);
}
TEST_F(Suite, refused) { Check({{{0, 8}, {0, 8}}, ge::GRAPH_FAILED}); }
TEST_F(Suite, accepted) { Check({{{4, 8}, {1, 1, 16, 16}}}); }
"""


def test_a_faked_context_is_followed_through_helpers_and_structs(calls):
    [call] = calls({UNIT_TEST: FAKED})
    assert call.inputs == (Tensor((1, 1, 16, 16), HALF, "FRACTAL_NZ", (4, 8)), None)
    assert (call.outputs, call.attrs) == ((Tensor((4,), HALF),), (0.5, True))


def test_a_parameterised_test_gives_a_call_for_each_value(calls):
    suite = """struct Row { int rows; int columns = 8; };
    class Suite : public testing::TestWithParam<Row> {};
    static Row rows[] = {{1, 2}, {3}};
    INSTANTIATE_TEST_SUITE_P(Listed, Suite, testing::ValuesIn(rows));
    INSTANTIATE_TEST_SUITE_P(Written, Suite, testing::Values(Row{5, 6}));"""
    test = described("{row.rows, row.columns}", before="const auto& row = GetParam();")
    found = calls({UNIT_TEST: suite + test.replace("TEST_F", "TEST_P")})
    assert [call.inputs[0].shape for call in found] == [(1, 2), (3, 8), (5, 6)]


def test_the_surplus_of_a_flat_list_goes_to_the_one_tensor_list(calls):
    more = ", {{{3}, {3}}, ge::DT_FLOAT16, ge::FORMAT_ND}, {{{1}, {1}}, DT_FLOAT16, FORMAT_ND}"
    [call] = calls({UNIT_TEST: described("{2}", more).replace("RowSum", "Join")}, JOIN)
    assert call.inputs == ([Tensor((2,), HALF), Tensor((3,), HALF)], Tensor((1,), HALF))


EXAMPLE = """#define CHECK_RET(holds, otherwise) do { if (!(holds)) { otherwise; } } while (0)
int main() {
    std::vector<int64_t> xShape = {3, 2}, yShape = {3};
    aclTensor *x = nullptr, *y = nullptr;
    auto ret = CreateAclTensor(xData, xShape, &xAddress, aclDataType::ACL_FLOAT16, &x);
    CHECK_RET(ret == ACL_SUCCESS, return ret);
    ret = CreateAclTensor(yData, yShape, &yAddress, aclDataType::ACL_FLOAT16, &y);
    ret = aclnnRowSumGetWorkspaceSize(x, nullptr, 2.0, false, y, &size, &executor);
}"""


def test_an_aclnn_example_serves_an_operator_with_no_tests(calls):
    [call] = calls({ACLNN: EXAMPLE})
    assert call[:3] == ((Tensor((3, 2), HALF), None), (Tensor((3,), HALF),), (2.0, False))


def test_an_aclnn_example_with_other_arguments_than_the_definitions_is_skipped(calls):
    assert not list(calls({ACLNN: EXAMPLE.replace("2.0, ", "")}))


def test_an_example_of_a_generated_aclnn_function_comes_before_the_unit_tests(calls):
    found = calls({UNIT_TEST: described("{2}"), ACLNN: EXAMPLE})
    assert [call.inputs[0].shape for call in found] == [(3, 2), (2,)]


def test_an_aclnn_example_may_create_its_tensors_itself(calls):
    example = """int main() {
        const int64_t rows = 3;
        Fill(rows);
        int64_t columns = 2, last[] = {1};
        Reserve(columns * 4);
        std::vector<int64_t> in = {rows, columns}, out = {rows};
        auto x = aclCreateTensor(in.data(), 2, ACL_FLOAT16, 0, 0, ACL_FORMAT_ND, 0, 0, a);
        auto y = aclCreateTensor(out.data(), 1, ACL_FLOAT16, 0, 0, ACL_FORMAT_ND, 0, 0, b);
        float half = 0.5;
        auto scale = aclCreateScalar(&half, ACL_FLOAT);
        aclnnRowSumGetWorkspaceSize(x, aclCreateIntArray(last, 1), scale, true, y, &size, &run);
    }"""
    [call] = calls({ACLNN: example})
    assert call.inputs == (Tensor((3, 2), HALF), Tensor((1,), INDEX, value=(1,)))
    assert (call.outputs, call.attrs) == ((Tensor((3,), HALF),), (0.5, True))


GRAPH = """void Build(ge::DataType type) {
    auto node = op::RowSum("sum");
    std::vector<int64_t> shape = {5, 7};
    TensorDesc desc = TensorDesc(ge::Shape(shape), FORMAT_NCHW, type);
    desc.SetFormat(FORMAT_ND);
    auto data = op::Data("x").set_attr_index(0);
    data.update_input_desc_x(desc);
    node.set_input_x(data).set_attr_keep_dims(true);
}
int main() { Build(DT_FLOAT16); }"""


def test_a_main_is_started_without_arguments(calls):
    main = "main(int argc) { auto type = DT_FLOAT16; if (argc > 1) type = DT_FLOAT; Build(type);"
    graph = GRAPH.replace("main() { Build(DT_FLOAT16);", main)
    [call] = calls({"examples/test_geir_row_sum.cpp": graph})
    assert call.inputs[0] == Tensor((5, 7), HALF)


def test_a_shape_that_a_helper_builds_size_by_size_is_followed(calls):
    test = """gert::StorageShape Make(const std::vector<int64_t>& sizes) {
        gert::StorageShape shape;
        shape.MutableOriginShape().SetDimNum(0);
        for (auto n : sizes) {
            shape.MutableOriginShape().AppendDim(n);
            shape.MutableStorageShape().AppendDim(n);
        }
        return shape;
    }
    TEST_F(Suite, name) {
        using Described = gert::TilingContextPara::TensorDescription;
        Described x(Make({3, 9}), ge::DT_FLOAT16, ge::FORMAT_ND);
        Described y(Make({3}), ge::DT_FLOAT16, ge::FORMAT_ND);
        gert::TilingContextPara para("RowSum", {x}, {y}, &info);
        ExecuteTestCase(para, ge::GRAPH_SUCCESS, 0);
    }"""
    [call] = calls({UNIT_TEST: test})
    assert (call.inputs[0], call.outputs) == (Tensor((3, 9), HALF), (Tensor((3,), HALF),))


def test_a_graph_serves_an_operator_with_no_other_example(calls):
    [call] = calls({"examples/test_geir_row_sum.cpp": GRAPH})
    assert call[:3] == ((Tensor((5, 7), HALF), None), (), (None, True))


def test_a_graph_is_not_read_beside_a_unit_test(calls):
    found = calls({"examples/test_geir_row_sum.cpp": GRAPH, UNIT_TEST: described("{2}")})
    assert [call.inputs[0].shape for call in found] == [(2,)]


def test_a_graph_with_a_constant_input_is_skipped(calls):
    graph = GRAPH.replace("set_input_x(data)", "set_input_x(data).set_input_axes(data)")
    assert not list(calls({"examples/test_geir_row_sum.cpp": graph}))


def test_spare_braces_round_a_list_change_nothing(calls):
    test = """TEST_F(Suite, name) {
        std::initializer_list<int64_t> dims = {4, 8};
        gert::TilingContextPara para("RowSum", {{{{{dims}, {dims}}, DT_FLOAT16, FORMAT_ND}}},
            {{{{{4}, {4}}, DT_FLOAT16, FORMAT_ND}}}, &info);
        ExecuteTestCase(para, ge::GRAPH_SUCCESS, 0);
    }"""
    [call] = calls({UNIT_TEST: test})
    assert (call.inputs[0].shape, call.outputs[0].shape) == ((4, 8), (4,))


def test_sources_are_read_in_order_when_their_turn_comes(calls, tmp_path):
    newer, older = (UNIT_TEST.replace("/test_", f"/{x}/test_") for x in ("arch35", "arch22"))
    texts = {TABLE: HEADER + row() * 2, older: described("{2}"), newer: described("{3}")}
    found = calls(texts | {ACLNN: EXAMPLE, "op_api/aclnn_row_sum.cpp": ""}, arch="3510")
    assert next(found).inputs[0].shape == (4, 8)
    assert str(tmp_path / TABLE) in calls.files.probed
    assert str(tmp_path / newer) not in calls.files.probed
    assert [call.inputs[0].shape for call in found] == [(3,), (2,)]
