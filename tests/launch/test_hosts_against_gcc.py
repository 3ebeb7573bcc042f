"""Generated tiling functions must give the same bytes under g++ and under our evaluator."""

import random
import shutil
import subprocess

import pytest
from host_projects import Project, floats

from ascendlint.engine.runtime import run_deep
from ascendlint.launches import Call

HOSTS = 24
SHAPES = [(1, 1), (30, 8205), (4097, 65539)]
INTEGERS = ("int8_t", "uint8_t", "uint16_t", "int32_t", "uint32_t", "int64_t", "uint64_t")
SHARED = """
struct Out { uint8_t tag; int64_t whole[6]; float real; uint16_t size; double wide; };
struct Way { int64_t bias = 3; virtual int64_t Tile(int64_t n) { return n % 97 + bias; } };
struct Halved : Way { int64_t Tile(int64_t n) override { return Way::Tile(n / 2) - bias++; } };
template <class T> T Parts(T total, T size) { return size ? (total + size - 1) / size : 0; }
"""
HEADERS = "algorithm cmath cstdint cstdio cstring functional map memory numeric set string vector"


class Writer:
    """Writes code whose behaviour is defined, given that signed arithmetic wraps."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = ["rows", "columns"]

    def whole(self, depth=2):
        pick = self.random.choice
        if not depth:
            return pick([*self.names, *self.names, "7", "32U", "-5", "1000000007L", "v.size()"])
        a, b, c = (self.whole(depth - 1) for _ in range(3))
        return pick(
            [
                f"({a} {pick('+-*&|^')} {b})",
                f"({a} {pick('+-*')} {b})",
                f"({a} {pick('/%')} (({b} & 63) + 1))",
                f"({a} {pick(['<<', '>>'])} ({b} & 7))",
                f"({a} {pick(['<', '>=', '=='])} {b} ? {c} : {pick([a, '1', '2UL'])})",
                f"static_cast<{pick(INTEGERS)}>({a})",
                f"std::{pick(['min', 'max'])}<{pick(INTEGERS)}>({a}, {b})",
                f"Parts<uint32_t>({a}, {b})",
                f"int64_t(std::{pick(['ceil', 'floor', 'round'])}({self.real(depth - 1)}))",
                f"v[uint32_t({a}) % v.size()]",
                f"way->Tile({a})" if depth == 3 else f"seen.count({a} & 7)",
            ]
        )

    def real(self, depth):
        pick = self.random.choice
        a = f"{pick(['float', 'double'])}(int32_t({self.whole(depth)}))"
        b = pick(["3.0f", "0.1f", "0.7", "(rows + 1)", "std::sqrt(float(columns))"])
        return f"({a} {pick('+-*/')} {b})"

    def statement(self):
        pick, name = self.random.choice, self.random.choice(self.names)
        a, b = self.whole(), self.whole(1)
        return pick(
            [
                f"{name} {pick(['', '+', '-', '*', '^'])}= {a};" if name[0] == "x" else "",
                f"if ({a} > {b}) v.push_back({b}); else v.insert(v.begin(), {a});",
                f"for (int i = 0; i < 6; ++i) {{ if (({a} + i) % 3 == 0) continue; x0 += i; }}",
                f"{{ int64_t add = {b}; seen[{a} & 7] += add; }}",
                "for (auto [key, value] : seen) x1 = x1 * 3 + key - value;",
                f"std::sort(v.begin(), v.end(){pick(['', ', std::greater<int64_t>()'])});",
                f"{{ auto w = v; w[0] = {a}; x2 += std::accumulate(w.begin(), w.end(), 0); }}",
                f"{{ auto f = [=](int16_t k) {{ return k + x0; }}; x0++; x1 = f({a}); }}",
                f"text += std::to_string({a}); x2 += text.find('1') + (text < \"5\");",
                f"switch ({a} & 3) {{ case 0: x0 = 1; case 1: x1--; break; default: x2 = {b}; }}",
                f"x0 = way->Tile({a});",
            ]
        )

    def function(self, name):
        lines = [
            "std::vector<int64_t> v{rows, 2}; std::map<int, int64_t> seen; std::string text;",
            "std::unique_ptr<Way> way(rows > 9 ? new Halved : new Way);",
        ]
        for index in range(3):
            lines.append(f"{self.random.choice(INTEGERS)} x{index} = {self.whole()};")
            self.names.append(f"x{index}")
        lines += [self.statement() for _ in range(10)]
        values = ["x0", "x1", "x2", "v.back()", self.whole(), self.whole()]
        lines += [f"t->whole[{index}] = {value};" for index, value in enumerate(values)]
        lines.append(f"t->real = {self.real(1)}; t->wide = {self.real(1)};")
        lines.append("t->tag = 1; t->size = text.size();")
        return f"void {name}(Out* t, int64_t rows, int64_t columns) {{\n" + "\n".join(lines) + "}\n"


@pytest.mark.skipif(shutil.which("g++") is None, reason="g++ is not installed")
def test_generated_hosts_agree_with_gcc(tmp_path, seed=0):
    functions = [Writer(seed * 1000 + i).function(f"host{i}") for i in range(HOSTS)]
    table = ", ".join(f"host{i}" for i in range(HOSTS))
    source = f"{SHARED}{''.join(functions)}void (*hosts[])(Out*, int64_t, int64_t) = {{{table}}};\n"
    runs = [(i, *shape) for i in range(HOSTS) for shape in SHAPES]
    show = """void show(int i, int64_t rows, int64_t columns) {
        Out t; memset(&t, 0, sizeof t); hosts[i](&t, rows, columns);
        for (size_t k = 0; k < sizeof t; ++k) printf("%02x", ((uint8_t*)&t)[k]); puts(""); }"""
    includes = "".join(f"#include <{name}>\n" for name in HEADERS.split())
    main = "int main() {" + "".join(f"show{run};" for run in runs) + "}"
    (tmp_path / "all.cpp").write_text(includes + source + show + main)
    command = "g++ -std=c++17 -w -fwrapv -ffp-contract=off all.cpp -o all"
    subprocess.run(command.split(), cwd=tmp_path, check=True)
    lines = subprocess.run([tmp_path / "all"], capture_output=True, text=True).stdout.split()

    tiling = """ge::graphStatus Tile(gert::TilingContext* c) {
        const gert::Shape& s = c->GetInputShape(0)->GetStorageShape();
        hosts[s[0]](c->GetTilingData<Out>(), s[1], s[2]); return ge::GRAPH_SUCCESS; }
        IMPL_OP_OPTILING(Scale).Tiling(Tile);"""
    host = Project(tmp_path).write("op_host/scale_tiling.cpp", source + tiling).host()
    launches = run_deep(lambda: [host.launch(Call((floats(*run),))) for run in runs])
    for run, launch, line in zip(runs, launches, lines, strict=True):
        assert launch.data.hex() == line, f"{run} {launch.reason}\n{functions[run[0]]}"
