"""The framework around a tiling function: definitions, contexts, registries and source files."""

import struct

import pytest
from host_projects import PORTS, Project, floats

from ascendlint.engine.runtime import run_deep
from ascendlint.launch.host import NoHost
from ascendlint.launches import Acceptance, AttributePort, Call, Platform, Presence, Tensor

MANY = """
    const std::vector<ge::DataType> types = {ge::DT_FLOAT, ge::DT_FLOAT16};
    Input("x").DataType(types).FormatList({ge::FORMAT_ND});
    Input("bias").ParamType(OPTIONAL).Follow("x");
    Input("more").ParamType(DYNAMIC).Follow("x");
    Input("axes").ValueDepend(REQUIRED).DataTypeList({ge::DT_INT32, ge::DT_INT64});
    Output("y").Follow("x").InitValue(0);
    Attr("scale").AttrType(OPTIONAL).Float(0.5);
    Attr("mode").String("sum");
    Attr("pads").ListInt({1, 2});
    Attr("count").AttrType(REQUIRED).Int();
"""
AXES = Tensor((2,), "DT_INT32", value=(7, -1))


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_signature(project):
    signature = project.define(MANY).tiling("").host().signature
    assert (signature.name, signature.chip) == ("Scale", "ascend910b")
    assert [x.presence for x in signature.inputs[:3]] == list(Presence)
    assert signature.inputs[3].is_constant and signature.outputs[0].initial == 0
    assert signature.attrs == (
        AttributePort("scale", "float", 0.5),
        AttributePort("mode", "string", "sum"),
        AttributePort("pads", "list_int", (1, 2)),
        AttributePort("count", "int"),
    )
    assert [(row[3][0], row[4][0]) for row in signature.rows] == [
        (axes, y) for y in ("DT_FLOAT", "DT_FLOAT16") for axes in ("DT_INT32", "DT_INT64")
    ]


def test_a_chip_has_its_own_rows(project):
    own = 'OpAICoreConfig c; c.Input("x").DataType({ge::DT_BF16}).Format({ge::FORMAT_ND});'
    project.define(PORTS + own + 'AICore().AddConfig("ascend310p", c);').tiling("")
    assert project.host("2002").signature.rows == ((("DT_BF16", "ND"),) * 2,)
    assert len(project.host("2201").signature.rows) == 2


def test_a_plain_index_counts_the_tensors_that_are_present(project):
    project.define(MANY).tiling("""
        t->a = context->GetInputShape(2)->GetStorageShape().GetDim(0);
        t->b = context->GetOptionalInputDesc(1) == nullptr;
        t->c = context->GetRequiredInputTensor(3)->GetData<int32_t>()[1];
        t->small = context->GetDynamicInputShape(2, 0)->GetStorageShape()[0];""")
    fields = project.fields(floats(4), None, [floats(5), floats(6)], AXES)
    assert [fields[x] for x in ("a", "b", "c", "small")] == [6, 1, -1, 5]


def test_attributes(project):
    project.define(MANY).tiling("""auto* attrs = context->GetAttrs();
        t->f = *attrs->GetFloat(0); t->a = strcmp(attrs->GetStr(1), "sum") == 0;
        auto* pads = attrs->GetAttrPointer<gert::ContinuousVector>(2);
        t->b = static_cast<const int64_t*>(pads->GetData())[pads->GetSize() - 1];
        t->c = *attrs->GetAttrPointer<int32_t>(3);""")
    inputs = (floats(4), None, [], AXES)
    fields = project.fields(*inputs, attrs=(None, None, (4, 5, 6), 9))
    assert [fields[x] for x in "fabc"] == [0.5, 1, 6, 9]
    assert "`count` has no default" in project.launch(*inputs).reason


@pytest.mark.parametrize(
    ("arch", "platform", "expected"),
    [
        ("2201", Platform(), [48, 24, 196352]),
        ("2201", Platform(40, 1000), [40, 20, 1000]),
        ("3510", Platform(), [64, 32, 253952]),
    ],
)
def test_platform(project, arch, platform, expected):
    project.tiling("""platform_ascendc::PlatformAscendC p(context->GetPlatformInfo());
        uint64_t ub; p.GetCoreMemSize(platform_ascendc::CoreMemType::UB, ub);
        t->a = p.GetCoreNumAiv(); t->b = p.GetCoreNumAic(); t->c = ub;""")
    fields = project.fields(arch=arch, platform=platform)
    assert [fields[x] for x in "abc"] == expected


def test_results_and_their_lines(project):
    launch = project.tiling("""t->a = n;
        context->SetBlockDim(n > 20 ? 3 : 1);
        context->SetTilingKey(7); context->SetScheduleMode(1);
        context->GetWorkspaceSizes(1)[0] = 100;""").launch()
    assert (launch.key, launch.blocks, launch.workspace, launch.schedule_mode) == (7, 3, 100, 1)
    lines = {name: x.line for name, x in launch.chosen_at.items()}
    assert lines == {"a": 5, "blocks": 6, "key": 7, "workspace": 8}
    assert (launch.offsets["d"], launch.offsets["list[1]"], len(launch.data)) == (32, 48, 64)
    assert [(x.line, taken) for x, taken in launch.arms] == [(6, True)]
    assert list(launch.comparisons.values()) == [(24, 20)]


def test_a_refusal_names_its_line(project):
    check = "static ge::graphStatus Check(int64_t n) { return n > 9 ? ge::GRAPH_FAILED : 0; }"
    body = 'OP_CHECK_IF(Check(n), OP_LOGE(context, "large"), return ge::GRAPH_FAILED);'
    launch = project.tiling(body, check).launch()
    assert (launch.status, launch.position.line) == (Acceptance.REFUSED, 2)


def test_an_absent_dimension(project):
    project.tiling("t->a = context->GetInputShape(0)->GetStorageShape().GetDim(1);")
    assert project.launch(floats(5)).reads_absent_dimension
    assert not project.launch(floats(5, 2)).reads_absent_dimension


def test_calls_are_independent(project):
    state = "static int calls; static std::map<int, int> seen; static std::vector<int> all{1};"
    body = "static int own = 0; all.push_back(n); seen[n]++;"
    body += "t->a = ++calls + ++own + seen.size() + all.size();"
    host = project.tiling(body, state).host()
    launches = run_deep(lambda: [host.launch(Call((floats(n),))) for n in (1, 2, 1)])
    assert [x.fields["a"] for x in launches] == [5, 5, 5] and launches[0] == launches[2]


def test_the_tiling_data_macros_align_as_the_framework_does(project):
    project.write("op_host/scale_tiling.cpp", """namespace optiling {
        BEGIN_TILING_DATA_DEF(Inner) TILING_DATA_FIELD_DEF(uint8_t, flag); END_TILING_DATA_DEF;
        BEGIN_TILING_DATA_DEF(Outer)
        TILING_DATA_FIELD_DEF(uint16_t, first);
        TILING_DATA_FIELD_DEF_STRUCT(Inner, inner);
        TILING_DATA_FIELD_DEF_ARR(int32_t, 3, list);
        END_TILING_DATA_DEF;
        ge::graphStatus Tile(gert::TilingContext* context) {
            Outer t; int32_t list[3] = {4, 5, 6};
            t.set_first(2); t.inner.set_flag(t.get_first() + 1); t.set_list(list);
            auto* raw = context->GetRawTilingData();
            t.SaveToBuffer(raw->GetData(), raw->GetCapacity()); raw->SetDataSize(t.GetDataSize());
            return ge::GRAPH_SUCCESS;
        }
        IMPL_OP_OPTILING(Scale).Tiling(Tile);
        }""")  # fmt: skip
    launch = project.launch()
    assert launch.data == struct.pack("<H6xB7x3i4x", 2, 3, 4, 5, 6)
    assert launch.fields["inner.flag"] == 3 and launch.chosen_at["list[2]"].line == 10


def test_fields_are_named_by_the_structure_that_was_saved_last(project):
    body = "t->a = 1; Other other{5}; auto* raw = context->GetRawTilingData();"
    body += "memcpy(raw->GetData(), &other, 8); raw->SetDataSize(8);"
    assert project.tiling(body, "struct Other { int64_t rows; };").fields() == {"rows": 5}


def test_template_keys(project):
    declared = (
        "ASCENDC_TPL_ARGS_DECL(Scale, ASCENDC_TPL_BOOL_DECL(tail, 0, 1),"
        "ASCENDC_TPL_UINT_DECL(mode, 4, ASCENDC_TPL_UI_MIX, 1, 2, 4, 30),"
        "ASCENDC_TPL_DTYPE_DECL(type, 10, 20));"
    )
    launch = project.tiling("ASCENDC_TPL_SEL_PARAM(context, 1, 30, 20);", declared).launch()
    assert (launch.key, launch.template_arguments) == (1 | 3 << 1 | 20 << 5, (1, 30, 20))


def test_tiling_parse_fills_the_compile_info(project):
    project.write("op_host/scale_tiling.cpp", """struct Info { int cores = 1, kept = 5; };
        static ge::graphStatus Parse(gert::TilingParseContext* context) {
            context->GetCompiledInfo<Info>()->cores = context->GetPlatformInfo()->GetCoreNum();
            return ge::GRAPH_SUCCESS;
        }
        static ge::graphStatus Tile(gert::TilingContext* context) {
            auto* info = reinterpret_cast<const Info*>(context->GetCompileInfo());
            return context->SetBlockDim(info->cores + info->kept);
        }
        IMPL_OP_OPTILING(Scale).Tiling(Tile).TilingParse<Info>(Parse);""")  # fmt: skip
    assert project.launch().blocks == 53


def test_outputs_are_inferred(project):
    ports = 'Input("x").DataType({ge::DT_FLOAT}); Attr("to").Int(3);'
    project.define(ports + 'Output("y").DataTypeList({ge::DT_FLOAT, ge::DT_INT32});').tiling("")
    assert project.launch().call.outputs == (Tensor(None, "DT_FLOAT"),)
    project.write("op_host/scale_infershape.cpp", """
        static ge::graphStatus Shape(gert::InferShapeContext* c) {
            *c->GetOutputShape(0) = {c->GetInputShape(0)->GetDim(1), 2};
            return ge::GRAPH_SUCCESS;
        }
        static ge::graphStatus Type(gert::InferDataTypeContext* c) {
            return c->SetOutputDataType(0, ge::DataType(*c->GetAttrs()->GetInt(0)));
        }
        IMPL_OP_INFERSHAPE(Scale).InferShape(Shape).InferDataType(Type);""")  # fmt: skip
    assert project.launch().call.outputs == (Tensor((8, 2), "DT_INT32"),)
    assert project.launch(outputs=(floats(1),)).call.outputs == (floats(1),)


@pytest.mark.parametrize(("arch", "size"), [("2201", 1), ("3510", 2)])
def test_an_infershape_among_the_graph_sources_may_ask_for_the_chip(project, arch, size):
    project.tiling("").write("op_graph/scale_infer.cpp", """
        static ge::graphStatus Shape(gert::InferShapeContext* c) {
            fe::PlatformInfo info; fe::OptionalInfo more;
            auto manager = fe::PlatformInfoManager::Instance();
            auto status = manager.GetPlatformInfoWithOutSocVersion(info, more);
            *c->GetOutputShape(0) = {info.str_info.short_soc_version == "Ascend950" ? 2 : 1};
            return status;
        }
        IMPL_OP_INFERSHAPE(Scale).InferShape(Shape);""")  # fmt: skip
    assert project.launch(arch=arch).call.outputs == (floats(size),)


def test_an_unknown_output_shape_is_not_guessed(project):
    project.tiling("t->a = context->GetOutputShape(0)->GetStorageShape().GetShapeSize();")
    assert "shape of an output" in project.launch().reason


def test_files_are_compiled_apart_and_read_when_needed(project):
    project.write("op_host/parts.h", "struct Part { int Size(); }; int Other(); extern int shared;")
    project.write("op_host/part.cpp", """#include "parts.h"
        constexpr int TILE = 20; static int Own() { return 300; } int shared = 4000;
        int Part::Size() { return TILE; } int Other() { return Own(); }""")  # fmt: skip
    project.write("op_host/unused.cpp", '#include "unused.cpp"')
    before = '#include "parts.h"\nconstexpr int TILE = 1; static int Own() { return 50000; }'
    project.tiling("t->a = TILE + Part().Size() + Other() + shared + Own();", before)
    assert project.fields()["a"] == 54321
    assert str(project.root / "scale/op_host/part.cpp") in project.files.probed


def test_a_registry_is_filled_by_this_operator_and_its_neighbours(project):
    header = """struct Way { virtual bool Fits(int64_t) = 0; virtual int Key() = 0; };
        struct Registry {
            static std::map<int, std::function<Way*()>>& All() {
                static std::map<int, std::function<Way*()>> all; return all;
            }
            template <class T> static int Add(int n) { All()[n] = [] { return new T; }; return 0; }
            static int DoTilingImpl(int64_t n) {
                for (auto& [at, make] : All()) if (make()->Fits(n)) return make()->Key();
                return 0;
            }
        };
        #define REGISTER_WAY(op, T, at) static int registered##at = Registry::Add<T>(at)
    """
    way = """#include "op_host/ways.h"
        namespace { struct Own : Way { bool Fits(int64_t n); int Key() { return %d; } }; }
        bool Own::Fits(int64_t n) { return n < %d; }
        REGISTER_WAY(Scale, Own, %d);"""
    project.write("../common/inc/op_host/ways.h", header)
    project.write("op_host/any.cpp", way % (1, 1000, 9))
    project.write("../other/op_host/small.cpp", way % (2, 10, 3))
    project.tiling("t->a = Registry::DoTilingImpl(n);", '#include "op_host/ways.h"')
    assert [project.fields(floats(n))["a"] for n in (5, 50, 5000)] == [2, 1, 0]

    # Here the registry is first seen during a call, in a neighbour's file.
    project.write("op_host/any.cpp", "").tiling("t->a = Pick(n);", "int Pick(int64_t);")
    pick = '#include "op_host/ways.h"\nint Pick(int64_t n) { return Registry::DoTilingImpl(n); }'
    assert project.write("../other/op_host/pick.cpp", pick).fields(floats(5))["a"] == 2


MATMUL = """using namespace matmul_tiling; struct Both { TCubeTiling cube; int before, after; };
    auto* both = context->GetTilingData<Both>(); both->before = 1;
    MultiCoreMatmulTiling mm; mm.SetDim(6); mm.SetShape(100, 300, 50); mm.SetOrgShape(100, 300, 50);
    mm.SetAType(TPosition::GM, CubeFormat::ND, DataType::DT_FLOAT16);
    if (mm.GetTiling(both->cube) == -1) return ge::GRAPH_FAILED;
    context->SetTilingKey(1);"""


def test_what_rests_on_our_matmul_tiling_is_invented(project):
    project.tiling(MATMUL + "context->SetBlockDim(both->cube.usedCoreNum); both->after = 2;")
    launch = project.launch()
    cube = {name[5:]: x for name, x in launch.fields.items() if name.startswith("cube.")}
    shares = -(-100 // cube["singleCoreM"]) * -(-300 // cube["singleCoreN"])
    assert shares == cube["usedCoreNum"] == launch.blocks <= 6
    assert cube["baseM"] % 16 == 0 and cube["baseM"] * cube["baseK"] * 2 <= 65536
    assert {"blocks", "after", "cube.baseM", "cube.singleCoreM"} <= launch.invented
    assert not {"key", "before", "cube.M", "cube.Ka"} & launch.invented


def test_no_fault_rests_on_our_matmul_tiling(project):
    launch = project.tiling(MATMUL + "n /= both->cube.stepM - 1;").launch()
    assert launch.status is Acceptance.UNKNOWN and not launch.faults


def test_two_copies_of_a_header_share_their_singleton(project):
    header = "struct One { int n = 0; static One& Get() { static One one; return one; } };"
    project.write("op_host/one.h", header).write("op_host/more/one.h", header)
    setter = '#include "one.h"\nvoid Set() { One::Get().n = 7; }'
    project.write("op_host/more/set.cpp", setter)
    project.tiling("One::Get().n = 1; Set(); t->a = One::Get().n;", '#include "one.h"\nvoid Set();')
    assert project.fields()["a"] == 7


def test_each_chip_takes_its_own_tiling_function(project):
    for folder, key in (("arch20", 1), ("arch22", 2), ("arch35", 3)):
        text = f"static uint32_t Tile(gert::TilingContext* c) {{ return c->SetTilingKey({key}); }}"
        project.write(f"op_host/{folder}/t.cpp", text + "\nIMPL_OP_OPTILING(Scale).Tiling(Tile);")
    assert [project.launch(arch=x).key for x in ("2002", "2201", "3510")] == [1, 2, 3]


def test_a_host_that_cannot_be_read_says_why(project):
    with pytest.raises(NoHost, match="no tiling function is registered for `Scale`"):
        project.host()
    with pytest.raises(NoHost, match="`Missing` is not declared") as caught:
        project.tiling("").define("Missing();").host()
    assert caught.value.position.line == 6


@pytest.mark.parametrize(("arch", "sizes"), [("2201", [0, 0]), ("2002", [2048, 1024])])
def test_the_scratch_of_unpad_and_the_size_of_local_memory(project, arch, sizes):
    project.define(PORTS + 'AICore().AddConfig("ascend310p");')
    project.tiling("""uint32_t most = 1, least = 1;
        platform_ascendc::PlatformAscendC p(context->GetPlatformInfo());
        AscendC::GetUnPadMaxMinTmpSize(p, ge::Shape({3, 8}), 4, most, least);
        DlogSub(OP, "tiling", DLOG_INFO, "%ld", syscall(__NR_gettid));
        context->SetLocalMemorySize(4096);
        t->a = most; t->b = least; t->c = context->GetLocalMemorySize();""")
    fields = project.fields(arch=arch)
    assert [fields[x] for x in "abc"] == [*sizes, 4096]
