"""Entries that take the SDK's rarer names, or that call another `__global__` function."""

from pathlib import Path

import pytest

from ascendlint.findings import Status

PART = "template <int N> __global__ __aicore__ void Part(GM_ADDR x) { Move<half>(x, N); }"


def test_a_helper_that_has_the_entrys_name_in_it_does_not_call_the_entry(operator):
    helper = PART.replace("Move<half>(x, N);", "int scale = N; Move<half>(x, scale);")
    operator.entry("Part<M>(x);", f"{helper}\ntemplate <int M>")
    host = "void run(uint8_t* x) { scale<64><<<1, nullptr, nullptr>>>(x, x); }"
    unit = operator.write("scale/op_kernel/main.cpp", f'#include "scale.cpp"\n{host}').unit()
    assert (unit.kernel, unit.status) == ("scale", Status.COMPLETE)


def test_a_dump_by_pointer_is_no_gap(operator):
    unit = operator.entry("asc_dump<float>((__gm__ float*)x, 1, 8); Move<half>(x, 64);").unit()
    assert unit.status is Status.COMPLETE


def test_bits_of_a_size_in_bytes(operator):
    body = "static_assert(AscendC::AscendCUtils::GetBitSize(2) == 16); Move<half>(x, 64);"
    assert operator.entry(body).unit().status is Status.COMPLETE


KERNEL = """#pragma once
template <class T, int N> __global__ __aicore__ void fill(GM_ADDR x) { Move<T>(x, N); }
"""
WRITER = '''import itertools
class Lists:
    COUNTS = {0: "16", 1: "%s"}
class Writer:
    TEXT = """#include "kernel/fill.h"
void {name}(uint8_t* x) {{ fill<{type}, {count}><<<1, nullptr, nullptr>>>(x); }}
"""
    @staticmethod
    def write(type):
        tags = list(Lists.COUNTS.keys())
        %s
        for tag, turn in itertools.product(tags, range(1)):
            %s
            text = Writer.TEXT.format(
                name=f"Run{tag}" + type.capitalize(), type=type, count=Lists.COUNTS[tag]
            )
            with open("written", "w") as file:
                file.write(text)
open(__file__ + ".ran", "w")
Writer.write("half")
Writer.write(type="float")
'''


def generated(operator, count="32", before="", inside=""):
    head = (operator.source("").root / "scale/op_kernel/scale.cpp").read_text()
    operator.write("impl/kernel/fill.h", KERNEL.replace("\n", "\n" + head, 1))
    operator.write("impl/scripts/write.py", WRITER % (count, before, inside))
    operator.path = str(operator.root / "impl/kernel/fill.h")
    return operator.analyse()


def test_a_template_is_instantiated_as_a_script_would_write_it(operator):
    report = generated(operator)
    assert set(report.units[0].variants) == {"half, 16", "half, 32", "float, 16", "float, 32"}
    assert not report.units[0].gaps and not report.findings
    assert str(operator.root / "impl/scripts/write.py") in report.probed
    assert not list(operator.root.rglob("*.ran"))
    assert [x.rule for x in generated(operator, "512").findings] == ["mem/bounds"]


@pytest.mark.parametrize(
    "change",
    [
        {"before": "tags.append(2)"},
        {"before": "tags = read_tags()"},
        {"before": "if type == 'half': return"},
        {"before": "Lists.COUNTS[1] = '64'"},
        {"before": "if wide(): type = 'double'"},
        {"before": "def ("},
        {"inside": "if tag == turn: continue"},
    ],
)
def test_a_script_whose_output_is_not_settled_by_constants_leaves_the_gap(operator, change):
    [gap] = generated(operator, **change).units[0].gaps
    assert "its template arguments are not known" in gap.reason


AT_RUN_TIME = """const char* source = R""(
%s)"";
int main() { aclrtcProg program; aclrtcCreateProg(&program, source, "k", 0, 0, 0); %s }
"""


def embedded(operator, kernel, host=""):
    head = Path(operator.source("").path).read_text()
    operator.path = str(operator.root / "main.cpp")
    return operator.write("main.cpp", AT_RUN_TIME % (head + kernel, host)).analyse()


def test_a_kernel_that_is_compiled_at_run_time_is_checked_in_its_string(operator):
    report = embedded(operator, "__global__ __aicore__ void k(GM_ADDR x) { Move<half>(x, 1024); }")
    [finding] = report.findings
    assert (finding.rule, finding.position.line) == ("mem/bounds", 11)
    assert report.units[0].status is Status.COMPLETE


@pytest.mark.parametrize(
    ("host", "variants"),
    [
        ('const char* name = "Part<16>"; aclrtcAddNameExpr(program, name);', ["16"]),
        ('aclrtcAddNameExpr(program, "Part<32>");', ["32"]),
    ],
)  # fmt: skip
def test_its_templates_are_instantiated_as_the_host_names_them(operator, host, variants):
    assert embedded(operator, PART, host).units[0].variants == variants


@pytest.mark.parametrize("host", ["aclrtcAddNameExpr(program, Name());", 'Compile("-DN=4");'])
def test_it_is_not_complete_if_the_host_may_shape_it_in_other_ways(operator, host):
    kernel = "__global__ __aicore__ void k(GM_ADDR x) { Move<half>(x, 16); }"
    assert all(unit.gaps for unit in embedded(operator, kernel, host).units)
