import json

import pytest

from ascendlint.project import tree
from ascendlint.project.build import find_build
from ascendlint.settings import Settings

DEFINITION = """
static const std::vector<ge::DataType> WIDE = {ge::DT_FLOAT, ge::DT_FLOAT};
class Scale : public OpDef {
    explicit Scale(const char* name) : OpDef(name) {
        this->Input("x").DataType({ge::DT_FLOAT16, /* ge::DT_INT8, */ ge::DT_FLOAT})
            .Format({ge::FORMAT_ND, ge::FORMAT_FRACTAL_NZ});
        this->Input("gain").DataType(WIDE);
        this->Output("y").Follow("x");
        this->AICore().AddConfig("ascend910b");
        OpAICoreConfig newer;
        newer.Input("x").DataType({ge::DT_BF16, ge::DT_FLOAT16});
        newer.DynamicShapeSupportFlag(true).ExtendCfgInfo("opFile.value", "scale_next");
        this->AICore().AddConfig("ascend950", newer);
    }
};
"""
OPERATOR = {"scale/op_host/scale_def.cpp": DEFINITION}
UNIT = "scale/op_kernel/scale.cpp"


@pytest.fixture
def build(project):
    def find(files, unit=UNIT, **settings):
        root = project({unit: "", **files})
        return find_build(tree.Files(str(root)), str(root / unit), Settings(**settings))

    return find


def column(rows, name):
    return [row[name] for row in rows]


def test_lists_of_data_types_are_parallel_columns(build):
    rows = build(OPERATOR).rows
    assert column(rows, "DTYPE_X") == column(rows, "DTYPE_Y") == ["half", "float"]
    assert column(rows, "ORIG_DTYPE_GAIN") == ["DT_FLOAT", "DT_FLOAT"]
    assert column(rows, "FORMAT_X") == ["FORMAT_ND", "FORMAT_FRACTAL_NZ"]


def test_a_chip_has_its_own_kernel_file_and_rows(build):
    assert build(OPERATOR).arch == "2201"
    newer = build(OPERATOR, "scale/op_kernel/scale_next.cpp")
    assert newer.arch == "3510"
    assert column(newer.rows, "DTYPE_Y") == ["bfloat16_t", "half"]


def test_data_type_lists_multiply(build):
    text = DEFINITION.replace("DataType(WIDE)", "DataTypeList({ge::DT_INT32, ge::DT_INT64})")
    rows = build({"scale/op_host/scale_def.cpp": text}).rows
    assert len({(row["DTYPE_X"], row["DTYPE_GAIN"]) for row in rows}) == 4


def test_computed_lists_fall_back_on_the_binary_configuration(build):
    binary = {"op_type": "Scale", "op_list": [{"inputs": [None, [{"name": "x", "dtype": "int8"}]]}]}
    files = {
        "scale/op_host/scale_def.cpp": DEFINITION.replace("(WIDE)", "(Make())"),
        "scale/op_host/config/ascend910b/scale_binary.json": json.dumps(binary),
    }
    assert column(build(files).rows, "DTYPE_X") == ["int8_t"]


@pytest.mark.parametrize(
    ("text", "older", "newer"),
    [
        ("", True, True),
        ("add_kernel_sources(COMPUTE_UNITS ascend950 AUTO_SYNC false)", True, False),
        ("# add_kernel_sources(AUTO_SYNC false)", True, True),
        ("add_ops_compile_options(OP_NAME Other OPTIONS --cce-auto-sync=off)", True, True),
        ("if(X)\nadd_ops_compile_options(ALL OPTIONS --cce-auto-sync=off)\nendif()", False, False),
    ],
)
def test_auto_sync_comes_from_the_operators_cmake(build, text, older, newer):
    files = {**OPERATOR, "scale/op_host/CMakeLists.txt": text}
    assert [build(files, arch=arch).auto_sync for arch in ("2201", "3510")] == [older, newer]
    assert build(files, arch="3510", auto_sync=True).auto_sync


def test_auto_sync_and_options_come_from_the_repositorys_table(build):
    entry = {
        "name": "Scale",
        "auto_sync": {"ascend950": False},
        "compile_options": {"ascend950": ["-DFAST=2"]},
    }
    files = {**OPERATOR, "scripts/kernel/binary_config/ascendc_config.json": json.dumps([entry])}
    newer = build(files, arch="3510")
    assert (newer.auto_sync, newer.definitions) == (False, [{"FAST": "2"}])
    assert build(files).auto_sync


def test_a_folder_that_is_built_without_the_table_keeps_auto_sync(build):
    script = "if(ENABLE_DRAFTS)\n touch()\nelse()\n run(gen_compile_option.sh)\nendif()"
    shared = {
        "scripts/kernel/binary_config/ascendc_config.json": json.dumps(
            [{"name": "Scale", "auto_sync": False}]
        ),
        "cmake/gen_ops_info.cmake": script,
    }
    for top, is_on in (("ops", False), ("drafts", True)):
        files = {f"{top}/{path}": text for path, text in OPERATOR.items()}
        assert build(files | shared, f"{top}/{UNIT}").auto_sync is is_on


def test_a_compilation_database_gives_everything(build, tmp_path):
    command = "cc -I inc -DN=4 --npu-arch=dav-3510 --cce-auto-sync=off -c k.asc"
    entry = {"directory": str(tmp_path), "file": "k.asc", "command": command}
    found = build({"build/compile_commands.json": json.dumps([entry])}, "k.asc")
    assert (found.arch, found.auto_sync, found.definitions) == ("3510", False, [{"N": "4"}])
    assert found.includes == [str(tmp_path / "inc")]


SCENARIOS = """
set(CMAKE_ASC_ARCHITECTURES "dav-2201" CACHE STRING "dav-2201, dav-3510")
set(MODE "1" CACHE STRING "Which one")
if(NOT MODE MATCHES "^[1-3]$")
    message(FATAL_ERROR "no")
elseif(MODE STREQUAL "3" AND NOT CMAKE_ASC_ARCHITECTURES STREQUAL "dav-3510")
    message(FATAL_ERROR "no")
endif()
add_executable(demo k.asc)
add_executable(other other.asc)
target_compile_definitions(demo PRIVATE MODE=${MODE})
target_compile_definitions(other PRIVATE OTHER)
"""


def test_cmake_lists_values_and_rejects_some_for_a_target(build):
    files = {"CMakeLists.txt": SCENARIOS}
    assert build(files, "k.asc").definitions == [{"MODE": "1"}, {"MODE": "2"}]
    assert {*column(build(files, "k.asc", arch="3510").definitions, "MODE")} == {"1", "2", "3"}


def test_values_that_only_the_source_names(build):
    files = {"CMakeLists.txt": 'set(MODE 1 CACHE STRING "")\nadd_definitions(-DMODE=${MODE})'}
    source = "constexpr int kind = MODE; if constexpr (kind == 7) {} else if (other == 9) {}"
    assert build(files, "k.asc").other_definitions(source) == [{"MODE": "7"}]


def test_cmake_functions_loops_and_generator_expressions(build):
    text = """
    function(add_case NAME)
        add_executable(${NAME} src/${NAME}.asc)
        target_compile_options(${NAME} PRIVATE "$<$<COMPILE_LANGUAGE:ASC>:--cce-auto-sync=off>"
                               $<$<BOOL:${NEVER}>:-DNO> -DCASE=${NAME})
    endfunction()
    foreach(N a b)
        add_case(${N})
    endforeach()
    """
    found = build({"CMakeLists.txt": text}, "src/b.asc")
    assert (found.auto_sync, found.definitions) == (False, [{"CASE": "b"}])


@pytest.mark.parametrize(
    "text",
    [
        "function(f)\nf()\nf()\nendfunction()\nf()",
        "if((\nendif()\nendif()\nelse()\nset(",
        "set(A x)\nforeach(I RANGE 99)\nset(A ${A}${A})\nendforeach()",
        'if(A MATCHES "[")\nendif()\nforeach()\nendforeach()\nlist(APPEND)',
    ],
)
def test_broken_build_files_leave_the_defaults(build, text):
    files = {"CMakeLists.txt": text, "compile_commands.json": "[1, {"}
    found = build(files, "k.asc")
    assert (found.arch, found.auto_sync, found.definitions) == ("2201", True, [{}])


@pytest.mark.parametrize(
    ("unit", "text", "arch"),
    [
        ("op/arch35/k.cpp", "", "3510"),
        ("k_310p.cpp", "", "2002"),
        ("k.cpp", "__simd_vf__ void f();", "3510"),
        ("k.cpp", "// __simd_vf__", "2201"),
        ("k.cpp", "// arch: 3002\n", "3002"),
    ],
)
def test_the_target_from_a_path_or_the_text(build, unit, text, arch):
    assert build({unit: text}, unit).arch == arch


KERNEL_FILE = "scale/op_kernel/scale.cpp"
LIBRARY = "add_library(k op_kernel/scale.cpp)\n"


@pytest.mark.parametrize("definition", [{}, {"scale/op_host/scale_def.cpp": DEFINITION}])
@pytest.mark.parametrize(
    ("top", "is_on"),
    [
        ("add_compile_options(--cce-auto-sync=off)\nadd_subdirectory(scale)", False),
        ("add_subdirectory(scale)\nadd_compile_options(--cce-auto-sync=off)", True),
        ("add_subdirectory(scale)\ntarget_compile_options(k PRIVATE --cce-auto-sync=off)", False),
        ('string(APPEND CMAKE_ASC_FLAGS " --cce-auto-sync=off")\nadd_subdirectory(scale)', False),
        ("add_ops_compile_options(ALL OPTIONS --cce-auto-sync=off)", False),
    ],
)
def test_a_parents_options_hold(build, definition, top, is_on):
    lists = {"CMakeLists.txt": f"project(ops)\n{top}", "scale/CMakeLists.txt": LIBRARY}
    assert build({**definition, **lists}, KERNEL_FILE).auto_sync == is_on


@pytest.mark.parametrize("unit", ["op/op_kernel/k.cpp", "op/src/k.cpp"])
@pytest.mark.parametrize(
    ("top", "inner", "folder"),
    [
        ("add_subdirectory(op)", "", "inc"),
        ("add_subdirectory(op)", "project(op)", "inc"),
        ("", "project(op)", "op/inc"),
    ],
)
def test_the_source_folder_is_the_top_of_the_build(build, tmp_path, unit, top, inner, folder):
    inner += f"\nadd_library(k {unit[3:]})\ninclude_directories(${{CMAKE_SOURCE_DIR}}/inc)"
    lists = {"CMakeLists.txt": f"project(ops)\n{top}", "op/CMakeLists.txt": inner}
    assert build(lists, unit).includes == [str(tmp_path / folder)]


@pytest.mark.parametrize(
    ("line", "others"),
    [
        ('set(CMAKE_ASC_ARCHITECTURES "dav-2201;dav-3510")', ["3510"]),
        ("set(ASCEND_COMPUTE_UNIT ascend910b ascend910_93 ascend310p)", ["2002"]),
        ('set(CMAKE_ASC_ARCHITECTURES dav-2201 CACHE STRING "dav-2201 or dav-3510")', []),
    ],
)
def test_cmake_may_list_several_targets(build, line, others):
    found = build({"CMakeLists.txt": line}, "k.asc")
    assert (found.arch, found.other_targets) == ("2201", others)


KERNEL_LIST = """
add_kernel(mask ascend910b mix op_kernel/mask.cce)
add_kernel(decode ascend310p cube op_kernel/decode.cce)
add_kernel(decode ascend910 cube ${CMAKE_CURRENT_LIST_DIR}/op_kernel/decode.cce)
# add_kernel(decode ascend950 cube op_kernel/decode.cce)
add_kernel(other ascend310b cube elsewhere/decode.cce)
"""


@pytest.mark.parametrize(
    ("name", "targets"),
    [("mask", ("2201", [], [])), ("decode", ("2002", [], ["ascend910"])), ("x", ("2201", [], []))],
)
def test_a_command_that_names_the_file_gives_its_chips(build, name, targets):
    found = build({"CMakeLists.txt": KERNEL_LIST}, f"op_kernel/{name}.cce")
    assert (found.arch, found.other_targets, found.unknown_chips) == targets


@pytest.mark.parametrize(("stem", "name"), [("scale", "Scale"), ("scale_up", "ScaleUp")])
def test_operators_that_share_a_folder_need_not_name_their_files_alike(build, stem, name):
    other = {"ops/op_host/scale_up.cpp": DEFINITION.replace("Scale", "ScaleUp")}
    found = build({"ops/op_host/scale_def.cpp": DEFINITION, **other}, f"ops/op_kernel/{stem}.cpp")
    assert found.operator.name == name
