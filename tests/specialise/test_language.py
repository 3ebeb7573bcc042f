"""Each piece of C++ that kernels use, by the values that it probes."""
# ruff: noqa: E501

import pytest
from probing import probed, program_of

SEARCHED_LIST = (
    "struct A {}; struct B {}; struct C {};"
    "template <class, class> struct Same { constexpr static bool Value = false; };"
    "template <class T> struct Same<T, T> { constexpr static bool Value = true; }; %s"
    "template <class... Ts> struct List { constexpr static size_t Size = sizeof...(Ts);"
    "template <int n> using At = __type_pack_element<n, Ts...>;"
    "template <class T, int i = 0> constexpr static bool Has() { if constexpr (i < Size) {"
    "if constexpr (Same<T, At<i>>::Value) { return true; } return Has<T, i + 1>(); } return false; } };"
)
SEARCHES = (
    "using L = List<A, B>; probe(L::Has<B>(), L::Has<C>(), L::Has<A, 1>(), List<>::Has<A>());"
)
CASES = {
    "a class template's own name as a template argument": (
        "template <class T, template <class> class D> struct B { int n; void Set() { n = 4; }"
        "int Ask() { return static_cast<D<T>*>(this)->Twice(); } };"
        "template <class T> struct K : B<T, K> { void Init() { B<T, K>::Set(); }"
        "int Twice() { return 2 * this->n; } };",
        "K<int> k; k.Init(); probe(k.Ask());",
        [8],
    ),
    "the C library's other names for unsigned types": (
        "",
        "probe(u_int8_t(257), sizeof(u_int64_t));",
        [1, 8],
    ),
    "a reference in braces is its object": (
        "struct S { int n = 1; }; struct D : S {}; using Row = int (&)[2];",
        "int a[2] = {1, 2}, i = 3; D d; Row r{a}; int& j{i}; S& s{d}; const int (&t)[2]{i};"
        "r[1] = 5; j = 6; s.n = 7; probe(a[1], i, d.n, t[0], t[1]);",
        [5, 6, 7, 3, 0],
    ),
    "a list of types is searched": (SEARCHED_LIST % "", SEARCHES, [1, 0, 0, 0]),
    "a list of types is searched by a test that is not identity": (
        SEARCHED_LIST % "template <> struct Same<C, B> { constexpr static bool Value = true; };",
        SEARCHES,
        [1, 1, 0, 0],
    ),
    "each list of types is searched by its own test": (
        (
            SEARCHED_LIST
            % "template <class, class> struct Any { constexpr static bool Value = true; };"
        )
        .replace("<class... Ts>", "<template <class, class> class Test, class... Ts>")
        .replace("(Same<T, At<i>>", "(Test<T, At<i>>"),
        "probe(List<Same, A, B>::Has<C>(), List<Any, A, B>::Has<C>());",
        [0, 1],
    ),
    "a null pointer of any type is the number 0": (
        "",
        "__gm__ uint8_t* p = nullptr; probe(reinterpret_cast<int64_t>(p) >> 32, uint64_t(p));",
        [0, 0],
    ),
    "an array in a const object decays to a pointer to const": (
        "struct S { int64_t a[4] = {}; int n = 3; }; template <class P> int Length(P a, P b) { return b - a; }"
        "int F(int64_t*) { return 1; } int F(const int64_t*) { return 2; }",
        "S s; const S& c = s; auto p = c.a; probe(Length(c.a, c.a + c.n), Length(s.a, s.a + 2), F(p));",
        [3, 2, 2],
    ),
    "a member hides a template parameter that its definition renames": (
        "template <class P> struct A { using T = short; int Size(); int Own(); };"
        "template <class T> int A<T>::Size() { return sizeof(T); }"
        "template <class U> int A<U>::Own() { return sizeof(U); }",
        "A<double> a; probe(a.Size(), a.Own());",
        [2, 8],
    ),
    "const selects an operator, a conversion and an inherited method": (
        "struct A { int operator[](int) { return 1; } int operator[](int) const { return 2; }"
        "operator int() const { return 3; } operator int() { return 4; }"
        "virtual int V() { return 5; } virtual int V() const { return 6; } };"
        "struct B : A { int V() const override { return 7; } int V() override { return 8; } };"
        "const A fixed{};",
        "B b; const A& a = b; probe(b[0], a[0], int(a), int(b), a.V(), b.V(), fixed[0]);",
        [1, 2, 3, 4, 7, 8, 2],
    ),
    "a plain function that takes a const reference beats a template": (
        "struct A {}; template <class T> int F(T) { return 1; } int F(const A&) { return 2; }"
        "template <class T> int G(T&) { return 3; } template <class T> int G(const T&) { return 4; }",
        "A a; const A c{}; probe(F(a), G(a), G(c));",
        [2, 3, 4],
    ),
    "a float is promoted to double": (
        "int F(int64_t) { return 1; } int F(double) { return 2; }",
        "probe(F(1.0f));",
        [2],
    ),
    "an object is moved only if it is expiring": (
        "struct A { int v = 0; A() {} A(A&&) : v(1) {} A(const A&) : v(2) {} };"
        "template <class T> A Pass(T&& a) { return A(std::forward<T>(a)); } A Back(A a) { return a; }",
        "A a; A b = a, c = std::move(a); probe(b.v, c.v, Pass(a).v, Pass(A()).v, Back(a).v);",
        [2, 1, 2, 1, 1],
    ),
    "unnamed bit-fields take room but no initialiser": (
        "struct A { uint8_t a : 3, : 2, b : 3; uint8_t c : 1; uint8_t : 0; uint8_t d : 1; };",
        "A v{1, 5, 1, 1}; probe(sizeof(A), *reinterpret_cast<uint8_t*>(&v), v.b, v.d);",
        [3, 161, 5, 1],
    ),
    "a wide bit-field, and the type that it is copied as": (
        "struct A { uint64_t wide : 40; uint32_t low : 4 = 15; };",
        "A v{0}; v.wide -= 1; auto copy = v.low; probe(v.wide, v.low - 16, ++copy, ++v.low);",
        [(1 << 40) - 1, -1, 16, 0],
    ),
    "bit-fields are stored through a pointer to their word": (
        "struct A { uint16_t a : 4; int16_t b : 4; bool on : 1; uint16_t c : 7; };",
        "A v; *reinterpret_cast<uint16_t*>(&v) = 0x12F3; probe(v.a, v.b, v.on, v.c);",
        [3, -1, 0, 9],
    ),
    "a goto leaves two loops": (
        "struct D { ~D() { probe(9); } };",
        "D kept; int n = 0; for (int i = 0; i < 500; ++i) { for (;;) { D left; if (++n == 2) goto out; } } out: probe(n);",
        [9, 9, 2, 9],
    ),
    "a narrow step of a wide variable": (
        "",
        "uint32_t v = 300; for (int i = 0; i < 300; ++i) { if (i < 2) probe(v); v = uint8_t(v + 1); }",
        [300, 45],
    ),
    "an alias of an unnamed class": (
        "using None = const struct { int pad[4]; }; None Make() { return (None){0}; }",
        "probe(sizeof(None), std::is_same<decltype(Make()), int>::value);",
        [16, 0],
    ),
    "a const reference fits as well as a pack of values": (
        "struct T { int v; }; template <class... Ts> int F(Ts...) { return 1; } int F(const T&) { return 2; }",
        "T t{0}; probe(F(t), F(t, t));",
        [2, 1],
    ),
    "a static member does not hide the enumeration before ::": (
        "enum class Kind { A, B }; struct S { static constexpr bool Kind = true;"
        "static int F() { return int(Kind::B); } };",
        "probe(S::F());",
        [1],
    ),
    "inheritance and hiding": (
        "struct A { int v = 1; int F() { return v; } }; struct B : A { int F() { return A::F() + 1; } };",
        "B b; A& a = b; probe(b.F(), a.F());",
        [2, 1],
    ),
    "virtual calls": (
        "struct A { virtual int F() { return 1; } int G() { return F(); } };"
        "struct B : A { int F() override { return 2; } };",
        "B b; probe(b.G());",
        [2],
    ),
    "an override is virtual too": (
        "struct A { virtual int F() = 0; }; struct B : A { int F() override { return 1; } int G() { return F(); } };"
        "struct C : B { int F() { return 2; } };",
        "B b; C c; probe(b.G(), c.G());",
        [1, 2],
    ),
    "crtp": (
        "template <class D> struct Base { int Run() { return static_cast<D*>(this)->Step(); } };"
        "struct Op : Base<Op> { int v = 7; int Step() { return v; } };",
        "Op op; probe(op.Run());",
        [7],
    ),
    "a base that takes the derived object is not copied from it": (
        "template <class D> struct Base { D& self; int v = 3; Base(D& d) : self(d) {} };"
        "struct Op : Base<Op> { int w = 4; Op() : Base<Op>(*this) {} };",
        "Op op; probe(op.v, op.self.w);",
        [3, 4],
    ),
    "a temporary behind a reference is copied, not taken": (
        "struct A { int v; }; int F(const A& a) { A b = a; b.v = 2; return a.v; }",
        "probe(F(A{1}));",
        [1],
    ),
    "constructors and destructors run in order": (
        "struct A { int v; A(int x) : v(x) { probe(v); } ~A() { probe(-v); } };"
        "struct B : A { A m; B() : A(1), m(v + 1) { probe(3); } ~B() { probe(-3); } };",
        "{ B b; probe(0); } probe(9);",
        [1, 2, 3, 0, -3, -2, -1, 9],
    ),
    "a returned local is destroyed once": (
        "struct A { ~A() { probe(1); } }; A Make() { A a; return a; }",
        "A a = Make(); probe(0);",
        [0, 1],
    ),
    "inherited and delegating constructors": (
        "struct A { int v; A(int x) : v(x) {} A() : A(4) {} }; struct B : A { using A::A; };",
        "B b(3); A a; probe(b.v, a.v);",
        [3, 4],
    ),
    "copies are independent and references are not": (
        "struct A { int v[2]; }; struct R { int& r; };",
        "A a{{1, 2}}; A b = a; b.v[0] = 5; int x = 1; R r{x}; R s = r; s.r = 8; probe(a.v[0], b.v[0], x);",
        [1, 5, 8],
    ),
    "aggregates": (
        "struct I { int a, b; }; struct O { I i; int c = 9; int d; };",
        "O o = {1, 2}; O p{.c = 4}; probe(o.i.b, o.c, o.d, p.c, p.i.a);",
        [2, 9, 0, 4, 0],
    ),
    "overloads": (
        "int F(int) { return 1; } int F(float) { return 2; } template <class T> int F(T*) { return 3; }"
        "template <class T> int F(T) { return 4; }",
        "int x = 0; probe(F(1), F(1.0f), F(&x), F(1u));",
        [1, 2, 3, 4],
    ),
    "partial and full specialisation": (
        "template <class A, class B> struct S { static constexpr int v = 0; };"
        "template <class A> struct S<A, A> { static constexpr int v = 1; };"
        "template <class A> struct S<A*, int> { static constexpr int v = 2; };"
        "template <> struct S<int, int> { static constexpr int v = 3; };",
        "probe(S<int, half>::v, S<half, half>::v, S<half*, int>::v, S<int, int>::v);",
        [0, 1, 2, 3],
    ),
    "members defined outside their class": (
        "namespace n { template <class T, int N> struct C { template <class U> int F(U u, int k = 2); int G(); };"
        "template <class X, int M> template <class V> int C<X, M>::F(V v, int k) { return M * k + sizeof(V); }"
        "template <class X, int M> int C<X, M>::G() { return 1; } template <> int C<half, 1>::G() { return 2; } }",
        "n::C<int, 5> c; n::C<half, 1> h; probe(c.F(1.0), c.G(), h.G());",
        [18, 1, 2],
    ),
    "function specialisation": (
        "template <class T> int F() { return 1; } template <> int F<half>() { return 2; }",
        "probe(F<int>(), F<half>());",
        [1, 2],
    ),
    "enable_if": (
        "template <class T, typename std::enable_if<sizeof(T) == 2, int>::type = 0> int F(T) { return 2; }"
        "template <class T> std::enable_if_t<sizeof(T) != 2, int> F(T) { return 0; }",
        "probe(F((int16_t)1), F(1));",
        [2, 0],
    ),
    "member detection": (
        "template <class T, class = void> struct Has : std::false_type {};"
        "template <class T> struct Has<T, std::void_t<decltype(std::declval<T>().F())>> : std::true_type {};"
        "struct Y { void F(); }; struct N {};",
        "probe(Has<Y>::value, Has<N>::value);",
        [1, 0],
    ),
    "packs and folds": (
        "template <class... A> int Sum(A... a) { return (0 + ... + a) + sizeof...(A); }"
        "template <int... N> void All() { (probe(N * 2), ...); }"
        "int Last(int a) { return a; } template <class... R> int Last(int, R... r) { return Last(r...); }",
        "probe(Sum(1, 2u, 3)); All<1, 2>(); probe(Last(1, 2, 3));",
        [9, 2, 4, 3],
    ),
    "tuples": (
        "",
        "auto t = std::make_tuple(1, 2u); std::get<0>(t) = 5; auto [a, b] = t; probe(a, b);",
        [5, 2],
    ),
    "alias and variable templates in deduction": (
        "template <int N> struct C { static constexpr int v = N; }; template <int N> using Int = C<N>;"
        "template <int N> int F(Int<N>) { return N; } template <class T> constexpr int size = sizeof(T);",
        "probe(F(Int<6>{}), size<half>);",
        [6, 2],
    ),
    "template template parameters and object arguments": (
        "template <class T> struct W { T v = 3; }; struct Config { int depth; }; constexpr Config deep{4};"
        "template <template <class> class B, const Config& c> int F() { return B<int>().v * c.depth; }",
        "probe(F<W, deep>());",
        [12],
    ),
    "class template argument deduction": (
        "template <class T> struct Box { T v; Box(T x) : v(x) {} };",
        "Box b((int16_t)3); probe(sizeof(b));",
        [2],
    ),
    "lambdas": (
        "template <class F> int Twice(F&& f) { return f(1) + f(2); }",
        "int a = 1, b = 1; auto f = [a, &b](auto x) { b += x; return a; }; a = 9; probe(Twice(f)); probe(b);",
        [2, 4],
    ),
    "operators": (
        "namespace n { struct V { int x; V operator+(V o) const { return {x + o.x}; } int operator()(int k) { return x * k; }"
        "operator int() const { return x; } int& operator[](int) { return x; } }; bool operator==(V a, V b) { return true; } }",
        "n::V a{1}, b{2}; a[0] = 3; probe((a + b)(2), a == b, a * 2);",
        [10, 1, 6],
    ),
    "namespaces": (
        "namespace a { constexpr int v = 1; namespace b { int F() { return v; } } } namespace c = a::b;"
        "namespace d { using namespace c; constexpr int v = a::v + 1; }",
        "using namespace d; probe(F(), v, d::F());",
        [1, 2, 1],
    ),
    "a namespace reopened under its alias": (
        "namespace a { constexpr int v = 1; } namespace b = a; namespace b { constexpr int w = 2; }",
        "probe(b::v, a::w);",
        [1, 2],
    ),
    "enums": (
        "enum class E : uint8_t { A = 2, B }; enum { X = 5, Y = X * 2 };",
        "probe(static_cast<int>(E::B), Y, sizeof(E), E::A == E::B);",
        [3, 10, 1, 0],
    ),
    "layout": (
        "struct S { char a; int64_t b; int16_t c[3]; };",
        "probe(sizeof(S), offsetof(S, c), (size_t)&((S*)0)->b);",
        [24, 16, 8],
    ),
    "unions and bit casts": (
        "union U { float f; uint32_t u; };",
        "U u; u.f = 1.0f; float g = 2.0f; probe(u.u, *reinterpret_cast<uint32_t*>(&g));",
        [0x3F800000, 0x40000000],
    ),
    "pointers to locals": (
        "void Fill(int* p, int n) { for (int i = 0; i < n; ++i) *p++ = i * i; }",
        "int a[4]; Fill(a + 1, 3); int* q = &a[2]; probe(q[1], q - a); for (int v : {1, 2}) probe(v);",
        [4, 2, 1, 2],
    ),
    "pointers to members": (
        "struct S { int v = 2; int F(int k) { return v * k; } template <int (S::*f)(int)> int G() { return (this->*f)(3); } };",
        "S s; probe(s.G<&S::F>());",
        [6],
    ),
    "constant recursion": (
        "constexpr int Log(int n) { return n < 2 ? 0 : 1 + Log(n / 2); }"
        "template <int N> struct P { static constexpr int v = 2 * P<N - 1>::v; }; template <> struct P<0> { static constexpr int v = 1; };",
        "probe(Log(1024), P<5>::v);",
        [10, 32],
    ),
    "two casts, the first to a name that is also a variable's": (
        "using wide = int64_t; int Halve(int n) { int wide = n / 2; return wide + 1; }",
        "int a = 300; probe((wide)(uint8_t)(a + 1));",
        [45],
    ),
    "goto forward": ("", "int x = 1; if (x) goto done; x = 2; done: probe(x);", [1]),
    "static locals and globals": (
        "int total = 3; int Next() { static int n = 0; return ++n + total; }",
        "Next(); total = 10; probe(Next());",
        [12],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_language(name):
    before, body, expected = CASES[name]
    assert probed(program_of(body, before)) == expected
