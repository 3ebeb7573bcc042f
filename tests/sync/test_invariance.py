"""A verdict survives changes that have nothing to do with the fault."""

import random
import re

import pytest
from sync_kernels import BUFFER, FRAME, QUEUE

from ascendlint.engine import analyse_file
from ascendlint.findings import ORDERING_FAMILIES
from ascendlint.settings import Settings

OTHERS = ("pad", "reduce", "mx", "launch")
# Each kernel's setup, its last statements, and the error that it has.
KERNELS = {
    "guarded set": (BUFFER, "if (n > 0) { SET(V_S, 0); } WAIT(V_S, 0);", "flag/never-set"),
    "guarded load": (
        BUFFER,
        "if (n > 0) { DataCopy(ub, src, n * 8); SET(MTE2_V, 0); } WAIT(MTE2_V, 0);",
        "flag/never-set",
    ),
    "guarded fence": (
        BUFFER,
        "DataCopy(ub, src, 64); if (n > 0) { FENCE(MTE2_MTE3); } DataCopy(dst, ub, 64);",
        "race/read-after-write",
    ),
    "two views": (
        BUFFER,
        "auto h = b.Get<half>(); DataCopy(ub, src, n * 8); Duplicate(h, half(0), m);"
        "PipeBarrier<PIPE_ALL>(); DataCopy(dst, ub, 64);",
        "race/write-after-write",
    ),
    "guarded EnQue": (QUEUE % 1, "if (n != 0) load(0); store(0);", "queue/empty"),
    "correct": (QUEUE % 1, "for (uint64_t i = 0; i < n; ++i) { load(i); store(i); }", None),
}
WARM_UP = "for (uint32_t turn = 0; turn < %d; ++turn) { FENCE(S_V); }"
OTHER_KEY = "if (TILING_KEY_IS(%d)) { for (uint32_t j = 0; j < m; ++j) { FENCE(S_V); } }"


@pytest.fixture
def unit(tmp_path):
    def unit(text):
        path = tmp_path / "kernel.cpp"
        path.write_text(text)
        report = analyse_file(str(path), Settings(arch="2201", ignore=OTHERS))
        assert not report.faults and not report.units[0].gaps
        return report

    return unit


def verdict(report):
    found = (x for x in report.findings if x.family in ORDERING_FAMILIES)
    return [(x.rule, x.severity.value) for x in found]


def disguised(setup, body, rng):
    """The kernel with another type for `n`, a longer loop, an unrelated key, and other names."""
    body = WARM_UP % rng.choice((3, 70, 5_000, 1_000_000)) + body
    others = "".join(OTHER_KEY % key + " else " for key in range(2, rng.randint(2, 4)))
    text = FRAME % ("AIV_ONLY", f"{setup}{others}if (TILING_KEY_IS(1)) {{ {body} }}")
    wider = rng.choice(("uint8_t", "uint16_t", "int32_t", "uint32_t", "int64_t"))
    text = text.replace("uint32_t n,", f"{wider} n,")
    names = rng.sample(("mode", "tileLength", "flag", "count", "a0", "isLast", "tail"), 4)
    for old, new in zip(("n", "m", "ub", "q"), names, strict=True):
        text = re.sub(rf"\b{old}\b", new, text)
    return text


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("seed", range(5))
def test_a_verdict_survives_a_disguise(unit, name, seed):
    setup, body, rule = KERNELS[name]
    text = disguised(setup, body, random.Random(f"{name} {seed}"))
    assert verdict(unit(text)) == ([(rule, "error")] if rule else []), text


@pytest.mark.parametrize("kind", ["uint8_t", "uint16_t", "int64_t"])
def test_a_guarded_allocation_is_left_to_the_host_in_any_width(unit, kind):
    body = QUEUE.replace("pipe.InitBuffer(q, %s, 256)", "if (n > 0) pipe.InitBuffer(q, 1, n * 256)")
    text = FRAME % ("AIV_ONLY", body + "load(0); store(0);")
    report = unit(text.replace("uint32_t n,", f"{kind} n,"))
    assert not verdict(report)
    assert {"n != 0", "n >= 1"} & {x.condition for x in report.units[0].obligations}


@pytest.mark.parametrize("trips", [7, 5_000, 1_000_000])
def test_a_fault_is_found_after_any_number_of_trips(unit, trips):
    body = f"for (uint32_t i = 0; i < {trips}; ++i) {{ load(i); store(i); }}"
    text = FRAME % ("AIV_ONLY", QUEUE % 1 + body + "if (m == 3) load(0); store(0);")
    assert verdict(unit(text)) == [("queue/empty", "error")]


@pytest.mark.parametrize(("address", "is_warned"), [(2048, True), (4096, False)])
def test_tensors_that_are_declared_to_overlap_are_no_obligation(unit, address, is_warned):
    body = f"""LocalTensor<float> a(TPosition::VECIN, 0, 1024);
    LocalTensor<float> b(TPosition::VECIN, {address}, 1024);
    DataCopy(a, src, n); Duplicate(b, 0.0f, n); PipeBarrier<PIPE_ALL>(); DataCopy(dst, a, n);"""
    report = unit(FRAME % ("AIV_ONLY", body))
    assert verdict(report) == [("race/write-after-write", "warning")] * is_warned
    assert not [x for x in report.units[0].obligations if x.rule.startswith("race")]


@pytest.mark.parametrize(
    ("second", "is_warned"),
    [
        ("b.GetWithOffset<float>(512, 1024)", True),
        ("b.GetWithOffset<float>(512, 2048)", False),
        ("a[256]", False),
    ],
)
def test_views_that_are_declared_to_overlap_are_no_obligation(unit, second, is_warned):
    body = f"""auto a = b.GetWithOffset<float>(512, 0), c = {second};
    DataCopy(a, src, n); Duplicate(c, 0.0f, n); PipeBarrier<PIPE_ALL>(); DataCopy(dst, a, n);"""
    report = unit(FRAME % ("AIV_ONLY", BUFFER + body))
    assert verdict(report) == [("race/write-after-write", "warning")] * is_warned


def test_a_reported_race_is_not_also_an_obligation(unit):
    body = """auto h = b.Get<half>();
    for (uint32_t i = 0; i < m; ++i) {
        DataCopy(ub[i * n], src, n); Duplicate(h[i * n], half(0), n);
    }
    PipeBarrier<PIPE_ALL>(); DataCopy(dst, ub, 64);"""
    report = unit(FRAME % ("AIV_ONLY", BUFFER + body))
    assert verdict(report) == [("race/write-after-write", "error")]
    assert not [x for x in report.units[0].obligations if "`h` and `ub`" in x.condition]


@pytest.mark.parametrize(("second", "races"), [("Add", False), ("Max", True)])
def test_atomic_writes_excuse_each_other_only_if_of_one_kind(unit, second, races):
    body = f"""SetAtomicAdd<float>(); DataCopy(dst, ub, 64);
    SetAtomic{second}<float>(); DataCopy(dst, ub[64], 64); SetAtomicNone();"""
    found = verdict(unit(FRAME % ("AIV_ONLY", BUFFER + body)))
    assert (("race/missing-barrier", "error") in found) is races
    assert races or not found
