"""What the proofs report, once the launches that the host computes are known."""

import pytest
from halving_edits import PLANNED, check  # noqa: F401

LOOP = "    for (uint64_t done"
OPAQUE = "uint64_t(1.0 / length)"  # 0 or 1, but the run on unknown shapes does not follow floats.
FIELD = ("length, share;", "length, share, extra;")


def verdicts(findings):
    return [(finding["rule"], finding["severity"]) for finding in findings]


@pytest.mark.parametrize(("test", "warns"), [("true", False), ("plan.extra > 5", True)])
def test_a_padded_length_warns_only_where_no_launch_has_tried_it(check, test, warns):  # noqa: F811
    copy = f"""if ({test}) {{
        DataCopyExtParams row{{1, static_cast<uint32_t>(plan.extra * 4), 0, 0, 0}};
        DataCopyPad(tile, src, row, {{}}); PipeBarrier<PIPE_ALL>();
        DataCopy(tile, src, plan.extra); PipeBarrier<PIPE_ALL>();
    }}"""
    found = check(
        FIELD, (PLANNED, f"{PLANNED} plan->extra = uint64_t(0.5 / length);"), (LOOP, copy + LOOP)
    )
    assert (("copy/partial-block", "warning") in verdicts(found)) is warns
    assert "copy/partial-block" in [x["rule"] for x in check.unit["obligation_sites"]]


@pytest.mark.parametrize(
    ("key", "severity"), [(f"{OPAQUE} == 5 ? 2 : 1", "warning"), ("2", "error")]
)
def test_a_fault_under_a_key_that_no_launch_had_is_a_warning(check, key, severity):  # noqa: F811
    wait = """if (TILING_KEY_IS(1)) SetFlag<HardEvent::V_S>(0); else if (TILING_KEY_IS(2)) {}
    WaitFlag<HardEvent::V_S>(0);"""
    host = f"{PLANNED} context->SetTilingKey({key});"
    assert verdicts(check((PLANNED, host), (LOOP, wait + LOOP))) == [("flag/never-set", severity)]


def test_a_key_is_not_clean_if_its_finding_stands_at_another_call(check):  # noqa: F811
    calls = """TQue<TPosition::VECIN, 1> q; pipe.InitBuffer(q, 1, 256);
    auto slot = q.AllocTensor<float>();
    if (TILING_KEY_IS(1)) { if (plan.extra == 7) q.DeQue<float>(); q.EnQue(slot); }
    else if (TILING_KEY_IS(2)) {}
    q.DeQue<float>(); q.FreeTensor(slot);"""
    host = f"{PLANNED} plan->extra = {OPAQUE}; context->SetTilingKey({OPAQUE} == 5 ? 2 : 1);"
    found = verdicts(check(FIELD, (PLANNED, host), (LOOP, calls + LOOP)))
    assert found == [("queue/empty", "error")] * 2


@pytest.mark.parametrize(
    ("sets", "is_error"), [("plan.extra > 5", True), ("plan.extra < 5", False)]
)
def test_an_unset_variable_is_an_error_only_if_a_launch_uses_it(check, sets, is_error):  # noqa: F811
    fill = f"""uint32_t count;
    if ({sets}) count = 8;
    Duplicate(tile, 0.0f, count); PipeBarrier<PIPE_ALL>();"""
    found = check(FIELD, (PLANNED, f"{PLANNED} plan->extra = {OPAQUE};"), (LOOP, fill + LOOP))
    assert verdicts(found) == [("mem/uninitialised", "error")] * is_error


@pytest.mark.parametrize(
    ("second", "severities"),
    [("Careless()", ["error"]), ("Shared<false>()", ["warning"]), ("Careful()", [])],
)
def test_a_helper_is_clean_only_for_the_calls_that_were_launched(check, second, severities):  # noqa: F811
    helpers = """__aicore__ inline void Wait() { WaitFlag<HardEvent::V_S>(0); }
    template <bool SETS> __aicore__ inline void Shared() {
        if (SETS) SetFlag<HardEvent::V_S>(0);
        Wait();
    }
    __aicore__ inline void Careless() { Wait(); }
    __aicore__ inline void Careful() { SetFlag<HardEvent::V_S>(0); Wait(); }
    """
    calls = f"if (TILING_KEY_IS(1)) Shared<true>(); else if (TILING_KEY_IS(2)) {second};"
    host = f"{PLANNED} context->SetTilingKey({OPAQUE} == 5 ? 2 : 1);"
    entry = 'extern "C"'
    found = check((PLANNED, host), (entry, helpers + entry), (LOOP, calls + LOOP))
    assert verdicts(found) == [("flag/never-set", severity) for severity in severities]
