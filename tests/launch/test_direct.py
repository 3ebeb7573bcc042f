"""The launches of a program's `main` and of a PyTorch function."""

import struct

import pytest

from ascendlint import sdk
from ascendlint.engine.runtime import run_deep
from ascendlint.launch.direct import read_direct
from ascendlint.launches import Acceptance, Call, Platform, Presence, Tensor
from ascendlint.project.includes import Resolver
from ascendlint.project.tree import Files

KERNELS = """
struct Split { uint32_t rows; uint16_t tiles[2]; float scale; };
__global__ __aicore__ void plain(GM_ADDR x, uint32_t n) {}
__global__ __aicore__ void tiled(GM_ADDR x, GM_ADDR tiling) {}
template <class T, int depth> __global__ __aicore__ void typed(__gm__ T* x, Split a, Split b) {}
"""
READ_FILE = """
bool ReadFile(const char* path, size_t& size, void* to) {
    std::ifstream file(path);
    if (!file.is_open()) return false;
    size = file.tellg();
    file.read(static_cast<char*>(to), size);
    return true;
}
"""


@pytest.fixture
def hosts(tmp_path):
    def read(code, others=None):
        (tmp_path / "ascendlint.toml").touch()
        for name, text in {"src/demo.asc": KERNELS + code, **(others or {})}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text, encoding="utf-8")
        files, path = Files(str(tmp_path)), str(tmp_path / "src" / "demo.asc")
        resolve = Resolver(files, path, (), sdk.is_sdk_header)
        return read_direct(
            files, path, sdk.load_target("2201"), sdk.predefined("2201", "aiv"), resolve
        )

    return read


@pytest.fixture
def launches(hosts):
    def run(body, before="", others=None):
        code = f"""{READ_FILE} {before}
        int main(int argc, char* argv[]) {{
            aclrtStream stream = nullptr;
            aclrtCreateStream(&stream);
            uint8_t *x, *host, *tiling;
            aclrtMalloc((void**)&x, 4096, ACL_MEM_MALLOC_HUGE_FIRST);
            {body}
        }}"""
        return run_deep(lambda: hosts(code, others).program_launches())

    return run


def known(launch):
    return {name: x for name, x in launch.fields.items() if not name.endswith("_is_null")}


def test_a_launch_has_its_blocks_arguments_and_extents(launches):
    [launch] = launches("plain<<<4 * 2, 512, stream>>>(x + 96, 1000);")
    assert (launch.status, launch.entry, launch.blocks) == (Acceptance.OK, "plain", 8)
    assert (launch.fields, launch.extents) == ({"x_is_null": 0, "n": 1000}, {0: 4000})
    assert launch.local_memory == 512


def test_a_null_argument_has_no_extent(launches):
    [launch] = launches("plain<<<1, nullptr, stream>>>(nullptr, 1);")
    assert (launch.fields["x_is_null"], launch.extents) == (1, {})


def test_structures_are_named_as_the_kernel_names_them(launches):
    [launch] = launches("""Split first{7, {1, 2}, 0.5f}, second; second.rows = 9;
        typed<half, 2><<<1, nullptr, stream>>>((half*)x, first, second);""")
    assert launch.instantiation == "half, 2"
    assert known(launch) == {"rows": 7, "tiles[0]": 1, "tiles[1]": 2, "scale": 0.5, "b.rows": 9}


SEND = """aclrtMalloc((void**)&tiling, sizeof(Split), ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemcpy(tiling, sizeof(Split), host, sizeof(Split), ACL_MEMCPY_HOST_TO_DEVICE);
    tiled<<<1, nullptr, stream>>>(x, tiling);"""
FILL = """aclrtMallocHost((void**)&host, sizeof(Split));
    *reinterpret_cast<Split*>(host) = Split{7, {1, 2}, 0.5f};"""


@pytest.mark.parametrize("made", [FILL, "Split s{7, {1, 2}, 0.5f}; host = (uint8_t*)&s;"])
def test_tiling_data_is_followed_to_the_device(launches, made):
    [launch] = launches(made + SEND)
    assert known(launch) == {"rows": 7, "tiles[0]": 1, "tiles[1]": 2, "scale": 0.5}
    assert (launch.data, launch.extents) == (struct.pack("<IHHf", 7, 1, 2, 0.5), {0: 4096, 1: 12})


def test_tiling_data_from_a_file_is_not_known(launches):
    [launch] = launches(FILL + 'size_t size = 12; ReadFile("tiling.bin", size, host);' + SEND)
    assert (known(launch), launch.data, launch.extents) == ({}, b"", {0: 4096, 1: 12})


def test_a_field_that_is_never_set_is_not_zero(launches):
    [launch] = launches("host = (uint8_t*)malloc(12); ((Split*)host)->rows = 3;" + SEND)
    assert (known(launch), launch.data) == ({"rows": 3}, b"")


def test_what_rests_on_our_own_matmul_tiling_is_invented(launches):
    [launch] = launches("""namespace mt = matmul_tiling;
        mt::MultiCoreMatmulTiling api(*platform_ascendc::PlatformAscendCManager::GetInstance());
        api.SetDim(2);
        api.SetAType(mt::TPosition::GM, mt::CubeFormat::ND, mt::DataType::DT_FLOAT16);
        api.SetBType(mt::TPosition::GM, mt::CubeFormat::ND, mt::DataType::DT_FLOAT16);
        api.SetCType(mt::TPosition::GM, mt::CubeFormat::ND, mt::DataType::DT_FLOAT);
        api.SetOrgShape(512, 256, 64);
        api.SetShape(512, 256, 64);
        optiling::TCubeTiling made;
        api.GetTiling(made);
        host = (uint8_t*)malloc(sizeof(TCubeTiling));
        made.SaveToBuffer(host, made.GetDataSize());
        uint32_t blocks = reinterpret_cast<TCubeTiling*>(host)->usedCoreNum;
        aclrtMalloc((void**)&tiling, 256 * blocks, ACL_MEM_MALLOC_HUGE_FIRST);
        aclrtMemcpy(tiling, 256, host, sizeof(TCubeTiling), ACL_MEMCPY_HOST_TO_DEVICE);
        tiled<<<blocks, 0, stream>>>(x, tiling);""")
    assert (launch.fields["M"], launch.extents) == (512, {0: 4096})
    assert {"blocks", "baseM"} <= launch.invented


HELPERS = """
uint32_t shared = 5;
void Choose() { if (Outside()) shared = 6; }
uint32_t Either() { if (Outside()) return 1; return 5; }
struct Box { uint32_t n = 5; void Load() { if (Outside()) return; n = 6; } };
Box Made() { return Outside(); }
std::tuple<int, int> Pair() { return Outside(); }
std::vector<int> List() { return Outside(); }
std::string Name() { return Outside(); }
size_t Count(const std::vector<int>& items) { return items.size(); }
"""


@pytest.mark.parametrize(
    "change",
    [
        'size_t size = 5; ReadFile("x.bin", size, x); n = size;',
        "if (Outside()) n = 6;",
        "if (Outside()) {} else { auto& same = n; same++; }",
        "uint32_t* p = &n; if (Outside()) *p = 6;",
        "Outside(n);",
        "Outside(&n);",
        "std::cin >> n;",
        'std::stringstream text("6"); text >> n;',
        "int other; std::tie(n, other) = Pair();",
        "std::vector<int> v = List(); n = v.size();",
        "std::vector<int> v(5); v = List(); n = v.size();",
        "auto v = Outside(); n = Count(v);",
        "Box box = Made(); n = box.n;",
        "std::string text = Name(); n = text.size();",
        "auto change = [&] { if (Outside()) return; n = 6; }; change();",
        "Choose(); n = shared;",
        "n = Either();",
        "Box box; box.Load(); n = box.n;",
        "for (int i = 0; i < 4; i++) { if (Outside()) break; n++; }",
        "for (int i = 0; i < 1000000; i++) n++;",
        "std::vector<int> v(5); if (Outside()) v.push_back(1); n = v.size();",
        "std::vector<int> v(2, 5); Outside(v.data()); n = v[1];",
        "aclrtMemcpy(&n, 4, x, 4, ACL_MEMCPY_DEVICE_TO_HOST);",
    ],
)
def test_what_passed_over_code_could_change_is_not_known(launches, change):
    [launch] = launches(f"uint32_t n = 5; {change} plain<<<2, 0, stream>>>(x, n);", HELPERS)
    assert (launch.blocks, known(launch), launch.extents) == (2, {}, {0: 4096})


@pytest.mark.parametrize(
    "passed",
    [
        'size_t size = 8; if (!ReadFile("x.bin", size, x)) { aclrtFree(x); n = 0; return 1; }',
        'if (system("python3 data.py")) throw std::runtime_error("no data");',
        'std::cout << n << std::endl; printf("%u", n); std::mt19937 random(1);',
        "std::vector<float> v(n << 24); for (auto& e : v) e = Outside(); n = v.size() >> 24;",
        "std::vector<float> v(n * 999), w; w = v; Outside(w.data()); n = w.size() / 999;",
        "Split s{n}; if (Outside()) s.scale = 2; n = s.rows;",
    ],
)
def test_what_it_cannot_change_is_kept(launches, passed):
    [launch] = launches(f"uint32_t n = 5; {passed} plain<<<2, 0, stream>>>(x, n);")
    assert known(launch) == {"n": 5}


@pytest.mark.parametrize(
    "body",
    [
        "plain<<<Outside(), 0, stream>>>(x, 1);",
        "if (Outside()) plain<<<1, 0, stream>>>(x, 1);",
        "auto run = [&] { plain<<<Outside(), 0, stream>>>(x, 1); }; run();",
    ],
)
def test_a_launch_that_is_passed_over_says_why(launches, body):
    launch, missed = launches(body + "plain<<<3, 0, stream>>>(x, 1);")
    assert (launch.blocks, missed.status, missed.blocks) == (3, Acceptance.UNKNOWN, None)
    assert "`Outside` is not declared" in missed.reason


@pytest.mark.parametrize(
    "ending",
    ["throw 1;", "exit(1);", "assert(argc == 9);", "std::vector<int>().at(0);", "return 0;"],
)
def test_nothing_is_launched_after_the_program_ends(launches, ending):
    [launch] = launches(f"if (argc == 1) {{ {ending} }} plain<<<1, 0, stream>>>(x, 1);")
    assert launch.status is Acceptance.REFUSED


def test_each_distinct_launch_of_a_loop_is_given_once(launches):
    body = "for (int i = 0; i < 100000; i++) plain<<<1, 0, stream>>>(x, i % 3);"
    assert [known(launch) for launch in launches(body)] == [{"n": 0}, {"n": 1}, {"n": 2}]


def test_the_platform_is_the_real_chips(launches):
    blocks = "platform_ascendc::PlatformAscendCManager::GetInstance()->GetCoreNumAiv()"
    [launch] = launches(f"plain<<<{blocks}, 0, stream>>>(x, 1);")
    assert launch.blocks == launch.call.platform.cores > 1


SIZED = "plain<<<1, 0, stream>>>(x, std::stoul(argv[1], nullptr) * std::atoll(argv[2]));"


def test_arguments_come_from_a_plain_command_line_of_the_readme(launches):
    readme = "```\n./demo <m> <n>\n./demo $M 2\n./other 1 1\n$ ./build/demo 6 7  # sizes\n```"
    [launch] = launches(SIZED, others={"README.md": readme})
    assert (launch.call.name, known(launch)) == ("./demo 6 7", {"n": 42})


def test_a_program_that_needs_arguments_says_so_and_has_no_fault(launches):
    [launch] = launches(SIZED)
    assert (launch.status, launch.faults) == (Acceptance.REFUSED, ())
    assert "gives a command line" in launch.reason


def test_main_may_be_in_another_file(hosts):
    code = "void Start(uint8_t* x, uint32_t n) { plain<<<n / 8, 0, nullptr>>>(x, n); }"
    main = "void Start(uint8_t*, uint32_t);\nint main() { Start((uint8_t*)malloc(64), 32); }"
    [launch] = run_deep(lambda: hosts(code, {"main.cpp": main}).program_launches())
    assert (launch.blocks, known(launch), launch.extents) == (4, {"n": 32}, {0: 64})


def test_main_may_launch_with_the_macro_of_the_generated_header(hosts):
    main = """#include "aclrtlaunch_plain.h"
    int main() { CHECK(ACLRT_LAUNCH_KERNEL(plain)(4, nullptr, (uint8_t*)malloc(64), 32)); }"""
    main = "#define CHECK(x) do { aclError status = x; } while (0)\n" + main
    [launch] = run_deep(lambda: hosts("", {"main.cpp": main}).program_launches())
    assert (launch.blocks, known(launch), launch.extents) == (4, {"n": 32}, {0: 64})


def test_a_kernel_that_nothing_launches_has_no_direct_host(hosts):
    assert run_deep(lambda: hosts("")) is None


EXTENSION = """
static void Run(const at::Tensor& y, int64_t n) {
    auto stream = c10_npu::getCurrentNPUStream().stream(false);
    auto cores = platform_ascendc::PlatformAscendCManager::GetInstance()->GetCoreNumAiv();
    at_npu::native::OpCommand::RunOpApi("Twice", [=]() -> int {
        AT_DISPATCH_SWITCH(y.scalar_type(), "twice", AT_DISPATCH_CASE(at::kHalf, [&] {
            typed<scalar_t, 1><<<cores, nullptr, stream>>>(y.data_ptr<scalar_t>(), Split{n}, {});
        }));
        return 0;
    });
}
at::Tensor twice(const at::Tensor& x, const c10::optional<at::Tensor>& bias, int64_t times = 2) {
    TORCH_CHECK(x.dim() == 2, "two dimensions");
    if (bias.has_value()) TORCH_CHECK(Outside(x), "not understood");
    Run(at::empty({x.size(0), x.size(-1) * times}, x.options()), x.numel() / x.size(0));
    return x;
}
TORCH_LIBRARY_IMPL(demo, PrivateUse1, m) { m.impl("twice", twice); }
"""
HALVES = Tensor((3, 10), "DT_FLOAT16")


@pytest.fixture
def twice(hosts):
    [function] = run_deep(lambda: hosts(EXTENSION).functions)
    return function


def test_a_tensor_functions_signature_comes_from_its_parameters(twice):
    inputs = [(port.name, port.presence) for port in twice.signature.inputs]
    assert inputs == [("x", Presence.REQUIRED), ("bias", Presence.OPTIONAL)]
    assert [(port.name, port.kind) for port in twice.signature.attrs] == [("times", "int")]


def test_a_tensor_function_turns_each_call_into_a_launch(twice):
    calls = [Call((HALVES,), platform=Platform(8)), Call((HALVES,), (), (5,), Platform(2))]
    first, second = run_deep(lambda: [*map(twice.launch, calls)])
    assert (first.instantiation, first.blocks, first.fields["rows"]) == ("half, 1", 8, 10)
    assert (first.extents, second.extents, second.blocks) == ({0: 120}, {0: 300}, 2)


@pytest.mark.parametrize(
    ("inputs", "status"),
    [
        ((Tensor((30,), "DT_FLOAT16"),), Acceptance.REFUSED),
        ((Tensor((3, 10), "DT_FLOAT"),), Acceptance.REFUSED),
        ((HALVES, HALVES), Acceptance.UNKNOWN),
    ],
)
def test_a_tensor_functions_checks_are_never_taken_to_pass(twice, inputs, status):
    assert run_deep(lambda: twice.launch(Call(inputs))).status is status


def test_a_tensor_functions_division_by_zero_is_a_fault(twice):
    launch = run_deep(lambda: twice.launch(Call((Tensor((0, 4), "DT_FLOAT16"),))))
    assert [fault.rule for fault in launch.faults] == ["launch/division-by-zero"]
