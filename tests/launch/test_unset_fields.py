"""The runtime does not clear the tiling data, so a kernel may use only what its host has set."""

import pytest
from halving_edits import BUFFER, PLANNED

EXTRA = ("length, share;", "length, share, extra, starts[8];")
USED = (BUFFER, "pipe.InitBuffer(buffer, 1024 + plan.extra);")
STARTS = ("GetBlockIdx() * plan.share", "plan.starts[GetBlockIdx()]")


def before_planning(code):
    return PLANNED, f"{code} {PLANNED}"


def starts_from(first):
    loop = f"for (uint64_t i = {first}; i * plan->share < length; ++i)"
    return "context->GetWork", f"{loop} plan->starts[i] = i * plan->share; context->GetWork"


def test_a_field_that_is_used_but_not_set_is_a_warning(check):
    (finding,) = check(EXTRA, USED)
    assert (finding["rule"], finding["severity"]) == ("mem/uninitialised", "warning")
    assert "`extra`" in finding["message"]


def test_an_element_counts_only_for_a_block_that_is_launched(check):
    assert check(EXTRA, STARTS, starts_from(0)) == []
    (finding,) = check(EXTRA, STARTS, starts_from(1))
    assert "`starts[0]`" in finding["message"]


def test_a_field_that_is_not_used_need_not_be_set(check):
    assert check(EXTRA) == []


@pytest.mark.parametrize(
    "code",
    [
        "plan->extra = 0;",
        "*plan = HalvePlan{};",
        "*plan = {};",
        "memset(plan, 0, sizeof(*plan));",
        "memset_s(context->GetRawTilingData()->GetData(), 999, 0, sizeof(HalvePlan));",
        "const HalvePlan empty{}; memcpy(plan, &empty, sizeof(empty));",
    ],
)
def test_each_way_of_clearing_sets_a_field(check, code):
    assert check(EXTRA, USED, before_planning(code)) == []
