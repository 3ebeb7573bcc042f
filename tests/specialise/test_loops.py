"""The shape of the event program that loops, branches and gaps leave."""

import pytest
from probing import probed, program_of, translate

from ascendlint.errors import InputError
from ascendlint.events import program as p
from ascendlint.events.spelling import spell
from ascendlint.events.traverse import statements


def run(body, before="", **options):
    return program_of(body, before, "uint32_t n, uint32_t m", **options)


def kinds(program, kind):
    return [x for x in statements(program.body) if isinstance(x, kind)]


def texts(program):
    return [spell(x) for call in kinds(program, p.Operation) for x in call.params["values"]]


def test_a_counter_becomes_the_index_and_gives_the_trips():
    program = run(
        "uint64_t at = 4; for (uint32_t i = 0; i < n; ++i) { probe(at); at += 8; } probe(at);"
    )
    (loop,) = kinds(program, p.Loop)
    assert (spell(loop.trips), loop.carried) == ("n", ())
    assert texts(program) == ["i * 8 + 4", "n * 8 + 4"]


@pytest.mark.parametrize(
    "flip", ["side = 1 - side", "side ^= 1", "side = !side", "side = (side + 1) % 2"]
)
def test_a_toggle_is_the_parity_of_the_index(flip):
    assert texts(
        run(f"int side = 0; for (uint32_t i = 0; i < n; ++i) {{ probe(side); {flip}; }}")
    ) == ["i % 2"]


def test_a_toggle_that_outlives_an_inner_loop_keeps_a_small_range():
    program = run(
        "int side = 0; for (uint32_t i = 0; i < n; ++i) for (uint32_t j = 0; j < m; ++j)"
        "{ probe(side); side = 1 - side; }"
    )
    carried = [x.variable for loop in kinds(program, p.Loop) for x in loop.carried]
    assert {(x.lo, x.hi) for x in carried} == {(0, 1)}
    assert probed(program, n=2, m=3) == [0, 1, 0, 1, 0, 1]


def test_a_clamped_countdown_has_a_closed_form():
    program = run(
        "uint32_t left = m; for (uint32_t i = 0; i < n; ++i)"
        "{ probe(left); left -= left < 64 ? left : 64; }"
    )
    assert kinds(program, p.Loop)[0].carried == ()
    assert probed(program, n=3, m=100) == [100, 36, 0]


def test_an_early_return_becomes_a_plain_branch():
    program = run("if (n == 0) { return; } probe(n);")
    assert [type(x) for x in statements(program.body)] == [p.If, p.Operation]


def test_a_loop_whose_results_are_unused_is_dropped():
    assert kinds(run("uint32_t x = 1; while (x < n) { x *= 3; } probe(m);"), p.Loop) == []


def test_a_pointer_into_the_body_is_not_carried():
    program = run("int* at; for (uint32_t i = 0; i < n; ++i) { int x = i; at = &x; probe(*at); }")
    assert probed(program, n=2) == [0, 1]


def test_nesting_does_not_multiply_the_work():
    def steps(depth):
        heads = "".join(f"for (uint32_t i{k} = 0; i{k} < n; ++i{k}) " for k in range(depth))
        return run(f"uint32_t x = 0; {heads} {{ if (x > m) {{ x = 0; }} probe(x++); }}").steps

    assert steps(12) < 8 * steps(6)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("Missing(n);", "`Missing` is not declared"),
        ("probe(MISSING + 1);", "`MISSING` is not declared"),
        ("if (MISSING) { probe(1); }", "`MISSING` is not declared"),
        ("Missing guard;", "`Missing` is not declared"),
        ("void Elsewhere(); Declared();", "`Declared` is declared but not defined"),
        ("again: probe(1); goto again;", "does not go forward"),
        ("probe(Endless(n));", "recursive"),
    ],
)
def test_what_is_not_understood_is_a_gap(body, reason):
    before = "void Declared(); int Endless(int k) { return k > 0 ? Endless(k / 2) + 1 : 0; }"
    assert any(reason in gap.reason for gap in run(body, before).gaps)


@pytest.mark.parametrize(
    ("before", "body"),
    [
        ("template <class T> auto F(T t) -> decltype(F(&t)) { return 1; }", "probe(F(1));"),
        ("template <class T> struct A { using U = typename A<T*>::U; };", "A<int>::U v; probe(v);"),
    ],
)
def test_a_type_without_end_is_a_gap(before, body):
    assert any("nest too deeply" in gap.reason for gap in run(body, before).gaps)


def test_an_unknown_value_that_nothing_uses_is_no_gap():
    assert run("int unused = MISSING; probe(n);").gaps == ()


def test_running_out_of_steps_keeps_what_was_done_and_says_so():
    wide = "template <int N> void F() { if constexpr (N) { F<N - 1>(); F<N - 1>(); } }"
    program = run("probe(1); F<30>(); probe(2);", wide, budget=2000)
    assert texts(program) == ["1"]
    assert "ran out of steps" in program.gaps[0].reason


def test_a_misspelt_name_in_an_assumption_is_an_error():
    with pytest.raises(InputError, match="`count` is not declared"):
        run("// ascendlint: assume count > 0\nprobe(n);")


def test_an_assumption_above_a_function_is_its_precondition():
    before = (
        "struct Op {\n// ascendlint: assume rows < 9\nvoid Run(uint32_t rows) { probe(rows); } };"
    )
    (stated,) = kinds(run("Op().Run(m);", before), p.Assume)
    assert spell(stated.condition) == "m <= 8"


def test_a_specialisation_is_not_chosen_for_a_type_that_is_unknown():
    program = run("probe(std::is_pointer<Missing>::value);")
    assert [gap.reason for gap in program.gaps] == ["`Missing` is not declared"]


def test_launches_are_found_through_host_templates():
    unit = translate(
        "template <class T, int N> __global__ void k(T* x, int n) {}\n"
        "template <class T> void Run(T* x)"
        "{ constexpr int cores = 8; k<T, cores / 2><<<cores, 0, 0>>>(x, 5); }\n"
        "int main() { float* f; half* h; Run(f); if (Unknown()) { Run(h); } }"
    )
    launches = unit.launches(unit.entries()[0])
    assert [(x.description, x.cores, x.arguments) for x in launches] == [
        ("float, 4", 8, {"n": 5}),
        ("half, 4", 8, {"n": 5}),
    ]


def nest(depth):
    """Loops around a long body that changes a counter through a call, which hides the change."""
    loops = "".join(f"for (uint32_t i{k} = 0; i{k} < n; ++i{k}) " for k in range(depth))
    before = "void Step(int& count) { " + "probe(count); " * 50 + "++count; }"
    return run(f"int count = 0; {loops} Step(count); probe(count);", before)


def test_a_nest_of_loops_costs_two_passes_at_any_depth():
    assert nest(5).steps < nest(1).steps * 1.25
    assert probed(nest(3), n=2)[-1] == 8


def test_what_one_run_of_a_loop_changed_is_only_a_guess_for_the_next():
    before = (
        "void Pick(int*& at, int* to, bool moves) { if (moves) at = to; }"
        "void Run(int* to, bool moves, uint32_t n) { int* at = to + 1;"
        "for (uint32_t i = 0; i < n; ++i) { probe(*at); Pick(at, to, moves); } }"
    )
    program = run("int a[2] = {1, 2}, b[2] = {3, 4}; Run(a, true, n); Run(b, false, n);", before)
    assert probed(program, n=2) == [2, 1, 4, 4]


@pytest.mark.parametrize("at", range(8))
def test_a_write_at_an_unknown_index_changes_one_element_of_a_long_array(at):
    program = run("int a[8] = {}; a[n % 8] = 7; for (int x : a) probe(x);")
    assert probed(program, n=at) == [7 * (index == at) for index in range(8)]


def test_a_loop_that_fills_part_of_an_array_carries_nothing():
    program = run(
        "uint32_t v[6] = {}; for (uint32_t i = m; i < n; ++i) v[i] = 10 + i;"
        "probe(v[0], v[1], v[2], v[3], v[4], v[5]);"
    )
    assert not any(loop.carried for loop in kinds(program, p.Loop))
    assert probed(program, m=1, n=4) == [0, 11, 12, 13, 0, 0]
    assert probed(program, m=4, n=6) == [0, 0, 0, 0, 14, 15]
    assert probed(program, m=3, n=2) == [0] * 6


def test_an_element_has_its_old_value_until_the_loop_reaches_it():
    program = run("int v[6] = {}; for (int i = 5; i >= int(n); --i) { probe(v[4]); v[i] = i; }")
    assert probed(program, n=2) == [0, 0, 4, 4]


def test_an_array_of_tiling_data_is_written_at_any_index():
    program = program_of(
        "for (uint32_t i = 0; i < n; ++i) { t.at[i] = 5 + i; ++t.at[i]; } probe(t.at[0], t.at[1]);",
        "struct Plan { uint32_t at[4]; };",
        "Plan t, uint32_t n",
    )
    assert probed(program, n=2, **{"at[]": 0}) == [6, 7]
