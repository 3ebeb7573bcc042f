"""A fault is left to the host only where its tiling function is shown never to cause it."""

import pytest

from ascendlint.analysis.reachability import HostReach
from ascendlint.checks.outcome import NEVER_SENT
from ascendlint.engine import reading
from ascendlint.engine.budget import Budget
from ascendlint.findings import Severity

PLAN = "struct Plan { uint32_t mode; uint32_t tiles; uint32_t cores; };"
HOST = """#include "register/op_impl_registry.h"
#include "log/log.h"
#include "../op_kernel/plan.h"
namespace optiling {
%s
static ge::graphStatus Tile(gert::TilingContext* context)
{
    int64_t size = context->GetInputShape(0)->GetStorageShape().GetShapeSize();
    %s
    return ge::GRAPH_SUCCESS;
}
IMPL_OP_OPTILING(Scale).Tiling(Tile)%s;
}
"""
READ = "REGISTER_TILING_DEFAULT(Plan); GET_TILING_DATA(plan, tiling);"
BY_KEY = "if (TILING_KEY_IS(1)) Move<half>(x, 16); else if (TILING_KEY_IS(2)) Hang();"
BY_MODE = f"{READ} Move<half>(x, 16); if (plan.mode == 3) Hang();"
SECOND_TILE = f"""{READ}
TPipe pipe; TQue<TPosition::VECIN, 1> queue; pipe.InitBuffer(queue, 1, 64);
GlobalTensor<half> source; source.SetGlobalBuffer((__gm__ half*)x);
for (uint32_t i = 0; i < plan.tiles; ++i) DataCopy(queue.AllocTensor<half>(), source, 16);"""
IDLE_CORE = f"""{READ}
SetFlag<HardEvent::V_MTE2>(EVENT_ID0);
if (GetBlockIdx() >= plan.cores) return;
Move<half>(x, 16); WaitFlag<HardEvent::V_MTE2>(EVENT_ID0);"""
GET = "Plan* plan = context->GetTilingData<Plan>();"


@pytest.fixture
def errors(operator):
    def errors(kernel, host, before="", after="", dtypes="ge::DT_FLOAT16", more="", **settings):
        operator.dtypes(dtypes, more=more).write("scale/op_kernel/plan.h", PLAN)
        operator.entry(kernel, '#include "plan.h"')
        operator.write("scale/op_host/scale_tiling.cpp", HOST % (before, host, after))
        report = operator.analyse(**settings)
        assert not report.faults
        return [f.rule for f in report.findings if f.severity is Severity.ERROR]

    return errors


@pytest.mark.parametrize(
    ("host", "is_sent"),
    [
        ("context->SetTilingKey(1);", False),
        ("context->SetTilingKey(size > 100 ? 2 : 1);", True),
        ("context->SetTilingKey(size % 2 * 10 + 1);", False),
        ("context->SetTilingKey(2); if (size) return ge::GRAPH_FAILED;", True),
        ("context->SetTilingKey(size ? 2 : 1); if (size) return ge::GRAPH_FAILED;", False),
        ("context->SetTilingKey(Choose(size));", True),
        ("context->SetTilingKey(1); Adjust(context);", True),
        ('context->SetTilingKey(1); OP_LOGD(context, "key %d", 1);', False),
        ("Helper helper(context); context->SetTilingKey(1); helper.Finish();", True),
        ("context->SetTilingKey(1); try { context->SetTilingKey(2); } catch (...) {}", True),
        ("auto x = context->GetAttrs(); context->SetTilingKey(1 + (x == nullptr));", True),
        ('context->SetTilingKey(1 + (int64_t)"a" % 2);', True),
        ("Way way(context, 1, 2); return way.Run();", True),
        ("return ge::GRAPH_FAILED;", True),
        ("context->SetTilingKey(1); context->SetTilingKey(Choose());", True),
        ("OP_CHECK(size < 0, , return context->SetTilingKey(2)); context->SetTilingKey(1);", True),
        ("", True),
    ],
)
def test_a_fault_under_a_key_counts_only_if_the_key_may_be_sent(errors, host, is_sent):
    way = """struct Way {
        Way(gert::TilingContext* given) : context(given), status(0) {}
        ge::graphStatus Run() { return context->SetTilingKey(1) + status; }
        gert::TilingContext* context;
        int status = 1;
    };"""
    assert errors(BY_KEY, host, way) == ["flag/never-set"] * is_sent


@pytest.mark.parametrize(
    ("host", "is_sent"),
    [
        ("plan->mode = size > 8;", False),
        ("plan->mode = size;", True),
        ("if (size) plan->mode = 1;", True),
        ("memset_s(plan, sizeof(Plan), 0, sizeof(Plan)); if (size) plan->mode = 1;", False),
        (
            'plan->mode = size; OP_CHECK_IF(size > 2, OP_LOGE(""), return ge::FAILED);',
            False,
        ),
        ("plan->mode = 1; Adjust(plan->mode);", True),
        ("plan->mode = 1; Adjust(*plan);", True),
        ("plan->mode = 1; Adjust(context);", True),
        ("plan->mode = 1; auto text = std::to_string(plan->mode);", False),
        ("plan->mode = 1; Each([&] { plan->mode = 3; });", True),
        ("std::vector<Plan*> all; all.push_back(plan); plan->mode = 1; all[0]->mode = 3;", True),
        ("plan->mode = 1; for (auto x : std::vector<int>()) plan->mode += 1;", True),
        ("plan->mode = 1; for (auto x : std::vector<int>()) plan->tiles += x;", False),
        ("plan->mode = 0; while (size) { if (++plan->mode == 3) break; size /= 2; }", True),
        ("static uint32_t calls = 0; plan->mode = calls++;", True),
        ("plan->mode = 1; ((uint32_t*)context->GetRawTilingData()->GetData())[0] = 3;", True),
        ("std::vector<long> v(1); long& x = v[0]; x = 3; plan->mode = 1;", False),
        ("plan->mode = NpuArch::DAV_NEW == NpuArch::DAV_2201;", False),
        ("Show(plan); plan->mode = 1;", False),
        ("struct { Plan* to; } h{plan}; Show(h); plan->mode = 1; h.to->mode = 3;", True),
        ("uint64_t x = 1; platform_ascendc::PlatformAscendC(0).GetBw(x); plan->mode = x;", True),
        ("plan->mode = uint8_t(256 + size % 4);", True),
    ],
)
def test_a_fault_in_a_mode_counts_only_if_the_mode_may_be_sent(errors, host, is_sent):
    assert errors(BY_MODE, GET + host) == ["flag/never-set"] * is_sent


RAW = "context->GetRawTilingData()->GetData()"
WAYS_TO_SEND = [
    f"Plan plan; plan.mode = MODE; memcpy_s({RAW}, 64, &plan, sizeof(plan));",
    f"reinterpret_cast<Plan*>({RAW})->mode = MODE;",
    f"Made plan; plan.set_mode(MODE); plan.SaveToBuffer({RAW}, 64);",
    f"auto p = std::make_unique<Plan>(); p->mode = MODE; memcpy_s({RAW}, 64, p.get(), 12);",
    "Plan plan{MODE}; *context->GetTilingData<Plan>() = plan;",
]


@pytest.mark.parametrize("host", WAYS_TO_SEND)
@pytest.mark.parametrize("mode", [1, 3])
def test_each_way_of_sending_tiling_data_is_followed(errors, host, mode):
    made = "BEGIN_TILING_DATA_DEF(Made) TILING_DATA_FIELD_DEF(uint32_t, mode); END_TILING_DATA_DEF;"
    found = errors(BY_MODE, host.replace("MODE", str(mode)), made)
    assert found == ["flag/never-set"] * (mode == 3)


@pytest.mark.parametrize(("most", "is_sent"), [(4096, False), (4097, True)])
def test_a_second_trip_counts_only_if_the_host_can_ask_for_one(errors, most, is_sent):
    host = f"""{GET} if (size > {most}) return ge::GRAPH_FAILED;
    plan->tiles = Ops::Base::CeilDiv(size, 4096L);"""
    assert errors(SECOND_TILE, host) == ["queue/exhausted"] * is_sent


THIRD_TILE = f"""{READ}
TPipe pipe; TBuf<TPosition::VECCALC> buffer; pipe.InitBuffer(buffer, 8192);
GlobalTensor<half> source; source.SetGlobalBuffer((__gm__ half*)x);
LocalTensor<half> all = buffer.Get<half>();
DataCopy(all[256], source, 128);
for (uint32_t i = 0; i < plan.tiles; ++i) Abs(all[2048 + i * 128], all[i * 128], 128);"""


@pytest.mark.parametrize("is_too_bulky", [False, True])
@pytest.mark.parametrize(("most", "is_sent"), [(2, False), (3, True)])
def test_a_race_counts_only_if_the_host_can_make_the_two_meet(
    errors, monkeypatch, most, is_sent, is_too_bulky
):
    if is_too_bulky:  # The host then answers for one condition at a time.
        can = HostReach._can
        monkeypatch.setattr(HostReach, "_can", lambda self, x: len(x) > 1 or can(self, x))
    host = f"{GET} if (size > {most}) return ge::GRAPH_FAILED; plan->tiles = size;"
    assert errors(THIRD_TILE, host) == ["race/read-after-write"] * is_sent


@pytest.mark.parametrize(("other_mode", "is_sent"), [(2, False), (3, True)])
def test_where_keys_go_unchecked_a_fault_counts_if_any_key_may_cause_it(
    errors, operator, monkeypatch, other_mode, is_sent
):
    monkeypatch.setattr(reading, "Budget", lambda: Budget(0, 0, 0))
    keys = " ".join(f"if (TILING_KEY_IS({key})) Move<half>(x, {16 * key});" for key in range(1, 9))
    host = f"{GET} context->SetTilingKey(size ? 1 : 8); plan->mode = size ? 1 : {other_mode};"
    found = errors(f"{READ} {keys} if (plan.mode == 3) Hang();", host)
    assert found == ["flag/never-set"] * is_sent
    assert "budget ran out" in operator.unit().gaps[0].reason


def test_a_tile_that_is_as_long_as_the_data_is_the_only_one(errors):
    tiles = "plan->tiles = (size + tile - 1) / tile;"
    assert errors(SECOND_TILE, f"{GET} int64_t tile = size + size % 7 + 1; {tiles}") == []
    assert errors(SECOND_TILE, f"{GET} int64_t tile = size / 2 + 1; {tiles}") == ["queue/exhausted"]


@pytest.mark.parametrize(("most", "is_sent"), [(200, False), (20, True)])
def test_shares_of_the_work_need_no_more_than_the_cores(errors, most, is_sent):
    kernel = f"{READ} Move<half>(x, 16); if (plan.cores > {most}) Hang();"
    host = f"""{GET} int64_t cores = Ops::Base::GetAivCoreNum(context);
    int64_t share = (size + cores - 1) / cores; plan->cores = (size + share - 1) / share;"""
    assert errors(kernel, host) == ["flag/never-set"] * is_sent


@pytest.mark.parametrize(("blocks", "is_sent"), [("plan->cores", False), ("8", True)])
def test_an_idle_core_counts_only_if_one_may_be_launched(errors, blocks, is_sent):
    host = f"{GET} plan->cores = std::min(size, 8L); context->SetBlockDim({blocks});"
    assert errors(IDLE_CORE, host) == ["flag/left-set"] * is_sent


@pytest.mark.parametrize(("second", "is_sent"), [(1, False), (2, True)])
def test_any_class_in_the_registry_may_choose_the_key(errors, operator, second, is_sent):
    classes = f"""template <int KEY> struct Way {{
        Way(gert::TilingContext* given) : context(given) {{}}
        ge::graphStatus DoTiling() {{ return context->SetTilingKey(KEY); }}
        gert::TilingContext* context;
    }};
    REGISTER_TILING_TEMPLATE("Scale", Way<1>, 0);
    REGISTER_TILING_TEMPLATE("Scale", Way<{second}>, 1);"""
    host = "return TilingRegistry::GetInstance().DoTilingImpl(context);"
    assert errors(BY_KEY, host, classes) == ["flag/never-set"] * is_sent
    operator.write("other/op_host/other_tiling.cpp", 'REGISTER_TILING_TEMPLATE("Scale", More, 2);')
    assert errors(BY_KEY, host, classes) == ["flag/never-set"]


@pytest.mark.parametrize(("key", "is_sent"), [(1, False), (2, True)])
def test_what_is_prepared_for_the_tiling_function_reaches_it(errors, key, is_sent):
    before = f"""struct Info {{ int key; }};
    ge::graphStatus Prepare(gert::TilingParseContext* context)
    {{
        OP_CHECK_NULL_WITH_CONTEXT(context, context->GetPlatformInfo());
        OP_CHECK_IF(Ops::Base::GetAivCoreNum(context) > 64, , return ge::GRAPH_FAILED);
        context->GetCompiledInfo<Info>()->key = {key};
        return ge::GRAPH_SUCCESS;
    }}"""
    host = "context->SetTilingKey(reinterpret_cast<const Info*>(context->GetCompileInfo())->key);"
    found = errors(BY_KEY, host, before, ".TilingParse<Info>(Prepare)")
    assert found == ["flag/never-set"] * is_sent


def test_an_override_of_an_override_is_the_one_that_runs(errors):
    classes = """struct Base { virtual int Key() = 0; };
    struct Middle : Base { int Key() override { return 1; } int Chosen() { return Key(); } };
    struct Last : Middle { int Key() override { return 2; } };"""
    assert errors(BY_KEY, "context->SetTilingKey(Middle().Chosen());", classes) == []
    assert errors(BY_KEY, "context->SetTilingKey(Last().Chosen());", classes) == ["flag/never-set"]


def test_a_check_that_fails_may_lead_to_another_key(errors):
    check = """ge::graphStatus HasBias(gert::TilingContext* context)
    { OP_CHECK_NULL_WITH_CONTEXT(context, context->GetInputDesc(2)); return ge::GRAPH_SUCCESS; }"""
    host = "context->SetTilingKey(HasBias(context) == ge::GRAPH_SUCCESS ? 1 : 2);"
    assert errors(BY_KEY, host, check) == ["flag/never-set"]


def test_a_name_that_two_files_define_has_no_known_value(errors, operator):
    host = "context->SetTilingKey(KEY);"
    assert errors(BY_KEY, host, "constexpr int KEY = 1;") == []
    other = "namespace optiling { constexpr int KEY = 1; void OtherTiling(); }"
    operator.write("scale/op_host/a_tiling.cpp", other)
    assert errors(BY_KEY, host, "constexpr int KEY = 2;") == ["flag/never-set"]


def test_a_key_for_another_chip_of_the_generation_may_be_sent(errors):
    host = """auto chip = platform_ascendc::PlatformAscendC(context->GetPlatformInfo());
    context->SetTilingKey(chip.GetSocVersion() == platform_ascendc::SocVersion::%s ? 2 : 1);"""
    older = 'this->AICore().AddConfig("ascend310p");'
    assert errors(BY_KEY, host % "ASCEND310P", more=older) == ["flag/never-set"]
    assert errors(BY_KEY, host % "ASCEND310P") == []
    assert errors(BY_KEY, host % "ASCEND950") == []
    assert errors(BY_KEY, host % "ASCEND950", arch="3510") == ["flag/never-set"]


# Each of these doubles the paths to the key that was set first.
OVERRIDES = "".join(
    f"if (size > {i}) {{ if (size % 64 == {i}) {{ ASCENDC_TPL_SEL_PARAM(context, 1); }} }}"
    for i in range(30)
)


@pytest.mark.parametrize("later", ["", OVERRIDES], ids=["once", "overridden"])
@pytest.mark.parametrize(("sent", "is_sent"), [("1", False), ("size > 5", True)])
def test_template_arguments_are_matched_with_the_hosts(operator, sent, is_sent, later):
    operator.dtypes("ge::DT_FLOAT16").write("scale/op_kernel/plan.h", PLAN)
    operator.source("""
ASCENDC_TPL_ARGS_DECL(Scale, ASCENDC_TPL_BOOL_DECL(WORKS, 0, 1));
ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_BOOL_SEL(WORKS, 0, 1)));
template <bool WORKS> __global__ __aicore__ void scale(GM_ADDR x, GM_ADDR tiling)
{ if constexpr (WORKS) Move<half>(x, 16); else Hang(); }""")
    host = f"ASCENDC_TPL_SEL_PARAM(context, {sent}); {later}"
    operator.write("scale/op_host/scale_tiling.cpp", HOST % ("", host, ""))
    assert [f.rule for f in operator.analyse().findings] == ["flag/never-set"] * is_sent


def test_equal_programs_are_judged_for_each_key(errors):
    kernel = "if (TILING_KEY_IS(1) || TILING_KEY_IS(2) || TILING_KEY_IS(3)) Hang();"
    for key in (1, 2, 3):
        assert errors(kernel, f"context->SetTilingKey({key});") == ["flag/never-set"]


def test_an_overrun_that_is_never_sent_is_left_to_the_host(errors):
    kernel = f"{READ} Move<half>(x, 16); if (plan.mode == 3) Move<half>(x, 4096);"
    assert errors(kernel, f"{GET} plan->mode = 3;") == ["mem/bounds"]
    assert errors(kernel, f"{GET} plan->mode = 2;") == []


def test_the_fault_stays_in_sight(errors, operator):
    assert errors(BY_MODE, f"{GET} plan->mode = 1;") == []
    report = operator.analyse()
    assert NEVER_SENT in [obligation.condition for obligation in report.units[0].obligations]
    assert "what the host sends, from scale/op_host/scale_tiling.cpp" in report.facts
    assert str(operator.root / "scale/op_host/scale_tiling.cpp") in report.probed
    strict = [f for f in operator.analyse(strict=True).findings if f.rule == "flag/never-set"]
    assert [(f.severity, f.witness) for f in strict] == [(Severity.WARNING, {"mode": 3})]


def test_what_the_user_states_outranks_the_tiling_function(errors, operator):
    host = f"{GET} plan->mode = 1;"
    stated = BY_MODE.replace("Move<", "\n// ascendlint: assume plan.mode <= 3\nMove<")
    assert errors(stated, host) == ["flag/never-set"]
    assert errors(BY_MODE, host) == []
    assert [f.rule for f in operator.analyse({"fields": {"mode": 3}}).findings] == [
        "flag/never-set"
    ]


@pytest.mark.parametrize(
    "before",
    ["int Deep(int x) { return x ? Deep(x - 1) : 1; }", "int Deep(int x) { for (;;) ( }", "#if\n"],
)
def test_host_code_that_cannot_be_followed_excuses_nothing(errors, before):
    assert errors(BY_KEY, "context->SetTilingKey(Deep(size));", before) == ["flag/never-set"]


KEY_BY_TYPE = (
    "context->SetTilingKey(context->GetInputDesc(%d)->GetDataType() == ge::DT_BF16 ? 2 : 1);"
)
ADD_C = 'this->AICore().AddConfig("ascend310p", c);'
SECOND = 'this->Input("y").ParamType(%s).DataType({ge::DT_FLOAT16});'


@pytest.mark.parametrize(
    ("place", "dtypes", "more", "is_sent"),
    [
        (0, "ge::DT_FLOAT16", "", False),
        (0, "ge::DT_FLOAT16, ge::DT_BF16", "", True),
        (0, "ge::DT_FLOAT16, ge::DT_NOT_YET_KNOWN", "", True),
        (0, "ge::DT_FLOAT16", 'this->AICore().AddConfig("ascend310p", Made());', True),
        (0, "ge::DT_FLOAT16", f"OpAICoreConfig c; {ADD_C}", False),
        (0, "ge::DT_FLOAT16", f"OpAICoreConfig c = Made(); {ADD_C}", True),
        (0, "ge::DT_FLOAT16", f'OpAICoreConfig c; auto& d = c; d.Input("x"); {ADD_C}', True),
        (1, "ge::DT_FLOAT16", SECOND % "REQUIRED", False),
        (1, "ge::DT_FLOAT16", SECOND % "OPTIONAL", True),  # Without it, the next one moves up.
        (1, "ge::DT_FLOAT16", "", True),
    ],
)
def test_the_host_sees_only_the_types_that_the_operator_lists(errors, place, dtypes, more, is_sent):
    found = errors(BY_KEY, KEY_BY_TYPE % place, dtypes=dtypes, more=more)
    assert found == ["flag/never-set"] * is_sent


@pytest.mark.parametrize(("listed", "is_sent"), [("ge::DT_FLOAT16", False), ("ge::DT_BF16", True)])
def test_a_chip_has_only_its_own_types(errors, listed, is_sent):
    more = f"""OpAICoreConfig older; older.Input("x").DataType({{{listed}}});
    this->AICore().AddConfig("ascend310p", older);"""
    host = f"""auto chip = platform_ascendc::PlatformAscendC(context->GetPlatformInfo());
    context->SetTilingKey(1);
    if (chip.GetSocVersion() == platform_ascendc::SocVersion::ASCEND310P) {KEY_BY_TYPE % 0}"""
    assert errors(BY_KEY, host, dtypes="ge::DT_BF16", more=more) == ["flag/never-set"] * is_sent


@pytest.mark.parametrize(("chosen_by", "is_sent"), [("FLOAT16", False), ("FLOAT", True)])
def test_a_mode_may_be_kept_from_the_one_type_that_fails_in_it(errors, chosen_by, is_sent):
    kernel = f"""{READ} Move<DTYPE_X>(x, 16);
    if (plan.mode == 3) {{ if constexpr (sizeof(DTYPE_X) == 4) Hang(); else Move<half>(x, 32); }}"""
    host = f"""{GET}
    plan->mode = context->GetInputDesc(0)->GetDataType() == ge::DT_{chosen_by} ? 3 : 1;"""
    found = errors(kernel, host, dtypes="ge::DT_FLOAT, ge::DT_FLOAT16")
    assert found == ["flag/never-set"] * is_sent


@pytest.mark.parametrize(("slack", "is_sent"), [(0, False), (1, True)])
def test_the_last_share_is_no_longer_than_the_others(errors, slack, is_sent):
    kernel = f"""{READ} Move<half>(x, 16);
    int64_t left = int64_t(plan.tiles) - int64_t(plan.mode) * GetBlockIdx();
    if (GetBlockIdx() + 1 == plan.cores && left > plan.mode) Hang();"""
    host = f"""{GET} int64_t share = size / Ops::Base::GetAivCoreNum(context) + 1;
    plan->tiles = size + {slack}; plan->mode = share; plan->cores = (size + share - 1) / share;"""
    assert errors(kernel, host) == ["flag/never-set"] * is_sent


@pytest.mark.parametrize(("body", "is_sent"), [("", False), ("plan->mode = 3;", True)])
def test_a_recursion_changes_only_what_it_is_given(errors, body, is_sent):
    given, passed = (", Plan* plan", ", plan") if body else ("", "")
    before = f"""int64_t Common(int64_t a, int64_t b{given})
    {{ if (a == 777) {{ {body} }} return b ? Common(b, a % b{passed}) : a; }}"""
    host = f"{GET} plan->mode = 1; plan->tiles = Common(size, size / 3 + 5{passed});"
    assert errors(BY_MODE, host, before) == ["flag/never-set"] * is_sent


@pytest.mark.parametrize(("width", "is_sent"), [(4, False), (32, True)])
def test_an_elements_size_is_the_bytes_over_their_count(errors, width, is_sent):
    kernel = f"{READ} Move<half>(x, 16); if (plan.tiles % 8) Hang();"
    host = f"""{GET} if (size == 0) return ge::GRAPH_FAILED;
    int64_t blocks = Ops::Base::GetUbSize(context) / 96, bytes = size * {width};
    plan->tiles = blocks * 32 / (bytes / size);"""
    assert errors(kernel, host) == ["flag/never-set"] * is_sent


def test_a_list_may_be_passed_as_a_container(errors):
    before = "int64_t First(const std::vector<int64_t>& all) { return all[0]; }"
    assert errors(BY_MODE, f"{GET} plan->mode = 1; plan->tiles = First({{size, 2}});", before) == []


def test_a_row_that_met_only_an_unsent_key_is_checked_under_a_sent_one(errors):
    kernel = """Move<DTYPE_X>(x, 16);
    if (TILING_KEY_IS(1) || TILING_KEY_IS(2)) { if constexpr (sizeof(DTYPE_X) == 4) Hang(); }"""
    for key in (1, 2):
        host = f"context->SetTilingKey({key});"
        assert errors(kernel, host, dtypes="ge::DT_FLOAT16, ge::DT_FLOAT") == ["flag/never-set"]


@pytest.mark.parametrize(("limit", "is_sent"), [(2, False), (3, True)])
def test_a_check_that_the_projects_log_header_defines_is_followed(operator, errors, limit, is_sent):
    operator.write("common/my_log.h", "#define LEAVE_IF(who, failed, act) if (failed) { act; }\n")
    host = f"{GET} LEAVE_IF(context, size > {limit}, return ge::GRAPH_FAILED); plan->mode = size;"
    assert errors(BY_MODE, host, '#include "my_log.h"') == ["flag/never-set"] * is_sent
