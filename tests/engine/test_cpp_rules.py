"""Whole checks of small kernels whose verdict rests on a rule of C++."""
# ruff: noqa: E501

import pytest

KERNEL = """
using In = TQue<TPosition::VECIN, 1>;
template <HardEvent E> __aicore__ inline void Fence() { SetFlag<E>(EVENT_ID0); WaitFlag<E>(EVENT_ID0); }
struct Signal { __aicore__ ~Signal() { SetFlag<HardEvent::V_MTE3>(EVENT_ID1); } };
__aicore__ inline void Await() { WaitFlag<HardEvent::V_MTE3>(EVENT_ID1); }
%s
__global__ __aicore__ void scale(GM_ADDR x, uint32_t n)
{
    GlobalTensor<float> gm;
    gm.SetGlobalBuffer((__gm__ float*)x);
    TPipe pipe;
    TBuf<> buffer;
    In queue;
    pipe.InitBuffer(buffer, 1024);
    pipe.InitBuffer(queue, 1, 1024);
    LocalTensor<float> ub = buffer.Get<float>();
%s
}
"""
SIZES = "struct A {}; __aicore__ int Size(A&) { return 256; } __aicore__ int Size(const A&) { return 512; }"
SPLIT = (
    "struct B { __aicore__ int Size(); __aicore__ int Size() const; };"
    "__aicore__ int B::Size() const { return 512; } __aicore__ int B::Size() { return 256; }"
)
MASKED = "Duplicate(ub, 0.0f, 64); Fence<HardEvent::V_MTE3>(); DataCopyPad(gm, ub, DataCopyExtParams{1, 20, 0, 0, 0}); uint64_t mask[2] = {%s, 0}; Duplicate(ub, 1.0f, mask, 1, 1, 8);"
LOAD = "__aicore__ void Load(In%s q, GlobalTensor<float> gm) { auto t = q.AllocTensor<float>(); DataCopy(t, gm, 8); q.EnQue(t); %s }"
TAKE = "auto t = queue.DeQue<float>(); queue.FreeTensor(t);"
OWNER = "struct Op { In q; TBuf<> b; __aicore__ void Init(%s) { %s p.InitBuffer(q, 1, 32); p.InitBuffer(b, 32); } };"
SHAPE = (
    "struct Shape { uint32_t rows, spare; }; __aicore__ uint32_t Rows(Shape s) { return s.rows; }"
)

# The declarations, the body, and each alarm that it must raise.
CASES = {
    "a const reference": (SIZES, "A a; const A& r = a; Duplicate(ub, 0.0f, Size(r));", "error mem/bounds"),
    "a plain object": (SIZES, "A a; const A& r = a; Size(r); Duplicate(ub, 0.0f, Size(a));", ""),
    "a temporary": (SIZES, "Duplicate(ub, 0.0f, Size(A{}));", "error mem/bounds"),
    "a pointer to const": (SPLIT, "B b; const B* p = &b; Duplicate(ub, 0.0f, p->Size());", "error mem/bounds"),
    "a const pointer": (SPLIT, "B b; B* const p = &b; Duplicate(ub, 0.0f, p->Size());", ""),
    "a member in a const method": (
        SPLIT + "struct C { B b; __aicore__ int Get() const { return b.Size(); } };",
        "C c; Duplicate(ub, 0.0f, c.Get());",
        "error mem/bounds",
    ),
    "a mutable member": (
        SPLIT + "struct C { mutable B b; __aicore__ int Get() const { return b.Size(); } };",
        "C c; Duplicate(ub, 0.0f, c.Get());",
        "",
    ),
    "a ring in two bits": ("struct R { uint8_t at : 2; };", "R r{0}; for (uint32_t i = 0; i < n; ++i) { Duplicate(ub[r.at++ * 64], 0.0f, 64); }", ""),
    "a ring in three bits": ("struct R { uint8_t at : 3; };", "R r{0}; for (int i = 0; i < 20; ++i) { Duplicate(ub[r.at++ * 64], 0.0f, 64); }", "error mem/bounds"),
    "a signed bit": ("struct R { int at : 1; };", "R r{0}; r.at += 1; Duplicate(ub[r.at * 64], 0.0f, 64);", "error mem/bounds"),
    "bit-fields in a union": (
        "union U { uint32_t all; struct { uint32_t low : 4, : 4, high : 8; }; };",
        "U u; u.all = 0x3FF; Duplicate(ub[u.high * 64], 0.0f, 64);",
        "",
    ),
    "a goto past a set": ("", "if (GetBlockIdx() == 0) goto done; SetFlag<HardEvent::V_MTE3>(EVENT_ID1); done: Await();", "error flag/never-set"),
    "a goto out of a scope": ("", "{ Signal s; if (n == 3) goto done; } done: Await();", ""),
    "a goto inside a scope": ("", "{ Signal s; if (n == 3) goto done; PipeBarrier<PIPE_V>(); done:; } Await();", ""),
    "a temporary in an initialiser": ("__aicore__ int One(const Signal&) { return 1; }", "int one = One(Signal()); Await();", ""),
    "a copy of a member": ("struct H { Signal s; }; __aicore__ void Take(H) {}", "{ H h; Take(h); } Await();", "error flag/set-twice"),
    "a returned object": ("__aicore__ Signal Make() { Signal s; return s; }", "{ Signal s = Make(); } Await();", ""),
    "a queue by value": (LOAD % ("", ""), f"Load(queue, gm); {TAKE}", "error queue/empty"),
    "a queue by reference": (LOAD % ("&", ""), f"Load(queue, gm); {TAKE}", ""),
    "a whole round on a copy": (LOAD % ("", "t = q.DeQue<float>(); q.FreeTensor(t);"), "for (uint32_t i = 0; i < n; ++i) { Load(queue, gm); }", ""),
    "a copy that is taken too early": (LOAD % ("&", ""), "In copy = queue; Load(queue, gm); auto t = copy.DeQue<float>(); copy.FreeTensor(t);", "error queue/empty"),
    "a queue in a copied struct": (LOAD % ("&", "") + "struct H { In q; };", f"H h{{queue}}; H g = h; Load(g.q, gm); {TAKE}", "error queue/empty"),
    "a captured queue": (LOAD % ("&", ""), f"[=]() mutable {{ Load(queue, gm); }}(); {TAKE}", "error queue/empty"),
    "a queue outlives its pipe": (OWNER % ("", "TPipe p;"), "pipe.Destroy(); Op op; op.Init(); auto t = op.q.AllocTensor<float>(); op.q.FreeTensor(t);", "error queue/not-initialised"),
    "a buffer outlives its pipe": (OWNER % ("", "TPipe p;"), "pipe.Destroy(); Op op; op.Init(); Duplicate(op.b.Get<float>(), 0.0f, 8);", "error queue/not-initialised"),
    "a pipe that is lent": (OWNER % ("TPipe& p", ""), "Op op; op.Init(pipe); Duplicate(op.b.Get<float>(), 0.0f, 8);", ""),
    "a store past an array": ("", "int a[40]; for (int i = 0; i <= 40; ++i) { a[i] = i; }", "error mem/array-bounds"),
    "a long loop past an array": ("", "int a[500]; for (int i = 0; i <= 500; ++i) { a[i] = i; }", "error mem/array-bounds"),
    "an index below zero": ("", "int a[4] = {}; int* p = a; Duplicate(ub, 0.0f, 8 + p[-1]);", "error mem/array-bounds"),
    "a ring that is too long": ("", "int a[2] = {8, 16}; for (uint32_t i = 0; i < 99; ++i) { Duplicate(ub, 0.0f, 8 + a[i % 3]); }", "error mem/array-bounds"),
    "the end of an array": ("", "int a[2] = {8, 16}; for (int* p = a; p != &a[2]; ++p) { Duplicate(ub, 0.0f, *p); }", ""),
    "an index from the host": ("", "int a[2] = {8, 16}; Duplicate(ub, 0.0f, a[n]);", ""),
    "a remainder by the core index": ("", "Duplicate(ub, 0.0f, 8 + 64 % GetBlockIdx());", "error mem/division-by-zero"),
    "a division by the counter": ("", "for (int i = 0; i < 99; ++i) { Duplicate(ub, 0.0f, 64 / i); }", "error mem/division-by-zero"),
    "a guarded division": ("", "for (int i = 0; i < 99; ++i) { Duplicate(ub, 0.0f, i ? 64 / i : 8); }", ""),
    "a divisor from the host": ("", "for (uint32_t i = 0; i < 64 / n; ++i) { Duplicate(ub, 0.0f, 8); }", ""),
    "a shift of an int": ("", "int bits = 40; uint64_t mask[2] = {uint64_t(1 << bits) | 1, 0}; Duplicate(ub, 1.0f, mask, 1, 1, 8);", "error mem/shift"),
    "a negative count": ("", "int32_t tail = 100 - 128; Duplicate(ub, 0.0f, tail);", "error api/argument"),
    "a sum that starts unset": ("", "int sum; for (uint32_t i = 0; i < n; ++i) { sum += 8; } Duplicate(ub, 0.0f, sum);", "error mem/uninitialised"),
    "an offset that starts unset": ("", "int at; for (int i = 0; i < 99; ++i) { Duplicate(ub[at], 0.0f, 8); at = 8; }", "error mem/uninitialised"),
    "an unset float": ("", "float fill; Duplicate(ub, fill * 2, 8);", "error mem/uninitialised"),
    "an unset member": (SHAPE, "Shape s; s.spare = 8; Duplicate(ub, 0.0f, Rows(s));", "error mem/uninitialised"),
    "an unset condition": ("", "bool skip; if (!skip) { Duplicate(ub, 0.0f, 8); }", "error mem/uninitialised"),
    "a count that one mode sets": ("", "uint32_t c; if (n == 1) { c = 8; } Duplicate(ub, 0.0f, c);", ""),
    "a count that its own mode uses": ("", "uint32_t c; if (n > 1) { c = 8; } if (n > 2) { Duplicate(ub, 0.0f, c); }", ""),
    "an unset member that is only copied": (SHAPE, "Shape s; s.rows = 8; Shape t = s; t.spare = s.spare * 2; Duplicate(ub, 0.0f, Rows(t));", ""),
    "a value from the first iteration": ("", "int c; for (uint32_t i = 0; i < n; ++i) { if (i == 0) { c = 8; } Duplicate(ub, 0.0f, c); }", ""),
    "a range test that wraps": ("", "// ascendlint: assume n <= 100\nif (n - 1 < 8) { Duplicate(ub, 0.0f, n * 32); }", ""),
    "a counter that an unknown call may advance": ("", "int i = 0; while (i < 4) { Advance(i); } int a[2] = {8, 8}; Duplicate(ub, 0.0f, a[i - 4]);", ""),
    "a mask that starts above the bytes in flight": ("", MASKED % "0xFFE0", ""),
    "a mask that starts within the bytes in flight": ("", MASKED % "0xFFF0", "error race/write-after-read"),
    "pipes that are destroyed in turn": ("", "pipe.Destroy(); TPipe a, b; TBuf<> p, q; a.InitBuffer(p, 150000); a.Destroy(); b.InitBuffer(q, 150000);", "warning api/argument"),
    "a pipe that is made after the last is destroyed": ("", "pipe.Destroy(); TPipe a; a.Destroy(); TPipe b;", ""),
    "a copy past an on-chip array": ("", "__ubuf__ float a[8]; asc_copy_gm2ub_align(a, (__gm__ float*)x, 4096);", "error mem/bounds"),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_verdict(operator, name):
    declarations, body, expected = CASES[name]
    report = operator.source(KERNEL % (declarations, body)).analyse()
    alarms = {f"{x.severity.value} {x.rule}" for x in report.findings if x.family != "lint"}
    assert ", ".join(sorted(alarms)) == expected
    assert "Advance" in body or "uninitialised" in expected or not report.units[0].gaps


@pytest.mark.parametrize(
    ("count", "n", "expected"),
    [("64 / n", 0, "mem/division-by-zero"), ("a[n]", 2, "mem/array-bounds"), ("8u >> n", 32, "mem/shift")],
)  # fmt: skip
def test_a_stated_input_is_checked_exactly(operator, count, n, expected):
    operator.source(KERNEL % ("", f"int a[2] = {{8, 16}}; Duplicate(ub, 0.0f, {count});"))
    assert [x.rule for x in operator.analyse({"fields": {"n": n}}).findings] == [expected]
    assert not operator.analyse({"fields": {"n": 1}}).findings


def test_a_stated_input_that_leaves_a_variable_unset_is_an_error(operator):
    operator.source(KERNEL % ("", "uint32_t c; if (n == 1) { c = 8; } Duplicate(ub, 0.0f, c);"))
    [finding] = operator.analyse({"fields": {"n": 2}}).findings
    assert (finding.severity.value, finding.rule) == ("error", "mem/uninitialised")
    assert not operator.analyse({"fields": {"n": 1}}).findings


@pytest.mark.parametrize(
    "body",
    [
        "int raw, sum; if (n > 1) { sum = 8; } if (n > 1) { Duplicate(ub, 0.0f, sum + raw); }",
        "int raw, sum; if (n > 1) { } else { sum = raw + 1; } if (n <= 1) { Duplicate(ub, 0.0f, sum); }",
    ],
)
def test_a_finding_names_the_variable_that_is_unset_on_its_path(operator, body):
    findings = operator.source(KERNEL % ("", body)).analyse().findings
    assert [x.message for x in findings if x.family == "mem"] == ["`raw` is used before it is set"]


@pytest.mark.parametrize(("mode", "expected"), [("", []), ("if (n > n) ", ["mem/uninitialised"])])
def test_a_count_that_a_vector_call_sets_gives_the_cube_core_no_work(operator, mode, expected):
    body = f"""uint64_t kept; {mode}GatherMask(ub, ub[128], 1, true, 64, {{1, 1, 8, 8}}, kept);
    PipeBarrier<PIPE_ALL>(); if (kept != 0) {{ Duplicate(ub, 0.0f, 8); }}"""
    operator.source(KERNEL % ("constexpr auto UNUSED = TPosition::A1;", body))
    assert [x.task_type for x in operator.kernels()] == ["AIV_ONLY"]
    assert [x.rule for x in operator.analyse().findings if x.family == "mem"] == expected


def test_a_pointer_that_only_some_paths_set_is_checked_where_it_is_used(operator):
    body = "TBuf<>* p = nullptr; if (n == 1) { p = &buffer; } Duplicate(p->Get<float>(), 0.0f, 8);"
    report = operator.source(KERNEL % ("", body)).analyse()
    assert not report.findings and not report.units[0].gaps
    assert "mem/uninitialised" in [x.rule for x in report.units[0].obligations]
    assert not operator.analyse({"fields": {"n": 1}}).findings
    [finding] = operator.analyse({"fields": {"n": 2}}).findings
    assert (finding.severity.value, finding.rule) == ("error", "mem/uninitialised")


def test_a_count_that_is_set_together_with_its_tensor_is_left_to_the_host(operator):
    body = """LocalTensor<float> part; uint32_t count;
    if (GetBlockIdx() < n) { part = ub[8]; count = 8; } Duplicate(part, 0.0f, count);"""
    assert not operator.source(KERNEL % ("", body)).analyse().findings
    findings = operator.analyse({"fields": {"n": 1}, "cores": 2}).findings
    assert ("error", "mem/uninitialised") in [(x.severity.value, x.rule) for x in findings]


def test_a_pointer_that_no_path_sets_is_a_gap(operator):
    body = "TBuf<>* p = nullptr; Duplicate(p->Get<float>(), 0.0f, 8);"
    assert operator.source(KERNEL % ("", body)).unit().gaps


def test_names_that_the_simt_compiler_leaves_in_scope(operator):
    operator.source(KERNEL % ("", "Duplicate(ub, 0.0f, AlignTo32(225) + warpSize);"))
    report = operator.analyse(arch="3510")
    assert [x.rule for x in report.findings] == ["mem/bounds"] and not report.units[0].gaps


@pytest.mark.parametrize(
    ("declaration", "gaps"),
    [
        ("TBuffAddr at;", ["a tensor's position is not a constant"]),
        ("TBuffAddr at{};", ["a local tensor is given the position GM"]),
        ("TBuffAddr at{}; at.logicPos = uint8_t(TPosition::VECCALC);", []),
    ],
)
def test_an_address_with_no_position_is_a_gap(operator, declaration, gaps):
    use = "at.bufferAddr = 4096; LocalTensor<float> t; t.SetAddr(at); Duplicate(t, 0.0f, 8);"
    report = operator.source(KERNEL % ("", declaration + use)).analyse()
    assert not report.findings
    assert [x.reason for x in report.units[0].gaps] == gaps


BY_CORE = """
#ifdef __DAV_C220_CUBE__
extern "C" __global__ __aicore__ void %s(GM_ADDR x) { %s }
#elif __DAV_C220_VEC__
extern "C" __global__ __aicore__ void %s(GM_ADDR x) { %s }
#endif
"""
SIGNAL = "CrossCoreSetFlag<2, PIPE_FIX>(%d);"


@pytest.mark.parametrize(("cube", "vector"), [("k_mix_aic", "k_mix_aiv"), ("k", "k")])
@pytest.mark.parametrize(("flag", "hangs"), [(3, False), (4, True)])
def test_the_halves_that_each_core_compiles_are_one_kernel(operator, cube, vector, flag, hangs):
    report = operator.source(
        BY_CORE % (cube, SIGNAL % flag, vector, "CrossCoreWaitFlag(3);")
    ).analyse()
    assert [x.kernel for x in report.units] == [vector]
    assert ("core/deadlock" in [x.rule for x in report.findings]) == hangs


def test_an_entry_that_only_the_cube_core_compiles_is_checked(operator):
    wait = "WaitFlag<HardEvent::MTE2_MTE1>(EVENT_ID0);"
    report = operator.source(BY_CORE % ("multiply", wait, "add", "")).analyse()
    assert sorted(x.kernel for x in report.units) == ["add", "multiply"]
    assert "flag/never-set" in [x.rule for x in report.findings]


@pytest.mark.parametrize("arch", ["2201", "3510", "2002", "3002"])
@pytest.mark.parametrize(
    ("between", "expected"),
    [
        ("GatherMask(ub[64], ub[128], 1, true, 64, {1, 1, 8, 8}, kept);", []),
        ("Abs(ub[64], ub[128], 64);", ["race/write-after-read"]),
    ],
)
def test_the_count_of_a_gather_mask_waits_for_the_vector_pipe(operator, arch, between, expected):
    body = f"uint64_t kept; Abs(ub[8], ub, 8); {between} DataCopy(ub, gm, 8);"
    report = operator.source(KERNEL % ("", body)).analyse(arch=arch)
    assert [x.rule for x in report.findings if x.family == "race"] == expected
