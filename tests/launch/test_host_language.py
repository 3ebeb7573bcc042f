"""The C++ and the libraries that tiling functions use. In each case `n` is 24."""

import struct

import pytest
from host_projects import Project, floats

from ascendlint.launches import Acceptance

# Each case: its name and the value of `a`, any declarations before `// ---`, then the body.
VALUES = """
// the type of both arms: 15
t->a = ((n > 0 ? 1 : 0UL) - 2) >> 60;

// an arm that is not taken, and negates a call: 5
bool IsOne(int x) { return x == 1; }
// ---
t->a = n < 0 ? !IsOne(n) : 5;

// signed division: -44
t->a = -n / 5 * 10 + -n % 5;

// strings in an array with elided braces: 53
std::array<std::string, 2> names = {"float", "int"}; t->a = names[0].size() * 10 + names[1].size();

// float rounding: 16777216
float x = 16777216; x += 1; t->a = x;

// float functions: 22
t->a = std::ceil(n / 7.0f) + std::log2(1024) + pow(2, 3);

// powers of integers: 8
using namespace std;
// ---
t->a = std::pow(2, 3);

// a parameter with no name: 7
namespace sizes { constexpr int TILE = 7; } int Tile(int) { return sizes::TILE; }
// ---
t->a = Tile(3);

// overflow checks: 1
int64_t x; t->a = __builtin_mul_overflow(n, n << 58, &x) + ge::AddOverflow(n, n, x);

// float bits: 1065353216
float x = 1; t->a = *reinterpret_cast<uint32_t*>(&x);

// copied bits: 1073741824
float x = 2; int32_t i; memcpy(&i, &x, 4); t->a = i;

// switch: 3
switch (n) { case 24: t->a = 1; case 3: t->a += 2; break; default: t->a = 9; }

// goto: 5
again: if (++t->a < 5) goto again;

// virtual methods: 16
struct Base { virtual int Size() const { return 1; } int Twice() { return 2 * Size(); } };
struct Wide : Base { int Size() const override { return 8; } };
// ---
std::unique_ptr<Base> p = std::make_unique<Wide>(); t->a = p->Twice();

// virtual bases: 52
struct Root { int n; Root(int given) : n(given) {} virtual int Kind() { return 1; }
              int Run() { return n * 10 + Kind(); } };
struct Middle : virtual Root { Middle() : Root(0) { n++; } };
struct Left : virtual Middle { Left() : Root(0) { n++; } };
struct Right : virtual Middle { Right() : Root(0) {} int Kind() override { return 2; } };
struct Both : Left, Right { Both() : Root(3) {} };
// ---
Both both; Root* root = &both; t->a = root->Run();

// destructors: 7
struct Guard { Data* t; ~Guard() { t->a *= 7; } };
// ---
{ Guard g{t}; t->a = 1; }

// statics are zero: 1
static int count;
// ---
t->a = ++count;

// lambdas: 26
std::function<int(int)> f = [&](int k) { return k + n; }; auto g = f; n++; t->a = g(1);

// copied captures: 1
std::vector<int> v{1}; auto f = [=] { return v[0]; }; v[0] = 2; t->a = f();

// decltype: 8
template <class T> auto Half(T x) -> decltype(x) { return x * 2; }
// ---
t->a = sizeof(Half<int64_t>(3));

// braces and brackets: 23
t->a = std::vector<int>{3, 4}.size() * 10 + std::vector<int>(3, 4).size();

// vector copies: 3
std::vector<int> a{1, 2}, b; b = a; a[0] = 5; b.push_back(3); t->a = b[0] + a.size();

// vector edits: 15
std::vector<int> v{1, 2, 3}; v.erase(v.begin()); v.insert(v.end(), 2, 9);
t->a = v[0] + v.back() + v.size();

// nested containers: 4
struct Row { std::string name; std::vector<int> sizes; };
// ---
std::vector<Row> r = {{"a", {1, 2}}, {"b", {3}}}; t->a = r[1].sizes[0] + r[0].name.size();

// map order: 271
std::map<int, int> m{{3, 1}, {1, 2}}; m[2] = 7; for (auto& [k, v] : m) t->a = t->a * 10 + v;

// map iterators: 6
std::map<int, int> m{{5, 6}}; auto it = m.find(5); m[1] = 2; t->a = it->second;

// sets: 3
std::set<std::string> s{"a", "b", "a"}; t->a = s.size() + s.count("b") + s.count("c");

// unordered sums: 6
for (int x : std::unordered_set<int>{1, 2, 3}) t->a += x;

// algorithms: 15
int v[] = {3, 9, 4}; std::sort(v, v + 3, std::greater<int>());
t->a = v[1] + *std::max_element(v, v + 3) + std::min({n, 2L, 5L});

// accumulate: 6
std::vector<int> v{2, 3};
t->a = std::accumulate(v.rbegin(), v.rend(), 1L, std::multiplies<int64_t>());

// tuples: 6
int x, y; std::tie(x, y) = std::make_pair(2, 3); t->a = x * y;

// the size of a string: 406
const char NAME[] = "abc";
// ---
t->a = sizeof(NAME) * 100 + sizeof("hello");

// streams: 1
std::ostringstream s; s << "n=" << n; t->a = s.str() == "n=" + std::to_string(24);

// hexadecimal: 1824
std::stringstream s; s << std::hex << n << std::dec << n; t->a = std::stoull(s.str());

// lower case: 1
std::string s = "AbC"; std::transform(s.begin(), s.end(), s.begin(), ::tolower);
t->a = s == "abc";

// a flat matrix: 4
int m[2][2] = {{1, 2}, {3, 4}}; int* p = m[0]; t->a = p[3];

// logging: 1
OP_LOGD(context, "%d", Missing(n)); MY_LOGE(Missing(n)); t->a = 1;

// rounding helpers: 56
t->a = Ops::Base::CeilAlign(n, 16L) + Ops::Base::CeilDiv(n, 0L);

// scratch sizes: 4096
uint32_t most, least; AscendC::GetTanhMaxMinTmpSize(ge::Shape({n, 16}), 2, false, most, least);
t->a = most + least;

// softmax sizes: 800
t->a = AscendC::GetSoftMaxMinTmpSize(ge::Shape({n, 128}), 4, false);

// softmax sizes of a type that it does not take: 0
t->a = AscendC::GetSoftMaxFlashV2MaxTmpSize(ge::Shape({n, 128}), 4, 1, true);

// softmax sizes of an empty source: 0
t->a = AscendC::GetSoftMaxMinTmpSize(ge::Shape({0, n}), 4, false);

// a softmax tiling that is left as it was: 7
SoftMaxTiling s; s.srcM = 7; AscendC::SoftMaxTilingFunc(ge::Shape({n, 128}), 1, 4096, s);
t->a = s.srcM;

// scratch sizes of an empty source: 7
uint32_t most = 7, least; AscendC::GetTanhMaxMinTmpSize(ge::Shape({0, n}), 2, false, most, least);
t->a = most;

// scratch sizes of a half source that is reused: 0
uint32_t most, least; AscendC::GetCosMaxMinTmpSize(ge::Shape({n}), 2, true, most, least);
t->a = most + least;

// a reduction of half is left as it was, and one of float is not: 2055
using namespace AscendC;
// ---
uint32_t a = 7, b = 7, least; ge::Shape shape({n, 32});
GetReduceMeanMaxMinTmpSize(shape, ge::DT_FLOAT16, ReducePattern::RA, true, false, a, least);
GetReduceMeanMaxMinTmpSize(shape, ge::DT_FLOAT, ReducePattern::RA, true, false, b, least);
t->a = a + b;
""".strip().split("\n\n")


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.mark.parametrize("case", VALUES, ids=lambda case: case[3 : case.index(":")])
def test_values(project, case):
    title, _, code = case.partition("\n")
    before, _, body = code.rpartition("// ---")
    assert project.tiling(body, before).fields()["a"] == int(title.partition(":")[2])


def test_floats_keep_their_width(project):
    fields = project.tiling("t->f = 1.0f / n; t->d = 1.0 / n;").fields()
    assert fields["f"] == struct.unpack("f", struct.pack("f", 1 / 24))[0] != fields["d"] == 1 / 24


UNKNOWN = {
    "t->a = Missing(n);": "`Missing` is not declared",
    "std::vector<int> v = MISSING; t->a = v.size();": "`MISSING` is not declared",
    "int x; if (x) t->a = 1;": "read before it is set",
    "t->a = 1 << (n + 20);": "shifted by 44",
    "t->a = (int8_t)(n * 100.0);": "cannot hold",
    "t->a = std::vector<int>().at(1);": "exception",
    "for (int x : std::unordered_set<int>{1, 2}) t->a = x;": "unordered container",
    "t->a = Ops::Base::ToString(n).size();": "text of a string",
    "for (int64_t i = 0; i < n << 40; ++i) {}": "steps",
}


@pytest.mark.parametrize("body", UNKNOWN)
def test_what_is_not_known_is_not_guessed(project, body):
    launch = project.tiling(body).launch()
    assert launch.status is Acceptance.UNKNOWN and UNKNOWN[body] in launch.reason
    assert launch.position.path.endswith("scale_tiling.cpp") and not launch.faults


FAULTS = {
    "t->a = n / (n - 24);": "division-by-zero",
    "t->a = n % (n - 24);": "division-by-zero",
    "int v[4] = {}; t->a = v[n];": "host-access",
    "std::vector<int> v(3); v[3] = 1;": "host-access",
    "t->list[4] = 1;": "host-access",
    "t->a = context->GetOptionalInputShape(1)->GetStorageShape().GetDim(0);": "host-access",
    "t->a = *context->GetAttrs()->GetInt(0);": "host-access",
    "while (n > 1) { n = (n + 2) / 2; }": "endless-loop",
    "for (uint8_t i = 0; i < n * 20; ++i) {}": "endless-loop",
}


@pytest.mark.parametrize("body", FAULTS)
def test_faults_refuse_the_call(project, body):
    launch = project.tiling(body).launch()
    assert launch.status is Acceptance.REFUSED
    assert [(x.rule, x.position.line) for x in launch.faults] == [("launch/" + FAULTS[body], 5)]


def test_a_long_loop_is_not_endless(project):
    body = "std::vector<int> v; while (v.size() < 700) v.push_back(0); t->a = v.size();"
    assert project.tiling(body).fields()["a"] == 700


def test_only_an_implicit_loss_of_bits_is_cut_short(project):
    project.tiling("uint16_t cut = n;\nt->small = cut; t->a = (uint16_t)n; t->list[0] = -1L;")
    assert not project.launch(floats(65535)).faults
    launch = project.launch(floats(70000))
    assert launch.status is Acceptance.OK
    assert [(x.rule, x.field, x.position.line) for x in launch.faults] == [
        ("launch/cut-short", "small", 5)
    ]


def test_tiling_data_that_does_not_fit(project):
    body = "Data own{1}; memcpy_s(context->GetRawTilingData()->GetData(), 8, &own, sizeof own);"
    assert [x.rule for x in project.tiling(body).launch().faults] == ["launch/tiling-capacity"]
