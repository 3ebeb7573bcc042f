"""Generated programs must compute what g++ makes them compute, on constants and on inputs."""

import random
import shutil
import subprocess

import pytest
from probing import probed, programs_of

TYPES = ("int8_t", "uint8_t", "int16_t", "uint16_t", "int32_t", "uint32_t", "int64_t")
PARAMETERS = "uint32_t n, int32_t k, uint16_t w"
INPUTS = [(0, 0, 0), (1, -1, 1), (2, 5, 65535), (5, -7, 300), (7, 100, 8)]
KERNELS = 30

SHARED = """
struct Pair {
    uint32_t first = 1;
    int16_t second = -2;
    void Step(int32_t by) { if (by < 0) { second -= 1; return; } first += by; }
};
template <typename T> T Least(T a, T b) { if (a < b) { return a; } return b; }
inline void Swap(int32_t& a, int32_t& b) { int32_t t = a; a = b; b = t; }

struct Bits { uint32_t one : 1; int32_t five : 5; uint16_t nine : 9; uint8_t three : 3; };
union Word { uint32_t whole; Bits bits; };

struct Box {
    int Kind() { return 1; }
    int Kind() const { return 2; }
    int Own();
    int Own() const;
};
int Box::Own() const { return [&] { return Kind() + 10; }(); }
int Box::Own() { return this->Kind() + 20; }
int Which(const Box&) { return 3; }
int Which(Box&&) { return 4; }
int Which(Box&) { return 5; }
int Which(const Box*) { return 6; }
int Which(Box*) { return 7; }
struct Shelf {
    Box box, row[2];
    const Box fixed{};
    Box* loose = &box;
    const Box& Front() const { return box; }
    Box& Front() { return box; }
};
template <typename T> T& Same(T& value) { return value; }

struct Trace {
    int32_t id;
    Trace(int32_t id) : id(id) { probe(1000 + id); }
    Trace(const Trace& other) : id(other.id + 1) { probe(2000 + id); }
    Trace& operator=(const Trace& other) { id = other.id; probe(3000 + id); return *this; }
    ~Trace() { probe(4000 + id); }
    int32_t Id() const { return id; }
    Trace& Self() { return *this; }
};
struct Holder { Trace inner; Trace pair[2]; };
int32_t ByValue(Trace taken) { probe(taken.id); return 1; }
int32_t ByReference(const Trace& seen = Trace(70)) { return seen.id; }
Trace Made(int32_t id) { if (id & 1) { return Trace(id); } return Trace(id + 10); }
Trace Named(int32_t id) { Trace local(id); if (id & 2) { return local; } local.id++; return local; }
Trace Passed(Trace taken) { return taken; }
"""
HOST = """
#include <csetjmp>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <utility>
#define __global__
#define __aicore__
template <typename T> void probe(T value) { printf("%lld ", (long long)value); }
#define MUST(condition) if (!(condition)) __builtin_trap()
sigjmp_buf trapped;
#define RUN(call) if (sigsetjmp(trapped, 1)) printf("undefined"); else call; printf("\\n");
void OnTrap(int) { siglongjmp(trapped, 1); }
"""
# Undefined behaviour traps. No sanitiser of g++ finds an unset variable, so `MUST` stands in.
FLAGS = ["-fsanitize=bounds-strict,integer-divide-by-zero,shift-exponent"]
FLAGS += ["-fsanitize-undefined-trap-on-error", "-std=c++17", "-w", "-fwrapv"]
BOXES = ["shelf.box", "shelf.fixed", "shelf.row[1]", "shelf.Front()", "(*shelf.loose)"]
BOXES += [x.replace("shelf.", y) for x in BOXES for y in ("view.", "pointer->", "Same(view).")]
BOXES += ["const_cast<Box&>(view.box)", "static_cast<const Box&>(shelf.box)", "(*(view.row + 1))"]


class Writer:
    """Writes code whose 64-bit values stay small, as the evaluator assumes that they do."""

    def __init__(self, seed, symbolic):
        self.random = random.Random(seed)
        self.readable = ["n", "k", "w"] if symbolic else []
        self.bounds = ["n", "n / 2", "(w & 3)", "3", "5"] if symbolic else ["2", "3", "5"]
        self.writable = ["pair.first", "pair.second", "x", "y", "table[1]"]
        self.writable += ["bits.one", "bits.five", "bits.nine"]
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
                f"for (uint8_t {i} = 254; {i} != ({bound}); ++{i}) {body}",
                f"for (int8_t {i} = 100; {i} > 0; {i} += 9) {body}",
                f"for (uint32_t {i} = {bound}; {i} < 8; --{i}) {body}",
                f"for (uint32_t {i} = 0xFFFFFFFA; {i} >= 4; {i} += 2) {body}",
                f"for (uint32_t {i} = 0; {i} < {bound}; ++{i}) {{ probe(({i} - 1) % 3); {body} }}",
            ]
        )

    def jump(self, depth, in_loop):
        """Two forward jumps that overlap, past variables that must outlive them."""
        first, second, kept = self.name(), self.name(), self.name()
        a, b = self.block(depth - 1, in_loop), self.block(depth - 1, in_loop)
        return f"""{{ Trace guard(1); int32_t {kept} = 1;
if ({self.expression(1)}) {{ Trace left(2); goto {first}; }}
{kept} = 2; {a} if ({self.expression(1)} & 1) goto {second};
{first}: {kept} += 4; {b} {second}: probe({kept}); }}"""

    def overloads(self):
        box = self.random.choice(BOXES)
        return self.random.choice(
            [
                f"probe({box}.Kind()); probe({box}.Own()); probe(Which({box}));",
                f"probe(Which(&{box})); probe(Which(Box())); probe(Which(view.row));",
                f"{{ auto& r = {box}; auto copy = {box}; probe(r.Kind()); probe(copy.Own()); }}",
                f"probe(Which(std::move({box})));",
                "for (auto& item : view.row) probe(item.Kind());",
            ]
        )

    def lifetime(self):
        id, test = f"({self.expression(1)} & 7)", self.expression(1)
        uses = [
            "ByValue(t);", f"ByValue(Trace({id}));", f"ByValue({id}); probe(0);",
            f"probe(ByReference({id}));", "probe(ByReference());", f"Made({id});",
            f"int32_t got = Named({id}).Id(); probe(got);", "Trace u = Passed(t); probe(0);",
            f"const Trace& kept = Made({id}); probe(0);", f"t = Made({id});", f"t = {id};",
            f"if (Trace({id}).Id() > 3) probe(0); else probe(1);",
            f"probe({test} && Made({id}).Id());", f"Trace u = {test} ? Trace(1) : Trace(2);",
            f"Trace u = Trace({id}).Self(); probe(0);", "static_cast<Trace>(t); probe(0);",
            "Holder a{t, {3, 4}}; Holder b = a; b = a;",
            "Trace row[2] = {5, 6}; for (Trace each : row) probe(each.id);",
            "auto f = [t] { return t.id; }; t.id = 9; probe(f());",
        ]  # fmt: skip
        return f"{{ Trace t({id}); {self.random.choice(uses)} probe(t.id); }}"

    def risk(self):
        """Undefined behaviour, on some values."""
        a, b = self.expression(1), self.expression(1)
        return self.random.choice(
            [
                f"probe(table[({a}) & 5]);",
                f"probe(1000 {self.random.choice('/%')} (({a}) & 3));",
                f"probe(3u << (({a}) & 39));",
                f"{{ int32_t late; if ({a}) late = {b}; MUST({a}); probe(late + 1); }}",
                f"{{ int32_t never, copy = never; if ({a}) {{ MUST(0); probe(copy); }} }}",
            ]
        )

    def statement(self, depth, in_loop):
        pick, roll = self.random.choice, self.random.random()
        if self.random.random() < 0.25:
            if depth and roll < 0.2:
                return self.jump(depth, in_loop)
            if roll < 0.3:
                read = "probe(word.whole & 0x7FFF); probe(word.bits.three); probe(word.bits.five);"
                change = f"word.bits.{pick(['one', 'five', 'three'])} += {self.expression(1)};"
                return f"{{ Word word{{uint32_t({self.expression(1)})}}; {change} {read} }}"
            return self.risk() if roll < 0.36 else pick([self.overloads, self.lifetime])()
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
        body = "\n".join(self.statement(depth, False) for depth in (3, 2, 1, 1))
        return f"""__global__ __aicore__ void {name}({PARAMETERS}) {{
Pair pair; int32_t x = 0, y = 1; uint8_t table[4] = {{3, 4}}; Bits bits{{1, -3, 500}};
Shelf shelf; const Shelf& view = shelf; const Shelf* pointer = &shelf;
[&]() {{ {body} }}();
probe(pair.first); probe(pair.second); probe(x); probe(y); probe(table[0]); probe(table[3]);
probe(bits.one - 1); probe(bits.five); probe(bits.nine);
}}"""


@pytest.mark.skipif(shutil.which("g++") is None, reason="g++ is not installed")
@pytest.mark.parametrize("symbolic", [False, True], ids=["constants", "inputs"])
def test_generated_programs_agree_with_gcc(tmp_path, symbolic, seed=0):
    kernels = [Writer(seed * 1000 + i, symbolic).kernel(f"k{i}") for i in range(KERNELS)]
    source = SHARED + "\n".join(kernels)
    runs = [(i, given) for i in range(KERNELS) for given in INPUTS[: 5 if symbolic else 1]]
    main = "signal(SIGILL, OnTrap); signal(SIGTRAP, OnTrap);"
    main += "".join(f"RUN(k{i}{given})" for i, given in runs)
    (tmp_path / "all.cpp").write_text(f"{HOST}{source}\nint main() {{ {main} }}")
    subprocess.run(["g++", *FLAGS, "all.cpp", "-o", "all"], cwd=tmp_path, check=True)
    lines = subprocess.run([tmp_path / "all"], capture_output=True, text=True).stdout.splitlines()
    programs = programs_of("#define MUST(condition)\n" + source)
    for (i, (n, k, w)), line in zip(runs, lines, strict=True):
        found = probed(programs[i], n=n, k=k, w=w)
        words = [str(x) if isinstance(x, int) else "undefined" for x in found]
        assert words == line.split(), f"{(n, k, w)}\n{kernels[i]}"
