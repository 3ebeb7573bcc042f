import random
import re
import shutil
import subprocess

import pytest

from ascendlint.errors import InputError
from ascendlint.frontend import limits, preprocess_text, read_unit
from ascendlint.frontend.printer import show
from ascendlint.frontend.sources import tokenise
from ascendlint.positions import Position


def expand(text, **files):
    overlay = {"main": text, **files}
    resolve = lambda name, *_: name if name in overlay else None  # noqa: E731
    return " ".join(preprocess_text("main", overlay=overlay, resolve=resolve))


def read(text, **keywords):
    return read_unit("main", overlay={"main": text}, **keywords)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("#define A B\n#define B A\nA B", "A B"),
        ("#define F(x) x*G\n#define G(x) F(x)\nF(2)(9)", "2 * 9 * G"),
        ('#define S(x) #x\nS( a  +"b\\n" )', '"a +\\"b\\\\n\\""'),
        ("#define C(a,b) a##b\n#define N 1\nC(N,2) C(,N) C(<,=)", "N2 1 <="),
        ("#define P(f,a...) p(f,##a)\nP(1) P(1,2,3)", "p ( 1 ) p ( 1 , 2 , 3 )"),
        ("#define O(...) f(0 __VA_OPT__(,) __VA_ARGS__)\nO() O(1)", "f ( 0 ) f ( 0 , 1 )"),
        ("#define L __LINE__\n/*\n*/ L \\\n L", "3 4"),
        ("__COUNTER__\n#define X\n__COUNTER__", "0 1"),
        ("#define F(a,b) a+b\nF(1,\n#if 0\n2\n#else\n3\n#endif\n)", "1 + 3"),
        ("#define A 1 /* \n */ + 2 // 3\nA lo\\\nng", "1 + 2 long"),
        ("#if -1 < 0u || 1 / 0 * 0 && 0\n#endif\nx", "x"),
        ("#if 0\ndon't #\n#elif defined A || !defined(B)\nx\n#else\ny\n#endif", "x"),
        ('#define A 1\n#pragma push_macro("A")\n#undef A\nA\n#pragma pop_macro("A")\nA', "A 1"),
        ('a _Pragma("unroll") 1\'0 "//" b', 'a 1\'0 "//" b'),
        ("#ifndef __gm__\nx\n#endif\n#define __gm__\n__gm__", "__gm__"),
    ],
)
def test_expansion(source, expected):
    assert expand(source) == expected


def test_includes():
    source = (
        '#define NAME "once"\n#include NAME\n#include "once"\n#include <twice>\n#include "twice"\n'
        '#if __has_include("once") && !__has_include(<absent>)\nyes\n#endif'
    )
    assert expand(source, once="#pragma once\na", twice="b") == "a b b yes"


def test_missing_and_skipped_includes(tmp_path):
    (tmp_path / "k.cpp").write_text('#include <cstdint>\n#include "gone.h"\n')
    unit = read_unit(tmp_path / "k.cpp")
    assert unit.skipped == ("cstdint",)
    assert [(name, position.line) for name, position in unit.missing] == [("gone.h", 2)]


def test_positions_keep_the_use_and_the_spelling():
    source = "#define RUN(x) go(x)\nvoid f() {\n  /* 中文 */ RUN(\n   arg);\n}"
    (function,) = read(source).declarations[0].declarations.get()
    call = function.body.get().block.statements[0].value
    assert call.position == Position("main", 3, 12, Position("main", 1, 16))
    assert call.arguments[0].position == Position("main", 4, 4)


def test_what_conditions_read_is_recorded():
    unit = read("#if N == 1\n#elif (N == 2) && 3 < M\n#endif\n#ifdef D\n#endif", defines={"N": "1"})
    assert unit.tested == {"D": (), "M": ("3",), "N": ("1", "2")}
    assert not unit.undefined
    assert list(read("#if defined(A) && A || X == Y\n#endif").undefined) == ["X", "Y"]


def test_captures_span_conditionals():
    unit = read("#define K 7\nASCENDC_TPL_SEL(ARGS(a, K,),\n#if 0\nARGS(b),\n#endif\nc + 1);")
    ((name, (inner, last), position),) = unit.captures
    assert (name, inner[:2], last, position.line) == (
        "ASCENDC_TPL_SEL",
        ("ARGS", ("a", "7")),
        "c + 1",
        2,
    )
    assert unit.declarations == ()


def test_only_active_annotations_count():
    unit = read(
        "int a; // ascendlint: ignore race known\n#if 0\n// ascendlint: ignore mem\n#endif\n"
        'auto s = "// ascendlint: no";\n/* ascendlint: reduce y = sum x */'
    )
    assert [(a.kind, a.text, a.position.line) for a in unit.annotations] == [
        ("ignore", "race known", 1),
        ("reduce", "y = sum x", 6),
    ]


@pytest.mark.parametrize(
    ("source", "kind", "words"),
    [
        ("#error no such chip", "error", "no such chip"),
        ("#if 1\n", "syntax", "no `#endif`"),
        ("#else\n", "syntax", "belongs to no `#if`"),
        ("#if 1 +\n#endif", "syntax", "operand is missing"),
        ("#if F(1)\n#endif", "syntax", "`F` is not defined"),
        ("#inclde <a>", "syntax", "not a directive"),
        ("/* open", "syntax", "never closed"),
        ("void f() {", "syntax", "`{` is never closed"),
        ("}", "syntax", "closes nothing"),
        ("#define F(a) a\nint x = F(1, 2);", "syntax", "takes 1 arguments, not 2"),
        ("// ascendlint: assume 1 <", "syntax", "cannot read this `assume`"),
    ],
)
def test_problems_name_their_cause(source, kind, words):
    (problem,) = read(source).errors
    assert problem.kind == kind
    assert words in problem.message


def test_rereading_follows_definitions_and_edits(tmp_path):
    path = tmp_path / "k.cpp"
    path.write_text("#define W(x) x V\nnamespace n { int a = W(1); int b; }")
    first, second = (
        read_unit(path, defines=defines).declarations[0].members
        for defines in ({"V": ""}, {"V": "+2"})
    )
    assert (show(first[0]), show(second[0])) == ("int a = 1;", "int a = (1 + 2);")
    assert first[1].declarations.get()[0] is second[1].declarations.get()[0]
    path.write_text("#define W(x) x V\nnamespace n { int a = W(3); int b; }")
    assert show(read_unit(path, defines={"V": ""}).declarations[0].members[0]) == "int a = 3;"


def test_a_short_definition_does_not_reach_the_prelude():
    overlay = {"prelude": "int N = MY_SIZE;", "main": "int a = N;"}
    defines = {"N": "8", "MY_SIZE": "2"}
    unit = read_unit("main", prelude=["prelude"], defines=defines, overlay=overlay)
    assert [show(each) for each in unit.declarations] == ["int N = 2;", "int a = 8;"]


DOUBLING = "".join(f"#define M{n} M{n + 1} M{n + 1}\n" for n in range(60))


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ('#include "main"', "includes nest"),
        (DOUBLING + "M0", "macros expand"),
        ("#define F(x) x\n" + "F(" * 150 + ")" * 150, "macro calls nest"),
        ("#define Q(x) #x\n#define S(x) Q(x x)\n" + "S(" * 40 + "a" + ")" * 40, "macro"),
        ("int a = " + "(" * 300, "brackets nest"),
        (" " * (limits.FILE_BYTES + 1), "larger than"),
    ],
    ids=range(6),
)
def test_limits(source, words, monkeypatch):
    monkeypatch.setattr(limits, "MACRO_TOKENS", 100_000)
    with pytest.raises(InputError, match=words):
        read(source, resolve=lambda name, *_: name)


def random_program(rng):
    """Macros that call one another, conditionals, and uses. Every call has the right arity."""
    arity = {f"M{n}": rng.choice([None, None, 0, 1, 2, "...", "rest..."]) for n in range(6)}

    def text(words, depth=2):
        pieces = []
        for _ in range(rng.randrange(4)):
            name = rng.choice(list(arity))
            if depth and rng.random() < 0.45:
                count = rng.randint(1, 3) if isinstance(arity[name], str) else arity[name]
                given = ", ".join(text(words, depth - 1) for _ in range(count or 0))
                pieces.append(name if count is None else f"{name}({given})")
            else:
                pieces.append(rng.choice([*words, "x", "7", "+", '"s"', "(y, z)"]))
        return " ".join(pieces)

    def number(depth):
        if not depth:
            return rng.choice(["0", "1", "3", "2u", "-5", "0xffffffffffffffff", "U", "defined M1"])
        a, b, c = (number(depth - 1) for _ in range(3))
        sign = rng.choice(["+", "-", "*", "&", "|", "^", "<", ">", "<=", "==", "!=", "&&", "||"])
        forms = [f"{a} {sign} {b}", f"({a} {sign} {b})", f"({a} ? {b} : {c})", f"~{a}", f"!{a}"]
        return rng.choice([*forms, f"({a}) / 2", f"({a}) % 3", f"(({a}) >> 1)"])

    lines = []
    for name, count in arity.items():
        if isinstance(count, str):
            rest = "__VA_ARGS__" if count == "..." else "rest"
            head = f"(a, {count})"
            words = ["a", rest, f"g(0 , ## {rest})", "__VA_OPT__(a !)", f"#{rest}"]
        else:
            head = "" if count is None else f"({', '.join('ab'[:count])})"
            words = [*"ab"[: count or 0], "M ## 1", *["#a", "Q(a)"][: 2 * bool(count)]]
        lines.append(f"#define {name}{head} {text(words)}")
    for _ in range(4):
        lines += [f"#if {number(3)}", f"{text([])} __LINE__ ;", "#else"]
        lines += [f"{text([])} J(k, __COUNTER__) ;", "#endif"]
    return lines + [f"#undef {name}" for name in arity]


@pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is not installed")
def test_agrees_with_gcc():
    rng = random.Random(2)
    lines = ["#define Q(x) #x", "#define I(a, b) a ## b", "#define J(a, b) I(a, b)"]
    for _ in range(400):
        lines += [*random_program(rng), "END"]
    source = "\n".join(lines)
    command = ["gcc", "-E", "-P", "-w", "-x", "c++", "-std=gnu++20", "-"]
    gcc = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    # An argument may expand to a comma and so spoil a call. Both must then refuse the same line.
    refused = {int(line) for line in re.findall(r"^<stdin>:(\d+):\d+: error", gcc.stderr, re.M)}
    assert {problem.position.line for problem in read(source).errors} == refused
    spoilt = {lines[:line].count("END") for line in refused}
    assert len(spoilt) < 20
    expected = " ".join(tokenise(gcc.stdout)).split("END")
    for number, pair in enumerate(zip(expand(source).split("END"), expected, strict=True)):
        # GCC sometimes keeps the space of a vanished argument in a string made from its expansion.
        ours, theirs = ([token.replace(" ", "") for token in tokenise(text)] for text in pair)
        assert number in spoilt or ours == theirs
