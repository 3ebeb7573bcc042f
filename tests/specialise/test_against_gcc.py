"""Generated programs must compute what g++ makes them compute, on constants and on inputs."""

import random
import shutil
import subprocess

import pytest
from probing import probed, programs_of

TYPES = ("int8_t", "uint8_t", "int16_t", "uint16_t", "int32_t", "uint32_t", "int64_t")
PARAMETERS = "uint32_t n, int32_t k, uint16_t w"
INPUTS = [(0, 0, 0), (1, -1, 1), (2, 5, 65535), (5, -7, 300), (7, 100, 8)]
KERNELS = 40

SHARED = """
struct Pair {
    uint32_t first = 1;
    int16_t second = -2;
    void Step(int32_t by) { if (by < 0) { second -= 1; return; } first += by; }
};
template <typename T> T Least(T a, T b) { if (a < b) { return a; } return b; }
inline void Swap(int32_t& a, int32_t& b) { int32_t t = a; a = b; b = t; }
"""
HOST = """
#include <cstdint>
#include <cstdio>
#define __global__
#define __aicore__
template <typename T> void probe(T value) { printf("%lld ", (long long)value); }
"""


class Writer:
    """Writes code whose 64-bit values stay small, as the evaluator assumes that they do."""

    def __init__(self, seed, symbolic):
        self.random = random.Random(seed)
        self.readable = ["n", "k", "w"] if symbolic else []
        self.bounds = ["n", "n / 2", "(w & 3)", "3", "5"] if symbolic else ["2", "3", "5"]
        self.writable = ["pair.first", "pair.second", "x", "y", "table[1]"]
        self.count = 0

    def name(self):
        self.count += 1
        return f"v{self.count}"

    def expression(self, depth=2):
        pick = self.random.choice
        if depth == 0 or self.random.random() < 0.15:
            if self.random.random() < 0.3:
                return pick(["0", "1", "2", "7", "32", "255", "1u", "31u", "40000", "(-3)"])
            return pick(self.readable + self.writable)
        a, b = self.expression(depth - 1), self.expression(depth - 1)
        return pick(
            [
                f"({a} {pick('+-+-&|^')} {b})",
                f"({a} {pick('+-')} {b})",
                f"((int16_t)({a}) * (uint8_t)({b}))",
                f"({a} {pick('/%')} {pick(['2', '3', '32', '8u'])})",
                f"({a} {pick('/%')} (({b} & 7) + 1))",
                f"({a} {pick(['<', '<=', '==', '!=', '>', '&&', '||'])} {b})",
                f"({self.expression(depth - 1)} ? (int32_t)({a}) : (int32_t)({b}))",
                f"static_cast<{pick(TYPES)}>({a})",
                f"((uint8_t)({a}) {pick(['<<', '>>'])} ({b} & 7))",
                f"({a} >> {pick('135')})",
                f"({pick('~!-')}({a}))",
                f"Least<{pick(TYPES)}>({a}, {b})",
                f"table[({a}) & 3]",
            ]
        )

    def block(self, depth, in_loop):
        outer = self.readable[:], self.writable[:]
        lines = [self.statement(depth, in_loop) for _ in range(self.random.randint(1, 4))]
        self.readable, self.writable = outer
        return "{\n" + "\n".join(lines) + "\n}"

    def loop(self, depth):
        pick, i = self.random.choice, self.name()
        bound, type = pick(self.bounds), pick(["int32_t", "uint32_t", "uint16_t", "int64_t"])
        self.readable.append(i)
        body = self.block(depth - 1, True)
        self.readable.remove(i)
        return pick(
            [
                f"for ({type} {i} = 0; {i} < {bound}; ++{i}) {body}",
                f"for ({type} {i} = 1; {i} <= {bound}; {i} += 2) {body}",
                f"for ({type} {i} = {bound}; {i} > 0; {i}--) {body}",
                f"{{ int32_t {i} = {bound}; while ({i}-- > 0) {body} probe({i}); }}",
                f"{{ {type} {i} = 0; do {body} while (++{i} < {bound}); probe({i}); }}",
            ]
        )

    def statement(self, depth, in_loop):
        pick, roll = self.random.choice, self.random.random()
        if depth and roll < 0.2:
            return self.loop(depth)
        if depth and roll < 0.35:
            arms = self.block(depth - 1, in_loop), self.block(depth - 1, in_loop)
            return f"if ({self.expression()}) {arms[0]} else {arms[1]}"
        if depth and roll < 0.4:
            a, b, c = (self.block(depth - 1, in_loop) for _ in range(3))
            cases = f"case 0: {a} case 2: {b} break; default: {c}"
            return f"switch ({self.expression()} & 3) {{ {cases} }}"
        if roll < 0.48:
            jump = pick(["break", "continue", "return"] if in_loop else ["return"])
            return f"if ({self.expression(1)} == {self.expression(1)}) {{ {jump}; }}"
        if roll < 0.55:
            value, name = self.expression(), self.name()
            self.writable.append(name)
            return f"{pick(TYPES[:-1])} {name} = {value};"
        target = pick(self.writable)
        return pick(
            [
                f"{target} {pick(['=', '+=', '-=', '^='])} {self.expression()};",
                f"{target} += {pick(['1', '3', *self.readable])};",
                f"{target} = {pick([f'1 - {target}', f'({target} + 1) % 3', f'!{target}'])};",
                f"table[({self.expression(1)}) & 3] = {self.expression(1)};",
                f"pair.Step({self.expression(1)});",
                "Swap(x, y);",
                f"probe({self.expression()});",
                f"probe({target});",
            ]
        )

    def kernel(self, name):
        body = "\n".join(self.statement(3, False) for _ in range(4))
        return f"""__global__ __aicore__ void {name}({PARAMETERS}) {{
Pair pair; int32_t x = 0, y = 1; uint8_t table[4] = {{3, 4}};
[&]() {{ {body} }}();
probe(pair.first); probe(pair.second); probe(x); probe(y); probe(table[0]); probe(table[3]);
}}"""


@pytest.mark.skipif(shutil.which("g++") is None, reason="g++ is not installed")
@pytest.mark.parametrize("symbolic", [False, True], ids=["constants", "inputs"])
def test_generated_programs_agree_with_gcc(tmp_path, symbolic, seed=0):
    kernels = [Writer(seed * 1000 + i, symbolic).kernel(f"k{i}") for i in range(KERNELS)]
    source = SHARED + "\n".join(kernels)
    runs = [(i, given) for i in range(KERNELS) for given in INPUTS[: 5 if symbolic else 1]]
    main = "".join(f'k{i}{given}; printf("\\n");' for i, given in runs)
    (tmp_path / "all.cpp").write_text(f"{HOST}{source}\nint main() {{ {main} }}")
    subprocess.run(["g++", "-w", "-fwrapv", "all.cpp", "-o", "all"], cwd=tmp_path, check=True)
    lines = subprocess.run([tmp_path / "all"], capture_output=True, text=True).stdout.splitlines()
    programs = programs_of(source)
    for (i, (n, k, w)), line in zip(runs, lines, strict=True):
        expected = [int(word) for word in line.split()]
        assert probed(programs[i], n=n, k=k, w=w) == expected, f"{(n, k, w)}\n{kernels[i]}"
