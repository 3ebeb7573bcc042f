"""What header libraries do with templates, each reduced to a few lines."""

import pytest

from ascendlint import sdk
from ascendlint.frontend import parse_expression, read_unit
from ascendlint.specialise import Translation, expressions
from ascendlint.specialise.evaluator import Evaluator

COUNTING = """
template <bool c, class A, class B> using Pick = std::conditional_t<c, %s>;
template <int n, int i, class... Ts> struct At { using Type = char[9]; };
template <int n, int i, class T, class... Ts> struct At<n, i, T, Ts...> {
    using Type = Pick<n == i, T, typename At<n, i + 1, Ts...>::Type>;
};
template <int n> constexpr int size = sizeof(typename At<n, 0, char, short, int>::Type);
constexpr int result = size<0> * 1000 + size<1> * 100 + size<2> * 10 + size<3>;
"""
IDIOMS = {
    "indexing by counting": (COUNTING % "A, B", 1249),
    "the same shape with another meaning": (COUNTING % "B, A", 2111),
    "alignment and packing": (
        """
        struct alignas(32) A { char c; };
        struct B { char c; alignas(long) char d; };
        #pragma pack(push, 2)
        struct C { char c; int i; };
        #pragma pack(pop)
        struct D { char c; int i; } __attribute__((packed));
        struct E { char c; int i; };
        constexpr int result = sizeof(A) * 100000 + sizeof(B) * 1000
            + sizeof(C) * 100 + sizeof(D) * 10 + sizeof(E);
        """,
        3216658,
    ),
    "a template named without arguments": (
        """
        template <int N = 4> struct Plan { int size = N; };
        template <int N = 5> using Renamed = Plan<N>;
        constexpr int make() { Plan first; Renamed second; return first.size * 10 + second.size; }
        constexpr int result = make();
        """,
        45,
    ),
    "a whole pack within its own expansion": (
        """
        template <int... Ns> constexpr int sum() { return (Ns + ...); }
        template <int... Ns> constexpr int nested() {
            return sum<(Ns * sizeof...(Ns) + sum<Ns...>() * 100)...>();
        }
        constexpr int result = nested<1, 2>();
        """,
        606,
    ),
    "a variable named as a namespace": (
        """
        namespace layout { constexpr int rows = 3; }
        constexpr int make(int layout) { return layout * layout::rows; }
        constexpr int result = make(2);
        """,
        6,
    ),
    "a pack of bases": (
        """
        template <int I, class T> struct Leaf { T held; constexpr Leaf(T given) : held(given) {} };
        template <class Is, class... Ts> struct Row;
        template <size_t... Is, class... Ts>
        struct Row<std::index_sequence<Is...>, Ts...> : Leaf<Is, Ts>... {
            constexpr Row(Ts... given) : Leaf<Is, Ts>(given)... {}
        };
        template <int I, class T> constexpr T take(const Leaf<I, T>& leaf) { return leaf.held; }
        constexpr int result = take<1>(Row<std::index_sequence<0, 1>, char, int>(5, 6));
        """,
        6,
    ),
    "an undefined template rules a case out": (
        """
        template <class T, class = void> struct Has { static constexpr int value = 1; };
        template <class T> struct Has<T, std::void_t<typename std::tuple_size<T>::type>> {
            static constexpr int value = 2;
        };
        constexpr int result = Has<int>::value * 10 + Has<std::tuple<int>>::value;
        """,
        12,
    ),
    "member detection with NULL": (
        """
        struct Yes { static constexpr bool mark = true; };
        template <class> char has(...);
        template <class C> int has(decltype(C::mark));
        constexpr int result = sizeof(has<Yes>(NULL)) * 10 + sizeof(has<int>(NULL));
        """,
        41,
    ),
    "fixed parameters before a pack": (
        """
        template <class A, class... Bs> constexpr int f(const A&, const Bs&...) { return 1; }
        template <class A, class B> constexpr int f(const A&, const B&) { return 2; }
        constexpr int result = f(1, 2);
        """,
        2,
    ),
    "a directive that needs the one before": (
        """
        namespace a::b { namespace c { constexpr int result = 7; } }
        using namespace a::b;
        using namespace c;
        """,
        7,
    ),
    "a stateless class through an unset pointer": (
        """
        struct Rule { int apply() { return 3; } };
        struct User { Rule* rule; int run() { return rule->apply(); } };
        inline int go() { User user; return user.run(); }
        const int result = go();
        """,
        3,
    ),
}


@pytest.mark.parametrize("idiom", IDIOMS)
def test_idiom(idiom):
    source, expected = IDIOMS[idiom]
    unit = read_unit("k", prelude=sdk.prelude_files("3510")[:1], overlay={"k": source})
    translation = Translation(unit.declarations, sdk.load_library("3510"))
    machine = Evaluator(translation, sdk.load_target("3510"), "aiv", 100_000)
    value = expressions.constant(machine, parse_expression("result"), translation.root)
    assert getattr(value, "reason", None) is None
    assert value.term == expected


@pytest.mark.parametrize(
    ("host", "cores"),
    [("", 1), ("plan.cores = 8;", 8), ("Fill(plan);", None), ("plan.cores = 4096;", None)],
)
def test_a_launch_states_only_a_core_count_that_is_known_and_possible(host, cores):
    source = f"""
        struct Plan {{ int cores = 1; }};
        void Fill(Plan& plan) {{ plan.cores = Ask(); }}
        __global__ void k() {{}}
        int main() {{ Plan plan; {host} k<<<plan.cores, nullptr, nullptr>>>(); }}
    """
    unit = read_unit("k", overlay={"k": source})
    translation = Translation(unit.declarations, sdk.load_library("3510"))
    (launch,) = translation.launches(translation.entries()[0], sdk.load_target("3510"))
    assert launch.cores == cores


def test_a_launch_is_found_through_a_generic_helper():
    source = """
        template <int N> __global__ void k() {}
        template <int N> struct Device { void operator()() { k<N><<<2, nullptr, nullptr>>>(); } };
        template <class Adapter> void Start(Adapter adapter) { adapter(); }
        int main() { Device<7> device; Start(device); }
    """
    unit = read_unit("k", overlay={"k": source})
    translation = Translation(unit.declarations, sdk.load_library("3510"))
    (launch,) = translation.launches(translation.entries()[0], sdk.load_target("3510"))
    assert (launch.description, launch.cores) == ("7", 2)
