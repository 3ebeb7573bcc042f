"""A cross-core flag orders what a cube core stores before what its vector cores then load."""

import pytest
from sync_kernels import BUFFER, kernel_of

from ascendlint.checks import check_kernel
from ascendlint.checks.cores.handover import is_handed_over
from ascendlint.machine.survey import survey_of
from ascendlint.settings import Settings

MIXED = """
if ASCEND_IS_AIC {{
    LocalTensor<float> c(TPosition::CO1, 0, 256);
    FixpipeParamsV220 shape(16, 16, 16, 16, false);
    auto store = [&] {{ Fixpipe(dst[{cube} * 256], c, shape); }};
    auto send = [&] {{ CrossCoreSetFlag<2, PIPE_FIX>(3); }};
    {sender}
}}
if ASCEND_IS_AIV {{
    {buffer}
    auto load = [&] {{ DataCopy(ub, dst[{vector} * 128], 128); }};
    auto wait = [&] {{ CrossCoreWaitFlag(3); }};
    {hearer}
}}"""
SOUND = {
    "cube": "GetBlockIdx()",
    "vector": "GetBlockIdx()",
    "sender": "store(); send();",
    "hearer": "wait(); load();",
}


def mixed(tmp_path, **changes):
    return kernel_of(tmp_path, MIXED.format(buffer=BUFFER, **SOUND | changes), "MIX_AIC_1_2")


def races(kernel):
    outcome = check_kernel(kernel, Settings())
    found = (*outcome.findings, *outcome.undecided)
    asked = [x.condition for x in outcome.obligations if x.rule == "core/race"]
    return [x for x in found if x.rule == "core/race"], asked


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, True),
        ({"sender": "for (int i = 0; i < n; ++i) store(); send();"}, True),
        ({"hearer": "wait(); if (n) load();"}, True),
        ({"sender": "send(); store();"}, False),
        ({"sender": "if (n) send(); store(); send();"}, False),
        ({"sender": "if (n) CrossCoreSetFlag<2, PIPE_FIX>(m); store(); send();"}, False),
        ({"sender": "for (int i = 0; i < n; ++i) { store(); send(); }"}, False),
        ({"sender": "store(); CrossCoreSetFlag<2, PIPE_MTE2>(3);"}, False),
        ({"hearer": "load(); wait();"}, False),
        ({"hearer": "if (n) wait(); load();"}, False),
        ({"hearer": "for (int i = 0; i < n; ++i) wait(); load();"}, False),
        ({"hearer": "[&] { if (n) return; wait(); }(); load();"}, False),
        ({"hearer": "CrossCoreSetFlag<1, PIPE_MTE3>(3); wait(); load();"}, False),
    ],
)
def test_the_wait_hears_only_sets_after_the_store(tmp_path, changes, expected):
    kernel = mixed(tmp_path, **changes)
    surveys = [survey_of(kernel, program) for program in kernel.programs]
    store, load = (
        (about, x) for about in surveys for x in about.all_accesses if x.region.place.memory == "GM"
    )
    assert is_handed_over(kernel, *store, *load) is expected
    assert not is_handed_over(kernel, *load, *store)


def test_a_tile_that_stays_in_its_block_is_proved(tmp_path):
    assert races(mixed(tmp_path)) == ([], [])


def test_the_flag_does_not_order_the_next_blocks_tile(tmp_path):
    assert races(mixed(tmp_path, vector="(GetBlockIdx() + 1)"))[0]


@pytest.mark.parametrize(("step", "expected"), [(128, True), (0, False)])
def test_a_kernel_that_never_asks_for_its_block_is_for_one(tmp_path, step, expected):
    store = f"DataCopy(dst[GetSubBlockIdx() * {step}], ub, 128);"
    found, asked = races(mixed(tmp_path, sender="send();", hearer="wait();" + store))
    assert (not found and any(x.endswith("GetBlockNum() == 1") for x in asked)) is expected
