"""The prelude's `std` must compute what the real library does."""

import shutil
import subprocess

import pytest

from ascendlint import sdk
from ascendlint.frontend import parse_expression, read_unit
from ascendlint.specialise import Translation, expressions
from ascendlint.specialise.evaluator import Evaluator

DECLARATIONS = """
using namespace std;
constexpr long largest = INT64_MAX;
struct Base {};
struct Derived : Base { int n; constexpr int operator()(int k) const { return k; } };
enum class Small : uint8_t { A };
template <size_t... Is> constexpr size_t Sum(index_sequence<Is...>) { return (Is + ... + 0); }
template <class T, enable_if_t<is_integral_v<T>, int> = 0> constexpr int Kind(T) { return 1; }
template <class T, enable_if_t<is_floating_point_v<T>, int> = 0> constexpr int Kind(T) { return 2; }
constexpr int Tag(true_type) { return 1; }
constexpr int Tag(false_type) { return 2; }
inline int Tied() { int a = 0; long b = 0; tie(a, ignore, b) = make_tuple(1, 2, 3); return a + b; }
inline int Bound() { auto [a, b] = make_tuple(4, 5); swap(a, b); return a * 10 + b; }
inline int Summed() { array<int, 3> a{1, 2, 3}; int n = 0; for (int x : a) n += x; return n; }
inline int Set() { tuple<int, long> t; get<1>(t) = 7; tuple<long, int> u = t; return get<1>(u); }
"""
STANDARD = {
    "is_same_v<conditional_t<false, int, long>, int64_t>": 1,
    "is_same<const int, int>::value": 0,
    "is_same_v<decay_t<const int&>, int> && is_same_v<decay_t<int (&)[2]>, int*>": 1,
    "is_same_v<remove_pointer_t<const char*>, const char>": 1,
    "is_same_v<make_unsigned_t<int16_t>, uint16_t>": 1,
    "is_same_v<common_type_t<int, long>, long>": 1,
    "is_same_v<underlying_type_t<Small>, unsigned char>": 1,
    "is_same_v<tuple_element_t<1, tuple<int, float>>, float>": 1,
    "is_base_of_v<Base, Derived> + is_convertible_v<int, Base> * 2 + is_empty_v<Base> * 4": 5,
    "is_void_v<void> + is_pointer_v<int*> * 2 + is_const_v<int> * 4 + is_signed_v<float> * 8": 11,
    "is_reference_v<int&&> + is_array_v<int[2]> * 2 + is_arithmetic_v<Small> * 4": 3,
    "is_invocable_v<Derived, int> + is_invocable_v<Base, int> * 2": 1,
    "conjunction_v<true_type, negation<false_type>>": 1,
    "Sum(make_index_sequence<5>{})": 10,
    "Kind(1u) * 10 + Kind(1.0f)": 12,
    "Tag(is_same<int, int>{}) * 10 + Tag(is_class<int>{})": 12,
    "get<5>(tuple_cat(make_tuple(0, 1, 2), make_tuple(3), make_tuple(4, 50)))": 50,
    "tuple_size_v<const tuple<int, int>> + make_pair(1, 20).second": 22,
    "apply(Derived{}, make_tuple(9))": 9,
    "Tied()": 4,
    "Bound()": 54,
    "Summed()": 6,
    "Set()": 7,
    "min(3, 2) + max<long>(1, 20) + clamp(500, 0, 100)": 122,
    "numeric_limits<int16_t>::min()": -32768,
    "numeric_limits<uint32_t>::max()": 2**32 - 1,
    "numeric_limits<int64_t>::max() == largest": 1,
    "numeric_limits<float>::lowest() < -1e38f": 1,
}
ASCEND = {
    "AscendC::IsSameType<half, half>::value + AscendC::SupportType<int, half, float>() * 2": 1,
    "sizeof(AscendC::Conditional<false, int, char>::type)": 1,
    "AscendC::Std::is_floating_point_v<half> + std::is_floating_point_v<half> * 2": 1,
    "AscendC::Std::is_one_of_v<int, float, int>": 1,
    "decltype(AscendC::Std::Int<3>{} * AscendC::Std::Int<4>{})::value": 12,
    "AscendC::Std::ceil_align(17, 16u) + AscendC::Std::min(1, 2L)": 33,
    "AscendC::Std::is_tuple_v<AscendC::Std::tuple<int>>": 1,
}


@pytest.mark.parametrize(("text", "expected"), [*STANDARD.items(), *ASCEND.items()])
def test_value(text, expected):
    unit = read_unit("k", prelude=sdk.prelude_files("3510")[:1], overlay={"k": DECLARATIONS})
    translation = Translation(unit.declarations, sdk.load_library("3510"))
    machine = Evaluator(translation, sdk.load_target("3510"), "aiv", 100_000)
    value = expressions.constant(machine, parse_expression(text), translation.root)
    assert getattr(value, "reason", None) is None
    assert value.term == expected


@pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed")
def test_the_real_library_gives_the_expected_values(tmp_path):
    headers = ("algorithm", "array", "cstdint", "cstdio", "limits", "tuple", "type_traits")
    prints = "".join(f'printf("%ld\\n", (long)({text}));' for text in STANDARD)
    source = "".join(f"#include <{name}>\n" for name in headers)
    source += f"{DECLARATIONS} int main() {{ {prints} }}"
    command = ["g++", "-std=c++17", "-x", "c++", "-", "-o", tmp_path / "a"]
    subprocess.run(command, input=source, text=True, check=True)
    printed = subprocess.run([tmp_path / "a"], capture_output=True, text=True, check=True).stdout
    assert dict(zip(STANDARD, map(int, printed.split()), strict=True)) == STANDARD
