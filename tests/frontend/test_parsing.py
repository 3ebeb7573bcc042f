"""Source text, and the syntax that it must give, printed with its structure made plain."""

import random

import pytest

from ascendlint.frontend import parse_declarations, parse_expression
from ascendlint.frontend import syntax as s
from ascendlint.frontend.printer import show


def declared(text):
    return " ".join(filter(None, map(show, parse_declarations(text))))


def block(text, before=""):
    *_, function = parse_declarations(f"{before}\ntemplate <class T> void f() {{\n{text}\n}}")
    return function.declarations.get()[0].body.get().block


def body(text, before=""):
    return show(block(text, before))[2:-2]


# Each of these gives tree-sitter's grammar a wrong tree and no error.
SILENT_MISPARSES = [
    ("Op<T> op(tiling, pipe);", "Op<T> op(tiling, pipe);"),
    ("U x(a * b);", "U x((a * b));"),
    ("U x(y[i]), z(w);", "U x(y[i]); U z(w);"),
    ("x = (T)(a + b);", "(x = c_cast<T>((a + b)));"),
    ("x = (U)(p)->n;", "(x = c_cast<U>(p->n));"),
    ("p = (half*)(x) + a * n;", "(p = (c_cast<half*>(x) + (a * n)));"),
    ("q.Foo<true>(x);", "q.Foo<true>(x);"),
    ("p->ReleaseEventID<B<T>::E>(id);", "p->ReleaseEventID<B<T>::E>(id);"),
    ("x = a * (T)-1;", "(x = (a * c_cast<T>((-1))));"),
    ("x = (T)*p + 1;", "(x = (c_cast<T>((*p)) + 1));"),
    ("x = (uint64_t)&p;", "(x = c_cast<uint64_t>((&p)));"),
    ("int n; x = (n)-1;", "int n; (x = (n - 1));"),
    ("int T; x = (T)*2;", "int T; (x = (T * 2));"),
    ("x = a < b && c > (d);", "(x = ((a < b) && (c > d)));"),
    ("x = a<b && c>(d);", "(x = ((a < b) && (c > d)));"),
    ("x = a < b || c > -1;", "(x = ((a < b) || (c > (-1))));"),
    ("g(a < b, c > d);", "g((a < b), (c > d));"),
    ("int a; g(a<b, c>(d));", "int a; g((a < b), (c > d));"),
    ("auto shape = s; x = shape<0, 1>(y);", "auto shape = s; (x = shape<0, 1>(y));"),
    ("Foo < A, B > (x);", "Foo<A, B>(x);"),
    ("Foo<A && B>(x);", "Foo<(A && B)>(x);"),
    ("x = i < n >> 1;", "(x = (i < (n >> 1)));"),
    ("x = i<n>>1;", "(x = (i < (n >> 1)));"),
    ("x = size_v<T> >> 1;", "(x = (size_v<T> >> 1));"),
    ("x = i < Div<2 * N>(k);", "(x = (i < Div<(2 * N)>(k)));"),
    ("Pick<N < 4, A, B> x;", "Pick<(N < 4), A, B> x;"),
    ("X<g(N), N * M, T*> x;", "X<g(N), (N * M), T*> x;"),
    ("x = sizeof(T) * n + sizeof n;", "(x = ((sizeof(T) * n) + sizeof(n)));"),
    ("*p++ = -a[i]--;", "((*(p++)) = (-(a[i]--)));"),
    ("__gm__ T*(p) = q; t(i) = v;", "__gm__ T* p = q; (t(i) = v);"),
    ("ok && g(x);", "(ok && g(x));"),
    ("U * p = q;", "U* p = q;"),
    ("if (a * b > c) g();", "if (((a * b) > c)) g();"),
]

# Each of these gives it an error.
GRAMMAR_GAPS = [
    ("q.template EnQue(x);", "q.EnQue(x);"),
    ("(this->*g)(x);", "((*this) .* g)(x);"),
    ("__VEC_SCOPE__ { g(); } h();", "__VEC_SCOPE__ { g(); } h();"),
    ("k<A<T>><<<n, 0, s>>>(x);", "k<A<T>><<<n, 0, s>>>(x);"),
    ("auto p = (__gm__ const T* __restrict)x;", "auto p = c_cast<const __gm__ T*>(x);"),
    ("__ubuf__ T *a = p, *b;", "__ubuf__ T* a = p; __ubuf__ T* b;"),
    (
        "using U = decltype(declval<typename C::template F<T>>());",
        "using U = decltype(declval<C::F<T>>());",
    ),
    ("#define DT_INT8 2\nx = (ns::DT_INT8 == y);", "(x = (2 == y));"),
    ("x = a ?: b;", "(x = (a ? a : b));"),
    ("x = ({ int y = 1; y; });", "(x = ({ int y = 1; y; }));"),
]

STATEMENTS = [
    ("const static unsigned long long int n = 1;", "static const unsigned long n = 1;"),
    ("T a[2][3] = {{1}, {2},};", "T[3][2] a = {{1}, {2}};"),
    ("T (*p)[4] = q;", "T[4]* p = q;"),
    ("void (*g)(int) = h;", "fn(int) -> void* g = h;"),
    ("P p{.a = 1, .b{2}};", "P p = {.a = 1, .b = {2}};"),
    ("auto& [a, b] = g();", "auto& [a, b] = g();"),
    ("x = (P){1, 2}.a + float(y);", "(x = (P{1, 2}.a + float(y)));"),
    ("x = not a and b;", "(x = ((!a) && b));"),
    ("a = b += c ? d : e = 1, g();", "((a = (b += (c ? d : (e = 1)))) , g());"),
    ("if (a) if (b) g(); else h();", "if (a) if (b) g(); else h();"),
    ("if (int n = g(); n > 1) h();", "{ int n = g(); if ((n > 1)) h(); }"),
    ("if (auto* p = g()) h();", "{ auto* p = g(); if (p) h(); }"),
    ("if constexpr (A<T>::v) {} else g();", "if constexpr (A<T>::v) { } else g();"),
    ("for (;;) break;", "for (; ; ) break;"),
    (
        "for (int i = 0, j = 1; i < n; i++, j--);",
        "for (int i = 0; int j = 1; (i < n); ((i++) , (j--))) { }",
    ),
    ("for (auto& x : xs) g(x);", "for (auto& x : xs) g(x);"),
    ("do g(); while (a);", "do g(); while (a);"),
    ("while (int n = g()) h();", "for (; ; ) { int n = g(); if ((!n)) break; h(); }"),
    (
        "switch (k) { case A::b: case 2: g(); [[fallthrough]]; default: { h(); } }",
        "switch (k) { case A::b: case 2: g(); default: { h(); } }",
    ),
    ("goto out; out: return {};", "goto out; out: return {};"),
    ("g(xs..., h<Ts>(ys)...);", "g(xs..., h<Ts>(ys)...);"),
    ("(g(xs), ...); x = (0 + ... + xs);", "(g(xs) , ...); (x = (0 + ... + xs));"),
    (
        "auto g = [&, n = 1, this](T x) mutable -> T { return x; };",
        "auto g = [&, n = 1, &this](T x) -> T { return x; };",
    ),
    ("new (&p) A<T>(1);", "new ((&p)) A<T>(1);"),
    ('g("a" "b\\n", R"x(")x", \'\\0\');', 'g("ab\\n", "x( )x", 0);'),
    ("struct L { int a; } l;", "struct L { int a; }; L l;"),
    ("typedef T U, *V;", "using U = T; using V = T*;"),
]


@pytest.mark.parametrize(("source", "expected"), SILENT_MISPARSES + GRAMMAR_GAPS + STATEMENTS)
def test_statement(source, expected):
    assert body(source) == expected


DECLARATIONS = [
    (
        'extern "C" __global__ __mix__(1, 2) LAUNCH_BOUND(8) void k(__gm__ T* x) {}',
        "global launch_bounds 8 mix(1,2) fn k(__gm__ T* x) -> void { }",
    ),
    ("[host, aicore] __attribute__((noinline)) int g();", "aicore host fn g() -> int;"),
    ("static __ns::T g();", "static fn g() -> __ns::T;"),
    ("__global__ __attribute__((aic)) void k();", "cube global fn k() -> void;"),
    ("HOST_DEVICE static T g(void);", "static fn g() -> T;"),
    ("void g(P p = {}, Q q = {1, 2}, ...);", "fn g(P p = {}, Q q = {1, 2}, ...) -> void;"),
    (
        "template <class T, typename E<T>::type* = nullptr, int... N> auto g() -> T;",
        "template <typename T, E<T>::type* = nullptr, int... N> fn g() -> T;",
    ),
    (
        "template <template <class> class C, class = X<C>> struct A : decltype(g()), B<C>... {};",
        "template <typename C, typename = X<C>> struct A : decltype(g()), B<C>... { };",
    ),
    (
        "template <class T> A<T>::A(int n) : a{n}, B<T>(n) { g(); } int x;",
        "template <typename T> fn A<T>::A(int n) : a{n}, B<T>(n) { g(); } int x;",
    ),
    (
        "struct A { public: ~A() = default; operator int*() const; A operator>>(int); };",
        "struct A { default fn ~(); fn operator cast() const -> int*; fn operator>>(int) -> A; };",
    ),
    (
        "struct A { using B::x, B::y; friend class C; int a : 3, b = 1; union { int c; }; };",
        "struct A { using B::x; using B::y; int a : 3; int b = 1; union { int c; }; };",
    ),
    ("using C = struct K { int v; };", "struct K { int v; }; using C = K;"),
    ("enum class E : uint8_t { A = 1 << 2, B, };", "enum class E : uint8_t { A = (1 << 2), B };"),
    ("namespace a::b { namespace { int x; } }", "namespace a { namespace b { int x; } }"),
    ('extern "C" { namespace n = a::b; }', "using n = a::b;"),
    ("constexpr P p(1, N); P g(A, B);", "constexpr P p(1, N); fn g(A, B) -> P;"),
    ("template <> constexpr int v<A> = 1;", "template <> constexpr int v<A> = 1;"),
    ("template struct A<int>; template <class T> A(T) -> A<T>;", ""),
    ("using M = void (A::*)(int) const;", "using M = fn(int) -> void*;"),
]


@pytest.mark.parametrize(("source", "expected"), DECLARATIONS)
def test_declaration(source, expected):
    assert declared(source) == expected


@pytest.mark.parametrize(
    ("source", "value", "kind"),
    [
        ("2147483647", 2**31 - 1, "int"),
        ("2147483648", 2**31, "long"),
        ("0x80000000", 2**31, "unsigned int"),
        ("1'000u", 1000, "unsigned int"),
        ("017LL", 15, "long"),
        ("0b11ul", 3, "unsigned long"),
        ("'\\x41'", 65, "char"),
        ("1e-2f", 0.01, "float"),
        ("0x1p4", 16.0, "double"),
    ],
)
def test_literal(source, value, kind):
    literal = parse_expression(source)
    assert (literal.value, literal.type) == (value, kind)


def test_declarations_are_found_by_name_without_being_parsed():
    found = parse_declarations(
        "template <class T> inline void A<T>::Run() { ) }"
        "__global__ void k() {} int main() { k<<<1, 0, 0>>>(); }"
    )
    assert [(d.names, d.owner, d.is_entry, d.launches) for d in found] == [
        (("Run",), "A", False, False),
        (("k",), "", True, False),
        (("main",), "", False, True),
    ]
    others = parse_declarations("enum E { A = f(1, 2), B }; int a, b = X<1, 2>::n, c[2];")
    assert [d.names for d in others] == [("E", "A", "B"), ("a", "b", "c")]
    assert found[2].mentions.get() == {"main", "k"}


@pytest.mark.parametrize(
    ("broken", "expected"),
    [
        ("x = 1 +;", "<unreadable: an operand is missing>"),
        ("x = a ? b;", "<unreadable: this expression is malformed>"),
        ("int x y;", "<unreadable: `y` is unexpected>"),
        ('asm volatile("nop");', "<unreadable: inline assembly is not modelled>"),
        ("if ON_CUBE { x(); }", "if (<unreadable: macro `ON_CUBE` is not defined>) { x(); }"),
        (
            "switch (k) { case 1: { case 2: x(); } }",
            "<unreadable: a `case` label stands inside a nested statement>",
        ),
    ],
)
def test_an_error_stays_in_its_statement(broken, expected):
    assert body(f"g(); {broken} h();") == f"g(); {expected} h();"


def test_an_error_stays_in_its_declaration():
    assert declared("REGISTER(a, b)\nint x = ;\nvoid g() { else }\nint y;") == (
        "<unreadable: macro `REGISTER` is not defined> "
        "int x = <unreadable: an operand is missing>; "
        "fn g() -> void { <unreadable: the statements here do not fit together> } int y;"
    )


def test_assumptions_become_statements_where_they_stand():
    source = """
        // ascendlint: assume a < LIMIT
        if (a) // ascendlint: assume b
            g();
        auto l = [] { /* ascendlint: assume c */ };
        h(); // ascendlint: assume d; // why
    """
    assert body(source, "#define LIMIT 4") == (
        "assume (a < 4); if (a) { assume b; g(); } auto l = []() { assume c; }; h(); assume d;"
    )


def test_assumptions_beside_declarations():
    source = "// ascendlint: assume a\nvoid g(int n) // ascendlint: assume n\n{}"
    assert declared(source) == "assume a; fn g(int n) -> void { assume n; }"


def test_long_chains_need_no_deep_recursion():
    chain = " else ".join(f"if (k == {n}) g();" for n in range(3000))
    first, total = block(f"{chain} x = {' + '.join(['a'] * 3000)};").statements
    assert isinstance(first, s.If)
    assert isinstance(total.value.value, s.Binary)


LEVELS = ["||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"]


def random_expression(rng, depth):
    """An expression with no more parentheses than it needs, the same with all, and its level."""

    def operand(level):
        bare, full, own = random_expression(rng, depth - 1)
        return (bare if own >= level else f"({bare})"), full

    choice = rng.randrange(9) if depth else -1
    if choice < 0:
        leaf = rng.choice(["a", "b", "1", "g<T, 2>()", "V<T>::n"])
        return leaf, leaf, 12
    if choice < 4:
        level = rng.randrange(len(LEVELS))
        sign = rng.choice(LEVELS[level].split())
        # `a < b > (c)` is a template's name to any reader.
        (a, fa), (b, fb) = operand(level + (sign in ("<", ">")) * 3), operand(level + 1)
        return f"{a} {sign} {b}", f"({fa} {sign} {fb})", level - (sign == "<") * 99
    if choice == 4:
        (a, fa), (b, fb), (c, fc) = operand(0), operand(-2), operand(-1)
        return f"{a} ? {b} : {c}", f"({fa} ? {fb} : {fc})", -1
    if choice == 5:
        sign, (a, fa) = rng.choice("-!~*&"), operand(10)
        return f"{sign} {a}", f"({sign}{fa})", 10
    if choice == 6:
        kind, (a, fa) = rng.choice(["T", "int", "T*"]), operand(10)
        return f"({kind}){a}", f"c_cast<{kind}>({fa})", 10
    if choice == 7:
        (a, fa), (b, fb) = operand(10), operand(-1)
        return f"{a} += {b}", f"({fa} += {fb})", -1
    (a, fa), (b, fb) = operand(11), operand(-1)
    form = rng.choice(["{}[{}]", "{} .m({})", "{} ->m<1>({})"])
    return form.format(a, b), form.replace(" ", "").format(fa, fb), 11


def test_precedence_of_random_expressions():
    rng = random.Random(1)
    for _ in range(600):
        bare, full, _ = random_expression(rng, 4)
        assert body(f"int a, b; return {bare};") == f"int a; int b; return {full};", bare
