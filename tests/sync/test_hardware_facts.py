"""Order that calls give without a flag, and what only looks like a clash."""

import pytest
from sync_kernels import BUFFER, FRAME, kernel_of, rules

from ascendlint import engine
from ascendlint.checks import cores, sync
from ascendlint.checks.outcome import Outcome
from ascendlint.settings import Settings


@pytest.fixture
def found(tmp_path):
    def found(body, check=sync.check, kind="AIV_ONLY", **settings):
        check(kernel_of(tmp_path, body, kind, **settings), Settings(), outcome := Outcome())
        return rules(outcome)

    return found


@pytest.mark.parametrize(("count", "is_ordered"), [(8, True), (40, True), (128, True), (72, False)])
def test_an_index_vector_ends_with_a_barrier_but_for_a_late_tail(found, count, is_ordered):
    body = BUFFER + f"CreateVecIndex(ub, 0.0f, {count}); Abs(ub[512], ub, {count});"
    expected = [] if is_ordered else [("race/missing-barrier", "error")]
    assert found(body, auto_sync=False) == expected


def test_an_index_vector_starts_with_scalar_stores(found):
    body = BUFFER + "DataCopy(dst, ub, 64); CreateVecIndex(ub, 0.0f, 64);"
    assert found(body, auto_sync=True) == []
    assert found(body, auto_sync=False) == [("race/write-after-read", "error")]


def test_reading_the_count_of_a_gather_waits_for_the_vector_pipe(found):
    body = BUFFER + "Abs(ub[64], ub, 64); %s DataCopy(ub, src, 64);"
    assert found(body % "") == [("race/write-after-read", "error")]
    assert found(body % "get_rsvd_cnt();") == []


def test_a_word_that_the_cores_poll_is_their_synchronisation(found):
    body = (
        BUFFER
        + """volatile __gm__ uint32_t* turn = (volatile __gm__ uint32_t*)y;
    for (int i = 0; i < 1000; ++i) { %s }
    DataCopy(dst[GetBlockIdx() * 32], ub, 64);"""
    )
    assert found(body % "", cores.check) == [("core/race", "error")]
    assert found(body % "if (*turn == GetBlockIdx()) break;", cores.check) == []


@pytest.mark.parametrize(("barrier", "is_taken"), [("n == 1", True), ("n == 2", False)])
def test_an_id_is_reserved_only_on_launches_that_run_its_owner(found, barrier, is_taken):
    body = f"""if (n == 1) {{
        if ASCEND_IS_AIC {{ CrossCoreSetFlag<2, PIPE_FIX>(12); }}
        if ASCEND_IS_AIV {{ CrossCoreWaitFlag(12); }}
    }}
    if ({barrier}) SyncAll<false>();"""
    names = {rule for rule, _ in found(body, cores.check, "MIX_AIC_1_2")}
    assert ("core/reserved-id" in names) == is_taken


def test_a_stride_of_zero_raises_no_error(found):
    body = (
        BUFFER
        + """uint32_t rows = 6144 / m;
    for (uint32_t at = 0; at < n; at += rows) { if (at == 0) DataCopy(ub, src, 64); }"""
    )
    assert "error" not in {severity for _, severity in found(body)}


MATMUL = '#include "lib/matmul_intf.h"\n'
CUBE_ONLY = "#define ASCENDC_CUBE_ONLY\n"
SERVED = """using T = matmul::MatmulType<TPosition::GM, CubeFormat::ND, half>;
TPipe pipe; TCubeTiling tiling; matmul::Matmul<T, T, T> mm;
REGIST_MATMUL_OBJ(&pipe, y, mm, &tiling);
if ASCEND_IS_AIC { PipeBarrier<PIPE_M>(); }"""


@pytest.mark.parametrize(
    ("top", "goes_on"), [(CUBE_ONLY + MATMUL, True), (MATMUL + CUBE_ONLY, False)]
)
def test_cube_only_counts_only_before_the_matmul_header(tmp_path, top, goes_on):
    path = tmp_path / "kernel.cpp"
    path.write_text(top + FRAME % ("MIX_AIC_1_2", SERVED))
    (kernel,) = engine.kernels_of(str(path), Settings(arch="2201"))
    (cube,) = (program for program in kernel.programs if program.core == "aic")
    assert not cube.gaps
    assert any(getattr(s, "pipe", "") == "M" for s in cube.body) == goes_on


def test_a_stride_of_zero_in_another_mode_excuses_nothing(found):
    body = """if (n > m) { SET(V_S, 0); }
    else { for (uint32_t at = 0; at < n; at += m / n) { FENCE(V_S); } }"""
    assert found(body) == [("flag/left-set", "error")]
