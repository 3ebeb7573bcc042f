"""Each kind of call gives the numbers of its definition."""

import numpy as np
import pytest

import ascendlint

RANDOM = np.random.default_rng(5)
X, W = RANDOM.uniform(-4, 4, (2, 128)).astype("float32")
ROWS = X.reshape(2, 64)
ORDER = RANDOM.permutation(128).astype("uint32")
HALVES = RANDOM.uniform(-4, 4, (16, 16)).astype("float16")
WIDE = RANDOM.integers(-(1 << 62), 1 << 62, 64)
POWERS = np.exp(ROWS[:, :50] - ROWS[:, :50].max(1, keepdims=True))
SELECT = "Select(c, tmp, a, %s, SELMODE::VSEL_TENSOR_%s_MODE, 125);"


def records(scores, indices):
    order = np.argsort(-scores, kind="stable")
    return np.stack((scores[order].view("uint32"), indices[order]), 1).view("float32").ravel()


@pytest.mark.parametrize(
    ("body", "x", "w", "expected"),
    [
        ("Adds(c, b, 0.0f, 128); Axpy(c, a, 2.0f, 128);", X, W, W + 2 * X),
        ("Sub(c, a, b, 64, 2, {1, 1, 0, 8, 8, 0});", X, W, (ROWS - np.tile(W[:8], 8)).ravel()),
        ("Duplicate(c, 0.0f, 64); Add(c, a, c, 64, 2, {1, 1, 1, 0, 8, 0});", X, W, ROWS.sum(0)),
        (
            "Duplicate(c, 7.0f, 4); uint64_t m[2] = {5, 0}; Abs(c, a, m, 1, {1, 1, 8, 8});",
            X,
            W,
            np.float32([abs(X[0]), 7, abs(X[2]), 7]),
        ),
        ("Cast(c, a, RoundMode::CAST_FLOOR, 128);", X, W, np.floor(X).astype("int32")),
        (
            "Compare(tmp, a, b, CMPMODE::LT, 128);" + SELECT % ("b", "TENSOR"),
            X,
            W,
            np.fmin(X, W)[:125],
        ),
        (  # The last byte of the mask has bits that come from unwritten memory.
            "Compares(tmp, a[8], 0.0f, CMPMODE::GT, 128); Duplicate(b, 1.0f, 128);"
            "Select(c, tmp, b, 0.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 100);",
            X[:108],
            W,
            np.float32(X[8:108] > 0),
        ),
        ("Gather(c, a, b, 0, 128);", X, ORDER * 4, X[ORDER]),
        (
            "uint64_t n; GatherMask(c, a, 2, false, 0, {1, 2, 8, 0}, n); c.SetValue(0, n);",
            X,
            W,
            np.float32([64, *X[3::2]]),
        ),
        ("Brcb(c, a, 1, {1, 8});", X, W, X[:8].repeat(8)),
        ("Transpose(c, a);", HALVES, W, HALVES.T),
        (
            "uint64_t to[16], from[16]; for (int i = 0; i < 16; ++i) {"
            "to[i] = (uint64_t)(pc + i * 8); from[i] = (uint64_t)(pa + i * 8); }"
            "TransDataTo5HD<int32_t>(to, from, {false, false, 1, 0, 0});",
            X,
            W,
            X.reshape(16, 8).T,
        ),
        ("WholeReduceSum(c, a, 50, 2, 1, 1, 8);", X, W, ROWS[:, :50].sum(1)),
        ("BlockReduceMax(c, a, 2, 64, 1, 1, 8);", X, W, X.reshape(-1, 8).max(1)),
        (
            "ReduceMax(c, a, b, 100, true);",
            X,
            W,
            np.float32([X[:100].max(), np.uint32(X[:100].argmax()).view("float32")]),
        ),
        (
            "Sort<float, true>(c, a, b, tmp.ReinterpretCast<float>(), 4);",
            X,
            ORDER,
            records(X, ORDER),
        ),
        (
            "auto s = tmp.ReinterpretCast<float>(); Sort32(s, a, b, 2);"
            "uint16_t n[4] = {32, 32, 0, 0};"
            "MrgSort(c, MrgSortSrcList<float>(s, s[64], s, s), MrgSort4Info(n, false, 3, 1));",
            X,
            ORDER,
            records(X[:64], ORDER[:64]),
        ),
        (
            "SoftMaxTiling t; SoftMax<float>(a, a, tmp, t, SoftMaxShapeInfo{2, 64, 2, 50});"
            "Adds(c, a[64], 0.0f, 50);",
            X,
            W,
            POWERS[1] / POWERS[1].sum(),
        ),
        (
            "uint32_t to[] = {8, 16}, from[] = {8, 1};Broadcast<float, 2, 1>(c, a, to, from, tmp);",
            X,
            W,
            X[:8].repeat(16),
        ),
        (
            "for (int i = 0; i < 4; ++i) c.SetValue(i, a.GetValue(b.GetValue(i)));",
            X,
            ORDER,
            X[ORDER[:4]],
        ),
    ],
)
@pytest.mark.parametrize("arch", ["2201", "3510"])
def test_tensor_calls(device, arch, body, x, w, expected):
    device.vector(body, x, w, expected, arch=arch)


STORE = "StoreAlign(pc, r, all);"
A, B = X[:64], W[:64]


@pytest.mark.parametrize(
    ("body", "x", "w", "expected"),
    [
        (
            "uint32_t n = 9; Mul(r, p, q, UpdateMask<float>(n));" + STORE,
            A,
            B,
            A * B * (np.arange(64) < 9),
        ),
        (
            "Compare<float, CMPMODE::GT>(m, p, q, all); Select(r, p, q, m);" + STORE,
            A,
            B,
            np.fmax(A, B),
        ),
        ("Interleave(s, r, p, q);" + STORE, A, B, np.stack((A, B), 1).ravel()[64:]),
        ("Gather(r, pa, q, all);" + STORE, X, ORDER, X[ORDER[:64]]),
        ("Scatter(pc, p, q, all);", A, ORDER[ORDER < 64], A[np.argsort(ORDER[ORDER < 64])]),
        ("LoadAlign<float, LoadDist::DIST_DINTLV_B32>(s, r, pa);" + STORE, X, W, X[1::2]),
        (
            "constexpr static CastTrait t{RegLayout::ZERO, SatMode::NO_SAT, MaskMergeMode::ZEROING,"
            " RoundMode::CAST_RINT}; Cast<half, float, t>(r, p, all);"
            "StoreAlign<half, StoreDist::DIST_PACK_B32>(pc, r, all);",
            A,
            B,
            A.astype("float16"),
        ),
        (
            "ClearSpr<SpecialPurposeReg::AR>(); UnalignReg u; for (uint16_t i = 0; i < 2; ++i) {"
            "LoadAlign(p, pa + i * 64); Compares<float, CMPMODE::GT>(m, p, 0.0f, all);"
            "Squeeze<float, Reg::GatherMaskMode::STORE_REG>(r, p, m); StoreUnAlign(pc, r, u); }"
            "StoreUnAlignPost(pc, u);",
            X,
            W,
            X[X > 0],
        ),
        (
            "constexpr static CastTrait t{RegLayout::ZERO, SatMode::NO_SAT};"
            "LoadAlign<int32_t, LoadDist::DIST_UNPACK_B32>(p, pa);"
            "Cast<int64_t, int32_t, t>(r, p, all);" + STORE,
            ORDER.astype("int32") - 64,
            B,
            ORDER[:32].astype("int64") - 64,
        ),
        (  # A post-update moves a pointer that is passed through a cast reference.
            "UnalignReg u; __ubuf__ void* at = pa; LoadUnAlignPre(u, (__ubuf__ float*&)at);"
            "LoadUnAlign(r, u, (__ubuf__ float*&)at, 3);"
            "LoadUnAlign(r, u, (__ubuf__ float*&)at, 3);" + STORE,
            X,
            W,
            X[3:67],
        ),
        (
            "RegTensor<int64_t, RegTraitNumTwo> v; LoadAlign(v, pa); Adds(v, v, 1, all);"
            "Move(r, (RegTensor<int32_t>&)v.reg[1]);" + STORE,
            WIDE,
            B,
            (WIDE + 1 >> 32).astype("int32"),
        ),
    ],
)
def test_register_calls(device, body, x, w, expected):
    device.registers(body, x, w, expected)


def test_nddma_transposes_and_pads(device):
    body = """GlobalTensor<float> g; g.SetGlobalBuffer((__gm__ float*)x);
        MultiCopyLoopInfo<2> loops{{64, 1}, {1, 4}, {2, 64}, {1, 0}, {1, 0}};
        DataCopy<float, 2>(c, g, MultiCopyParams<float, 2>{loops, 9.0f});"""
    device.vector(body, X, W, np.pad(ROWS.T, ((0, 0), (1, 1)), constant_values=9))


def test_cores_add_up_through_atomics(device):
    body = """GlobalTensor<float> in, out; LocalTensor<float> a(TPosition::VECCALC, 0, 64);
        in.SetGlobalBuffer((__gm__ float*)x); out.SetGlobalBuffer((__gm__ float*)y);
        if (GetBlockIdx() == 1) { InitGlobalMemory(out, 64, 0.0f); }
        SyncAll(); DataCopy(a, in[GetBlockIdx() * 64], 64);
        SetAtomicAdd<float>(); DataCopy(out, a, 64); SetAtomicNone();"""
    device.kernel(body, X, W, ROWS.sum(0), blocks=2)


def test_the_matmul_object_multiplies_by_its_shapes(device):
    body = """TPipe pipe; TCubeTiling t; t.M = t.singleCoreM = 5; t.N = t.singleCoreN = 7;
        t.Ka = t.Kb = t.singleCoreK = 16; t.baseM = t.baseN = 16; t.stepM = t.stepN = 1;
        t.iterateOrder = 0;
        using In = MatmulType<TPosition::GM, CubeFormat::ND, half, true>;
        Matmul<In, In, MatmulType<TPosition::GM, CubeFormat::ND, float>> mm;
        REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &t);
        GlobalTensor<half> a, b; GlobalTensor<float> c; a.SetGlobalBuffer((__gm__ half*)x);
        b.SetGlobalBuffer((__gm__ half*)w); c.SetGlobalBuffer((__gm__ float*)y);
        mm.SetTensorA(a); mm.SetTensorB(b, true); mm.IterateAll(c);"""
    a, b = HALVES[:5], HALVES[5:12]
    device.kernel(body, a, b, np.float32(a) @ np.float32(b).T, arch="2201", core="__aicore__")


def test_threads_meet_at_barriers_and_in_warps(device):
    pre = """__simt_vf__ inline void Sum(__ubuf__ float* in, __ubuf__ float* part, __ubuf__ float* out) {
        float own = in[threadIdx.x];
        for (int by = 16; by > 0; by /= 2) { own += asc_shfl_down(own, by); }
        if (threadIdx.x % 32 == 0) { part[threadIdx.x / 32] = own; }
        asc_syncthreads();
        if (threadIdx.x == 0) { out[0] = part[0] + part[3]; }
        if (threadIdx.x == 1) { out[1] = Simt::Cos(in[5]); }
    }"""  # noqa: E501
    expected = np.float32([X[:32].sum() + X[96:].sum(), np.cos(X[5])])
    device.vector("asc_vf_call<Sum>(dim3(128), pa, pb, pc);", X, W, expected, pre=pre)


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("Adds(c, a, 1.0f, 120);", r"garbage reaches `y\[120\]` and 7 more: memory that was never"),
        ("Muls(c, c, 0.0f, 128);", r"garbage reaches `y\[0\]`"),  # It may hold a NaN.
        ("if (c.GetValue(0) > 0) { Abs(c, a, 128); }", "a branch, count or address depends on mem"),
        ("Digamma(c, a, tmp, 128);", "the result of `Digamma`, which is not executed"),
    ],
)
def test_what_is_not_known_is_never_given_a_value(device, body, complaint):
    with pytest.raises(ascendlint.RunError, match=complaint):
        device.vector(body, X, W, X)
