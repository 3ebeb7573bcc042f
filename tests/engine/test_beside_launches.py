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


@pytest.mark.parametrize(
    ("sets", "is_error"), [("plan.extra > 5", True), ("plan.extra < 5", False)]
)
def test_an_unset_variable_is_an_error_only_if_a_launch_uses_it(check, sets, is_error):  # noqa: F811
    fill = f"""uint32_t count;
    if ({sets}) count = 8;
    Duplicate(tile, 0.0f, count); PipeBarrier<PIPE_ALL>();"""
    found = check(FIELD, (PLANNED, f"{PLANNED} plan->extra = {OPAQUE};"), (LOOP, fill + LOOP))
    assert verdicts(found) == [("mem/uninitialised", "error")] * is_error
